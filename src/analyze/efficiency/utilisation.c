/* analyze/efficiency/utilisation.c: each device's MFU, and the waterfall from its peak down to it.
 */
#include "analyze/efficiency/parts.h"
#include "base/intervals.h"
#include "base/units.h"

/* From the outside in. Each moment counts for the innermost layer that has work running. */
enum layer {
    MODELLED_MATRIX,
    MATRIX,
    KERNELS,
    COMMUNICATION,
    COPIES,
    LAYERS
};

enum {
    RANK,
    DEVICE,
    DEVICE_NAME,
    PRECISION,
    PEAK,
    PEAK_GBPS,
    FLOPS,
    STEPS,
    WORLD,
    TIME,
    KERNEL_TIME,
    MODELLED_TIME,
    HOST,
    COVERED /* one for each layer */
};

const struct rs_schema rs_utilisation_sums = {
    "devices",
    (const struct rs_column[]){
        {"rank", RS_INT},
        {"device", RS_INT},
        {"device_name", RS_TEXT},
        {"precision", RS_TEXT},
        {"peak_tflops", RS_REAL},
        {"peak_gbps", RS_REAL},
        {"flops", RS_REAL},
        {"steps", RS_COUNTED},
        {"world_size", RS_INT},
        {"time_ns", RS_DURATION},
        {"kernel_ns", RS_DURATION},
        {"modelled_ns", RS_DURATION},
        {"host", RS_TEXT},
        {"modelled_matrix_ns", RS_DURATION},
        {"matrix_ns", RS_DURATION},
        {"kernels_ns", RS_DURATION},
        {"with_comm_ns", RS_DURATION},
        {"busy_ns", RS_DURATION},
        {0},
    },
};

static const struct rs_schema efficiency = {
    "efficiency",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"device", RS_INT, "device"},
        {"device_name", RS_TEXT, "name"},
        {"time_ns", RS_DURATION, "time"},
        {"steps", RS_COUNTED},
        {"flops", RS_REAL},
        {"tflops", RS_REAL, "TFLOP/s"},
        {"dtype", RS_TEXT, "dtype"},
        {"peak_tflops", RS_REAL, "peak"},
        {"peak_gbps", RS_REAL},
        {"mfu", RS_RATIO, "MFU"},
        {"modelled_share", RS_RATIO, "modelled"},
        {"host", RS_TEXT},
        {0},
    },
    "Matrix work on each device, over all of the time (modelled: the share of kernel time with "
    "FLOPs or bytes)",
};

static const struct rs_schema waterfall = {
    "waterfall",
    (const struct rs_column[]){
        {"part", RS_TEXT, "part"},
        {"time_ns", RS_DURATION, "time"},
        {"share", RS_RATIO, "share"},
        {0},
    },
    "From the peak down to what is achieved, on the average device",
};

struct device_sums {
    struct rs_cover covers[LAYERS]; /* each with the layers before it */
    double flops[RS_PRECISIONS];
    int64_t kernel_ns, modelled_ns;
    bool has_flops;
};

/* What runs outside the steps is left out with its time. */
static bool is_counted(const struct rs_rank *rank, uint32_t work)
{
    return rank->steps.count == 0 || rank->events.step[work] != RS_NO_STEP;
}

static enum layer layer_of(const struct rs_operator_call *call, enum rs_kind kind)
{
    if (rs_class_is_matrix(call->class))
        return call->cost ? MODELLED_MATRIX : MATRIX;
    if (call->class == RS_CLASS_COMM)
        return COMMUNICATION;
    return kind == RS_KIND_COPY || kind == RS_KIND_MEMSET ? COPIES : KERNELS;
}

/* `order` gets (start, device and layer, event). */
static void add_call(const struct rs_operator_calls *calls, const struct rs_operator_call *call,
                     struct device_sums *sums, rs_keys *order)
{
    const struct rs_events *events = &calls->rank->events;

    if (!is_counted(calls->rank, rs_operator_call_work(calls, call, 0)))
        return;
    sums->kernel_ns = rs_add(sums->kernel_ns, call->kernel_ns);
    sums->modelled_ns = rs_add(sums->modelled_ns, call->cost ? call->kernel_ns : 0);
    if (call->cost && rs_class_is_matrix(call->class)) {
        sums->flops[call->precision] += call->flops;
        sums->has_flops = true;
    }
    for (uint32_t i = 0; i < call->count; i++) {
        uint32_t work = rs_operator_call_work(calls, call, i);

        RS_PUSH(order,
                (struct rs_key){events->start_ns[work],
                                (int64_t)call->device * LAYERS + layer_of(call, events->kind[work]),
                                work});
    }
}

