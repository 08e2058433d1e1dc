/* job/gather.c: turns the merged partial tables into members, calls and channels. */
#include "job/assembly.h"
#include "model/phases.h"

#include <malloc.h>

static const char *kept(struct rs_job_model *job, const char *text)
{
    return text ? rs_arena_copy(&job->arena, rs_bytes_of(text)) : NULL;
}

static int32_t small(union rs_cell cell)
{
    return cell.number < 0 ? RS_NONE : (int32_t)cell.number;
}

static void gather_members(struct rs_job_model *job, struct rs_table *table)
{
    struct rs_numbering heads = {0};

    rs_table_sort(table, "rank");
    job->members = RS_NEW(&job->arena, struct rs_member, table->row_count);
    for (size_t row = 0; job->members && row < table->row_count; row++) {
        struct rs_member member = {
            small(rs_table_get(table, row, "rank")),
            small(rs_table_get(table, row, "stage")),
            small(rs_table_get(table, row, "replica")),
            small(rs_table_get(table, row, "device")),
            (unsigned)rs_table_get(table, row, "shows").number,
            .device_name = kept(job, rs_table_get(table, row, "device_name").text),
            .slack_ns = rs_table_get(table, row, "slack_ns").number,
            .opaque_ns = rs_table_get(table, row, "opaque_ns").number,
            .untraced_ns = rs_table_get(table, row, "untraced_ns").number,
            .arrivals = {rs_table_get(table, row, "timed_calls").number,
                         rs_table_get(table, row, "last_calls").number,
                         rs_table_get(table, row, "late_ns").number,
                         rs_table_get(table, row, "span_ns").number},
            .first_ns = RS_UNKNOWN,
        };
        int64_t head = rs_table_get(table, row, "pipeline_head").number;

        job->rounding_ns = rs_max(job->rounding_ns, rs_table_get(table, row, "rounding_ns").number);
        member.states_replica = member.replica != RS_NONE;
        if (member.replica == RS_NONE && head >= 0)
            member.replica = (int32_t)rs_numbering_take(&heads, (uint64_t)head);
        job->members[job->member_count++] = member;
    }
    if (table->row_count > 0)
        job->counted = (struct rs_interval){rs_table_get(table, 0, "counted_from_ns").number,
                                            rs_table_get(table, 0, "counted_to_ns").number};
    rs_numbering_free(&heads, &job->arena);
}

static void describe_members(struct rs_job_model *job, const struct rs_table *ranks)
{
    job->world_size = RS_UNKNOWN;
    for (size_t row = 0; row < ranks->row_count; row++) {
        uint32_t member = rs_job_model_member(job, rs_table_get(ranks, row, "rank").number);

        job->world_size = rs_max(job->world_size, rs_table_get(ranks, row, "world_size").number);
        if (member == RS_NO_BUCKET)
            continue;
        job->members[member].host = kept(job, rs_table_get(ranks, row, "host").text);
        job->members[member].first_ns = rs_table_get(ranks, row, "start_ns").number;
    }
}

/* Tells apart the pipelines that run side by side in one replica: a member's position among those
 * of its stage and replica. */
static uint32_t *find_positions(struct rs_job_model *job, struct rs_arena *scratch)
{
    uint32_t *positions = RS_NEW(scratch, uint32_t, job->member_count);
    uint32_t *taken = RS_NEW(scratch, uint32_t, job->member_count);
    struct rs_numbering places = {0};

    for (size_t i = 0; positions && taken && i < job->member_count; i++) {
        uint32_t place = rs_numbering_take(
            &places, rs_key_join(rs_key_join(1, job->members[i].stage), job->members[i].replica));

        positions[i] = place == RS_NO_BUCKET ? 0 : taken[place]++;
    }
    rs_numbering_free(&places, scratch);
    return positions;
}

