/* analyze/skeleton/extract.c: turns one rank into nodes, after which its events can go. */
#include "analyze/pipeline/slots.h"
#include "analyze/skeleton/partials.h"

struct draft {
    struct rs_node node;
    const struct rs_comm *comm; /* NULL for a mark, and where the input states no operation */
};

struct extraction {
    const struct rs_rank *rank;
    struct rs_activity activity;
    rs_calls calls;
    RS_VEC(struct draft) drafts;
    struct rs_arena arena;
    rs_keys launched;
    bool has_listed_launches;
};

struct lane {
    uint32_t track;
    int64_t free_at_ns;
    bool is_in_background; /* its latest call, or those queued before it, overlapped computation */
};

static struct rs_node mark(unsigned flags, int32_t step, int64_t time_ns, struct rs_own own)
{
    return (struct rs_node){time_ns,       time_ns,
                            time_ns,       .at_post = own,
                            .at_end = own, .channel = RS_NO_BUCKET,
                            .step = step,  .flags = (uint16_t)flags};
}

static void add_mark(struct extraction *extraction, unsigned flags, int32_t step, int64_t time_ns)
{
    RS_PUSH(&extraction->drafts,
            (struct draft){
                mark(flags, step, time_ns, rs_activity_own(&extraction->activity, time_ns))});
}

/* A collective on a worker thread takes part only once it runs. A host's other calls do so as soon
 * as they are posted. */
static int64_t posted_ns_of(const struct rs_events *events, struct rs_call call)
{
    enum rs_kind kind = events->kind[call.event];
    bool is_message = call.comm && (call.comm->op == RS_OP_SEND || call.comm->op == RS_OP_RECV);

    if (call.comm && (kind == RS_KIND_COMM_API || (is_message && kind != RS_KIND_COMM_KERNEL)))
        return rs_min(events->start_ns[call.event], call.comm->called_ns);
    return events->start_ns[call.event];
}

static struct rs_node node_of(const struct rs_activity *activity, struct rs_call call,
                              int64_t *covered_until_ns)
{
    const struct rs_events *events = &activity->rank->events;
    struct rs_node node = {posted_ns_of(events, call),
                           events->start_ns[call.event],
                           rs_events_end_ns(events, call.event),
                           call.comm ? call.comm->in_bytes : RS_UNKNOWN,
                           .channel = RS_NO_BUCKET,
                           .step = events->step[call.event],
                           .op = (uint8_t)(call.comm ? call.comm->op : RS_OP_UNKNOWN)};
    int64_t computed_by_end_ns = rs_activity_computed_ns(activity, node.end_ns);
    int64_t hidden_ns = computed_by_end_ns - rs_activity_computed_ns(activity, node.start_ns);
    int64_t from_ns = rs_max(node.start_ns, *covered_until_ns);
    bool blocks = call.blocks_until_ns != RS_UNKNOWN;

    if (from_ns < node.end_ns)
        node.exposed_ns = node.end_ns - from_ns -
                          (from_ns == node.start_ns
                               ? hidden_ns
                               : computed_by_end_ns - rs_activity_computed_ns(activity, from_ns));
    *covered_until_ns = rs_max(*covered_until_ns, node.end_ns);
    node.at_post = rs_activity_own(activity, node.posted_ns);
    node.at_end = rs_activity_own(activity, blocks ? call.blocks_until_ns : node.end_ns);
    node.flags = (blocks ? RS_NODE_BLOCKS : 0) |
                 (!blocks || hidden_ns > activity->slack_ns ? RS_NODE_OVERLAPS : 0);
    if (events->kind[call.event] == RS_KIND_COMM_KERNEL)
        node.flags |= RS_NODE_ON_DEVICE;
    if (events->kind[call.event] == RS_KIND_COMM_API && node.posted_ns < node.start_ns)
        node.flags |= RS_NODE_WAITS_APART;
    return node;
}

