/* job/outline.h: one rank's steps, work and calls, found once for all that map it. */
#ifndef RS_JOB_OUTLINE_H
#define RS_JOB_OUTLINE_H

#include "base/intervals.h"
#include "base/tuples.h"
#include "job/job.h"
#include "job/threads.h"

#define RS_OUTLINE_NEEDS (RS_SLOTS_NEEDS | RS_FACET_STEP_TOTALS | RS_NEED_CAUSES | RS_NEED_SITES)

/* Where a call is in its rank's input. */
struct rs_call_source {
    uint32_t event;               /* RS_NO_EVENT for a call that stands for a sum */
    struct rs_comm comm;          /* as far as the input tells */
    bool is_stated;               /* else nothing is known of its operation or partners */
    const struct rs_phase *phase; /* the pipeline's message that it is, or NULL */
};

/* Device time that a better kernel would save. */
struct rs_waste {
    const char *place; /* in the program; must live until the rank is mapped */
    float share;       /* of the kernel's time; 0 for none */
    enum rs_remedy_kind remedy;
};

struct rs_outline {
    const struct rs_rank *rank;
    unsigned shows; /* enum rs_shows */
    int32_t device;
    struct rs_threads threads;
    struct rs_slots slots;

    rs_keys work; /* (start, -end, event) of what computes, by start and outer ones first */
    rs_intervals computing;
    int64_t *computed_before_ns; /* for each of those */

    RS_VEC(struct rs_member_step) steps;
    rs_keys steps_by_number; /* (number, mark, index) */
    struct rs_tuples
        first_launched_ns; /* (track, capture): when its first work with a launch began */
    RS_VEC(struct rs_call) calls;
    RS_VEC(struct rs_call_source) sources; /* for each call */

    /* Optional, by event. An analysis that maps the rank before the graph does may fill it. */
    struct rs_waste *wastes;
    struct rs_arena arena;
};

/* The rank must have RS_OUTLINE_NEEDS. The outline lives until all analyses have mapped it. NULL if
 * memory has run out. */
struct rs_outline *rs_outline_of(const struct rs_rank *rank, struct rs_mapping *mapping);

/* The index of an event's step, or RS_NO_BUCKET. Between two marks it is the later one. */
uint32_t rs_outline_step_of(const struct rs_outline *outline, uint32_t event);

/* The same for a moment on the host. */
uint32_t rs_outline_step_at(const struct rs_outline *outline, int64_t time_ns);

/* The same for a step's number, in a capture or, for RS_NONE, in the first that has it. */
uint32_t rs_outline_step_named(const struct rs_outline *outline, int32_t number, int32_t capture);

/* When the host asked for an event: its launch's start, or else its own. */
static inline int64_t rs_asked_ns(const struct rs_events *events, uint32_t event)
{
    return events->launch[event] == RS_NO_EVENT
               ? events->start_ns[event]
               : rs_min(events->start_ns[events->launch[event]], events->start_ns[event]);
}

/* How long something had computed by then. */
int64_t rs_outline_computed_ns(const struct rs_outline *outline, int64_t time_ns);

/* The device that worked longest, by the rank's events or else its sums; RS_NONE if it has none. */
int32_t rs_main_device(const struct rs_rank *rank, struct rs_arena *arena);

/* Of each step, the sums of the main device, as (step, 0, row). The caller frees them. */
rs_keys rs_main_totals(const struct rs_rank *rank, int32_t device);

/* The stages of rs_outline_of, in order. Each notes a lack of memory in the arena. */

/* calls.c */
void rs_outline_find_calls(struct rs_outline *outline);
/* work.c */
void rs_outline_find_work(struct rs_outline *outline);
/* member_steps.c */
void rs_outline_find_steps(struct rs_outline *outline);

#endif
