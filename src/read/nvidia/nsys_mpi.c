/* read/nvidia/nsys_mpi.c: MPI's calls in an export, with their communicators, peers and sizes.
 *
 * A call has a row for each of its requests, and MPI_Sendrecv one for each half. As in our own
 * recordings, an operation ends up on the call that waited for it. */
#include "read/names.h"
#include "read/nvidia/nsys.h"

#include <inttypes.h>

/* What the fields of a row hold here. */
enum {
    HANDLE = RS_CUPTI_DEVICE,
    TAG = RS_CUPTI_LANE,
    PEER = RS_CUPTI_SOURCE,
    RECEIVED_BYTES = RS_CUPTI_TARGET,
    REQUEST = RS_CUPTI_GRID_X,

    /* In the table of communicators. */
    RANK = RS_CUPTI_PROCESS,
    PARENT = RS_CUPTI_LANE,
    UID = RS_CUPTI_ID,
    SIZE = RS_CUPTI_BYTES,
    POSITION = RS_CUPTI_KIND,
    ROOT = RS_CUPTI_SOURCE,
    ROOTS_COUNT = RS_CUPTI_TARGET,
};

enum row_kind {
    MESSAGE,
    COLLECTIVE,
    START_OR_WAIT,
    OTHER
};

struct row {
    struct rs_cuda_process *process;
    enum row_kind kind;
    uint32_t name;
    int64_t start_ns, dur_ns, thread;
    int64_t handle, tag, peer, bytes, received_bytes, request;
};

struct rs_nsys_mpi {
    enum row_kind kind; /* of the table being read */
    RS_VEC(struct row) rows;
    RS_VEC(struct rs_cupti_row) communicators;
    struct rs_tuples lifetimes;  /* (process, handle): a number from 1 */
    rs_keys seats;               /* (that number, the time that it was made, its seat) */
    struct rs_tuples copies;     /* (seat): how often it has been duplicated */
    struct rs_tuples open;       /* (process, request): one more than the index of its comm */
    struct rs_tuples persistent; /* (process, request): one more than its index in `prepared` */
    RS_VEC(struct rs_comm) prepared;
    bool may_be_in_place;
};

/* ---- Communicators ---- */

static void take_communicator(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    RS_PUSH(&((struct rs_nsys *)cupti)->mpi->communicators, *row);
}

static int32_t small(int64_t number)
{
    return number >= 0 && number <= RS_RANK_MAX ? (int32_t)number : RS_NONE;
}

/* A duplicate states nothing of its own, so it is named after its parent. */
static const char *name_of(struct rs_nsys *nsys, const int64_t *row, int64_t parent)
{
    struct rs_arena *arena = &nsys->cupti.cuda.arena;

    if (row[PARENT] == 0)
        return "MPI_COMM_WORLD";
    if (row[SIZE] == RS_UNKNOWN && parent >= 0)
        return rs_arena_printf(
            arena, "%.100s, copy %" PRId64,
            rs_strings_get(&nsys->groups.names, nsys->groups.seats.items[parent].name).data,
            ++*rs_tuples_at(&nsys->mpi->copies, RS_TUPLE(parent)));
    if (row[UID] != RS_UNKNOWN)
        return rs_arena_printf(arena, "communicator %" PRId64, row[UID]);
    return rs_arena_printf(arena, "communicator %" PRId64 ".%" PRId64, row[ROOT], row[ROOTS_COUNT]);
}

