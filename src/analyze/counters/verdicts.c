/* analyze/counters/verdicts.c: compares dispatches with a reference, and puts that into words. */
#include "analyze/counters/measures.h"

#include <inttypes.h>
#include <stdio.h>

const char *rs_verdict_name(enum rs_verdict verdict)
{
    static const char *const names[] = {"unchecked", "exact", "explained", "anomalous"};

    return names[verdict];
}

struct rs_human rs_human_amount(struct rs_amount amount)
{
    struct rs_human human;

    if (amount.exact != RS_UNKNOWN)
        return rs_human_count(amount.exact);
    snprintf(human.text, sizeof human.text, "%.7g", amount.real);
    return human;
}

const char *rs_describe_device(const struct rs_checks *checks, const struct rs_measure *measure)
{
    int32_t device = measure->counter.launch.device;

    if (device == RS_NONE)
        return rs_arena_printf(checks->arena, "rank %d", measure->rank);
    if (!checks->names_ranks)
        return rs_arena_printf(checks->arena, "device %d", device);
    return rs_arena_printf(checks->arena, "rank %d, device %d", measure->rank, device);
}

void rs_give_verdict(struct rs_measure *measure, enum rs_verdict verdict, const char *reason)
{
    if (verdict > measure->verdict || !measure->reason) {
        measure->verdict = verdict;
        measure->reason = reason;
    }
}

bool rs_is_tolerated(const struct rs_checks *checks, double value, double reference)
{
    double tolerance =
        fmax(checks->absolute_tolerance, checks->relative_tolerance * fabs(reference));

    return tolerance > 0 && fabs(value - reference) <= tolerance;
}

static struct rs_amount minus(struct rs_amount a, struct rs_amount b)
{
    return rs_amount_add(a,
                         (struct rs_amount){b.exact == RS_UNKNOWN ? b.exact : -b.exact, -b.real});
}

static const char *describe_difference(const struct rs_checks *checks, int64_t dispatch,
                                       struct rs_amount value, struct rs_reference reference)
{
    bool is_more = rs_amount_compare(value, reference.value) > 0;
    const char *subject = dispatch == RS_UNKNOWN
                              ? "it"
                              : rs_arena_printf(checks->arena, "dispatch %" PRId64, dispatch);

    return rs_arena_printf(
        checks->arena, "%s counts %s, %s %s than the %s %s", subject, rs_human_amount(value).text,
        rs_human_amount(is_more ? minus(value, reference.value) : minus(reference.value, value))
            .text,
        is_more ? "more" : "fewer", rs_human_amount(reference.value).text, reference.source);
}

const char *rs_compare_measure(const struct rs_checks *checks, struct rs_measure *measure,
                               struct rs_reference reference)
{
    const struct rs_counter *counter = &measure->counter;
    struct rs_amount due = reference.value, surplus = rs_amount_of(measure->surplus);
    struct rs_amount below = minus(due, minus(counter->min, surplus));
    struct rs_amount above = minus(minus(counter->max, surplus), due);
    bool is_high = rs_amount_compare(above, below) > 0;
    struct rs_amount worst = is_high ? counter->max : counter->min;

    if (due.real != 0) {
        measure->lowest = minus(counter->min, due).real / fabs(due.real);
        measure->highest = minus(counter->max, due).real / fabs(due.real);
    }
    if (below.real == 0 && above.real == 0 && measure->surplus == 0) {
        measure->deviating = rs_max(measure->deviating, 0);
        rs_give_verdict(measure, RS_EXACT,
                        rs_arena_printf(checks->arena, "each dispatch counts the %s %s",
                                        rs_human_amount(due).text, reference.source));
        return NULL;
    }
    measure->deviating = rs_is_constant(measure) ? counter->dispatches : RS_UNKNOWN;
    if (below.real == 0 && above.real == 0)
        return NULL;

    const char *difference = describe_difference(
        checks, is_high ? counter->max_dispatch : counter->min_dispatch, worst, reference);
    if (!rs_is_tolerated(checks, minus(worst, surplus).real, due.real))
        return difference;
    rs_give_verdict(measure, RS_EXPLAINED,
                    rs_arena_printf(checks->arena, "%s: within the tolerance", difference));
    return NULL;
}

struct rs_reference rs_expectation_for(struct rs_checks *checks, struct rs_measure *measure)
{
    struct rs_reference reference = {RS_NO_AMOUNT, "that you expect"};

    for (size_t i = 0; i < checks->expectations.count && measure->counter.dispatches > 0; i++) {
        struct rs_expectation *expectation = &checks->expectations.items[i];

        if (rs_counter_is(measure->name, expectation->name)) {
            expectation->is_used = measure->is_expected_by_user = true;
            reference.value = expectation->value;
            rs_expect_each(measure, reference.value);
        }
    }
    return reference;
}

void rs_expect_each(struct rs_measure *measure, struct rs_amount each)
{
    int64_t dispatches = measure->counter.dispatches;

    measure->expected =
        (struct rs_amount){rs_multiply(each.exact, dispatches), each.real * (double)dispatches};
}
