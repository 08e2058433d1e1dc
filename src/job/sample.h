/* job/sample.h: a job with too many calls for one graph keeps the sums of all its steps, and the
 * calls of the latest. */
#ifndef RS_JOB_SAMPLE_H
#define RS_JOB_SAMPLE_H

#include "model/rank.h"

/* Whether one of so many ranks has enough calls or steps to need windows, and steps to make them
 * from. */
bool rs_sample_applies(const struct rs_rank *rank, int64_t ranks);

/* Gives such a rank a window for each step, and drops its earlier steps if it has too many calls.
 * It must have RS_OUTLINE_NEEDS. */
void rs_sample_take(struct rs_rank *rank, int64_t ranks);

#endif
