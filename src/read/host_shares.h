/* read/host_shares.h: where the time went in a process that computes between its MPI calls.
 *
 * Starting and ending MPI is neither communication nor computation, and would dominate a short run,
 * so the span leaves it out. */
#ifndef RS_READ_HOST_SHARES_H
#define RS_READ_HOST_SHARES_H

#include "model/rank.h"

/* Adds the step total of the whole run. */
void rs_host_shares_add(struct rs_rank *part, int64_t span_ns, int64_t comm_ns, int64_t io_ns,
                        int64_t stage_ns);

/* The same from its events, if any is a call of a communication library. */
void rs_host_shares_derive(struct rs_rank *part);

/* Once the part has its steps: gives each its own total, and leaves the rest in the whole run's. */
void rs_host_shares_split(struct rs_rank *part);

#endif
