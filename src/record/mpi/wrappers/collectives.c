/* record/mpi/wrappers/collectives.c: how many bytes a rank puts into a collective, and for whom. */
#include "record/mpi/wrappers/collectives.h"

#include <stdlib.h>

/* ---- Volume ---- */

struct volume {
    const struct rs_call *call;
    const struct rs_mpi_comm *comm;
    enum rs_rec_op op;
    bool keep_shares;
    struct rs_mpi_data data; /* for -k: all elements, as the last type seen */
    uint64_t bytes;
    struct rs_mpi_spread spread;
};

static bool is_uniform(const struct rs_mpi_blocks *blocks)
{
    return !blocks->counts && !blocks->large_counts;
}

/* Adds `times` copies of one block to the input, and returns the bytes of one. */
RS_INLINE uint64_t add_block(struct volume *volume, const struct rs_mpi_blocks *blocks, int index,
                             int times)
{
    struct rs_mpi_data block = {blocks->count, blocks->type};

    if (!is_uniform(blocks))
        block.count = blocks->counts ? blocks->counts[index] : blocks->large_counts[index];
    if (block.count <= 0)
        return 0;
    if (blocks->types)
        block.type = blocks->types[index];
    uint64_t bytes = rs_mpi_bytes(block);
    volume->data = (struct rs_mpi_data){volume->data.count + block.count * times, block.type};
    volume->bytes += bytes * (uint64_t)times;
    return bytes;
}

static void add_all_blocks(struct volume *volume, const struct rs_mpi_blocks *blocks, int count)
{
    if (is_uniform(blocks))
        add_block(volume, blocks, 0, count);
    else
        for (int i = 0; i < count; i++)
            add_block(volume, blocks, i, 1);
}

static void begin_shares(struct volume *volume, int most)
{
    volume->spread.linked = true;
    if (volume->keep_shares)
        volume->spread.shares = calloc((size_t)most + 1, sizeof *volume->spread.shares);
}

/* A rank's own block goes nowhere. */
static void add_share(struct volume *volume, int rank, uint64_t bytes)
{
    struct rs_mpi_spread *spread = &volume->spread;
    int32_t peer = rs_mpi_world_rank(volume->comm->peers, rank);

    if (!bytes || (!volume->comm->inter && rank == volume->comm->rank))
        return;
    if (!volume->keep_shares)
        rs_link_add(volume->call->thread, &rs_mpi.backend, volume->op, peer, bytes);
    else if (spread->shares)
        spread->shares[spread->share_count++] = (struct rs_mpi_share){peer, bytes};
    else
        rs_recorder_lose(RS_REC_LOSS_TRAFFIC, 1);
}

/* Block i goes to ranks[i], or to rank i if there is no such list. */
static void distribute(struct volume *volume, const struct rs_mpi_blocks *blocks, const int *ranks,
                       int count)
{
    begin_shares(volume, count);
    for (int i = 0; i < count; i++)
        if (!ranks || ranks[i] != MPI_PROC_NULL)
            add_share(volume, ranks ? ranks[i] : i, add_block(volume, blocks, i, 1));
}

static uint64_t add_own_block(struct volume *volume,
                              const struct rs_mpi_collective_arguments *given)
{
    return given->in_place ? add_block(volume, &given->receive, volume->comm->rank, 1)
                           : add_block(volume, &given->send, 0, 1);
}

static void measure(struct volume *volume, const struct rs_mpi_collective_arguments *given)
{
    const struct rs_mpi_comm *comm = volume->comm;
    const struct rs_mpi_blocks *source = given->in_place ? &given->receive : &given->send;
    /* On an intercommunicator, the root's side passes MPI_ROOT or MPI_PROC_NULL. */
    bool is_root = comm->inter ? given->root == MPI_ROOT : given->root == comm->rank;
    bool on_root_side = comm->inter && (given->root == MPI_ROOT || given->root == MPI_PROC_NULL);

    switch (given->op) {
    case RS_REC_OP_BROADCAST:
        if (is_root || !on_root_side)
            add_block(volume, &given->send, 0, 1);
        break;
    case RS_REC_OP_REDUCE:
    case RS_REC_OP_ALL_REDUCE:
    case RS_REC_OP_SCAN:
        if (!on_root_side)
            add_block(volume, &given->send, 0, 1);
        break;
    case RS_REC_OP_REDUCE_SCATTER:
        add_all_blocks(volume, &given->send, comm->members->size);
        break;
    case RS_REC_OP_GATHER:
        begin_shares(volume, 1);
        if (!on_root_side)
            add_share(volume, given->root, add_own_block(volume, given));
        break;
    case RS_REC_OP_ALL_GATHER:
        add_own_block(volume, given);
        break;
    case RS_REC_OP_SCATTER:
        distribute(volume, &given->send, NULL, is_root ? comm->peers->size : 0);
        break;
    case RS_REC_OP_ALL_TO_ALL:
        /* Equal shares follow from the total, without a link for each of thousands of peers. */
        if (is_uniform(source) && !comm->inter)
            add_all_blocks(volume, source, comm->peers->size);
        else
            distribute(volume, source, NULL, comm->peers->size);
        break;
    case RS_REC_OP_NEIGHBOR:
        distribute(volume, &given->send, comm->neighbors, comm->neighbor_count);
        break;
    default:
        break;
    }
}