/* `latest` has (process, handle): one more than the seat that had the handle last. */
static void add_communicator(struct rs_nsys *nsys, struct rs_cuda_process *process,
                             const int64_t *row, struct rs_tuples *latest)
{
    struct rs_nsys_mpi *mpi = nsys->mpi;
    struct rs_tuple key = RS_TUPLE((intptr_t)process, row[HANDLE]);
    int64_t parent = rs_tuples_get(latest, RS_TUPLE((intptr_t)process, row[PARENT])) - 1;
    struct rs_nsys_seat *seat =
        rs_nsys_seat(&nsys->groups, process, rs_bytes_of(name_of(nsys, row, parent)));

    if (!seat)
        return;
    seat->size = small(row[SIZE]);
    seat->position = small(row[POSITION]);
    seat->first_rank = small(row[ROOT]);
    seat->is_world = row[PARENT] == 0 && seat->size > 0;
    if (row[SIZE] == RS_UNKNOWN && parent >= 0) {
        seat->size = nsys->groups.seats.items[parent].size;
        seat->position = nsys->groups.seats.items[parent].position;
        seat->is_world = nsys->groups.seats.items[parent].is_world;
    }
    if (seat->is_world)
        process->part->world_size = seat->size;

    uint32_t index = (uint32_t)(seat - nsys->groups.seats.items);
    int64_t *lifetime = rs_tuples_at(&mpi->lifetimes, key);
    *lifetime = *lifetime ? *lifetime : (int64_t)mpi->lifetimes.entries.count;
    RS_PUSH(&mpi->seats, (struct rs_key){*lifetime, rs_max(row[RS_CUPTI_START], 0), index});
    *rs_tuples_at(latest, key) = (int64_t)index + 1;
}

static void add_communicators(struct rs_nsys *nsys)
{
    struct rs_nsys_mpi *mpi = nsys->mpi;
    struct rs_cuda *cuda = &nsys->cupti.cuda;
    struct rs_tuples process_of = {0}, latest = {0};
    rs_keys in_order = {0};

    for (size_t i = 0; i < cuda->processes.count; i++)
        *rs_tuples_at(&process_of, RS_TUPLE(cuda->processes.items[i]->part->number)) =
            (int64_t)i + 1;
    for (uint32_t i = 0; i < mpi->communicators.count; i++)
        RS_PUSH(&in_order,
                (struct rs_key){mpi->communicators.items[i].number[RS_CUPTI_START], 0, i});
    rs_keys_sort(&in_order);
    for (size_t i = 0; i < in_order.count; i++) {
        const int64_t *row = mpi->communicators.items[in_order.items[i].item].number;
        int64_t position = rs_tuples_get(&process_of, RS_TUPLE(row[RANK]));

        if (position)
            add_communicator(nsys, cuda->processes.items[position - 1], row, &latest);
    }
    rs_keys_sort(&mpi->seats);
    mpi->rows.failed |= in_order.failed;
    mpi->rows.failed |= !rs_tuples_free(&process_of);
    mpi->rows.failed |= !rs_tuples_free(&latest);
    RS_VEC_FREE(&in_order);
}

/* MPI uses the handle of a freed communicator again. */
static const struct rs_nsys_seat *seat_of(const struct rs_nsys *nsys, const struct row *row)
{
    int64_t lifetime =
        rs_tuples_get(&nsys->mpi->lifetimes, RS_TUPLE((intptr_t)row->process, row->handle));
    const struct rs_key *key = rs_keys_last_up_to(&nsys->mpi->seats, lifetime, row->start_ns);

    return key ? &nsys->groups.seats.items[key->item] : NULL;
}

/* ---- Calls ---- */

static void take_row(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    struct rs_nsys_mpi *mpi = ((struct rs_nsys *)cupti)->mpi;
    struct rs_cuda_activity call;
    struct rs_cuda_process *process = rs_nsys_host_activity(cupti, row, RS_KIND_COMM_API, &call);
    const int64_t *number = row->number;

    if (process)
        RS_PUSH(&mpi->rows,
                (struct row){process, mpi->kind,
                             rs_cupti_name(cupti, process, RS_KIND_COMM_API, number[RS_CUPTI_NAME]),
                             call.start_ns, call.dur_ns, number[RS_CUPTI_PROCESS], number[HANDLE],
                             number[TAG], number[PEER], number[RS_CUPTI_BYTES],
                             number[RECEIVED_BYTES], number[REQUEST]});
}

/* Nsight counts a buffer once for each member that it goes to. A call in place leaves its own
 * member out and is not marked, so it shows only where the size does not divide. */
static int64_t one_copy(int64_t bytes, int32_t members)
{
    if (bytes < 0 || members <= 0)
        return RS_UNKNOWN;
    return bytes % members == 0 ? bytes / members : bytes / (members - 1);
}

static bool fits_both_ways(int64_t bytes, int64_t copies)
{
    return copies > 1 && bytes % (copies - 1) == 0;
}

