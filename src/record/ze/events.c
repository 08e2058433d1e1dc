/* record/ze/events.c: see events.h. */
#include "record/ze/events.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    BLOCK_EVENTS = 128,
    MAPPED_TIMESTAMP = 1 << 3, /* from version 1.6; it excludes the plain flag */
    STAMP_FLAGS = ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP | MAPPED_TIMESTAMP,
    COUNTER_BASED_POOL = 0x20014, /* the type of a chained description */
    COUNTER_HOST_VISIBLE = 1 << 2,
    COUNTER_IPC = 1 << 3,
    COUNTER_STAMP = 1 << 4,
    COUNTER_STAMPS = COUNTER_STAMP | 1 << 5,
};

struct pool {
    struct rs_handle_entry entry;
    const void *context;
    ze_event_pool_flags_t asked, made;
    bool is_counter_based;
};

/* A pool of ours. It is never freed, since a leaked command list may still point into it. */
struct block {
    struct block *next;
    ze_event_pool_handle_t pool;
    uint32_t used;
    struct rs_ze_event events[BLOCK_EVENTS];
};

struct context {
    struct rs_handle_entry entry;
    struct block *blocks;
    struct rs_ze_event *spares;
};

static struct rs_handles pools, events, contexts;
static bool timing_stopped;

bool rs_ze_is_timing(void)
{
    return rs_recorder_settings.device_time && !__atomic_load_n(&timing_stopped, __ATOMIC_RELAXED);
}

void rs_ze_stop_timing(const char *cause)
{
    char text[200];

    if (__atomic_exchange_n(&timing_stopped, true, __ATOMIC_RELAXED))
        return;
    snprintf(text, sizeof text, "%s, so later Level Zero commands have no device time", cause);
    rs_shim_note(text);
}

/* ---- The program's ---- */

const ze_event_pool_desc_t *rs_ze_pool_with_stamps(const ze_event_pool_desc_t *asked,
                                                   ze_event_pool_desc_t *changed)
{
    /* Drivers may refuse timestamps on events that other processes share. */
    if (!asked || !rs_ze_is_timing() || asked->flags & ZE_EVENT_POOL_FLAG_IPC)
        return asked;
    *changed = *asked;
    changed->flags |= ZE_EVENT_POOL_FLAG_HOST_VISIBLE;
    if (!(asked->flags & STAMP_FLAGS))
        changed->flags |= ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;
    return changed->flags == asked->flags ? asked : changed;
}

void rs_ze_pool_add(ze_event_pool_handle_t handle, ze_context_handle_t context,
                    const ze_event_pool_desc_t *asked, const ze_event_pool_desc_t *made)
{
    struct pool *pool = rs_handles_add(&pools, handle, sizeof *pool);

    if (!pool)
        return;
    pool->context = context;
    pool->asked = asked ? asked->flags : 0;
    pool->made = made ? made->flags : 0;
    pool->is_counter_based = false;
    for (const ze_base_desc_t *more = asked ? asked->pNext : NULL; more; more = more->pNext)
        pool->is_counter_based |= (int)more->stype == COUNTER_BASED_POOL;
}

void rs_ze_pool_hide_flags(ze_event_pool_handle_t handle, ze_event_pool_flags_t *flags)
{
    const struct pool *pool = rs_handles_find(&pools, handle);

    if (pool)
        *flags &= ~(pool->made & ~pool->asked);
}

static void add_event(ze_event_handle_t handle, const void *context, const void *pool,
                      bool has_stamps, bool is_counter_based)
{
    struct rs_ze_event *event = rs_handles_add(&events, handle, sizeof *event);

    if (!event)
        return;
    event->context = context;
    event->pool = pool;
    event->has_stamps = has_stamps;
    event->is_counter_based = is_counter_based;
    event->stale = RS_ZE_NO_STAMPS;
    event->overrun = false;
}

void rs_ze_event_add(ze_event_handle_t handle, ze_event_pool_handle_t pool_handle)
{
    const struct pool *pool = rs_handles_find(&pools, pool_handle);

    add_event(handle, pool ? pool->context : NULL, pool_handle,
              pool && pool->made & STAMP_FLAGS && pool->made & ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
              pool && pool->is_counter_based);
}

