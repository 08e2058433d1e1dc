/* job/places.h: where in the program each of the job's calls is made. */
#ifndef RS_JOB_PLACES_H
#define RS_JOB_PLACES_H

#include "job/job.h"

struct rs_call_place {
    const char *name;
    const char *site; /* else the range around the call; may be NULL */
};

struct rs_job_places {
    const struct rs_job_model *job;
    struct rs_call_place *places; /* each once, for all members; the first is for none */
    size_t place_count;
    /* By member, and then by its call; NULL for a member whose input names no places. */
    const struct rs_places_of_call {
        uint32_t waits, posts; /* they differ for a call that another one completes */
        uint32_t polls;        /* the probes or polls that lead up to it; else as `waits` */
        float polled_ns;       /* from the call's start */
    } * *calls;
    /* Of ranks that are judged by their sums too: the whole run's time in calls that communicate.
     */
    struct rs_table *totals;
    struct rs_arena arena;
};

/* The columns of `totals`. */
enum {
    RS_PLACE_TOTAL_RANK,
    RS_PLACE_TOTAL_NAME,
    RS_PLACE_TOTAL_SITE,
    RS_PLACE_TOTAL_NS
};

/* Its result has those, and no table. */
extern const struct rs_analysis rs_analysis_job_places;

static inline const struct rs_job_places *rs_job_places_of(const struct rs_result *result)
{
    return result->attachment;
}

static inline struct rs_places_of_call rs_places_of_call(const struct rs_job_places *places,
                                                         const struct rs_call *call)
{
    size_t index = (size_t)(call - places->job->calls);

    return places->calls[call->member]
               ? places->calls[call->member][index - places->job->members[call->member].first_call]
               : (struct rs_places_of_call){0};
}

/* Where most of a call's wait is spent. */
static inline uint32_t rs_place_of_wait(const struct rs_job_places *places,
                                        const struct rs_call *call)
{
    struct rs_places_of_call own = rs_places_of_call(places, call);

    return 2 * (double)own.polled_ns > (double)call->wait_ns ? own.polls : own.waits;
}

#endif
