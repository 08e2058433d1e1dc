/* The devices of the test double of a Level Zero driver. They work in real time, at 19.2 MHz. Their
 * kernel timestamps have 32 bits, or $ZE_DOUBLE_BITS, and wrap 15 ms after their first use. */
#ifndef DEVICE_DOUBLE_H
#define DEVICE_DOUBLE_H

#include "scenario.h"

#include <level_zero/ze_ddi.h>
#include <stdbool.h>

enum {
    TICKS_A_SECOND = 19200000,
    TICKS_IN_5_US = 96
};

struct _ze_event_handle_t {
    ze_event_pool_flags_t flags;
    bool is_signalled, is_destroyed, is_counter_based;
    int awaited_signals;
    uint64_t start, end;
};

struct operation {
    struct operation *next;
    uint64_t ticks, submitted;
    ze_event_handle_t wait, signal, reset;
};

struct _ze_command_queue_handle_t {
    struct _ze_command_queue_handle_t *next_busy;
    struct operation *first, *last;
    uint64_t free_at;
};

uint32_t timestamp_bits(void);
uint64_t ticks_at(int64_t host_ns);

/* Everything below needs the lock. Taking it lets the devices catch up with the clock. */
void lock_devices(void);
void unlock_devices(void);
void submit(ze_command_queue_handle_t queue, struct operation operation);

#endif
