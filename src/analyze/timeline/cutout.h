/* analyze/timeline/cutout.h: short stretches of some ranks' events, few enough for a web page. */
#ifndef RS_ANALYZE_TIMELINE_CUTOUT_H
#define RS_ANALYZE_TIMELINE_CUTOUT_H

#include "model/rank.h"
#include "model/result.h"

/* Gives an empty result these tables; false if memory ran out:
 *   slices  moment (a row of the table of moments), track, depth, kind, name, start_ns (from the
 *           moment's start), dur_ns, events and busy_ns. A slice of several events has no name.
 *   texts   text, to which track and name are row numbers */
bool rs_cutouts_begin(struct rs_result *cutouts);

/* Adds the rank's slices for each row of `moments` (rank, from_ns and length_ns) that names it. */
void rs_cutouts_add(struct rs_result *cutouts, const struct rs_rank *rank,
                    const struct rs_table *moments);

#endif
