/* graph/holds.c: when a rank's driver waited, and for which op. */
#include "graph/building.h"

#include "base/statistics.h"

/* Takes (start, -end, item) in order. Where they overlap, the first keeps the time. */
static void add_piece(rs_pieces *pieces, struct rs_piece piece)
{
    if (pieces->count > 0)
        piece.start_ns = rs_max(piece.start_ns, pieces->items[pieces->count - 1].end_ns);
    if (piece.end_ns >= piece.start_ns)
        RS_PUSH(pieces, piece);
}

/* Where stalls nest, as a compilation in a loader, the inner one has the time. Collecting garbage
 * stops all of an interpreter's threads. */
static void list_stalls(struct rs_building *building)
{
    const struct rs_events *events = building->events;
    struct rs_piece open[RS_NESTING_MAX];
    size_t depth = 0;
    rs_keys order = {0};

    for (uint32_t i = 0; i < building->rank->stalls.count; i++) {
        struct rs_stall stall = building->rank->stalls.items[i];

        if (stall.event != RS_NO_EVENT && events->dur_ns[stall.event] > 0 &&
            (stall.kind == RS_STALL_COLLECTION || building->outline->threads.main == RS_NO_TRACK ||
             rs_building_drives(building, events->track[stall.event])))
            RS_PUSH(&order, (struct rs_key){events->start_ns[stall.event],
                                            -events->dur_ns[stall.event], i});
    }
    rs_keys_sort(&order);
    for (size_t i = 0; i <= order.count; i++) {
        int64_t start_ns = i < order.count ? order.items[i].major : INT64_MAX;

        while (depth > 0 && open[depth - 1].end_ns <= start_ns)
            add_piece(&building->stalls, open[--depth]);
        if (i == order.count)
            break;

        struct rs_stall stall = building->rank->stalls.items[order.items[i].item];
        struct rs_piece piece = {start_ns, rs_events_end_ns(events, stall.event), stall.event,
                                 RS_USE_COLLECTION + stall.kind};
        const struct rs_piece *outer = depth > 0 ? &open[depth - 1] : NULL;
        /* What the files are used for says more than that they are. */
        if (depth == RS_NESTING_MAX || (outer && stall.kind == RS_STALL_FILE) ||
            (outer && outer->use == piece.use && outer->end_ns >= piece.end_ns))
            continue;
        if (outer)
            add_piece(&building->stalls,
                      (struct rs_piece){outer->start_ns, start_ns, outer->event, outer->use});
        open[depth++] = piece;
    }
    building->arena.failed |= order.failed;
    RS_VEC_FREE(&order);
}

/* ---- Waits for calls ---- */

struct pauses {
    const rs_intervals *busy;
    rs_intervals stalls;
    int64_t slack_ns;
};

/* The pause before the busy interval `next`, as far as it lies within the call. */
static struct rs_interval pause_before(const struct pauses *pauses, size_t next,
                                       const struct rs_op_run *op)
{
    const rs_intervals *busy = pauses->busy;

    return (struct rs_interval){
        next > 0 ? rs_max(op->asked_ns, busy->items[next - 1].end_ns) : op->asked_ns,
        next < busy->count ? rs_min(op->end_ns, busy->items[next].start_ns) : op->end_ns};
}

/* The driver waited for a call if it did nothing until that ended. Timers may put its waking a
 * little before that end, and a worker thread may close its range long after. Empty if it did not.
 */
