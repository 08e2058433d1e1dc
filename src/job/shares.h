/* job/shares.h: where a rank's time went on each device: computing, communicating, copying or idle.
 */
#ifndef RS_JOB_SHARES_H
#define RS_JOB_SHARES_H

#include "model/rank.h"

#define RS_SHARES_NEEDS (RS_FACET_EVENTS | RS_FACET_COMMS | RS_FACET_STEP_TOTALS)

struct rs_share {
    struct rs_step_total total;
    int32_t capture; /* RS_NONE unless it is of one step's events */
};

struct rs_shares {
    RS_VEC(struct rs_share) rows;              /* the caller frees them */
    bool are_measured;                         /* from events; else they are the input's own sums */
    bool on_host, knows_compute, knows_copies; /* what those events can tell */
};

/* Rows for each device, and with `per_step` each step. Sums may give several for one. `model` is
 * unknown for all. */
struct rs_shares rs_shares_measure(const struct rs_rank *rank, bool per_step, int64_t model);

#endif
