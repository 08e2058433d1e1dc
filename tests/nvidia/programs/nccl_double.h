/* What the test double of NCCL shares between its files, and with programs. */
#ifndef NCCL_DOUBLE_H
#define NCCL_DOUBLE_H

#include "doubles.h"

#include <nccl.h>

struct ncclComm {
    int size, rank, device;
    uint64_t hash;
    void *context;
    const void *maker;
};

/* As ncclFunc_t. */
enum function {
    BROADCAST,
    REDUCE,
    ALL_GATHER,
    REDUCE_SCATTER,
    ALL_REDUCE,
    SEND = 6,
    RECV
};

struct task {
    struct ncclComm *comm;
    enum function function;
    size_t count;
    ncclDataType_t datatype;
    int peer;
};

/* ncclWaitSignalDesc_t and the one-sided calls, which only newer headers declare. */
struct double_awaited {
    int signals, peer, signal, context;
};

ncclResult_t double_put_signal(const void *in, size_t count, ncclDataType_t type, int peer,
                               void *window, size_t offset, int signal, int context, unsigned flags,
                               ncclComm_t comm, cudaStream_t stream) __asm__("ncclPutSignal");
ncclResult_t double_signal(int peer, int signal, int context, unsigned flags, ncclComm_t comm,
                           cudaStream_t stream) __asm__("ncclSignal");
ncclResult_t double_wait_signal(int count, struct double_awaited *awaited, ncclComm_t comm,
                                cudaStream_t stream) __asm__("ncclWaitSignal");

void plugin_open(struct ncclComm *comm);
void plugin_close(struct ncclComm *comm);

/* Reports the tasks of a kernel that was just launched, and that runs as double_run says. */
void plugin_report(const struct task *tasks, int count);

#endif
