/* diagnose/slow_steps.c: steps that take much longer than the usual one, on most members alike. */
#include "diagnose/comparison.h"

#include "base/statistics.h"

struct study {
    struct rs_diagnosis *diagnosis;
    struct rs_arena scratch;
    struct rs_signatures signatures;
    size_t periods;
    double *values; /* room for one of each period */
    double usual_ns;
    bool *is_slow, *has_other_work, *is_mended; /* by period */
    double *usual_by_member_ns, *excess_by_period_ns;
    struct rs_finding *finding;
    double most_ns; /* the largest excess of one use, over all steps */
};

static bool mark_slow_steps(struct study *study)
{
    const struct rs_graph *graph = study->diagnosis->graph;
    bool any = false;

    for (size_t i = 0; i < study->periods; i++)
        study->values[i] = rs_period_ns(graph, i);
    study->usual_ns = rs_median(study->values, study->periods);

    double margin_ns =
        fmax(RS_SLOW_STEP * study->usual_ns,
             RS_NOISE_WIDTHS * rs_deviation(study->values, study->periods, study->usual_ns));
    for (size_t i = 0; i < study->periods; i++)
        any |= study->is_slow[i] = rs_period_ns(graph, i) > study->usual_ns + margin_ns;
    return any;
}

/* A step whose work no step of the usual length has, such as an evaluation, may take longer. */
static void mark_other_work(struct study *study)
{
    enum {
        STEPS_AROUND = 1024 /* that are compared, so that the time stays linear */
    };
    const struct rs_balance *balance = &study->diagnosis->balance;
    size_t member = balance->groups.count > 0 ? rs_bucket_items(&balance->groups, 0)[0] : 0;
    const struct rs_workload *workloads = study->signatures.by_period + member * study->periods;

    for (size_t slow = 0; slow < study->periods; slow++) {
        size_t first = slow - (size_t)rs_min((int64_t)slow, STEPS_AROUND);

        study->has_other_work[slow] = true;
        for (size_t i = first; study->is_slow[slow] && study->has_other_work[slow] &&
                               i < study->periods && i <= slow + STEPS_AROUND;
             i++)
            study->has_other_work[slow] =
                study->is_slow[i] || rs_workloads_differ(workloads[i], workloads[slow]);
    }
}

/* Fills each member's usual time, and by how much the typical member exceeds it in each slow step.
 */
static void measure_excess(struct study *study, const double *ns, bool needs_same_work)
{
    const struct rs_job_model *job = study->diagnosis->job;
    double *values = study->diagnosis->balance.values;

    for (size_t member = 0; member < job->member_count; member++) {
        memcpy(study->values, ns + member * study->periods, study->periods * sizeof *ns);
        study->usual_by_member_ns[member] = rs_median(study->values, study->periods);
    }
    for (size_t period = 0; period < study->periods; period++) {
        size_t count = 0;

        for (size_t member = 0; study->is_slow[period] && member < job->member_count; member++)
            if (job->members[member].is_in_steps)
                values[count++] =
                    ns[member * study->periods + period] - study->usual_by_member_ns[member];

        double excess_ns = rs_median(values, count);
        bool counts = excess_ns > RS_CLEARLY_MORE * study->usual_ns &&
                      !(needs_same_work && study->has_other_work[period]);
        study->excess_by_period_ns[period] = counts ? excess_ns : 0;
    }
}

/* What one member has beyond the typical excess is a straggler's, and is mended as that. */
static void mend(struct study *study, unsigned uses, bool needs_same_work)
{
    const struct rs_graph *graph = study->diagnosis->graph;
    const double *ns = uses == RS_WORK ? rs_balance_sum(&study->diagnosis->balance, &study->scratch)
                                       : rs_graph_sum(graph, uses, &study->scratch);

    if (!ns)
        return;
    measure_excess(study, ns, needs_same_work);

    double all_ns = 0, worst_ns = 0;
    for (size_t i = 0; i < study->periods; i++)
        all_ns += study->excess_by_period_ns[i];
    for (size_t i = 0; i < graph->stretch_count; i++) {
        const struct rs_stretch *stretch = &graph->stretches[i];
        double excess_ns =
            stretch->period == RS_NO_BUCKET ? 0 : study->excess_by_period_ns[stretch->period];
        double own_ns = excess_ns > 0 ? ns[stretch->member * study->periods + stretch->period] : 0;
        double own_excess_ns = own_ns - study->usual_by_member_ns[stretch->member];

        if (excess_ns <= 0 || own_excess_ns <= 0)
            continue;
        if (!study->finding && !(study->finding = rs_diagnosis_add(
                                     study->diagnosis, RS_FINDING_SLOW_STEP, RS_FAULT_NONE, false)))
            return;

        double share = (own_excess_ns > 2 * excess_ns ? excess_ns : own_excess_ns) / own_ns;
        rs_change_stretch(&study->finding->change, graph, i, uses,
                          uses & RS_HOST_TIME ? -share : 1 - share);
        study->is_mended[stretch->period] = true;
        if (all_ns > study->most_ns && excess_ns > worst_ns) {
            worst_ns = excess_ns;
            study->finding->uses = uses;
            study->finding->worst = stretch->member;
            study->finding->worst_period = stretch->period;
        }
    }
    if (worst_ns > 0)
        study->most_ns = all_ns;
}

static void describe(struct study *study)
{
    struct rs_finding *finding = study->finding;

    finding->worst_ns = rs_period_ns(study->diagnosis->graph, finding->worst_period);
    finding->usual_ns = study->usual_ns;
    for (size_t i = 0; i < study->periods; i++)
        finding->periods_struck += study->is_mended[i];
    if (finding->uses & RS_HOST_TIME) {
        finding->cause = RS_FAULT_HOST_GAP;
        finding->where = rs_finding_place(study->diagnosis, finding);
    }
}

void rs_find_slow_steps(struct rs_diagnosis *diagnosis)
{
    struct study study = {diagnosis, .periods = diagnosis->graph->periods.count};

    if (!diagnosis->job->has_steps || (double)study.periods < RS_ENOUGH_PERIODS)
        return;
    study.values = RS_NEW(&study.scratch, double, study.periods);
    study.is_slow = RS_NEW(&study.scratch, bool, study.periods);
    study.has_other_work = RS_NEW(&study.scratch, bool, study.periods);
    study.is_mended = RS_NEW(&study.scratch, bool, study.periods);
    study.excess_by_period_ns = RS_NEW(&study.scratch, double, study.periods);
    study.usual_by_member_ns = RS_NEW(&study.scratch, double, diagnosis->job->member_count);
    if (!study.scratch.failed && mark_slow_steps(&study))
        study.signatures = rs_signatures_make(diagnosis, &study.scratch);
    if (!study.scratch.failed && study.signatures.by_period) {
        mark_other_work(&study);
        mend(&study, RS_WORK, true);
        mend(&study, RS_USE(TRANSFER), true);
        mend(&study, RS_USE(HOST), true);
        mend(&study, RS_USE(PAUSE) | RS_USE(IDLE), false);
    }
    if (study.finding)
        describe(&study);
    diagnosis->arena.failed |= study.scratch.failed;
    rs_arena_free(&study.scratch);
}
