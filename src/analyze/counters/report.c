/* analyze/counters/report.c: puts what is wrong first. */
#include "analyze/counters/report.h"

#include <inttypes.h>

enum {
    PROBLEMS_TOLD_MAX = 5,
    KERNEL_NAME_MAX = 40
};

static const struct rs_schema counters_schema = {
    "counters",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"device", RS_INT, "device"},
        {"dispatch", RS_INT, "dispatch"},
        {"kernel", RS_SYMBOL, "kernel"},
        {"counter", RS_TEXT, "counter"},
        {"value", RS_NUMERAL, "value"},
        {"expected", RS_NUMERAL, "expected"},
        {"unit", RS_TEXT, "unit"},
        {"verdict", RS_TEXT, "verdict"},
        {"reason", RS_TEXT},
        {"dispatches", RS_COUNTED, "dispatches"},
        {"deviating", RS_COUNTED},
        {"mean", RS_REAL},
        {"min", RS_NUMERAL},
        {"max", RS_NUMERAL},
        {"total_ns", RS_DURATION},
        {0},
    },
};

static const struct rs_schema deviations_schema = {
    "deviations",
    (const struct rs_column[]){
        {"counter", RS_TEXT, "counter"},
        {"rank", RS_INT, "rank"},
        {"device", RS_INT, "device"},
        {"lowest", RS_RATIO, "lowest"},
        {"highest", RS_RATIO, "highest"},
        {"verdict", RS_TEXT, "verdict"},
        {0},
    },
    "The dispatches furthest from what they were compared with",
};

static bool same_kernel_run(const struct rs_measure *a, const struct rs_measure *b)
{
    return a->kernel == b->kernel && rs_same_device(a, b) && a->dispatch == b->dispatch;
}

static bool same_counter_and_device(const struct rs_measure *a, const struct rs_measure *b)
{
    return rs_same_counter(a, b) && rs_same_device(a, b);
}

static int compare_by_gravity(const void *left, const void *right)
{
    const struct rs_measure *a = left, *b = right;
    int order = rs_compare(b->verdict, a->verdict);

    order = order ? order : rs_compare(a->counter.kind, b->counter.kind);
    if (order == 0 && a->verdict <= RS_EXACT)
        order = rs_compare(a->counter.sum.real == 0, b->counter.sum.real == 0);
    return order ? order : rs_compare((int64_t)a->position, (int64_t)b->position);
}

static int compare_by_counter(const void *left, const void *right)
{
    const struct rs_measure *a = left, *b = right;
    int order = rs_compare(a->counter.kind, b->counter.kind);

    order = order ? order : a->name == b->name ? 0 : strcmp(a->name, b->name);
    order = order ? order : rs_compare(a->rank, b->rank);
    return order ? order : rs_compare(a->counter.launch.device, b->counter.launch.device);
}

static const char *reason_of(const struct rs_measure *measure, struct rs_arena *arena)
{
    if (measure->counter.dispatches == 0)
        return "the profiler gave no value";
    if (measure->verdict < RS_EXPLAINED || measure->deviating <= 0 ||
        measure->counter.dispatches == 1)
        return measure->reason;
    return rs_arena_printf(arena, "%s of %s dispatches deviate%s; %s",
                           rs_human_count(measure->deviating).text,
                           rs_human_count(measure->counter.dispatches).text,
                           measure->deviating == 1 ? "s" : "", measure->reason);
}

static union rs_cell numeral(struct rs_amount amount, struct rs_arena *arena)
{
    if (amount.exact != RS_UNKNOWN)
        return rs_text(rs_arena_printf(arena, "%" PRId64, amount.exact));
    return rs_text(isfinite(amount.real) ? rs_arena_printf(arena, "%.15g", amount.real) : NULL);
}

/* Counts are summed over the dispatches, and levels averaged. */
static struct rs_amount shown(const struct rs_counter *counter, struct rs_amount sum)
{
    if (counter->dispatches == 0)
        return RS_NO_AMOUNT;
    if (counter->kind != RS_COUNTER_LEVEL || counter->dispatches == 1)
        return sum;
    return rs_amount_of_real(sum.real / (double)counter->dispatches);
}

static void add_counter(struct rs_table *table, const struct rs_measure *measure)
{
    const struct rs_counter *counter = &measure->counter;
    struct rs_arena arena = {0};

    rs_table_add(table,
                 RS_ROW(rs_id(measure->rank), rs_id(counter->launch.device),
                        rs_int(measure->dispatch), rs_text(measure->kernel), rs_text(measure->name),
                        numeral(shown(counter, counter->sum), &arena),
                        numeral(shown(counter, measure->expected), &arena), rs_text(measure->unit),
                        rs_text(rs_verdict_name(measure->verdict)),
                        rs_text(reason_of(measure, &arena)), rs_int(counter->dispatches),
                        rs_int(measure->deviating),
                        rs_real(counter->sum.real / (double)counter->dispatches),
                        numeral(counter->min, &arena), numeral(counter->max, &arena),
                        rs_int(counter->launch.dur_ns)));
    table->failed |= arena.failed;
    rs_arena_free(&arena);
}

