/* record/mpi/wrappers/transfers.h: the rules for sends, receives, probes and one-sided calls. They
 * are inline so that each wrapper keeps only the branches that it can take. */
#ifndef RS_RECORD_MPI_WRAPPERS_TRANSFERS_H
#define RS_RECORD_MPI_WRAPPERS_TRANSFERS_H

#include "record/mpi/wrappers/requests.h"

enum rs_mpi_mode {
    RS_MPI_BLOCKING,
    RS_MPI_NONBLOCKING,
    RS_MPI_PERSISTENT,
};

/* One direction of a call. */
struct rs_mpi_side {
    bool present;
    struct rs_mpi_data data;
    int rank;
    int tag;
};

RS_INLINE struct rs_mpi_operation
rs_mpi_operation_of(enum rs_rec_op op, const struct rs_mpi_comm *comm, struct rs_mpi_side side)
{
    return (struct rs_mpi_operation){op, comm->number, rs_mpi_world_rank(comm->peers, side.rank),
                                     rs_mpi_tag(side.tag), rs_mpi_bytes(side.data)};
}

RS_INLINE void rs_mpi_count_now(const struct rs_call *call, struct rs_mpi_operation transfer,
                                struct rs_mpi_data data, bool first_of_call)
{
    rs_mpi_count_transfer(call, call->function, transfer);
    if (RS_UNLIKELY(rs_recorder_settings.details)) {
        struct rs_call copy = *call; /* so that the call itself can stay in registers */

        rs_mpi_add_details(&copy, first_of_call, rs_mpi_direction(transfer.op), data,
                           transfer.bytes);
    }
}

/* ---- Sends and receives ---- */

struct rs_mpi_exchange {
    enum rs_mpi_mode mode;
    struct rs_mpi_side out, in;
    bool as_posted; /* no status will describe the receive, so its arguments must */
    MPI_Comm handle;
    struct rs_mpi_comm *comm;
    const MPI_Request *request;
    const MPI_Status *status;
    MPI_Status *own_status;
};

/* `status` points to the wrapper's parameter, and `own_status` to room for a replacement. */
RS_INLINE void rs_mpi_exchange_before(struct rs_mpi_exchange *state, const struct rs_call *call,
                                      struct rs_mpi_exchange given, MPI_Status **status)
{
    *state = given;
    if (!state->comm)
        state->comm = rs_mpi_comm(state->handle);
    if (state->mode != RS_MPI_BLOCKING)
        return;
    struct rs_mpi_side side = state->in.present ? state->in : state->out;
    rs_call_waits_for(call, state->comm->number, rs_mpi_world_rank(state->comm->peers, side.rank),
                      rs_mpi_tag(side.tag));
    if (status) {
        if (*status == MPI_STATUS_IGNORE)
            *status = state->own_status;
        state->status = *status;
    }
}

RS_INLINE void rs_mpi_exchange_after(struct rs_mpi_exchange *state, const struct rs_call *call,
                                     int result)
{
    if (RS_UNLIKELY(result != MPI_SUCCESS))
        return;
    const struct rs_mpi_comm *comm = rs_mpi_comm_confirm(state->comm, state->handle);
    bool sends = state->out.present && RS_LIKELY(state->out.rank != MPI_PROC_NULL);
    bool receives = state->in.present && RS_LIKELY(state->in.rank != MPI_PROC_NULL);
    bool persistent = state->mode == RS_MPI_PERSISTENT;

    if (sends) {
        struct rs_mpi_operation send = rs_mpi_operation_of(RS_REC_OP_SEND, comm, state->out);

        if (!persistent)
            rs_mpi_count_now(call, send, state->out.data,
                             state->mode == RS_MPI_BLOCKING || !receives);
        if (state->mode == RS_MPI_BLOCKING || receives)
            rs_mpi_trace(call, send, RS_REC_BLOCKING, 0);
        else
            rs_mpi_request_add(
                call, *state->request,
                (struct rs_mpi_posting){send, .data = state->out.data, .persistent = persistent});
    }
    if (receives && state->mode == RS_MPI_BLOCKING) {
        struct rs_mpi_operation receive = rs_mpi_received(comm->peers, comm->number, state->status);

        rs_mpi_count_now(call, receive, state->in.data, !sends);
        rs_mpi_trace(call, receive, RS_REC_BLOCKING, 0);
    } else if (receives) {
        rs_mpi_request_add(
            call, *state->request,
            (struct rs_mpi_posting){rs_mpi_operation_of(RS_REC_OP_RECV, comm, state->in),
                                    state->as_posted ? NULL : comm->peers, .data = state->in.data,
                                    .persistent = persistent});
    }
}

