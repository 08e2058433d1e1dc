/* analyze/scaling/compare.c: sets each run against the smallest. */
#include "analyze/scaling/scaling.h"
#include "base/units.h"

static const struct rs_schema scaling = {
    "scaling",
    (const struct rs_column[]){
        {"run", RS_TEXT, "run"},
        {"ranks", RS_COUNTED, "ranks"},
        {"time_ns", RS_DURATION, "time"},
        {"speedup", RS_REAL, "speed-up"},
        {"efficiency", RS_RATIO, "efficiency"},
        {"computation", RS_RATIO, "computation"},
        {"parallel", RS_RATIO, "parallel"},
        {"load_balance", RS_RATIO, "balance"},
        {"communication", RS_RATIO, "comm"},
        {"serialisation", RS_RATIO, "serial"},
        {"transfer", RS_RATIO, "transfer"},
        {0},
    },
    "Against the smallest run (computation: its useful time over this run's)",
};

static const struct rs_schema sites = {
    "sites",
    (const struct rs_column[]){
        {"domain", RS_TEXT},
        {"name", RS_SYMBOL, "name"},
        {"site", RS_TEXT, "site"},
        {"first_ns", RS_DURATION, "smallest run"},
        {"last_ns", RS_DURATION, "largest run"},
        {"lost_ns", RS_DURATION, "lost"},
        {"lost_share", RS_RATIO, "of its time"},
        {0},
    },
    "What stops scaling: a rank's mean time, and how much of it would go if it scaled",
};

static const struct rs_schema pairs = {
    "pairs",
    (const struct rs_column[]){{"domain", RS_TEXT, .fold = RS_KEY},
                               {"name", RS_TEXT, .fold = RS_KEY},
                               {"site", RS_TEXT, .fold = RS_KEY},
                               {"first_ns", RS_DURATION, .fold = RS_SUM},
                               {"last_ns", RS_DURATION, .fold = RS_SUM},
                               {0}},
};

struct comparison {
    struct rs_scaling_run *runs;
    size_t count;
    bool is_weak, is_by_step;
};

static union rs_cell fact(const struct rs_scaling_run *run, const char *table, const char *column)
{
    return rs_table_get(rs_result_find(&run->profile, table), 0, column);
}

static double ranks_of(const struct rs_scaling_run *run)
{
    return (double)fact(run, "run", "world_size").number;
}

/* Of the whole run, or of a step. */
static double scaled_ns(const struct comparison *comparison, const struct rs_scaling_run *run,
                        int64_t time_ns)
{
    if (time_ns < 0)
        return NAN;
    return (double)time_ns /
           (comparison->is_by_step ? (double)fact(run, "run", "marked_steps").number : 1);
}

/* For one of the ranks that were read. */
static double mean_ns(const struct comparison *comparison, const struct rs_scaling_run *run,
                      int64_t sum_ns)
{
    return scaled_ns(comparison, run, sum_ns) / (double)fact(run, "pop", "ranks").number;
}

/* By how much a rank's time should shrink from the smallest run to this one. */
static double ideal_gain(const struct comparison *comparison, const struct rs_scaling_run *run)
{
    return comparison->is_weak ? 1 : ranks_of(run) / ranks_of(comparison->runs);
}

static union rs_cell time_cell(double time_ns)
{
    return rs_int(fabs(time_ns) < (double)RS_TIME_MAX_NS ? llround(time_ns) : RS_UNKNOWN);
}

static void add_run(const struct comparison *comparison, const struct rs_scaling_run *run,
                    struct rs_table *table)
{
    const struct rs_scaling_run *first = comparison->runs;
    double time_ns = scaled_ns(comparison, run, fact(run, "pop", "time_ns").number);
    double efficiency = scaled_ns(comparison, first, fact(first, "pop", "time_ns").number) /
                        time_ns / ideal_gain(comparison, run);
    double computation = mean_ns(comparison, first, fact(first, "pop", "useful_ns").number) /
                         mean_ns(comparison, run, fact(run, "pop", "useful_ns").number) /
                         ideal_gain(comparison, run);

    rs_table_add(table,
                 RS_ROW(rs_text(run->label), fact(run, "run", "world_size"), time_cell(time_ns),
                        rs_real(efficiency * ranks_of(run) / ranks_of(first)), rs_real(efficiency),
                        rs_real(computation), fact(run, "pop", "parallel"),
                        fact(run, "pop", "load_balance"), fact(run, "pop", "communication"),
                        fact(run, "pop", "serialisation"), fact(run, "pop", "transfer")));
}

static bool has_domain(const struct rs_scaling_run *run, enum rs_domain domain)
{
    const struct rs_table *parts = rs_result_find(&run->profile, "parts");

    for (size_t row = 0; row < parts->row_count; row++)
        if (strcmp(rs_table_row(parts, row)->text, rs_domain_name(domain)) == 0)
            return true;
    return false;
}

