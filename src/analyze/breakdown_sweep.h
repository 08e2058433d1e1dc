/* analyze/breakdown_sweep.h: the interval work behind the breakdown's rows. */
#ifndef RS_ANALYZE_BREAKDOWN_SWEEP_H
#define RS_ANALYZE_BREAKDOWN_SWEEP_H

#include "base/sort.h"
#include "model/rank.h"

/* A rank, and what its events can tell. */
struct rs_sweep_input {
    const struct rs_rank *rank;
    const uint8_t *receives; /* from rs_find_receives */
    bool on_host, knows_compute, knows_copies;
};

/* Adds the event to `order`, if it counts. Once sorted, the keys of one row are adjacent. */
void rs_sweep_line_up(const struct rs_sweep_input *input, uint32_t event, bool per_step,
                      rs_keys *order);

/* Measures the row that starts at `*next` in the sorted `order`, and moves `*next` past it. */
struct rs_step_total rs_sweep_row(const struct rs_sweep_input *input, const rs_keys *order,
                                  size_t *next);

/* Memory plus idle; unknown if either is. */
int64_t rs_free_time_ns(const struct rs_step_total *total);

#endif
