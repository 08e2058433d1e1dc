/* diagnose/slow_links.c: channels whose transfers take longer than those of the same size on others
 * like them, and the rank or host that those have in common. */
#include "diagnose/comparison.h"

#include "base/sort.h"
#include "base/statistics.h"

/* A channel's transfers of one class. */
struct sample {
    uint32_t channel, class;
    double count, median_ns, quick_ns; /* three quarters take at least the second time */
    double sound_ns;                   /* on the quicker channels; 0 if there is no other */
    double timed_ns;                   /* the median of the timed ones; NaN if they are few */
};

struct channel {
    double count, median_ns, quick_ns, sound_ns; /* over its samples that have a like */
    bool spans_hosts, is_slow;
    int64_t sharing; /* how many more of its messages share a call than do not */
    uint32_t pair;   /* the same for both directions between two members */
};

struct study {
    struct rs_diagnosis *diagnosis;
    const struct rs_job_model *job;
    struct rs_arena scratch;
    struct channel *channels;
    uint32_t *class_of, *sample_of; /* by instance */
    size_t class_count, sample_count;
    struct sample *samples;
    double *values; /* room for one of each instance */
};

static bool share_host(const struct rs_member *a, const struct rs_member *b)
{
    return a->host && b->host && strcmp(a->host, b->host) == 0;
}

static bool spans_hosts(const struct rs_job_model *job, const struct rs_channel *channel)
{
    const struct rs_member *first = &job->members[channel->members[0]];

    for (size_t i = 1; first->host && i < channel->member_count; i++)
        if (job->members[channel->members[i]].host &&
            !share_host(first, &job->members[channel->members[i]]))
            return true;
    return false;
}

/* The call whose transfer is the link's doing, or NULL. */
static const struct rs_call *witness_of(const struct rs_job_model *job, size_t instance)
{
    const struct rs_call *call = &job->calls[job->instances[instance].last];

    if (!rs_call_is_complete(job, call))
        return NULL;
    if (!rs_call_is_message(call))
        return rs_op_synchronises(call->op) ? call : NULL;
    call = call->op == RS_OP_RECV ? call : rs_call_partner(job, call);

    bool lingers = (call->flags & (RS_CALL_OVERLAPS | RS_CALL_ON_DEVICE)) == RS_CALL_OVERLAPS;
    return call->wait_ns > 0 || !lingers ? call : NULL;
}

/* A receive that the program looks at late may have been under way before. It can show that a link
 * is slow, but not how fast one is. */
static bool is_timed(const struct rs_call *witness)
{
    return witness->op != RS_OP_RECV || witness->wait_ns > 0 ||
           !(witness->flags & RS_CALL_WAITS_APART);
}

/* Transfers of one class should take equally long. Sizes within a fifth of each other count as one.
 */
static uint64_t class_key(const struct study *study, size_t instance, const struct rs_call *witness)
{
    const struct rs_channel *channel = &study->job->channels[witness->channel];
    const uint32_t *calls = rs_bucket_items(&study->job->by_instance, instance);
    int64_t bytes = RS_UNKNOWN;

    for (size_t i = 0; i < rs_bucket_size(&study->job->by_instance, instance); i++)
        bytes = rs_max(bytes, study->job->calls[calls[i]].bytes);
    if (bytes == RS_UNKNOWN && !channel->label && channel->kind != RS_GROUP_PIPELINE &&
        witness->op != RS_OP_BARRIER)
        return 0;

    uint64_t key = rs_key_join(channel->label, 2 * (int64_t)channel->kind +
                                                   study->channels[witness->channel].spans_hosts);
    key = rs_key_join(rs_key_join(key, channel->size), witness->op);
    return rs_key_join(key, bytes > 0 ? llround(4 * log2((double)bytes)) : -1) | 1;
}

static void classify(struct study *study)
{
    struct rs_numbering classes = {0}, samples = {0};

    for (size_t i = 0; i < study->job->channel_count; i++)
        study->channels[i].spans_hosts = spans_hosts(study->job, &study->job->channels[i]);
    for (size_t i = 0; i < study->job->by_instance.count; i++) {
        const struct rs_call *witness = witness_of(study->job, i);
        uint64_t key = witness ? class_key(study, i, witness) : 0;

        if (key)
            study->channels[witness->channel].sharing += witness->sharers > 1 ? 1 : -1;
        study->class_of[i] = key ? rs_numbering_take(&classes, key) : RS_NO_BUCKET;
        study->sample_of[i] =
            key ? rs_numbering_take(&samples, rs_key_join(key, witness->channel)) : RS_NO_BUCKET;
    }
    study->class_count = classes.keys.count;
    study->sample_count = samples.keys.count;
    rs_numbering_free(&classes, &study->scratch);
    rs_numbering_free(&samples, &study->scratch);
}

