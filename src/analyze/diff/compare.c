/* analyze/diff/compare.c: what changed between two profiles, for a step and a rank. */
#include "analyze/diff/diff.h"
#include "analyze/diff/noise.h"
#include "analyze/diff/setup.h"
#include "analyze/diff/witnesses.h"
#include "base/units.h"

enum {
    A,
    B,
    SIDES
};

static const struct rs_schema diff_schema = {
    "diff",
    (const struct rs_column[]){
        {"measure", RS_TEXT, "measure"},
        {"a_ns", RS_DURATION, "A"},
        {"b_ns", RS_DURATION, "B"},
        {"change_ns", RS_DURATION, "change"},
        {"change_ratio", RS_RATIO, "by"},
        {"noise_ns", RS_DURATION, "noise"},
        {"verdict", RS_TEXT, "verdict"},
        {0},
    },
};

static const struct rs_schema names_schema = {
    "names",
    (const struct rs_column[]){
        {"domain", RS_TEXT, "domain"},
        {"name", RS_SYMBOL, "name"},
        {"a_ns", RS_DURATION, "A"},
        {"b_ns", RS_DURATION, "B"},
        {"change_ns", RS_DURATION, "change"},
        {"change_ratio", RS_RATIO, "by"},
        {"noise_ns", RS_DURATION, "noise"},
        {"verdict", RS_TEXT, "verdict"},
        {"a_calls", RS_REAL, "A calls"},
        {"b_calls", RS_REAL, "B calls"},
        {"by_calls_ns", RS_DURATION, "by calls"},
        {"by_time_ns", RS_DURATION, "by time a call"},
        {"order", RS_INT},
        {"effect_ns", RS_DURATION},
        {0},
    },
};

struct side {
    const char *label;
    const struct rs_table *steps, *names, *ranks;
    bool has_steps, on_device;
    struct rs_witnesses witnesses;
    unsigned domains; /* a bit for each that has names */
    size_t next;      /* in `names` */
};

/* One side's measure or name. */
struct quantity {
    double mean_ns, calls;
    struct rs_step_series series; /* empty if the steps cannot be told apart */
};

struct change {
    int64_t a_ns, b_ns, change_ns, noise_ns;
    double ratio;
    const char *verdict;
};

static int64_t number(const struct rs_table *table, size_t row, const char *column)
{
    return rs_table_get(table, row, column).number;
}

static int64_t rounded(double ns)
{
    return fabs(ns) < 0x1p62 ? llround(ns) : RS_UNKNOWN;
}

static struct change change_of(const struct quantity sides[SIDES], const char *more,
                               const char *less)
{
    struct change change = {rounded(sides[A].mean_ns), rounded(sides[B].mean_ns), RS_UNKNOWN,
                            rounded(rs_noise_between(sides[A].series, sides[B].series)), NAN};

    if (change.a_ns == RS_UNKNOWN || change.b_ns == RS_UNKNOWN)
        return change;
    change.change_ns = change.b_ns - change.a_ns;
    change.ratio = rs_ratio(change.change_ns, change.a_ns);
    change.verdict = change.change_ns == 0                        ? "same"
                     : llabs(change.change_ns) <= change.noise_ns ? "noise"
                     : change.change_ns > 0                       ? more
                                                                  : less;
    return change;
}

/* ---- The step and its breakdown ---- */

static struct quantity measure_of(const struct side *side, const char *column)
{
    struct rs_step_series series = {0};

    for (size_t row = 0; row < side->steps->row_count; row++)
        if (number(side->steps, row, column) != RS_UNKNOWN)
            rs_step_series_add(&series, (double)number(side->steps, row, column));
    return (struct quantity){series.count > 0 ? series.sum / series.count : NAN, 0, series};
}

static void add_measures(const struct side sides[SIDES], struct rs_table *table)
{
    static const char *const measures[][2] = {
        {"step", "step_ns"},     {"span", "span_ns"},       {"compute", "compute_ns"},
        {"comm", "comm_ns"},     {"overlap", "overlap_ns"}, {"exposed_comm", "exposed_comm_ns"},
        {"memory", "memory_ns"}, {"idle", "idle_ns"},
    };
    size_t count = sides[A].on_device == sides[B].on_device ? RS_COUNT(measures) : 1;

    for (size_t i = 0; i < count; i++) {
        struct quantity both[] = {measure_of(&sides[A], measures[i][1]),
                                  measure_of(&sides[B], measures[i][1])};
        struct change change = change_of(both, i ? "more" : "slower", i ? "less" : "faster");

        rs_table_add(table,
                     RS_ROW(rs_text(measures[i][0]), rs_int(change.a_ns), rs_int(change.b_ns),
                            rs_int(change.change_ns), rs_real(change.ratio),
                            rs_int(change.noise_ns), rs_text(change.verdict)));
    }
}

