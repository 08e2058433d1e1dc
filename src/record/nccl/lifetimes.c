/* record/nccl/lifetimes.c: wraps the functions that make, change and end communicators.
 *
 * A communicator's id is a hash of what all its members passed to make it. */
#include "record/nccl/wrapping.h"

#include <errno.h>
#include <unistd.h>

struct unique_id {
    char bytes[128];
};

static const struct rs_nccl_place unknown_place = {RS_REC_NONE, RS_REC_NONE, RS_REC_NONE};

static uint64_t mix(uint64_t hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3;
    return hash;
}

/* ---- Settling ---- */

/* NCCL takes a question to a communicator that is not ready as an error of the program's. */
static bool ask_place(void *handle, struct rs_nccl_place *place)
{
    static const char *const questions[] = {"ncclCommCount", "ncclCommUserRank",
                                            "ncclCommCuDevice"};
    int *answers[] = {&place->size, &place->rank, &place->device};
    uint32_t before = rs_thread_hide();
    bool knows = true;

    for (size_t i = 0; knows && i < sizeof answers / sizeof *answers; i++) {
        int (*ask)(void *, int *) = (int (*)(void *, int *))rs_attached_find(questions[i]);

        knows = ask && ask(handle, answers[i]) == RS_NCCL_SUCCESS;
    }
    rs_thread_show(before);
    return knows;
}

struct rs_nccl_comm *rs_nccl_comm_settle(void *handle)
{
    int error = errno;
    struct rs_nccl_comm *comm = rs_nccl_comm_of(handle);
    struct rs_nccl_place place;

    errno = error;
    if (!handle || (comm && comm->is_settled))
        return comm;
    if (!ask_place(handle, &place))
        return NULL;
    if (!comm && !(comm = rs_nccl_comm_create(RS_NCCL_WRAPPERS, place)))
        return NULL;
    comm->size = place.size;
    comm->rank = place.rank;
    comm->device = place.device;
    /* Without an id it gets no seat, but is known, and so not asked again. */
    comm->has_plugin = comm->is_settled = true;
    if (comm->id)
        rs_nccl_comm_seat(comm);
    else
        rs_recorder_lose(RS_REC_LOSS_GROUPS, 1);
    rs_nccl_comm_bind(comm, handle);
    errno = error;
    return comm;
}

/* ---- Making ---- */

/* Before NCCL makes it, so that the plugin finds it. */
static struct rs_nccl_comm *expect(uint64_t id, struct rs_nccl_place place)
{
    struct rs_nccl_comm *comm = rs_nccl_comm_create(RS_NCCL_WRAPPERS, place);

    if (comm)
        comm->id = id;
    return comm;
}

/* In a group, or without blocking, it is settled at its first use. */
static void deliver(struct rs_nccl_comm *comm, void **handle, int result)
{
    if (!comm)
        return;
    if (rs_nccl_failed(result) || !handle) {
        rs_nccl_comm_release(comm);
        return;
    }
    if (!*handle) {
        comm->handle_place = handle;
        return;
    }
    rs_nccl_comm_bind(comm, *handle);
    if (result == RS_NCCL_SUCCESS && !rs_nccl_is_in_group())
        rs_nccl_comm_settle(*handle);
}

static int made(struct rs_call *call, struct rs_nccl_comm *comm, void **handle, int result)
{
    rs_call_stop(call, rs_nccl_failed(result));
    deliver(comm, handle, result);
    rs_call_leave(call);
    return result;
}

/* It is seated at once where possible, since the call waits for all members and often hangs. */
static struct rs_nccl_comm *expect_member(const struct rs_call *call, const struct unique_id *id,
                                          int size, int rank)
{
    struct rs_nccl_place place = {size, rank, rs_nccl_current_device()};
    struct rs_nccl_comm *comm = id ? expect(mix(0xcbf29ce484222325, id, sizeof *id), place) : NULL;

    if (comm && rank >= 0 && rank < size && place.device != RS_REC_NONE)
        rs_nccl_comm_seat(comm);
    if (comm && comm->group)
        rs_call_waits_for(call, comm->group->number, RS_REC_NONE, RS_REC_NONE);
    return comm;
}

RS_NCCL_WRAPPER(ncclCommInitRank, void **handle, int size, struct unique_id id, int rank)
{
    RS_NCCL_BEGIN(ncclCommInitRank, handle, size, id, rank);
    struct rs_nccl_comm *comm = expect_member(&call, &id, size, rank);

    return made(&call, comm, handle, real(handle, size, id, rank));
}

RS_NCCL_WRAPPER(ncclCommInitRankConfig, void **handle, int size, struct unique_id id, int rank,
                void *config)
{
    RS_NCCL_BEGIN(ncclCommInitRankConfig, handle, size, id, rank, config);
    struct rs_nccl_comm *comm = expect_member(&call, &id, size, rank);

    return made(&call, comm, handle, real(handle, size, id, rank, config));
}

RS_NCCL_WRAPPER(ncclCommInitRankScalable, void **handle, int size, int rank, int id_count,
                struct unique_id *ids, void *config)
{
    RS_NCCL_BEGIN(ncclCommInitRankScalable, handle, size, rank, id_count, ids, config);
    struct rs_nccl_comm *comm = expect_member(&call, id_count > 0 ? ids : NULL, size, rank);

    return made(&call, comm, handle, real(handle, size, rank, id_count, ids, config));
}

