/* job/course.h: the members' sums by time, on one grid. A *window* is one stretch of that grid.
 *
 * The course covers the whole run, also where single calls were not kept or not read. */
#ifndef RS_JOB_COURSE_H
#define RS_JOB_COURSE_H

#include "job/job.h"

struct rs_course {
    size_t count;      /* of windows; 0 if the input has no sums by time */
    int64_t *edges_ns; /* one more than there are windows */
    int64_t steps;     /* that the windows were made from; 0 if they come from a recording */
    int64_t
        *edge_steps; /* if there are such steps, the number of the one that begins at each edge */
    bool *has_member;
    bool is_on_host; /* the members compute between their calls, and do nothing else */
    float *work_ns;  /* by member and window */

    /* By window, over all members: messages and collectives, or commands. NaN if unknown. */
    double *calls, *bytes;
    struct rs_arena arena;
};

/* Its result has a course, and no table. */
extern const struct rs_analysis rs_analysis_course;

static inline const struct rs_course *rs_course_of(const struct rs_result *result)
{
    return result->attachment;
}

static inline double rs_course_window_ns(const struct rs_course *course, size_t window)
{
    return (double)(course->edges_ns[window + 1] - course->edges_ns[window]);
}

/* Of all its windows; it must have some. */
static inline double rs_course_ns(const struct rs_course *course)
{
    return (double)(course->edges_ns[course->count] - course->edges_ns[0]);
}

/* Whether the job's steps lie on a clock, which those of sums do not. */
static inline bool rs_job_shows_times(const struct rs_job_model *job)
{
    for (size_t i = 0; i < job->member_count; i++)
        if (job->members[i].is_in_steps && job->members[i].shows & RS_SHOWS_TIMES)
            return true;
    return false;
}

#endif
