/* graph/linking.h: the steps from the ranks' parts to one graph, in order.
 * Each notes a lack of memory in the graph's arena or vectors. */
#ifndef RS_GRAPH_LINKING_H
#define RS_GRAPH_LINKING_H

#include "graph/graph.h"

/* gather.c: puts the parts one after another, on the job's clock. */
void rs_graph_gather(struct rs_graph *graph, struct rs_table *blocks);

/* periods.c: also fills the spans, and `by_stretch`. */
void rs_graph_find_periods(struct rs_graph *graph);

/* calls.c: lets each call wait for its partners, and gives it its transfer. */
void rs_graph_link_calls(struct rs_graph *graph);

/* graph.c: a join of the nodes that were added to `join_inputs` since the last one. */
uint32_t rs_graph_close_join(struct rs_graph *graph);

/* head_starts.c */
void rs_graph_find_head_starts(struct rs_graph *graph);

/* closing.c */
void rs_graph_excuse_closing(struct rs_graph *graph);

#endif
