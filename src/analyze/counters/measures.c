/* analyze/counters/measures.c: carries counters through a partial table, sorts and folds them. */
#include "analyze/counters/measures.h"

/* The columns are in the order in which the rows are sorted. */
const struct rs_schema rs_measures_schema = {
    "measures",
    (const struct rs_column[]){
        {"kernel", RS_TEXT},      {"architecture", RS_TEXT}, {"work_items", RS_INT},
        {"group_items", RS_INT},  {"due_waves", RS_INT},     {"counter", RS_TEXT},
        {"rank", RS_INT},         {"device", RS_INT},        {"dispatch", RS_INT},
        {"row", RS_INT},          {"unit", RS_TEXT},         {"kind", RS_INT},
        {"wave_size", RS_INT},    {"compute_units", RS_INT}, {"dur_ns", RS_DURATION},
        {"waves", RS_INT},        {"restored", RS_INT},      {"dispatches", RS_COUNTED},
        {"sum", RS_COUNTED},      {"real_sum", RS_REAL},     {"min", RS_COUNTED},
        {"real_min", RS_REAL},    {"max", RS_COUNTED},       {"real_max", RS_REAL},
        {"min_dispatch", RS_INT}, {"max_dispatch", RS_INT},  {0},
    },
};

void rs_measures_add(struct rs_table *table, const struct rs_rank *rank, size_t row)
{
    const struct rs_counter *counter = &rank->counters.items[row];
    const struct rs_dispatch *launch = &counter->launch;

    rs_table_add(
        table,
        RS_ROW(rs_text(rs_rank_text(rank, launch->kernel)),
               rs_text(rs_rank_text(rank, launch->architecture)), rs_int(launch->work_items),
               rs_int(launch->group_items), rs_int(launch->due_waves),
               rs_text(counter->name ? rs_rank_text(rank, counter->name) : "(unnamed)"),
               rs_int(rank->number), rs_int(launch->device), rs_int(launch->id),
               rs_int((int64_t)row), rs_text(rs_rank_text(rank, counter->unit)),
               rs_int(counter->kind), rs_int(launch->wave_size), rs_int(launch->compute_units),
               rs_int(launch->dur_ns), rs_int(counter->waves), rs_int(counter->restored_waves),
               rs_int(counter->dispatches), rs_int(counter->sum.exact), rs_real(counter->sum.real),
               rs_int(counter->min.exact), rs_real(counter->min.real), rs_int(counter->max.exact),
               rs_real(counter->max.real), rs_int(counter->min_dispatch),
               rs_int(counter->max_dispatch)));
}

static struct rs_amount take_amount(const union rs_cell **cell)
{
    *cell += 2;
    return (struct rs_amount){(*cell)[-2].number, (*cell)[-1].real};
}

static struct rs_measure measure_in(const union rs_cell *cell)
{
    struct rs_measure measure = {
        .expected = RS_NO_AMOUNT, .deviating = RS_UNKNOWN, .lowest = NAN, .highest = NAN};
    struct rs_counter *counter = &measure.counter;

    measure.kernel = cell++->text;
    measure.architecture = cell++->text;
    counter->launch.work_items = cell++->number;
    counter->launch.group_items = cell++->number;
    counter->launch.due_waves = cell++->number;
    measure.name = cell++->text;
    measure.rank = (int32_t)cell++->number;
    counter->launch.device = (int32_t)cell++->number;
    counter->launch.id = cell++->number;
    measure.position = (size_t)cell++->number;
    measure.unit = cell++->text;
    counter->kind = (enum rs_counter_kind)cell++->number;
    counter->launch.wave_size = cell++->number;
    counter->launch.compute_units = cell++->number;
    counter->launch.dur_ns = cell++->number;
    counter->waves = cell++->number;
    counter->restored_waves = cell++->number;
    counter->dispatches = cell++->number;
    counter->sum = take_amount(&cell);
    counter->min = take_amount(&cell);
    counter->max = take_amount(&cell);
    counter->min_dispatch = cell++->number;
    counter->max_dispatch = cell->number;
    return measure;
}

struct rs_measures rs_measures_load(struct rs_table *table, struct rs_arena *arena)
{
    struct rs_measures measures = {RS_NEW(arena, struct rs_measure, table->row_count)};

    rs_table_sort(table, "kernel");
    for (; measures.items && measures.count < table->row_count; measures.count++)
        measures.items[measures.count] = measure_in(rs_table_row(table, measures.count));
    return measures;
}

