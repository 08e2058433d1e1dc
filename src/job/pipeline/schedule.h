/* job/pipeline/schedule.h: names a schedule, and gives its ideal bubble. */
#ifndef RS_JOB_PIPELINE_SCHEDULE_H
#define RS_JOB_PIPELINE_SCHEDULE_H

#include "job/pipeline/passes.h"

struct rs_pipeline_schedule {
    const char *name;             /* gpipe, 1f1b, interleaved, zero-bubble or other */
    int64_t microbatches, chunks; /* or unknown */
    double ideal_bubble_ratio;    /* or NaN */
};

struct rs_pipeline_schedule rs_schedule_name(const struct rs_pipeline_step *steps, size_t count,
                                             int64_t stages);

#endif
