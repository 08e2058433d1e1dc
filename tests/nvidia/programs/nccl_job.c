/* One rank of a job on the real NCCL, with calls of known sizes: nccl_job SCENARIO [ARGUMENT].
 * RANK and WORLD_SIZE say which; without them, one process has a thread for each of four GPUs.
 * With NONBLOCKING set, so are the communicators. */
#include "rig.h"

#include <dlfcn.h>
#include <err.h>
#include <nccl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    STEPS = 5,
    MS = 1000000
};

/* Functions of releases that may be newer than the header. */
#define NEWER(name, ...) ((ncclResult_t(*)(__VA_ARGS__))dlsym(RTLD_DEFAULT, #name))

static const char *scenario, *argument;
static int size = RIG_GPUS;
static _Thread_local int rank;
static _Thread_local cudaStream_t stream;
static _Thread_local void *in, *out;

#define CHECK(comm, call) check(&(comm), call, #call)

static void check(ncclComm_t const volatile *comm, ncclResult_t result, const char *call)
{
    while (result == ncclInProgress && usleep(100) == 0)
        if (*comm)
            ncclCommGetAsyncError(*comm, &result);
    if (result != ncclSuccess)
        errx(1, "%s: %s", call, ncclGetErrorString(result));
}

static ncclConfig_t configuration(void)
{
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;

    config.blocking = !getenv("NONBLOCKING");
    return config;
}

/* Rank 0 passes an id on through a file in the working folder. */
static void share(const char *name, ncclUniqueId *id)
{
    FILE *file = rank == 0 ? fopen("draft", "we") : NULL;

    if (file && (fwrite(id, sizeof *id, 1, file) != 1 || fclose(file) || rename("draft", name)))
        err(1, "%s", name);
    while (!(file = fopen(name, "re")))
        usleep(1000);
    if (fread(id, sizeof *id, 1, file) != 1)
        err(1, "%s", name);
    fclose(file);
}

static ncclComm_t join(int members)
{
    ncclConfig_t config = configuration();
    ncclComm_t comm = NULL;
    ncclUniqueId id;

    if (rank == 0)
        ncclGetUniqueId(&id);
    share("world.id", &id);
    CHECK(comm, ncclCommInitRankConfig(&comm, members, id, rank, &config));
    return comm;
}

static void split(ncclComm_t parent, int color, int key, ncclComm_t *child)
{
    ncclConfig_t config = configuration();
    ncclResult_t result = ncclCommSplit(parent, color, key, child, &config);

    CHECK(parent, result == ncclSuccess ? ncclInProgress : result);
    CHECK(*child, ncclInProgress);
}

static void all_reduce(ncclComm_t comm, size_t count)
{
    CHECK(comm, ncclAllReduce(in, out, count, ncclFloat, ncclSum, comm, stream));
}

static void pass_round(ncclComm_t comm)
{
    ncclGroupStart();
    CHECK(comm, ncclSend(in, 32, ncclDouble, (rank + 1) % size, comm, stream));
    CHECK(comm, ncclRecv(out, 32, ncclDouble, (rank + size - 1) % size, comm, stream));
    CHECK(comm, ncclGroupEnd());
}

static void ring(ncclComm_t world)
{
    for (int step = 0; step < STEPS; step++) {
        all_reduce(world, 1000);
        CHECK(world, ncclReduceScatter(in, out, 50, ncclHalf, ncclSum, world, stream));
        pass_round(world);
    }
}

/* The halves are ranks 2, 0 and ranks 3, 1, in that order. The pairs are made and never used. */
static void mixed(ncclComm_t world)
{
    ncclComm_t half, pair;

    split(world, rank % 2, -rank, &half);
    split(world, rank / 2, -rank, &pair);
    for (int step = 0; step < STEPS; step++) {
        all_reduce(world, 1000);
        CHECK(world, ncclAllGather(in, out, 100, ncclInt32, world, stream));
        CHECK(world, ncclReduceScatter(in, out, 50, ncclHalf, ncclSum, world, stream));
        CHECK(half, ncclBcast(in, 64, ncclUint8, 0, half, stream));
        pass_round(world);
        CHECK(half, rank >= 2 ? ncclSend(in, 7, ncclInt8, 1, half, stream)
                              : ncclRecv(out, 7, ncclInt8, 0, half, stream));
    }
    ncclCommDestroy(pair);
    ncclCommDestroy(half);
}

