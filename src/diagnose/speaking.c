/* diagnose/speaking.c: lets each sample's findings speak for more than its calls: for its phase,
 * and for the time around in which the sums look alike and no other sample was taken. */
#include "diagnose/speaking.h"

struct speaker {
    const struct rs_call_sample *sample;
    struct rs_windows windows; /* that it speaks for; may be none */
    double work_share;
    double even_ns; /* its time, without the wait for the slowest rank; 0 if it is silent */
};

struct speaking {
    struct rs_diagnosis *diagnosis;
    const rs_paces *paces;
    bool *is_taken; /* by window */
};

static double length_ns(const struct rs_pace *pace)
{
    return (double)(pace->end_ns - pace->begin_ns);
}

/* How many free windows in one direction are mostly like those with that share of work. */
static size_t count_alike(const struct speaking *speaking, size_t from, ptrdiff_t direction,
                          double share)
{
    double score_ns = 0, best_ns = 0;
    size_t best = 0;

    for (size_t i = from + direction, count = 1;
         i < speaking->paces->count && !speaking->is_taken[i]; i += direction, count++) {
        const struct rs_pace *pace = &speaking->paces->items[i];

        score_ns +=
            (RS_SAME_SHARE - fmin(fabs(rs_pace_work_share(pace) - share), 2 * RS_SAME_SHARE)) *
            length_ns(pace);
        best = score_ns > best_ns ? count : best;
        best_ns = fmax(best_ns, score_ns);
    }
    return best;
}

static void take(struct speaking *speaking, struct rs_windows windows)
{
    memset(speaking->is_taken + windows.first, true, windows.end - windows.first);
}

static struct rs_pace sum_paces(const rs_paces *paces, struct rs_windows windows)
{
    struct rs_pace sum = {0};

    for (size_t i = windows.first; i < windows.end; i++) {
        sum.work_ns += paces->items[i].work_ns;
        sum.even_ns += paces->items[i].even_ns;
    }
    return sum;
}

/* Sums without times, as a vendor's summary has them, are of the whole run. */
static struct speaker seat(struct speaking *speaking, const struct rs_call_sample *sample)
{
    const struct rs_course *course = speaking->diagnosis->course;
    bool has_times = sample->time.end_ns > sample->time.start_ns;
    struct rs_windows own =
        has_times ? rs_windows_in(course, sample->time) : (struct rs_windows){0, course->count};
    struct rs_windows windows = sample->phase.end > 0 ? sample->phase : own;
    struct rs_pace sum = sum_paces(speaking->paces, own);
    struct rs_pace of_phase = sum_paces(speaking->paces, windows);

    /* The few calls at the edge of a pause say nothing of the pause. */
    if (sample->time_ns == 0 ||
        fabs(rs_pace_work_share(&sum) - rs_pace_work_share(&of_phase)) > RS_SAME_SHARE)
        return (struct speaker){sample};
    while (windows.first < windows.end && speaking->is_taken[windows.first])
        windows.first++;
    for (size_t i = windows.first; i < windows.end; i++)
        windows.end = speaking->is_taken[i] ? i : windows.end;
    take(speaking, windows);
    return (struct speaker){sample, windows, rs_pace_work_share(&sum),
                            sample->time_ns * sum.even_ns / rs_windows_ns(course, own)};
}

static void reach_out(struct speaking *speaking, struct speaker *speaker)
{
    struct rs_windows *windows = &speaker->windows;

    if (windows->first == windows->end)
        return;
    windows->first -= count_alike(speaking, windows->first, -1, speaker->work_share);
    windows->end += count_alike(speaking, windows->end - 1, 1, speaker->work_share);
    take(speaking, *windows);
}

static bool has_sums_of_time(const struct rs_finding *finding)
{
    return finding->kind == RS_FINDING_SLOW_RANK || finding->kind == RS_FINDING_UNBALANCED_STAGE ||
           finding->kind == RS_FINDING_SHARED_STALL;
}

static void extend(const struct speaking *speaking, const struct speaker *speaker,
                   struct rs_windows windows, struct rs_finding *finding)
{
    double weight = sum_paces(speaking->paces, windows).even_ns / speaker->even_ns;

    finding->cost_ns *= weight;
    finding->gain_ns *= weight;
    finding->if_slower_ns *= weight;
    if (has_sums_of_time(finding)) {
        finding->worst_ns *= weight;
        finding->usual_ns *= weight;
    }
    finding->periods_struck = 0;
    /* Its evidence is a sum over the whole run. */
    if (finding->cause == RS_FAULT_OVERSUBSCRIBED)
        windows = (struct rs_windows){0, speaking->paces->count};
    finding->time = rs_windows_time(speaking->diagnosis->course, windows);
    finding->began = windows.first > 0;
    finding->ended = windows.end < speaking->paces->count;
}

static bool is_same_fault(const struct rs_finding *a, const struct rs_finding *b)
{
    return a->is_shown && b->is_shown && a->kind == b->kind && a->cause == b->cause &&
           a->remedy == b->remedy && !a->names == !b->names &&
           (!a->names || a->kind == RS_FINDING_MOVING ||
            (a->names[b->worst] && b->names[a->worst]));
}

