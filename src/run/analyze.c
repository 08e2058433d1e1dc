/* run/analyze.c: runs an analysis and those it uses: map on each thread, merge, finish. */
#include "run/pass.h"
#include "run/roster.h"

#include <assert.h>

enum {
    ANALYSES_MAX = 32
};

struct schedule {
    const struct rs_settings *settings;
    const struct rs_analysis *analyses[ANALYSES_MAX]; /* each after those it uses */
    size_t count, workers;
    unsigned needs;
    struct rs_mapping *mappings; /* for each worker, one an analysis */
};

static size_t position_of(const struct schedule *schedule, const struct rs_analysis *analysis)
{
    size_t i = 0;

    while (i < schedule->count && schedule->analyses[i] != analysis)
        i++;
    return i;
}

static enum rs_status enlist(struct schedule *schedule, const struct rs_analysis *analysis,
                             struct rs_error *error)
{
    enum rs_status status = RS_OK;

    if (position_of(schedule, analysis) < schedule->count)
        return RS_OK;
    for (size_t i = 0; i < RS_USES_MAX && analysis->uses[i] && status == RS_OK; i++)
        status = enlist(schedule, analysis->uses[i], error);
    assert(schedule->count < ANALYSES_MAX);
    schedule->analyses[schedule->count++] = analysis;
    schedule->needs |= analysis->needs;
    if (status == RS_OK && analysis->prepare)
        status = analysis->prepare(schedule->settings, error, &schedule->needs);
    return status;
}

static void free_partials(struct schedule *schedule)
{
    for (size_t i = 0; schedule->mappings && i < schedule->workers * schedule->count; i++)
        for (size_t j = 0; j < RS_PARTIALS_MAX; j++)
            rs_table_destroy(schedule->mappings[i].partials[j]);
    free(schedule->mappings);
    schedule->mappings = NULL;
}

static enum rs_status create_partials(struct schedule *schedule, struct rs_error *error)
{
    assert(schedule->workers * schedule->count > 0);
    free_partials(schedule);
    schedule->mappings = calloc(schedule->workers * schedule->count, sizeof *schedule->mappings);
    if (!schedule->mappings)
        return rs_fail_memory(error);
    for (size_t i = 0; i < schedule->workers * schedule->count; i++) {
        const struct rs_analysis *analysis = schedule->analyses[i % schedule->count];

        schedule->mappings[i].settings = schedule->settings;
        for (size_t j = 0; j < RS_PARTIALS_MAX && analysis->partials[j]; j++)
            if (!(schedule->mappings[i].partials[j] = rs_table_create(analysis->partials[j])))
                return rs_fail_memory(error);
    }
    return RS_OK;
}

static enum rs_status map_rank(void *context, size_t worker, struct rs_rank *rank,
                               struct rs_messages *warnings, struct rs_error *error)
{
    const struct schedule *schedule = context;
    enum rs_status status = RS_OK;

    for (size_t i = 0; i < schedule->count && status == RS_OK; i++) {
        struct rs_mapping *mapping = &schedule->mappings[worker * schedule->count + i];

        mapping->warnings = warnings;
        if (schedule->analyses[i]->map)
            status = schedule->analyses[i]->map(rank, mapping, error);
    }
    return status;
}

/* Moves all workers' partial tables of one analysis into `merged`. */
static bool merge_partials(struct schedule *schedule, size_t position, struct rs_table **merged)
{
    const struct rs_analysis *analysis = schedule->analyses[position];
    bool is_whole = true;

    for (size_t j = 0; j < RS_PARTIALS_MAX && analysis->partials[j]; j++) {
        for (size_t worker = 0; worker < schedule->workers; worker++) {
            struct rs_table **partial =
                &schedule->mappings[worker * schedule->count + position].partials[j];

            if (worker == 0) {
                merged[j] = *partial;
            } else {
                (analysis->merge ? analysis->merge : rs_table_merge)(merged[j], *partial);
                rs_table_destroy(*partial);
            }
            *partial = NULL;
        }
        is_whole = is_whole && !rs_table_failed(merged[j]);
    }
    return is_whole;
}

static enum rs_status finish_one(struct schedule *schedule, size_t position,
                                 struct rs_finishing finishing, struct rs_result *results,
                                 struct rs_error *error)
{
    const struct rs_analysis *analysis = schedule->analyses[position];
    struct rs_arena scratch = {0};

    finishing.result = &results[position];
    finishing.scratch = &scratch;
    finishing.is_used = position + 1 < schedule->count;
    for (size_t i = 0; i < RS_USES_MAX && analysis->uses[i]; i++) {
        finishing.used[i] = &results[position_of(schedule, analysis->uses[i])];
        rs_messages_append(&finishing.result->notes, &finishing.used[i]->notes);
        rs_messages_append(&finishing.result->warnings, &finishing.used[i]->warnings);
    }

    enum rs_status status = merge_partials(schedule, position, finishing.partials)
                                ? analysis->finish(&finishing, error)
                                : rs_fail_memory(error);
    rs_result_settle(finishing.result);
    if (status == RS_OK && (scratch.failed || rs_result_failed(finishing.result)))
        status = rs_fail_memory(error);
    for (size_t i = 0; i < RS_PARTIALS_MAX; i++)
        rs_table_destroy(finishing.partials[i]);
    rs_arena_free(&scratch);
    return status;
}

static enum rs_status finish_all(const struct rs_job *job, struct schedule *schedule,
                                 const struct rs_pass_outcome *outcome, struct rs_error *error,
                                 struct rs_result *result)
{
    struct rs_result results[ANALYSES_MAX] = {0};
    struct rs_table *files = rs_roster_files(job);
    struct rs_finishing shared = {schedule->settings, .files = files, .ranks = outcome->ranks,
                                  .typed = job->typed};
    enum rs_status status = rs_table_failed(files) ? rs_fail_memory(error) : RS_OK;

    rs_messages_append(&results[schedule->count - 1].warnings, &outcome->warnings);
    for (size_t i = 0; i < schedule->count && status == RS_OK; i++)
        status = finish_one(schedule, i, shared, results, error);
    *result = results[schedule->count - 1];
    for (size_t i = 0; i + 1 < schedule->count; i++)
        rs_result_free(&results[i]);
    rs_table_destroy(files);
    return status;
}

enum rs_status rs_job_analyze(struct rs_job *job, const struct rs_analysis *analysis,
                              const struct rs_settings *settings, struct rs_error *error,
                              struct rs_result *result)
{
    struct schedule schedule = {.settings = settings, .workers = job->workers};
    struct rs_pass_outcome outcome = {0};
    enum rs_status status = enlist(&schedule, analysis, error);
    struct rs_pass pass = {.needs = schedule.needs, .take = map_rank, .context = &schedule};

    *result = (struct rs_result){0};
    for (int attempt = 0; status == RS_OK && !outcome.holds; attempt++) {
        rs_pass_outcome_free(&outcome);
        status = attempt < 2
                     ? create_partials(&schedule, error)
                     : rs_fail(error, RS_BAD_INPUT, "the inputs changed while they were read");
        if (status == RS_OK)
            status = rs_pass_run(job, &pass, error, &outcome);
    }
    if (status == RS_OK)
        status = finish_all(job, &schedule, &outcome, error, result);
    rs_pass_outcome_free(&outcome);
    free_partials(&schedule);
    return status;
}