/* A stream runs one call at a time. Streams beyond the last lane share it. */
static void join_lane(const struct rs_activity *activity, struct lane *lanes, size_t *lane_count,
                      uint32_t event, struct rs_node *node)
{
    uint32_t track = activity->rank->events.track[event];
    size_t lane = 0;

    while (lane < *lane_count && lane + 1 < RS_LANES_MAX && lanes[lane].track != track)
        lane++;
    if (lane == *lane_count)
        lanes[(*lane_count)++] = (struct lane){track};
    if (lanes[lane].is_in_background && lanes[lane].track == track &&
        !(activity->flags & RS_MEMBER_IS_LOG) && node->posted_ns == node->start_ns &&
        llabs(node->start_ns - lanes[lane].free_at_ns) <= activity->slack_ns)
        node->flags |= RS_NODE_QUEUED;
    node->lane = (uint8_t)lane;
    lanes[lane].free_at_ns = node->end_ns;
    lanes[lane].is_in_background = node->flags & (RS_NODE_QUEUED | RS_NODE_OVERLAPS);
}

/* (launch, end) of the device's work, with each end raised to those launched before it. */
static rs_keys list_launched(const struct rs_activity *activity)
{
    const struct rs_events *events = &activity->rank->events;
    rs_keys launched = {0};

    for (size_t i = 0; events->launch && i < activity->work.count; i++) {
        uint32_t launch = events->launch[activity->work.items[i].item];

        if (launch != RS_NO_EVENT)
            RS_PUSH(&launched,
                    (struct rs_key){events->start_ns[launch], -activity->work.items[i].minor});
    }
    rs_keys_sort(&launched);
    for (size_t i = 1; i < launched.count; i++)
        launched.items[i].minor = rs_max(launched.items[i].minor, launched.items[i - 1].minor);
    return launched;
}

/* A queued call would have begun on a free stream after the work launched before it. */
static void find_readiness(struct extraction *extraction, uint32_t event, struct rs_node *node)
{
    const struct rs_events *events = &extraction->rank->events;
    uint32_t launch = events->launch ? events->launch[event] : RS_NO_EVENT;

    if (launch == RS_NO_EVENT)
        return;
    if (!extraction->has_listed_launches)
        extraction->launched = list_launched(&extraction->activity);
    extraction->has_listed_launches = true;

    size_t before = rs_keys_count_up_to(&extraction->launched, events->start_ns[launch], INT64_MAX);
    if (before == 0)
        return;
    node->at_post =
        rs_activity_own(&extraction->activity,
                        rs_min(extraction->launched.items[before - 1].minor, node->start_ns));
    node->flags |= RS_NODE_READY_KNOWN;
}

static void add_calls(struct extraction *extraction)
{
    const struct rs_call *calls = extraction->calls.items;
    struct lane lanes[RS_LANES_MAX];
    size_t lane_count = 0;
    int64_t covered_until_ns = RS_UNKNOWN;

    for (size_t first = 0, end; first < extraction->calls.count; first = end) {
        uint16_t queued = 0;

        for (end = first; end < extraction->calls.count && calls[end].event == calls[first].event;)
            end++;
        for (size_t i = first; i < end; i++) {
            struct rs_node node = node_of(&extraction->activity, calls[i], &covered_until_ns);

            join_lane(&extraction->activity, lanes, &lane_count, calls[i].event, &node);
            queued |= node.flags & RS_NODE_QUEUED;
            node.flags |= queued;
            if (queued)
                find_readiness(extraction, calls[i].event, &node);
            node.sharers = (uint16_t)rs_min((int64_t)(end - first), UINT16_MAX);
            RS_PUSH(&extraction->drafts, (struct draft){node, calls[i].comm});
        }
    }
}

/* Without launches: the last call of a queue, which the rank only waited for, needed all work. */
static void guess_readiness(struct extraction *extraction)
{
    bool has_follower[RS_LANES_MAX] = {0};

    for (size_t i = extraction->drafts.count; i-- > 0;) {
        struct rs_node *node = &extraction->drafts.items[i].node;

        if ((node->flags & (RS_NODE_QUEUED | RS_NODE_OVERLAPS)) == RS_NODE_QUEUED &&
            !has_follower[node->lane])
            node->flags |= RS_NODE_READY_KNOWN;
        has_follower[node->lane] = node->flags & RS_NODE_QUEUED;
    }
}

