/* base/statistics.h: figures that a few wild values do not move. All reorder their input. */
#ifndef RS_BASE_STATISTICS_H
#define RS_BASE_STATISTICS_H

#include <stddef.h>

/* The value that sorting would put at `position`. None before it is then larger, and none after it
 * smaller. */
double rs_select(double *values, size_t count, size_t position);

/* Of two middle values, the lower; 0 if there are none. */
double rs_median(double *values, size_t count);

/* The standard deviation, estimated from the median distance to `centre`. Overwrites the values. */
double rs_deviation(double *values, size_t count, double centre);

#endif
