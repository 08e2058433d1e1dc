/* analyze/critical_path.c: the job's critical path, or each rank's own, summed by kind and name. */
#include "analyze/analysis.h"
#include "base/units.h"
#include "graph/path.h"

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

static const struct rs_schema facts = {
    "facts",
    (const struct rs_column[]){
        {"all", .fold = RS_KEY}, {"steps", .fold = RS_SUM}, {"is_rounded"}, {0}},
};

enum {
    NAMES,
    PATHS,
    CHAIN,
    FACTS,
    BLIND /* the ranks of which only the communication is known */
};

struct summing {
    const struct rs_graph *graph;
    struct rs_table *names, *paths, *chain;
    bool per_step;
    int64_t *last_step_ns; /* by member: the start of the step that it was last seen in */
    int64_t steps;
};

static void add_link(const struct summing *summing, const struct rs_segment *segment,
                     const char *kind)
{
    const struct rs_graph *graph = summing->graph;
    struct rs_label label =
        segment->label ? graph->labels[segment->label] : (struct rs_label){.device = RS_NONE};

    rs_table_add(summing->chain, RS_ROW(rs_int(graph->job->members[segment->member].rank),
                                        rs_id(segment->step), rs_int(segment->start_ns),
                                        rs_int(segment->start_ns - segment->step_start_ns),
                                        rs_int(segment->end_ns - segment->start_ns), rs_text(kind),
                                        rs_id(label.device),
                                        rs_text(label.track ? graph->text + label.track : NULL),
                                        rs_text(rs_graph_name(graph, segment->label))));
}

static void add_segment(struct summing *summing, const struct rs_segment *segment)
{
    const struct rs_member *member = &summing->graph->job->members[segment->member];
    enum rs_bound bound = rs_segment_bound(summing->graph, segment);
    bool is_new_step = summing->last_step_ns[segment->member] != segment->step_start_ns;
    bool hides_kernels = (member->shows & (RS_SHOWS_DEVICE | RS_SHOWS_WORK)) == RS_SHOWS_DEVICE;
    int64_t ns[RS_BOUNDS] = {[RS_BOUND_KERNEL] = hides_kernels ? RS_UNKNOWN : 0,
                             [RS_BOUND_COPY] = member->shows & RS_SHOWS_COPIES ? 0 : RS_UNKNOWN};

    ns[bound] = segment->end_ns - segment->start_ns;
    summing->last_step_ns[segment->member] = segment->step_start_ns;
    summing->steps += segment->step != RS_NO_STEP && segment->start_ns == segment->step_start_ns;
    rs_table_add(summing->names, RS_ROW(rs_int(member->rank), rs_text(rs_bound_name(bound)),
                                        rs_text(rs_graph_name(summing->graph, segment->label)),
                                        rs_int(ns[bound]), rs_real(NAN), rs_int(segment->count)));
    rs_table_add(summing->paths,
                 RS_ROW(rs_int(member->rank), rs_id(summing->per_step ? segment->step : RS_NO_STEP),
                        rs_int(segment->step == RS_NO_STEP ? RS_UNKNOWN : is_new_step),
                        rs_int(ns[bound]), rs_int(ns[0]), rs_int(ns[1]), rs_int(ns[2]),
                        rs_int(ns[3]), rs_int(ns[4]), rs_int(ns[5]), rs_int(ns[6]), rs_int(ns[7]),
                        rs_text(member->host)));
    if (summing->chain)
        add_link(summing, segment, rs_bound_name(bound));
}

static void add_counted_part(void *context, const struct rs_segment *segment)
{
    struct summing *summing = context;
    struct rs_interval counted = summing->graph->job->counted;
    struct rs_segment part = *segment;

    part.start_ns = rs_max(part.start_ns, counted.start_ns);
    part.end_ns = rs_min(part.end_ns, counted.end_ns);
    part.count = part.end_ns < segment->end_ns ? 0 : part.count;
    if (part.start_ns < part.end_ns)
        add_segment(summing, &part);
}

static enum rs_status path_sum(struct rs_finishing *finishing, struct rs_error *error)
{
    const struct rs_graph *graph = rs_graph_of(finishing->used[0]);
    const struct rs_job_model *job = graph->job;
    struct rs_table **partials = finishing->partials;
    bool per_rank = rs_settings_has(finishing->settings, "per-rank"), has_events = false;
    struct summing summing = {graph,
                              partials[NAMES],
                              partials[PATHS],
                              rs_graph_wants_events(finishing->settings) ? partials[CHAIN] : NULL,
                              rs_settings_has(finishing->settings, "per-step"),
                              RS_NEW(finishing->scratch, int64_t, job->member_count)};
    struct rs_path_visitor visitor = {add_counted_part, &summing};

