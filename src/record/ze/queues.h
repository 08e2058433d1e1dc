/* record/ze/queues.h: follows commands from their submission to their timestamps. Nothing here ever
 * waits for the device. */
#ifndef RS_RECORD_ZE_QUEUES_H
#define RS_RECORD_ZE_QUEUES_H

#include "record/ze/devices.h"
#include "record/ze/events.h"

struct rs_ze_geometry {
    bool is_kernel;
    uint32_t simd_width; /* here and below, 0 is unknown */
    uint32_t groups[3], group_size[3];
};

/* What was appended to a command list. */
struct rs_ze_command {
    enum rs_rec_measure measure; /* 0: it is not timed */
    uint32_t name;
    struct rs_transfer transfer;
    struct rs_ze_geometry geometry;
    bool runs_once;            /* it is on an immediate list */
    struct rs_ze_event *event; /* the one that it signals or resets, if known */
};

/* A command queue, or the one within an immediate command list. */
struct rs_ze_queue {
    struct rs_handle_entry entry;
    struct rs_ze_device *device;
    uint32_t number, ordinal, index;
    bool is_synchronous;
    struct rs_ze_flight *first, *last;
    size_t count, poll_at, search_at;
    struct rs_ze_event *resting; /* ours, of the latest command that was seen to end */
    int64_t resting_ns;          /* when that was submitted */
    uint64_t last_end_ticks;     /* of the latest command that was counted */
    int64_t last_end_ns;
    bool listed;
    struct rs_ze_queue *next_listed;
};

/* The call that submits commands. */
struct rs_ze_submission {
    int64_t called_ns;
    uint64_t launch_ticks;
};

/* ---- Call these under the lock ---- */

/* NULL if we did not see it made. */
struct rs_ze_queue *rs_ze_queue_find(const void *handle);

/* Call this before a command that signals or resets `event` is submitted. `is_repeat`: it is on a
 * regular list, whose previous execution has normally ended. Accepts NULL. */
void rs_ze_event_prepare(struct rs_ze_event *event, bool is_repeat);

void rs_ze_queue_submit(struct rs_ze_queue *queue, const struct rs_ze_command *command,
                        struct rs_ze_submission submission);

/* Ends a submission. Both take NULL for a queue that we do not know. */
void rs_ze_queue_poll_if_due(struct rs_ze_queue *queue);

/* Counts the command that signals `event` if it has ended, and gives it up otherwise. */
void rs_ze_event_settle(struct rs_ze_event *event);

/* ---- These take the lock ---- */

void rs_ze_queue_add(const void *handle, ze_device_handle_t device,
                     const ze_command_queue_desc_t *description);
void rs_ze_queue_destroying(const void *handle);

/* All that was submitted to the queue before `since_ns` has ended. */
void rs_ze_queue_drained(const void *handle, int64_t since_ns);

/* The program has seen the event signalled. */
void rs_ze_event_seen(ze_event_handle_t handle);

void rs_ze_event_resetting(ze_event_handle_t handle);
void rs_ze_event_signalling(ze_event_handle_t handle);
void rs_ze_event_destroying(ze_event_handle_t handle);

/* For a context or an event pool. */
void rs_ze_owner_destroying(const void *owner);

void rs_ze_queues_poll(void);

/* In a forked child: the commands in flight are the parent's. */
void rs_ze_queues_disown(void);

#endif
