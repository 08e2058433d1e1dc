/* record/nccl/wrappers.c: wraps the collectives, messages and groups of NCCL and RCCL. */
#include "record/nccl/wrapping.h"

RS_INLINE struct rs_nccl_operation describe(const struct rs_call *call, enum rs_nccl_kind_id kind,
                                            enum rs_rec_op op, void *handle, void *stream,
                                            size_t count, int datatype, int peer)
{
    struct rs_nccl_comm *comm = rs_nccl_comm_in_use(handle);

    if (comm && comm->group)
        rs_call_waits_for(call, comm->group->number, peer, RS_REC_NONE);
    return (struct rs_nccl_operation){comm,
                                      &rs_nccl_kinds[kind],
                                      op,
                                      rs_nccl_datatype(datatype),
                                      count,
                                      peer,
                                      call->function,
                                      call->start_ticks,
                                      rs_nccl_graph_of(stream),
                                      call->row};
}

/* A non-blocking communicator launches later, from a thread of its own. */
RS_INLINE int leave(const struct rs_call *call, int result)
{
    bool is_later = result == RS_NCCL_IN_PROGRESS;

    if (call->thread->tracing)
        rs_nccl_trace_launch(call->thread, call->start_ticks,
                             is_later ? UINT64_MAX : call->start_ticks + call->ticks, is_later);
    rs_call_leave(call);
    return result;
}

/* Ends a call whose operations are in the thread's group. If none is open, they form their own. */
static int end_grouped(struct rs_call *call, int result)
{
    rs_call_stop(call, rs_nccl_failed(result));
    if (rs_nccl_is_in_group()) {
        rs_nccl_open_group->has_failed |= call->failed;
        rs_call_leave(call);
        return result;
    }
    if (!call->failed)
        rs_nccl_group_post(call->thread, 0);
    rs_nccl_group_finish(call->thread);
    return leave(call, result);
}

RS_INLINE int end_alone(struct rs_call *call, const struct rs_nccl_operation *operation, int result)
{
    rs_call_stop(call, rs_nccl_failed(result));
    if (RS_UNLIKELY(call->failed)) {
        rs_nccl_withdraw(operation);
    } else {
        rs_nccl_count(call->thread, operation);
        rs_nccl_add_traffic(call->thread, operation);
    }
    return leave(call, result);
}

