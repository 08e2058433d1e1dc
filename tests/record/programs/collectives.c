/* Scenarios of collectives. */
#include "scenarios.h"

#define NO_TYPE MPI_DATATYPE_NULL

/* Every argument that MPI ignores is one that could not be looked at. */
static void ignored_arguments(void)
{
    int counts[2] = {0}, places[2] = {0, 1000}, shares[2] = {30, 50};
    MPI_Datatype types[2] = {MPI_BYTE, MPI_BYTE};

    MPI_Allgather(MPI_IN_PLACE, 0, NO_TYPE, in, 100, MPI_BYTE, WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, 0, NO_TYPE, in, shares, places, MPI_BYTE, WORLD);
    MPI_Alltoall(MPI_IN_PLACE, 0, NO_TYPE, in, 6, MPI_BYTE, WORLD);
    if (rank == 0) {
        MPI_Gather(MPI_IN_PLACE, 0, NO_TYPE, in, 10, MPI_INT, 0, WORLD);
        MPI_Scatterv(out, shares, places, MPI_BYTE, MPI_IN_PLACE, 0, NO_TYPE, 0, WORLD);
    } else {
        MPI_Gather(out, 10, MPI_INT, NULL, 0, NO_TYPE, 0, WORLD);
        MPI_Scatterv(NULL, NULL, NULL, NO_TYPE, in, 50, MPI_BYTE, 0, WORLD);
    }
    counts[1 - rank] = 9;
#ifndef OPEN_MPI /* which itself refuses a null type in an empty slot */
    types[rank] = NO_TYPE;
#endif
    MPI_Alltoallw(out, counts, places, types, in, counts, places, types, WORLD);
}

static void volumes(void)
{
    int shares[3] = {1, 2, 3}, places[3] = {0, 100, 200}, sent[3], received[3];
    int length = 3, wraps = 0;
    MPI_Request request;
    MPI_Comm line;

    MPI_Barrier(WORLD);
    MPI_Bcast(out, 10, MPI_DOUBLE, 2, WORLD);
    MPI_Reduce(out, in, 5, MPI_INT, MPI_SUM, 1, WORLD);
    MPI_Iallreduce(MPI_IN_PLACE, in, 7, MPI_INT, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Scan(out, in, 2, MPI_INT, MPI_SUM, WORLD);
    MPI_Reduce_scatter(out, in, shares, MPI_INT, MPI_SUM, WORLD);
    MPI_Reduce_scatter_block(out, in, 4, MPI_INT, MPI_SUM, WORLD);
    for (int peer = 0; peer < 3; peer++) {
        sent[peer] = 10 * rank + peer + 1;
        received[peer] = 10 * peer + rank + 1;
    }
    MPI_Alltoallv(out, sent, places, MPI_BYTE, in, received, places, MPI_BYTE, WORLD);
    MPI_Cart_create(WORLD, 1, &length, &wraps, 0, &line);
    MPI_Neighbor_allgather(out, 1000, MPI_BYTE, in, 1000, MPI_BYTE, line);
}

static void groups(void)
{
    MPI_Comm half, copies[2], ends = MPI_COMM_NULL;
    MPI_Group world, chosen;
    MPI_Request request;

    MPI_Comm_split(WORLD, rank % 2, -rank, &half);
    MPI_Comm_set_name(half, "half");
    MPI_Comm_dup(WORLD, &copies[0]);
    MPI_Comm_idup(WORLD, &copies[1], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 2, (int[]){3, 0}, &chosen);
    if (rank == 0 || rank == 3)
        MPI_Comm_create_group(WORLD, chosen, 0, &ends);
    for (int i = 0; i < 10; i++)
        MPI_Allreduce(out, in, i + 1, MPI_INT, MPI_SUM, half);
}

static void churn(void)
{
    for (int i = 0; i < 20000; i++) {
        MPI_Comm copy;

        MPI_Comm_dup(WORLD, &copy);
        MPI_Barrier(copy);
        MPI_Comm_free(&copy);
    }
}

const struct scenario collective_scenarios[] = {
    {"ignored-arguments", 2, ignored_arguments},
    {"volumes", 3, volumes},
    {"groups", 4, groups},
    {"churn", 1, churn},
    {0},
};
