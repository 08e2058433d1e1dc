/* record/mpi/wrappers/requests.h: non-blocking and persistent operations, from the call that posts
 * them to the one that completes them, which another thread may make.
 *
 * Outgoing bytes count when they are posted. Incoming bytes count when they have arrived, under the
 * function that posted the receive. */
#ifndef RS_RECORD_MPI_WRAPPERS_REQUESTS_H
#define RS_RECORD_MPI_WRAPPERS_REQUESTS_H

#include "record/mpi/wrappers/operation.h"

struct rs_mpi_posting {
    struct rs_mpi_operation operation;
    const struct rs_mpi_members *peers; /* set if the status will say what was received */
    struct rs_mpi_spread spread;        /* its shares pass to the request */
    struct rs_mpi_data data;            /* for -k */
    bool persistent;
};

/* The two halves of rs_mpi_request_add. The common one takes scalars, which travel in registers. */
void rs_mpi_request_post(const struct rs_call *call, MPI_Request handle, enum rs_rec_op op,
                         uint32_t group, int32_t peer, int64_t tag, uint64_t bytes,
                         const struct rs_mpi_members *peers);
void rs_mpi_request_keep(const struct rs_call *call, MPI_Request handle,
                         const struct rs_mpi_posting *posting);

/* Follows a request that a stopped call has made. Unless it is persistent, the caller has counted
 * what goes out. */
RS_INLINE void rs_mpi_request_add(const struct rs_call *call, MPI_Request handle,
                                  struct rs_mpi_posting posting)
{
    struct rs_mpi_operation operation = posting.operation;

    if (posting.persistent ||
        RS_UNLIKELY(rs_recorder_settings.details && operation.op == RS_REC_OP_RECV)) {
        struct rs_mpi_posting kept = posting;

        rs_mpi_request_keep(call, handle, &kept);
    } else {
        rs_mpi_request_post(call, handle, operation.op, operation.group, operation.peer,
                            operation.tag, operation.bytes, posting.peers);
    }
}

void rs_mpi_requests_start(const struct rs_call *call, int count, const MPI_Request *handles);

/* Before the real MPI_Request_free. Accepts NULL. */
void rs_mpi_request_forget(const MPI_Request *handle);

/* A message that a matching probe has set aside, known by its communicator. */
void rs_mpi_message_add(MPI_Message handle, struct rs_mpi_comm *comm);
struct rs_mpi_comm *rs_mpi_message_take(const MPI_Message *handle);

/* ---- The rule for MPI_Wait, a short cut ---- */

/* Returns the serial of the newest request; later ones with this handle are other threads'. */
uint64_t rs_mpi_request_await(const struct rs_call *call, MPI_Request handle);

/* `status` is NULL if the operation failed. */
void rs_mpi_request_complete(const struct rs_call *call, MPI_Request handle, uint64_t newest,
                             const MPI_Status *status);

struct rs_mpi_wait {
    const MPI_Request *handle;
    MPI_Request before;
    uint64_t newest;
    const MPI_Status *status;
};

RS_INLINE void rs_mpi_wait_before(struct rs_mpi_wait *state, const struct rs_call *call,
                                  const MPI_Request *handle, MPI_Status **status,
                                  MPI_Status *own_status)
{
    if (*status == MPI_STATUS_IGNORE)
        *status = own_status;
    *state = (struct rs_mpi_wait){handle, handle ? *handle : rs_mpi.no_request, .status = *status};
    state->newest = rs_mpi_request_await(call, state->before);
}

RS_INLINE void rs_mpi_wait_after(struct rs_mpi_wait *state, const struct rs_call *call, int result)
{
    if (result == MPI_SUCCESS || (state->handle && *state->handle == rs_mpi.no_request))
        rs_mpi_request_complete(call, state->before, state->newest,
                                result == MPI_SUCCESS ? state->status : NULL);
}

/* ---- The rule for the other waits, and for tests ---- */

enum rs_mpi_completes {
    RS_MPI_ONE,  /* one status, for the request at *index if there is an index */
    RS_MPI_ALL,  /* a status for each request */
    RS_MPI_SOME, /* *done statuses, for the requests at index[] */
};

enum {
    RS_MPI_FEW_REQUESTS = 32
};

struct rs_mpi_complete {
    enum rs_mpi_completes completes;
    int count; /* 0 if there is nothing to follow */
    const MPI_Request *handles;
    const int *done; /* a flag, or a count; NULL if the call blocks until it is done */
    const int *index;
    uint64_t newest;     /* requests made after the call began are other threads' */
    MPI_Request *before; /* the handles, before MPI clears them */
    MPI_Status *statuses;
    void *allocated;
    MPI_Request few_handles[RS_MPI_FEW_REQUESTS];
    MPI_Status few_statuses[RS_MPI_FEW_REQUESTS];
};

void rs_mpi_complete_before(struct rs_mpi_complete *state, const struct rs_call *call, bool blocks,
                            enum rs_mpi_completes completes, int count, const MPI_Request *handles,
                            const int *done, const int *index, MPI_Status **statuses);
void rs_mpi_complete_after(struct rs_mpi_complete *state, const struct rs_call *call, int result);

#endif
