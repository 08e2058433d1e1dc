/* job/pipeline/infer.c: finds passes in a trace that does not mark them.
 *
 * Sends and receives cut a rank's operators into stretches. One that ends in a send to the next
 * stage is a forward pass, and one that ends in a send to the previous stage a backward pass. The
 * two end stages lack one of these sends, and go by the receive before the stretch instead. */
#include "base/sort.h"
#include "job/pipeline/slots.h"

/* What the host does. At equal times a hint comes before the operator that it is, and a message
 * before both, since it may take no time. */
enum mark {
    MESSAGE,
    OTHER_HINT,
    BACKWARD_HINT,
    OPERATOR
};

struct stretch {
    int32_t step;
    /* The operators before, in and after the backward pass that hints show. */
    struct rs_slot before, backward, after;
    unsigned opened_by, closed_by; /* a bit for each action of the messages around it */
};

static bool is_message(const struct rs_comm *comm, const struct rs_group *group)
{
    return (comm->op == RS_OP_SEND || comm->op == RS_OP_RECV) && comm->peer != RS_NONE &&
           comm->event != RS_NO_EVENT && (!group || !comm->group || comm->group == group->name);
}

static int64_t called_ns(const struct rs_rank *rank, const struct rs_comm *comm)
{
    return comm->called_ns != RS_UNKNOWN ? comm->called_ns : rank->events.start_ns[comm->event];
}

/* It was launched before the capture, and runs while the host is in later passes. */
static bool is_backlog(const struct rs_rank *rank, const struct rs_comm *comm)
{
    return comm->called_ns == RS_UNKNOWN && rs_kind_is_device_work(rank->events.kind[comm->event]);
}

/* (time, mark, index of the comm or the event), sorted. */
static void list_marks(const struct rs_rank *rank, bool with_operators, rs_keys *marks)
{
    const struct rs_group *group = rs_pipeline_group(rank);
    bool shows_calls = false;

    for (size_t i = 0; i < rank->comms.count; i++)
        shows_calls |= is_message(&rank->comms.items[i], group) &&
                       rank->comms.items[i].called_ns != RS_UNKNOWN;
    for (uint32_t i = 0; i < rank->comms.count; i++)
        if (is_message(&rank->comms.items[i], group) &&
            !(shows_calls && is_backlog(rank, &rank->comms.items[i])))
            RS_PUSH(marks, (struct rs_key){called_ns(rank, &rank->comms.items[i]), MESSAGE, i});
    if (with_operators && marks->count > 0) {
        for (uint32_t i = 0; i < rank->events.count; i++)
            if (rank->events.kind[i] == RS_KIND_OP)
                RS_PUSH(marks, (struct rs_key){rank->events.start_ns[i], OPERATOR, i});
        for (size_t i = 0; i < rank->phases.count; i++) {
            struct rs_phase hint = rank->phases.items[i];

            if (hint.microbatch == RS_PHASE_HINT)
                RS_PUSH(marks, (struct rs_key){rank->events.start_ns[hint.event],
                                               hint.action == RS_ACTION_BACKWARD ? BACKWARD_HINT
                                                                                 : OTHER_HINT,
                                               hint.event});
        }
    }
    rs_keys_sort(marks);
}

/* A stage's first message is a receive from the previous stage, or else a send to the next. */
static void find_neighbours(const struct rs_rank *rank, const rs_keys *marks,
                            struct rs_slots *slots)
{
    bool is_first = true, is_chain = true;

    for (size_t i = 0; i < marks->count; i++) {
        if (marks->items[i].minor != MESSAGE)
            continue;

        const struct rs_comm *comm = &rank->comms.items[marks->items[i].item];
        if (is_first && comm->op == RS_OP_RECV)
            slots->previous = comm->peer;
        else if (comm->peer != slots->previous && slots->next == RS_NONE)
            slots->next = comm->peer;
        is_chain &= comm->peer == slots->previous || comm->peer == slots->next;
        is_first = false;
    }
    slots->knows_neighbours = !is_first && is_chain;
}

static enum rs_action action_of(const struct rs_comm *comm, const struct rs_slots *slots)
{
    if (comm->op == RS_OP_SEND)
        return comm->peer == slots->next ? RS_ACTION_SEND_FORWARD : RS_ACTION_SEND_BACKWARD;
    return comm->peer == slots->previous ? RS_ACTION_RECV_FORWARD : RS_ACTION_RECV_BACKWARD;
}

static struct stretch empty_stretch(unsigned opened_by)
{
    const struct rs_slot none = {RS_ACTION_NONE, RS_NO_STEP, RS_NONE,
                                 RS_NONE,        RS_UNKNOWN, RS_UNKNOWN};

    return (struct stretch){RS_NO_STEP, none, none, none, opened_by, 0};
}

