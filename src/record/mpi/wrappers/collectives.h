/* record/mpi/wrappers/collectives.h: the rules for collectives, and for the calls that start MPI or
 * make communicators and windows. */
#ifndef RS_RECORD_MPI_WRAPPERS_COLLECTIVES_H
#define RS_RECORD_MPI_WRAPPERS_COLLECTIVES_H

#include "record/mpi/wrappers/files.h"
#include "record/mpi/wrappers/transfers.h"

/* Gives a collective its number in the group, and says that the call waits for the group. */
RS_INLINE struct rs_mpi_operation rs_mpi_enter(const struct rs_mpi_comm *comm,
                                               const struct rs_call *call, enum rs_rec_op op,
                                               int root_argument)
{
    int32_t root = RS_REC_NONE;

    if (root_argument >= 0)
        root = rs_mpi_world_rank(comm->peers, root_argument);
    else if (root_argument == MPI_ROOT)
        root = rs_mpi_world_rank(comm->members, comm->rank);
    int64_t number = (int64_t)rs_group_enter(comm->group, call, op, root);
    rs_call_waits_for(call, comm->number, root, number ? (int32_t)number : RS_REC_NONE);
    return (struct rs_mpi_operation){op, comm->number, root, number};
}

RS_INLINE void rs_mpi_leave(const struct rs_mpi_comm *comm, struct rs_mpi_operation operation)
{
    /* The communicator may have been unknown at the start, or freed since. */
    if (operation.tag && comm->number == operation.group)
        rs_group_leave(comm->group, (uint64_t)operation.tag, operation.bytes);
}

/* A collective's send or receive buffer: one block for each peer. Either all blocks have `count`
 * elements or there is an array of counts, and likewise for types. */
struct rs_mpi_blocks {
    int64_t count;
    const int *counts;
    const MPI_Count *large_counts;
    MPI_Datatype type;
    const MPI_Datatype *types;
};

struct rs_mpi_collective_arguments {
    enum rs_rec_op op;
    MPI_Comm handle;
    int root; /* MPI_UNDEFINED if it has none */
    bool in_place;
    struct rs_mpi_blocks send, receive;
};

struct rs_mpi_collective {
    const struct rs_mpi_collective_arguments *given;
    enum rs_mpi_mode mode;
    const MPI_Request *request;
    struct rs_mpi_comm *comm;
    struct rs_mpi_operation operation;
};

void rs_mpi_collective_before(struct rs_mpi_collective *state, const struct rs_call *call,
                              enum rs_mpi_mode mode, const MPI_Request *request,
                              const struct rs_mpi_collective_arguments *given);
void rs_mpi_collective_after(struct rs_mpi_collective *state, const struct rs_call *call,
                             int result);

/* A short cut for the blocking collectives that programs call most, in which every rank has one
 * buffer of the same size. Anything unusual goes the general way. */
struct rs_mpi_uniform {
    struct rs_mpi_comm *comm;
    struct rs_mpi_operation operation;
    MPI_Comm handle;
    int root;
    struct rs_mpi_data data;
};

RS_INLINE void rs_mpi_uniform_before(struct rs_mpi_uniform *state, const struct rs_call *call,
                                     enum rs_rec_op op, MPI_Comm handle, int root,
                                     struct rs_mpi_data data)
{
    struct rs_mpi_comm *comm = rs_mpi_comm(handle);

    *state = (struct rs_mpi_uniform){comm, rs_mpi_enter(comm, call, op, root), handle, root, data};
}

RS_INLINE void rs_mpi_uniform_after(struct rs_mpi_uniform *state, const struct rs_call *call,
                                    int result)
{
    const struct rs_mpi_comm *comm = state->comm;

    if (RS_UNLIKELY(result != MPI_SUCCESS || !comm->members->size || comm->inter ||
                    rs_recorder_settings.details)) {
        struct rs_mpi_collective_arguments given = {
            state->operation.op, state->handle, state->root,
            .send = {state->data.count, .type = state->data.type}};

        rs_mpi_collective_after(&(struct rs_mpi_collective){&given, RS_MPI_BLOCKING, NULL,
                                                            state->comm, state->operation},
                                call, result);
        return;
    }
    state->operation.bytes = rs_mpi_bytes(state->data);
    rs_mpi_leave(comm, state->operation);
    rs_mpi_count_collective(call, state->operation, &(struct rs_mpi_spread){comm->members->number});
    rs_mpi_trace(call, state->operation, RS_REC_BLOCKING, 0);
}

/* A call that all members make, but that moves none of the program's data. */
struct rs_mpi_manage {
    struct rs_mpi_comm *comm;
    MPI_Comm handle; /* of `comm`, or MPI_COMM_NULL if that is a window or there is none */
    const MPI_Comm *new_comm;
    enum rs_mpi_origin origin;
    const MPI_Win *new_window;
    const MPI_File *new_file;
    const char *path; /* of that file */
    const MPI_Request *request;
    bool finalizes;
    struct rs_mpi_operation operation;
};

void rs_mpi_manage_before(struct rs_mpi_manage *state, const struct rs_call *call,
                          struct rs_mpi_manage given);
void rs_mpi_manage_after(struct rs_mpi_manage *state, const struct rs_call *call, int result);

#endif