static void add_logged_work(struct extraction *extraction)
{
    const struct rs_rank *rank = extraction->rank;
    const rs_keys *work = &extraction->activity.work;
    uint8_t *actions = RS_NEW(&extraction->arena, uint8_t, rank->events.count);

    for (size_t i = 0; actions && i < rank->phases.count; i++)
        actions[rank->phases.items[i].event] = (uint8_t)(rank->phases.items[i].action + 1);
    for (size_t i = 0; actions && i < work->count; i++) {
        uint32_t event = work->items[i].item;
        struct rs_bytes name = rs_strings_get(&rank->strings, rank->events.name[event]);
        int64_t end_ns = -work->items[i].minor;
        struct rs_node node = mark(RS_NODE_ENDS_WORK, rank->events.step[event], end_ns,
                                   rs_activity_own(&extraction->activity, end_ns));

        node.sequence =
            rs_hash_cell(rs_key_join(rs_hash_bytes(name.data, name.size), actions[event]));
        RS_PUSH(&extraction->drafts, (struct draft){node});
    }
}

/* Each stint's nodes lie between its two marks, whatever their times. */
static void store_nodes(struct extraction *extraction, struct rs_mapping *mapping)
{
    const struct rs_activity *activity = &extraction->activity;
    size_t count = extraction->drafts.count, next = 0, position = 0;
    struct rs_table *table = mapping->partials[RS_SKELETON_NODES];
    struct rs_channel_ends ends;
    rs_keys order = {0};

    for (size_t i = 0; i < activity->stints.count; i++) {
        struct rs_stint stint = activity->stints.items[i];

        add_mark(extraction, RS_NODE_BEGINS_STEP | (stint.continues ? RS_NODE_CONTINUES : 0),
                 stint.step, stint.start_ns);
        add_mark(extraction, RS_NODE_ENDS_STEP, stint.step, stint.end_ns);
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct rs_node *node = &extraction->drafts.items[i].node;

        RS_PUSH(&order, (struct rs_key){node->posted_ns, !(node->flags & RS_NODE_MARK), i});
    }
    rs_keys_sort(&order);
    rs_channel_ends_begin(extraction->rank, mapping->partials[RS_SKELETON_ENDS], &extraction->arena,
                          &ends);
    extraction->arena.failed |= order.failed || extraction->drafts.failed;
    for (size_t i = 0; i < activity->stints.count && !extraction->arena.failed; i++) {
        const struct draft *marks = &extraction->drafts.items[count + 2 * i];
        size_t end = i + 1 == activity->stints.count
                         ? count
                         : rs_keys_count_up_to(&order, activity->stints.items[i + 1].start_ns, 0);

        rs_node_store(table, extraction->rank->number, position++, &marks[0].node);
        for (; next < end; next++) {
            struct draft *draft = &extraction->drafts.items[order.items[next].item];

            if (draft->comm)
                rs_channel_ends_place(&ends, draft->comm, &draft->node);
            rs_node_store(table, extraction->rank->number, position++, &draft->node);
        }
        rs_node_store(table, extraction->rank->number, position++, &marks[1].node);
    }
    rs_channel_ends_free(&ends);
    RS_VEC_FREE(&order);
}

/* Of a step's rows, that of the busiest device. */
static rs_keys choose_totals(const struct rs_rank *rank)
{
    rs_keys order = {0};
    size_t kept = 0;

    for (uint32_t i = 0; i < rank->step_totals.count; i++) {
        const struct rs_step_total *total = &rank->step_totals.items[i];

        if (total->span_ns > 0 && total->span_ns < RS_TIME_MAX_NS >> 20 &&
            total->exposed_comm_ns >= 0 && total->exposed_comm_ns <= total->span_ns)
            RS_PUSH(&order, (struct rs_key){total->step,
                                            -rs_add(total->compute_ns, total->exposed_comm_ns), i});
    }
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++)
        if (kept == 0 || order.items[i].major != order.items[kept - 1].major)
            order.items[kept++] = order.items[i];
    order.count = kept;
    return order;
}

