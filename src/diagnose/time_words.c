/* diagnose/time_words.c: says when a fault began and ended, and what the sums by time show. */
#include "diagnose/words.h"

#include "base/units.h"

struct rs_dates rs_finding_dates(const struct rs_diagnosis *diagnosis,
                                 const struct rs_finding *finding)
{
    const struct rs_job_model *job = diagnosis->job;
    struct rs_interval time = finding->time;

    if (time.end_ns <= time.start_ns || diagnosis->origin_ns == RS_UNKNOWN)
        return (struct rs_dates){RS_UNKNOWN, RS_UNKNOWN};

    struct rs_dates dates = {rs_max(time.start_ns - diagnosis->origin_ns, 0),
                             rs_max(time.end_ns - diagnosis->origin_ns, 0), finding->began,
                             finding->ended};
    for (size_t i = 0; job->has_steps && !diagnosis->is_by_sums && i < job->step_count; i++) {
        if (job->steps[i].begin_ns < time.start_ns || job->steps[i].end_ns > time.end_ns)
            continue;
        dates.first_step = dates.first_step ? dates.first_step : &job->steps[i];
        dates.last_step = &job->steps[i];
    }
    return dates;
}

static const char *moment(int64_t time_ns, const struct rs_job_step *step, struct rs_arena *arena)
{
    return step ? rs_arena_printf(arena, "in step %d, at %s", step->number,
                                  rs_human_moment(time_ns).text)
                : rs_arena_printf(arena, "at %s", rs_human_moment(time_ns).text);
}

const char *rs_word_dates(struct rs_dates dates, struct rs_arena *arena)
{
    const char *from = dates.began ? moment(dates.from_ns, dates.first_step, arena) : NULL;
    const char *to = dates.ended ? moment(dates.to_ns, dates.last_step, arena) : NULL;

    /* The finding has named its one step. */
    if (dates.first_step && dates.first_step == dates.last_step)
        return "";
    if (from && to)
        return rs_arena_printf(arena, " It began %s, and ended %s.", from, to);
    if (from)
        return rs_arena_printf(arena, " It began %s, and has not ended.", from);
    return to ? rs_arena_printf(arena, " It ended %s.", to) : "";
}

const char *rs_word_time_option(struct rs_dates dates, struct rs_arena *arena)
{
    if (!dates.began && !dates.ended)
        return "";
    return rs_arena_printf(arena, " --time %.3fs-%s", (double)dates.from_ns / 1e9,
                           dates.ended ? rs_arena_printf(arena, "%.3fs", (double)dates.to_ns / 1e9)
                                       : "");
}

struct rs_wording rs_word_slowdown(double ratio, bool is_in_work, struct rs_arena *arena)
{
    return (struct rs_wording){
        rs_arena_printf(arena,
                        "The whole job has slowed down: it takes %.2f times as long as "
                        "usual for the same progress. The extra time is mostly in %s.",
                        ratio, is_in_work ? "the ranks' own work" : "communication or waiting"),
        .advice = is_in_work
                      ? "see whether the work has grown; if not, check the hosts' clocks and "
                        "heat, the file system, and what else runs there"
                      : "check the links' speed and errors, and what else uses the network",
        "breakdown", ""};
}

const char *rs_word_passing(const struct rs_diagnosis *diagnosis, struct rs_arena *arena)
{
    const struct rs_finding *fault = &diagnosis->passing;
    struct rs_dates dates = rs_finding_dates(diagnosis, fault);

    return rs_arena_printf(
        arena, "%s was slow for %s, which cost only %s of the run. To see why, add%s",
        fault->kind == RS_FINDING_SLOWDOWN
            ? "The whole job"
            : rs_arena_printf(arena, "Rank %d", diagnosis->job->members[fault->worst].rank),
        rs_human_moment(dates.to_ns - dates.from_ns).text,
        rs_human_percent(fault->cost_ns / diagnosis->time_ns).text,
        rs_word_time_option(dates, arena));
}

const char *rs_word_evidence(const struct rs_diagnosis *diagnosis, struct rs_arena *arena)
{
    const char *calls = diagnosis->sample_count == 0
                            ? ""
                            : rs_arena_printf(arena, ", and by the single calls of %s",
                                              rs_human_time(llround(diagnosis->sample_ns)).text);

    if (diagnosis->sample_count > 1)
        calls = rs_arena_printf(arena, "%s in %zu samples", calls, diagnosis->sample_count);
    return rs_arena_printf(arena, "The run is judged by its sums in %zu window%s of time%s.",
                           diagnosis->course->count, rs_plural(diagnosis->course->count), calls);
}
