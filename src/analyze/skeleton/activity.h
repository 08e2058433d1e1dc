/* analyze/skeleton/activity.h: when one rank computed, when it was blocked, and its steps. */
#ifndef RS_ANALYZE_SKELETON_ACTIVITY_H
#define RS_ANALYZE_SKELETON_ACTIVITY_H

#include "analyze/skeleton/skeleton.h"
#include "base/intervals.h"
#include "base/sort.h"

/* Intervals, with the length of all before each. */
struct rs_summed_intervals {
    rs_intervals set;
    int64_t *before_ns;
};

struct rs_stint {
    int32_t step;
    bool continues; /* from the one before, with nothing left out between */
    int64_t start_ns, end_ns;
};

struct rs_activity {
    const struct rs_rank *rank;
    unsigned flags; /* enum rs_member_flag */
    int64_t slack_ns;
    int64_t ready_ns; /* when a recorded library had started up, or unknown */
    rs_keys work;     /* the events that compute, by start, outer ones first */
    RS_VEC(struct rs_stint) stints;
    struct rs_summed_intervals computing, excluded; /* excluded: blocked, or not recorded */
    struct rs_arena *arena;
};

/* A communication's event. */
struct rs_call {
    uint32_t event;
    const struct rs_comm *comm; /* NULL if the input states no operation */
    int64_t blocks_until_ns;    /* unknown if the rank was not blocked when it ended */
};

typedef RS_VEC(struct rs_call) rs_calls;

/* Lists the calls by start, and fills the activity. Failures go to `arena`. */
void rs_activity_find(const struct rs_rank *rank, struct rs_arena *arena, rs_calls *calls,
                      struct rs_activity *activity);
void rs_activity_free(struct rs_activity *activity);

/* How long something had computed by then. */
int64_t rs_activity_computed_ns(const struct rs_activity *activity, int64_t time_ns);

struct rs_own rs_activity_own(const struct rs_activity *activity, int64_t time_ns);

/* Fills the activity's stints from its work and calls. */
void rs_stints_find(struct rs_activity *activity, const rs_calls *calls);

#endif
