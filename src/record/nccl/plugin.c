/* record/nccl/plugin.c: NCCL's profiler plugin, in versions 1 (NCCL 2.23) to 6 (2.29).
 * NCCL takes the newest that it knows, and later releases still know these. */
#include "record/launch.h"
#include "record/nccl/operations.h"

#include <errno.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Only on request: for these events NCCL adds work to its proxy thread and host nodes to graphs,
 * and several releases crash on that. */
static atomic_bool times_channels;

/* ---- Communicators ---- */

/* It never fails, since some releases would take that as a reason to stop. */
static struct rs_nccl_comm *open_comm(int version, int *mask, int size, int rank)
{
    int error = errno;
    struct rs_nccl_comm *comm = NULL;

    if (rs_nccl_start() && rs_thread_attach()) {
        int32_t device = rs_nccl_current_device();

        rs_nccl_describe_device(device);
        comm = rs_nccl_comm_create(true, size, rank, device);
        times_channels = version >= 3 && rs_launch_number(RS_ENV_NCCL_CHANNELS, 0) != 0;
        rs_nccl_has_plugin = true;
        /* All communicators share the mask, and the threads of others may be reading it. */
        __atomic_store_n(mask,
                         RS_NCCL_PLAN | RS_NCCL_COLLECTIVE | RS_NCCL_P2P |
                             (times_channels ? RS_NCCL_CHANNEL : 0) |
                             (version >= 6 ? RS_NCCL_COPY_ENGINE : 0),
                         __ATOMIC_RELAXED);
    }
    errno = error;
    return comm;
}

static int init_v1(void **context, int *mask)
{
    *context = open_comm(1, mask, RS_REC_NONE, RS_REC_NONE);
    return RS_NCCL_SUCCESS;
}

static int init_v3(void **context, int *mask)
{
    *context = open_comm(3, mask, RS_REC_NONE, RS_REC_NONE);
    return RS_NCCL_SUCCESS;
}

static int seat(void **context, struct rs_nccl_comm *comm, uint64_t id, const char *name)
{
    *context = comm;
    if (comm)
        rs_nccl_comm_seat(comm, id);
    if (comm && name && *name)
        rs_group_set_name(comm->group, name);
    return RS_NCCL_SUCCESS;
}

static int init_v4(void **context, int *mask, const char *name, uint64_t id, int nodes, int size,
                   int rank)
{
    (void)nodes;
    return seat(context, open_comm(4, mask, size, rank), id, name);
}

static int init_v5(void **context, uint64_t id, int *mask, const char *name, int nodes, int size,
                   int rank)
{
    (void)nodes;
    return seat(context, open_comm(5, mask, size, rank), id, name);
}

static int init_v6(void **context, uint64_t id, int *mask, const char *name, int nodes, int size,
                   int rank)
{
    (void)nodes;
    return seat(context, open_comm(6, mask, size, rank), id, name);
}

static int finalize(void *context)
{
    struct rs_nccl_comm *comm = context;

    if (comm) {
        rs_nccl_lock(comm);
        rs_nccl_flights_abandon(comm);
        rs_nccl_unlock(comm);
        rs_nccl_comm_release(comm);
    }
    return RS_NCCL_SUCCESS;
}

/* ---- Events ---- */

/* NCCL reports a kernel's operations right after launching it, on the same thread, except from
 * graphs. Its handle only has to be other than NULL. */
static void *start_plan(struct rs_nccl_comm *comm)
{
    struct rs_thread *thread = rs_this_thread;

    comm->plan++;
    comm->launch_ticks = thread ? thread->launch_ticks : 0;
    if (thread)
        thread->launch_ticks = 0;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): no flight has this index */
    return (void *)(uintptr_t)UINT32_MAX;
}

