/* model/steps.h: which step each event belongs to. */
#ifndef RS_MODEL_STEPS_H
#define RS_MODEL_STEPS_H

#include "model/rank.h"

/* Puts the steps in order of their starts, as a closed part and a joined rank have them. */
void rs_steps_sort(struct rs_rank *rank);

/* The step whose range holds a time, or NULL. */
const struct rs_step *rs_step_at(const struct rs_rank *part, int64_t time_ns);

/* Fills the step column from the step ranges. A host event belongs to the step in which it
 * starts, a device event to that of its launch. */
void rs_steps_assign(struct rs_rank *part);

/* The position of the capture that holds a time, or that is the last before it; else 0. */
int32_t rs_capture_at(const struct rs_rank *rank, int64_t time_ns);

/* Keeps only the chosen steps. False if the rank has sums that cannot be split by step; those are
 * removed. */
bool rs_steps_select(struct rs_rank *rank, const rs_ranges *chosen);

#endif
