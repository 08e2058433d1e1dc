/* analyze/step_times.c: the breakdown of each step, folded over the ranks. */
#include "analyze/step_times.h"

#include "base/sort.h"

static const char *const shares[] = {"span_ns",         "compute_ns", "comm_ns", "overlap_ns",
                                     "exposed_comm_ns", "memory_ns",  "idle_ns"};

enum {
    LENGTHS,
    SHARES
};

static const struct rs_schema lengths_schema = {
    "lengths",
    (const struct rs_column[]){
        {"step", RS_INT, .fold = RS_KEY},
        {"ranks", RS_COUNTED, .fold = RS_SUM},
        {"longest_ns", RS_DURATION, .fold = RS_MAX},
        {"shortest_ns", RS_DURATION, .fold = RS_MIN},
        {0},
    },
};

/* Each share has its own count of ranks, since a rank may know only some. */
static const struct rs_schema shares_schema = {
    "shares",
    (const struct rs_column[]){
        {"step", RS_INT, .fold = RS_KEY},
        {"on_device", RS_BOOL, .fold = RS_KEY},
        {"share", RS_INT, .fold = RS_KEY},
        {"ranks", RS_COUNTED, .fold = RS_SUM},
        {"total_ns", RS_DURATION, .fold = RS_SUM},
        {0},
    },
};

/* It ends in the shares. */
static const struct rs_schema steps_schema = {
    "steps",
    (const struct rs_column[]){
        {"step", RS_INT, "step"},
        {"ranks", RS_COUNTED, "ranks"},
        {"step_ns", RS_DURATION, "slowest rank"},
        {"shortest_ns", RS_DURATION, "fastest rank"},
        {"on_device", RS_BOOL},
        {"span_ns", RS_DURATION, "span"},
        {"compute_ns", RS_DURATION, "compute"},
        {"comm_ns", RS_DURATION, "comm"},
        {"overlap_ns", RS_DURATION, "overlap"},
        {"exposed_comm_ns", RS_DURATION, "exposed"},
        {"memory_ns", RS_DURATION, "memory"},
        {"idle_ns", RS_DURATION, "idle"},
        {0},
    },
};

bool rs_has_step_times(const struct rs_rank *rank, const struct rs_settings *settings)
{
    bool has_steps = rank->steps.count > 0;

    for (size_t i = 0; i < rank->step_totals.count; i++)
        has_steps |= rank->step_totals.items[i].step != RS_NO_STEP;
    return has_steps && !rs_settings_has(settings, "whole");
}

/* The rank's rows of `breakdown`, whatever options the user gave that analysis. */
static enum rs_status break_down(const struct rs_rank *rank, bool per_step,
                                 struct rs_messages *warnings, struct rs_error *error,
                                 struct rs_table **rows)
{
    struct rs_settings settings = {0};
    struct rs_mapping mapping = {.settings = &settings, .warnings = warnings};
    enum rs_status status = per_step ? rs_settings_add(&settings, "per-step", NULL, error) : RS_OK;

    for (size_t i = 0; i < RS_PARTIALS_MAX && rs_analysis_breakdown.partials[i]; i++)
        if (!(mapping.partials[i] = rs_table_create(rs_analysis_breakdown.partials[i])))
            status = rs_fail_memory(error);
    if (status == RS_OK)
        status = rs_analysis_breakdown.map(rank, &mapping, error);
    if (status == RS_OK && rs_table_failed(mapping.partials[0]))
        status = rs_fail_memory(error);
    *rows = mapping.partials[0];
    for (size_t i = 1; i < RS_PARTIALS_MAX; i++)
        rs_table_destroy(mapping.partials[i]);
    rs_settings_free(&settings);
    return status;
}

static int64_t number(const struct rs_table *table, size_t row, const char *column)
{
    return rs_table_get(table, row, column).number;
}

/* It stands for a rank that has several. */
static int64_t busiest_device(struct rs_table *rows)
{
    int64_t busiest = RS_UNKNOWN, most_ns = RS_UNKNOWN, busy_ns = 0;

    rs_table_sort(rows, "device,step");
    for (size_t row = 0; row < rows->row_count; row++) {
        if (row > 0 && number(rows, row, "device") != number(rows, row - 1, "device"))
            busy_ns = 0;
        busy_ns = rs_add(rs_add(busy_ns, number(rows, row, "compute_ns")),
                         number(rows, row, "exposed_comm_ns"));
        if (busy_ns > most_ns) {
            most_ns = busy_ns;
            busiest = number(rows, row, "device");
        }
    }
    return busiest;
}

