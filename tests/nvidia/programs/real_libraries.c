/* Calls the real NCCL, and starts the CUDA back end on the real CUPTI as a driver would. */
#include <dlfcn.h>
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;

    if (tool && ((int (*)(void))dlsym(tool, "InitializeInjection"))() != 1)
        return 1;
    printf("%d", ncclGroupStart());
    printf(" %d", ncclGroupEnd());
    printf(" %d", ncclAllReduce(NULL, NULL, 1, ncclFloat, ncclSum, NULL, NULL));
    printf(" %d", ncclCommInitAll(NULL, -1, NULL));
    printf(" %d\n", ncclCommDestroy(NULL));
    return 0;
}
