/* graph/driver.c: sweeps over the driver's time, and ends a node wherever an op depends on it. */
#include "graph/building.h"

struct layer {
    const rs_pieces *pieces;
    size_t next;
};

struct sweep {
    struct rs_building *building;
    struct layer layers[2]; /* where they overlap, the first has the time */
    rs_keys cuts;
    size_t next_cut, next_hold;
    int64_t time_ns, last_ns; /* how far it has come, and the end of this run of steps */
    int64_t active_ns;        /* when a piece or hold last ended */
    uint32_t node, step;
};

/* Gives the time until `until_ns` to the host's innermost events. */
static void spend_on_host(struct sweep *sweep, enum rs_use use, uint32_t place, int64_t until_ns)
{
    struct rs_building *building = sweep->building;

    if (building->detail == RS_DETAIL_SUMS) {
        rs_building_spend(building, use, place, until_ns - sweep->time_ns);
        return;
    }
    for (int64_t time_ns = sweep->time_ns; time_ns < until_ns;) {
        struct rs_moment moment = rs_building_host_at(building, time_ns);
        int64_t end_ns = rs_min(moment.until_ns, until_ns);

        rs_building_spend(building, use, rs_building_label(building, moment.event),
                          end_ns - time_ns);
        time_ns = end_ns;
    }
}

static void spend_piece(struct sweep *sweep, const struct rs_piece *piece, int64_t until_ns)
{
    struct rs_building *building = sweep->building;
    bool is_row = !(building->outline->shows & RS_SHOWS_PAUSES);

    if (piece->use == RS_USE_KERNEL ||
        (piece->use == RS_USE_OPERATOR && (is_row || building->detail == RS_DETAIL_SUMS)))
        rs_building_spend_work(building, piece->event, until_ns - sweep->time_ns);
    else if (RS_STALLS >> piece->use & 1)
        spend_on_host(sweep, piece->use,
                      rs_building_place(building, piece->event, piece->start_ns, piece->end_ns),
                      until_ns);
    else
        spend_on_host(sweep, piece->use, 0, until_ns);
}

/* Time outside all pieces, in a silence that lasts until `resumes_ns`. */
static void spend_silence(struct sweep *sweep, int64_t resumes_ns, int64_t until_ns)
{
    struct rs_building *building = sweep->building;
    unsigned shows = building->outline->shows;
    int64_t silence_ns = resumes_ns - sweep->active_ns;
    bool is_pause = silence_ns >= RS_PAUSE_NS && shows & (RS_SHOWS_WORK | RS_SHOWS_LAUNCHES);
    uint32_t place =
        is_pause ? rs_building_place(building, RS_NO_EVENT, sweep->active_ns, resumes_ns) : 0;

    if (!(shows & RS_SHOWS_PAUSES))
        rs_building_spend(building, RS_USE_UNLOGGED, 0, until_ns - sweep->time_ns);
    else if (building->has_launches || (shows & RS_SHOWS_WORK && !(shows & RS_SHOWS_DEVICE)))
        spend_on_host(sweep, is_pause ? RS_USE_PAUSE : RS_USE_HOST, place, until_ns);
    else if (!(shows & RS_SHOWS_DEVICE))
        spend_on_host(sweep, RS_USE_BETWEEN, 0, until_ns);
    else
        rs_building_spend(building,
                          !(shows & RS_SHOWS_WORK)       ? RS_USE_BETWEEN
                          : silence_ns < RS_SHORT_GAP_NS ? RS_USE_GAP
                                                         : RS_USE_IDLE,
                          place, until_ns - sweep->time_ns);
}

