/* job/layout.c: what each group is for, and each member's stage and replica. */
#include "base/sets.h"
#include "job/assembly.h"
#include "job/grid.h"

const char *rs_group_kind_name(enum rs_group_kind kind)
{
    static const char *const names[] = {"tensor", "context", "expert",   "pipeline",
                                        "data",   "world",   "messages", "other"};

    return names[kind];
}

static bool joins_stages(const struct rs_job_model *job, const struct rs_channel *channel)
{
    const struct rs_member *one = &job->members[channel->members[0]];
    const struct rs_member *other = &job->members[channel->members[channel->member_count - 1]];

    return one->stage != RS_NONE && (one == other || one->stage != other->stage);
}

static enum rs_group_kind kind_of(const struct rs_job_model *job, const struct rs_channel *channel,
                                  const struct rs_grid *grid)
{
    enum rs_group_kind kind = channel->kind;
    bool is_group = channel->type == RS_CHANNEL_GROUP;
    int64_t world_size =
        job->world_size != RS_UNKNOWN ? job->world_size : (int64_t)job->member_count;

    if (kind < RS_GROUP_WORLD || channel->type == RS_CHANNEL_DOUBTFUL)
        return kind;
    if (!is_group)
        return joins_stages(job, channel) ? RS_GROUP_PIPELINE : RS_GROUP_MESSAGES;

    enum rs_group_kind by_shape = rs_grid_kind(grid, job, channel);
    return by_shape != RS_GROUP_OTHER    ? by_shape
           : channel->size == world_size ? RS_GROUP_WORLD
                                         : kind;
}

/* A replica is a whole copy of the model: the pipelines that tensor or context groups join. */
static void join_replicas(struct rs_job_model *job, struct rs_arena *scratch)
{
    uint32_t *sets = rs_sets_make(job->member_count, scratch);
    uint32_t *first_of_line = RS_NEW(scratch, uint32_t, job->member_count);
    struct rs_numbering lines = {0}, replicas = {0};
    bool has_slices = false;

    for (size_t i = 0; sets && i < job->channel_count; i++) {
        const struct rs_channel *channel = &job->channels[i];

        for (size_t j = 1; channel->kind <= RS_GROUP_CONTEXT && j < channel->member_count; j++) {
            rs_sets_join(sets, channel->members[0], channel->members[j]);
            has_slices = true;
        }
    }
    for (uint32_t i = 0; has_slices && first_of_line && i < job->member_count; i++) {
        size_t known = lines.keys.count;
        uint32_t line = job->members[i].replica == RS_NONE
                            ? RS_NO_BUCKET
                            : rs_numbering_take(&lines, (uint64_t)job->members[i].replica);

        if (line == known)
            first_of_line[line] = i;
        if (line != RS_NO_BUCKET)
            rs_sets_join(sets, first_of_line[line], i);
    }
    for (uint32_t i = 0; has_slices && i < job->member_count; i++)
        if (!job->members[i].states_replica)
            job->members[i].replica = (int32_t)rs_numbering_take(&replicas, rs_sets_find(sets, i));
    rs_numbering_free(&lines, scratch);
    rs_numbering_free(&replicas, scratch);
}

/* The stated stages take the place of those that the passes suggested. */
static void restate_pipeline(struct rs_job_model *job)
{
    struct rs_job_pipeline *pipeline = &job->pipeline;
    struct rs_pipeline_layout *layout = &pipeline->layout;

    for (size_t i = 0; i < layout->count; i++) {
        const struct rs_member *member =
            &job->members[rs_job_model_member(job, layout->members[i].rank)];

        layout->members[i].stage = rs_max(member->stage, 0);
        layout->members[i].replica = rs_max(member->replica, 0);
        layout->members[i].stages = rs_max(job->stages, 1);
    }
    *layout = (struct rs_pipeline_layout){layout->members, layout->count};
    rs_pipeline_lay_out(layout, &job->arena);
    pipeline->schedule = rs_schedule_name(pipeline->steps, pipeline->step_count, layout->stages);
}

/* One rank that all others exchange messages with, and that none of them bypasses, hands out work.
 */
static void find_coordinator(struct rs_job_model *job, struct rs_arena *scratch)
{
    uint32_t *counts = RS_NEW(scratch, uint32_t, job->member_count), channels = 0;
    size_t connected = 0;

    for (size_t i = 0; counts && i < job->channel_count; i++) {
        const struct rs_channel *channel = &job->channels[i];

        if (channel->kind != RS_GROUP_MESSAGES || channel->member_count != 2)
            continue;
        channels++;
        connected += !counts[channel->members[0]]++ + !counts[channel->members[1]]++;
    }
    /* Of three ranks in a row, the middle one is in every channel too. */
    for (size_t i = 0; counts && connected >= 3 && i < job->member_count; i++)
        job->members[i].only_coordinates = counts[i] == channels && (connected > 3 || i == 0);
}

enum rs_status rs_layout_check(const struct rs_settings *settings, struct rs_error *error)
{
    struct rs_grid grid;

    return rs_grid_parse(rs_settings_text(settings, "layout"), error, &grid);
}

enum rs_status rs_job_model_lay_out(struct rs_job_model *job, struct rs_finishing *finishing,
                                    struct rs_error *error)
{
    struct rs_grid grid;
    enum rs_status status =
        rs_grid_parse(rs_settings_text(finishing->settings, "layout"), error, &grid);

    if (status == RS_OK && grid.count > 0)
        status = rs_grid_fit(&grid, job, &finishing->result->notes, error);
    if (status != RS_OK)
        return status;
    for (size_t i = 0; grid.count > 0 && i < job->member_count; i++)
        rs_grid_place(&grid, &job->members[i]);
    for (size_t i = 0; i < job->channel_count; i++)
        job->channels[i].kind = kind_of(job, &job->channels[i], &grid);
    if (grid.count == 0)
        join_replicas(job, finishing->scratch);
    for (size_t i = 0; i < job->member_count; i++) {
        /* Arrays are indexed by stage. */
        const int32_t stages_max = 1 << 16;

        if (job->members[i].stage >= stages_max) {
            job->members[i].stage = RS_NONE;
            rs_messages_add(&finishing->result->warnings, NULL,
                            "stage numbers from %d on count as not stated", stages_max);
        }
        job->stages = (int32_t)rs_max(job->stages, job->members[i].stage + 1);
        job->replicas = (int32_t)rs_max(job->replicas, job->members[i].replica + 1);
    }
    if (grid.count > 0)
        restate_pipeline(job);
    find_coordinator(job, finishing->scratch);
    return RS_OK;
}
