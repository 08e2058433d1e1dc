/* Plays one rank of a job of four on the test doubles: nccl_program SCENARIO RANK [FIRST_NS].
 * A rank of -1 plays all of them, on a thread each. FIRST_NS is when the kernels of `steps` begin.
 */
#include "nccl_double.h"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    RANKS = 4,
    STEPS = 5,
    MS = 1000000
};

ncclResult_t ncclAllToAllv(const void *, const size_t *, const size_t *, void *, const size_t *,
                           const size_t *, ncclDataType_t, ncclComm_t, cudaStream_t);

static const char *scenario;
static uint64_t first_ns;

static void all_reduce(ncclComm_t comm, size_t count)
{
    if (ncclAllReduce(NULL, NULL, count, ncclFloat, ncclSum, comm, NULL) != ncclSuccess)
        abort();
}

/* The halves are ranks 2, 0 and ranks 3, 1, in that order. */
static void mixed(ncclComm_t world, int rank)
{
    ncclComm_t half;

    ncclCommSplit(world, rank % 2, 1 - rank / 2, &half, NULL);
    for (int step = 0; step < STEPS; step++) {
        all_reduce(world, 1000);
        ncclAllGather(NULL, NULL, 100, ncclInt32, world, NULL);
        ncclReduceScatter(NULL, NULL, 50, ncclHalf, ncclSum, world, NULL);
        ncclBcast(NULL, 64, ncclUint8, 0, half, NULL);
        ncclGroupStart();
        ncclSend(NULL, 32, ncclDouble, (rank + 1) % RANKS, world, NULL);
        ncclRecv(NULL, 32, ncclDouble, (rank + RANKS - 1) % RANKS, world, NULL);
        ncclGroupEnd();
        if (rank >= 2)
            ncclSend(NULL, 7, ncclInt8, 1, half, NULL);
        else
            ncclRecv(NULL, 7, ncclInt8, 0, half, NULL);
    }
    if (ncclSend(NULL, 1, ncclInt8, 99, world, NULL) != ncclInvalidArgument)
        abort();
    ncclCommDestroy(half);
}

/* Rank 2 computes for 8 ms and the others for 2; the all-reduce then takes 1 ms more. */
static void steps(ncclComm_t world, int rank)
{
    for (uint64_t step = 0; step < 20; step++) {
        uint64_t start = first_ns + step * 9 * MS, compute = (uint64_t)(rank == 2 ? 8 : 2) * MS;

        double_launch("_Z7computev", start, start + compute);
        double_run = (struct double_run){start + compute, (uint64_t)9 * MS - compute};
        all_reduce(world, 250000);
    }
}

static void oddities(ncclComm_t world)
{
    double_run.has_no_channels = true;
    all_reduce(world, 1);
    double_run = (struct double_run){.duration = (uint64_t)4000 * MS, .is_from_graph = true};
    all_reduce(world, 2);
    double_run = (struct double_run){.duration = 1, .uses_copy_engines = true};
    ncclAllGather(NULL, NULL, 100, ncclInt8, world, NULL);
}

static void *play(void *world)
{
    int rank;

    ncclCommUserRank(world, &rank);
    ncclCommCuDevice(world, &double_device);
    double_run.duration = 5000;
    if (strcmp(scenario, "mixed") == 0)
        mixed(world, rank);
    if (strcmp(scenario, "steps") == 0)
        steps(world, rank);
    if (strcmp(scenario, "oddities") == 0)
        oddities(world);
    if (strcmp(scenario, "overstated") == 0) {
        double_run.overstates_channels = true;
        all_reduce(world, 1);
        _exit(0);
    }
    if (strcmp(scenario, "ranges") == 0) {
        nvtxRangePushA("work");
        for (int i = 0; i <= rank; i++)
            all_reduce(world, 1);
        nvtxRangePop();
    }
    if (strcmp(scenario, "uneven") == 0)
        ncclAllToAllv(NULL, (size_t[]){0, 10, 20, 30}, NULL, NULL,
                      (size_t[]){10 * rank, 10 * rank, 10 * rank, 10 * rank}, NULL, ncclInt32,
                      world, NULL);
    if (strcmp(scenario, "signals") == 0) {
        int next = (rank + 1) % RANKS, previous = (rank + RANKS - 1) % RANKS;

        double_put_signal(NULL, 100, ncclInt32, next, NULL, 0, 0, 0, 0, world, NULL);
        double_signal(next, 0, 0, 0, world, NULL);
        double_wait_signal(1, &(struct double_awaited){2, previous}, world, NULL);
    }
    ncclCommFinalize(world);
    ncclCommDestroy(world);
    return NULL;
}

/* The ranks are on the GPUs in reverse order. */
static void play_all(void)
{
    ncclComm_t comms[RANKS];
    pthread_t threads[RANKS];

    ncclCommInitAll(comms, RANKS, (int[]){3, 2, 1, 0});
    nvtxRangePushA("iteration 7");
    if (strcmp(scenario, "grouped") == 0) {
        double_run.duration = 5000;
        ncclGroupStart();
        for (int i = 0; i < RANKS; i++)
            all_reduce(comms[i], 1000);
        ncclGroupEnd();
    }
    for (int i = 0; i < RANKS; i++)
        pthread_create(&threads[i], NULL, play, comms[i]);
    for (int i = 0; i < RANKS; i++)
        pthread_join(threads[i], NULL);
    nvtxRangePop();
}

int main(int argc, char **argv)
{
    int rank = (int)strtol(argv[2], NULL, 10);
    ncclComm_t world;

    scenario = argv[1];
    first_ns = argc > 3 ? strtoull(argv[3], NULL, 10) : 0;
    cuInit(0);
    if (rank < 0) {
        play_all();
        return 0;
    }
    double_device = rank % (int)double_setting("DOUBLE_VISIBLE_GPUS", DOUBLE_GPUS);
    /* In a group, the communicator is ready only later. */
    if (rank % 2)
        ncclGroupStart();
    ncclCommInitRank(&world, RANKS, (ncclUniqueId){{1}}, rank);
    if (rank % 2)
        ncclGroupEnd();
    play(world);
    return 0;
}
