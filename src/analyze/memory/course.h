/* analyze/memory/course.h: how one device's memory in use went: its peak, and its growth. */
#ifndef RS_ANALYZE_MEMORY_COURSE_H
#define RS_ANALYZE_MEMORY_COURSE_H

#include "base/sort.h"
#include "model/rank.h"

struct rs_step_memory {
    const struct rs_step *step;
    int64_t peak_bytes, end_bytes; /* allocated */
};

struct rs_memory_course {
    const struct rs_rank *rank;
    int32_t device;            /* or RS_HOST_MEMORY */
    const struct rs_key *uses; /* (device, time, an index into the rank's memory_uses) */
    size_t use_count;

    struct rs_memory_use peak; /* the most of each total, at the time of the most allocated */
    RS_VEC(struct rs_step_memory) steps; /* those in which something was allocated or freed */
    int64_t growth_bytes;                /* a step; unknown with fewer than three */
    bool is_leaking;                     /* it grows steadily */
};

static inline const struct rs_memory_use *rs_course_use(const struct rs_memory_course *course,
                                                        size_t position)
{
    return &course->rank->memory_uses.items[course->uses[position].item];
}

/* Fills all that follows `use_count`. The caller frees `steps`. */
void rs_course_follow(struct rs_memory_course *course);

/* How many steps lie between two of its entries, counting those that were not recorded. */
int64_t rs_course_steps_between(const struct rs_memory_course *course, size_t first, size_t last);

/* Until a leak has filled the room above the last step's peak. Unknown without a leak or a
 * capacity. */
int64_t rs_course_steps_left(const struct rs_memory_course *course, int64_t capacity_bytes);

#endif
