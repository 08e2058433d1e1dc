/* analyze/stragglers/laps.c: cuts own time at the places that every peer passes too.
 *
 * Where an overlapped call starts depends on how long the one before it waited, so only collectives
 * that block are such places. */
#include "analyze/stragglers/laps.h"

#include "base/intervals.h"
#include "base/sort.h"

/* Turns that are no steps come after all that are. */
static const int64_t AFTER_STEPS = (int64_t)1 << 32, WHOLE_CAPTURES = (int64_t)1 << 33;

/* With so many calls, a lap without step marks is taken to hold many iterations. */
enum {
    CALLS_OF_A_LONG_LAP = 32
};

struct cutter {
    struct rs_laps *laps;
    bool *overlaps;   /* by channel */
    size_t whole_job; /* the members that communicate */
    bool has_devices, has_job_wide_calls;
    struct rs_interval window; /* in which all of those were recorded */

    struct rs_lap lap;
    struct rs_own reached;
};

static bool *find_overlapping(const struct rs_skeleton *skeleton, struct rs_arena *arena)
{
    const int blocking_calls_to_one = 20;
    int64_t *balance = RS_NEW(arena, int64_t, skeleton->channel_count);
    bool *overlaps = RS_NEW(arena, bool, skeleton->channel_count);

    for (size_t i = 0; balance && overlaps && i < skeleton->node_count; i++) {
        const struct rs_node *node = &skeleton->nodes[i];
        const unsigned in_background = RS_NODE_OVERLAPS | RS_NODE_QUEUED | RS_NODE_WAITS_APART;

        if (node->channel == RS_NO_BUCKET)
            continue;
        balance[node->channel] += node->flags & in_background ? blocking_calls_to_one : -1;
        overlaps[node->channel] = balance[node->channel] > 0;
    }
    return overlaps;
}

static bool is_blocking_collective(const struct cutter *cutter, const struct rs_node *node)
{
    const struct rs_skeleton *skeleton = cutter->laps->skeleton;

    return node->channel != RS_NO_BUCKET && !cutter->overlaps[node->channel] &&
           skeleton->channels[node->channel].type == RS_CHANNEL_GROUP &&
           skeleton->channels[node->channel].size != 1;
}

static bool is_job_wide(const struct cutter *cutter, const struct rs_node *node)
{
    return node->instance != RS_NO_BUCKET && is_blocking_collective(cutter, node) &&
           rs_bucket_size(&cutter->laps->skeleton->by_instance, node->instance) ==
               cutter->whole_job;
}

static void end_block(struct cutter *cutter, size_t index, bool is_cut)
{
    const struct rs_node *node = &cutter->laps->skeleton->nodes[index];
    struct rs_own own = {rs_max(node->at_post.busy_ns - cutter->reached.busy_ns, 0),
                         rs_max(node->at_post.idle_ns - cutter->reached.idle_ns, 0)};

    cutter->reached.busy_ns += own.busy_ns;
    cutter->reached.idle_ns += own.idle_ns;
    cutter->lap.own.busy_ns += own.busy_ns;
    cutter->lap.own.idle_ns += own.idle_ns;
    cutter->lap.shape = rs_key_join(cutter->lap.shape, is_cut ? node->op + 1 : 0);
    cutter->lap.block_count++;
    RS_PUSH(&cutter->laps->blocks, (struct rs_block){own, 1, 1, (uint32_t)index});
}

static void begin_lap(struct cutter *cutter, uint32_t member, int64_t start_ns, bool is_lead_in)
{
    cutter->lap = (struct rs_lap){member, (uint32_t)cutter->laps->blocks.count, .shape = 1,
                                  .start_ns = start_ns, .is_lead_in = is_lead_in};
}

static void end_lap(struct cutter *cutter, int64_t key, int64_t end_ns)
{
    cutter->lap.key = key;
    cutter->lap.end_ns = end_ns;
    RS_PUSH(&cutter->laps->list, cutter->lap);
}

/* With neither steps nor collectives of the whole job, members are compared over the time in which
 * all were recorded. False if too little of this member is in it. */
static bool cut_to_window(struct cutter *cutter, uint32_t index)
{
    const struct rs_member *member = &cutter->laps->skeleton->members[index];
    const struct rs_node *nodes = cutter->laps->skeleton->nodes;
    size_t first = member->first_node, last = first + member->node_count - 1, from = first,
           until = last;

    for (size_t i = first + 1; i < last; i++)
        if (nodes[i].flags & RS_NODE_MARK)
            return false;
    while (from < last && nodes[from].posted_ns < cutter->window.start_ns)
        from++;
    while (until > from && nodes[until].posted_ns > cutter->window.end_ns)
        until--;
    if (until - from < CALLS_OF_A_LONG_LAP)
        return false;

    const size_t ends[] = {from, until, last};
    cutter->reached = nodes[first].at_post;
    for (size_t i = 0, begun = first; i < RS_COUNT(ends); begun = ends[i++]) {
        if (ends[i] == begun)
            continue;
        begin_lap(cutter, index, nodes[begun].posted_ns, true);
        end_block(cutter, ends[i], false);
        cutter->lap.is_long = member->flags & (RS_MEMBER_ON_DEVICE | RS_MEMBER_IS_LOG);
        end_lap(cutter, i == 1 ? WHOLE_CAPTURES : RS_NONE, nodes[ends[i]].posted_ns);
    }
    return true;
}

