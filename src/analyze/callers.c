/* analyze/callers.c: ties work to operators, through launches and through captured graphs. */
#include "analyze/replays.h"

enum mark {
    HOLDS_MATRIX_COST = 1 << 0, /* an operator inside it has one */
    HOLDS_CLASSED = 1 << 1,     /* an operator inside it has a class */
    IS_WORK = 1 << 2,
    IS_IN_WORK = 1 << 3,
    LAUNCHES_GRAPH = 1 << 4,
    IS_WRAPPER = 1 << 5,
};

static bool has_matrix_cost(const struct rs_source_trace *trace, uint32_t event)
{
    uint32_t index = trace->cost_plus_one[event];

    return index && rs_class_is_matrix(trace->rank->costs.items[index - 1].class);
}

static enum rs_class class_of_operator(const struct rs_source_trace *trace, uint32_t event)
{
    const struct rs_events *events = &trace->rank->events;
    const struct rs_named_class *named =
        events->kind[event] == RS_KIND_OP ? trace->operators[events->name[event]] : NULL;

    return named ? named->class : RS_CLASS_OTHER;
}

static void mark_holders(struct rs_source_trace *trace, uint32_t event, uint8_t mark)
{
    for (event = trace->threads.parent[event];
         event != RS_NO_EVENT && !(trace->marks[event] & mark);
         event = trace->threads.parent[event])
        trace->marks[event] |= mark;
}

static bool open_trace(const struct rs_rank *rank, const struct rs_threads *threads,
                       struct rs_source_trace *trace)
{
    size_t names = rs_strings_limit(&rank->strings);

    *trace = (struct rs_source_trace){
        .rank = rank,
        .threads = threads ? *threads : (struct rs_threads){0},
        .borrows_threads = threads != NULL,
        .cost_plus_one = calloc(rank->events.count + 1, sizeof *trace->cost_plus_one),
        .marks = calloc(rank->events.count + 1, sizeof *trace->marks),
        .operators = calloc(names, sizeof *trace->operators),
        .kernels = calloc(names, sizeof *trace->kernels),
    };
    if ((!threads && !rs_threads_make(rank, &trace->threads)) || !trace->cost_plus_one ||
        !trace->marks || !trace->operators || !trace->kernels)
        return false;
    for (size_t i = 0; i < rank->named_classes.count; i++) {
        const struct rs_named_class *named = &rank->named_classes.items[i];

        (named->is_operator ? trace->operators : trace->kernels)[named->name] = named;
    }
    for (uint32_t i = 0; i < rank->costs.count; i++) {
        const struct rs_cost *cost = &rank->costs.items[i];

        trace->cost_plus_one[cost->event] = i + 1;
        if (rs_class_is_matrix(cost->class) && rank->events.kind[cost->event] == RS_KIND_OP)
            mark_holders(trace, cost->event, HOLDS_MATRIX_COST);
    }
    /* `linear`, `matmul` and `mm` nest, and the work is done once. */
    for (size_t i = 0; i < rank->costs.count; i++)
        if (trace->marks[rank->costs.items[i].event] & HOLDS_MATRIX_COST)
            trace->cost_plus_one[rank->costs.items[i].event] = 0;
    return true;
}

static void close_trace(struct rs_source_trace *trace)
{
    if (trace->rank && !trace->borrows_threads)
        rs_threads_free(&trace->threads);
    free(trace->cost_plus_one);
    free(trace->marks);
    free(trace->operators);
    free(trace->kernels);
}

/* RS_NO_EVENT if no operator is around it. */
static uint32_t enclosing_operator(const struct rs_source_trace *trace, uint32_t event)
{
    for (int level = 0; level < RS_NESTING_MAX; level++) {
        event = trace->threads.parent[event];
        if (event == RS_NO_EVENT || trace->rank->events.kind[event] == RS_KIND_OP)
            return event;
    }
    return RS_NO_EVENT;
}

/* Operators nest: `linear` calls `addmm`, which calls `copy_`. The one to count whole is the
 * outermost that has a class, or holds none that has; but of matrix operators the innermost. Those
 * around it are wrappers, which keep the time that is left. */
static void mark_host_work(struct rs_source_trace *trace, int64_t *inner_ns)
{
    const struct rs_rank *rank = trace->rank;

    for (uint32_t i = 0; i < rank->events.count; i++)
        if (class_of_operator(trace, i) != RS_CLASS_OTHER)
            mark_holders(trace, i, HOLDS_CLASSED);
    for (size_t track = 0; track < rank->tracks.count; track++) {
        const rs_keys *outer_first = &trace->threads.by_track[track].events.keys;

        for (size_t i = 0; i < outer_first->count; i++) {
            uint32_t event = outer_first->items[i].item, parent = trace->threads.parent[event];
            enum mark better_inside = class_of_operator(trace, event) == RS_CLASS_OTHER
                                          ? HOLDS_CLASSED
                                          : HOLDS_MATRIX_COST;

            if (parent != RS_NO_EVENT && trace->marks[parent] & (IS_WORK | IS_IN_WORK)) {
                trace->marks[event] |= IS_IN_WORK;
            } else if (rank->events.kind[event] == RS_KIND_OP) {
                uint32_t wrapper = enclosing_operator(trace, event);

                trace->marks[event] |= trace->marks[event] & better_inside ? IS_WRAPPER : IS_WORK;
                if (wrapper != RS_NO_EVENT)
                    inner_ns[wrapper] = rs_add(inner_ns[wrapper], rank->events.dur_ns[event]);
            }
        }
    }
}

