/* record/nccl/lifetimes.c: wraps the functions that make and end communicators.
 *
 * Without the plugin, a communicator's id is a hash of what all its members passed to make it. */
#include "record/nccl/wrapping.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

struct unique_id {
    char bytes[128];
};

struct place {
    int size, rank, device;
};

/* NCCL takes a question to a communicator that is not ready as an error of the program's. */
static bool ask_place(void *handle, struct place *place)
{
    static struct rs_nccl_function questions[] = {
        {{"ncclCommCount"}}, {{"ncclCommUserRank"}}, {{"ncclCommCuDevice"}}};
    int *answers[] = {&place->size, &place->rank, &place->device};

    for (size_t i = 0; i < sizeof answers / sizeof *answers; i++)
        if (((int (*)(void *, int *))rs_nccl_resolve(&questions[i], rs_nccl_entered))(
                handle, answers[i]) != 0)
            return false;
    return true;
}

/* ---- Ids ---- */

static uint64_t mix(uint64_t hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3;
    return hash;
}

static uint64_t id_of(const struct unique_id *id)
{
    return mix(0xcbf29ce484222325, id, sizeof *id);
}

/* The id of a child that NCCL is still making, whose handle we see only at its first use. */
static struct {
    pthread_mutex_t lock;
    uint64_t id;
    unsigned count;
} unborn = {PTHREAD_MUTEX_INITIALIZER};

static void expect_child(uint64_t id)
{
    pthread_mutex_lock(&unborn.lock);
    unborn.id = id;
    unborn.count++;
    pthread_mutex_unlock(&unborn.lock);
}

/* 0 if several were expected, since nothing tells them apart. */
static uint64_t take_child(void)
{
    pthread_mutex_lock(&unborn.lock);
    uint64_t id = unborn.count == 1 ? unborn.id : 0;
    unborn.id = 0;
    unborn.count -= unborn.count > 0;
    pthread_mutex_unlock(&unborn.lock);
    return id;
}

/* ---- Making ---- */

/* Without an id or a match it gets no seat, but is known, and so not looked for again. */
static struct rs_nccl_comm *adopt(void *handle, uint64_t id, struct place place)
{
    struct rs_nccl_comm *comm =
        rs_nccl_has_plugin ? rs_nccl_comm_claim(handle, place.size, place.rank, place.device)
                           : NULL;

    if (comm)
        return comm;
    comm = rs_nccl_comm_create(false, place.size, place.rank, place.device);
    if (comm && !rs_nccl_has_plugin) {
        rs_nccl_describe_device(place.device);
        if (id)
            rs_nccl_comm_seat(comm, id);
        else
            rs_recorder_lose(RS_REC_LOSS_GROUPS, 1);
    }
    if (comm)
        rs_nccl_comm_bind(comm, handle);
    return comm;
}

/* Until the communicator is ready, it is not known whether NCCL will load the plugin for it. So
 * this only keeps the id, for the first use. */
static void remember(void *handle, uint64_t id)
{
    struct rs_nccl_comm *comm = rs_nccl_comm_create(false, RS_REC_NONE, RS_REC_NONE, RS_REC_NONE);

    if (comm) {
        comm->id = id;
        rs_nccl_comm_bind(comm, handle);
    }
}

struct rs_nccl_comm *rs_nccl_comm_settle(void *handle)
{
    struct rs_nccl_comm *comm = rs_nccl_comm_of(handle);
    struct place place;

    if (!handle || (comm && comm->size > 0))
        return comm;

    uint64_t id = comm ? comm->id : take_child();
    if (comm)
        rs_nccl_comm_release(comm);
    return ask_place(handle, &place) ? adopt(handle, id, place) : NULL;
}

static int made(struct rs_call *call, int result, void *const *handles, int count, uint64_t id)
{
    int error = errno;

    rs_call_stop(call, rs_nccl_failed(result));
    for (int i = 0; handles && i < count && !rs_nccl_failed(result); i++) {
        struct place place;

        if (!handles[i])
            expect_child(id);
        else if (result == RS_NCCL_IN_PROGRESS || rs_nccl_group_depth > 0)
            remember(handles[i], id);
        else if (ask_place(handles[i], &place))
            adopt(handles[i], id, place);
    }
    rs_call_leave(call);
    errno = error;
    return result;
}

RS_NCCL_EXPORT(ncclCommInitRank, void **comm, int size, struct unique_id id, int rank)
{
    RS_NCCL_WRAP(ncclCommInitRank, comm, size, id, rank);
    return made(&call, real(comm, size, id, rank), comm, 1, id_of(&id));
}

RS_NCCL_EXPORT(ncclCommInitRankConfig, void **comm, int size, struct unique_id id, int rank,
               void *config)
{
    RS_NCCL_WRAP(ncclCommInitRankConfig, comm, size, id, rank, config);
    return made(&call, real(comm, size, id, rank, config), comm, 1, id_of(&id));
}

RS_NCCL_EXPORT(ncclCommInitRankScalable, void **comm, int size, int rank, int id_count,
               struct unique_id *ids, void *config)
{
    RS_NCCL_WRAP(ncclCommInitRankScalable, comm, size, rank, id_count, ids, config);
    return made(&call, real(comm, size, rank, id_count, ids, config), comm, 1,
                ids && id_count > 0 ? id_of(ids) : 0);
}

RS_NCCL_EXPORT(ncclCommInitAll, void **comms, int count, const int *devices)
{
    RS_NCCL_WRAP(ncclCommInitAll, comms, count, devices);
    return made(&call, real(comms, count, devices), comms, count,
                mix((uint64_t)getpid(), &call.start_ticks, sizeof call.start_ticks));
}

/* All members of the parent make its children in the same order. 0 if the parent has no id. */
static uint64_t child_id(void *parent_handle, int color)
{
    struct rs_nccl_comm *parent = rs_nccl_comm_in_use(parent_handle);

    if (!parent || !parent->is_seated)
        return 0;
    parent->children++;
    return mix(mix(parent->id, &parent->children, sizeof parent->children), &color, sizeof color);
}

RS_NCCL_EXPORT(ncclCommSplit, void *parent, int color, int key, void **comm, void *config)
{
    RS_NCCL_WRAP(ncclCommSplit, parent, color, key, comm, config);
    uint64_t id = child_id(parent, color);

    return made(&call, real(parent, color, key, comm, config), comm, color >= 0, id);
}

/* ---- Ending ---- */

/* The handle is let go first, since another thread may be given its address at once. */
static void forget(const struct rs_call *call, void *handle)
{
    struct rs_nccl_comm *comm = rs_nccl_comm_of(handle);

    if (comm && comm->group)
        rs_call_waits_for(call, comm->group->number, RS_REC_NONE, RS_REC_NONE);
    /* An abort comes while another thread is in a call with it, so its rows must stay. */
    if (comm)
        rs_nccl_comm_bind(comm, comm);
}

static int ended(struct rs_call *call, int result)
{
    rs_call_end(call, rs_nccl_failed(result));
    return result;
}

RS_NCCL_EXPORT(ncclCommDestroy, void *handle)
{
    RS_NCCL_WRAP(ncclCommDestroy, handle);
    struct rs_nccl_comm *comm = rs_nccl_comm_of(handle);
    bool is_ours = comm && !comm->is_plugins;

    forget(&call, handle);
    int result = real(handle);
    if (is_ours)
        rs_nccl_comm_release(comm);
    return ended(&call, result);
}

RS_NCCL_EXPORT(ncclCommAbort, void *handle)
{
    RS_NCCL_WRAP(ncclCommAbort, handle);
    forget(&call, handle);
    return ended(&call, real(handle));
}
