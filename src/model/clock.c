/* model/clock.c: moves a rank onto the job's clock. */
#include "model/clock.h"

#include "model/rank.h"

struct rs_clock rs_clock_find(const struct rs_table *clocks, int64_t rank)
{
    size_t row = clocks ? rs_table_rows_below(clocks, rank) : 0;

    if (!clocks || row == clocks->row_count || rs_table_row(clocks, row)[0].number != rank ||
        rs_table_get(clocks, row, "offset_ns").number == RS_UNKNOWN)
        return (struct rs_clock){0};
    return (struct rs_clock){rs_table_get(clocks, row, "at_ns").number,
                             rs_table_get(clocks, row, "offset_ns").number,
                             rs_table_get(clocks, row, "drift_ppm").real / 1e6};
}

static int64_t undrift(void *clock, int64_t time_ns)
{
    return rs_clock_to_job(*(const struct rs_clock *)clock, time_ns);
}

bool rs_rank_set_clock(struct rs_rank *rank, struct rs_clock clock)
{
    struct rs_events *events = &rank->events;

    if (!rs_rank_shift(rank, -clock.offset_ns))
        return false;
    clock.offset_ns = 0;
    if (clock.drift == 0)
        return true;
    /* Both ends move alike, so what nested still nests. */
    for (size_t i = 0; i < events->count; i++) {
        int64_t end_ns = rs_clock_to_job(clock, rs_events_end_ns(events, i));

        events->start_ns[i] = rs_clock_to_job(clock, events->start_ns[i]);
        events->dur_ns[i] = rs_max(end_ns - events->start_ns[i], 0);
    }
    rs_rank_retime_facets(rank, undrift, &clock);
    return true;
}
