/* analyze/counters/waves.c: checks the waves counted, and looks for evidence of context saves.
 *
 * When a queue is preempted, its resident waves are saved, launched again, and counted again. Each
 * then runs a short routine, but none of the kernel's work a second time. */
#include "analyze/counters/measures.h"

static const double small_excess = 0.05; /* of the waves due */
static const double handful = 0.1;       /* of a wave's instructions */
static const double most_of_the_work = 0.5;

/* What the instruction counters of a cohort with too many waves tell. */
struct evidence {
    double each_extra_wave, each_due_wave; /* instructions, over the counters with a clean peer */
    bool is_fixed;                         /* the extra ones divide evenly among the extra waves */
    const char *extras, *corrected;        /* in words */
    const struct rs_measure
        *uniform; /* without a clean peer: one that all counted waves share evenly */
};

static bool counts_instructions(const struct rs_measure *measure)
{
    return measure->counter.kind == RS_COUNTER_INSTRUCTIONS && rs_is_constant(measure) &&
           measure->counter.min.exact >= 0;
}

/* A cohort's first dispatch names it. */
static bool same_cohort(const struct rs_measure *a, const struct rs_measure *b)
{
    return rs_same_device(a, b) && a->counter.waves == b->counter.waves &&
           a->counter.restored_waves == b->counter.restored_waves &&
           a->counter.launch.id == b->counter.launch.id;
}

/* The instructions of a dispatch that counted the waves due, if all such dispatches agree. */
static int64_t clean_instructions(struct rs_measures counter, int64_t due)
{
    int64_t clean = RS_UNKNOWN;

    for (size_t i = 0; i < counter.count; i++) {
        const struct rs_measure *measure = &counter.items[i];

        if (measure->counter.waves != due)
            continue;
        if (!counts_instructions(measure) ||
            (clean != RS_UNKNOWN && clean != measure->counter.min.exact))
            return RS_UNKNOWN;
        clean = measure->counter.min.exact;
    }
    return clean;
}

/* The instruction counters of a launch, each with its clean count. */
struct baseline {
    struct rs_measures measures;
    int64_t clean;
};

typedef RS_VEC(struct baseline) baselines;

static void find_baselines(struct rs_measures launch, int64_t due, baselines *found)
{
    found->count = 0;
    for (struct rs_measures counter; (counter = rs_measures_take(&launch, rs_same_counter)).count;)
        if (counter.items->counter.kind == RS_COUNTER_INSTRUCTIONS)
            RS_PUSH(found, (struct baseline){counter, clean_instructions(counter, due)});
}

/* The measures of a counter are sorted by device and dispatch. */
static struct rs_measure *find_sibling(struct rs_measures counter, const struct rs_measure *waves)
{
    const struct rs_dispatch *launch = &waves->counter.launch;
    size_t low = 0;

