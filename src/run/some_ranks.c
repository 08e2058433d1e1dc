/* run/some_ranks.c: visits a few ranks of a job without reading the others. */
#include "run/internal.h"

enum rs_status rs_job_visit_some(struct rs_job *job, const rs_ranges *ranks,
                                 const struct rs_visit *visit, struct rs_error *error)
{
    struct rs_messages repeated = {0};
    rs_ranges chosen = job->ranks;

    /* The other processes of --mpi keep their own choice. */
    if (!job->team)
        job->ranks = *ranks;

    enum rs_status status = rs_job_visit(job, visit, error, &repeated);
    job->ranks = chosen;
    rs_messages_free(&repeated);
    return status;
}
