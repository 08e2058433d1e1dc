/* record/mpi/wrappers/requests.c: see requests.h. */
#include "record/mpi/wrappers/requests.h"

#include <stdlib.h>

/* A program may never wait for its sends. */
enum {
    MAX_REQUESTS = 1 << 20
};

struct request {
    struct rs_handle handle;
    struct rs_mpi_operation operation;
    const struct rs_mpi_members *peers;
    struct rs_mpi_spread spread;
    const struct rs_function *poster; /* NULL while a persistent request is inactive */
    struct rs_rec_request *record;    /* stays with this object when it is reused; may be NULL */
    char *detail;
    bool persistent;
};

struct message {
    struct rs_handle handle;
    struct rs_mpi_comm *comm;
};

static struct rs_handles requests, messages;
static struct rs_handle *spare_requests;

/* ---- With the lock ---- */

RS_INLINE struct request *take_spare(void)
{
    struct request *request = (struct request *)spare_requests;

    if (request) {
        spare_requests = request->handle.next;
        return request;
    }
    request = requests.count < MAX_REQUESTS ? calloc(1, sizeof *request) : NULL;
    if (request)
        request->record = rs_request_create();
    return request;
}

RS_INLINE void make_spare(struct request *request)
{
    if (RS_UNLIKELY(request->detail || request->spread.shares)) {
        free(request->detail);
        free(request->spread.shares);
        request->detail = NULL;
        request->spread = (struct rs_mpi_spread){0};
    }
    request->handle.next = spare_requests;
    spare_requests = &request->handle;
}

RS_INLINE void activate(struct request *request, const struct rs_call *call)
{
    struct rs_rec_request *record = request->record;

    request->poster = call->function;
    rs_mpi_trace(call, request->operation, RS_REC_POSTED, request->handle.serial);
    if (RS_UNLIKELY(!record)) {
        rs_recorder_lose(RS_REC_LOSS_REQUESTS, 1);
        return;
    }
    uint32_t change = rs_rec_change_begin(&record->head);
    record->op = request->operation.op;
    record->name = rs_call_name(call);
    record->group = request->operation.group;
    record->peer = request->operation.peer;
    record->tag = request->operation.tag;
    record->bytes = request->operation.bytes;
    record->start_ticks = call->start_ticks;
    record->waited_ticks = 0;
    rs_rec_change_end(&record->head, change);
}

RS_INLINE void deactivate(struct request *request, bool for_good)
{
    request->poster = NULL;
    if (request->record) {
        uint32_t change = rs_rec_change_begin(&request->record->head);
        request->record->op = 0;
        rs_rec_change_end(&request->record->head, change);
    }
    if (for_good) {
        rs_handles_remove(&requests, &request->handle);
        make_spare(request);
    }
}

RS_INLINE void count_detail(const struct request *request, const struct rs_function *function,
                            uint64_t bytes)
{
    if (RS_UNLIKELY(request->detail))
        rs_traffic_add_detail(function, rs_mpi_direction(request->operation.op), request->detail,
                              bytes);
}

/* `status` is NULL if the operation failed. */
RS_INLINE void complete(struct request *request, const struct rs_call *call,
                        const MPI_Status *status)
{
    struct rs_mpi_operation operation = request->operation;

    if (!request->poster)
        return;
    if (status && operation.op == RS_REC_OP_RECV) {
        if (request->peers && rs_mpi_status_cancelled(status))
            status = NULL;
        else if (request->peers)
            operation = rs_mpi_received(request->peers, operation.group, status);
        if (status) {
            rs_mpi_count_transfer(call, request->poster, operation);
            count_detail(request, request->poster, operation.bytes);
        }
    }
    if (status)
        rs_mpi_trace(call, operation, RS_REC_COMPLETED, request->handle.serial);
    deactivate(request, !request->persistent);
}

/* ---- Posting ---- */

/* With the lock. NULL if there is no room. */
RS_INLINE struct request *insert(MPI_Request handle, struct rs_mpi_operation operation,
                                 const struct rs_mpi_members *peers)
{
    struct request *request = take_spare();

    if (request && !rs_handles_insert(&requests, &request->handle, RS_HANDLE_KEY(handle))) {
        make_spare(request);
        request = NULL;
    }
    if (RS_UNLIKELY(!request)) {
        rs_recorder_lose(
            operation.op == RS_REC_OP_RECV ? RS_REC_LOSS_TRAFFIC : RS_REC_LOSS_REQUESTS, 1);
        return NULL;
    }
    request->operation = operation;
    request->peers = peers;
    request->persistent = false;
    return request;
}

