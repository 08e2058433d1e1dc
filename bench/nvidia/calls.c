/* Times cheap calls into the test double of CUDA, and into the real NVTX. */
#include "doubles.h"
#include "measure.h"

#include <nvtx3/nvToolsExt.h>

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

int main(void)
{
    cuInit(0);
    measure("query", query);
    measure("launch", launch);
    measure("range", range);
    return 0;
}