/* A key (step, length) for each step. Marks of one number may come from several captures. */
static void measure_marks(const struct rs_rank *rank, rs_keys *lengths)
{
    rs_keys marks = {0};
    int64_t until_ns = RS_UNKNOWN;

    for (uint32_t i = 0; i < rank->steps.count; i++)
        RS_PUSH(&marks,
                (struct rs_key){rank->steps.items[i].number, rank->steps.items[i].start_ns, i});
    rs_keys_sort(&marks);
    for (size_t i = 0; i < marks.count; i++) {
        struct rs_step step = rank->steps.items[marks.items[i].item];

        if (i == 0 || step.number != marks.items[i - 1].major) {
            until_ns = step.start_ns;
            if (!RS_PUSH(lengths, (struct rs_key){step.number}))
                break;
        }
        lengths->items[lengths->count - 1].minor +=
            rs_max(step.end_ns - rs_max(step.start_ns, until_ns), 0);
        until_ns = rs_max(until_ns, step.end_ns);
    }
    lengths->failed |= marks.failed;
    RS_VEC_FREE(&marks);
}

static void add_shares(struct rs_table *sums, const struct rs_table *rows, size_t row,
                       bool on_device)
{
    for (size_t i = 0; i < RS_COUNT(shares); i++)
        if (number(rows, row, shares[i]) != RS_UNKNOWN)
            rs_table_add(sums,
                         RS_ROW(rs_table_get(rows, row, "step"), rs_int(on_device),
                                rs_int((int64_t)i), rs_int(1), rs_table_get(rows, row, shares[i])));
}

static enum rs_status step_times_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                     struct rs_error *error)
{
    bool per_step = rs_has_step_times(rank, mapping->settings);
    bool is_summary = rank->step_totals.count > 0 && rank->step_totals.items[0].is_summary;
    struct rs_table *rows = NULL;
    rs_keys lengths = {0};
    enum rs_status status = break_down(rank, per_step, mapping->warnings, error, &rows);
    int64_t device = status == RS_OK ? busiest_device(rows) : RS_UNKNOWN;

    if (per_step)
        measure_marks(rank, &lengths);
    for (size_t row = 0; status == RS_OK && row < rows->row_count; row++) {
        if (number(rows, row, "device") != device ||
            (per_step && number(rows, row, "step") == RS_UNKNOWN))
            continue;
        RS_PUSH(&lengths, (struct rs_key){number(rows, row, "step"), number(rows, row, "span_ns")});
        add_shares(mapping->partials[SHARES], rows, row, device != RS_UNKNOWN || is_summary);
    }
    rs_keys_sort(&lengths);
    /* A step's last key is its longer measure. */
    for (size_t i = 0; i < lengths.count; i++)
        if (i + 1 == lengths.count || lengths.items[i + 1].major != lengths.items[i].major)
            rs_table_add(mapping->partials[LENGTHS],
                         RS_ROW(rs_int(lengths.items[i].major), rs_int(1),
                                rs_int(lengths.items[i].minor), rs_int(lengths.items[i].minor)));
    if (status == RS_OK && lengths.failed)
        status = rs_fail_memory(error);
    RS_VEC_FREE(&lengths);
    rs_table_destroy(rows);
    return status;
}

static enum rs_status step_times_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    enum {
        FIRST_SHARE = 5
    };
    struct rs_table *lengths = finishing->partials[LENGTHS], *sums = finishing->partials[SHARES];
    struct rs_table *steps = rs_result_add(finishing->result, &steps_schema);
    bool on_device = false;

    if (!steps)
        return rs_fail_memory(error);
    rs_table_sort(lengths, "step");
    rs_table_sort(sums, "step");
    for (size_t row = 0; row < sums->row_count; row++)
        on_device |= number(sums, row, "on_device") != 0;
    for (size_t row = 0, sum = 0; row < lengths->row_count; row++) {
        int64_t step = number(lengths, row, "step");
        union rs_cell cells[FIRST_SHARE + RS_COUNT(shares)];

        if (step == RS_UNKNOWN && row > 0) {
            int64_t ranks = number(lengths, row, "ranks");

            rs_messages_add(&finishing->result->notes, NULL,
                            "Times of steps leave out %lld rank%s without step marks.",
                            (long long)ranks, rs_plural((uint64_t)ranks));
            break;
        }
        memcpy(cells, rs_table_row(lengths, row), lengths->column_count * sizeof *cells);
        cells[FIRST_SHARE - 1] = rs_int(on_device);
        for (size_t i = FIRST_SHARE; i < RS_COUNT(cells); i++)
            cells[i] = rs_int(RS_UNKNOWN);
        /* A host's shares mean something else than a device's, so the two are not mixed. */
        for (; sum < sums->row_count && number(sums, sum, "step") == step; sum++)
            if (number(sums, sum, "on_device") == on_device &&
                number(sums, sum, "total_ns") != RS_OVERFLOW)
                cells[FIRST_SHARE + number(sums, sum, "share")] =
                    rs_int(number(sums, sum, "total_ns") / number(sums, sum, "ranks"));
        rs_table_add(steps, (struct rs_row){cells, RS_COUNT(cells)});
    }
    return RS_OK;
}

const struct rs_analysis rs_analysis_step_times = {
    .name = "steps",
    .partials = {&lengths_schema, &shares_schema},
    .needs = RS_FACET_EVENTS | RS_FACET_COMMS | RS_FACET_STEP_TOTALS | RS_NEED_STEPS,
    .map = step_times_map,
    .finish = step_times_finish,
};
