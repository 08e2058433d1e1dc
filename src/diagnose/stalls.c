/* diagnose/stalls.c: time in which a host does something else than the job's work: on some members,
 * on one after another, or on all. */
#include "diagnose/comparison.h"

enum blame {
    NOBODY,
    CULPRIT,
    MOVING,
    SHARED,
    BLAMES
};

struct study {
    struct rs_diagnosis *diagnosis;
    struct rs_comparison comparison;
    unsigned uses;
    enum rs_fault cause;
    bool strikes_are_shared, is_part_of_gap;
    struct rs_comparison pauses; /* of a host gap: the part in which the host does not launch */
    enum blame *blames;          /* by member, for one that stands out; else BLAMES */
    struct rs_finding *findings[BLAMES];
};

static struct rs_finding *finding_for(struct study *study, enum blame blame)
{
    static const enum rs_finding_kind kinds[] = {
        [CULPRIT] = RS_FINDING_SLOW_RANK, RS_FINDING_MOVING, RS_FINDING_SHARED_STALL};

    if (!study->findings[blame])
        study->findings[blame] =
            rs_diagnosis_add(study->diagnosis, kinds[blame], study->cause, true);
    return study->findings[blame];
}

/* Takes that share of the member's time in the period off a stretch. A pause that the peers lack
 * goes first, since it may lie where the device waits for it. */
static void shorten(const struct study *study, struct rs_change *change, size_t index, double share)
{
    const struct rs_graph *graph = study->diagnosis->graph;
    const struct rs_stretch *stretch = &graph->stretches[index];
    size_t cell = stretch->member * study->comparison.periods + stretch->period;

    if (study->cause != RS_FAULT_HOST_GAP) {
        rs_change_stretch(change, graph, index, study->uses, -share);
        return;
    }

    double excess_ns = share * study->comparison.ns[cell], own_pauses_ns = study->pauses.ns[cell];
    double pauses_ns =
        fmin(rs_comparison_excess_ns(&study->pauses, stretch->member, stretch->period), excess_ns);
    double rest_ns = excess_ns - fmax(pauses_ns, 0);

    if (pauses_ns > 0)
        rs_change_stretch(change, graph, index, study->uses & ~RS_USE(HOST),
                          -pauses_ns / own_pauses_ns);
    if (rest_ns > 0 && study->comparison.ns[cell] > own_pauses_ns)
        rs_change_stretch(change, graph, index, RS_USE(HOST),
                          -rest_ns / (study->comparison.ns[cell] - own_pauses_ns));
}

static void take_off(struct study *study, enum blame blame, size_t stretch, double share)
{
    const struct rs_graph *graph = study->diagnosis->graph;
    struct rs_finding *finding = share > 0 ? finding_for(study, blame) : NULL;

    if (!finding)
        return;
    finding->names[graph->stretches[stretch].member] = true;
    shorten(study, &finding->change, stretch, share);
    /* Launch calls are the host's work too. */
    if (blame == CULPRIT && study->cause == RS_FAULT_HOST_GAP)
        rs_change_stretch(&finding->change, graph, stretch, RS_USE(LAUNCH), -share);
}

/* A named stall is a loss even where all have it. A host's other time is so only in excess. */
static void blame_stretch(struct study *study, size_t index)
{
    const struct rs_comparison *comparison = &study->comparison;
    const struct rs_stretch *stretch = &study->diagnosis->graph->stretches[index];
    double own_ns = comparison->ns[stretch->member * comparison->periods + stretch->period];
    double excess =
        fmax(rs_comparison_excess_ns(comparison, stretch->member, stretch->period), 0) / own_ns;
    enum blame blame = NOBODY;

    if (own_ns <= 0)
        return;
    if (study->blames[stretch->member] != BLAMES)
        blame = study->blames[stretch->member];
    else if (!study->strikes_are_shared &&
             rs_comparison_strikes(comparison, stretch->member, stretch->period))
        blame = MOVING;
    if (excess > 0)
        shorten(study, &study->diagnosis->to_ideal, index, excess);
    if (blame != NOBODY)
        take_off(study, blame, index, excess);
    if (study->cause != RS_FAULT_HOST_GAP)
        take_off(study, SHARED, index, blame == NOBODY ? 1 : 1 - excess);
}

/* Where the typical member has a stall of note, those that have it longer now and then are no other
 * fault. */
static bool is_common(const struct study *study)
{
    const struct rs_comparison *comparison = &study->comparison;

    for (size_t group = 0;
         study->cause != RS_FAULT_HOST_GAP && group < study->diagnosis->balance.groups.count;
         group++) {
        double typical_ns = 0;

        for (size_t i = 0; i < comparison->periods; i++)
            typical_ns += comparison->typical_ns[group * comparison->periods + i];
        if (typical_ns >= RS_CUT_OFF * study->diagnosis->time_ns)
            return true;
    }
    return false;
}

static void weigh_culprits(struct study *study)
{
    for (size_t i = 0; i < study->diagnosis->job->member_count; i++) {
        study->blames[i] = study->comparison.is_culprit[i] ? CULPRIT : BLAMES;
        if (study->blames[i] == CULPRIT && study->cause == RS_FAULT_HOST_GAP &&
            rs_comparison_is_hiccup(&study->comparison, i))
            study->blames[i] = NOBODY;
    }
}

/* A slow host is slow in its loader too. That is the same fault, unless it is far slower there. */
static void join_slow_host(struct study *study, struct rs_finding *gap)
{
    const struct rs_comparison *comparison = &study->comparison;
    bool is_same = gap && gap->pattern <= RS_PATTERN_CONSTANT && comparison->culprit_count > 0;

    for (size_t i = 0; is_same && i < study->diagnosis->job->member_count; i++)
        is_same = !comparison->is_culprit[i] ||
                  (gap->names[i] && comparison->total_ns[i] * gap->usual_ns <
                                        2 * comparison->usual_ns[i] * gap->worst_ns);
    study->is_part_of_gap = is_same;
    study->findings[CULPRIT] = is_same ? gap : NULL;
}

