/* analyze/collectives/waits.h: the table "waits": which call waits, for which other, and why. */
#ifndef RS_ANALYZE_COLLECTIVES_WAITS_H
#define RS_ANALYZE_COLLECTIVES_WAITS_H

#include "job/places.h"

/* The partial table. */
extern const struct rs_schema rs_wait_sums;

void rs_waits_sum(const struct rs_job_places *places, struct rs_table *sums);

/* NULL if memory has run out. */
struct rs_table *rs_waits_add(struct rs_table *sums, struct rs_result *result);

#endif