/* Into `values`. Returns how many there are. */
static size_t list_transfers(struct study *study, const struct rs_buckets *buckets, size_t bucket,
                             bool only_timed)
{
    size_t count = 0;

    for (size_t i = 0; i < rs_bucket_size(buckets, bucket); i++) {
        const struct rs_call *witness = witness_of(study->job, rs_bucket_items(buckets, bucket)[i]);

        if (!only_timed || is_timed(witness))
            study->values[count++] = (double)witness->transfer_ns;
    }
    return count;
}

/* In the ideal job, every transfer takes the median of its class. */
static void add_ideal_transfers(struct study *study)
{
    const struct rs_job_model *job = study->job;
    const struct rs_graph *graph = study->diagnosis->graph;
    struct rs_buckets classes = rs_buckets_make(study->class_of, job->by_instance.count,
                                                study->class_count, &study->scratch);

    for (size_t class = 0; class < classes.count; class ++) {
        double median_ns = rs_median(study->values, list_transfers(study, &classes, class, true));

        for (size_t i = 0; i < rs_bucket_size(&classes, class); i++) {
            uint32_t instance = rs_bucket_items(&classes, class)[i];
            const struct rs_call *witness = witness_of(job, instance);
            double transfer_ns = is_timed(witness) ? (double)witness->transfer_ns : 0;

            for (size_t j = 0; transfer_ns > 0 && transfer_ns != median_ns &&
                               j < rs_bucket_size(&job->by_instance, instance);
                 j++) {
                const struct rs_portion *portion =
                    rs_graph_transfer(graph, rs_bucket_items(&job->by_instance, instance)[j]);

                RS_PUSH(
                    &study->diagnosis->to_ideal.adjustments,
                    (struct rs_adjustment){(uint32_t)(portion - graph->portions),
                                           (float)fmin(median_ns / transfer_ns,
                                                       fmax(median_ns / (double)portion->ns, 1))});
            }
        }
    }
}

static void take_samples(struct study *study)
{
    struct rs_buckets by_sample = rs_buckets_make(study->sample_of, study->job->by_instance.count,
                                                  study->sample_count, &study->scratch);
    uint32_t *class_of = RS_NEW(&study->scratch, uint32_t, study->sample_count);

    study->samples = RS_NEW(&study->scratch, struct sample, study->sample_count);
    if (study->scratch.failed)
        return;
    for (size_t i = 0; i < by_sample.count; i++) {
        size_t instance = rs_bucket_items(&by_sample, i)[0],
               timed = list_transfers(study, &by_sample, i, true);
        bool are_timed = 2 * timed > rs_bucket_size(&by_sample, i);
        double timed_ns =
            are_timed || (double)timed >= RS_ENOUGH_PERIODS ? rs_median(study->values, timed) : NAN;
        size_t count = are_timed ? timed : list_transfers(study, &by_sample, i, false);

        study->samples[i] = (struct sample){witness_of(study->job, instance)->channel,
                                            class_of[i] = study->class_of[instance],
                                            (double)count,
                                            rs_median(study->values, count),
                                            rs_select(study->values, count, (count - 1) / 4),
                                            .timed_ns = timed_ns};
    }

    struct rs_buckets by_class =
        rs_buckets_make(class_of, study->sample_count, study->class_count, &study->scratch);
    for (size_t class = 0; class < by_class.count; class ++) {
        const uint32_t *samples = rs_bucket_items(&by_class, class);
        size_t count = rs_bucket_size(&by_class, class), timed = 0;

        for (size_t i = 0; i < count; i++)
            if (!isnan(study->samples[samples[i]].timed_ns))
                study->values[timed++] = study->samples[samples[i]].timed_ns;

        double sound_ns = count > 1 && timed > 0
                              ? fmax(rs_select(study->values, timed,
                                               (size_t)(RS_FEWEST_SOUND * (double)(timed - 1))),
                                     1)
                              : 0;
        for (size_t i = 0; i < count; i++)
            study->samples[samples[i]].sound_ns = sound_ns;
    }
}

