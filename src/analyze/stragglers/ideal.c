/* analyze/stragglers/ideal.c: how long each computation and transfer would take in a job without
 * stragglers. */
#include "analyze/stragglers/laps.h"

#include "base/statistics.h"

/* ---- Computation ---- */

/* A log names its operations, so each gets the mean of its class. */
static void idealise_logs(struct rs_laps *laps, struct rs_arena *arena)
{
    struct rs_numbering classes = {0};
    struct mean {
        double sum_ns, count;
    };
    RS_VEC(struct mean) means = {0};

    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < laps->blocks.count && !means.failed; i++) {
            struct rs_block *block = &laps->blocks.items[i];
            const struct rs_node *node = &laps->skeleton->nodes[block->node];
            uint32_t class = node->flags & RS_NODE_ENDS_WORK && block->own.busy_ns > 0
                                 ? rs_numbering_take(&classes, (uint64_t)node->sequence)
                                 : RS_NO_BUCKET;

            if (class == RS_NO_BUCKET ||
                (class == means.count && !RS_PUSH(&means, (struct mean){0})))
                continue;

            struct mean *mean = &means.items[class];
            if (pass == 0)
                *mean = (struct mean){mean->sum_ns + (double)block->own.busy_ns, mean->count + 1};
            else
                block->busy_scale = mean->sum_ns / mean->count / (double)block->own.busy_ns;
        }
    }
    arena->failed |= means.failed;
    RS_VEC_FREE(&means);
    rs_numbering_free(&classes, arena);
}

/* Idle time beyond the typical goes first, as a stall is in one place and slowness in all. */
static void scale_blocks(struct rs_block *blocks, size_t count, struct rs_own own,
                         struct rs_own typical, bool may_grow)
{
    int64_t total_ns = rs_own_ns(typical);
    int64_t idle_ns = own.busy_ns == 0 ? total_ns : rs_min(own.idle_ns, typical.idle_ns);

    if (!may_grow && total_ns >= rs_own_ns(own))
        return;
    for (size_t i = 0; i < count; i++) {
        blocks[i].idle_scale = own.idle_ns ? (double)idle_ns / (double)own.idle_ns : 1;
        blocks[i].busy_scale = own.busy_ns ? (double)(total_ns - idle_ns) / (double)own.busy_ns : 1;
    }
}

struct peers {
    struct rs_laps *laps;
    const uint32_t *indices;
    size_t count;
    double *values;
    struct rs_own *owns;
};

/* Of one block, or with SIZE_MAX of whole laps: gives each peer that of the median one. */
static int64_t level(const struct peers *peers, size_t block)
{
    size_t typical = 0;

    for (size_t i = 0; i < peers->count; i++) {
        const struct rs_lap *lap = &peers->laps->list.items[peers->indices[i]];

        peers->owns[i] =
            block == SIZE_MAX ? lap->own : peers->laps->blocks.items[lap->first_block + block].own;
        peers->values[i] = (double)rs_own_ns(peers->owns[i]);
    }

    double median_ns = rs_median(peers->values, peers->count);
    while ((double)rs_own_ns(peers->owns[typical]) < median_ns ||
           (double)rs_own_ns(peers->owns[typical]) > median_ns)
        typical++;
    for (size_t i = 0; i < peers->count; i++) {
        const struct rs_lap *lap = &peers->laps->list.items[peers->indices[i]];

        scale_blocks(&peers->laps->blocks.items[lap->first_block + (block == SIZE_MAX ? 0 : block)],
                     block == SIZE_MAX ? lap->block_count : 1, peers->owns[i], peers->owns[typical],
                     !lap->is_lead_in);
    }
    return rs_own_ns(peers->owns[typical]);
}

/* Where peers do the same work in other blocks, the medians add up to less than any of them does.
 * Returns the time that is put back. */
static double keep_least_work(const struct peers *peers)
{
    const struct rs_lap *laps = peers->laps->list.items, *first = &laps[peers->indices[0]];
    struct rs_block *blocks = peers->laps->blocks.items;
    double least_ns = INFINITY, ideal_ns = 0;

    for (size_t i = 0; i < peers->count; i++)
        least_ns = fmin(least_ns, (double)laps[peers->indices[i]].own.busy_ns);
    for (size_t i = first->first_block; i < first->first_block + first->block_count; i++)
        ideal_ns += (double)blocks[i].own.busy_ns * blocks[i].busy_scale;
    if (!(ideal_ns > 0 && ideal_ns < least_ns))
        return 0;
    for (size_t i = 0; i < peers->count; i++)
        for (size_t block = 0; block < first->block_count; block++)
            blocks[laps[peers->indices[i]].first_block + block].busy_scale *= least_ns / ideal_ns;
    return least_ns - ideal_ns;
}

