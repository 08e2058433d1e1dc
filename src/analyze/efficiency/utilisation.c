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
    HOST
};

/* Each row has a block, with the same order, that holds a `struct sums` for each of the rank's
 * steps. */
const struct rs_schema rs_utilisation_sums = {
    "devices",
    (const struct rs_column[]){
        {"rank", RS_INT},
        {"device", RS_INT},
        {"device_name", RS_TEXT},
        {"precision", RS_TEXT},
        {"peak_tflops", RS_REAL},
        {"peak_gbps", RS_REAL},
        {"host", RS_TEXT},
        {0},
    },
};

struct sums {
    double flops; /* of matrix work */
    int64_t kernel_ns, modelled_ns;
    int64_t covered_ns[LAYERS]; /* each with the layers before it */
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
    struct rs_cover covers[LAYERS];
    double flops[RS_PRECISIONS];
    struct sums *by_step;
};

static enum layer layer_of(const struct rs_operator_call *call, enum rs_kind kind)
{
    if (rs_class_is_matrix(call->class))
        return call->cost ? MODELLED_MATRIX : MATRIX;
    if (call->class == RS_CLASS_COMM)
        return COMMUNICATION;
    return kind == RS_KIND_COPY || kind == RS_KIND_MEMSET ? COPIES : KERNELS;
}

/* `order` gets (start, step and layer, event). What runs outside the steps is left out with its
 * time. */
static void add_call(const struct rs_operator_calls *calls, const struct rs_operator_call *call,
                     struct device_sums *device, rs_keys *order)
{
    const struct rs_events *events = &calls->rank->events;
    uint32_t step = rs_operator_call_step(calls, call);

    if (step == RS_NO_BUCKET || !device->by_step)
        return;

    struct sums *sums = &device->by_step[step];
    sums->kernel_ns = rs_add(sums->kernel_ns, call->kernel_ns);
    sums->modelled_ns = rs_add(sums->modelled_ns, call->cost ? call->kernel_ns : 0);
    if (call->cost && rs_class_is_matrix(call->class)) {
        device->flops[call->precision] += call->flops;
        sums->flops += call->flops;
    }
    for (uint32_t i = 0; i < call->count; i++) {
        uint32_t work = rs_operator_call_work(calls, call, i);
        int64_t place = (int64_t)step * (int64_t)calls->devices.count + call->device;

        RS_PUSH(order, (struct rs_key){events->start_ns[work],
                                       place * LAYERS + layer_of(call, events->kind[work]), work});
    }
}

/* A rank without a device communicates on its host too. */
static void add_host_comms(const struct rs_outline *outline, rs_keys *order)
{
    for (size_t i = 0; i < outline->calls.count; i++) {
        uint32_t event = outline->sources.items[i].event;
        uint32_t step = event == RS_NO_EVENT ? RS_NO_BUCKET : rs_outline_step_of(outline, event);

        if (step != RS_NO_BUCKET)
            RS_PUSH(order, (struct rs_key){outline->rank->events.start_ns[event],
                                           (int64_t)step * LAYERS + COMMUNICATION, event});
    }
}

static void cover(const struct rs_operator_calls *calls, struct rs_key work,
                  struct device_sums *devices)
{
    size_t place = (size_t)(work.minor / LAYERS);
    struct device_sums *device = &devices[place % calls->devices.count];
    struct sums *sums = &device->by_step[place / calls->devices.count];

    for (int64_t layer = work.minor % LAYERS; layer < LAYERS; layer++) {
        int64_t before_ns = device->covers[layer].length_ns;

        rs_cover_add(&device->covers[layer], work.major,
                     rs_events_end_ns(&calls->rank->events, work.item));
        sums->covered_ns[layer] += device->covers[layer].length_ns - before_ns;
    }
}

