/* analyze/replays.c: a replay does not say which graph it runs, but its kernels come in the order
 * of that graph's launches. So a graph fits if it has as many launches, and they agree with the
 * kernels: by name where launches state one, else by class. Of several that fit, the step's batch
 * and the replay's place in the step choose. */
#include "analyze/replays.h"

#include "base/tuples.h"
#include "model/steps.h"

struct graph {
    const struct rs_source_trace *trace;
    const struct rs_graph_node *nodes;
    size_t count;
    uint64_t operators, shapes; /* hashes */
};

/* One launch of a graph. */
struct replay {
    const struct rs_key *kernels; /* (launch, start, event) */
    size_t count;
    int64_t tokens; /* of its step, or 0 */
    int32_t place;  /* among its step's replays */
};

struct matching {
    struct rs_callers *callers;
    RS_VEC(struct graph) graphs;
    rs_keys by_size;          /* (nodes, 0, graph) */
    struct rs_tuples choices; /* (kernels, tokens, place): see `choose` */
};

static uint32_t operator_of(const struct rs_source_trace *trace, uint32_t launch)
{
    uint32_t op = trace->threads.parent[launch];

    return op != RS_NO_EVENT && trace->rank->events.kind[op] == RS_KIND_OP ? op : launch;
}

static uint64_t hash_text(uint64_t hash, const struct rs_rank *rank, uint32_t id)
{
    return rs_hash_int(hash, (int64_t)rs_hash_text(rs_strings_get(&rank->strings, id).data));
}

static void add_graphs(struct matching *matching, const struct rs_source_trace *trace)
{
    const struct rs_rank *rank = trace->rank;

    for (size_t i = 0; rank && i < rank->graph_nodes.count;) {
        struct graph graph = {trace, &rank->graph_nodes.items[i]};

        for (;
             i < rank->graph_nodes.count && rank->graph_nodes.items[i].graph == graph.nodes->graph;
             i++, graph.count++) {
            uint32_t op = operator_of(trace, rank->graph_nodes.items[i].event);

            graph.operators = hash_text(graph.operators, rank, rank->events.name[op]);
            graph.shapes =
                hash_text(graph.shapes, rank, rank->events.shapes ? rank->events.shapes[op] : 0);
        }
        if (RS_PUSH(&matching->graphs, graph))
            RS_PUSH(&matching->by_size,
                    (struct rs_key){(int64_t)graph.count, 0, (uint32_t)matching->graphs.count - 1});
    }
}

static bool agrees(const struct rs_callers *callers, const struct graph *graph, size_t position,
                   uint32_t kernel)
{
    const struct rs_rank *rank = callers->own.rank, *captured = graph->trace->rank;
    const struct rs_graph_node *node = &graph->nodes[position];
    uint32_t name = rank->events.name[kernel];

    if (node->kernel)
        return rs_bytes_equal(rs_strings_get(&captured->strings, node->kernel),
                              rs_strings_get(&rank->strings, name));

    const struct rs_named_class *ran = callers->own.kernels[name];
    const struct rs_named_class *asked =
        graph->trace->operators[captured->events.name[operator_of(graph->trace, node->event)]];
    if (!ran || !asked)
        return true;
    /* Matrix operators launch helpers of every class, but a plain product no norm or softmax. */
    if (asked->class == RS_CLASS_GEMM)
        return ran->class != RS_CLASS_NORM && ran->class != RS_CLASS_SOFTMAX &&
               ran->class != RS_CLASS_ATTENTION;
    return rs_class_is_matrix(asked->class) || !rs_class_is_matrix(ran->class);
}

static bool fits(const struct rs_callers *callers, const struct graph *graph,
                 const struct replay *replay)
{
    for (size_t i = 0; i < replay->count; i++)
        if (!agrees(callers, graph, i, replay->kernels[i].item))
            return false;
    return true;
}

/* Less is better. A batch is padded to the next size that has a graph. */
static int64_t distance(const struct graph *graph, const struct replay *replay)
{
    int64_t padding =
        replay->tokens && graph->nodes->tokens ? graph->nodes->tokens - replay->tokens : 0;

    return padding < 0 ? INT64_MAX : 2 * padding + (graph->nodes->place != replay->place);
}

