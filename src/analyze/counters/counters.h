/* analyze/counters/counters.h: what the command needs of the counters analysis. */
#ifndef RS_ANALYZE_COUNTERS_COUNTERS_H
#define RS_ANALYZE_COUNTERS_COUNTERS_H

#include "analyze/analysis.h"

extern const struct rs_option rs_counters_options[];

bool rs_counters_are_anomalous(const struct rs_result *result);

#endif
