/* diagnose/uneven_work.c: work that is shared unevenly: between peers for good, between peers from
 * one period to the next, between stages, or in time. Each is mended by sharing it out. */
#include "diagnose/comparison.h"

struct study {
    struct rs_diagnosis *diagnosis;
    struct rs_arena scratch;
    struct rs_signatures signatures;
    struct rs_finding *heavy; /* may be NULL */
    double *stage_ns; /* before a member's excess is shared with its stage, whose fault it is not */
};

static enum rs_fault unexplained(const struct rs_diagnosis *diagnosis, size_t member)
{
    return diagnosis->job->members[member].shows & RS_SHOWS_WORK ? RS_FAULT_MORE_OR_SLOWER
                                                                 : RS_FAULT_BETWEEN_CALLS;
}

/* Other kernels, or other sizes, than every sound peer in the period in which it stands out most.
 */
static bool has_other_work(const struct study *study, const struct rs_finding *finding)
{
    const struct rs_balance *balance = &study->diagnosis->balance;
    const struct rs_workload *work = study->signatures.by_period + finding->worst_period;
    size_t periods = study->diagnosis->graph->periods.count,
           group = balance->group_of[finding->worst];
    const uint32_t *peers = rs_bucket_items(&balance->groups, group);

    for (size_t i = 0; i < rs_bucket_size(&balance->groups, group); i++)
        if (!finding->names[peers[i]] &&
            work[peers[i] * periods].signature == work[finding->worst * periods].signature)
            return false;
    return true;
}

static void find_heavy_members(struct study *study)
{
    struct rs_diagnosis *diagnosis = study->diagnosis;
    struct rs_comparison work = rs_compare_peers(
        diagnosis, rs_balance_sum(&diagnosis->balance, &study->scratch), true, &study->scratch);
    struct rs_finding *finding =
        work.culprit_count > 0
            ? rs_diagnosis_add(diagnosis, RS_FINDING_SLOW_RANK, RS_FAULT_MORE_WORK, true)
            : NULL;

    if (!finding)
        return;
    study->heavy = finding;
    memcpy(finding->names, work.is_culprit, diagnosis->job->member_count);
    rs_comparison_describe(&work, finding);
    finding->where = rs_finding_extra_work(&work, finding);
    if (has_other_work(study, finding)) {
        rs_balance_traffic(&diagnosis->balance, false, &finding->change, &study->scratch);
    } else if (study->signatures.shows_sizes[finding->worst]) {
        finding->cause = RS_FAULT_SLOWER_KERNELS;
    } else {
        struct rs_balance fork = rs_balance_fork(&diagnosis->balance, &study->scratch);

        finding->cause = unexplained(diagnosis, finding->worst);
        rs_balance_drop(&fork, finding->names, &finding->if_slower);
    }
    rs_balance_share(&diagnosis->balance, finding->names, &finding->change, &study->scratch);
}

/* Whether most of the unevenness is one member working while the others do next to nothing. */
static bool take_turns(const struct rs_diagnosis *diagnosis, struct rs_unevenness work)
{
    size_t members =
        diagnosis->balance.groups.count == 1 ? rs_bucket_size(&diagnosis->balance.groups, 0) : 0;

    return members > 2 && 2 * work.alone_ns > work.largest_ns - work.mean_ns;
}

/* The longest of many short pieces is well above their mean by noise alone, which a whole step
 * evens out. */
static bool evens_out(struct study *study, struct rs_unevenness pieces)
{
    const struct rs_balance *balance = &study->diagnosis->balance;
    size_t periods = balance->graph->periods.count;
    double largest_ns = 0, mean_ns = 0;

    if (balance->has_passes || pieces.largest_ns > pieces.mean_ns * (1 + 2 * RS_UNEVEN))
        return false;

    const double *work_ns = rs_balance_sum(balance, &study->scratch);
    for (size_t cell = 0; work_ns && cell < balance->groups.count * periods; cell++) {
        const uint32_t *members = rs_bucket_items(&balance->groups, cell / periods);
        size_t count = rs_bucket_size(&balance->groups, cell / periods);
        double most_ns = 0;

        for (size_t i = 0; i < count; i++) {
            most_ns = fmax(most_ns, work_ns[members[i] * periods + cell % periods]);
            mean_ns += work_ns[members[i] * periods + cell % periods] / (double)count;
        }
        largest_ns += most_ns;
    }
    return largest_ns <= mean_ns * (1 + RS_CLEARLY_MORE);
}

/* Where mending the heavy members alone gains nothing of note, they are the worst of work that is
 * uneven everywhere. */
static void absorb_heavy_members(struct study *study, struct rs_finding *moving)
{
    struct rs_diagnosis *diagnosis = study->diagnosis;
    struct rs_finding *heavy = study->heavy;

    if (!heavy || heavy->cause != moving->cause ||
        diagnosis->replayed_ns - rs_replay(&diagnosis->replayer, NULL, &heavy->change) >=
            RS_CUT_OFF * diagnosis->time_ns)
        return;
    moving->change = heavy->change;
    heavy->change = (struct rs_change){0};
    memset(heavy->names, false, diagnosis->job->member_count);
}

