/* run/analyze.c: runs an analysis and those it uses: map on each thread, merge, finish. */
#include "analyze/gather.h"
#include "base/shortage.h"
#include "read/vocabulary/formulas.h"
#include "run/roster.h"
#include "run/runs.h"
#include "run/schedule.h"

/* Moves the merged partial tables of one analysis out of the schedule. */
static bool take_partials(struct rs_schedule *schedule, size_t position, struct rs_table **merged)
{
    bool is_whole = true;

    for (size_t j = 0; j < rs_schedule_partials(schedule, position); j++) {
        merged[j] = schedule->mappings[position].partials[j];
        schedule->mappings[position].partials[j] = NULL;
        is_whole = is_whole && !rs_table_failed(merged[j]);
    }
    return is_whole;
}

static enum rs_status finish_one(struct rs_schedule *schedule, size_t position,
                                 struct rs_finishing finishing, struct rs_result *results,
                                 struct rs_error *error)
{
    const struct rs_analysis *analysis = schedule->analyses[position];
    struct rs_arena scratch = {0};

    finishing.result = &results[position];
    finishing.scratch = &scratch;
    finishing.is_used = position + 1 < schedule->count &&
                        schedule->analyses[schedule->count - 1]->finish != rs_gather_finish;
    for (size_t i = 0; i < RS_USES_MAX && analysis->uses[i]; i++) {
        finishing.used[i] = &results[rs_schedule_position(schedule, analysis->uses[i])];
        rs_messages_append(&finishing.result->notes, &finishing.used[i]->notes);
        rs_messages_append(&finishing.result->warnings, &finishing.used[i]->warnings);
    }

    enum rs_status status =
        take_partials(schedule, position, finishing.partials) ? RS_OK : rs_fail_memory(error);
    if (status == RS_OK && analysis->finish)
        status = analysis->finish(&finishing, error);
    rs_result_settle(finishing.result);
    if (status == RS_OK && (scratch.failed || rs_result_failed(finishing.result)))
        status = rs_fail_memory(error);
    for (size_t i = 0; i < RS_PARTIALS_MAX; i++)
        rs_table_destroy(finishing.partials[i]);
    rs_arena_free(&scratch);
    return status;
}

static enum rs_status finish_all(const struct rs_job *job, struct rs_schedule *schedule,
                                 const struct rs_pass_outcome *outcome, struct rs_error *error,
                                 struct rs_result *result)
{
    struct rs_result results[RS_SCHEDULED_MAX] = {0};
    struct rs_table *files = rs_roster_files(job), *runs = rs_runs_table(job);
    struct rs_finishing shared = {schedule->settings,     .files = files,
                                  .runs = runs,           .ranks = outcome->ranks,
                                  .typed = job->typed,    .metrics = &rs_vendor_metrics,
                                  .workers = job->workers};
    enum rs_status status =
        rs_table_failed(files) || rs_table_failed(runs) ? rs_fail_memory(error) : RS_OK;

    rs_schedule_merge(schedule);
    rs_messages_append(&results[schedule->count - 1].warnings, &outcome->warnings);
    for (size_t i = 0; i < schedule->count && status == RS_OK; i++)
        status = finish_one(schedule, i, shared, results, error);
    *result = results[schedule->count - 1];
    rs_messages_append(&result->notes, &outcome->notes);
    for (size_t i = 0; i + 1 < schedule->count; i++)
        rs_result_free(&results[i]);
    rs_table_destroy(files);
    rs_table_destroy(runs);
    return status;
}

enum rs_status rs_job_analyze(struct rs_job *job, const struct rs_analysis *analysis,
                              const struct rs_settings *settings, struct rs_error *error,
                              struct rs_result *result)
{
    struct rs_schedule schedule = {.settings = settings, .workers = job->workers};
    struct rs_pass_outcome outcome = {0};
    unsigned long shortages = rs_shortage_count();
    enum rs_status status = rs_schedule_add(&schedule, analysis, error);
    struct rs_pass pass = rs_schedule_pass(&schedule);

    *result = (struct rs_result){0};
    if ((analysis == &rs_analysis_summary || analysis == &rs_analysis_stragglers) &&
        job->ranks.count == 0)
        schedule.sampled_sources = (int64_t)job->sources.count;
    if (status == RS_OK)
        status = rs_job_choose_excerpt(job, schedule.needs, error);
    for (int attempt = 0; status == RS_OK && !outcome.holds; attempt++) {
        rs_pass_outcome_free(&outcome);
        status = attempt < 2
                     ? rs_schedule_start(&schedule, error)
                     : rs_fail(error, RS_BAD_INPUT, "the inputs changed while they were read");
        if (status == RS_OK)
            status = rs_pass_run(job, &pass, error, &outcome);
    }
    if (status == RS_OK)
        status = finish_all(job, &schedule, &outcome, error, result);
    if (status == RS_OK && rs_shortage_count() != shortages)
        status = rs_fail_memory(error);
    rs_pass_outcome_free(&outcome);
    rs_schedule_free(&schedule);
    return status;
}
