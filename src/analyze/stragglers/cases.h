/* analyze/stragglers/cases.h: stragglers gathered into what one fix would mend. */
#ifndef RS_ANALYZE_STRAGGLERS_CASES_H
#define RS_ANALYZE_STRAGGLERS_CASES_H

#include "analyze/stragglers/study.h"

enum rs_case_kind {
    RS_CASE_RANKS, /* one, or several with one cause and host */
    RS_CASE_STAGE,
    RS_CASE_REST, /* those of the first kind that are too many to list */
    RS_CASE_MOVING,
    RS_CASE_LINKS, /* slow channels for which no one member is to blame */
};

struct rs_case {
    enum rs_case_kind kind;
    const uint32_t *members; /* ascending */
    size_t count;
    uint32_t worst;
    const bool *channels; /* of RS_CASE_LINKS */

    /* The job's time with only this as recorded, and with only this ideal; NaN without a replay. */
    double alone_ns, fixed_ns;
    bool is_only;
};

/* Everything lives in the study's arena. */
struct rs_case *rs_cases_find(const struct rs_study *study, size_t *count);

/* tell.c: the case, its evidence and its gain, in sentences. */
const char *rs_case_tell(const struct rs_study *study, const struct rs_case *found);

/* "rank 3" or "ranks 0-7,12". */
const char *rs_members_describe(const struct rs_study *study, const uint32_t *members,
                                size_t count);

/* A rank's time lost over the whole input. */
int64_t rs_case_cost_ns(const struct rs_study *study, const struct rs_case *found);

#endif
