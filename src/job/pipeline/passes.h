/* job/pipeline/passes.h: what one rank did in one step of a pipeline. */
#ifndef RS_JOB_PIPELINE_PASSES_H
#define RS_JOB_PIPELINE_PASSES_H

#include "job/pipeline/slots.h"

/* The schedules that an order of passes fits. */
enum rs_shape {
    RS_SHAPE_ALL_FORWARD_FIRST = 1,
    RS_SHAPE_ALTERNATING = 2,
    RS_SHAPE_WHOLE = 4
};

/* All fields are int64_t, so that it travels as a table's row. */
struct rs_pipeline_step {
    int64_t rank, step, capture;
    int64_t first_ns, last_ns;
    int64_t steady_from_ns, steady_until_ns; /* the first B's start, and the last F's end */
    int64_t busy_ns, busy_before_ns, busy_steady_ns;
    int64_t forward_ns, backward_ns, weight_ns, overlapped_ns;

    /* Of its first iteration; unknown where passes cannot be counted. */
    int64_t microbatches, chunks, leading_forwards, shape;
    int64_t iterations;
};

/* Sums up the step of the slot at `*slot`, and moves `*slot` and `*work` past that step. False if
 * the step has no work. */
bool rs_pipeline_step_take(const struct rs_slots *slots, size_t *slot, size_t *work,
                           struct rs_pipeline_step *step);

#endif
