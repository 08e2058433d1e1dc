/* diagnose/whole_run.c: extends the diagnosis of some calls to all the time that the sums cover.
 *
 * The sums say which ranks were slow and when, and whether the job slowed down. What only single
 * calls can show is taken from samples: the calls that were read first, and some of each other
 * phase. */
#include "diagnose/speaking.h"

#include "base/sort.h"

struct extension {
    struct rs_diagnosis *diagnosis;
    struct rs_arena scratch;
    rs_paces paces;
    double run_ns;
    RS_VEC(struct rs_slowdown) slowdowns;
    rs_call_samples samples;
    double more_work_ns, more_rest_ns; /* that slowdowns add to the work, and to the rest */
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

static bool overlap(struct rs_interval a, struct rs_interval b)
{
    return rs_common_ns(a, b) > 0;
}

static bool is_lasting_fault(const struct rs_finding *finding)
{
    double lasts_ns = (double)(finding->time.end_ns - finding->time.start_ns);

    return !rs_finding_is_general(finding) && lasts_ns >= RS_LASTING_NS &&
           finding->cost_ns >= RS_CUT_OFF * lasts_ns;
}

/* A fault that began late in a long run has cost little so far, but will go on. */
static bool is_worth_showing(double run_ns, const struct rs_finding *finding)
{
    return finding->cost_ns >= RS_CUT_OFF * run_ns ||
           (finding->began && !finding->ended && is_lasting_fault(finding));
}

/* An hour's fault is nothing in a month's run, but its owner wants to know of it. */
static void note_if_passing(struct rs_diagnosis *diagnosis, double run_ns,
                            const struct rs_finding *finding)
{
    if ((finding->names || finding->kind == RS_FINDING_SLOWDOWN) && finding->ended &&
        is_lasting_fault(finding) && !is_worth_showing(run_ns, finding) &&
        finding->cost_ns > diagnosis->passing.cost_ns)
        diagnosis->passing = (struct rs_finding){
            finding->kind,           .worst = finding->worst, .time = finding->time,
            .began = finding->began, .ended = true,           .cost_ns = finding->cost_ns};
}

/* ---- The samples ---- */

static void find_slowdowns(struct extension *extension)
{
    const rs_paces *paces = &extension->paces;

    for (size_t from = 0;;) {
        struct rs_slowdown slowdown =
            rs_slowdown_find(paces->items, paces->count, from, &extension->scratch);

        if (from == 0 && slowdown.episode.end == 0 && extension->diagnosis->job->has_steps)
            slowdown = rs_slowdown_find_brief(paces->items, paces->count, &extension->scratch);
        if (slowdown.episode.end <= from || !RS_PUSH(&extension->slowdowns, slowdown))
            return;
        from = slowdown.episode.end;
    }
}

static enum rs_status sample_phases(struct extension *extension,
                                    const struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_diagnosis *diagnosis = extension->diagnosis;
    struct rs_call_sample own = extension->samples.items[0];
    rs_faulty_windows faults = {0};

    for (size_t i = own.end_finding; i < diagnosis->findings.count; i++)
        if (is_worth_showing(extension->run_ns, diagnosis->findings.items[i]))
            RS_PUSH(&faults, rs_windows_in(diagnosis->course, diagnosis->findings.items[i]->time));
    for (size_t i = 0; i < extension->slowdowns.count; i++)
        RS_PUSH(&faults, (struct rs_windows){extension->slowdowns.items[i].episode.first,
                                             extension->slowdowns.items[i].episode.end});
    rs_choose_phases(diagnosis->course, &extension->paces, &faults, own.time, &extension->samples);
    extension->scratch.failed |= faults.failed;
    RS_VEC_FREE(&faults);
    return rs_take_samples(diagnosis, finishing, extension->samples.items + 1,
                           extension->samples.count - 1, error);
}

/* ---- Slow ranks ---- */

static bool is_longer_work(const struct rs_finding *finding)
{
    return finding->cause >= RS_FAULT_SLOWER_KERNELS && finding->cause <= RS_FAULT_BETWEEN_CALLS;
}

/* Whether the sums name the same rank at the same time. */
static bool is_same_by_sums(const struct rs_finding *summed, const struct rs_finding *finding)
{
    return !summed->is_sampled && summed->names && summed->names[finding->worst] &&
           overlap(summed->time, finding->time);
}

/* The sums take a rank's wait for its files, or for a core, for work. */
static void take_from_sums(const struct rs_diagnosis *diagnosis, const struct rs_finding *finding)
{
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        struct rs_finding *summed = diagnosis->findings.items[i];

        if (!is_same_by_sums(summed, finding))
            continue;

        double excess_ns = summed->worst_ns - summed->usual_ns;
        double left = excess_ns > 0 ? fmax(1 - finding->gain_ns / excess_ns, 0) : 0;
        summed->worst_ns = summed->usual_ns + left * excess_ns;
        summed->cost_ns *= left;
        summed->gain_ns *= left;
        summed->if_slower_ns *= left;
    }
}

