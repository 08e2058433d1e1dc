/* graph/orders.c: each stage takes its passes in the schedule's order, as soon as their input is
 * in. */
#include "graph/orders.h"

const char *const rs_order_names[RS_ORDERS + 1] = {"gpipe", "1f1b", "zero-bubble", "interleaved"};

enum rs_order rs_order_named(const char *name)
{
    enum rs_order order = 0;

    while (order < RS_ORDERS && strcmp(rs_order_names[order], name) != 0)
        order++;
    return order;
}

struct stage {
    uint32_t done[RS_ACTION_WEIGHT + 1];
    double free_ns;
};

struct running {
    const struct rs_line *line;
    struct rs_plan plan;
    uint32_t chunks; /* that the plan keeps apart */
    struct stage *stages;
    double *ends_ns; /* by direction, virtual stage and microbatch; 0 until then */
};

/* The forward passes that a stage makes beyond its backward ones before it alternates. */
static uint32_t lead_of(const struct running *running, uint32_t stage)
{
    uint32_t later = running->line->stages - 1 - stage;

    if (running->plan.order == RS_ORDER_GPIPE)
        return UINT32_MAX;
    return running->plan.order == RS_ORDER_INTERLEAVED
               ? 2 * later + (running->chunks - 1) * running->line->stages
               : later;
}

/* Zero-bubble is ZB-H1, in which stage s stays s weight passes behind. */
static enum rs_action next_action(const struct running *running, uint32_t stage)
{
    const uint32_t *done = running->stages[stage].done;
    uint32_t all = running->plan.microbatches * running->chunks;
    uint32_t backward = done[RS_ACTION_BACKWARD], put_off = backward - done[RS_ACTION_WEIGHT];

    if (running->plan.order == RS_ORDER_ZERO_BUBBLE && put_off > (backward < all ? stage : 0))
        return RS_ACTION_WEIGHT;
    if (done[RS_ACTION_FORWARD] < all &&
        done[RS_ACTION_FORWARD] - backward <= lead_of(running, stage))
        return RS_ACTION_FORWARD;
    return backward < all ? RS_ACTION_BACKWARD : RS_ACTION_NONE;
}

static double length_ns(const struct running *running, struct rs_pass pass, uint32_t chunk)
{
    const struct rs_line *line = running->line;
    bool is_split = running->plan.order == RS_ORDER_ZERO_BUBBLE;
    double sum_ns = 0;

    for (uint32_t i = 0; i < line->chunks; i++) {
        struct rs_microbatch times =
            line->times[(i * line->stages + pass.member) * line->microbatches +
                        pass.microbatch % line->microbatches];

        if (running->chunks == 1 || i == chunk)
            sum_ns += pass.action == RS_ACTION_FORWARD ? times.forward_ns
                      : pass.action == RS_ACTION_WEIGHT
                          ? times.weight_ns
                          : times.backward_ns + (is_split ? 0 : times.weight_ns);
    }
    return fmax(sum_ns, 1);
}

/* False if the stage has finished, or its input is still to come. */
static bool take_pass(struct running *running, uint32_t index, struct rs_line_visitor visitor)
{
    struct stage *stage = &running->stages[index];
    struct rs_pass pass = {stage->free_ns, .member = index, .action = next_action(running, index)};

    if (pass.action == RS_ACTION_NONE)
        return false;

    /* Microbatches go through a stage's chunks in groups of as many as there are stages. */
    uint32_t stages = running->line->stages, chunks = running->chunks,
             number = stage->done[pass.action];
    bool is_forward = pass.action == RS_ACTION_FORWARD;
    uint32_t chunk = is_forward ? number / stages % chunks : chunks - 1 - number / stages % chunks;
    uint32_t place = chunk * stages + index, source = is_forward ? place - 1 : place + 1;
    double *ends_ns =
        running->ends_ns + (size_t)is_forward * stages * chunks * running->plan.microbatches;

    pass.microbatch = number / (stages * chunks) * stages + number % stages;
    if (pass.action != RS_ACTION_WEIGHT && source < stages * chunks) {
        double sent_ns = ends_ns[source * running->plan.microbatches + pass.microbatch];
        double transfer_ns = running->line->transfer_ns[index];

        if (sent_ns == 0)
            return false;
        pass.start_ns = fmax(sent_ns + transfer_ns,
                             stage->free_ns + (running->line->receives_ahead ? 0 : transfer_ns));
    }
    stage->free_ns = pass.end_ns = pass.start_ns + length_ns(running, pass, chunk);
    stage->done[pass.action]++;
    if (pass.action != RS_ACTION_WEIGHT)
        ends_ns[place * running->plan.microbatches + pass.microbatch] = pass.end_ns;
    if (visitor.visit)
        visitor.visit(visitor.context, pass);
    return true;
}

double rs_line_run(const struct rs_line *line, struct rs_plan plan, struct rs_line_visitor visitor)
{
    struct running running = {
        line, plan, plan.order == RS_ORDER_INTERLEAVED ? line->chunks : 1,
        calloc(line->stages, sizeof *running.stages),
        calloc((size_t)2 * line->stages * line->chunks * plan.microbatches, sizeof(double))};
    double end_ns = NAN;

    for (bool has_moved = running.stages && running.ends_ns; has_moved;) {
        has_moved = false;
        for (uint32_t i = 0; i < line->stages; i++) {
            while (take_pass(&running, i, visitor))
                has_moved = true;
            end_ns = fmax(end_ns, running.stages[i].free_ns);
        }
    }
    free(running.stages);
    free(running.ends_ns);
    return end_ns;
}
