/* graph/streams.c: sums a rank's ops into nodes.
 *
 * A node ends only where something waits for it, and begins only where it waits for something. Of
 * the launches within it, those matter that found the stream empty; the last of them begins a new
 * node, and the gaps before the others are left out, since that one accounts for them. */
#include "graph/building.h"

enum {
    BACK_TO_BACK_NS = 1500 /* between two queued kernels */
};

static uint32_t step_of(const struct rs_building *building, const struct rs_op_run *op)
{
    return building->stretches.items[op->stretch].period;
}

static bool waited_for_launch(const struct rs_op_run *op)
{
    return op->asked_ns > op->ready_ns;
}

/* Without launch calls, a call that was queued behind another says nothing of when it was ready. */
static void forget_queued_starts(struct rs_building *building)
{
    const rs_intervals *computing = &building->outline->computing;

    for (size_t i = 0; i < building->ops.count; i++) {
        struct rs_op_run *op = &building->ops.items[i];

        if (op->previous != RS_NO_OP && rs_kind_is_device_work(building->events->kind[op->event]) &&
            op->start_ns - op->ready_ns < RS_SHORT_GAP_NS && !op->is_direct &&
            rs_intervals_within_ns(computing, op->ready_ns - 1, op->ready_ns) > 0)
            op->asked_ns = RS_UNKNOWN;
    }
}

static void mark_held_ops(struct rs_building *building)
{
    for (size_t i = 0; i < building->holds.count; i++) {
        struct rs_hold hold = building->holds.items[i];
        struct rs_op_run *op = hold.op == RS_NO_OP ? NULL : &building->ops.items[hold.op];

        if (!op)
            continue;
        op->ends_node = true;
        op->is_direct = op->call != RS_NO_BUCKET && hold.event == RS_NO_EVENT &&
                        hold.start_ns == op->start_ns && op->asked_ns == op->start_ns &&
                        hold.end_ns == op->end_ns;
    }
}

static void mark_ends_of_steps(struct rs_building *building)
{
    bool *is_followed = RS_NEW(&building->arena, bool, building->ops.count);
    struct rs_op_run *ops = building->ops.items;

    for (uint32_t i = (uint32_t)building->ops.count; is_followed && i-- > 0;) {
        uint32_t step = step_of(building, &ops[i]);

        if (ops[i].previous != RS_NO_OP && step_of(building, &ops[ops[i].previous]) == step)
            is_followed[ops[i].previous] = true;
        if (is_followed[i] || step == RS_NO_BUCKET ||
            ops[i].end_ns > building->outline->steps.items[step].end_ns)
            continue;
        ops[i].ends_node = true;
        RS_PUSH(&building->last_in_step, (struct rs_key){step, i});
    }
    rs_keys_sort(&building->last_in_step);
}

/* What the node that is open on a track holds so far. */
struct open_node {
    uint32_t last, count;
    uint32_t late; /* its last op but the first that waited for its launch, or RS_NO_OP */
};

static void close_node(struct rs_op_run *ops, struct open_node *open)
{
    if (open->count > 0)
        ops[open->last].ends_node = true;
    if (open->count > 0 && open->late != RS_NO_OP)
        ops[open->late].starts_node = ops[ops[open->late].previous].ends_node = true;
    *open = (struct open_node){.late = RS_NO_OP};
}

void rs_building_cut_streams(struct rs_building *building)
{
    struct rs_op_run *ops = building->ops.items;
    struct open_node *open_nodes =
        RS_NEW(&building->arena, struct open_node, building->rank->tracks.count);
    uint32_t most = building->detail == RS_DETAIL_EVENTS ? 1 : RS_OPS_A_NODE;

    mark_held_ops(building);
    mark_ends_of_steps(building);
    if (!building->has_launches)
        forget_queued_starts(building);
    for (size_t i = 0; i < building->awaited.count; i++)
        ops[building->awaited.items[i].major].starts_node =
            ops[building->awaited.items[i].minor].ends_node = true;
    for (uint32_t i = 0; i < building->ops.count; i++) {
        if (ops[i].call == RS_NO_BUCKET)
            continue;
        ops[i].starts_node = ops[i].ends_node = true;
        if (ops[i].previous != RS_NO_OP)
            ops[ops[i].previous].ends_node = true;
    }
    for (uint32_t i = 0; open_nodes && i < building->ops.count; i++) {
        struct rs_op_run *op = &ops[i];
        struct open_node *open = &open_nodes[building->events->track[op->event]];

        op->starts_node |= open->count == 0 || open->count == most || op->previous != open->last ||
                           ops[open->last].ends_node || ops[open->last].stretch != op->stretch ||
                           op->start_ns - op->ready_ns >= RS_PAUSE_NS;
        if (op->starts_node)
            close_node(ops, open);
        else if (waited_for_launch(op))
            open->late = i;
        open->last = i;
        open->count++;
    }
    for (size_t i = 0; open_nodes && i < building->rank->tracks.count; i++)
        close_node(ops, &open_nodes[i]);
}

