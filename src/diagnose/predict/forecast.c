/* diagnose/predict/forecast.c: makes the changes, replays the job, and says what bounds it then. */
#include "diagnose/predict/predict.h"

#include "base/units.h"
#include "diagnose/thresholds.h"

struct rs_predictor rs_predictor_make(const struct rs_graph *graph, bool is_of_tile)
{
    struct rs_predictor predictor = {graph, graph->job, .is_of_tile = is_of_tile};

    predictor.replayer = rs_replayer_make(graph, &predictor.arena);
    predictor.scenario = rs_scenario_make(graph, &predictor.arena);
    predictor.ends_ns = RS_NEW(&predictor.arena, double, graph->node_count);
    rs_predictor_index_names(&predictor);
    if (predictor.arena.failed)
        return predictor;
    for (size_t i = 0; i < graph->job->member_count; i++)
        predictor.shows |= graph->job->members[i].shows;
    predictor.replayed_ns =
        rs_replay_nodes(&predictor.replayer, &predictor.scenario, predictor.ends_ns);
    for (size_t i = 0; i < graph->job->step_count; i++)
        predictor.counted_ns = rs_add(
            predictor.counted_ns, rs_common_ns((struct rs_interval){graph->job->steps[i].begin_ns,
                                                                    graph->job->steps[i].end_ns},
                                               graph->job->counted));
    predictor.unexplained_ns =
        (double)predictor.counted_ns - predictor.replayed_ns +
        rs_path_sum_bounds(&predictor.scenario, predictor.ends_ns, (double[RS_BOUNDS]){0});
    predictor.unclear_ns =
        predictor.replayed_ns -
        rs_replay(&predictor.replayer, NULL, &(struct rs_change){RS_USE(UNMATCHED)});
    return predictor;
}

void rs_predictor_free(struct rs_predictor *predictor)
{
    rs_replayer_free(&predictor->replayer);
    rs_strings_free(&predictor->names);
    rs_arena_free(&predictor->arena);
}

#define SAY(...) rs_arena_printf(&predictor->arena, __VA_ARGS__)

static bool lacks_ranks(const struct rs_job_model *job)
{
    return job->world_size > (int64_t)job->member_count || job->incomplete > 0 ||
           job->member_count == 1;
}

static bool is_unclear(const struct rs_predictor *predictor)
{
    return predictor->unclear_ns >
           predictor->replayed_ns * (lacks_ranks(predictor->job) ? RS_CUT_OFF : RS_BLIND_SHARE);
}

static const char *unclear_calls(struct rs_predictor *predictor)
{
    return SAY(
        "%s of the time is in calls whose partners are %s, so waiting cannot be told from transfer",
        rs_human_percent(predictor->unclear_ns / predictor->replayed_ns).text,
        lacks_ranks(predictor->job) ? "not in the input" : "not named");
}

static bool hides_kernels(const struct rs_job_model *job)
{
    for (size_t i = 0; i < job->member_count; i++)
        if (rs_member_is_opaque(job, &job->members[i]))
            return true;
    return false;
}

static const char *lack_of(struct rs_predictor *predictor, enum rs_target target)
{
    const struct rs_job_model *job = predictor->job;
    unsigned shows = predictor->shows;
    bool is_traffic =
        target == RS_TARGET_NETWORK || target == RS_TARGET_GROUP || target == RS_TARGET_OVERLAP;
    bool is_balance = target >= RS_TARGET_RANKS && target <= RS_TARGET_STAGES;
    bool needs_launches = target == RS_TARGET_SYNCS || target == RS_TARGET_LAUNCHES ||
                          (target == RS_TARGET_HOST && shows & RS_SHOWS_DEVICE);

    if (needs_launches && !(shows & RS_SHOWS_LAUNCHES))
        return "the input has no launch calls";
    if (target == RS_TARGET_HOST && !(shows & RS_SHOWS_PAUSES))
        return "the input does not tell a host's time from a device's";
    if (target == RS_TARGET_COPIES && !(shows & RS_SHOWS_COPIES && shows & RS_SHOWS_DEVICE))
        return "the input has no device copies";
    if ((is_traffic || is_balance || target == RS_TARGET_KERNEL) && hides_kernels(job))
        return "graphs are traced whole, without their kernels";
    if (is_traffic && job->call_count == 0)
        return "the input has no communication";
    if ((is_traffic && is_unclear(predictor)) ||
        ((is_balance || target == RS_TARGET_RANK) && lacks_ranks(job) && is_unclear(predictor)))
        return unclear_calls(predictor);
    if (target == RS_TARGET_STAGES && job->stages < 2)
        return "the input shows no pipeline";
    return NULL;
}