/* The body of a wrapper whose parameters include `comm` and `stream`. */
#define OPERATION(name, kind, count, datatype, peer, ...)                                       \
    RS_NCCL_BEGIN(name, __VA_ARGS__);                                                           \
    struct rs_nccl_operation operation =                                                        \
        describe(&call, RS_NCCL_##kind, RS_REC_OP_##kind, comm, stream, count, datatype, peer); \
    if (operation.graph || rs_nccl_is_in_group()) {                                             \
        struct rs_call escaping = call; /* which keeps `call` in registers */                   \
                                                                                                \
        rs_nccl_group_add(operation);                                                           \
        return end_grouped(&escaping, real(__VA_ARGS__));                                       \
    }                                                                                           \
    rs_nccl_find_row(&operation);                                                               \
    rs_nccl_enter(&operation, call.start_ticks);                                                \
    return end_alone(&call, &operation, real(__VA_ARGS__))

#define LIST(...) __VA_ARGS__

/* `parameters` and `arguments` are those between the datatype and the communicator. */
#define COLLECTIVE_AS(name, kind, root, parameters, arguments, last_parameters, last_arguments) \
    RS_NCCL_WRAPPER(name, const void *input, void *output, size_t count, int datatype,          \
                    LIST parameters void *comm, void *stream LIST last_parameters)              \
    {                                                                                           \
        OPERATION(name, kind, count, datatype, root, input, output, count, datatype,            \
                  LIST arguments comm, stream LIST last_arguments);                             \
    }

/* Newer releases have a twin of each that takes a configuration. */
#define COLLECTIVE(name, ...)                \
    COLLECTIVE_AS(name, __VA_ARGS__, (), ()) \
    COLLECTIVE_AS(name##Config, __VA_ARGS__, (, const void *config), (, config))

COLLECTIVE(ncclAllReduce, ALL_REDUCE, RS_REC_NONE, (int op, ), (op, ))
COLLECTIVE(ncclReduceScatter, REDUCE_SCATTER, RS_REC_NONE, (int op, ), (op, ))
COLLECTIVE(ncclReduce, REDUCE, root, (int op, int root, ), (op, root, ))
COLLECTIVE(ncclBroadcast, BROADCAST, root, (int root, ), (root, ))
COLLECTIVE(ncclGather, GATHER, root, (int root, ), (root, ))
COLLECTIVE(ncclScatter, SCATTER, root, (int root, ), (root, ))
COLLECTIVE(ncclAllGather, ALL_GATHER, RS_REC_NONE, (), ())
COLLECTIVE(ncclAlltoAll, ALL_TO_ALL, RS_REC_NONE, (), ())
COLLECTIVE_AS(ncclAllToAll, ALL_TO_ALL, RS_REC_NONE, (), (), (), ()) /* RCCL's spelling */

#define ONE_BUFFER(name, kind)                                                                     \
    RS_NCCL_WRAPPER(name, void *buffer, size_t count, int datatype, int peer, void *comm,          \
                    void *stream)                                                                  \
    {                                                                                              \
        OPERATION(name, kind, count, datatype, peer, buffer, count, datatype, peer, comm, stream); \
    }

ONE_BUFFER(ncclBcast, BROADCAST)
ONE_BUFFER(ncclSend, SEND)
ONE_BUFFER(ncclRecv, RECV)

/* RCCL's. It is a send and a receive for each peer. */
RS_NCCL_WRAPPER(ncclAllToAllv, const void *input, const size_t *sent, const size_t *sent_offsets,
                void *output, const size_t *received, const size_t *received_offsets, int datatype,
                void *comm, void *stream)
{
    RS_NCCL_BEGIN(ncclAllToAllv, input, sent, sent_offsets, output, received, received_offsets,
                  datatype, comm, stream);
    struct rs_nccl_operation operation =
        describe(&call, RS_NCCL_SEND, RS_REC_OP_SEND, comm, stream, 0, datatype, RS_REC_NONE);

    for (int i = 0; operation.comm && sent && received && i < 2 * operation.comm->size; i++) {
        operation.kind = &rs_nccl_kinds[i % 2 ? RS_NCCL_RECV : RS_NCCL_SEND];
        operation.op = operation.kind->op;
        operation.peer = i / 2;
        operation.count = (i % 2 ? received : sent)[i / 2];
        if (operation.count > 0)
            rs_nccl_group_add(operation);
    }
    return end_grouped(&call, real(input, sent, sent_offsets, output, received, received_offsets,
                                   datatype, comm, stream));
}

/* ---- One-sided ---- */

RS_NCCL_WRAPPER(ncclPutSignal, const void *input, size_t count, int datatype, int peer,
                void *window, size_t offset, int signal, int context, unsigned flags, void *comm,
                void *stream)
{
    OPERATION(ncclPutSignal, PUT, count, datatype, peer, input, count, datatype, peer, window,
              offset, signal, context, flags, comm, stream);
}

RS_NCCL_WRAPPER(ncclSignal, int peer, int signal, int context, unsigned flags, void *comm,
                void *stream)
{
    OPERATION(ncclSignal, PUT, 0, 0, peer, peer, signal, context, flags, comm, stream);
}

RS_NCCL_WRAPPER(ncclWaitSignal, int count, const struct rs_nccl_awaited *awaited, void *comm,
                void *stream)
{
    RS_NCCL_BEGIN(ncclWaitSignal, count, awaited, comm, stream);
    for (int i = 0; awaited && i < count; i++)
        rs_nccl_group_add(describe(&call, RS_NCCL_AWAIT, RS_REC_OP_AWAIT, comm, stream,
                                   (size_t)awaited[i].signals, 0, awaited[i].peer));
    return end_grouped(&call, real(count, awaited, comm, stream));
}

/* ---- Groups ---- */

RS_NCCL_WRAPPER(ncclGroupStart, void)
{
    RS_NCCL_BEGIN(ncclGroupStart, );
    struct rs_nccl_group *group = rs_nccl_group();
    int result = real();

    if (group && !rs_nccl_failed(result))
        group->depth++;
    rs_call_end(&call, rs_nccl_failed(result));
    return result;
}

/* True if that was the outermost. */
static bool close_group(void)
{
    return rs_nccl_is_in_group() && --rs_nccl_open_group->depth == 0;
}

/* The operations are posted first, since NCCL blocks here while it connects to their peers. */
RS_NCCL_WRAPPER(ncclGroupEnd, void)
{
    RS_NCCL_BEGIN(ncclGroupEnd, );
    bool launches = close_group();

    if (launches && !rs_nccl_open_group->has_failed)
        rs_nccl_group_post(call.thread, call.start_ticks);

    int result = real();
    rs_call_stop(&call, rs_nccl_failed(result));
    if (launches)
        rs_nccl_group_finish(call.thread);
    return leave(&call, result);
}

RS_NCCL_WRAPPER(ncclGroupSimulateEnd, void *estimate)
{
    RS_NCCL_BEGIN(ncclGroupSimulateEnd, estimate);
    int result = real(estimate);

    if (close_group())
        rs_nccl_group_finish(call.thread);
    rs_call_end(&call, rs_nccl_failed(result));
    return result;
}