/* The time from when an op could have started until it did. */
static void spend_delay(struct rs_building *building, const struct rs_op_run *op, int64_t ready_ns)
{
    const struct rs_events *events = building->events;
    uint32_t launch = building->has_launches ? events->launch[op->event] : RS_NO_EVENT;
    int64_t delay_ns = op->start_ns - ready_ns;
    int64_t queued_ns =
        launch == RS_NO_EVENT ? ready_ns : rs_max(ready_ns, rs_events_end_ns(events, launch));
    bool is_explained = launch != RS_NO_EVENT
                            ? op->start_ns - queued_ns < RS_PAUSE_NS
                            : op->asked_ns != RS_UNKNOWN || delay_ns < RS_SHORT_GAP_NS;

    if (!is_explained)
        rs_building_spend(building, RS_USE_UNKNOWN, 0, delay_ns);
    else if (launch != RS_NO_EVENT &&
             (waited_for_launch(op) || (queued_ns > ready_ns && delay_ns >= RS_SHORT_GAP_NS)))
        rs_building_spend(building, RS_USE_LAUNCH, rs_building_label(building, launch), delay_ns);
    else
        rs_building_spend(building, RS_USE_GAP, 0, delay_ns);
}

/* When the device was done with work from before the op's capture; unknown if it had none. */
static int64_t backlog_end_ns(const struct rs_building *building, const struct rs_op_run *op)
{
    uint32_t step = step_of(building, op);
    const struct rs_member_step *own =
        step == RS_NO_BUCKET ? NULL : &building->outline->steps.items[step];

    return own && building->has_launches && !own->continues && own->begin_ns > own->mark_ns
               ? own->begin_ns
               : RS_UNKNOWN;
}

/* Adds the node with which an op begins, after one for each other op that it waits for. */
static uint32_t begin_node(struct rs_building *building, uint32_t index)
{
    const struct rs_op_run *ops = building->ops.items, *op = &ops[index];
    struct rs_node node = {op->previous == RS_NO_OP ? RS_UNKNOWN : ops[op->previous].end_ns,
                           op->previous == RS_NO_OP ? RS_NO_NODE : RS_END_OF_OP | op->previous,
                           .stretch = op->stretch};
    int64_t free_ns = backlog_end_ns(building, op);

    if (free_ns > node.end_ns && free_ns <= op->start_ns) {
        node = (struct rs_node){free_ns, RS_NO_NODE, RS_NO_NODE, .stretch = op->stretch};
        node.before = rs_building_add_node(building, node);
    }
    for (size_t i = rs_keys_count_up_to(&building->awaited, index, -1);
         i < building->awaited.count && building->awaited.items[i].major == index; i++) {
        node.after = RS_END_OF_OP | (uint32_t)building->awaited.items[i].minor;
        node.end_ns = rs_max(node.end_ns, ops[building->awaited.items[i].minor].end_ns);
        node.before = rs_building_add_node(building, node);
    }
    node.after = op->stretch && op->asked_ns != RS_UNKNOWN
                     ? rs_building_driver_at(building, op->asked_ns)
                     : RS_NO_NODE;

    int64_t ready_ns =
        rs_max(node.end_ns,
               node.after == RS_NO_NODE ? RS_UNKNOWN : building->nodes.items[node.after].end_ns);
    node.end_ns = op->start_ns;
    /* With nothing before it, it begins when it did. */
    if (ready_ns == RS_UNKNOWN)
        node.before = rs_building_add_node(building, node);

    uint32_t added = rs_building_add_node(building, node);
    if (ready_ns != RS_UNKNOWN)
        spend_delay(building, op, ready_ns);
    return added;
}

static void add_op(struct rs_building *building, uint32_t index)
{
    struct rs_op_run *op = &building->ops.items[index];
    uint32_t node =
        op->starts_node ? begin_node(building, index) : (uint32_t)building->nodes.count - 1;

    if (building->nodes.failed)
        return;
    if (op->call != RS_NO_BUCKET) {
        op->end_node = rs_building_add_calls(building, op, node);
        return;
    }
    if (!op->starts_node && waited_for_launch(op))
        rs_building_spend(building, RS_USE_GAP, 0,
                          rs_min(op->start_ns - op->ready_ns, BACK_TO_BACK_NS));
    else if (!op->starts_node)
        spend_delay(building, op, op->ready_ns);
    rs_building_spend_work(building, op->event, op->end_ns - op->start_ns);
    building->nodes.items[node].end_ns = op->end_ns;
    op->end_node = node;
}

void rs_building_add_streams(struct rs_building *building)
{
    uint32_t *tracks = RS_NEW(&building->arena, uint32_t, building->ops.count);

    for (size_t i = 0; tracks && i < building->ops.count; i++)
        tracks[i] = building->ops.items[i].is_direct
                        ? RS_NO_BUCKET
                        : building->events->track[building->ops.items[i].event];
    if (!tracks)
        return;

    struct rs_buckets by_track = rs_buckets_make(tracks, building->ops.count,
                                                 building->rank->tracks.count, &building->arena);
    for (size_t i = 0; by_track.count > 0 && i < by_track.first[by_track.count]; i++)
        add_op(building, by_track.items[i]);
}
