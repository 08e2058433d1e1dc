/* graph/path.c: walks back along a critical path. */
#include "graph/path.h"

const char *rs_bound_name(enum rs_bound bound)
{
    static const char *const names[RS_BOUNDS] = {"kernel", "comm", "copy", "host",
                                                 "launch", "sync", "gap",  "unknown"};

    return names[bound];
}

enum rs_bound rs_segment_bound(const struct rs_graph *graph, const struct rs_segment *segment)
{
    unsigned use = 1u << segment->use;
    bool has_device = graph->job->members[segment->member].shows & RS_SHOWS_DEVICE;

    if (use & (RS_USE(KERNEL) | RS_USE(WASTE)))
        return RS_BOUND_KERNEL;
    if (use & (RS_COMMUNICATION | RS_USE(SKEW)))
        return RS_BOUND_COMM;
    if (use & RS_COPIES)
        return RS_BOUND_COPY;
    if (use & (RS_USE(UNKNOWN) | RS_USE(IDLE) | RS_USE(UNLOGGED)) ||
        (use & RS_USE(BETWEEN) && has_device))
        return RS_BOUND_UNKNOWN;
    if (use & (RS_USE(LAUNCH) | RS_USE(SYNC) | RS_USE(GAP)))
        return use & RS_USE(LAUNCH) ? RS_BOUND_LAUNCH
               : use & RS_USE(SYNC) ? RS_BOUND_SYNC
                                    : RS_BOUND_GAP;
    return RS_BOUND_HOST;
}

struct walk {
    const struct rs_graph *graph;
    struct rs_path_visitor visitor;
    const struct rs_member *member; /* NULL for the job's path */
    size_t first_step, step;        /* of the member, or else of the job */
    int64_t time_ns;
};

static struct rs_segment step_of(const struct walk *walk, size_t step)
{
    const struct rs_member_step *own = walk->member ? &walk->member->steps[step] : NULL;
    const struct rs_job_step *shared = own ? NULL : &walk->graph->job->steps[step];

    return (struct rs_segment){.step = own ? own->number : shared->number,
                               .step_start_ns = own ? own->begin_ns : shared->begin_ns};
}

/* Gives the time since `since_ns` to one portion, in pieces where it lies across steps. */
static void go_back(struct walk *walk, int64_t since_ns, uint32_t member, struct rs_portion portion)
{
    while (walk->time_ns > since_ns) {
        struct rs_segment segment = step_of(walk, walk->step);

        if (walk->time_ns <= segment.step_start_ns) {
            if (walk->step == walk->first_step)
                return;
            walk->step--;
            continue;
        }
        segment.start_ns = rs_max(since_ns, segment.step_start_ns);
        segment.end_ns = walk->time_ns;
        segment.member = member;
        segment.label = portion.label;
        segment.count = portion.count;
        segment.use = portion.use;
        walk->visitor.visit(walk->visitor.context, &segment);
        walk->time_ns = segment.start_ns;
        portion.count = 0;
    }
}

/* What the portions leave over, as a drifting clock or a call's waiting does, goes to the first. */
static void cross_node(struct walk *walk, uint32_t node, int64_t start_ns)
{
    const struct rs_graph *graph = walk->graph;
    uint32_t first = graph->nodes[node].first_portion,
             member = rs_node_stretch(graph, node)->member;
    int64_t since_ns = graph->nodes[node].end_ns;

    for (uint32_t i = graph->nodes[node + 1].first_portion; i-- > first;) {
        struct rs_portion portion = graph->portions[i];

        portion.use = portion.use == RS_USE_SKEW ? RS_USE_TRANSFER : portion.use;
        since_ns = i == first ? start_ns : rs_max(start_ns, since_ns - rs_max(portion.ns, 0));
        go_back(walk, since_ns, member, portion);
    }
    go_back(walk, start_ns, member, (struct rs_portion){.use = RS_USE_GAP});
}

static uint32_t predecessor(const struct walk *walk, uint32_t index)
{
    const struct rs_graph *graph = walk->graph;
    const struct rs_node *node = &graph->nodes[index];
    uint32_t before = node->before, after = rs_graph_latest(graph, node->after);

    while (walk->member && before != RS_NO_NODE && graph->nodes[before].is_partial)
        before = graph->nodes[before].before;
    if (after != RS_NO_NODE && walk->member &&
        rs_node_stretch(graph, after)->member != rs_node_stretch(graph, index)->member)
        return before;
    return rs_graph_end_ns(graph, after) > rs_graph_end_ns(graph, before) ? after : before;
}

