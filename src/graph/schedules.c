/* graph/schedules.c: measures each pass without its waiting, and runs every step of every replica
 * under the recorded schedule and under the new one. Only their difference counts, so all that
 * lies outside the passes stays as it is. */
#include "graph/orders.h"

#include "base/sort.h"

struct study {
    const struct rs_graph *graph;
    const struct rs_scenario *scenario;
    struct rs_arena scratch;
    struct rs_plan recorded;
    struct rs_line line;
    double *pass_ns;     /* by stretch */
    double *transfer_ns; /* by member: the mean of what it receives */
    rs_keys passes;      /* (period and replica, member, stretch) */
    uint32_t *member_of_stage, period;
    struct rs_rescheduled *result;
};

static bool is_pipeline_call(const struct rs_job_model *job, const struct rs_call *call)
{
    return call->channel != RS_NO_BUCKET && job->channels[call->channel].type != RS_CHANNEL_GROUP &&
           job->channels[call->channel].kind == RS_GROUP_PIPELINE;
}

/* Takes the transfers out of `alone`. A batch's is shared among its calls. */
static void measure_transfers(struct study *study, struct rs_scenario *alone)
{
    const struct rs_graph *graph = study->graph;

    for (size_t i = 0; i < graph->job->member_count; i++) {
        const struct rs_member *member = &graph->job->members[i];
        double sum_ns = 0, count = 0;

        for (size_t j = member->first_call; j < member->first_call + member->call_count; j++) {
            const struct rs_call *call = &graph->job->calls[j];
            size_t portion = (size_t)(rs_graph_transfer(graph, j) - graph->portions);

            if (!is_pipeline_call(graph->job, call))
                continue;
            if (call->op != RS_OP_SEND && call->transfer_ns != RS_UNKNOWN) {
                sum_ns += (double)call->transfer_ns * alone->factors[portion] *
                          alone->by_use[RS_USE_TRANSFER];
                count++;
            }
            alone->factors[portion] = 0;
        }
        study->transfer_ns[i] = count > 0 ? sum_ns / count : 0;
    }
}

/* When a stretch's work begins and ends in a replay; NaN if it has none. */
static void find_extent(const struct rs_replayer *replayer, const double *ends_ns, size_t stretch,
                        double *first_ns, double *last_ns)
{
    const struct rs_graph *graph = replayer->graph;

    *first_ns = *last_ns = NAN;
    for (size_t i = 0; i < rs_bucket_size(&graph->by_stretch, stretch); i++) {
        uint32_t node = rs_bucket_items(&graph->by_stretch, stretch)[i];

        RS_FOR_PORTIONS (graph, node, portion) {
            if (RS_WORK >> graph->portions[portion].use & 1) {
                *first_ns = fmin(*first_ns, ends_ns[node] - replayer->lengths_ns[node]);
                *last_ns = fmax(*last_ns, ends_ns[node]);
            }
        }
    }
}

/* With no stage waiting for another, a pass lasts from the end of the one before to its own.
 * Returns the job's time then. */
static double measure_passes(struct study *study, struct rs_replayer *replayer)
{
    const struct rs_graph *graph = study->graph;
    struct rs_scenario alone = rs_scenario_make(graph, &study->scratch);
    double *ends_ns = RS_NEW(&study->scratch, double, graph->node_count), before_ns = NAN;

    if (study->scratch.failed)
        return 0;
    rs_scenario_copy(&alone, study->scenario);
    alone.cuts |= 1u << RS_EDGE_PIPELINE;
    measure_transfers(study, &alone);

    double time_ns = rs_replay_nodes(replayer, &alone, ends_ns);
    for (uint32_t i = 0; i < graph->stretch_count; i++) {
        const struct rs_stretch *stretch = &graph->stretches[i];
        const struct rs_member *member = &graph->job->members[stretch->member];
        double first_ns, last_ns = NAN;

        if (stretch->action != RS_ACTION_NONE && stretch->period != RS_NO_BUCKET &&
            member->stage != RS_NONE) {
            find_extent(replayer, ends_ns, i, &first_ns, &last_ns);
            /* Before the job's time begins, it may wait for a rank whose capture starts late. */
            study->pass_ns[i] = fmax(last_ns - fmax(isnan(before_ns) ? first_ns : before_ns, 0),
                                     fmin(rs_scenario_stretch_ns(study->scenario, i, RS_WORK),
                                          fmax(last_ns - first_ns, 0)));
            RS_PUSH(&study->passes,
                    (struct rs_key){(int64_t)stretch->period << 32 | (member->replica + 1),
                                    stretch->member, i});
        }
        before_ns = last_ns;
    }
    rs_keys_sort(&study->passes);
    return time_ns;
}