static struct rs_interval pause_for(const struct pauses *pauses, const struct rs_op_run *op,
                                    bool may_close_late, int64_t held_until_ns)
{
    enum {
        PAUSES_TRIED = 512
    };
    size_t next = rs_intervals_count_before(pauses->busy, op->end_ns);
    struct rs_interval longest = {0, -1};

    for (size_t tried = 0; tried < PAUSES_TRIED; tried++, next--) {
        struct rs_interval pause = pause_before(pauses, next, op);
        int64_t length_ns = pause.end_ns - pause.start_ns, late_ns = op->end_ns - pause.end_ns;

        if (late_ns > pauses->slack_ns && !may_close_late)
            break;
        /* Of two long pauses in a row, the first was for the call before. */
        if (longest.end_ns - longest.start_ns >= RS_PAUSE_NS && pause.start_ns < held_until_ns)
            break;
        if (length_ns >= late_ns && length_ns > longest.end_ns - longest.start_ns)
            longest = pause;
        if (next == 0 || pause.start_ns == op->asked_ns)
            break;
    }

    /* A stall that began after the call did is no waiting for it. */
    size_t stalls = rs_intervals_count_before(&pauses->stalls, longest.end_ns);
    if (stalls > 0 && pauses->stalls.items[stalls - 1].start_ns > op->asked_ns)
        longest.start_ns = rs_max(longest.start_ns, pauses->stalls.items[stalls - 1].end_ns);
    return longest;
}

static void hold_for_call(struct rs_building *building, const struct pauses *pauses, uint32_t index)
{
    struct rs_op_run *op = &building->ops.items[index];
    const struct rs_call *call = &building->outline->calls.items[op->call];
    uint32_t track = building->events->track[op->event];
    bool is_on_host = !(call->flags & RS_CALL_ON_DEVICE);
    struct rs_interval pause = {op->start_ns, op->end_ns};

    if (building->events->kind[op->event] == RS_KIND_COMM_API) {
        if (!rs_building_drives(building, track))
            return;
    } else {
        pause = pause_for(
            pauses, op,
            is_on_host && !rs_call_is_message(call) && building->outline->shows & RS_SHOWS_PAUSES,
            building->holds.count > 0 ? building->holds.items[building->holds.count - 1].end_ns
                                      : RS_UNKNOWN);
        /* A hidden call may happen to end between two kernels. */
        if (pause.end_ns - pause.start_ns < (pause.start_ns > op->start_ns ? RS_SHORT_GAP_NS : 0))
            return;
    }
    op->end_ns = rs_max(pause.end_ns, op->start_ns);
    RS_PUSH(&building->holds, (struct rs_hold){pause.start_ns, op->end_ns, index, RS_NO_EVENT});
}

static void find_busy_host(const struct rs_building *building, rs_intervals *busy)
{
    const struct rs_threads *threads = &building->outline->threads;
    rs_keys tasks = {0};

    for (uint32_t track = 0; track < building->rank->tracks.count; track++) {
        const rs_keys *own = &threads->by_track[track].tasks.keys;

        for (size_t i = 0; rs_building_drives(building, track) && i < own->count; i++)
            if (!rs_kind_is_comm(building->events->kind[own->items[i].item]))
                RS_PUSH(&tasks, own->items[i]);
    }
    rs_keys_sort(&tasks);
    for (size_t i = 0; i < tasks.count; i++)
        rs_intervals_add(busy, tasks.items[i].major, tasks.items[i].minor);
    busy->failed |= tasks.failed;
    RS_VEC_FREE(&tasks);
}

static void hold_for_calls(struct rs_building *building)
{
    rs_intervals own = {0};
    bool uses_outline = !building->has_launches && building->outline->shows & RS_SHOWS_WORK;
    struct pauses pauses = {uses_outline ? &building->outline->computing : &own,
                            .slack_ns = building->rank->timer_slack_ns};

    for (size_t i = 0; i < building->stalls.count; i++)
        rs_intervals_add(&pauses.stalls, building->stalls.items[i].start_ns,
                         building->stalls.items[i].end_ns);
    for (uint32_t i = 0; i < building->ops.count; i++) {
        const struct rs_op_run *op = &building->ops.items[i];

        if (building->has_launches && rs_kind_is_device_work(building->events->kind[op->event]))
            continue;
        if (building->has_launches && !own.items && !own.failed)
            find_busy_host(building, &own);
        hold_for_call(building, &pauses, i);
    }
    building->arena.failed |= own.failed || pauses.stalls.failed;
    RS_VEC_FREE(&own);
    RS_VEC_FREE(&pauses.stalls);
}

