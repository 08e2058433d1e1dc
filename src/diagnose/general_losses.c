/* diagnose/general_losses.c: what the whole job loses, with no rank to blame. Each is mended by
 * taking away one use of time, or one kind of edge. */
#include "diagnose/diagnosis.h"

static void add(struct rs_diagnosis *diagnosis, enum rs_finding_kind kind, unsigned uses,
                unsigned cuts)
{
    double all_ns = 0;

    for (enum rs_use use = 0; use < RS_USES; use++)
        all_ns += uses >> use & 1 ? diagnosis->use_ns[use] : 0;

    /* No change saves more than it takes away. */
    struct rs_finding *finding = cuts || all_ns >= RS_CUT_OFF * diagnosis->time_ns
                                     ? rs_diagnosis_add(diagnosis, kind, RS_FAULT_NONE, false)
                                     : NULL;
    if (finding)
        finding->change = (struct rs_change){uses, 0, cuts};
}

void rs_find_general_losses(struct rs_diagnosis *diagnosis)
{
    const struct rs_graph *graph = diagnosis->graph;
    unsigned shows = 0, edges = 0;

    for (size_t i = 0; i < diagnosis->job->member_count; i++)
        shows |= diagnosis->job->members[i].shows;
    for (size_t i = 0; i < graph->node_count; i++)
        edges |= 1u << graph->nodes[i].edge;

    if (shows & RS_SHOWS_COUNTERS)
        return;
    add(diagnosis, RS_FINDING_BUBBLE, 0, edges & 1u << RS_EDGE_PIPELINE);
    add(diagnosis, RS_FINDING_EXPOSED_COMM, RS_COMMUNICATION | RS_USE(SKEW), 0);
    add(diagnosis, RS_FINDING_SYNC, 0, edges & 1u << RS_EDGE_SYNC);
    if (shows & RS_SHOWS_LAUNCHES)
        add(diagnosis, RS_FINDING_HOST_LATE, RS_USE(HOST) | RS_USE(PAUSE) | RS_USE(LAUNCH), 0);
    add(diagnosis, RS_FINDING_PAGEABLE_COPY, RS_USE(PAGEABLE), 0);
    add(diagnosis, RS_FINDING_MEMORY, RS_USE(COPY), 0);
    /* Without a device, the short times between operators are the program itself. */
    add(diagnosis, RS_FINDING_IDLE,
        shows & RS_SHOWS_DEVICE ? RS_USE(IDLE) | RS_USE(GAP) : RS_USE(PAUSE), 0);
}