/* A chained description gives the event storage of the program's, with no room for timestamps. */
const void *rs_ze_counter_with_stamps(const void *asked, struct rs_ze_counter_description *changed)
{
    if (!asked || !rs_ze_is_timing())
        return asked;
    memcpy(changed, asked, sizeof *changed);
    if (changed->next || changed->flags & COUNTER_IPC)
        return asked;
    changed->flags |= COUNTER_HOST_VISIBLE | (changed->flags & COUNTER_STAMPS ? 0 : COUNTER_STAMP);
    return changed;
}

void rs_ze_counter_add(ze_event_handle_t handle, ze_context_handle_t context, const void *made)
{
    struct rs_ze_counter_description description = {0};

    if (made)
        memcpy(&description, made, sizeof description);
    add_event(handle, context, NULL,
              description.flags & COUNTER_STAMPS && description.flags & COUNTER_HOST_VISIBLE, true);
}

/* The wrapper leads to one driver only. */
void rs_ze_wrap_extension(const char *name, void **address)
{
    struct rs_shim_function *function = &rs_shim_zexCounterBasedEventCreate2;
    void *known = NULL;

    if (*address && strcmp(name, function->replaced.symbol) == 0 &&
        (__atomic_compare_exchange_n(&function->replaced.real, &known, *address, false,
                                     __ATOMIC_RELEASE, __ATOMIC_RELAXED) ||
         known == *address))
        *address = function->replaced.wrapper;
}

struct rs_ze_event *rs_ze_event_find(ze_event_handle_t handle)
{
    return handle ? rs_handles_find(&events, handle) : NULL;
}

/* ---- Ours ---- */

static bool add_block(struct context *context, ze_context_handle_t handle)
{
    static const ze_event_pool_desc_t wanted = {
        ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL,
        ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP, BLOCK_EVENTS};
    struct block *block = calloc(1, sizeof *block);

    if (!block || RS_REAL(zeEventPoolCreate)(handle, &wanted, 0, NULL, &block->pool)) {
        free(block);
        return false;
    }
    block->next = context->blocks;
    context->blocks = block;
    return true;
}

static struct rs_ze_event *make_event(struct context *context, ze_context_handle_t handle)
{
    if ((!context->blocks || context->blocks->used == BLOCK_EVENTS) && !add_block(context, handle))
        return NULL;

    struct block *block = context->blocks;
    ze_event_desc_t wanted = {ZE_STRUCTURE_TYPE_EVENT_DESC, NULL, block->used,
                              ZE_EVENT_SCOPE_FLAG_HOST, ZE_EVENT_SCOPE_FLAG_HOST};
    ze_event_handle_t made;
    if (RS_REAL(zeEventCreate)(block->pool, &wanted, &made))
        return NULL;
    block->events[block->used] = (struct rs_ze_event){
        {made}, handle, block->pool, .is_own = true, .has_stamps = true, .stale = RS_ZE_NO_STAMPS};
    return &block->events[block->used++];
}

struct rs_ze_event *rs_ze_event_take(ze_context_handle_t handle)
{
    struct context *context = rs_handles_add(&contexts, handle, sizeof *context);

    if (!context)
        return NULL;
    struct rs_ze_event *event = context->spares;
    if (!event)
        return make_event(context, handle);
    context->spares = event->next_spare;
    event->stale = RS_ZE_NO_STAMPS;
    event->overrun = false;
    return RS_REAL(zeEventHostReset)(rs_ze_event_handle(event)) ? NULL : event;
}

void rs_ze_event_give_back(struct rs_ze_event *event)
{
    struct context *context = event && event->is_own && event->has_stamps
                                  ? rs_handles_find(&contexts, event->context)
                                  : NULL;

    if (context) {
        event->next_spare = context->spares;
        context->spares = event;
    }
}

void rs_ze_events_destroy(ze_context_handle_t handle)
{
    struct context *context = rs_handles_find(&contexts, handle);

    if (!context)
        return;
    for (struct block *block = context->blocks; block; block = block->next) {
        for (uint32_t i = 0; i < block->used; i++) {
            block->events[i].has_stamps = false;
            RS_REAL(zeEventDestroy)(rs_ze_event_handle(&block->events[i]));
        }
        RS_REAL(zeEventPoolDestroy)(block->pool);
    }
    context->blocks = NULL;
    context->spares = NULL;
}