/* ---- Waits for a device ---- */

enum {
    SKEW_NS = 10000 /* by which a device's clock may run ahead of the host's */
};

struct launching {
    struct rs_building *building;
    struct rs_series ends;     /* of the device's ops */
    struct rs_series launches; /* (when it was asked for, 0, the first op of each launch) */
    struct rs_series starts;   /* of those ops, and of the `unasked` ones, which have no launch */
    int64_t unasked, full;     /* the second is the backlog from which launches may be held up */
    uint32_t *next_plus_one;   /* by op: the next on its track */
    int64_t usual_ns;          /* of a launch call that nothing holds up */
};

static void list_launches(struct launching *launching)
{
    const struct rs_building *building = launching->building;
    rs_keys *launches = &launching->launches.keys;
    RS_VEC(double) lengths = {0};
    size_t kept = 0;

    for (uint32_t i = 0; i < building->ops.count; i++) {
        const struct rs_op_run *op = &building->ops.items[i];

        if (op->previous != RS_NO_OP)
            launching->next_plus_one[op->previous] = i + 1;
        if (op->asked_ns != RS_UNKNOWN && rs_kind_is_device_work(building->events->kind[op->event]))
            RS_PUSH(launches, (struct rs_key){op->asked_ns, 0, i});
    }
    rs_keys_sort(launches);
    for (size_t i = 0; i < launches->count; i++) {
        uint32_t event = building->ops.items[launches->items[i].item].event;

        if (kept > 0 && launches->items[i].major == launches->items[kept - 1].major)
            continue;
        launches->items[kept++] = launches->items[i];
        RS_PUSH(&lengths, (double)building->events->dur_ns[building->events->launch[event]]);
    }
    launches->count = kept;
    if (lengths.count > 0)
        launching->usual_ns = (int64_t)fmin(
            rs_select(lengths.items, lengths.count, lengths.count / 10), RS_SHORT_GAP_NS);
    launches->failed |= lengths.failed;
    RS_VEC_FREE(&lengths);
}

static bool may_wait(const struct rs_threads *threads, uint32_t event)
{
    return event != RS_NO_EVENT && threads->roles[event] & (RS_ROLE_WAITS | RS_ROLE_MAY_WAIT);
}

static bool is_in_wait(const struct rs_threads *threads, uint32_t event)
{
    return may_wait(threads, event) ||
           (event != RS_NO_EVENT && may_wait(threads, threads->parent[event]));
}

