/* record/ze/queues.c: see queues.h. */
#include "record/ze/queues.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    POLL_EVERY = 32,
    DETAIL_BYTES = 160
};

/* One execution of a command. */
struct rs_ze_flight {
    struct rs_ze_flight *previous, *next;
    struct rs_ze_queue *queue;
    struct rs_ze_command command;
    struct rs_ze_moment submitted;
    uint64_t launch_ticks;
    bool is_contested; /* until it ends, its event may show another command's timestamps */
};

static struct rs_handles queues;
static struct rs_ze_queue *listed_queues;
static struct rs_ze_flight *spare_flights;
static uint32_t queue_count;

/* ---- Counting ---- */

static char *put_sizes(char *end, const uint32_t *sizes, const char *unknown)
{
    return end + (sizes[0] ? sprintf(end, "{%u,%u,%u}, ", sizes[0], sizes[1], sizes[2])
                           : sprintf(end, "{%s}, ", unknown));
}

/* NULL without -k. */
static const char *detail_of(const struct rs_ze_command *command, const struct rs_ze_queue *queue,
                             char text[static DETAIL_BYTES])
{
    const struct rs_ze_geometry *geometry = &command->geometry;
    char *end = text;

    if (!rs_recorder_settings.details || !queue)
        return NULL;
    if (geometry->simd_width)
        end += sprintf(end, "SIMD%u, ", geometry->simd_width);
    if (geometry->is_kernel)
        end = put_sizes(put_sizes(end, geometry->groups, "indirect"), geometry->group_size, "auto");
    sprintf(end, "{ordinal: %u, index: %u}", queue->ordinal, queue->index);
    return text;
}

static void forget(struct rs_ze_flight *flight)
{
    struct rs_ze_queue *queue = flight->queue;

    *(flight->previous ? &flight->previous->next : &queue->first) = flight->next;
    *(flight->next ? &flight->next->previous : &queue->last) = flight->previous;
    queue->count--;
    flight->command.event->flight = NULL;
    flight->next = spare_flights;
    spare_flights = flight;
}

/* In an in-order list the device itself may wait on a command's event, and would hang if that were
 * reset too soon. So ours is used again only after a further command has ended. */
static void rest(struct rs_ze_queue *queue, struct rs_ze_event *event, int64_t submitted_ns)
{
    if (queue->resting && submitted_ns < queue->resting_ns) {
        rs_ze_event_give_back(event);
        return;
    }
    rs_ze_event_give_back(queue->resting);
    queue->resting = event;
    queue->resting_ns = submitted_ns;
}

static bool read_stamps(const struct rs_ze_event *event, ze_kernel_timestamp_data_t *stamps)
{
    ze_kernel_timestamp_result_t result = {0};
    ze_result_t status = RS_REAL(zeEventQueryKernelTimestamp)(rs_ze_event_handle(event), &result);

    if (status != ZE_RESULT_SUCCESS && status != ZE_RESULT_NOT_READY)
        rs_ze_stop_timing("the driver gave no kernel timestamps");
    *stamps = result.global;
    return status == ZE_RESULT_SUCCESS;
}

/* The error in a reading of the clocks must not make neighbours overlap. */
static void keep_order(struct rs_ze_queue *queue, ze_kernel_timestamp_data_t stamps,
                       bool is_aligned, struct rs_device_command *record)
{
    uint64_t mask = queue->device->kernel_mask;
    bool follows = ((stamps.kernelStart - queue->last_end_ticks) & mask) < mask / 2;
    int64_t overlap_ns = queue->last_end_ns - record->start_ns;

    if (follows && overlap_ns > 0 && (!is_aligned || overlap_ns < RS_ZE_SLACK_NS))
        record->start_ns = queue->last_end_ns;
    queue->last_end_ticks = stamps.kernelEnd;
    queue->last_end_ns = record->start_ns + record->duration_ns;
}