/* The receive of a matched message. One that we do not know came from MPI_PROC_NULL. */
RS_INLINE struct rs_mpi_exchange rs_mpi_matched(struct rs_mpi_exchange receive,
                                                const MPI_Message *message)
{
    receive.handle = rs_mpi.no_comm;
    receive.comm = rs_mpi_message_take(message);
    if (!receive.comm) {
        receive.comm = &rs_mpi_unknown;
        receive.in.rank = MPI_PROC_NULL;
    }
    return receive;
}

/* ---- Probes ---- */

struct rs_mpi_probe {
    MPI_Comm handle;
    int rank;
    const int *found;           /* NULL if it blocks */
    const MPI_Message *message; /* NULL unless it matches */
};

RS_INLINE void rs_mpi_probe_before(struct rs_mpi_probe *state, const struct rs_call *call,
                                   struct rs_mpi_probe given, int tag)
{
    const struct rs_mpi_comm *comm = rs_mpi_comm(given.handle);

    *state = given;
    rs_call_waits_for(call, comm->number, rs_mpi_world_rank(comm->peers, given.rank),
                      rs_mpi_tag(tag));
}

RS_INLINE void rs_mpi_probe_after(struct rs_mpi_probe *state, const struct rs_call *call,
                                  int result)
{
    (void)call;
    if (state->message && result == MPI_SUCCESS && state->rank != MPI_PROC_NULL &&
        (!state->found || *state->found))
        rs_mpi_message_add(*state->message,
                           rs_mpi_comm_confirm(rs_mpi_comm(state->handle), state->handle));
}

/* ---- One-sided calls ---- */

struct rs_mpi_access {
    MPI_Win window;
    int rank;
    bool puts, gets;
    struct rs_mpi_data put, got;
    const MPI_Request *request;
    const struct rs_mpi_comm *comm;
};

RS_INLINE void rs_mpi_access_before(struct rs_mpi_access *state, const struct rs_call *call,
                                    struct rs_mpi_access given)
{
    *state = given;
    state->comm = rs_mpi_window(given.window);
    rs_call_waits_for(call, state->comm->number, rs_mpi_world_rank(state->comm->peers, given.rank),
                      RS_REC_NONE);
}

RS_INLINE void rs_mpi_count_access(const struct rs_mpi_access *state, const struct rs_call *call,
                                   enum rs_rec_op op, struct rs_mpi_data data, bool last)
{
    struct rs_mpi_operation access =
        rs_mpi_operation_of(op, state->comm, (struct rs_mpi_side){true, data, state->rank});

    access.tag = RS_REC_NONE;
    rs_mpi_count_now(call, access, data, last);
    if (last && state->request)
        rs_mpi_request_add(call, *state->request, (struct rs_mpi_posting){access});
    else
        rs_mpi_trace(call, access, RS_REC_BLOCKING, 0);
}

RS_INLINE void rs_mpi_access_after(struct rs_mpi_access *state, const struct rs_call *call,
                                   int result)
{
    if (result != MPI_SUCCESS || state->rank == MPI_PROC_NULL)
        return;
    if (state->puts)
        rs_mpi_count_access(state, call, RS_REC_OP_PUT, state->put, !state->gets);
    if (state->gets)
        rs_mpi_count_access(state, call, RS_REC_OP_GET, state->got, true);
}

#endif
