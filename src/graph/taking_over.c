/* graph/taking_over.c: where a member with next to no work would do the work that it takes over.
 * Its own proportions say nothing, but its peers did that work before the calls to which they came
 * late. */
#include "graph/balance.h"

#include "base/sort.h"

/* For each node that ends a call: when the last of its partners came. */
static const int64_t *find_arrivals(const struct rs_graph *graph, struct rs_arena *arena)
{
    const struct rs_job_model *job = graph->job;
    int64_t *arrivals_ns = RS_NEW(arena, int64_t, graph->node_count);

    for (size_t i = 0; arrivals_ns && i < graph->node_count; i++)
        arrivals_ns[i] = RS_UNKNOWN;
    for (size_t i = 0; arrivals_ns && i < job->call_count; i++)
        if (job->calls[i].instance != RS_NO_BUCKET)
            arrivals_ns[graph->calls[i].end] =
                job->calls[job->instances[job->calls[i].instance].last].posted_ns;
    return arrivals_ns;
}

/* For each piece of work between calls: (how late partners came after it, stretch, portion). */
static rs_keys list_pieces(const struct rs_balance *balance, const uint32_t *stretches,
                           size_t count)
{
    const struct rs_graph *graph = balance->graph;
    int64_t counted_until_ns = RS_UNKNOWN;
    rs_keys pieces = {0};

    for (const uint32_t *stretch = stretches; stretch < stretches + count; stretch++) {
        for (size_t i = 0; i < rs_bucket_size(&graph->by_stretch, *stretch); i++) {
            uint32_t node = rs_bucket_items(&graph->by_stretch, *stretch)[i];
            int64_t arrival_ns = balance->arrivals_ns[node];

            counted_until_ns =
                rs_max(counted_until_ns, rs_graph_end_ns(graph, graph->nodes[node].before));
            if (pieces.count > 0 && arrival_ns > counted_until_ns) {
                pieces.items[pieces.count - 1].major += arrival_ns - counted_until_ns;
                counted_until_ns = arrival_ns;
            }
            RS_FOR_PORTIONS (graph, node, portion)
                if (graph->portions[portion].use == RS_USE_BETWEEN &&
                    graph->portions[portion].ns > 0)
                    RS_PUSH(&pieces, (struct rs_key){0, *stretch, portion});
        }
    }
    return pieces;
}

bool rs_balance_take_over(struct rs_balance *balance, const uint32_t *stretches, size_t count,
                          double added_ns, struct rs_change *change, struct rs_arena *arena)
{
    if (!balance->arrivals_ns && !(balance->arrivals_ns = find_arrivals(balance->graph, arena)))
        return false;

    rs_keys pieces = list_pieces(balance, stretches, count);
    double late_ns = 0;

    for (size_t i = 0; i < pieces.count; i++)
        late_ns += (double)pieces.items[i].major;
    for (size_t i = 0; late_ns >= added_ns && i < pieces.count; i++) {
        struct rs_key piece = pieces.items[i];
        double part_ns = added_ns * (double)piece.major / late_ns;

        balance->work_ns[piece.minor] += part_ns;
        RS_PUSH(&change->adjustments,
                (struct rs_adjustment){
                    piece.item,
                    (float)(1 + part_ns / (double)balance->graph->portions[piece.item].ns)});
    }
    arena->failed |= pieces.failed;
    RS_VEC_FREE(&pieces);
    return late_ns >= added_ns;
}