/* A pipeline's channel is a replica, a position, a direction and the stage that sends. */
static uint64_t pipeline_key(const struct rs_member *member, uint32_t position,
                             enum rs_action action, int64_t ring)
{
    bool is_forward = action == RS_ACTION_SEND_FORWARD || action == RS_ACTION_RECV_FORWARD;
    int64_t sender = member->stage + (!rs_action_receives(action) ? 0 : is_forward ? ring - 1 : 1);

    return rs_key_join(
        rs_key_join(rs_key_join(rs_key_join(2, member->replica), position), sender % ring),
        is_forward);
}

static struct rs_channel channel_of(struct rs_job_model *job, const union rs_cell *end,
                                    bool is_placed)
{
    struct rs_channel channel = {
        (enum rs_channel_type)end[RS_END_TYPE].number,
        (enum rs_group_kind)end[RS_END_KIND].number,
        kept(job, end[RS_END_GROUP].text),
        kept(job, end[RS_END_DESCRIPTION].text),
        (uint64_t)end[RS_END_LABEL].number,
        end[RS_END_SIZE].number,
    };
    bool is_pair = channel.size == 2 || (channel.size == RS_UNKNOWN && job->member_count == 2);

    if (end[RS_END_ACTION].number != RS_ACTION_NONE)
        channel.kind = RS_GROUP_PIPELINE;
    if (!is_placed || job->rounding_ns > 0 || (channel.type == RS_CHANNEL_BATCHES && !is_pair))
        channel.type = RS_CHANNEL_DOUBTFUL;
    return channel;
}

/* How many stages a message goes round; 0 if its way is not known. A zero-bubble schedule with
 * virtual stages may run down the ranks and up again. */
static int64_t ring_of(const struct rs_job_model *job)
{
    const struct rs_job_pipeline *pipeline = &job->pipeline;

    if (pipeline->layout.count == 0 ||
        (pipeline->schedule.chunks > 1 && strcmp(pipeline->schedule.name, "zero-bubble") == 0))
        return 0;
    return pipeline->layout.stages > 0 ? pipeline->layout.stages : INT32_MAX;
}

/* Fills, for each row of the ends, its member and its channel. */
static void gather_channels(struct rs_job_model *job, struct rs_finishing *finishing,
                            uint32_t *member_of, uint32_t *channel_of_end)
{
    const struct rs_table *ends = finishing->partials[RS_JOB_ENDS];
    const uint32_t *positions = find_positions(job, finishing->scratch);
    int64_t ring = ring_of(job);
    struct rs_numbering keys = {0};

    job->channels = RS_NEW(&job->arena, struct rs_channel, ends->row_count);
    for (size_t row = 0; positions && job->channels && row < ends->row_count; row++) {
        const union rs_cell *end = rs_table_row(ends, row);
        enum rs_action action = (enum rs_action)end[RS_END_ACTION].number;
        uint32_t member = member_of[row] = rs_job_model_member(job, end[RS_END_RANK].number);
        bool is_placed =
            action == RS_ACTION_NONE || (ring > 0 && job->members[member].stage != RS_NONE);

        channel_of_end[row] = rs_numbering_take(
            &keys, action != RS_ACTION_NONE && is_placed
                       ? pipeline_key(&job->members[member], positions[member], action, ring)
                       : (uint64_t)end[RS_END_KEY].number);
        if (channel_of_end[row] == job->channel_count)
            job->channels[job->channel_count++] = channel_of(job, end, is_placed);
    }
    rs_numbering_free(&keys, &job->arena);
}

