/* analyze/memory/usage.h: memory in use over time, thinned to what a chart can show. */
#ifndef RS_ANALYZE_MEMORY_USAGE_H
#define RS_ANALYZE_MEMORY_USAGE_H

#include "analyze/memory/course.h"
#include "model/result.h"

extern const struct rs_schema rs_usage_schema;

/* Times count from `origin_ns`. */
void rs_usage_map(const struct rs_memory_course *course, int64_t origin_ns, struct rs_table *usage);

/* Puts the fullest devices first, and leaves out all but a few. */
void rs_usage_finish(struct rs_table *usage);

#endif