/* ---- Collectives ---- */

void rs_mpi_collective_before(struct rs_mpi_collective *state, const struct rs_call *call,
                              enum rs_mpi_mode mode, const MPI_Request *request,
                              const struct rs_mpi_collective_arguments *given)
{
    struct rs_mpi_comm *comm = rs_mpi_comm(given->handle);

    *state = (struct rs_mpi_collective){given, mode, request, comm,
                                        rs_mpi_enter(comm, call, given->op, given->root)};
}

void rs_mpi_collective_after(struct rs_mpi_collective *state, const struct rs_call *call,
                             int result)
{
    const struct rs_mpi_collective_arguments *given = state->given;
    bool persistent = state->mode == RS_MPI_PERSISTENT;

    if (result != MPI_SUCCESS) {
        rs_mpi_leave(state->comm, state->operation);
        return;
    }
    struct rs_mpi_comm *comm = rs_mpi_comm_confirm(state->comm, given->handle);
    if (comm != state->comm)
        rs_mpi_collective_before(state, call, state->mode, state->request, given);
    if (given->op == RS_REC_OP_NEIGHBOR)
        rs_mpi_comm_find_neighbors(comm, given->handle);
    struct volume volume = {call, comm, given->op, persistent, .spread = {comm->members->number}};
    if (comm->members->size)
        measure(&volume, given);
    else
        rs_recorder_lose(RS_REC_LOSS_TRAFFIC, 1);
    state->operation.bytes = volume.bytes;
    rs_mpi_leave(comm, state->operation);
    if (!persistent) {
        rs_mpi_count_collective(call, state->operation, &volume.spread);
        if (RS_UNLIKELY(rs_recorder_settings.details) && given->op != RS_REC_OP_BARRIER)
            rs_mpi_add_details(call, true, RS_REC_CONTRIBUTED, volume.data, volume.bytes);
    }
    if (state->mode == RS_MPI_BLOCKING)
        rs_mpi_trace(call, state->operation, RS_REC_BLOCKING, 0);
    else
        rs_mpi_request_add(call, *state->request,
                           (struct rs_mpi_posting){state->operation, NULL, volume.spread,
                                                   volume.data, persistent});
}

/* ---- Calls that manage communicators ---- */

void rs_mpi_manage_before(struct rs_mpi_manage *state, const struct rs_call *call,
                          struct rs_mpi_manage given)
{
    *state = given;
    if (state->finalizes)
        rs_usage_stop();
    if (!state->comm)
        state->comm = rs_mpi_comm(state->handle);
    state->operation = rs_mpi_enter(state->comm, call, RS_REC_OP_MANAGE, MPI_UNDEFINED);
}

void rs_mpi_manage_after(struct rs_mpi_manage *state, const struct rs_call *call, int result)
{
    rs_mpi_leave(state->comm, state->operation);
    if (result != MPI_SUCCESS)
        return;
    if (state->request)
        rs_mpi_request_add(call, *state->request, (struct rs_mpi_posting){state->operation});
    else if (state->operation.group)
        rs_mpi_trace(call, state->operation, RS_REC_BLOCKING, 0);
    if (state->new_comm)
        rs_mpi_comm_add(*state->new_comm, rs_mpi_comm_confirm(state->comm, state->handle),
                        state->origin);
    if (state->new_window)
        rs_mpi_window_add(*state->new_window, rs_mpi_comm_confirm(state->comm, state->handle));
    if (state->new_file)
        rs_mpi_file_add(call, *state->new_file, state->path);
    if (state->finalizes)
        rs_recorder_set_flag(RS_REC_FLAG_FINALIZED);
}
