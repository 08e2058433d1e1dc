/* graph/schedules.h: a pipeline's measured passes in another order, or more or fewer of them. */
#ifndef RS_GRAPH_SCHEDULES_H
#define RS_GRAPH_SCHEDULES_H

#include "graph/replay.h"

enum rs_order {
    RS_ORDER_GPIPE,
    RS_ORDER_1F1B,
    RS_ORDER_ZERO_BUBBLE,
    RS_ORDER_INTERLEAVED,
    RS_ORDERS
};

/* As `pipeline` names them. Ends in NULL. */
extern const char *const rs_order_names[RS_ORDERS + 1];

/* RS_ORDERS for a name that is none of them. */
enum rs_order rs_order_named(const char *name);

struct rs_plan {
    enum rs_order order;
    uint32_t microbatches;
};

struct rs_pass {
    double start_ns, end_ns; /* from the beginning of its step's passes */
    uint32_t member, period, microbatch;
    enum rs_action action;
};

struct rs_rescheduled {
    const char *lack;     /* the evidence that is missing; then the rest is not filled */
    double passes_ns;     /* from each step's first pass to its last */
    double outside_ns;    /* the rest of the job's time, which no schedule changes */
    double busy_ns;       /* of the busiest stage in that time */
    int32_t busiest;      /* that stage */
    bool guesses_weights; /* nothing shows which part of a backward pass could be put off */
    RS_VEC(struct rs_pass) passes; /* only if asked for; the caller frees them */
};

/* The scenario must be of a named graph. Notes a lack of memory in the arena. */
struct rs_rescheduled rs_reschedule(struct rs_replayer *replayer,
                                    const struct rs_scenario *scenario, struct rs_plan plan,
                                    bool keeps_passes, struct rs_arena *arena);

#endif
