/* analyze/efficiency/efficiency.c: how far the work is from the hardware's peak. */
#include "analyze/efficiency/efficiency.h"

#include "analyze/batches.h"
#include "analyze/efficiency/parts.h"
#include "analyze/pop.h"
#include "job/blind_spots.h"

enum {
    UTILISATION,
    BATCHES,
    PHASES,
    ROOFLINE,
    REMEDIES,
    NOTED
};

enum note {
    NO_WORK,
    ON_HOST,
    NO_SHAPES,
    NO_SHAPES_FOR_OPERATORS,
    NO_SHAPES_IN_PROGRAMS,
    NO_PEAKS,
    UNKNOWN_GRAPHS,
    NO_STEPS,
    NOTES
};

static enum rs_status parse_flops(const struct rs_settings *settings, struct rs_error *error,
                                  double *flops_per_step)
{
    const char *text = rs_settings_text(settings, "flops-per-step");
    char *end = NULL;

    *flops_per_step = text ? strtod(text, &end) : NAN;
    if (text && (*end || !isfinite(*flops_per_step) || *flops_per_step <= 0))
        return rs_fail(error, RS_BAD_USAGE,
                       "--flops-per-step needs a positive number, as in 3.2e15, not '%.40s'", text);
    return RS_OK;
}

static enum rs_status efficiency_prepare(const struct rs_settings *settings, struct rs_error *error,
                                         unsigned *needs)
{
    double flops_per_step;
    enum rs_status status = parse_flops(settings, error, &flops_per_step);

    (void)needs;
    return status == RS_OK ? rs_peaks_check(settings, error) : status;
}

static void take_notes(const struct rs_operator_calls *calls, struct rs_mapping *mapping)
{
    const struct rs_rank *rank = calls->rank;
    bool has_work = calls->all.count > 0, has_shapes = false, lacks_peaks = false;
    bool has_own_count = rs_settings_has(mapping->settings, "flops-per-step");

    for (size_t i = 0; has_own_count && i < calls->devices.count; i++)
        lacks_peaks |=
            rs_peaks_usual_precision(&calls->devices.items[i].peaks) == RS_PRECISION_UNKNOWN;
    for (size_t i = 0; i < calls->all.count; i++) {
        const struct rs_operator_call *call = &calls->all.items[i];

        has_shapes = has_shapes || call->cost || rs_operator_call_shapes(call);
        lacks_peaks |=
            call->cost && (rs_class_is_matrix(call->class)
                               ? rs_operator_call_peaks(calls, call)->tflops[call->precision]
                               : rs_operator_call_peaks(calls, call)->gbps) == 0;
    }

    bool lacks_shapes = has_work && !has_shapes;
    const bool applies[NOTES] = {
        [NO_WORK] = !has_work && !rank->computes_between_calls,
        [ON_HOST] = has_work && calls->callers.on_host,
        [NO_SHAPES] = lacks_shapes && !rank->queues_programs && !has_own_count,
        [NO_SHAPES_FOR_OPERATORS] = lacks_shapes && !rank->queues_programs && has_own_count,
        [NO_SHAPES_IN_PROGRAMS] = lacks_shapes && rank->queues_programs && !has_own_count,
        [NO_PEAKS] = lacks_peaks,
        [UNKNOWN_GRAPHS] = calls->callers.has_unknown_graphs,
        [NO_STEPS] = has_work && rank->steps.count == 0 && has_own_count,
    };
    for (enum note note = 0; note < NOTES; note++)
        if (applies[note])
            rs_table_add(mapping->partials[NOTED], RS_ROW(rs_int(rank->number), rs_int(note)));
}

static enum rs_status efficiency_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                     struct rs_error *error)
{
    /* Without its kernels, a device would seem idle. */
    if (!rs_rank_shows(rank, RS_KIND_KERNEL) && rs_rank_has_device_work(rank)) {
        rs_table_add(mapping->partials[NOTED], RS_ROW(rs_int(rank->number), rs_int(NO_WORK)));
        return RS_OK;
    }

    const struct rs_outline *outline = rs_outline_of(rank, mapping);
    if (!outline)
        return rs_fail_memory(error);

