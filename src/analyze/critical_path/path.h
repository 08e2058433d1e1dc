/* analyze/critical_path/path.h: the chain of events that bounds each step of one rank. */
#ifndef RS_ANALYZE_CRITICAL_PATH_PATH_H
#define RS_ANALYZE_CRITICAL_PATH_PATH_H

#include "model/rank.h"

enum rs_bound {
    RS_BOUND_KERNEL,
    RS_BOUND_COMM,
    RS_BOUND_COPY,
    RS_BOUND_HOST,
    RS_BOUND_LAUNCH, /* from a launch call to the start of its work */
    RS_BOUND_SYNC,   /* from the end of work to the return of the call that waited for it */
    RS_BOUND_GAP,    /* from the end of work to the start of the queued work that waited for it */
    RS_BOUND_UNKNOWN,
    RS_BOUNDS
};

const char *rs_bound_name(enum rs_bound bound);

struct rs_segment {
    int64_t start_ns, end_ns;
    uint32_t event; /* that names it, or RS_NO_EVENT */
    enum rs_bound bound;
};

/* The segments leave no gap, and come from the last to the first. */
struct rs_path {
    int32_t step;
    int64_t start_ns, end_ns;
    const struct rs_segment *segments;
    size_t count;
};

/* Shows each step's path, in order of time; without steps, each capture's. The rank must have
 * RS_NEED_CAUSES. False if memory ran out. */
bool rs_paths_visit(const struct rs_rank *rank, void (*visit)(void *, const struct rs_path *),
                    void *context);

/* A copy of the rank with one more track, which shows its paths. Its events follow the rank's own.
 * NULL if memory has run out. */
struct rs_rank *rs_paths_mark(const struct rs_rank *rank);

#endif
