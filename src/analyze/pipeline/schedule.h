/* analyze/pipeline/schedule.h: names a schedule, and gives its ideal bubble. */
#ifndef RS_ANALYZE_PIPELINE_SCHEDULE_H
#define RS_ANALYZE_PIPELINE_SCHEDULE_H

#include "analyze/pipeline/steps.h"
#include "model/table.h"

struct rs_schedule {
    const char *name;             /* gpipe, 1f1b, interleaved, zero-bubble or other */
    int64_t microbatches, chunks; /* or unknown */
    double ideal_bubble_ratio;    /* or NaN */
};

struct rs_schedule rs_schedule_name(const struct rs_pipeline_step *steps, size_t count,
                                    int64_t stages);

/* From the table "schedule": how many stages a message goes round; 0 if its way is not known. A
 * zero-bubble schedule with virtual stages may run down the ranks and up again. */
int64_t rs_schedule_ring(const struct rs_table *schedule);

#endif
