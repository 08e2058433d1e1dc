/* An MPI job that runs for a given time, and can turn slow or pause on the way.
 * Usage: job SECONDS WORK_US [SLOW_RANK FROM_S TO_S FACTOR [PAUSE_EVERY_S PAUSE_S]]
 * A SLOW_RANK of -1 means all. Its work is sleep, so that its times do not depend on free cores. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    SECONDS,
    WORK_US,
    SLOW_RANK,
    FROM_S,
    TO_S,
    FACTOR,
    PAUSE_EVERY_S,
    PAUSE_S,
    ARGUMENTS
};

static void work(double seconds)
{
    long ns = (long)(seconds * 1e9);

    if (ns > 0)
        nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
}

int main(int argc, char **argv)
{
    double given[ARGUMENTS] = {0}, age_s = 0, paused_s = 0;
    int rank = 0;

    if (argc < 3) {
        fputs("usage: job SECONDS WORK_US [RANK FROM_S TO_S FACTOR [EVERY_S PAUSE_S]]\n", stderr);
        return 2;
    }
    for (int i = 1; i < argc && i <= ARGUMENTS; i++)
        given[i - 1] = strtod(argv[i], NULL);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (double start_s = MPI_Wtime(); age_s < given[SECONDS];) {
        int is_slow = (given[SLOW_RANK] < 0 || given[SLOW_RANK] == rank) &&
                      age_s >= given[FROM_S] && age_s < given[TO_S];

        work(given[WORK_US] / 1e6 * (is_slow ? given[FACTOR] : 1));
        if (rank == 0 && given[PAUSE_S] > 0 && age_s - paused_s >= given[PAUSE_EVERY_S]) {
            work(given[PAUSE_S]);
            paused_s = MPI_Wtime() - start_s;
        }
        age_s = MPI_Wtime() - start_s;
        MPI_Allreduce(MPI_IN_PLACE, &age_s, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
