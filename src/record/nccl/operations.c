/* record/nccl/operations.c: see operations.h. */
#include "record/nccl/operations.h"

#include <stdio.h>
#include <stdlib.h>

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
        make_room(comm)
            ? rs_operations_create(comm->group->number, kind->op, peer, kind->function.name_id)
            : NULL;

    if (row) {
        *rs_nccl_probe(comm->rows, comm->row_capacity, kind->op, peer) = row;
        comm->row_count++;
    }
    return row;
}

void rs_nccl_add_with_detail(const char *datatype, size_t count, const char *algorithm,
                             const char *protocol, uint32_t name, struct rs_transfer transfer)
{
    bool has_algorithm = algorithm && *algorithm, has_protocol = protocol && *protocol;
    char detail[128];

    snprintf(detail, sizeof detail, "%s, %zu%s%s%s%s", datatype, count, has_algorithm ? ", " : "",
             has_algorithm ? algorithm : "", has_protocol ? ", " : "",
             has_protocol ? protocol : "");
    rs_traffic_add(&rs_nccl_backend, name, detail, &transfer);
}
