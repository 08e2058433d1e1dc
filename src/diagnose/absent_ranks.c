/* diagnose/absent_ranks.c: a member may wait for a culprit through ranks that were not traced. The
 * graph has no edge for that, so mending the culprit also shortens such waits. */
#include "diagnose/diagnosis.h"

/* Of the named members in one period. */
struct lead {
    double saved_ns;     /* the most that one of them saves */
    double unmatched_ns; /* the least that one has in such calls, which is no waiting for them */
};

static struct lead *measure_leads(struct rs_diagnosis *diagnosis, const struct rs_finding *finding,
                                  const double *own_ns, const double *unmatched_ns,
                                  struct rs_arena *scratch)
{
    const struct rs_graph *graph = diagnosis->graph;
    size_t periods = graph->periods.count;
    struct lead *leads = RS_NEW(scratch, struct lead, periods);
    double *mended_ns = RS_NEW(scratch, double, periods);

    if (scratch->failed)
        return NULL;
    for (size_t period = 0; period < periods; period++)
        leads[period].unmatched_ns = INFINITY;
    rs_scenario_apply(&diagnosis->mended, &finding->change);
    for (size_t member = 0; member < graph->job->member_count; member++) {
        const struct rs_graph_member *named = &graph->members[member];

        if (!finding->names[member])
            continue;
        memset(mended_ns, 0, periods * sizeof *mended_ns);
        for (size_t i = named->first_stretch; i < named->end_stretch; i++)
            if (graph->stretches[i].period != RS_NO_BUCKET)
                mended_ns[graph->stretches[i].period] +=
                    rs_scenario_stretch_ns(&diagnosis->mended, i, RS_OWN_TIME);
        for (size_t period = 0, cell = member * periods; period < periods; period++, cell++)
            leads[period] =
                (struct lead){fmax(leads[period].saved_ns, own_ns[cell] - mended_ns[period]),
                              fmin(leads[period].unmatched_ns, unmatched_ns[cell])};
    }
    rs_scenario_reset(&diagnosis->mended);
    return leads;
}

static void release(const struct rs_graph *graph, struct rs_finding *finding,
                    const struct lead *leads, const double *unmatched_ns)
{
    for (size_t i = 0; i < graph->stretch_count; i++) {
        const struct rs_stretch *stretch = &graph->stretches[i];

        if (stretch->period == RS_NO_BUCKET || finding->names[stretch->member])
            continue;

        struct lead lead = leads[stretch->period];
        double all_ns = unmatched_ns[stretch->member * graph->periods.count + stretch->period];
        double waited_ns = fmin(lead.saved_ns, all_ns - lead.unmatched_ns);
        if (waited_ns > 0)
            rs_change_stretch(&finding->change, graph, i, RS_USE(UNMATCHED), -waited_ns / all_ns);
    }
}

void rs_diagnosis_release_waiters(struct rs_diagnosis *diagnosis)
{
    const struct rs_job_model *job = diagnosis->job;
    struct rs_arena scratch = {0};

    if (job->world_size <= (int64_t)job->member_count || diagnosis->use_ns[RS_USE_UNMATCHED] == 0)
        return;

    const double *own_ns = rs_graph_sum(diagnosis->graph, RS_OWN_TIME, &scratch);
    const double *unmatched_ns = rs_graph_sum(diagnosis->graph, RS_USE(UNMATCHED), &scratch);
    for (size_t i = 0; i < diagnosis->findings.count && !scratch.failed; i++) {
        struct rs_finding *finding = diagnosis->findings.items[i];
        const struct lead *leads =
            finding->names ? measure_leads(diagnosis, finding, own_ns, unmatched_ns, &scratch)
                           : NULL;

        if (leads)
            release(diagnosis->graph, finding, leads, unmatched_ns);
    }
    diagnosis->arena.failed |= scratch.failed;
    rs_arena_free(&scratch);
}