/* Each has 1,000 floats in a piece. In a receive, the even ranks send to the odd ones. */
static void call(ncclComm_t world, const char *name)
{
    if (strcmp(name, "all_reduce") == 0)
        all_reduce(world, 1000);
    if (strcmp(name, "broadcast") == 0)
        CHECK(world, ncclBroadcast(in, out, 1000, ncclFloat, 0, world, stream));
    if (strcmp(name, "bcast") == 0)
        CHECK(world, rank ? ncclBroadcast(in, out, 1000, ncclFloat, 0, world, stream)
                          : ncclBcast(in, 1000, ncclFloat, 0, world, stream));
    if (strcmp(name, "reduce") == 0)
        CHECK(world, ncclReduce(in, out, 1000, ncclFloat, ncclSum, 1, world, stream));
    if (strcmp(name, "all_to_all") == 0)
        CHECK(world, ncclAlltoAll(in, out, 1000, ncclFloat, world, stream));
    if (strcmp(name, "gather") == 0)
        CHECK(world, ncclGather(in, out, 1000, ncclFloat, 0, world, stream));
    if (strcmp(name, "scatter") == 0)
        CHECK(world, ncclScatter(in, out, 1000, ncclFloat, 0, world, stream));
    if (strcmp(name, "recv") == 0)
        CHECK(world, rank % 2 ? ncclSend(in, 1000, ncclFloat, rank - 1, world, stream)
                              : ncclRecv(out, 1000, ncclFloat, rank + 1, world, stream));
}

static void each(ncclComm_t world)
{
    static const char *const names[] = {"all_reduce", "broadcast", "reduce", "all_to_all",
                                        "gather",     "scatter",   "recv"};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        call(world, names[i]);
}

/* Rank 1 leaves out the last call. The others then poll, as a watchdog does. */
static void hang(ncclComm_t world)
{
    call(world, "all_reduce");
    call(world, argument);
    rig_block_kernels(true);
    if (rank != 1)
        call(world, argument);
    puts("stuck");
    fflush(stdout);
    for (int device;; usleep(1000))
        cudaGetLastError(), cudaGetDevice(&device);
}

/* A graph of two all-reduces and a ring runs 100 times; another is captured and never run. */
static void replay(ncclComm_t world)
{
    cudaGraph_t graphs[2];
    cudaGraphExec_t executable;

    all_reduce(world, 1);
    pass_round(world);
    for (int i = 0; i < 2; i++) {
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        all_reduce(world, 1000);
        pass_round(world);
        all_reduce(world, 10);
        cudaStreamEndCapture(stream, &graphs[i]);
    }
    cudaGraphInstantiateWithFlags(&executable, graphs[0], 0);
    cudaGraphDestroy(graphs[0]);
    for (int i = 0; i < 100; i++)
        cudaGraphLaunch(executable, stream);
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graphs[1]);
}

/* From the time in the argument on, rank 2 computes for 8 ms a step and the others for 2. The
 * all-reduce then takes 1 ms more. */
static void steps(ncclComm_t world)
{
    for (uint64_t step = 0; step < 20; step++) {
        uint64_t start_ns = strtoull(argument, NULL, 10) + step * 9 * MS;
        uint64_t computed_ns = start_ns + (uint64_t)(rank == 2 ? 8 : 2) * MS;

        rig_time_next_kernel(start_ns, computed_ns);
        cudaLaunchKernel(NULL, (dim3){1, 1, 1}, (dim3){1, 1, 1}, NULL, 0, stream);
        rig_time_next_kernel(computed_ns, start_ns + (uint64_t)9 * MS);
        all_reduce(world, 250000);
    }
}