/* With no channels, nothing will say when it ends. */
static void *start_operation(struct rs_nccl_comm *comm, struct rs_nccl_operation *operation,
                             uint32_t channels)
{
    struct rs_thread *thread = rs_this_thread ? rs_this_thread : rs_thread_attach();
    void *handle = NULL;

    if (!thread) {
        rs_recorder_lose(RS_REC_LOSS_TRAFFIC, 1);
        return NULL;
    }
    operation->op = operation->kind->op;
    /* Within a wrapped call, the operation dates from that call's start. */
    operation->called_ticks = thread->inside & rs_nccl_backend.bit
                                  ? thread->record->start_ticks
                                  : rs_clock_ticks(thread->cycle_clock);
    if (RS_UNLIKELY(operation->called_ticks >= thread->calibrate_ticks))
        rs_thread_calibrate(thread);
    rs_nccl_lock(comm);
    rs_nccl_enter(comm, operation);
    struct rs_rec_operations *row =
        rs_nccl_add(thread, comm, operation, &operation->kind->function);
    if (row && times_channels && channels > 0)
        handle = rs_nccl_flight_begin(comm, row, operation, channels);
    rs_nccl_unlock(comm);
    rs_nccl_trace_launch(thread, comm->launch_ticks, comm->launch_ticks);
    return handle;
}

static void *start_collective(struct rs_nccl_comm *comm, const struct rs_nccl_collective *event,
                              const struct rs_nccl_route *route, uint32_t channels)
{
    return start_operation(comm,
                           &(struct rs_nccl_operation){rs_nccl_kind_named(event->function),
                                                       rs_nccl_datatype_named(event->datatype),
                                                       event->count, event->root, route->algorithm,
                                                       route->protocol},
                           channels);
}

/* A send to oneself is a plain copy, which has no channel events. */
static void *start_p2p(struct rs_nccl_comm *comm, const struct rs_nccl_p2p *event,
                       uint32_t channels)
{
    return start_operation(comm,
                           &(struct rs_nccl_operation){rs_nccl_kind_named(event->function),
                                                       rs_nccl_datatype_named(event->datatype),
                                                       event->count, event->peer},
                           event->peer == comm->rank ? 0 : channels);
}

static void seat_late(struct rs_nccl_comm *comm, uint64_t id, int rank)
{
    if (RS_UNLIKELY(!comm->is_seated)) {
        comm->rank = rank;
        rs_nccl_comm_seat(comm, id);
    }
}

static struct rs_nccl_kind *kind_numbered(uint8_t function)
{
    return &rs_nccl_kinds[function <= RS_NCCL_RECV ? function : RS_NCCL_OTHER];
}

static int start_v1(void *context, void **handle, const void *described)
{
    static const char *const algorithms[] = {
        "TREE", "RING", "COLLNET_DIRECT", "COLLNET_CHAIN", "NVLS", "NVLS_TREE", "PAT"};
    static const char *const protocols[] = {"LL", "LL128", "SIMPLE"};
    const struct rs_nccl_event_v1 *event = described;

    *handle = context && event->type == RS_NCCL_PLAN ? start_plan(context) : NULL;
    if (context && event->type == RS_NCCL_COLLECTIVE) {
        uint8_t algorithm = event->collective.algorithm, protocol = event->collective.protocol;

        seat_late(context, event->collective.comm_id, event->rank);
        start_operation(context,
                        &(struct rs_nccl_operation){
                            kind_numbered(event->collective.function),
                            rs_nccl_datatype(event->collective.datatype), event->collective.count,
                            event->collective.root,
                            algorithm < COUNT(algorithms) ? algorithms[algorithm] : NULL,
                            protocol < COUNT(protocols) ? protocols[protocol] : NULL},
                        0);
    } else if (context && event->type == RS_NCCL_P2P) {
        seat_late(context, event->p2p.comm_id, event->rank);
        start_operation(context,
                        &(struct rs_nccl_operation){kind_numbered(event->p2p.function),
                                                    rs_nccl_datatype(event->p2p.datatype),
                                                    event->p2p.count, event->p2p.peer},
                        0);
    }
    return RS_NCCL_SUCCESS;
}

