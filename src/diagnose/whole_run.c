/* diagnose/whole_run.c: extends the diagnosis of some calls to all the time that the sums cover.
 *
 * The sums say which ranks were slow and when, and whether the job slowed down. What only single
 * calls can show is taken from those that were read, the *sample*. It speaks for the time around it
 * in which the sums look as they do within it. */
#include "diagnose/by_sums.h"

#include "base/sort.h"

struct extension {
    struct rs_diagnosis *diagnosis;
    struct rs_arena scratch;
    rs_paces paces;
    double run_ns;
    size_t of_sample; /* so many of the findings */

    struct rs_episode alike; /* the windows that the sample speaks for */
    double weight;           /* their time over the sample's */
};

static bool lacks_calls(const struct rs_diagnosis *diagnosis)
{
    bool lacks = diagnosis->time_ns == 0;

    for (size_t i = 0; i < diagnosis->job->member_count; i++) {
        const struct rs_member *member = &diagnosis->job->members[i];

        lacks |= diagnosis->course->has_member[i] &&
                 (member->untraced_ns > 0 || !(member->shows & RS_SHOWS_TIMES));
    }
    return lacks;
}

static double work_share(const struct rs_pace *pace)
{
    return pace->work_ns / pace->even_ns;
}

static double length_ns(const struct rs_pace *pace)
{
    return (double)(pace->end_ns - pace->begin_ns);
}

/* How many windows in one direction are mostly like those with that share of work. */
static size_t count_alike(const rs_paces *paces, size_t from, ptrdiff_t direction, double share)
{
    double score_ns = 0, best_ns = 0;
    size_t best = 0;

    for (size_t i = from + direction, count = 1; i < paces->count; i += direction, count++) {
        const struct rs_pace *pace = &paces->items[i];

        score_ns += (RS_SAME_SHARE - fmin(fabs(work_share(pace) - share), 2 * RS_SAME_SHARE)) *
                    length_ns(pace);
        best = score_ns > best_ns ? count : best;
        best_ns = fmax(best_ns, score_ns);
    }
    return best;
}

static void weigh_sample(struct extension *extension)
{
    const struct rs_diagnosis *diagnosis = extension->diagnosis;
    const struct rs_job_model *job = diagnosis->job;
    const struct rs_pace *paces = extension->paces.items;
    size_t first = 0, last = extension->paces.count - 1;
    double work_ns = 0, even_ns = 0, all_ns = 0, alike_ns = 0;

    extension->alike = (struct rs_episode){0, extension->paces.count};
    extension->weight = diagnosis->time_ns > 0 && rs_diagnosis_has_gains(diagnosis)
                            ? extension->run_ns / diagnosis->time_ns
                            : 0;
    if (extension->weight == 0 || !rs_job_shows_times(job))
        return;
    while (first < last && paces[first].end_ns <= job->steps[0].begin_ns)
        first++;
    while (last > first && paces[last].begin_ns >= job->steps[job->step_count - 1].end_ns)
        last--;
    for (size_t i = first; i <= last; i++) {
        work_ns += paces[i].work_ns;
        even_ns += paces[i].even_ns;
        all_ns += length_ns(&paces[i]);
    }
    extension->alike.first = first - count_alike(&extension->paces, first, -1, work_ns / even_ns);
    extension->alike.end = last + 1 + count_alike(&extension->paces, last, 1, work_ns / even_ns);
    for (size_t i = extension->alike.first; i < extension->alike.end; i++)
        alike_ns += paces[i].even_ns;
    extension->weight = alike_ns / (diagnosis->time_ns * even_ns / all_ns);
}

static bool overlap(struct rs_interval a, struct rs_interval b)
{
    return a.start_ns < b.end_ns && b.start_ns < a.end_ns;
}

static void withdraw(struct rs_finding *finding)
{
    finding->names = NULL;
    finding->blames_hosts = finding->is_shown = false;
}

static void extend_finding(const struct extension *extension, struct rs_finding *finding)
{
    double weight = extension->weight;

    finding->cost_ns *= weight;
    finding->gain_ns *= weight;
    finding->if_slower_ns *= weight;
    if (finding->kind == RS_FINDING_SLOW_RANK || finding->kind == RS_FINDING_UNBALANCED_STAGE ||
        finding->kind == RS_FINDING_SHARED_STALL) {
        finding->worst_ns *= weight;
        finding->usual_ns *= weight;
    }
    finding->periods_struck = 0;
    finding->time = (struct rs_interval){extension->paces.items[extension->alike.first].begin_ns,
                                         extension->paces.items[extension->alike.end - 1].end_ns};
    finding->began = extension->alike.first > 0;
    finding->ended = extension->alike.end < extension->paces.count;
}

