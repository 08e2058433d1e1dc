/* diagnose/absent_ranks.c: a member may wait for a culprit through ranks that were not traced. The
 * graph has no edge for that, so mending the culprit also shortens such waits. */
#include "diagnose/comparison.h"

/* A host launches beside its device, so that time does not add to the device's. */
#define BUSY (RS_OWN_TIME & ~RS_USE(HOST))

/* The most that a named member has in one period: of its own time, and of what mending saves. */
struct lead {
    double own_ns, saved_ns;
};

static struct lead *measure_leads(struct rs_diagnosis *diagnosis, const struct rs_finding *finding,
                                  const double *own_ns, struct rs_arena *scratch)
{
    const struct rs_graph *graph = diagnosis->graph;
    size_t periods = graph->periods.count;
    struct lead *leads = RS_NEW(scratch, struct lead, periods);
    double *mended_ns = RS_NEW(scratch, double, periods);

    if (scratch->failed)
        return NULL;
    rs_scenario_apply(&diagnosis->mended, &finding->change);
    for (size_t member = 0; member < graph->job->member_count; member++) {
        const struct rs_graph_member *named = &graph->members[member];

        if (!finding->names[member])
            continue;
        memset(mended_ns, 0, periods * sizeof *mended_ns);
        for (size_t i = named->first_stretch; i < named->end_stretch; i++)
            if (graph->stretches[i].period != RS_NO_BUCKET)
                mended_ns[graph->stretches[i].period] +=
                    rs_scenario_stretch_ns(&diagnosis->mended, i, BUSY);
        for (size_t period = 0, cell = member * periods; period < periods; period++, cell++)
            leads[period] =
                (struct lead){fmax(leads[period].own_ns, own_ns[cell]),
                              fmax(leads[period].saved_ns, own_ns[cell] - mended_ns[period])};
    }
    rs_scenario_reset(&diagnosis->mended);
    return leads;
}

static void release(const struct rs_graph *graph, struct rs_finding *finding,
                    const struct lead *leads, const double *own_ns)
{
    for (size_t i = 0; i < graph->stretch_count; i++) {
        const struct rs_stretch *stretch = &graph->stretches[i];

        if (stretch->period == RS_NO_BUCKET || finding->names[stretch->member])
            continue;

        struct lead lead = leads[stretch->period];
        double busy_ns = own_ns[stretch->member * graph->periods.count + stretch->period];
        double waited_ns = fmin(lead.saved_ns, lead.own_ns - busy_ns);
        if (waited_ns > 0)
            rs_change_stretch(&finding->change, graph, i, RS_USE(UNMATCHED),
                              -waited_ns /
                                  fmax(rs_period_ns(graph, stretch->period) - busy_ns, waited_ns));
    }
}

void rs_diagnosis_release_waiters(struct rs_diagnosis *diagnosis)
{
    const struct rs_job_model *job = diagnosis->job;
    struct rs_arena scratch = {0};

    if (job->world_size <= (int64_t)job->member_count || diagnosis->use_ns[RS_USE_UNMATCHED] == 0)
        return;

    const double *own_ns = rs_graph_sum(diagnosis->graph, BUSY, &scratch);
    for (size_t i = 0; i < diagnosis->findings.count && !scratch.failed; i++) {
        struct rs_finding *finding = diagnosis->findings.items[i];
        const struct lead *leads =
            finding->names ? measure_leads(diagnosis, finding, own_ns, &scratch) : NULL;

        if (leads)
            release(diagnosis->graph, finding, leads, own_ns);
    }
    diagnosis->arena.failed |= scratch.failed;
    rs_arena_free(&scratch);
}
