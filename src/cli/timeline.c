/* cli/timeline.c: all ranks as one timeline: a first read plans it, a second writes it. */
#include "render/timeline/timeline.h"
#include "analyze/domains.h"
#include "analyze/timeline/view.h"
#include "base/units.h"
#include "cli/finding.h"
#include "job/job.h"
#include "render/terminal.h"
#include "run/anonymous.h"

#include <inttypes.h>
#include <stdio.h>

/* Perfetto's viewer holds about 2 GB, and a file grows up to four times as it loads. */
enum {
    VIEWER_LIMIT_MB = 500,
    MB = 1000000
};

struct writing {
    const struct rs_settings *settings;
    const struct rs_result *plan;
    struct rs_aliases *aliases; /* NULL without --anonymise */
    struct rs_timeline *timeline;
    struct rs_interval window;
    int64_t events; /* before any choice */
};

static const char *title_of(const struct writing *writing, const struct rs_rank *rank,
                            struct rs_arena *arena)
{
    const struct rs_table *stages = rs_result_find(writing->plan, "stages");
    size_t row = rs_table_rows_below(stages, rank->number);
    const char *title = rs_arena_printf(arena, "rank %d", rank->number);

    if (row < rs_table_rows_below(stages, rank->number + 1))
        title = rs_arena_printf(arena, "%s, stage %" PRId64, title,
                                rs_table_get(stages, row, "stage").number);
    return rank->host ? rs_arena_printf(arena, "%s on %s", title, rs_rank_text(rank, rank->host))
                      : title;
}

static enum rs_status write_view(const struct writing *writing, struct rs_view *view,
                                 struct rs_error *error)
{
    const struct rs_events *events = &view->rank->events;
    const struct rs_table *flows = rs_result_find(writing->plan, "flows");
    size_t first = rs_table_rows_below(flows, view->rank->number),
           end = rs_table_rows_below(flows, view->rank->number + 1);
    bool shows_samples = !rs_settings_has(writing->settings, "domain") &&
                         !rs_settings_has(writing->settings, "name");
    struct rs_arena arena = {0};
    struct rs_timeline_message *messages = RS_NEW(&arena, struct rs_timeline_message, end - first);
    struct rs_rank rank =
        writing->aliases ? rs_rank_anonymised(view->rank, writing->aliases, &arena) : *view->rank;
    struct rs_timeline_rank shown = {
        .rank = &rank,
        .title = arena.failed ? "" : title_of(writing, &rank, &arena),
        .is_unfolded = rs_settings_has(writing->settings, "finding"),
        .is_shown = view->is_shown,
        .samples = shows_samples ? writing->window : (struct rs_interval){1, 0},
        .messages = messages,
        .is_one_row = view->schedule != NULL,
    };

    for (size_t i = 0; i < events->count; i++)
        view->is_shown[i] &=
            rs_window_shows(writing->window, events->start_ns[i], rs_events_end_ns(events, i));
    for (size_t row = first; messages && row < end; row++) {
        size_t position = (size_t)rs_table_get(flows, row, "message").number;

        /* A live recording may have changed since the plan. */
        if (position < view->messages.count)
            messages[shown.message_count++] = (struct rs_timeline_message){
                view->messages.items[position].event, view->messages.items[position].sends,
                rs_table_get(flows, row, "id").number};
    }

    enum rs_status status =
        arena.failed ? rs_fail_memory(error) : rs_timeline_add(writing->timeline, &shown, error);
    rs_arena_free(&arena);
    return status;
}

static enum rs_status write_rank(void *context, const struct rs_rank *rank, struct rs_error *error)
{
    struct writing *writing = context;
    struct rs_view view;
    enum rs_status status =
        rs_view_make(rank, writing->settings, rs_result_find(writing->plan, "path"), error, &view);

    if (status == RS_OK) {
        writing->events += (int64_t)view.rank->events.count;
        status = write_view(writing, &view, error);
    }
    rs_view_free(&view);
    return status;
}

