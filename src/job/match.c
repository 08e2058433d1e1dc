/* job/match.c: finds which calls are one collective or message.
 *
 * Channels are matched side by side, and so are the members of a large one. Each channel has
 * numbers of its own for its instances, so the result does not depend on threads. */
#include "job/assembly.h"

#include "base/parallel.h"

enum {
    CALLS_A_PAIR_MAX = 4,
    /* Each costs a look at all other lists, so after so many in a row the rest stay unmatched. */
    LONE_LEADERS_MAX = 16,
    /* Fewer are matched sooner than a thread starts. */
    CALLS_A_THREAD = 10000
};

/* Of one thread. */
struct matching {
    struct rs_job_model *job;
    size_t workers; /* for the members of the channel at hand */
    uint32_t next_instance;
    bool has_inferred_groups;
    rs_keys order;
    bool *is_follower; /* for each list of the channel at hand */
    /* How far from its leader each member of the last group was. */
    RS_VEC(int64_t) distances;
    double wobble_ns; /* the least in that group */
};

static size_t workers_for(size_t calls, size_t workers)
{
    return (size_t)rs_min((int64_t)workers, (int64_t)(calls / CALLS_A_THREAD + 1));
}

/* Returns how many instances there are. */
static uint32_t match_numbered(struct rs_job_model *job)
{
    struct rs_numbering instances = {0};

    for (size_t i = 0; i < job->call_count; i++) {
        struct rs_call *call = &job->calls[i];

        if (!(call->flags & RS_CALL_NUMBERED) || call->channel == RS_NO_BUCKET)
            continue;

        enum rs_channel_type type = job->channels[call->channel].type;
        uint64_t kind = rs_key_join(rs_key_join(1, call->channel),
                                    type == RS_CHANNEL_GROUP ? call->op : RS_OP_UNKNOWN);

        if (type != RS_CHANNEL_DOUBTFUL)
            call->instance = rs_numbering_take(&instances, rs_key_join(kind, call->sequence));
    }

    uint32_t count = (uint32_t)instances.keys.count;
    rs_numbering_free(&instances, &job->arena);
    return count;
}

/* The calls of one member, from `*next` on, in the order in which it asked for them. */
static struct rs_call_list take_list(struct matching *matching, uint32_t *indices, size_t count,
                                     size_t *next)
{
    struct rs_call *calls = matching->job->calls;
    struct rs_call_list list = {calls, indices + *next};

    matching->order.count = 0;
    for (size_t i = *next; i < count && calls[indices[i]].member == calls[list.indices[0]].member;
         i++)
        if (RS_PUSH(&matching->order, (struct rs_key){calls[indices[i]].sequence, 0, indices[i]}))
            list.count++;
    rs_keys_sort(&matching->order);
    for (size_t i = 0; i < list.count; i++)
        indices[(*next)++] = matching->order.items[i].item;
    return list;
}

static const char *host_of(const struct rs_job_model *job, struct rs_call_list list)
{
    return job->members[list.calls[list.indices[0]].member].host;
}

typedef RS_VEC(struct rs_call_list) call_lists;

static void unpair(struct rs_call_list list)
{
    for (size_t i = 0; i < list.count; i++)
        list.calls[list.indices[i]].instance = RS_NO_BUCKET;
}

/* A few pairs among many calls are chance, and are taken back. */
static bool follows(const struct rs_job_model *job, struct rs_call_list leader,
                    struct rs_call_list other)
{
    const char *host = host_of(job, leader), *other_host = host_of(job, other);
    size_t paired = 0;

    rs_calls_line_up(leader, other, host && other_host && strcmp(host, other_host) == 0);
    for (size_t i = 0; i < other.count; i++)
        paired += other.calls[other.indices[i]].instance != RS_NO_BUCKET;
    if (paired * CALLS_A_PAIR_MAX >= other.count)
        return true;
    unpair(other);
    return false;
}

/* From one pair to the next, on average. */
struct wobble {
    double change_ns;  /* in the distance between the two ends */
    double shorter_ns; /* of the two calls */
};

static struct wobble wobble_of(struct rs_call_list leader, struct rs_call_list other)
{
    uint32_t first = leader.calls[leader.indices[0]].instance;
    struct wobble sums = {0};
    double pairs = 0, last_ns = 0;

    for (size_t i = 0; i < other.count; i++) {
        const struct rs_call *b = &other.calls[other.indices[i]];

        if (b->instance == RS_NO_BUCKET || !rs_op_synchronises(b->op))
            continue;

        const struct rs_call *a = &leader.calls[leader.indices[b->instance - first]];
        double distance_ns = (double)(b->end_ns - a->end_ns);

        sums.change_ns += pairs++ > 0 ? fabs(distance_ns - last_ns) : 0;
        sums.shorter_ns += (double)rs_min(a->end_ns - a->start_ns, b->end_ns - b->start_ns);
        last_ns = distance_ns;
    }
    return pairs > 2 ? (struct wobble){sums.change_ns / (pairs - 1), sums.shorter_ns / pairs}
                     : (struct wobble){NAN, NAN};
}

