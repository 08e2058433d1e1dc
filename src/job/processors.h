/* job/processors.h: what each member got of its host's processors, and what it ran on them. */
#ifndef RS_JOB_PROCESSORS_H
#define RS_JOB_PROCESSORS_H

#include "job/job.h"

struct rs_job_processors {
    /* By member. `span_ns` is 0 where the input does not say, and the string ids mean nothing. */
    struct rs_processor_use *uses;
    const char **allowed;     /* by member; may be NULL */
    struct rs_table *samples; /* in order of rank */
    struct rs_arena arena;
};

/* The columns of `samples`. */
enum {
    RS_SAMPLED_RANK,
    RS_SAMPLED_FUNCTION,
    RS_SAMPLED_SITE,
    RS_SAMPLED_NS
};

/* Of a rank's processes, the one that ran longest; NULL if the input does not say. */
const struct rs_processor_use *rs_rank_processor_use(const struct rs_rank *rank);

/* Its result has those, and no table. */
extern const struct rs_analysis rs_analysis_job_processors;

static inline const struct rs_job_processors *rs_job_processors_of(const struct rs_result *result)
{
    return result->attachment;
}

#endif
