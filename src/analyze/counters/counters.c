/* analyze/counters/counters.c: hardware counters by device and kernel, and whether to trust them.
 */
#include "analyze/counters/counters.h"

#include "analyze/counters/report.h"

static enum rs_status parse_tolerance(const char *given, struct rs_checks *checks,
                                      struct rs_error *error)
{
    struct rs_bytes text = rs_bytes_trim(rs_bytes_of(given));
    bool is_relative = rs_bytes_ends(text, "%");

    text.size -= is_relative;

    double tolerance = rs_amount_parse(rs_bytes_trim(text), is_relative ? -2 : 0).real;
    if (!(tolerance >= 0))
        return rs_fail(error, RS_BAD_USAGE,
                       "--tolerance takes a count like 200 or a share like 0.1%%, not '%s'", given);
    *(is_relative ? &checks->relative_tolerance : &checks->absolute_tolerance) = tolerance;
    return RS_OK;
}

/* Free the expectations whatever the status. */
static enum rs_status parse_checks(const struct rs_settings *settings, struct rs_checks *checks,
                                   struct rs_error *error)
{
    const char *tolerance = rs_settings_text(settings, "tolerance");
    size_t position = 0;

    for (const char *text; (text = rs_settings_next(settings, "expect", &position));) {
        const char *equals = strrchr(text, '=');
        struct rs_amount value =
            equals ? rs_amount_parse(rs_bytes_trim(rs_bytes_of(equals + 1)), 0) : RS_NO_AMOUNT;

        if (isnan(value.real) || equals == text)
            return rs_fail(
                error, RS_BAD_USAGE,
                "--expect takes a counter and a plain number, as in SQ_WAVES=4096, not '%s'", text);

        const char *name =
            rs_arena_copy(checks->arena, rs_bytes_trim(rs_bytes_between(text, equals)));
        if (!RS_PUSH(&checks->expectations, (struct rs_expectation){name, value}))
            return rs_fail_memory(error);
    }
    return tolerance ? parse_tolerance(tolerance, checks, error) : RS_OK;
}

static enum rs_status counters_prepare(const struct rs_settings *settings, struct rs_error *error,
                                       unsigned *needs)
{
    struct rs_arena arena = {0};
    struct rs_checks checks = {.arena = &arena};
    enum rs_status status = parse_checks(settings, &checks, error);

    *needs |= rs_settings_has(settings, "per-dispatch") ? RS_NEED_EACH_DISPATCH : 0;
    RS_VEC_FREE(&checks.expectations);
    rs_arena_free(&arena);
    return status;
}

static enum rs_status counters_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                   struct rs_error *error)
{
    uint32_t kernel = UINT32_MAX;
    bool is_selected = false;

    (void)error;
    for (size_t i = 0; i < rank->counters.count; i++) {
        if (rank->counters.items[i].launch.kernel != kernel) {
            kernel = rank->counters.items[i].launch.kernel;
            is_selected = rs_is_selected(mapping->settings, "kernel", rs_rank_text(rank, kernel));
        }
        if (is_selected)
            rs_measures_add(mapping->partials[0], rank, i);
    }
    return RS_OK;
}

/* Devices that all count what the user expects also agree with each other. */
static void check_counter(struct rs_checks *checks, struct rs_measures counter)
{
    bool is_expected = false;

    for (size_t i = 0; i < counter.count; i++) {
        struct rs_measure *measure = &counter.items[i];
        struct rs_reference reference = rs_expectation_for(checks, measure);
        const char *difference =
            measure->is_expected_by_user ? rs_compare_measure(checks, measure, reference) : NULL;

        is_expected |= measure->is_expected_by_user;
        if (difference)
            rs_give_verdict(measure, RS_ANOMALOUS, difference);
    }
    if (!is_expected)
        rs_check_peers(checks, counter);
}

