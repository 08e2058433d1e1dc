/* graph/orders.h: runs one step of one pipeline under a schedule. */
#ifndef RS_GRAPH_ORDERS_H
#define RS_GRAPH_ORDERS_H

#include "graph/schedules.h"

/* The backward pass without the part that a zero-bubble schedule puts off, and that part. */
struct rs_microbatch {
    double forward_ns, backward_ns, weight_ns;
};

/* Stage s has the virtual stages s, s + stages, and so on. */
struct rs_line {
    uint32_t stages, chunks, microbatches;
    struct rs_microbatch *times; /* by virtual stage and microbatch */
    double *transfer_ns;         /* by stage: of a message to it */
    bool receives_ahead;         /* else a transfer begins only when its receiver is idle */
};

struct rs_line_visitor {
    void (*visit)(void *context, struct rs_pass pass); /* its `member` is the stage */
    void *context;
};

/* When the last pass ends. Further microbatches repeat the measured ones. NaN if memory ran out. */
double rs_line_run(const struct rs_line *line, struct rs_plan plan, struct rs_line_visitor visitor);

#endif