RS_NCCL_WRAPPER(ncclCommInitAll, void **handles, int count, const int *devices)
{
    RS_NCCL_BEGIN(ncclCommInitAll, handles, count, devices);
    uint64_t id = mix((uint64_t)getpid(), &call.start_ticks, sizeof call.start_ticks);
    struct rs_nccl_comm *comms[RS_NCCL_DEVICES];
    int known = handles && count <= RS_NCCL_DEVICES ? count : 0;

    for (int i = 0; i < known; i++)
        comms[i] = expect(id, (struct rs_nccl_place){count, i, devices ? devices[i] : i});

    int result = real(handles, count, devices);
    rs_call_stop(&call, rs_nccl_failed(result));
    for (int i = 0; i < known; i++)
        deliver(comms[i], &handles[i], result);
    rs_call_leave(&call);
    return result;
}

/* Without a parent that has an id, it gets the plugin's. */
static struct rs_nccl_comm *expect_child(const struct rs_nccl_comm *parent, uint64_t mark)
{
    struct rs_nccl_place place = unknown_place;
    uint64_t id = parent && parent->id ? mix(parent->id, &mark, sizeof mark) : 0;

    place.device = parent ? parent->device : RS_REC_NONE;
    while (id && rs_nccl_comm_exists(id, place.device))
        id = mix(id, &mark, sizeof mark);
    return expect(id, place);
}

/* All members of the parent split it in the same order. */
RS_NCCL_WRAPPER(ncclCommSplit, void *parent_handle, int color, int key, void **handle, void *config)
{
    RS_NCCL_BEGIN(ncclCommSplit, parent_handle, color, key, handle, config);
    struct rs_nccl_comm *parent = rs_nccl_comm_in_use(parent_handle);
    uint64_t splits = parent ? ++parent->children : 0;
    struct rs_nccl_comm *comm =
        color >= 0 ? expect_child(parent, splits << 32 | (uint32_t)color) : NULL;

    return made(&call, comm, handle, real(parent_handle, color, key, handle, config));
}

/* The parent may have failed, so it is asked nothing. Members may list the ranks in any order. */
RS_NCCL_WRAPPER(ncclCommShrink, void *parent, const int *excluded, int count, void **handle,
                void *config, int flags)
{
    RS_NCCL_BEGIN(ncclCommShrink, parent, excluded, count, handle, config, flags);
    uint64_t mark = 0;

    for (int i = 0; excluded && i < count; i++)
        mark += mix(0xcbf29ce484222325, &excluded[i], sizeof *excluded);

    struct rs_nccl_comm *comm = expect_child(rs_nccl_comm_of(parent), mark);
    return made(&call, comm, handle, real(parent, excluded, count, handle, config, flags));
}

/* Old and new members pass nothing in common, so only the plugin has an id for it. */
RS_NCCL_WRAPPER(ncclCommGrow, void *parent, int size, const void *id, int rank, void **handle,
                void *config)
{
    RS_NCCL_BEGIN(ncclCommGrow, parent, size, id, rank, handle, config);
    struct rs_nccl_comm *comm =
        expect(0, (struct rs_nccl_place){size, RS_REC_NONE, rs_nccl_current_device()});

    return made(&call, comm, handle, real(parent, size, id, rank, handle, config));
}

/* ---- Calls that are only timed, since they can wait for other members ---- */

static int ended(struct rs_call *call, int result)
{
    rs_call_end(call, rs_nccl_failed(result));
    return result;
}

#define TIMED(name, arguments, ...)          \
    RS_NCCL_WRAPPER(name, __VA_ARGS__)       \
    {                                        \
        RS_NCCL_BEGIN(name, LIST arguments); \
        return ended(&call, real arguments); \
    }
#define LIST(...) __VA_ARGS__

TIMED(ncclCommFinalize, (comm), void *comm)
TIMED(ncclCommRevoke, (comm, flags), void *comm, int flags)
TIMED(ncclCommSuspend, (comm, flags), void *comm, int flags)
TIMED(ncclCommResume, (comm), void *comm)
TIMED(ncclCommWindowRegister, (comm, buffer, bytes, window, flags), void *comm, void *buffer,
      size_t bytes, void *window, int flags)
TIMED(ncclCommWindowDeregister, (comm, window), void *comm, void *window)
TIMED(ncclDevCommCreate, (comm, needs, made), void *comm, const void *needs, void *made)

/* ---- Ending ---- */

/* The handle is let go first, since another thread may be given its address at once. */
static struct rs_nccl_comm *forget(const struct rs_call *call, void *handle)
{
    struct rs_nccl_comm *comm = rs_nccl_comm_of(handle);

    if (comm && comm->group)
        rs_call_waits_for(call, comm->group->number, RS_REC_NONE, RS_REC_NONE);
    if (comm)
        rs_nccl_comm_bind(comm, comm);
    return comm;
}

RS_NCCL_WRAPPER(ncclCommDestroy, void *handle)
{
    RS_NCCL_BEGIN(ncclCommDestroy, handle);
    struct rs_nccl_comm *comm = forget(&call, handle);
    int result = real(handle);

    if (comm)
        rs_nccl_comm_release(comm);
    return ended(&call, result);
}

/* It stays described: another thread may be in a call with it, and `hang` asks what was open. */
RS_NCCL_WRAPPER(ncclCommAbort, void *handle)
{
    RS_NCCL_BEGIN(ncclCommAbort, handle);
    forget(&call, handle);
    return ended(&call, real(handle));
}
