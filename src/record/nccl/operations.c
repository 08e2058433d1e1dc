/* record/nccl/operations.c: counts and traces one operation, whichever way it was seen. */
#include "record/nccl/backend.h"

#include <stdio.h>
#include <stdlib.h>

/* ---- A communicator's rows ---- */

RS_INLINE struct rs_rec_operations **probe(struct rs_rec_operations **rows, uint32_t capacity,
                                           uint32_t op, int32_t peer)
{
    for (uint32_t at = ((uint32_t)peer * 16 + op) * 0x9e3779b9 >> 8;; at++) {
        struct rs_rec_operations **row = &rows[at & (capacity - 1)];

        if (!*row || ((*row)->op == op && (*row)->peer == peer))
            return row;
    }
}

static bool make_room(struct rs_nccl_comm *comm)
{
    uint32_t capacity = comm->row_capacity ? comm->row_capacity * 2 : 16;

    if (comm->row_count * 2 < comm->row_capacity)
        return true;
    struct rs_rec_operations **rows = calloc(capacity, sizeof(struct rs_rec_operations *));
    if (!rows)
        return false;
    for (uint32_t i = 0; i < comm->row_capacity; i++)
        if (comm->rows[i])
            *probe(rows, capacity, comm->rows[i]->op, comm->rows[i]->peer) = comm->rows[i];
    free(comm->rows);
    comm->rows = rows;
    comm->row_capacity = capacity;
    return true;
}

static struct rs_rec_operations *row_of(struct rs_nccl_comm *comm, const struct rs_nccl_kind *kind,
                                        int32_t peer)
{
    struct rs_rec_operations *row =
        comm->rows ? *probe(comm->rows, comm->row_capacity, kind->op, peer) : NULL;

    if (RS_LIKELY(row) || !make_room(comm))
        return row;
    row = rs_operations_create(comm->group->number, kind->op, peer, kind->function.name_id);
    *probe(comm->rows, comm->row_capacity, kind->op, peer) = row;
    comm->row_count += row != NULL;
    return row;
}

/* ---- Operations ---- */

static bool is_collective(enum rs_rec_op op)
{
    return op != RS_REC_OP_SEND && op != RS_REC_OP_RECV;
}

void rs_nccl_enter(struct rs_nccl_comm *comm, struct rs_nccl_operation *operation)
{
    enum rs_rec_op op = operation->kind->op;

    if (!is_collective(op))
        return;
    if (op != RS_REC_OP_BROADCAST && op != RS_REC_OP_REDUCE && op != RS_REC_OP_GATHER &&
        op != RS_REC_OP_SCATTER)
        operation->peer = RS_REC_NONE;
    operation->number = rs_group_enter(comm ? comm->group : NULL,
                                       &(struct rs_call){.function = &operation->kind->function,
                                                         .start_ticks = operation->called_ticks},
                                       op, operation->peer);
}

static __attribute__((noinline)) void add_with_detail(const struct rs_nccl_operation *operation,
                                                      uint32_t name,
                                                      const struct rs_transfer *transfer)
{
    bool has_route = operation->algorithm && operation->protocol;
    char detail[128];

    snprintf(detail, sizeof detail, "%s, %zu%s%s%s%s", operation->datatype->name, operation->count,
             has_route ? ", " : "", has_route ? operation->algorithm : "", has_route ? ", " : "",
             has_route ? operation->protocol : "");
    rs_traffic_add(&rs_nccl_backend, name, detail, transfer);
}

/* As for MPI, a collective's traffic is this rank's input. */
static void add_traffic(const struct rs_nccl_comm *comm, const struct rs_nccl_operation *operation,
                        uint32_t name, uint64_t bytes)
{
    enum rs_rec_op op = operation->kind->op;
    struct rs_transfer transfer = {RS_REC_CONTRIBUTED, RS_REC_NONE, RS_REC_NONE, bytes};

    if (!is_collective(op))
        transfer.direction = op == RS_REC_OP_SEND ? RS_REC_SENT : RS_REC_RECEIVED;
    if (rs_rec_has_pieces(op) && (!comm || comm->size < 0)) {
        rs_recorder_lose(RS_REC_LOSS_TRAFFIC, 1);
        return;
    }
    if (rs_rec_has_pieces(op))
        transfer.bytes *=
            op == RS_REC_OP_SCATTER && operation->peer != comm->rank ? 0 : (uint64_t)comm->size;
    if (RS_UNLIKELY(rs_recorder_settings.details))
        add_with_detail(operation, name, &transfer);
    else
        rs_traffic_add(&rs_nccl_backend, name, NULL, &transfer);
}

static void trace(struct rs_thread *thread, const struct rs_nccl_comm *comm,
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
        .op = (uint16_t)operation->kind->op,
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

struct rs_rec_operations *rs_nccl_add(struct rs_thread *thread, struct rs_nccl_comm *comm,
                                      const struct rs_nccl_operation *operation,
                                      uint32_t traffic_name)
{
    uint64_t bytes = operation->count * operation->datatype->bytes;
    struct rs_rec_operations *row =
        comm && comm->group ? row_of(comm, operation->kind, operation->peer) : NULL;

    if (RS_UNLIKELY(!operation->datatype->bytes))
        rs_backend_note(&rs_nccl_backend,
                        "NCCL used a datatype that is new to us, whose bytes are left out");
    add_traffic(comm, operation, traffic_name, bytes);
    if (RS_UNLIKELY(!row)) {
        rs_recorder_lose(RS_REC_LOSS_TRAFFIC, 1);
        return NULL;
    }
    uint32_t change = rs_rec_change_begin(&row->head);
    row->count++;
    row->bytes += bytes;
    rs_rec_change_end(&row->head, change);
    comm->serial++;
    if (operation->number)
        rs_group_leave(comm->group, operation->number, bytes);
    if (thread->tracing)
        trace(thread, comm, operation, bytes);
    return row;
}

void rs_nccl_trace_launch(struct rs_thread *thread, uint64_t first_ticks, uint64_t last_ticks)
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
