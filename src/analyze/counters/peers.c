/* analyze/counters/peers.c: compares the devices that ran one kernel with one geometry. */
#include "analyze/counters/measures.h"

enum {
    OUTLIER_PEERS_MIN = 3,
    OUTLIER_COUNT_MIN = 1000 /* below it, chance alone doubles a count of events */
};

static const double outlier_factor = 2, outlier_deviations = 6;
static const double deviation_per_mad = 1.4826; /* for a normal distribution */

/* A device's dispatches together, less what context saves added. */
struct peer {
    struct rs_measures measures;
    struct rs_counter counter;
};

typedef RS_VEC(struct peer) peers;

static peers gather_peers(const struct rs_checks *checks, struct rs_measures counter)
{
    peers found = {0};

    for (struct rs_measures own; (own = rs_measures_take(&counter, rs_same_device)).count;) {
        struct peer peer = {own};

        for (size_t i = 0; i < own.count; i++) {
            struct rs_counter net = own.items[i].counter;

            net.min = rs_amount_add(net.min, rs_amount_of(-own.items[i].surplus));
            net.max = rs_amount_add(net.max, rs_amount_of(-own.items[i].surplus));
            rs_counter_fold(&peer.counter, &net);
        }
        if (peer.counter.dispatches > 0)
            RS_PUSH(&found, peer);
    }
    checks->arena->failed |= found.failed;
    return found;
}

/* Stable, so that a reference names the first device that has its value. */
static int compare_lowest(const void *left, const void *right)
{
    const struct peer *a = left, *b = right;
    int order = rs_amount_compare(a->counter.min, b->counter.min);

    return order
               ? order
               : (a->measures.items > b->measures.items) - (a->measures.items < b->measures.items);
}

static bool is_steady(const struct peer *peer, double slack)
{
    const struct rs_counter *counter = &peer->counter;

    return counter->min.exact != RS_UNKNOWN &&
           (rs_amount_compare(counter->min, counter->max) == 0 ||
            (slack > 0 && counter->max.real - counter->min.real <= slack * counter->min.real));
}

struct rs_reference rs_consensus(const struct rs_checks *checks, struct rs_measures counter,
                                 double slack, size_t *supporters)
{
    peers all = gather_peers(checks, counter);
    struct rs_reference reference = {RS_NO_AMOUNT};
    const struct peer *best = NULL;
    size_t steady = 0;

    *supporters = 0;
    for (size_t i = 0; i < all.count; i++)
        if (is_steady(&all.items[i], slack))
            all.items[steady++] = all.items[i];

    bool has_peers = all.count > 1 && 2 * steady >= all.count;
    all.count = has_peers ? steady : 0;
    RS_VEC_SORT(&all, compare_lowest);
    for (size_t first = 0, end; first < all.count; first = end) {
        const struct peer *peer = &all.items[first];

        for (end = first;
             end < all.count && all.items[end].counter.min.exact == peer->counter.min.exact;)
            end++;
        /* Of equal groups the lowest wins, since disturbances add; but a dead counter reads 0. */
        if (end - first > *supporters ||
            (end - first == *supporters && best->counter.min.exact == 0)) {
            best = peer;
            *supporters = end - first;
        }
    }
    if (best)
        reference = (struct rs_reference){
            best->counter.min,
            *supporters > 1
                ? rs_arena_printf(checks->arena, "on which %zu devices agree", *supporters)
                : rs_arena_printf(checks->arena, "of %s",
                                  rs_describe_device(checks, best->measures.items))};
    RS_VEC_FREE(&all);
    return reference;
}

void rs_doubt_lone_reference(struct rs_measures counter)
{
    bool has_anomaly = false;

    for (size_t i = 0; i < counter.count; i++)
        has_anomaly |= counter.items[i].verdict == RS_ANOMALOUS;
    for (size_t i = 0; i < counter.count && has_anomaly; i++) {
        if (counter.items[i].verdict == RS_EXACT && isnan(counter.items[i].expected.real)) {
            counter.items[i].verdict = RS_UNCHECKED;
            counter.items[i].reason = "the devices disagree, and no majority tells which is right";
        }
    }
}

static void give_all(struct rs_measures measures, enum rs_verdict verdict, const char *reason)
{
    for (size_t i = 0; i < measures.count; i++)
        if (measures.items[i].counter.dispatches > 0)
            rs_give_verdict(&measures.items[i], verdict, reason);
}

