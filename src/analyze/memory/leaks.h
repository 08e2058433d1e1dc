/* analyze/memory/leaks.h: the devices whose memory grows steadily, for the summary. */
#ifndef RS_ANALYZE_MEMORY_LEAKS_H
#define RS_ANALYZE_MEMORY_LEAKS_H

#include "model/analysis.h"

struct rs_leak {
    int64_t rank;
    bool is_host;
    int64_t growth_bytes; /* a step; above 0 */
    int64_t peak_bytes;
    int64_t steps_left; /* unknown if the capacity is */
    const char *where;  /* the holder that grows most, or NULL */
};

extern const struct rs_analysis rs_analysis_leaks;

/* Of that analysis's result, by rank. */
size_t rs_leak_count(const struct rs_result *result);
struct rs_leak rs_leak_at(const struct rs_result *result, size_t index);

#endif