/* ---- Names ---- */

/* NULL at the end. */
static const union rs_cell *next_name(const struct side *side)
{
    return side->next < side->names->row_count ? rs_table_row(side->names, side->next) : NULL;
}

static int compare_names(const union rs_cell *a, const union rs_cell *b)
{
    if (!a || !b)
        return !a - !b;

    int order = rs_compare(a[RS_PROFILE_DOMAIN].number, b[RS_PROFILE_DOMAIN].number);
    return order ? order : rs_compare_natural(a[RS_PROFILE_NAME].text, b[RS_PROFILE_NAME].text);
}

static double real_of(union rs_cell cell)
{
    return cell.number == RS_UNKNOWN ? NAN : (double)cell.number;
}

/* Takes the rows of this name, if they come next. Its mean is over the ranks that could show it. */
static struct quantity take_name(struct side *side, const union rs_cell *name)
{
    const union rs_cell *own = compare_names(next_name(side), name) == 0 ? next_name(side) : name;
    enum rs_kind kind = (enum rs_kind)own[RS_PROFILE_KIND].number;
    double steps = side->witnesses.steps[kind];
    struct quantity quantity = {0};
    bool is_split = true;

    for (const union rs_cell *row; compare_names(row = next_name(side), name) == 0; side->next++) {
        int64_t step = row[RS_PROFILE_STEP].number;
        double parts = step == RS_UNKNOWN
                           ? side->witnesses.rank_steps[kind]
                           : rs_witnesses_in_step(&side->witnesses, kind, step) * steps;

        if (parts == 0)
            continue;
        is_split &= step != RS_UNKNOWN;
        quantity.mean_ns += real_of(row[RS_PROFILE_TOTAL]) / parts;
        quantity.calls += real_of(row[RS_PROFILE_CALLS]) / parts;
        rs_step_series_add(&quantity.series, real_of(row[RS_PROFILE_TOTAL]) / parts * steps);
    }
    /* In the other steps it took no time. */
    quantity.series.count = is_split ? steps : 0;
    return quantity;
}

/* The part of a change that more or fewer calls would make at A's time a call. */
static int64_t change_by_calls_ns(const struct quantity sides[SIDES], struct change change)
{
    if (change.change_ns == RS_UNKNOWN || sides[A].calls == 0 || sides[B].calls == 0)
        return change.change_ns;
    return rounded((sides[B].calls - sides[A].calls) * sides[A].mean_ns / sides[A].calls);
}

/* Returns whether both runs have kernels, but none of the same name. */
static bool add_names(struct side sides[SIDES], struct rs_table *table)
{
    unsigned domains = sides[A].domains & sides[B].domains, shared = 0, listed = 0;

    while (next_name(&sides[A]) || next_name(&sides[B])) {
        int order = compare_names(next_name(&sides[A]), next_name(&sides[B]));
        const union rs_cell *name = next_name(&sides[order <= 0 ? A : B]);
        enum rs_domain domain = (enum rs_domain)name[RS_PROFILE_DOMAIN].number;
        struct quantity both[] = {take_name(&sides[A], name), take_name(&sides[B], name)};
        struct change change = change_of(both, "slower", "faster");
        int64_t by_calls_ns = change_by_calls_ns(both, change);

        shared |= order == 0 ? 1u << domain : 0;
        if (!(domains & 1u << domain) ||
            (order != 0 &&
             sides[order < 0 ? B : A].witnesses.steps[name[RS_PROFILE_KIND].number] == 0))
            continue;
        listed |= 1u << domain;
        rs_table_add(
            table,
            RS_ROW(rs_text(rs_domain_name(domain)), name[RS_PROFILE_NAME], rs_int(change.a_ns),
                   rs_int(change.b_ns), rs_int(change.change_ns), rs_real(change.ratio),
                   rs_int(change.noise_ns),
                   rs_text(order < 0   ? "gone"
                           : order > 0 ? "added"
                                       : change.verdict),
                   rs_real(both[A].calls), rs_real(both[B].calls), rs_int(by_calls_ns),
                   rs_int(by_calls_ns == RS_UNKNOWN ? RS_UNKNOWN : change.change_ns - by_calls_ns),
                   rs_int(domain),
                   rs_int(change.change_ns == RS_UNKNOWN ? RS_UNKNOWN : llabs(change.change_ns))));
    }
    rs_table_sort(table, "order,-effect_ns,name");
    rs_table_remove_column(table, "order");
    rs_table_remove_column(table, "effect_ns");
    table->section_columns = 1;
    table->top = 10;
    return listed & ~shared & 1u << RS_DOMAIN_KERNEL;
}

