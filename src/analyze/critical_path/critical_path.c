/* analyze/critical_path/critical_path.c: each rank's critical paths, summed by kind and name. */
#include "analyze/analysis.h"
#include "analyze/blind_spots.h"
#include "analyze/critical_path/path.h"
#include "base/units.h"

enum {
    NAMES,
    PATHS,
    CHAIN,
    BLIND
};

static const struct rs_schema names = {
    "critical-path",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank", RS_KEY},
        {"kind", RS_TEXT, "kind", RS_KEY},
        {"name", RS_SYMBOL, "name", RS_KEY},
        {"total_ns", RS_DURATION, "total", RS_SUM},
        {"share", RS_RATIO, "share"},
        {"segments", RS_COUNTED, "segments", RS_SUM},
        {0},
    },
    "On the critical path",
};

/* The kinds follow in the order of enum rs_bound. */
static const struct rs_schema paths = {
    "paths",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank", RS_KEY},
        {"step", RS_INT, "step", RS_KEY},
        {"steps", RS_COUNTED, "steps", RS_SUM},
        {"path_ns", RS_DURATION, "path", RS_SUM},
        {"kernel_ns", RS_DURATION, "kernel", RS_SUM},
        {"comm_ns", RS_DURATION, "comm", RS_SUM},
        {"copy_ns", RS_DURATION, "copy", RS_SUM},
        {"host_ns", RS_DURATION, "host", RS_SUM},
        {"launch_ns", RS_DURATION, "launch", RS_SUM},
        {"sync_ns", RS_DURATION, "sync", RS_SUM},
        {"gap_ns", RS_DURATION, "gap", RS_SUM},
        {"unknown_ns", RS_DURATION, "unknown", RS_SUM},
        {"host", RS_TEXT},
        {0},
    },
    "By kind",
};

static const struct rs_schema chain = {
    "chain",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"step", RS_INT, "step"},
        {"start_ns", RS_INT},
        {"offset_ns", RS_DURATION, "at"},
        {"dur_ns", RS_DURATION, "for"},
        {"kind", RS_TEXT, "kind"},
        {"device", RS_INT, "device"},
        {"track", RS_TEXT, "on"},
        {"name", RS_SYMBOL, "name"},
        {0},
    },
    "The chain",
};

/* The ranks whose computing kernels the input does not hold. */
static const struct rs_schema blind = {"blind", (const struct rs_column[]){{"rank", RS_INT}, {0}}};

struct sum {
    int64_t total_ns, segments;
};

struct summing {
    const struct rs_rank *rank;
    struct rs_mapping *mapping;
    bool per_step, keeps_chain, shows_kernels, shows_copies;
    struct sum (*by_name)[RS_BOUNDS];
};

static bool wants_chain(const struct rs_settings *settings)
{
    const char *table = rs_settings_text(settings, "table");

    return rs_settings_has(settings, "chain") || (table && strcmp(table, chain.name) == 0);
}

static void add_link(const struct summing *summing, const struct rs_path *path,
                     const struct rs_segment *segment)
{
    const struct rs_rank *rank = summing->rank;
    bool has_event = segment->event != RS_NO_EVENT;
    struct rs_track track = has_event ? rank->tracks.items[rank->events.track[segment->event]]
                                      : (struct rs_track){0, RS_NONE};

    rs_table_add(
        summing->mapping->partials[CHAIN],
        RS_ROW(rs_int(rank->number), rs_id(path->step), rs_int(segment->start_ns),
               rs_int(segment->start_ns - path->start_ns),
               rs_int(segment->end_ns - segment->start_ns), rs_text(rs_bound_name(segment->bound)),
               rs_id(track.device), rs_text(rs_rank_text(rank, track.name)),
               rs_text(has_event ? rs_rank_text(rank, rank->events.name[segment->event]) : NULL)));
}

