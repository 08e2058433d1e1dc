/* run/excerpt.c: decides which part of each rank is read. */
#include "base/units.h"
#include "run/pass.h"

static enum rs_status survey(struct rs_job *job, struct rs_error *error)
{
    struct rs_pass_outcome outcome = {0};
    enum rs_status status =
        job->runs.count > 0 ? RS_OK : rs_pass_run(job, &(struct rs_pass){0}, error, &outcome);

    rs_pass_outcome_free(&outcome);
    return status;
}

static int64_t run_end_ns(const struct rs_job *job)
{
    int64_t end_ns = RS_UNKNOWN;

    for (size_t i = 0; i < job->sources.count; i++)
        for (size_t part = 0; part < job->sources.items[i].parts.count; part++)
            if (rs_job_takes(job, &job->sources.items[i], part))
                end_ns = rs_max(end_ns, job->sources.items[i].parts.items[part].origin.end_ns);
    return end_ns;
}

static enum rs_status choose_time(struct rs_job *job, struct rs_excerpt *excerpt,
                                  struct rs_error *error)
{
    enum rs_status status = survey(job, error);
    int64_t origin_ns = rs_job_origin_ns(job), end_ns = run_end_ns(job);

    if (status != RS_OK)
        return status;
    if (origin_ns == RS_UNKNOWN || end_ns == RS_UNKNOWN)
        return rs_fail(error, RS_BAD_INPUT, "--time chooses nothing: the input has no times");
    if (job->time.start_ns > end_ns - origin_ns)
        return rs_fail(error, RS_BAD_INPUT, "--time chooses nothing: the job ends after %s",
                       rs_human_moment(end_ns - origin_ns).text);
    excerpt->has_time = true;
    excerpt->time = (struct rs_interval){origin_ns + job->time.start_ns,
                                         rs_min(origin_ns + job->time.end_ns, RS_TIME_MAX_NS)};
    return RS_OK;
}

/* Of too many calls, the latest are read as a sample, unless a rank's share would be too few to
 * show a pattern. */
static void limit_calls(struct rs_excerpt *excerpt, int64_t calls, int64_t files)
{
    enum {
        SAMPLED_CALLS = 160000
    };

    if (calls <= RS_MOST_CALLS && !excerpt->has_gaps && excerpt->latest_ns == 0)
        return;
    excerpt->sampled_calls = SAMPLED_CALLS / files;
    excerpt->most_calls =
        rs_max(excerpt->has_gaps || excerpt->latest_ns > 0 ? excerpt->sampled_calls
                                                           : RS_MOST_CALLS / files,
               1);
    if (excerpt->sampled_calls < RS_FEWEST_CALLS_A_RANK)
        excerpt->sampled_calls = -1;
}

enum rs_status rs_job_choose_excerpt(struct rs_job *job, unsigned needs, struct rs_error *error)
{
    struct rs_excerpt *excerpt = &job->read_options.excerpt;
    int64_t calls = 0, files = 0;

    *excerpt = job->followed;
    for (size_t i = 0; i < job->sources.count; i++) {
        const struct rs_probe_result *probe = &job->sources.items[i].source.inputs[0]->probe;

        if (probe->states_rank && !rs_ranges_hold(&job->ranks, probe->rank))
            continue;
        excerpt->has_gaps |= probe->has_gaps;
        calls = rs_add(calls, probe->calls);
        files += probe->calls > 0;
    }

    enum rs_status status = job->time.end_ns > 0 ? choose_time(job, excerpt, error) : RS_OK;
    if (needs & RS_FACET_WINDOWS && files > 0)
        limit_calls(excerpt, calls, files);
    return status;
}