static void add_device(const struct rs_operator_calls *calls, const struct rs_rated_device *device,
                       const struct device_sums *sums, int64_t time_ns, struct rs_table *table)
{
    const struct rs_rank *rank = calls->rank;
    enum rs_precision dominant = RS_PRECISION_UNKNOWN;
    double flops = 0;

    for (enum rs_precision precision = 0; precision < RS_PRECISIONS; precision++) {
        flops += sums->flops[precision];
        dominant = sums->flops[precision] > sums->flops[dominant] ? precision : dominant;
    }
    /* Without shapes the type is unknown. MFU is commonly stated against the 16-bit peak. */
    enum rs_precision rated = sums->has_flops                               ? dominant
                              : device->peaks.tflops[RS_PRECISION_BF16] > 0 ? RS_PRECISION_BF16
                                                                            : RS_PRECISION_FP16;
    double peak = device->peaks.tflops[rated];
    rs_table_add(
        table,
        RS_ROW(rs_int(rank->number), rs_id(device->number), rs_text(device->name),
               rs_text(sums->has_flops || peak > 0 ? rs_precision_name(rated) : NULL),
               rs_real(peak > 0 ? peak : NAN),
               rs_real(device->peaks.gbps > 0 ? device->peaks.gbps : NAN),
               rs_real(sums->has_flops ? flops : NAN), rs_int((int64_t)rank->steps.count),
               rs_id(rank->world_size), rs_int(rs_max(time_ns, sums->covers[COPIES].length_ns)),
               rs_int(sums->kernel_ns), rs_int(sums->modelled_ns),
               rs_text(rs_rank_text(rank, rank->host)),
               rs_int(sums->covers[MODELLED_MATRIX].length_ns),
               rs_int(sums->covers[MATRIX].length_ns), rs_int(sums->covers[KERNELS].length_ns),
               rs_int(sums->covers[COMMUNICATION].length_ns),
               rs_int(sums->covers[COPIES].length_ns)));
}

bool rs_utilisation_map(const struct rs_operator_calls *calls, int64_t time_ns,
                        struct rs_table *table)
{
    const struct rs_events *events = &calls->rank->events;
    struct device_sums *sums = calloc(calls->devices.count + 1, sizeof *sums);
    rs_keys order = {0};

    if (!sums)
        return false;
    for (size_t i = 0; i < calls->devices.count * LAYERS; i++)
        sums[i / LAYERS].covers[i % LAYERS] = RS_COVER_EMPTY;
    for (size_t i = 0; i < calls->all.count; i++)
        add_call(calls, &calls->all.items[i], &sums[calls->all.items[i].device], &order);
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++) {
        struct rs_key key = order.items[i];

        for (int64_t layer = key.minor % LAYERS; layer < LAYERS; layer++)
            rs_cover_add(&sums[key.minor / LAYERS].covers[layer], key.major,
                         rs_events_end_ns(events, key.item));
    }
    for (size_t i = 0; i < calls->devices.count; i++)
        add_device(calls, &calls->devices.items[i], &sums[i], time_ns, table);

    bool succeeded = !order.failed;
    RS_VEC_FREE(&order);
    free(sums);
    return succeeded;
}

/* The user's count is the whole job's, and each device is taken to do an equal share. */
static double flops_of(const struct rs_finishing *finishing, const struct rs_table *sums,
                       size_t row, double flops_per_step)
{
    const union rs_cell *sum = rs_table_row(sums, row);
    double ranks = (double)finishing->ranks->row_count;
    double devices = (double)sums->row_count / ranks * fmax((double)sum[WORLD].number, ranks);

    return isnan(flops_per_step) ? sum[FLOPS].real
                                 : flops_per_step * fmax((double)sum[STEPS].number, 1) / devices;
}

enum part {
    IDLE,
    EXPOSED,
    COPYING,
    OTHER_KERNELS,
    UNRATED,
    BELOW_PEAK,
    AT_PEAK,
    PARTS
};

