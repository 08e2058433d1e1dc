/* MPI calls of known sizes on four ranks, for Nsight Systems to trace. A piece is 100 ints. */
#include <mpi.h>

enum {
    RANKS = 4,
    PIECE = 100
};

static int in[RANKS * RANKS * PIECE], out[RANKS * RANKS * PIECE];

static void collectives(int rank)
{
    const MPI_Comm world = MPI_COMM_WORLD;
    const int counts[RANKS] = {PIECE, 2 * PIECE, 3 * PIECE, 4 * PIECE};
    const int places[RANKS] = {0, PIECE, 3 * PIECE, 6 * PIECE};
    const int own[RANKS] = {counts[rank], counts[rank], counts[rank], counts[rank]};
    const int own_places[RANKS] = {0, counts[rank], 2 * counts[rank], 3 * counts[rank]};
    MPI_Request request;

    MPI_Allreduce(in, out, PIECE, MPI_INT, MPI_SUM, world);
    MPI_Allreduce(MPI_IN_PLACE, out, PIECE, MPI_INT, MPI_SUM, world);
    MPI_Iallreduce(in, out, PIECE, MPI_INT, MPI_SUM, world, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Bcast(in, PIECE, MPI_INT, 1, world);
    MPI_Reduce(in, out, PIECE, MPI_INT, MPI_SUM, 1, world);
    MPI_Gather(in, PIECE, MPI_INT, out, PIECE, MPI_INT, 1, world);
    MPI_Gatherv(in, counts[rank], MPI_INT, out, counts, places, MPI_INT, 1, world);
    MPI_Scatter(in, PIECE, MPI_INT, out, PIECE, MPI_INT, 1, world);
    MPI_Scatterv(in, counts, places, MPI_INT, out, counts[rank], MPI_INT, 1, world);
    MPI_Allgather(in, PIECE, MPI_INT, out, PIECE, MPI_INT, world);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out, PIECE, MPI_INT, world);
    MPI_Allgatherv(in, counts[rank], MPI_INT, out, counts, places, MPI_INT, world);
    MPI_Alltoall(in, PIECE, MPI_INT, out, PIECE, MPI_INT, world);
    MPI_Alltoallv(in, counts, places, MPI_INT, out, own, own_places, MPI_INT, world);
    MPI_Reduce_scatter_block(in, out, PIECE, MPI_INT, MPI_SUM, world);
    MPI_Reduce_scatter(in, out, counts, MPI_INT, MPI_SUM, world);
    MPI_Scan(in, out, PIECE, MPI_INT, MPI_SUM, world);
    MPI_Barrier(world);
}

/* The halves are ranks 2, 0 and ranks 3, 1, in that order. */
static void messages(int rank)
{
    MPI_Comm half, copy;
    MPI_Request requests[2];

    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Allreduce(in, out, 2 * PIECE, MPI_INT, MPI_SUM, half);
    if (rank >= 2)
        MPI_Send(in, 7, MPI_INT, 1, 5, half);
    else
        MPI_Recv(out, PIECE, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, MPI_STATUS_IGNORE);
    MPI_Sendrecv(in, PIECE, MPI_INT, (rank + 1) % RANKS, 6, out, PIECE, MPI_INT,
                 (rank + RANKS - 1) % RANKS, 6, copy, MPI_STATUS_IGNORE);
    MPI_Irecv(out, PIECE, MPI_INT, (rank + RANKS - 1) % RANKS, 7, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(in, PIECE, MPI_INT, (rank + 1) % RANKS, 7, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Send(in, PIECE, MPI_INT, MPI_PROC_NULL, 8, MPI_COMM_WORLD);
    MPI_Send_init(in, PIECE, MPI_INT, (rank + 1) % RANKS, 9, MPI_COMM_WORLD, &requests[0]);
    MPI_Recv_init(out, PIECE, MPI_INT, (rank + RANKS - 1) % RANKS, 9, MPI_COMM_WORLD, &requests[1]);
    for (int i = 0; i < 2; i++) {
        MPI_Startall(2, requests);
        /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it knows no persistent requests */
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Comm_free(&half);
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &half);
    MPI_Allreduce(in, out, 3 * PIECE, MPI_INT, MPI_SUM, half);
}

int main(int argc, char **argv)
{
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    collectives(rank);
    messages(rank);
    MPI_Finalize();
    return 0;
}
