/* base/intervals.h: sets of half-open time intervals. */
#ifndef RS_BASE_INTERVALS_H
#define RS_BASE_INTERVALS_H

#include "base/vec.h"

#include <stdint.h>

struct rs_interval {
    int64_t start_ns, end_ns;
};

static inline int64_t rs_common_ns(struct rs_interval a, struct rs_interval b)
{
    int64_t start_ns = a.start_ns > b.start_ns ? a.start_ns : b.start_ns;
    int64_t end_ns = a.end_ns < b.end_ns ? a.end_ns : b.end_ns;

    return end_ns > start_ns ? end_ns - start_ns : 0;
}

/* Ascending and disjoint. A zeroed set is empty. */
typedef RS_VEC(struct rs_interval) rs_intervals;

/* Adds an interval that starts no earlier than any added before. */
static inline void rs_intervals_add(rs_intervals *set, int64_t start_ns, int64_t end_ns)
{
    if (set->count == 0 || start_ns > set->items[set->count - 1].end_ns)
        RS_PUSH(set, (struct rs_interval){start_ns, end_ns});
    else if (end_ns > set->items[set->count - 1].end_ns)
        set->items[set->count - 1].end_ns = end_ns;
}

/* How many intervals start before that time. */
static inline size_t rs_intervals_count_before(const rs_intervals *set, int64_t time_ns)
{
    size_t low = 0;

    if (set->count == 0)
        return 0;
    /* Without branches, which would be mispredicted half the time. */
    for (size_t left = set->count; left > 1; left -= left / 2)
        low = set->items[low + left / 2].start_ns < time_ns ? low + left / 2 : low;
    return low + (set->items[low].start_ns < time_ns);
}

/* How much of [start_ns, end_ns) the set covers. */
int64_t rs_intervals_within_ns(const rs_intervals *set, int64_t start_ns, int64_t end_ns);

/* The length of a union, for when the intervals themselves are not wanted. */
struct rs_cover {
    int64_t length_ns, end_ns;
};

#define RS_COVER_EMPTY ((struct rs_cover){0, INT64_MIN})

/* Adds an interval that starts no earlier than any added before. */
static inline void rs_cover_add(struct rs_cover *cover, int64_t start_ns, int64_t end_ns)
{
    if (end_ns <= cover->end_ns)
        return;
    cover->length_ns += end_ns - (start_ns > cover->end_ns ? start_ns : cover->end_ns);
    cover->end_ns = end_ns;
}

#endif