static void split(const union rs_cell *sum, double flops, bool covers_all_matrix_work,
                  double parts_ns[PARTS])
{
    const union rs_cell *covered = sum + COVERED;
    double at_peak_ns = rs_compute_ns(flops, sum[PEAK].real);
    int64_t rated_ns =
        isnan(at_peak_ns) ? 0 : covered[covers_all_matrix_work ? MATRIX : MODELLED_MATRIX].number;

    at_peak_ns = fmin(at_peak_ns, (double)rated_ns);
    parts_ns[IDLE] += (double)(sum[TIME].number - covered[COPIES].number);
    parts_ns[COPYING] += (double)(covered[COPIES].number - covered[COMMUNICATION].number);
    parts_ns[EXPOSED] += (double)(covered[COMMUNICATION].number - covered[KERNELS].number);
    parts_ns[OTHER_KERNELS] += (double)(covered[KERNELS].number - covered[MATRIX].number);
    parts_ns[UNRATED] += (double)(covered[MATRIX].number - rated_ns);
    parts_ns[BELOW_PEAK] += (double)rated_ns - at_peak_ns;
    parts_ns[AT_PEAK] += at_peak_ns;
}

static void add_waterfall(struct rs_table *table, const double parts_ns[PARTS], size_t devices)
{
    static const char *const names[PARTS] = {
        "idle",
        "exposed communication",
        "copies",
        "other kernels",
        "matrix work, unrated",
        "matrix work below peak",
        "matrix work at peak",
    };
    double all_ns = 0;

    for (enum part part = 0; part < PARTS; part++)
        all_ns += parts_ns[part];
    for (enum part part = 0; part < PARTS; part++)
        if (parts_ns[part] > 0)
            rs_table_add(table, RS_ROW(rs_text(names[part]),
                                       rs_int(llround(parts_ns[part] / (double)devices)),
                                       rs_real(parts_ns[part] / all_ns)));
}

static void add_headline(struct rs_finishing *finishing, const struct rs_table *table,
                         const double parts_ns[PARTS])
{
    double mfu = 0, tflops = 0, count = (double)table->row_count;
    double matrix_ns = parts_ns[UNRATED] + parts_ns[BELOW_PEAK] + parts_ns[AT_PEAK];
    /* Less than the last digit shown. */
    const char *bound = parts_ns[UNRATED] > matrix_ns / 200 ? "at least " : "";

    for (size_t row = 0; row < table->row_count; row++) {
        mfu += rs_table_get(table, row, "mfu").real / count;
        tflops += rs_table_get(table, row, "tflops").real / count;
    }

    int decimals = (tflops < 10) + (tflops < 100);
    if (count > 0 && !isnan(mfu))
        rs_messages_add(&finishing->result->headlines, NULL,
                        "MFU is %s%s: %.*f TFLOP/s of matrix work%s.", bound,
                        rs_human_percent(mfu).text, decimals, tflops,
                        table->row_count == 1 ? "" : " on the average device");
}

void rs_utilisation_finish(struct rs_finishing *finishing, struct rs_table *sums,
                           double flops_per_step)
{
    struct rs_table *table = rs_result_add(finishing->result, &efficiency);
    struct rs_table *steps_down = rs_result_add(finishing->result, &waterfall);
    double parts_ns[PARTS] = {0};

    if (!table || !steps_down)
        return;
    rs_table_sort(sums, "rank,device");
    for (size_t row = 0; row < sums->row_count; row++) {
        const union rs_cell *sum = rs_table_row(sums, row);
        double flops = flops_of(finishing, sums, row, flops_per_step);
        double tflops = flops * rs_ratio(1, sum[TIME].number) / 1000;

        rs_table_add(table,
                     RS_ROW(sum[RANK], sum[DEVICE], sum[DEVICE_NAME], sum[TIME], sum[STEPS],
                            rs_real(flops), rs_real(tflops), sum[PRECISION], sum[PEAK],
                            sum[PEAK_GBPS], rs_real(tflops / sum[PEAK].real),
                            rs_real(rs_ratio(sum[MODELLED_TIME].number, sum[KERNEL_TIME].number)),
                            sum[HOST]));
        split(sum, flops, !isnan(flops_per_step), parts_ns);
    }
    table->top = 8;
    add_waterfall(steps_down, parts_ns, sums->row_count);
    add_headline(finishing, table, parts_ns);
}
