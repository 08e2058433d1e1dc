/* An MPI program whose places, files and use of processors the tests know. They find a line by the
 * word in its comment. Usage: places SCENARIO [TURNS] */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define APART __attribute__((noinline)) static

static int rank, size, turns = 10;
static char block[1 << 20], other_block[1 << 20];
static volatile double sink;

static void nap(int ms)
{
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000L}, NULL);
}

static double cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

/* By the thread's own clock, so that a busy machine changes nothing. */
#define BURN(ms)                                        \
    for (double end = cpu_ms() + (ms); cpu_ms() < end;) \
        for (int i = 0; i < 50000; i++)                 \
    sink += i

APART void forces(double ms)
{
    BURN(ms); /* FORCES */
}

APART void integrate(double ms)
{
    BURN(1.01 * ms); /* INTEGRATE */
}

APART void exchange(int bytes)
{
    int to = (rank + 1) % size, from = (rank + size - 1) % size;
    void *out = block, *in = other_block;
    MPI_Status got;

    MPI_Sendrecv(out, bytes, MPI_BYTE, to, 0, in, bytes, MPI_BYTE, from, 0, WORLD, &got); /* HALO */
    sink = 0; /* so that the call is no jump */
}

static void sites(void)
{
    for (int turn = 0; turn < turns; turn++) {
        exchange(100);      /* SMALL */
        MPI_Barrier(WORLD); /* FIRST */
        exchange(1000);     /* LARGE */
        if (turn % 2)
            MPI_Barrier(WORLD); /* SECOND */
    }
}

/* Rank 1 is 60 ms late to send, 40 ms late to receive, and 20 ms late to a collective. */
static void waits(void)
{
    for (int turn = 0; turn < turns; turn++) {
        MPI_Request request;
        MPI_Status got;

        if (rank == 0) {
            MPI_Irecv(block, 8, MPI_BYTE, 1, 0, WORLD, &request);
            MPI_Wait(&request, &got);                   /* WAITS */
            MPI_Ssend(block, 8, MPI_BYTE, 1, 0, WORLD); /* SENDS */
        } else {
            nap(60);
            MPI_Isend(block, 8, MPI_BYTE, 0, 0, WORLD, &request); /* POSTS */
            MPI_Wait(&request, &got);
            nap(40);
            MPI_Recv(block, 8, MPI_BYTE, 0, 0, WORLD, &got); /* RECEIVES */
            nap(20);
        }
        MPI_Barrier(WORLD); /* MEETS */
    }
}

static void uneven(void)
{
    for (int turn = 0; turn < turns; turn++) {
        forces(rank == 1 ? 80 : 10);
        integrate(20);
        MPI_Barrier(WORLD);
    }
}

static void even(void)
{
    for (int turn = 0; turn < turns; turn++) {
        forces(10);
        exchange(8);
        MPI_Barrier(WORLD);
    }
}

/* 240 ms are shared out, and 30 ms are rank 0's alone. */
static void amdahl(void)
{
    MPI_Comm half;

    MPI_Comm_split(WORLD, rank / 2, rank, &half);
    for (int turn = 0; turn < turns; turn++) {
        nap(rank == 0 ? 30 : 0);
        MPI_Bcast(block, 8, MPI_BYTE, 0, WORLD); /* SERIAL */
        nap(240 / size);
        MPI_Allreduce(block, other_block, 1, MPI_INT, MPI_SUM, half);
        MPI_Barrier(WORLD);
    }
    MPI_Comm_free(&half);
}

static void files(void)
{
    char name[32];
    int ends[2];
    MPI_File shared;

    snprintf(name, sizeof name, "plain.%d", rank);

    int file = open(name, O_RDWR | O_CREAT, 0600);
    for (int turn = 0; turn < turns; turn++)
        sink = (double)write(file, block, 1000); /* WRITES */
    sink = (double)pread(file, block, 300, 0);
    close(file);
    /* This takes the same descriptor, and is no file. */
    if (pipe(ends) == 0)
        sink = (double)write(ends[1], block, 7) + (double)read(ends[0], block, 7);

    snprintf(name, sizeof name, "stream.%d", rank);

    FILE *stream = fopen(name, "w");
    for (int line = 0; line < 5000; line++)
        fprintf(stream, "%9d\n", line);
    fclose(stream);

    MPI_File_open(WORLD, "shared", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &shared);
    MPI_File_write_at_all(shared, rank * 4096L, block, 4096, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&shared);
}

static void dumps(void)
{
    for (int turn = 0; turn < turns; turn++) {
        int file = rank == 0 ? open("dump", O_WRONLY | O_CREAT, 0600) : -1;

        for (int piece = 0; rank == 0 && piece < 100; piece++)
            sink = (double)pwrite(file, block, sizeof block, 0); /* DUMPS */
        if (rank == 0)
            close(file);
        nap(5);
        MPI_Barrier(WORLD);
    }
}

/* No handler's flags make these calls go on after a signal. */
static void sleeps(void)
{
    for (int turn = 0; turn < turns; turn++) {
        forces(0.3);
        if (nanosleep(&(struct timespec){0, 20000}, NULL) != 0 || poll(NULL, 0, 0) != 0) {
            perror("interrupted");
            MPI_Abort(WORLD, 9);
        }
    }
}

static void hybrid(void)
{
    for (int turn = 0; turn < turns; turn++) {
        nap(40);
#pragma omp parallel num_threads(2)
        {
            nap(40);
            forces(4);
        }
        MPI_Barrier(WORLD);
    }
}

static void hangs(void)
{
    if (rank == 0)
        MPI_Recv(block, 8, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE); /* HANGS */
    else
        pause();
    sink = 0;
}

/* Each pair of ranks exchanges as much. */
static void all_pairs(void)
{
    for (int turn = 0; turn < turns; turn++) {
        for (int pair = 0; pair < size * size; pair++) {
            MPI_Barrier(WORLD);
            if (pair / size == rank && pair % size != rank)
                MPI_Send(block, 1 << 17, MPI_BYTE, pair % size, 0, WORLD);
            else if (pair % size == rank && pair / size != rank)
                MPI_Recv(block, 1 << 17, MPI_BYTE, pair / size, 0, WORLD, MPI_STATUS_IGNORE);
        }
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"sites", sites}, {"waits", waits},        {"uneven", uneven},
                     {"even", even},   {"amdahl", amdahl},      {"files", files},
                     {"dumps", dumps}, {"sleeps", sleeps},      {"hybrid", hybrid},
                     {"hangs", hangs}, {"all-pairs", all_pairs}};

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    turns = argc > 2 ? (int)strtol(argv[2], NULL, 10) : turns;
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0)
            scenarios[i].run();
    MPI_Finalize();
    return 0;
}