/* Calls that never run: one that fails, and one in a group that is only simulated. */
static void void_calls(ncclComm_t world)
{
    ncclSimInfo_t estimate = NCCL_SIM_INFO_INITIALIZER;

    all_reduce(world, 1);
    ncclGroupStart();
    all_reduce(world, 1000);
    CHECK(world, ncclGroupSimulateEnd(&estimate));
    if (rank == 0 && ncclBroadcast(in, out, 1, ncclFloat, 99, world, stream) != ncclInvalidArgument)
        abort();
    all_reduce(world, 1);
}

/* The last rank is left out of a smaller communicator. */
static void shrink(ncclComm_t world)
{
    ncclComm_t rest;

    if (rank == size - 1)
        return;
    CHECK(rest, ncclCommShrink(world, (int[]){size - 1}, 1, &rest, NULL, 0));
    all_reduce(rest, 1000);
    ncclCommDestroy(rest);
}

/* The last rank joins a communicator of the others. */
static ncclComm_t grow(void)
{
    ncclComm_t small = rank < size - 1 ? join(size - 1) : NULL, world;
    ncclUniqueId id;

    if (rank == 0)
        CHECK(small, NEWER(ncclCommGetUniqueId, ncclComm_t, ncclUniqueId *)(small, &id));
    share("grown.id", &id);
    CHECK(world,
          NEWER(ncclCommGrow, ncclComm_t, int, const ncclUniqueId *, int, ncclComm_t *, void *)(
              small, size, rank == 0 || !small ? &id : NULL, small ? -1 : rank, &world, NULL));
    all_reduce(world, 1000);
    if (small)
        ncclCommDestroy(small);
    return world;
}

static void use_gpu(int device)
{
    cudaSetDevice(device);
    cudaStreamCreate(&stream);
    cudaMalloc(&in, 1 << 24);
    cudaMalloc(&out, 1 << 24);
}

static void play(ncclComm_t world)
{
    static const struct {
        const char *name;
        void (*play)(ncclComm_t);
    } scenarios[] = {{"mixed", mixed}, {"each", each},       {"hang", hang},     {"replay", replay},
                     {"steps", steps}, {"void", void_calls}, {"shrink", shrink}, {"ring", ring}};

    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(scenario, scenarios[i].name) == 0)
            scenarios[i].play(world);
    CHECK(world, ncclCommFinalize(world));
    /* A rank that is slow to end is no straggler. */
    if (rank == 0 && strcmp(scenario, "steps") == 0)
        usleep(200000);
    ncclCommDestroy(world);
}

static ncclComm_t own_comms[RIG_GPUS];

/* The ranks are on the GPUs in reverse order. */
static void *play_on_thread(void *comm)
{
    rank = (int)((ncclComm_t *)comm - own_comms);
    use_gpu(size - 1 - rank);
    play(own_comms[rank]);
    return NULL;
}

int main(int argc, char **argv)
{
    const char *own = getenv("RANK"), *all = getenv("WORLD_SIZE");
    pthread_t threads[RIG_GPUS];

    scenario = argv[1];
    argument = argv[argc - 1];
    alarm(100); /* in case the test that should kill us has died */
    if (own && all) {
        rank = (int)strtol(own, NULL, 10);
        size = (int)strtol(all, NULL, 10);
        use_gpu(rank);
        play(strcmp(scenario, "grow") == 0 ? grow() : join(size));
        return 0;
    }
    use_gpu(0);
    CHECK(own_comms[0], ncclCommInitAll(own_comms, RIG_GPUS, (int[]){3, 2, 1, 0}));
    for (int i = 0; i < RIG_GPUS; i++)
        pthread_create(&threads[i], NULL, play_on_thread, &own_comms[i]);
    for (int i = 0; i < RIG_GPUS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
