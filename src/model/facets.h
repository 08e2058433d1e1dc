/* model/facets.h: the rows of a rank's facets, other than events.
 *
 * A uint32_t is a string id unless it says otherwise. An int64_t may be RS_UNKNOWN, an int32_t
 * RS_NONE. A new facet is a struct here, a line in RS_FACETS and an entry in facets.c. */
#ifndef RS_MODEL_FACETS_H
#define RS_MODEL_FACETS_H

#include "model/events.h"

enum {
    RS_NONE = -1
};

/* A host thread or a device's stream. */
struct rs_track {
    uint32_t name;
    int32_t device; /* RS_NONE on the host */
    int64_t id;     /* the thread's or stream's number */
};

struct rs_device {
    int32_t number;
    uint32_t name;
    int64_t memory_bytes;
};

/* A stretch of time that was recorded. Between two of them, nothing is known. */
struct rs_capture {
    int64_t start_ns, end_ns;
};

/* A training step, as a range of host time. */
struct rs_step {
    int32_t number;
    int64_t start_ns, end_ns;
};

struct rs_total {
    enum rs_kind kind;
    uint32_t name;
    int64_t calls, total_ns, min_ns, max_ns, errors, bytes;
};

/* Where one device's (or the host's) time went, in one step or in all. */
struct rs_step_total {
    int32_t device, step;
    int64_t span_ns, compute_ns, comm_ns, overlap_ns, exposed_comm_ns, memory_ns, idle_ns, stage_ns;
};

enum rs_op {
    RS_OP_UNKNOWN, /* any of the others */
    RS_OP_ALL_REDUCE,
    RS_OP_ALL_GATHER,
    RS_OP_REDUCE_SCATTER,
    RS_OP_BROADCAST,
    RS_OP_REDUCE,
    RS_OP_ALL_TO_ALL,
    RS_OP_GATHER,
    RS_OP_SCATTER,
    RS_OP_BARRIER,
    RS_OP_SEND,
    RS_OP_RECV,
    RS_OP_SEND_RECV, /* sends, receives or an all-to-all: the input does not say which */
    RS_OP_OTHER,     /* none of the above */
};

/* NULL for RS_OP_UNKNOWN. */
const char *rs_op_name(enum rs_op op);

/* One collective, send or receive. A batch of sends and receives is several rows of one event. */
struct rs_comm {
    uint32_t event; /* an event's index */
    enum rs_op op;
    uint32_t group, dtype;
    int32_t group_size;
    int32_t peer;      /* a global rank */
    int64_t called_ns; /* when the host asked for it */
    int64_t in_bytes, out_bytes;
    int64_t sequence; /* within its group; the same on every member */
    int64_t tag;      /* of a send or receive */
};

#define RS_COMM_UNKNOWN                                                                           \
    ((struct rs_comm){RS_NO_EVENT, RS_OP_UNKNOWN, 0, 0, RS_NONE, RS_NONE, RS_UNKNOWN, RS_UNKNOWN, \
                      RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN})

struct rs_group {
    uint32_t name, description;
    uint32_t members; /* global ranks in the group's order, in the syntax of base/ranges.h */
    int32_t size;
    bool is_pipeline; /* its members are the stages of one pipeline, in order */
};

enum rs_place {
    RS_PLACE_UNKNOWN,
    RS_PLACE_HOST,
    RS_PLACE_DEVICE,
    RS_PLACE_RANK
};

struct rs_endpoint {
    enum rs_place place;
    int32_t number;
};

/* The direction of a copy event. */
struct rs_copy {
    uint32_t event; /* an event's index */
    struct rs_endpoint source, target;
};

enum rs_traffic {
    RS_TRAFFIC_EXPLICIT,
    RS_TRAFFIC_UNIFIED,
    RS_TRAFFIC_ZERO_COPY,
    RS_TRAFFIC_P2P,
    RS_TRAFFIC_COLLECTIVE,
};