static bool is_longer_work(const struct rs_finding *finding)
{
    return finding->cause >= RS_FAULT_SLOWER_KERNELS && finding->cause <= RS_FAULT_BETWEEN_CALLS;
}

static struct rs_finding *same_by_sums(const struct extension *extension,
                                       const struct rs_finding *finding)
{
    const struct rs_diagnosis *diagnosis = extension->diagnosis;

    for (size_t i = extension->of_sample; i < diagnosis->findings.count; i++) {
        struct rs_finding *summed = diagnosis->findings.items[i];

        if (summed->names && summed->names[finding->worst] && overlap(summed->time, finding->time))
            return summed;
    }
    return NULL;
}

/* The sums take a rank's wait for its files, or for a core, for work. */
static void take_from_sums(const struct extension *extension, const struct rs_finding *finding)
{
    const struct rs_diagnosis *diagnosis = extension->diagnosis;

    for (size_t i = extension->of_sample; i < diagnosis->findings.count; i++) {
        struct rs_finding *summed = diagnosis->findings.items[i];

        if (!summed->names || !summed->names[finding->worst] ||
            !overlap(summed->time, finding->time))
            continue;

        double excess_ns = summed->worst_ns - summed->usual_ns;
        double left = excess_ns > 0 ? fmax(1 - finding->gain_ns / excess_ns, 0) : 0;
        summed->worst_ns = summed->usual_ns + left * excess_ns;
        summed->cost_ns *= left;
        summed->gain_ns *= left;
        summed->if_slower_ns *= left;
    }
}

/* The sums say whether a rank works longer, and when; the sample may say why. For a fault that is
 * there throughout, whole steps give the better price. */
static void reconcile(const struct extension *extension, struct rs_finding *finding)
{
    const struct rs_diagnosis *diagnosis = extension->diagnosis;
    struct rs_finding *summed = same_by_sums(extension, finding);

    if (!summed) {
        if (is_longer_work(finding) && diagnosis->course->has_member[finding->worst])
            withdraw(finding);
        return;
    }
    if (diagnosis->job->has_steps && !summed->began && !summed->ended) {
        summed->cost_ns = 0;
        withdraw(summed);
        return;
    }
    if (!is_longer_work(finding)) {
        summed->worst_ns += finding->usual_ns - summed->usual_ns;
        summed->usual_ns = finding->usual_ns;
    }
    summed->cause = finding->cause;
    summed->is_narrow = finding->is_narrow;
    summed->blames_hosts = finding->blames_hosts;
    summed->where = finding->where;
    summed->worst_period = finding->worst_period;
    if (!is_longer_work(finding) || finding->cause == RS_FAULT_SLOWER_KERNELS)
        summed->gain_ns = summed->cost_ns = summed->if_slower_ns;
    if (isnan(finding->if_slower_ns))
        summed->if_slower_ns = NAN;
    withdraw(finding);
}

/* A slow rank that the sample did not single out is part of its uneven work. */
static void take_from_uneven(const struct extension *extension, struct rs_finding *uneven)
{
    const struct rs_diagnosis *diagnosis = extension->diagnosis;

    for (size_t i = extension->of_sample; i < diagnosis->findings.count; i++) {
        const struct rs_finding *summed = diagnosis->findings.items[i];
        int64_t common_ns = rs_min(summed->time.end_ns, uneven->time.end_ns) -
                            rs_max(summed->time.start_ns, uneven->time.start_ns);
        double share = (double)common_ns / (double)(summed->time.end_ns - summed->time.start_ns);

        if (common_ns > 0 && summed->worst_period == RS_NO_BUCKET)
            uneven->gain_ns = uneven->cost_ns = fmax(uneven->cost_ns - share * summed->cost_ns, 0);
    }
}

/* Returns the cost of those that are left and name a cause. */
static double extend_sample(const struct extension *extension)
{
    const struct rs_diagnosis *diagnosis = extension->diagnosis;
    double named_ns = 0;

    for (size_t i = 0; i < extension->of_sample; i++) {
        struct rs_finding *finding = diagnosis->findings.items[i];

        if (finding->kind == RS_FINDING_CANNOT_TELL) {
            finding->is_shown = finding->doubt != RS_DOUBT_UNTRACED &&
                                finding->doubt != RS_DOUBT_REPLAY &&
                                finding->doubt != RS_DOUBT_UNMATCHED;
            continue;
        }
        if (!finding->is_shown || extension->weight == 0 || finding->kind == RS_FINDING_SLOW_STEP ||
            (finding->kind == RS_FINDING_EXPOSED_COMM && diagnosis->course->is_on_host)) {
            withdraw(finding);
            continue;
        }
        extend_finding(extension, finding);
        if (finding->names &&
            (finding->cause == RS_FAULT_FILE || finding->cause == RS_FAULT_OVERSUBSCRIBED))
            take_from_sums(extension, finding);
        else if (finding->kind == RS_FINDING_SLOW_RANK && finding->cause != RS_FAULT_SLOW_LINK)
            reconcile(extension, finding);
    }
    for (size_t i = 0; i < extension->of_sample; i++) {
        struct rs_finding *finding = diagnosis->findings.items[i];

        if (finding->is_shown && finding->kind == RS_FINDING_MOVING)
            take_from_uneven(extension, finding);
        if (finding->is_shown && !rs_finding_is_general(finding))
            named_ns += finding->cost_ns;
    }
    return named_ns;
}

