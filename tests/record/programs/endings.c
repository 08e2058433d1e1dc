/* Scenarios that end in a hang, or in more processes than began. */
#include "scenarios.h"

#include <sys/wait.h>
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

static void fork_child(void)
{
    MPI_Sendrecv(out, 1, MPI_BYTE, 0, 0, in, 1, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    pid_t child = fork();
    if (child == 0) {
        MPI_Wtime();
        _exit(0);
    }
    EXPECT(waitpid(child, NULL, 0) == child);
}

const struct scenario ending_scenarios[] = {
    {"hang", 3, hang},
    {"fork", 1, fork_child},

    {0},
};
