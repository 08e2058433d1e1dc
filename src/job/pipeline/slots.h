/* job/pipeline/slots.h: one rank's part in a pipeline schedule. */
#ifndef RS_JOB_PIPELINE_SLOTS_H
#define RS_JOB_PIPELINE_SLOTS_H

#include "model/phases.h"
#include "model/rank.h"

#define RS_SLOTS_NEEDS (RS_FACET_PHASES | RS_FACET_COMMS | RS_FACET_GROUPS | RS_NEED_STEPS)

/* One pass, send or receive. */
struct rs_slot {
    enum rs_action action;
    int32_t step, microbatch, chunk;
    int64_t start_ns, end_ns;
    int64_t issued_ns; /* when the host began it */
    int64_t work_ns;   /* of a pass: its time without waiting */
    int32_t capture;
};

/* A stretch of work. */
struct rs_work {
    int32_t step;
    int64_t start_ns, end_ns;
    int32_t capture;
};

struct rs_slots {
    RS_VEC(struct rs_slot)
    slots; /* by capture and step; passes in the order that the host issued them */
    RS_VEC(struct rs_work) work; /* likewise, and then by start */
    RS_VEC(struct rs_slot)
    messages;         /* inferred ones, which join the slots once those are measured */
    bool on_device;   /* times are those of the kernels that each slot launched */
    bool is_inferred; /* from sends and receives */
    bool has_pieces;  /* slots are not whole passes */

    /* The ranks that forward messages come from and go to, or RS_NONE. */
    bool knows_neighbours;
    int32_t previous, next;
    bool failed;
};

/* No slots if the rank is in no pipeline. Free them whatever the status. */
enum rs_status rs_slots_find(const struct rs_rank *rank, struct rs_error *error,
                             struct rs_slots *slots);
void rs_slots_free(struct rs_slots *slots);

/* The slots as a rank of their own with one track, or NULL if memory has run out. */
struct rs_rank *rs_slots_as_rank(const struct rs_rank *rank, const struct rs_slots *slots);

/* The steps of rs_slots_find. */

/* infer.c: sets the neighbours and, adds the passes and messages that no annotation marks. */
void rs_slots_infer(const struct rs_rank *rank, bool add_messages, struct rs_slots *slots);

/* work.c: takes slots in host time, sorted by start, and gives them their work and true times. */
void rs_slots_measure(const struct rs_rank *rank, struct rs_slots *slots);

/* NULL if the rank is in no group known to be a pipeline. */
const struct rs_group *rs_pipeline_group(const struct rs_rank *rank);

#endif
