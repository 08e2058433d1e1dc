/* read/costs/rules.h: how each operator's work follows from its inputs. Private to this folder. */
#ifndef RS_READ_COSTS_RULES_H
#define RS_READ_COSTS_RULES_H

#include "read/costs/costs.h"

struct rs_rule;

/* Fills flops, bytes, elements and what else it knows, and returns the operand whose type counts.
 * NULL if the inputs are not what the rule expects, or do not say enough. */
typedef const struct rs_operand *rs_formula(const struct rs_rule *rule, const struct rs_operand *in,
                                            struct rs_cost *cost);

/* Where a formula finds its inputs. A position of 0 means none, except in `first`. */
struct rs_rule {
    const char *names; /* separated by spaces; without `aten::`, and without an in-place `_` */
    enum rs_class class;
    rs_formula *formula; /* NULL if only the class is known */
    uint8_t first;       /* the first tensor that counts */

    uint8_t tensors; /* how many count, of an elementwise operator; a further one is its output */
    uint8_t causal, window;            /* attention */
    uint8_t stride, padding, dilation; /* convolutions and pools */
    uint8_t transposed;
    bool is_backward;
    bool heads_are_inner; /* attention's tensors are [B, S, H, D] and not [B, H, S, D] */
};

/* operators.c: NULL if there is none. */
const struct rs_rule *rs_rule_of(struct rs_bytes name);

/* products.c */
rs_formula rs_cost_product, rs_cost_linear, rs_cost_grouped_product, rs_cost_experts;

/* attention.c */
rs_formula rs_cost_attention, rs_cost_cached_attention;

/* convolutions.c */
rs_formula rs_cost_convolution, rs_cost_transposed_convolution, rs_cost_convolution_backward;

/* How many places a window takes along one dimension; unknown if an argument is. */
int64_t rs_window_places(int64_t size, int64_t window, int64_t stride, int64_t padding,
                         int64_t dilation);

/* Adds the costs of convolutions in traces that record no strides, as far as their backward passes
 * show their shapes. */
void rs_costs_of_old_convolutions(struct rs_rank *part);

/* streaming.c: operators that pass over their tensors once. */
rs_formula rs_cost_elementwise, rs_cost_map_to_bytes, rs_cost_map_to_floats, rs_cost_bags,
    rs_cost_dropout, rs_cost_fill, rs_cost_copy, rs_cost_reduction, rs_cost_norm,
    rs_cost_with_outputs, rs_cost_in_place, rs_cost_lookup, rs_cost_pool, rs_cost_generated;

#endif
