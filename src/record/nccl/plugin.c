/* record/nccl/plugin.c: NCCL's profiler plugin, in versions 1 (NCCL 2.23) to 6 (2.29).
 * NCCL takes the newest that it knows, and later releases still know these. */
#include "record/launch.h"
#include "record/nccl/operations.h"

#include <errno.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Handles that NCCL only hands back. No flight has either. */
#define PLAN_HANDLE ((uintptr_t)UINT32_MAX)
#define GROUP_HANDLE ((uintptr_t)UINT32_MAX - 1)

/* Only on request: for these events NCCL adds work to its proxy thread and host nodes to graphs,
 * and several releases crash on that. */
static atomic_bool times_channels;

/* ---- Communicators ---- */

static int events_for(enum rs_nccl_source source, int version)
{
    if (source == RS_NCCL_WRAPPERS && !times_channels && !rs_recorder_settings.details)
        return 0;
    return RS_NCCL_PLAN | RS_NCCL_COLLECTIVE | RS_NCCL_P2P |
           (times_channels ? RS_NCCL_CHANNEL : 0) | (version >= 6 ? RS_NCCL_COPY_ENGINE : 0) |
           (source == RS_NCCL_CALL_EVENTS ? RS_NCCL_GROUP_CALL | RS_NCCL_COLLECTIVE_CALL : 0);
}

/* It never fails, since some releases would take that as a reason to stop. */
static struct rs_nccl_comm *open_comm(int version, int *mask, int size, int rank)
{
    int error = errno;
    struct rs_nccl_comm *comm = NULL;

