/* job/clock_pairs.h: what matched operations say about two members' clocks. */
#ifndef RS_JOB_CLOCK_PAIRS_H
#define RS_JOB_CLOCK_PAIRS_H

#include "job/assembly.h"

/* A line through the second member's clock minus the first's. The two variances are independent. */
struct rs_clock_pair {
    uint32_t from, to;
    int64_t centre_ns; /* on the first one's clock */
    double offset_ns, drift;
    double offset_variance, drift_variance;
    double reach_ns;        /* from the centre to the farthest sample */
    double low_ns, high_ns; /* the offsets under which nearly all calls overlap their partners */
    double jump_ns;         /* by which one of the clocks was set meanwhile, or 0 */
    bool is_impossible_unshifted; /* as they are, calls end before their partners begin */
};

typedef RS_VEC(struct rs_clock_pair) rs_clock_pairs;

/* One for each pair of a member and the lowest member of some instance of it. */
void rs_clock_pairs_find(struct rs_job_model *job, rs_clock_pairs *pairs);

#endif
