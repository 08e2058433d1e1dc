/* Scenarios of point-to-point and one-sided traffic. */
#include "scenarios.h"

#include <pthread.h>

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows only MPI_Wait and MPI_Waitall. */

static void exchange(int from, int to, int bytes, MPI_Comm comm, int own)
{
    if (own == from)
        MPI_Send(out, bytes, MPI_BYTE, to, 0, comm);
    if (own == to)
        MPI_Recv(in, bytes, MPI_BYTE, from, 0, comm, MPI_STATUS_IGNORE);
}

static void one_size(void)
{
    for (int i = 1; i <= 20000; i++)
        MPI_Sendrecv(out, 1, MPI_BYTE, 0, 0, in, 1, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void many_sizes(void)
{
    for (int i = 1; i <= 20000; i++)
        MPI_Sendrecv(out, i, MPI_BYTE, 0, 0, in, i, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

/* Equal messages, two to a call: with tags that move by small and large steps, then requests. */
static void repeats(void)
{
    for (int i = 0; i < 3000; i++) {
        int tag = i * 997 % 100003;

        MPI_Sendrecv(out, 1 + i % 3 + rank, MPI_BYTE, 1 - rank, tag, in, 9, MPI_BYTE, 1 - rank, tag,
                     WORLD, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < 100; i++) {
        MPI_Request pair[2];

        MPI_Irecv(in, 4, MPI_BYTE, 1 - rank, 0, WORLD, &pair[0]);
        MPI_Irecv(in + 4, 5, MPI_BYTE, 1 - rank, 0, WORLD, &pair[1]);
        MPI_Send(out, 4, MPI_BYTE, 1 - rank, 0, WORLD);
        MPI_Send(out, 5, MPI_BYTE, 1 - rank, 0, WORLD);
        MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
    }
}

/* World rank 0 sends to rank 1 three times, under other numbers and through a reused handle. */
static void split(void)
{
    MPI_Comm comm, alone, inter;

    MPI_Comm_split(WORLD, 0, -rank, &comm);
    exchange(1, 0, 1000, comm, 1 - rank);
    MPI_Comm_free(&comm);
    MPI_Comm_split(WORLD, 0, rank, &comm);
    exchange(0, 1, 200, comm, rank);
    MPI_Comm_free(&comm);

    MPI_Comm_split(WORLD, rank, 0, &alone);
    MPI_Intercomm_create(alone, 0, WORLD, 1 - rank, 5, &inter);
    if (rank == 0)
        MPI_Send(out, 30, MPI_BYTE, 0, 0, inter);
    else
        MPI_Recv(in, 30, MPI_BYTE, MPI_ANY_SOURCE, 0, inter, MPI_STATUS_IGNORE);
    MPI_Bcast(out, 64, MPI_BYTE, rank == 1 ? MPI_ROOT : 0, inter);
}

static void complete(int way, MPI_Request *pair)
{
    int done = 0, at[2];

    while (pair[1] != MPI_REQUEST_NULL) {
        switch (way) {
        case 0:
            MPI_Wait(&pair[1], MPI_STATUS_IGNORE);
            break;
        case 1:
            MPI_Waitany(2, pair, at, MPI_STATUS_IGNORE);
            break;
        case 2:
            MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
            break;
        case 3:
            MPI_Waitsome(2, pair, &done, at, MPI_STATUSES_IGNORE);
            break;
        case 4:
            MPI_Test(&pair[1], &done, MPI_STATUS_IGNORE);
            break;
        case 5:
            MPI_Testany(2, pair, at, &done, MPI_STATUS_IGNORE);
            break;
        case 6:
            MPI_Testall(2, pair, &done, MPI_STATUSES_IGNORE);
            break;
        default:
            MPI_Testsome(2, pair, &done, at, MPI_STATUSES_IGNORE);
        }
    }
}

/* Twelve messages of 100 bytes with tag 7, each received in another way into a larger buffer. */
static void wildcards(void)
{
    MPI_Request pair[2] = {MPI_REQUEST_NULL};
    MPI_Message message;
    MPI_Status status;
    int count;

    for (int i = 0; rank == 0 && i < 12; i++)
        MPI_Send(out, 100, MPI_BYTE, 1, 7, WORLD);
    if (rank == 0)
        return;
    MPI_Recv(in, 4096, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(in, 4096, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    MPI_Get_count(&status, MPI_BYTE, &count);
    EXPECT(status.MPI_SOURCE == 0 && status.MPI_TAG == 7 && count == 100);
    for (int way = 0; way < 8; way++) {
        MPI_Irecv(in, 4096, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &pair[1]);
        complete(way, pair);
    }
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 4096, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(in, 4096, MPI_BYTE, &message, &pair[1]);
    complete(0, pair);
}

static void send_persistently(void)
{
    MPI_Request request;

    if (rank == 0)
        MPI_Send_init(out, 1000, MPI_BYTE, 1, 0, WORLD, &request);
    else
        MPI_Recv_init(in, 4096, MPI_BYTE, 0, 0, WORLD, &request);
    for (int i = 0; i < 5; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* inactive, so nothing arrives */
    MPI_Request_free(&request);
}

/* The second type is likely to get the handle of the first. */
static void send_derived_types(void)
{
    for (int blocks = 10; blocks <= 20; blocks += 10) {
        MPI_Datatype vector;

        MPI_Type_vector(blocks, 1, 4, MPI_DOUBLE, &vector);
        MPI_Type_commit(&vector);
        if (rank == 0)
            MPI_Ssend(out, 3, vector, 1, 0, WORLD);
        else
            MPI_Recv(in, 3, vector, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Type_free(&vector);
    }
}

static void move_nothing(void)
{
    MPI_Request request;
    MPI_Message message;

    MPI_Send(out, 1000, MPI_BYTE, MPI_PROC_NULL, 0, WORLD);
    MPI_Irecv(in, 1000, MPI_BYTE, MPI_PROC_NULL, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 1000, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 1000, MPI_BYTE, 1 - rank, 99, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void oddities(void)
{
    send_persistently();
    send_derived_types();
    move_nothing();
}

/* More requests in one wait than the wrapper has room for on its stack. */
static void many_requests(void)
{
    enum {
        EACH_WAY = 600
    };
    static MPI_Request requests[2 * EACH_WAY];

    for (int i = 0; i < EACH_WAY; i++) {
        MPI_Irecv(in + 16 * i, 16, MPI_BYTE, 1 - rank, i, WORLD, &requests[2 * i]);
        MPI_Isend(out, 4 + rank, MPI_BYTE, 1 - rank, i, WORLD, &requests[2 * i + 1]);
    }
    MPI_Waitall(2 * EACH_WAY, requests, MPI_STATUSES_IGNORE);
}

static void errors(void)
{
    MPI_Comm lenient;

    /* A question of the recorder's about a bad handle would raise its error on the world. */
    MPI_Comm_dup(WORLD, &lenient);
    MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
    EXPECT(MPI_Send(out, 8, MPI_BYTE, 77, 0, lenient) != MPI_SUCCESS);
    EXPECT(MPI_Send(out, 8, MPI_DATATYPE_NULL, 0, 0, lenient) != MPI_SUCCESS);
    EXPECT(MPI_Send(out, 8, MPI_BYTE, MPI_PROC_NULL, 0, lenient) == MPI_SUCCESS);
    EXPECT(MPI_Bcast(out, 8, MPI_BYTE, 77, lenient) != MPI_SUCCESS);
}

static void *transfer_often(void *tag)
{
    char byte = 0;

    for (int i = 0; i < 1000; i++) {
        if (rank == 0)
            MPI_Send(&byte, 1, MPI_BYTE, 1, *(int *)tag, WORLD);
        else
            MPI_Recv(&byte, 1, MPI_BYTE, 0, *(int *)tag, WORLD, MPI_STATUS_IGNORE);
    }
    return NULL;
}

static void *wait_for(void *request)
{
    MPI_Wait(request, MPI_STATUS_IGNORE);
    return NULL;
}

static void threads(void)
{
    pthread_t workers[2];
    int tags[2] = {1, 2};
    MPI_Request request;

    for (int i = 0; i < 2; i++)
        pthread_create(&workers[i], NULL, transfer_often, &tags[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(workers[i], NULL);
    if (rank == 0)
        MPI_Isend(out, 500, MPI_BYTE, 1, 3, WORLD, &request);
    else
        MPI_Irecv(in, 4096, MPI_BYTE, MPI_ANY_SOURCE, 3, WORLD, &request);
    pthread_create(&workers[0], NULL, wait_for, &request);
    pthread_join(workers[0], NULL);
}

/* World rank 0 reaches into rank 1, which has the number 0 in the window. */
static void one_sided(void)
{
    MPI_Comm reversed;
    MPI_Request request;
    MPI_Win window;
    void *base;

    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Win_allocate(4096, 1, MPI_INFO_NULL, reversed, &base, &window);
    MPI_Comm_free(&reversed);
    MPI_Win_fence(0, window);
    if (rank == 0) {
        MPI_Put(out, 100, MPI_DOUBLE, 0, 0, 100, MPI_DOUBLE, window);
        MPI_Get(in, 10, MPI_INT, 0, 1024, 10, MPI_INT, window);
        MPI_Accumulate(out, 5, MPI_INT, 0, 2048, 5, MPI_INT, MPI_SUM, window);
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
        MPI_Fetch_and_op(NULL, in, MPI_INT, 0, 0, MPI_NO_OP, window);
        MPI_Rput(out, 3, MPI_BYTE, 0, 3000, 3, MPI_BYTE, window, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Win_unlock(0, window);
    }
    MPI_Win_free(&window);
}

static void files(void)
{
    MPI_File file;

    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    MPI_File_write_at(file, 0, out, 10, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 16, in, 1000, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

#if MPI_VERSION >= 4
static void version_4(void)
{
    MPI_Count counts[2] = {10, 20}, theirs[2] = {10 + 10 * rank, 10 + 10 * rank};
    MPI_Aint places[2] = {0, 100};
    MPI_Request request;

    MPI_Sendrecv_c(out, 7, MPI_INT, 1 - rank, 0, in, 100, MPI_INT, 1 - rank, 0, WORLD,
                   MPI_STATUS_IGNORE);
    MPI_Isendrecv(out, 3, MPI_BYTE, 1 - rank, 0, in, 3, MPI_BYTE, 1 - rank, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Alltoallv_init_c(out, counts, places, MPI_BYTE, in, theirs, places, MPI_BYTE, WORLD,
                         MPI_INFO_NULL, &request);
    for (int i = 0; i < 3; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
}
#endif

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

const struct scenario transfer_scenarios[] = {
    {"one-size", 1, one_size},
    {"many-sizes", 1, many_sizes},
    {"repeats", 2, repeats},
    {"split", 2, split},
    {"wildcards", 2, wildcards},
    {"oddities", 2, oddities},
    {"many-requests", 2, many_requests},
    {"errors", 1, errors},
    {"threads", 2, threads},
    {"one-sided", 2, one_sided},
    {"files", 1, files},
#if MPI_VERSION >= 4
    {"version-4", 2, version_4},
#endif
    {0},
};
