/* model/allocations.h: blocks of memory, and who asked for them.
 * `allocations` come with RS_FACET_ALLOCATIONS. `refusals`, the requests that found no room, come
 * with RS_FACET_MEMORY. */
#ifndef RS_MODEL_ALLOCATIONS_H
#define RS_MODEL_ALLOCATIONS_H

#include "model/facet_layout.h"

enum {
    RS_HOST_MEMORY = -2 /* in place of a device's number */
};

/* An input names the holder itself, or gives the thread whose events and frames do. */
struct rs_allocation {
    int64_t start_ns; /* unknown if the block is older than the record */
    int64_t end_ns;   /* unknown if it outlives the record */
    int64_t bytes;
    int32_t device;
    uint32_t track;    /* an index into the rank's tracks, or RS_NO_TRACK */
    uint32_t op, line; /* an operator's name, and `file:line` */
};

#define RS_ALLOCATION_FIELDS                                                      \
    RS_TIME_FIELD(rs_allocation, start_ns), RS_TIME_FIELD(rs_allocation, end_ns), \
        RS_TRACK_FIELD(rs_allocation, track), RS_STRING_FIELD(rs_allocation, op), \
        RS_STRING_FIELD(rs_allocation, line)

#define RS_ALLOCATION_FACETS(X)                         \
    X(rs_allocation, allocations, RS_ALLOCATION_FIELDS) \
    X(rs_allocation, refusals, RS_ALLOCATION_FIELDS)

#endif
