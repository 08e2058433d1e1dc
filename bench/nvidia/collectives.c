/* Times all-reduces of the real NCCL, on the rig. */
#include "measure.h"

#include <nccl.h>

static ncclComm_t alone, pair[2];
static void *buffer;

/* In place on one rank, NCCL only checks it. That is its shortest call, and shows ours best. */
static void on_one_rank(void)
{
    ncclAllReduce(buffer, buffer, 2, ncclFloat, ncclSum, alone, NULL);
}

/* It plans and launches a kernel, which on the rig waits for no peer. */
static void on_two_ranks(void)
{
    ncclAllReduce(buffer, buffer, 2, ncclFloat, ncclSum, pair[0], NULL);
}

int main(void)
{
    cudaSetDevice(0);
    cudaMalloc(&buffer, 64);
    if (ncclCommInitAll(&alone, 1, NULL) || ncclCommInitAll(pair, 2, NULL))
        return 1;
    /* The first call connects them. */
    ncclGroupStart();
    for (int i = 0; i < 2; i++)
        ncclAllReduce(buffer, buffer, 2, ncclFloat, ncclSum, pair[i], NULL);
    ncclGroupEnd();
    measure("all-reduce, one rank", on_one_rank);
    measure("all-reduce, two ranks", on_two_ranks);
    return 0;
}