    for (size_t high = counter.count; low < high;) {
        const struct rs_measure *middle = &counter.items[(low + high) / 2];
        int order = rs_compare(middle->rank, waves->rank);

        order = order ? order : rs_compare(middle->counter.launch.device, launch->device);
        if (order < 0 || (order == 0 && middle->counter.launch.id != RS_UNKNOWN &&
                          middle->counter.launch.id < launch->id))
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    for (; low < counter.count && rs_same_device(&counter.items[low], waves); low++) {
        if (same_cohort(&counter.items[low], waves))
            return counts_instructions(&counter.items[low]) ? &counter.items[low] : NULL;
        if (launch->id != RS_UNKNOWN && counter.items[low].counter.launch.id != launch->id)
            break;
    }
    return NULL;
}

static const char *list_with(struct rs_arena *arena, const char *list, double count,
                             const char *name)
{
    return rs_arena_printf(arena, "%s%s%s %s", list ? list : "", list ? " and " : "",
                           rs_human_amount(rs_amount_of_real(count)).text, name);
}

static struct evidence gather(const baselines *counters, const struct rs_measure *waves,
                              int64_t due, struct rs_arena *arena)
{
    enum {
        NAMED_MAX = 3
    };
    int64_t counted = waves->counter.max.exact, excess = counted - due;
    struct evidence evidence = {.is_fixed = true};

    for (size_t i = 0, named = 0; i < counters->count; i++) {
        const struct rs_measure *measure = find_sibling(counters->items[i].measures, waves);
        int64_t clean = counters->items[i].clean;

        if (!measure)
            continue;

        int64_t instructions = measure->counter.min.exact;
        if (clean == RS_UNKNOWN) {
            if (!evidence.uniform && instructions > 0 && instructions % counted == 0)
                evidence.uniform = measure;
            continue;
        }

        double each_extra = (double)(instructions - clean) / (double)excess;
        evidence.is_fixed &= instructions >= clean && (instructions - clean) % excess == 0;
        evidence.each_extra_wave += each_extra;
        evidence.each_due_wave += (double)clean / (double)due;
        if (instructions != clean && named++ < NAMED_MAX) {
            evidence.extras = list_with(arena, evidence.extras, each_extra, measure->name);
            evidence.corrected =
                list_with(arena, evidence.corrected, (double)clean / (double)due, measure->name);
        }
    }
    return evidence;
}

/* The instructions that the extra waves brought are no fault of their own. */
static void excuse_instructions(const baselines *counters, const struct rs_measure *waves,
                                struct rs_arena *arena)
{
    for (size_t i = 0; i < counters->count; i++) {
        struct rs_measure *measure = find_sibling(counters->items[i].measures, waves);
        int64_t clean = counters->items[i].clean;

        if (!measure || clean == RS_UNKNOWN || measure->counter.min.exact <= clean ||
            (measure->counter.min.exact - clean) % waves->surplus != 0)
            continue;
        measure->surplus = measure->counter.min.exact - clean;
        measure->deviating = measure->counter.dispatches;
        rs_give_verdict(
            measure, RS_EXPLAINED,
            rs_arena_printf(arena,
                            "%s more than an undisturbed dispatch, or %s for each of the %s extra "
                            "waves: consistent with saving and restoring them",
                            rs_human_count(measure->surplus).text,
                            rs_human_count(measure->surplus / waves->surplus).text,
                            rs_human_count(waves->surplus).text));
    }
}

/* Says why there are too many waves, or why nothing explains them. */
static const char *judge_excess(const baselines *counters, struct rs_measure *waves, int64_t due,
                                struct rs_arena *arena, bool *is_explained)
{
    int64_t excess = waves->counter.max.exact - due, restored = waves->counter.restored_waves;
    struct evidence evidence = gather(counters, waves, due, arena);
    bool is_handful = evidence.is_fixed && evidence.each_extra_wave > 0 &&
                      evidence.each_extra_wave <= handful * evidence.each_due_wave;
    const char *corrected =
        evidence.corrected && evidence.is_fixed
            ? rs_arena_printf(arena, "; corrected, a wave runs %s", evidence.corrected)
            : "";

    *is_explained = restored == excess ||
                    (is_handful && restored <= 0 && (double)excess <= small_excess * (double)due);
    if (restored == excess)
        return rs_arena_printf(arena, "as many were restored after a context save%s", corrected);
    if (*is_explained)
        return rs_arena_printf(arena,
                               "consistent with a context save, as each extra wave brings only "
                               "%s%s",
                               evidence.extras, corrected);
    if (restored > 0)
        return rs_arena_printf(arena, "but %s were restored", rs_human_count(restored).text);
    if (evidence.extras && evidence.each_extra_wave >= most_of_the_work * evidence.each_due_wave)
        return rs_arena_printf(arena, "the extra waves did full work, %s each", evidence.extras);
    if (evidence.uniform && !evidence.extras)
        return rs_arena_printf(
            arena, "the extra waves did full work, as every counted wave ran exactly %s %s",
            rs_human_count(evidence.uniform->counter.min.exact / waves->counter.max.exact).text,
            evidence.uniform->name);
    if (evidence.extras)
        return is_handful ? "that is too many to put down to a context save"
                          : "their instructions do not fit a context save";
    return restored == 0 ? "none were restored, and nothing else explains them"
                         : "nothing explains them; on AMD GPUs, collect SQ_WAVES_RESTORED and "
                           "SQ_INSTS_VALU in the same pass";
}

/* An AMD GPU whose waves have 32 lanes also runs kernels that were built for 64. */
static bool fits_wide_waves(const struct rs_measure *waves, struct rs_amount count)
{
    const struct rs_dispatch *launch = &waves->counter.launch;

    if (!waves->architecture || launch->wave_size != 32 || launch->due_waves <= 0)
        return false;

    int64_t groups = launch->work_items / launch->group_items;
    int64_t rest = launch->work_items % launch->group_items;
    return count.exact ==
           groups * ((launch->group_items - 1) / 64 + 1) + (rest > 0 ? (rest - 1) / 64 + 1 : 0);
}

static const char *judge_shortfall(const struct rs_measure *waves, int64_t due)
{
    if (waves->counter.min.real == 0)
        return "the counter did not run";
    if (fits_wide_waves(waves, waves->counter.min) && due == waves->counter.launch.due_waves)
        return "that fits only a kernel built for 64 lanes; if so, give --expect";
    return "a context save cannot lose waves";
}

struct search {
    struct rs_measures launch;
    baselines counters;
    int64_t due; /* that the baselines are for */
};

static void check_against(struct rs_checks *checks, struct search *search, struct rs_measure *waves,
                          struct rs_reference reference)
{
    /* Evidence goes before the tolerance, since only evidence also excuses the instructions. */
    const struct rs_checks strict = {.arena = checks->arena};
    const char *difference = rs_compare_measure(&strict, waves, reference);
    int64_t due = reference.value.exact;
    bool is_explained = false;