/* Version 3 does not say how many channels there are, nor when they ran: an operation lasts while
 * NCCL's thread sees any of them at work. */
static void *start_v2_or_v3(struct rs_nccl_comm *comm, const struct rs_nccl_event_v2 *event,
                            const struct rs_nccl_route *route)
{
    if (event->type == RS_NCCL_PLAN)
        return start_plan(comm);
    if (event->type == RS_NCCL_CHANNEL)
        return rs_nccl_channel_start(event->parent, rs_clock_host_ns());
    if (event->type != RS_NCCL_COLLECTIVE && event->type != RS_NCCL_P2P)
        return NULL;
    seat_late(comm, event->comm_id, event->rank);
    return event->type == RS_NCCL_P2P ? start_p2p(comm, &event->p2p, 1)
                                      : start_collective(comm, &event->collective, route, 1);
}

static int start_v2(void *context, void **handle, const void *described)
{
    const struct rs_nccl_event_v2 *event = described;

    *handle = context ? start_v2_or_v3(context, event, &event->v2.route) : NULL;
    return RS_NCCL_SUCCESS;
}

static int start_v3(void *context, void **handle, const void *described)
{
    const struct rs_nccl_event_v2 *event = described;

    *handle = context ? start_v2_or_v3(context, event, &event->route_v3) : NULL;
    return RS_NCCL_SUCCESS;
}

static void *start_from_v4(struct rs_nccl_comm *comm, uint64_t type,
                           const struct rs_nccl_event_v4 *event)
{
    switch (comm ? type : 0) {
    case RS_NCCL_PLAN:
        return start_plan(comm);
    case RS_NCCL_COLLECTIVE:
        return start_collective(comm, &event->collective, &event->route, event->route.channels);
    case RS_NCCL_P2P:
        return start_p2p(comm, &event->p2p, event->p2p.channels);
    case RS_NCCL_CHANNEL:
        return rs_nccl_channel_start(event->parent, (int64_t)event->channel.start_ns);
    case RS_NCCL_COPY_ENGINE:
        comm->launch_ticks = 0;
        return start_collective(comm, &event->collective,
                                &(struct rs_nccl_route){.algorithm = "CE", .protocol = "COPY"}, 0);
    default:
        return NULL;
    }
}

static int start_v4(void *context, void **handle, const void *described)
{
    const struct rs_nccl_event_v4 *event = described;

    *handle = start_from_v4(context, event->short_type, event);
    return RS_NCCL_SUCCESS;
}

static int start_v5(void *context, void **handle, const void *described)
{
    const struct rs_nccl_event_v4 *event = described;

    *handle = start_from_v4(context, event->type, event);
    return RS_NCCL_SUCCESS;
}

/* An operation's own stop only means that it was queued. */
static int ignore_stop(void *handle)
{
    (void)handle;
    return RS_NCCL_SUCCESS;
}

static int stop_v3(void *handle)
{
    rs_nccl_channel_stop(handle, rs_clock_host_ns());
    return RS_NCCL_SUCCESS;
}

static int record_state(void *handle, int state, const uint64_t *arguments)
{
    if (state == RS_NCCL_STATE_CHANNEL_STOP && arguments)
        rs_nccl_channel_stop(handle, (int64_t)*arguments);
    return RS_NCCL_SUCCESS;
}

#define PLUGIN(version, init, start, stop)                      \
    RS_EXPORT struct rs_nccl_plugin ncclProfiler_v##version = { \
        "rankscope", (void (*)(void))(init), start, stop, record_state, finalize}

PLUGIN(1, init_v1, start_v1, ignore_stop);
PLUGIN(2, init_v1, start_v2, ignore_stop);
PLUGIN(3, init_v3, start_v3, stop_v3);
PLUGIN(4, init_v4, start_v4, ignore_stop);
PLUGIN(5, init_v5, start_v5, ignore_stop);
PLUGIN(6, init_v6, start_v5, ignore_stop);