/* Groups that run side by side make the same calls at nearly the same times. But only true partners
 * end them together, so those that do so far less than the best are taken back. */
static double drop_bystanders(struct rs_call_list leader, const call_lists *lists, double best_ns,
                              bool *is_follower)
{
    const double times_the_best = 4, part_of_the_call = 0.05;

    for (size_t i = 0; i < lists->count; i++)
        if (is_follower[i])
            best_ns = fmin(best_ns, wobble_of(leader, lists->items[i]).change_ns);
    for (size_t i = 0; i < lists->count; i++) {
        struct wobble wobble =
            is_follower[i] ? wobble_of(leader, lists->items[i]) : (struct wobble){0};

        if (wobble.change_ns > times_the_best * best_ns &&
            wobble.change_ns > part_of_the_call * wobble.shorter_ns &&
            2 * wobble.change_ns > RS_JITTER_NS) {
            unpair(lists->items[i]);
            is_follower[i] = false;
        }
    }
    return best_ns;
}

static int64_t distance_between(struct rs_call_list leader, struct rs_call_list other)
{
    return (int64_t)other.calls[other.indices[0]].member - leader.calls[leader.indices[0]].member;
}

struct following {
    const struct matching *matching;
    struct rs_call_list leader;
    const call_lists *lists;
};

static void try_follower(void *context, size_t list, size_t worker)
{
    const struct following *following = context;
    bool *is_follower = &following->matching->is_follower[list];

    (void)worker;
    if (*is_follower)
        *is_follower =
            follows(following->matching->job, following->leader, following->lists->items[list]);
}

/* Returns how many follow the leader. With `as_before`, it tries only the members that lie as those
 * of the last group did, since trying all for each of many groups would take quadratic time. */
static size_t find_followers(struct matching *matching, const struct rs_channel *channel,
                             const call_lists *lists, size_t longest, bool as_before)
{
    const struct rs_job_model *job = matching->job;
    struct rs_call_list leader = lists->items[longest];
    const struct rs_member *member = &job->members[channel->members[0]];
    size_t next = 0, count = 0, tried_calls = 0;

    for (size_t i = 0; i < lists->count; i++) {
        int64_t distance = as_before ? distance_between(leader, lists->items[i]) : 0;

        while (next < matching->distances.count && matching->distances.items[next] < distance)
            next++;

        bool is_tried = !as_before || (next < matching->distances.count &&
                                       matching->distances.items[next] == distance);
        matching->is_follower[i] = i != longest && is_tried;
        tried_calls += is_tried ? lists->items[i].count : 0;
    }
    rs_parallel_run(&(struct rs_parallel){lists->count, workers_for(tried_calls, matching->workers),
                                          try_follower, NULL,
                                          &(struct following){matching, leader, lists}});
    /* A host's threads end their calls whenever the scheduler lets them. */
    if (channel->type == RS_CHANNEL_GROUP && !channel->group &&
        (member->shows & RS_SHOWS_DEVICE || !(member->shows & RS_SHOWS_PAUSES)))
        matching->wobble_ns = drop_bystanders(
            leader, lists, as_before ? matching->wobble_ns : INFINITY, matching->is_follower);
    for (size_t i = 0; i < lists->count; i++)
        count += matching->is_follower[i];
    return count;
}

/* Lines up all with the one that has the most calls, and keeps those that do not follow it. Returns
 * whether any did. */
static bool match_with_longest(struct matching *matching, const struct rs_channel *channel,
                               call_lists *lists)
{
    size_t longest = 0, count = lists->count;

    for (size_t i = 1; i < count; i++)
        longest = lists->items[i].count > lists->items[longest].count ? i : longest;

    struct rs_call_list leader = lists->items[longest];
    for (size_t i = 0; i < leader.count; i++)
        leader.calls[leader.indices[i]].instance = matching->next_instance++;
    if (matching->distances.count == 0 ||
        find_followers(matching, channel, lists, longest, true) < matching->distances.count)
        find_followers(matching, channel, lists, longest, false);
    lists->count = matching->distances.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (matching->is_follower[i])
            RS_PUSH(&matching->distances, distance_between(leader, lists->items[i]));
        else if (i != longest)
            lists->items[lists->count++] = lists->items[i];
    }
    return lists->count + 1 < count;
}

static void match_in_order(struct matching *matching, struct rs_channel *channel, uint32_t *indices,
                           size_t count)
{
    call_lists lists = {0};
    size_t groups = 0;

    for (size_t next = 0; next < count && !matching->order.failed && !lists.failed;) {
        struct rs_call_list list = take_list(matching, indices, count, &next);

        if (list.count > 0)
            RS_PUSH(&lists, list);
    }
    matching->distances.count = 0;
    for (size_t lone = 0; lone < LONE_LEADERS_MAX && lists.count > 0;) {
        bool has_followers = match_with_longest(matching, channel, &lists);

        groups += has_followers;
        lone = has_followers ? 0 : lone + 1;
    }
    /* Calls that name no group were taken for the whole job's, but are those of several groups. */
    if (groups > 1 && !channel->group) {
        channel->size = RS_UNKNOWN;
        channel->kind = RS_GROUP_OTHER;
        matching->has_inferred_groups = true;
    }
    matching->order.failed |= lists.failed;
    RS_VEC_FREE(&lists);
}

