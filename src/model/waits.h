/* model/waits.h: where a rank was when its input ended. These come with RS_FACET_OPEN_CALLS. */
#ifndef RS_MODEL_WAITS_H
#define RS_MODEL_WAITS_H

#include "model/comms.h"

enum {
    RS_ANY_PEER = -2
};

/* How a rank depends on an operation that is not over. */
enum rs_waiting {
    RS_WAIT_POSTED,     /* it goes on meanwhile */
    RS_WAIT_BLOCKED,    /* a thread is in a call that waits for it */
    RS_WAIT_POLLED,     /* the rank's latest call asked whether something had ended */
    RS_WAIT_QUEUED,     /* it is in a device's queue, and holds up what follows it there */
    RS_WAIT_MAYBE_OVER, /* it was the last, and the input does not say whether it ended */
};

/* A call or an operation that had not ended. */
struct rs_open_call {
    uint32_t name, group;
    int32_t peer; /* of a send or receive; may be RS_ANY_PEER */
    int64_t start_ns;
    int64_t sequence; /* known only for a collective */
    int64_t tag;      /* unknown matches any */
    enum rs_op op;    /* only sends and receives need be told apart */
    enum rs_waiting waiting;
    uint32_t inside; /* the call that waits for it, if that is another than `name` */
    uint32_t origin; /* the line of the program that began it */
    bool is_counted; /* a send that rs_message_count already includes */
};

/* How far a rank has come in one group. */
struct rs_position {
    uint32_t group, description, members; /* as in rs_group */
    int64_t begun;                        /* the sequence of its latest collective */
    bool is_world; /* every rank is a member; without a description, it stands for the start-up */
    bool may_count_messages; /* so `begun` can be far too high */
};

/* One of a group's latest collectives. */
struct rs_recent_call {
    uint32_t group;
    uint32_t signature; /* its name, and those arguments that all members must give alike */
    int64_t sequence;
    bool is_leaving; /* it ends the communication library */
    int64_t given,
        taken; /* elements of an all-to-all, which add up alike over its members; else 0 */
};

struct rs_message_count {
    int32_t peer;
    int64_t sent, received;
    uint32_t group;   /* if messages are matched in order within it; else 0, for all groups */
    bool are_signals; /* of one-sided transfers, which calls with RS_OP_OTHER wait for */
};

enum rs_life {
    RS_LIFE_UNKNOWN,
    RS_LIFE_DUMPED, /* the input is one look at it, usually taken after a timeout */
    RS_LIFE_RUNNING,
    RS_LIFE_STOPPED, /* by a signal or a debugger */
    RS_LIFE_GONE,    /* it died without reaching its exit */
    RS_LIFE_EXITED,
    RS_LIFE_LOGGED, /* the input lists what it asked for, and may end anywhere */
    RS_LIFE_SILENT, /* it did not answer when its peers were dumped */
};

struct rs_process {
    enum rs_life life;
    bool communicates, has_finalized;
    bool is_copy; /* the input is renewed only now and then */
    int32_t exit_code;
    int64_t pid;
    uint32_t last_call;
    int64_t last_ns;          /* when that returned */
    int64_t seen_ns;          /* when all this was so */
    int64_t calls;            /* that have returned */
    int64_t progress;         /* grows with launches, copies, communication and waits that return */
    int64_t first_ns;         /* when it began, if it `is_killed` */
    int32_t signal;           /* that ended the job, or 0 */
    bool is_killed;           /* at `seen_ns` */
    bool owns_signal;         /* it died of that one itself */
    int64_t longest_pause_ns; /* after which it went on; 0 if unknown */
};

#define RS_WAIT_FACETS(X)                                                               \
    X(rs_open_call, open_calls, RS_STRING_FIELD(rs_open_call, name),                    \
      RS_STRING_FIELD(rs_open_call, group), RS_STRING_FIELD(rs_open_call, inside),      \
      RS_STRING_FIELD(rs_open_call, origin), RS_TIME_FIELD(rs_open_call, start_ns))     \
    X(rs_position, positions, RS_STRING_FIELD(rs_position, group),                      \
      RS_STRING_FIELD(rs_position, description), RS_STRING_FIELD(rs_position, members)) \
    X(rs_recent_call, recent_calls, RS_STRING_FIELD(rs_recent_call, group),             \
      RS_STRING_FIELD(rs_recent_call, signature))                                       \
    X(rs_message_count, message_counts, RS_STRING_FIELD(rs_message_count, group))       \
    X(rs_process, processes, RS_STRING_FIELD(rs_process, last_call),                    \
      RS_TIME_FIELD(rs_process, first_ns), RS_TIME_FIELD(rs_process, last_ns),          \
      RS_TIME_FIELD(rs_process, seen_ns))

#endif
