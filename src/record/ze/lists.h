/* record/ze/lists.h: command lists. An immediate one submits each command as it is appended; a
 * regular one keeps them, and they count each time that it is executed. */
#ifndef RS_RECORD_ZE_LISTS_H
#define RS_RECORD_ZE_LISTS_H

#include "record/ze/queues.h"

/* A call that appends a command, on the wrapper's stack. */
struct rs_ze_append {
    struct rs_ze_list *list; /* NULL if we did not see it made */
    int64_t called_ns;
    bool was_refused;
    int32_t device;
    struct rs_ze_command command; /* for the wrapper to describe, once the call has succeeded */
};

/* `queue` describes an immediate list, and is NULL for a regular one. */
void rs_ze_list_add(ze_command_list_handle_t handle, ze_context_handle_t context,
                    ze_device_handle_t device, const ze_command_queue_desc_t *queue);

/* Before it is reset, or destroyed. */
void rs_ze_list_emptying(ze_command_list_handle_t handle);
void rs_ze_list_destroying(ze_command_list_handle_t handle);

void rs_ze_list_cloned(ze_command_list_handle_t handle, ze_command_list_handle_t original);

/* Returns the event to pass on in place of `signal`. `measure` is 0 for what is not to be timed. */
ze_event_handle_t rs_ze_append_begin(struct rs_ze_append *append, ze_command_list_handle_t list,
                                     enum rs_rec_measure measure, ze_event_handle_t signal);

/* After a failure: if the command had an event of ours, takes that away and returns true. */
bool rs_ze_append_undo(struct rs_ze_append *append, ze_event_handle_t *signal);

/* After a success. */
void rs_ze_append_end(struct rs_ze_append *append, const struct rs_call *call);

/* Around a call that executes regular lists on `queue`: a command queue, or an immediate list. The
 * first returns the time. */
int64_t rs_ze_execute_begin(uint32_t count, const ze_command_list_handle_t *handles);
void rs_ze_execute_end(const void *queue, uint32_t count, const ze_command_list_handle_t *handles,
                       struct rs_ze_submission submission);

#endif
