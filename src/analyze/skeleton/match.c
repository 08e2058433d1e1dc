/* analyze/skeleton/match.c: finds which nodes are one collective or message. */
#include "analyze/skeleton/assembly.h"

struct matching {
    struct rs_skeleton *skeleton;
    uint32_t instance_count;
    rs_keys order;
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
        uint64_t kind = rs_hash_int(rs_hash_int(1, node->channel),
                                    type == RS_CHANNEL_GROUP ? node->op : RS_OP_UNKNOWN);

        if (type != RS_CHANNEL_DOUBTFUL)
            node->instance = rs_numbering_take(&instances, rs_hash_int(kind, node->sequence));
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
    for (size_t i = *next; i < count && nodes[indices[i]].member == nodes[list.indices[0]].member; i++)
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

/* Every member is lined up with the one that has the most calls. */
static void match_in_order(struct matching *matching, uint32_t *indices, size_t count)
{
    const struct rs_skeleton *skeleton = matching->skeleton;
    RS_VEC(struct rs_call_list) lists = {0};
    size_t longest = 0;

    for (size_t next = 0; next < count && !matching->order.failed && !lists.failed;) {
        struct rs_call_list list = take_list(matching, indices, count, &next);

        if (list.count > 0 && RS_PUSH(&lists, list) && list.count > lists.items[longest].count)
            longest = lists.count - 1;
    }
    for (size_t i = 0; lists.count > 0 && i < lists.items[longest].count; i++)
        skeleton->nodes[lists.items[longest].indices[i]].instance = matching->instance_count++;
    for (size_t i = 0; i < lists.count; i++) {
        const char *host = host_of(skeleton, lists.items[i]);
        const char *other = host_of(skeleton, lists.items[longest]);

        if (i != longest)
            rs_calls_line_up(lists.items[longest], lists.items[i],
                             host && other && strcmp(host, other) == 0);
    }
    matching->order.failed |= lists.failed;
    RS_VEC_FREE(&lists);
}

void rs_skeleton_index_instances(struct rs_skeleton *skeleton, size_t count)
{
    struct rs_arena scratch = {0};
    uint32_t *sizes = RS_NEW(&scratch, uint32_t, count), *numbers = RS_NEW(&scratch, uint32_t, count);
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
        if (!numbers[instance] && (sizes[instance] > 1 || skeleton->channels[node->channel].size == 1))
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

    match_numbered(&matching);
    for (size_t i = 0; channel_of && i < skeleton->node_count; i++)
        channel_of[i] =
            skeleton->nodes[i].flags & RS_NODE_NUMBERED ? RS_NO_BUCKET : skeleton->nodes[i].channel;

    struct rs_buckets unnumbered =
        rs_buckets_make(channel_of, skeleton->node_count, skeleton->channel_count, &scratch);
    for (size_t i = 0; i < unnumbered.count; i++)
        if (skeleton->channels[i].type != RS_CHANNEL_DOUBTFUL)
            match_in_order(&matching, rs_bucket_items(&unnumbered, i),
                           rs_bucket_size(&unnumbered, i));
    skeleton->arena.failed |= scratch.failed || matching.order.failed;
    RS_VEC_FREE(&matching.order);
    rs_arena_free(&scratch);
    rs_skeleton_index_instances(skeleton, matching.instance_count);
}