bool rs_callers_make(const struct rs_rank *rank, const struct rs_threads *threads,
                     struct rs_callers *callers)
{
    *callers = (struct rs_callers){.on_host = !rs_rank_has_device_work(rank)};
    if (!open_trace(rank, threads, &callers->own) ||
        (rank->graph_capture && !open_trace(rank->graph_capture, NULL, &callers->capture)))
        return false;
    for (size_t i = 0; i < rank->graph_launches.count; i++)
        callers->own.marks[rank->graph_launches.items[i].event] |= LAUNCHES_GRAPH;
    if (callers->on_host) {
        callers->inner_ns = calloc(rank->events.count + 1, sizeof *callers->inner_ns);
        if (!callers->inner_ns)
            return false;
        mark_host_work(&callers->own, callers->inner_ns);
    }
    return rs_replays_match(callers);
}

void rs_callers_free(struct rs_callers *callers)
{
    close_trace(&callers->own);
    close_trace(&callers->capture);
    free(callers->replayed);
    free(callers->inner_ns);
}

bool rs_callers_is_work(const struct rs_callers *callers, uint32_t event)
{
    if (rs_callers_is_wrapper(callers, event))
        return rs_callers_work_ns(callers, event) > 0;
    return callers->on_host ? callers->own.marks[event] & IS_WORK
                            : rs_kind_is_device_work(callers->own.rank->events.kind[event]);
}

bool rs_callers_is_wrapper(const struct rs_callers *callers, uint32_t event)
{
    return callers->own.marks[event] & IS_WRAPPER;
}

int64_t rs_callers_work_ns(const struct rs_callers *callers, uint32_t work)
{
    int64_t dur_ns = callers->own.rank->events.dur_ns[work];

    return callers->on_host ? dur_ns - rs_max(callers->inner_ns[work], 0) : dur_ns;
}

struct rs_caller rs_caller_of(const struct rs_callers *callers, uint32_t work)
{
    const struct rs_source_trace *own = &callers->own;

    if (callers->on_host)
        return (struct rs_caller){own, work, work, RS_NO_EVENT, true};
    if (!callers->replayed || !callers->replayed[work].launch_plus_one)
        return (struct rs_caller){own, own->threads.parent[work],
                                  rs_threads_operator_of(&own->threads, work), RS_NO_EVENT, true};

    struct rs_replayed replayed = callers->replayed[work];
    const struct rs_source_trace *trace = replayed.is_in_capture ? &callers->capture : own;
    uint32_t launch = replayed.launch_plus_one - 1;
    return (struct rs_caller){trace, launch, rs_threads_operator_of(&trace->threads, launch),
                              own->rank->events.launch[work], replayed.has_shapes};
}

static bool is_graph_launch(const struct rs_callers *callers, struct rs_caller caller)
{
    return caller.replay == RS_NO_EVENT && caller.asker != RS_NO_EVENT &&
           callers->own.marks[caller.asker] & LAUNCHES_GRAPH;
}

struct rs_caller rs_caller_with_cost(const struct rs_callers *callers, uint32_t work)
{
    struct rs_caller caller = rs_caller_of(callers, work);
    const struct rs_source_trace *trace = caller.trace;
    enum rs_class class = class_of_operator(trace, caller.op);

    /* An operator around a graph's launch says nothing of the graph's kernels. */
    if (callers->own.rank->events.shapes[work] ||
        trace->rank->events.kind[caller.op] != RS_KIND_OP || is_graph_launch(callers, caller))
        return (struct rs_caller){&callers->own,
                                  callers->on_host ? work : callers->own.threads.parent[work], work,
                                  RS_NO_EVENT, true};
    if (trace->cost_plus_one[caller.op] || (class != RS_CLASS_OTHER && !rs_class_is_matrix(class)))
        return caller;

    uint32_t outer = caller.op;
    for (int level = 0; outer != RS_NO_EVENT && level < RS_NESTING_MAX &&
                        !(trace->marks[outer] & HOLDS_MATRIX_COST);
         level++, outer = trace->threads.parent[outer]) {
        if (has_matrix_cost(trace, outer)) {
            caller.op = outer;
            break;
        }
    }
    return caller;
}

const struct rs_frame *rs_caller_frame(struct rs_caller caller)
{
    const struct rs_events *events = &caller.trace->rank->events;

    return caller.asker == RS_NO_EVENT
               ? NULL
               : rs_frame_at(caller.trace->rank, events->track[caller.asker],
                             events->start_ns[caller.asker]);
}

enum rs_class rs_callers_class(const struct rs_callers *callers, struct rs_caller caller,
                               uint32_t work)
{
    const struct rs_events *events = &callers->own.rank->events;
    const struct rs_named_class *kernel = callers->own.kernels[events->name[work]];
    const struct rs_cost *cost = rs_caller_cost(caller);
    enum rs_class asked = cost ? cost->class : class_of_operator(caller.trace, caller.op);

    if (events->kind[work] == RS_KIND_COMM_KERNEL)
        return RS_CLASS_COMM;
    if (rs_callers_is_wrapper(callers, work))
        return RS_CLASS_OTHER;
    /* A matrix operator includes the kernels and memsets that lay out its operands. */
    if (rs_class_is_matrix(asked))
        return asked;
    if (events->kind[work] == RS_KIND_COPY || events->kind[work] == RS_KIND_MEMSET)
        return RS_CLASS_COPY;
    if (!cost && kernel && (asked == RS_CLASS_OTHER || rs_class_is_matrix(kernel->class)))
        return kernel->class;
    return asked;
}