void rs_job_model_index_instances(struct rs_job_model *job, size_t count)
{
    struct rs_arena scratch = {0};
    uint32_t *sizes = RS_NEW(&scratch, uint32_t, count),
             *numbers = RS_NEW(&scratch, uint32_t, count);
    uint32_t *instance_of = RS_NEW(&scratch, uint32_t, job->call_count);
    uint32_t kept = 0;

    for (size_t i = 0; !scratch.failed && i < job->call_count; i++)
        if ((instance_of[i] = job->calls[i].instance) != RS_NO_BUCKET)
            sizes[instance_of[i]]++;
    for (size_t i = 0; !scratch.failed && i < job->call_count; i++) {
        struct rs_call *call = &job->calls[i];
        uint32_t instance = instance_of[i];

        if (instance == RS_NO_BUCKET)
            continue;
        if (!numbers[instance] && (sizes[instance] > 1 || job->channels[call->channel].size == 1))
            numbers[instance] = ++kept;
        instance_of[i] = call->instance = numbers[instance] - 1;
    }
    if (!scratch.failed)
        job->by_instance = rs_buckets_make(instance_of, job->call_count, kept, &job->arena);
    job->arena.failed |= scratch.failed;
    rs_arena_free(&scratch);
}

struct unnumbered {
    struct rs_job_model *job;
    struct rs_buckets calls; /* by channel */
    uint32_t first_instance;
    struct matching *matchings; /* by worker */
    bool takes_large;
};

static void match_channel(void *context, size_t channel, size_t worker)
{
    const struct unnumbered *unnumbered = context;
    struct rs_job_model *job = unnumbered->job;
    struct matching *matching = &unnumbered->matchings[worker];
    size_t count = rs_bucket_size(&unnumbered->calls, channel);
    bool is_large = 2 * count * job->workers > unnumbered->calls.first[job->channel_count];

    if (job->channels[channel].type == RS_CHANNEL_DOUBTFUL || is_large != unnumbered->takes_large)
        return;
    matching->workers = is_large ? job->workers : 1;
    /* Each of its calls begins at most one. */
    matching->next_instance = unnumbered->first_instance + unnumbered->calls.first[channel];
    match_in_order(matching, &job->channels[channel], rs_bucket_items(&unnumbered->calls, channel),
                   count);
}

/* Returns how many numbers it has set aside. */
static uint32_t match_unnumbered(struct rs_job_model *job, uint32_t first_instance,
                                 struct rs_arena *scratch)
{
    uint32_t *channel_of = RS_NEW(scratch, uint32_t, job->call_count);
    struct unnumbered unnumbered = {job, .first_instance = first_instance,
                                    RS_NEW(scratch, struct matching, job->workers)};

    for (size_t i = 0; !scratch->failed && i < job->call_count; i++)
        channel_of[i] =
            job->calls[i].flags & RS_CALL_NUMBERED ? RS_NO_BUCKET : job->calls[i].channel;
    for (size_t i = 0; !scratch->failed && i < job->workers; i++)
        unnumbered.matchings[i] =
            (struct matching){job, .is_follower = RS_NEW(scratch, bool, job->member_count)};
    if (!scratch->failed)
        unnumbered.calls =
            rs_buckets_make(channel_of, job->call_count, job->channel_count, scratch);
    if (scratch->failed || job->channel_count == 0)
        return 0;

    uint32_t count = unnumbered.calls.first[job->channel_count];
    rs_parallel_run(&(struct rs_parallel){job->channel_count, workers_for(count, job->workers),
                                          match_channel, NULL, &unnumbered});
    unnumbered.takes_large = true;
    for (size_t i = 0; i < job->channel_count; i++)
        match_channel(&unnumbered, i, 0);
    for (size_t i = 0; i < job->workers; i++) {
        struct matching *matching = &unnumbered.matchings[i];

        job->has_inferred_groups |= matching->has_inferred_groups;
        scratch->failed |= matching->order.failed || matching->distances.failed;
        RS_VEC_FREE(&matching->distances);
        RS_VEC_FREE(&matching->order);
    }
    return count;
}

void rs_job_model_match(struct rs_job_model *job)
{
    struct rs_arena scratch = {0};
    uint32_t instances = match_numbered(job);

    instances += match_unnumbered(job, instances, &scratch);
    job->arena.failed |= scratch.failed;
    rs_arena_free(&scratch);
    rs_job_model_match_neighbours(job, &instances);
    rs_job_model_index_instances(job, instances);
}