/* The gradient of a product's weights costs as much as that of its input. */
static double weight_share(struct study *study, size_t stretch)
{
    const struct rs_graph *graph = study->graph;
    double product_ns = 0;

    for (size_t i = 0; i < rs_bucket_size(&graph->by_stretch, stretch); i++)
        RS_FOR_PORTIONS (graph, rs_bucket_items(&graph->by_stretch, stretch)[i], portion)
            if (RS_WORK >> graph->portions[portion].use & 1 &&
                graph->labels[graph->portions[portion].label].is_product)
                product_ns += rs_scenario_portion_ns(study->scenario, portion);
    study->result->guesses_weights |= product_ns == 0;
    return product_ns > 0 ? fmin(product_ns / study->pass_ns[stretch], 1) / 2 : 0.5;
}

/* False if the member does not have each of its passes once. */
static bool take_member(struct study *study, const struct rs_key *passes, size_t count,
                        uint32_t stage)
{
    struct rs_line *line = &study->line;
    uint32_t seen[RS_ACTION_WEIGHT + 1] = {0}, all = line->chunks * line->microbatches;
    bool is_split = study->recorded.order == RS_ORDER_ZERO_BUBBLE;

    for (size_t i = 0; i < count; i++) {
        enum rs_action action = study->graph->stretches[passes[i].item].action;
        bool is_both = action == RS_ACTION_OVERLAPPED;
        uint32_t number = seen[is_both ? RS_ACTION_FORWARD : action]++;
        uint32_t turn = number / line->stages % line->chunks;
        uint32_t chunk = action == RS_ACTION_FORWARD ? turn : line->chunks - 1 - turn;
        uint32_t microbatch =
            number / (line->stages * line->chunks) * line->stages + number % line->stages;
        double ns = study->pass_ns[passes[i].item];

        if (microbatch >= line->microbatches)
            return false;

        /* A last stage's two passes may show as one. A third of the usual pair is forward. */
        struct rs_microbatch *times =
            &line->times[(chunk * line->stages + stage) * line->microbatches + microbatch];
        seen[RS_ACTION_BACKWARD] += is_both;
        if (action == RS_ACTION_FORWARD || is_both)
            times->forward_ns = is_both ? ns / 3 : ns;
        if (action == RS_ACTION_WEIGHT)
            times->weight_ns = ns;
        if (action != RS_ACTION_BACKWARD && !is_both)
            continue;
        ns -= is_both ? ns / 3 : 0;
        times->backward_ns = is_split ? ns : ns * (1 - weight_share(study, passes[i].item));
        times->weight_ns = is_split ? times->weight_ns : ns - times->backward_ns;
    }
    return seen[RS_ACTION_FORWARD] == all && seen[RS_ACTION_BACKWARD] == all;
}

/* Of the members that share a stage of a replica, and so keep in step, the first stands for all. */
static bool take_line(struct study *study, size_t first, size_t end)
{
    const struct rs_key *passes = study->passes.items;
    uint32_t stages = 0;

    memset(study->member_of_stage, 0xFF, study->line.stages * sizeof *study->member_of_stage);
    for (size_t next; first < end; first = next) {
        uint32_t member = (uint32_t)passes[first].minor,
                 stage = (uint32_t)study->graph->job->members[member].stage;

        next = rs_keys_count_up_to(&study->passes, passes[first].major, member);
        if (study->member_of_stage[stage] != RS_NO_BUCKET ||
            !take_member(study, passes + first, next - first, stage))
            continue;
        study->member_of_stage[stage] = member;
        study->line.transfer_ns[stage] = study->transfer_ns[member];
        stages++;
    }
    return stages == study->line.stages;
}

static void keep_pass(void *context, struct rs_pass pass)
{
    struct study *study = context;

    pass.member = study->member_of_stage[pass.member];
    pass.period = study->period;
    RS_PUSH(&study->result->passes, pass);
}

/* Sums over the steps, each of which lasts as long as its slowest replica. */
struct sums {
    double passes_ns, busy_ns;
    int32_t busiest;
    size_t periods;
};

static void weigh_stages(const struct rs_line *line, uint32_t microbatches, struct sums *sums)
{
    for (uint32_t stage = 0; stage < line->stages; stage++) {
        double busy_ns = 0;

        for (size_t i = 0; i < (size_t)line->chunks * microbatches; i++) {
            struct rs_microbatch times =
                line->times[(i / microbatches * line->stages + stage) * line->microbatches +
                            i % microbatches % line->microbatches];

            busy_ns += times.forward_ns + times.backward_ns + times.weight_ns;
        }
        sums->busiest = busy_ns > sums->busy_ns ? (int32_t)stage : sums->busiest;
        sums->busy_ns = fmax(sums->busy_ns, busy_ns);
    }
}

static struct sums run_job(struct study *study, struct rs_plan plan, bool keeps_passes)
{
    const rs_keys *passes = &study->passes;
    struct sums all = {0}, step = {0};

