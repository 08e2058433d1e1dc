/* cli/predict.c: the predict analysis, with its plot and its timeline. */
#include "diagnose/predict/predict.h"

#include "analyze/analysis.h"
#include "base/tuples.h"
#include "cli/cli.h"
#include "render/canvas.h"
#include "render/gain_plot.h"
#include "render/timeline/timeline.h"

static void add_event(struct rs_rank *rank, const struct rs_table *slices, size_t row,
                      struct rs_tuples *tracks_plus_one)
{
    const char *name = rs_table_get(slices, row, "name").text;
    int64_t device = rs_table_get(slices, row, "device").number;
    uint32_t track = rs_rank_intern(rank, rs_bytes_of(rs_table_get(slices, row, "track").text));
    int64_t *number = rs_tuples_at(tracks_plus_one, RS_TUPLE(device, track));

    if (!*number &&
        RS_PUSH(&rank->tracks,
                (struct rs_track){track, device == RS_UNKNOWN ? RS_NONE : (int32_t)device,
                                  (int64_t)rank->tracks.count}))
        *number = (int64_t)rank->tracks.count;
    rs_events_add(&rank->events,
                  (struct rs_event){rs_table_get(slices, row, "start_ns").number,
                                    rs_table_get(slices, row, "dur_ns").number,
                                    rs_rank_intern(rank, rs_bytes_of(name ? name : "")),
                                    (uint32_t)*number - 1,
                                    (enum rs_kind)rs_table_get(slices, row, "kind").number});
}

static enum rs_status write_rank(struct rs_timeline *timeline, const struct rs_table *slices,
                                 size_t first, size_t end, struct rs_error *error)
{
    struct rs_arena arena = {0};
    struct rs_tuples tracks = {0};
    struct rs_rank *rank = rs_rank_create(RS_FACET_EVENTS);
    bool *is_shown = RS_NEW(&arena, bool, end - first);
    int64_t number = rs_table_get(slices, first, "rank").number;
    struct rs_timeline_rank shown = {
        rank, rs_arena_printf(&arena, "rank %d, predicted", (int)number), is_shown, {1, 0}};

    for (size_t row = first; rank && is_shown && row < end; row++) {
        rank->number = (int32_t)number;
        is_shown[row - first] = true;
        add_event(rank, slices, row, &tracks);
    }

    enum rs_status status =
        !rs_tuples_free(&tracks) || !rank || rs_rank_failed(rank) || arena.failed
            ? rs_fail_memory(error)
            : rs_timeline_add(timeline, &shown, error);
    rs_rank_destroy(rank);
    rs_arena_free(&arena);
    return status;
}

static enum rs_status write_timeline(const char *path, const struct rs_table *slices,
                                     struct rs_error *error)
{
    struct rs_timeline *timeline = NULL;
    enum rs_status status =
        slices->row_count > 0
            ? rs_timeline_open(path, 0, error, &timeline)
            : rs_fail(error, RS_BAD_INPUT,
                      "%s is not written: there is no prediction with single events", path);

    for (size_t first = 0, end; status == RS_OK && first < slices->row_count; first = end) {
        end = rs_table_rows_below(slices, rs_table_get(slices, first, "rank").number + 1);
        status = write_rank(timeline, slices, first, end, error);
    }
    return rs_timeline_close(timeline, status, error);
}

static enum rs_status plot(const char *path, const struct rs_settings *settings,
                           const struct rs_result *result, struct rs_error *error)
{
    (void)settings;
    return rs_gain_plot(path, result, error);
}

/* With a timeline in -o, the tables go to standard output. */
static int run_predict(struct rs_invocation *invocation)
{
    struct rs_settings *settings = &invocation->settings;
    const char *path = rs_settings_text(settings, "output"),
               *picture = rs_settings_text(settings, "plot");
    struct rs_printing printing;
    struct rs_result result = {0};
    struct rs_error error;

    if (!path || !strstr(rs_path_name(path), ".pftrace"))
        return rs_cli_run_analysis(invocation);

    enum rs_status status = rs_timeline_check(path, &error);
    if (status == RS_OK && picture)
        status = rs_canvas_check(picture, &error);
    if (status == RS_OK)
        status = rs_cli_printing_to(NULL, settings, &error, &printing);
    if (status == RS_OK)
        status = rs_settings_add(settings, "chain", NULL, &error);
    if (status == RS_OK)
        status = rs_cli_analyze(invocation, &error, &result);
    if (status == RS_OK) {
        struct rs_result shown = result;

        /* The timeline's rows are the second table. */
        shown.tables.count = 1;
        status = rs_cli_print(&printing, printing.table ? &result : &shown, &error);
    }
    if (status == RS_OK && picture)
        status = rs_gain_plot(picture, &result, &error);
    if (status == RS_OK)
        status = write_timeline(path, rs_result_find(&result, "timeline"), &error);

    int exit_status = rs_cli_warn(settings, &result.warnings);
    rs_result_free(&result);
    return status == RS_OK ? exit_status : rs_cli_fail(invocation->command, status, &error);
}

const struct rs_command rs_command_predict = {
    .name = "predict",
    .summary = "what a change would gain, before you make it",
    .operands = "PATH... [CHANGE...]",
    .help =
        "Replays the job with each change, and with all together. With no change, it ranks the\n"
        "usual levers. WHAT is one of:\n"
        "  network      all transfers\n"
        "  group:KIND   those of tensor, context, expert, pipeline, data or world groups\n"
        "  host         all host work\n"
        "  rank:LIST    all of those ranks' own work\n"
        "  kernel:GLOB  kernels whose whole name matches\n"
        "  op:GLOB      operators and calls, with what they launch\n"
        "  range:GLOB   annotated ranges, likewise\n"
        "  copies       a device's copies\n"
        "-o FILE.pftrace writes the predicted timeline.\n"
        "\n"
        "Examples:\n"
        "  rankscope predict traces/ --plot levers.png\n"
        "  rankscope predict traces/ --faster 'kernel:*gemm*=1.5' --without syncs -o after.pftrace",
    .options = {rs_predict_options,
                (const struct rs_option[]){
                    {"plot", "FILE", "draw gain against factor into a .svg, .png or .pdf"}, {0}},
                rs_job_options, rs_cli_output_options},
    .analysis = &rs_analysis_predict,
    .plot = plot,
    .run = run_predict,
};
