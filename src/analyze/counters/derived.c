/* analyze/counters/derived.c: AMD's derived metrics, from the sums of a kernel's raw counters. */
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

enum {
    TERMS_MAX = 4
};

struct term {
    double weight;
    const char *counter;
};

enum divisor {
    BY_NOTHING,
    BY_WAVE_SIZE,
    BY_COMPUTE_UNITS
};

struct formula {
    const char *name, *unit;
    const char *architectures; /* the starts of their names, between spaces; NULL for any */
    struct term above[TERMS_MAX], below[2];
    enum divisor divisor;
};

/* With several dies, some tools sum GRBM_GUI_ACTIVE over them and others take the largest. */
#define ONE_DIE "gfx900 gfx906 gfx908 gfx90a"
#define PER_WAVE(name, counter)                          \
    {                                                    \
        name, "instructions/wave", NULL, {{1, counter}}, \
        {                                                \
            {                                            \
                1, "SQ_WAVES"                            \
            }                                            \
        }                                                \
    }
#define BUSY(name, counter)                                                              \
    {                                                                                    \
        name, "%", ONE_DIE, {{100, counter}}, {{1, "GRBM_GUI_ACTIVE"}}, BY_COMPUTE_UNITS \
    }
#define HITS(hit, miss)                        \
    {                                          \
        "L2CacheHit", "%", NULL, {{100, hit}}, \
        {                                      \
            {1, hit},                          \
            {                                  \
                1, miss                        \
            }                                  \
        }                                      \
    }
#define KIB(bytes) ((bytes) / 1024.0)

static const struct formula formulas[] = {
    PER_WAVE("VALUInsts", "SQ_INSTS_VALU"),
    PER_WAVE("SALUInsts", "SQ_INSTS_SALU"),
    PER_WAVE("SFetchInsts", "SQ_INSTS_SMEM"),
    BUSY("VALUBusy", "SQ_ACTIVE_INST_VALU"),
    BUSY("SALUBusy", "SQ_INST_CYCLES_SALU"),
    BUSY("LDSBankConflict", "SQ_LDS_BANK_CONFLICT"),
    HITS("TCC_HIT", "TCC_MISS"),
    HITS("GL2C_HIT", "GL2C_MISS"),
    {"VALUUtilization",
     "%",
     NULL,
     {{100, "SQ_THREAD_CYCLES_VALU"}},
     {{1, "SQ_ACTIVE_INST_VALU"}},
     BY_WAVE_SIZE},
    {"GPUBusy", "%", NULL, {{100, "GRBM_GUI_ACTIVE"}}, {{1, "GRBM_COUNT"}}},
    {"WRITE_SIZE",
     "KiB",
     "gfx908 gfx90a",
     {{KIB(32), "TCC_EA_WRREQ"}, {KIB(32), "TCC_EA_WRREQ_64B"}}},
    {"WRITE_SIZE",
     "KiB",
     "gfx94 gfx950",
     {{KIB(32), "TCC_EA0_WRREQ"}, {KIB(32), "TCC_EA0_WRREQ_64B"}}},
    {"FETCH_SIZE",
     "KiB",
     "gfx908 gfx90a",
     {{KIB(64), "TCC_EA_RDREQ"}, {KIB(-32), "TCC_EA_RDREQ_32B"}}},
    {"FETCH_SIZE",
     "KiB",
     "gfx942",
     {{KIB(64), "TCC_EA0_RDREQ"}, {KIB(-32), "TCC_EA0_RDREQ_32B"}, {KIB(64), "TCC_BUBBLE"}}},
    {"FETCH_SIZE",
     "KiB",
     "gfx10 gfx11",
     {{KIB(32), "GL2C_EA_RDREQ_32B"},
      {KIB(64), "GL2C_EA_RDREQ_64B"},
      {KIB(96), "GL2C_EA_RDREQ_96B"},
      {KIB(128), "GL2C_EA_RDREQ_128B"}}},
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
static struct sum add_up(struct rs_measures kernel, const struct term *terms, size_t count,
                         struct inputs *inputs)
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

static bool applies(const struct formula *formula, const char *architecture)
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
static void put_traffic(struct output output, const struct inputs *inputs, const char *name,
                        double kibibytes)
{
    bool is_fetch = *name == 'F';
    int64_t dur_ns = inputs->first ? inputs->first->counter.launch.dur_ns : RS_UNKNOWN;
    double bytes = kibibytes * 1024;

    put(output, inputs, is_fetch ? "fetch_bytes" : "write_bytes", "bytes",
        (struct sum){bytes, bytes});
    if (dur_ns > 0 && dur_ns != RS_OVERFLOW)
        put(output, inputs, is_fetch ? "fetch_gbps" : "write_gbps", "GB/s",
            (struct sum){bytes / (double)dur_ns, NAN});
}

static void evaluate(struct rs_measures kernel, const struct formula *formula, struct output output)
{
    struct inputs inputs = {0};
    struct sum sum = add_up(kernel, formula->above, RS_COUNT(formula->above), &inputs);

    if (isnan(sum.value) || !inputs.first)
        return;

    const struct rs_dispatch *launch = &inputs.first->counter.launch;
    int64_t divisor = formula->divisor == BY_WAVE_SIZE       ? launch->wave_size
                      : formula->divisor == BY_COMPUTE_UNITS ? launch->compute_units
                                                             : 1;
    if (divisor <= 0)
        return;
    if (formula->below[0].counter) {
        struct sum below = add_up(kernel, formula->below, RS_COUNT(formula->below), &inputs);

        sum.value /= below.value * (double)divisor;
        sum.corrected /= below.corrected * (double)divisor;
    }
    put(output, &inputs, formula->name, formula->unit, sum);
    if (strcmp(formula->unit, "KiB") == 0)
        put_traffic(output, &inputs, formula->name, sum.value);
}

void rs_derive_metrics(struct rs_measures kernel, const struct rs_settings *settings,
                       struct rs_table *table)
{
    static const char *const sizes[] = {"FETCH_SIZE", "WRITE_SIZE", "FetchSize", "WriteSize"};
    struct output output = {settings, table};

    /* What the profiler derived itself stands. */
    for (size_t i = 0; i < RS_COUNT(formulas); i++)
        if (applies(&formulas[i], kernel.items->architecture) && !find(kernel, formulas[i].name))
            evaluate(kernel, &formulas[i], output);
    for (size_t i = 0; i < RS_COUNT(sizes); i++) {
        const struct rs_measure *size = find(kernel, sizes[i]);

        if (size && (i < 2 || !find(kernel, sizes[i - 2])))
            put_traffic(output, &(struct inputs){size, size->verdict}, sizes[i],
                        size->counter.sum.real);
    }
}