static void spend_until(struct sweep *sweep, int64_t end_ns)
{
    const struct rs_building *building = sweep->building;

    while (sweep->time_ns < end_ns) {
        const struct rs_piece *found = NULL;
        int64_t next_ns = sweep->next_hold < building->holds.count
                              ? rs_max(building->holds.items[sweep->next_hold].start_ns, end_ns)
                              : INT64_MAX;

        for (size_t i = 0; i < RS_COUNT(sweep->layers) && !found; i++) {
            struct layer *layer = &sweep->layers[i];
            const struct rs_piece *pieces = layer->pieces->items;

            for (;
                 layer->next < layer->pieces->count && pieces[layer->next].end_ns <= sweep->time_ns;
                 layer->next++)
                sweep->active_ns = rs_max(sweep->active_ns, pieces[layer->next].end_ns);
            if (layer->next == layer->pieces->count)
                continue;
            found = pieces[layer->next].start_ns <= sweep->time_ns ? &pieces[layer->next] : NULL;
            next_ns = rs_min(next_ns, found ? found->end_ns : pieces[layer->next].start_ns);
        }

        int64_t until_ns = rs_min(next_ns, end_ns);
        if (found)
            spend_piece(sweep, found, until_ns);
        else
            spend_silence(sweep, rs_min(next_ns, sweep->last_ns), until_ns);
        sweep->time_ns = until_ns;
    }
}

static struct rs_node next_node(const struct sweep *sweep, int64_t end_ns)
{
    /* A host's time is compared step by step, wherever in the step it lies. */
    uint32_t stretch =
        sweep->building->has_launches
            ? sweep->building->step_stretches[sweep->step]
            : rs_building_stretch_at(sweep->building, sweep->step, sweep->time_ns, sweep->time_ns);

    return (struct rs_node){end_ns, sweep->node, RS_NO_NODE, .stretch = stretch};
}

static void run_until(struct sweep *sweep, int64_t end_ns)
{
    while (sweep->time_ns < end_ns) {
        while (sweep->next_cut < sweep->cuts.count &&
               sweep->cuts.items[sweep->next_cut].major <= sweep->time_ns)
            sweep->next_cut++;

        int64_t cut_ns = sweep->next_cut < sweep->cuts.count
                             ? rs_min(sweep->cuts.items[sweep->next_cut].major, end_ns)
                             : end_ns;
        sweep->node = rs_building_add_node(sweep->building, next_node(sweep, cut_ns));
        spend_until(sweep, cut_ns);
    }
}

static void add_hold(struct sweep *sweep, struct rs_hold hold)
{
    struct rs_building *building = sweep->building;
    struct rs_op_run *op = hold.op == RS_NO_OP ? NULL : &building->ops.items[hold.op];

    if (op && op->is_direct && sweep->time_ns == hold.start_ns) {
        sweep->node = op->end_node = rs_building_add_calls(building, op, sweep->node);
    } else {
        struct rs_node node = next_node(sweep, hold.end_ns);
        uint32_t label = rs_building_label(building, hold.event);

        if (op) {
            op->is_direct = false;
            node.after = RS_END_OF_OP | hold.op;
            node.edge = (uint8_t)hold.edge;
        }
        if (!label && hold.event != RS_NO_EVENT)
            label = rs_building_place(building, hold.event, hold.start_ns, hold.end_ns);
        sweep->node = rs_building_add_node(building, node);

        int64_t rest_ns = hold.end_ns - rs_max(sweep->time_ns, op ? op->end_ns : RS_UNKNOWN);
        /* Even with no time of its own, it says where the program waits. */
        if (hold.edge == RS_EDGE_SYNC)
            RS_PUSH(&building->portions,
                    (struct rs_portion){rs_max(rest_ns, 0), label, 1, hold.rest});
        if (hold.edge != RS_EDGE_SYNC || rest_ns < 0)
            rs_building_spend(building, hold.rest, label, rest_ns);
    }
    sweep->time_ns = sweep->active_ns = hold.end_ns;
}

static void skip_hold(struct sweep *sweep)
{
    uint32_t op = sweep->building->holds.items[sweep->next_hold++].op;

    if (op != RS_NO_OP)
        sweep->building->ops.items[op].is_direct = false;
}

/* A step does not end in a hold: one that lasts beyond it goes to the next. */
static void add_step(struct sweep *sweep)
{
    struct rs_building *building = sweep->building;
    int64_t end_ns = rs_building_step_end_ns(building, sweep->step);

    while (sweep->next_hold < building->holds.count) {
        struct rs_hold hold = building->holds.items[sweep->next_hold];

        if (hold.end_ns < sweep->time_ns) {
            skip_hold(sweep);
            continue;
        }
        run_until(sweep, rs_min(hold.start_ns, end_ns));
        if (hold.end_ns > end_ns && (hold.start_ns >= end_ns || end_ns < sweep->last_ns))
            return;
        sweep->next_hold++;
        add_hold(sweep, hold);
    }
    run_until(sweep, end_ns);
}

