/* analyze/batches.c: an engine's step lasts from its mark, or the end of the work before it, until
 * its own work is done. So the wait for the next request is not in it. */
#include "analyze/batches.h"

#include "model/steps.h"

enum {
    PHASE,
    TIME,
    REQUESTS,
    TOKENS
};

const struct rs_schema rs_batch_steps = {
    "steps",
    (const struct rs_column[]){
        {"phase", RS_INT},
        {"time_ns", RS_DURATION},
        {"requests", RS_COUNTED},
        {"tokens", RS_COUNTED},
        {0},
    },
};

bool rs_rank_serves(const struct rs_rank *rank)
{
    for (size_t i = 0; i < rank->steps.count; i++)
        if (rank->steps.items[i].batch.phase != RS_BATCH_NONE)
            return true;
    return false;
}

struct rs_batch rs_batch_of_step(const struct rs_outline *outline, uint32_t step)
{
    const struct rs_step *marked =
        step == RS_NO_BUCKET ? NULL : rs_step_at(outline->rank, outline->steps.items[step].mark_ns);

    return marked ? marked->batch : (struct rs_batch){0};
}

void rs_batch_steps_map(const struct rs_outline *outline, struct rs_table *steps)
{
    for (uint32_t i = 0; i < outline->steps.count; i++) {
        const struct rs_member_step *step = &outline->steps.items[i];
        struct rs_batch batch = rs_batch_of_step(outline, i);

        if (batch.phase != RS_BATCH_NONE)
            rs_table_add(steps, RS_ROW(rs_int(batch.phase),
                                       rs_int(step->end_ns - rs_max(step->begin_ns, step->mark_ns)),
                                       rs_int(batch.requests), rs_int(batch.tokens)));
    }
}

/* By nearest rank, of rows that are sorted by time. */
static int64_t percentile_ns(const struct rs_table *steps, size_t first, size_t count,
                             size_t per_cent)
{
    return rs_table_row(steps, first + (count * per_cent + 99) / 100 - 1)[TIME].number;
}

struct rs_phase_times rs_phase_times_of(struct rs_table *steps, enum rs_batch_phase phase)
{
    rs_table_sort(steps, "phase,time_ns");

    size_t first = rs_table_rows_below(steps, phase);
    size_t count = rs_table_rows_below(steps, phase + 1) - first;
    struct rs_phase_times times = {phase, (int64_t)count};

    if (count == 0)
        return times;
    for (size_t row = first; row < first + count; row++) {
        const union rs_cell *cells = rs_table_row(steps, row);

        times.total_ns = rs_add(times.total_ns, cells[TIME].number);
        times.requests += (double)cells[REQUESTS].number;
        times.tokens += (double)cells[TOKENS].number;
    }
    times.requests = times.requests > 0 ? times.requests / (double)count : NAN;
    times.tokens = times.tokens > 0 ? times.tokens / (double)count : NAN;
    times.percentiles = (struct rs_percentiles){percentile_ns(steps, first, count, 50),
                                                percentile_ns(steps, first, count, 90),
                                                percentile_ns(steps, first, count, 99)};
    return times;
}