/* A message's transfer is measured between two clocks. */
static double doubt_ns(const struct rs_job_model *job, const struct rs_channel *channel)
{
    double sum_ns = 0;

    for (size_t i = 0; channel->type == RS_CHANNEL_MESSAGES && i < channel->member_count; i++) {
        const struct rs_member *member = &job->members[channel->members[i]];

        if (!share_host(member, &job->members[channel->members[channel->member_count - 1 - i]]))
            sum_ns +=
                member->uncertainty_ns == RS_UNKNOWN ? INFINITY : (double)member->uncertainty_ns;
    }
    return sum_ns;
}

static bool seems_slow(const struct channel *channel, double doubt_ns)
{
    return channel->count >= RS_ENOUGH_PERIODS &&
           channel->quick_ns - channel->count * doubt_ns > RS_SLOW_LINK * channel->sound_ns;
}

static void sum_samples(struct study *study)
{
    for (size_t i = 0; i < study->sample_count; i++) {
        struct sample sample = study->samples[i];
        struct channel *channel = &study->channels[sample.channel];

        if (sample.sound_ns == 0)
            continue;
        channel->count += sample.count;
        channel->median_ns += sample.count * sample.median_ns;
        channel->quick_ns += sample.count * sample.quick_ns;
        channel->sound_ns += sample.count * sample.sound_ns;
    }
}

/* The channels of messages between two members. */
struct pair {
    size_t judged, slow;
};

/* No error of the clocks makes both directions look slow. A call ends with the slowest of its
 * messages, so where such a pair explains it, the others, whose opposite direction is quick, are
 * cleared. */
static size_t mark_slow_channels(struct study *study)
{
    const struct rs_job_model *job = study->job;
    struct pair *pairs = RS_NEW(&study->scratch, struct pair, job->channel_count);
    struct rs_numbering numbers = {0};
    bool any_is_sure = false;
    size_t count = 0;

    sum_samples(study);
    for (size_t i = 0; pairs && i < job->channel_count; i++) {
        const struct rs_channel *ends = &job->channels[i];
        struct channel *channel = &study->channels[i];

        channel->pair =
            ends->type == RS_CHANNEL_MESSAGES && ends->member_count == 2 &&
                    channel->count >= RS_ENOUGH_PERIODS
                ? rs_numbering_take(&numbers, (uint64_t)ends->members[0] << 32 | ends->members[1])
                : RS_NO_BUCKET;
        if (channel->pair == RS_NO_BUCKET)
            continue;
        pairs[channel->pair].judged++;
        any_is_sure |= (pairs[channel->pair].slow += seems_slow(channel, 0)) > 1;
    }
    rs_numbering_free(&numbers, &study->scratch);
    for (size_t i = 0; pairs && i < job->channel_count; i++) {
        struct channel *channel = &study->channels[i];
        struct pair pair = channel->pair == RS_NO_BUCKET ? (struct pair){0} : pairs[channel->pair];
        bool is_cleared = any_is_sure && channel->sharing > 0 && pair.slow < pair.judged;

        channel->is_slow =
            ((pair.slow > 1 && pair.slow == pair.judged) ||
             (seems_slow(channel, doubt_ns(job, &job->channels[i])) && !is_cleared)) &&
            !rs_channel_is_crowded(study->diagnosis, &job->channels[i]);
        count += channel->is_slow;
    }
    return count;
}

/* A call that shares its event with others has its transfer in the last of them. */
static void mend(struct study *study, struct rs_finding *finding)
{
    const struct rs_graph *graph = study->diagnosis->graph;
    const double parts = 1e9;
    rs_keys factors = {0};

    for (size_t i = 0; i < study->job->call_count; i++) {
        const struct rs_call *call = &study->job->calls[i];
        uint32_t node = graph->calls[i].end;

        if (call->instance == RS_NO_BUCKET || !study->channels[call->channel].is_slow)
            continue;

        const struct channel *channel = &study->channels[call->channel];
        const struct sample *sample = study->sample_of[call->instance] == RS_NO_BUCKET
                                          ? NULL
                                          : &study->samples[study->sample_of[call->instance]];
        double factor = sample && sample->sound_ns > 0 ? sample->sound_ns / sample->median_ns
                                                       : channel->sound_ns / channel->median_ns;
        while (graph->nodes[node].is_partial)
            node++;
        RS_PUSH(&factors, (struct rs_key){graph->nodes[node].first_portion,
                                          llround(fmin(factor, 1) * parts)});
    }
    rs_keys_sort(&factors);
    for (size_t i = 0; i < factors.count; i++)
        if (i == 0 || factors.items[i].major != factors.items[i - 1].major)
            RS_PUSH(&finding->change.adjustments,
                    (struct rs_adjustment){(uint32_t)factors.items[i].major,
                                           (float)((double)factors.items[i].minor / parts)});
    study->scratch.failed |= factors.failed;
    RS_VEC_FREE(&factors);
}

