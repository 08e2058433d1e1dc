/* job/waits.c: a member waits until the last one that it needs has posted its call.
 * The rest of its time is transfer. */
#include "job/assembly.h"

static int64_t tolerance_ns(const struct rs_job_model *job, const struct rs_call *a,
                            const struct rs_call *b)
{
    const struct rs_member *one = &job->members[a->member], *other = &job->members[b->member];
    int64_t timers_ns = one->slack_ns + other->slack_ns;

    return rs_add(rs_add(timers_ns, one->uncertainty_ns), other->uncertainty_ns);
}

static bool needs_all(const struct rs_call *call)
{
    return rs_op_synchronises(call->op) || call->op == RS_OP_RECV;
}

static uint32_t last_posted(const struct rs_job_model *job, size_t instance)
{
    const uint32_t *calls = rs_bucket_items(&job->by_instance, instance);
    uint32_t last = calls[0];

    for (size_t i = 1; i < rs_bucket_size(&job->by_instance, instance); i++)
        if (job->calls[calls[i]].posted_ns > job->calls[last].posted_ns)
            last = calls[i];
    return last;
}

/* A call cannot end before its partner begins. Either the match or a clock is wrong there. */
static void drop_impossible(struct rs_job_model *job)
{
    bool has_dropped = false;

    for (size_t instance = 0; instance < job->by_instance.count; instance++) {
        const uint32_t *calls = rs_bucket_items(&job->by_instance, instance);
        const struct rs_call *last = &job->calls[last_posted(job, instance)];
        size_t count = rs_bucket_size(&job->by_instance, instance);
        bool is_possible = true;

        for (size_t i = 0; i < count; i++) {
            const struct rs_call *call = &job->calls[calls[i]];
            /* With nothing to send, a member of an all-to-all need not wait. */
            bool may_skip = call->op == RS_OP_ALL_TO_ALL && call->flags & RS_CALL_NUMBERED;

            is_possible &= !needs_all(call) || may_skip || call->bytes == 0 ||
                           last->posted_ns - call->end_ns <= tolerance_ns(job, call, last);
        }
        for (size_t i = 0; !is_possible && i < count; i++)
            job->calls[calls[i]].instance = RS_NO_BUCKET;
        has_dropped |= !is_possible;
    }
    if (has_dropped)
        rs_job_model_index_instances(job, job->by_instance.count);
}

/* Whether its member communicated between posting it and waiting for it. A nameless call there is
 * mostly the post itself. */
static bool has_calls_between(const struct rs_job_model *job, const struct rs_call *call)
{
    for (const struct rs_call *next = call + 1;
         next < job->calls + job->call_count && next->member == call->member &&
         next->posted_ns < call->start_ns;
         next++)
        if (next->channel != RS_NO_BUCKET)
            return true;
    return false;
}

/* Many MPI libraries move a non-blocking collective only inside their own calls. Where all members
 * finish soon after the last began to wait, each took part from its wait and not from its post. */
static void post_at_waits(struct rs_job_model *job, size_t instance)
{
    const uint32_t *indices = rs_bucket_items(&job->by_instance, instance);
    size_t count = rs_bucket_size(&job->by_instance, instance);
    int64_t posted_ns = RS_UNKNOWN, waited_ns = RS_UNKNOWN, done_ns = INT64_MAX;

    for (size_t i = 0; i < count; i++) {
        const struct rs_call *call = &job->calls[indices[i]];

        if (!(call->flags & RS_CALL_WAITS_APART) || !rs_op_synchronises(call->op) ||
            has_calls_between(job, call))
            return;
        posted_ns = rs_max(posted_ns, call->posted_ns);
        waited_ns = rs_max(waited_ns, call->start_ns);
        done_ns = rs_min(done_ns, call->end_ns);
    }
    for (size_t i = 0;
         done_ns >= waited_ns && done_ns - waited_ns < (waited_ns - posted_ns) / 2 && i < count;
         i++) {
        struct rs_call *call = &job->calls[indices[i]];

        call->posted_ns = call->start_ns;
    }
}

static int64_t wait_until(const struct rs_call *call, int64_t released_ns)
{
    return rs_max(rs_min(released_ns, call->end_ns) - call->start_ns, 0);
}

/* One that left before the last member came, as from a broadcast, waited at most for those that
 * had come by then. */
static void release_early(const struct rs_job_model *job, struct rs_call *call, rs_keys *posts)
{
    const uint32_t *calls = rs_bucket_items(&job->by_instance, call->instance);
    size_t count = rs_bucket_size(&job->by_instance, call->instance);

    if (posts->count == 0) {
        for (size_t i = 0; i < count; i++)
            RS_PUSH(posts, (struct rs_key){0, job->calls[calls[i]].posted_ns, calls[i]});
        rs_keys_sort(posts);
    }

    const struct rs_key *latest = rs_keys_last_up_to(posts, 0, call->end_ns);
    call->wait_ns = latest ? wait_until(call, latest->minor) : 0;
    call->released_by = call->wait_ns > 0 ? latest->item : RS_NO_BUCKET;
}

