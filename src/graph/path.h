/* graph/path.h: critical paths, followed backwards, always to what ended last. */
#ifndef RS_GRAPH_PATH_H
#define RS_GRAPH_PATH_H

#include "graph/replay.h"

/* A part of a path that has one use and one label. Its place in time is exact only in a whole
 * graph, since the others sum up the portions of a node. */
struct rs_segment {
    int64_t start_ns, end_ns;
    uint32_t member, label, count;
    int32_t step;          /* its number */
    int64_t step_start_ns; /* tells apart steps of one number */
    enum rs_use use;
};

/* The kinds of time on a path, as users see them. */
enum rs_bound {
    RS_BOUND_KERNEL,
    RS_BOUND_COMM,
    RS_BOUND_COPY,
    RS_BOUND_HOST,
    RS_BOUND_LAUNCH,
    RS_BOUND_SYNC,
    RS_BOUND_GAP,
    RS_BOUND_UNKNOWN,
    RS_BOUNDS
};

const char *rs_bound_name(enum rs_bound bound);
enum rs_bound rs_segment_bound(const struct rs_graph *graph, const struct rs_segment *segment);

/* Segments come from the last to the first, and leave no gap within a step. */
struct rs_path_visitor {
    void (*visit)(void *context, const struct rs_segment *segment);
    void *context;
};

/* The job's one path, through all ranks. It adds up to the job's time. */
void rs_path_of_job(const struct rs_graph *graph, struct rs_path_visitor visitor);

/* A member's own, on which a call includes its waiting. */
void rs_path_of_member(const struct rs_graph *graph, uint32_t member,
                       struct rs_path_visitor visitor);

/* Adds the time of each kind on the job's path in a scenario, from the ends that its replay gave.
 * It leaves out a tile's margins, and returns their time. */
double rs_path_sum_bounds(const struct rs_scenario *scenario, const double *ends_ns,
                          double *by_bound_ns);

#endif
