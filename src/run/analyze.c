/* run/analyze.c: runs an analysis and those it uses: map on each thread, merge, finish. */
#include "base/shortage.h"
#include "read/vocabulary/formulas.h"
#include "run/roster.h"
#include "run/runs.h"
#include "run/sections.h"
#include "run/tiles.h"

static enum rs_status sum_sections(const struct rs_finishing *finishing,
                                   const struct rs_sections *sections, struct rs_error *error,
                                   struct rs_sums *sums)
{
    return rs_job_sum_sections(finishing->job, sections, finishing->settings, error, sums);
}

static enum rs_status finish_tiles(const struct rs_sections *tiles, struct rs_finishing finishing,
                                   struct rs_error *error, struct rs_result *result)
{
    struct rs_sums sums = {0};
    enum rs_status status = sum_sections(&finishing, tiles, error, &sums);

    memcpy(finishing.partials, sums.partials, sizeof sums.partials);
    finishing.result = result;
    rs_messages_append(&result->notes, &sums.notes);
    rs_messages_append(&result->warnings, &sums.warnings);
    if (status == RS_OK)
        status = rs_analysis_finish(tiles->analysis, &finishing, error);
    memcpy(sums.partials, finishing.partials, sizeof sums.partials);
    rs_sums_free(&sums);
    return status;
}

static enum rs_status finish(struct rs_job *job, struct rs_schedule *schedule,
                             const struct rs_sections *tiles, const struct rs_pass_outcome *outcome,
                             struct rs_error *error, struct rs_result *result)
{
    struct rs_table *files = rs_roster_files(job), *runs = rs_runs_table(job);
    /* A job that is watched is looked at again soon, and its files change meanwhile. */
    struct rs_finishing shared = {schedule->settings,
                                  .files = files,
                                  .runs = runs,
                                  .ranks = outcome->ranks,
                                  .typed = job->typed,
                                  .metrics = &rs_vendor_metrics,
                                  .workers = job->workers,
                                  .has_gaps = job->read_options.excerpt.has_gaps,
                                  .sum_sections = job->followed.is_growing ? NULL : sum_sections,
                                  .job = job};

    rs_messages_append(&result->warnings, &outcome->warnings);

    enum rs_status status = rs_table_failed(files) || rs_table_failed(runs) ? rs_fail_memory(error)
                            : tiles->list.count > 0
                                ? finish_tiles(tiles, shared, error, result)
                                : rs_schedule_finish(schedule, shared, error, result);
    rs_messages_append(&result->notes, &outcome->notes);
    rs_table_destroy(files);
    rs_table_destroy(runs);
    return status;
}

static enum rs_status map_all(struct rs_job *job, struct rs_schedule *schedule,
                              struct rs_error *error, struct rs_pass_outcome *outcome)
{
    struct rs_pass pass = rs_schedule_pass(schedule);
    enum rs_status status = RS_OK;

    outcome->holds = false;
    for (int attempt = 0; status == RS_OK && !outcome->holds; attempt++) {
        rs_pass_outcome_free(outcome);
        status = attempt < 2
                     ? rs_schedule_start(schedule, error)
                     : rs_fail(error, RS_BAD_INPUT, "the inputs changed while they were read");
        if (status == RS_OK)
            status = rs_pass_run(job, &pass, error, outcome);
    }
    return status;
}

static enum rs_status count_calls(struct rs_job *job, const struct rs_schedule *schedule,
                                  struct rs_error *error, struct rs_pass_outcome *outcome,
                                  struct rs_sections *tiles)
{
    struct rs_schedule counting = {schedule->settings, .workers = job->workers, schedule->needs};
    enum rs_status status = rs_schedule_add(&counting, &rs_analysis_densities, error);

    if (status == RS_OK)
        status = map_all(job, &counting, error, outcome);
    if (status == RS_OK) {
        struct rs_table **densities = counting.mappings->partials;

        rs_schedule_merge(&counting);
        status = rs_table_failed(densities[0]) || rs_table_failed(densities[1])
                     ? rs_fail_memory(error)
                     : rs_job_choose_tiles(job, schedule, densities, error, tiles);
    }
    rs_schedule_free(&counting);
    return status;
}

enum rs_status rs_job_analyze(struct rs_job *job, const struct rs_analysis *analysis,
                              const struct rs_settings *settings, struct rs_error *error,
                              struct rs_result *result)
{
    struct rs_schedule schedule = {.settings = settings, .workers = job->workers};
    struct rs_pass_outcome outcome = {0};
    struct rs_sections tiles = {0};
    unsigned long shortages = rs_shortage_count();
    enum rs_status status = rs_schedule_add(&schedule, analysis, error);

    *result = (struct rs_result){0};
    if ((analysis == &rs_analysis_summary || analysis == &rs_analysis_stragglers) &&
        job->ranks.count == 0)
        schedule.sampled_sources = (int64_t)job->sources.count;
    if (status == RS_OK)
        status = rs_job_choose_excerpt(job, schedule.needs, error);
    if (status == RS_OK && rs_job_may_need_tiles(job, &schedule))
        status = count_calls(job, &schedule, error, &outcome, &tiles);
    if (status == RS_OK && tiles.list.count == 0)
        status = map_all(job, &schedule, error, &outcome);
    if (status == RS_OK)
        status = finish(job, &schedule, &tiles, &outcome, error, result);
    if (status == RS_OK && rs_shortage_count() != shortages)
        status = rs_fail_memory(error);
    rs_sections_free(&tiles);
    rs_pass_outcome_free(&outcome);
    rs_schedule_free(&schedule);
    return status;
}
