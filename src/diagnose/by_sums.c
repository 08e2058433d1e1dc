/* diagnose/by_sums.c: slow ranks and the job's pace, from the sums by time. */
#include "diagnose/by_sums.h"

#include "base/statistics.h"
#include "diagnose/comparison.h"

static bool is_judged(const struct rs_diagnosis *diagnosis, size_t member)
{
    return diagnosis->course->has_member[member] &&
           !diagnosis->job->members[member].only_coordinates;
}

double *rs_window_lengths(const struct rs_course *course, struct rs_arena *scratch)
{
    double *lengths_ns = RS_NEW(scratch, double, course->count);

    for (size_t i = 0; lengths_ns && i < course->count; i++)
        lengths_ns[i] = rs_course_window_ns(course, i);
    return lengths_ns;
}

double *rs_excess_by_sums(const struct rs_diagnosis *diagnosis, size_t member,
                          struct rs_arena *scratch)
{
    const struct rs_course *course = diagnosis->course;
    double *excess_ns = RS_NEW(scratch, double, course->count), members = 0;

    for (size_t i = 0; excess_ns && i < diagnosis->job->member_count; i++) {
        members += is_judged(diagnosis, i);
        for (size_t window = 0; is_judged(diagnosis, i) && window < course->count; window++)
            excess_ns[window] += course->work_ns[member * course->count + window] -
                                 course->work_ns[i * course->count + window];
    }
    for (size_t window = 0; excess_ns && window < course->count; window++)
        excess_ns[window] /= fmax(members, 1);
    return excess_ns;
}

/* ---- Paces ---- */

static struct rs_pace pace_of(int64_t begin_ns, int64_t end_ns, double *work_ns, size_t count)
{
    double typical_ns = rs_median(work_ns, count), most_ns = 0;

    for (size_t i = 0; i < count; i++)
        most_ns = fmax(most_ns, work_ns[i]);
    return (struct rs_pace){begin_ns, end_ns,
                            fmax((double)(end_ns - begin_ns) - most_ns + typical_ns, 1), typical_ns,
                            .progress = 1};
}

rs_paces rs_list_paces(const struct rs_diagnosis *diagnosis, struct rs_arena *scratch)
{
    const struct rs_course *course = diagnosis->course;
    const struct rs_job_model *job = diagnosis->job;
    size_t steps = course->count == 0 && job->has_steps && rs_job_shows_times(job)
                       ? diagnosis->graph->periods.count
                       : 0;
    const double *own_ns = steps > 0 ? rs_graph_sum(diagnosis->graph, RS_WORK, scratch) : NULL;
    double *work_ns = RS_NEW(scratch, double, job->member_count);
    rs_paces paces = {0};

    for (size_t window = 0; !scratch->failed && window < course->count; window++) {
        size_t count = 0;

        for (size_t i = 0; i < job->member_count; i++)
            if (is_judged(diagnosis, i))
                work_ns[count++] = course->work_ns[i * course->count + window];

        struct rs_pace pace =
            pace_of(course->edges_ns[window], course->edges_ns[window + 1], work_ns, count);
        pace.progress = course->calls[window];
        pace.bytes = course->bytes[window];
        RS_PUSH(&paces, pace);
    }
    for (size_t step = 0; own_ns && work_ns && step < steps; step++) {
        struct rs_period period = diagnosis->graph->periods.items[step];
        size_t count = 0;

        for (size_t i = 0; i < job->member_count; i++)
            if (job->members[i].is_in_steps)
                work_ns[count++] = own_ns[i * steps + step];
        RS_PUSH(&paces, pace_of(period.begin_ns, period.end_ns, work_ns, count));
    }
    scratch->failed |= paces.failed;
    return paces;
}

struct rs_finding *rs_diagnosis_add_slowdown(struct rs_diagnosis *diagnosis, const rs_paces *paces,
                                             struct rs_slowdown slowdown)
{
    struct rs_finding *finding =
        rs_diagnosis_add(diagnosis, RS_FINDING_SLOWDOWN, RS_FAULT_NONE, false);
    struct rs_episode episode = slowdown.episode;

    if (!finding)
        return NULL;
    finding->time = (struct rs_interval){paces->items[episode.first].begin_ns,
                                         paces->items[episode.end - 1].end_ns};
    finding->began = episode.first > 0;
    finding->ended = episode.end < paces->count;
    finding->worst_ns = episode.length_ns;
    finding->usual_ns = episode.length_ns - episode.loss_ns;
    finding->uses = slowdown.work_share > 0.5 ? RS_WORK : RS_COMMUNICATION;
    finding->gain_ns = finding->cost_ns = episode.loss_ns;
    return finding;
}

