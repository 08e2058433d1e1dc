/* graph/ops.c: lists what runs beside the driver, and finds which op waited for which.
 * Few inputs record that, so it is mostly inferred from times and from the order of launches. */
#include "graph/building.h"

static void add_op(struct rs_building *building, uint32_t event, uint32_t call)
{
    const struct rs_events *events = building->events;
    struct rs_op_run op = {events->start_ns[event],
                           rs_events_end_ns(events, event),
                           RS_UNKNOWN,
                           RS_UNKNOWN,
                           event,
                           .call = call};

    if (!rs_kind_is_device_work(events->kind[event])) {
        op.start_ns = building->outline->calls.items[call].start_ns;
        op.asked_ns =
            events->kind[event] == RS_KIND_COMM_API
                ? op.start_ns
                : rs_min(building->outline->sources.items[call].comm.called_ns, op.start_ns);
    } else if (!building->has_launches) {
        op.asked_ns = op.start_ns;
    } else if (events->launch[event] != RS_NO_EVENT) {
        op.asked_ns = rs_asked_ns(events, event);
    }
    /* A call that ends a stretch is still in it. */
    op.stretch = rs_building_stretch_at(building, rs_outline_step_of(building->outline, event),
                                        rs_min(op.asked_ns, op.start_ns) - (call != RS_NO_BUCKET),
                                        op.start_ns);
    RS_PUSH(&building->ops, op);
}

static void list_ops(struct rs_building *building)
{
    const struct rs_outline *outline = building->outline;
    uint32_t *first_call = malloc((building->events->count + 1) * sizeof *first_call);
    rs_keys order = {.failed = !first_call};

    for (size_t i = 0; first_call && i < outline->calls.count; i++)
        first_call[outline->sources.items[i].event] = RS_NO_BUCKET;
    for (uint32_t i = (uint32_t)outline->calls.count; first_call && i-- > 0;) {
        building->next_sharer[i] = first_call[outline->sources.items[i].event];
        first_call[outline->sources.items[i].event] = i;
    }
    for (size_t i = 0; building->has_launches && i < outline->work.count; i++)
        RS_PUSH(&order, (struct rs_key){outline->work.items[i].major, RS_NO_BUCKET,
                                        outline->work.items[i].item});
    for (uint32_t i = 0; first_call && i < outline->calls.count; i++)
        if (first_call[outline->sources.items[i].event] == i)
            RS_PUSH(&order, (struct rs_key){outline->calls.items[i].start_ns, i,
                                            outline->sources.items[i].event});
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++)
        add_op(building, order.items[i].item, (uint32_t)order.items[i].minor);
    building->arena.failed |= order.failed || building->ops.failed;
    RS_VEC_FREE(&order);
    free(first_call);
}

static bool is_on_device(const struct rs_building *building, const struct rs_op_run *op)
{
    return rs_kind_is_device_work(building->events->kind[op->event]);
}

/* On a device, an op that begins a little before the one ahead of it ends counts from that end. On
 * the host, ranges that overlap are independent, and so are all that the program itself opens and
 * closes. */
static void line_up(struct rs_building *building)
{
    struct rs_op_run *ops = building->ops.items;
    uint32_t *last_plus_one = RS_NEW(&building->arena, uint32_t, building->rank->tracks.count);

    for (uint32_t i = 0; last_plus_one && i < building->ops.count; i++) {
        uint32_t *last = &last_plus_one[building->events->track[ops[i].event]];
        const struct rs_op_run *previous = *last ? &ops[*last - 1] : NULL;
        bool overlaps = previous && previous->end_ns > ops[i].start_ns;
        bool is_inside = previous && previous->end_ns > ops[i].end_ns;

        if (building->events->kind[ops[i].event] == RS_KIND_COMM_OP &&
            rs_building_drives(building, building->events->track[ops[i].event])) {
            ops[i].previous = RS_NO_OP;
            continue;
        }
        ops[i].previous = *last - 1;
        if (overlaps &&
            (!is_on_device(building, &ops[i]) || (is_inside && ops[i].call != RS_NO_BUCKET))) {
            ops[i].previous = is_on_device(building, &ops[i]) ? previous->previous : RS_NO_OP;
        } else if (overlaps) {
            ops[i].start_ns = previous->end_ns;
            ops[i].end_ns = rs_max(ops[i].end_ns, previous->end_ns);
        }
        if (!previous || ops[i].end_ns >= previous->end_ns)
            *last = i + 1;
        ops[i].ready_ns = ops[i].previous == RS_NO_OP ? RS_UNKNOWN : ops[ops[i].previous].end_ns;
    }
}

/* Ignores what cannot be true, such as a wait for an op that had not ended. */
static void await(struct rs_building *building, uint32_t op, uint32_t awaited)
{
    struct rs_op_run *ops = building->ops.items;

    if (op == RS_NO_OP || awaited >= op || awaited == ops[op].previous ||
        ops[awaited].end_ns > ops[op].start_ns + building->rank->timer_slack_ns)
        return;
    RS_PUSH(&building->awaited, (struct rs_key){op, awaited});
    ops[op].ready_ns = rs_max(ops[op].ready_ns, ops[awaited].end_ns);
}

