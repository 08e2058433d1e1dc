/* read/nvidia/nsys_groups.c: the communicators of MPI and NCCL in an export, and their members. */
#include "read/nvidia/nsys.h"

struct rs_nsys_seat *rs_nsys_seat(struct rs_nsys_groups *groups, struct rs_cuda_process *process,
                                  struct rs_bytes name)
{
    uint32_t id = rs_strings_intern(&groups->names, name);
    int64_t *known = rs_tuples_at(&groups->seat_of, RS_TUPLE((intptr_t)process, id));

    if (*known == 0) {
        if (!RS_PUSH(&groups->seats,
                     (struct rs_nsys_seat){process, id, RS_NONE, RS_NONE, RS_NONE,
                                           .group = rs_rank_intern(process->part, name)}))
            return NULL;
        *known = (int64_t)groups->seats.count;
    }
    return &groups->seats.items[*known - 1];
}

static int32_t rank_at(const struct rs_nsys_groups *groups, const struct rs_nsys_seat *seat,
                       int32_t position)
{
    if (position < 0 || position >= seat->size || seat->is_repeated)
        return RS_NONE;

    int64_t stated = rs_tuples_get(&groups->ranks, RS_TUPLE(seat->name, position));
    return stated ? (int32_t)stated - 1 : seat->is_world ? position : RS_NONE;
}

static void add_group(const struct rs_nsys_groups *groups, const struct rs_nsys_seat *seat)
{
    struct rs_rank *part = seat->process->part;
    struct rs_group group = {.name = seat->group, .size = seat->size};
    rs_ranges members = {0};
    int32_t known = 0;

    if (seat->is_world) {
        RS_PUSH(&members, (struct rs_range){0, seat->size - 1, 1});
        known = seat->size;
    }
    for (int32_t rank; (rank = rank_at(groups, seat, known)) != RS_NONE; known++)
        rs_ranges_append(&members, rank);
    if (known == seat->size)
        group.members = rs_rank_intern_members(part, &members);
    RS_PUSH(&part->groups, group);
    RS_VEC_FREE(&members);
}

static void place_comm(struct rs_nsys_groups *groups, struct rs_cuda_process *process,
                       struct rs_comm *comm)
{
    const struct rs_nsys_seat *seat =
        comm->group
            ? rs_nsys_seat(groups, process, rs_strings_get(&process->part->strings, comm->group))
            : NULL;

    if (!seat || !rs_op_is_p2p(comm->op))
        comm->peer = RS_NONE;
    else if (comm->peer == 0 && seat->first_rank != RS_NONE)
        comm->peer = seat->first_rank;
    else
        comm->peer = rank_at(groups, seat, comm->peer);
    comm->group_size = seat ? seat->size : RS_NONE;
}

void rs_nsys_groups_finish(struct rs_nsys_groups *groups, struct rs_cuda *cuda)
{
    for (size_t i = 0; i < groups->seats.count; i++) {
        struct rs_nsys_seat *seat = &groups->seats.items[i];
        int32_t rank = seat->process->part->number;

        if (!seat->is_repeated && rank != RS_NONE)
            *rs_tuples_at(&groups->ranks, RS_TUPLE(seat->name, seat->position)) = rank + 1;
    }
    for (size_t i = 0; i < groups->seats.count; i++)
        if (rs_rank_needs(groups->seats.items[i].process->part, RS_FACET_GROUPS))
            add_group(groups, &groups->seats.items[i]);
    for (size_t i = 0; i < cuda->processes.count; i++) {
        struct rs_cuda_process *process = cuda->processes.items[i];

        for (size_t j = 0; j < process->part->comms.count; j++)
            place_comm(groups, process, &process->part->comms.items[j]);
        for (size_t j = 0; j < process->nccl_calls.comms.count; j++)
            place_comm(groups, process, &process->nccl_calls.comms.items[j]);
    }
}

bool rs_nsys_groups_free(struct rs_nsys_groups *groups)
{
    bool is_sound = !groups->seats.failed && !groups->names.failed;

    is_sound &= rs_tuples_free(&groups->seat_of);
    is_sound &= rs_tuples_free(&groups->ranks);
    rs_strings_free(&groups->names);
    RS_VEC_FREE(&groups->seats);
    return is_sound;
}