    for (size_t first = 0, end; first < passes->count; first = end) {
        end = rs_keys_count_up_to(passes, passes->items[first].major, INT64_MAX);
        study->period = (uint32_t)(passes->items[first].major >> 32);
        if (take_line(study, first, end)) {
            double passes_ns =
                rs_line_run(&study->line, plan,
                            (struct rs_line_visitor){keeps_passes ? keep_pass : NULL, study});

            study->scratch.failed |= isnan(passes_ns);
            step.passes_ns = fmax(step.passes_ns, passes_ns);
            weigh_stages(&study->line, plan.microbatches, &step);
        }
        if (step.passes_ns == 0 ||
            (end < passes->count && passes->items[end].major >> 32 == study->period))
            continue;
        all = (struct sums){all.passes_ns + step.passes_ns, all.busy_ns + step.busy_ns,
                            step.busiest, all.periods + 1};
        step = (struct sums){0};
    }
    return all;
}

/* Takes the manner of receiving that comes nearer to what the stages' waiting costs the job. */
static struct sums run_recorded(struct study *study, double waiting_ns)
{
    struct sums found[2];

    for (int is_ahead = 0; is_ahead < 2; is_ahead++) {
        study->line.receives_ahead = is_ahead;
        found[is_ahead] = run_job(study, study->recorded, false);
    }
    study->line.receives_ahead = fabs(found[true].passes_ns - found[true].busy_ns - waiting_ns) <
                                 fabs(found[false].passes_ns - found[false].busy_ns - waiting_ns);
    return found[study->line.receives_ahead];
}

static const char *lack_of(const struct rs_job_model *job, struct rs_plan recorded,
                           struct rs_plan plan)
{
    const struct rs_pipeline_schedule *schedule = &job->pipeline.schedule;

    if (job->pipeline.layout.count == 0 || job->stages < 2)
        return "the input shows no pipeline";
    if (!job->has_steps)
        return "the input has no step marks";
    if (recorded.order == RS_ORDERS ||
        (schedule->chunks > 1 && recorded.order != RS_ORDER_INTERLEAVED))
        return "the recorded passes follow none of gpipe, 1f1b, zero-bubble and interleaved";
    if ((recorded.order == RS_ORDER_INTERLEAVED &&
         recorded.microbatches % (uint32_t)job->stages != 0) ||
        (plan.order == RS_ORDER_INTERLEAVED && plan.microbatches % (uint32_t)job->stages != 0))
        return "interleaving needs a multiple of the stages as microbatches";
    return NULL;
}

struct rs_rescheduled rs_reschedule(struct rs_replayer *replayer,
                                    const struct rs_scenario *scenario, struct rs_plan plan,
                                    bool keeps_passes, struct rs_arena *arena)
{
    const struct rs_graph *graph = scenario->graph;
    const struct rs_job_model *job = graph->job;
    struct rs_pipeline_schedule schedule = job->pipeline.schedule;
    struct rs_plan recorded = {schedule.name ? rs_order_named(schedule.name) : RS_ORDERS,
                               (uint32_t)rs_max(schedule.microbatches, 1)};
    struct rs_rescheduled result = {lack_of(job, recorded, plan)};
    struct study study = {
        graph,
        scenario,
        .recorded = recorded,
        {(uint32_t)job->stages, (uint32_t)rs_max(schedule.chunks, 1), recorded.microbatches},
        .result = &result};

    if (result.lack)
        return result;
    study.line.times =
        RS_NEW(&study.scratch, struct rs_microbatch,
               (size_t)study.line.stages * study.line.chunks * recorded.microbatches);
    study.line.transfer_ns = RS_NEW(&study.scratch, double, study.line.stages);
    study.member_of_stage = RS_NEW(&study.scratch, uint32_t, study.line.stages);
    study.pass_ns = RS_NEW(&study.scratch, double, graph->stretch_count);
    study.transfer_ns = RS_NEW(&study.scratch, double, job->member_count);

    double coupled_ns = rs_replay(replayer, scenario, NULL);
    double alone_ns = measure_passes(&study, replayer);
    struct sums before = run_recorded(&study, coupled_ns - alone_ns),
                after = run_job(&study, plan, keeps_passes);
    double to_whole_job = (double)graph->periods.count / (double)after.periods;

    result.outside_ns = coupled_ns - before.passes_ns * to_whole_job;
    result.passes_ns = after.passes_ns * to_whole_job;
    result.busy_ns = after.busy_ns * to_whole_job;
    result.busiest = after.busiest;
    result.guesses_weights &= plan.order == RS_ORDER_ZERO_BUBBLE;
    if (after.periods == 0)
        result.lack = "no step has every pass of every stage of one replica";
    arena->failed |= study.scratch.failed || study.passes.failed || result.passes.failed;
    RS_VEC_FREE(&study.passes);
    rs_arena_free(&study.scratch);
    return result;
}
