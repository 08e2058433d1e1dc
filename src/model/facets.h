/* model/facets.h: all facets of a rank other than events, and the rows of the general ones. */
#ifndef RS_MODEL_FACETS_H
#define RS_MODEL_FACETS_H

#include "model/allocations.h"
#include "model/causes.h"
#include "model/costs.h"
#include "model/counters.h"
#include "model/sites.h"
#include "model/stacks.h"
#include "model/step_totals.h"
#include "model/traffic.h"
#include "model/waits.h"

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
    int32_t processors; /* that each run whole blocks of a kernel; 0 if unknown */
};

/* A library's version, or an option of the profiler that costs time. */
struct rs_setup_item {
    uint32_t name, value;
};

/* A stretch of time that was recorded. Between two of them, nothing is known. */
struct rs_capture {
    int64_t start_ns, end_ns;
};

enum rs_batch_phase {
    RS_BATCH_NONE,
    RS_BATCH_PREFILL,
    RS_BATCH_DECODE,
    RS_BATCH_MIXED,
    RS_BATCH_PHASES
};

/* NULL for RS_BATCH_NONE. */
const char *rs_batch_phase_name(enum rs_batch_phase phase);

/* What an inference engine runs in one step. A count that it does not state is 0. */
struct rs_batch {
    enum rs_batch_phase phase;
    int64_t requests, tokens;
    int64_t keys, pairs; /* that attention reads, and of a query and a key that it scores */
};

/* A step of training or inference, as a range of host time. */
struct rs_step {
    int32_t number;
    int64_t start_ns, end_ns;
    struct rs_batch batch;
};

struct rs_total {
    enum rs_kind kind;
    uint32_t name;
    int64_t calls, total_ns, min_ns, max_ns, errors, bytes;
};

/* A quantity at a moment, such as memory in use. */
struct rs_sample {
    uint32_t name;
    int32_t device;
    int64_t time_ns;
    double value;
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

#define RS_FACETS(X)                                                                               \
    X(rs_track, tracks, RS_STRING_FIELD(rs_track, name))                                           \
    X(rs_device, devices, RS_STRING_FIELD(rs_device, name))                                        \
    X(rs_setup_item, setup, RS_STRING_FIELD(rs_setup_item, name),                                  \
      RS_STRING_FIELD(rs_setup_item, value))                                                       \
    X(rs_capture, captures, RS_TIME_FIELD(rs_capture, start_ns),                                   \
      RS_TIME_FIELD(rs_capture, end_ns))                                                           \
    X(rs_step, steps, RS_TIME_FIELD(rs_step, start_ns), RS_TIME_FIELD(rs_step, end_ns))            \
    X(rs_total, totals, RS_STRING_FIELD(rs_total, name))                                           \
    X(rs_sample, samples, RS_STRING_FIELD(rs_sample, name), RS_TIME_FIELD(rs_sample, time_ns))     \
    X(rs_phase, phases, RS_EVENT_FIELD(rs_phase, event))                                           \
    X(rs_detail, details, RS_STRING_FIELD(rs_detail, name), RS_STRING_FIELD(rs_detail, text))      \
    X(rs_volume, volumes, RS_STRING_FIELD(rs_volume, name), RS_STRING_FIELD(rs_volume, direction)) \
    X(rs_size_class, size_classes, RS_STRING_FIELD(rs_size_class, name),                           \
      RS_STRING_FIELD(rs_size_class, direction))                                                   \
    RS_CAUSE_FACETS(X)                                                                             \
    RS_COST_FACETS(X)                                                                              \
    RS_SITE_FACETS(X)                                                                              \
    RS_STACK_FACETS(X)                                                                             \
    RS_ALLOCATION_FACETS(X)                                                                        \
    RS_STEP_TOTAL_FACETS(X)                                                                        \
    RS_COMM_FACETS(X)                                                                              \
    RS_WAIT_FACETS(X)                                                                              \
    RS_TRAFFIC_FACETS(X)                                                                           \
    RS_COUNTER_FACETS(X)

#endif
