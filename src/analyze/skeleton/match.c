/* analyze/skeleton/match.c: finds which nodes are one collective or message. */
#include "analyze/skeleton/assembly.h"

enum {
    CALLS_A_PAIR_MAX = 4,
    LEADERS_MAX = 16
};

struct matching {
    struct rs_skeleton *skeleton;
    uint32_t instance_count;
    rs_keys order;
    bool *is_follower; /* for each list of the channel at hand */
};

static void match_numbered(struct matching *matching)
{
    struct rs_skeleton *skeleton = matching->skeleton;
    struct rs_numbering instances = {0};

    for (size_t i = 0; i < skeleton->node_count; i++) {
        struct rs_node *node = &skeleton->nodes[i];

        if (!(node->flags & RS_NODE_NUMBERED) || node->channel == RS_NO_BUCKET)
            continue;

        enum rs_channel_type type = skeleton->channels[node->channel].type;
        uint64_t kind = rs_key_join(rs_key_join(1, node->channel),
                                    type == RS_CHANNEL_GROUP ? node->op : RS_OP_UNKNOWN);

        if (type != RS_CHANNEL_DOUBTFUL)
            node->instance = rs_numbering_take(&instances, rs_key_join(kind, node->sequence));
    }
    matching->instance_count = (uint32_t)instances.keys.count;
    rs_numbering_free(&instances, &skeleton->arena);
}

/* The calls of one member, from `*next` on, in the order in which it asked for them. */
static struct rs_call_list take_list(struct matching *matching, uint32_t *indices, size_t count,
                                     size_t *next)
{
    struct rs_node *nodes = matching->skeleton->nodes;
    struct rs_call_list list = {nodes, indices + *next};

    matching->order.count = 0;
    for (size_t i = *next; i < count && nodes[indices[i]].member == nodes[list.indices[0]].member;
         i++)
        if (RS_PUSH(&matching->order, (struct rs_key){nodes[indices[i]].sequence, 0, indices[i]}))
            list.count++;
    rs_keys_sort(&matching->order);
    for (size_t i = 0; i < list.count; i++)
        indices[(*next)++] = matching->order.items[i].item;
    return list;
}

static const char *host_of(const struct rs_skeleton *skeleton, struct rs_call_list list)
{
    return skeleton->members[list.nodes[list.indices[0]].member].host;
}

typedef RS_VEC(struct rs_call_list) call_lists;

static void unpair(struct rs_call_list list)
{
    for (size_t i = 0; i < list.count; i++)
        list.nodes[list.indices[i]].instance = RS_NO_BUCKET;
}

/* A few pairs among many calls are chance, and are taken back. */
static bool follows(const struct rs_skeleton *skeleton, struct rs_call_list leader,
                    struct rs_call_list other)
{
    const char *host = host_of(skeleton, leader), *other_host = host_of(skeleton, other);
    size_t paired = 0;

    rs_calls_line_up(leader, other, host && other_host && strcmp(host, other_host) == 0);
    for (size_t i = 0; i < other.count; i++)
        paired += other.nodes[other.indices[i]].instance != RS_NO_BUCKET;
    if (paired * CALLS_A_PAIR_MAX >= other.count)
        return true;
    unpair(other);
    return false;
}

/* From one pair to the next, on average. */
struct wobble {
    double change_ns;  /* in the distance between the two ends */
    double shorter_ns; /* of the two calls */
};

static struct wobble wobble_of(struct rs_call_list leader, struct rs_call_list other)
{
    uint32_t first = leader.nodes[leader.indices[0]].instance;
    struct wobble sums = {0};
    double pairs = 0, last_ns = 0;

    for (size_t i = 0; i < other.count; i++) {
        const struct rs_node *b = &other.nodes[other.indices[i]];

        if (b->instance == RS_NO_BUCKET || !rs_op_synchronises(b->op))
            continue;

        const struct rs_node *a = &leader.nodes[leader.indices[b->instance - first]];
        double distance_ns = (double)(b->end_ns - a->end_ns);

        sums.change_ns += pairs++ > 0 ? fabs(distance_ns - last_ns) : 0;
        sums.shorter_ns += (double)rs_min(a->end_ns - a->start_ns, b->end_ns - b->start_ns);
        last_ns = distance_ns;
    }
    return pairs > 2 ? (struct wobble){sums.change_ns / (pairs - 1), sums.shorter_ns / pairs}
                     : (struct wobble){NAN, NAN};
}

/* Groups that run side by side make the same calls at nearly the same times. But only true partners
 * end them together, so those that do so far less than the best are taken back. */
static void drop_bystanders(struct rs_call_list leader, const call_lists *lists, bool *is_follower)
{
    const double times_the_best = 4, part_of_the_call = 0.05;
    double best_ns = INFINITY;

    for (size_t i = 0; i < lists->count; i++)
        if (is_follower[i])
            best_ns = fmin(best_ns, wobble_of(leader, lists->items[i]).change_ns);
    for (size_t i = 0; i < lists->count; i++) {
        struct wobble wobble =
            is_follower[i] ? wobble_of(leader, lists->items[i]) : (struct wobble){0};

        if (wobble.change_ns > times_the_best * best_ns &&
            wobble.change_ns > part_of_the_call * wobble.shorter_ns &&
            2 * wobble.change_ns > RS_JITTER_NS) {
            unpair(lists->items[i]);
            is_follower[i] = false;
        }
    }
}