static void hold_for_device(struct launching *launching, uint32_t event)
{
    struct rs_building *building = launching->building;
    const struct rs_op_run *ops = building->ops.items;
    bool surely_waits = building->outline->threads.roles[event] & RS_ROLE_WAITS;
    struct rs_hold hold = {building->events->start_ns[event],
                           rs_events_end_ns(building->events, event),
                           RS_NO_OP,
                           event,
                           RS_EDGE_SYNC,
                           surely_waits ? RS_USE_SYNC : RS_USE_HOST};
    size_t launched = rs_series_count(&launching->launches, hold.end_ns - 1);

    /* While any thread launches, the driver is not waiting. */
    if (launched > 0)
        hold.start_ns = rs_max(hold.start_ns, launching->launches.keys.items[launched - 1].major);

    struct rs_op_search search = {RS_UNKNOWN, hold.end_ns, hold.start_ns, hold.end_ns};
    hold.op = rs_building_last_to_end(building, &launching->ends, search);
    if (hold.op == RS_NO_OP || hold.end_ns - ops[hold.op].end_ns >= RS_SHORT_GAP_NS ||
        ops[hold.op].end_ns <= hold.start_ns) {
        search.until_ns += SKEW_NS;
        hold.op = rs_building_last_to_end(building, &launching->ends, search);
    }
    if (hold.op != RS_NO_OP) {
        uint32_t next = launching->next_plus_one[hold.op];
        bool drains = !next || ops[next - 1].asked_ns > hold.start_ns;
        bool ends_meanwhile = ops[hold.op].end_ns > hold.start_ns;
        bool is_long = hold.end_ns - hold.start_ns >= RS_SHORT_GAP_NS;
        bool returns_with_it =
            hold.end_ns - ops[hold.op].end_ns <= (hold.end_ns - hold.start_ns) / 2;

        if (!(surely_waits && drains) &&
            !(ends_meanwhile && (drains || (is_long && returns_with_it))))
            hold.op = RS_NO_OP;
    }

    int64_t released_ns =
        rs_max(hold.start_ns, hold.op == RS_NO_OP ? RS_UNKNOWN : ops[hold.op].end_ns);
    /* The device was busy with work that is missing, so not to wait would gain nothing known. */
    if (surely_waits && hold.end_ns - released_ns >= RS_PAUSE_NS) {
        hold.rest = RS_USE_UNKNOWN;
        hold.edge = RS_EDGE_OTHER;
    }
    if (hold.end_ns > hold.start_ns && (surely_waits || hold.op != RS_NO_OP))
        RS_PUSH(&building->holds, hold);
}

/* A host may wait in no call that says so, as with blocking launches or by watching memory. It is
 * then silent until its device has run dry, and goes on at once. That can be chance, so it counts
 * only where most long silences over a working device end so. */
static void hold_in_silences(struct launching *launching)
{
    enum {
        WAKING_NS = 2 * RS_SHORT_GAP_NS
    };
    struct rs_building *building = launching->building;
    const rs_keys *launches = &launching->launches.keys;
    size_t first_hold = building->holds.count, silences = 0, prompt = 0;

    for (size_t i = 0; i < launches->count; i++) {
        const struct rs_op_run *launched = &building->ops.items[launches->items[i].item];
        int64_t next_ns = i + 1 < launches->count ? launches->items[i + 1].major : INT64_MAX;
        int64_t working_ns = rs_min(launched->end_ns, next_ns) - launched->asked_ns;

        if (working_ns < WAKING_NS)
            continue;

        struct rs_moment silence =
            rs_building_host_at(building, launched->asked_ns + working_ns / 2);
        struct rs_hold hold = {rs_max(silence.since_ns, launched->asked_ns),
                               rs_min(silence.until_ns, next_ns), .event = silence.event,
                               RS_EDGE_SYNC, RS_USE_SYNC};
        if (hold.end_ns - WAKING_NS < hold.start_ns || hold.end_ns == INT64_MAX ||
            is_in_wait(&building->outline->threads, silence.event))
            continue;
        silences++;
        if (launched->end_ns > hold.end_ns + SKEW_NS)
            continue;
        hold.op =
            rs_building_last_to_end(building, &launching->ends,
                                    (struct rs_op_search){hold.start_ns, hold.end_ns + SKEW_NS,
                                                          launched->asked_ns, hold.end_ns});
        if (hold.op == RS_NO_OP)
            continue;

        int64_t dry_ns = building->ops.items[hold.op].end_ns;
        if (hold.end_ns - dry_ns <= rs_min((hold.end_ns - hold.start_ns) / 4, WAKING_NS))
            prompt++;
        else
            hold.end_ns = dry_ns;
        RS_PUSH(&building->holds, hold);
    }
    if (2 * prompt <= silences)
        building->holds.count = first_hold;
}

/* How many launches have not started. Those from before the capture count from its beginning. */
static int64_t backlog_at(struct launching *launching, int64_t time_ns)
{
    return launching->unasked + (int64_t)rs_series_count(&launching->launches, time_ns) -
           (int64_t)rs_series_count(&launching->starts, time_ns);
}

