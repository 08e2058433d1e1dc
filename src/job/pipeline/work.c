/* job/pipeline/work.c: how much of each slot is work, and when it really ran. */
#include "base/intervals.h"
#include "base/sort.h"
#include "job/pipeline/slots.h"
#include "model/steps.h"

enum {
    NO_SLOT = -1
};

/* Finds the innermost slot at a moment of host time. */
struct nesting {
    const struct rs_slot *slots;
    rs_keys starts;
    RS_VEC(int64_t) parents;
};

static int64_t innermost(const struct nesting *nesting, int64_t slot, int64_t time_ns)
{
    while (slot != NO_SLOT && nesting->slots[slot].end_ns <= time_ns)
        slot = nesting->parents.items[slot];
    return slot;
}

static int64_t slot_at(const struct nesting *nesting, int64_t time_ns)
{
    return innermost(nesting, (int64_t)rs_keys_count_up_to(&nesting->starts, time_ns, 0) - 1,
                     time_ns);
}

static int64_t pass_around(const struct nesting *nesting, int64_t slot, int64_t time_ns)
{
    while (slot != NO_SLOT && !rs_action_is_work(nesting->slots[slot].action))
        slot = innermost(nesting, nesting->parents.items[slot], time_ns);
    return slot;
}

static bool nest(struct nesting *nesting, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!RS_PUSH(&nesting->starts, (struct rs_key){nesting->slots[i].start_ns}) ||
            !RS_PUSH(&nesting->parents,
                     innermost(nesting, (int64_t)i - 1, nesting->slots[i].start_ns)))
            return false;
    return true;
}

static void widen(struct rs_interval *extent, int64_t start_ns, int64_t end_ns)
{
    *extent =
        (struct rs_interval){rs_min(extent->start_ns, start_ns), rs_max(extent->end_ns, end_ns)};
}

/* (slot, start, event) for the device work of each slot. Backward kernels are launched from
 * another thread than the annotation's, so only the time of the launch counts. */
static void link_device_work(const struct rs_rank *rank, const struct nesting *nesting,
                             const bool *moves_messages, rs_keys *linked)
{
    const struct rs_events *events = &rank->events;

    for (uint32_t i = 0; i < events->count; i++) {
        if (!rs_kind_is_device_work(events->kind[i]) || events->launch[i] == RS_NO_EVENT)
            continue;

        int64_t launch_ns = events->start_ns[events->launch[i]];
        int64_t slot = slot_at(nesting, launch_ns);
        bool in_message = slot != NO_SLOT && !rs_action_is_work(nesting->slots[slot].action);

        if (!in_message || events->kind[i] != RS_KIND_COMM_KERNEL)
            slot = moves_messages[i] ? NO_SLOT : pass_around(nesting, slot, launch_ns);
        if (slot != NO_SLOT)
            RS_PUSH(linked, (struct rs_key){slot, events->start_ns[i], i});
    }
    rs_keys_sort(linked);
}

/* A collective between a pass's kernels is part of it, as in tensor parallelism. One that runs on
 * past them, as a gradient all-reduce does, is not. */
static void measure_kernels(const struct rs_rank *rank, const struct rs_key *kernels, size_t count,
                            struct rs_slots *slots)
{
    const struct rs_events *events = &rank->events;
    struct rs_slot *slot = &slots->slots.items[kernels[0].major];
    bool is_pass = rs_action_is_work(slot->action);
    struct rs_interval extent = {RS_UNKNOWN, RS_UNKNOWN};
    struct rs_cover cover = RS_COVER_EMPTY;