static void add_path(void *context, const struct rs_path *path)
{
    const struct summing *summing = context;
    const struct rs_rank *rank = summing->rank;
    int64_t ns[RS_BOUNDS] = {0};

    for (size_t i = path->count; i-- > 0;) {
        const struct rs_segment *segment = &path->segments[i];
        uint32_t name = segment->event == RS_NO_EVENT ? 0 : rank->events.name[segment->event];

        ns[segment->bound] += segment->end_ns - segment->start_ns;
        summing->by_name[name][segment->bound].total_ns += segment->end_ns - segment->start_ns;
        summing->by_name[name][segment->bound].segments++;
        if (summing->keeps_chain)
            add_link(summing, path, segment);
    }
    if (!summing->shows_kernels)
        ns[RS_BOUND_KERNEL] = RS_UNKNOWN;
    if (!summing->shows_copies)
        ns[RS_BOUND_COPY] = RS_UNKNOWN;
    rs_table_add(summing->mapping->partials[PATHS],
                 RS_ROW(rs_int(rank->number), rs_id(summing->per_step ? path->step : RS_NO_STEP),
                        rs_int(path->step == RS_NO_STEP ? RS_UNKNOWN : 1),
                        rs_int(path->end_ns - path->start_ns), rs_int(ns[0]), rs_int(ns[1]),
                        rs_int(ns[2]), rs_int(ns[3]), rs_int(ns[4]), rs_int(ns[5]), rs_int(ns[6]),
                        rs_int(ns[7]), rs_text(rs_rank_text(rank, rank->host))));
}

static enum rs_status path_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                               struct rs_error *error)
{
    if (rank->events.count == 0)
        return RS_OK;

    bool per_rank = rs_settings_has(mapping->settings, "per-rank");
    struct summing summing = {rank,
                              mapping,
                              rs_settings_has(mapping->settings, "per-step"),
                              wants_chain(mapping->settings),
                              rs_rank_shows(rank, RS_KIND_KERNEL),
                              rs_rank_shows(rank, RS_KIND_COPY),
                              calloc(rs_strings_limit(&rank->strings), sizeof *summing.by_name)};
    bool succeeded = summing.by_name && rs_paths_visit(rank, add_path, &summing);

    for (uint32_t name = 0; succeeded && name < rs_strings_limit(&rank->strings); name++) {
        for (enum rs_bound bound = 0; bound < RS_BOUNDS; bound++) {
            struct sum sum = summing.by_name[name][bound];

            if (sum.segments > 0)
                rs_table_add(mapping->partials[NAMES],
                             RS_ROW(rs_id(per_rank ? rank->number : RS_NONE),
                                    rs_text(rs_bound_name(bound)),
                                    rs_text(rs_rank_text(rank, name)), rs_int(sum.total_ns),
                                    rs_real(NAN), rs_int(sum.segments)));
        }
    }
    if (!summing.shows_kernels)
        rs_table_add(mapping->partials[BLIND], RS_ROW(rs_int(rank->number)));
    free(summing.by_name);
    return succeeded ? RS_OK : rs_fail_memory(error);
}

static int64_t sum_of(const struct rs_table *table, size_t first, size_t end, int column)
{
    int64_t sum = RS_UNKNOWN;

    for (size_t row = first; row < end; row++)
        sum = rs_add(sum, rs_table_row(table, row)[column].number);
    return sum;
}

static void add_shares(struct rs_table *table)
{
    int total = rs_table_column(table, "total_ns"), share = rs_table_column(table, "share");

    for (size_t first = 0, end = 0; first < table->row_count; first = end) {
        while (end < table->row_count &&
               rs_table_row(table, end)->number == rs_table_row(table, first)->number)
            end++;

        int64_t whole_ns = sum_of(table, first, end, total);
        for (size_t row = first; row < end; row++)
            rs_table_row(table, row)[share].real =
                rs_ratio(rs_table_row(table, row)[total].number, whole_ns);
    }
}