/* Waves come first, since a context save that they reveal also explains instructions. */
static void check_launch(struct rs_checks *checks, struct rs_measures launch)
{
    struct rs_measures rest = launch, counter;

    while ((counter = rs_measures_take(&rest, rs_same_counter)).count)
        if (counter.items->counter.kind == RS_COUNTER_WAVES)
            rs_check_waves(checks, launch, counter);
    for (rest = launch; (counter = rs_measures_take(&rest, rs_same_counter)).count;)
        if (counter.items->counter.kind != RS_COUNTER_WAVES)
            check_counter(checks, counter);
}

/* A misspelt name must not let a test pass. */
static enum rs_status require_expected(const struct rs_checks *checks, struct rs_measures measures,
                                       struct rs_error *error)
{
    for (size_t i = 0; i < checks->expectations.count; i++) {
        struct rs_suggestion suggestion = {checks->expectations.items[i].name};

        if (checks->expectations.items[i].is_used)
            continue;
        for (size_t j = 0; j < measures.count; j++)
            if (measures.items[j].counter.dispatches > 0)
                rs_suggestion_offer(&suggestion, measures.items[j].name);
        return rs_fail(error, RS_BAD_INPUT, "--expect: no selected kernel has a value for %s%s%s%s",
                       suggestion.typed, suggestion.best ? "; did you mean " : "",
                       suggestion.best ? suggestion.best : "", suggestion.best ? "?" : "");
    }
    return RS_OK;
}

static enum rs_status explain_emptiness(struct rs_finishing *finishing, struct rs_error *error)
{
    const struct rs_settings *settings = finishing->settings;
    const char *text = rs_settings_has(settings, "kernel") || rs_settings_has(settings, "counter")
                           ? "No counter matches --kernel and --counter."
                           : "The input has no hardware counters. Collect them with 'rocprofv3 "
                             "--pmc SQ_WAVES SQ_INSTS_VALU -- PROGRAM' or 'ncu --csv PROGRAM'.";

    if (rs_settings_has(settings, "check"))
        return rs_fail(error, RS_BAD_INPUT, "nothing to check. %s", text);
    rs_messages_add(&finishing->result->notes, NULL, "%s", text);
    return RS_OK;
}

static enum rs_status counters_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_checks checks = {.names_ranks = finishing->ranks->row_count > 1,
                               .arena = finishing->scratch};
    struct rs_measures measures = rs_measures_load(finishing->partials[0], finishing->scratch);
    enum rs_status status = parse_checks(finishing->settings, &checks, error);

    for (struct rs_measures rest = measures, launch;
         (launch = rs_measures_take(&rest, rs_same_launch)).count;)
        check_launch(&checks, launch);
    if (status == RS_OK)
        status = require_expected(&checks, measures, error);
    rs_measures_fold(&measures, rs_settings_has(finishing->settings, "per-dispatch"));
    rs_report_counters(measures, &checks, finishing);
    RS_VEC_FREE(&checks.expectations);
    if (status != RS_OK || rs_result_failed(finishing->result))
        return status;

    struct rs_table **tables = finishing->result->tables.items;
    return tables[0]->row_count == 0 && tables[1]->row_count == 0
               ? explain_emptiness(finishing, error)
               : RS_OK;
}

bool rs_counters_are_anomalous(const struct rs_result *result)
{
    const struct rs_table *table = result->tables.items[0];

    /* The worst come first. */
    return table->row_count > 0 &&
           strcmp(rs_table_get(table, 0, "verdict").text, rs_verdict_name(RS_ANOMALOUS)) == 0;
}

const struct rs_option rs_counters_options[] = {
    {"counter", "NAME", "only counters with NAME in theirs, or that match its * and ?; repeatable"},
    {"kernel", "NAME", "only such kernels; repeatable"},
    {"per-dispatch", NULL, "a row for each dispatch"},
    {"expect", "COUNTER=N", "what each dispatch should count; repeatable"},
    {"tolerance", "N", "let a dispatch be off by this count, or by a share like 0.1%"},
    {0},
};

const struct rs_analysis rs_analysis_counters = {
    .name = "counters",
    .summary = "hardware counters, checked",
    .options = rs_counters_options,
    .partials = {&rs_measures_schema},
    .needs = RS_FACET_COUNTERS,
    .prepare = counters_prepare,
    .map = counters_map,
    .finish = counters_finish,
};
