/* job/pipeline/slots.c: turns a rank's phases into slots. */
#include "job/pipeline/slots.h"

#include "base/sort.h"
#include "model/steps.h"

#include <stdio.h>

const struct rs_group *rs_pipeline_group(const struct rs_rank *rank)
{
    const struct rs_group *found = NULL;

    for (size_t i = 0; i < rank->groups.count && !found; i++) {
        if (!rank->groups.items[i].is_pipeline)
            continue;

        rs_ranges members = rs_rank_members(rank, &rank->groups.items[i]);
        if (rs_ranges_length(&members) > 1 && rs_ranges_position(&members, rank->number) >= 0)
            found = &rank->groups.items[i];
        RS_VEC_FREE(&members);
    }
    return found;
}

/* Sets `is_inferred` if no pass is marked, and says whether any message is. */
static bool add_phases(const struct rs_rank *rank, struct rs_slots *slots)
{
    const struct rs_events *events = &rank->events;
    bool has_work = false, has_messages = false;

    for (size_t i = 0; i < rank->phases.count; i++) {
        struct rs_phase phase = rank->phases.items[i];

        if (phase.microbatch == RS_PHASE_HINT)
            continue;
        *(rs_action_is_work(phase.action) ? &has_work : &has_messages) = true;
        RS_PUSH(&slots->slots,
                (struct rs_slot){phase.action, events->step[phase.event], phase.microbatch,
                                 phase.chunk, events->start_ns[phase.event],
                                 rs_events_end_ns(events, phase.event),
                                 events->start_ns[phase.event]});
    }
    slots->is_inferred = !has_work;
    if (!has_work)
        slots->slots.count = 0;
    return has_work && has_messages;
}

/* Stable. By step, or else by start with the outer of two nested slots first. */
static void sort_slots(struct rs_slots *slots, bool by_step)
{
    struct rs_slot *sorted = calloc(slots->slots.count + 1, sizeof *sorted);
    rs_keys order = {0};

    for (uint32_t i = 0; i < slots->slots.count; i++) {
        struct rs_slot slot = slots->slots.items[i];

        RS_PUSH(&order, by_step ? (struct rs_key){slot.capture, slot.step, i}
                                : (struct rs_key){slot.start_ns, -slot.end_ns, i});
    }
    rs_keys_sort(&order);
    slots->failed |= !sorted || order.failed;
    if (sorted && !order.failed && order.count > 0) {
        for (size_t i = 0; i < order.count; i++)
            sorted[i] = slots->slots.items[order.items[i].item];
        memcpy(slots->slots.items, sorted, order.count * sizeof *sorted);
    }
    RS_VEC_FREE(&order);
    free(sorted);
}

/* A pass inside one of the same action is a second name for it. Where there are steps, what lies
 * outside them is the remnant of a step that was not captured. */
static void drop_redundant(struct rs_slots *slots, bool has_steps)
{
    struct rs_slot latest[RS_ACTION_NONE];
    size_t kept = 0;

    for (int action = 0; action < RS_ACTION_NONE; action++)
        latest[action] = (struct rs_slot){.end_ns = INT64_MIN};
    for (size_t i = 0; i < slots->slots.count; i++) {
        struct rs_slot slot = slots->slots.items[i];
        bool is_nested = rs_action_is_work(slot.action) && slot.step == latest[slot.action].step &&
                         slot.start_ns < latest[slot.action].end_ns &&
                         slot.end_ns <= latest[slot.action].end_ns;

        if (is_nested || (has_steps && slot.step == RS_NO_STEP))
            continue;
        latest[slot.action] = slot;
        slots->has_pieces |= slot.microbatch == RS_PHASE_PIECE;
        slots->slots.items[kept++] = slot;
    }
    slots->slots.count = kept;
}

/* Unnumbered slots take their position among those of their action, chunk and step. */
static void number_microbatches(struct rs_slots *slots)
{
    rs_keys order = {0};
    int32_t position = 0;

    for (uint32_t i = 0; i < slots->slots.count; i++) {
        struct rs_slot slot = slots->slots.items[i];

        if (slot.microbatch == RS_NONE && slot.action != RS_ACTION_OVERLAPPED)
            RS_PUSH(&order, (struct rs_key){slot.capture * ((int64_t)1 << 32) + slot.step,
                                            (int64_t)slot.chunk * RS_ACTION_NONE + slot.action, i});
    }
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++) {
        if (i > 0 && (order.items[i].major != order.items[i - 1].major ||
                      order.items[i].minor != order.items[i - 1].minor))
            position = 0;
        slots->slots.items[order.items[i].item].microbatch = position++;
    }
    slots->failed |= order.failed;
    RS_VEC_FREE(&order);
}

