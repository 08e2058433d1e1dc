/* analyze/diff/diff.h: two runs compared: each is reduced to a profile, and those are compared. */
#ifndef RS_ANALYZE_DIFF_DIFF_H
#define RS_ANALYZE_DIFF_DIFF_H

#include "analyze/analysis.h"

/* Gives `steps` (analyze/steps.h), `ranks`, and `names`: time and calls by domain, name and
 * step, summed over the ranks and sorted so. A null step holds what no step can be told for.
 * `numbers` lists the steps' numbers, and `blind` counts, by kind and step, the ranks whose input
 * would not show work of that kind. `setup` is in setup.h. */
extern const struct rs_analysis rs_analysis_profile;

enum rs_profile_column {
    RS_PROFILE_DOMAIN,
    RS_PROFILE_NAME,
    RS_PROFILE_STEP,
    RS_PROFILE_TOTAL,
    RS_PROFILE_CALLS,
    RS_PROFILE_KIND /* of the events; of several, the least */
};

struct rs_diff_side {
    const char *label; /* what the user calls it */
    struct rs_result profile;
};

/* Adds the warnings and notes of side 0 or 1. */
void rs_diff_pass_on(struct rs_result *result, const struct rs_result *profile, int side);

/* Gives the tables `diff`, whose first row is the step's time, `names` and `setup`. Fails if the
 * runs cannot be compared. Free `result` whatever the status. */
enum rs_status rs_diff_compare(const struct rs_diff_side sides[2], struct rs_error *error,
                               struct rs_result *result);

#endif
