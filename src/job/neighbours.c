/* job/neighbours.c: matches a pipeline's kernels that send and receive with no stated
 * peer, as those of batch_isend_irecv do.
 *
 * The first stage has one neighbour, and each of its kernels ends together with one there. What is
 * then left on the second stage belongs to the third, and so on. Two stages are matched only if
 * nearly all of those kernels find a partner under one offset of the clocks, and under no other. */
#include "job/assembly.h"

enum {
    SAMPLE = 48,
    CALLS_MIN = 8,
    OFFSETS_TRIED = 2048
};

static const double NEARLY_ALL = 0.9, RIVAL = 0.75;

/* Two neighbours' unmatched kernels, as (0, end, call). */
struct sides {
    struct rs_job_model *job;
    rs_keys near, far;
    uint32_t pairs[RS_STREAMS_MAX]
                  [RS_STREAMS_MAX]; /* by near and far stream, at the offset last tried */
};

static bool lacks_peer(const struct rs_job_model *job, const struct rs_call *call)
{
    return call->channel != RS_NO_BUCKET && call->flags & RS_CALL_ON_DEVICE &&
           job->channels[call->channel].type == RS_CHANNEL_DOUBTFUL && rs_op_is_p2p(call->op);
}

static void list_side(const struct rs_job_model *job, uint32_t member, rs_keys *side)
{
    size_t first = job->members[member].first_call;

    side->count = 0;
    for (size_t i = first; i < first + job->members[member].call_count; i++)
        if (lacks_peer(job, &job->calls[i]))
            RS_PUSH(side, (struct rs_key){0, job->calls[i].end_ns, (uint32_t)i});
    rs_keys_sort(side);
}

static bool complement(const struct rs_call *a, const struct rs_call *b)
{
    return a->op == RS_OP_SEND_RECV ? b->op == a->op : b->op != a->op && b->op != RS_OP_SEND_RECV;
}

/* The far kernel that ends with this one, or NULL. Of several, that on the stream which has most
 * often been its own stream's partner; `is_sure` says whether one is ahead. */
static struct rs_call *partner_of(const struct sides *sides, const struct rs_call *call,
                                  int64_t offset_ns, bool *is_sure)
{
    const uint32_t *pairs = sides->pairs[call->stream];
    int64_t end_ns = call->end_ns + offset_ns;
    size_t first = rs_keys_count_up_to(&sides->far, 0, end_ns - RS_JITTER_NS);
    struct rs_call *found = NULL;

    for (size_t at = first; at < sides->far.count && at < first + RS_STREAMS_MAX &&
                            sides->far.items[at].minor <= end_ns + RS_JITTER_NS;
         at++) {
        struct rs_call *other = &sides->job->calls[sides->far.items[at].item];

        if (!complement(call, other) || other->instance != RS_NO_BUCKET ||
            (found && pairs[other->stream] < pairs[found->stream]))
            continue;
        *is_sure = !found || pairs[other->stream] > pairs[found->stream];
        found = other;
    }
    return found;
}

/* Goes through `count` near kernels from `first`, following the clocks' drift. Returns how many
 * have a partner, and gives each pair an instance if `instances` is not NULL. */
static size_t follow(struct sides *sides, size_t first, size_t count, int direction,
                     int64_t offset_ns, uint32_t *instances)
{
    size_t paired = 0;

    if (!instances)
        memset(sides->pairs, 0, sizeof sides->pairs);
    for (size_t i = 0; i < count; i++) {
        size_t at = direction > 0 ? first + i : first - i;
        struct rs_call *call = &sides->job->calls[sides->near.items[at].item];
        bool is_sure = false;
        struct rs_call *partner = partner_of(sides, call, offset_ns, &is_sure);

        paired += partner != NULL;
        if (!is_sure)
            continue;
        sides->pairs[call->stream][partner->stream]++;
        offset_ns += (partner->end_ns - call->end_ns - offset_ns) / 4;
        if (instances)
            call->instance = partner->instance = (*instances)++;
    }
    return paired;
}

