/* What the two files of the test double of NCCL share. */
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

void plugin_open(struct ncclComm *comm);
void plugin_close(struct ncclComm *comm);

/* Reports the tasks of a kernel that was just launched, and that runs as double_run says. */
void plugin_report(const struct task *tasks, int count);

#endif
