/* Looks for MPI and NCCL, which it does not link, in the two usual ways. */
#include <dlfcn.h>
#include <stdio.h>

#pragma GCC visibility push(default)
int MPI_Initialized(int *flag) __attribute__((weak));
int ncclGroupStart(void) __attribute__((weak));
#pragma GCC visibility pop

int main(void)
{
    printf("%d %d %d %d\n", MPI_Initialized != NULL, ncclGroupStart != NULL,
           dlsym(RTLD_DEFAULT, "PMPI_Init") != NULL, dlsym(RTLD_DEFAULT, "ncclAllReduce") != NULL);
    return 0;
}