struct rs_measures rs_measures_take(struct rs_measures *rest,
                                    bool (*go_together)(const struct rs_measure *,
                                                        const struct rs_measure *))
{
    struct rs_measures taken = {rest->items};

    while (taken.count < rest->count && go_together(taken.items, &taken.items[taken.count]))
        taken.count++;
    if (taken.count > 0)
        *rest = (struct rs_measures){rest->items + taken.count, rest->count - taken.count};
    return taken;
}

bool rs_same_launch(const struct rs_measure *a, const struct rs_measure *b)
{
    const struct rs_dispatch *x = &a->counter.launch, *y = &b->counter.launch;

    return a->kernel == b->kernel && a->architecture == b->architecture &&
           x->work_items == y->work_items && x->group_items == y->group_items &&
           x->due_waves == y->due_waves;
}

bool rs_same_counter(const struct rs_measure *a, const struct rs_measure *b)
{
    return a->name == b->name;
}

bool rs_counter_is(const char *name, const char *wanted)
{
    size_t size = strlen(wanted);

    return strncmp(name, wanted, size) == 0 && (!name[size] || strcmp(name + size, "_sum") == 0);
}

static int compare_texts(const char *a, const char *b)
{
    return a == b ? 0 : strcmp(a ? a : "", b ? b : "");
}

static int compare_keys(const struct rs_measure *a, const struct rs_measure *b)
{
    int order = compare_texts(a->kernel, b->kernel);

    order = order ? order : rs_compare(a->rank, b->rank);
    order = order ? order : rs_compare(a->counter.launch.device, b->counter.launch.device);
    order = order ? order : rs_compare(a->dispatch, b->dispatch);
    return order ? order : compare_texts(a->name, b->name);
}

static int compare_for_folding(const void *left, const void *right)
{
    const struct rs_measure *a = left, *b = right;
    int order = compare_keys(a, b);

    return order ? order : rs_compare((int64_t)a->position, (int64_t)b->position);
}

static double largest_deviation(const struct rs_measure *measure)
{
    return fmax(fabs(measure->lowest), fabs(measure->highest));
}

static void fold_measure(struct rs_measure *folded, const struct rs_measure *more)
{
    bool is_worse =
        more->verdict > folded->verdict ||
        (more->verdict == folded->verdict && largest_deviation(more) > largest_deviation(folded));

    if (more->counter.dispatches == 0)
        return;
    if (folded->counter.dispatches == 0) {
        *folded = *more;
        return;
    }
    if (folded->counter.launch.wave_size != more->counter.launch.wave_size)
        folded->counter.launch.wave_size = RS_UNKNOWN;
    rs_counter_fold(&folded->counter, &more->counter);
    folded->expected = rs_amount_add(folded->expected, more->expected);
    folded->deviating = folded->deviating == RS_UNKNOWN || more->deviating == RS_UNKNOWN
                            ? RS_UNKNOWN
                            : rs_add(folded->deviating, more->deviating);
    folded->surplus = rs_add(folded->surplus, more->surplus);
    folded->lowest = fmin(folded->lowest, more->lowest);
    folded->highest = fmax(folded->highest, more->highest);
    if (is_worse) {
        folded->verdict = more->verdict;
        folded->reason = more->reason;
    }
}

void rs_measures_fold(struct rs_measures *measures, bool by_dispatch)
{
    size_t kept = 0;

    for (size_t i = 0; i < measures->count; i++) {
        struct rs_measure *measure = &measures->items[i];

        measure->dispatch = by_dispatch ? measure->counter.launch.id : RS_UNKNOWN;
        measure->surplus = rs_max(rs_multiply(measure->surplus, measure->counter.dispatches), 0);
    }
    if (measures->count > 1)
        qsort(measures->items, measures->count, sizeof *measures->items, compare_for_folding);
    for (size_t i = 0; i < measures->count; i++) {
        if (kept > 0 && compare_keys(&measures->items[kept - 1], &measures->items[i]) == 0)
            fold_measure(&measures->items[kept - 1], &measures->items[i]);
        else
            measures->items[kept++] = measures->items[i];
    }
    measures->count = kept;
}

bool rs_is_selected(const struct rs_settings *settings, const char *option, const char *name)
{
    size_t position = 0;

    for (const char *filter; (filter = rs_settings_next(settings, option, &position));)
        if (rs_name_matches(filter, name ? name : ""))
            return true;
    return !rs_settings_has(settings, option);
}
