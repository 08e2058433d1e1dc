/* base/intervals.c: sets of time intervals. */
#include "base/intervals.h"

#include "base/number.h"

int64_t rs_intervals_within_ns(const rs_intervals *set, int64_t start_ns, int64_t end_ns)
{
    size_t first = 0, high = set->count;
    int64_t length_ns = 0;

    while (first < high) {
        size_t middle = first + (high - first) / 2;

        if (set->items[middle].end_ns <= start_ns)
            first = middle + 1;
        else
            high = middle;
    }
    for (size_t i = first; i < set->count && set->items[i].start_ns < end_ns; i++)
        length_ns +=
            rs_min(set->items[i].end_ns, end_ns) - rs_max(set->items[i].start_ns, start_ns);
    return length_ns;
}
