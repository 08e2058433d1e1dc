/* analyze/collectives/instances.h: the table of the worst instances. */
#ifndef RS_ANALYZE_COLLECTIVES_INSTANCES_H
#define RS_ANALYZE_COLLECTIVES_INSTANCES_H

#include "job/job.h"

extern const struct rs_schema rs_instances_schema;

/* Adds the job's worst to a partial table of that schema. */
void rs_instances_sum(const struct rs_job_model *job, struct rs_table *table);

/* Leaves the worst of all, in order. */
void rs_instances_finish(struct rs_table *table);

#endif
