/* job/pipeline/partials.h: what is kept of each rank's part in a pipeline. */
#ifndef RS_JOB_PIPELINE_PARTIALS_H
#define RS_JOB_PIPELINE_PARTIALS_H

#include "job/pipeline/slots.h"
#include "model/analysis.h"

enum {
    RS_PIPELINE_MEMBERS,
    RS_PIPELINE_STEPS,
    RS_PIPELINE_CHUNKS,
    RS_PIPELINE_SLOTS,
    RS_PIPELINE_PARTIALS
};

/* A row of the first is a struct rs_pipeline_member, of the second a struct rs_pipeline_step. */
extern const struct rs_schema rs_pipeline_members, rs_pipeline_steps;
extern const struct rs_schema rs_pipeline_chunks, rs_pipeline_slots;

void rs_pipeline_map(const struct rs_rank *rank, const struct rs_slots *slots,
                     struct rs_mapping *mapping);

#endif