    if (!summing.last_step_ns)
        return rs_fail_memory(error);
    for (uint32_t i = 0; i < job->member_count; i++) {
        summing.last_step_ns[i] = RS_UNKNOWN;
        has_events |= job->members[i].is_in_steps && job->members[i].shows & RS_SHOWS_TIMES;
        if (per_rank && job->members[i].shows & RS_SHOWS_TIMES)
            rs_path_of_member(graph, i, visitor);
        if ((job->members[i].shows & (RS_SHOWS_DEVICE | RS_SHOWS_WORK)) == RS_SHOWS_DEVICE)
            rs_table_add(partials[BLIND], RS_ROW(rs_int(job->members[i].rank), rs_int(0)));
    }
    if (!per_rank && has_events)
        rs_path_of_job(graph, visitor);
    rs_table_add(partials[FACTS],
                 RS_ROW(rs_int(0), rs_int(summing.steps), rs_int(job->rounding_ns > 0)));
    return RS_OK;
}

static int64_t sum_of(const struct rs_table *table, size_t first, size_t end, int column)
{
    int64_t sum = RS_UNKNOWN;

    for (size_t row = first; row < end; row++)
        sum = rs_add(sum, rs_table_row(table, row)[column].number);
    return sum;
}

static void add_shares(struct rs_table *table, bool per_rank)
{
    int total = rs_table_column(table, "total_ns"), share = rs_table_column(table, "share");

    for (size_t first = 0, end = 0; first < table->row_count; first = end) {
        while (end < table->row_count && (!per_rank || rs_table_row(table, end)->number ==
                                                           rs_table_row(table, first)->number))
            end++;

        int64_t whole_ns = sum_of(table, first, end, total);
        for (size_t row = first; row < end; row++)
            rs_table_row(table, row)[share].real =
                rs_ratio(rs_table_row(table, row)[total].number, whole_ns);
    }
}

static void add_notes(struct rs_finishing *finishing, const int64_t *ns, int64_t whole_ns)
{
    struct rs_messages *notes = &finishing->result->notes;
    struct rs_table *blind = finishing->partials[BLIND];

    if (rs_ratio(ns[RS_BOUND_COMM], whole_ns) >= 0.1 &&
        rs_settings_has(finishing->settings, "per-rank"))
        rs_messages_add(notes, NULL,
                        "Each rank's path stays on that rank, so comm includes waiting for peers.");
    if (blind->row_count > 0)
        rs_messages_add(
            notes, NULL,
            "The input holds only the communication of %s. The computing there counts as unknown.",
            rs_describe_ranks(blind, finishing->scratch));
    else if (rs_ratio(ns[RS_BOUND_UNKNOWN], whole_ns) >= 0.01)
        rs_messages_add(notes, NULL,
                        "Unknown is time that the input does not explain, as before device work "
                        "that has no launch call. Record "
                        "all kernels, and the runtime's calls as well.");
}

static void add_sentences(struct rs_finishing *finishing, const struct rs_table *table)
{
    int64_t steps = rs_table_get(finishing->partials[FACTS], 0, "steps").number;
    struct rs_result *result = finishing->result;
    int first = rs_table_column(table, "kernel_ns");
    int64_t whole_ns = sum_of(table, 0, table->row_count, rs_table_column(table, "path_ns"));
    int64_t ns[RS_BOUNDS];
    const char *list = "";

    for (int bound = 0; bound < RS_BOUNDS; bound++)
        ns[bound] = sum_of(table, 0, table->row_count, first + bound);
    add_notes(finishing, ns, whole_ns);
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
    if (rs_table_get(finishing->partials[FACTS], 0, "is_rounded").number)
        return;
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
    struct rs_result *result = finishing->result;
    bool per_rank = rs_settings_has(finishing->settings, "per-rank");
    struct rs_table *by_name = rs_result_adopt(result, &finishing->partials[NAMES]);
    struct rs_table *by_kind = rs_result_adopt(result, &finishing->partials[PATHS]);

    if (!by_name || !by_kind)
        return rs_fail_memory(error);
    rs_table_sort(by_name, per_rank ? "rank,-total_ns" : "-total_ns,rank");
    add_shares(by_name, per_rank);
    by_name->section_columns = per_rank;
    by_name->top = per_rank ? 5 : 15;
    rs_table_sort(by_kind, "rank,step");
    if (rs_settings_has(finishing->settings, "per-step"))
        by_kind->columns[rs_table_column(by_kind, "steps")].label = NULL;
    if (rs_graph_wants_events(finishing->settings))
        rs_table_sort(rs_result_adopt(result, &finishing->partials[CHAIN]),
                      per_rank ? "rank,start_ns" : "start_ns");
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
    .help = "Follows the job backwards from its end, always to what was ready last, through all\n"
            "ranks. Every moment of the job has one rank and one kind:\n"
            "  kernel, comm, copy  that work runs\n"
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
            {"per-rank", NULL, "each rank's own path, on which comm includes waiting for peers"},
            {"per-step", NULL, "the sums by kind for each step"},
            {"chain", NULL, "add the table chain: every segment of the path, in order"},
            {0},
        },
    .uses = {&rs_analysis_named_graph},
    .partials = {&names, &paths, &chain, &facts, &rs_noted_ranks},
    .sum = path_sum,
    .adds_up = rs_graph_adds_up,
    .finish = path_finish,
};
