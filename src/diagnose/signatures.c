/* diagnose/signatures.c: whether members did the same work, in each period and from one to the
 * next. */
#include "diagnose/comparison.h"

bool rs_workloads_differ(struct rs_workload a, struct rs_workload b)
{
    return a.signature != b.signature &&
           (a.names != b.names ||
            fabsf(a.growth_ns / a.work_ns - b.growth_ns / b.work_ns) > RS_CLEARLY_MORE);
}

static struct rs_workload workload_of(const struct rs_diagnosis *diagnosis, size_t stretch)
{
    const struct rs_stretch *own = &diagnosis->graph->stretches[stretch];

    return (struct rs_workload){
        own->signature, own->names, own->growth_ns,
        (float)rs_scenario_stretch_ns(&diagnosis->mended, stretch, RS_WORK)};
}

/* Whether it has two passes of one kind, or two steps, with different work. */
static bool varies(const struct rs_diagnosis *diagnosis, size_t member,
                   const struct rs_workload *by_period)
{
    const struct rs_graph *graph = diagnosis->graph;
    size_t last_pass[RS_ACTION_NONE] = {0};

    for (size_t i = graph->members[member].first_stretch; i < graph->members[member].end_stretch;
         i++) {
        const struct rs_stretch *stretch = &graph->stretches[i];

        if (stretch->period == RS_NO_BUCKET)
            continue;
        if (stretch->action == RS_ACTION_NONE) {
            if (graph->job->has_steps &&
                rs_workloads_differ(by_period[stretch->period], by_period[0]))
                return true;
            continue;
        }

        size_t last = last_pass[stretch->action];
        if (last && graph->stretches[last].key == stretch->key &&
            rs_workloads_differ(workload_of(diagnosis, last), workload_of(diagnosis, i)))
            return true;
        last_pass[stretch->action] = i;
    }
    return false;
}

/* Without steps, periods need not be alike; but a peer's work in one should be. */
static bool differs_from_peer(const struct rs_diagnosis *diagnosis,
                              const struct rs_signatures *signatures, size_t member)
{
    const struct rs_balance *balance = &diagnosis->balance;
    size_t periods = diagnosis->graph->periods.count;
    const uint32_t *peers = rs_bucket_items(&balance->groups, balance->group_of[member]);
    size_t peer = peers[0] == member
                      ? peers[rs_bucket_size(&balance->groups, balance->group_of[member]) - 1]
                      : peers[0];

    for (size_t i = 0; i < periods; i++)
        if (signatures->by_period[member * periods + i].signature !=
            signatures->by_period[peer * periods + i].signature)
            return true;
    return false;
}

struct rs_signatures rs_signatures_make(const struct rs_diagnosis *diagnosis,
                                        struct rs_arena *arena)
{
    const struct rs_graph *graph = diagnosis->graph;
    size_t members = diagnosis->job->member_count, periods = graph->periods.count, compared = 0,
           varying = 0;
    struct rs_signatures signatures = {
        rs_arena_array(arena, members, periods * sizeof(struct rs_workload)),
        RS_NEW(arena, bool, members)};

    for (size_t member = 0; !arena->failed && member < members; member++) {
        double lead_ns = 0;

        for (size_t i = graph->members[member].first_stretch;
             i < graph->members[member].end_stretch; i++) {
            const struct rs_stretch *stretch = &graph->stretches[i];

            if (stretch->period == RS_NO_BUCKET)
                continue;

            struct rs_workload *sum = &signatures.by_period[member * periods + stretch->period];
            struct rs_workload own = workload_of(diagnosis, i);
            *sum = (struct rs_workload){sum->signature + own.signature, sum->names + own.names,
                                        sum->growth_ns + own.growth_ns, sum->work_ns + own.work_ns};
            lead_ns += stretch->shows_sizes ? diagnosis->balance.work_ns[i]
                                            : -diagnosis->balance.work_ns[i];
        }
        signatures.shows_sizes[member] = lead_ns > 0;
    }
    for (size_t member = 0; !arena->failed && member < members; member++) {
        if (diagnosis->balance.group_of[member] == RS_NO_BUCKET)
            continue;
        compared++;
        varying +=
            varies(diagnosis, member, signatures.by_period + member * periods) ||
            (!diagnosis->job->has_steps && differs_from_peer(diagnosis, &signatures, member));
    }
    signatures.vary = 2 * varying > compared || (2 * varying == compared && varying > 0);
    return signatures;
}

/* At most this, if it is not among the member's heavy names. */
static double time_of_name_ns(const struct rs_graph *graph, size_t member, const char *name)
{
    const struct rs_heavy_name *names = graph->heavy_names + member * RS_HEAVY_NAMES;

    for (size_t i = 0; i < RS_HEAVY_NAMES && names[i].label; i++)
        if (strcmp(rs_graph_name(graph, names[i].label), name) == 0)
            return names[i].ns;
    return names[RS_HEAVY_NAMES - 1].ns;
}

const char *rs_finding_extra_work(const struct rs_comparison *work,
                                  const struct rs_finding *finding)
{
    const struct rs_graph *graph = work->diagnosis->graph;
    const struct rs_balance *balance = &work->diagnosis->balance;
    const struct rs_heavy_name *names =
        graph->heavy_names + (size_t)finding->worst * RS_HEAVY_NAMES;
    size_t group = balance->group_of[finding->worst], peer = finding->worst;

    for (size_t i = 0; i < rs_bucket_size(&balance->groups, group); i++)
        if (work->total_ns[rs_bucket_items(&balance->groups, group)[i]] ==
            work->usual_ns[finding->worst])
            peer = rs_bucket_items(&balance->groups, group)[i];
    for (size_t i = 0; i < RS_HEAVY_NAMES && names[i].label && peer != finding->worst; i++) {
        const char *name = rs_graph_name(graph, names[i].label);
        double peers_ns = time_of_name_ns(graph, peer, name);
        double excess_ns = work->total_ns[finding->worst] - work->total_ns[peer];

        /* A name that is most of the work anyway says nothing by having most of the excess. */
        if (names[i].ns - peers_ns > RS_STAYS * excess_ns &&
            peers_ns < RS_STAYS * work->total_ns[peer])
            return name;
    }
    return NULL;
}
