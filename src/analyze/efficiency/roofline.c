/* analyze/efficiency/roofline.c: each operator and its shapes against the device's two limits, and
 * the time in each class. */
#include "analyze/efficiency/parts.h"
#include "base/tuples.h"
#include "base/units.h"

enum {
    NAME,
    CLASS,
    SHAPES,
    DTYPE,
    IS_RATED,
    HAS_KERNELS,
    CALLS,
    TOTAL,
    HIGH_FLOPS,
    LOW_FLOPS,
    BYTES,
    COMPUTE,
    MEMORY,
    IDEAL
};

const struct rs_schema rs_roofline_sums = {
    "roofline",
    (const struct rs_column[]){
        {"name", RS_TEXT, .fold = RS_KEY},
        {"class", RS_INT, .fold = RS_KEY},
        {"shapes", RS_TEXT, .fold = RS_KEY},
        {"dtype", RS_TEXT, .fold = RS_KEY},
        {"is_rated", RS_BOOL, .fold = RS_KEY},
        {"has_kernels", RS_BOOL, .fold = RS_KEY},
        {"calls", RS_COUNTED, .fold = RS_SUM},
        {"total_ns", RS_DURATION, .fold = RS_SUM},
        RS_FLOPS_COLUMNS,
        {"bytes", RS_SIZE, .fold = RS_SUM},
        /* The time at the peak of arithmetic, at that of memory, and within both. */
        {"compute_ns", RS_DURATION, .fold = RS_SUM},
        {"memory_ns", RS_DURATION, .fold = RS_SUM},
        {"ideal_ns", RS_DURATION, .fold = RS_SUM},
        {0},
    },
};

static const struct rs_schema roofline = {
    "roofline",
    (const struct rs_column[]){
        {"name", RS_SYMBOL, "name"},
        {"class", RS_TEXT},
        {"shapes", RS_TEXT, "shapes"},
        {"dtype", RS_TEXT, "dtype"},
        {"calls", RS_COUNTED, "calls"},
        {"total_ns", RS_DURATION, "total"},
        {"flops", RS_REAL},
        {"bytes", RS_SIZE},
        {"tflops", RS_REAL, "TFLOP/s"},
        {"gbps", RS_REAL, "GB/s"},
        {"bound", RS_TEXT, "bound"},
        {"peak_ratio", RS_RATIO, "of peak"},
        {"recoverable_ns", RS_DURATION, "over"},
        {0},
    },
    "Operators against the roofline (over: the time beyond what the peak rates would take)",
};

static const struct rs_schema classes = {
    "classes",
    (const struct rs_column[]){
        {"class", RS_TEXT, "class"},
        {"total_ns", RS_DURATION, "total"},
        {"share", RS_RATIO, "share"},
        {"modelled_share", RS_RATIO, "modelled"},
        {"peak_ratio", RS_RATIO, "of peak"},
        {"recoverable_ns", RS_DURATION, "over"},
        {0},
    },
    "Time by class",
};

/* Calls that are alike, summed before any text is looked at. */
struct alike {
    const struct rs_operator_call *first;
    int64_t calls, total_ns;
    double flops, bytes;
};

static struct rs_tuple key_of(const struct rs_operator_call *call)
{
    const struct rs_events *events = &call->caller.trace->rank->events;
    int64_t shapes = call->caller.has_shapes ? events->shapes[call->caller.op] : 0;

    return RS_TUPLE((int64_t)(intptr_t)call->caller.trace,
                    (int64_t)events->name[call->caller.op] << 31 ^ shapes,
                    call->cost ? (int64_t)call->cost->dtype << 8 | call->precision : -1,
                    (int64_t)call->device << 16 | call->class << 1 | (call->kernel_ns > 0));
}

static union rs_cell whole(double number)
{
    return rs_int(isnan(number) ? RS_UNKNOWN : llround(fmin(number, 9e18)));
}

static void add_sum(const struct rs_operator_calls *calls, const struct alike *alike,
                    struct rs_table *sums)
{
    const struct rs_operator_call *call = alike->first;
    const struct rs_peaks *peaks = rs_operator_call_peaks(calls, call);
    bool is_matrix = rs_class_is_matrix(call->class);
    /* Other work runs on the vector units, whatever its type. */
    enum rs_precision precision =
        is_matrix || call->precision == RS_PRECISION_FP64 ? call->precision : RS_PRECISION_FP32;
    double compute_ns = rs_compute_ns(alike->flops, peaks->tflops[precision]);
    double memory_ns = rs_memory_ns(alike->bytes, peaks->gbps);
    bool is_rated = !isnan(is_matrix ? compute_ns : memory_ns);

    rs_table_add(sums, RS_ROW(rs_text(rs_operator_call_name(call)), rs_int(call->class),
                              rs_text(rs_operator_call_shapes(call)),
                              rs_text(rs_operator_call_dtype(call)), rs_int(is_rated),
                              rs_int(call->cost || call->kernel_ns > 0), rs_int(alike->calls),
                              rs_int(alike->total_ns), RS_FLOPS_CELLS(alike->flops),
                              whole(alike->bytes), whole(compute_ns), whole(memory_ns),
                              whole(is_rated ? fmax(compute_ns, memory_ns) : NAN)));
}

