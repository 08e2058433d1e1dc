/* job/calls.c: lists a rank's calls, each from when it began to wait, whichever function that was
 * in. */
#include "job/outline.h"

enum {
    /* Shorter calls that state no operation, such as queries, are the rank's own time. */
    NAMELESS_MIN_NS = 10000,
    /* A loop that asks again sooner than this does no work between; it may sleep. */
    POLL_GAP_NS = 250000,
    /* A loop that sleeps between its polls: most of its naps, and one that the system stretched. */
    NAP_NS = 2000000,
    LONG_NAP_NS = 50000000
};

typedef RS_VEC(struct rs_call_source) sources;

struct listing {
    struct rs_outline *outline;
    const struct rs_events *events;
    sources found;
    uint8_t *awaits_plus_one; /* by event */
    bool *is_listed;          /* by event */
    rs_keys message_phases;   /* (receives, start, phase) */
};

static bool awaits(const struct listing *listing, uint32_t event, enum rs_awaits what)
{
    return listing->awaits_plus_one[event] == what + 1;
}

static void add(struct listing *listing, struct rs_comm comm, bool is_stated)
{
    const struct rs_rank *rank = listing->outline->rank;
    bool is_message = comm.op == RS_OP_SEND || comm.op == RS_OP_RECV;

    comm.called_ns = rs_min(comm.called_ns, rs_asked_ns(listing->events, comm.event));

    const struct rs_key *key =
        is_message
            ? rs_keys_last_up_to(&listing->message_phases, comm.op == RS_OP_RECV, comm.called_ns)
            : NULL;
    /* A fused send and receive may leave two phases with one start. */
    while (key && key > listing->message_phases.items &&
           rank->phases.items[key->item].event != comm.event && key[-1].major == key->major &&
           key[-1].minor == key->minor)
        key--;

    const struct rs_phase *phase = key ? &rank->phases.items[key->item] : NULL;
    if (phase && comm.called_ns > rs_events_end_ns(listing->events, phase->event))
        phase = NULL;
    RS_PUSH(&listing->found, (struct rs_call_source){comm.event, comm, is_stated, phase});
    listing->is_listed[comm.event] = true;
}

static void add_event(struct listing *listing, uint32_t event, enum rs_op op, uint32_t label)
{
    struct rs_comm comm = RS_COMM_UNKNOWN;

    comm.event = event;
    comm.op = op;
    comm.label = label;
    add(listing, comm, op != RS_OP_UNKNOWN);
}

static void list_stated(struct listing *listing)
{
    const struct rs_rank *rank = listing->outline->rank;
    bool has_messages = false;

    for (uint32_t i = 0; i < rank->phases.count; i++) {
        struct rs_phase phase = rank->phases.items[i];

        if (phase.action != RS_ACTION_NONE && !rs_action_is_work(phase.action))
            RS_PUSH(&listing->message_phases,
                    (struct rs_key){rs_action_receives(phase.action),
                                    listing->events->start_ns[phase.event], i});
    }
    rs_keys_sort(&listing->message_phases);
    for (size_t i = 0; i < rank->comms.count; i++) {
        if (rank->comms.items[i].event != RS_NO_EVENT)
            add(listing, rank->comms.items[i], true);
        has_messages |= rs_op_is_p2p(rank->comms.items[i].op);
    }
    /* Then the ranges that mark a pipeline's messages are all that is known of them. */
    for (size_t i = 0; !has_messages && i < listing->message_phases.count; i++) {
        struct rs_key key = listing->message_phases.items[i];

        add_event(listing, rank->phases.items[key.item].event, key.major ? RS_OP_RECV : RS_OP_SEND,
                  0);
    }
}

/* A loop that ends with the poll that succeeds did nothing of use between its polls, if they come
 * in quick succession. `at` is the earliest of them so far. Returns the place of its first. */
static size_t first_poll(const struct listing *listing, const rs_keys *tasks, size_t at)
{
    const uint32_t *names = listing->events->name;
    size_t first = at;
    int balance = 0;

    for (; at > 0 && names[tasks->items[at - 1].item] == names[tasks->items[at].item] &&
           !listing->is_listed[tasks->items[at - 1].item];
         at--) {
        int64_t gap_ns = tasks->items[at].major - tasks->items[at - 1].minor;

        balance += gap_ns <= NAP_NS ? 1 : -1;
        if (gap_ns > LONG_NAP_NS || balance < -2)
            break;
        first = balance > 0 && gap_ns <= NAP_NS ? at - 1 : first;
    }
    return first;
}

