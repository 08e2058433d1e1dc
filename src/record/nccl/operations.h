/* record/nccl/operations.h: counts and traces one operation, whichever way it was seen.
 *
 * An operation is *entered* before NCCL can block on it, *counted* once NCCL has taken it, and has
 * its *traffic* added last, when NCCL may have named its algorithm. This is inline because it is
 * all that a wrapper adds to timing its call. */
#ifndef RS_RECORD_NCCL_OPERATIONS_H
#define RS_RECORD_NCCL_OPERATIONS_H

#include "record/graphs.h"
#include "record/nccl/backend.h"

/* The slow halves of the functions below. */
struct rs_rec_operations *rs_nccl_new_row(struct rs_nccl_comm *comm,
                                          const struct rs_nccl_kind *kind, int32_t peer);
void rs_nccl_add_with_detail(struct rs_nccl_operation operation, struct rs_transfer transfer);

RS_INLINE struct rs_rec_operations **rs_nccl_probe(struct rs_rec_operations **rows,
                                                   uint32_t capacity, uint32_t op, int32_t peer)
{
    for (uint32_t at = ((uint32_t)peer * 32 + op) * 0x9e3779b9 >> 8;; at++) {
        struct rs_rec_operations **row = &rows[at & (capacity - 1)];

        if (!*row || ((*row)->op == op && (*row)->peer == peer))
            return row;
    }
}

RS_INLINE uint64_t rs_nccl_bytes(const struct rs_nccl_operation *operation)
{
    return operation->count * operation->datatype->bytes;
}

/* It stays NULL if the communicator has no seat. */
RS_INLINE void rs_nccl_find_row(struct rs_nccl_operation *operation)
{
    struct rs_nccl_comm *comm = operation->comm;
    enum rs_rec_op op = operation->op;

    if (!rs_rec_has_peer(op) && op != RS_REC_OP_BROADCAST && op != RS_REC_OP_REDUCE &&
        op != RS_REC_OP_GATHER && op != RS_REC_OP_SCATTER)
        operation->peer = RS_REC_NONE;
    operation->row = comm && comm->rows
                         ? *rs_nccl_probe(comm->rows, comm->row_capacity, op, operation->peer)
                         : NULL;
    if (RS_UNLIKELY(!operation->row) && comm && comm->group)
        operation->row = rs_nccl_new_row(comm, operation->kind, operation->peer);
}

/* Gives it its place in the communicator. Those of one `batch` are launched together. */
RS_INLINE void rs_nccl_enter(struct rs_nccl_operation *operation, uint64_t batch)
{
    static struct rs_rec_total no_site;
    struct rs_nccl_comm *comm = operation->comm;

    if (RS_UNLIKELY(!operation->row))
        return;
    operation->serial = ++comm->serial;
    if (!rs_rec_has_peer(operation->op))
        operation->number =
            rs_group_enter(comm->group,
                           &(struct rs_call){.function = &operation->kind->function,
                                             .row = operation->site ? operation->site : &no_site,
                                             .start_ticks = operation->called_ticks},
                           operation->op, operation->peer);
    if (RS_UNLIKELY(comm->has_tasks) && batch)
        rs_nccl_task_expect(*operation, batch);
}

/* For the latest entered, which NCCL has refused. */
RS_INLINE void rs_nccl_withdraw(const struct rs_nccl_operation *operation)
{
    if (operation->number)
        rs_group_withdraw(operation->comm->group);
}

RS_INLINE void rs_nccl_trace(struct rs_thread *thread, const struct rs_nccl_operation *operation)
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
        .group = operation->row->group,
        .peer = operation->peer,
        .serial = operation->serial,
        .number = (uint32_t)operation->number,
        .datatype = operation->datatype->name_id,
        .bytes = rs_nccl_bytes(operation),
        .called_ticks = operation->called_ticks,
    };
    rs_trace_commit(thread, WORDS);
}