/* Sums by step become work, then a wait for no one known. Returns the member's flags. */
static unsigned store_sums(const struct rs_rank *rank, struct rs_table *table)
{
    rs_keys chosen = choose_totals(rank);
    unsigned flags = RS_MEMBER_ONLY_SUMS | (rank->is_cut ? RS_MEMBER_IS_CUT : 0);
    struct rs_own own = {0};
    int64_t time_ns = 0;
    size_t position = 0;

    for (size_t i = 0; i < chosen.count && time_ns < RS_TIME_MAX_NS / 2; i++) {
        const struct rs_step_total *total = &rank->step_totals.items[chosen.items[i].item];
        int64_t own_ns = total->span_ns - total->exposed_comm_ns;
        int64_t busy_ns = total->compute_ns < 0 ? own_ns : rs_min(total->compute_ns, own_ns);
        struct rs_node node = mark(RS_NODE_BEGINS_STEP, total->step, time_ns, own);

        rs_node_store(table, rank->number, position++, &node);
        own = (struct rs_own){own.busy_ns + busy_ns, own.idle_ns + own_ns - busy_ns};
        node = mark(RS_NODE_BLOCKS, total->step, time_ns + own_ns, own);
        node.exposed_ns = total->exposed_comm_ns;
        node.end_ns = time_ns += total->span_ns;
        rs_node_store(table, rank->number, position++, &node);
        node = mark(RS_NODE_ENDS_STEP, total->step, time_ns, own);
        rs_node_store(table, rank->number, position++, &node);
        flags |= (total->step != RS_NO_STEP ? RS_MEMBER_HAS_STEPS : 0) |
                 (total->device != RS_NONE || total->is_summary ? RS_MEMBER_ON_DEVICE : 0) |
                 (rank->computes_between_calls ? 0 : RS_MEMBER_SEES_WORK);
    }
    table->failed |= chosen.failed;
    RS_VEC_FREE(&chosen);
    return flags;
}

/* The device that computed longest. */
static int32_t device_of(const struct rs_activity *activity)
{
    const struct rs_rank *rank = activity->rank;
    int32_t device = RS_NONE;
    int64_t lead_ns = 0;

    /* A weighted majority vote. */
    for (size_t i = 0; i < activity->work.count; i++) {
        uint32_t event = activity->work.items[i].item;
        int32_t other = rs_rank_device_of(rank, event);

        lead_ns = rs_add(lead_ns, (other == device ? 1 : -1) * rank->events.dur_ns[event]);
        if (lead_ns < 0) {
            device = other;
            lead_ns = -lead_ns;
        }
    }
    return device;
}

static void add_member(const struct rs_rank *rank, unsigned flags, int32_t device, size_t nodes,
                       struct rs_table *table)
{
    const struct rs_group *pipeline = rs_pipeline_group(rank);
    rs_ranges stages = pipeline ? rs_rank_members(rank, pipeline) : (rs_ranges){0};
    int64_t stage = rank->stage != RS_NONE || !pipeline ? rank->stage
                                                        : rs_ranges_position(&stages, rank->number);
    const char *device_name = NULL;

    for (size_t i = 0; i < rank->devices.count; i++)
        if (rank->devices.items[i].number == device)
            device_name = rs_rank_text(rank, rank->devices.items[i].name);
    rs_table_add(table,
                 RS_ROW(rs_int(rank->number), rs_int((int64_t)nodes), rs_int(flags), rs_int(stage),
                        rs_int(rank->replica), rs_int(rs_ranges_at(&stages, 0)), rs_int(device),
                        rs_text(device_name)));
    RS_VEC_FREE(&stages);
}

enum rs_status rs_skeleton_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                               struct rs_error *error)
{
    struct extraction extraction = {rank, {rank}};
    struct rs_table *nodes = mapping->partials[RS_SKELETON_NODES];
    size_t before = nodes->row_count;

    if (rank->events.count > 0)
        rs_activity_find(rank, &extraction.arena, &extraction.calls, &extraction.activity);
    if (extraction.calls.count == 0 && rank->step_totals.count > 0) {
        extraction.activity.flags = store_sums(rank, nodes);
    } else if (rank->events.count > 0 && !extraction.arena.failed) {
        add_calls(&extraction);
        guess_readiness(&extraction);
        if (extraction.activity.flags & RS_MEMBER_IS_LOG)
            add_logged_work(&extraction);
        store_nodes(&extraction, mapping);
        rs_names_add(&extraction.activity, mapping->partials[RS_SKELETON_NAMES]);
    }
    add_member(rank, extraction.activity.flags, device_of(&extraction.activity),
               nodes->row_count - before, mapping->partials[RS_SKELETON_MEMBERS]);

    bool failed = extraction.arena.failed || extraction.launched.failed;
    RS_VEC_FREE(&extraction.launched);
    rs_activity_free(&extraction.activity);
    RS_VEC_FREE(&extraction.calls);
    RS_VEC_FREE(&extraction.drafts);
    rs_arena_free(&extraction.arena);
    return failed ? rs_fail_memory(error) : RS_OK;
}