/* Block by block where all peers have the same blocks. Returns a lap's ideal time. */
static double level_peers(const struct peers *peers)
{
    const struct rs_lap *first = &peers->laps->list.items[peers->indices[0]];
    double total_ns = 0;

    for (size_t i = 1; i < peers->count; i++) {
        const struct rs_lap *lap = &peers->laps->list.items[peers->indices[i]];

        if (lap->shape != first->shape || lap->block_count != first->block_count)
            return (double)level(peers, SIZE_MAX);
    }
    for (size_t block = 0; block < first->block_count; block++)
        total_ns += (double)level(peers, block);
    return total_ns + keep_least_work(peers);
}

static bool is_logged(const struct rs_laps *laps, const struct rs_lap *lap)
{
    return laps->skeleton->members[lap->member].flags & RS_MEMBER_IS_LOG;
}

/* Every stage gets the mean of the stages' times. */
static void balance_stages(struct rs_laps *laps, const double *stage_ns, struct rs_arena *arena)
{
    double *sums_ns = RS_NEW(arena, double, laps->turn_count);
    double *stages = RS_NEW(arena, double, laps->turn_count);

    for (int pass = 0; sums_ns && stages && pass < 2; pass++) {
        for (size_t i = 0; i < laps->by_peers.count; i++) {
            const uint32_t *indices = rs_bucket_items(&laps->by_peers, i);
            const struct rs_lap *first = &laps->list.items[indices[0]];

            if (stage_ns[i] <= 0 || laps->skeleton->members[first->member].stage == RS_NONE)
                continue;
            sums_ns[first->turn] += pass == 0 ? stage_ns[i] : 0;
            stages[first->turn] += pass == 0;
            for (size_t j = 0; pass == 1 && j < rs_bucket_size(&laps->by_peers, i); j++) {
                const struct rs_lap *lap = &laps->list.items[indices[j]];
                double scale = sums_ns[first->turn] / stages[first->turn] / stage_ns[i];

                for (size_t block = 0; block < lap->block_count; block++) {
                    laps->blocks.items[lap->first_block + block].busy_scale *= scale;
                    laps->blocks.items[lap->first_block + block].idle_scale *= scale;
                }
            }
        }
    }
}

void rs_laps_idealise(struct rs_laps *laps, struct rs_arena *arena)
{
    double *stage_ns = RS_NEW(arena, double, laps->by_peers.count);
    struct peers peers = {laps};
    size_t most = 0;

    for (size_t i = 0; i < laps->by_peers.count; i++)
        most =
            rs_bucket_size(&laps->by_peers, i) > most ? rs_bucket_size(&laps->by_peers, i) : most;
    peers.values = RS_NEW(arena, double, most);
    peers.owns = RS_NEW(arena, struct rs_own, most);
    if (!stage_ns || !peers.values || !peers.owns)
        return;
    for (size_t i = 0; i < laps->by_peers.count; i++) {
        peers.indices = rs_bucket_items(&laps->by_peers, i);
        peers.count = rs_bucket_size(&laps->by_peers, i);
        if (!is_logged(laps, &laps->list.items[peers.indices[0]]))
            stage_ns[i] = level_peers(&peers);
    }
    if (laps->skeleton->stages > 1)
        balance_stages(laps, stage_ns, arena);
    idealise_logs(laps, arena);
}

/* ---- Transfers ---- */

static bool spans_hosts(const struct rs_skeleton *skeleton, const struct rs_channel *channel)
{
    const char *host = skeleton->members[channel->members[0]].host;

    for (size_t i = 1; host && i < channel->member_count; i++)
        if (skeleton->members[channel->members[i]].host &&
            strcmp(skeleton->members[channel->members[i]].host, host) != 0)
            return true;
    return false;
}