/* Equal sizes are equal work, however long they take. Without sizes, the times must speak: of what
 * changes from step to step, only more than noise is taken for work. */
static void share_among_peers(struct rs_balance *balance, enum rs_target target,
                              struct rs_change *change, struct rs_arena *arena)
{
    const struct rs_graph *graph = balance->graph;
    double sized_lead_ns = 0;

    for (size_t i = 0; i < graph->stretch_count; i++)
        sized_lead_ns +=
            graph->stretches[i].shows_sizes ? balance->work_ns[i] : -balance->work_ns[i];
    if (sized_lead_ns > 0) {
        rs_balance_level(balance, RS_LEVEL_SIZES, change, arena);
        rs_balance_traffic(balance, true, change, arena);
        return;
    }
    rs_balance_share(balance, NULL, change, arena);

    struct rs_unevenness left = rs_balance_unevenness(balance, RS_CUT_OFF);
    if (left.largest_ns > left.mean_ns * (1 + RS_UNEVEN))
        rs_balance_level(balance, target == RS_TARGET_REPLICAS ? RS_LEVEL_REPLICAS : RS_LEVEL_TIMES,
                         change, arena);
}

static const char *share_out(struct rs_predictor *predictor, enum rs_target target,
                             struct rs_change *change)
{
    struct rs_arena scratch = {0};
    struct rs_balance balance = rs_balance_make(&predictor->scenario, &scratch);
    double *stage_ns = RS_NEW(&scratch, double, (size_t)predictor->job->stages);
    size_t compared = balance.groups.count > 0 ? balance.groups.first[balance.groups.count] : 0;

    if (!scratch.failed && target == RS_TARGET_STAGES) {
        rs_balance_weigh_stages(&balance, stage_ns, &scratch);
        rs_balance_stages(&balance, stage_ns, change);
    } else if (!scratch.failed) {
        share_among_peers(&balance, target, change, &scratch);
    }
    predictor->arena.failed |= scratch.failed;
    rs_arena_free(&scratch);
    if (target == RS_TARGET_STAGES)
        return balance.groups.count < 2 ? "fewer than two stages have whole steps" : NULL;
    return compared <= balance.groups.count
               ? "no two ranks of one stage have whole steps and communicate"
               : NULL;
}

/* Returns the time of the transfers that it hides, by member and stream. */
static const double *overlap(struct rs_predictor *predictor)
{
    const struct rs_graph *graph = predictor->graph;
    double *streams_ns =
        RS_NEW(&predictor->arena, double, graph->job->member_count *RS_STREAMS_MAX);

    for (size_t i = 0; streams_ns && i < graph->job->call_count; i++) {
        const struct rs_call *call = &graph->job->calls[i];

        if (rs_node_stretch(graph, graph->calls[i].end)->period != RS_NO_BUCKET &&
            !(call->flags & RS_CALL_IN_MARGIN))
            streams_ns[call->member * RS_STREAMS_MAX + call->stream] += rs_scenario_portion_ns(
                &predictor->scenario, (size_t)(rs_graph_transfer(graph, i) - graph->portions));
    }
    rs_scenario_apply(&predictor->scenario, &(struct rs_change){RS_COMMUNICATION | RS_USE(SKEW)});
    return streams_ns;
}

static void reschedule(struct rs_predictor *predictor, struct rs_plan plan, bool keeps_passes,
                       struct rs_forecast *forecast)
{
    struct rs_pipeline_schedule recorded = predictor->job->pipeline.schedule;
    const struct rs_rescheduled *pipeline = &forecast->pipeline;

    plan.order =
        plan.order == RS_ORDERS && recorded.name ? rs_order_named(recorded.name) : plan.order;
    plan.microbatches =
        plan.microbatches ? plan.microbatches : (uint32_t)rs_max(recorded.microbatches, 1);
    forecast->pipeline = rs_reschedule(&predictor->replayer, &predictor->scenario, plan,
                                       keeps_passes, &predictor->arena);
    forecast->streams_ns = NULL;
    if ((forecast->lack = pipeline->lack))
        return;

