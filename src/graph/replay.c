/* graph/replay.c: scenarios, and their replay. */
#include "graph/replay.h"

#include "base/parallel.h"

void rs_change_stretch(struct rs_change *change, const struct rs_graph *graph, size_t stretch,
                       unsigned uses, double factor)
{
    const uint32_t *nodes = rs_bucket_items(&graph->by_stretch, stretch);

    for (size_t i = 0; factor != 1 && i < rs_bucket_size(&graph->by_stretch, stretch); i++)
        RS_FOR_PORTIONS (graph, nodes[i], portion)
            if (uses >> graph->portions[portion].use & 1)
                RS_PUSH(&change->adjustments, (struct rs_adjustment){portion, (float)factor});
}

void rs_scenario_reset(struct rs_scenario *scenario)
{
    for (size_t i = 0; i < scenario->graph->portion_count; i++)
        scenario->factors[i] = 1;
    for (enum rs_use use = 0; use < RS_USES; use++)
        scenario->by_use[use] = use != RS_USE_HELD && use != RS_USE_UNLOGGED;
    scenario->cuts = 0;
}

struct rs_scenario rs_scenario_make(const struct rs_graph *graph, struct rs_arena *arena)
{
    struct rs_scenario scenario = {graph, RS_NEW(arena, float, graph->portion_count)};

    if (scenario.factors)
        rs_scenario_reset(&scenario);
    return scenario;
}

void rs_scenario_copy(struct rs_scenario *to, const struct rs_scenario *from)
{
    memcpy(to->factors, from->factors, from->graph->portion_count * sizeof *to->factors);
    memcpy(to->by_use, from->by_use, sizeof to->by_use);
    to->cuts = from->cuts;
}

void rs_scenario_apply(struct rs_scenario *scenario, const struct rs_change *change)
{
    for (enum rs_use use = 0; use < RS_USES; use++)
        scenario->by_use[use] *= change->uses >> use & 1 ? change->factor : 1;
    scenario->cuts |= change->cuts;
    for (size_t i = 0; i < change->adjustments.count; i++) {
        struct rs_adjustment adjustment = change->adjustments.items[i];
        float *factor = &scenario->factors[adjustment.portion];

        *factor = adjustment.factor < 0 ? fmaxf(*factor + adjustment.factor, 0)
                                        : *factor * adjustment.factor;
    }
}

double rs_scenario_stretch_ns(const struct rs_scenario *scenario, size_t stretch, unsigned uses)
{
    const struct rs_graph *graph = scenario->graph;
    const uint32_t *nodes = rs_bucket_items(&graph->by_stretch, stretch);
    double sum_ns = 0;

    for (size_t i = 0; i < rs_bucket_size(&graph->by_stretch, stretch); i++)
        RS_FOR_PORTIONS (graph, nodes[i], portion)
            if (uses >> graph->portions[portion].use & 1)
                sum_ns += rs_scenario_portion_ns(scenario, portion);
    return sum_ns;
}

struct rs_replayer rs_replayer_make(const struct rs_graph *graph, struct rs_arena *arena)
{
    struct rs_replayer replayer = {graph};

    arena->failed |= !rs_program_compile(graph, &replayer.program);
    replayer.trial = rs_scenario_make(graph, arena);
    replayer.slots = RS_NEW(arena, double, replayer.program.slot_count);
    replayer.lengths_ns =
        RS_NEW(arena, double, graph->node_count + replayer.program.constants.count);
    if (!arena->failed)
        memcpy(replayer.lengths_ns + graph->node_count, replayer.program.constants.items,
               replayer.program.constants.count * sizeof *replayer.lengths_ns);
    return replayer;
}

void rs_replayer_free(struct rs_replayer *replayer)
{
    rs_program_free(&replayer->program);
}

static void measure_nodes(struct rs_replayer *replayer, const struct rs_scenario *scenario)
{
    const struct rs_graph *graph = replayer->graph;

    for (size_t node = 0; node < graph->node_count; node++) {
        double length_ns = 0;

        RS_FOR_PORTIONS (graph, node, portion)
            length_ns += rs_scenario_portion_ns(scenario, portion);
        replayer->lengths_ns[node] = length_ns;
    }
}

static inline double later(double a, double b)
{
    return a > b ? a : b;
}

static void keep_up_with_hosts(struct rs_replayer *replayer)
{
    const struct rs_graph *graph = replayer->graph;

    for (size_t i = 0; i < graph->head_starts.count; i++) {
        struct rs_head_start host = graph->head_starts.items[i];
        double *span_ns = &replayer->slots[replayer->program.ends.items[host.span]];
        double host_ns = replayer->lengths_ns[host.first_node] * host.first_share;

        for (size_t node = host.first_node + 1; node < host.end_node; node++)
            host_ns += replayer->lengths_ns[node];
        *span_ns = later(*span_ns, host_ns);
    }
}

