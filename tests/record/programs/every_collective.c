/* One call of each kind that EZTrace describes, on four ranks, for it and for us to record. */
#include <mpi.h>

#define WORLD MPI_COMM_WORLD

int main(int argc, char **argv)
{
    static int out[256], in[256];
    int counts[4] = {1, 2, 3, 4}, places[4] = {0, 10, 20, 30}, rank;
    MPI_Comm pair;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_split(WORLD, rank % 2, -rank, &pair);
    if (rank >= 2)
        MPI_Send(out, 7, MPI_INT, 1, 9, pair);
    else
        MPI_Recv(in, 70, MPI_INT, 0, 9, pair, MPI_STATUS_IGNORE);
    MPI_Allreduce(out, in, 10, MPI_INT, MPI_SUM, WORLD);
    MPI_Allreduce(out, in, 11, MPI_INT, MPI_SUM, pair);
    MPI_Bcast(out, 20, MPI_INT, 1, WORLD);
    MPI_Reduce(out, in, 30, MPI_INT, MPI_SUM, 1, WORLD);
    MPI_Allgather(out, 5, MPI_INT, in, 5, MPI_INT, WORLD);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, in, 6, MPI_INT, WORLD);
    MPI_Allgatherv(out, rank + 1, MPI_INT, in, counts, places, MPI_INT, WORLD);
    MPI_Alltoall(out, 6, MPI_INT, in, 6, MPI_INT, WORLD);
    MPI_Gather(out, 7, MPI_INT, in, 7, MPI_INT, 1, WORLD);
    MPI_Gatherv(out, rank + 1, MPI_INT, in, counts, places, MPI_INT, 1, WORLD);
    MPI_Scatter(out, 8, MPI_INT, in, 8, MPI_INT, 1, WORLD);
    MPI_Scatterv(out, counts, places, MPI_INT, in, rank + 1, MPI_INT, 1, WORLD);
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
    MPI_Barrier(WORLD);
    MPI_Finalize();
    return 0;
}