/* A call that completes nothing takes its start from the probes and polls just before it. */
static int64_t waiting_since_ns(struct listing *listing, uint32_t event, bool is_posted)
{
    const struct rs_events *events = listing->events;
    struct rs_series *tasks = &listing->outline->threads.by_track[events->track[event]].tasks;
    int64_t since_ns = events->start_ns[event];

    size_t earliest = rs_series_count(tasks, since_ns - 1), own = earliest;

    for (size_t at = earliest; at-- > 0;) {
        struct rs_key before = tasks->keys.items[at];
        bool is_query = !listing->is_listed[before.item] &&
                        events->kind[before.item] == RS_KIND_COMM_API &&
                        before.minor - before.major < NAMELESS_MIN_NS;

        if (since_ns - before.minor > POLL_GAP_NS || listing->is_listed[before.item])
            break;
        if (awaits(listing, before.item, RS_AWAITS_MESSAGE)) {
            since_ns = before.major;
            listing->is_listed[before.item] = true;
            earliest = at;
        } else if (!is_query) {
            break;
        }
    }
    /* Polls before a call that waits for the request are made in passing, between pieces of work.
     */
    if (own == tasks->keys.count || tasks->keys.items[own].item != event ||
        !awaits(listing, tasks->keys.items[earliest].item, RS_AWAITS_MESSAGE) ||
        (is_posted && events->name[tasks->keys.items[earliest].item] != events->name[event]))
        return since_ns;
    for (size_t first = first_poll(listing, &tasks->keys, earliest); earliest > first;) {
        since_ns = tasks->keys.items[--earliest].major;
        listing->is_listed[tasks->keys.items[earliest].item] = true;
    }
    return since_ns;
}

static bool holds_its_thread(const struct listing *listing, uint32_t event)
{
    return listing->events->kind[event] == RS_KIND_COMM_API &&
           listing->events->dur_ns[event] >= NAMELESS_MIN_NS &&
           !(listing->outline->threads.roles[event] & RS_ROLE_LAUNCHES) &&
           !awaits(listing, event, RS_AWAITS_START) && !awaits(listing, event, RS_AWAITS_END);
}

static struct rs_call call_of(struct listing *listing, const struct rs_call_source *source)
{
    const struct rs_events *events = listing->events;
    enum rs_kind kind = events->kind[source->event];
    bool is_message = source->comm.op == RS_OP_SEND || source->comm.op == RS_OP_RECV;
    struct rs_call call = {events->start_ns[source->event],
                           events->start_ns[source->event],
                           rs_events_end_ns(events, source->event),
                           source->comm.in_bytes,
                           .step = events->step[source->event],
                           .flags = kind == RS_KIND_COMM_KERNEL ? RS_CALL_ON_DEVICE : 0,
                           .op = source->comm.op & 0xFu};

    /* A collective on a worker thread takes part only once it runs. A host's other calls do so as
     * soon as they are posted. */
    if (kind == RS_KIND_COMM_API || (is_message && kind != RS_KIND_COMM_KERNEL))
        call.posted_ns = source->comm.called_ns;
    if (kind == RS_KIND_COMM_API && call.posted_ns < call.start_ns)
        call.flags |= RS_CALL_WAITS_APART;
    return call;
}

/* Calls of one event get one start, and those of one track one stream. */
static void place(struct listing *listing, struct rs_call *calls, size_t first, size_t end,
                  uint8_t *streams_plus_one, uint8_t *stream_count)
{
    uint32_t event = listing->found.items[first].event;
    uint8_t *stream = &streams_plus_one[listing->events->track[event]];
    bool may_poll = listing->events->kind[event] == RS_KIND_COMM_API &&
                    (listing->found.items[first].comm.op == RS_OP_RECV ||
                     calls[first].flags & RS_CALL_WAITS_APART || end - first > 1);
    int64_t since_ns =
        may_poll ? waiting_since_ns(listing, event, calls[first].flags & RS_CALL_WAITS_APART)
                 : calls[first].start_ns;

    if (!*stream)
        *stream = *stream_count < RS_STREAMS_MAX ? ++*stream_count : RS_STREAMS_MAX;
    for (size_t i = first; i < end; i++) {
        calls[i].start_ns = since_ns;
        calls[i].posted_ns = rs_min(calls[i].posted_ns, since_ns);
        calls[i].sharers = (uint16_t)rs_min((int64_t)(end - first), UINT16_MAX);
        calls[i].stream = (*stream - 1u) & (RS_STREAMS_MAX - 1u);
    }
}