static void list_channel_members(struct rs_job_model *job, const uint32_t *member_of,
                                 const uint32_t *channel_of_end, size_t end_count)
{
    struct rs_buckets ends =
        rs_buckets_make(channel_of_end, end_count, job->channel_count, &job->arena);
    const struct rs_member *last = &job->members[job->member_count - 1];
    /* With nothing said of the job's size, ranks 0 to n - 1 are taken for all of it. */
    bool is_whole = job->world_size == RS_UNKNOWN ? (size_t)last->rank + 1 == job->member_count
                                                  : (size_t)job->world_size == job->member_count;

    for (size_t i = 0; i < ends.count; i++) {
        struct rs_channel *channel = &job->channels[i];

        channel->members = rs_bucket_items(&ends, i);
        for (size_t j = 0; j < rs_bucket_size(&ends, i); j++) {
            uint32_t member = member_of[channel->members[j]];

            if (channel->member_count == 0 || channel->members[channel->member_count - 1] != member)
                channel->members[channel->member_count++] = member;
        }
        if (channel->size == RS_UNKNOWN && channel->type != RS_CHANNEL_DOUBTFUL &&
            (is_whole || channel->label) && channel->member_count > 1)
            channel->size = channel->member_count;
    }
}

static void gather_steps(struct rs_job_model *job, struct rs_table *table)
{
    rs_table_sort_blocks(table);
    for (size_t i = 0; i < job->member_count; i++) {
        struct rs_table_block block = table->blocks.items[i];
        struct rs_member *member = &job->members[i];

        member->steps = rs_arena_array(&job->arena, block.size, 1);
        if (!member->steps)
            return;
        member->step_count = block.size / sizeof *member->steps;
        memcpy(member->steps, block.data, block.size);
    }
}

static void gather_calls(struct rs_job_model *job, struct rs_table *table,
                         const struct rs_buckets *ends_by_member, const uint32_t *channel_of_end)
{
    /* Freed blocks are given back as we go, or all calls would be held twice. */
    enum {
        CALLS_A_TRIM = 1 << 19
    };
    size_t total = 0, trimmed = 0;

    rs_table_sort_blocks(table);
    for (size_t i = 0; i < job->member_count; i++)
        total += table->blocks.items[i].size / sizeof *job->calls;
    job->arena.failed |= total >= UINT32_MAX;
    job->calls = RS_NEW(&job->arena, struct rs_call, total);
    for (uint32_t i = 0; !job->arena.failed && i < job->member_count; i++) {
        struct rs_table_block *block = &table->blocks.items[i];
        struct rs_call *calls = memcpy(job->calls + job->call_count, block->data, block->size);

        job->members[i].first_call = job->call_count;
        job->call_count += job->members[i].call_count = block->size / sizeof *calls;
        for (size_t j = 0; j < job->members[i].call_count; j++) {
            calls[j].member = i;
            if (calls[j].channel != RS_NO_BUCKET)
                calls[j].channel = channel_of_end[ends_by_member->first[i] + calls[j].channel];
        }
        free(block->data);
        block->data = NULL;
        if (job->call_count - trimmed >= CALLS_A_TRIM) {
            malloc_trim(0);
            trimmed = job->call_count;
        }
    }
}

void rs_job_model_gather_members(struct rs_job_model *job, struct rs_finishing *finishing)
{
    gather_members(job, finishing->partials[RS_JOB_MEMBERS]);
    if (job->arena.failed)
        return;
    describe_members(job, finishing->ranks);
    gather_steps(job, finishing->partials[RS_JOB_STEPS]);
}

void rs_job_model_gather_calls(struct rs_job_model *job, struct rs_finishing *finishing)
{
    struct rs_table *ends = finishing->partials[RS_JOB_ENDS];
    uint32_t *member_of = RS_NEW(finishing->scratch, uint32_t, ends->row_count);
    uint32_t *channel_of_end = RS_NEW(finishing->scratch, uint32_t, ends->row_count);

    job->arena.failed |= !member_of || !channel_of_end;
    if (job->arena.failed)
        return;
    rs_table_sort(ends, "rank,number");
    gather_channels(job, finishing, member_of, channel_of_end);

    struct rs_buckets ends_by_member =
        rs_buckets_make(member_of, ends->row_count, job->member_count, finishing->scratch);
    job->arena.failed |= finishing->scratch->failed;
    if (job->arena.failed)
        return;
    list_channel_members(job, member_of, channel_of_end, ends->row_count);
    gather_calls(job, finishing->partials[RS_JOB_CALLS], &ends_by_member, channel_of_end);
}