/* ---- Words ---- */

static struct side side_of(const struct rs_diff_side *given)
{
    struct side side = {given->label, rs_result_find(&given->profile, "steps"),
                        rs_result_find(&given->profile, "names"),
                        rs_result_find(&given->profile, "ranks")};

    for (size_t row = 0; row < side.steps->row_count; row++) {
        side.has_steps = number(side.steps, row, "step") != RS_UNKNOWN;
        side.on_device = number(side.steps, row, "on_device");
    }
    side.witnesses = rs_witnesses_count(rs_result_find(&given->profile, "numbers"),
                                        rs_result_find(&given->profile, "blind"));
    for (size_t row = 0; row < side.names->row_count; row++)
        if (rs_table_row(side.names, row)[RS_PROFILE_TOTAL].number != RS_UNKNOWN)
            side.domains |= 1u << rs_table_row(side.names, row)[RS_PROFILE_DOMAIN].number;
    return side;
}

static enum rs_status check_sides(const struct side sides[SIDES], struct rs_error *error)
{
    for (int i = A; i < SIDES; i++)
        if (isnan(measure_of(&sides[i], "step_ns").mean_ns) && sides[i].domains == 0)
            return rs_fail(error, RS_BAD_INPUT, "cannot compare: %.400s holds no times",
                           sides[i].label);
    if (sides[A].has_steps != sides[B].has_steps)
        return rs_fail(error, RS_BAD_INPUT,
                       "cannot compare steps: %.400s marks them and %.400s does not; --whole "
                       "compares the runs from end to end",
                       sides[sides[A].has_steps ? A : B].label,
                       sides[sides[A].has_steps ? B : A].label);
    return RS_OK;
}

static void tell_side(const struct side *side, const struct side *other, char letter,
                      struct rs_result *result, struct rs_arena *arena)
{
    size_t ranks = side->ranks->row_count, steps = side->steps->row_count, cut = 0;

    rs_messages_add(
        &result->headlines, NULL, "%c: %.200s: %zu rank%s%s", letter, side->label, ranks,
        rs_plural(ranks),
        side->has_steps ? rs_arena_printf(arena, ", %zu step%s", steps, rs_plural(steps)) : "");
    for (size_t row = 0; row < ranks; row++)
        cut += number(side->ranks, row, "cut_off") != 0;
    if (cut > 0)
        rs_messages_add(&result->warnings, NULL,
                        "%c is cut off on %zu rank%s, so its times may be too small", letter, cut,
                        rs_plural(cut));
    for (enum rs_domain domain = 0; domain < RS_DOMAIN_NONE; domain++)
        if (side->domains & ~other->domains & 1u << domain)
            rs_messages_add(&result->notes, NULL,
                            "Only %c has the domain %s, which the other may not have recorded, so "
                            "its names are left out.",
                            letter, rs_domain_name(domain));
    if (side->witnesses.rank_steps[RS_KIND_KERNEL] < side->witnesses.all_rank_steps &&
        side->domains & other->domains)
        rs_messages_add(&result->notes, NULL,
                        side->witnesses.steps[RS_KIND_KERNEL] > 0
                            ? "%c lacks the computing kernels of some ranks, so their times are "
                              "means over the other ranks."
                            : "%c lacks the computing kernels, so they are left out.",
                        letter);
    if (side->on_device && !other->on_device)
        rs_messages_add(&result->notes, NULL,
                        "Only %c has device events, so the breakdowns are not compared.", letter);
}

static void tell_step(const struct rs_table *table, bool has_steps, struct rs_messages *headlines,
                      struct rs_arena *arena)
{
    const char *verdict = rs_table_get(table, 0, "verdict").text;
    double ratio = rs_table_get(table, 0, "change_ratio").real;

