/* model/facets.c: the layout of each facet's rows. */
#include "model/rank.h"

const struct rs_facet_layout *rs_facet_layouts(void)
{
#define LAYOUT(type, field, ...) \
    {offsetof(struct rs_rank, field), sizeof(struct type), {__VA_ARGS__}},
    static const struct rs_facet_layout layouts[] = {RS_FACETS(LAYOUT){0}};

    return layouts;
}

const char *rs_op_name(enum rs_op op)
{
    static const char *const names[] = {
        NULL,     "all_reduce", "all_gather", "reduce_scatter", "broadcast",
        "reduce", "all_to_all", "gather",     "scatter",        "barrier",
        "send",   "recv",       "send_recv",  "other",
    };

    return names[op];
}

const char *rs_batch_phase_name(enum rs_batch_phase phase)
{
    static const char *const names[RS_BATCH_PHASES] = {NULL, "prefill", "decode", "mixed"};

    return names[phase];
}