/* ---- Slow ranks ---- */

struct study {
    struct rs_diagnosis *diagnosis;
    struct rs_arena scratch;
    size_t windows;
    float *work_ns;                           /* by member and window, after the findings so far */
    double *lengths_ns, *mean_ns, *losses_ns; /* by window */

    /* Of the peers that are being compared. */
    const uint32_t *peers;
    size_t count;
    double *totals_ns;
    bool *stands_out, *is_cleared;
};

static float *work_of(const struct study *study, size_t peer)
{
    return study->work_ns + study->peers[peer] * study->windows;
}

static void find_means(struct study *study)
{
    memset(study->mean_ns, 0, study->windows * sizeof *study->mean_ns);
    for (size_t peer = 0; peer < study->count; peer++)
        for (size_t i = 0; i < study->windows; i++)
            study->mean_ns[i] += work_of(study, peer)[i] / (double)study->count;
}

static struct rs_episode episode_of(const struct study *study, size_t peer)
{
    for (size_t i = 0; i < study->windows; i++)
        study->losses_ns[i] = work_of(study, peer)[i] - study->mean_ns[i];
    return rs_episode_find(study->losses_ns, study->lengths_ns, study->windows, RS_CUT_OFF / 2);
}

/* The standard error of a peer's total, from how its excess changes between windows. */
static double error_ns(const struct study *study, size_t peer, struct rs_episode episode)
{
    const float *work_ns = work_of(study, peer);
    double squares = 0;

    for (size_t i = 1; i < study->windows; i++)
        study->losses_ns[i - 1] =
            (work_ns[i] - study->mean_ns[i]) / study->lengths_ns[i] -
            (work_ns[i - 1] - study->mean_ns[i - 1]) / study->lengths_ns[i - 1];
    for (size_t i = episode.first; i < episode.end; i++)
        squares += study->lengths_ns[i] * study->lengths_ns[i];
    return (double)study->windows < RS_ENOUGH_PERIODS
               ? 0
               : rs_deviation(study->losses_ns, study->windows - 1, 0) * sqrt(squares / 2);
}

/* Returns the usual total. */
static double compare(struct study *study, size_t suspect, struct rs_episode episode)
{
    struct rs_margin margin = {
        fmax(RS_CUT_OFF * episode.length_ns, RS_NOISE_WIDTHS * error_ns(study, suspect, episode)),
        RS_CLEARLY_MORE * ((double)(episode.end - episode.first) < RS_ENOUGH_PERIODS ? 2 : 1)};

    for (size_t peer = 0; peer < study->count; peer++) {
        study->totals_ns[peer] = 0;
        for (size_t i = episode.first; i < episode.end; i++)
            study->totals_ns[peer] += work_of(study, peer)[i];
    }
    return rs_mark_outliers(study->totals_ns, study->count, margin, true, study->stands_out,
                            &study->scratch);
}

/* Those that stand out get the mean, and the others share what they shed. */
static void share_out(struct study *study, size_t window, struct rs_finding *finding)
{
    double most_ns = 0, most_sound_ns = 0, shed_ns = 0, sound = 0, mean_ns = study->mean_ns[window];

    for (size_t peer = 0; peer < study->count; peer++) {
        double work_ns = work_of(study, peer)[window];

        most_ns = fmax(most_ns, work_ns);
        most_sound_ns = study->stands_out[peer] ? most_sound_ns : fmax(most_sound_ns, work_ns);
        shed_ns += study->stands_out[peer] ? work_ns - mean_ns : 0;
        sound += !study->stands_out[peer];
    }
    for (size_t peer = 0; peer < study->count; peer++) {
        float *work_ns = &work_of(study, peer)[window];

        *work_ns = (float)(study->stands_out[peer] ? mean_ns : *work_ns + shed_ns / sound);
    }
    finding->cost_ns += most_ns - (most_sound_ns + shed_ns / sound);
    finding->if_slower_ns += most_ns - most_sound_ns;
}

