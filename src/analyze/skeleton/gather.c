/* analyze/skeleton/gather.c: turns the merged partial tables into members, nodes and channels. */
#include "analyze/pipeline/schedule.h"
#include "analyze/skeleton/assembly.h"
#include "model/phases.h"

static const char *kept(struct rs_skeleton *skeleton, const char *text)
{
    return text ? rs_arena_copy(&skeleton->arena, rs_bytes_of(text)) : NULL;
}

static int32_t small(union rs_cell cell)
{
    return cell.number < 0 ? RS_NONE : (int32_t)cell.number;
}

static void gather_members(struct rs_skeleton *skeleton, struct rs_table *table)
{
    struct rs_numbering heads = {0};

    rs_table_sort(table, "rank");
    skeleton->members = RS_NEW(&skeleton->arena, struct rs_member, table->row_count);
    for (size_t row = 0; skeleton->members && row < table->row_count; row++) {
        struct rs_member member = {
            small(rs_table_get(table, row, "rank")),
            small(rs_table_get(table, row, "stage")),
            small(rs_table_get(table, row, "replica")),
            small(rs_table_get(table, row, "device")),
            (unsigned)rs_table_get(table, row, "flags").number,
            .device_name = kept(skeleton, rs_table_get(table, row, "device_name").text),
            .first_node = skeleton->node_count,
            .node_count = (size_t)rs_table_get(table, row, "nodes").number,
            .first_ns = RS_UNKNOWN,
        };
        int64_t head = rs_table_get(table, row, "pipeline_head").number;

        if (member.replica == RS_NONE && head >= 0)
            member.replica = (int32_t)rs_numbering_take(&heads, (uint64_t)head);
        skeleton->node_count += member.node_count;
        skeleton->members[skeleton->member_count++] = member;
    }
    rs_numbering_free(&heads, &skeleton->arena);
}

static void describe_members(struct rs_skeleton *skeleton, const struct rs_table *ranks,
                             const struct rs_table *pipeline)
{
    skeleton->world_size = RS_UNKNOWN;
    for (size_t row = 0; row < ranks->row_count; row++) {
        uint32_t member = rs_skeleton_member(skeleton, rs_table_get(ranks, row, "rank").number);

        skeleton->world_size =
            rs_max(skeleton->world_size, rs_table_get(ranks, row, "world_size").number);
        if (member == RS_NO_BUCKET)
            continue;
        skeleton->members[member].host = kept(skeleton, rs_table_get(ranks, row, "host").text);
        skeleton->members[member].first_ns = rs_table_get(ranks, row, "start_ns").number;
    }
    for (size_t row = 0; row < pipeline->row_count; row++) {
        uint32_t member = rs_skeleton_member(skeleton, rs_table_get(pipeline, row, "rank").number);

        if (member == RS_NO_BUCKET || (skeleton->members[member].stage != RS_NONE &&
                                       skeleton->members[member].replica != RS_NONE))
            continue;
        skeleton->members[member].stage = small(rs_table_get(pipeline, row, "stage"));
        skeleton->members[member].replica = small(rs_table_get(pipeline, row, "replica"));
    }
}

/* Tells apart the pipelines that run side by side in one replica: a member's position among those
 * of its stage and replica. */
static uint32_t *find_seats(struct rs_skeleton *skeleton, struct rs_arena *scratch)
{
    uint32_t *seats = RS_NEW(scratch, uint32_t, skeleton->member_count);
    uint32_t *taken = RS_NEW(scratch, uint32_t, skeleton->member_count);
    struct rs_numbering places = {0};

    for (size_t i = 0; seats && taken && i < skeleton->member_count; i++) {
        uint32_t place =
            rs_numbering_take(&places, rs_key_join(rs_key_join(1, skeleton->members[i].stage),
                                                   skeleton->members[i].replica));

        seats[i] = place == RS_NO_BUCKET ? 0 : taken[place]++;
    }
    rs_numbering_free(&places, scratch);
    return seats;
}

/* A pipeline's channel is a replica, a seat, a direction and the stage that sends. */
static uint64_t pipeline_key(const struct rs_member *member, uint32_t seat, enum rs_action action,
                             int64_t ring)
{
    bool is_forward = action == RS_ACTION_SEND_FORWARD || action == RS_ACTION_RECV_FORWARD;
    int64_t sender = member->stage + (!rs_action_receives(action) ? 0 : is_forward ? ring - 1 : 1);

    return rs_key_join(
        rs_key_join(rs_key_join(rs_key_join(2, member->replica), seat), sender % ring), is_forward);
}

static struct rs_channel channel_of(struct rs_skeleton *skeleton, const union rs_cell *end,
                                    bool is_placed)
{
    struct rs_channel channel = {
        (enum rs_channel_type)end[RS_END_TYPE].number,
        RS_GROUP_OTHER,
        kept(skeleton, end[RS_END_GROUP].text),
        kept(skeleton, end[RS_END_DESCRIPTION].text),
        (uint64_t)end[RS_END_CLASS].number,
        end[RS_END_SIZE].number,
    };
    bool is_pair = channel.size == 2 || (channel.size == RS_UNKNOWN && skeleton->member_count == 2);

    if (end[RS_END_ACTION].number != RS_ACTION_NONE)
        channel.kind = RS_GROUP_PIPELINE;
    if (!is_placed || (channel.type == RS_CHANNEL_BATCHES && !is_pair))
        channel.type = RS_CHANNEL_DOUBTFUL;
    return channel;
}

