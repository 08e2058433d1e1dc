/* run/schedule.c: orders analyses, maps ranks into partial tables, and merges those. */
#include "run/schedule.h"

#include "job/outline.h"
#include "job/sample.h"

#include <assert.h>

size_t rs_schedule_position(const struct rs_schedule *schedule, const struct rs_analysis *analysis)
{
    size_t i = 0;

    while (i < schedule->count && schedule->analyses[i] != analysis)
        i++;
    return i;
}

enum rs_status rs_schedule_add(struct rs_schedule *schedule, const struct rs_analysis *analysis,
                               struct rs_error *error)
{
    enum rs_status status = RS_OK;

    if (rs_schedule_position(schedule, analysis) < schedule->count)
        return RS_OK;
    for (size_t i = 0; i < RS_USES_MAX && analysis->uses[i] && status == RS_OK; i++)
        status = rs_schedule_add(schedule, analysis->uses[i], error);
    assert(schedule->count < RS_SCHEDULED_MAX);
    schedule->analyses[schedule->count++] = analysis;
    schedule->needs |= analysis->needs;
    if (status == RS_OK && analysis->prepare)
        status = analysis->prepare(schedule->settings, error, &schedule->needs);
    return status;
}

size_t rs_schedule_partials(const struct rs_schedule *schedule, size_t position)
{
    size_t count = 0;

    while (count < RS_PARTIALS_MAX && schedule->analyses[position]->partials[count])
        count++;
    return count;
}

void rs_schedule_free(struct rs_schedule *schedule)
{
    for (size_t i = 0; schedule->mappings && i < schedule->workers * schedule->count; i++)
        for (size_t j = 0; j < RS_PARTIALS_MAX; j++)
            rs_table_destroy(schedule->mappings[i].partials[j]);
    free(schedule->mappings);
    schedule->mappings = NULL;
}

enum rs_status rs_schedule_start(struct rs_schedule *schedule, struct rs_error *error)
{
    size_t count = schedule->workers * schedule->count;

    rs_schedule_free(schedule);
    schedule->mappings = calloc(count + 1, sizeof *schedule->mappings);
    if (!schedule->mappings)
        return rs_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        const struct rs_analysis *analysis = schedule->analyses[i % schedule->count];

        schedule->mappings[i].settings = schedule->settings;
        for (size_t j = 0; j < RS_PARTIALS_MAX && analysis->partials[j]; j++)
            if (!(schedule->mappings[i].partials[j] = rs_table_create(analysis->partials[j])))
                return rs_fail_memory(error);
    }
    return RS_OK;
}

enum selection {
    OF_RANK = 1,
    OF_JOB = 2
};

static enum selection selection_of(const struct rs_analysis *analysis)
{
    return (analysis->needs & RS_OUTLINE_NEEDS) == RS_OUTLINE_NEEDS ||
                   analysis->needs & RS_FACET_WINDOWS
               ? OF_JOB
               : OF_RANK;
}

static enum rs_status map_some(const struct rs_schedule *schedule, size_t worker,
                               unsigned selections, const struct rs_rank *rank,
                               struct rs_messages *warnings, struct rs_error *error)
{
    struct rs_shared shared = {0};
    enum rs_status status = RS_OK;

    for (size_t i = 0; i < schedule->count && status == RS_OK; i++) {
        struct rs_mapping *mapping = &schedule->mappings[worker * schedule->count + i];

        mapping->warnings = warnings;
        mapping->shared = &shared;
        if (schedule->analyses[i]->map && selection_of(schedule->analyses[i]) & selections)
            status = schedule->analyses[i]->map(rank, mapping, error);
        mapping->shared = NULL;
    }
    if (shared.value)
        shared.destroy(shared.value);
    return status;
}

static enum rs_status map_rank(void *context, size_t worker, struct rs_rank *rank,
                               struct rs_messages *warnings, struct rs_error *error)
{
    return map_some(context, worker, OF_RANK | OF_JOB, rank, warnings, error);
}

enum rs_status rs_schedule_map_sample(const struct rs_schedule *schedule, size_t worker,
                                      struct rs_rank *rank, int64_t ranks,
                                      struct rs_messages *warnings, struct rs_error *error)
{
    enum rs_status status = map_some(schedule, worker, OF_RANK, rank, warnings, error);

    if (status != RS_OK)
        return status;
    rs_sample_take(rank, ranks);
    return rs_rank_failed(rank) ? rs_fail_memory(error)
                                : map_some(schedule, worker, OF_JOB, rank, warnings, error);
}

struct rs_pass rs_schedule_pass(struct rs_schedule *schedule)
{
    return (struct rs_pass){schedule->needs, false, map_rank, schedule, schedule};
}

void rs_schedule_merge(struct rs_schedule *schedule)
{
    for (size_t i = schedule->count; i < schedule->workers * schedule->count; i++) {
        const struct rs_analysis *analysis = schedule->analyses[i % schedule->count];
        struct rs_table **merged = schedule->mappings[i % schedule->count].partials;
        struct rs_table **partials = schedule->mappings[i].partials;

        for (size_t j = 0; j < RS_PARTIALS_MAX && partials[j]; j++) {
            (analysis->merge ? analysis->merge : rs_table_merge)(merged[j], partials[j]);
            rs_table_move_blocks(merged[j], partials[j]);
            rs_table_destroy(partials[j]);
            partials[j] = NULL;
        }
    }
}