static bool has_operators(const struct stretch *stretch)
{
    return stretch->before.start_ns != RS_UNKNOWN || stretch->backward.start_ns != RS_UNKNOWN;
}

static void add_pass(struct rs_slots *slots, struct rs_slot range, enum rs_action action,
                     int32_t step)
{
    range.action = action;
    range.step = step;
    range.issued_ns = range.start_ns;
    if (range.start_ns != RS_UNKNOWN)
        RS_PUSH(&slots->slots, range);
}

static void add_passes(const struct stretch *stretch, bool has_hints, struct rs_slots *slots)
{
    bool is_first_stage = slots->previous == RS_NONE, is_last_stage = slots->next == RS_NONE;
    bool forward = is_last_stage ? stretch->opened_by & 1u << RS_ACTION_RECV_FORWARD
                                 : stretch->closed_by & 1u << RS_ACTION_SEND_FORWARD;
    bool backward = is_first_stage ? stretch->opened_by & 1u << RS_ACTION_RECV_BACKWARD
                                   : stretch->closed_by & 1u << RS_ACTION_SEND_BACKWARD;

    if (has_hints) {
        bool follows_backward = !is_last_stage && stretch->backward.start_ns != RS_UNKNOWN;

        add_pass(slots, stretch->backward, RS_ACTION_BACKWARD, stretch->step);
        if (forward)
            add_pass(slots, follows_backward ? stretch->after : stretch->before, RS_ACTION_FORWARD,
                     stretch->step);
    } else if (forward || backward) {
        add_pass(slots, stretch->before,
                 !backward ? RS_ACTION_FORWARD
                 : forward ? RS_ACTION_OVERLAPPED
                           : RS_ACTION_BACKWARD,
                 stretch->step);
    }
}

static void extend(struct rs_slot *range, const struct rs_events *events, uint32_t event)
{
    range->start_ns = rs_min(range->start_ns, events->start_ns[event]);
    range->end_ns = rs_max(range->end_ns, rs_events_end_ns(events, event));
}

static void add_message(const struct rs_rank *rank, const struct rs_comm *comm,
                        struct stretch *stretch, struct rs_slots *slots)
{
    const struct rs_events *events = &rank->events;
    struct rs_slot slot = {action_of(comm, slots),
                           events->step[comm->event],
                           RS_NONE,
                           RS_NONE,
                           events->start_ns[comm->event],
                           rs_events_end_ns(events, comm->event),
                           called_ns(rank, comm)};

    /* gloo's range of a send follows the call and stays open until it is waited for. */
    if (comm->op == RS_OP_SEND && events->kind[comm->event] == RS_KIND_COMM_ANNOTATION &&
        called_ns(rank, comm) < slot.start_ns) {
        slot.end_ns = slot.start_ns;
        slot.start_ns = called_ns(rank, comm);
    }
    *(has_operators(stretch) ? &stretch->closed_by : &stretch->opened_by) |= 1u << slot.action;
    RS_PUSH(&slots->messages, slot);
}

static void add_slots_between(const struct rs_rank *rank, const rs_keys *marks,
                              struct rs_slots *slots)
{
    const struct rs_events *events = &rank->events;
    struct stretch stretch = empty_stretch(0);
    int64_t covered_until_ns = INT64_MIN;
    bool has_hints = false;

    for (size_t i = 0; i < marks->count; i++)
        has_hints |= marks->items[i].minor == BACKWARD_HINT;
    for (size_t i = 0; i < marks->count; i++) {
        struct rs_key mark = marks->items[i];

        if (mark.minor == MESSAGE) {
            add_message(rank, &rank->comms.items[mark.item], &stretch, slots);
            continue;
        }
        if (mark.major < covered_until_ns)
            continue;
        covered_until_ns = rs_events_end_ns(events, mark.item);
        if (has_operators(&stretch) && (stretch.closed_by || mark.minor == OTHER_HINT ||
                                        events->step[mark.item] != stretch.step)) {
            add_passes(&stretch, has_hints, slots);
            stretch = empty_stretch(stretch.closed_by);
        }
        stretch.step = events->step[mark.item];
        if (mark.minor == BACKWARD_HINT) {
            extend(&stretch.backward, events, mark.item);
            stretch.after = empty_stretch(0).after;
        } else if (mark.minor == OPERATOR) {
            extend(stretch.backward.start_ns == RS_UNKNOWN ? &stretch.before : &stretch.after,
                   events, mark.item);
        }
    }
    add_passes(&stretch, has_hints, slots);
}

void rs_slots_infer(const struct rs_rank *rank, bool add_messages, struct rs_slots *slots)
{
    rs_keys marks = {0};

    list_marks(rank, slots->is_inferred, &marks);
    find_neighbours(rank, &marks, slots);
    if (add_messages && slots->knows_neighbours)
        add_slots_between(rank, &marks, slots);
    slots->failed |= marks.failed;
    RS_VEC_FREE(&marks);
}