static int64_t input_bytes(enum rs_op op, const struct row *row, int32_t members)
{
    switch (op) {
    case RS_OP_ALL_REDUCE:
    case RS_OP_ALL_GATHER:
        return one_copy(row->bytes, members);
    case RS_OP_BROADCAST:
        return row->received_bytes;
    case RS_OP_SCATTER:
    case RS_OP_BARRIER:
        return rs_max(row->bytes, 0);
    case RS_OP_OTHER:
        return RS_UNKNOWN;
    default:
        return row->bytes;
    }
}

static struct rs_comm comm_of(const struct rs_nsys *nsys, const struct row *row, bool ends_call)
{
    const struct rs_nsys_seat *seat = seat_of(nsys, row);
    struct rs_bytes name = rs_strings_get(&row->process->part->strings, row->name);
    struct rs_comm comm = RS_COMM_UNKNOWN;

    comm.op = rs_op_from_name(name);
    if (comm.op == RS_OP_SEND_RECV)
        comm.op = ends_call ? RS_OP_RECV : RS_OP_SEND;
    if (comm.op == RS_OP_UNKNOWN || rs_bytes_contains(name, "eighbor"))
        comm.op = RS_OP_OTHER;
    comm.group = seat ? seat->group : 0;
    comm.in_bytes = input_bytes(comm.op, row, seat ? seat->size : RS_NONE);
    comm.in_bytes = comm.in_bytes >= 0 ? comm.in_bytes : RS_UNKNOWN;
    if (comm.op == RS_OP_RECV)
        comm.out_bytes = comm.in_bytes;
    if (row->kind == MESSAGE) {
        comm.peer = small(row->peer);
        comm.tag = row->tag >= 0 ? row->tag : RS_UNKNOWN;
    }
    return comm;
}

static void post(struct rs_nsys_mpi *mpi, const struct row *row, uint32_t event,
                 struct rs_comm comm)
{
    struct rs_rank *part = row->process->part;

    if ((comm.op == RS_OP_ALL_REDUCE || comm.op == RS_OP_ALL_GATHER) && comm.in_bytes > 0)
        mpi->may_be_in_place |= fits_both_ways(row->bytes, row->bytes / comm.in_bytes);
    comm.event = event;
    comm.called_ns = row->start_ns;
    if (part->events.bytes)
        part->events.bytes[event] = rs_add(part->events.bytes[event], comm.in_bytes);
    if (rs_rank_needs(part, RS_FACET_COMMS) && RS_PUSH(&part->comms, comm) &&
        row->request != RS_UNKNOWN)
        *rs_tuples_at(&mpi->open, RS_TUPLE((intptr_t)row->process, row->request)) =
            (int64_t)part->comms.count;
}

static void add_operation(struct rs_nsys *nsys, const struct row *row, uint32_t event,
                          bool ends_call)
{
    struct rs_nsys_mpi *mpi = nsys->mpi;
    struct rs_rank *part = row->process->part;
    struct rs_bytes name = rs_strings_get(&part->strings, row->name);
    struct rs_tuple request = RS_TUPLE((intptr_t)row->process, row->request);
    int64_t *open = rs_tuples_find(&mpi->open, request);

    if (row->kind == OTHER || rs_bytes_contains(name, "robe"))
        return;
    if (row->kind != START_OR_WAIT && rs_bytes_contains(name, "_init")) {
        if (RS_PUSH(&mpi->prepared, comm_of(nsys, row, true)))
            *rs_tuples_at(&mpi->persistent, request) = (int64_t)mpi->prepared.count;
    } else if (row->kind != START_OR_WAIT) {
        post(mpi, row, event, comm_of(nsys, row, ends_call));
    } else if (rs_bytes_starts(name, "MPI_Start")) {
        int64_t prepared = rs_tuples_get(&mpi->persistent, request);

        if (prepared)
            post(mpi, row, event, mpi->prepared.items[prepared - 1]);
    } else if (open && *open) {
        part->comms.items[*open - 1].event = event;
        *open = rs_bytes_starts(name, "MPI_Wait") ? 0 : *open;
    }
}

