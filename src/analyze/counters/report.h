/* analyze/counters/report.h: the result's tables and headlines, from folded measures. */
#ifndef RS_ANALYZE_COUNTERS_REPORT_H
#define RS_ANALYZE_COUNTERS_REPORT_H

#include "analyze/counters/measures.h"

/* Adds the tables counters, derived and deviations. It reorders and thins the measures. */
void rs_report_counters(struct rs_measures measures, const struct rs_checks *checks,
                        struct rs_finishing *finishing);

#endif