/* Unless both runs name their computation, it is one part. */
static void pair_parts(const struct rs_scaling_run *const sides[2], struct rs_table *paired)
{
    bool are_sampled =
        has_domain(sides[0], RS_DOMAIN_SAMPLE) && has_domain(sides[1], RS_DOMAIN_SAMPLE);

    for (int side = 0; side < 2; side++) {
        const struct rs_table *parts = rs_result_find(&sides[side]->profile, "parts");
        union rs_cell useful = fact(sides[side], "pop", "useful_ns");

        for (size_t row = 0; row < parts->row_count; row++) {
            const union rs_cell *cells = rs_table_row(parts, row);

            if (are_sampled || strcmp(cells[0].text, rs_domain_name(RS_DOMAIN_SAMPLE)) != 0)
                rs_table_add(paired,
                             RS_ROW(cells[0], cells[1], cells[2], side ? rs_int(0) : cells[3],
                                    side ? cells[3] : rs_int(0)));
        }
        if (!are_sampled && !has_domain(sides[side], RS_DOMAIN_KERNEL))
            rs_table_add(paired, RS_ROW(rs_text(NULL), rs_text("computation"), rs_text(NULL),
                                        side ? rs_int(0) : useful, side ? useful : rs_int(0)));
    }
}

static bool add_sites(const struct comparison *comparison, struct rs_table *table)
{
    const struct rs_scaling_run *first = comparison->runs, *last = first + comparison->count - 1;
    double time_ns = scaled_ns(comparison, last, fact(last, "pop", "time_ns").number);
    struct rs_table *paired = rs_table_create(&pairs);

    pair_parts((const struct rs_scaling_run *const[]){first, last}, paired);
    for (size_t row = 0; paired && row < paired->row_count; row++) {
        const union rs_cell *cells = rs_table_row(paired, row);
        double first_ns = mean_ns(comparison, first, cells[3].number);
        double last_ns = mean_ns(comparison, last, cells[4].number);
        double lost_ns = last_ns - first_ns / ideal_gain(comparison, last);

        rs_table_add(table,
                     RS_ROW(cells[0], cells[1], cells[2], time_cell(first_ns), time_cell(last_ns),
                            time_cell(lost_ns), rs_real(lost_ns / time_ns)));
    }

    bool succeeded = paired && !rs_table_failed(paired);
    rs_table_destroy(paired);
    rs_table_sort(table, "-lost_ns");
    table->top = 8;
    return succeeded;
}

static void add_headline(const struct comparison *comparison, struct rs_result *result)
{
    const struct rs_table *table = result->tables.items[0];
    size_t last = table->row_count - 1;

    rs_messages_add(&result->headlines, NULL,
                    "From %.0f to %.0f ranks, the %sspeed-up is %.2f of an ideal %.3g: %s.",
                    ranks_of(comparison->runs), ranks_of(&comparison->runs[last]),
                    comparison->is_weak ? "scaled " : "", rs_table_get(table, last, "speedup").real,
                    ranks_of(&comparison->runs[last]) / ranks_of(comparison->runs),
                    rs_human_percent(rs_table_get(table, last, "efficiency").real).text);
    if (comparison->is_by_step)
        rs_messages_add(&result->notes, NULL, "The times are those of a step.");
    if (!comparison->is_weak && rs_table_get(table, last, "computation").real *
                                        ideal_gain(comparison, &comparison->runs[last]) <
                                    1.1)
        rs_messages_add(&result->notes, NULL,
                        "A rank's work does not shrink. If the problem grows with the ranks, add "
                        "--weak.");
}

/* Runs of one size keep their order. */
static void sort_runs(struct rs_scaling_run *runs, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        for (size_t at = i; at > 0 && ranks_of(&runs[at - 1]) > ranks_of(&runs[at]); at--) {
            struct rs_scaling_run run = runs[at];

            runs[at] = runs[at - 1];
            runs[at - 1] = run;
        }
    }
}

enum rs_status rs_scaling_compare(struct rs_scaling_run *runs, size_t count, bool is_weak,
                                  struct rs_error *error, struct rs_result *result)
{
    struct comparison comparison = {runs, count, is_weak, true};

    for (size_t i = 0; i < count; i++) {
        if (rs_result_find(&runs[i].profile, "pop")->row_count == 0 ||
            fact(&runs[i], "pop", "time_ns").number <= 0)
            return rs_fail(error, RS_BAD_INPUT, "%s: it does not show how long the job took",
                           runs[i].label);
        comparison.is_by_step &= fact(&runs[i], "run", "marked_steps").number > 0;
    }
    sort_runs(runs, count);
    if (ranks_of(runs) == ranks_of(&runs[count - 1]))
        return rs_fail(error, RS_BAD_INPUT,
                       "all runs have %.0f rank%s; 'rankscope diff' compares runs of one size",
                       ranks_of(runs), rs_plural((uint64_t)ranks_of(runs)));

    struct rs_table *table = rs_result_add(result, &scaling), *lost = rs_result_add(result, &sites);
    for (size_t i = 0; i < count; i++)
        add_run(&comparison, &runs[i], table);
    if (!table || !lost || !add_sites(&comparison, lost) || rs_result_failed(result))
        return rs_fail_memory(error);
    add_headline(&comparison, result);
    return RS_OK;
}

/* A warning without a file must tell whose it is. */
void rs_scaling_pass_on(const struct rs_scaling_run *run, struct rs_result *result)
{
    for (size_t i = 0; i < run->profile.warnings.list.count; i++) {
        const char *file = run->profile.warnings.list.items[i].file;

        rs_messages_add(&result->warnings, file ? file : run->label, "%s",
                        run->profile.warnings.list.items[i].text);
    }
    rs_messages_append(&result->notes, &run->profile.notes);
}
