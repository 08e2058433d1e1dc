/* diagnose/doubts.c: how much of the job the evidence explains, and where it cannot decide. */
#include "diagnose/diagnosis.h"

static double time_in(struct rs_diagnosis *diagnosis, enum rs_use use)
{
    if (diagnosis->use_ns[use] == 0)
        return 0;
    return diagnosis->replayed_ns -
           rs_replay(&diagnosis->replayer, NULL, &(struct rs_change){1u << use});
}

/* A busy host may hide such calls, and then they cost only once it is mended. */
static double unmatched_ns(struct rs_diagnosis *diagnosis)
{
    const double *use_ns = diagnosis->use_ns;
    double time_ns = time_in(diagnosis, RS_USE_UNMATCHED);

    for (size_t i = 0; i < diagnosis->shown_count; i++)
        if (diagnosis->findings.items[i]->kind == RS_FINDING_EXPOSED_COMM)
            time_ns =
                fmax(time_ns, diagnosis->findings.items[i]->cost_ns * use_ns[RS_USE_UNMATCHED] /
                                  (use_ns[RS_USE_UNMATCHED] + use_ns[RS_USE_TRANSFER]));
    return time_ns;
}

/* Time that any member lacks. Whole graphs hide only waiting, which a rank alone does not have. */
static void measure_members(const struct rs_diagnosis *diagnosis, double *blind_ns)
{
    const struct rs_job_model *job = diagnosis->job;

    for (size_t i = 0; i < job->member_count; i++) {
        if (job->member_count > 1 || job->world_size > 1)
            blind_ns[RS_DOUBT_OPAQUE] =
                fmax(blind_ns[RS_DOUBT_OPAQUE],
                     fmin((double)job->members[i].opaque_ns, diagnosis->time_ns));
        blind_ns[RS_DOUBT_UNTRACED] =
            fmax(blind_ns[RS_DOUBT_UNTRACED], (double)job->members[i].untraced_ns);
    }
}

/* Logs without communication, whose rows fill the steps: any waiting lies inside those rows. */
static bool logs_hide_waiting(const struct rs_diagnosis *diagnosis)
{
    const struct rs_job_model *job = diagnosis->job;
    const unsigned told_apart = RS_SHOWS_TIMES | RS_SHOWS_DEVICE | RS_SHOWS_PAUSES;

    return job->member_count > 1 && job->call_count == 0 && job->pipeline.layout.count == 0 &&
           (job->members[0].shows & told_apart) == RS_SHOWS_TIMES &&
           diagnosis->use_ns[RS_USE_UNLOGGED] < RS_CUT_OFF * diagnosis->use_ns[RS_USE_OPERATOR];
}

struct rs_finding *rs_diagnosis_add_doubt(struct rs_diagnosis *diagnosis, enum rs_doubt doubt)
{
    struct rs_finding *finding =
        rs_diagnosis_add(diagnosis, RS_FINDING_CANNOT_TELL, RS_FAULT_NONE, false);

    if (!finding)
        return NULL;
    finding->doubt = doubt;
    finding->is_shown = true;
    diagnosis->findings.items[diagnosis->findings.count - 1] =
        diagnosis->findings.items[diagnosis->shown_count];
    diagnosis->findings.items[diagnosis->shown_count++] = finding;
    return finding;
}

void rs_diagnosis_doubt(struct rs_diagnosis *diagnosis)
{
    const struct rs_job_model *job = diagnosis->job;
    double present =
        (double)job->member_count / (double)rs_max(job->world_size, (int64_t)job->member_count);
    bool lacks_ranks = present < 1 || job->incomplete > 0 || job->member_count == 1;
    double blind_ns[RS_DOUBTS] = {0}, explained = 1;

    /* With all ranks there, the one that communicates least has waited for nobody. */
    if (lacks_ranks || rs_job_shows_times(job))
        blind_ns[lacks_ranks ? RS_DOUBT_ABSENT_RANKS : RS_DOUBT_UNMATCHED] =
            unmatched_ns(diagnosis);
    blind_ns[RS_DOUBT_MISSING_WORK] = time_in(diagnosis, RS_USE_UNKNOWN);
    blind_ns[RS_DOUBT_REPLAY] = fabs(diagnosis->replayed_ns - diagnosis->time_ns);
    if (job->member_count > 0 && job->members[0].shows & RS_SHOWS_COUNTERS)
        blind_ns[RS_DOUBT_COUNTERS] = diagnosis->replayed_ns - diagnosis->work_ns;
    if (logs_hide_waiting(diagnosis))
        blind_ns[RS_DOUBT_UNLOGGED_WAITS] = diagnosis->time_ns;
    measure_members(diagnosis, blind_ns);
    for (enum rs_doubt doubt = 0; doubt < RS_DOUBTS; doubt++) {
        double whole_ns = diagnosis->time_ns + (doubt == RS_DOUBT_UNTRACED ? blind_ns[doubt] : 0);
        /* An absent rank may be the culprit of any loss that would be shown. */
        double limit = doubt == RS_DOUBT_ABSENT_RANKS ? RS_CUT_OFF
                       : doubt == RS_DOUBT_REPLAY     ? RS_REPLAY_MISS
                                                      : RS_BLIND_SHARE;
        struct rs_finding *finding =
            blind_ns[doubt] > limit * whole_ns ? rs_diagnosis_add_doubt(diagnosis, doubt) : NULL;

        explained *= fmin(fmax(1 - blind_ns[doubt] / whole_ns, 0), 1);
        if (!finding)
            continue;
        finding->worst_ns = blind_ns[doubt];
        finding->usual_ns = whole_ns;
    }
    if (job->clock_jump.size_ns > 0)
        rs_diagnosis_add_doubt(diagnosis, RS_DOUBT_CLOCK_JUMP);
    diagnosis->coverage = present * explained;
}
