/* analyze/efficiency/wasted_events.c: tells the graph what each kernel would gain by its remedy. */
#include "analyze/efficiency/waste.h"

/* Each kernel of an occurrence gives up the same share of its time. */
static void share_out(const struct rs_operator_calls *calls, const struct rs_operator_call *call,
                      const struct rs_remedy *remedy, struct rs_waste *by_event)
{
    const char *place = rs_operator_call_place(remedy->named);
    double share = 1 - (double)remedy->attainable_ns / (double)remedy->total_ns;

    for (uint32_t i = 0; i < call->count; i++) {
        uint32_t work = rs_operator_call_work(calls, call, i);

        by_event[work] = (struct rs_waste){place ? place : rs_operator_call_name(remedy->named),
                                           (float)share, remedy->kind};
    }
}

static enum rs_status wastes_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                 struct rs_error *error)
{
    struct rs_outline *outline = rs_outline_of(rank, mapping);

    if (!outline)
        return rs_fail_memory(error);
    if (!(outline->shows & RS_SHOWS_DEVICE) || (rank->costs.count == 0 && !rank->graph_capture))
        return RS_OK;

    struct rs_operator_calls calls;
    struct rs_remedies remedies = {0};
    bool succeeded = rs_operator_calls_make(outline, mapping->settings, &calls) &&
                     rs_remedies_find(&calls, &remedies);

    if (succeeded && remedies.all.count > 0)
        outline->wastes = RS_NEW(&outline->arena, struct rs_waste, rank->events.count);
    for (size_t i = 0; succeeded && outline->wastes && i < calls.all.count; i++)
        if (remedies.of_call[i])
            share_out(&calls, &calls.all.items[i], &remedies.all.items[remedies.of_call[i] - 1],
                      outline->wastes);
    rs_remedies_free(&remedies);
    rs_operator_calls_free(&calls);
    return succeeded && !outline->arena.failed ? RS_OK : rs_fail_memory(error);
}

static enum rs_status wastes_prepare(const struct rs_settings *settings, struct rs_error *error,
                                     unsigned *needs)
{
    (void)needs;
    return rs_peaks_check(settings, error);
}

const struct rs_analysis rs_analysis_wastes = {
    .name = "wastes",
    .needs = RS_OUTLINE_NEEDS | RS_FACET_COSTS | RS_FACET_STACKS,
    .prepare = wastes_prepare,
    .map = wastes_map,
};