/* Lines up all with the one that has the most calls, and keeps those that do not follow it. Returns
 * whether any did. */
static bool match_with_longest(struct matching *matching, const struct rs_channel *channel,
                               call_lists *lists)
{
    const struct rs_skeleton *skeleton = matching->skeleton;
    size_t longest = 0, count = lists->count;

    for (size_t i = 1; i < count; i++)
        longest = lists->items[i].count > lists->items[longest].count ? i : longest;

    struct rs_call_list leader = lists->items[longest];
    for (size_t i = 0; i < leader.count; i++)
        leader.nodes[leader.indices[i]].instance = matching->instance_count++;
    for (size_t i = 0; i < count; i++)
        matching->is_follower[i] = i != longest && follows(skeleton, leader, lists->items[i]);
    /* On a host, calls end whenever the scheduler lets them. */
    if (channel->type == RS_CHANNEL_GROUP && !channel->group &&
        skeleton->members[channel->members[0]].flags & (RS_MEMBER_ON_DEVICE | RS_MEMBER_IS_LOG))
        drop_bystanders(leader, lists, matching->is_follower);
    lists->count = 0;
    for (size_t i = 0; i < count; i++)
        if (i != longest && !matching->is_follower[i])
            lists->items[lists->count++] = lists->items[i];
    return lists->count + 1 < count;
}

static void match_in_order(struct matching *matching, struct rs_channel *channel, uint32_t *indices,
                           size_t count)
{
    call_lists lists = {0};
    size_t parties = 0;

    for (size_t next = 0; next < count && !matching->order.failed && !lists.failed;) {
        struct rs_call_list list = take_list(matching, indices, count, &next);

        if (list.count > 0)
            RS_PUSH(&lists, list);
    }
    for (size_t i = 0; i < LEADERS_MAX && lists.count > 0; i++)
        parties += match_with_longest(matching, channel, &lists);
    /* Calls that name no group were taken for the whole job's, but are those of several groups. */
    if (parties > 1 && !channel->group) {
        channel->size = RS_UNKNOWN;
        channel->kind = RS_GROUP_OTHER;
        matching->skeleton->has_inferred_groups = true;
    }
    matching->order.failed |= lists.failed;
    RS_VEC_FREE(&lists);
}

void rs_skeleton_index_instances(struct rs_skeleton *skeleton, size_t count)
{
    struct rs_arena scratch = {0};
    uint32_t *sizes = RS_NEW(&scratch, uint32_t, count),
             *numbers = RS_NEW(&scratch, uint32_t, count);
    uint32_t *instance_of = RS_NEW(&scratch, uint32_t, skeleton->node_count);
    uint32_t kept = 0;

    for (size_t i = 0; !scratch.failed && i < skeleton->node_count; i++)
        if ((instance_of[i] = skeleton->nodes[i].instance) != RS_NO_BUCKET)
            sizes[instance_of[i]]++;
    for (size_t i = 0; !scratch.failed && i < skeleton->node_count; i++) {
        struct rs_node *node = &skeleton->nodes[i];
        uint32_t instance = instance_of[i];

        if (instance == RS_NO_BUCKET)
            continue;
        if (!numbers[instance] &&
            (sizes[instance] > 1 || skeleton->channels[node->channel].size == 1))
            numbers[instance] = ++kept;
        instance_of[i] = node->instance = numbers[instance] - 1;
    }
    if (!scratch.failed)
        skeleton->by_instance =
            rs_buckets_make(instance_of, skeleton->node_count, kept, &skeleton->arena);
    skeleton->arena.failed |= scratch.failed;
    rs_arena_free(&scratch);
}

void rs_skeleton_match(struct rs_skeleton *skeleton)
{
    struct matching matching = {skeleton};
    struct rs_arena scratch = {0};
    uint32_t *channel_of = RS_NEW(&scratch, uint32_t, skeleton->node_count);

    matching.is_follower = RS_NEW(&scratch, bool, skeleton->member_count);
    match_numbered(&matching);
    for (size_t i = 0; channel_of && i < skeleton->node_count; i++)
        channel_of[i] =
            skeleton->nodes[i].flags & RS_NODE_NUMBERED ? RS_NO_BUCKET : skeleton->nodes[i].channel;

    struct rs_buckets unnumbered =
        rs_buckets_make(channel_of, skeleton->node_count, skeleton->channel_count, &scratch);
    for (size_t i = 0; matching.is_follower && i < unnumbered.count; i++)
        if (skeleton->channels[i].type != RS_CHANNEL_DOUBTFUL)
            match_in_order(&matching, &skeleton->channels[i], rs_bucket_items(&unnumbered, i),
                           rs_bucket_size(&unnumbered, i));
    rs_skeleton_match_neighbours(skeleton, &matching.instance_count);
    skeleton->arena.failed |= scratch.failed || matching.order.failed;
    RS_VEC_FREE(&matching.order);
    rs_arena_free(&scratch);
    rs_skeleton_index_instances(skeleton, matching.instance_count);
}
