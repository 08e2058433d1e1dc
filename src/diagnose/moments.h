/* diagnose/moments.h: for each finding of the summary, the ranks and the time that show it. */
#ifndef RS_DIAGNOSE_MOMENTS_H
#define RS_DIAGNOSE_MOMENTS_H

#include "analyze/analysis.h"

/* Its tables:
 *   moments  finding (from 1), rank, is_culprit, step, is_worst, from_ns on the job's clock,
 *            and length_ns; a row for each rank to show
 *   clocks   the job's */
extern const struct rs_analysis rs_analysis_moments;

#endif
