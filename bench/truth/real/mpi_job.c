// An MPI job whose work is timed waits: mpi_job PATTERN STEPS BYTES MOVES MILLISECONDS...
// There is a time for each rank, and the times pass on by MOVES ranks a step. It prints its own
// time in nanoseconds.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    FIRST_TIME_ARGUMENT = 5,
    MESSAGES = 4
};

struct job {
    int rank, ranks, bytes;
    char *buffer;
};

static void work(double milliseconds)
{
    long ns = (long)(milliseconds * 1e6);
    struct timespec time = {ns / 1000000000, ns % 1000000000};
    nanosleep(&time, NULL);
}

static void exchange_halos(const struct job *job, int polls)
{
    MPI_Request requests[MESSAGES];
    for (int i = 0; i < MESSAGES; i++) {
        int peer = (job->rank + (i % 2 ? 1 : job->ranks - 1)) % job->ranks;
        char *halo = job->buffer + (size_t)i * (size_t)job->bytes;
        if (i < 2) {
            MPI_Irecv(halo, job->bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[i]);
        } else {
            MPI_Isend(halo, job->bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[i]);
        }
    }
    for (int done = 0; polls && !done;) {
        MPI_Testall(MESSAGES, requests, &done, MPI_STATUSES_IGNORE);
    }
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
}

static void step(const struct job *job, const char *pattern, double milliseconds)
{
    int takes_turns = strcmp(pattern, "token") == 0;
    if (takes_turns && job->rank > 0) {
        MPI_Recv(job->buffer, 1, MPI_BYTE, job->rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    work(milliseconds);
    if (takes_turns && job->rank + 1 < job->ranks) {
        MPI_Send(job->buffer, 1, MPI_BYTE, job->rank + 1, 0, MPI_COMM_WORLD);
    }
    if (strcmp(pattern, "halo") == 0 || strcmp(pattern, "poll") == 0) {
        exchange_halos(job, strcmp(pattern, "poll") == 0);
    } else {
        MPI_Allreduce(MPI_IN_PLACE, job->buffer, job->bytes, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    struct job job;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    if (argc != FIRST_TIME_ARGUMENT + job.ranks) {
        fputs("usage: mpi_job reduce|halo|poll|token STEPS BYTES MOVES MILLISECONDS...\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    long steps = strtol(argv[2], NULL, 10), moves = strtol(argv[4], NULL, 10);
    job.bytes = (int)strtol(argv[3], NULL, 10);
    job.buffer = calloc(MESSAGES, (size_t)job.bytes);
    if (!job.buffer) {
        MPI_Abort(MPI_COMM_WORLD, 1);
    }

    double start = MPI_Wtime();
    for (long number = 0; number < steps; number++) {
        const char *time = argv[FIRST_TIME_ARGUMENT + (job.rank + number * moves) % job.ranks];
        step(&job, argv[1], strtod(time, NULL));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (job.rank == 0) {
        printf("%.0f\n", (MPI_Wtime() - start) * 1e9);
    }
    free(job.buffer);
    MPI_Finalize();
    return 0;
}