static bool check_equality(const struct rs_checks *checks, struct rs_measures counter)
{
    size_t supporters;
    struct rs_reference reference = rs_consensus(checks, counter, 0, &supporters);

    if (isnan(reference.value.real))
        return false;
    for (size_t i = 0; i < counter.count; i++) {
        struct rs_measure *measure = &counter.items[i];
        const char *difference =
            measure->counter.dispatches > 0 && measure->counter.max.exact != RS_UNKNOWN
                ? rs_compare_measure(checks, measure, reference)
                : NULL;

        if (difference)
            rs_give_verdict(measure, RS_ANOMALOUS,
                            rs_arena_printf(checks->arena,
                                            "%s: the same work runs the same instructions (if it "
                                            "depends on the data, give --tolerance)",
                                            difference));
    }
    if (supporters == 1)
        rs_doubt_lone_reference(counter);
    return true;
}

static bool are_all_alike(const peers *all)
{
    const struct rs_counter *first = &all->items[0].counter;

    for (size_t i = 0; i < all->count; i++) {
        const struct rs_counter *other = &all->items[i].counter;

        if (other->dispatches != first->dispatches || other->sum.exact == RS_UNKNOWN ||
            other->sum.exact != first->sum.exact || other->min.exact != first->min.exact ||
            other->max.exact != first->max.exact)
            return false;
    }
    return true;
}

static int compare_reals(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

static double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_reals);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* Each device's highest dispatch is set against the others' highest, and likewise the lowest. So a
 * slow first dispatch, which all have, is no outlier. */
static void find_outliers(const struct rs_checks *checks, const peers *all, bool is_high,
                          double *values)
{
    for (size_t i = 0; i < all->count; i++)
        values[i] = (is_high ? all->items[i].counter.max : all->items[i].counter.min).real;

    double median = median_of(values, all->count);
    for (size_t i = 0; i < all->count; i++)
        values[i] = fabs(values[i] - median);

    double spread = outlier_deviations * deviation_per_mad * median_of(values, all->count);
    if (median < (all->items[0].counter.kind == RS_COUNTER_LEVEL ? 1 : OUTLIER_COUNT_MIN))
        return;
    for (size_t i = 0; i < all->count; i++) {
        for (size_t j = 0; j < all->items[i].measures.count; j++) {
            struct rs_measure *measure = &all->items[i].measures.items[j];
            double value = (is_high ? measure->counter.max : measure->counter.min).real;
            bool is_far =
                is_high ? value > median * outlier_factor : value < median / outlier_factor;

            if (!is_far || fabs(value - median) <= spread || rs_is_tolerated(checks, value, median))
                continue;
            measure->lowest = fmin(measure->lowest, value / median - 1);
            measure->highest = fmax(measure->highest, value / median - 1);
            rs_give_verdict(
                measure, RS_ANOMALOUS,
                rs_arena_printf(checks->arena,
                                "an outlier: it %s %s, where the median of %zu devices is %s",
                                is_high ? "reaches" : "falls to",
                                rs_human_amount(rs_amount_of_real(value)).text, all->count,
                                rs_human_amount(rs_amount_of_real(median)).text));
        }
    }
}

void rs_check_peers(const struct rs_checks *checks, struct rs_measures counter)
{
    enum rs_counter_kind kind = counter.items->counter.kind;

    /* Which channel serves an address differs from device to device. */
    if (kind < RS_COUNTER_INSTRUCTIONS || strchr(counter.items->name, '[') ||
        rs_same_device(counter.items, &counter.items[counter.count - 1]) ||
        (kind == RS_COUNTER_INSTRUCTIONS && check_equality(checks, counter)))
        return;

    peers all = gather_peers(checks, counter);
    double *values = calloc(all.count + 1, sizeof *values);

    checks->arena->failed |= !values;
    if (kind == RS_COUNTER_INSTRUCTIONS && all.count > 1 && are_all_alike(&all)) {
        give_all(counter, RS_EXACT, "its sum and extremes are the same on every device");
    } else if (values && all.count >= OUTLIER_PEERS_MIN) {
        find_outliers(checks, &all, true, values);
        find_outliers(checks, &all, false, values);
        give_all(counter, RS_UNCHECKED, "it may vary, and is no outlier among the devices");
    }
    free(values);
    RS_VEC_FREE(&all);
}
