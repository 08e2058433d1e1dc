/* diagnose/predict/slices.c: the predicted job as rows of a timeline, on a clock that starts at 0.
 */
#include "diagnose/predict/predict.h"

#include "diagnose/words.h"
#include "job/threads.h"

static const struct rs_schema schema = {
    "timeline",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"device", RS_INT, "device"},
        {"track", RS_TEXT, "on"},
        {"start_ns", RS_DURATION, "at"},
        {"dur_ns", RS_DURATION, "for"},
        {"kind", RS_INT},
        {"name", RS_SYMBOL, "name"},
        {0},
    },
    "The predicted timeline",
};

struct open_slice {
    uint32_t label;
    double start_ns;
};

struct slicing {
    const struct rs_predictor *predictor;
    struct rs_table *table;
    double *offsets_ns; /* by span */
    int32_t rank;

    /* The host's events that have begun, outer ones first, and how far they reach. */
    struct open_slice open[RS_NESTING_MAX];
    size_t depth;
    double reached_ns;
};

static void add_row(const struct slicing *slicing, struct rs_label label, const char *track,
                    const char *name, double start_ns, double end_ns)
{
    int64_t start = rs_time_cell(fmax(start_ns, 0)).number;

    if (end_ns > 0)
        rs_table_add(slicing->table,
                     RS_ROW(rs_int(slicing->rank), rs_id(label.device), rs_text(track),
                            rs_int(start), rs_int(rs_max(rs_time_cell(end_ns).number - start, 0)),
                            rs_int(label.kind), rs_text(name)));
}

static void add_label(const struct slicing *slicing, uint32_t index, double start_ns, double end_ns)
{
    const struct rs_graph *graph = slicing->predictor->graph;
    struct rs_label label = graph->labels[index];

    add_row(slicing, label, graph->text + label.track, rs_graph_name(graph, index), start_ns,
            end_ns);
}

static void close_to(struct slicing *slicing, size_t depth)
{
    while (slicing->depth > depth) {
        struct open_slice slice = slicing->open[--slicing->depth];

        add_label(slicing, slice.label, slice.start_ns, slicing->reached_ns);
    }
}

/* The graph has only the innermost event of each moment. Those around it last while their children
 * follow each other. */
static void add_host_time(struct slicing *slicing, uint32_t label, double start_ns, double end_ns)
{
    const struct rs_label *labels = slicing->predictor->graph->labels;
    uint32_t chain[RS_NESTING_MAX];
    size_t count = 0, same = 0;

    for (; label && count < RS_NESTING_MAX; label = labels[label].parent)
        chain[count++] = label;
    while (start_ns >= slicing->reached_ns - 1 && same < count && same < slicing->depth &&
           slicing->open[same].label == chain[count - 1 - same])
        same++;
    close_to(slicing, same);
    for (; slicing->depth < count; slicing->depth++)
        slicing->open[slicing->depth] =
            (struct open_slice){chain[count - 1 - slicing->depth], start_ns};
    slicing->reached_ns = end_ns;
}

/* A call, or a wait for a device, is shown from when it began to wait. */
static void add_node(struct slicing *slicing, uint32_t node, uint32_t span)
{
    const struct rs_predictor *predictor = slicing->predictor;
    const struct rs_graph *graph = predictor->graph;
    uint32_t before = graph->nodes[node].before;
    double offset_ns = slicing->offsets_ns[span];
    double time_ns = offset_ns + predictor->ends_ns[node] - predictor->replayer.lengths_ns[node];

    while (before != RS_NO_NODE && graph->nodes[before].is_partial)
        before = graph->nodes[before].before;
    RS_FOR_PORTIONS (graph, node, i) {
        struct rs_portion portion = graph->portions[i];
        unsigned use = 1u << portion.use;
        bool waits = use & (RS_COMMUNICATION | RS_USE(SYNC) | RS_USE(SKEW)) &&
                     before != RS_NO_NODE && rs_graph_span_of(graph, before) == span;
        double start_ns = waits ? fmin(offset_ns + predictor->ends_ns[before], time_ns) : time_ns;

        time_ns += rs_scenario_portion_ns(&predictor->scenario, i);
        if (use & (RS_USE(LAUNCH) | RS_USE(GAP) | RS_USE(SKEW)) || time_ns <= start_ns ||
            graph->nodes[node].is_partial)
            continue;
        if (portion.label &&
            (use & RS_COMMUNICATION || rs_kind_is_device_work(graph->labels[portion.label].kind)))
            add_label(slicing, portion.label, start_ns, time_ns);
        else
            add_host_time(slicing, portion.label, start_ns, time_ns);
    }
}

static void add_graph(struct slicing *slicing, struct rs_arena *arena)
{
    const struct rs_graph *graph = slicing->predictor->graph;
    const double *ends_ns = slicing->predictor->ends_ns;

    slicing->offsets_ns = RS_NEW(arena, double, graph->spans.count + 1);
    if (!slicing->offsets_ns)
        return;
    for (uint32_t node = 0; node < graph->node_count; node++)
        if (!isnan(ends_ns[node]))
            slicing->offsets_ns[rs_graph_span_of(graph, node) + 1] =
                fmax(slicing->offsets_ns[rs_graph_span_of(graph, node) + 1], ends_ns[node]);
    for (size_t span = 0; span < graph->spans.count; span++)
        slicing->offsets_ns[span + 1] += slicing->offsets_ns[span];
    for (size_t i = 0; i < graph->job->member_count; i++) {
        slicing->rank = graph->job->members[i].rank;
        for (uint32_t node = graph->members[i].first_node; node < graph->members[i].end_node;
             node++)
            if (!isnan(ends_ns[node]))
                add_node(slicing, node, rs_graph_span_of(graph, node));
        close_to(slicing, 0);
    }
}

/* Steps follow each other with the mean time that lies outside their passes between them. */
static void add_passes(struct slicing *slicing, const struct rs_rescheduled *pipeline,
                       struct rs_arena *arena)
{
    const struct rs_predictor *predictor = slicing->predictor;
    double between_ns = fmax(pipeline->outside_ns, 0) / (double)predictor->graph->periods.count;
    double offset_ns = 0, reached_ns = 0;

    for (size_t i = 0; i < pipeline->passes.count; i++) {
        struct rs_pass pass = pipeline->passes.items[i];

        if (i > 0 && pass.period != pipeline->passes.items[i - 1].period)
            offset_ns = reached_ns + between_ns;
        reached_ns = fmax(reached_ns, offset_ns + pass.end_ns);
        slicing->rank = predictor->job->members[pass.member].rank;
        add_row(slicing, (struct rs_label){.device = RS_NONE, .kind = RS_KIND_OP}, "schedule",
                rs_arena_printf(arena, "%s-%u", rs_action_names()[pass.action], pass.microbatch),
                offset_ns + pass.start_ns, offset_ns + pass.end_ns);
    }
}

void rs_add_slices(struct rs_predictor *predictor, const struct rs_forecast *forecast,
                   struct rs_result *result)
{
    struct slicing slicing = {predictor, rs_result_add(result, &schema)};

    predictor->arena.failed |= !slicing.table;
    if (!slicing.table)
        return;
    slicing.table->only_on_request = true;
    if (forecast->pipeline.passes.count > 0)
        add_passes(&slicing, &forecast->pipeline, &predictor->arena);
    else if (!forecast->lack)
        add_graph(&slicing, &predictor->arena);
    rs_table_sort(slicing.table, "rank,start_ns,-dur_ns");
}
