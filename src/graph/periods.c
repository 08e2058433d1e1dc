/* graph/periods.c: cuts the job's time into periods, and puts each stretch into one. */
#include "graph/linking.h"

#include "base/sort.h"

/* Whether every member that the steps are measured on is in the instance, and waits there. */
static bool gathers_all(const struct rs_job_model *job, size_t instance, size_t members)
{
    return rs_op_synchronises(job->calls[job->instances[instance].last].op) && members > 1 &&
           rs_bucket_size(&job->by_instance, instance) >= members;
}

/* As (time, 0, instance). */
static rs_keys list_gatherings(const struct rs_graph *graph)
{
    const struct rs_job_model *job = graph->job;
    size_t members = 0;
    rs_keys gatherings = {0};

    for (size_t i = 0; i < job->member_count; i++)
        members += job->members[i].is_in_steps;
    for (size_t i = 0; i < graph->stretch_count; i++)
        if (graph->stretches[i].action != RS_ACTION_NONE)
            return gatherings;
    for (uint32_t i = 0; !job->has_steps && i < job->by_instance.count; i++)
        if (gathers_all(job, i, members))
            RS_PUSH(&gatherings,
                    (struct rs_key){job->calls[job->instances[i].last].posted_ns, 0, i});
    rs_keys_sort(&gatherings);
    return gatherings;
}

/* Half the length of the interval that the job is typically in, so that collectives which follow
 * each other closely make no periods of their own. */
static int64_t shortest_period_ns(const rs_keys *gatherings, int64_t time_ns)
{
    enum {
        PERIODS_MAX = 1024
    };
    rs_keys lengths = {0};
    int64_t left_ns = 0, typical_ns = gatherings->count == 1 ? time_ns / 2 : 0;

    for (size_t i = 1; i < gatherings->count; i++) {
        RS_PUSH(&lengths,
                (struct rs_key){gatherings->items[i].major - gatherings->items[i - 1].major});
        left_ns += gatherings->items[i].major - gatherings->items[i - 1].major;
    }
    rs_keys_sort(&lengths);
    left_ns /= 4;
    for (size_t i = 0; i < lengths.count && left_ns >= 0; i++)
        left_ns -= typical_ns = lengths.items[i].major;
    RS_VEC_FREE(&lengths);
    return rs_max(typical_ns / 2, time_ns / PERIODS_MAX);
}

/* Fills, for each step, its first period; and for each instance the period that it ends, plus one.
 */
static void add_periods(struct rs_graph *graph, uint32_t *first_of_step, uint32_t *ended_plus_one)
{
    const struct rs_job_model *job = graph->job;
    rs_keys gatherings = list_gatherings(graph);
    int64_t shortest_ns = shortest_period_ns(&gatherings, job->time_ns);
    size_t next = 0;

    for (uint32_t i = 0; i < job->step_count; i++) {
        struct rs_job_step step = job->steps[i];

        if (!step.continues && !RS_PUSH(&graph->spans, (struct rs_span){step.begin_ns}))
            break;
        graph->spans.items[graph->spans.count - 1].end_ns = step.end_ns;
        first_of_step[i] = (uint32_t)graph->periods.count;

        struct rs_period period = {step.begin_ns, .step = i, (uint32_t)graph->spans.count - 1};
        for (; next < gatherings.count && gatherings.items[next].major < step.end_ns - shortest_ns;
             next++) {
            period.end_ns = gatherings.items[next].major;
            if (period.end_ns - period.begin_ns <= shortest_ns)
                continue;
            RS_PUSH(&graph->periods, period);
            ended_plus_one[gatherings.items[next].item] = (uint32_t)graph->periods.count;
            period.begin_ns = period.end_ns;
        }
        period.end_ns = step.end_ns;
        RS_PUSH(&graph->periods, period);
    }
    graph->arena.failed |= gatherings.failed || graph->periods.failed || graph->spans.failed;
    RS_VEC_FREE(&gatherings);
}

/* Stretches between collectives are known by their place in the period. */
static void place_stretches(struct rs_graph *graph, size_t index, const uint32_t *first_of_step,
                            const uint32_t *ended_plus_one)
{
    const struct rs_job_model *job = graph->job;
    uint32_t own_step = RS_NO_BUCKET, period = RS_NO_BUCKET, place = 0;

    for (size_t i = graph->members[index].first_stretch + 1; i < graph->members[index].end_stretch;
         i++) {
        struct rs_stretch *stretch = &graph->stretches[i];
        uint32_t instance = stretch->ends_with == RS_NO_BUCKET
                                ? RS_NO_BUCKET
                                : job->calls[stretch->ends_with].instance;

        if (stretch->period != own_step) {
            own_step = stretch->period;

            uint32_t step = job->members[index].steps[own_step].job_step;
            period = step == RS_NO_BUCKET ? RS_NO_BUCKET : first_of_step[step];
            place = 0;
        }
        stretch->period = period;
        if (stretch->action == RS_ACTION_NONE)
            stretch->key = place++;
        if (period != RS_NO_BUCKET && instance != RS_NO_BUCKET &&
            ended_plus_one[instance] > period &&
            graph->periods.items[ended_plus_one[instance]].step ==
                graph->periods.items[period].step) {
            period = ended_plus_one[instance];
            place = 0;
        }
    }
}