/* What the sample explains of a slowdown is not counted twice. It sums what they add to the work,
 * and to the rest. */
static void add_slowdowns(struct extension *extension, double *more_work_ns, double *more_rest_ns)
{
    struct rs_diagnosis *diagnosis = extension->diagnosis;
    const rs_paces *paces = &extension->paces;

    for (size_t from = 0;;) {
        struct rs_slowdown slowdown =
            rs_slowdown_find(paces->items, paces->count, from, &extension->scratch);

        if (from == 0 && slowdown.episode.end == 0 && diagnosis->job->has_steps)
            slowdown = rs_slowdown_find_brief(paces->items, paces->count, &extension->scratch);

        struct rs_finding *finding = slowdown.episode.end > from
                                         ? rs_diagnosis_add_slowdown(diagnosis, paces, slowdown)
                                         : NULL;
        if (!finding)
            return;

        double work_ns = finding->cost_ns * fmin(fmax(slowdown.work_share, 0), 1);
        double rest_ns = finding->cost_ns - work_ns;
        for (size_t i = 0; i < extension->of_sample; i++) {
            const struct rs_finding *other = diagnosis->findings.items[i];

            if (other->is_shown && other->kind != RS_FINDING_CANNOT_TELL && other->began &&
                overlap(other->time, finding->time))
                rest_ns = fmax(rest_ns - other->cost_ns, 0);
        }
        finding->gain_ns = finding->cost_ns = work_ns + rest_ns;
        *more_work_ns += work_ns;
        *more_rest_ns += rest_ns;
        from = slowdown.episode.end;
    }
}

static void add_communication(struct extension *extension, double explained_ns)
{
    struct rs_finding *finding =
        rs_diagnosis_add(extension->diagnosis, RS_FINDING_EXPOSED_COMM, RS_FAULT_NONE, false);
    double all_ns = 0;

    for (size_t i = 0; i < extension->paces.count; i++)
        all_ns += extension->paces.items[i].even_ns - extension->paces.items[i].work_ns;
    if (finding)
        finding->gain_ns = finding->cost_ns = fmax(all_ns - explained_ns, 0);
}

/* A fault that began late in a long run has cost little so far, but will go on. */
static bool is_worth_showing(double run_ns, const struct rs_finding *finding)
{
    double lasts_ns = (double)(finding->time.end_ns - finding->time.start_ns);

    return finding->cost_ns >= RS_CUT_OFF * run_ns ||
           (!rs_finding_is_general(finding) && finding->began && !finding->ended &&
            lasts_ns >= RS_LASTING_NS && finding->cost_ns >= RS_CUT_OFF * lasts_ns);
}

static void put_in_order(struct extension *extension)
{
    struct rs_diagnosis *diagnosis = extension->diagnosis;
    size_t count = diagnosis->findings.count;
    struct rs_finding **findings = RS_NEW(&extension->scratch, struct rs_finding *, count);
    rs_keys order = {0};

    diagnosis->shown_count = 0;
    diagnosis->mended_ns = diagnosis->ideal_ns = extension->run_ns;
    for (uint32_t i = 0; findings && i < count; i++) {
        struct rs_finding *finding = findings[i] = diagnosis->findings.items[i];
        bool has_price = finding->kind != RS_FINDING_CANNOT_TELL;

        if (has_price && (finding->is_shown || i >= extension->of_sample))
            finding->is_shown = is_worth_showing(extension->run_ns, finding);
        if (!finding->is_shown)
            withdraw(finding);
        diagnosis->shown_count += finding->is_shown;
        RS_PUSH(&order, (struct rs_key){
                            !finding->is_shown,
                            finding->is_shown && has_price ? -llround(finding->cost_ns) : 1, i});
    }
    rs_keys_sort(&order);
    for (size_t i = 0; !order.failed && i < order.count; i++) {
        struct rs_finding *finding = diagnosis->findings.items[i] = findings[order.items[i].item];

        if (!finding->is_shown || finding->kind == RS_FINDING_CANNOT_TELL)
            continue;
        finding->cost_ns = fmin(finding->cost_ns, diagnosis->mended_ns);
        diagnosis->mended_ns -= finding->cost_ns;
        diagnosis->ideal_ns -= finding->kind <= RS_FINDING_SLOW_LINK ? finding->cost_ns : 0;
    }
    extension->scratch.failed |= order.failed;
    RS_VEC_FREE(&order);
}