static void add_device(const struct rs_rank *rank, const struct rs_rated_device *device,
                       const double flops[RS_PRECISIONS], struct rs_table *table)
{
    enum rs_precision rated = RS_PRECISION_UNKNOWN;

    for (enum rs_precision precision = 0; precision < RS_PRECISIONS; precision++)
        rated = flops[precision] > flops[rated] ? precision : rated;

    bool has_flops = flops[rated] > 0;
    if (!has_flops)
        rated = rs_peaks_usual_precision(&device->peaks);

    double peak = device->peaks.tflops[rated];
    rs_table_add(table, RS_ROW(rs_int(rank->number), rs_int(device->number), rs_text(device->name),
                               rs_text(has_flops || peak > 0 ? rs_precision_name(rated) : NULL),
                               rs_real(peak > 0 ? peak : NAN),
                               rs_real(device->peaks.gbps > 0 ? device->peaks.gbps : NAN),
                               rs_text(rs_rank_text(rank, rank->host))));
}

bool rs_utilisation_map(const struct rs_operator_calls *calls, struct rs_table *table)
{
    if (calls->devices.count == 0)
        return true;

    struct device_sums *devices = calloc(calls->devices.count, sizeof *devices);
    bool has_room = devices != NULL;
    rs_keys order = {0};

    for (size_t i = 0; has_room && i < calls->devices.count; i++) {
        int64_t key = ((int64_t)calls->rank->number << 32) + calls->devices.items[i].number;

        for (enum layer layer = 0; layer < LAYERS; layer++)
            devices[i].covers[layer] = RS_COVER_EMPTY;
        devices[i].by_step =
            rs_table_add_block(table, key, NULL, calls->outline->steps.count * sizeof(struct sums));
        has_room = devices[i].by_step != NULL;
    }
    for (size_t i = 0; has_room && i < calls->all.count; i++)
        add_call(calls, &calls->all.items[i], &devices[calls->all.items[i].device], &order);
    if (has_room && calls->callers.on_host && calls->devices.count == 1)
        add_host_comms(calls->outline, &order);
    rs_keys_sort(&order);
    for (size_t i = 0; has_room && i < order.count; i++)
        cover(calls, order.items[i], devices);
    for (size_t i = 0; has_room && i < calls->devices.count; i++)
        add_device(calls->rank, &calls->devices.items[i], devices[i].flops, table);

    bool succeeded = has_room && !order.failed;
    RS_VEC_FREE(&order);
    free(devices);
    return succeeded;
}

/* One device over the steps that count. */
struct total {
    struct sums sums;
    int64_t steps, time_ns;
};

/* A rank that communicates goes at the job's pace. Any other has a time of its own, and so has one
 * without step marks, whose work cannot be cut to the time in which all ranks were recorded. */
static bool keeps_job_time(const struct rs_job_model *job, const struct rs_member *member)
{
    for (size_t i = 0; job->has_steps && member->call_count > 0 && i < member->step_count; i++)
        if (member->steps[i].job_step != RS_NO_BUCKET)
            return true;
    return false;
}

static struct total sum_steps(const struct rs_job_model *job, const struct rs_member *member,
                              const struct sums *by_step)
{
    bool is_in_job = keeps_job_time(job, member);
    struct total total = {0};
    int64_t *covered_ns = total.sums.covered_ns;

    for (size_t i = 0; i < member->step_count; i++) {
        const struct rs_member_step *own = &member->steps[i];

        if (is_in_job && own->job_step == RS_NO_BUCKET)
            continue;
        total.steps += own->number != RS_NO_STEP;
        total.time_ns = rs_add(total.time_ns, is_in_job ? job->steps[own->job_step].end_ns -
                                                              job->steps[own->job_step].begin_ns
                                                        : own->end_ns - own->begin_ns);
        total.sums.flops += by_step[i].flops;
        total.sums.kernel_ns = rs_add(total.sums.kernel_ns, by_step[i].kernel_ns);
        total.sums.modelled_ns = rs_add(total.sums.modelled_ns, by_step[i].modelled_ns);
        for (enum layer layer = 0; layer < LAYERS; layer++)
            covered_ns[layer] += by_step[i].covered_ns[layer];
    }

    /* A rank that began early waited for the others before the job's time. */
    int64_t early_ns = rs_min(rs_max(covered_ns[COPIES] - total.time_ns, 0),
                              covered_ns[COMMUNICATION] - covered_ns[KERNELS]);
    covered_ns[COMMUNICATION] -= early_ns;
    covered_ns[COPIES] -= early_ns;
    total.time_ns = rs_max(total.time_ns, covered_ns[COPIES]);
    return total;
}

