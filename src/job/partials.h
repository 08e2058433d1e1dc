/* job/partials.h: what the job's model keeps of each rank, after which its events can go. */
#ifndef RS_JOB_PARTIALS_H
#define RS_JOB_PARTIALS_H

#include "job/outline.h"
#include "job/pipeline/partials.h"

/* The pipeline's tables come first. The last two have a block for each rank, of struct rs_call and
 * struct rs_member_step. A call's `channel` is the number of one of its rank's ends. */
enum {
    RS_JOB_ENDS = RS_PIPELINE_PARTIALS,
    RS_JOB_MEMBERS,
    RS_JOB_KERNELS,
    RS_JOB_CALLS,
    RS_JOB_STEPS
};

extern const struct rs_schema rs_job_model_ends, rs_job_model_members, rs_job_model_kernels;

/* The columns of "ends": one rank's view of a channel. */
enum {
    RS_END_RANK,
    RS_END_NUMBER,
    RS_END_KEY,    /* equal on all members, unless there is an action */
    RS_END_ACTION, /* of a pipeline's message with no peer; else RS_ACTION_NONE */
    RS_END_TYPE,
    RS_END_LABEL,
    RS_END_SIZE,
    RS_END_KIND,
    RS_END_GROUP,
    RS_END_DESCRIPTION
};

/* channels.c: sets the channel and sequence of each of `calls`, a copy of the outline's. */
void rs_channels_place(struct rs_outline *outline, struct rs_call *calls, struct rs_table *table);

/* hidden_comms.c: adds the first launches of the largest kernels. */
void rs_hidden_comms_map(struct rs_outline *outline, struct rs_table *table);

enum rs_status rs_job_model_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                struct rs_error *error);

#endif