/* Of the far clock at near kernel `first`; unknown if none fits, or several do. */
static int64_t find_offset_ns(struct sides *sides, size_t first, size_t count)
{
    const struct rs_call *calls = sides->job->calls;
    const struct rs_call *call = &calls[sides->near.items[first].item];
    size_t centre = rs_keys_count_up_to(&sides->far, 0, call->end_ns), best = 0, second = 0;
    int64_t best_ns = RS_UNKNOWN;

    if ((double)follow(sides, first, count, 1, 0, NULL) >= NEARLY_ALL * (double)count)
        return 0;
    for (size_t i = centre > OFFSETS_TRIED ? centre - OFFSETS_TRIED : 0;
         i < sides->far.count && i < centre + OFFSETS_TRIED; i++) {
        const struct rs_call *other = &calls[sides->far.items[i].item];

        if (!complement(call, other) || other->step != call->step ||
            (best_ns != RS_UNKNOWN && other->end_ns - call->end_ns - best_ns <= RS_JITTER_NS))
            continue;

        size_t paired = follow(sides, first, count, 1, other->end_ns - call->end_ns, NULL);
        second = paired > best ? best : paired > second ? paired : second;
        best_ns = paired > best ? other->end_ns - call->end_ns : best_ns;
        best = paired > best ? paired : best;
    }
    return (double)best >= NEARLY_ALL * (double)count && (double)second <= RIVAL * (double)best
               ? best_ns
               : RS_UNKNOWN;
}

static void move_to_channel(struct rs_job_model *job, const rs_keys *side)
{
    for (size_t i = 0; i < side->count; i++)
        if (job->calls[side->items[i].item].instance != RS_NO_BUCKET)
            job->calls[side->items[i].item].channel = (uint32_t)job->channel_count;
}

static void match_pair(struct sides *sides, uint32_t near, uint32_t far, uint32_t *instances)
{
    struct rs_job_model *job = sides->job;

    list_side(job, near, &sides->near);
    list_side(job, far, &sides->far);
    if (sides->near.count < CALLS_MIN || sides->far.count < CALLS_MIN)
        return;

    /* From the middle, which both captures are likeliest to hold. */
    size_t count = sides->near.count < SAMPLE ? sides->near.count : SAMPLE;
    size_t first = (sides->near.count - count) / 2;
    int64_t offset_ns = find_offset_ns(sides, first, count);
    uint32_t *members = offset_ns == RS_UNKNOWN ? NULL : RS_NEW(&job->arena, uint32_t, 2);

    if (!members)
        return;
    members[0] = near < far ? near : far;
    members[1] = near < far ? far : near;
    follow(sides, first, count, 1, offset_ns, NULL);
    follow(sides, first, sides->near.count - first, 1, offset_ns, instances);
    follow(sides, first - 1, first, -1, offset_ns, instances);

    const struct rs_channel *old =
        &job->channels[job->calls[sides->near.items[first].item].channel];
    job->channels[job->channel_count] = (struct rs_channel){
        RS_CHANNEL_BATCHES, RS_GROUP_PIPELINE, old->group, old->description, 0, 2, members, 2};
    move_to_channel(job, &sides->near);
    move_to_channel(job, &sides->far);
    job->channel_count++;
}

/* Makes room for a channel from each member to its next stage. */
static bool reserve_channels(struct rs_job_model *job)
{
    struct rs_channel *channels =
        RS_NEW(&job->arena, struct rs_channel, job->channel_count + job->member_count);

    if (channels)
        job->channels = memcpy(channels, job->channels, job->channel_count * sizeof *channels);
    return channels;
}

void rs_job_model_match_neighbours(struct rs_job_model *job, uint32_t *instances)
{
    struct sides sides = {job};
    rs_keys order = {0}; /* (replica, stage, member) */

    if (!rs_job_model_has_doubts(job) || job->stages < 2 || !reserve_channels(job))
        return;
    for (uint32_t i = 0; i < job->member_count; i++)
        if (job->members[i].stage != RS_NONE)
            RS_PUSH(&order, (struct rs_key){job->members[i].replica, job->members[i].stage, i});
    rs_keys_sort(&order);
    /* The n-th member of a stage and replica is in one pipeline with the n-th of the next stage. */
    for (size_t first = 0, next; first < order.count; first = next) {
        struct rs_key place = order.items[first];

        next = rs_keys_count_up_to(&order, place.major, place.minor);
        if (rs_keys_count_up_to(&order, place.major, place.minor + 1) - next != next - first)
            continue;
        for (size_t i = first; i < next; i++)
            match_pair(&sides, order.items[i].item, order.items[next + i - first].item, instances);
    }
    job->arena.failed |= order.failed || sides.near.failed || sides.far.failed;
    RS_VEC_FREE(&order);
    RS_VEC_FREE(&sides.near);
    RS_VEC_FREE(&sides.far);
}
