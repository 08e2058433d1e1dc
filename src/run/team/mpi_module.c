/* run/team/mpi_module.c: messages over MPI. MPI's own waits spin, which would take cores from the
 * processes that still read, so these poll and sleep. */
#include "run/team/mpi_module.h"

#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <time.h>

/* Held only for calls that return at once, so MPI_THREAD_SERIALIZED is enough. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void back_off(long *polls)
{
    enum {
        EAGER_POLLS = 64,
        STEP_NS = 10000,
        LONGEST_NS = 4000000
    };
    long sleep_ns = (*polls - EAGER_POLLS) * STEP_NS;

    if (sleep_ns <= 0)
        sched_yield();
    else
        nanosleep(&(struct timespec){0, sleep_ns}, NULL);
    *polls += sleep_ns < LONGEST_NS;
}

/* Called with the lock held; releases it. */
static void complete(MPI_Request *request, MPI_Status *status)
{
    int is_done = 0;

    for (long polls = 0; MPI_Test(request, &is_done, status) == MPI_SUCCESS && !is_done;) {
        pthread_mutex_unlock(&lock);
        back_off(&polls);
        pthread_mutex_lock(&lock);
    }
    pthread_mutex_unlock(&lock);
}

static bool start(struct rs_team_seat *seat)
{
    int level = MPI_THREAD_SINGLE;
    MPI_Comm host;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &seat->process);
    MPI_Comm_size(MPI_COMM_WORLD, &seat->processes);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &seat->on_host);
    MPI_Comm_free(&host);
    return level >= MPI_THREAD_SERIALIZED;
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows MPI_Wait, but not MPI_Test */
static void send_message(int to, int tag, const void *data, size_t size)
{
    MPI_Request request;
    MPI_Status status;

    pthread_mutex_lock(&lock);
    MPI_Isend(data, (int)size, MPI_BYTE, to, tag, MPI_COMM_WORLD, &request);
    complete(&request, &status);
}

static size_t receive_message(int from, int tag, void *data, size_t capacity)
{
    MPI_Request request;
    MPI_Status status;
    int size = 0;

    pthread_mutex_lock(&lock);
    MPI_Irecv(data, (int)capacity, MPI_BYTE, from, tag, MPI_COMM_WORLD, &request);
    complete(&request, &status);
    pthread_mutex_lock(&lock);
    MPI_Get_count(&status, MPI_BYTE, &size);
    pthread_mutex_unlock(&lock);
    return (size_t)size;
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static int await_message(int from, int tag, const atomic_bool *is_cancelled)
{
    for (long polls = 0; !is_cancelled || !*is_cancelled; back_off(&polls)) {
        MPI_Status status;
        int has_come = 0;

        pthread_mutex_lock(&lock);
        MPI_Iprobe(from == RS_ANY_PROCESS ? MPI_ANY_SOURCE : from, tag, MPI_COMM_WORLD, &has_come,
                   &status);
        pthread_mutex_unlock(&lock);
        if (has_come)
            return status.MPI_SOURCE;
    }
    return RS_ANY_PROCESS;
}

static void stop(void)
{
    MPI_Finalize();
}

const struct rs_mpi_module rankscope_mpi_module = {start, send_message, await_message,
                                                   receive_message, stop};