/* `by_event` sorts by the events' starts, with those of one event together; else by posting. */
static void sort(struct listing *listing, struct rs_call *calls, bool by_event)
{
    struct rs_outline *outline = listing->outline;
    rs_keys order = {0};

    for (uint32_t i = 0; i < listing->found.count; i++) {
        uint32_t event = listing->found.items[i].event;

        RS_PUSH(&order, by_event ? (struct rs_key){listing->events->start_ns[event], event, i}
                                 : (struct rs_key){calls[i].posted_ns, 0, i});
    }
    rs_keys_sort(&order);
    outline->sources.count = 0;
    for (size_t i = 0; i < order.count; i++) {
        RS_PUSH(&outline->sources, listing->found.items[order.items[i].item]);
        if (!by_event)
            RS_PUSH(&outline->calls, calls[order.items[i].item]);
    }
    outline->arena.failed |= order.failed || outline->sources.failed;
    if (by_event && !outline->arena.failed && order.count > 0)
        memcpy(listing->found.items, outline->sources.items,
               order.count * sizeof *listing->found.items);
    RS_VEC_FREE(&order);
}

static void list_all(struct listing *listing)
{
    const struct rs_events *events = listing->events;
    struct rs_outline *outline = listing->outline;
    uint8_t *streams = RS_NEW(&outline->arena, uint8_t, outline->rank->tracks.count), count = 0;
    RS_VEC(struct rs_call) calls = {0};

    list_stated(listing);
    for (uint32_t i = 0; i < events->count; i++) {
        if (!listing->is_listed[i] && events->kind[i] == RS_KIND_COMM_KERNEL)
            add_event(listing, i, RS_OP_UNKNOWN, 0);
        else if (!listing->is_listed[i] && awaits(listing, i, RS_AWAITS_GROUP))
            add_event(listing, i, RS_OP_OTHER, events->name[i]);
    }
    sort(listing, NULL, true);
    for (size_t i = 0; i < listing->found.count; i++)
        RS_PUSH(&calls, call_of(listing, &listing->found.items[i]));
    for (size_t first = 0, end = 0; streams && first < calls.count; first = end) {
        while (end < calls.count &&
               listing->found.items[end].event == listing->found.items[first].event)
            end++;
        place(listing, calls.items, first, end, streams, &count);
    }
    for (uint32_t i = 0; !calls.failed && i < events->count; i++) {
        if (listing->is_listed[i] || !holds_its_thread(listing, i))
            continue;
        add_event(listing, i, RS_OP_UNKNOWN, 0);
        if (!listing->found.failed &&
            RS_PUSH(&calls, call_of(listing, &listing->found.items[calls.count])))
            calls.items[calls.count - 1].sharers = 1;
    }
    outline->arena.failed |=
        calls.failed || listing->found.failed || listing->message_phases.failed;
    if (!outline->arena.failed)
        sort(listing, calls.items, false);
    RS_VEC_FREE(&calls);
}

void rs_outline_find_calls(struct rs_outline *outline)
{
    const struct rs_rank *rank = outline->rank;
    struct listing listing = {outline, &rank->events,
                              .awaits_plus_one =
                                  RS_NEW(&outline->arena, uint8_t, rank->events.count),
                              RS_NEW(&outline->arena, bool, rank->events.count)};

    if (outline->arena.failed)
        return;
    for (size_t i = 0; i < rank->waits.count; i++)
        listing.awaits_plus_one[rank->waits.items[i].event] =
            (uint8_t)(rank->waits.items[i].awaits + 1);
    list_all(&listing);
    RS_VEC_FREE(&listing.found);
    RS_VEC_FREE(&listing.message_phases);
}
