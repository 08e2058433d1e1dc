/* Times cheap MPI calls on one rank. Prints, for each pattern, the CPU time that a call took in the
 * fastest batch and on average; only the average holds page faults and the growth of files. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

enum {
    BATCHES = 200,
    ROUNDS = 2000
};

static double out, in;

static void comm_rank(void)
{
    int rank;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
}

static void iprobe(void)
{
    int found;

    MPI_Iprobe(0, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

static void sendrecv(void)
{
    MPI_Sendrecv(&out, 1, MPI_DOUBLE, 0, 1, &in, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static void irecv_send_wait(void)
{
    MPI_Request request;

    MPI_Irecv(&in, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, &request);
    MPI_Send(&out, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void allreduce(void)
{
    MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static double now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void measure(const char *name, void (*pattern)(void), int calls)
{
    double best = 1e18, sum = 0;

    pattern();
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now_ns();

        for (int round = 0; round < ROUNDS; round++)
            pattern();
        double each = (now_ns() - start) / ROUNDS / calls;
        best = each < best ? each : best;
        sum += each;
    }
    printf("pattern %s %.2f %.2f\n", name, best, sum / BATCHES);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    measure("Comm_rank", comm_rank, 1);
    measure("Iprobe", iprobe, 1);
    measure("Sendrecv", sendrecv, 1);
    measure("Irecv+Send+Wait", irecv_send_wait, 3);
    measure("Allreduce", allreduce, 1);
    MPI_Finalize();
    return 0;
}
