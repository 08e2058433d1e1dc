/* diagnose/places.c: where in the program a finding's time is. */
#include "diagnose/diagnosis.h"

#include "base/intern.h"
#include "graph/path.h"

struct tally {
    const struct rs_graph *graph;
    unsigned uses;
    struct rs_strings names;
    RS_VEC(double) times_ns; /* by id; the first is for time without a name */
};

static void count(struct tally *tally, uint32_t label, double ns)
{
    const char *name = rs_graph_name(tally->graph, label);
    uint32_t id = name ? rs_strings_intern(&tally->names, rs_bytes_of(name)) : 0;

    while (tally->times_ns.count <= id)
        if (!RS_PUSH(&tally->times_ns, 0))
            return;
    tally->times_ns.items[id] += ns;
}

static void count_segment(void *context, const struct rs_segment *segment)
{
    struct tally *tally = context;

    if (tally->uses >> segment->use & 1)
        count(tally, segment->label, (double)(segment->end_ns - segment->start_ns));
}

/* By how long the host was blocked. */
static void count_syncs(struct tally *tally)
{
    const struct rs_graph *graph = tally->graph;

    for (size_t i = 0; i < graph->node_count; i++)
        if (graph->nodes[i].edge == RS_EDGE_SYNC &&
            rs_node_stretch(graph, i)->period != RS_NO_BUCKET)
            count(tally, graph->portions[graph->nodes[i].first_portion].label,
                  (double)(graph->nodes[i].end_ns - graph->nodes[graph->nodes[i].before].end_ns));
}

/* Of a culprit, what it has beyond its peers: it may spend longer in a place that all have. */
static void count_excess(struct tally *tally, const struct rs_diagnosis *diagnosis,
                         const struct rs_finding *finding)
{
    const struct rs_graph *graph = tally->graph;
    const uint32_t *group_of = diagnosis->balance.group_of;
    uint32_t group = RS_NO_BUCKET;
    double counts[2] = {0};
    unsigned uses = 0;

    for (size_t i = 0; i < finding->change.adjustments.count; i++)
        uses |= 1u << graph->portions[finding->change.adjustments.items[i].portion].use;
    for (size_t i = 0; i < graph->job->member_count; i++)
        group = finding->names[i] ? group_of[i] : group;
    for (size_t i = 0; i < graph->job->member_count; i++)
        counts[finding->names[i]] += group_of[i] == group;
    for (size_t node = 0; node < graph->node_count; node++) {
        const struct rs_stretch *stretch = rs_node_stretch(graph, node);
        bool is_named = finding->names[stretch->member];

        RS_FOR_PORTIONS (graph, node, i)
            if (uses >> graph->portions[i].use & 1 && group_of[stretch->member] == group &&
                stretch->period != RS_NO_BUCKET)
                count(tally, graph->portions[i].label,
                      (double)graph->portions[i].ns * (is_named ? 1 : -1) / counts[is_named]);
    }
}

const char *rs_finding_place(struct rs_diagnosis *diagnosis, const struct rs_finding *finding)
{
    const struct rs_graph *graph = diagnosis->graph;
    const struct rs_change *change = &finding->change;
    struct tally tally = {graph, change->uses};
    bool has_peers = finding->kind == RS_FINDING_SLOW_RANK && finding->cause == RS_FAULT_HOST_GAP;
    double all_ns = 0;
    uint32_t most = 0;

    if (change->cuts & 1u << RS_EDGE_SYNC)
        count_syncs(&tally);
    if (change->uses)
        rs_path_of_job(graph, (struct rs_path_visitor){count_segment, &tally});
    if (has_peers)
        count_excess(&tally, diagnosis, finding);
    for (size_t i = 0; !has_peers && i < change->adjustments.count; i++) {
        struct rs_adjustment adjustment = change->adjustments.items[i];
        const struct rs_portion *portion = &graph->portions[adjustment.portion];

        count(&tally, portion->label,
              (double)portion->ns *
                  (adjustment.factor < 0 ? -adjustment.factor : 1 - adjustment.factor));
    }
    for (uint32_t id = 0; id < tally.times_ns.count; id++) {
        all_ns += fmax(tally.times_ns.items[id], 0);
        most = id > 0 && (most == 0 || tally.times_ns.items[id] > tally.times_ns.items[most])
                   ? id
                   : most;
    }

    const char *place =
        most > 0 && tally.names.entries.items && 4 * tally.times_ns.items[most] >= all_ns
            ? rs_arena_copy(&diagnosis->arena, rs_strings_get(&tally.names, most))
            : NULL;
    diagnosis->arena.failed |= tally.names.failed || tally.times_ns.failed;
    rs_strings_free(&tally.names);
    RS_VEC_FREE(&tally.times_ns);
    return place;
}

/* A node's time in what a change takes away. A host's time is a loss only where a device waits for
 * a launch. */
static double loss_in(const struct rs_graph *graph, const struct rs_change *change, size_t index)
{
    const struct rs_node *node = &graph->nodes[index];
    unsigned uses = change->uses & RS_USE(LAUNCH) ? RS_USE(LAUNCH) : change->uses;
    bool has_waited = change->cuts >> node->edge & 1;
    double loss_ns = 0;

    RS_FOR_PORTIONS (graph, index, i) {
        loss_ns += uses >> graph->portions[i].use & 1 ? (double)graph->portions[i].ns : 0;
        has_waited |= uses == RS_USE(LAUNCH) && graph->portions[i].use == RS_USE_LAUNCH;
    }
    if (has_waited && node->before != RS_NO_NODE && node->after != RS_NO_NODE)
        loss_ns += (double)rs_max(
            rs_graph_end_ns(graph, node->after) - graph->nodes[node->before].end_ns, 0);
    return loss_ns;
}

static uint32_t largest(const double *values, size_t count)
{
    uint32_t most = 0;

    for (uint32_t i = 1; i < count; i++)
        most = values[i] > values[most] ? i : most;
    return most;
}

void rs_finding_locate(struct rs_diagnosis *diagnosis, struct rs_finding *finding)
{
    const struct rs_graph *graph = diagnosis->graph;
    size_t members = diagnosis->job->member_count;
    double *by_member_ns = RS_NEW(&diagnosis->arena, double, members), all_ns = 0,
           *by_period_ns = RS_NEW(&diagnosis->arena, double, graph->periods.count);

    finding->where = rs_finding_place(diagnosis, finding);
    if (diagnosis->arena.failed)
        return;
    for (size_t i = 0; i < graph->node_count; i++) {
        const struct rs_stretch *stretch = rs_node_stretch(graph, i);
        double loss_ns = stretch->period == RS_NO_BUCKET ? 0 : loss_in(graph, &finding->change, i);

        by_member_ns[stretch->member] += loss_ns;
        all_ns += loss_ns;
    }
    finding->worst = largest(by_member_ns, members);
    for (size_t i = graph->members[finding->worst].first_node;
         i < graph->members[finding->worst].end_node; i++)
        if (rs_node_stretch(graph, i)->period != RS_NO_BUCKET)
            by_period_ns[rs_node_stretch(graph, i)->period] += loss_in(graph, &finding->change, i);
    finding->worst_period = largest(by_period_ns, graph->periods.count);
    finding->is_on_worst = members > 2 && by_member_ns[finding->worst] > RS_STAYS * all_ns &&
                           finding->kind != RS_FINDING_BUBBLE &&
                           finding->kind != RS_FINDING_EXPOSED_COMM;
}