double rs_replay_nodes(struct rs_replayer *replayer, const struct rs_scenario *scenario,
                       double *ends_ns)
{
    const struct rs_program *program = &replayer->program;
    size_t node_count = replayer->graph->node_count;
    double *slots = replayer->slots, time_ns = 0;

    measure_nodes(replayer, scenario);
    for (size_t i = 0; ends_ns && i < node_count; i++)
        ends_ns[i] = NAN;
    for (size_t i = 0; i < program->instructions.count; i++) {
        struct rs_instruction step = program->instructions.items[i];
        uint32_t after = scenario->cuts >> step.edge & 1 ? step.before : step.after;

        slots[step.to] =
            later(slots[step.before], slots[after]) + replayer->lengths_ns[step.length];
        if (ends_ns && step.length < node_count)
            ends_ns[step.length] = slots[step.to];
    }
    keep_up_with_hosts(replayer);
    for (size_t i = 0; i < program->ends.count; i++)
        time_ns += later(slots[program->ends.items[i]], 0);
    return time_ns;
}

double rs_replay(struct rs_replayer *replayer, const struct rs_scenario *from,
                 const struct rs_change *change)
{
    if (from && !change)
        return rs_replay_nodes(replayer, from, NULL);
    if (from)
        rs_scenario_copy(&replayer->trial, from);
    else
        rs_scenario_reset(&replayer->trial);
    if (change)
        rs_scenario_apply(&replayer->trial, change);
    return rs_replay_nodes(replayer, &replayer->trial, NULL);
}

static double recorded_length_ns(const struct rs_replayer *replayer, size_t node)
{
    double length_ns = 0;

    RS_FOR_PORTIONS (replayer->graph, node, portion)
        length_ns += rs_scenario_portion_ns(&replayer->trial, portion);
    return length_ns;
}

enum {
    BATCH = 8, /* of replays, so that the compiler makes vectors of it */
    /* Fewer are done sooner than a thread starts. */
    INSTRUCTIONS_A_THREAD = 20000
};

/* Each thread takes `width` of the replays, in slots of its own. */
struct mixing {
    const struct rs_replayer *replayer;
    const uint64_t *masks;
    const bool *is_mixed; /* by length */
    size_t count, width;
    double *slots, *times_ns;
};

static void replay_some(void *context, size_t task, size_t worker)
{
    const struct mixing *mixing = context;
    const struct rs_replayer *replayer = mixing->replayer;
    const struct rs_program *program = &replayer->program;
    size_t width = mixing->width, skipped = task * width;
    double *slots = mixing->slots + program->slot_count * skipped;
    uint64_t own = width < RS_REPLAYS_AT_ONCE ? ((uint64_t)1 << width) - 1 : UINT64_MAX;

    (void)worker;
    for (size_t i = 0; i < program->instructions.count; i++) {
        struct rs_instruction step = program->instructions.items[i];
        const double *before = slots + step.before * width, *after = slots + step.after * width;
        double *to = slots + step.to * width, length_ns = replayer->lengths_ns[step.length];

        for (size_t first = 0; first < width; first += BATCH) {
            double ends_ns[BATCH];

            for (size_t j = 0; j < BATCH; j++)
                ends_ns[j] = later(before[first + j], after[first + j]) + length_ns;
            memcpy(to + first, ends_ns, sizeof ends_ns);
        }
        if (!mixing->is_mixed[step.length])
            continue;

        uint64_t mask =
            mixing->masks[rs_node_stretch(replayer->graph, step.length)->member] >> skipped & own;
        double more_ns = mask ? recorded_length_ns(replayer, step.length) - length_ns : 0;
        for (; mask; mask &= mask - 1)
            to[__builtin_ctzll(mask)] += more_ns;
    }
    for (size_t j = 0; j < width && skipped + j < mixing->count; j++) {
        mixing->times_ns[skipped + j] = 0;
        for (size_t i = 0; i < program->ends.count; i++)
            mixing->times_ns[skipped + j] += later(slots[program->ends.items[i] * width + j], 0);
    }
}

bool rs_replay_mixed(struct rs_replayer *replayer, const struct rs_scenario *scenario,
                     const uint64_t *masks, size_t count, double *times_ns)
{
    const struct rs_graph *graph = replayer->graph;
    const struct rs_program *program = &replayer->program;
    size_t workers = program->instructions.count < INSTRUCTIONS_A_THREAD ? 1 : graph->job->workers;
    size_t width = ((count + BATCH - 1) / BATCH + workers - 1) / workers * BATCH;
    size_t tasks = (count + width - 1) / width;
    double *slots = calloc(program->slot_count * width * tasks + 1, sizeof *slots);
    bool *is_mixed = calloc(graph->node_count + program->constants.count, sizeof *is_mixed);
    bool succeeded = slots && is_mixed;

    rs_scenario_reset(&replayer->trial);
    measure_nodes(replayer, scenario);
    for (size_t i = 0; succeeded && i < graph->job->member_count; i++)
        memset(is_mixed + graph->members[i].first_node, masks[i] != 0,
               graph->members[i].end_node - graph->members[i].first_node);
    if (succeeded)
        rs_parallel_run(&(struct rs_parallel){
            tasks, workers, replay_some, NULL,
            &(struct mixing){replayer, masks, is_mixed, count, width, slots, times_ns}});
    free(slots);
    free(is_mixed);
    return succeeded;
}