/* Without its parameters, and cut if it is still long. */
static const char *short_name(const char *kernel, struct rs_arena *arena)
{
    size_t size = 0;

    while (kernel[size] && (size == 0 || kernel[size] != '(' || strchr(": ", kernel[size - 1])))
        size++;

    size_t kept = rs_utf8_fit((struct rs_bytes){kernel, size}, KERNEL_NAME_MAX);
    return rs_arena_printf(arena, "%.*s%s", (int)kept, kernel, kept < size ? "..." : "");
}

static void tell(struct rs_measures measures, const struct rs_checks *checks,
                 struct rs_finishing *finishing)
{
    struct rs_messages *headlines = &finishing->result->headlines;
    size_t counts[RS_ANOMALOUS + 1] = {0};

    for (size_t i = 0; i < measures.count; i++)
        counts[measures.items[i].verdict]++;
    rs_messages_add(headlines, NULL, "%s: %zu anomalous, %zu explained, %zu exact, %zu unchecked.",
                    counts[RS_ANOMALOUS]   ? "Some counters cannot be trusted"
                    : counts[RS_EXPLAINED] ? "Every deviation has an explanation"
                    : counts[RS_EXACT]     ? "Every checked counter is exact"
                                           : "No counter has an exact reference",
                    counts[RS_ANOMALOUS], counts[RS_EXPLAINED], counts[RS_EXACT],
                    counts[RS_UNCHECKED]);
    for (size_t i = 0; i < measures.count && i < PROBLEMS_TOLD_MAX; i++) {
        const struct rs_measure *measure = &measures.items[i];
        bool lacks_reference = i == 0 && measure->verdict == RS_UNCHECKED && measure->reason &&
                               measure->counter.kind == RS_COUNTER_WAVES;

        if (measure->verdict >= RS_EXPLAINED || lacks_reference)
            rs_messages_add(
                headlines, NULL, "- %s of %s on %s is %s: %s.", measure->name,
                short_name(measure->kernel ? measure->kernel : "a kernel", checks->arena),
                rs_describe_device(checks, measure), rs_verdict_name(measure->verdict),
                reason_of(measure, checks->arena));
    }
    if (counts[RS_ANOMALOUS] + counts[RS_EXPLAINED] > PROBLEMS_TOLD_MAX)
        rs_messages_add(headlines, NULL, "The other reasons are in --format csv and json.");
    if (counts[RS_UNCHECKED] == measures.count && rs_settings_has(finishing->settings, "check"))
        rs_messages_add(
            &finishing->result->warnings, NULL,
            "--check found no counter with an exact reference; give --expect, or collect SQ_WAVES");
}

static void add_deviations(struct rs_measures measures, struct rs_table *table)
{
    for (struct rs_measures run;
         (run = rs_measures_take(&measures, same_counter_and_device)).count;) {
        struct rs_measure worst = run.items[0];

        for (size_t i = 1; i < run.count; i++) {
            worst.lowest = fmin(worst.lowest, run.items[i].lowest);
            worst.highest = fmax(worst.highest, run.items[i].highest);
            worst.verdict =
                run.items[i].verdict > worst.verdict ? run.items[i].verdict : worst.verdict;
        }
        if (!isnan(worst.lowest))
            rs_table_add(table,
                         RS_ROW(rs_text(worst.name), rs_id(worst.rank),
                                rs_id(worst.counter.launch.device), rs_real(worst.lowest),
                                rs_real(worst.highest), rs_text(rs_verdict_name(worst.verdict))));
    }
}

static void keep_selected(struct rs_measures *measures, const struct rs_settings *settings)
{
    size_t kept = 0;

    for (size_t i = 0; i < measures->count; i++) {
        measures->items[i].position = i;
        /* A filter must not hide the failure of an expectation. */
        if (rs_is_selected(settings, "counter", measures->items[i].name) ||
            measures->items[i].is_expected_by_user)
            measures->items[kept++] = measures->items[i];
    }
    measures->count = kept;
}

void rs_report_counters(struct rs_measures measures, const struct rs_checks *checks,
                        struct rs_finishing *finishing)
{
    struct rs_result *result = finishing->result;
    struct rs_table *counters = rs_result_add(result, &counters_schema);
    struct rs_table *derived = rs_result_add(result, &rs_derived_schema);
    struct rs_table *deviations = rs_result_add(result, &deviations_schema);

    if (!counters || !derived || !deviations)
        return;
    deviations->only_on_request = true;
    if (!checks->names_ranks)
        counters->columns[0].label = derived->columns[0].label = NULL;
    for (struct rs_measures rest = measures, run;
         (run = rs_measures_take(&rest, same_kernel_run)).count;)
        rs_derive_metrics(run, finishing, derived);
    keep_selected(&measures, finishing->settings);
    if (measures.count == 0)
        return;
    qsort(measures.items, measures.count, sizeof *measures.items, compare_by_gravity);
    tell(measures, checks, finishing);
    for (size_t i = 0; i < measures.count; i++)
        add_counter(counters, &measures.items[i]);
    qsort(measures.items, measures.count, sizeof *measures.items, compare_by_counter);
    add_deviations(measures, deviations);
}
