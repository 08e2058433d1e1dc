/* graph/calls.c: ties each call to its partners. It ends a transfer after they have all come. */
#include "graph/linking.h"

#include "base/sort.h"

/* The node after which a rank begins to wait in a call. */
static uint32_t start_of(const struct rs_graph *graph, size_t call)
{
    uint32_t node = graph->nodes[graph->calls[call].end].before;

    while (graph->nodes[node].is_partial)
        node = graph->nodes[node].before;
    return node;
}

static void release_instance(struct rs_graph *graph, size_t instance)
{
    const struct rs_job_model *job = graph->job;
    const uint32_t *calls = rs_bucket_items(&job->by_instance, instance);
    size_t count = rs_bucket_size(&job->by_instance, instance);
    uint32_t join = RS_NO_NODE;

    for (size_t i = 0; i < count; i++)
        if (job->calls[calls[i]].flags & RS_CALL_WAITS_APART &&
            job->calls[calls[i]].posted_ns >= job->calls[calls[i]].start_ns)
            graph->calls[calls[i]].post = start_of(graph, calls[i]);
    if (count > 2) {
        for (size_t i = 0; i < count; i++)
            RS_PUSH(&graph->join_inputs, graph->calls[calls[i]].post);
        join = rs_graph_close_join(graph);
    }
    for (size_t i = 0; i < count; i++) {
        const struct rs_call *call = &job->calls[calls[i]];
        const struct rs_channel *channel = &job->channels[call->channel];
        struct rs_node *node = &graph->nodes[graph->calls[calls[i]].end];

        if (call->flags & RS_CALL_LEAVES_EARLY)
            node->after = call->released_by == RS_NO_BUCKET ? RS_NO_NODE
                                                            : graph->calls[call->released_by].post;
        else
            node->after = count == 2 ? graph->calls[calls[1 - i]].post : join;
        if (channel->type != RS_CHANNEL_GROUP)
            node->edge = channel->kind == RS_GROUP_PIPELINE ? RS_EDGE_PIPELINE : RS_EDGE_MESSAGE;
    }
}

/* A call that names neither an operation nor a partner, where others do, is the library's own time.
 */
static bool is_unclear(const struct rs_job_model *job, const struct rs_call *call)
{
    return !rs_call_is_complete(job, call) &&
           (call->channel != RS_NO_BUCKET || call->flags & RS_CALL_ON_DEVICE || job->matched == 0);
}

/* A framework times a send until the program looks at it, which may be after another wait. It was
 * over when it had been received. */
static int64_t done_ns(const struct rs_job_model *job, const struct rs_call *call)
{
    bool may_linger = call->op == RS_OP_SEND && !(call->flags & RS_CALL_ON_DEVICE) &&
                      job->members[call->member].shows & RS_SHOWS_WORK &&
                      job->members[call->member].shows & RS_SHOWS_PAUSES;

    return may_linger ? rs_call_partner(job, call)->end_ns : INT64_MAX;
}

static void measure_transfers(struct rs_graph *graph, const struct rs_member *member)
{
    for (size_t i = member->first_call; i < member->first_call + member->call_count; i++) {
        struct rs_node *node = &graph->nodes[graph->calls[i].end];
        struct rs_portion *transfer = rs_graph_transfer(graph, i);
        const struct rs_portion *earlier =
            graph->nodes[node->before].is_partial ? transfer - 1 : NULL;
        int64_t ready_ns =
            rs_max(graph->nodes[node->before].end_ns, rs_graph_end_ns(graph, node->after));

        node->end_ns = node->is_partial
                           ? ready_ns
                           : rs_min(node->end_ns,
                                    rs_max(done_ns(graph->job, &graph->job->calls[i]), ready_ns));
        transfer->ns = node->end_ns - ready_ns;
        if (transfer->use == RS_USE_TRANSFER && (is_unclear(graph->job, &graph->job->calls[i]) ||
                                                 (earlier && earlier->use == RS_USE_UNMATCHED)))
            transfer->use = RS_USE_UNMATCHED;
        if (transfer->ns < 0)
            transfer->use = RS_USE_SKEW;
    }
}

/* ---- Calls whose partners are not known ---- */

/* Members whose waits in such calls may be for each other: all that have no matched call, and
 * otherwise those of one stage. */
static size_t circle_of(const struct rs_job_model *job, const struct rs_member *member)
{
    for (size_t i = member->first_call; i < member->first_call + member->call_count; i++)
        if (job->calls[i].instance != RS_NO_BUCKET)
            return (size_t)member->stage + 2;
    return 0;
}

