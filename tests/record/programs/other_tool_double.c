/* A test double of another profiling library, which wraps MPI_Barrier and reports its count. */
#include <mpi.h>
#include <stdio.h>

static int barriers;

__attribute__((visibility("default"))) int MPI_Barrier(MPI_Comm comm)
{
    barriers++;
    return PMPI_Barrier(comm);
}

__attribute__((destructor)) static void report(void)
{
    if (barriers)
        printf("other tool: %d barrier\n", barriers);
}
