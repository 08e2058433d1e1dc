/* analyze/histogram.h: percentiles of durations, from histograms that merge like any table. */
#ifndef RS_ANALYZE_HISTOGRAM_H
#define RS_ANALYZE_HISTOGRAM_H

#include "model/table.h"

/* A partial table that holds any number of histograms. */
extern const struct rs_schema rs_histograms;

#define RS_PERCENTILE_COLUMNS                                       \
    {"p50_ns", RS_DURATION, "p50"}, {"p90_ns", RS_DURATION, "p90"}, \
    {                                                               \
        "p99_ns", RS_DURATION, "p99"                                \
    }

/* Folds a text, which may be NULL, into the id of a histogram. Ids are the same on every thread. */
uint64_t rs_histogram_id(uint64_t id, const char *text);

void rs_histogram_add(struct rs_table *histograms, uint64_t id, int64_t dur_ns);

/* Once, before any percentile is asked for. */
void rs_histograms_settle(struct rs_table *histograms);

struct rs_percentiles {
    int64_t p50_ns, p90_ns, p99_ns;
};

/* By nearest rank: the mean of the durations that share that one's bucket, which is within 1.6% of
 * it. Unknown unless the histogram holds exactly `count` durations. */
struct rs_percentiles rs_histogram_percentiles(const struct rs_table *histograms, uint64_t id,
                                               int64_t count);

#endif
