/* A test double of NCCL's API, against the real header. Each group becomes one kernel for each
 * communicator. */
#include "nccl_double.h"

#include <stdlib.h>

_Thread_local struct double_run double_run;

/* Its address tells two copies of this library apart. */
static char own_mark;

static _Thread_local struct task tasks[64];
static _Thread_local int task_count, group_depth;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
static void check_maker(const struct ncclComm *comm)
{
    if (comm->maker != &own_mark)
        abort();
}

const char *ncclGetErrorString(ncclResult_t result)
{
    return result ? "error" : "success";
}

ncclResult_t ncclCommFinalize(ncclComm_t comm)
{
    check_maker(comm);
    return ncclSuccess;
}

static struct ncclComm *create(int size, int rank, int device, uint64_t hash)
{
    struct ncclComm *comm = malloc(sizeof *comm);
    int own_device = double_device;

    *comm = (struct ncclComm){size, rank, device, hash, .maker = &own_mark};
    double_device = device;
    plugin_open(comm);
    double_device = own_device;
    return comm;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int size, ncclUniqueId id, int rank)
{
    *comm = create(size, rank, double_device, 0xf00d000000000000 + (uint64_t)id.internal[0]);
    return ncclSuccess;
}

ncclResult_t ncclCommInitAll(ncclComm_t *comms, int count, const int *devices)
{
    for (int i = 0; i < count; i++)
        comms[i] = create(count, i, devices[i], 0xa11);
    return ncclSuccess;
}

/* Into halves, in which the key is the new rank. */
ncclResult_t ncclCommSplit(ncclComm_t parent, int color, int key, ncclComm_t *comm,
                           ncclConfig_t *config)
{
    (void)config;
    *comm = create(parent->size / 2, key, parent->device, parent->hash * 31 + (uint64_t)color);
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    plugin_close(comm);
    free(comm);
    return ncclSuccess;
}

#define QUESTION(name, field)                       \
    ncclResult_t name(ncclComm_t comm, int *answer) \
    {                                               \
        check_maker(comm);                          \
        *answer = comm->field;                      \
        return ncclSuccess;                         \
    }

QUESTION(ncclCommCount, size)
QUESTION(ncclCommUserRank, rank)
QUESTION(ncclCommCuDevice, device)

static void launch(const struct task *first, int count)
{
    static const char *const kernels[] = {[BROADCAST] = "ncclDevKernel_Broadcast_RING_LL",
                                          [REDUCE] = "ncclDevKernel_Reduce_Sum_f32_RING_LL",
                                          [ALL_GATHER] = "ncclDevKernel_AllGather_RING_LL",
                                          [REDUCE_SCATTER] =
                                              "ncclDevKernel_ReduceScatter_Sum_f16_RING_LL",
                                          [ALL_REDUCE] = "ncclDevKernel_AllReduce_Sum_f32_RING_LL",
                                          [SEND] = "ncclDevKernel_SendRecv",
                                          [RECV] = "ncclDevKernel_SendRecv"};
    uint64_t start = double_run.start ? double_run.start : double_now() - double_run.duration;
    int own_device = double_device;

    double_device = first->comm->device;
    if (double_run.is_from_graph)
        double_kernel(kernels[first->function], 0, start, start + double_run.duration);
    else if (!double_run.never_ends && !double_run.uses_copy_engines)
        double_launch(kernels[first->function], start, start + double_run.duration);
    plugin_report(first, count);
    double_device = own_device;
}

static void launch_all(void)
{
    for (int first = 0, end = 0; first < task_count; first = end) {
        while (end < task_count && tasks[end].comm == tasks[first].comm)
            end++;
        launch(&tasks[first], end - first);
    }
    task_count = 0;
}

ncclResult_t ncclGroupStart(void)
{
    group_depth++;
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void)
{
    if (--group_depth == 0)
        launch_all();
    return ncclSuccess;
}

static ncclResult_t enqueue(struct task task)
{
    check_maker(task.comm);
    if (task.peer >= task.comm->size)
        return ncclInvalidArgument;
    tasks[task_count++] = task;
    if (group_depth == 0)
        launch_all();
    return ncclSuccess;
}

/* NOLINTBEGIN(misc-unused-parameters) */
ncclResult_t ncclAllReduce(const void *in, void *out, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream)
{
    return enqueue((struct task){comm, ALL_REDUCE, count, type});
}

ncclResult_t ncclReduceScatter(const void *in, void *out, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream)
{
    return enqueue((struct task){comm, REDUCE_SCATTER, count, type});
}

ncclResult_t ncclAllGather(const void *in, void *out, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream)
{
    return enqueue((struct task){comm, ALL_GATHER, count, type});
}

ncclResult_t ncclBroadcast(const void *in, void *out, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream)
{
    return enqueue((struct task){comm, BROADCAST, count, type, root});
}

/* As in NCCL, one exported function calls another. */
ncclResult_t ncclBcast(void *buffer, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                       cudaStream_t stream)
{
    return ncclBroadcast(buffer, buffer, count, type, root, comm, stream);
}

ncclResult_t ncclSend(const void *in, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream)
{
    return enqueue((struct task){comm, SEND, count, type, peer});
}

ncclResult_t ncclRecv(void *out, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream)
{
    return enqueue((struct task){comm, RECV, count, type, peer});
}

/* RCCL's. */
ncclResult_t ncclAllToAllv(const void *in, const size_t *sent, const size_t *sent_at, void *out,
                           const size_t *received, const size_t *received_at, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream)
{
    ncclGroupStart();
    for (int peer = 0; peer < comm->size; peer++) {
        ncclSend(in, sent[peer], type, peer, comm, stream);
        ncclRecv(out, received[peer], type, peer, comm, stream);
    }
    return ncclGroupEnd();
}

/* One-sided calls, which need hardware that the rig lacks. They run in no kernel. */
ncclResult_t double_put_signal(const void *in, size_t count, ncclDataType_t type, int peer,
                               void *window, size_t offset, int signal, int context, unsigned flags,
                               ncclComm_t comm, cudaStream_t stream)
{
    check_maker(comm);
    return ncclSuccess;
}

ncclResult_t double_signal(int peer, int signal, int context, unsigned flags, ncclComm_t comm,
                           cudaStream_t stream)
{
    check_maker(comm);
    return ncclSuccess;
}

ncclResult_t double_wait_signal(int count, struct double_awaited *awaited, ncclComm_t comm,
                                cudaStream_t stream)
{
    check_maker(comm);
    return ncclSuccess;
}
/* NOLINTEND(misc-unused-parameters) */
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
