/* record/nccl/wrappers.c: wraps the collectives, sends, receives and groups of NCCL and RCCL. */
#include "record/nccl/wrapping.h"

_Thread_local int rs_nccl_group_depth;

/* An operation, within the call that asks for it. */
struct request {
    struct rs_nccl_comm *comm;
    struct rs_nccl_operation operation;
};

RS_INLINE void ask(const struct rs_call *call, struct request *request, enum rs_nccl_kind_id kind,
                   enum rs_rec_op op, void *handle, size_t count, int datatype, int peer)
{
    request->comm = rs_nccl_comm_in_use(handle);
    request->operation = (struct rs_nccl_operation){&rs_nccl_kinds[kind],
                                                    rs_nccl_datatype(datatype),
                                                    count,
                                                    peer,
                                                    .called_ticks = call->start_ticks,
                                                    .op = op};
    if (request->comm && request->comm->group)
        rs_call_waits_for(call, request->comm->group->number, peer, RS_REC_NONE);
    if (!rs_nccl_has_plugin)
        rs_nccl_enter(request->comm, &request->operation);
}

/* Within a group, the kernels are launched by the last ncclGroupEnd. */
RS_INLINE int leave(const struct rs_call *call, int result)
{
    if (call->thread->tracing && !rs_nccl_has_plugin && rs_nccl_group_depth == 0)
        rs_nccl_trace_launch(call->thread, call->start_ticks, call->start_ticks + call->ticks);
    rs_call_leave(call);
    return result;
}

RS_INLINE int answer(struct rs_call *call, const struct request *request, int result)
{
    rs_call_stop(call, rs_nccl_failed(result));
    if (!call->failed && !rs_nccl_has_plugin)
        rs_nccl_add(call->thread, request->comm, &request->operation, call->function);
    return leave(call, result);
}

/* The body of a wrapper whose arguments include `count`, `datatype` and `comm`. */
#define OPERATION(name, kind, peer, ...)                                                 \
    RS_NCCL_WRAP(name, __VA_ARGS__);                                                     \
    struct request request;                                                              \
    ask(&call, &request, RS_NCCL_##kind, RS_REC_OP_##kind, comm, count, datatype, peer); \
    return answer(&call, &request, real(__VA_ARGS__))

#define REDUCING(name, kind)                                                                  \
    RS_NCCL_EXPORT(name, const void *input, void *output, size_t count, int datatype, int op, \
                   void *comm, void *stream)                                                  \
    {                                                                                         \
        OPERATION(name, kind, RS_REC_NONE, input, output, count, datatype, op, comm, stream); \
    }

#define EXCHANGING(name, kind)                                                                    \
    RS_NCCL_EXPORT(name, const void *input, void *output, size_t count, int datatype, void *comm, \
                   void *stream)                                                                  \
    {                                                                                             \
        OPERATION(name, kind, RS_REC_NONE, input, output, count, datatype, comm, stream);         \
    }

#define ROOTED(name, kind)                                                                      \
    RS_NCCL_EXPORT(name, const void *input, void *output, size_t count, int datatype, int root, \
                   void *comm, void *stream)                                                    \
    {                                                                                           \
        OPERATION(name, kind, root, input, output, count, datatype, root, comm, stream);        \
    }

#define ONE_BUFFER(name, kind)                                                           \
    RS_NCCL_EXPORT(name, void *buffer, size_t count, int datatype, int peer, void *comm, \
                   void *stream)                                                         \
    {                                                                                    \
        OPERATION(name, kind, peer, buffer, count, datatype, peer, comm, stream);        \
    }

REDUCING(ncclAllReduce, ALL_REDUCE)
REDUCING(ncclReduceScatter, REDUCE_SCATTER)
EXCHANGING(ncclAllGather, ALL_GATHER)
EXCHANGING(ncclAlltoAll, ALL_TO_ALL)
EXCHANGING(ncclAllToAll, ALL_TO_ALL) /* RCCL's spelling */
ROOTED(ncclBroadcast, BROADCAST)
ROOTED(ncclGather, GATHER)
ROOTED(ncclScatter, SCATTER)
ONE_BUFFER(ncclBcast, BROADCAST)
ONE_BUFFER(ncclSend, SEND)
ONE_BUFFER(ncclRecv, RECV)

RS_NCCL_EXPORT(ncclReduce, const void *input, void *output, size_t count, int datatype, int op,
               int root, void *comm, void *stream)
{
    OPERATION(ncclReduce, REDUCE, root, input, output, count, datatype, op, root, comm, stream);
}

/* RCCL's. It is a send and a receive for each peer. */
RS_NCCL_EXPORT(ncclAllToAllv, const void *input, const size_t *sent, const size_t *sent_offsets,
               void *output, const size_t *received, const size_t *received_offsets, int datatype,
               void *comm, void *stream)
{
    RS_NCCL_WRAP(ncclAllToAllv, input, sent, sent_offsets, output, received, received_offsets,
                 datatype, comm, stream);
    struct request request;

    ask(&call, &request, RS_NCCL_SEND, RS_REC_OP_SEND, comm, 0, datatype, RS_REC_NONE);
    int result =
        real(input, sent, sent_offsets, output, received, received_offsets, datatype, comm, stream);

    rs_call_stop(&call, rs_nccl_failed(result));
    bool counts = request.comm && !call.failed && !rs_nccl_has_plugin;
    for (int i = 0; counts && i < 2 * request.comm->size; i++) {
        request.operation.kind = &rs_nccl_kinds[i % 2 ? RS_NCCL_RECV : RS_NCCL_SEND];
        request.operation.op = request.operation.kind->op;
        request.operation.peer = i / 2;
        request.operation.count = (i % 2 ? received : sent)[i / 2];
        if (request.operation.count > 0)
            rs_nccl_add(call.thread, request.comm, &request.operation, &function.base);
    }
    return leave(&call, result);
}

RS_NCCL_EXPORT(ncclGroupStart, void)
{
    RS_NCCL_WRAP(ncclGroupStart, );
    int result = real();

    rs_nccl_group_depth += !rs_nccl_failed(result);
    rs_call_end(&call, rs_nccl_failed(result));
    return result;
}

static int end_group(struct rs_call *call, int result)
{
    rs_nccl_group_depth -= rs_nccl_group_depth > 0;
    rs_call_stop(call, rs_nccl_failed(result));
    return leave(call, result);
}

RS_NCCL_EXPORT(ncclGroupEnd, void)
{
    RS_NCCL_WRAP(ncclGroupEnd, );
    return end_group(&call, real());
}

RS_NCCL_EXPORT(ncclGroupSimulateEnd, void *estimate)
{
    RS_NCCL_WRAP(ncclGroupSimulateEnd, estimate);
    return end_group(&call, real(estimate));
}