enum rs_status rs_slots_find(const struct rs_rank *rank, struct rs_error *error,
                             struct rs_slots *slots)
{
    *slots = (struct rs_slots){.previous = RS_NONE, .next = RS_NONE};
    rs_slots_infer(rank, !add_phases(rank, slots), slots);
    /* One stretch of work and a message are no schedule. */
    if (slots->is_inferred && slots->slots.count < 2)
        slots->slots.count = 0;
    sort_slots(slots, false);
    drop_redundant(slots, rank->steps.count > 0);
    if (!slots->failed && slots->slots.count > 0)
        rs_slots_measure(rank, slots);
    for (size_t i = 0; i < slots->messages.count; i++)
        if (rank->steps.count == 0 || slots->messages.items[i].step != RS_NO_STEP)
            RS_PUSH(&slots->slots, slots->messages.items[i]);
    slots->failed |= slots->messages.failed;
    for (size_t i = 0; i < slots->slots.count; i++)
        slots->slots.items[i].capture = rs_capture_at(rank, slots->slots.items[i].issued_ns);
    sort_slots(slots, true);
    number_microbatches(slots);
    if (slots->work.count == 0)
        slots->slots.count = 0;
    return slots->failed || slots->slots.failed || slots->work.failed ? rs_fail_memory(error)
                                                                      : RS_OK;
}

void rs_slots_free(struct rs_slots *slots)
{
    RS_VEC_FREE(&slots->slots);
    RS_VEC_FREE(&slots->work);
    RS_VEC_FREE(&slots->messages);
}

/* Gives each message's slot the communication that it issued. A slot that only posts a receive
 * lasts until the message is in. */
static void add_peers(const struct rs_rank *rank, const struct rs_slots *slots,
                      struct rs_rank *view)
{
    rs_keys issued = {0};

    for (uint32_t i = 0; i < slots->slots.count; i++)
        if (!rs_action_is_work(slots->slots.items[i].action))
            RS_PUSH(&issued, (struct rs_key){rs_action_receives(slots->slots.items[i].action),
                                             slots->slots.items[i].issued_ns, i});
    rs_keys_sort(&issued);
    for (size_t i = 0; i < rank->comms.count; i++) {
        struct rs_comm comm = rank->comms.items[i];
        bool is_message = (comm.op == RS_OP_SEND || comm.op == RS_OP_RECV) &&
                          comm.peer != RS_NONE && comm.event != RS_NO_EVENT;
        const struct rs_key *slot =
            is_message ? rs_keys_last_up_to(&issued, comm.op == RS_OP_RECV, comm.called_ns) : NULL;

        if (!slot ||
            comm.called_ns > view->events.start_ns[slot->item] + view->events.dur_ns[slot->item])
            continue;
        if (comm.op == RS_OP_RECV)
            view->events.dur_ns[slot->item] = rs_max(view->events.dur_ns[slot->item],
                                                     rs_events_end_ns(&rank->events, comm.event) -
                                                         view->events.start_ns[slot->item]);
        comm.event = slot->item;
        comm.group = rs_rank_intern(view, rs_strings_get(&rank->strings, comm.group));
        comm.dtype = 0;
        RS_PUSH(&view->comms, comm);
    }
    view->failed |= issued.failed;
    RS_VEC_FREE(&issued);
}

struct rs_rank *rs_slots_as_rank(const struct rs_rank *rank, const struct rs_slots *slots)
{
    struct rs_rank *view = rs_rank_create(RS_FACET_EVENTS | RS_FACET_PHASES | RS_NEED_STEPS);

    if (!view)
        return NULL;
    view->number = rank->number;
    view->world_size = rank->world_size;
    view->host = rs_rank_intern(view, rs_strings_get(&rank->strings, rank->host));
    RS_PUSH(&view->tracks,
            (struct rs_track){rs_rank_intern(view, rs_bytes_of("schedule")), RS_NONE, 0});
    for (size_t i = 0; i < slots->slots.count; i++) {
        struct rs_slot slot = slots->slots.items[i];
        bool is_work = rs_action_is_work(slot.action);
        char name[32];

        snprintf(name, sizeof name, slot.microbatch < 0 ? "%s" : "%s-%d",
                 rs_action_names()[slot.action], slot.microbatch);

        uint32_t event = rs_events_add(&view->events,
                                       (struct rs_event){slot.start_ns, slot.end_ns - slot.start_ns,
                                                         rs_rank_intern(view, rs_bytes_of(name)), 0,
                                                         is_work ? RS_KIND_OP : RS_KIND_COMM_OP});
        if (event == RS_NO_EVENT)
            break;
        view->events.step[event] = slot.step;
        RS_PUSH(&view->phases, (struct rs_phase){event, slot.action, slot.microbatch, slot.chunk});
    }
    if (!rs_rank_failed(view))
        add_peers(rank, slots, view);
    if (!rs_rank_failed(view))
        return view;
    rs_rank_destroy(view);
    return NULL;
}