RS_INLINE void rs_nccl_count(struct rs_thread *thread, const struct rs_nccl_operation *operation)
{
    struct rs_rec_operations *row = operation->row;
    bool is_signal = operation->op == RS_REC_OP_PUT || operation->op == RS_REC_OP_AWAIT;

    if (RS_UNLIKELY(!row)) {
        rs_recorder_lose(RS_REC_LOSS_TRAFFIC, 1);
        return;
    }

    /* NCCL's threads then add times to the row. */
    bool is_shared = RS_UNLIKELY(operation->comm->has_tasks);
    if (is_shared)
        rs_nccl_lock(operation->comm);
    uint32_t change = rs_rec_change_begin(&row->head);
    row->count += operation->op == RS_REC_OP_AWAIT ? operation->count : 1;
    row->bytes += operation->op == RS_REC_OP_AWAIT ? 0 : rs_nccl_bytes(operation);
    row->latest_ticks = operation->called_ticks;
    row->latest_site = operation->site ? operation->site->site : 0;
    rs_rec_change_end(&row->head, change);
    if (is_shared)
        rs_nccl_unlock(operation->comm);
    if (operation->number)
        rs_group_leave(operation->comm->group, operation->number, rs_nccl_bytes(operation));
    /* Signals run on copy engines and network cards, in no kernel. */
    if (thread->tracing && !is_signal)
        rs_nccl_trace(thread, operation);
}

/* As for MPI, a collective's traffic is this rank's input. */
RS_INLINE void rs_nccl_add_traffic(struct rs_thread *thread,
                                   const struct rs_nccl_operation *operation)
{
    const struct rs_nccl_comm *comm = operation->comm;
    const struct rs_function *function = operation->function;
    enum rs_rec_op op = operation->op;
    enum rs_rec_direction direction = op == RS_REC_OP_RECV  ? RS_REC_RECEIVED
                                      : rs_rec_has_peer(op) ? RS_REC_SENT
                                                            : RS_REC_CONTRIBUTED;
    uint64_t bytes = rs_nccl_bytes(operation);

    if (RS_UNLIKELY(!operation->datatype->bytes))
        rs_backend_note(&rs_nccl_backend,
                        "NCCL used a datatype that is new to us, whose bytes are left out");
    if (op == RS_REC_OP_AWAIT || (rs_rec_has_pieces(op) && (!comm || comm->size < 0)))
        return;
    if (rs_rec_has_pieces(op))
        bytes *=
            op == RS_REC_OP_SCATTER && operation->peer != comm->rank ? 0 : (uint64_t)comm->size;
    /* Any thread may launch a graph. */
    if (RS_UNLIKELY(operation->graph) && operation->site)
        __atomic_fetch_add(&operation->site->bytes, bytes, __ATOMIC_RELAXED);
    else if (operation->site)
        operation->site->bytes += bytes;
    if (RS_UNLIKELY(rs_recorder_settings.details || !function->index))
        rs_nccl_add_with_detail(*operation,
                                (struct rs_transfer){direction, RS_REC_NONE, RS_REC_NONE, bytes});
    else
        rs_function_add_traffic(thread, function, direction, bytes);
}

/* Says which launches carry the operations that this thread has counted since it last said so. */
RS_INLINE void rs_nccl_trace_launch(struct rs_thread *thread, uint64_t first_ticks,
                                    uint64_t last_ticks, bool in_turn)
{
    enum {
        WORDS = sizeof(struct rs_rec_launch_item) / sizeof(uint64_t)
    };
    struct rs_rec_launch_item *item = thread->tracing ? rs_trace_reserve(thread, WORDS) : NULL;

    if (!item)
        return;
    *item =
        (struct rs_rec_launch_item){RS_REC_ITEM_LAUNCH, WORDS, in_turn, first_ticks, last_ticks};
    rs_trace_commit(thread, WORDS);
}

/* ---- groups.c: operations that wait for the end of a group, or for a graph's launches ---- */

/* A thread's, from its first group on; see rs_nccl_open_group. */
struct rs_nccl_group {
    int depth;       /* of ncclGroupStart */
    bool has_failed; /* NCCL then drops all of it */
    struct rs_nccl_operation *operations;
    size_t count, posted, room;
};

/* NULL if memory has run out. */
struct rs_nccl_group *rs_nccl_group(void);

void rs_nccl_group_add(struct rs_nccl_operation operation);

/* Enters and counts what was added since the last time, unless it is being captured. */
void rs_nccl_group_post(struct rs_thread *thread, uint64_t batch);

/* Adds the traffic of what was posted, or hands it to its graph, and empties the group. */
void rs_nccl_group_finish(struct rs_thread *thread);

/* The graph that the stream is being captured into, or NULL. */
RS_INLINE const void *rs_nccl_graph_of(void *stream)
{
    return RS_LIKELY(atomic_load_explicit(&rs_graph_watch, memory_order_relaxed) ==
                     RS_GRAPHS_ABSENT)
               ? NULL
               : rs_nccl_ask_for_graph(stream);
}

#endif
