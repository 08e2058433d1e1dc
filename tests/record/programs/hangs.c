/* Scenarios for `rankscope hang`. None ends by itself. */
#include "scenarios.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static void begin(void)
{
    alarm(60); /* in case the test that should kill us has died */
    MPI_Allreduce(out, in, 4, MPI_INT, MPI_SUM, WORLD);
}

/* Rank 2 skips an all-reduce and goes on to MPI_Finalize. */
static void skip_collective(void)
{
    begin();
    if (rank != 2)
        MPI_Allreduce(out, in, 4, MPI_INT, MPI_SUM, WORLD);
}

/* Ranks 0 and 1 both receive first, and rank 2 only waits for them. */
static void receive_cycle(void)
{
    begin();
    if (rank < 2)
        MPI_Recv(in, 8, MPI_BYTE, 1 - rank, 7, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
}

/* Rank 3 sleeps. Rank 2 waits for it in their half, rank 1 polls for rank 2, and rank 0 waits for
 * rank 1 and for a message that rank 3 did send. */
static void chain(void)
{
    MPI_Comm half;
    MPI_Request requests[2];

    begin();
    MPI_Comm_split(WORLD, rank / 2, rank, &half);
    if (rank == 3) {
        MPI_Send(out, 8, MPI_BYTE, 0, 1, WORLD);
        pause();
    } else if (rank == 2) {
        MPI_Barrier(half);
    } else if (rank == 1) {
        MPI_Irecv(in, 8, MPI_BYTE, 2, 2, WORLD, &requests[0]);
        for (int done = 0; !done; usleep(200))
            MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
    } else {
        MPI_Irecv(in, 8, MPI_BYTE, 3, 1, WORLD, &requests[0]);
        MPI_Irecv(in + 8, 8, MPI_BYTE, 1, 1, WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
} /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker): it knows no MPI_Test */

/* Rank 3 sleeps. Rank 1 gets one exchange further than its neighbours, whose sends to it are
 * received but still open. */
static void halo(void)
{
    MPI_Request requests[4];

    begin();
    while (rank != 3) {
        MPI_Irecv(in, 8, MPI_BYTE, (rank + 3) % 4, 0, WORLD, &requests[0]);
        MPI_Irecv(in + 8, 8, MPI_BYTE, (rank + 1) % 4, 1, WORLD, &requests[1]);
        MPI_Isend(out, 8, MPI_BYTE, (rank + 1) % 4, 0, WORLD, &requests[2]);
        MPI_Isend(out, 8, MPI_BYTE, (rank + 3) % 4, 1, WORLD, &requests[3]);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    }
    pause();
}

static void wrong_tag(void)
{
    begin();
    if (rank == 0)
        MPI_Send(out, 8, MPI_BYTE, 1, 4, WORLD);
    else
        MPI_Recv(in, 8, MPI_BYTE, 0, 5, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
}

/* Healthy, though rank 0 nearly always waits for rank 1. */
static void uneven(void)
{
    begin();
    for (;;) {
        if (rank == 1)
            usleep(5000);
        MPI_Barrier(WORLD);
    }
}

static void crash(void)
{
    begin();
    if (rank == 1) {
        usleep(200000);
        signal(SIGSEGV, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        raise(SIGSEGV);
    }
    MPI_Barrier(WORLD);
}

static void skip_file_collective(void)
{
    MPI_File file;

    begin();
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, 8 * (MPI_Offset)rank, out, 8, MPI_BYTE, MPI_STATUS_IGNORE);
    if (rank == 1)
        pause();
    MPI_File_set_size(file, 64);
}

/* Rank 0 writes for ever, while the other waits. */
static void write_in_pieces(size_t size)
{
    static char piece[1 << 18];

    begin();
    for (int file = open("data", O_WRONLY | O_CREAT, 0600);
         rank == 0 && pwrite(file, piece, size, 0) > 0;)
        usleep(5000);
    MPI_Barrier(WORLD);
}

static void write_checkpoint(void)
{
    write_in_pieces(1 << 18);
}

static void write_log(void)
{
    write_in_pieces(50);
}

const struct scenario hang_scenarios[] = {
    {"skip-collective", 3, skip_collective},
    {"receive-cycle", 3, receive_cycle},
    {"chain", 4, chain},
    {"halo", 4, halo},
    {"wrong-tag", 2, wrong_tag},
    {"uneven", 2, uneven},
    {"crash", 3, crash},
    {"skip-file-collective", 2, skip_file_collective},
    {"write-checkpoint", 2, write_checkpoint},
    {"write-log", 2, write_log},

    {0},
};
