/* analyze/steps.h: the job's steps, and where each one's time went on the average rank. */
#ifndef RS_ANALYZE_STEPS_H
#define RS_ANALYZE_STEPS_H

#include "analyze/analysis.h"
#include "job/outline.h"

/* Its table `steps` has a row for each of the job's steps, in order. A job without steps, or any
 * job with the setting "whole", has one row whose step is null. */
extern const struct rs_analysis rs_analysis_steps;

/* Whether that analysis measures this rank step by step. */
static inline bool rs_is_measured_by_step(const struct rs_outline *outline,
                                          const struct rs_settings *settings)
{
    return outline->steps.count > 0 && outline->steps.items[0].number != RS_NO_STEP &&
           !rs_settings_has(settings, "whole");
}

#endif