void rs_mpi_request_post(const struct rs_call *call, MPI_Request handle, enum rs_rec_op op,
                         uint32_t group, int32_t peer, int64_t tag, uint64_t bytes,
                         const struct rs_mpi_members *peers)
{
    rs_mpi_lock();
    struct request *request =
        insert(handle, (struct rs_mpi_operation){op, group, peer, tag, bytes}, peers);
    if (request)
        activate(request, call);
    rs_mpi_unlock();
}

void rs_mpi_request_keep(const struct rs_call *call, MPI_Request handle,
                         const struct rs_mpi_posting *posting)
{
    char *detail = NULL;

    if (rs_recorder_settings.details) {
        struct rs_mpi_detail described = rs_mpi_describe(posting->data);

        rs_call_add_detail(call, described.text);
        detail = strdup(described.text);
    }
    rs_mpi_lock();
    struct request *request = insert(handle, posting->operation, posting->peers);
    if (request) {
        request->spread = posting->spread;
        request->detail = detail;
        request->persistent = posting->persistent;
        if (!posting->persistent)
            activate(request, call);
    } else {
        free(detail);
        free(posting->spread.shares);
    }
    rs_mpi_unlock();
}

void rs_mpi_requests_start(const struct rs_call *call, int count, const MPI_Request *handles)
{
    rs_mpi_lock();
    for (int i = 0; i < count; i++) {
        struct request *request = rs_handles_find(&requests, RS_HANDLE_KEY(handles[i]), UINT64_MAX);

        if (!request || !request->persistent)
            continue;
        activate(request, call);
        if (request->operation.op == RS_REC_OP_RECV)
            continue;
        if (rs_mpi_is_collective(request->operation.op))
            rs_mpi_count_collective(call, request->operation, &request->spread);
        else
            rs_mpi_count_transfer(call, call->function, request->operation);
        count_detail(request, call->function, request->operation.bytes);
    }
    rs_mpi_unlock();
}

void rs_mpi_request_forget(const MPI_Request *handle)
{
    if (!handle)
        return;
    rs_mpi_lock();
    struct request *request = rs_handles_find(&requests, RS_HANDLE_KEY(*handle), UINT64_MAX);
    if (request)
        deactivate(request, true);
    rs_mpi_unlock();
}

/* ---- Matched messages ---- */

void rs_mpi_message_add(MPI_Message handle, struct rs_mpi_comm *comm)
{
    struct message *message = malloc(sizeof *message);

    if (!message)
        return;
    message->comm = comm;
    rs_mpi_lock();
    if (!rs_handles_insert(&messages, &message->handle, RS_HANDLE_KEY(handle)))
        free(message);
    rs_mpi_unlock();
}

struct rs_mpi_comm *rs_mpi_message_take(const MPI_Message *handle)
{
    struct rs_mpi_comm *comm = NULL;

    if (!handle)
        return NULL;
    rs_mpi_lock();
    struct message *message = rs_handles_find(&messages, RS_HANDLE_KEY(*handle), UINT64_MAX);
    if (message) {
        comm = message->comm;
        rs_handles_remove(&messages, &message->handle);
        free(message);
    }
    rs_mpi_unlock();
    return comm;
}

/* ---- Waits and tests ---- */

RS_INLINE void mark_waited(MPI_Request handle, const struct rs_call *call, bool alone)
{
    const struct request *request = rs_handles_find(&requests, RS_HANDLE_KEY(handle), UINT64_MAX);

    if (!request || !request->poster)
        return;
    if (request->record)
        __atomic_store_n(&request->record->waited_ticks, call->start_ticks, __ATOMIC_RELAXED);
    if (alone)
        rs_call_waits_for(call, request->operation.group, request->operation.peer,
                          (int32_t)request->operation.tag);
}

uint64_t rs_mpi_request_await(const struct rs_call *call, MPI_Request handle)
{
    rs_mpi_lock();
    uint64_t newest = requests.serial;
    mark_waited(handle, call, true);
    rs_mpi_unlock();
    return newest;
}