/* An event that was not reset is still signalled from last time; only new timestamps tell. */
static bool count_if_ended(struct rs_ze_flight *flight)
{
    const struct rs_ze_command *command = &flight->command;
    struct rs_ze_queue *queue = flight->queue;
    struct rs_ze_event *event = command->event;
    struct rs_device_command record = {.measure = command->measure,
                                       .name = command->name,
                                       .device = queue->device->number,
                                       .queue = queue->number,
                                       .launch_ticks = flight->launch_ticks,
                                       .transfer = command->transfer};
    ze_kernel_timestamp_data_t stamps;
    char detail[DETAIL_BYTES];

    if (!read_stamps(event, &stamps) || stamps.kernelStart == event->stale.kernelStart ||
        stamps.kernelEnd == event->stale.kernelEnd ||
        !rs_ze_device_times(queue->device, flight->submitted, stamps, &record))
        return false;
    event->stale = stamps;
    keep_order(queue, stamps, flight->submitted.has_ticks, &record);
    record.detail = detail_of(command, queue, detail);
    rs_shim_count_command(&record);
    if (event->is_own && command->runs_once)
        rest(queue, event, flight->submitted.host_ns);
    forget(flight);
    return true;
}

/* ---- Collecting ---- */

static bool count_if_surely_ended(struct rs_ze_flight *flight)
{
    return !flight->is_contested && count_if_ended(flight);
}

static void poll_queue(struct rs_ze_queue *queue)
{
    while (queue->first && count_if_surely_ended(queue->first))
        continue;
    queue->poll_at = queue->count + POLL_EVERY;
    if (queue->search_at > 2 * queue->poll_at)
        queue->search_at = 2 * queue->poll_at;
}

/* Looks at every command, and gives up those from before `ended_ns` that have no time. */
static void search_queue(struct rs_ze_queue *queue, int64_t ended_ns)
{
    for (struct rs_ze_flight *flight = queue->first, *next; flight; flight = next) {
        next = flight->next;
        if (flight->submitted.host_ns >= ended_ns)
            count_if_surely_ended(flight);
        else if (!count_if_ended(flight))
            forget(flight);
    }
    queue->poll_at = queue->count + POLL_EVERY;
    /* Doubling keeps the searches linear in all, however many commands are held up. */
    queue->search_at = 2 * queue->poll_at;
}

void rs_ze_queue_poll_if_due(struct rs_ze_queue *queue)
{
    if (queue && queue->count >= queue->search_at)
        search_queue(queue, 0);
    else if (queue && (queue->is_synchronous || queue->count >= queue->poll_at))
        poll_queue(queue);
}

void rs_ze_queues_poll(void)
{
    rs_shim_lock();
    for (struct rs_ze_queue *queue = listed_queues; queue; queue = queue->next_listed)
        poll_queue(queue);
    rs_shim_unlock();
}

/* The rest stay: the program's destructors may yet wait for them. */
static void collect_at_exit(void)
{
    rs_shim_lock();
    for (struct rs_ze_queue *queue = listed_queues; queue; queue = queue->next_listed) {
        for (struct rs_ze_flight *flight = queue->first, *next; flight; flight = next) {
            next = flight->next;
            count_if_ended(flight);
        }
    }
    rs_shim_unlock();
}

void rs_ze_queue_drained(const void *handle, int64_t since_ns)
{
    rs_shim_lock();
    struct rs_ze_queue *queue = rs_ze_queue_find(handle);
    if (queue)
        search_queue(queue, since_ns);
    rs_shim_unlock();
}

void rs_ze_queue_destroying(const void *handle)
{
    rs_ze_queue_drained(handle, INT64_MAX);
}

void rs_ze_queues_disown(void)
{
    for (struct rs_ze_queue *queue = listed_queues; queue; queue = queue->next_listed)
        while (queue->first)
            forget(queue->first);
}

/* ---- What the program does with its events ---- */

static void read_event(struct rs_ze_event *event)
{
    if (event && event->flight)
        count_if_ended(event->flight);
}

void rs_ze_event_settle(struct rs_ze_event *event)
{
    read_event(event);
    if (event && event->flight)
        forget(event->flight);
}

void rs_ze_event_seen(ze_event_handle_t handle)
{
    struct rs_ze_event *event = rs_ze_event_find(handle);

    if (!event || !__atomic_load_n(&event->flight, __ATOMIC_RELAXED))
        return;
    rs_shim_lock();
    if (event->flight)
        poll_queue(event->flight->queue);
    read_event(event);
    rs_shim_unlock();
}

static void lose_contents(ze_event_handle_t handle, bool is_signalled, bool is_destroyed)
{
    struct rs_ze_event *event = rs_ze_event_find(handle);

    if (!event)
        return;
    rs_shim_lock();
    rs_ze_event_settle(event);
    event->stale = RS_ZE_NO_STAMPS;
    event->overrun = is_signalled;
    event->has_stamps &= !is_destroyed;
    rs_shim_unlock();
}

