/* record/ze/events.h: the events from which a command's timestamps are read.
 *
 * A command signals one event at most. If the program gives it one, that must keep timestamps, so
 * its pool is made to. If not, the command gets one of ours. */
#ifndef RS_RECORD_ZE_EVENTS_H
#define RS_RECORD_ZE_EVENTS_H

#include "record/ze/runtime.h"

struct rs_ze_event {
    struct rs_handle_entry entry;
    const void *context, *pool;
    bool is_own;
    bool is_counter_based;            /* it stands for its latest command, and needs no reset */
    bool has_stamps;                  /* false too once it is destroyed */
    ze_kernel_timestamp_data_t stale; /* what it held when last read, unless reset since */
    bool overrun;                /* a command whose time we do not read may have signalled it */
    struct rs_ze_flight *flight; /* the submitted command that will signal it */
    struct rs_ze_event *next_spare;
};

#define RS_ZE_NO_STAMPS ((ze_kernel_timestamp_data_t){UINT64_MAX, UINT64_MAX})

/* Whether commands are to be timed. The first call of ours that the driver refuses ends that. */
bool rs_ze_is_timing(void);
void rs_ze_stop_timing(const char *cause);

/* ---- The program's pools and events. These need no lock. ---- */

/* What to ask the driver for: `asked` itself, or `changed` after filling that in. */
const ze_event_pool_desc_t *rs_ze_pool_with_stamps(const ze_event_pool_desc_t *asked,
                                                   ze_event_pool_desc_t *changed);

/* Both descriptions are NULL for another process's pool. */
void rs_ze_pool_add(ze_event_pool_handle_t handle, ze_context_handle_t context,
                    const ze_event_pool_desc_t *asked, const ze_event_pool_desc_t *made);

/* Takes out the flags that the program did not ask for. */
void rs_ze_pool_hide_flags(ze_event_pool_handle_t handle, ze_event_pool_flags_t *flags);

void rs_ze_event_add(ze_event_handle_t handle, ze_event_pool_handle_t pool);

/* The same for a counter-based event without a pool, whose description older headers lack. */
struct rs_ze_counter_description {
    ze_structure_type_t type;
    const void *next;
    uint32_t flags, signal_scope, wait_scope;
};

const void *rs_ze_counter_with_stamps(const void *asked, struct rs_ze_counter_description *changed);
void rs_ze_counter_add(ze_event_handle_t handle, ze_context_handle_t context, const void *made);

/* Replaces the address of a driver's extension with its wrapper, if it has one. */
void rs_ze_wrap_extension(const char *name, void **address);

/* NULL for an event that we did not see made. */
struct rs_ze_event *rs_ze_event_find(ze_event_handle_t handle);

/* ---- Our own events. Call these under the lock. ---- */

/* One that is not signalled, or NULL if the driver gives none. */
struct rs_ze_event *rs_ze_event_take(ze_context_handle_t context);

/* The device must be done with it. Accepts NULL, and ignores the program's events. */
void rs_ze_event_give_back(struct rs_ze_event *event);

void rs_ze_events_destroy(ze_context_handle_t context);

static inline ze_event_handle_t rs_ze_event_handle(const struct rs_ze_event *event)
{
    return (ze_event_handle_t)event->entry.handle;
}

#endif