void rs_mpi_request_complete(const struct rs_call *call, MPI_Request handle, uint64_t newest,
                             const MPI_Status *status)
{
    rs_mpi_lock();
    struct request *request = rs_handles_find(&requests, RS_HANDLE_KEY(handle), newest);
    if (request)
        complete(request, call, status);
    rs_mpi_unlock();
}

void rs_mpi_complete_before(struct rs_mpi_complete *state, const struct rs_call *call, bool blocks,
                            enum rs_mpi_completes completes, int count, const MPI_Request *handles,
                            const int *done, const int *index, MPI_Status **statuses)
{
    state->completes = completes;
    state->count = handles && count > 0 ? count : 0;
    state->handles = handles;
    state->done = done;
    state->index = index;
    state->newest = __atomic_load_n(&requests.serial, __ATOMIC_RELAXED);
    state->before = state->few_handles;
    state->statuses = state->few_statuses;
    state->allocated = NULL;
    if (RS_UNLIKELY(state->count > RS_MPI_FEW_REQUESTS)) {
        state->allocated = malloc((size_t)count * (sizeof(MPI_Request) + sizeof(MPI_Status)));
        if (!state->allocated) {
            rs_recorder_lose(RS_REC_LOSS_TRAFFIC, (uint64_t)count);
            state->count = 0;
            return;
        }
        state->statuses = state->allocated;
        state->before = (MPI_Request *)(state->statuses + count);
    }
    if (!state->count)
        return;
    if (count == 1)
        *state->before = *handles;
    else
        memcpy(state->before, handles, (size_t)count * sizeof *handles);
    if (*statuses == MPI_STATUS_IGNORE) /* both ABIs give MPI_STATUSES_IGNORE the same value */
        *statuses = state->statuses;
    state->statuses = *statuses;
    if (!blocks)
        return;
    rs_mpi_lock();
    for (int i = 0; i < count; i++)
        mark_waited(handles[i], call, count == 1);
    rs_mpi_unlock();
}

RS_INLINE void complete_at(const struct rs_mpi_complete *state, const struct rs_call *call,
                           int index, const MPI_Status *status)
{
    if (index < 0 || index >= state->count)
        return;
    struct request *request =
        rs_handles_find(&requests, RS_HANDLE_KEY(state->before[index]), state->newest);
    if (request)
        complete(request, call, status);
}

/* Only MPI_ERR_IN_STATUS says which operations went well; otherwise we go by the cleared handles.
 */
static void complete_after_error(const struct rs_mpi_complete *state, const struct rs_call *call,
                                 int result)
{
    if (result != MPI_ERR_IN_STATUS || state->completes == RS_MPI_ONE) {
        for (int i = 0; i < state->count; i++)
            if (state->handles[i] == rs_mpi.no_request)
                complete_at(state, call, i, NULL);
        return;
    }
    bool some = state->completes == RS_MPI_SOME;
    for (int i = 0; i < (some ? *state->done : state->count); i++) {
        const MPI_Status *status = &state->statuses[i];

        if (status->MPI_ERROR != MPI_ERR_PENDING)
            complete_at(state, call, some ? state->index[i] : i,
                        status->MPI_ERROR == MPI_SUCCESS ? status : NULL);
    }
}

void rs_mpi_complete_after(struct rs_mpi_complete *state, const struct rs_call *call, int result)
{
    if (state->count && (result != MPI_SUCCESS || !state->done || *state->done > 0)) {
        rs_mpi_lock();
        if (RS_UNLIKELY(result != MPI_SUCCESS))
            complete_after_error(state, call, result);
        else if (state->completes == RS_MPI_ONE)
            complete_at(state, call, state->index ? *state->index : 0, state->statuses);
        else if (state->completes == RS_MPI_ALL)
            for (int i = 0; i < state->count; i++)
                complete_at(state, call, i, &state->statuses[i]);
        else
            for (int i = 0; state->done && i < *state->done; i++)
                complete_at(state, call, state->index[i], &state->statuses[i]);
        rs_mpi_unlock();
    }
    if (RS_UNLIKELY(state->allocated))
        free(state->allocated);
}