    struct rs_operator_calls calls;
    bool succeeded = rs_operator_calls_make(outline, mapping->settings, &calls) &&
                     rs_utilisation_map(&calls, mapping->partials[UTILISATION]) &&
                     rs_roofline_map(&calls, mapping->partials[ROOFLINE]) &&
                     rs_remedies_map(&calls, mapping->partials[REMEDIES]);

    if (succeeded) {
        rs_batch_steps_map(outline, mapping->partials[BATCHES]);
        rs_phases_map(&calls, mapping->partials[PHASES]);
        take_notes(&calls, mapping);
    }
    rs_operator_calls_free(&calls);
    return succeeded ? RS_OK : rs_fail_memory(error);
}

/* A single rank has no parallel efficiency. */
static void add_pop(struct rs_finishing *finishing)
{
    const struct rs_result *pop = finishing->used[1];
    struct rs_table *table = rs_result_copy(finishing->result, pop->tables.items[0]);

    if (table && table->row_count > 0 && rs_table_get(table, 0, "ranks").number == 1 &&
        rs_table_get(table, 0, "threads").number == RS_UNKNOWN)
        rs_table_truncate(table, 0);
    rs_messages_append(&finishing->result->notes, &pop->notes);
}

static enum rs_status efficiency_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    static const char *const notes[NOTES][2] = {
        [NO_WORK] = {"No kernels or operators on", "there is nothing to rate."},
        [ON_HOST] = {"No device events on", "its operators are rated by their time on the host."},
        [NO_SHAPES] = {"No shapes on",
                       "FLOPs and bytes are unknown. In PyTorch, profile with record_shapes=True "
                       "and ProfilerActivity.CPU; for an MFU alone, give --flops-per-step."},
        [NO_SHAPES_FOR_OPERATORS] = {"No shapes on",
                                     "single operators have no rates. In PyTorch, profile with "
                                     "record_shapes=True and ProfilerActivity.CPU."},
        [NO_SHAPES_IN_PROGRAMS] = {"No shapes on",
                                   "FLOPs and bytes are unknown. They come from the products and "
                                   "convolutions in an .xplane.pb, and not from its JSON export; "
                                   "for an MFU alone, give --flops-per-step."},
        [NO_PEAKS] = {"A peak rate is unknown on",
                      "rates have no ratio there. Give the peaks as in "
                      "--peak bf16=989,gbps=3350."},
        [UNKNOWN_GRAPHS] = {"Graphs without a capture ran on", RS_UNKNOWN_GRAPHS_ADVICE},
        [NO_STEPS] = {"No step marks on", "--flops-per-step counts the whole trace as one step."},
    };
    double flops_per_step;

    parse_flops(finishing->settings, error, &flops_per_step);
    /* The job's notes are on its communication. */
    rs_messages_free(&finishing->result->notes);
    rs_utilisation_finish(finishing, rs_job_model_of(finishing->used[0]),
                          finishing->partials[UTILISATION], flops_per_step);
    rs_phases_finish(finishing, finishing->partials[BATCHES], finishing->partials[PHASES]);
    rs_remedies_finish(finishing, finishing->partials[REMEDIES]);
    rs_roofline_finish(finishing, finishing->partials[ROOFLINE]);
    add_pop(finishing);
    rs_add_rank_notes(finishing, finishing->partials[NOTED], notes, NOTES);
    return RS_OK;
}

const struct rs_option rs_efficiency_options[] = {
    {"flops-per-step", "N", "the model's own count for a step of the whole job, for MFU"},
    RS_PEAK_OPTION,
    {0},
};

const struct rs_analysis rs_analysis_efficiency = {
    .name = "efficiency",
    .summary = "MFU, and each operator against the device's roofline",
    .options = rs_efficiency_options,
    .uses = {&rs_analysis_job, &rs_analysis_pop},
    .partials = {&rs_utilisation_sums, &rs_batch_steps, &rs_phase_sums, &rs_roofline_sums,
                 &rs_remedy_sums, &rs_noted_ranks},
    .needs = RS_OUTLINE_NEEDS | RS_FACET_COSTS | RS_FACET_STACKS,
    .prepare = efficiency_prepare,
    .map = efficiency_map,
    .finish = efficiency_finish,
};
