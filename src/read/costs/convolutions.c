/* read/costs/convolutions.c: the work in convolutions and their gradients. */
#include "base/sort.h"
#include "base/tuples.h"
#include "read/costs/rules.h"

int64_t rs_window_places(int64_t size, int64_t window, int64_t stride, int64_t padding,
                         int64_t dilation)
{
    if (window < 1 || stride < 1 || padding < 0 || dilation < 1)
        return RS_UNKNOWN;

    int64_t room =
        rs_plus(rs_plus(size, rs_multiply(2, padding)), rs_multiply(dilation, 1 - window));
    return room > 0 ? (room - 1) / stride + 1 : RS_UNKNOWN;
}

static bool is_weight_of(const struct rs_operand *weight, const struct rs_operand *tensor)
{
    return weight->dimensions > 2 && weight->dimensions == tensor->dimensions &&
           weight->elements > 0;
}

/* Each of `places` elements, on the side whose channels are the weight's first dimension, meets
 * all of the weight's other dimensions. */
static const struct rs_operand *convolve(const struct rs_operand *weight, int64_t places,
                                         int64_t other_elements, struct rs_cost *cost)
{
    cost->flops = rs_multiply(2, rs_multiply(places, weight->elements / weight->sizes[0]));
    cost->bytes = rs_bytes_of_elements(rs_plus(rs_plus(places, other_elements), weight->elements),
                                       weight->bits);
    cost->elements = rs_max(places, other_elements);
    return weight;
}

/* Also the gradient of a convolution's input. Strides, which enlarge the output, are left out: the
 * bytes are a lower bound. */
const struct rs_operand *rs_cost_transposed_convolution(const struct rs_rule *rule,
                                                        const struct rs_operand *in,
                                                        struct rs_cost *cost)
{
    const struct rs_operand *input = &in[rule->first], *weight = input + 1;

    if (!is_weight_of(weight, input))
        return NULL;
    return convolve(weight, input->elements,
                    rs_multiply(input->elements / weight->sizes[0], weight->sizes[1]), cost);
}

const struct rs_operand *rs_cost_convolution(const struct rs_rule *rule,
                                             const struct rs_operand *in, struct rs_cost *cost)
{
    const struct rs_operand *input = &in[rule->first], *weight = input + 1;

    if (!is_weight_of(weight, input))
        return NULL;
    if (rule->transposed && rs_operand_number(&in[rule->transposed], 0) == 1)
        return rs_cost_transposed_convolution(rule, in, cost);

    int64_t outputs = rs_multiply(input->sizes[0], weight->sizes[0]);
    for (size_t i = 0; (int)i + 2 < input->dimensions; i++)
        outputs = rs_multiply(outputs, rs_window_places(input->sizes[i + 2], weight->sizes[i + 2],
                                                        rs_operand_number(&in[rule->stride], i),
                                                        rs_operand_number(&in[rule->padding], i),
                                                        rs_operand_number(&in[rule->dilation], i)));
    return convolve(weight, outputs, input->elements, cost);
}

/* It costs one forward pass for the input's gradient, and one for the weight's. */
const struct rs_operand *rs_cost_convolution_backward(const struct rs_rule *rule,
                                                      const struct rs_operand *in,
                                                      struct rs_cost *cost)
{
    const struct rs_operand *gradient = &in[0], *input = &in[1], *weight = &in[2],
                            *wanted = &in[10];
    int64_t passes = rs_plus(rs_operand_number(wanted, 0), rs_operand_number(wanted, 1));
    bool is_transposed = rs_operand_number(&in[rule->transposed], 0) == 1;

    if (!is_weight_of(weight, input) || passes < 1)
        return NULL;
    convolve(weight, (is_transposed ? input : gradient)->elements,
             (is_transposed ? gradient : input)->elements, cost);
    cost->flops = rs_multiply(cost->flops, passes);
    cost->bytes = rs_multiply(cost->bytes, passes);
    return weight;
}

static int64_t hash_of_pair(const struct rs_operand *input, const struct rs_operand *weight)
{
    return (int64_t)rs_hash_int(rs_hash_bytes(input->sizes, sizeof input->sizes),
                                (int64_t)rs_hash_bytes(weight->sizes, sizeof weight->sizes));
}

static bool parse(const struct rs_rank *part, uint32_t event, struct rs_operands *operands)
{
    return rs_operands_parse(rs_strings_get(&part->strings, part->events.shapes[event]),
                             rs_strings_get(&part->strings, part->events.types[event]),
                             rs_bytes_of(""), operands);
}

/* Up to PyTorch 1.10, where cudnn_convolution_backward has the input, the output's gradient and the
 * weight. */
struct backward_passes {
    rs_keys by_time;          /* (track, start, event) */
    struct rs_tuples outputs; /* (input and weight): its elements, or -1 if passes disagree */
    uint32_t name, forward_name, weight_name;
};

static void gather_passes(const struct rs_rank *part, struct backward_passes *passes)
{
    const struct rs_events *events = &part->events;
    struct rs_operands in;

    for (uint32_t i = 0; i < events->count; i++) {
        if (events->name[i] != passes->name || !parse(part, i, &in))
            continue;

        int64_t *outputs = rs_tuples_at(&passes->outputs, RS_TUPLE(hash_of_pair(in.at, in.at + 2)));
        *outputs = *outputs && *outputs != in.at[1].elements ? -1 : in.at[1].elements;
        RS_PUSH(&passes->by_time, (struct rs_key){events->track[i], events->start_ns[i], i});
    }
    rs_keys_sort(&passes->by_time);
}

static void add_old_cost(struct rs_rank *part, struct backward_passes *passes, uint32_t event)
{
    const struct rs_events *events = &part->events;
    struct rs_cost cost = {event, .class = RS_CLASS_CONVOLUTION};
    struct rs_operands in;

    if (events->name[event] == passes->weight_name) {
        const struct rs_key *around =
            rs_keys_last_up_to(&passes->by_time, events->track[event], events->start_ns[event]);

        if (around && rs_events_end_ns(events, around->item) >= events->start_ns[event] &&
            parse(part, around->item, &in) && is_weight_of(in.at + 2, in.at))
            rs_costs_add(part, &cost,
                         convolve(in.at + 2, in.at[1].elements, in.at[0].elements, &cost));
    } else if (parse(part, event, &in) && is_weight_of(in.at + 1, in.at)) {
        int64_t outputs = *rs_tuples_at(&passes->outputs, RS_TUPLE(hash_of_pair(in.at, in.at + 1)));

        if (outputs > 0)
            rs_costs_add(part, &cost, convolve(in.at + 1, outputs, in.at[0].elements, &cost));
    }
}

void rs_costs_of_old_convolutions(struct rs_rank *part)
{
    const struct rs_events *events = &part->events;
    struct backward_passes passes = {
        .name = rs_rank_intern(part, rs_bytes_of("aten::cudnn_convolution_backward")),
        .forward_name = rs_rank_intern(part, rs_bytes_of("aten::cudnn_convolution")),
        .weight_name = rs_rank_intern(part, rs_bytes_of("aten::cudnn_convolution_backward_weight")),
    };

    gather_passes(part, &passes);
    for (uint32_t i = 0; passes.by_time.count > 0 && i < events->count; i++)
        if (events->name[i] == passes.weight_name ||
            (events->name[i] == passes.forward_name && !events->values[i]))
            add_old_cost(part, &passes, i);
    part->failed |= passes.by_time.failed;
    part->failed |= !rs_tuples_free(&passes.outputs);
    RS_VEC_FREE(&passes.by_time);
}
