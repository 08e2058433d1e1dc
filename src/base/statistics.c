/* base/statistics.c: selection by partitioning. */
#include "base/statistics.h"

#include <math.h>
#include <stdint.h>

double rs_select(double *values, size_t count, size_t position)
{
    ptrdiff_t low = 0, high = (ptrdiff_t)count - 1, wanted = (ptrdiff_t)position;
    uint64_t state = count;

    while (low < high) {
        /* A scattered pivot keeps regular patterns, which traces are full of, from being slow. */
        state = state * 6364136223846793005u + 1442695040888963407u;

        double pivot = values[low + (ptrdiff_t)((state >> 33) % (uint64_t)(high - low + 1))];
        ptrdiff_t left = low, right = high;

        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left <= right) {
                double moved = values[left];

                values[left++] = values[right];
                values[right--] = moved;
            }
        }
        if (wanted > right)
            low = left;
        if (wanted < left)
            high = right;
    }
    return values[position];
}

double rs_median(double *values, size_t count)
{
    return count ? rs_select(values, count, (count - 1) / 2) : 0;
}

double rs_deviation(double *values, size_t count, double centre)
{
    const double normal_deviations_a_median = 1.4826;

    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - centre);
    return normal_deviations_a_median * rs_median(values, count);
}
