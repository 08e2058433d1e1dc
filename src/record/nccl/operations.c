/* record/nccl/operations.c: see operations.h. */
#include "record/nccl/operations.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

bool rs_nccl_make_room(void *items, size_t item_bytes, size_t count, size_t *room)
{
    if (count < *room)
        return true;

    int error = errno;
    void *larger;
    memcpy(&larger, items, sizeof larger);
    larger = realloc(larger, (2 * count + 8) * item_bytes);
    errno = error;
    if (!larger)
        return false;
    memcpy(items, &larger, sizeof larger);
    *room = 2 * count + 8;
    return true;
}

static bool make_room_for_row(struct rs_nccl_comm *comm)
{
    uint32_t capacity = comm->row_capacity ? comm->row_capacity * 2 : 16;

    if (comm->row_count * 2 < comm->row_capacity)
        return true;
    struct rs_rec_operations **rows = calloc(capacity, sizeof(struct rs_rec_operations *));
    if (!rows)
        return false;
    for (uint32_t i = 0; i < comm->row_capacity; i++)
        if (comm->rows[i])
            *rs_nccl_probe(rows, capacity, comm->rows[i]->op, comm->rows[i]->peer) = comm->rows[i];
    free(comm->rows);
    comm->rows = rows;
    comm->row_capacity = capacity;
    return true;
}

struct rs_rec_operations *rs_nccl_new_row(struct rs_nccl_comm *comm,
                                          const struct rs_nccl_kind *kind, int32_t peer)
{
    struct rs_rec_operations *row =
        make_room_for_row(comm)
            ? rs_operations_create(comm->group->number, kind->op, peer, kind->function.name_id)
            : NULL;

    if (row) {
        *rs_nccl_probe(comm->rows, comm->row_capacity, kind->op, peer) = row;
        comm->row_count++;
    }
    return row;
}

void rs_nccl_add_with_detail(struct rs_nccl_operation operation, struct rs_transfer transfer)
{
    char detail[128];

    if (rs_recorder_settings.details) {
        struct rs_nccl_route route = rs_nccl_task_route(&operation);
        bool has_algorithm = route.algorithm && *route.algorithm;
        bool has_protocol = route.protocol && *route.protocol;

        snprintf(detail, sizeof detail, "%s, %zu%s%s%s%s", operation.datatype->name,
                 operation.count, has_algorithm ? ", " : "", has_algorithm ? route.algorithm : "",
                 has_protocol ? ", " : "", has_protocol ? route.protocol : "");
    }
    rs_traffic_add(&rs_nccl_backend, operation.function->name_id,
                   rs_recorder_settings.details ? detail : NULL, &transfer);
}