static void explain(struct rs_finding *summed, const struct rs_finding *finding)
{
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
}

/* The sums say whether a rank works longer, and when; a sample may say why. For a fault that is
 * there throughout, whole steps give the better price. */
static void reconcile(const struct rs_diagnosis *diagnosis, struct rs_finding *finding)
{
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        struct rs_finding *summed = diagnosis->findings.items[i];

        if (!is_same_by_sums(summed, finding))
            continue;
        if (diagnosis->job->has_steps && !summed->began && !summed->ended) {
            summed->cost_ns = 0;
            rs_finding_withdraw(summed);
        } else {
            explain(summed, finding);
            rs_finding_withdraw(finding);
        }
        return;
    }
    if (is_longer_work(finding) && diagnosis->course->has_member[finding->worst])
        rs_finding_withdraw(finding);
}

static bool singles_out(const struct rs_diagnosis *diagnosis, const struct rs_call_sample *sample,
                        const struct rs_finding *summed)
{
    for (size_t i = sample->first_finding; i < sample->end_finding; i++)
        if (diagnosis->findings.items[i]->is_shown &&
            diagnosis->findings.items[i]->kind == RS_FINDING_SLOW_RANK &&
            is_same_by_sums(summed, diagnosis->findings.items[i]))
            return true;
    return false;
}

/* A slow rank that a sample did not single out is part of its uneven work. */
static void take_from_uneven(const struct rs_diagnosis *diagnosis,
                             const struct rs_call_sample *sample)
{
    struct rs_finding **findings = diagnosis->findings.items;

    for (size_t i = sample->first_finding; i < sample->end_finding; i++)
        for (size_t j = 0; findings[i]->is_shown && findings[i]->kind == RS_FINDING_MOVING &&
                           j < diagnosis->findings.count;
             j++)
            if (!findings[j]->is_sampled && overlap(findings[j]->time, findings[i]->time) &&
                !singles_out(diagnosis, sample, findings[j]))
                rs_finding_lessen(findings[i], rs_finding_cost_in(findings[j], findings[i]->time));
}

static void reconcile_all(struct extension *extension)
{
    struct rs_diagnosis *diagnosis = extension->diagnosis;

    for (size_t i = 0; i < extension->samples.count; i++)
        take_from_uneven(diagnosis, &extension->samples.items[i]);
    rs_join_sampled(diagnosis, false);
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        struct rs_finding *finding = diagnosis->findings.items[i];

        if (finding->kind == RS_FINDING_CANNOT_TELL)
            finding->is_shown = finding->doubt != RS_DOUBT_UNTRACED &&
                                finding->doubt != RS_DOUBT_REPLAY &&
                                finding->doubt != RS_DOUBT_UNMATCHED;
        else if (!finding->is_sampled || !finding->names)
            continue;
        else if (finding->cause == RS_FAULT_FILE || finding->cause == RS_FAULT_OVERSUBSCRIBED)
            take_from_sums(diagnosis, finding);
        else if (finding->kind == RS_FINDING_SLOW_RANK && finding->cause != RS_FAULT_SLOW_LINK)
            reconcile(diagnosis, finding);
    }
}

/* ---- Slowdowns ---- */

static bool has_named_cause(const struct rs_finding *finding)
{
    return finding->is_sampled && finding->is_shown && !rs_finding_is_general(finding);
}

