/* diagnose/comparison.c: compares peers over the whole job, and period by period. */
#include "diagnose/comparison.h"

#include "base/statistics.h"

static int compare_values(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

static double margin_at(struct rs_margin margin, double usual)
{
    return fmax(margin.least, margin.share * usual);
}

/* The value below the lowest clear gap that has at least `fewest` under it; infinite if none has.
 */
static double below_gap(const double *sorted, size_t count, size_t fewest, struct rs_margin margin)
{
    for (size_t i = fewest; i < count; i++)
        if (sorted[i] - sorted[i - 1] >= margin_at(margin, sorted[(i - 1) / 2]) &&
            sorted[i] > sorted[i - 1])
            return sorted[i - 1];
    return INFINITY;
}

/* Noise may leave some of those that share a fault short of the limit; they are nearer to the ones
 * beyond it than to the median. */
static double far_above_median(const double *sorted, size_t count, struct rs_margin margin,
                               double *scratch)
{
    double median = sorted[(count - 1) / 2];
    size_t first = count;

    memcpy(scratch, sorted, count * sizeof *scratch);

    double distance =
        fmax(margin_at(margin, median), RS_NOISE_WIDTHS * rs_deviation(scratch, count, median));
    while (sorted[first - 1] > median + distance)
        first--;
    if (first == count)
        return INFINITY;
    return median +
           fmin(distance, fmax(distance, sorted[first + (count - first) / 2] - median) / 2);
}

/* A heavy member may leave its own group lighter. Other groups then lie above a gap, but they are
 * near the mean, and below another gap. */
static double above_ordinary(const double *sorted, size_t count, struct rs_margin margin,
                             double limit, double mean)
{
    size_t first = 0;

    while (first < count && sorted[first] <= limit)
        first++;

    double top = below_gap(sorted, count, first + 1, margin);
    size_t last = first;
    while (last + 1 < count && sorted[last] < top)
        last++;
    return isfinite(top) && sorted[(first + last) / 2] <= mean + margin_at(margin, mean) / 2
               ? top
               : limit;
}

double rs_mark_outliers(const double *values, size_t count, struct rs_margin margin,
                        bool is_shared_out, bool *stands_out, struct rs_arena *arena)
{
    double *sorted = RS_NEW(arena, double, 2 * count), mean = 0;
    size_t sound = 0;

    if (!sorted || count == 0)
        return 0;
    memcpy(sorted, values, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_values);
    for (size_t i = 0; i < count; i++)
        mean += sorted[i] / (double)count;

    double limit =
        fmin(below_gap(sorted, count, (size_t)ceil(RS_FEWEST_SOUND * (double)count), margin),
             far_above_median(sorted, count, margin, sorted + count));
    if (is_shared_out && isinf(limit))
        limit = below_gap(sorted, count, 1, margin);
    if (is_shared_out)
        limit = isinf(limit) ? mean + margin_at(margin, mean)
                             : above_ordinary(sorted, count, margin, fmax(limit, mean), mean);
    for (size_t i = 0; i < count; i++) {
        stands_out[i] = values[i] > limit;
        sound += !stands_out[i];
    }
    return sorted[sound > 0 ? (sound - 1) / 2 : 0];
}

double rs_clearly_more(const struct rs_diagnosis *diagnosis)
{
    return RS_CLEARLY_MORE * ((double)diagnosis->graph->periods.count < RS_ENOUGH_PERIODS ? 2 : 1);
}

double rs_comparison_excess_ns(const struct rs_comparison *comparison, size_t member, size_t period)
{
    uint32_t group = comparison->diagnosis->balance.group_of[member];

    return group == RS_NO_BUCKET ? 0
                                 : comparison->ns[member * comparison->periods + period] -
                                       comparison->typical_ns[group * comparison->periods + period];
}

bool rs_comparison_strikes(const struct rs_comparison *comparison, size_t member, size_t period)
{
    uint32_t group = comparison->diagnosis->balance.group_of[member];

    return group != RS_NO_BUCKET &&
           rs_comparison_excess_ns(comparison, member, period) >
               rs_period_ns(comparison->diagnosis->graph, period) *
                   fmax(2 * RS_CLEARLY_MORE, RS_NOISE_WIDTHS * comparison->noise[group]);
}

bool rs_comparison_is_hiccup(const struct rs_comparison *comparison, size_t member)
{
    double all_ns = 0, most_ns = 0;
    size_t worst = 0;

    for (size_t i = 0; i < comparison->periods; i++) {
        double excess_ns = rs_comparison_excess_ns(comparison, member, i);

        all_ns += fmax(excess_ns, 0);
        worst = excess_ns > most_ns ? i : worst;
        most_ns = fmax(most_ns, excess_ns);
    }
    return comparison->periods > 1 && most_ns > RS_STAYS * all_ns &&
           most_ns < 2 * RS_SLOW_STEP * rs_period_ns(comparison->diagnosis->graph, worst);
}

double rs_comparison_error_ns(const struct rs_comparison *comparison, size_t group)
{
    double squares = 0;

    for (size_t i = 0; i < comparison->periods; i++)
        squares += pow(rs_period_ns(comparison->diagnosis->graph, i), 2);
    return comparison->noise[group] * sqrt(squares);
}

struct group {
    size_t number, count;
    const uint32_t *members;
    bool *stands_out; /* by place in the group */
};

static void find_typical(struct rs_comparison *comparison, const struct group *group)
{
    double *values = comparison->diagnosis->balance.values;

    for (size_t period = 0; period < comparison->periods; period++) {
        size_t count = 0;

        for (size_t i = 0; i < group->count; i++)
            if (!group->stands_out[i])
                values[count++] = comparison->ns[group->members[i] * comparison->periods + period];
        comparison->typical_ns[group->number * comparison->periods + period] =
            rs_median(values, count);
    }
}

/* From how a member's excess changes between neighbouring periods, which a lasting fault leaves
 * alone.
 */
static double measure_noise(const struct rs_comparison *comparison, const struct group *group,
                            struct rs_arena *arena)
{
    enum {
        MEMBERS_SAMPLED = 64
    };
    const struct rs_graph *graph = comparison->diagnosis->graph;
    size_t stride = group->count / MEMBERS_SAMPLED + 1, count = 0;
    double *changes = RS_NEW(arena, double, (group->count / stride + 1) * comparison->periods);

    for (size_t i = 0; changes && i < group->count; i += stride) {
        for (size_t period = 1; period < comparison->periods; period++) {
            double change = rs_comparison_excess_ns(comparison, group->members[i], period) /
                                rs_period_ns(graph, period) -
                            rs_comparison_excess_ns(comparison, group->members[i], period - 1) /
                                rs_period_ns(graph, period - 1);

            if (isfinite(change))
                changes[count++] = change;
        }
    }
    return count > 0 ? rs_deviation(changes, count, 0) / sqrt(2) : 0;
}

/* It has its excess in most of the job, or it has a part in most of the job's strikes. */
static bool stays_with(const struct rs_comparison *comparison, size_t member,
                       const double *worst_ns)
{
    const struct rs_diagnosis *diagnosis = comparison->diagnosis;
    double share =
        (comparison->total_ns[member] - comparison->usual_ns[member]) / diagnosis->time_ns;
    double present_ns = 0, all_strikes_ns = 0, own_strikes_ns = 0;

    for (size_t period = 0; period < comparison->periods; period++) {
        double excess_ns = rs_comparison_excess_ns(comparison, member, period);
        double length_ns = rs_period_ns(diagnosis->graph, period);

        present_ns += excess_ns > share * length_ns / 2 ? length_ns : 0;
        all_strikes_ns += worst_ns[period];
        own_strikes_ns += excess_ns > worst_ns[period] / 2 ? worst_ns[period] : 0;
    }
    return (double)comparison->periods < RS_ENOUGH_PERIODS ||
           present_ns > RS_STAYS * diagnosis->time_ns || own_strikes_ns > RS_STAYS * all_strikes_ns;
}

/* The least total among the heaviest members, with one period left out or, past the last, none. */
static double least_of_heaviest(const struct rs_comparison *comparison, const struct group *group,
                                size_t heaviest, size_t left_out)
{
    double *totals_ns = comparison->diagnosis->balance.values;
    size_t periods = comparison->periods;

    for (size_t i = 0; i < group->count; i++)
        totals_ns[i] =
            comparison->total_ns[group->members[i]] -
            (left_out < periods ? comparison->ns[group->members[i] * periods + left_out] : 0);
    return rs_select(totals_ns, group->count, group->count - heaviest);
}

/* Whether those that are heaviest in the other periods keep half their lead in one left out. */
static bool lead_repeats(const struct rs_comparison *comparison, const struct group *group,
                         size_t heaviest)
{
    size_t periods = comparison->periods;
    double expected_ns = 0, found_ns = 0;

    for (size_t period = 0; period < periods; period++) {
        double least_ns = least_of_heaviest(comparison, group, heaviest, period);

        for (size_t i = 0; i < group->count; i++) {
            uint32_t member = group->members[i];
            double lead_ns = comparison->total_ns[member] - comparison->usual_ns[member];
            double excess_ns = rs_comparison_excess_ns(comparison, member, period);

            if (comparison->total_ns[member] - comparison->ns[member * periods + period] < least_ns)
                continue;
            found_ns += excess_ns;
            expected_ns += (lead_ns - excess_ns) / (double)(periods - 1);
        }
    }
    return found_ns > expected_ns / 2;
}

/* Where the work varies much, some of many members are heavy in a few periods by chance. */
static void clear_chance_leaders(const struct rs_comparison *comparison, struct group *group)
{
    size_t heaviest = 0;

    if ((double)comparison->periods < RS_ENOUGH_PERIODS ||
        comparison->noise[group->number] <= RS_CLEARLY_MORE)
        return;
    for (size_t i = 0; i < group->count; i++)
        heaviest += group->stands_out[i];
    while (heaviest > 0 && !lead_repeats(comparison, group, heaviest))
        heaviest /= 2;

    double least_ns =
        heaviest > 0 ? least_of_heaviest(comparison, group, heaviest, SIZE_MAX) : INFINITY;
    for (size_t i = 0; i < group->count; i++)
        group->stands_out[i] &= comparison->total_ns[group->members[i]] >= least_ns;
}

/* Marks those that stand out, and adds the group's strikes to the job's worst of each period. */
static void compare_group(struct rs_comparison *comparison, struct group *group, bool is_shared_out,
                          double *worst_ns, struct rs_arena *arena)
{
    struct rs_diagnosis *diagnosis = comparison->diagnosis;
    double *totals_ns = RS_NEW(arena, double, group->count);

    if (arena->failed)
        return;
    find_typical(comparison, group);
    comparison->noise[group->number] = measure_noise(comparison, group, arena);
    for (size_t i = 0; i < group->count; i++)
        totals_ns[i] = comparison->total_ns[group->members[i]];

    struct rs_margin margin = {
        fmax(RS_CUT_OFF * diagnosis->time_ns,
             RS_NOISE_WIDTHS * rs_comparison_error_ns(comparison, group->number)),
        rs_clearly_more(diagnosis)};
    double usual_ns =
        rs_mark_outliers(totals_ns, group->count, margin, is_shared_out, group->stands_out, arena);
    find_typical(comparison, group);
    for (size_t i = 0; i < group->count; i++) {
        comparison->usual_ns[group->members[i]] = usual_ns;
        for (size_t period = 0; period < comparison->periods; period++)
            if (rs_comparison_strikes(comparison, group->members[i], period))
                worst_ns[period] =
                    fmax(worst_ns[period],
                         rs_comparison_excess_ns(comparison, group->members[i], period));
    }
    if (is_shared_out)
        clear_chance_leaders(comparison, group);
    for (size_t i = 0; is_shared_out && i < group->count; i++)
        group->stands_out[i] =
            group->stands_out[i] && !rs_comparison_is_hiccup(comparison, group->members[i]);
}

static void name_culprits(struct rs_comparison *comparison, struct group *group,
                          const double *worst_ns)
{
    for (size_t i = 0; i < group->count; i++) {
        comparison->is_culprit[group->members[i]] =
            group->stands_out[i] && stays_with(comparison, group->members[i], worst_ns);
        comparison->culprit_count += group->stands_out[i] =
            comparison->is_culprit[group->members[i]];
    }
    find_typical(comparison, group);
}

struct rs_comparison rs_compare_peers(struct rs_diagnosis *diagnosis, const double *ns,
                                      bool is_shared_out, struct rs_arena *arena)
{
    const struct rs_buckets *groups = &diagnosis->balance.groups;
    size_t members = diagnosis->job->member_count, periods = diagnosis->graph->periods.count;
    struct rs_comparison comparison = {
        diagnosis,
        periods,
        ns,
        rs_arena_array(arena, groups->count, periods * sizeof(double)),
        RS_NEW(arena, double, groups->count),
        RS_NEW(arena, double, members),
        RS_NEW(arena, double, members),
        RS_NEW(arena, bool, members)};
    struct group *compared = RS_NEW(arena, struct group, groups->count);
    double *worst_ns = RS_NEW(arena, double, periods);

    for (size_t i = 0; !arena->failed && i < members * periods; i++)
        comparison.total_ns[i / periods] += ns[i];
    for (size_t i = 0; !arena->failed && i < groups->count; i++) {
        compared[i] = (struct group){i, rs_bucket_size(groups, i), rs_bucket_items(groups, i),
                                     RS_NEW(arena, bool, rs_bucket_size(groups, i))};
        compare_group(&comparison, &compared[i], is_shared_out, worst_ns, arena);
    }
    for (size_t i = 0; !arena->failed && i < groups->count; i++)
        name_culprits(&comparison, &compared[i], worst_ns);
    if (arena->failed)
        comparison.periods = comparison.culprit_count = 0;
    return comparison;
}

static enum rs_pattern pattern_of(const struct rs_comparison *comparison,
                                  struct rs_finding *finding)
{
    double worst_ns = rs_comparison_excess_ns(comparison, finding->worst, finding->worst_period);
    double mean_ns = (finding->worst_ns - finding->usual_ns) / (double)comparison->periods;
    size_t previous = 0, distance = 0;
    bool is_regular = true;

    for (size_t period = 0; period < comparison->periods; period++) {
        if (rs_comparison_excess_ns(comparison, finding->worst, period) <
            fmin(worst_ns, mean_ns) / 2)
            continue;
        is_regular &= finding->periods_struck < 2 || period - previous == distance;
        distance = period - previous;
        previous = period;
        finding->periods_struck++;
    }
    if ((double)comparison->periods < RS_ENOUGH_PERIODS)
        return RS_PATTERN_NONE;
    if ((double)finding->periods_struck > RS_STAYS * (double)comparison->periods)
        return RS_PATTERN_CONSTANT;
    if (finding->periods_struck == 1)
        return RS_PATTERN_ONCE;
    return is_regular && (double)finding->periods_struck >= RS_ENOUGH_PERIODS && distance > 1
               ? RS_PATTERN_PERIODIC
               : RS_PATTERN_INTERMITTENT;
}

void rs_comparison_describe(const struct rs_comparison *comparison, struct rs_finding *finding)
{
    double most_ns = -INFINITY;

    for (uint32_t i = 0; i < comparison->diagnosis->job->member_count; i++) {
        if (finding->names[i] && comparison->total_ns[i] - comparison->usual_ns[i] > most_ns) {
            most_ns = comparison->total_ns[i] - comparison->usual_ns[i];
            finding->worst = i;
        }
    }
    if (finding->worst == RS_NO_BUCKET || comparison->periods == 0)
        return;
    finding->worst_ns = comparison->total_ns[finding->worst];
    finding->usual_ns = comparison->usual_ns[finding->worst];
    finding->worst_period = 0;
    for (uint32_t i = 1; i < comparison->periods; i++)
        if (rs_comparison_excess_ns(comparison, finding->worst, i) >
            rs_comparison_excess_ns(comparison, finding->worst, finding->worst_period))
            finding->worst_period = i;
    finding->pattern = pattern_of(comparison, finding);
}