static void add_sentences(struct rs_finishing *finishing, const struct rs_table *table)
{
    struct rs_result *result = finishing->result;
    int first = rs_table_column(table, "kernel_ns");
    int64_t whole_ns = sum_of(table, 0, table->row_count, rs_table_column(table, "path_ns"));
    int64_t steps = sum_of(table, 0, table->row_count, rs_table_column(table, "steps"));
    int64_t ns[RS_BOUNDS];
    const char *list = "";

    for (int bound = 0; bound < RS_BOUNDS; bound++)
        ns[bound] = sum_of(table, 0, table->row_count, first + bound);
    if (rs_ratio(ns[RS_BOUND_COMM], whole_ns) >= 0.1)
        rs_messages_add(&result->notes, NULL,
                        "Each rank's path stays on that rank, so comm includes waiting for peers. "
                        "'rankscope stragglers' says for whom.");
    if (finishing->partials[BLIND]->row_count > 0)
        rs_messages_add(&result->notes, NULL,
                        "The input holds only the communication of %s. The computing there counts "
                        "as unknown, so the share of kernel is too small, and a path may "
                        "cover only a part of its step.",
                        rs_describe_ranks(finishing->partials[BLIND], finishing->scratch));
    if (rs_ratio(ns[RS_BOUND_UNKNOWN], whole_ns) >= 0.01)
        rs_messages_add(&result->notes, NULL,
                        "Unknown is the time before device work that has no launch call. Record "
                        "all kernels, and the runtime's calls as well.");
    for (int told = 0; told < RS_BOUNDS; told++) {
        enum rs_bound most = 0;

        for (enum rs_bound bound = 0; bound < RS_BOUNDS; bound++)
            most = ns[bound] > ns[most] ? bound : most;
        if (!(rs_ratio(ns[most], whole_ns) >= 0.01))
            break;
        list = rs_arena_printf(finishing->scratch, "%s%s %s %s", list, told ? "," : ":",
                               rs_bound_name(most),
                               rs_human_percent(rs_ratio(ns[most], whole_ns)).text);
        ns[most] = 0;
    }
    if (table->row_count == 0)
        rs_messages_add(&result->notes, NULL,
                        "The input holds no timed events (a recording has them only with 'record "
                        "--trace').");
    else if (steps > 0)
        rs_messages_add(&result->headlines, NULL, "A step's path takes %s%s%s.",
                        rs_human_time(whole_ns / steps).text, steps > 1 ? " on average" : "", list);
    else
        rs_messages_add(&result->headlines, NULL,
                        "Without step marks, the path runs through the whole trace%s.", list);
}

static bool has_much_nameless_time(const struct rs_table *table)
{
    for (size_t row = 0; row < table->row_count; row++)
        if (!rs_table_get(table, row, "name").text &&
            rs_table_get(table, row, "share").real >= 0.05 &&
            strcmp(rs_table_get(table, row, "kind").text, rs_bound_name(RS_BOUND_HOST)) == 0)
            return true;
    return false;
}

static enum rs_status path_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_table *by_name = rs_result_adopt(finishing->result, &finishing->partials[NAMES]);
    struct rs_table *by_kind = rs_result_adopt(finishing->result, &finishing->partials[PATHS]);

    if (!by_name || !by_kind)
        return rs_fail_memory(error);
    rs_table_sort(by_name, "rank,-total_ns");
    add_shares(by_name);
    by_name->section_columns = rs_settings_has(finishing->settings, "per-rank");
    by_name->top = by_name->section_columns ? 5 : 15;
    if (!by_name->section_columns)
        rs_table_remove_column(by_name, "rank");
    rs_table_sort(by_kind, "rank,step");
    if (rs_settings_has(finishing->settings, "per-step"))
        by_kind->columns[rs_table_column(by_kind, "steps")].label = NULL;
    if (wants_chain(finishing->settings))
        rs_table_sort(rs_result_adopt(finishing->result, &finishing->partials[CHAIN]),
                      "rank,start_ns");
    if (finishing->is_used)
        return RS_OK;
    add_sentences(finishing, by_kind);
    if (has_much_nameless_time(by_name))
        rs_messages_add(&finishing->result->notes, NULL,
                        "Host time without a name lies outside any recorded event: the program's "
                        "own code, or a wait that the trace does not show.");
    return RS_OK;
}

const struct rs_analysis rs_analysis_critical_path = {
    .name = "critical-path",
    .summary = "the chain of host, launch, kernel and communication events that bounds a step",
    .help = "Follows each rank's steps backwards from their end, always to what was ready last.\n"
            "Every moment of a step has one kind:\n"
            "  kernel, comm, copy  that work runs; comm includes waiting for peers\n"
            "  host                a thread runs; without a name, outside any recorded event\n"
            "  launch              from a launch call to the start of its work\n"
            "  sync                from the end of work to the return of the call that waited\n"
            "  gap                 from the end of work to the start of the next queued work\n"
            "  unknown             before work that has no launch call\n"
            "'rankscope timeline --critical-path' draws the path.\n"
            "\n"
            "Examples:\n"
            "  rankscope critical-path traces/ --per-step\n"
            "  rankscope critical-path traces/ --ranks 3 --steps 5 --table chain -o chain.csv",
    .options =
        (const struct rs_option[]){
            {"per-rank", NULL, "the sums by name for each rank"},
            {"per-step", NULL, "the sums by kind for each step"},
            {"chain", NULL, "add the table chain: every segment of the path, in order"},
            {0},
        },
    .partials = {&names, &paths, &chain, &blind},
    .needs = RS_FACET_EVENTS | RS_FACET_STEP_TOTALS | RS_NEED_CAUSES,
    .map = path_map,
    .finish = path_finish,
};
