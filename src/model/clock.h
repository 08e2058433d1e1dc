/* model/clock.h: how one rank's clock differs from the job's. */
#ifndef RS_MODEL_CLOCK_H
#define RS_MODEL_CLOCK_H

#include "model/table.h"

/* A zeroed clock is the job's. */
struct rs_clock {
    int64_t at_ns;     /* a reading of the job's clock */
    int64_t offset_ns; /* this clock minus the job's, at that time */
    double drift;      /* how much the offset grows with each nanosecond */
};

/* No working clock gains or loses more. */
static const double RS_DRIFT_MAX = 1e-3;

/* The job's time when this clock read `time_ns`. Unknown stays so. */
static inline int64_t rs_clock_to_job(struct rs_clock clock, int64_t time_ns)
{
    if (time_ns == RS_UNKNOWN)
        return RS_UNKNOWN;

    int64_t shifted_ns = rs_add(time_ns, -clock.offset_ns);
    double gained_ns = ((double)shifted_ns - (double)clock.at_ns) * clock.drift / (1 + clock.drift);

    return rs_add(shifted_ns, -(int64_t)gained_ns);
}

/* The reverse, for a time that is known. */
static inline int64_t rs_clock_from_job(struct rs_clock clock, int64_t time_ns)
{
    return rs_add(rs_add(time_ns, clock.offset_ns),
                  (int64_t)(((double)time_ns - (double)clock.at_ns) * clock.drift));
}

/* From a table "clocks", sorted by rank. The job's own for a rank that it does not place. */
struct rs_clock rs_clock_find(const struct rs_table *clocks, int64_t rank);

struct rs_rank;

/* Moves every time to the job's clock. False, with nothing moved, if that is out of range. */
bool rs_rank_set_clock(struct rs_rank *rank, struct rs_clock clock);

#endif
