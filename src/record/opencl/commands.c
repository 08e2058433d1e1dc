/* record/opencl/commands.c: keeps each command's event until its times can be read.
 *
 * Events are polled when the program has just waited, and now and then as it enqueues. A callback
 * for each would cost more, and runtimes run callbacks after clFinish has returned, which can be
 * after the program has gone. */
#include "record/opencl/commands.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    POLL_EVERY = 32
};

struct rs_cl_command {
    struct rs_cl_command *next;
    cl_event event;
    struct rs_cl_queue *queue;
    struct rs_cl_device *device;
    struct rs_cl_times times;
    struct rs_cl_geometry geometry;
    struct rs_device_command record;
};

static struct rs_cl_queue *listed_queues;

/* A command counts as lost for as long as it is in flight, so that a killed job reports it. */
static void presume_lost(void)
{
    rs_recorder_lose(RS_REC_LOSS_DEVICE, 1);
}

static void take_back_loss(void)
{
    rs_recorder_lose(RS_REC_LOSS_DEVICE, (uint64_t)-1);
}

/* ---- Counting a command that has ended ---- */

static bool read_time(cl_event event, cl_profiling_info which, cl_ulong *time)
{
    return !rs_cl_next.clGetEventProfilingInfo(event, which, sizeof *time, time, NULL);
}

static bool read_times(struct rs_cl_command *command)
{
    struct rs_cl_backlog *backlog = &command->queue->backlog;
    struct rs_cl_times *times = &command->times;

    if (!read_time(command->event, CL_PROFILING_COMMAND_START, &times->start) ||
        !read_time(command->event, CL_PROFILING_COMMAND_END, &times->end) || !times->start ||
        times->end < times->start)
        return false;
    if (!read_time(command->event, CL_PROFILING_COMMAND_QUEUED, &times->queued))
        times->queued = 0;
    times->seen_done_ns = rs_clock_host_ns();
    command->record.duration_ns = (int64_t)(times->end - times->start);

    rs_cl_lock();
    int64_t start_ns = rs_cl_device_align(command->device, times);
    /* A correction of the offset must not make neighbours overlap. */
    if (backlog->last_end && times->start >= backlog->last_end && start_ns < backlog->last_end_ns)
        start_ns = backlog->last_end_ns;
    backlog->last_end = times->end;
    backlog->last_end_ns = (int64_t)((uint64_t)start_ns + (times->end - times->start));
    rs_cl_unlock();
    command->record.start_ns = start_ns;
    return true;
}

static void format_geometry(const struct rs_cl_geometry *sizes, char *text, size_t room)
{
    int length = snprintf(text, room, "{%zu,%zu,%zu}, {auto}", sizes->global[0], sizes->global[1],
                          sizes->global[2]);
    size_t local_at = (size_t)length - strlen("{auto}");

    if (sizes->local[0])
        snprintf(text + local_at, room - local_at, "{%zu,%zu,%zu}", sizes->local[0],
                 sizes->local[1], sizes->local[2]);
}

static void count_command(struct rs_cl_command *command, cl_int state)
{
    char geometry[160];

    command->record.failed = state != CL_COMPLETE;
    command->record.start_ns = command->times.called_ns;
    if (command->record.failed || read_times(command)) {
        if (command->geometry.global[0] && rs_recorder_settings.details) {
            format_geometry(&command->geometry, geometry, sizeof geometry);
            command->record.detail = geometry;
        }
        rs_device_add(&rs_cl_backend, &command->record);
        take_back_loss();
    }
    free(command);
}

/* Frees the command if it returns true. */
static bool count_if_ended(struct rs_cl_command *command)
{
    cl_event event = command->event;
    cl_int state;

    if (rs_cl_next.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                                  NULL) != CL_SUCCESS)
        free(command);
    else if (state <= CL_COMPLETE)
        count_command(command, state);
    else
        return false;
    rs_cl_next.clReleaseEvent(event);
    return true;
}

/* ---- Collecting ---- */

static void count_from_callback(cl_event event, cl_int state, void *command)
{
    (void)event;
    count_command(command, state);
}

/* Our events would keep a released queue and its context alive, and nothing would poll them. */
static void leave_to_callbacks(struct rs_cl_command *command)
{
    while (command) {
        struct rs_cl_command *next = command->next;
        cl_event event = command->event;

        if (rs_cl_next.clSetEventCallback(event, CL_COMPLETE, count_from_callback, command))
            free(command);
        rs_cl_next.clReleaseEvent(event);
        command = next;
    }
}

/* Puts commands that were taken out back in front of any that came since. */
static void put_back(struct rs_cl_queue *queue, const struct rs_cl_backlog *taken,
                     enum rs_cl_effort effort)
{
    struct rs_cl_backlog *backlog = &queue->backlog;

    rs_cl_lock();
    bool released = __atomic_load_n(&queue->references, __ATOMIC_ACQUIRE) <= 0;
    if (taken->first && !released) {
        taken->last->next = backlog->first;
        if (!backlog->first)
            backlog->last = taken->last;
        backlog->first = taken->first;
        backlog->count += taken->count;
    }
    backlog->poll_at = backlog->count + POLL_EVERY;
    /* Doubling keeps the searches linear in all, however many commands are held up. */
    if (effort == RS_CL_SEARCH || backlog->search_at > 2 * backlog->poll_at)
        backlog->search_at = 2 * backlog->poll_at;
    rs_cl_unlock();
    if (released)
        leave_to_callbacks(taken->first);
}

