/* analyze/collectives/waits.h: the table "waits": which call waits, for which other, and why. */
#ifndef RS_ANALYZE_COLLECTIVES_WAITS_H
#define RS_ANALYZE_COLLECTIVES_WAITS_H

#include "job/places.h"

/* NULL if memory has run out. */
struct rs_table *rs_waits_add(const struct rs_job_places *places, struct rs_result *result);

#endif
