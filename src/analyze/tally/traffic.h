/* analyze/tally/traffic.h: the tally's tables of traffic, sizes and details. They appear only for
 * inputs that state such sums. */
#ifndef RS_ANALYZE_TALLY_TRAFFIC_H
#define RS_ANALYZE_TALLY_TRAFFIC_H

#include "analyze/analysis.h"

/* The tally's partial tables 1, 2 and 3. */
extern const struct rs_schema rs_tally_traffic, rs_tally_details, rs_tally_sizes;

/* `domains` has a bit for each chosen domain. */
void rs_tally_traffic_map(const struct rs_rank *rank, struct rs_mapping *mapping, unsigned domains);
void rs_tally_traffic_finish(struct rs_finishing *finishing);

/* Rounded to nearest; unknown if the total is, or if there is nothing to divide by. */
int64_t rs_tally_mean(int64_t total, int64_t count);

#endif
