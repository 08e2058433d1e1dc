/* read/dependencies.h: what a trace records of synchronisations, tied to their calls. */
#ifndef RS_READ_DEPENDENCIES_H
#define RS_READ_DEPENDENCIES_H

#include "model/launches.h"

/* A row of rs_dependency that still has correlation ids in place of its two events. */
struct rs_stated_dependency {
    struct rs_dependency dependency;
    int64_t time_ns;
    int64_t call_id, record_id; /* the second may be unknown */
};

typedef RS_VEC(struct rs_stated_dependency) rs_stated_dependencies;

/* Adds those whose calls are in the part, and frees the list. */
void rs_dependencies_link(rs_stated_dependencies *stated, struct rs_correlations *correlations,
                          struct rs_rank *part);

#endif