static void split_instance(struct rs_job_model *job, size_t instance, bool *is_eager,
                           rs_keys *posts)
{
    const uint32_t *calls = rs_bucket_items(&job->by_instance, instance);
    struct rs_instance *found = &job->instances[instance];

    found->last = last_posted(job, instance);
    posts->count = 0;
    for (size_t i = 0; i < rs_bucket_size(&job->by_instance, instance); i++) {
        struct rs_call *call = &job->calls[calls[i]];
        const struct rs_call *last = &job->calls[found->last];
        int64_t missed_by_ns = last->posted_ns - call->end_ns;

        found->skew_ns = rs_max(found->skew_ns, last->posted_ns - call->posted_ns);
        if (missed_by_ns > (needs_all(call) ? tolerance_ns(job, call, last) : 0)) {
            call->flags |= RS_CALL_LEAVES_EARLY;
            release_early(job, call, posts);
            is_eager[call->channel] |= call->op == RS_OP_SEND;
        } else {
            call->wait_ns = wait_until(call, last->posted_ns);
            call->released_by = found->last;
        }
    }
}

static bool end_together(const struct rs_call *a, const struct rs_call *b)
{
    int64_t both_ns = rs_min(a->end_ns, b->end_ns) - rs_max(a->start_ns, b->start_ns);

    return a->stream == b->stream && both_ns >= 0 && llabs(a->end_ns - b->end_ns) <= both_ns / 20;
}

/* Calls that are completed together end when the last of their partners has come. `order` lists a
 * member's calls by start. */
static void share_waits_of(struct rs_call *calls, const rs_keys *order)
{
    const struct rs_key *keys = order->items;

    for (size_t first = 0, end; first < order->count; first = end) {
        int64_t released_ns = RS_UNKNOWN;

        for (end = first + 1;
             end < order->count && end_together(&calls[keys[first].item], &calls[keys[end].item]);)
            end++;
        for (size_t i = first; end - first > 1 && i < end; i++)
            if (calls[keys[i].item].wait_ns > 0)
                released_ns = rs_max(released_ns, keys[i].major + calls[keys[i].item].wait_ns);
        for (size_t i = first; released_ns != RS_UNKNOWN && i < end; i++)
            if (calls[keys[i].item].instance != RS_NO_BUCKET)
                calls[keys[i].item].wait_ns = wait_until(&calls[keys[i].item], released_ns);
    }
}

static void share_waits(struct rs_job_model *job, rs_keys *order)
{
    for (size_t i = 0; i < job->member_count; i++) {
        struct rs_call *calls = job->calls + job->members[i].first_call;

        order->count = 0;
        for (uint32_t j = 0; j < job->members[i].call_count; j++)
            RS_PUSH(order, (struct rs_key){calls[j].start_ns, 0, j});
        rs_keys_sort(order);
        share_waits_of(calls, order);
    }
}

static void count_matches(struct rs_job_model *job, const bool *is_eager)
{
    for (size_t i = 0; i < job->call_count; i++) {
        struct rs_call *call = &job->calls[i];
        bool counts = !(call->flags & RS_CALL_IN_MARGIN);

        if (call->channel == RS_NO_BUCKET)
            continue;
        if (call->instance == RS_NO_BUCKET) {
            job->unmatched += counts;
            continue;
        }
        job->matched += counts;
        job->incomplete += counts && !rs_call_is_complete(job, call);
        /* On a channel that buffers, a send would not have waited for a later receive either. */
        if (call->op == RS_OP_SEND && is_eager[call->channel] &&
            call->wait_ns <= (call->end_ns - call->start_ns) / 2) {
            call->flags |= RS_CALL_LEAVES_EARLY;
            call->released_by = RS_NO_BUCKET;
        }
    }
}

/* A host's message that overlaps computation is timed until the program looks at it, which may be
 * long after the other end has finished with it. */
static void find_transfers(struct rs_job_model *job)
{
    for (size_t i = 0; i < job->call_count; i++) {
        struct rs_call *call = &job->calls[i];
        const struct rs_call *partner = rs_call_partner(job, call);
        bool lingers = (call->flags & (RS_CALL_OVERLAPS | RS_CALL_ON_DEVICE)) == RS_CALL_OVERLAPS &&
                       !(partner->flags & RS_CALL_LEAVES_EARLY);

        if (call->instance != RS_NO_BUCKET)
            call->transfer_ns =
                rs_max(rs_min(call->end_ns, lingers ? partner->end_ns : RS_UNKNOWN) -
                           call->start_ns - call->wait_ns,
                       0);
    }
}

void rs_job_model_find_waits(struct rs_job_model *job)
{
    bool *is_eager = RS_NEW(&job->arena, bool, job->channel_count);
    rs_keys posts = {0};

    drop_impossible(job);
    job->instances = RS_NEW(&job->arena, struct rs_instance, job->by_instance.count);
    if (!is_eager || !job->instances || job->arena.failed)
        return;
    for (size_t instance = 0; instance < job->by_instance.count; instance++) {
        post_at_waits(job, instance);
        split_instance(job, instance, is_eager, &posts);
    }
    count_matches(job, is_eager);
    share_waits(job, &posts);
    find_transfers(job);
    job->arena.failed |= posts.failed;
    RS_VEC_FREE(&posts);
}
