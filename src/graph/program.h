/* graph/program.h: the graph as a flat list of steps, in an order in which it can be replayed.
 * Times are kept in a few slots that are used again, so a replay stays in the cache. */
#ifndef RS_GRAPH_PROGRAM_H
#define RS_GRAPH_PROGRAM_H

#include "graph/graph.h"

/* slots[to] = max(slots[before], slots[after]) + lengths[length]. Times count from the beginning of
 * their span, and slot 0 stays 0. */
struct rs_instruction {
    uint32_t to, before;
    uint32_t after : 30;
    uint32_t edge : 2;
    uint32_t length; /* a node's; or, from the graph's `node_count` on, one of the constants */
};

/* A zeroed program is empty. */
struct rs_program {
    RS_VEC(struct rs_instruction) instructions;
    RS_VEC(double) constants; /* the first is 0 */
    RS_VEC(uint32_t) ends;    /* the slot of each span's end */
    size_t slot_count;
};

/* False if memory ran out; free the program either way. */
bool rs_program_compile(const struct rs_graph *graph, struct rs_program *program);
void rs_program_free(struct rs_program *program);

/* RS_NO_BUCKET for a node or join that keeps its recorded time, since it lies outside the job's. */
static inline uint32_t rs_graph_span_of(const struct rs_graph *graph, uint32_t vertex)
{
    uint32_t period = rs_node_stretch(graph, rs_graph_latest(graph, vertex))->period;

    return period == RS_NO_BUCKET ? RS_NO_BUCKET : graph->periods.items[period].span;
}

#endif