static void describe_shared(struct study *study, struct rs_finding *finding)
{
    const struct rs_comparison *comparison = &study->comparison;
    size_t members = study->diagnosis->job->member_count;

    finding->worst_ns = 0;
    for (uint32_t i = 0; i < members; i++) {
        if (finding->names[i] && comparison->total_ns[i] >= finding->worst_ns &&
            !comparison->is_culprit[i]) {
            finding->worst = i;
            finding->worst_ns = comparison->total_ns[i];
        }
    }
    finding->names = NULL;
    if (finding->worst == RS_NO_BUCKET)
        return;

    const double *own_ns = comparison->ns + finding->worst * comparison->periods;
    finding->worst_period = 0;
    for (uint32_t i = 0; i < comparison->periods; i++) {
        finding->periods_struck += own_ns[i] > finding->worst_ns / (double)comparison->periods / 2;
        finding->worst_period =
            own_ns[i] > own_ns[finding->worst_period] ? i : finding->worst_period;
    }
}

/* A host that takes longer over the same launches is slow. One that pauses may have been told to.
 */
static bool is_slow_host(struct study *study, const struct rs_finding *finding,
                         struct rs_arena *scratch)
{
    struct rs_diagnosis *diagnosis = study->diagnosis;
    struct rs_comparison launching = rs_compare_peers(
        diagnosis, rs_graph_sum(diagnosis->graph, RS_USE(HOST), scratch), false, scratch);

    return !scratch->failed && diagnosis->job->members[finding->worst].shows & RS_SHOWS_LAUNCHES &&
           finding->pattern == RS_PATTERN_CONSTANT &&
           launching.total_ns[finding->worst] - launching.usual_ns[finding->worst] >
               (finding->worst_ns - finding->usual_ns) / 2;
}

static size_t count_named(const struct study *study, const struct rs_finding *finding)
{
    size_t count = 0;

    for (size_t i = 0; i < study->diagnosis->job->member_count; i++)
        count += finding->names[i];
    return count;
}

static void describe(struct study *study, struct rs_arena *scratch)
{
    struct rs_finding *culprit = study->findings[CULPRIT], *moving = study->findings[MOVING];

    for (enum blame blame = CULPRIT; blame < BLAMES; blame++)
        if (study->findings[blame])
            study->findings[blame]->where =
                rs_finding_place(study->diagnosis, study->findings[blame]);
    if (culprit) {
        rs_comparison_describe(&study->comparison, culprit);
        culprit->blames_hosts =
            study->cause == RS_FAULT_HOST_GAP && is_slow_host(study, culprit, scratch);
    }
    if (moving)
        rs_comparison_describe(&study->comparison, moving);
    if (moving && study->cause != RS_FAULT_HOST_GAP && count_named(study, moving) == 1) {
        moving->kind = RS_FINDING_SLOW_RANK;
    } else if (moving) {
        moving->pattern = RS_PATTERN_MOVING;
        moving->worst_ns =
            rs_comparison_excess_ns(&study->comparison, moving->worst, moving->worst_period);
    }
    if (study->findings[SHARED])
        describe_shared(study, study->findings[SHARED]);
}

/* Returns the finding with culprits. `gap` is that of the host gaps; both may be NULL. */
static struct rs_finding *find(struct rs_diagnosis *diagnosis, unsigned uses, enum rs_fault cause,
                               struct rs_finding *gap)
{
    const struct rs_graph *graph = diagnosis->graph;
    struct rs_arena scratch = {0};
    struct study study = {
        diagnosis,
        rs_compare_peers(diagnosis, rs_graph_sum(graph, uses, &scratch), false, &scratch), uses,
        cause};

    study.blames = RS_NEW(&scratch, enum blame, diagnosis->job->member_count);
    if (cause == RS_FAULT_HOST_GAP)
        study.pauses = rs_compare_peers(
            diagnosis, rs_graph_sum(graph, uses & ~RS_USE(HOST), &scratch), false, &scratch);
    if (!scratch.failed) {
        weigh_culprits(&study);
        join_slow_host(&study, gap);
    }
    study.strikes_are_shared = !scratch.failed && is_common(&study);
    for (size_t i = 0; !scratch.failed && i < graph->stretch_count; i++)
        if (graph->stretches[i].period != RS_NO_BUCKET)
            blame_stretch(&study, i);
    if (study.is_part_of_gap)
        study.findings[CULPRIT] = NULL;
    if (!scratch.failed)
        describe(&study, &scratch);
    diagnosis->arena.failed |= scratch.failed;
    rs_arena_free(&scratch);
    return study.findings[CULPRIT];
}

void rs_find_stalls(struct rs_diagnosis *diagnosis)
{
    const double *use_ns = diagnosis->use_ns;
    struct rs_finding *gap = use_ns[RS_USE_HOST] + use_ns[RS_USE_PAUSE] + use_ns[RS_USE_IDLE] > 0
                                 ? find(diagnosis, RS_HOST_TIME, RS_FAULT_HOST_GAP, NULL)
                                 : NULL;

    for (enum rs_stall_kind kind = 0; kind < RS_STALL_KINDS && !diagnosis->arena.failed; kind++)
        if (use_ns[RS_USE_COLLECTION + kind] > 0)
            find(diagnosis, 1u << (RS_USE_COLLECTION + kind), RS_FAULT_COLLECTION + kind, gap);
}