    if (!verdict)
        return;
    if (ratio != 0 && isfinite(ratio))
        verdict = rs_arena_printf(
            arena, "%s %s%s",
            fabs(ratio) < 0.001 ? "under 0.1%" : rs_human_percent(fabs(ratio)).text,
            ratio > 0 ? "longer" : "shorter",
            strcmp(verdict, "noise") == 0 ? ", which is within the noise between steps" : "");
    rs_messages_add(headlines, NULL, "%s takes %s in A and %s in B: %s.",
                    has_steps ? "A step" : "The run", rs_human_time(number(table, 0, "a_ns")).text,
                    rs_human_time(number(table, 0, "b_ns")).text,
                    ratio == 0 ? "no change" : verdict);
}

/* Two ranks of one job take equally long, so this is what tells them apart. */
static void tell_shares(const struct rs_table *table, struct rs_messages *headlines,
                        struct rs_arena *arena)
{
    static const char *const shares[][2] = {{"compute", "computation"},
                                            {"exposed_comm", "exposed communication"},
                                            {"memory", "copies"},
                                            {"idle", "idle time"}};
    const double notable = 0.01;
    const char *list = NULL;

    for (size_t row = 1; row < table->row_count; row++) {
        int64_t change_ns = number(table, row, "change_ns");

        if (!(fabs(rs_ratio(change_ns, number(table, 0, "a_ns"))) >= notable) ||
            llabs(change_ns) <= number(table, row, "noise_ns"))
            continue;
        for (size_t i = 0; i < RS_COUNT(shares); i++)
            if (strcmp(rs_table_get(table, row, "measure").text, shares[i][0]) == 0)
                list = rs_arena_printf(arena, "%s%s%s %s%s", list ? list : "", list ? ", " : "",
                                       shares[i][1], change_ns > 0 ? "+" : "",
                                       rs_human_time(change_ns).text);
    }
    if (list)
        rs_messages_add(headlines, NULL, "What changed: %s.", list);
}

enum rs_status rs_diff_compare(const struct rs_diff_side given[2], struct rs_error *error,
                               struct rs_result *result)
{
    struct side sides[SIDES] = {side_of(&given[A]), side_of(&given[B])};
    enum rs_status status = check_sides(sides, error);
    struct rs_table *measures = rs_result_add(result, &diff_schema);
    struct rs_table *names = rs_result_add(result, &names_schema);
    struct rs_arena arena = {0};

    if (status != RS_OK)
        return status;
    if (!measures || !names)
        return rs_fail_memory(error);
    add_measures(sides, measures);
    if (rs_table_failed(measures))
        return rs_fail_memory(error);
    measures->title = sides[A].has_steps
                          ? "A step, and its breakdown on the average rank"
                          : "The whole run as one step, and its breakdown on the average rank";
    if (add_names(sides, names))
        rs_messages_add(&result->notes, NULL,
                        "No kernel has the same name in both runs, as is usual across vendors; "
                        "--by op compares their time by operator.");
    if (names->row_count == 0 && !rs_table_get(measures, 0, "verdict").text)
        return rs_fail(error, RS_BAD_INPUT,
                       "cannot compare: %.400s and %.400s have no kind of time in common",
                       sides[A].label, sides[B].label);
    tell_side(&sides[A], &sides[B], 'A', result, &arena);
    tell_side(&sides[B], &sides[A], 'B', result, &arena);
    rs_setup_compare(rs_result_find(&given[A].profile, "setup"),
                     rs_result_find(&given[B].profile, "setup"), result, &arena);
    tell_step(measures, sides[A].has_steps, &result->headlines, &arena);
    tell_shares(measures, &result->headlines, &arena);
    if (sides[A].steps->row_count + sides[B].steps->row_count < 3)
        rs_messages_add(&result->notes, NULL,
                        "Noise is unknown, since neither run has two steps to tell it from.");
    if (sides[A].ranks->row_count != sides[B].ranks->row_count)
        rs_messages_add(&result->notes, NULL,
                        "The runs have different numbers of ranks; names and the breakdown are "
                        "means over each run's own.");
    rs_result_settle(result);
    status = arena.failed || rs_result_failed(result) ? rs_fail_memory(error) : RS_OK;
    rs_arena_free(&arena);
    return status;
}
