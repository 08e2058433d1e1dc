/* A scenario that never ends. */
#include "scenarios.h"

#include <unistd.h>

/* After 50 all-reduces: rank 0 blocks in a receive, rank 1 in a wait, rank 2 in a barrier. */
static void hang(void)
{
    MPI_Request requests[2];

    alarm(60); /* in case the test that should kill us has died */
    for (int i = 0; i < 50; i++)
        MPI_Allreduce(out, in, 4, MPI_INT, MPI_SUM, WORLD);
    if (rank == 0) {
        MPI_Recv(in, 8, MPI_BYTE, 1, 11, WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        MPI_Irecv(in, 8, MPI_BYTE, 2, 12, WORLD, &requests[0]);
        MPI_Irecv(in + 8, 8, MPI_BYTE, MPI_ANY_SOURCE, 13, WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    } else {
        MPI_Barrier(WORLD);
    }
}

const struct scenario ending_scenarios[] = {
    {"hang", 3, hang},

    {0},
};
