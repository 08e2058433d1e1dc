/* read/nvidia/nccl_calls.h: tells NCCL's kernels which calls they ran, from the ranges around
 * those. */
#ifndef RS_READ_NVIDIA_NCCL_CALLS_H
#define RS_READ_NVIDIA_NCCL_CALLS_H

#include "base/sort.h"
#include "read/reader.h"

struct rs_cuda_activity;

/* The calls of one process whose arguments are known. Zeroed is empty. */
struct rs_nccl_calls {
    RS_VEC(struct rs_comm) comms;
    rs_keys marks; /* (thread, time, what happened) */
};

/* A group of calls begins with this range, or ends with it. */
void rs_nccl_calls_open(struct rs_nccl_calls *calls, const struct rs_cuda_activity *range);
void rs_nccl_calls_close(struct rs_nccl_calls *calls, const struct rs_cuda_activity *range);

void rs_nccl_calls_add(struct rs_nccl_calls *calls, const struct rs_cuda_activity *range,
                       struct rs_comm comm);

/* Once kernels have their launches: completes the part's comms. Returns how many calls launched
 * none of its kernels, and are left out. */
size_t rs_nccl_calls_join(struct rs_nccl_calls *calls, struct rs_rank *part);

void rs_nccl_calls_free(struct rs_nccl_calls *calls);

#endif