static void add_slow_rank(struct study *study, size_t worst, struct rs_episode episode,
                          double usual_ns)
{
    const struct rs_course *course = study->diagnosis->course;
    struct rs_finding *finding = rs_diagnosis_add(
        study->diagnosis, RS_FINDING_SLOW_RANK,
        course->is_on_host ? RS_FAULT_BETWEEN_CALLS : RS_FAULT_MORE_OR_SLOWER, true);

    if (!finding)
        return;
    for (size_t peer = 0; peer < study->count; peer++) {
        finding->names[study->peers[peer]] = study->stands_out[peer];
        worst = study->totals_ns[peer] > study->totals_ns[worst] ? peer : worst;
    }
    finding->worst = study->peers[worst];
    finding->worst_ns = study->totals_ns[worst];
    finding->usual_ns = usual_ns;
    finding->time =
        (struct rs_interval){course->edges_ns[episode.first], course->edges_ns[episode.end]};
    finding->began = episode.first > 0;
    finding->ended = episode.end < course->count;
    finding->pattern = finding->ended ? RS_PATTERN_ONCE : RS_PATTERN_CONSTANT;
    finding->cost_ns = finding->if_slower_ns = 0;
    for (size_t window = episode.first; window < episode.end; window++)
        share_out(study, window, finding);
    finding->gain_ns = finding->cost_ns;
}

/* False if there is no suspect left. */
static bool try_worst(struct study *study)
{
    struct rs_episode worst = {0};
    size_t suspect = 0;

    for (size_t peer = 0; peer < study->count; peer++) {
        struct rs_episode episode = study->is_cleared[peer] ? worst : episode_of(study, peer);

        if (episode.loss_ns - RS_CUT_OFF * episode.length_ns >
            worst.loss_ns - RS_CUT_OFF * worst.length_ns) {
            worst = episode;
            suspect = peer;
        }
    }
    if (worst.length_ns == 0)
        return false;

    double usual_ns = compare(study, suspect, worst);
    if (study->stands_out[suspect])
        add_slow_rank(study, suspect, worst, usual_ns);
    else
        study->is_cleared[suspect] = true;
    return true;
}

static void give_verdicts(struct study *study)
{
    const struct rs_course *course = study->diagnosis->course;
    double run_ns = rs_course_ns(course);
    double mean_ns = 0, most_ns = 0;

    for (size_t peer = 0; peer < study->count; peer++) {
        struct rs_verdict *verdict = &study->diagnosis->verdicts[study->peers[peer]];

        *verdict = (struct rs_verdict){study->count > 1};
        for (size_t i = 0; i < study->windows; i++)
            verdict->own_ns += work_of(study, peer)[i];
        mean_ns += verdict->own_ns / (double)study->count;
        most_ns = fmax(most_ns, verdict->own_ns);
    }
    for (size_t peer = 0; peer < study->count; peer++) {
        struct rs_verdict *verdict = &study->diagnosis->verdicts[study->peers[peer]];

        verdict->slowdown = 1 + fmax(verdict->own_ns - mean_ns, 0) / (run_ns - (most_ns - mean_ns));
    }
}

void rs_find_slow_ranks_by_sums(struct rs_diagnosis *diagnosis)
{
    enum {
        SUSPECTS_MOST = 12
    };
    const struct rs_job_model *job = diagnosis->job;
    struct study study = {diagnosis, .windows = diagnosis->course->count};
    struct rs_arena *scratch = &study.scratch;
    uint32_t *stage_of = RS_NEW(scratch, uint32_t, job->member_count);
    struct rs_buckets stages = {0};

    study.work_ns = RS_NEW(scratch, float, job->member_count *study.windows);
    study.lengths_ns = rs_window_lengths(diagnosis->course, scratch);
    study.mean_ns = RS_NEW(scratch, double, study.windows);
    study.losses_ns = RS_NEW(scratch, double, study.windows);
    study.totals_ns = RS_NEW(scratch, double, job->member_count);
    study.stands_out = RS_NEW(scratch, bool, job->member_count);
    study.is_cleared = RS_NEW(scratch, bool, job->member_count);
    if (!scratch->failed) {
        memcpy(study.work_ns, diagnosis->course->work_ns,
               job->member_count * study.windows * sizeof *study.work_ns);
        for (size_t i = 0; i < job->member_count; i++)
            stage_of[i] =
                is_judged(diagnosis, i) ? (uint32_t)(job->members[i].stage + 1) : RS_NO_BUCKET;
        stages = rs_buckets_make(stage_of, job->member_count, (size_t)job->stages + 1, scratch);
    }
    for (size_t stage = 0; !scratch->failed && stage < stages.count; stage++) {
        study.peers = rs_bucket_items(&stages, stage);
        study.count = rs_bucket_size(&stages, stage);
        memset(study.is_cleared, 0, study.count);
        find_means(&study);
        give_verdicts(&study);
        for (int i = 0; i < SUSPECTS_MOST && try_worst(&study);)
            i++;
    }
    diagnosis->arena.failed |= scratch->failed;
    rs_arena_free(scratch);
}
