/* read/costs/streaming.c: the work in operators that pass over their tensors once. Their bytes
 * decide how long they take; their FLOPs are a convention. */
#include "read/costs/rules.h"

static const struct rs_operand *stream(const struct rs_operand *main, int64_t elements,
                                       int64_t bytes, struct rs_cost *cost)
{
    cost->flops = rs_multiply(elements, rs_flops_an_element(cost->class));
    cost->bytes = bytes;
    cost->elements = elements;
    return main->bits ? main : NULL;
}

static int64_t bytes_of(const struct rs_operand *tensors, size_t count)
{
    int64_t bytes = 0;

    for (size_t i = 0; i < count; i++)
        bytes = rs_plus(bytes, rs_operand_bytes(&tensors[i]));
    return bytes;
}

static int64_t broadcast_elements(const struct rs_operand *tensors, size_t count)
{
    int64_t elements = 1;

    for (int place = 1; place <= RS_DIMENSIONS_MAX; place++) {
        int64_t size = 1;

        for (size_t i = 0; i < count; i++)
            if (size == 1 && place <= tensors[i].dimensions)
                size = rs_size_from_end(&tensors[i], place);
        elements = rs_multiply(elements, size);
    }
    return elements;
}

/* The operand whose type the result has: the widest, floats before integers and both before
 * single numbers. */
static const struct rs_operand *promoted(const struct rs_operand *tensors, size_t count)
{
    const struct rs_operand *best = tensors;
    int best_merit = 0;

    for (size_t i = 0; i < count; i++) {
        int merit = tensors[i].bits + (tensors[i].precision ? 1 << 8 : 0) +
                    (tensors[i].dimensions ? 1 << 9 : 0);

        if (merit > best_merit) {
            best = &tensors[i];
            best_merit = merit;
        }
    }
    return best;
}

static const struct rs_operand *map(const struct rs_rule *rule, const struct rs_operand *in,
                                    int output_bits, struct rs_cost *cost)
{
    int64_t elements = broadcast_elements(in, rule->tensors);

    return stream(promoted(in, rule->tensors), elements,
                  rs_plus(bytes_of(in, rule->tensors), rs_bytes_of_elements(elements, output_bits)),
                  cost);
}

const struct rs_operand *rs_cost_elementwise(const struct rs_rule *rule,
                                             const struct rs_operand *in, struct rs_cost *cost)
{
    return map(rule, in, promoted(in, rule->tensors)->bits, cost);
}

const struct rs_operand *rs_cost_map_to_bytes(const struct rs_rule *rule,
                                              const struct rs_operand *in, struct rs_cost *cost)
{
    return map(rule, in, 8, cost);
}

const struct rs_operand *rs_cost_map_to_floats(const struct rs_rule *rule,
                                               const struct rs_operand *in, struct rs_cost *cost)
{
    return map(rule, in, 32, cost);
}

/* It writes a mask beside its result. */
const struct rs_operand *rs_cost_dropout(const struct rs_rule *rule, const struct rs_operand *in,
                                         struct rs_cost *cost)
{
    in += rule->first;
    return stream(in, in->elements, rs_bytes_of_elements(in->elements, 2 * in->bits + 8), cost);
}

const struct rs_operand *rs_cost_fill(const struct rs_rule *rule, const struct rs_operand *in,
                                      struct rs_cost *cost)
{
    in += rule->first;
    return stream(in, in->elements, rs_operand_bytes(in), cost);
}

/* Its result is small, and left out. */
const struct rs_operand *rs_cost_reduction(const struct rs_rule *rule, const struct rs_operand *in,
                                           struct rs_cost *cost)
{
    return rs_cost_fill(rule, in, cost);
}

const struct rs_operand *rs_cost_copy(const struct rs_rule *rule, const struct rs_operand *in,
                                      struct rs_cost *cost)
{
    in += rule->first;
    return stream(in, in->elements, bytes_of(in, 2), cost);
}

/* It reads all its tensors, and writes one like the first. */
const struct rs_operand *rs_cost_norm(const struct rs_rule *rule, const struct rs_operand *in,
                                      struct rs_cost *cost)
{
    const struct rs_operand *main = &in[rule->first];

    return stream(main, main->elements,
                  rs_plus(bytes_of(in, RS_OPERANDS_MAX), rs_operand_bytes(main)), cost);
}