    if (rs_nccl_start() && rs_thread_attach()) {
        struct rs_nccl_place place = {size, rank, rs_nccl_current_device()};
        /* The mask is a variable of NCCL's, so its address tells which copy is calling. */
        enum rs_nccl_source source = rs_nccl_is_wrapped && rs_attached_holds(mask)
                                         ? RS_NCCL_WRAPPERS
                                     : version >= 5 ? RS_NCCL_CALL_EVENTS
                                                    : RS_NCCL_TASK_EVENTS;

        if (source != RS_NCCL_WRAPPERS && rs_attached_holds(mask))
            rs_nccl_is_left_to_plugin = true;
        times_channels = version >= 3 && rs_launch_number(RS_ENV_NCCL_CHANNELS, 0) != 0;
        comm = source == RS_NCCL_WRAPPERS ? rs_nccl_comm_claim(place)
                                          : rs_nccl_comm_create(source, place);
        if (comm)
            comm->has_tasks = events_for(source, version) != 0;
        /* All communicators share the mask, and the threads of others may be reading it. */
        __atomic_store_n(mask, events_for(source, version), __ATOMIC_RELAXED);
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

static int identify(void **context, struct rs_nccl_comm *comm, uint64_t id, const char *name)
{
    *context = comm;
    if (!comm)
        return RS_NCCL_SUCCESS;
    comm->id = comm->id ? comm->id : id;
    comm->name = name && *name ? rs_recorder_name(name) : 0;
    if (comm->group)
        comm->group->name = comm->name;
    if (comm->source != RS_NCCL_WRAPPERS)
        rs_nccl_comm_seat(comm);
    return RS_NCCL_SUCCESS;
}

static int init_v4(void **context, int *mask, const char *name, uint64_t id, int nodes, int size,
                   int rank)
{
    (void)nodes;
    return identify(context, open_comm(4, mask, size, rank), id, name);
}

static int init_v5(void **context, uint64_t id, int *mask, const char *name, int nodes, int size,
                   int rank)
{
    (void)nodes;
    return identify(context, open_comm(5, mask, size, rank), id, name);
}

static int init_v6(void **context, uint64_t id, int *mask, const char *name, int nodes, int size,
                   int rank)
{
    (void)nodes;
    return identify(context, open_comm(6, mask, size, rank), id, name);
}

static int finalize(void *context)
{
    struct rs_nccl_comm *comm = context;

    if (!comm)
        return RS_NCCL_SUCCESS;
    rs_nccl_lock(comm);
    rs_nccl_flights_abandon(comm);
    rs_nccl_unlock(comm);
    if (comm->source == RS_NCCL_CALL_EVENTS || comm->source == RS_NCCL_TASK_EVENTS)
        rs_nccl_comm_release(comm);
    return RS_NCCL_SUCCESS;
}

/* ---- Operations, where there are no wrappers ---- */

/* NULL, and a loss counted, if the thread has no place in a file. */
static struct rs_thread *date(struct rs_nccl_operation *operation)
{
    struct rs_thread *thread = rs_this_thread ? rs_this_thread : rs_thread_attach();

    if (!thread) {
        rs_recorder_lose(RS_REC_LOSS_TRAFFIC, 1);
        return NULL;
    }
    operation->function = &operation->kind->function;
    operation->called_ticks = rs_clock_ticks(thread->cycle_clock);
    if (RS_UNLIKELY(operation->called_ticks >= thread->calibrate_ticks))
        rs_thread_calibrate(thread);
    return thread;
}

static struct rs_nccl_operation describe(struct rs_nccl_comm *comm, struct rs_nccl_kind *kind,
                                         const struct rs_nccl_datatype *datatype, size_t count,
                                         int peer)
{
    return (struct rs_nccl_operation){comm, kind, kind->op, datatype, count, peer};
}

static struct rs_nccl_operation describe_named(struct rs_nccl_comm *comm, const char *function,
                                               const char *datatype, size_t count, int peer)
{
    return describe(comm, rs_nccl_kind_named(function), rs_nccl_datatype_named(datatype), count,
                    peer);
}

static void start_call(struct rs_nccl_comm *comm, const struct rs_nccl_call *call)
{
    struct rs_nccl_operation operation =
        describe_named(comm, call->function, call->datatype, call->count, call->root);
    struct rs_thread *thread = comm->source == RS_NCCL_CALL_EVENTS ? date(&operation) : NULL;

    if (!thread)
        return;
    operation.graph = call->is_captured ? rs_nccl_ask_for_graph(call->stream) : NULL;
    rs_nccl_group_add(operation);
    if (rs_nccl_open_group && rs_nccl_open_group->count > 0)
        rs_nccl_group_post(thread, rs_nccl_open_group->operations->called_ticks);
}

/* What no plan on this thread has carried, a non-blocking communicator launches later. */
static void stop_group(void)
{
    const struct rs_nccl_group *group = rs_nccl_open_group;

    if (!group || group->count == 0 || !rs_this_thread)
        return;
    rs_nccl_trace_launch(rs_this_thread, group->operations->called_ticks, UINT64_MAX, true);
    rs_nccl_group_finish(rs_this_thread);
}

/* ---- Tasks ---- */

/* NCCL reports a kernel's tasks right after launching it, on the same thread, except from graphs.
 */
static void *start_plan(struct rs_nccl_comm *comm)
{
    struct rs_thread *thread = rs_this_thread;

    rs_nccl_lock(comm);
    comm->plan++;
    rs_nccl_unlock(comm);
    comm->launch_ticks = thread ? thread->launch_ticks : 0;
    if (thread)
        thread->launch_ticks = 0;
    if (comm->launch_ticks && comm->source == RS_NCCL_CALL_EVENTS)
        rs_nccl_trace_launch(thread, comm->launch_ticks, comm->launch_ticks, false);
    return (void *)PLAN_HANDLE; /* NOLINT(performance-no-int-to-ptr) */
}

/* The event of a send's call lacks the peer, so its task stands for it. */
static void *start_task(struct rs_nccl_operation task, struct rs_nccl_route route)
{
    struct rs_nccl_comm *comm = task.comm;
    bool is_operation = comm->source == RS_NCCL_TASK_EVENTS ||
                        (comm->source == RS_NCCL_CALL_EVENTS && rs_rec_has_peer(task.op));
    struct rs_thread *thread = is_operation ? date(&task) : NULL;

    /* A send to oneself is a plain copy, which has no channel events. */
    if (!times_channels || (rs_rec_has_peer(task.op) && task.peer == comm->rank))
        route.channels = 0;
    if (!thread)
        return rs_nccl_task_start(&task, route);
    rs_nccl_find_row(&task);
    rs_nccl_enter(&task, task.called_ticks);
    rs_nccl_count(thread, &task);

    void *flight = rs_nccl_task_start(&task, route);
    rs_nccl_add_traffic(thread, &task);
    rs_nccl_trace_launch(thread, comm->launch_ticks, comm->launch_ticks, false);
    return flight;
}

static void *start_collective(struct rs_nccl_comm *comm, const struct rs_nccl_collective *event,
                              struct rs_nccl_route route)
{
    return start_task(
        describe_named(comm, event->function, event->datatype, event->count, event->root), route);
}

static void *start_p2p(struct rs_nccl_comm *comm, const struct rs_nccl_p2p *event, uint8_t channels)
{
    return start_task(
        describe_named(comm, event->function, event->datatype, event->count, event->peer),
        (struct rs_nccl_route){channels});
}

/* ---- The versions ---- */

static void seat_late(struct rs_nccl_comm *comm, uint64_t id, int rank)
{
    if (RS_UNLIKELY(!comm->is_settled) && comm->source == RS_NCCL_TASK_EVENTS) {
        comm->id = id;
        comm->rank = rank;
        rs_nccl_comm_seat(comm);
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
        start_task(describe(context, kind_numbered(event->collective.function),
                            rs_nccl_datatype(event->collective.datatype), event->collective.count,
                            event->collective.root),
                   (struct rs_nccl_route){
                       .algorithm = algorithm < COUNT(algorithms) ? algorithms[algorithm] : NULL,
                       .protocol = protocol < COUNT(protocols) ? protocols[protocol] : NULL});
    } else if (context && event->type == RS_NCCL_P2P) {
        seat_late(context, event->p2p.comm_id, event->rank);
        start_task(describe(context, kind_numbered(event->p2p.function),
                            rs_nccl_datatype(event->p2p.datatype), event->p2p.count,
                            event->p2p.peer),
                   (struct rs_nccl_route){0});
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
    if (event->type == RS_NCCL_P2P)
        return start_p2p(comm, &event->p2p, 1);
    return start_collective(comm, &event->collective,
                            (struct rs_nccl_route){1, 0, route->algorithm, route->protocol});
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
    case RS_NCCL_GROUP_CALL:
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        return comm->source == RS_NCCL_CALL_EVENTS ? (void *)GROUP_HANDLE : NULL;
    case RS_NCCL_COLLECTIVE_CALL:
        start_call(comm, &event->call);
        return NULL;
    case RS_NCCL_PLAN:
        return start_plan(comm);
    case RS_NCCL_COLLECTIVE:
        return start_collective(comm, &event->collective, event->route);
    case RS_NCCL_P2P:
        return start_p2p(comm, &event->p2p, event->p2p.channels);
    case RS_NCCL_CHANNEL:
        return rs_nccl_channel_start(event->parent, (int64_t)event->channel.start_ns);
    case RS_NCCL_COPY_ENGINE:
        return start_collective(comm, &event->collective,
                                (struct rs_nccl_route){.algorithm = "CE", .protocol = "COPY"});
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

/* A task's own stop only means that it was queued. */
static int stop(void *handle)
{
    if ((uintptr_t)handle == GROUP_HANDLE)
        stop_group();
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

PLUGIN(1, init_v1, start_v1, stop);
PLUGIN(2, init_v1, start_v2, stop);
PLUGIN(3, init_v3, start_v3, stop_v3);
PLUGIN(4, init_v4, start_v4, stop);
PLUGIN(5, init_v5, start_v5, stop);
PLUGIN(6, init_v6, start_v5, stop);
