/* read/ascend/causes.c: the shapes of kernels and operators, and which operator asked for a task.
 */
#include "read/ascend/part.h"

static void put(struct rs_ascend_part *part, const char *text)
{
    for (; *text; text++)
        RS_PUSH(&part->list, *text);
}

/* Turns `32,4096;1000` or `FLOAT;INT64` into a JSON list. The text may have quotes around it and
 * line ends in it, which in a trace are escaped. */
static struct rs_bytes list_of(struct rs_ascend_part *part, struct rs_bytes text, bool of_shapes)
{
    part->list.count = 0;
    if (text.size == 0 || rs_bytes_contains(text, "N/A"))
        return rs_bytes_of("");
    put(part, of_shapes ? "[[" : "[\"");
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];

        if (c == '\\')
            i++;
        else if (c == ';')
            put(part, of_shapes ? "],[" : "\",\"");
        else if (of_shapes ? rs_is_digit(c) || c == ',' || c == '-' : c >= ' ' && c != '"')
            RS_PUSH(&part->list, c);
    }
    put(part, of_shapes ? "]]" : "\"]");
    return part->list.failed ? rs_bytes_of("")
                             : (struct rs_bytes){part->list.items, part->list.count};
}

void rs_ascend_set_shapes(struct rs_ascend_part *part, uint32_t event, struct rs_bytes shapes,
                          struct rs_bytes types)
{
    struct rs_rank *rank = part->rank;

    if (event == RS_NO_EVENT || !rank->events.shapes)
        return;
    rank->events.shapes[event] = rs_rank_intern(rank, list_of(part, shapes, true));
    rank->events.types[event] = rs_rank_intern(rank, list_of(part, types, false));
}

void rs_ascend_set_tensors(struct rs_ascend_part *part, uint32_t event,
                           const struct rs_ascend_tensors *tensors)
{
    struct rs_rank *rank = part->rank;

    rs_ascend_set_shapes(part, event, tensors->shapes, tensors->types);
    if (event == RS_NO_EVENT || !rs_rank_needs(rank, RS_FACET_COSTS))
        return;

    uint32_t outputs[2];
    outputs[0] = rs_rank_intern(rank, list_of(part, tensors->output, true));
    outputs[1] = rs_rank_intern(rank, list_of(part, tensors->output_types, false));
    rs_ascend_add_cost(part, event, tensors, outputs);
}

/* The innermost operator of the thread at that time. */
static uint32_t operator_at(const struct rs_events *events, const rs_keys *operators,
                            int64_t thread, int64_t time_ns)
{
    enum {
        EARLIER_SIBLINGS_MAX = 256
    };
    size_t after = rs_keys_count_up_to(operators, thread, time_ns);

    for (size_t i = after; i-- > 0 && after - i <= EARLIER_SIBLINGS_MAX;) {
        if (operators->items[i].major != thread)
            break;
        if (rs_events_end_ns(events, operators->items[i].item) >= time_ns)
            return operators->items[i].item;
    }
    return RS_NO_EVENT;
}

void rs_ascend_find_askers(struct rs_ascend_part *part)
{
    struct rs_rank *rank = part->rank;
    const struct rs_events *events = &rank->events;
    rs_keys operators = {0};

    if (!rs_rank_needs(rank, RS_NEED_CAUSES) || part->operators.count == 0)
        return;
    /* Inside PyTorch's operator is one named after the library's call, which has no shapes. */
    for (uint32_t i = 0; i < events->count; i++)
        if ((events->kind[i] == RS_KIND_OP || events->kind[i] == RS_KIND_COMM_OP) &&
            !rs_bytes_starts(rs_strings_get(&rank->strings, events->name[i]), "acl"))
            RS_PUSH(&operators, (struct rs_key){(uint32_t)rank->tracks.items[events->track[i]].id,
                                                events->start_ns[i], i});
    rs_keys_sort(&operators);
    rs_keys_sort(&part->operators);
    for (size_t i = 0; i < part->asked.count; i++) {
        struct rs_key work = part->asked.items[i];
        const struct rs_key *flow = rs_keys_last_up_to(&part->operators, work.major, INT64_MAX);
        uint32_t op = flow ? operator_at(events, &operators, flow->item, flow->minor) : RS_NO_EVENT;

        if (op != RS_NO_EVENT)
            RS_PUSH(&rank->askers, (struct rs_asker){work.item, op});
    }
    rank->failed |= operators.failed;
    RS_VEC_FREE(&operators);
}