bool rs_roofline_map(const struct rs_operator_calls *calls, struct rs_table *sums)
{
    RS_VEC(struct alike) all = {0};
    struct rs_tuples places = {0};

    for (size_t i = 0; i < calls->all.count && !all.failed; i++) {
        const struct rs_operator_call *call = &calls->all.items[i];
        int64_t *plus_one = rs_tuples_at(&places, key_of(call));

        if (!*plus_one && RS_PUSH(&all, (struct alike){call}))
            *plus_one = (int64_t)all.count;
        if (*plus_one) {
            struct alike *alike = &all.items[*plus_one - 1];

            alike->calls++;
            alike->total_ns = rs_add(alike->total_ns, call->total_ns);
            alike->flops += call->flops;
            alike->bytes += call->bytes;
        }
    }
    for (size_t i = 0; i < all.count; i++)
        add_sum(calls, &all.items[i], sums);

    bool succeeded = rs_tuples_free(&places) && !all.failed;
    RS_VEC_FREE(&all);
    return succeeded;
}

static int64_t recoverable_ns(const union rs_cell *sum)
{
    return sum[IS_RATED].number ? rs_max(sum[TOTAL].number - sum[IDEAL].number, 0) : RS_UNKNOWN;
}

static const char *bound_of(const union rs_cell *sum)
{
    if (!sum[IS_RATED].number || sum[MEMORY].number == RS_UNKNOWN)
        return NULL;
    return sum[COMPUTE].number > sum[MEMORY].number ? "compute" : "memory";
}

static void add_operator(struct rs_table *table, const union rs_cell *sum)
{
    double flops = rs_flops_of(sum[HIGH_FLOPS].number, sum[LOW_FLOPS].number);

    rs_table_add(table, RS_ROW(sum[NAME], rs_text(rs_class_name((enum rs_class)sum[CLASS].number)),
                               sum[SHAPES], sum[DTYPE], sum[CALLS], sum[TOTAL], rs_real(flops),
                               sum[BYTES], rs_real(flops * rs_ratio(1, sum[TOTAL].number) / 1000),
                               rs_real(rs_ratio(sum[BYTES].number, sum[TOTAL].number)),
                               rs_text(bound_of(sum)),
                               rs_real(rs_ratio(sum[IDEAL].number, sum[TOTAL].number)),
                               rs_int(recoverable_ns(sum))));
}

static void add_classes(struct rs_table *table, const struct rs_table *sums)
{
    struct {
        int64_t total_ns, modelled_ns, rated_ns, ideal_ns, recoverable_ns;
        bool occurs;
    } of[RS_CLASSES] = {0};
    int64_t all_ns = 0;

    for (size_t row = 0; row < sums->row_count; row++) {
        const union rs_cell *sum = rs_table_row(sums, row);
        int64_t total_ns = sum[TOTAL].number, class = sum[CLASS].number;

        all_ns = rs_add(all_ns, total_ns);
        of[class].occurs = true;
        of[class].total_ns = rs_add(of[class].total_ns, total_ns);
        of[class].modelled_ns =
            rs_add(of[class].modelled_ns, sum[BYTES].number == RS_UNKNOWN ? 0 : total_ns);
        of[class].rated_ns = rs_add(of[class].rated_ns, sum[IS_RATED].number ? total_ns : 0);
        of[class].ideal_ns = rs_add(of[class].ideal_ns, sum[IDEAL].number);
        of[class].recoverable_ns = rs_add(of[class].recoverable_ns, recoverable_ns(sum));
    }
    for (enum rs_class class = 0; class < RS_CLASSES; class ++)
        if (of[class].occurs)
            rs_table_add(
                table, RS_ROW(rs_text(rs_class_name(class)), rs_int(of[class].total_ns),
                              rs_real(rs_ratio(of[class].total_ns, all_ns)),
                              rs_real(class == RS_CLASS_COMM
                                          ? NAN
                                          : rs_ratio(of[class].modelled_ns, of[class].total_ns)),
                              rs_real(rs_ratio(of[class].ideal_ns, of[class].rated_ns)),
                              rs_int(of[class].rated_ns ? of[class].recoverable_ns : RS_UNKNOWN)));
    rs_table_sort(table, "-total_ns");
}

void rs_roofline_finish(struct rs_finishing *finishing, struct rs_table *sums)
{
    struct rs_table *by_class = rs_result_add(finishing->result, &classes);
    struct rs_table *table = rs_result_add(finishing->result, &roofline);

    if (!by_class || !table)
        return;
    add_classes(by_class, sums);
    for (size_t row = 0; row < sums->row_count; row++)
        if (rs_table_row(sums, row)[HAS_KERNELS].number)
            add_operator(table, rs_table_row(sums, row));
    rs_table_sort(table, "-total_ns");
    table->top = 12;
}