/* A driver takes only so many launches ahead of its device, and the trace does not say how many.
 * If the queue is ever full, it is so near the longest backlog. */
static void measure_queue(struct launching *launching)
{
    enum {
        SHORTEST_QUEUE = 8,
        SURELY_FULL = 256 /* large launches take several places */
    };
    const struct rs_building *building = launching->building;
    const rs_keys *launches = &launching->launches.keys;
    rs_keys *starts = &launching->starts.keys;
    int64_t longest = 0;

    for (size_t i = 0; i < launches->count; i++)
        RS_PUSH(starts, (struct rs_key){building->ops.items[launches->items[i].item].start_ns});
    for (size_t i = 0; i < building->ops.count; i++) {
        const struct rs_op_run *op = &building->ops.items[i];

        if (op->asked_ns == RS_UNKNOWN && rs_kind_is_device_work(building->events->kind[op->event]))
            launching->unasked += RS_PUSH(starts, (struct rs_key){op->start_ns}) ? 1 : 0;
    }
    rs_keys_sort(starts);
    for (size_t i = 0; i < launches->count; i++)
        longest = rs_max(longest, backlog_at(launching, launches->items[i].major));
    launching->full = rs_min(rs_max(longest * 3 / 4, SHORTEST_QUEUE), SURELY_FULL);
}

/* In a full queue each call waits for a place, which an op frees as it ends. */
static void note_full_queue(struct launching *launching, uint32_t event, rs_keys *held)
{
    const struct rs_building *building = launching->building;
    int64_t start_ns = building->events->start_ns[event],
            end_ns = rs_events_end_ns(building->events, event);
    int64_t from_ns = start_ns + launching->usual_ns, backlog = backlog_at(launching, end_ns);
    bool waits_for_unrecorded = backlog > 1 && end_ns - from_ns >= RS_SHORT_GAP_NS &&
                                rs_series_count(&launching->starts, end_ns) == 0;
    uint32_t op =
        backlog < launching->full
            ? RS_NO_OP
            : rs_building_last_to_end(building, &launching->ends,
                                      (struct rs_op_search){from_ns + (end_ns - from_ns) / 2,
                                                            end_ns, start_ns - 1, end_ns});

    if (op != RS_NO_OP || waits_for_unrecorded)
        RS_PUSH(held, (struct rs_key){from_ns, end_ns, op});
}

/* Of a run of such calls only a few become holds, the last among them. */
static void list_activity(struct launching *launching, const rs_keys *held)
{
    struct rs_building *building = launching->building;
    const rs_keys *launches = &launching->launches.keys;
    size_t next = 0;

    for (size_t i = 0; i <= held->count; i++) {
        for (; next < launches->count &&
               (i == held->count || launches->items[next].major <= held->items[i].major);
             next++)
            add_piece(&building->activity,
                      (struct rs_piece){launches->items[next].major, launches->items[next].major});
        if (i == held->count)
            break;

        struct rs_key call = held->items[i];
        if (call.item != RS_NO_OP && (i % RS_OPS_A_NODE == 0 || i + 1 == held->count ||
                                      building->detail == RS_DETAIL_EVENTS ||
                                      held->items[i + 1].major - call.minor >= RS_PAUSE_NS))
            RS_PUSH(&building->holds, (struct rs_hold){call.major, call.minor, call.item,
                                                       RS_NO_EVENT, RS_EDGE_OTHER, RS_USE_HOST});
        else
            add_piece(&building->activity,
                      (struct rs_piece){call.major, call.minor, RS_NO_EVENT,
                                        call.item == RS_NO_OP ? RS_USE_UNKNOWN : RS_USE_HELD});
    }
}

