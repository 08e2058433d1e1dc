/* model/causes.h: the facets that tie device work to the host, and a device's memory in use. */
#ifndef RS_MODEL_CAUSES_H
#define RS_MODEL_CAUSES_H

#include "model/facet_layout.h"

/* All but the last come with RS_NEED_CAUSES. */

enum rs_awaits {
    RS_AWAITS_DEVICE,
    RS_AWAITS_DEVICE_PERHAPS, /* it has another purpose, like freeing memory */
    RS_AWAITS_MESSAGE,        /* it probes or polls, and a later call takes what came */
    RS_AWAITS_TRANSFER,       /* that the program began earlier */
    RS_AWAITS_GROUP,          /* a collective whose group the input does not state */
    RS_AWAITS_START,          /* of the communication library */
    RS_AWAITS_END,
    RS_AWAITS_RELEASE, /* of one communicator, which need not be the last */
};

/* A host call that may not return until something else has happened. */
struct rs_wait {
    uint32_t event; /* an event's index */
    enum rs_awaits awaits;
};

/* A synchronisation as the input records it: from `call` on, the host or a stream waits for the
 * work that was launched on another stream before `record`. */
struct rs_dependency {
    uint32_t call, record; /* events' indexes; equal where the call waits for all work so far */
    int32_t device;
    int64_t waiting_stream; /* a track's id; unknown for the host */
    int64_t awaited_stream; /* unknown for all */
};

enum rs_stall_kind {
    RS_STALL_COLLECTION,
    RS_STALL_LOADER,
    RS_STALL_CHECKPOINT,
    RS_STALL_COMPILATION,
    RS_STALL_FILE,
    RS_STALL_KINDS
};

/* A range or frame in which the host does something else than the job's work. */
struct rs_stall {
    uint32_t event; /* an event's index */
    enum rs_stall_kind kind;
};

enum {
    /* Python frames of this length come with RS_NEED_CAUSES, since they may name a pause. */
    RS_LONG_FRAME_NS = 500000
};

/* A long frame of the user's own code. */
struct rs_site {
    uint32_t event; /* an event's index */
    uint32_t place; /* file:line */
};

/* Device work that stands for several kernels, which may compute or communicate: a whole graph. */
struct rs_opaque_work {
    uint32_t event; /* an event's index */
};

/* The operator that asked for device work, where another thread launches it. */
struct rs_asker {
    uint32_t work, op; /* events' indexes */
};

/* Until when the device worked for a step that was not chosen. */
struct rs_backlog {
    int32_t step;
    int64_t asked_ns, end_ns;
};

/* A device's memory at a moment. It comes with RS_FACET_MEMORY. */
struct rs_memory_use {
    int32_t device; /* or RS_HOST_MEMORY */
    int64_t time_ns;
    int64_t allocated_bytes, reserved_bytes; /* in tensors, and held by their allocator */
    int64_t process_bytes;                   /* all that the process holds */
};

#define RS_CAUSE_FACETS(X)                                                             \
    X(rs_wait, waits, RS_EVENT_FIELD(rs_wait, event))                                  \
    X(rs_dependency, dependencies, RS_EVENT_FIELD(rs_dependency, call),                \
      RS_EVENT_FIELD(rs_dependency, record))                                           \
    X(rs_stall, stalls, RS_EVENT_FIELD(rs_stall, event))                               \
    X(rs_site, sites, RS_EVENT_FIELD(rs_site, event), RS_STRING_FIELD(rs_site, place)) \
    X(rs_opaque_work, opaque_work, RS_EVENT_FIELD(rs_opaque_work, event))              \
    X(rs_asker, askers, RS_EVENT_FIELD(rs_asker, work), RS_EVENT_FIELD(rs_asker, op))  \
    X(rs_backlog, backlogs, RS_TIME_FIELD(rs_backlog, asked_ns),                       \
      RS_TIME_FIELD(rs_backlog, end_ns))                                               \
    X(rs_memory_use, memory_uses, RS_TIME_FIELD(rs_memory_use, time_ns))

#endif
