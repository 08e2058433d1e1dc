/* graph/head_starts.c: finds the hosts that are ahead of their devices as a span begins. */
#include "graph/linking.h"
#include "graph/program.h"

/* The member's first driver node that ends after that time. */
static uint32_t driver_after(const struct rs_graph *graph, size_t member, int64_t time_ns)
{
    uint32_t low = graph->members[member].first_node, high = graph->members[member].end_driver;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (graph->nodes[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Only the lead that it still has at the end counts, so the recorded span is never too short. */
static void add(struct rs_graph *graph, size_t member, uint32_t span,
                const struct rs_member_step *first, const struct rs_member_step *last)
{
    struct rs_span whole = graph->spans.items[span];
    int64_t lead_ns = rs_min(first->begin_ns - first->mark_ns, whole.end_ns - last->reached_ns);
    int64_t from_ns = whole.begin_ns - lead_ns;
    uint32_t node = driver_after(graph, member, from_ns),
             end = driver_after(graph, member, last->reached_ns);

    if (lead_ns <= 0 || node >= end)
        return;

    int64_t end_ns = graph->nodes[node].end_ns;
    int64_t start_ns = rs_min(rs_graph_end_ns(graph, graph->nodes[node].before), from_ns);
    RS_PUSH(&graph->head_starts,
            (struct rs_head_start){span, node, end,
                                   (float)(end_ns - from_ns) / (float)(end_ns - start_ns)});
}

void rs_graph_find_head_starts(struct rs_graph *graph)
{
    for (size_t i = 0; graph->job->has_steps && i < graph->job->member_count; i++) {
        const struct rs_member *member = &graph->job->members[i];
        const uint32_t *ends = graph->members[i].step_ends;

        for (size_t first = 0, end = 1;
             member->shows & RS_SHOWS_LAUNCHES && first < member->step_count; first = end++) {
            uint32_t span = rs_graph_span_of(graph, ends[first]);

            while (end < member->step_count && rs_graph_span_of(graph, ends[end]) == span)
                end++;
            if (span != RS_NO_BUCKET)
                add(graph, i, span, &member->steps[first], &member->steps[end - 1]);
        }
    }
    graph->arena.failed |= graph->head_starts.failed;
}
