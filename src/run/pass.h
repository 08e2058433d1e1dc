/* run/pass.h: one read of a job's sources, on several threads. */
#ifndef RS_RUN_PASS_H
#define RS_RUN_PASS_H

#include "run/plan.h"

struct rs_pass {
    unsigned needs;
    bool in_order; /* then `take` gets one rank at a time, as rs_visit promises */
    /* Optional. `worker` is below the job's number of workers; `warnings` is that worker's. */
    enum rs_status (*take)(void *context, size_t worker, struct rs_rank *rank,
                           struct rs_messages *warnings, struct rs_error *error);
    void *context;
    struct rs_schedule *schedule; /* set if `take` maps into it, which other processes can do too */
};

struct rs_pass_outcome {
    /* False if the plan proved wrong. Then what `take` got is void, and a second pass is right. */
    bool holds;
    struct rs_table *ranks;
    struct rs_messages warnings, notes;
};

/* Fails if no rank at all can be read. Free the outcome whatever the status. */
enum rs_status rs_pass_run(struct rs_job *job, const struct rs_pass *pass, struct rs_error *error,
                           struct rs_pass_outcome *outcome);

/* The reading alone, in this process. It adds to the outcome's ranks and warnings. */
enum rs_status rs_pass_read(struct rs_job *job, const struct rs_pass *pass,
                            const struct rs_plan *plan, struct rs_error *error,
                            struct rs_pass_outcome *outcome);

void rs_pass_outcome_free(struct rs_pass_outcome *outcome);

#endif