/* What a general loss has more in a slowdown than elsewhere is part of that slowdown. */
static void take_from_general(const struct extension *extension, const struct rs_finding *slowdown)
{
    const struct rs_diagnosis *diagnosis = extension->diagnosis;
    double outside_ns =
        extension->run_ns - (double)(slowdown->time.end_ns - slowdown->time.start_ns);
    double left_ns = slowdown->cost_ns;

    for (enum rs_finding_kind kind = RS_FINDING_BUBBLE; kind < RS_FINDING_CANNOT_TELL; kind++) {
        double within_ns = 0, all_ns = 0;

        for (size_t i = 0; i < diagnosis->findings.count; i++) {
            const struct rs_finding *finding = diagnosis->findings.items[i];

            if (finding->kind == kind && finding->is_shown) {
                within_ns += rs_finding_cost_in(finding, slowdown->time);
                all_ns += finding->cost_ns;
            }
        }

        double usual_ns = (all_ns - within_ns) * slowdown->usual_ns / fmax(outside_ns, 1);
        double more_ns = fmin(within_ns - usual_ns, left_ns);
        for (size_t i = 0; more_ns > 0 && i < diagnosis->findings.count; i++) {
            struct rs_finding *finding = diagnosis->findings.items[i];

            if (finding->kind == kind && finding->is_shown)
                rs_finding_lessen(finding, more_ns * rs_finding_cost_in(finding, slowdown->time) /
                                               within_ns);
        }
        left_ns -= fmax(more_ns, 0);
    }
}

/* What a sample explains of it is not counted twice. If that is most, the fault has its name. */
static void add_slowdown(struct extension *extension, struct rs_slowdown slowdown)
{
    struct rs_diagnosis *diagnosis = extension->diagnosis;
    struct rs_finding *finding = rs_diagnosis_add_slowdown(diagnosis, &extension->paces, slowdown);
    double work_share = fmin(fmax(slowdown.work_share, 0), 1), named_ns = 0;

    if (!finding)
        return;
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        const struct rs_finding *other = diagnosis->findings.items[i];

        if (has_named_cause(other) && (other->began || other->ended))
            named_ns += rs_finding_cost_in(other, finding->time);
    }
    extension->more_work_ns += work_share * finding->cost_ns;
    rs_finding_lessen(finding, named_ns > RS_STAYS * finding->cost_ns ? INFINITY : named_ns);
    extension->more_rest_ns += (1 - work_share) * finding->cost_ns;
    take_from_general(extension, finding);
}

/* ---- All together ---- */

static void add_communication(struct extension *extension)
{
    const struct rs_diagnosis *diagnosis = extension->diagnosis;
    struct rs_finding *finding =
        rs_diagnosis_add(extension->diagnosis, RS_FINDING_EXPOSED_COMM, RS_FAULT_NONE, false);
    double all_ns = 0, explained_ns = extension->more_rest_ns;

    for (size_t i = 0; i < diagnosis->findings.count; i++)
        if (has_named_cause(diagnosis->findings.items[i]))
            explained_ns += diagnosis->findings.items[i]->cost_ns;
    for (size_t i = 0; i < extension->paces.count; i++)
        all_ns += extension->paces.items[i].even_ns - extension->paces.items[i].work_ns;
    if (finding)
        finding->gain_ns = finding->cost_ns = fmax(all_ns - explained_ns, 0);
}