static unsigned needs_of(const struct rs_settings *settings)
{
    const unsigned shown = RS_SLOTS_NEEDS | RS_NEED_INSTANTS;
    struct rs_error unused;
    unsigned domains = 0;

    if (rs_settings_has(settings, "schedule"))
        return shown;
    rs_view_domains(settings, &unused, &domains);
    return shown | RS_NEED_BYTES | RS_NEED_SHAPES | RS_FACET_SAMPLES |
           (domains & 1u << RS_DOMAIN_PYTHON ? RS_NEED_PYTHON : 0);
}

static enum rs_status refuse_emptiness(const struct writing *writing, const char *path,
                                       struct rs_error *error)
{
    const char *cause = "--domain, --name, --from and --to leave no event";

    if (writing->events == 0)
        cause = rs_settings_has(writing->settings, "schedule")
                    ? "no pipeline was found; 'rankscope pipeline' says how to annotate one"
                    : "the input holds no timed events (a recording has them only with 'record "
                      "--trace')";
    return rs_fail(error, RS_BAD_INPUT, "%s is not written: %s", path, cause);
}

static enum rs_status write_timeline(struct rs_job *job, struct writing *writing, const char *path,
                                     struct rs_messages *warnings, struct rs_error *error,
                                     struct rs_timeline_counts *counts)
{
    int64_t origin_ns = rs_table_get(writing->plan->tables.items[0], 0, "origin_ns").number;
    struct rs_visit visit = {needs_of(writing->settings), rs_result_find(writing->plan, "clocks"),
                             write_rank, writing};
    enum rs_status status = rs_view_window(writing->settings, origin_ns, error, &writing->window);

    if (status == RS_OK)
        status = rs_timeline_open(path, origin_ns, error, &writing->timeline);
    if (status != RS_OK)
        return status;
    status = rs_job_visit(job, &visit, error, warnings);
    *counts = rs_timeline_counts(writing->timeline);
    if (status == RS_OK && counts->slices == 0)
        status = refuse_emptiness(writing, path, error);
    return rs_timeline_close(writing->timeline, status, error);
}

static void report_clocks(const struct rs_table *clocks)
{
    int64_t farthest_ns = 0;

    for (size_t row = 0; clocks && row < clocks->row_count; row++)
        farthest_ns =
            rs_max(farthest_ns, llabs(rs_add(rs_table_get(clocks, row, "offset_ns").number, 0)));
    if (farthest_ns > 0)
        printf("Clocks are moved by up to %s to align them; --no-align leaves them.\n",
               rs_human_time(farthest_ns).text);
}

static void report(const char *path, struct rs_timeline_counts counts, const struct rs_result *plan)
{
    int64_t unmatched = rs_table_get(plan->tables.items[0], 0, "unmatched").number;
    struct rs_arena arena = {0};

    printf("Wrote %s: %s slice%s and %s flow%s on %s rank%s. Open it %s%s.\n",
           rs_safe_text(path, "", &arena), rs_human_count(counts.slices).text,
           rs_plural(counts.slices), rs_human_count(counts.flows).text, rs_plural(counts.flows),
           rs_human_count(counts.ranks).text, rs_plural(counts.ranks),
           rs_bytes_ends(rs_bytes_of(path), ".otf2") ? "in Vampir" : "at ui.perfetto.dev",
           rs_bytes_ends(rs_bytes_of(path), ".zst") ? " once it is unpacked" : "");
    if (unmatched > 0)
        printf("%s of the sends and receives have no flow: their partner is absent or in doubt, or "
               "the receive ends before the send begins.\n",
               rs_human_count(unmatched).text);
    report_clocks(rs_result_find(plan, "clocks"));
    rs_arena_free(&arena);
}