/* The user's count is the whole job's, and each device is taken to do an equal share. */
static double flops_of(const struct rs_job_model *job, size_t devices_read,
                       const struct total *total, double flops_per_step)
{
    double ranks = (double)job->member_count;
    double devices = (double)devices_read / ranks * fmax((double)job->world_size, ranks);

    if (isnan(flops_per_step))
        return total->sums.flops > 0 ? total->sums.flops : NAN;
    return flops_per_step * fmax((double)total->steps, 1) / devices;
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

static void split(const struct total *total, double at_peak_ns, bool covers_all_matrix_work,
                  double parts_ns[PARTS])
{
    const int64_t *covered_ns = total->sums.covered_ns;
    int64_t rated_ns =
        isnan(at_peak_ns) ? 0 : covered_ns[covers_all_matrix_work ? MATRIX : MODELLED_MATRIX];

    at_peak_ns = fmin(at_peak_ns, (double)rated_ns);
    parts_ns[IDLE] += (double)(total->time_ns - covered_ns[COPIES]);
    parts_ns[COPYING] += (double)(covered_ns[COPIES] - covered_ns[COMMUNICATION]);
    parts_ns[EXPOSED] += (double)(covered_ns[COMMUNICATION] - covered_ns[KERNELS]);
    parts_ns[OTHER_KERNELS] += (double)(covered_ns[KERNELS] - covered_ns[MATRIX]);
    parts_ns[UNRATED] += (double)(covered_ns[MATRIX] - rated_ns);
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
                        "MFU is %s%s: %s TFLOP/s of matrix work%s.", bound,
                        rs_human_percent(mfu).text, rs_human_rate(tflops, decimals).text,
                        table->row_count == 1 ? "" : " on the average device");
}

void rs_utilisation_finish(struct rs_finishing *finishing, const struct rs_job_model *job,
                           struct rs_table *sums, double flops_per_step)
{
    struct rs_table *table = rs_result_add(finishing->result, &efficiency);
    struct rs_table *steps_down = rs_result_add(finishing->result, &waterfall);
    double parts_ns[PARTS] = {0};

    if (!table || !steps_down)
        return;
    rs_table_sort(sums, "rank,device");
    rs_table_sort_blocks(sums);
    for (size_t row = 0; row < sums->row_count; row++) {
        const union rs_cell *device = rs_table_row(sums, row);
        const struct rs_member *member =
            &job->members[rs_job_model_member(job, device[RANK].number)];
        struct total total = sum_steps(job, member, sums->blocks.items[row].data);
        double flops = flops_of(job, sums->row_count, &total, flops_per_step);
        double tflops = flops * rs_ratio(1, total.time_ns) / 1000;

        rs_table_add(table, RS_ROW(device[RANK], rs_id(device[DEVICE].number), device[DEVICE_NAME],
                                   rs_int(total.time_ns), rs_int(total.steps), rs_real(flops),
                                   rs_real(tflops), device[PRECISION], device[PEAK],
                                   device[PEAK_GBPS], rs_real(tflops / device[PEAK].real),
                                   rs_real(rs_ratio(total.sums.modelled_ns, total.sums.kernel_ns)),
                                   device[HOST]));
        split(&total, rs_compute_ns(flops, device[PEAK].real), !isnan(flops_per_step), parts_ns);
    }
    table->top = 8;
    add_waterfall(steps_down, parts_ns, sums->row_count);
    add_headline(finishing, table, parts_ns);
}