    if (!difference)
        return;

    const char *cause = "nothing explains it";
    if (rs_amount_compare(waves->counter.min, reference.value) < 0) {
        cause = judge_shortfall(waves, due);
    } else if (due > 0 && rs_is_constant(waves) && waves->counter.max.exact != RS_UNKNOWN) {
        if (search->due != due)
            find_baselines(search->launch, search->due = due, &search->counters);
        cause = judge_excess(&search->counters, waves, due, checks->arena, &is_explained);
    }
    /* No tolerance covers a counter that did not run. */
    if (!is_explained && waves->counter.min.real != 0 &&
        !rs_compare_measure(checks, waves, reference))
        return;
    rs_give_verdict(waves, is_explained ? RS_EXPLAINED : RS_ANOMALOUS,
                    rs_arena_printf(checks->arena, "%s: %s", difference, cause));
    if (is_explained) {
        waves->surplus = waves->counter.max.exact - due;
        excuse_instructions(&search->counters, waves, checks->arena);
    }
}

static struct rs_reference geometry_of(const struct rs_measure *waves)
{
    return (struct rs_reference){rs_amount_of(waves->counter.launch.due_waves),
                                 "of the launch geometry"};
}

/* A count that the user expects must still fit the geometry. The worse verdict holds. */
static void check_geometry_too(struct rs_checks *checks, struct search *search,
                               struct rs_measure *waves, struct rs_amount expected)
{
    struct rs_reference geometry = geometry_of(waves);
    struct rs_measure second = *waves;

    if (isnan(geometry.value.real) || geometry.value.exact == expected.exact ||
        waves->counter.max.exact == RS_UNKNOWN || waves->verdict == RS_ANOMALOUS ||
        fits_wide_waves(waves, expected))
        return;
    second.verdict = RS_UNCHECKED;
    second.deviating = RS_UNKNOWN;
    second.surplus = 0;
    check_against(checks, search, &second, geometry);
    if (second.verdict > waves->verdict) {
        rs_expect_each(&second, geometry.value);
        *waves = second;
    }
}

void rs_check_waves(struct rs_checks *checks, struct rs_measures launch, struct rs_measures counter)
{
    struct search search = {launch, .due = RS_UNKNOWN};
    size_t supporters = 0;
    struct rs_reference peers = rs_consensus(checks, counter, small_excess, &supporters);

    for (size_t i = 0; i < counter.count; i++) {
        struct rs_measure *waves = &counter.items[i];
        struct rs_reference reference = rs_expectation_for(checks, waves);
        int64_t due = waves->counter.launch.due_waves;

        if (waves->counter.dispatches == 0)
            continue;
        if (isnan(reference.value.real) && due != RS_UNKNOWN) {
            reference = geometry_of(waves);
            rs_expect_each(waves, reference.value);
        } else if (isnan(reference.value.real)) {
            reference = peers;
        }
        if (waves->counter.max.exact == RS_UNKNOWN)
            rs_give_verdict(waves, RS_UNCHECKED, "the input's value is rounded");
        else if (!isnan(reference.value.real) &&
                 (reference.value.real > 0 || !isnan(waves->expected.real)))
            check_against(checks, &search, waves, reference);
        else if (waves->counter.min.real == 0)
            rs_give_verdict(waves, RS_ANOMALOUS, "it counts no wave: the counter did not run");
        else
            rs_give_verdict(waves, RS_UNCHECKED,
                            waves->counter.launch.work_items == RS_UNKNOWN
                                ? "the input has no launch geometry; give --expect"
                                : "the wave size is unknown; give the whole folder, with its "
                                  "agent_info.csv or sysinfo.csv, or --expect");
        if (waves->is_expected_by_user)
            check_geometry_too(checks, &search, waves, reference.value);
    }
    if (supporters == 1)
        rs_doubt_lone_reference(counter);
    checks->arena->failed |= search.counters.failed;
    RS_VEC_FREE(&search.counters);
}
