/* model/comms.h: the facets of single communications, and of their groups. */
#ifndef RS_MODEL_COMMS_H
#define RS_MODEL_COMMS_H

#include "model/facet_layout.h"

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

static inline bool rs_op_is_p2p(enum rs_op op)
{
    return op == RS_OP_SEND || op == RS_OP_RECV || op == RS_OP_SEND_RECV;
}

/* One collective, send or receive. A batch of sends and receives is several rows of one event. */
struct rs_comm {
    uint32_t event; /* an event's index */
    enum rs_op op;
    uint32_t group, dtype;
    int32_t group_size;
    int32_t peer;      /* a global rank */
    int64_t called_ns; /* when the host asked for it */
    int64_t in_bytes, out_bytes;
    int64_t sequence; /* within its group, or among a pair's messages; the same on every member */
    int64_t tag;      /* of a send or receive */
    uint32_t label;   /* tells apart calls of one group that need not keep their order */
    uint32_t splits;  /* of an all-to-all, with RS_FACET_LINKS: the members' shares, as "[3, 5]" */
    bool owns_stream; /* no other group uses its stream; set when the part is closed */
};

#define RS_COMM_UNKNOWN                                                                           \
    ((struct rs_comm){RS_NO_EVENT, RS_OP_UNKNOWN, 0, 0, RS_NONE, RS_NONE, RS_UNKNOWN, RS_UNKNOWN, \
                      RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN})

enum rs_group_kind {
    RS_GROUP_TENSOR,
    RS_GROUP_CONTEXT,
    RS_GROUP_EXPERT,
    RS_GROUP_PIPELINE,
    RS_GROUP_DATA,
    RS_GROUP_WORLD,
    RS_GROUP_MESSAGES, /* sends and receives outside a pipeline */
    RS_GROUP_OTHER,
    RS_GROUP_KINDS
};

struct rs_group {
    uint32_t name, description;
    uint32_t members; /* global ranks in the group's order, in the syntax of base/ranges.h */
    int32_t size;
    bool is_pipeline;        /* its members are the stages of one pipeline, in order */
    enum rs_group_kind kind; /* what its description or name says; set when the part is closed */
};

/* Calls of one op and size that a benchmark timed back to back, so that none of it is waiting. */
struct rs_benchmark {
    enum rs_op op;
    uint32_t variant; /* in words: "in-place" */
    int32_t group_size;
    int64_t calls;
    int64_t in_bytes, time_ns; /* of one call */
};

/* A rank's collectives, from an input with durations but no starts. All members leave a collective
 * together, so the one that spent the least time in it came last. */
struct rs_arrivals {
    int64_t calls;      /* that every member timed */
    int64_t last_calls; /* in which it was nearer to the last member than to the median one */
    int64_t late_ns;    /* behind that median in one group, and not because it waited in another */
    int64_t span_ns;    /* the job ran at least this long meanwhile */
};

#define RS_COMM_FACETS(X)                                                                        \
    X(rs_arrivals, arrivals, {0})                                                                \
    X(rs_benchmark, benchmarks, RS_STRING_FIELD(rs_benchmark, variant))                          \
    X(rs_comm, comms, RS_EVENT_FIELD(rs_comm, event), RS_STRING_FIELD(rs_comm, group),           \
      RS_STRING_FIELD(rs_comm, dtype), RS_STRING_FIELD(rs_comm, label),                          \
      RS_STRING_FIELD(rs_comm, splits), RS_TIME_FIELD(rs_comm, called_ns))                       \
    X(rs_group, groups, RS_STRING_FIELD(rs_group, name), RS_STRING_FIELD(rs_group, description), \
      RS_STRING_FIELD(rs_group, members))

#endif
