/* analyze/skeleton/ties.h: what matched operations say about two members' clocks. */
#ifndef RS_ANALYZE_SKELETON_TIES_H
#define RS_ANALYZE_SKELETON_TIES_H

#include "analyze/skeleton/assembly.h"

/* A line through the second member's clock minus the first's. The two variances are independent. */
struct rs_tie {
    uint32_t from, to;
    int64_t centre_ns; /* on the first one's clock */
    double offset_ns, drift;
    double offset_variance, drift_variance;
    double reach_ns;        /* from the centre to the farthest sample */
    double low_ns, high_ns; /* the offsets under which nearly all calls overlap their partners */
    bool is_impossible_unshifted; /* as they are, calls end before their partners begin */
};

typedef RS_VEC(struct rs_tie) rs_ties;

/* One for each pair of a member and the lowest member of some instance of it. */
void rs_ties_find(struct rs_skeleton *skeleton, rs_ties *ties);

#endif