static void add_calls(struct rs_nsys *nsys)
{
    enum {
        THREAD_MASK = (1 << 24) - 1
    };
    struct rs_nsys_mpi *mpi = nsys->mpi;
    rs_keys order = {0};

    for (uint32_t i = 0; i < mpi->rows.count; i++)
        RS_PUSH(&order, (struct rs_key){mpi->rows.items[i].start_ns, mpi->rows.items[i].thread, i});
    rs_keys_sort(&order);
    for (size_t first = 0, end = 0; first < order.count; first = end) {
        const struct row *longest = &mpi->rows.items[order.items[first].item];

        for (; end < order.count && order.items[end].major == order.items[first].major &&
               order.items[end].minor == order.items[first].minor;
             end++)
            if (mpi->rows.items[order.items[end].item].dur_ns > longest->dur_ns)
                longest = &mpi->rows.items[order.items[end].item];

        uint32_t event =
            rs_cuda_add(&nsys->cupti.cuda, longest->process,
                        &(struct rs_cuda_activity){
                            RS_KIND_COMM_API, longest->name, longest->start_ns, longest->dur_ns,
                            RS_NONE, longest->thread & THREAD_MASK, RS_UNKNOWN, RS_UNKNOWN});
        for (size_t i = first; i < end && event != RS_NO_EVENT; i++) {
            const struct row *row = &mpi->rows.items[order.items[i].item];

            add_operation(nsys, row, event, row == longest);
        }
    }
    mpi->rows.failed |= order.failed;
    RS_VEC_FREE(&order);
}

#define CALL "!start", "!end", "globalTid", [RS_CUPTI_NAME] = "+textId"
#define OPERATION \
    CALL, [RS_CUPTI_BYTES] = "size", [HANDLE] = "commHandle", [REQUEST] = "requestHandle"

void rs_nsys_read_mpi(struct rs_nsys *nsys)
{
    static const struct rs_cupti_table tables[] = {
        [MESSAGE] = {"MPI_P2P_EVENTS", take_row, {OPERATION, [TAG] = "tag", [PEER] = "remoteRank"}},
        [COLLECTIVE] = {"MPI_COLLECTIVES_EVENTS",
                        take_row,
                        {OPERATION, [RECEIVED_BYTES] = "recvSize"}},
        [START_OR_WAIT] = {"MPI_START_WAIT_EVENTS", take_row, {CALL, [REQUEST] = "requestHandle"}},
        [OTHER] = {"MPI_OTHER_EVENTS", take_row, {CALL}},
    };
    static const struct rs_cupti_table communicators = {
        "MPI_COMMUNICATORS",
        take_communicator,
        {"timestamp", [RANK] = "rank", [HANDLE] = "commHandle", [PARENT] = "parentHandle",
         [UID] = "commUid", [SIZE] = "size", [POSITION] = "localRank", [ROOT] = "groupRoot",
         [ROOTS_COUNT] = "groupRootUid"}};
    struct rs_nsys_mpi mpi = {0};

    nsys->mpi = &mpi;
    for (mpi.kind = MESSAGE; mpi.kind <= OTHER; mpi.kind++)
        rs_cupti_scan(&nsys->cupti, &tables[mpi.kind]);
    rs_cupti_scan(&nsys->cupti, &communicators);
    add_communicators(nsys);
    add_calls(nsys);
    nsys->mpi = NULL;
    if (mpi.may_be_in_place && nsys->cupti.cuda.sink->needs & RS_FACET_COMMS) {
        rs_messages_add(nsys->cupti.cuda.sink->warnings, NULL,
                        "cannot tell which MPI all-reduces and all-gathers were in place; those "
                        "are larger than shown by one member's share. 'rankscope record' can");
        rs_messages_restrict(nsys->cupti.cuda.sink->warnings, RS_FACET_COMMS);
    }

    struct rs_tuples *maps[] = {&mpi.lifetimes, &mpi.copies, &mpi.open, &mpi.persistent};
    bool failed =
        mpi.rows.failed || mpi.communicators.failed || mpi.seats.failed || mpi.prepared.failed;
    for (size_t i = 0; i < RS_COUNT(maps); i++)
        failed |= !rs_tuples_free(maps[i]);
    nsys->cupti.cuda.processes.failed |= failed;
    RS_VEC_FREE(&mpi.rows);
    RS_VEC_FREE(&mpi.communicators);
    RS_VEC_FREE(&mpi.seats);
    RS_VEC_FREE(&mpi.prepared);
}
