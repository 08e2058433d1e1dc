/* diagnose/late_arrivals.c: the stragglers of a job whose input has the durations of its
 * collectives, and no starts. Nothing can be replayed there, so the finding has no price. */
#include "diagnose/comparison.h"

static bool has_enough_calls(const struct rs_member *member)
{
    return (double)member->arrivals.calls >= RS_ENOUGH_PERIODS;
}

static void name_members(struct rs_diagnosis *diagnosis, const double *late_ns, bool *is_late)
{
    struct rs_finding *finding = NULL;

    for (uint32_t i = 0; i < diagnosis->job->member_count; i++) {
        if (!is_late[i])
            continue;
        if (!finding && !(finding = rs_diagnosis_add(diagnosis, RS_FINDING_SLOW_RANK,
                                                     RS_FAULT_LATE_ARRIVAL, false)))
            return;
        finding->names = is_late;
        finding->is_shown = true;
        diagnosis->shown_count = diagnosis->findings.count;
        if (!(late_ns[i] <= finding->worst_ns)) {
            finding->worst = i;
            finding->worst_ns = late_ns[i];
        }
    }
}

void rs_find_late_arrivals(struct rs_diagnosis *diagnosis)
{
    const struct rs_job_model *job = diagnosis->job;
    double *late_ns = RS_NEW(&diagnosis->arena, double, job->member_count), span_ns = 0;
    bool *is_late = RS_NEW(&diagnosis->arena, bool, job->member_count);

    for (size_t i = 0; late_ns && is_late && i < job->member_count; i++) {
        if (!has_enough_calls(&job->members[i]))
            continue;
        diagnosis->verdicts[i].is_judged = true;
        late_ns[i] = (double)job->members[i].arrivals.late_ns;
        span_ns = fmax(span_ns, (double)job->members[i].arrivals.span_ns);
    }
    if (span_ns == 0)
        return;
    rs_mark_outliers(late_ns, job->member_count, (struct rs_margin){RS_CUT_OFF * span_ns}, false,
                     is_late, &diagnosis->arena);
    name_members(diagnosis, late_ns, is_late);
}
