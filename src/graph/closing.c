/* graph/closing.c: a profiler that has stopped writes out its trace, and takes the cores of the
 * ranks beside it. Those then wake late from their last wait, through no fault of theirs. */
#include "graph/linking.h"

#include "base/statistics.h"

struct closing {
    struct rs_graph *graph;
    struct rs_arena scratch;
    const double *pauses_ns; /* by member and period */
    double *values;          /* room for one of each period */
    uint32_t *host_of;       /* by member; those that name none share one */
};

/* A pause that the member has in its other steps too is the program's. */
static void excuse(struct closing *closing, size_t member, uint32_t period, int64_t closed_ns)
{
    struct rs_graph *graph = closing->graph;
    const double *own_ns = closing->pauses_ns + member * graph->periods.count;
    size_t count = 0;

    for (size_t i = 0; i < graph->periods.count; i++)
        if (i != period)
            closing->values[count++] = own_ns[i];

    double excess_ns = own_ns[period] - rs_median(closing->values, count);
    for (size_t node = graph->members[member].first_node; node < graph->members[member].end_node;
         node++) {
        RS_FOR_PORTIONS (graph, node, i) {
            struct rs_portion *portion = &graph->portions[i];

            if (portion->use == RS_USE_PAUSE && rs_node_stretch(graph, node)->period == period &&
                graph->nodes[node].end_ns - portion->ns / 2 > closed_ns &&
                excess_ns > (double)portion->ns / 2) {
                portion->use = RS_USE_SYNC;
                excess_ns -= (double)portion->ns;
            }
        }
    }
}

void rs_graph_excuse_closing(struct rs_graph *graph)
{
    const struct rs_job_model *job = graph->job;
    struct closing closing = {graph};
    struct rs_numbering hosts = {0};
    unsigned shows = 0;

    for (size_t i = 0; i < job->member_count; i++)
        shows |= job->members[i].shows;
    if (!job->has_steps || job->step_count < 2 || shows & RS_SHOWS_DEVICE ||
        !(shows & RS_SHOWS_WORK))
        return;

    size_t last = graph->periods.count - 1;
    int64_t *closed_ns = RS_NEW(&closing.scratch, int64_t, job->member_count);
    closing.pauses_ns = rs_graph_sum(graph, RS_USE(PAUSE), &closing.scratch);
    closing.values = RS_NEW(&closing.scratch, double, graph->periods.count);
    closing.host_of = RS_NEW(&closing.scratch, uint32_t, job->member_count);
    for (size_t i = 0; !closing.scratch.failed && i < job->member_count; i++) {
        const struct rs_member *member = &job->members[i];
        size_t known = hosts.keys.count;

        closing.host_of[i] =
            rs_numbering_take(&hosts, member->host ? rs_hash_text(member->host) : 0);
        closing.scratch.failed |= closing.host_of[i] == RS_NO_BUCKET;
        if (closing.host_of[i] == known)
            closed_ns[known] = INT64_MAX;
        if (!closing.scratch.failed && member->step_count > 0)
            closed_ns[closing.host_of[i]] =
                rs_min(closed_ns[closing.host_of[i]], member->steps[member->step_count - 1].end_ns);
    }
    rs_numbering_free(&hosts, &closing.scratch);
    for (size_t i = 0; !closing.scratch.failed && i < job->member_count; i++)
        excuse(&closing, i, (uint32_t)last, closed_ns[closing.host_of[i]]);
    graph->arena.failed |= closing.scratch.failed;
    rs_arena_free(&closing.scratch);
}
