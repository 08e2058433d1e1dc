/* diagnose/dates.c: when each fault began and ended. */
#include "diagnose/by_sums.h"
#include "diagnose/comparison.h"

/* By period: what the finding's change takes from the members that it names. */
static double *removed_by_period(struct rs_diagnosis *diagnosis, const struct rs_finding *finding,
                                 struct rs_arena *scratch)
{
    const struct rs_graph *graph = diagnosis->graph;
    struct rs_scenario *mended = &diagnosis->replayer.trial;
    double *removed_ns = RS_NEW(scratch, double, graph->periods.count);

    rs_scenario_reset(mended);
    rs_scenario_apply(mended, &finding->change);
    for (size_t node = 0; removed_ns && node < graph->node_count; node++) {
        const struct rs_stretch *stretch = rs_node_stretch(graph, node);

        if (stretch->period == RS_NO_BUCKET || (finding->names && !finding->names[stretch->member]))
            continue;
        RS_FOR_PORTIONS (graph, node, i) {
            double ns = (double)graph->portions[i].ns - rs_scenario_portion_ns(mended, i);

            removed_ns[stretch->period] += finding->names ? ns : fmax(ns, 0);
        }
    }
    return removed_ns;
}

/* All of the time, unless the rest of it is clearly sound. */
static struct rs_episode find_episode(const double *losses_ns, const double *lengths_ns,
                                      size_t count)
{
    struct rs_episode whole = {0, count};

    for (size_t i = 0; i < count; i++) {
        whole.loss_ns += losses_ns[i];
        whole.length_ns += lengths_ns[i];
    }

    struct rs_episode episode = rs_episode_find(losses_ns, lengths_ns, count, 0);
    double outside = (whole.loss_ns - episode.loss_ns) / (whole.length_ns - episode.length_ns);
    return (double)count >= RS_ENOUGH_PERIODS && episode.loss_ns > RS_STAYS * whole.loss_ns &&
                   outside < (1 - RS_STAYS) * episode.loss_ns / episode.length_ns
               ? episode
               : whole;
}

static void date_by_windows(struct rs_diagnosis *diagnosis, struct rs_finding *finding,
                            struct rs_arena *scratch)
{
    const struct rs_course *course = diagnosis->course;
    const double *losses_ns = rs_excess_by_sums(diagnosis, finding->worst, scratch);
    const double *lengths_ns = rs_window_lengths(course, scratch);

    if (scratch->failed)
        return;

    struct rs_episode episode = find_episode(losses_ns, lengths_ns, course->count);
    finding->time =
        (struct rs_interval){course->edges_ns[episode.first], course->edges_ns[episode.end]};
    finding->began = episode.first > 0;
    finding->ended = episode.end < course->count;
    finding->periods_struck = 0;
}

static void date_by_periods(struct rs_diagnosis *diagnosis, struct rs_finding *finding,
                            struct rs_arena *scratch)
{
    const struct rs_graph *graph = diagnosis->graph;
    size_t count = graph->periods.count;
    struct rs_episode episode = {0, count};

    if (!rs_finding_is_general(finding) && finding->pattern != RS_PATTERN_PERIODIC) {
        const double *losses_ns = removed_by_period(diagnosis, finding, scratch);
        double *lengths_ns = RS_NEW(scratch, double, count);

        if (scratch->failed)
            return;
        for (size_t i = 0; i < count; i++)
            lengths_ns[i] = rs_period_ns(graph, i);
        episode = find_episode(losses_ns, lengths_ns, count);
    }
    finding->time = (struct rs_interval){graph->periods.items[episode.first].begin_ns,
                                         graph->periods.items[episode.end - 1].end_ns};
    finding->began = episode.first > 0;
    finding->ended = episode.end < count;
}

static double longest_period_ns(const struct rs_graph *graph)
{
    double longest_ns = 0;

    for (size_t i = 0; i < graph->periods.count; i++)
        longest_ns = fmax(longest_ns, rs_period_ns(graph, i));
    return longest_ns;
}

static double longest_window_ns(const struct rs_course *course)
{
    double longest_ns = course->count > 0 ? 0 : INFINITY;

    for (size_t i = 0; i < course->count; i++)
        longest_ns = fmax(longest_ns, rs_course_window_ns(course, i));
    return longest_ns;
}

void rs_diagnosis_date(struct rs_diagnosis *diagnosis)
{
    struct rs_arena scratch = {0};

    for (size_t i = 0; rs_job_shows_times(diagnosis->job) && i < diagnosis->shown_count; i++) {
        struct rs_finding *finding = diagnosis->findings.items[i];

        /* Its evidence is a sum over the whole run. */
        if (finding->cause == RS_FAULT_OVERSUBSCRIBED) {
            finding->time =
                (struct rs_interval){diagnosis->job->steps[0].begin_ns,
                                     diagnosis->job->steps[diagnosis->job->step_count - 1].end_ns};
            continue;
        }
        /* Ranks that mostly exchange messages have few periods, and of any length. */
        if (finding->cause == RS_FAULT_BETWEEN_CALLS && finding->kind == RS_FINDING_SLOW_RANK &&
            longest_period_ns(diagnosis->graph) > longest_window_ns(diagnosis->course))
            date_by_windows(diagnosis, finding, &scratch);
        else
            date_by_periods(diagnosis, finding, &scratch);
    }
    diagnosis->arena.failed |= scratch.failed;
    rs_arena_free(&scratch);
}