/* Fills, for each row of the ends, its member and its channel. */
static void gather_channels(struct rs_skeleton *skeleton, struct rs_finishing *finishing,
                            uint32_t *member_of, uint32_t *channel_of_end)
{
    const struct rs_table *ends = finishing->partials[RS_SKELETON_ENDS];
    const uint32_t *seats = find_seats(skeleton, finishing->scratch);
    int64_t ring = rs_schedule_ring(rs_result_find(finishing->used[0], "schedule"));
    struct rs_numbering keys = {0};

    skeleton->channels = RS_NEW(&skeleton->arena, struct rs_channel, ends->row_count);
    for (size_t row = 0; seats && skeleton->channels && row < ends->row_count; row++) {
        const union rs_cell *end = rs_table_row(ends, row);
        enum rs_action action = (enum rs_action)end[RS_END_ACTION].number;
        uint32_t member = member_of[row] = rs_skeleton_member(skeleton, end[RS_END_RANK].number);
        bool is_placed =
            action == RS_ACTION_NONE || (ring > 0 && skeleton->members[member].stage != RS_NONE);

        channel_of_end[row] = rs_numbering_take(
            &keys, action != RS_ACTION_NONE && is_placed
                       ? pipeline_key(&skeleton->members[member], seats[member], action, ring)
                       : (uint64_t)end[RS_END_KEY].number);
        if (channel_of_end[row] == skeleton->channel_count)
            skeleton->channels[skeleton->channel_count++] = channel_of(skeleton, end, is_placed);
    }
    rs_numbering_free(&keys, &skeleton->arena);
}

static void list_channel_members(struct rs_skeleton *skeleton, const uint32_t *member_of,
                                 const uint32_t *channel_of_end, size_t end_count)
{
    struct rs_buckets ends =
        rs_buckets_make(channel_of_end, end_count, skeleton->channel_count, &skeleton->arena);
    const struct rs_member *last = &skeleton->members[skeleton->member_count - 1];
    /* With nothing said of the job's size, ranks 0 to n - 1 are taken for all of it. */
    bool is_whole = skeleton->world_size == RS_UNKNOWN
                        ? (size_t)last->rank + 1 == skeleton->member_count
                        : (size_t)skeleton->world_size == skeleton->member_count;

    for (size_t i = 0; i < ends.count; i++) {
        struct rs_channel *channel = &skeleton->channels[i];

        channel->members = rs_bucket_items(&ends, i);
        for (size_t j = 0; j < rs_bucket_size(&ends, i); j++) {
            uint32_t member = member_of[channel->members[j]];

            if (channel->member_count == 0 || channel->members[channel->member_count - 1] != member)
                channel->members[channel->member_count++] = member;
        }
        if (channel->size == RS_UNKNOWN && channel->type != RS_CHANNEL_DOUBTFUL &&
            (is_whole || channel->class_key) && channel->member_count > 1)
            channel->size = channel->member_count;
    }
}

static void gather_nodes(struct rs_skeleton *skeleton, const struct rs_table *table,
                         const struct rs_buckets *ends_by_member, const uint32_t *channel_of_end)
{
    uint32_t member = 0;

    skeleton->nodes = RS_NEW(&skeleton->arena, struct rs_node, skeleton->node_count);
    for (size_t row = 0; skeleton->nodes && row < table->row_count; row++) {
        int64_t rank;
        size_t position;
        struct rs_node node = rs_node_load(rs_table_row(table, row), &rank, &position);

        if (skeleton->members[member].rank != rank)
            member = rs_skeleton_member(skeleton, rank);
        node.member = member;
        if (node.channel != RS_NO_BUCKET)
            node.channel = channel_of_end[ends_by_member->first[member] + node.channel];
        skeleton->nodes[skeleton->members[member].first_node + position] = node;
    }
}

void rs_skeleton_gather(struct rs_skeleton *skeleton, struct rs_finishing *finishing)
{
    struct rs_table *ends = finishing->partials[RS_SKELETON_ENDS];
    uint32_t *member_of = RS_NEW(finishing->scratch, uint32_t, ends->row_count);
    uint32_t *channel_of_end = RS_NEW(finishing->scratch, uint32_t, ends->row_count);

    gather_members(skeleton, finishing->partials[RS_SKELETON_MEMBERS]);
    skeleton->arena.failed |= !member_of || !channel_of_end || skeleton->node_count >= UINT32_MAX;
    if (skeleton->arena.failed || skeleton->member_count == 0)
        return;
    describe_members(skeleton, finishing->ranks, finishing->used[0]->tables.items[0]);
    rs_table_sort(ends, "rank,number");
    gather_channels(skeleton, finishing, member_of, channel_of_end);

    struct rs_buckets ends_by_member =
        rs_buckets_make(member_of, ends->row_count, skeleton->member_count, finishing->scratch);
    skeleton->arena.failed |= finishing->scratch->failed;
    if (skeleton->arena.failed)
        return;
    list_channel_members(skeleton, member_of, channel_of_end, ends->row_count);
    gather_nodes(skeleton, finishing->partials[RS_SKELETON_NODES], &ends_by_member, channel_of_end);
    rs_table_destroy(finishing->partials[RS_SKELETON_NODES]);
    finishing->partials[RS_SKELETON_NODES] = NULL;
}
