/* read/ascend/trace.h: the state of a trace while it is scanned. Private to this folder.
 *
 * What a slice is depends on the name of its process, which may come later, even in another slice
 * of the file. So such slices are stored as they are, and placed once everything is in. */
#ifndef RS_READ_ASCEND_TRACE_H
#define RS_READ_ASCEND_TRACE_H

#include "read/ascend/part.h"

enum rs_ascend_process {
    RS_ASCEND_UNNAMED,
    RS_ASCEND_API,
    RS_ASCEND_HARDWARE,
    RS_ASCEND_HCCL,
    RS_ASCEND_OTHER_HOST,
    RS_ASCEND_DERIVED, /* the vendor's analysis of the rest, or samples */
};

/* A pid and tid of the file. A process's own facts are in the row whose tid is unknown. */
struct rs_ascend_row {
    int64_t pid, tid;
    uint32_t process; /* the index of that row */
    uint32_t name;
    enum rs_ascend_process role;
    enum rs_ascend_process likely_role; /* by its slices' arguments, should the name be lost */
    int32_t device;
    uint32_t track; /* UINT32_MAX until an event is placed on it */
};

/* A slice whose place is open. Until then its event's track is the index of its row. */
struct rs_ascend_slice {
    uint32_t event;
    enum rs_kind task_kind; /* if it turns out to be on a stream */
    int64_t connection;
};

/* The arguments of a slice that may be a collective. */
struct rs_ascend_payload {
    uint32_t event, dtype;
    int32_t group_size;
    int64_t count;
};

struct rs_ascend_trace {
    struct rs_ascend_reading *reading;
    struct rs_ascend_part *part;
    RS_VEC(struct rs_ascend_row) rows;
    struct rs_index row_index;
    RS_VEC(struct rs_ascend_slice) slices;
    RS_VEC(struct rs_ascend_payload) payloads;
    int64_t impossible;
    size_t first_hop;
    uint32_t recent_rows[64]; /* by a hash of pid and tid */
};

/* trace_rows.c: gives the open slices their kinds and tracks, and the transfers their groups. */
void rs_ascend_place_slices(struct rs_ascend_trace *trace);

#endif