static void keep_share(struct rs_graph *graph, size_t node, double share)
{
    RS_FOR_PORTIONS (graph, node, i)
        graph->portions[i].ns = llround((double)graph->portions[i].ns * share);
}

static void note_earlier_work(struct rs_graph *graph, size_t node, double share)
{
    RS_FOR_PORTIONS (graph, node, i)
        if (RS_WORK >> graph->portions[i].use & 1)
            graph->stretches[graph->nodes[node].stretch].earlier_ns +=
                (float)((double)graph->portions[i].ns * share);
}

/* Without steps, what a rank did before the last capture began or after the first ended is no part
 * of the job. A node that lies across the beginning keeps its later share. */
static void leave_out_skew(struct rs_graph *graph, const struct rs_graph_member *member)
{
    for (uint32_t i = member->first_node; i < member->end_node; i++) {
        struct rs_node *node = &graph->nodes[i];
        uint32_t period = rs_node_stretch(graph, i)->period;

        if (period == RS_NO_BUCKET)
            continue;

        struct rs_span span = graph->spans.items[graph->periods.items[period].span];
        int64_t start_ns =
            rs_max(rs_graph_end_ns(graph, node->before), rs_graph_end_ns(graph, node->after));
        if (node->end_ns <= span.begin_ns || start_ns > span.end_ns) {
            note_earlier_work(graph, i, node->end_ns <= span.begin_ns);
            node->stretch = member->first_stretch;
        } else if (start_ns < span.begin_ns && node->before != RS_NO_NODE) {
            double share =
                (double)(node->end_ns - span.begin_ns) / (double)(node->end_ns - start_ns);

            note_earlier_work(graph, i, 1 - share);
            keep_share(graph, i, share);
            graph->nodes[node->before].end_ns = span.begin_ns;
        }
    }
}

/* A span ends when the last member has, or else with those that the others outlast. */
static void join_spans(struct rs_graph *graph)
{
    const struct rs_job_model *job = graph->job;
    rs_keys ends = {0};

    for (size_t i = 0; i < job->member_count; i++) {
        for (size_t j = 0; j < job->members[i].step_count; j++) {
            const struct rs_member_step *own = &job->members[i].steps[j];
            uint32_t step = own->job_step;

            if (step != RS_NO_BUCKET &&
                (step + 1 == job->step_count || !job->steps[step + 1].continues))
                RS_PUSH(&ends, (struct rs_key){step, own->end_ns, graph->members[i].step_ends[j]});
        }
    }
    rs_keys_sort(&ends);
    for (size_t first = 0, end = 0, span = 0; first < ends.count; first = end, span++) {
        for (; end < ends.count && ends.items[end].major == ends.items[first].major; end++)
            if (end == first || ends.items[end].minor <= graph->spans.items[span].end_ns)
                RS_PUSH(&graph->join_inputs, ends.items[end].item);
        graph->spans.items[span].end = rs_graph_close_join(graph);
    }
    graph->arena.failed |= ends.failed;
    RS_VEC_FREE(&ends);
}

void rs_graph_find_periods(struct rs_graph *graph)
{
    const struct rs_job_model *job = graph->job;
    struct rs_arena scratch = {0};
    uint32_t *first_of_step = RS_NEW(&scratch, uint32_t, job->step_count);
    uint32_t *ended_plus_one = RS_NEW(&scratch, uint32_t, job->by_instance.count);
    uint32_t *stretch_of = RS_NEW(&scratch, uint32_t, graph->node_count);

    graph->arena.failed |= scratch.failed;
    if (!graph->arena.failed)
        add_periods(graph, first_of_step, ended_plus_one);
    for (size_t i = 0; !graph->arena.failed && i < job->member_count; i++) {
        place_stretches(graph, i, first_of_step, ended_plus_one);
        if (!job->has_steps && job->members[i].shows & RS_SHOWS_TIMES)
            leave_out_skew(graph, &graph->members[i]);
    }
    if (!graph->arena.failed) {
        for (size_t i = 0; i < graph->node_count; i++)
            stretch_of[i] = graph->nodes[i].stretch;
        graph->by_stretch =
            rs_buckets_make(stretch_of, graph->node_count, graph->stretch_count, &graph->arena);
        join_spans(graph);
    }
    rs_arena_free(&scratch);
}