static int run_timeline(struct rs_invocation *invocation)
{
    const struct rs_settings *settings = &invocation->settings;
    const char *path = rs_settings_text(settings, "output");
    int64_t limit_mb = VIEWER_LIMIT_MB;
    bool anonymises = rs_settings_has(settings, "anonymise");
    struct rs_aliases aliases = {0};
    struct rs_result plan = {0};
    struct rs_messages warnings = {0};
    struct rs_reading reading = {0};
    struct rs_timeline_counts counts = {0};
    const struct rs_analysis *planning = rs_settings_has(settings, "critical-path")
                                             ? &rs_analysis_timeline_with_path
                                             : &rs_analysis_timeline;
    struct rs_error error;

    if (!path)
        return rs_cli_fail(
            invocation->command,
            rs_fail(&error, RS_BAD_USAGE, "give the file to write, as in -o timeline.pftrace"),
            &error);

    enum rs_status status = rs_timeline_check(path, &error);
    if (status == RS_OK)
        status = rs_settings_int(settings, "viewer-limit", 0, &error, &limit_mb);
    if (status == RS_OK && rs_settings_has(settings, "finding"))
        status = rs_cli_narrow_to_finding(invocation, &error);
    if (status == RS_OK)
        status = rs_cli_open(invocation, &error, &reading);
    if (status == RS_OK)
        status = anonymises ? rs_job_analyze_unnamed(reading.job, planning, settings, &error, &plan,
                                                     &aliases)
                            : rs_job_analyze(reading.job, planning, settings, &error, &plan);
    if (status == RS_OK)
        status = write_timeline(reading.job,
                                &(struct writing){settings, &plan, anonymises ? &aliases : NULL},
                                path, &warnings, &error, &counts);
    rs_progress_bar_clear(&reading.bar);
    rs_job_close(reading.job);
    if (status == RS_OK)
        report(path, counts, &plan);
    if (status == RS_OK && (double)counts.size_bytes > (double)limit_mb * MB)
        rs_messages_add(&warnings, path,
                        "its %s are more than a browser is likely to load (%" PRId64
                        " MB); narrow it with "
                        "--ranks, --steps, --from and --to or --domain, or use --schedule",
                        rs_human_bytes(counts.size_bytes).text, limit_mb);
    rs_messages_settle(&warnings);

    int exit_status = rs_cli_warn(settings, &warnings);
    rs_messages_free(&warnings);
    rs_aliases_free(&aliases);
    rs_result_free(&plan);
    return status == RS_OK ? exit_status : rs_cli_fail(invocation->command, status, &error);
}

const struct rs_command rs_command_timeline = {
    .name = "timeline",
    .summary = "all ranks as one timeline, for Perfetto, Chrome's viewer or Vampir",
    .operands = "-o FILE PATH...",
    .help =
        "Writes Perfetto's protobuf if FILE ends in .pftrace, and Chrome's JSON if it ends in "
        ".json;\n"
        "add .gz or .zst to compress it. Arrows lead from launches to kernels and from sends to\n"
        "receives. Clocks are aligned, and times count from the job's first event.\n"
        "NAME.otf2 gives an OTF2 archive, with NAME.def and the folder NAME beside it.\n"
        "\n"
        "Examples:\n"
        "  rankscope timeline traces/ --ranks 0-7 --steps 5 -o step5.pftrace\n"
        "  rankscope timeline traces/ --schedule -o schedule.json.gz",
    .options =
        {(const struct rs_option[]){
             {"output", "FILE", "the file to write", 'o'},
             {"schedule", NULL, "one row a rank, with a pipeline's passes, sends and receives"},
             {"critical-path", NULL,
              "add a row to each rank with its part of the job's critical path"},
             {"finding", "N",
              "only the summary's finding N: its rank, one peer and the worst step"},
             {"no-align", NULL, "take each rank's clock as it is"},
             RS_LAYOUT_OPTION,
             {"from", "TIME", "only events that last until then or later, as in 1.5s or 20ms"},
             {"to", "TIME", "only events that have begun by then"},
             RS_DOMAIN_OPTION,
             RS_NAME_OPTION,
             RS_ANONYMISE_OPTION,
             {"viewer-limit", "MB", "warn if the timeline is larger than this (default 500)"},
             {"strict", NULL, "exit with status 1 if there is any warning"},
             {0}},
         rs_job_phase_options, rs_job_options},
    .run = run_timeline,
};