static void cut_member(struct cutter *cutter, uint32_t index)
{
    const struct rs_skeleton *skeleton = cutter->laps->skeleton;
    const struct rs_member *member = &skeleton->members[index];
    bool has_steps = member->flags & RS_MEMBER_HAS_STEPS, is_log = member->flags & RS_MEMBER_IS_LOG;
    int64_t captures = 0;

    if (!has_steps && !cutter->has_job_wide_calls && member->node_count > 0 &&
        cut_to_window(cutter, index))
        return;

    for (size_t i = member->first_node; i < member->first_node + member->node_count; i++) {
        const struct rs_node *node = &skeleton->nodes[i];

        if (node->flags & RS_NODE_BEGINS_STEP) {
            cutter->reached = node->at_post;
            begin_lap(cutter, index, node->start_ns, !has_steps);
        } else if (node->flags & RS_NODE_ENDS_STEP) {
            /* What follows the last collective depends on where the capture ended. */
            end_block(cutter, i, false);
            end_lap(cutter,
                    has_steps                ? node->step
                    : cutter->lap.is_lead_in ? WHOLE_CAPTURES + captures++
                                             : RS_NONE,
                    node->end_ns);
        } else if (node->flags & RS_NODE_ENDS_WORK) {
            end_block(cutter, i, false);
        } else if (is_blocking_collective(cutter, node)) {
            bool ends_lap = !has_steps && is_job_wide(cutter, node);

            if (!is_log || ends_lap)
                end_block(cutter, i, true);
            if (ends_lap) {
                end_lap(cutter, AFTER_STEPS + node->instance, node->end_ns);
                begin_lap(cutter, index, node->end_ns, false);
            }
        }
    }
}

/* Only like is compared with like, and nothing that a file's early end may have cut. */
static void leave_out_unlike(struct cutter *cutter, size_t first_lap,
                             const struct rs_member *member)
{
    struct rs_laps *laps = cutter->laps;
    bool is_unlike = cutter->has_devices && !(member->flags & RS_MEMBER_ON_DEVICE);

    for (size_t i = first_lap; i < laps->list.count; i++)
        if (is_unlike || member->flags & RS_MEMBER_IS_CUT)
            laps->list.items[i].key = RS_NONE;
}

/* A vendor's sums count time in their own way, so they are compared only with each other. */
static uint64_t peers_key(const struct rs_member *member, uint32_t turn)
{
    return rs_key_join(rs_key_join(1 + (member->flags & RS_MEMBER_ONLY_SUMS), turn), member->stage);
}

static void number_turns(struct rs_laps *laps, struct rs_arena *arena)
{
    struct rs_numbering keys = {0}, peers = {0};
    uint32_t *peers_of = RS_NEW(arena, uint32_t, laps->list.count);
    rs_keys order = {0};

    for (size_t i = 0; i < laps->list.count; i++) {
        struct rs_lap *lap = &laps->list.items[i];

        lap->turn = lap->key < 0 ? RS_NO_BUCKET : rs_numbering_take(&keys, (uint64_t)lap->key);
        if (lap->turn == order.count)
            RS_PUSH(&order, (struct rs_key){lap->key});
    }
    rs_keys_sort(&order);
    laps->turn_count = order.count;
    laps->has_steps = order.count > 0 && order.items[order.count - 1].major < AFTER_STEPS;
    arena->failed |= order.failed;
    for (size_t i = 0; !arena->failed && i < laps->list.count; i++) {
        struct rs_lap *lap = &laps->list.items[i];

        peers_of[i] = RS_NO_BUCKET;
        if (lap->turn == RS_NO_BUCKET)
            continue;
        lap->turn = (uint32_t)rs_keys_count_up_to(&order, lap->key, 0) - 1;
        peers_of[i] =
            rs_numbering_take(&peers, peers_key(&laps->skeleton->members[lap->member], lap->turn));
    }
    if (!arena->failed)
        laps->by_peers = rs_buckets_make(peers_of, laps->list.count, peers.keys.count, arena);
    rs_numbering_free(&keys, arena);
    rs_numbering_free(&peers, arena);
    RS_VEC_FREE(&order);
}

void rs_laps_find(const struct rs_skeleton *skeleton, struct rs_arena *arena, struct rs_laps *laps)
{
    struct cutter cutter = {laps, find_overlapping(skeleton, arena),
                            .window = {RS_UNKNOWN, INT64_MAX}};

    *laps = (struct rs_laps){skeleton};
    for (size_t i = 0; i < skeleton->member_count; i++)
        cutter.has_devices |= skeleton->members[i].flags & RS_MEMBER_ON_DEVICE;
    for (size_t i = 0; i < skeleton->member_count; i++) {
        const struct rs_member *member = &skeleton->members[i];
        size_t matched = 0;

        for (size_t j = 0; j < member->node_count && !matched; j++)
            matched += skeleton->nodes[member->first_node + j].instance != RS_NO_BUCKET;
        cutter.whole_job += matched;
        if (matched) {
            cutter.window.start_ns =
                rs_max(cutter.window.start_ns, skeleton->nodes[member->first_node].start_ns);
            cutter.window.end_ns =
                rs_min(cutter.window.end_ns,
                       skeleton->nodes[member->first_node + member->node_count - 1].end_ns);
        }
    }
    for (size_t i = 0; !arena->failed && i < skeleton->node_count && !cutter.has_job_wide_calls;
         i++)
        cutter.has_job_wide_calls = is_job_wide(&cutter, &skeleton->nodes[i]);
    for (uint32_t i = 0; !arena->failed && i < skeleton->member_count; i++) {
        size_t first_lap = laps->list.count;

        cut_member(&cutter, i);
        leave_out_unlike(&cutter, first_lap, &skeleton->members[i]);
    }
    arena->failed |= laps->blocks.failed || laps->list.failed;
    number_turns(laps, arena);
}

void rs_laps_free(struct rs_laps *laps)
{
    RS_VEC_FREE(&laps->blocks);
    RS_VEC_FREE(&laps->list);
}