    double time_ns = fmax(pipeline->outside_ns + pipeline->passes_ns, pipeline->busy_ns);
    forecast->after_ns = time_ns * (double)recorded.microbatches / plan.microbatches;
    forecast->bound = SAY("stage %d's passes %.0f%%, bubble %.0f%%", pipeline->busiest,
                          100 * pipeline->busy_ns / time_ns,
                          100 * (pipeline->passes_ns - pipeline->busy_ns) / time_ns);
    if (plan.microbatches != recorded.microbatches)
        forecast->note = SAY(
            "the time is for the recorded %lld microbatches; a step of %u takes %s",
            (long long)recorded.microbatches, plan.microbatches,
            rs_human_time((int64_t)fmin(time_ns / (double)predictor->job->step_count, 1e18)).text);
    else if (pipeline->guesses_weights)
        forecast->note = "half of each backward pass is taken to be the weights' gradient";
}

static enum rs_status make_change(struct rs_predictor *predictor, const struct rs_request *request,
                                  const char **lack, struct rs_error *error)
{
    struct rs_change change = {0};
    enum rs_status status = request->target < RS_TARGET_OVERLAP
                                ? rs_select_portions(predictor, request, &change, error)
                                : RS_OK;

    *lack = lack_of(predictor, request->target);
    if (!*lack && request->target >= RS_TARGET_RANKS && request->target <= RS_TARGET_STAGES)
        *lack = share_out(predictor, request->target, &change);
    rs_scenario_apply(&predictor->scenario, &change);
    predictor->arena.failed |= change.adjustments.failed;
    RS_VEC_FREE(&change.adjustments);
    return status;
}

enum rs_status rs_forecast(struct rs_predictor *predictor, const struct rs_request *requests,
                           size_t count, bool keeps_passes, struct rs_forecast *forecast,
                           struct rs_error *error)
{
    double time_ns = (double)predictor->job->time_ns,
           miss = fabs(predictor->replayed_ns - time_ns) / time_ns;
    struct rs_plan plan = {RS_ORDERS};
    bool overlaps = false, drops_syncs = false;

    *forecast = (struct rs_forecast){.after_ns = NAN};
    rs_scenario_reset(&predictor->scenario);
    for (size_t i = 0; i < count; i++) {
        const char *lack;
        enum rs_status status = make_change(predictor, &requests[i], &lack, error);

        if (status == RS_BAD_USAGE && predictor->is_of_tile)
            forecast->mismatch = SAY("%s", error->message);
        else if (status != RS_OK)
            return status;
        forecast->lack = forecast->lack ? forecast->lack : lack;
        overlaps |= requests[i].target == RS_TARGET_OVERLAP;
        drops_syncs |= requests[i].target == RS_TARGET_SYNCS;
        plan.order = requests[i].target == RS_TARGET_SCHEDULE ? requests[i].number : plan.order;
        plan.microbatches =
            requests[i].target == RS_TARGET_MICROBATCHES ? requests[i].number : plan.microbatches;
    }
    if (!(miss <= RS_REPLAY_MISS))
        forecast->lack = time_ns > 0 ? SAY("the replay of the unchanged job misses its time by %s",
                                           rs_human_percent(miss).text)
                                     : "no rank has whole times";
    if (forecast->lack)
        return RS_OK;

    forecast->streams_ns = overlaps ? overlap(predictor) : NULL;
    forecast->after_ns =
        rs_replay_nodes(&predictor->replayer, &predictor->scenario, predictor->ends_ns);
    forecast->after_ns -=
        rs_path_sum_bounds(&predictor->scenario, predictor->ends_ns, forecast->by_bound_ns);
    if (drops_syncs && predictor->job->has_steps &&
        predictor->graph->spans.count == predictor->job->step_count)
        forecast->note =
            "a lower bound: the host may run ahead into a next step, which is not traced";
    if (is_unclear(predictor))
        forecast->note = "calls without their partners keep their recorded time";
    if (plan.order != RS_ORDERS || plan.microbatches)
        reschedule(predictor, plan, keeps_passes, forecast);
    if (overlaps)
        forecast->note = "an upper bound";

    /* What the replay does not explain stays. */
    forecast->after_ns =
        forecast->lack ? NAN : fmax(forecast->after_ns + predictor->unexplained_ns, 0);
    return predictor->arena.failed ? rs_fail_memory(error) : RS_OK;
}
