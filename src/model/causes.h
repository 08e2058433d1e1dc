/* model/causes.h: the facets that tie device work to the host, and a device's memory in use. */
#ifndef RS_MODEL_CAUSES_H
#define RS_MODEL_CAUSES_H

#include "model/facet_layout.h"

/* The next four come with RS_NEED_CAUSES. */

/* A host call that does not return until the device has done some work. */
struct rs_wait {
    uint32_t event;   /* an event's index */
    bool is_implicit; /* it has another purpose, like freeing memory, and need not have waited */
};

/* The operator that asked for device work, where another thread launches it. */
struct rs_asker {
    uint32_t work, op; /* events' indexes */
};

/* An operator or kernel that multiplies matrices. It takes RS_NEED_SHAPES as well. */
struct rs_product {
    uint32_t event; /* an event's index */
    uint32_t dtype; /* of its first matrix */
    int64_t flops;  /* two for each multiply and add */
};

/* Until when the device worked for a step that was not chosen. */
struct rs_backlog {
    int32_t step;
    int64_t end_ns;
};

/* A device's memory at a moment. It comes with RS_FACET_MEMORY. */
struct rs_memory_use {
    int32_t device;
    int64_t time_ns;
    int64_t allocated_bytes, reserved_bytes; /* in tensors, and held by their allocator */
    int64_t process_bytes;                   /* all that the process holds */
};

#define RS_CAUSE_FACETS(X)                                                                         \
    X(rs_wait, waits, RS_EVENT_FIELD(rs_wait, event))                                              \
    X(rs_asker, askers, RS_EVENT_FIELD(rs_asker, work), RS_EVENT_FIELD(rs_asker, op))              \
    X(rs_product, products, RS_EVENT_FIELD(rs_product, event), RS_STRING_FIELD(rs_product, dtype)) \
    X(rs_backlog, backlogs, RS_TIME_FIELD(rs_backlog, end_ns))                                     \
    X(rs_memory_use, memory_uses, RS_TIME_FIELD(rs_memory_use, time_ns))

#endif
