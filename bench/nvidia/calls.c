/* Times cheap calls into the test doubles of CUDA and NCCL, and into the real NVTX. */
#include "doubles.h"

#include <nccl.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <time.h>

enum {
    BATCHES = 200,
    CALLS = 1000
};

static ncclComm_t comm;

static void query(void)
{
    struct double_call call;

    double_enter(&call, RUNTIME(cudaStreamQuery, 3020));
    double_leave(&call, 0);
}

/* With the decoding of its record, which CUPTI would leave to another thread. */
static void launch(void)
{
    double_launch("_Z6kernelPfS_i", 1000, 2000);
}

static void range(void)
{
    nvtxRangePushA("forward");
    nvtxRangePop();
}

static void all_reduce(void)
{
    ncclAllReduce(NULL, NULL, 2, ncclFloat, ncclSum, comm, NULL);
}

static double cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void measure(const char *name, void (*call)(void))
{
    double best = 1e18, first = cpu_ns();

    for (int batch = 0; batch < BATCHES; batch++) {
        double start = cpu_ns();

        for (int i = 0; i < CALLS; i++)
            call();
        double took = cpu_ns() - start;
        best = took < best ? took : best;
    }
    printf("pattern %s %f %f\n", name, best / CALLS, (cpu_ns() - first) / BATCHES / CALLS);
}

int main(void)
{
    cuInit(0);
    ncclCommInitRank(&comm, 2, (ncclUniqueId){{1}}, 0);
    measure("query", query);
    measure("launch", launch);
    measure("range", range);
    measure("all-reduce", all_reduce);
    return 0;
}
