/* analyze/pipeline/partials.h: what the pipeline analysis keeps of each rank. */
#ifndef RS_ANALYZE_PIPELINE_PARTIALS_H
#define RS_ANALYZE_PIPELINE_PARTIALS_H

#include "analyze/analysis.h"

enum {
    RS_PIPELINE_MEMBERS,
    RS_PIPELINE_STEPS,
    RS_PIPELINE_CHUNKS,
    RS_PIPELINE_SLOTS
};

/* A row of the first is a struct rs_pipeline_member, of the second a struct rs_pipeline_step. */
extern const struct rs_schema rs_pipeline_members, rs_pipeline_steps;
extern const struct rs_schema rs_pipeline_chunks, rs_pipeline_slots;

enum rs_status rs_pipeline_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                               struct rs_error *error);

#endif
