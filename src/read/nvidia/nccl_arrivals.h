/* read/nvidia/nccl_arrivals.h: who came last to each collective, from its members' durations. */
#ifndef RS_READ_NVIDIA_NCCL_ARRIVALS_H
#define RS_READ_NVIDIA_NCCL_ARRIVALS_H

#include "read/nvidia/nccl_job.h"

struct rs_nccl_timed_call {
    uint32_t member;
    enum rs_op op;
    int64_t sequence; /* among its communicator's calls of that op */
    int64_t dur_ns;
};

typedef RS_VEC(struct rs_nccl_timed_call) rs_nccl_timed_calls;

/* Gives the parts of a settled job their `arrivals`. The calls, which include sends and receives,
 * were seen over `span_ns`. */
void rs_nccl_add_arrivals(struct rs_nccl_job *job, const rs_nccl_timed_calls *calls,
                          int64_t span_ns);

#endif