static void find_moving_work(struct study *study)
{
    struct rs_diagnosis *diagnosis = study->diagnosis;
    struct rs_unevenness work = rs_balance_unevenness(&diagnosis->balance, RS_CUT_OFF);
    bool vary = study->signatures.vary;

    if (((double)diagnosis->graph->periods.count < RS_ENOUGH_PERIODS &&
         !diagnosis->balance.has_passes && !vary) ||
        !(work.largest_ns > work.mean_ns * (1 + (vary ? RS_CLEARLY_MORE : RS_UNEVEN))) ||
        evens_out(study, work))
        return;

    const struct rs_stretch *worst = &diagnosis->graph->stretches[work.worst];
    enum rs_fault cause = vary ? RS_FAULT_MORE_WORK
                          : study->signatures.shows_sizes[worst->member]
                              ? RS_FAULT_SLOWER_KERNELS
                              : unexplained(diagnosis, worst->member);
    struct rs_finding *finding =
        take_turns(diagnosis, work)
            ? rs_diagnosis_add(diagnosis, RS_FINDING_SERIALISED, RS_FAULT_NONE, false)
            : rs_diagnosis_add(diagnosis, RS_FINDING_MOVING, cause, false);
    if (!finding)
        return;
    finding->worst = worst->member;
    finding->worst_period = worst->period;
    finding->worst_ns = work.largest_ns;
    finding->usual_ns = work.mean_ns;
    finding->pattern = RS_PATTERN_MOVING;
    if (vary) {
        absorb_heavy_members(study, finding);
        rs_balance_traffic(&diagnosis->balance, true, &finding->change, &study->scratch);
    }
    rs_balance_level(&diagnosis->balance, vary ? RS_LEVEL_SIZES : RS_LEVEL_TIMES, &finding->change,
                     &study->scratch);
}

static void find_heavy_stages(struct study *study)
{
    struct rs_diagnosis *diagnosis = study->diagnosis;
    const struct rs_job_model *job = diagnosis->job;
    const double *stage_ns = study->stage_ns;
    double *present_ns = RS_NEW(&study->scratch, double, (size_t)job->stages);
    bool *is_heavy = RS_NEW(&study->scratch, bool, (size_t)job->stages);
    double lightest_heavy_ns = INFINITY;
    size_t count = 0;

    if (study->scratch.failed)
        return;
    for (int32_t i = 0; i < job->stages; i++)
        if (stage_ns[i] > 0)
            present_ns[count++] = stage_ns[i];

    double usual_ns = rs_mark_outliers(present_ns, count, (struct rs_margin){0, RS_CLEARLY_MORE},
                                       true, is_heavy, &study->scratch);
    for (size_t i = 0; i < count; i++)
        lightest_heavy_ns =
            is_heavy[i] ? fmin(lightest_heavy_ns, present_ns[i]) : lightest_heavy_ns;

    struct rs_finding *finding = isinf(lightest_heavy_ns)
                                     ? NULL
                                     : rs_diagnosis_add(diagnosis, RS_FINDING_UNBALANCED_STAGE,
                                                        RS_FAULT_UNBALANCED_STAGE, true);
    if (!finding)
        return;
    finding->usual_ns = usual_ns;
    finding->worst_period = 0;
    for (uint32_t i = 0; i < job->member_count; i++) {
        double own_ns = job->members[i].stage == RS_NONE ? 0 : stage_ns[job->members[i].stage];

        finding->names[i] = own_ns >= lightest_heavy_ns;
        if (finding->names[i] && !(own_ns <= finding->worst_ns)) {
            finding->worst = i;
            finding->worst_ns = own_ns;
        }
    }
    finding->pattern = (double)diagnosis->graph->periods.count < RS_ENOUGH_PERIODS
                           ? RS_PATTERN_NONE
                           : RS_PATTERN_CONSTANT;
    rs_balance_stages(&diagnosis->balance, stage_ns, &finding->change);
}

/* With the work shared evenly, messages that still cost much make the ranks wait for their turn. */
static void find_serial_messages(struct rs_diagnosis *diagnosis)
{
    const struct rs_job_model *job = diagnosis->job;
    struct rs_change uncoupling = {.cuts = 1 << RS_EDGE_MESSAGE};
    bool has_messages = false;

    for (size_t i = 0; i < job->channel_count; i++)
        has_messages |= job->channels[i].kind == RS_GROUP_MESSAGES && job->matched > 0;
    if (!has_messages)
        return;
    for (size_t i = 0; i < diagnosis->findings.count; i++)
        rs_scenario_apply(&diagnosis->mended, &diagnosis->findings.items[i]->change);

    double even_ns = rs_replay(&diagnosis->replayer, &diagnosis->mended, NULL);
    double free_ns = rs_replay(&diagnosis->replayer, &diagnosis->mended, &uncoupling);
    struct rs_finding *finding =
        even_ns - free_ns >= RS_TAKING_TURNS * diagnosis->time_ns
            ? rs_diagnosis_add(diagnosis, RS_FINDING_SERIALISED, RS_FAULT_NONE, false)
            : NULL;
    rs_scenario_reset(&diagnosis->mended);
    if (finding)
        finding->change = uncoupling;
}

void rs_find_uneven_work(struct rs_diagnosis *diagnosis)
{
    struct study study = {diagnosis};

    study.signatures = rs_signatures_make(diagnosis, &study.scratch);
    study.stage_ns = RS_NEW(&study.scratch, double, (size_t)diagnosis->job->stages);
    rs_balance_weigh_stages(&diagnosis->balance, study.stage_ns, &study.scratch);
    if (!study.scratch.failed)
        find_heavy_members(&study);
    if (!study.scratch.failed)
        find_moving_work(&study);
    find_heavy_stages(&study);
    find_serial_messages(diagnosis);
    diagnosis->arena.failed |= study.scratch.failed;
    rs_arena_free(&study.scratch);
}