/* False if the input records none between streams. */
static bool add_recorded_waits(struct rs_building *building)
{
    const struct rs_rank *rank = building->rank;
    struct rs_tuples tracks_plus_one = {0};
    rs_keys by_track = {0};
    bool has_any = false;

    for (uint32_t i = 0; i < rank->tracks.count; i++)
        *rs_tuples_at(&tracks_plus_one,
                      RS_TUPLE(rank->tracks.items[i].device, rank->tracks.items[i].id)) = i + 1;
    for (uint32_t i = 0; i < building->ops.count; i++)
        RS_PUSH(&by_track, (struct rs_key){rank->events.track[building->ops.items[i].event] + 1,
                                           building->ops.items[i].asked_ns, i});
    rs_keys_sort(&by_track);
    for (size_t i = 0; i < rank->dependencies.count; i++) {
        struct rs_dependency wait = rank->dependencies.items[i];
        int64_t waiting =
            rs_tuples_get(&tracks_plus_one, RS_TUPLE(wait.device, wait.waiting_stream));
        int64_t awaited =
            rs_tuples_get(&tracks_plus_one, RS_TUPLE(wait.device, wait.awaited_stream));

        if (!waiting || !awaited || wait.call == RS_NO_EVENT || wait.record == RS_NO_EVENT)
            continue;

        const struct rs_key *last =
            rs_keys_last_up_to(&by_track, awaited, rank->events.start_ns[wait.record]);
        size_t next = rs_keys_count_up_to(&by_track, waiting, rank->events.start_ns[wait.call] - 1);
        has_any = true;
        if (last && next < by_track.count && by_track.items[next].major == waiting)
            await(building, by_track.items[next].item, last->item);
    }
    building->arena.failed |= by_track.failed | !rs_tuples_free(&tracks_plus_one);
    RS_VEC_FREE(&by_track);
    return has_any;
}

/* A communication takes the results of the work that was launched just before it, and a step those
 * of the communication of the step before. */
static void add_usual_waits(struct rs_building *building)
{
    const struct rs_op_run *ops = building->ops.items;
    uint32_t last_work = RS_NO_OP, last_call = RS_NO_OP;
    rs_keys order = {0};

    for (uint32_t i = 0; i < building->ops.count; i++)
        if (ops[i].asked_ns != RS_UNKNOWN && is_on_device(building, &ops[i]))
            RS_PUSH(&order, (struct rs_key){ops[i].asked_ns, 0, i});
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++) {
        uint32_t op = order.items[i].item;
        const struct rs_stretch *stretches = building->stretches.items;

        if (ops[op].call != RS_NO_BUCKET) {
            await(building, op, last_work);
            last_call = op;
        } else if (building->events->kind[ops[op].event] == RS_KIND_KERNEL) {
            if (last_call != RS_NO_OP &&
                stretches[ops[last_call].stretch].period != stretches[ops[op].stretch].period) {
                await(building, op, last_call);
                last_call = RS_NO_OP;
            }
            last_work = op;
        }
    }
    building->arena.failed |= order.failed;
    RS_VEC_FREE(&order);
}

rs_keys rs_building_device_ends(const struct rs_building *building)
{
    rs_keys ends = {0};

    for (uint32_t i = 0; i < building->ops.count; i++)
        if (is_on_device(building, &building->ops.items[i]))
            RS_PUSH(&ends, (struct rs_key){building->ops.items[i].end_ns, 0, i});
    rs_keys_sort(&ends);
    return ends;
}

uint32_t rs_building_last_to_end(const struct rs_building *building, struct rs_series *ends,
                                 struct rs_op_search search)
{
    enum {
        CANDIDATES_MAX = 256
    };
    size_t count = rs_series_count(ends, search.until_ns);

    for (size_t i = count; i-- > 0 && count - i <= CANDIDATES_MAX;) {
        const struct rs_op_run *op = &building->ops.items[ends->keys.items[i].item];

        if (op->end_ns <= search.after_ns)
            break;
        if (op->asked_ns <= search.asked_ns && op->start_ns < search.started_ns)
            return ends->keys.items[i].item;
    }
    return RS_NO_OP;
}

/* Queued work that starts late on a free stream has waited for another one. After a short delay,
 * the other op must have ended in its later half. */
static void add_evident_waits(struct rs_building *building)
{
    struct rs_series ends = {rs_building_device_ends(building)};

    for (uint32_t i = 0; i < building->ops.count; i++) {
        const struct rs_op_run *op = &building->ops.items[i];
        int64_t ready_ns = rs_max(rs_max(op->ready_ns, op->asked_ns), RS_TIME_MIN_NS);
        int64_t delay_ns = op->start_ns - ready_ns;
        struct rs_op_search search = {
            ready_ns + (delay_ns < RS_SHORT_GAP_NS ? delay_ns / 2 : 0), op->start_ns,
            op->asked_ns == RS_UNKNOWN ? INT64_MAX : op->asked_ns, op->start_ns};

        if (delay_ns > 0 && is_on_device(building, op))
            await(building, i, rs_building_last_to_end(building, &ends, search));
    }
    building->arena.failed |= ends.keys.failed;
    RS_VEC_FREE(&ends.keys);
}

void rs_building_list_ops(struct rs_building *building)
{
    list_ops(building);
    if (building->arena.failed)
        return;
    line_up(building);
    if (!building->has_launches)
        return;
    if (building->rank->dependencies.count == 0 || !add_recorded_waits(building))
        add_usual_waits(building);
    add_evident_waits(building);
    rs_keys_sort(&building->awaited);
}
