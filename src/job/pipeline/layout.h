/* job/pipeline/layout.h: which stage of which replica each rank is. */
#ifndef RS_JOB_PIPELINE_LAYOUT_H
#define RS_JOB_PIPELINE_LAYOUT_H

#include "base/arena.h"
#include "base/number.h"

/* All fields are int64_t, and may be unknown, so that it travels as a table's row. */
struct rs_pipeline_member {
    int64_t rank;

    /* Evidence. */
    int64_t stage, replica;     /* as stated; the layout fills in the rest */
    int64_t group_head, stages; /* of its pipeline group */
    int64_t previous;           /* a rank, or RS_NONE for the first stage */
    int64_t lowest_chunk;
    int64_t leading_forwards; /* before its first backward pass */
    int64_t
        leading_a_stage; /* by how many that falls from stage to stage, if it surely does; else 0 */
    int64_t turn_ns;     /* from its first F to its first B, if all F come first */
    int64_t fits_1f1b, sends_forward, receives_forward;
    int64_t first_step, first_start_ns, first_end_ns; /* of its first pass */
    int64_t is_inferred, on_device;
};

struct rs_pipeline_layout {
    struct rs_pipeline_member *members; /* by rank */
    size_t count;
    int64_t stages; /* unknown if later stages are absent and nothing tells how many */
    int64_t stages_present, replicas;
    bool lacks_ranks;   /* some replica has fewer stages than another */
    const char *source; /* of the stages: stated, names, peers or order */
};

/* Gives every member a stage and a replica, and drops those whose messages form no pipeline. */
void rs_pipeline_lay_out(struct rs_pipeline_layout *layout, struct rs_arena *scratch);

/* NULL if the rank is no member. */
struct rs_pipeline_member *rs_pipeline_member_of(const struct rs_pipeline_layout *layout,
                                                 int64_t rank);

#endif
