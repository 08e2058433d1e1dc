/* analyze/efficiency/phases.c: how an inference engine's prefill and decode steps differ. */
#include "analyze/efficiency/parts.h"
#include "base/units.h"

enum {
    PHASE,
    TIME,
    REQUESTS,
    TOKENS,
    KERNEL_TIME,
    MODELLED_TIME,
    FLOPS,
    BYTES,
    COMPUTE,
    MEMORY
};

/* A row for each step of each rank. */
const struct rs_schema rs_batch_steps = {
    "steps",
    (const struct rs_column[]){
        {"phase", RS_INT},
        {"time_ns", RS_DURATION},
        {"requests", RS_COUNTED},
        {"tokens", RS_COUNTED},
        {"kernel_ns", RS_DURATION},
        {"modelled_ns", RS_DURATION},
        {"flops", RS_REAL},
        {"bytes", RS_REAL},
        {"compute_ns", RS_REAL}, /* the time at the peak of arithmetic, and at that of memory */
        {"memory_ns", RS_REAL},
        {0},
    },
};

static const struct rs_schema phases = {
    "phases",
    (const struct rs_column[]){
        {"phase", RS_TEXT, "phase"},
        {"steps", RS_COUNTED, "steps"},
        {"batch", RS_REAL, "batch"},
        {"tokens", RS_REAL, "tokens"},
        {"total_ns", RS_DURATION},
        {"p50_ns", RS_DURATION, "p50"},
        {"p90_ns", RS_DURATION, "p90"},
        {"p99_ns", RS_DURATION, "p99"},
        {"tflops", RS_REAL, "TFLOP/s"},
        {"mfu", RS_RATIO, "MFU"},
        {"gbps", RS_REAL, "GB/s"},
        {"bandwidth_ratio", RS_RATIO, "of peak"},
        {"modelled_share", RS_RATIO, "modelled"},
        {0},
    },
    "Inference steps of all ranks, by phase",
};

struct sums {
    int64_t kernel_ns, modelled_ns;
    double flops, bytes, compute_ns, memory_ns;
};

static void add_call(const struct rs_operator_calls *calls, const struct rs_operator_call *call,
                     struct sums *sums)
{
    const struct rs_peaks *peaks = rs_operator_call_peaks(calls, call);

    sums->kernel_ns = rs_add(sums->kernel_ns, call->kernel_ns);
    if (!call->cost)
        return;
    sums->modelled_ns = rs_add(sums->modelled_ns, call->kernel_ns);
    sums->bytes += call->bytes;
    sums->memory_ns += rs_memory_ns(call->bytes, peaks->gbps);
    if (rs_class_is_matrix(call->class)) {
        sums->flops += call->flops;
        sums->compute_ns += rs_compute_ns(call->flops, peaks->tflops[call->precision]);
    }
}

bool rs_batches_map(const struct rs_operator_calls *calls, const struct rs_step_span *spans,
                    struct rs_table *steps)
{
    const struct rs_rank *rank = calls->rank;
    struct sums *sums = calloc(rank->steps.count + 1, sizeof *sums);

    if (!sums)
        return false;
    for (size_t i = 0; i < calls->all.count; i++) {
        const struct rs_operator_call *call = &calls->all.items[i];
        const struct rs_step *step = rs_step_of_work(rank, rs_operator_call_work(calls, call, 0));

        if (step && step->batch.phase != RS_BATCH_NONE)
            add_call(calls, call, &sums[step - rank->steps.items]);
    }
    for (size_t i = 0; i < rank->steps.count; i++) {
        struct rs_batch batch = rank->steps.items[i].batch;

        if (batch.phase != RS_BATCH_NONE)
            rs_table_add(steps,
                         RS_ROW(rs_int(batch.phase), rs_int(spans[i].end_ns - spans[i].begin_ns),
                                rs_int(batch.requests), rs_int(batch.tokens),
                                rs_int(sums[i].kernel_ns), rs_int(sums[i].modelled_ns),
                                rs_real(sums[i].flops), rs_real(sums[i].bytes),
                                rs_real(sums[i].compute_ns), rs_real(sums[i].memory_ns)));
    }
    free(sums);
    return true;
}

/* By nearest rank, of rows that are sorted by time. */
static union rs_cell percentile(const struct rs_table *steps, size_t first, size_t count,
                                size_t per_cent)
{
    return rs_table_row(steps, first + (count * per_cent + 99) / 100 - 1)[TIME];
}

/* Unknown if nothing was counted. */
static union rs_cell over(double sum, double divisor)
{
    return rs_real(sum > 0 ? sum / divisor : NAN);
}

static void add_phase(struct rs_table *table, const struct rs_table *steps, size_t first,
                      size_t count)
{
    double sums[MEMORY + 1] = {0};
    int64_t total_ns = 0;

    for (size_t row = first; row < first + count; row++) {
        const union rs_cell *cells = rs_table_row(steps, row);

        total_ns = rs_add(total_ns, cells[TIME].number);
        for (int column = TIME; column <= MEMORY; column++)
            sums[column] += column < FLOPS ? (double)cells[column].number : cells[column].real;
    }

    enum rs_batch_phase phase = (enum rs_batch_phase)rs_table_row(steps, first)[PHASE].number;
    rs_table_add(table,
                 RS_ROW(rs_text(rs_batch_phase_name(phase)), rs_int((int64_t)count),
                        over(sums[REQUESTS], (double)count), over(sums[TOKENS], (double)count),
                        rs_int(total_ns), percentile(steps, first, count, 50),
                        percentile(steps, first, count, 90), percentile(steps, first, count, 99),
                        over(sums[FLOPS], 1000 * sums[TIME]), over(sums[COMPUTE], sums[TIME]),
                        over(sums[BYTES], sums[TIME]), over(sums[MEMORY], sums[TIME]),
                        rs_real(sums[MODELLED_TIME] / sums[KERNEL_TIME])));
}

void rs_batches_finish(struct rs_finishing *finishing, struct rs_table *steps)
{
    struct rs_table *table = rs_result_add(finishing->result, &phases);

    rs_table_sort(steps, "phase,time_ns");
    for (enum rs_batch_phase phase = RS_BATCH_PREFILL; table && phase < RS_BATCH_PHASES; phase++) {
        size_t first = rs_table_rows_below(steps, phase);
        size_t count = rs_table_rows_below(steps, phase + 1) - first;

        if (count > 0)
            add_phase(table, steps, first, count);
    }
}
