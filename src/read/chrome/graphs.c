/* read/chrome/graphs.c: the launches that were captured into graphs, and the calls that replay. */
#include "read/chrome/part.h"

enum meaning {
    UNJUDGED,
    PLAIN,
    BEGINS_CAPTURE,
    ENDS_CAPTURE,
    LAUNCHES_KERNEL,
    LAUNCHES_GRAPH,
    NAMES_CAPTURE /* vLLM's range `capture_32_FULL`, around the graphs for one size of batch */
};

static enum meaning meaning_of(struct rs_bytes name)
{
    if (rs_bytes_starts(name, "capture_") && rs_is_digit(name.data[strlen("capture_")]))
        return NAMES_CAPTURE;
    if (rs_bytes_contains(name, "StreamBeginCapture"))
        return BEGINS_CAPTURE;
    if (rs_bytes_contains(name, "StreamEndCapture"))
        return ENDS_CAPTURE;
    if (rs_bytes_contains(name, "GraphLaunch"))
        return LAUNCHES_GRAPH;
    return rs_bytes_contains(name, "Launch") && rs_bytes_contains(name, "Kernel") ? LAUNCHES_KERNEL
                                                                                  : PLAIN;
}

/* Gathers (start, meaning, event) of what has a meaning, if anything was captured. */
static void gather(struct rs_rank *rank, uint8_t *meanings, rs_keys *calls)
{
    const struct rs_events *events = &rank->events;
    bool captures = false;

    for (uint32_t i = 0; i < events->count; i++) {
        uint8_t *meaning = &meanings[events->name[i]];

        if (events->kind[i] != RS_KIND_API && events->kind[i] != RS_KIND_ANNOTATION)
            continue;
        if (*meaning == UNJUDGED)
            *meaning = (uint8_t)meaning_of(rs_strings_get(&rank->strings, events->name[i]));
        if (*meaning == LAUNCHES_GRAPH)
            RS_PUSH(&rank->graph_launches, (struct rs_graph_launch){i});
        captures |= *meaning == BEGINS_CAPTURE;
    }
    for (uint32_t i = 0; captures && i < events->count; i++) {
        enum meaning meaning = meanings[events->name[i]];

        if (meaning > PLAIN &&
            events->kind[i] == (meaning == NAMES_CAPTURE ? RS_KIND_ANNOTATION : RS_KIND_API))
            RS_PUSH(calls, (struct rs_key){events->start_ns[i], meaning, i});
    }
    rs_keys_sort(calls);
}

static int32_t tokens_of(const struct rs_rank *rank, uint32_t range)
{
    struct rs_bytes rest =
        rs_bytes_after(rs_strings_get(&rank->strings, rank->events.name[range]), "_");

    return (int32_t)rs_max(rs_chrome_small(rs_take_int(&rest)), 0);
}

/* `has_run` marks the launches whose kernels are in the trace: their stream was not capturing. */
static void add_nodes(struct rs_chrome_part *part, const rs_keys *calls, const bool *has_run)
{
    struct rs_rank *rank = part->rank;
    struct rs_graph_node node = {.graph = RS_NO_EVENT};
    uint32_t range = RS_NO_EVENT;
    int32_t graphs_in_range = 0;

    for (size_t i = 0; i < calls->count; i++) {
        struct rs_key call = calls->items[i];

        if (call.minor == NAMES_CAPTURE) {
            range = call.item;
            graphs_in_range = 0;
        } else if (call.minor == BEGINS_CAPTURE) {
            bool is_named =
                range != RS_NO_EVENT && call.major <= rs_events_end_ns(&rank->events, range);

            node = (struct rs_graph_node){.graph = call.item,
                                          .tokens = is_named ? tokens_of(rank, range) : 0,
                                          .place = is_named ? graphs_in_range++ : RS_NONE};
        } else if (call.minor == ENDS_CAPTURE) {
            node.graph = RS_NO_EVENT;
        } else if (call.minor == LAUNCHES_KERNEL && node.graph != RS_NO_EVENT &&
                   !has_run[call.item]) {
            const struct rs_key *kernel =
                rs_keys_last_up_to(&part->launched_kernels, call.item, INT64_MAX);

            node.event = call.item;
            node.kernel = kernel ? kernel->item : 0;
            RS_PUSH(&rank->graph_nodes, node);
        }
    }
}

void rs_chrome_find_graphs(struct rs_chrome_part *part)
{
    struct rs_rank *rank = part->rank;
    const struct rs_events *events = &rank->events;
    uint8_t *meanings = calloc(rs_strings_limit(&rank->strings), sizeof *meanings);
    bool *has_run = calloc(events->count + 1, sizeof *has_run);
    rs_keys calls = {0};

    if (meanings && has_run) {
        gather(rank, meanings, &calls);
        for (size_t i = 0; calls.count > 0 && i < events->count; i++)
            if (events->launch[i] != RS_NO_EVENT)
                has_run[events->launch[i]] = true;
        add_nodes(part, &calls, has_run);
    }
    rank->failed |= !meanings || !has_run || calls.failed || part->launched_kernels.failed;
    free(meanings);
    free(has_run);
    RS_VEC_FREE(&calls);
}
