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

        rs_totals_add(rank, i, &rows[events->name[i]][domain]);
    }
    free(rows);
}