static void put_in_order(struct extension *extension)
{
    struct rs_diagnosis *diagnosis = extension->diagnosis;
    size_t count = diagnosis->findings.count;
    struct rs_finding **findings = RS_NEW(&extension->scratch, struct rs_finding *, count);
    rs_keys order = {0};

    diagnosis->shown_count = 0;
    diagnosis->passing = (struct rs_finding){0};
    diagnosis->mended_ns = diagnosis->ideal_ns = extension->run_ns;
    for (uint32_t i = 0; findings && i < count; i++) {
        struct rs_finding *finding = findings[i] = diagnosis->findings.items[i];
        bool has_price = finding->kind != RS_FINDING_CANNOT_TELL;

        if (has_price && (finding->is_shown || !finding->is_sampled)) {
            finding->is_shown = is_worth_showing(extension->run_ns, finding);
            note_if_passing(diagnosis, extension->run_ns, finding);
        }
        if (!finding->is_shown)
            rs_finding_withdraw(finding);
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

        if (is_named(diagnosis, finding->worst))
            continue;
        note_if_passing(diagnosis, diagnosis->time_ns, finding);
        misses |= (finding->began || finding->ended) &&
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
    bool misses = episode.length_ns > 0;
    struct rs_finding slowdown = {RS_FINDING_SLOWDOWN, .began = true,
                                  .ended = episode.end < paces.count, .cost_ns = episode.loss_ns};

    if (misses)
        slowdown.time = (struct rs_interval){paces.items[episode.first].begin_ns,
                                             paces.items[episode.end - 1].end_ns};
    for (size_t i = 0; misses && i < diagnosis->shown_count; i++)
        misses = !(diagnosis->findings.items[i]->began &&
                   overlap(diagnosis->findings.items[i]->time, slowdown.time));
    if (misses)
        note_if_passing(diagnosis, diagnosis->time_ns, &slowdown);
    diagnosis->arena.failed |= scratch.failed;
    RS_VEC_FREE(&paces);
    rs_arena_free(&scratch);
    return misses && episode.loss_ns >= RS_CUT_OFF * diagnosis->time_ns;
}

bool rs_diagnosis_needs_sums(struct rs_diagnosis *diagnosis)
{
    return lacks_calls(diagnosis) || misses_lasting_fault(diagnosis) || misses_slowdown(diagnosis);
}

static void put_together(struct extension *extension)
{
    struct rs_diagnosis *diagnosis = extension->diagnosis;

    rs_samples_speak(diagnosis, &extension->paces, &extension->samples, &extension->scratch);
    reconcile_all(extension);
    for (size_t i = 0; i < extension->slowdowns.count; i++)
        add_slowdown(extension, extension->slowdowns.items[i]);
    rs_join_sampled(diagnosis, true);
    if (diagnosis->course->is_on_host)
        add_communication(extension);
    put_in_order(extension);
}

static void set_times(const struct extension *extension)
{
    struct rs_diagnosis *diagnosis = extension->diagnosis;
    const struct rs_job_model *job = diagnosis->job;
    const struct rs_call_sample *samples = extension->samples.items;
    bool first_has_all = (double)(samples->time.end_ns - samples->time.start_ns) >=
                             (1 - RS_CUT_OFF) * extension->run_ns &&
                         !lacks_calls(diagnosis);

    for (size_t i = 0; i < (first_has_all ? 1 : extension->samples.count); i++) {
        bool has_calls = samples[i].time.end_ns > samples[i].time.start_ns;

        diagnosis->sample_count += has_calls;
        diagnosis->sample_ns += has_calls ? samples[i].time_ns : 0;
    }
    diagnosis->is_by_sums = true;
    diagnosis->replayed_ns =
        extension->run_ns *
        (samples->time_ns > 0 ? diagnosis->replayed_ns / diagnosis->time_ns : 1);
    diagnosis->time_ns = extension->run_ns;
    diagnosis->work_ns =
        fmin(mean_work_ns(diagnosis) - extension->more_work_ns, diagnosis->mended_ns);
    diagnosis->coverage =
        (double)job->member_count / (double)rs_max(job->world_size, (int64_t)job->member_count);
}

enum rs_status rs_diagnosis_extend(struct rs_diagnosis *diagnosis,
                                   const struct rs_finishing *finishing, struct rs_error *error)
{
    const struct rs_course *course = diagnosis->course;
    struct extension extension = {diagnosis, .run_ns = rs_course_ns(course)};
    enum rs_status status = RS_OK;

    rs_locate_between_calls(diagnosis, false);
    extension.paces = rs_list_paces(diagnosis, &extension.scratch);
    if (RS_PUSH(&extension.samples, rs_own_sample(diagnosis)) && !extension.scratch.failed) {
        rs_find_slow_ranks_by_sums(diagnosis);
        find_slowdowns(&extension);
        if (finishing->sum_sections)
            status = sample_phases(&extension, finishing, error);
        if (status == RS_OK && !diagnosis->arena.failed && !extension.scratch.failed) {
            put_together(&extension);
            set_times(&extension);
        }
    }
    diagnosis->arena.failed |=
        extension.scratch.failed || extension.samples.failed || extension.slowdowns.failed;
    RS_VEC_FREE(&extension.paces);
    RS_VEC_FREE(&extension.slowdowns);
    RS_VEC_FREE(&extension.samples);
    rs_arena_free(&extension.scratch);
    return status;
}
