/* graph/traffic.c: evens out what peers send, as evening out their work would. */
#include "graph/balance.h"

#include "base/tuples.h"

struct traffic {
    const struct rs_balance *balance;
    float *largest; /* by instance: its transfer lasts as long as its largest part needs */
    struct rs_tuples sums;
};

enum sum {
    OWN_LARGEST,
    PEERS_OWN
};

/* False for a call that no peer's can be compared with. */
static bool key_of(const struct traffic *traffic, size_t index, bool by_period, enum sum sum,
                   struct rs_tuple *key)
{
    const struct rs_graph *graph = traffic->balance->graph;
    const struct rs_call *call = &graph->job->calls[index];
    uint32_t group = traffic->balance->group_of[call->member];
    uint32_t period = rs_node_stretch(graph, graph->calls[index].end)->period;

    if (call->instance == RS_NO_BUCKET || group == RS_NO_BUCKET || period == RS_NO_BUCKET ||
        graph->calls[index].bytes == 0 ||
        graph->job->channels[call->channel].kind == RS_GROUP_MESSAGES)
        return false;
    *key = RS_TUPLE(sum, sum == PEERS_OWN ? group : call->member, by_period ? (int64_t)period : -1,
                    (int64_t)rs_key_join(graph->job->channels[call->channel].kind, call->op));
    return true;
}

static void add_up(struct traffic *traffic, size_t call, bool by_period)
{
    const struct rs_graph *graph = traffic->balance->graph;
    struct rs_tuple own, peers;

    if (!key_of(traffic, call, by_period, OWN_LARGEST, &own) ||
        !key_of(traffic, call, by_period, PEERS_OWN, &peers))
        return;

    int64_t *sum = rs_tuples_at(&traffic->sums, own);
    *sum = rs_add(*sum, (int64_t)fminf(traffic->largest[graph->job->calls[call].instance], 1e18f));
    sum = rs_tuples_at(&traffic->sums, peers);
    *sum = rs_add(*sum, (int64_t)fminf(graph->calls[call].bytes, 1e18f));
}

static double factor_of(struct traffic *traffic, size_t call, bool by_period)
{
    struct rs_tuple own, peers;

    if (!key_of(traffic, call, by_period, OWN_LARGEST, &own) ||
        !key_of(traffic, call, by_period, PEERS_OWN, &peers))
        return 1;
    return (double)rs_tuples_get(&traffic->sums, peers) /
           (double)rs_bucket_size(&traffic->balance->groups, (size_t)peers.b) /
           (double)rs_tuples_get(&traffic->sums, own);
}

void rs_balance_traffic(struct rs_balance *balance, bool by_period, struct rs_change *change,
                        struct rs_arena *arena)
{
    const struct rs_graph *graph = balance->graph;
    const struct rs_job_model *job = graph->job;
    struct traffic traffic = {balance, RS_NEW(arena, float, job->by_instance.count)};

    if (!traffic.largest)
        return;
    for (size_t i = 0; i < job->call_count; i++)
        if (job->calls[i].instance != RS_NO_BUCKET)
            traffic.largest[job->calls[i].instance] =
                fmaxf(traffic.largest[job->calls[i].instance], graph->calls[i].bytes);
    for (size_t i = 0; i < job->call_count; i++) {
        add_up(&traffic, i, by_period);
        if (balance->has_even_totals)
            add_up(&traffic, i, false);
    }
    for (size_t i = 0; i < job->call_count; i++) {
        double factor = factor_of(&traffic, i, by_period) /
                        (balance->has_even_totals ? factor_of(&traffic, i, false) : 1);

        if (factor != 1 && isfinite(factor))
            RS_PUSH(&change->adjustments,
                    (struct rs_adjustment){
                        (uint32_t)(rs_graph_transfer(graph, i) - graph->portions), (float)factor});
    }
    balance->has_even_totals = true;
    arena->failed |= !rs_tuples_free(&traffic.sums);
}