static void hold_for_devices(struct rs_building *building)
{
    const struct rs_events *events = building->events;
    const struct rs_threads *threads = &building->outline->threads;
    struct launching launching = {building,
                                  {rs_building_device_ends(building)},
                                  .next_plus_one =
                                      RS_NEW(&building->arena, uint32_t, building->ops.count)};
    rs_keys held = {0};

    if (launching.next_plus_one) {
        list_launches(&launching);
        measure_queue(&launching);
    }
    for (uint32_t i = 0; launching.next_plus_one && i < events->count; i++) {
        /* A runtime's wait may hold the driver's. */
        if (events->kind[i] < RS_KIND_API || may_wait(threads, threads->parent[i]) ||
            !rs_building_drives(building, events->track[i]))
            continue;
        if (may_wait(threads, i))
            hold_for_device(&launching, i);
        else if (events->kind[i] == RS_KIND_API && events->dur_ns[i] > 2 * launching.usual_ns)
            note_full_queue(&launching, i, &held);
    }
    if (launching.next_plus_one)
        hold_in_silences(&launching);
    rs_keys_sort(&held);
    list_activity(&launching, &held);
    building->arena.failed |= launching.ends.keys.failed || launching.launches.keys.failed ||
                              launching.starts.keys.failed || held.failed;
    RS_VEC_FREE(&launching.starts.keys);
    RS_VEC_FREE(&launching.ends.keys);
    RS_VEC_FREE(&launching.launches.keys);
    RS_VEC_FREE(&held);
}

/* ---- All together ---- */

static int compare_ends(const void *left, const void *right)
{
    const struct rs_hold *a = left, *b = right;

    if (a->end_ns != b->end_ns)
        return rs_compare(a->end_ns, b->end_ns);
    return a->start_ns != b->start_ns ? rs_compare(a->start_ns, b->start_ns)
                                      : rs_compare(a->op, b->op);
}

static bool is_send(const struct rs_building *building, uint32_t op)
{
    uint32_t call = op == RS_NO_OP ? RS_NO_BUCKET : building->ops.items[op].call;

    return call != RS_NO_BUCKET && building->next_sharer[call] == RS_NO_BUCKET &&
           building->outline->calls.items[call].op == RS_OP_SEND;
}

/* The driver waits for overlapping ops one after another, but not for a send that ends while it
 * waits for something else. */
static void put_in_order(struct rs_building *building)
{
    struct rs_hold *holds = building->holds.items;
    size_t count = building->holds.count, first = count;
    int64_t time_ns = INT64_MAX;
    bool is_sorted = true;

    for (size_t i = 1; i < count; i++)
        is_sorted &= holds[i - 1].end_ns < holds[i].end_ns;
    if (!is_sorted)
        RS_VEC_SORT(&building->holds, compare_ends);
    for (size_t i = count; i-- > 0;) {
        if (is_send(building, holds[i].op) && time_ns <= holds[i].start_ns)
            continue;
        time_ns = rs_min(time_ns, holds[i].start_ns);
        holds[i].start_ns = time_ns;
        holds[--first] = holds[i];
    }
    time_ns = RS_UNKNOWN;
    building->holds.count = count - first;
    for (size_t i = 0; i < building->holds.count; i++) {
        holds[i] = holds[first + i];
        holds[i].start_ns = rs_max(holds[i].start_ns, time_ns);
        time_ns = holds[i].end_ns;
    }
}

void rs_building_find_holds(struct rs_building *building)
{
    const rs_keys *work = &building->outline->work;
    bool shows_work = !building->has_launches && building->outline->shows & RS_SHOWS_WORK;

    list_stalls(building);
    for (size_t i = 0; shows_work && i < work->count; i++)
        add_piece(&building->activity,
                  (struct rs_piece){work->items[i].major, -work->items[i].minor,
                                    work->items[i].item,
                                    building->outline->shows & RS_SHOWS_DEVICE ? RS_USE_KERNEL
                                                                               : RS_USE_OPERATOR});
    hold_for_calls(building);
    if (building->has_launches)
        hold_for_devices(building);
    put_in_order(building);
}