    for (size_t i = 0; i < count; i++)
        if (!is_pass || events->kind[kernels[i].item] != RS_KIND_COMM_KERNEL)
            widen(&extent, kernels[i].minor, rs_events_end_ns(events, kernels[i].item));
    if (extent.start_ns == RS_UNKNOWN)
        return;
    slot->start_ns = extent.start_ns;
    slot->end_ns = extent.end_ns;
    for (size_t i = 0; is_pass && i < count; i++) {
        int64_t start_ns = rs_max(kernels[i].minor, extent.start_ns);
        int64_t end_ns = rs_min(rs_events_end_ns(events, kernels[i].item), extent.end_ns);

        if (start_ns <= end_ns) {
            rs_cover_add(&cover, start_ns, end_ns);
            RS_PUSH(&slots->work, (struct rs_work){slot->step, start_ns, end_ns});
        }
    }
    slot->work_ns = cover.length_ns;
}

static void measure_on_device(const struct rs_rank *rank, const struct nesting *nesting,
                              struct rs_slots *slots)
{
    bool *moves_messages = calloc(rank->events.count, sizeof *moves_messages);
    rs_keys linked = {0};

    for (size_t i = 0; moves_messages && i < rank->comms.count; i++)
        if (rank->comms.items[i].event != RS_NO_EVENT && rs_op_is_p2p(rank->comms.items[i].op))
            moves_messages[rank->comms.items[i].event] = true;
    if (moves_messages)
        link_device_work(rank, nesting, moves_messages, &linked);
    for (size_t i = 0; i < linked.count; i++)
        slots->on_device |= rank->events.kind[linked.items[i].item] == RS_KIND_KERNEL;
    for (size_t first = 0, end = 0; slots->on_device && first < linked.count; first = end) {
        while (end < linked.count && linked.items[end].major == linked.items[first].major)
            end++;
        measure_kernels(rank, &linked.items[first], end - first, slots);
    }
    slots->failed |= !moves_messages || linked.failed;
    RS_VEC_FREE(&linked);
    free(moves_messages);
}

/* When operators run. */
static void find_computing(const struct rs_rank *rank, rs_intervals *computing)
{
    rs_keys operators = {0};

    for (uint32_t i = 0; i < rank->events.count; i++)
        if (rank->events.kind[i] == RS_KIND_OP)
            RS_PUSH(&operators, (struct rs_key){rank->events.start_ns[i], 0, i});
    rs_keys_sort(&operators);
    for (size_t i = 0; i < operators.count; i++)
        rs_intervals_add(computing, operators.items[i].major,
                         rs_events_end_ns(&rank->events, operators.items[i].item));
    computing->failed |= operators.failed;
    RS_VEC_FREE(&operators);
}

/* A pass waits for a receive that ends inside it, and for any other call that lies inside it. */
static void add_wait(const struct nesting *nesting, bool receives, int64_t start_ns, int64_t end_ns,
                     rs_keys *waits, rs_intervals *spans)
{
    int64_t pass = pass_around(nesting, slot_at(nesting, end_ns - 1), end_ns - 1);

    if (pass == NO_SLOT || (!receives && start_ns < nesting->slots[pass].start_ns))
        return;
    start_ns = rs_max(start_ns, nesting->slots[pass].start_ns);
    if (RS_PUSH(spans, (struct rs_interval){start_ns, end_ns}))
        RS_PUSH(waits, (struct rs_key){pass, start_ns, (uint32_t)spans->count - 1});
}

static void find_waits(const struct rs_rank *rank, const struct nesting *nesting, size_t slot_count,
                       rs_keys *waits, rs_intervals *spans)
{
    const struct rs_events *events = &rank->events;

    for (size_t i = 0; i < rank->comms.count; i++) {
        const struct rs_comm *comm = &rank->comms.items[i];

        if (comm->event != RS_NO_EVENT && rs_op_is_p2p(comm->op) &&
            events->kind[comm->event] != RS_KIND_COMM_KERNEL)
            add_wait(nesting, comm->op == RS_OP_RECV, events->start_ns[comm->event],
                     rs_events_end_ns(events, comm->event), waits, spans);
    }
    for (size_t i = 0; i < events->count; i++)
        if (events->kind[i] == RS_KIND_COMM_OP)
            add_wait(nesting, false, events->start_ns[i], rs_events_end_ns(events, i), waits,
                     spans);
    for (size_t i = 0; i < slot_count; i++)
        if (!rs_action_is_work(nesting->slots[i].action))
            add_wait(nesting, false, nesting->slots[i].start_ns, nesting->slots[i].end_ns, waits,
                     spans);
    rs_keys_sort(waits);
}

