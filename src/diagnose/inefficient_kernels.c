/* diagnose/inefficient_kernels.c: kernels that a known change would speed up. Each remedy is
 * another change to the program, so each is a finding of its own. */
#include "diagnose/diagnosis.h"

static void add(struct rs_diagnosis *diagnosis, enum rs_remedy_kind remedy, double waste_ns)
{
    const struct rs_graph *graph = diagnosis->graph;
    struct rs_finding *finding =
        rs_diagnosis_add(diagnosis, RS_FINDING_INEFFICIENT_KERNELS, RS_FAULT_NONE, false);

    if (!finding)
        return;
    finding->remedy = remedy;
    finding->worst_ns = waste_ns;
    finding->usual_ns = diagnosis->use_ns[RS_USE_KERNEL] + diagnosis->use_ns[RS_USE_WASTE];
    for (uint32_t i = 0; i < graph->portion_count; i++)
        if (graph->portions[i].use == RS_USE_WASTE &&
            graph->labels[graph->portions[i].label].remedy == remedy)
            RS_PUSH(&finding->change.adjustments, (struct rs_adjustment){i, 0});
}

void rs_find_inefficient_kernels(struct rs_diagnosis *diagnosis)
{
    const struct rs_graph *graph = diagnosis->graph;
    double waste_ns[RS_REMEDY_KINDS] = {0};

    for (size_t node = 0; diagnosis->use_ns[RS_USE_WASTE] > 0 && node < graph->node_count; node++)
        RS_FOR_PORTIONS (graph, node, i)
            if (graph->portions[i].use == RS_USE_WASTE &&
                rs_node_stretch(graph, node)->period != RS_NO_BUCKET)
                waste_ns[graph->labels[graph->portions[i].label].remedy] +=
                    (double)graph->portions[i].ns;
    /* No change saves more than it takes away. */
    for (enum rs_remedy_kind remedy = 0; remedy < RS_REMEDY_KINDS; remedy++)
        if (waste_ns[remedy] >= RS_CUT_OFF * diagnosis->time_ns)
            add(diagnosis, remedy, waste_ns[remedy]);
}