/* Twice the graph's index, plus 3 if its shapes are certain and else 2; 1 if there is none. */
static int64_t choose(const struct matching *matching, const struct replay *replay)
{
    const struct graph *best = NULL;
    bool same_operators = true, same_shapes = true;

    for (size_t i = rs_keys_count_up_to(&matching->by_size, (int64_t)replay->count, 0);
         i-- > 0 && matching->by_size.items[i].major == (int64_t)replay->count;) {
        const struct graph *graph = &matching->graphs.items[matching->by_size.items[i].item];

        if ((best && distance(graph, replay) > distance(best, replay)) ||
            !fits(matching->callers, graph, replay))
            continue;
        if (!best || distance(graph, replay) < distance(best, replay)) {
            best = graph;
            same_operators = true;
            same_shapes = distance(graph, replay) != INT64_MAX;
        }
        same_operators = same_operators && graph->operators == best->operators;
        same_shapes = same_shapes && graph->shapes == best->shapes;
    }
    return best && same_operators ? 2 * (best - matching->graphs.items) + 2 + same_shapes : 1;
}

static void match(struct matching *matching, const struct replay *replay)
{
    struct rs_callers *callers = matching->callers;
    uint64_t names = 0;

    for (size_t i = 0; i < replay->count; i++)
        names = rs_hash_int(names, callers->own.rank->events.name[replay->kernels[i].item]);

    int64_t *choice =
        rs_tuples_at(&matching->choices, RS_TUPLE((int64_t)names, (int64_t)replay->count,
                                                  replay->tokens, replay->place));
    if (!*choice)
        *choice = choose(matching, replay);
    callers->has_unknown_graphs |= *choice == 1;
    for (size_t i = 0; *choice > 1 && i < replay->count; i++) {
        const struct graph *graph = &matching->graphs.items[*choice / 2 - 1];

        callers->replayed[replay->kernels[i].item] = (struct rs_replayed){
            graph->nodes[i].event + 1, graph->trace == &callers->capture, *choice % 2};
    }
}

/* Each graph's kernels, in the order of the launches' times. */
static void gather_kernels(const struct rs_rank *rank, bool *launches_graph, rs_keys *kernels)
{
    const struct rs_events *events = &rank->events;

    for (size_t i = 0; i < rank->graph_launches.count; i++)
        launches_graph[rank->graph_launches.items[i].event] = true;
    for (uint32_t i = 0; i < events->count; i++)
        if (events->kind[i] <= RS_KIND_COMM_KERNEL && events->launch[i] != RS_NO_EVENT &&
            launches_graph[events->launch[i]])
            RS_PUSH(kernels,
                    (struct rs_key){events->start_ns[events->launch[i]], events->start_ns[i], i});
    rs_keys_sort(kernels);
}

static void match_all(struct matching *matching, const rs_keys *kernels)
{
    const struct rs_rank *rank = matching->callers->own.rank;
    const struct rs_step *latest = NULL;
    struct replay replay = {.place = -1};

    for (size_t first = 0; first < kernels->count; first += replay.count) {
        const struct rs_step *step = rs_step_at(rank, kernels->items[first].major);

        replay = (struct replay){&kernels->items[first], 0, step ? step->batch.tokens : 0,
                                 step && step == latest ? replay.place + 1 : 0};
        while (first + replay.count < kernels->count &&
               replay.kernels[replay.count].major == replay.kernels->major)
            replay.count++;
        match(matching, &replay);
        latest = step;
    }
}

bool rs_replays_match(struct rs_callers *callers)
{
    const struct rs_rank *rank = callers->own.rank;

    if (rank->graph_launches.count == 0)
        return true;

    struct matching matching = {callers};
    bool *launches_graph = calloc(rank->events.count, sizeof *launches_graph);
    rs_keys kernels = {0};

    callers->replayed = calloc(rank->events.count, sizeof *callers->replayed);
    add_graphs(&matching, &callers->capture);
    add_graphs(&matching, &callers->own);
    rs_keys_sort(&matching.by_size);
    if (launches_graph && callers->replayed) {
        gather_kernels(rank, launches_graph, &kernels);
        match_all(&matching, &kernels);
    }

    bool succeeded = rs_tuples_free(&matching.choices) && launches_graph && callers->replayed &&
                     !kernels.failed && !matching.graphs.failed && !matching.by_size.failed;
    free(launches_graph);
    RS_VEC_FREE(&kernels);
    RS_VEC_FREE(&matching.graphs);
    RS_VEC_FREE(&matching.by_size);
    return succeeded;
}
