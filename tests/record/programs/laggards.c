/* Scenarios in which rank 2 is slow. They sleep, so that their times do not depend on free cores.
 */
#include "scenarios.h"

#include <unistd.h>

#include <time.h>

enum {
    ITERATIONS = 16,
    SLOW_RANK = 2,
    HALO_BYTES = 256
};

static void work(void)
{
    nanosleep(&(struct timespec){0, (rank == SLOW_RANK ? 50 : 10) * 1000000L}, NULL);
}

static void slow_before_collectives(void)
{
    for (int i = 0; i < ITERATIONS; i++) {
        work();
        MPI_Allreduce(out, in, 8, MPI_INT, MPI_SUM, WORLD);
    }
}

static void slow_in_a_ring(void)
{
    for (int i = 0; i < ITERATIONS; i++) {
        MPI_Request requests[4];
        MPI_Status statuses[4];

        work();
        for (int side = 0; side < 2; side++) {
            int neighbour = (rank + (side ? 1 : size - 1)) % size;

            MPI_Irecv(in + side * HALO_BYTES, HALO_BYTES, MPI_BYTE, neighbour, side, WORLD,
                      &requests[side]);
            MPI_Isend(out, HALO_BYTES, MPI_BYTE, neighbour, !side, WORLD, &requests[2 + side]);
        }
        MPI_Waitall(4, requests, statuses);
    }
}

/* Too large to buffer, so the root waits for the slow rank, and the others for the root. */
static void slow_before_broadcasts(void)
{
    static char block[1 << 16];

    for (int i = 0; i < ITERATIONS; i++) {
        work();
        MPI_Bcast(block, sizeof block, MPI_BYTE, 0, WORLD);
    }
}

static void slow_beside_collectives(void)
{
    for (int i = 0; i < ITERATIONS; i++) {
        MPI_Request request;

        MPI_Iallreduce(out, in, 8, MPI_INT, MPI_SUM, WORLD, &request);
        work();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows no MPI_Test. */
static void slow_beside_napping_polls(void)
{
    for (int i = 0; i < ITERATIONS; i++) {
        MPI_Request request;

        work();
        MPI_Iallreduce(out, in, 8, MPI_INT, MPI_SUM, WORLD, &request);
        for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
            usleep(500);
    }
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

const struct scenario laggard_scenarios[] = {
    {"slow-collectives", 4, slow_before_collectives},
    {"slow-ring", 4, slow_in_a_ring},
    {"slow-broadcasts", 4, slow_before_broadcasts},
    {"slow-overlapped", 4, slow_beside_collectives},
    {"slow-polled", 4, slow_beside_napping_polls},
    {0},
};
