/* analyze/hang/hang.h: what the command `hang` tells the analysis, beyond the user's options. */
#ifndef RS_ANALYZE_HANG_HANG_H
#define RS_ANALYZE_HANG_HANG_H

#include "analyze/analysis.h"

/* A flag: the result is shown as it is, and not within a summary. */
#define RS_HANG_ALONE "hang-alone"

/* Adds to `settings` what an earlier result saw `age_ns` ago, so that the next run can tell whether
 * the job advances. */
enum rs_status rs_hang_remember(const struct rs_result *earlier, int64_t age_ns,
                                struct rs_settings *settings, struct rs_error *error);

enum rs_hang_liveness {
    RS_HANG_OVER,         /* nothing can change any more */
    RS_HANG_SEEMS_DEAD,   /* as far as this host can see */
    RS_HANG_MAY_RUN,      /* or does */
    RS_HANG_RUNS_COPYING, /* and its files are renewed only every few seconds */
};

enum rs_hang_liveness rs_hang_liveness(const struct rs_result *result);

#endif
