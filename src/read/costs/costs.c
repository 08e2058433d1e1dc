/* read/costs/costs.c: applies the rules to a part, once for each distinct name and set of inputs.
 */
#include "base/tuples.h"
#include "read/costs/rules.h"
#include "read/vocabulary/classes.h"

struct name {
    const struct rs_rule *rule;
    enum rs_class class; /* as an operator */
    bool is_judged[2];   /* as a kernel, and as an operator */
};

void rs_costs_add(struct rs_rank *part, struct rs_cost *cost, const struct rs_operand *main)
{
    if (!main || cost->flops < 0 || cost->bytes < 0)
        return;
    cost->dtype = rs_rank_intern(part, main->dtype);
    cost->precision = (uint8_t)main->precision;
    RS_PUSH(&part->costs, *cost);
}

/* Libraries name their own operators as they name kernels. PyTorch's names are too general for
 * that, and a Python class may launch kernels of any kind. */
static enum rs_class operator_class(const rs_vocabulary *own, struct rs_bytes name,
                                    const struct rs_rule *rule)
{
    if (rule && rule->class != RS_CLASS_OTHER)
        return rule->class;
    if (rule || (rs_bytes_contains(name, "::") && !rs_bytes_starts(name, "aten::") &&
                 !rs_bytes_contains(name, "autograd::")))
        return rs_kernel_class(own, name);
    return RS_CLASS_OTHER;
}

static void judge(struct rs_rank *part, const rs_vocabulary *own, uint32_t id, bool is_operator,
                  struct name *name)
{
    struct rs_bytes text = rs_strings_get(&part->strings, id);
    struct rs_named_class named = {id, .is_operator = is_operator};

    name->is_judged[is_operator] = true;
    if (is_operator) {
        name->rule = rs_rule_of(text);
        named.class = name->class = operator_class(own, text, name->rule);
    } else {
        named.class = rs_kernel_class(own, text);
        named.uses_tf32 = rs_kernel_uses_tf32(text);
    }
    if (named.class != RS_CLASS_OTHER)
        RS_PUSH(&part->named_classes, named);
}

/* `known` has, for each name and inputs, one more than the index of an equal cost, or -1. */
static void add_cost(struct rs_rank *part, uint32_t event, const struct name *name,
                     struct rs_tuples *known)
{
    const struct rs_events *events = &part->events;
    int64_t *equal = rs_tuples_at(known, RS_TUPLE(events->name[event], events->shapes[event],
                                                  events->types[event], events->values[event]));
    struct rs_cost cost = {.class = (uint8_t)name->class};
    size_t count = part->costs.count;
    struct rs_operands in;

    if (*equal > 0)
        cost = part->costs.items[*equal - 1];
    cost.event = event;
    if (*equal > 0)
        RS_PUSH(&part->costs, cost);
    if (*equal != 0)
        return;
    if (!rs_bytes_is(rs_strings_get(&part->strings, events->values[event]), RS_SPARSE_VALUES) &&
        rs_operands_parse(rs_strings_get(&part->strings, events->shapes[event]),
                          rs_strings_get(&part->strings, events->types[event]),
                          rs_strings_get(&part->strings, events->values[event]), &in))
        rs_costs_add(part, &cost, name->rule->formula(name->rule, in.at, &cost));
    *equal = part->costs.count > count ? (int64_t)count + 1 : -1;
}

static void rate_devices(struct rs_rank *part)
{
    for (size_t i = 0; i < part->devices.count; i++) {
        struct rs_device device = part->devices.items[i];
        const struct rs_peaks *peaks =
            rs_peaks_of(rs_strings_get(&part->strings, device.name).data);

        if (peaks)
            RS_PUSH(&part->ratings, (struct rs_rating){device.number, *peaks});
    }
}

void rs_costs_recognise(struct rs_rank *part, const rs_vocabulary *own)
{
    const struct rs_events *events = &part->events;
    struct name *names = calloc(rs_strings_limit(&part->strings), sizeof *names);
    struct rs_tuples known = {0};

    for (uint32_t i = 0; names && i < events->count; i++) {
        bool is_operator = events->kind[i] == RS_KIND_OP;
        struct name *name = &names[events->name[i]];

        if (!is_operator && events->kind[i] != RS_KIND_KERNEL)
            continue;
        if (!name->is_judged[is_operator])
            judge(part, own, events->name[i], is_operator, name);
        if (is_operator && name->rule && name->rule->formula && events->values && events->shapes[i])
            add_cost(part, i, name, &known);
    }
    part->failed |= !rs_tuples_free(&known) || !names;
    free(names);
    if (rs_rank_needs(part, RS_FACET_COSTS)) {
        rs_costs_of_old_convolutions(part);
        rate_devices(part);
    }
}