static void walk_back(struct walk *walk, uint32_t node)
{
    const struct rs_graph *graph = walk->graph;
    int64_t begin_ns = step_of(walk, walk->first_step).step_start_ns;
    uint32_t member = rs_node_stretch(graph, node)->member;

    /* Wrong clocks can make a cycle, in which no time passes. */
    for (size_t left = graph->node_count;
         node != RS_NO_NODE && walk->time_ns > begin_ns && left > 0; left--) {
        uint32_t previous = predecessor(walk, node);

        member = rs_node_stretch(graph, node)->member;
        if (previous != RS_NO_NODE)
            cross_node(walk, node, graph->nodes[previous].end_ns);
        node = previous;
    }
    go_back(walk, begin_ns, member, (struct rs_portion){.count = 1, .use = RS_USE_UNKNOWN});
}

void rs_path_of_job(const struct rs_graph *graph, struct rs_path_visitor visitor)
{
    const struct rs_job_model *job = graph->job;

    for (size_t span = graph->spans.count, end = job->step_count; span-- > 0;) {
        struct walk walk = {graph, visitor, NULL, end - 1, end - 1, job->steps[end - 1].end_ns};

        while (job->steps[walk.first_step].continues)
            walk.first_step--;
        end = walk.first_step;
        walk_back(&walk, rs_graph_latest(graph, graph->spans.items[span].end));
    }
}

void rs_path_of_member(const struct rs_graph *graph, uint32_t member,
                       struct rs_path_visitor visitor)
{
    const struct rs_member *own = &graph->job->members[member];

    for (size_t step = own->step_count; step-- > 0;)
        walk_back(&(struct walk){graph, visitor, own, step, step, own->steps[step].end_ns},
                  graph->members[member].step_ends[step]);
}

static uint32_t latest_in(const struct rs_graph *graph, const double *ends_ns, uint32_t vertex)
{
    if (vertex == RS_NO_NODE || vertex < graph->node_count)
        return vertex;

    const uint32_t *firsts = &graph->join_firsts.items[vertex - graph->node_count];
    uint32_t latest = graph->join_inputs.items[firsts[0]];
    for (size_t i = firsts[0]; i < firsts[1]; i++)
        if (isnan(ends_ns[latest]) || ends_ns[graph->join_inputs.items[i]] > ends_ns[latest])
            latest = graph->join_inputs.items[i];
    return latest;
}

/* Of a node's time as it was recorded. */
static double counted_share(const struct rs_graph *graph, uint32_t node)
{
    struct rs_interval time = {graph->nodes[node].end_ns, graph->nodes[node].end_ns};

    RS_FOR_PORTIONS (graph, node, i)
        time.start_ns -= rs_max(graph->portions[i].ns, 0);
    time.start_ns -= time.start_ns == time.end_ns;
    return (double)rs_common_ns(time, graph->job->counted) / (double)(time.end_ns - time.start_ns);
}

double rs_path_sum_bounds(const struct rs_scenario *scenario, const double *ends_ns,
                          double *by_bound_ns)
{
    const struct rs_graph *graph = scenario->graph;
    bool is_tile = graph->job->counted.start_ns > RS_TIME_MIN_NS ||
                   graph->job->counted.end_ns < RS_TIME_MAX_NS;
    double margins_ns = 0;

    for (size_t span = 0, left = graph->node_count; span < graph->spans.count; span++) {
        uint32_t node = latest_in(graph, ends_ns, graph->spans.items[span].end);

        for (; node != RS_NO_NODE && ends_ns[node] > 0 && left > 0; left--) {
            uint32_t before = graph->nodes[node].before;
            uint32_t after = scenario->cuts >> graph->nodes[node].edge & 1
                                 ? RS_NO_NODE
                                 : latest_in(graph, ends_ns, graph->nodes[node].after);
            struct rs_segment segment = {.member = rs_node_stretch(graph, node)->member};
            double share = is_tile ? counted_share(graph, node) : 1;

            RS_FOR_PORTIONS (graph, node, i) {
                segment.use = graph->portions[i].use;
                by_bound_ns[rs_segment_bound(graph, &segment)] +=
                    share * rs_scenario_portion_ns(scenario, i);
                margins_ns += (1 - share) * rs_scenario_portion_ns(scenario, i);
            }
            node = after != RS_NO_NODE && !isnan(ends_ns[after]) &&
                           (before == RS_NO_NODE || !(ends_ns[before] >= ends_ns[after]))
                       ? after
                       : before;
        }
    }
    return margins_ns;
}
