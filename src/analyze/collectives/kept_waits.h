/* analyze/collectives/kept_waits.h: the waits of a recording that has outgrown its room for single
 * calls. The other tables then come from its sums, and the calls that it kept are read apart. */
#ifndef RS_ANALYZE_COLLECTIVES_KEPT_WAITS_H
#define RS_ANALYZE_COLLECTIVES_KEPT_WAITS_H

#include "model/analysis.h"

/* It only sums a section. */
extern const struct rs_analysis rs_analysis_kept_waits;

/* Adds them to a table of rs_wait_sums, with a note on the time that they cover. `found` is false
 * if no calls were kept. */
enum rs_status rs_kept_waits_add(struct rs_finishing *finishing, struct rs_table *waits,
                                 struct rs_error *error, bool *found);

#endif
