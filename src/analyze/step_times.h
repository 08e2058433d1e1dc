/* analyze/step_times.h: how long each step took, and where its time went on the average rank. */
#ifndef RS_ANALYZE_STEP_TIMES_H
#define RS_ANALYZE_STEP_TIMES_H

#include "analyze/analysis.h"

/* Its table `steps` has a row for each step, in order. An input without steps, or any input with
 * the setting "whole", has one row whose step is null. A rank's step lasts as long as its mark or
 * as the work launched in it, whichever is longer; `step_ns` is that of the slowest rank. */
extern const struct rs_analysis rs_analysis_step_times;

/* Whether that analysis measures this rank step by step. */
bool rs_has_step_times(const struct rs_rank *rank, const struct rs_settings *settings);

#endif
