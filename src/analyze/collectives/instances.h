/* analyze/collectives/instances.h: the table of the worst instances. */
#ifndef RS_ANALYZE_COLLECTIVES_INSTANCES_H
#define RS_ANALYZE_COLLECTIVES_INSTANCES_H

#include "job/job.h"

/* Adds the table and lends it. NULL if memory has run out. */
struct rs_table *rs_instances_add(const struct rs_job_model *job, struct rs_result *result);

#endif