static double mean_work_ns(const struct rs_diagnosis *diagnosis)
{
    double sum_ns = 0, members = 0;

    for (size_t i = 0; i < diagnosis->job->member_count; i++) {
        bool counts =
            diagnosis->course->has_member[i] && !diagnosis->job->members[i].only_coordinates;

        sum_ns += counts ? diagnosis->verdicts[i].own_ns : 0;
        members += counts;
    }
    return sum_ns / fmax(members, 1);
}

static bool is_named(const struct rs_diagnosis *diagnosis, uint32_t member)
{
    for (size_t i = 0; i < diagnosis->shown_count; i++)
        if (diagnosis->findings.items[i]->kind == RS_FINDING_SLOW_RANK &&
            diagnosis->findings.items[i]->names[member])
            return true;
    return false;
}

/* The graph compares ranks over all its time, in which a fault of only a part may drown. */
static bool misses_lasting_fault(struct rs_diagnosis *diagnosis)
{
    struct rs_diagnosis trial = {diagnosis->job, diagnosis->graph, diagnosis->course};
    bool misses = false;

    trial.verdicts = RS_NEW(&trial.arena, struct rs_verdict, diagnosis->job->member_count);
    if (trial.verdicts)
        rs_find_slow_ranks_by_sums(&trial);
    for (size_t i = 0; i < trial.findings.count; i++) {
        const struct rs_finding *finding = trial.findings.items[i];

        misses |= (finding->began || finding->ended) && !is_named(diagnosis, finding->worst) &&
                  (double)(finding->time.end_ns - finding->time.start_ns) >= RS_LASTING_NS &&
                  is_worth_showing(diagnosis->time_ns, finding);
    }
    diagnosis->arena.failed |= trial.arena.failed;
    RS_VEC_FREE(&trial.findings);
    rs_arena_free(&trial.arena);
    return misses;
}

static bool misses_slowdown(struct rs_diagnosis *diagnosis)
{
    struct rs_arena scratch = {0};
    rs_paces paces = rs_list_paces(diagnosis, &scratch);
    struct rs_episode episode = rs_slowdown_find(paces.items, paces.count, 0, &scratch).episode;
    bool misses = episode.loss_ns >= RS_CUT_OFF * diagnosis->time_ns;

    for (size_t i = 0; misses && i < diagnosis->shown_count; i++) {
        const struct rs_finding *finding = diagnosis->findings.items[i];
        struct rs_interval time = {paces.items[episode.first].begin_ns,
                                   paces.items[episode.end - 1].end_ns};

        misses = !(finding->began && overlap(finding->time, time));
    }
    diagnosis->arena.failed |= scratch.failed;
    RS_VEC_FREE(&paces);
    rs_arena_free(&scratch);
    return misses;
}

bool rs_diagnosis_needs_sums(struct rs_diagnosis *diagnosis)
{
    return lacks_calls(diagnosis) || misses_lasting_fault(diagnosis) || misses_slowdown(diagnosis);
}

void rs_diagnosis_extend(struct rs_diagnosis *diagnosis)
{
    const struct rs_course *course = diagnosis->course;
    const struct rs_job_model *job = diagnosis->job;
    struct extension extension = {
        diagnosis, .run_ns = (double)(course->edges_ns[course->count] - course->edges_ns[0]),
        diagnosis->findings.count};
    double more_work_ns = 0, more_rest_ns = 0;

    extension.paces = rs_list_paces(diagnosis, &extension.scratch);
    if (!extension.scratch.failed) {
        weigh_sample(&extension);
        rs_find_slow_ranks_by_sums(diagnosis);

        double named_ns = extend_sample(&extension);
        add_slowdowns(&extension, &more_work_ns, &more_rest_ns);
        if (course->is_on_host)
            add_communication(&extension, named_ns + more_rest_ns);
        put_in_order(&extension);
    }
    diagnosis->sample_ns = extension.weight > 0 && rs_job_shows_times(job) ? diagnosis->time_ns : 0;
    diagnosis->is_by_sums = true;
    diagnosis->replayed_ns =
        extension.run_ns * (extension.weight > 0 ? diagnosis->replayed_ns / diagnosis->time_ns : 1);
    diagnosis->time_ns = extension.run_ns;
    diagnosis->work_ns = fmin(mean_work_ns(diagnosis) - more_work_ns, diagnosis->mended_ns);
    diagnosis->coverage =
        (double)job->member_count / (double)rs_max(job->world_size, (int64_t)job->member_count);
    diagnosis->arena.failed |= extension.scratch.failed;
    RS_VEC_FREE(&extension.paces);
    rs_arena_free(&extension.scratch);
}
