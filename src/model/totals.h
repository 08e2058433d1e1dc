/* model/totals.h: totals by name, derived from events where the input states none. */
#ifndef RS_MODEL_TOTALS_H
#define RS_MODEL_TOTALS_H

#include "model/rank.h"

/* Adds an event to a row of the totals. `row_plus_one` is 0 until this has made that row. */
static inline void rs_totals_add(struct rs_rank *rank, size_t event, uint32_t *row_plus_one)
{
    const struct rs_events *events = &rank->events;

    if (*row_plus_one == 0) {
        struct rs_total empty = {events->kind[event], events->name[event], 0,          0,
                                 RS_UNKNOWN,          RS_UNKNOWN,          RS_UNKNOWN, RS_UNKNOWN};

        if (!RS_PUSH(&rank->totals, empty))
            return;
        *row_plus_one = (uint32_t)rank->totals.count;
    }

    struct rs_total *total = &rank->totals.items[*row_plus_one - 1];
    total->calls++;
    total->total_ns = rs_add(total->total_ns, events->dur_ns[event]);
    total->min_ns = rs_min(total->min_ns, events->dur_ns[event]);
    total->max_ns = rs_max(total->max_ns, events->dur_ns[event]);
    total->bytes = rs_add(total->bytes, events->bytes[event]);
}

/* Adds totals for each name that has events in a domain but no stated total there. */
void rs_totals_derive(struct rs_rank *rank);

#endif
