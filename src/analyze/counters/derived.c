/* analyze/counters/derived.c: derived metrics, from the sums of a kernel's raw counters. */
#include "analyze/counters/measures.h"

const struct rs_schema rs_derived_schema = {
    "derived",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"device", RS_INT, "device"},
        {"dispatch", RS_INT, "dispatch"},
        {"kernel", RS_SYMBOL, "kernel"},
        {"metric", RS_TEXT, "metric"},
        {"value", RS_REAL, "value"},
        {"corrected", RS_REAL, "corrected"},
        {"unit", RS_TEXT, "unit"},
        {"verdict", RS_TEXT, "its counters"},
        {0},
    },
    "Derived metrics",
};

/* A weighted sum of counters, as read and less what context saves added. */
struct sum {
    double value, corrected;
};

struct inputs {
    const struct rs_measure *first;
    enum rs_verdict verdict;
    bool is_corrected;
};

static const struct rs_measure *find(struct rs_measures kernel, const char *name)
{
    for (size_t i = 0; i < kernel.count; i++)
        if (kernel.items[i].counter.dispatches > 0 && rs_counter_is(kernel.items[i].name, name))
            return &kernel.items[i];
    return NULL;
}

/* NaN if a counter is missing, or if the counters cover different numbers of dispatches. */
static struct sum add_up(struct rs_measures kernel, const struct rs_formula_term *terms,
                         size_t count, struct inputs *inputs)
{
    struct sum sum = {0};

    for (size_t i = 0; i < count && terms[i].counter; i++) {
        const struct rs_measure *measure = find(kernel, terms[i].counter);

        inputs->first = inputs->first ? inputs->first : measure;
        if (!measure || measure->counter.dispatches != inputs->first->counter.dispatches)
            return (struct sum){NAN, NAN};
        sum.value += terms[i].weight * measure->counter.sum.real;
        sum.corrected += terms[i].weight * (measure->counter.sum.real - (double)measure->surplus);
        inputs->is_corrected |= measure->surplus > 0;
        if (measure->verdict > inputs->verdict)
            inputs->verdict = measure->verdict;
    }
    return sum;
}

static bool applies(const struct rs_formula *formula, const char *architecture)
{
    if (!formula->architectures)
        return true;
    for (struct rs_bytes rest = rs_bytes_of(formula->architectures), start;
         architecture && rs_bytes_split(&rest, ' ', &start);)
        if (strncmp(architecture, start.data, start.size) == 0)
            return true;
    return false;
}

struct output {
    const struct rs_settings *settings;
    const struct rs_metrics *metrics;
    struct rs_table *table;
};

static void put(struct output output, const struct inputs *inputs, const char *name,
                const char *unit, struct sum sum)
{
    const struct rs_measure *first = inputs->first;

    if (first && isfinite(sum.value) && rs_is_selected(output.settings, "counter", name))
        rs_table_add(
            output.table,
            RS_ROW(rs_id(first->rank), rs_id(first->counter.launch.device), rs_int(first->dispatch),
                   rs_text(first->kernel), rs_text(name), rs_real(sum.value),
                   rs_real(inputs->is_corrected ? sum.corrected : NAN), rs_text(unit),
                   rs_text(inputs->verdict > RS_EXACT ? rs_verdict_name(inputs->verdict) : NULL)));
}

/* Sizes in KiB are often taken for bytes or kB, so they are given again, and as a rate. */
static void put_traffic(struct output output, const struct inputs *inputs, bool is_fetch,
                        double kibibytes)
{
    int64_t dur_ns = inputs->first ? inputs->first->counter.launch.dur_ns : RS_UNKNOWN;
    double bytes = kibibytes * 1024;

    put(output, inputs, is_fetch ? "fetch_bytes" : "write_bytes", "bytes",
        (struct sum){bytes, bytes});
    if (dur_ns > 0 && dur_ns != RS_OVERFLOW)
        put(output, inputs, is_fetch ? "fetch_gbps" : "write_gbps", "GB/s",
            (struct sum){bytes / (double)dur_ns, NAN});
}

static void evaluate(struct rs_measures kernel, const struct rs_formula *formula,
                     struct output output)
{
    struct inputs inputs = {0};
    struct sum sum = add_up(kernel, formula->above, RS_COUNT(formula->above), &inputs);

    if (isnan(sum.value) || !inputs.first)
        return;

    const struct rs_dispatch *launch = &inputs.first->counter.launch;
    int64_t divisor = formula->divisor == RS_PER_LANE           ? launch->wave_size
                      : formula->divisor == RS_PER_COMPUTE_UNIT ? launch->compute_units
                                                                : 1;
    if (divisor <= 0)
        return;
    if (formula->below[0].counter) {
        struct sum below = add_up(kernel, formula->below, RS_COUNT(formula->below), &inputs);

        sum.value /= below.value * (double)divisor;
        sum.corrected /= below.corrected * (double)divisor;
    }
    put(output, &inputs, formula->name, formula->unit, sum);
    for (const struct rs_traffic_metric *size = output.metrics->traffic; size->names[0]; size++)
        if (strcmp(formula->name, size->names[0]) == 0)
            put_traffic(output, &inputs, size->is_fetch, sum.value);
}

void rs_derive_metrics(struct rs_measures kernel, const struct rs_finishing *finishing,
                       struct rs_table *table)
{
    struct output output = {finishing->settings, finishing->metrics, table};

    /* What the profiler derived itself stands. */
    for (const struct rs_formula *formula = output.metrics->formulas; formula->name; formula++)
        if (applies(formula, kernel.items->architecture) && !find(kernel, formula->name))
            evaluate(kernel, formula, output);
    for (const struct rs_traffic_metric *size = output.metrics->traffic; size->names[0]; size++) {
        const struct rs_measure *stated = find(kernel, size->names[0]);

        stated = stated ? stated : find(kernel, size->names[1]);
        if (stated)
            put_traffic(output, &(struct inputs){stated, stated->verdict}, size->is_fetch,
                        stated->counter.sum.real);
    }
}