static struct rs_finding *same_in(const struct rs_diagnosis *diagnosis,
                                  const struct rs_call_sample *sample,
                                  const struct rs_finding *finding)
{
    for (size_t i = sample->first_finding; i < sample->end_finding; i++)
        if (is_same_fault(diagnosis->findings.items[i], finding))
            return diagnosis->findings.items[i];
    return NULL;
}

/* Where the first sample holds several phases, the fault of one may drown in it. That is then told
 * for all of its phase, and is no longer part of the first's communication. */
static void speak(const struct speaking *speaking, const struct speaker *first,
                  const struct speaker *speaker, struct rs_finding *finding)
{
    const struct rs_diagnosis *diagnosis = speaking->diagnosis;
    struct rs_windows windows = speaker->windows, phase = speaker->sample->phase;
    bool has_drowned = speaker != first && !rs_finding_is_general(finding) &&
                       !same_in(diagnosis, first->sample, finding);

    if (has_drowned)
        windows = (struct rs_windows){windows.first < phase.first ? windows.first : phase.first,
                                      windows.end > phase.end ? windows.end : phase.end};
    if (!finding->is_shown || speaker->even_ns == 0 || windows.first == windows.end ||
        finding->kind == RS_FINDING_SLOW_STEP ||
        (finding->kind == RS_FINDING_EXPOSED_COMM && diagnosis->course->is_on_host)) {
        rs_finding_withdraw(finding);
        return;
    }
    extend(speaking, speaker, windows, finding);

    struct rs_finding *exposed =
        has_drowned && finding->cause == RS_FAULT_SLOW_LINK
            ? same_in(diagnosis, first->sample,
                      &(struct rs_finding){RS_FINDING_EXPOSED_COMM, .is_shown = true})
            : NULL;
    if (exposed)
        rs_finding_lessen(exposed, rs_finding_cost_in(finding, exposed->time));
}

void rs_samples_speak(struct rs_diagnosis *diagnosis, const rs_paces *paces,
                      const rs_call_samples *samples, struct rs_arena *scratch)
{
    struct speaking speaking = {diagnosis, paces, RS_NEW(scratch, bool, paces->count)};
    struct speaker *speakers = RS_NEW(scratch, struct speaker, samples->count);

    if (scratch->failed)
        return;
    for (size_t i = 0; i < samples->count; i++)
        speakers[i] = seat(&speaking, &samples->items[i]);
    for (size_t i = 0; i < samples->count; i++) {
        const struct rs_call_sample *sample = &samples->items[i];

        reach_out(&speaking, &speakers[i]);
        for (size_t j = sample->first_finding; j < sample->end_finding; j++) {
            struct rs_finding *finding = diagnosis->findings.items[j];

            finding->is_sampled = true;
            if (finding->kind != RS_FINDING_CANNOT_TELL)
                speak(&speaking, speakers, &speakers[i], finding);
        }
    }
}

static void join(const struct rs_diagnosis *diagnosis, struct rs_finding *finding,
                 struct rs_finding *other)
{
    if (has_sums_of_time(finding)) {
        finding->worst_ns += other->worst_ns;
        finding->usual_ns += other->usual_ns;
    } else if (other->cost_ns > finding->cost_ns && other->worst == finding->worst) {
        finding->worst_ns = other->worst_ns;
        finding->usual_ns = other->usual_ns;
    }
    for (size_t i = 0;
         finding->kind == RS_FINDING_MOVING && finding->names && i < diagnosis->job->member_count;
         i++)
        finding->names[i] |= other->names[i];
    finding->where = finding->where ? finding->where : other->where;
    finding->is_on_worst &= other->is_on_worst && other->worst == finding->worst;
    finding->cost_ns += other->cost_ns;
    finding->gain_ns += other->gain_ns;
    finding->if_slower_ns += other->if_slower_ns;
    finding->time = (struct rs_interval){rs_min(finding->time.start_ns, other->time.start_ns),
                                         rs_max(finding->time.end_ns, other->time.end_ns)};
    finding->began &= other->began;
    finding->ended &= other->ended;
    rs_finding_withdraw(other);
}

/* Between two phases there may be a short one, which has no sample. */
static bool are_neighbours(const struct rs_course *course, const struct rs_finding *a,
                           const struct rs_finding *b)
{
    int64_t gap_ns =
        rs_max(a->time.start_ns, b->time.start_ns) - rs_min(a->time.end_ns, b->time.end_ns);

    return (double)gap_ns < RS_CUT_OFF * rs_course_ns(course);
}

void rs_join_sampled(struct rs_diagnosis *diagnosis, bool general_ones)
{
    struct rs_finding **findings = diagnosis->findings.items;

    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        struct rs_finding *finding = findings[i];

        if (!finding->is_sampled || finding->kind == RS_FINDING_CANNOT_TELL ||
            rs_finding_is_general(finding) != general_ones)
            continue;
        for (size_t j = i + 1; j < diagnosis->findings.count; j++) {
            if (findings[j]->is_sampled && is_same_fault(finding, findings[j]) &&
                (general_ones || are_neighbours(diagnosis->course, finding, findings[j]))) {
                join(diagnosis, finding, findings[j]);
                j = i;
            }
        }
    }
}
