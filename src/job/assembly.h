/* job/assembly.h: the steps from partial tables to a job, in order.
 * Each notes a lack of memory in the job's arena. */
#ifndef RS_JOB_ASSEMBLY_H
#define RS_JOB_ASSEMBLY_H

#include "job/partials.h"

/* gather.c. A member's replica is its own pipeline's so far. */
void rs_job_model_gather_members(struct rs_job_model *job, struct rs_finishing *finishing);

/* pipeline.c: the stages and the schedule. */
void rs_job_model_find_pipeline(struct rs_job_model *job, struct rs_finishing *finishing);

/* gather.c: the channels and the calls. */
void rs_job_model_gather_calls(struct rs_job_model *job, struct rs_finishing *finishing);

/* layout.c: the kinds of groups, and the stages and replicas. */
enum rs_status rs_layout_check(const struct rs_settings *settings, struct rs_error *error);
enum rs_status rs_job_model_lay_out(struct rs_job_model *job, struct rs_finishing *finishing,
                                    struct rs_error *error);

/* match.c: gives calls their instances. */
void rs_job_model_match(struct rs_job_model *job);

/* neighbours.c, for match.c. New instances are numbered from `*instances` on. */
void rs_job_model_match_neighbours(struct rs_job_model *job, uint32_t *instances);

/* Numbers the instances anew, leaving out those with a single call that needs a partner. */
void rs_job_model_index_instances(struct rs_job_model *job, size_t count);

/* clocks.c: moves all times to one clock. False if they were on one already. */
bool rs_job_model_align_clocks(struct rs_job_model *job);

/* clock_bounds.c, for clocks.c. False if it moves none. */
bool rs_job_model_bound_clocks(struct rs_job_model *job);

/* Adds to the offset of a member's clock, and moves its times to match. */
void rs_member_shift(struct rs_job_model *job, struct rs_member *member, int64_t offset_ns);

/* waits.c: splits each call into waiting and transfer, and counts what is matched. */
void rs_job_model_find_waits(struct rs_job_model *job);

/* steps.c */
void rs_job_model_find_steps(struct rs_job_model *job);

/* hidden_comms.c */
void rs_job_model_find_hidden_comms(struct rs_job_model *job, struct rs_table *table);

/* line_up.c, for match.c: one member's calls on a channel, in order. */
struct rs_call_list {
    struct rs_call *calls;
    const uint32_t *indices;
    size_t count;
};

/* Gives the calls of `other` the instances of those in `leader` that they surely are. */
void rs_calls_line_up(struct rs_call_list leader, struct rs_call_list other, bool on_one_host);

/* Timers of two ranks may disagree by this much about what came first. */
enum {
    RS_JITTER_NS = 50000
};

#endif