void rs_cl_commands_collect(struct rs_cl_queue *queue, enum rs_cl_effort effort)
{
    if (!queue)
        return;
    rs_cl_lock();
    struct rs_cl_backlog taken = queue->backlog;
    queue->backlog.first = queue->backlog.last = NULL;
    queue->backlog.count = 0;
    rs_cl_unlock();
    if (!taken.first)
        return;

    if (taken.count >= taken.search_at)
        effort = RS_CL_SEARCH;
    for (struct rs_cl_command **link = &taken.first; *link;) {
        struct rs_cl_command *command = *link, *next = command->next;

        if (count_if_ended(command)) {
            *link = next;
            taken.count--;
        } else if (effort == RS_CL_SEARCH) {
            taken.last = command;
            link = &command->next;
        } else {
            break;
        }
    }
    put_back(queue, &taken, effort);
}

static void collect_at_exit(void)
{
    /* A signal handler or a callback that exits may have interrupted the runtime, or us. */
    if (rs_this_thread && rs_this_thread->inside & rs_cl_backend.bit)
        return;
    for (struct rs_cl_queue *queue = __atomic_load_n(&listed_queues, __ATOMIC_ACQUIRE); queue;
         queue = queue->backlog.next_listed)
        rs_cl_commands_collect(queue, RS_CL_SEARCH);
}

void rs_cl_commands_disown(void)
{
    for (struct rs_cl_queue *queue = listed_queues; queue; queue = queue->backlog.next_listed) {
        queue->backlog.first = queue->backlog.last = NULL;
        queue->backlog.count = 0;
    }
}

/* Whether it is time to poll. */
static bool append(struct rs_cl_queue *queue, struct rs_cl_command *command)
{
    struct rs_cl_backlog *backlog = &queue->backlog;

    rs_cl_lock();
    bool first_ever = !listed_queues;
    if (!backlog->listed) {
        backlog->listed = true;
        backlog->poll_at = POLL_EVERY;
        backlog->next_listed = listed_queues;
        __atomic_store_n(&listed_queues, queue, __ATOMIC_RELEASE);
    }
    *(backlog->last ? &backlog->last->next : &backlog->first) = command;
    backlog->last = command;
    bool due = ++backlog->count >= backlog->poll_at;
    rs_cl_unlock();
    /* This late, so that it runs before the handlers that take the runtime down. */
    if (first_ever)
        atexit(collect_at_exit);
    return due;
}

/* ---- Launching ---- */

cl_event *rs_cl_launch_begin(struct rs_cl_launch *launch, struct rs_function *function,
                             const void *caller, cl_command_queue queue, cl_event *event)
{
    *launch = (struct rs_cl_launch){.queue_handle = queue, .program_event = event};
    rs_cl_begin(&launch->call, function, caller);
    if (!launch->call.thread || !rs_recorder_settings.device_time)
        return event;
    launch->called_ns = rs_clock_host_ns();
    return event ? event : &launch->own_event;
}

bool rs_cl_launch_stop(struct rs_cl_launch *launch, cl_int status)
{
    if (launch->called_ns)
        launch->returned_ns = rs_clock_host_ns();
    if (!rs_cl_stop(&launch->call, status) || !launch->call.thread)
        return false;
    launch->queue = rs_cl_queue_get(launch->queue_handle);
    launch->device =
        launch->queue && launch->queue->device ? launch->queue->device->number : RS_REC_NONE;
    launch->name = launch->call.function->name_id;
    return true;
}

void rs_cl_launch_move(struct rs_cl_launch *launch, struct rs_transfer transfer)
{
    rs_traffic_add(&rs_cl_backend, launch->name, NULL, &transfer);
    if (launch->transfer.direction && launch->transfer.from_device != transfer.from_device)
        transfer.from_device = RS_REC_NONE;
    transfer.bytes += launch->transfer.bytes;
    launch->transfer = transfer;
}

static void follow(struct rs_cl_launch *launch)
{
    struct rs_cl_queue *queue = launch->queue;
    cl_event event = launch->program_event ? *launch->program_event : launch->own_event;

    presume_lost();
    if (queue && !queue->profiled)
        rs_backend_note(&rs_cl_backend, "profiling could not be turned on for an OpenCL queue, so "
                                        "its commands have no device time");
    struct rs_cl_command *command =
        event && queue && queue->profiled ? malloc(sizeof *command) : NULL;
    if (!command)
        return;
    if (launch->program_event)
        rs_cl_next.clRetainEvent(event);
    launch->own_event = NULL;
    *command = (struct rs_cl_command){
        .event = event,
        .queue = queue,
        .device = queue->device,
        .times = {launch->called_ns, launch->returned_ns},
        .geometry = launch->geometry,
        .record = {.measure = launch->measure,
                   .name = launch->name,
                   .device = launch->device,
                   .queue = queue->number,
                   .launch_ticks = launch->call.start_ticks,
                   .transfer = launch->transfer},
    };
    if (append(queue, command) || launch->blocking)
        rs_cl_commands_collect(queue, RS_CL_POLL);
}

void rs_cl_launch_end(struct rs_cl_launch *launch, cl_int status)
{
    if (status == CL_SUCCESS && launch->called_ns) {
        follow(launch);
        if (launch->own_event)
            rs_cl_next.clReleaseEvent(launch->own_event);
    }
    rs_cl_leave(&launch->call);
}
