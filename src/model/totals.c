/* model/totals.c: sums events by kind and name. */
#include "model/totals.h"

void rs_totals_derive(struct rs_rank *rank)
{
    const struct rs_events *events = &rank->events;
    const uint32_t stated = UINT32_MAX;
    /* For each name and domain, its row in the totals, plus one; or `stated`. */
    uint32_t(*rows)[RS_DOMAIN_NONE] = calloc(rs_strings_limit(&rank->strings), sizeof *rows);

    rank->failed |= !rows;
    for (size_t i = 0; rows && i < rank->totals.count; i++)
        if (rs_kind_domain(rank->totals.items[i].kind) != RS_DOMAIN_NONE)
            rows[rank->totals.items[i].name][rs_kind_domain(rank->totals.items[i].kind)] = stated;
    for (size_t i = 0; rows && i < events->count; i++) {
        enum rs_domain domain = rs_kind_domain(events->kind[i]);

        if (domain == RS_DOMAIN_NONE || rows[events->name[i]][domain] == stated)
            continue;

        uint32_t *row = &rows[events->name[i]][domain];
        if (*row == 0) {
            struct rs_total empty = {events->kind[i], events->name[i], 0,          0,
                                     RS_UNKNOWN,      RS_UNKNOWN,      RS_UNKNOWN, RS_UNKNOWN};

            if (!RS_PUSH(&rank->totals, empty))
                break;
            *row = (uint32_t)rank->totals.count;
        }

        struct rs_total *total = &rank->totals.items[*row - 1];
        total->calls++;
        total->total_ns = rs_add(total->total_ns, events->dur_ns[i]);
        total->min_ns = rs_min(total->min_ns, events->dur_ns[i]);
        total->max_ns = rs_max(total->max_ns, events->dur_ns[i]);
        total->bytes = rs_add(total->bytes, events->bytes[i]);
    }
    free(rows);
}
