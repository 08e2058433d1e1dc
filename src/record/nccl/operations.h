/* record/nccl/operations.h: counts and traces one operation, whichever way it was seen. It is
 * inline because it is all that a wrapper adds to timing its call. */
#ifndef RS_RECORD_NCCL_OPERATIONS_H
#define RS_RECORD_NCCL_OPERATIONS_H

#include "record/nccl/backend.h"

/* The slow halves of the functions below. */
struct rs_rec_operations *rs_nccl_new_row(struct rs_nccl_comm *comm,
                                          const struct rs_nccl_kind *kind, int32_t peer);
void rs_nccl_add_with_detail(const char *datatype, size_t count, const char *algorithm,
                             const char *protocol, uint32_t name, struct rs_transfer transfer);

RS_INLINE struct rs_rec_operations **rs_nccl_probe(struct rs_rec_operations **rows,
                                                   uint32_t capacity, uint32_t op, int32_t peer)
{
    for (uint32_t at = ((uint32_t)peer * 16 + op) * 0x9e3779b9 >> 8;; at++) {
        struct rs_rec_operations **row = &rows[at & (capacity - 1)];

        if (!*row || ((*row)->op == op && (*row)->peer == peer))
            return row;
    }
}

RS_INLINE bool rs_nccl_is_message(enum rs_rec_op op)
{
    return op == RS_REC_OP_SEND || op == RS_REC_OP_RECV;
}

/* Gives a collective its place in the communicator, before anything can block. */
RS_INLINE void rs_nccl_enter(struct rs_nccl_comm *comm, struct rs_nccl_operation *operation)
{
    enum rs_rec_op op = operation->op;

    if (rs_nccl_is_message(op))
        return;
    if (op != RS_REC_OP_BROADCAST && op != RS_REC_OP_REDUCE && op != RS_REC_OP_GATHER &&
        op != RS_REC_OP_SCATTER)
        operation->peer = RS_REC_NONE;
    operation->number = rs_group_enter(comm ? comm->group : NULL,
                                       &(struct rs_call){.function = &operation->kind->function,
                                                         .start_ticks = operation->called_ticks},
                                       op, operation->peer);
}

/* As for MPI, a collective's traffic is this rank's input. */
RS_INLINE void rs_nccl_add_traffic(struct rs_thread *thread, const struct rs_nccl_comm *comm,
                                   const struct rs_nccl_operation *operation,
                                   const struct rs_function *function, uint64_t bytes)
{
    enum rs_rec_op op = operation->op;
    enum rs_rec_direction direction = op == RS_REC_OP_SEND   ? RS_REC_SENT
                                      : op == RS_REC_OP_RECV ? RS_REC_RECEIVED
                                                             : RS_REC_CONTRIBUTED;

    if (rs_rec_has_pieces(op) && (!comm || comm->size < 0)) {
        rs_recorder_lose(RS_REC_LOSS_TRAFFIC, 1);
        return;
    }
    if (rs_rec_has_pieces(op))
        bytes *=
            op == RS_REC_OP_SCATTER && operation->peer != comm->rank ? 0 : (uint64_t)comm->size;
    if (RS_UNLIKELY(rs_recorder_settings.details))
        rs_nccl_add_with_detail(operation->datatype->name, operation->count, operation->algorithm,
                                operation->protocol, function->name_id,
                                (struct rs_transfer){direction, RS_REC_NONE, RS_REC_NONE, bytes});
    else if (function->index)
        rs_function_add_traffic(thread, function, direction, bytes);
    else
        rs_traffic_add(&rs_nccl_backend, function->name_id, NULL,
                       &(struct rs_transfer){direction, RS_REC_NONE, RS_REC_NONE, bytes});
}

RS_INLINE void rs_nccl_trace(struct rs_thread *thread, const struct rs_nccl_comm *comm,
                             const struct rs_nccl_operation *operation, uint64_t bytes)
{
    enum {
        WORDS = sizeof(struct rs_rec_operation_item) / sizeof(uint64_t)
    };
    struct rs_rec_operation_item *item = rs_trace_reserve(thread, WORDS);

    if (!item)
        return;
    *item = (struct rs_rec_operation_item){
        .type = RS_REC_ITEM_OPERATION,
        .words = WORDS,
        .op = (uint16_t)operation->op,
        .group = comm->group->number,
        .peer = operation->peer,
        .serial = comm->serial,
        .number = (uint32_t)operation->number,
        .datatype = operation->datatype->name_id,
        .bytes = bytes,
        .called_ticks = operation->called_ticks,
    };
    rs_trace_commit(thread, WORDS);
}

/* Counts an operation that NCCL has accepted, with its traffic under the name of `function`.
 * Returns its row, or NULL. `comm` may be NULL. */
RS_INLINE struct rs_rec_operations *rs_nccl_add(struct rs_thread *thread, struct rs_nccl_comm *comm,
                                                const struct rs_nccl_operation *operation,
                                                const struct rs_function *function)
{
    uint64_t bytes = operation->count * operation->datatype->bytes;
    struct rs_rec_operations *row =
        comm && comm->rows
            ? *rs_nccl_probe(comm->rows, comm->row_capacity, operation->op, operation->peer)
            : NULL;

    if (RS_UNLIKELY(!row) && comm && comm->group)
        row = rs_nccl_new_row(comm, operation->kind, operation->peer);
    if (RS_UNLIKELY(!operation->datatype->bytes))
        rs_backend_note(&rs_nccl_backend,
                        "NCCL used a datatype that is new to us, whose bytes are left out");
    rs_nccl_add_traffic(thread, comm, operation, function, bytes);
    if (RS_UNLIKELY(!row)) {
        rs_recorder_lose(RS_REC_LOSS_TRAFFIC, 1);
        return NULL;
    }
    uint32_t change = rs_rec_change_begin(&row->head);
    row->count++;
    row->bytes += bytes;
    row->latest_ticks = operation->called_ticks;
    rs_rec_change_end(&row->head, change);
    comm->serial++;
    if (operation->number)
        rs_group_leave(comm->group, operation->number, bytes);
    if (thread->tracing)
        rs_nccl_trace(thread, comm, operation, bytes);
    return row;
}

/* Says which launches carry the operations that this thread has added since it last said so. */
RS_INLINE void rs_nccl_trace_launch(struct rs_thread *thread, uint64_t first_ticks,
                                    uint64_t last_ticks)
{
    enum {
        WORDS = sizeof(struct rs_rec_launch_item) / sizeof(uint64_t)
    };
    struct rs_rec_launch_item *item = thread->tracing ? rs_trace_reserve(thread, WORDS) : NULL;

    if (!item)
        return;
    *item = (struct rs_rec_launch_item){RS_REC_ITEM_LAUNCH, WORDS, first_ticks, last_ticks};
    rs_trace_commit(thread, WORDS);
}

#endif
