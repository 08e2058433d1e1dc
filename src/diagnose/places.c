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

const char *rs_finding_place(struct rs_diagnosis *diagnosis, const struct rs_finding *finding)
{
    const struct rs_graph *graph = diagnosis->graph;
    const struct rs_change *change = &finding->change;
    struct tally tally = {graph, change->uses};
    double all_ns = 0;
    uint32_t most = 0;

    if (change->cuts & 1u << RS_EDGE_SYNC)
        count_syncs(&tally);
    if (change->uses)
        rs_path_of_job(graph, (struct rs_path_visitor){count_segment, &tally});
    for (size_t i = 0; i < change->adjustments.count; i++) {
        struct rs_adjustment adjustment = change->adjustments.items[i];
        const struct rs_portion *portion = &graph->portions[adjustment.portion];

        count(&tally, portion->label,
              (double)portion->ns *
                  (adjustment.factor < 0 ? -adjustment.factor : 1 - adjustment.factor));
    }
    for (uint32_t id = 0; id < tally.times_ns.count; id++) {
        all_ns += tally.times_ns.items[id];
        most = id > 0 && (most == 0 || tally.times_ns.items[id] > tally.times_ns.items[most])
                   ? id
                   : most;
    }

    const char *place = most > 0 && 4 * tally.times_ns.items[most] >= all_ns
                            ? rs_arena_copy(&diagnosis->arena, rs_strings_get(&tally.names, most))
                            : NULL;
    diagnosis->arena.failed |= tally.names.failed || tally.times_ns.failed;
    rs_strings_free(&tally.names);
    RS_VEC_FREE(&tally.times_ns);
    return place;
}