/* Its outputs are among its inputs. */
const struct rs_operand *rs_cost_with_outputs(const struct rs_rule *rule,
                                              const struct rs_operand *in, struct rs_cost *cost)
{
    const struct rs_operand *main = &in[rule->first];

    cost->is_fused = true;
    return stream(main, main->elements, bytes_of(in, RS_OPERANDS_MAX), cost);
}

/* It reads some tensors and writes as much. The others are small, or used only in part. */
const struct rs_operand *rs_cost_in_place(const struct rs_rule *rule, const struct rs_operand *in,
                                          struct rs_cost *cost)
{
    in += rule->first;
    cost->is_fused = true;
    return stream(in, in->elements, rs_multiply(2, bytes_of(in, rule->tensors)), cost);
}

/* The inputs are a table, a dimension and the indexes: a list of slices, or one for each result. */
const struct rs_operand *rs_cost_lookup(const struct rs_rule *rule, const struct rs_operand *in,
                                        struct rs_cost *cost)
{
    const struct rs_operand *table = &in[rule->first], *indexes = table + 2;
    int64_t along = rs_operand_number(table + 1, 0), elements = indexes->elements;

    if (along < -table->dimensions || along >= table->dimensions || table->elements == 0)
        return NULL;
    if (indexes->dimensions < table->dimensions)
        elements =
            rs_multiply(elements, table->elements /
                                      table->sizes[along < 0 ? along + table->dimensions : along]);
    return stream(table, elements, rs_bytes_of_elements(elements, 2 * table->bits), cost);
}

/* The inputs are a table, the indexes of its rows, and where each bag of them starts. A row is read
 * for each index, and one is written for each bag. */
const struct rs_operand *rs_cost_bags(const struct rs_rule *rule, const struct rs_operand *in,
                                      struct rs_cost *cost)
{
    const struct rs_operand *table = &in[rule->first], *indexes = table + 1, *bags = table + 2;

    if (table->dimensions != 2)
        return NULL;

    int64_t rows = rs_plus(indexes->elements, bags->elements);
    return stream(table, rs_multiply(indexes->elements, table->sizes[1]),
                  rs_plus(rs_bytes_of_elements(rs_multiply(rows, table->sizes[1]), table->bits),
                          bytes_of(indexes, 2)),
                  cost);
}

/* The pool with a dilation is the maximum, which also writes where it found each. */
const struct rs_operand *rs_cost_pool(const struct rs_rule *rule, const struct rs_operand *in,
                                      struct rs_cost *cost)
{
    int64_t outputs = in->elements;

    if (in->dimensions < 3 || in->elements == 0)
        return NULL;
    for (size_t i = 0; i < 2 && outputs != RS_UNKNOWN; i++) {
        int64_t size = rs_size_from_end(in, 2 - (int)i), window = rs_operand_number(&in[1], i);
        int64_t stride = rs_operand_number(&in[rule->stride], i);

        outputs = rs_multiply(
            outputs / size,
            rs_window_places(size, window, stride == RS_UNKNOWN ? window : stride,
                             rs_operand_number(&in[rule->padding], i),
                             rule->dilation ? rs_operand_number(&in[rule->dilation], i) : 1));
    }
    return stream(in, in->elements,
                  rs_plus(rs_operand_bytes(in),
                          rs_bytes_of_elements(outputs, in->bits + (rule->dilation ? 64 : 0))),
                  cost);
}

/* A generated kernel gets its outputs as inputs, and last the sizes of its loops. Of a larger
 * tensor, such as a table of embeddings, it touches only that many elements. */
const struct rs_operand *rs_cost_generated(const struct rs_rule *rule, const struct rs_operand *in,
                                           struct rs_cost *cost)
{
    const struct rs_operand *main = &in[rule->first];
    int64_t loops = RS_UNKNOWN, bytes = 0, elements = 0;

    for (size_t i = 0; i < RS_OPERANDS_MAX; i++) {
        int64_t size = rs_operand_number(&in[i], 0);

        if (size > 0)
            loops = loops == RS_UNKNOWN ? size : rs_multiply(loops, size);
    }
    for (size_t i = 0; i < RS_OPERANDS_MAX && loops != RS_UNKNOWN; i++) {
        int64_t touched = rs_min(in[i].elements, loops);

        bytes = rs_plus(bytes, rs_bytes_of_elements(touched, in[i].bits));
        if (touched > elements) {
            elements = touched;
            main = &in[i];
        }
    }
    cost->is_fused = true;
    return elements > 0 ? stream(main, elements, bytes, cost) : NULL;
}