/* Calls that it did not wait for are at least over before it goes on to the next step. */
static void join_hidden_calls(struct sweep *sweep)
{
    struct rs_building *building = sweep->building;
    const rs_keys *last = &building->last_in_step;

    for (size_t i = rs_keys_count_up_to(last, sweep->step, -1);
         i < last->count && last->items[i].major == sweep->step; i++) {
        const struct rs_op_run *op = &building->ops.items[last->items[i].minor];
        struct rs_node node = next_node(sweep, sweep->time_ns);

        node.after = RS_END_OF_OP | (uint32_t)last->items[i].minor;
        if (!op->is_direct && op->end_ns <= sweep->time_ns &&
            !(building->has_launches && rs_kind_is_device_work(building->events->kind[op->event])))
            sweep->node = rs_building_add_node(building, node);
    }
}

static void begin_steps(struct sweep *sweep)
{
    struct rs_building *building = sweep->building;
    const struct rs_member_step *steps = building->outline->steps.items;
    size_t last = sweep->step;

    while (last + 1 < building->outline->steps.count && steps[last + 1].continues)
        last++;
    sweep->last_ns = rs_building_step_end_ns(building, last);
    sweep->time_ns = sweep->active_ns =
        rs_max(sweep->time_ns,
               building->has_launches ? steps[sweep->step].mark_ns : steps[sweep->step].begin_ns);
    sweep->node = RS_NO_NODE;
    sweep->node = rs_building_add_node(building, next_node(sweep, sweep->time_ns));
}

static void list_cuts(struct sweep *sweep)
{
    const struct rs_building *building = sweep->building;
    const struct rs_outline *outline = building->outline;

    for (size_t i = 0; i < building->ops.count; i++)
        if (building->ops.items[i].starts_node && !building->ops.items[i].is_direct)
            RS_PUSH(&sweep->cuts, (struct rs_key){building->ops.items[i].asked_ns});
    for (size_t i = 0; i < outline->calls.count; i++)
        if (outline->calls.items[i].posted_ns < outline->calls.items[i].start_ns)
            RS_PUSH(&sweep->cuts, (struct rs_key){outline->calls.items[i].posted_ns});
    for (size_t i = 0; !building->has_launches && i < building->boundaries.count; i++) {
        RS_PUSH(&sweep->cuts, (struct rs_key){building->boundaries.items[i].from_ns});
        if (building->boundaries.items[i].until_ns != INT64_MAX)
            RS_PUSH(&sweep->cuts, (struct rs_key){building->boundaries.items[i].until_ns});
    }
    rs_keys_sort(&sweep->cuts);
}

void rs_building_add_driver(struct rs_building *building)
{
    /* A device that works is not held up by its host's stall. */
    bool work_first = !building->has_launches && building->outline->shows & RS_SHOWS_DEVICE;
    struct sweep sweep = {building,
                          {{work_first ? &building->activity : &building->stalls},
                           {work_first ? &building->stalls : &building->activity}},
                          .time_ns = RS_UNKNOWN};

    list_cuts(&sweep);
    for (; sweep.step < building->outline->steps.count; sweep.step++) {
        if (!building->outline->steps.items[sweep.step].continues)
            begin_steps(&sweep);
        add_step(&sweep);
        join_hidden_calls(&sweep);
        building->step_ends[sweep.step] = sweep.node;
    }
    while (sweep.next_hold < building->holds.count)
        skip_hold(&sweep);
    building->driver_nodes = building->nodes.count;
    building->arena.failed |= sweep.cuts.failed;
    RS_VEC_FREE(&sweep.cuts);
}

uint32_t rs_building_driver_at(const struct rs_building *building, int64_t time_ns)
{
    size_t low = 0, high = building->driver_nodes;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (building->nodes.items[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }

    /* Timers may put what follows a wait a little before the wait's end. */
    int64_t early_ns =
        low < building->driver_nodes ? building->nodes.items[low].end_ns - time_ns : INT64_MAX;
    bool follows_next = low > 0 && early_ns <= building->rank->timer_slack_ns &&
                        early_ns < time_ns - building->nodes.items[low - 1].end_ns;
    return (uint32_t)low - !follows_next;
}
