/* analyze/efficiency/phases.c: the rates of an inference engine's prefill and decode steps. */
#include "analyze/batches.h"
#include "analyze/efficiency/parts.h"
#include "base/units.h"

enum {
    PHASE,
    KERNEL_TIME,
    MODELLED_TIME,
    FLOPS,
    BYTES,
    COMPUTE,
    MEMORY,
    COLUMNS
};

/* A row for each phase of each rank. */
const struct rs_schema rs_phase_sums = {
    "phases",
    (const struct rs_column[]){
        {"phase", RS_INT},
        {"kernel_ns", RS_REAL},
        {"modelled_ns", RS_REAL},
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
        RS_PHASE_COLUMNS,
        {"tflops", RS_REAL, "TFLOP/s"},
        {"mfu", RS_RATIO, "MFU"},
        {"gbps", RS_REAL, "GB/s"},
        {"bandwidth_ratio", RS_RATIO, "of peak"},
        {"modelled_share", RS_RATIO, "modelled"},
        {0},
    },
    RS_PHASES_TITLE,
};

static void add_call(const struct rs_operator_calls *calls, const struct rs_operator_call *call,
                     union rs_cell sums[COLUMNS])
{
    const struct rs_peaks *peaks = rs_operator_call_peaks(calls, call);

    sums[KERNEL_TIME].real += (double)call->kernel_ns;
    if (!call->cost)
        return;
    sums[MODELLED_TIME].real += (double)call->kernel_ns;
    sums[BYTES].real += call->bytes;
    sums[MEMORY].real += rs_memory_ns(call->bytes, peaks->gbps);
    if (rs_class_is_matrix(call->class)) {
        sums[FLOPS].real += call->flops;
        sums[COMPUTE].real += rs_compute_ns(call->flops, peaks->tflops[call->precision]);
    }
}

void rs_phases_map(const struct rs_operator_calls *calls, struct rs_table *table)
{
    union rs_cell sums[RS_BATCH_PHASES][COLUMNS] = {0};

    if (!rs_rank_serves(calls->rank))
        return;
    for (size_t i = 0; i < calls->all.count; i++) {
        const struct rs_operator_call *call = &calls->all.items[i];

        add_call(calls, call,
                 sums[rs_batch_of_step(calls->outline, rs_operator_call_step(calls, call)).phase]);
    }
    for (enum rs_batch_phase phase = RS_BATCH_PREFILL; phase < RS_BATCH_PHASES; phase++) {
        sums[phase][PHASE] = rs_int(phase);
        rs_table_add(table, (struct rs_row){sums[phase], COLUMNS});
    }
}

/* Unknown if nothing was counted. */
static union rs_cell over(double sum, double divisor)
{
    return rs_real(sum > 0 ? sum / divisor : NAN);
}

static void add_phase(struct rs_table *table, struct rs_phase_times times,
                      const struct rs_table *by_rank)
{
    double sums[COLUMNS] = {0}, time_ns = (double)times.total_ns;

    for (size_t row = 0; row < by_rank->row_count; row++)
        for (int i = KERNEL_TIME;
             i < COLUMNS && rs_table_row(by_rank, row)[PHASE].number == times.phase; i++)
            sums[i] += rs_table_row(by_rank, row)[i].real;
    rs_table_add(table, RS_ROW(RS_PHASE_CELLS(times), over(sums[FLOPS], 1000 * time_ns),
                               over(sums[COMPUTE], time_ns), over(sums[BYTES], time_ns),
                               over(sums[MEMORY], time_ns),
                               rs_real(sums[MODELLED_TIME] / sums[KERNEL_TIME])));
}

void rs_phases_finish(struct rs_finishing *finishing, struct rs_table *steps, struct rs_table *sums)
{
    struct rs_table *table = rs_result_add(finishing->result, &phases);

    /* The sums of doubles must not depend on the order in which the ranks came. */
    rs_table_sort(sums, "phase");
    for (enum rs_batch_phase phase = RS_BATCH_PREFILL; phase < RS_BATCH_PHASES; phase++) {
        struct rs_phase_times times = rs_phase_times_of(steps, phase);

        if (times.steps > 0)
            add_phase(table, times, sums);
    }
}