/* Traffic that the input states as a sum. */
struct rs_link {
    enum rs_traffic traffic;
    struct rs_endpoint source, target;
    int64_t bytes, count, total_ns;
    bool estimated;
};

/* One hardware counter of one dispatch. */
struct rs_counter {
    uint32_t kernel, name;
    int32_t device;
    int64_t dispatch;
    int64_t exact; /* unknown if the value is no integer */
    double value;
};

/* A quantity at a moment, such as memory in use. */
struct rs_sample {
    uint32_t name;
    int32_t device;
    int64_t time_ns;
    double value;
};

/* A call that had not returned when the input ended. */
struct rs_open_call {
    uint32_t name, group;
    int32_t peer;
    int64_t start_ns, sequence;
};

enum rs_action {
    RS_ACTION_FORWARD,
    RS_ACTION_BACKWARD,
    RS_ACTION_WEIGHT,
    RS_ACTION_SEND_FORWARD,
    RS_ACTION_RECV_FORWARD,
    RS_ACTION_SEND_BACKWARD,
    RS_ACTION_RECV_BACKWARD,
    RS_ACTION_OVERLAPPED, /* a forward and a backward pass in one range */
    RS_ACTION_NONE,
};

/* An event that is a step of a pipeline schedule. */
struct rs_phase {
    uint32_t event; /* an event's index */
    enum rs_action action;
    int32_t microbatch;
    int32_t chunk; /* tells apart the virtual stages of one rank */
};

/* A share of a name's total: the calls that had the same metadata. Several rows may add up to one
 * share. It comes with RS_FACET_TOTALS, as do the next two. */
struct rs_detail {
    enum rs_kind kind;
    uint32_t name, text;
    int64_t calls, total_ns, min_ns, max_ns, errors, bytes;
};

/* The transfers that one name made in one direction. */
struct rs_volume {
    uint32_t name;
    uint32_t direction; /* in words: "sent", "host to gpu1" */
    int64_t count, bytes, min_bytes, max_bytes;
};

/* How many of those transfers had from `min_bytes` to `max_bytes`. */
struct rs_size_class {
    uint32_t name, direction;
    int64_t min_bytes, max_bytes, count;
};

/* One rank's collectives of one op, root and list of members, which the input states as a sum. It
 * comes with RS_FACET_LINKS. */
struct rs_collective_total {
    enum rs_op op;
    uint32_t members; /* as in rs_group */
    int32_t root;
    int64_t calls, in_bytes, total_ns;
    bool is_in_links; /* its arguments named each peer's share, so the links hold those bytes */
};

/* X(row type, the rank's field) */
#define RS_FACETS(X)               \
    X(rs_track, tracks)            \
    X(rs_device, devices)          \
    X(rs_capture, captures)        \
    X(rs_step, steps)              \
    X(rs_total, totals)            \
    X(rs_step_total, step_totals)  \
    X(rs_comm, comms)              \
    X(rs_group, groups)            \
    X(rs_copy, copies)             \
    X(rs_link, links)              \
    X(rs_counter, counters)        \
    X(rs_sample, samples)          \
    X(rs_open_call, open_calls)    \
    X(rs_phase, phases)            \
    X(rs_detail, details)          \
    X(rs_volume, volumes)          \
    X(rs_size_class, size_classes) \
    X(rs_collective_total, collective_totals)

enum rs_field_role {
    RS_FIELD_END,
    RS_FIELD_STRING,
    RS_FIELD_EVENT,
    RS_FIELD_TIME
};

/* Which fields of a facet's rows must change when parts are joined, shifted or thinned. */
struct rs_facet_layout {
    size_t vec_offset, row_size;
    struct rs_facet_field {
        enum rs_field_role role;
        size_t offset;
    } fields[6];
};

/* Ends in a layout whose row_size is 0. */
const struct rs_facet_layout *rs_facet_layouts(void);

#endif