/* Transfers of one class should take equally long. Without a size, only a log's name says so. */
static uint32_t *classify(const struct rs_skeleton *skeleton, struct rs_arena *arena, size_t *count)
{
    uint32_t *class_of = RS_NEW(arena, uint32_t, skeleton->node_count);
    uint64_t *keys = RS_NEW(arena, uint64_t, skeleton->channel_count);
    struct rs_numbering classes = {0};

    if (!class_of || !keys)
        return NULL;
    for (size_t i = 0; i < skeleton->channel_count; i++) {
        const struct rs_channel *channel = &skeleton->channels[i];

        keys[i] = rs_key_join(rs_key_join(channel->class_key + 1, channel->size),
                              2 * (int64_t)channel->kind + spans_hosts(skeleton, channel));
    }
    for (size_t i = 0; i < skeleton->node_count; i++) {
        const struct rs_node *node = &skeleton->nodes[i];
        bool has_class = node->instance != RS_NO_BUCKET && node->op != RS_OP_OTHER &&
                         (node->bytes != RS_UNKNOWN || node->op == RS_OP_BARRIER ||
                          skeleton->members[node->member].flags & RS_MEMBER_IS_LOG);
        int64_t manner =
            node->op << 16 | (node->flags & (RS_NODE_LEAVES_EARLY | RS_NODE_WAITS_APART));

        class_of[i] =
            has_class
                ? rs_numbering_take(
                      &classes, rs_key_join(rs_key_join(keys[node->channel], manner), node->bytes))
                : RS_NO_BUCKET;
    }
    *count = classes.keys.count;
    rs_numbering_free(&classes, arena);
    return class_of;
}

/* Whether its transfer is the link's doing, and its size is known to be that of its class. */
static bool measures_a_link(const struct rs_node *node)
{
    bool lingers = (node->flags & (RS_NODE_OVERLAPS | RS_NODE_ON_DEVICE)) == RS_NODE_OVERLAPS;

    if (node->op == RS_OP_RECV)
        return !lingers && (node->wait_ns > 0 || !(node->flags & RS_NODE_WAITS_APART));
    return rs_op_synchronises(node->op) && node->bytes > 0;
}

static void find_slow_channels(const struct rs_skeleton *skeleton, const uint32_t *class_of,
                               struct rs_ideal_transfers *ideal, struct rs_arena *arena)
{
    const double clearly_slower = 1.25, nearly_all = 0.75;
    const double enough_calls = 3;
    struct tally {
        double calls, recorded_ns, ideal_ns, ideal_of_slow_ns;
    } *tallies = RS_NEW(arena, struct tally, skeleton->channel_count);

    for (size_t i = 0; tallies && i < skeleton->node_count; i++) {
        const struct rs_node *node = &skeleton->nodes[i];

        if (class_of[i] == RS_NO_BUCKET || !measures_a_link(node))
            continue;

        struct tally *tally = &tallies[node->channel];
        tally->calls +=
            node->op == RS_OP_RECV ? 1 : 1.0 / skeleton->channels[node->channel].member_count;
        tally->recorded_ns += (double)node->transfer_ns;
        tally->ideal_ns += ideal->time_ns[i];
        if ((double)node->transfer_ns > clearly_slower * ideal->time_ns[i])
            tally->ideal_of_slow_ns += ideal->time_ns[i];
    }
    for (size_t i = 0; tallies && i < skeleton->channel_count; i++) {
        struct tally tally = tallies[i];

        ideal->slowness[i] = tally.ideal_ns > 0 ? tally.recorded_ns / tally.ideal_ns : NAN;
        /* Waiting for an absent member would look like a slow link. */
        ideal->is_slow[i] = tally.calls > enough_calls - 0.5 &&
                            tally.ideal_of_slow_ns > nearly_all * tally.ideal_ns &&
                            skeleton->channels[i].member_count == skeleton->channels[i].size;
    }
}

struct rs_ideal_transfers rs_transfers_idealise(const struct rs_skeleton *skeleton,
                                                struct rs_arena *arena)
{
    struct rs_ideal_transfers ideal = {RS_NEW(arena, double, skeleton->node_count),
                                       RS_NEW(arena, bool, skeleton->channel_count),
                                       RS_NEW(arena, double, skeleton->channel_count)};
    struct rs_arena scratch = {0};
    size_t class_count = 0;
    const uint32_t *class_of = classify(skeleton, &scratch, &class_count);
    struct rs_buckets classes =
        rs_buckets_make(class_of, skeleton->node_count, class_count, &scratch);
    double *values = RS_NEW(&scratch, double, skeleton->node_count);

    arena->failed |= scratch.failed;
    if (class_of && values && ideal.time_ns && !arena->failed) {
        for (size_t i = 0; i < skeleton->node_count; i++)
            ideal.time_ns[i] = (double)rs_max(skeleton->nodes[i].transfer_ns, 0);
        for (size_t class = 0; class < classes.count; class ++) {
            const uint32_t *nodes = rs_bucket_items(&classes, class);
            size_t count = rs_bucket_size(&classes, class);

            for (size_t i = 0; i < count; i++)
                values[i] = ideal.time_ns[nodes[i]];

            double median_ns = rs_median(values, count);
            for (size_t i = 0; i < count; i++)
                ideal.time_ns[nodes[i]] = median_ns;
        }
        find_slow_channels(skeleton, class_of, &ideal, arena);
    }
    rs_arena_free(&scratch);
    return ideal;
}
