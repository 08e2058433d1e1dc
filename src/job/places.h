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
    } * *calls;
    struct rs_arena arena;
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

#endif