/* Without any matched call, each period is taken to end in a barrier at its last call. */
static void add_barriers(struct rs_graph *graph, const size_t *circles)
{
    const struct rs_job_model *job = graph->job;
    rs_keys lasts = {0};

    for (size_t i = 0; i < job->member_count; i++) {
        const struct rs_member *member = &job->members[i];
        uint32_t later = RS_NO_BUCKET;

        for (size_t j = member->first_call + member->call_count;
             circles[i] == 0 && j-- > member->first_call;) {
            uint32_t period = rs_node_stretch(graph, graph->calls[j].end)->period;

            if (period < later && !graph->nodes[graph->calls[j].end].is_partial)
                RS_PUSH(&lasts, (struct rs_key){later = period, 0, (uint32_t)j});
        }
    }
    rs_keys_sort(&lasts);
    for (size_t first = 0, end; first < lasts.count; first = end) {
        end = rs_keys_count_up_to(&lasts, lasts.items[first].major, 0);
        for (size_t i = first; i < end; i++)
            RS_PUSH(&graph->join_inputs, start_of(graph, lasts.items[i].item));

        uint32_t join = rs_graph_close_join(graph);
        for (size_t i = first; join != RS_NO_NODE && i < end; i++) {
            struct rs_node *node = &graph->nodes[graph->calls[lasts.items[i].item].end];

            if (node->end_ns >= rs_graph_end_ns(graph, join))
                node->after = join;
        }
    }
    graph->arena.failed |= lasts.failed;
    RS_VEC_FREE(&lasts);
}

struct circle {
    double least_unmatched_ns, most_own_ns;
};

/* A member that spends longer in such calls than another does, and that much less on its own work,
 * has waited for that one. The replay finds this waiting by itself, so the calls must not keep it.
 */
static void take_out_waits(struct rs_graph *graph, const size_t *circles, struct rs_arena *scratch)
{
    const struct rs_job_model *job = graph->job;
    size_t periods = graph->periods.count;
    double *unmatched_ns = rs_graph_sum(graph, RS_USE(UNMATCHED), scratch);
    const double *own_ns = rs_graph_sum(graph, RS_OWN_TIME & ~RS_USE(HOST), scratch);
    struct rs_numbering numbers = {0};
    RS_VEC(struct circle) found = {0};

    for (int pass = 0; unmatched_ns && own_ns && pass < 2; pass++) {
        for (size_t cell = 0; cell < job->member_count * periods; cell++) {
            if (unmatched_ns[cell] <= 0)
                continue;

            uint32_t number =
                rs_numbering_take(&numbers, circles[cell / periods] * periods + cell % periods);
            if (number == found.count)
                RS_PUSH(&found, (struct circle){unmatched_ns[cell], own_ns[cell]});
            if (number >= found.count)
                break;

            struct circle *circle = &found.items[number];
            circle->least_unmatched_ns = fmin(circle->least_unmatched_ns, unmatched_ns[cell]);
            circle->most_own_ns = fmax(circle->most_own_ns, own_ns[cell]);
            /* From here on, the cell holds the share that stays. */
            if (pass == 1)
                unmatched_ns[cell] = 1 - fmin(unmatched_ns[cell] - circle->least_unmatched_ns,
                                              circle->most_own_ns - own_ns[cell]) /
                                             unmatched_ns[cell];
        }
    }
    graph->arena.failed |= found.failed || scratch->failed;
    rs_numbering_free(&numbers, &graph->arena);
    for (size_t i = 0; unmatched_ns && !graph->arena.failed && i < job->call_count; i++) {
        struct rs_portion *transfer = rs_graph_transfer(graph, i);
        uint32_t period = rs_node_stretch(graph, graph->calls[i].end)->period;

        if (transfer->use == RS_USE_UNMATCHED && period != RS_NO_BUCKET)
            transfer->ns = llround((double)transfer->ns *
                                   unmatched_ns[job->calls[i].member * periods + period]);
    }
    RS_VEC_FREE(&found);
}

void rs_graph_link_calls(struct rs_graph *graph)
{
    const struct rs_job_model *job = graph->job;
    struct rs_arena scratch = {0};
    size_t *circles = RS_NEW(&scratch, size_t, job->member_count);

    for (size_t i = 0; i < job->by_instance.count; i++)
        release_instance(graph, i);
    for (size_t i = 0; circles && i < job->member_count; i++)
        circles[i] = circle_of(job, &job->members[i]);
    if (circles)
        add_barriers(graph, circles);
    graph->arena.failed |= scratch.failed;
    for (size_t i = 0; !graph->arena.failed && i < job->member_count; i++)
        measure_transfers(graph, &job->members[i]);
    if (!graph->arena.failed && (job->unmatched > 0 || job->incomplete > 0 || job->matched == 0))
        take_out_waits(graph, circles, &scratch);
    rs_arena_free(&scratch);
}