void rs_ze_event_resetting(ze_event_handle_t handle)
{
    lose_contents(handle, false, false);
}

void rs_ze_event_signalling(ze_event_handle_t handle)
{
    lose_contents(handle, true, false);
}

void rs_ze_event_destroying(ze_event_handle_t handle)
{
    lose_contents(handle, false, true);
}

void rs_ze_owner_destroying(const void *owner)
{
    rs_shim_lock();
    for (struct rs_ze_queue *queue = listed_queues; queue; queue = queue->next_listed) {
        for (struct rs_ze_flight *flight = queue->first, *next; flight; flight = next) {
            struct rs_ze_event *event = flight->command.event;

            next = flight->next;
            if (event->context == owner || event->pool == owner)
                rs_ze_event_settle(event);
        }
    }
    rs_ze_events_destroy((ze_context_handle_t)owner);
    rs_shim_unlock();
}

/* ---- Submitting ---- */

struct rs_ze_queue *rs_ze_queue_find(const void *handle)
{
    struct rs_ze_queue *queue = rs_handles_find(&queues, handle);

    return queue && queue->device ? queue : NULL;
}

void rs_ze_queue_add(const void *handle, ze_device_handle_t device,
                     const ze_command_queue_desc_t *description)
{
    struct rs_ze_queue *queue = rs_handles_add(&queues, handle, sizeof *queue);

    if (!queue)
        return;
    rs_shim_lock();
    while (queue->first)
        forget(queue->first);
    rs_ze_event_give_back(queue->resting);
    queue->resting = NULL;
    queue->last_end_ns = 0;
    queue->device = rs_ze_device_get(device);
    queue->number = queue_count++;
    queue->ordinal = description->ordinal;
    queue->index = description->index;
    queue->is_synchronous = description->mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS;
    queue->poll_at = POLL_EVERY;
    queue->search_at = 2 * queue->poll_at;
    if (!queue->listed) {
        queue->listed = true;
        queue->next_listed = listed_queues;
        listed_queues = queue;
    }
    rs_shim_unlock();
    rs_shim_at_exit(collect_at_exit);
}

static void follow(struct rs_ze_queue *queue, const struct rs_ze_command *command,
                   struct rs_ze_submission submission)
{
    const struct rs_ze_event *event = command->event;
    bool is_contested = event->overrun && !event->is_own && !event->is_counter_based;
    struct rs_ze_flight *flight = spare_flights;

    if (flight)
        spare_flights = flight->next;
    else
        flight = malloc(sizeof *flight);
    if (!flight)
        return;
    *flight = (struct rs_ze_flight){queue->last,
                                    NULL,
                                    queue,
                                    *command,
                                    rs_ze_device_moment(queue->device, submission.called_ns),
                                    submission.launch_ticks,
                                    is_contested};
    *(queue->last ? &queue->last->next : &queue->first) = flight;
    queue->last = command->event->flight = flight;
    queue->count++;
}

void rs_ze_event_prepare(struct rs_ze_event *event, bool is_repeat)
{
    if (event && event->flight && (is_repeat || !event->flight->is_contested))
        count_if_ended(event->flight);
    /* It may hold the timestamps of a command that was given up. */
    if (event && !event->flight && event->overrun && event->has_stamps &&
        !read_stamps(event, &event->stale))
        event->stale = RS_ZE_NO_STAMPS;
}

void rs_ze_queue_submit(struct rs_ze_queue *queue, const struct rs_ze_command *command,
                        struct rs_ze_submission submission)
{
    struct rs_ze_event *event = command->event;
    char detail[DETAIL_BYTES];

    if (command->transfer.direction)
        rs_traffic_add(&rs_shim.backend, command->name, detail_of(command, queue, detail),
                       &command->transfer);
    /* An event holds one pair of timestamps, and it is too late to tell whose they are now. */
    if (event && (event->flight || !command->measure))
        event->overrun = true;
    if (event && event->flight)
        forget(event->flight);
    if (!command->measure || !rs_recorder_settings.device_time)
        return;
    rs_shim_presume_lost();
    if (queue && event && event->has_stamps && queue->device->tick_ns > 0 && rs_ze_is_timing())
        follow(queue, command, submission);
    else if (queue && queue->device->tick_ns <= 0)
        rs_ze_stop_timing("the driver does not say how fast a device's timer runs");
}