/* Whether every slow channel has a member on that member's host. */
static bool host_is_in_all(const struct study *study, const struct rs_member *member)
{
    for (size_t i = 0; i < study->job->channel_count; i++) {
        const struct rs_channel *channel = &study->job->channels[i];
        bool is_in = !study->channels[i].is_slow;

        for (size_t j = 0; !is_in && j < channel->member_count; j++)
            is_in = share_host(member, &study->job->members[channel->members[j]]);
        if (!is_in)
            return false;
    }
    return true;
}

/* The one host that all slow channels touch, as one of its members; else NULL. */
static const struct rs_member *common_host(const struct study *study,
                                           const struct rs_channel *slowest)
{
    const struct rs_member *found = NULL, *tried = NULL;

    for (size_t i = 0; i < slowest->member_count; i++) {
        const struct rs_member *member = &study->job->members[slowest->members[i]];

        if ((tried && share_host(tried, member)) || (found && share_host(found, member)) ||
            !host_is_in_all(study, tried = member))
            continue;
        if (found)
            return NULL;
        found = member;
    }
    return found;
}

static void blame(struct study *study, size_t slow_count, struct rs_finding *finding)
{
    const struct rs_job_model *job = study->job;
    size_t *counts = RS_NEW(&study->scratch, size_t, job->member_count), in_all = 0,
           slowest = SIZE_MAX;

    for (size_t i = 0; counts && i < job->channel_count; i++) {
        const struct channel *channel = &study->channels[i];

        for (size_t j = 0; channel->is_slow && j < job->channels[i].member_count; j++)
            in_all += ++counts[job->channels[i].members[j]] == slow_count;
        if (channel->is_slow &&
            !(channel->median_ns - channel->sound_ns <= finding->worst_ns - finding->usual_ns)) {
            slowest = i;
            finding->worst_ns = channel->median_ns;
            finding->usual_ns = channel->sound_ns;
        }
    }
    if (!counts)
        return;

    const struct rs_member *host = common_host(study, &job->channels[slowest]);
    for (uint32_t i = (uint32_t)job->member_count; i-- > 0;) {
        if (in_all == 1)
            finding->names[i] = counts[i] == slow_count;
        else if (host)
            finding->names[i] = counts[i] > 0 && share_host(host, &job->members[i]);
        else
            finding->names[i] = counts[i] >= (in_all > 0 ? slow_count : 1);
        finding->worst = finding->names[i] ? i : finding->worst;
    }
    finding->kind = in_all == 1 ? RS_FINDING_SLOW_RANK : RS_FINDING_SLOW_LINK;
    finding->blames_hosts = in_all == 1 || host;
    finding->worst_period = 0;
}

void rs_find_slow_links(struct rs_diagnosis *diagnosis)
{
    const struct rs_job_model *job = diagnosis->job;
    struct study study = {diagnosis, job};

    study.channels = RS_NEW(&study.scratch, struct channel, job->channel_count);
    study.class_of = RS_NEW(&study.scratch, uint32_t, job->by_instance.count);
    study.sample_of = RS_NEW(&study.scratch, uint32_t, job->by_instance.count);
    study.values = RS_NEW(&study.scratch, double, job->by_instance.count);
    if (!study.scratch.failed)
        classify(&study);
    if (!study.scratch.failed) {
        add_ideal_transfers(&study);
        take_samples(&study);
    }

    size_t slow_count = study.scratch.failed ? 0 : mark_slow_channels(&study);
    struct rs_finding *finding =
        slow_count > 0 ? rs_diagnosis_add(diagnosis, RS_FINDING_SLOW_LINK, RS_FAULT_SLOW_LINK, true)
                       : NULL;
    if (finding) {
        mend(&study, finding);
        blame(&study, slow_count, finding);
    }
    diagnosis->arena.failed |= study.scratch.failed;
    rs_arena_free(&study.scratch);
}
