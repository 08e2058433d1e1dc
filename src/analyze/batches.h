/* analyze/batches.h: how long an inference engine's steps take, in each phase. */
#ifndef RS_ANALYZE_BATCHES_H
#define RS_ANALYZE_BATCHES_H

#include "analyze/histogram.h"
#include "job/outline.h"

/* Whether any of the rank's steps is an inference engine's. */
bool rs_rank_serves(const struct rs_rank *rank);

/* What one of the outline's steps ran. It has no phase for RS_NO_BUCKET. */
struct rs_batch rs_batch_of_step(const struct rs_outline *outline, uint32_t step);

/* A partial table with a row for each step that has a phase. */
extern const struct rs_schema rs_batch_steps;
void rs_batch_steps_map(const struct rs_outline *outline, struct rs_table *steps);

/* Over all ranks. Without steps, the rest is unset. */
struct rs_phase_times {
    enum rs_batch_phase phase;
    int64_t steps, total_ns;
    double requests, tokens; /* of the mean step; NaN if the marks do not say */
    struct rs_percentiles percentiles;
};

/* Sorts the table. */
struct rs_phase_times rs_phase_times_of(struct rs_table *steps, enum rs_batch_phase phase);

#define RS_PHASES_TITLE "Inference steps of all ranks, by phase"

#define RS_PHASE_COLUMNS                                                                      \
    {"phase", RS_TEXT, "phase"}, {"steps", RS_COUNTED, "steps"}, {"batch", RS_REAL, "batch"}, \
        {"tokens", RS_REAL, "tokens"}, {"total_ns", RS_DURATION}, RS_PERCENTILE_COLUMNS

#define RS_PHASE_CELLS(times)                                                                      \
    rs_text(rs_batch_phase_name((times).phase)), rs_int((times).steps), rs_real((times).requests), \
        rs_real((times).tokens), rs_int((times).total_ns), rs_int((times).percentiles.p50_ns),     \
        rs_int((times).percentiles.p90_ns), rs_int((times).percentiles.p99_ns)

#endif
