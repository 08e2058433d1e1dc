/* tests/fuzz/exercise.c: takes an input through the whole program. */
#include "analyze/diff/diff.h"
#include "analyze/gather.h"
#include "analyze/steps.h"
#include "analyze/timeline/view.h"
#include "harness.h"
#include "model/bundle.h"
#include "render/report/report.h"
#include "render/timeline/timeline.h"
#include "run/job.h"

static struct rs_output *nowhere;

static void render(const struct rs_result *result)
{
    rs_render_text(nowhere, result, NULL, &(struct rs_text_style){60, true, RS_UNKNOWN});
    rs_render_json(nowhere, result, NULL);
    if (result->tables.count > 0)
        rs_render_csv(nowhere, result->tables.items[0]);
}

/* One read for all is several times faster, but one analysis's refusal ends it. */
static bool analyze_together(struct rs_job *job, const struct rs_settings *settings)
{
    struct rs_analysis all = {.name = "all", .finish = rs_gather_finish};
    struct rs_result bundle;
    struct rs_error error;
    size_t count = 0;

    for (; rs_analyses()[count]; count++)
        all.uses[count] = rs_analyses()[count];
    all.uses[count] = &rs_analysis_steps;

    bool is_done = rs_job_analyze(job, &all, settings, &error, &bundle) == RS_OK;
    for (size_t i = 0; is_done && i < rs_bundle_count(&bundle); i++) {
        struct rs_result part = rs_bundle_part(&bundle, i);

        render(&part);
    }
    if (is_done)
        rs_render_report(nowhere, &bundle);
    rs_result_free(&bundle);
    return is_done;
}

static void analyze_alone(struct rs_job *job, const struct rs_analysis *analysis,
                          const struct rs_settings *settings)
{
    struct rs_result result;
    struct rs_error error;

    if (rs_job_analyze(job, analysis, settings, &error, &result) == RS_OK)
        render(&result);
    rs_result_free(&result);
}

static void compare_with_itself(struct rs_job *job, const struct rs_settings *settings)
{
    struct rs_result profile, result = {0};
    struct rs_error error;

    if (rs_job_analyze(job, &rs_analysis_profile, settings, &error, &profile) == RS_OK &&
        rs_diff_compare((struct rs_diff_side[]){{"A", profile}, {"B", profile}}, &error, &result) ==
            RS_OK)
        render(&result);
    rs_result_free(&result);
    rs_result_free(&profile);
}

struct showing {
    const struct rs_settings *settings;
    struct rs_timeline *timeline;
};

static enum rs_status show_rank(void *context, const struct rs_rank *rank, struct rs_error *error)
{
    const struct showing *showing = context;
    const struct rs_events *events = &rank->events;
    struct rs_view view;

    for (size_t i = 0; i < events->count; i++)
        if (events->dur_ns[i] < 0 || events->track[i] >= rank->tracks.count ||
            (events->launch[i] != RS_NO_EVENT && events->launch[i] >= events->count))
            abort();
    if (rs_view_make(rank, showing->settings, NULL, error, &view) == RS_OK)
        rs_timeline_add(showing->timeline,
                        &(struct rs_timeline_rank){view.rank, "rank", view.is_shown, {1, 0}},
                        error);
    rs_view_free(&view);
    return RS_OK;
}

static void write_timeline(struct rs_job *job, const struct rs_settings *settings, const char *name)
{
    struct showing showing = {settings};
    struct rs_messages warnings = {0};
    struct rs_result plan;
    struct rs_error error;

    if (rs_job_analyze(job, &rs_analysis_timeline, settings, &error, &plan) == RS_OK &&
        rs_timeline_open(scratch_path(name),
                         rs_table_get(plan.tables.items[0], 0, "origin_ns").number, &error,
                         &showing.timeline) == RS_OK) {
        struct rs_visit visit = {RS_NEED_EVERYTHING, rs_result_find(&plan, "clocks"), show_rank,
                                 &showing};

        rs_job_visit(job, &visit, &error, &warnings);
        rs_timeline_close(showing.timeline, RS_BAD_INPUT, &error);
    }
    rs_messages_free(&warnings);
    rs_result_free(&plan);
}

void exercise_with(const char *path, const struct rs_settings *settings)
{
    struct rs_job *job = NULL;
    struct rs_error error;

    if (!nowhere && rs_output_create("/dev/null", &error, &nowhere) != RS_OK)
        abort();
    if (rs_job_open(&(struct rs_job_request){&path, 1, settings}, &error, &job) != RS_OK)
        return;
    if (!analyze_together(job, settings))
        for (const struct rs_analysis *const *analysis = rs_analyses(); *analysis; analysis++)
            analyze_alone(job, *analysis, settings);
    else /* alone, readers store less */
        analyze_alone(job, &rs_analysis_collectives, settings);
    compare_with_itself(job, settings);
    write_timeline(job, settings,
                   rs_settings_has(settings, "per-step") ? "out.json" : "out.pftrace");
    if (rs_settings_has(settings, "per-step"))
        write_timeline(job, settings, "out.otf2");
    rs_job_close(job);
}

void exercise_file(const char *path, size_t size)
{
    static const char *const details[] = {"per-step", "per-rank", "per-dispatch", "percentiles",
                                          "memory",   "chain",    "critical-path"};
    struct rs_settings settings = {0};
    struct rs_error error;

    rs_settings_add(&settings, "jobs", "1", &error);
    for (size_t i = 0; size % 2 && i < RS_COUNT(details); i++)
        rs_settings_add(&settings, details[i], NULL, &error);
    exercise_with(path, &settings);
    rs_settings_free(&settings);
}

void exercise_files(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"rank_0", "rank_1", "rank_2", "rank_3", NULL};

    exercise_file(scratch_files(data, size, names), size);
}
