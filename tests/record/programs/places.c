/* An MPI program whose places, files and use of processors the tests know. They find a line by the
 * word in its comment. Usage: places SCENARIO [TURNS] */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/sendfile.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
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

/* Rank 0 waits 30 ms in a probe, 30 ms in a loop of them, and 30 ms after one that found nothing.
 */
static void probes(void)
{
    MPI_Message message;
    MPI_Status got;
    int found = 0;

    for (int i = 0; rank == 1 && i < 3; i++) {
        MPI_Recv(block, 0, MPI_BYTE, 0, 0, WORLD, &got);
        nap(30);
        MPI_Send(block, 8, MPI_BYTE, 0, 0, WORLD);
    }
    if (rank == 1)
        return;
    MPI_Send(block, 0, MPI_BYTE, 1, 0, WORLD);
    MPI_Mprobe(1, 0, WORLD, &message, &got); /* PROBES */
    MPI_Mrecv(block, 8, MPI_BYTE, &message, &got);
    MPI_Send(block, 0, MPI_BYTE, 1, 0, WORLD);
    while (!found) {
        nanosleep(&(struct timespec){0, 10000}, NULL);
        MPI_Iprobe(1, 0, WORLD, &found, &got); /* POLLS */
    }
    MPI_Recv(block, 8, MPI_BYTE, 1, 0, WORLD, &got);
    MPI_Send(block, 0, MPI_BYTE, 1, 0, WORLD);
    MPI_Iprobe(1, 0, WORLD, &found, &got);
    MPI_Recv(block, 8, MPI_BYTE, 1, 0, WORLD, &got); /* GIVES_UP */
    sink = 0;
}

/* More calls than a default recording keeps. */
static void flood(void)
{
    for (int i = 0; i < 300000; i++)
        MPI_Barrier(MPI_COMM_SELF);
}

/* Rank 1 is 600 ms late in calls that are not kept, and then 20 ms in one that is. */
static void outgrows(void)
{
    flood();
    for (int turn = 0; turn < turns; turn++) {
        nap(rank == 1 ? 60 : 0);
        MPI_Allreduce(block, other_block, 1, MPI_INT, MPI_SUM, WORLD); /* LOST */
    }
    flood();
    nap(600);
    for (int turn = 0; turn < 3; turn++) {
        MPI_Bcast(block, 8, MPI_BYTE, 0, WORLD);
        nap(rank == 1 && turn == 2 ? 20 : 0);
        MPI_Barrier(WORLD); /* KEPT */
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

/* Descriptors come to stand for other files. Each file's name says how much is written to it. */
static void reuses(void)
{
    FILE *stream = fopen("10", "w");
    int ends[2];

    fwrite(block, 1, 10, stream);
    stream = freopen("20", "w", stream);
    fwrite(block, 1, 20, stream);
    fclose(stream);

    int file = creat("30", 0600);
    sink = (double)write(file, block, 30);
    syscall(SYS_close, file);
    file = creat("40", 0600);
    sink = (double)write(file, block, 40);
    close(file);

    if (pipe(ends) == 0)
        sink = (double)write(ends[1], block, 7) + (double)read(ends[0], block, 7);
    close_range(ends[0], ends[0], 0);
    file = creat("50", 0600);
    sink = (double)write(file, block, 50);

    int source = open("50", O_RDONLY);
    sink = (double)sendfile(creat("5", 0600), source, NULL, 5);
    sink = (double)copy_file_range(source, NULL, creat("6", 0600), NULL, 6, 0);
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

static void expect(int holds, const char *what)
{
    if (!holds) {
        perror(what);
        MPI_Abort(WORLD, 9);
    }
}

static volatile sig_atomic_t caught;

static void note_signal(int signal)
{
    caught = signal;
}

/* A signal that came while all were blocked would show in each of these calls. */
static void masks(void)
{
    struct timespec moment = {0, 20000};
    struct epoll_event event;
    sigset_t all, none, pending;

    forces(150); /* so that its timer runs */
    /* Most of this time is in the wrapper. */
    for (double end = cpu_ms() + 200; cpu_ms() < end;)
        for (int i = 0; i < 50000; i++)
            MPI_Comm_rank(WORLD, &rank);
    sigfillset(&all);
    sigemptyset(&none);
    sigprocmask(SIG_BLOCK, &all, NULL);
    forces(25);
    expect(sigpending(&pending) == 0 && sigisemptyset(&pending), "sigpending");
    expect(sigtimedwait(&all, NULL, &moment) < 0, "sigtimedwait");
    expect(read(signalfd(-1, &all, SFD_NONBLOCK), block, 128) < 0, "signalfd");
    expect(pselect(0, NULL, NULL, NULL, &moment, &none) == 0, "pselect");
    forces(25);
    expect(ppoll(NULL, 0, &moment, &none) == 0, "ppoll");
    forces(25);
    expect(epoll_pwait(epoll_create1(0), &event, 1, 1, &none) == 0, "epoll_pwait");
    forces(25);
    signal(SIGURG, note_signal);
    raise(SIGURG);
    sigsuspend(&none);
    expect(caught == SIGURG, "sigsuspend");
    /* The C library tells the other threads of this by the sampler's signal. */
    expect(setgid(getgid()) == 0, "setgid");
    forces(25);
    execlp("grep", "grep", "-q", "^SigPnd:.0*$", "/proc/self/status", NULL);
}

static void hybrid(void)
{
    for (int turn = 0; turn < turns; turn++) {
        nap(40);
#pragma omp parallel num_threads(2)
        {
            nap(40);
            forces(turns > 2 ? 4 : 0);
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
    } scenarios[] = {{"sites", sites},       {"waits", waits},         {"uneven", uneven},
                     {"even", even},         {"amdahl", amdahl},       {"files", files},
                     {"dumps", dumps},       {"sleeps", sleeps},       {"hybrid", hybrid},
                     {"hangs", hangs},       {"all-pairs", all_pairs}, {"probes", probes},
                     {"outgrows", outgrows}, {"reuses", reuses},       {"masks", masks}};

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
