/* model/sites.c: sums events by site. */
#include "base/tuples.h"
#include "model/rank.h"

void rs_sites_recount(struct rs_rank *rank)
{
    const struct rs_events *events = &rank->events;
    struct rs_tuples rows = {0};
    size_t kept = 0;

    for (size_t i = 0; i < rank->site_totals.count; i++) {
        struct rs_site_total site = rank->site_totals.items[i];

        if (site.domain == RS_DOMAIN_SAMPLE)
            continue;
        site.calls = site.total_ns = 0;
        site.min_ns = site.max_ns = site.errors = site.bytes = RS_UNKNOWN;
        rank->site_totals.items[kept++] = site;
        *rs_tuples_at(&rows, RS_TUPLE(site.name, site.site)) = (int64_t)kept;
    }
    rank->site_totals.count = kept;
    for (size_t i = 0; events->site && kept > 0 && i < events->count; i++) {
        int64_t row = rs_tuples_get(&rows, RS_TUPLE(events->name[i], events->site[i]));

        if (row == 0)
            continue;

        struct rs_site_total *site = &rank->site_totals.items[row - 1];
        site->calls++;
        site->total_ns = rs_add(site->total_ns, events->dur_ns[i]);
        site->min_ns = rs_min(site->min_ns, events->dur_ns[i]);
        site->max_ns = rs_max(site->max_ns, events->dur_ns[i]);
        site->bytes = rs_add(site->bytes, events->bytes ? events->bytes[i] : RS_UNKNOWN);
    }
    rank->failed |= !rs_tuples_free(&rows);
}
