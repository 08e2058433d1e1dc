/* diagnose/uneven_work.c: work that is shared unevenly: between peers for good, between peers from
 * one period to the next, between stages, or in time. Each is mended by sharing it out. */
#include "diagnose/comparison.h"

struct study {
    struct rs_diagnosis *diagnosis;
    struct rs_arena scratch;
    struct rs_signatures signatures;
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
    const uint64_t *signatures = study->signatures.by_period + finding->worst_period;
    size_t periods = study->diagnosis->graph->periods.count,
           group = balance->group_of[finding->worst];
    const uint32_t *peers = rs_bucket_items(&balance->groups, group);

    for (size_t i = 0; i < rs_bucket_size(&balance->groups, group); i++)
        if (!finding->names[peers[i]] &&
            signatures[peers[i] * periods] == signatures[finding->worst * periods])
            return false;
    return true;
}

static void find_heavy_members(struct study *study)
{
    struct rs_diagnosis *diagnosis = study->diagnosis;
    const struct rs_buckets *groups = &diagnosis->balance.groups;
    struct rs_comparison work = rs_compare_peers(
        diagnosis, rs_balance_sum(&diagnosis->balance, &study->scratch), true, &study->scratch);
    double *room_ns = RS_NEW(&study->scratch, double, diagnosis->job->member_count);
    struct rs_finding *finding =
        work.culprit_count > 0 && room_ns
            ? rs_diagnosis_add(diagnosis, RS_FINDING_SLOW_RANK, RS_FAULT_MORE_WORK, true)
            : NULL;

    if (!finding)
        return;
    memcpy(finding->names, work.is_culprit, diagnosis->job->member_count);
    rs_comparison_describe(&work, finding);
    for (size_t group = 0; group < groups->count; group++) {
        const uint32_t *members = rs_bucket_items(groups, group);
        size_t count = rs_bucket_size(groups, group);
        double mean_ns = 0;

        for (size_t i = 0; i < count; i++)
            mean_ns += work.total_ns[members[i]] / (double)count;
        for (size_t i = 0; i < count; i++)
            room_ns[members[i]] = fmax(mean_ns - work.total_ns[members[i]], 0);
    }
    if (!has_other_work(study, finding)) {
        struct rs_balance fork = rs_balance_fork(&diagnosis->balance, &study->scratch);

        finding->cause = unexplained(diagnosis, finding->worst);
        rs_balance_drop(&fork, finding->names, &finding->if_slower);
    } else {
        rs_balance_traffic(&diagnosis->balance, false, &finding->change, &study->scratch);
    }
    rs_balance_share(&diagnosis->balance, finding->names, room_ns, &finding->change);
}

/* Sums, over the cells, the largest and the mean stretch; both count once for each of a member's.
 */
static void weigh_cells(const struct rs_balance *balance, struct rs_finding *finding)
{
    const struct rs_graph *graph = balance->graph;
    double widest_ns = -1;

    finding->worst_ns = finding->usual_ns = 0;
    for (size_t cell = 0; cell < balance->cells.count; cell++) {
        const uint32_t *stretches = rs_bucket_items(&balance->cells, cell);
        size_t count = rs_bucket_size(&balance->cells, cell), largest = stretches[0];
        double sum_ns = 0, most_ns = 0, own_ns = 0, shares = 0;
        double members = (double)rs_bucket_size(
            &balance->groups, balance->group_of[graph->stretches[largest].member]);

        for (size_t i = 0; i < count; i++) {
            const struct rs_stretch *stretch = &graph->stretches[stretches[i]];
            bool is_new = i == 0 || stretch->action != RS_ACTION_NONE ||
                          stretch->member != graph->stretches[stretches[i - 1]].member;

            own_ns = (is_new ? 0 : own_ns) + balance->work_ns[stretches[i]];
            sum_ns += balance->work_ns[stretches[i]];
            shares += is_new;
            largest = own_ns > most_ns ? stretches[i] : largest;
            most_ns = fmax(most_ns, own_ns);
        }
        finding->worst_ns += most_ns * shares / members / (double)balance->groups.count;
        finding->usual_ns += sum_ns / members / (double)balance->groups.count;
        if (most_ns - sum_ns / shares > widest_ns) {
            widest_ns = most_ns - sum_ns / shares;
            finding->worst = graph->stretches[largest].member;
            finding->worst_period = graph->stretches[largest].period;
        }
    }
}

/* Whether hardly more than one member works at a time. */
static bool take_turns(const struct rs_diagnosis *diagnosis, const struct rs_finding *finding)
{
    size_t members =
        diagnosis->balance.groups.count == 1 ? rs_bucket_size(&diagnosis->balance.groups, 0) : 0;

    return members > 2 &&
           finding->usual_ns * (double)members < (1 + RS_TAKING_TURNS) * finding->worst_ns;
}

static void find_moving_work(struct study *study)
{
    struct rs_diagnosis *diagnosis = study->diagnosis;
    struct rs_finding weighed = {.worst = RS_NO_BUCKET};
    bool vary = study->signatures.vary;

    weigh_cells(&diagnosis->balance, &weighed);
    if (((double)diagnosis->graph->periods.count < RS_ENOUGH_PERIODS &&
         !diagnosis->balance.has_passes && !vary) ||
        !(weighed.worst_ns > weighed.usual_ns * (1 + (vary ? RS_CLEARLY_MORE : RS_UNEVEN))))
        return;

    enum rs_fault cause = vary ? RS_FAULT_MORE_WORK
                          : study->signatures.shows_sizes[weighed.worst]
                              ? RS_FAULT_SLOWER_KERNELS
                              : unexplained(diagnosis, weighed.worst);
    struct rs_finding *finding =
        take_turns(diagnosis, &weighed)
            ? rs_diagnosis_add(diagnosis, RS_FINDING_SERIALISED, RS_FAULT_NONE, false)
            : rs_diagnosis_add(diagnosis, RS_FINDING_MOVING, cause, false);
    if (!finding)
        return;
    weigh_cells(&diagnosis->balance, finding);
    finding->pattern = RS_PATTERN_MOVING;
    if (vary)
        rs_balance_traffic(&diagnosis->balance, true, &finding->change, &study->scratch);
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
