/* analyze/critical_path/walk.h: follows a path backwards, always to what was ready last. */
#ifndef RS_ANALYZE_CRITICAL_PATH_WALK_H
#define RS_ANALYZE_CRITICAL_PATH_WALK_H

#include "analyze/critical_path/path.h"
#include "analyze/threads.h"

struct rs_walk {
    struct rs_threads threads;
    struct rs_series ends; /* (end, start, event) of all device work */
    uint32_t *before;      /* by event: the earlier work of its stream that ends last */
    RS_VEC(struct rs_segment) segments;
    int64_t time_ns, first_ns;
};

/* False if memory ran out; free the walk either way. */
bool rs_walk_prepare(const struct rs_rank *rank, struct rs_walk *walk);
void rs_walk_free(struct rs_walk *walk);

/* Replaces the segments. It starts in `work`, or on the main thread if that is RS_NO_EVENT. */
void rs_walk_back(struct rs_walk *walk, uint32_t work, int64_t first_ns, int64_t last_ns);

#endif
