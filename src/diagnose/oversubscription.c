/* diagnose/oversubscription.c: members that were ready to run and had no processor. With one each,
 * their own time loses that, and so do their transfers within a host, which the processors make. */
#include "diagnose/diagnosis.h"

struct study {
    struct rs_diagnosis *diagnosis;
    const struct rs_job_model *job;
    struct rs_finding *finding;
    bool is_on_one_host;
};

/* The sums are of the whole run, of which the job's time may be a part. */
static double in_job_ns(const struct rs_diagnosis *diagnosis, size_t member, int64_t whole_run_ns)
{
    double span_ns = (double)diagnosis->processors->uses[member].span_ns;

    return span_ns > 0 && whole_run_ns > 0
               ? (double)whole_run_ns * fmin(diagnosis->time_ns / span_ns, 1)
               : 0;
}

static double preempted_ns(const struct rs_diagnosis *diagnosis, size_t member)
{
    const struct rs_processor_use *use = &diagnosis->processors->uses[member];

    return in_job_ns(diagnosis, member, use->preempted_in_calls_ns) +
           in_job_ns(diagnosis, member, use->preempted_between_ns);
}

static bool is_crowded(const struct rs_diagnosis *diagnosis, size_t member)
{
    return preempted_ns(diagnosis, member) >= RS_CUT_OFF * diagnosis->time_ns;
}

static bool share_host(const struct rs_member *a, const struct rs_member *b)
{
    return a->host && b->host && strcmp(a->host, b->host) == 0;
}

bool rs_channel_is_crowded(const struct rs_diagnosis *diagnosis, const struct rs_channel *channel)
{
    const struct rs_member *members = diagnosis->job->members;
    bool has_crowded = false;

    for (size_t i = 0; i < channel->member_count; i++) {
        if (!share_host(&members[channel->members[0]], &members[channel->members[i]]))
            return false;
        has_crowded |= is_crowded(diagnosis, channel->members[i]);
    }
    return has_crowded;
}

static void mend_own_time(struct study *study, size_t member)
{
    struct rs_diagnosis *diagnosis = study->diagnosis;
    const struct rs_graph *graph = diagnosis->graph;
    const struct rs_graph_member *own = &graph->members[member];
    bool works = !(study->job->members[member].shows & RS_SHOWS_DEVICE);
    unsigned uses = works ? RS_WORK : RS_HOST_TIME;
    double own_ns = 0;

    for (size_t i = own->first_stretch; i < own->end_stretch; i++)
        if (graph->stretches[i].period != RS_NO_BUCKET)
            own_ns += rs_scenario_stretch_ns(&diagnosis->mended, i, uses);

    double lost_ns =
        in_job_ns(diagnosis, member, diagnosis->processors->uses[member].preempted_between_ns);
    for (size_t i = own->first_stretch; lost_ns > 0 && own_ns > 0 && i < own->end_stretch; i++) {
        double factor = fmax(1 - lost_ns / own_ns, 0);

        if (graph->stretches[i].period == RS_NO_BUCKET)
            continue;
        if (works)
            rs_balance_scale(&diagnosis->balance, i, factor, &study->finding->change);
        else
            rs_change_stretch(&study->finding->change, graph, i, uses, factor);
    }
}

/* The part of a call's transfer that may have been a wait for a processor. */
static double spare_ns(const struct study *study, const bool *is_crowded_channel, size_t index)
{
    const struct rs_graph *graph = study->diagnosis->graph;
    const struct rs_call *call = &study->job->calls[index];
    const struct rs_portion *transfer = rs_graph_transfer(graph, index);
    bool may_be =
        call->channel == RS_NO_BUCKET ? study->is_on_one_host : is_crowded_channel[call->channel];

    return may_be && RS_COMMUNICATION >> transfer->use & 1 && !(call->flags & RS_CALL_ON_DEVICE) &&
                   rs_node_stretch(graph, graph->calls[index].end)->period != RS_NO_BUCKET
               ? fmax((double)transfer->ns - graph->calls[index].bytes / RS_COPY_BYTES_A_NS, 0)
               : 0;
}

static void mend_transfers(struct study *study, struct rs_arena *scratch)
{
    const struct rs_diagnosis *diagnosis = study->diagnosis;
    const struct rs_job_model *job = study->job;
    bool *is_crowded_channel = RS_NEW(scratch, bool, job->channel_count);
    double lost_ns = 0, all_spare_ns = 0;

    if (!is_crowded_channel)
        return;
    for (size_t i = 0; i < job->channel_count; i++)
        is_crowded_channel[i] = rs_channel_is_crowded(diagnosis, &job->channels[i]);
    for (size_t i = 0; i < job->member_count; i++)
        if (study->finding->names[i])
            lost_ns +=
                in_job_ns(diagnosis, i, diagnosis->processors->uses[i].preempted_in_calls_ns);
    for (size_t i = 0; i < job->call_count; i++)
        all_spare_ns += spare_ns(study, is_crowded_channel, i);
    for (size_t i = 0; lost_ns > 0 && i < job->call_count; i++) {
        const struct rs_portion *transfer = rs_graph_transfer(diagnosis->graph, i);
        double saved_ns = spare_ns(study, is_crowded_channel, i) * fmin(lost_ns / all_spare_ns, 1);

        if (saved_ns > 0)
            RS_PUSH(&study->finding->change.adjustments,
                    (struct rs_adjustment){(uint32_t)(transfer - diagnosis->graph->portions),
                                           (float)(1 - saved_ns / (double)transfer->ns)});
    }
}

void rs_find_oversubscription(struct rs_diagnosis *diagnosis)
{
    const struct rs_job_model *job = diagnosis->job;
    struct study study = {diagnosis, job, .is_on_one_host = true};
    struct rs_arena scratch = {0};
    size_t count = 0;

    for (size_t i = 0; i < job->member_count; i++) {
        count += is_crowded(diagnosis, i);
        study.is_on_one_host &= share_host(job->members, &job->members[i]);
    }
    if (count > 0)
        study.finding =
            rs_diagnosis_add(diagnosis, RS_FINDING_SLOW_RANK, RS_FAULT_OVERSUBSCRIBED, true);

    struct rs_finding *finding = study.finding;
    if (!finding)
        return;
    for (uint32_t i = 0; i < job->member_count; i++) {
        finding->names[i] = is_crowded(diagnosis, i);
        if (finding->names[i])
            mend_own_time(&study, i);
        if (!(preempted_ns(diagnosis, i) <= finding->worst_ns)) {
            finding->worst = i;
            finding->worst_ns = preempted_ns(diagnosis, i);
        }
    }
    mend_transfers(&study, &scratch);
    finding->worst_period = 0;
    if (count == job->member_count) {
        finding->kind = RS_FINDING_SHARED_STALL;
        finding->names = NULL;
    }
    diagnosis->arena.failed |= scratch.failed;
    rs_arena_free(&scratch);
}
