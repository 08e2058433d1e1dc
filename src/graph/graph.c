/* graph/graph.c: the analyses that make a job's graph. */
#include "graph/building.h"
#include "graph/linking.h"

uint32_t rs_graph_close_join(struct rs_graph *graph)
{
    if (graph->join_firsts.count == 0)
        RS_PUSH(&graph->join_firsts, 0);
    graph->arena.failed |= !RS_PUSH(&graph->join_firsts, (uint32_t)graph->join_inputs.count) ||
                           graph->join_firsts.failed || graph->join_inputs.failed;
    if (graph->arena.failed)
        return RS_NO_NODE;

    size_t join = graph->join_firsts.count - 2;
    uint32_t *inputs = graph->join_inputs.items + graph->join_firsts.items[join];
    for (size_t i = 1; i < graph->join_inputs.count - graph->join_firsts.items[join]; i++) {
        uint32_t input = inputs[i];

        if (graph->nodes[input].end_ns > graph->nodes[inputs[0]].end_ns) {
            inputs[i] = inputs[0];
            inputs[0] = input;
        }
    }
    return (uint32_t)(graph->node_count + join);
}

double *rs_graph_sum(const struct rs_graph *graph, unsigned uses, struct rs_arena *arena)
{
    double *sums_ns =
        rs_arena_array(arena, graph->job->member_count, graph->periods.count * sizeof *sums_ns);

    for (size_t node = 0; sums_ns && node < graph->node_count; node++) {
        const struct rs_stretch *stretch = rs_node_stretch(graph, node);

        RS_FOR_PORTIONS (graph, node, i)
            if (uses >> graph->portions[i].use & 1 && stretch->period != RS_NO_BUCKET)
                sums_ns[stretch->member * graph->periods.count + stretch->period] +=
                    (double)graph->portions[i].ns;
    }
    return sums_ns;
}

static void destroy(void *attachment)
{
    struct rs_graph *graph = attachment;

    RS_VEC_FREE(&graph->periods);
    RS_VEC_FREE(&graph->spans);
    RS_VEC_FREE(&graph->head_starts);
    RS_VEC_FREE(&graph->join_firsts);
    RS_VEC_FREE(&graph->join_inputs);
    rs_arena_free(&graph->arena);
    free(graph);
}

static enum rs_status graph_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_graph *graph = calloc(1, sizeof *graph);

    if (!graph)
        return rs_fail_memory(error);
    finishing->result->attachment = graph;
    finishing->result->destroy_attachment = destroy;
    graph->job = rs_job_model_of(finishing->used[0]);
    rs_graph_gather(graph, finishing->partials[0]);
    if (!graph->arena.failed)
        rs_graph_find_periods(graph);
    if (!graph->arena.failed)
        rs_graph_link_calls(graph);
    if (!graph->arena.failed)
        rs_graph_excuse_closing(graph);
    if (!graph->arena.failed)
        rs_graph_find_head_starts(graph);
    return graph->arena.failed ? rs_fail_memory(error) : RS_OK;
}

static enum rs_status map_sums(const struct rs_rank *rank, struct rs_mapping *mapping,
                               struct rs_error *error)
{
    return rs_graph_map(rank, mapping, RS_DETAIL_SUMS, error);
}

static enum rs_status map_names(const struct rs_rank *rank, struct rs_mapping *mapping,
                                struct rs_error *error)
{
    return rs_graph_map(
        rank, mapping,
        rs_graph_wants_events(mapping->settings) ? RS_DETAIL_EVENTS : RS_DETAIL_NAMES, error);
}

static enum rs_status map_events(const struct rs_rank *rank, struct rs_mapping *mapping,
                                 struct rs_error *error)
{
    return rs_graph_map(rank, mapping, RS_DETAIL_EVENTS, error);
}

#define GRAPH(map_rank)                                                                       \
    {                                                                                         \
        .name = "graph", .uses = {&rs_analysis_job}, .partials = {&rs_blocks_schema},         \
        .needs = RS_OUTLINE_NEEDS | RS_NEED_SHAPES, .map = (map_rank), .finish = graph_finish \
    }

const struct rs_analysis rs_analysis_graph = GRAPH(map_sums),
                         rs_analysis_named_graph = GRAPH(map_names),
                         rs_analysis_whole_graph = GRAPH(map_events);