static bool follows_the_work(const rs_intervals *computing, const struct rs_slot *pass,
                             struct rs_interval wait)
{
    return rs_intervals_within_ns(computing, pass->start_ns, wait.start_ns) >
           rs_intervals_within_ns(computing, wait.end_ns, pass->end_ns);
}

static void measure_on_host(const struct rs_rank *rank, const struct nesting *nesting,
                            struct rs_slots *slots)
{
    struct rs_slot *all = slots->slots.items;
    rs_intervals computing = {0}, spans = {0};
    rs_keys waits = {0};
    size_t next_wait = 0;

    find_waits(rank, nesting, slots->slots.count, &waits, &spans);
    if (waits.count > 0)
        find_computing(rank, &computing);
    for (uint32_t i = 0; i < slots->slots.count; i++) {
        int64_t waited_ns[2] = {0, 0}, seen_until_ns = INT64_MIN,
                parent = nesting->parents.items[i];

        if (!rs_action_is_work(all[i].action))
            continue;
        for (; next_wait < waits.count && waits.items[next_wait].major == i; next_wait++) {
            struct rs_interval wait = spans.items[waits.items[next_wait].item];

            wait.start_ns = rs_max(wait.start_ns, seen_until_ns);
            if (wait.start_ns < wait.end_ns)
                waited_ns[follows_the_work(&computing, &all[i], wait)] +=
                    wait.end_ns - wait.start_ns -
                    rs_intervals_within_ns(&computing, wait.start_ns, wait.end_ns);
            seen_until_ns = rs_max(seen_until_ns, wait.end_ns);
        }
        /* A pass inside another, such as W in B, is not the outer one's work too. */
        if (parent != NO_SLOT && rs_action_is_work(all[parent].action) &&
            all[parent].step == all[i].step && all[i].end_ns <= all[parent].end_ns)
            all[parent].work_ns =
                rs_max(all[parent].work_ns - (all[i].end_ns - all[i].start_ns), 0);
        /* Waiting is mostly for input, so unless it follows the work it is put first. */
        all[i].start_ns += waited_ns[false];
        all[i].end_ns -= waited_ns[true];
        all[i].work_ns = all[i].end_ns - all[i].start_ns;
        RS_PUSH(&slots->work, (struct rs_work){all[i].step, all[i].start_ns, all[i].end_ns});
    }
    slots->failed |= computing.failed || spans.failed || waits.failed;
    RS_VEC_FREE(&computing);
    RS_VEC_FREE(&spans);
    RS_VEC_FREE(&waits);
}

static int compare_work(const void *left, const void *right)
{
    const struct rs_work *a = left, *b = right;

    if (a->capture != b->capture)
        return rs_compare(a->capture, b->capture);
    return a->step != b->step ? rs_compare(a->step, b->step) : rs_compare(a->start_ns, b->start_ns);
}

void rs_slots_measure(const struct rs_rank *rank, struct rs_slots *slots)
{
    struct nesting nesting = {slots->slots.items};

    slots->failed |= !nest(&nesting, slots->slots.count);
    if (!slots->failed)
        measure_on_device(rank, &nesting, slots);
    if (!slots->failed && !slots->on_device)
        measure_on_host(rank, &nesting, slots);
    for (size_t i = 0; i < slots->work.count; i++)
        slots->work.items[i].capture = rs_capture_at(rank, slots->work.items[i].start_ns);
    RS_VEC_SORT(&slots->work, compare_work);
    RS_VEC_FREE(&nesting.starts);
    RS_VEC_FREE(&nesting.parents);
}
