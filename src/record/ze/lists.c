/* record/ze/lists.c: see lists.h. */
#include "record/ze/lists.h"

#include <stdlib.h>

struct rs_ze_list {
    struct rs_handle_entry entry;
    bool is_live;
    ze_context_handle_t context;
    int32_t device;
    struct rs_ze_queue *queue; /* NULL for a regular list */
    bool shares_events;        /* with a clone, which may outlive it */
    struct rs_ze_command *commands;
    size_t count, capacity;
};

static struct rs_handles lists;

static struct rs_ze_list *find(ze_command_list_handle_t handle)
{
    struct rs_ze_list *list = rs_handles_find(&lists, handle);

    return list && list->is_live ? list : NULL;
}

static void keep(struct rs_ze_list *list, const struct rs_ze_command *command)
{
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 4;
        struct rs_ze_command *moved = reallocarray(list->commands, capacity, sizeof *moved);

        if (!moved) {
            rs_shim_note("memory ran out, so some Level Zero commands are not counted");
            return;
        }
        list->commands = moved;
        list->capacity = capacity;
    }
    list->commands[list->count++] = *command;
}

/* ---- The life of a list ---- */

void rs_ze_list_add(ze_command_list_handle_t handle, ze_context_handle_t context,
                    ze_device_handle_t device, const ze_command_queue_desc_t *queue)
{
    struct rs_ze_list *list = rs_handles_add(&lists, handle, sizeof *list);

    if (!list)
        return;
    if (queue)
        rs_ze_queue_add(handle, device, queue);
    list->context = context;
    list->device = rs_ze_device_number(device);
    list->queue = queue ? rs_ze_queue_find(handle) : NULL;
    list->shares_events = false;
    list->count = 0;
    list->is_live = !queue || list->queue;
}

void rs_ze_list_emptying(ze_command_list_handle_t handle)
{
    struct rs_ze_list *list = find(handle);

    if (!list)
        return;
    rs_shim_lock();
    for (size_t i = 0; i < list->count; i++) {
        struct rs_ze_event *event = list->commands[i].event;

        if (event && event->is_own && !list->shares_events) {
            rs_ze_event_settle(event);
            rs_ze_event_give_back(event);
        }
    }
    list->count = 0;
    list->shares_events = false;
    rs_shim_unlock();
}

void rs_ze_list_destroying(ze_command_list_handle_t handle)
{
    struct rs_ze_list *list = find(handle);

    if (!list)
        return;
    if (list->queue)
        rs_ze_queue_destroying(handle);
    rs_ze_list_emptying(handle);
    free(list->commands);
    list->commands = NULL;
    list->capacity = 0;
    list->is_live = false;
}

void rs_ze_list_cloned(ze_command_list_handle_t handle, ze_command_list_handle_t original_handle)
{
    struct rs_ze_list *original = find(original_handle);
    struct rs_ze_list *list = original ? rs_handles_add(&lists, handle, sizeof *list) : NULL;

    if (!list)
        return;
    rs_shim_lock();
    list->context = original->context;
    list->device = original->device;
    list->queue = NULL;
    list->count = 0;
    list->is_live = list->shares_events = original->shares_events = true;
    for (size_t i = 0; i < original->count; i++)
        keep(list, &original->commands[i]);
    rs_shim_unlock();
}

/* ---- Appending ---- */

ze_event_handle_t rs_ze_append_begin(struct rs_ze_append *append, ze_command_list_handle_t handle,
                                     enum rs_rec_measure measure, ze_event_handle_t signal)
{
    struct rs_ze_list *list = find(handle);
    struct rs_ze_event *event = rs_ze_event_find(signal);

    *append = (struct rs_ze_append){
        list, .device = list ? list->device : RS_REC_NONE,
        .command = {measure, .runs_once = list && list->queue, .event = event}};
    if (!list || !rs_ze_is_timing())
        return signal;
    if (measure && signal && !(event && event->has_stamps))
        rs_shim_note("Level Zero commands that signal an event which is shared between processes, "
                     "or made in a way that was not seen, have no device time");
    if (measure && !signal) {
        rs_shim_lock();
        event = append->command.event = rs_ze_event_take(list->context);
        rs_shim_unlock();
        if (event)
            signal = rs_ze_event_handle(event);
        else
            rs_ze_stop_timing("the driver gave no event with timestamps");
    } else if (event && list->queue) {
        rs_shim_lock();
        rs_ze_event_prepare(event, false);
        rs_shim_unlock();
    }
    if (measure && list->queue)
        append->called_ns = rs_clock_host_ns();
    return signal;
}

bool rs_ze_append_undo(struct rs_ze_append *append, ze_event_handle_t *signal)
{
    struct rs_ze_event *event = append->command.event;

    if (!event || !event->is_own)
        return false;
    rs_shim_lock();
    rs_ze_event_give_back(event);
    rs_shim_unlock();
    append->command.event = NULL;
    append->was_refused = true;
    *signal = NULL;
    return true;
}

static void note_unknown_list(void)
{
    rs_shim_note("a Level Zero command list was made in a way that was not seen, so its commands "
                 "have no device time, and their bytes may be missing");
}

void rs_ze_append_end(struct rs_ze_append *append, const struct rs_call *call)
{
    struct rs_ze_list *list = append->list;
    const struct rs_ze_command *command = &append->command;

    if (append->was_refused)
        rs_ze_stop_timing("the driver refused a command with an added event");
    if (!command->transfer.direction &&
        (!rs_recorder_settings.device_time || (!command->measure && !command->event)))
        return;
    if (!list) {
        note_unknown_list();
    } else if (!list->queue) {
        keep(list, command);
    } else {
        rs_shim_lock();
        rs_ze_queue_submit(list->queue, command,
                           (struct rs_ze_submission){append->called_ns, call->start_ticks});
        rs_ze_queue_poll_if_due(list->queue);
        rs_shim_unlock();
    }
}

/* ---- Executing ---- */

int64_t rs_ze_execute_begin(uint32_t count, const ze_command_list_handle_t *handles)
{
    rs_shim_lock();
    for (uint32_t i = 0; handles && i < count; i++) {
        const struct rs_ze_list *list = find(handles[i]);

        for (size_t j = 0; list && j < list->count; j++)
            rs_ze_event_prepare(list->commands[j].event, true);
    }
    rs_shim_unlock();
    return rs_clock_host_ns();
}

void rs_ze_execute_end(const void *handle, uint32_t count, const ze_command_list_handle_t *handles,
                       struct rs_ze_submission submission)
{
    rs_shim_lock();
    struct rs_ze_queue *queue = rs_ze_queue_find(handle);
    for (uint32_t i = 0; i < count; i++) {
        const struct rs_ze_list *list = find(handles[i]);

        if (!list)
            note_unknown_list();
        for (size_t j = 0; list && j < list->count; j++)
            rs_ze_queue_submit(queue, &list->commands[j], submission);
    }
    rs_ze_queue_poll_if_due(queue);
    rs_shim_unlock();
}
