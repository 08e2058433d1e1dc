/* analyze/skeleton/waits.c: a member waits until the last one that it needs has posted its call.
 * The rest of its time is transfer. */
#include "analyze/skeleton/assembly.h"

static int64_t tolerance_ns(const struct rs_skeleton *skeleton, const struct rs_node *a,
                            const struct rs_node *b)
{
    const struct rs_member *one = &skeleton->members[a->member],
                           *other = &skeleton->members[b->member];
    int64_t timers_ns = one->flags & RS_MEMBER_IS_LOG ? 40 * (int64_t)RS_JITTER_NS : RS_JITTER_NS;

    return rs_add(rs_add(timers_ns, one->uncertainty_ns), other->uncertainty_ns);
}

static bool needs_all(const struct rs_node *node)
{
    return rs_op_synchronises(node->op) || node->op == RS_OP_RECV;
}

static uint32_t last_posted(const struct rs_skeleton *skeleton, size_t instance)
{
    const uint32_t *nodes = rs_bucket_items(&skeleton->by_instance, instance);
    uint32_t last = nodes[0];

    for (size_t i = 1; i < rs_bucket_size(&skeleton->by_instance, instance); i++)
        if (skeleton->nodes[nodes[i]].posted_ns > skeleton->nodes[last].posted_ns)
            last = nodes[i];
    return last;
}

/* A call cannot end before its partner begins. Either the match or a clock is wrong there. */
static void drop_impossible(struct rs_skeleton *skeleton)
{
    bool has_dropped = false;

    for (size_t instance = 0; instance < skeleton->by_instance.count; instance++) {
        const uint32_t *nodes = rs_bucket_items(&skeleton->by_instance, instance);
        const struct rs_node *last = &skeleton->nodes[last_posted(skeleton, instance)];
        size_t count = rs_bucket_size(&skeleton->by_instance, instance);
        bool is_possible = true;

        for (size_t i = 0; i < count; i++) {
            const struct rs_node *node = &skeleton->nodes[nodes[i]];
            /* With nothing to send, a member of an all-to-all need not wait. */
            bool may_skip = node->op == RS_OP_ALL_TO_ALL && node->flags & RS_NODE_NUMBERED;

            is_possible &= !needs_all(node) || may_skip || node->bytes == 0 ||
                           last->posted_ns - node->end_ns <= tolerance_ns(skeleton, node, last);
        }
        for (size_t i = 0; !is_possible && i < count; i++)
            skeleton->nodes[nodes[i]].instance = RS_NO_BUCKET;
        has_dropped |= !is_possible;
    }
    if (has_dropped)
        rs_skeleton_index_instances(skeleton, skeleton->by_instance.count);
}

/* Many MPI libraries move a non-blocking collective only inside their own calls. Where all members
 * finish soon after the last began to wait, each took part from its wait and not from its post. */
static void post_at_waits(struct rs_skeleton *skeleton, size_t instance)
{
    const uint32_t *indices = rs_bucket_items(&skeleton->by_instance, instance);
    size_t count = rs_bucket_size(&skeleton->by_instance, instance);
    int64_t posted_ns = RS_UNKNOWN, waited_ns = RS_UNKNOWN, done_ns = INT64_MAX;

    for (size_t i = 0; i < count; i++) {
        const struct rs_node *node = &skeleton->nodes[indices[i]];

        if (!(node->flags & RS_NODE_WAITS_APART) || !rs_op_synchronises(node->op) ||
            node[1].posted_ns < node->start_ns)
            return;
        posted_ns = rs_max(posted_ns, node->posted_ns);
        waited_ns = rs_max(waited_ns, node->start_ns);
        done_ns = rs_min(done_ns, node->end_ns);
    }
    for (size_t i = 0;
         done_ns >= waited_ns && done_ns - waited_ns < (waited_ns - posted_ns) / 2 && i < count;
         i++) {
        struct rs_node *node = &skeleton->nodes[indices[i]];

        node->posted_ns = node->start_ns;
        node->at_post = node->at_end;
    }
}

static int64_t wait_until(const struct rs_node *node, int64_t released_ns)
{
    return rs_max(rs_min(released_ns, node->end_ns) - node->start_ns, 0);
}

/* One that left before the last member came, as from a broadcast, waited at most for those that
 * had come by then. */
static int64_t early_wait_ns(const struct rs_skeleton *skeleton, const struct rs_node *node,
                             rs_keys *posts)
{
    const uint32_t *nodes = rs_bucket_items(&skeleton->by_instance, node->instance);
    size_t count = rs_bucket_size(&skeleton->by_instance, node->instance);

    if (posts->count == 0) {
        for (size_t i = 0; i < count; i++)
            RS_PUSH(posts, (struct rs_key){0, skeleton->nodes[nodes[i]].posted_ns});
        rs_keys_sort(posts);
    }

    const struct rs_key *latest = rs_keys_last_up_to(posts, 0, node->end_ns);
    return latest ? wait_until(node, latest->minor) : 0;
}

static void split_instance(struct rs_skeleton *skeleton, size_t instance, bool *is_eager,
                           rs_keys *posts)
{
    const uint32_t *nodes = rs_bucket_items(&skeleton->by_instance, instance);
    struct rs_instance *found = &skeleton->instances[instance];

    found->last = last_posted(skeleton, instance);
    posts->count = 0;
    for (size_t i = 0; i < rs_bucket_size(&skeleton->by_instance, instance); i++) {
        struct rs_node *node = &skeleton->nodes[nodes[i]];
        const struct rs_node *last = &skeleton->nodes[found->last];
        int64_t missed_by_ns = last->posted_ns - node->end_ns;

        found->skew_ns = rs_max(found->skew_ns, last->posted_ns - node->posted_ns);
        if (missed_by_ns > (needs_all(node) ? tolerance_ns(skeleton, node, last) : 0)) {
            node->flags |= RS_NODE_LEAVES_EARLY;
            node->wait_ns = early_wait_ns(skeleton, node, posts);
            is_eager[node->channel] |= node->op == RS_OP_SEND;
        } else {
            node->wait_ns = wait_until(node, last->posted_ns);
        }
    }
}

static bool end_together(const struct rs_node *a, const struct rs_node *b)
{
    int64_t both_ns = rs_min(a->end_ns, b->end_ns) - rs_max(a->start_ns, b->start_ns);

    return a->member == b->member && a->lane == b->lane && !(b->flags & RS_NODE_MARK) &&
           both_ns >= 0 && llabs(a->end_ns - b->end_ns) <= both_ns / 20;
}

/* Calls that are completed together end when the last of their partners has come. */
static void share_waits(struct rs_skeleton *skeleton)
{
    struct rs_node *nodes = skeleton->nodes;

    for (size_t first = 0, end; first < skeleton->node_count; first = end) {
        int64_t released_ns = RS_UNKNOWN;

        for (end = first + 1;
             end < skeleton->node_count && end_together(&nodes[first], &nodes[end]);)
            end++;
        for (size_t i = first; end - first > 1 && i < end; i++)
            if (nodes[i].wait_ns > 0)
                released_ns = rs_max(released_ns, nodes[i].start_ns + nodes[i].wait_ns);
        for (size_t i = first; released_ns != RS_UNKNOWN && i < end; i++)
            if (nodes[i].instance != RS_NO_BUCKET)
                nodes[i].wait_ns = wait_until(&nodes[i], released_ns);
    }
}

static void count_matches(struct rs_skeleton *skeleton, const bool *is_eager)
{
    for (size_t i = 0; i < skeleton->node_count; i++) {
        struct rs_node *node = &skeleton->nodes[i];

        if (node->channel == RS_NO_BUCKET)
            continue;
        if (node->instance == RS_NO_BUCKET) {
            skeleton->unmatched++;
            continue;
        }
        skeleton->matched++;
        skeleton->incomplete += (int64_t)rs_bucket_size(&skeleton->by_instance, node->instance) <
                                skeleton->channels[node->channel].size;
        /* On a channel that buffers, a send would not have waited for a later receive either. */
        if (node->op == RS_OP_SEND && is_eager[node->channel] &&
            node->wait_ns <= (node->end_ns - node->start_ns) / 2)
            node->flags |= RS_NODE_LEAVES_EARLY;
    }
}

/* A host's message that overlaps computation is timed until the program looks at it, which may be
 * long after the other end has finished with it. */
static void find_transfers(struct rs_skeleton *skeleton)
{
    for (size_t i = 0; i < skeleton->node_count; i++) {
        struct rs_node *node = &skeleton->nodes[i];
        const struct rs_node *partner = rs_node_partner(skeleton, node);
        bool lingers = (node->flags & (RS_NODE_OVERLAPS | RS_NODE_ON_DEVICE)) == RS_NODE_OVERLAPS &&
                       !(partner->flags & RS_NODE_LEAVES_EARLY);

        if (node->instance != RS_NO_BUCKET)
            node->transfer_ns =
                rs_max(rs_min(node->end_ns, lingers ? partner->end_ns : RS_UNKNOWN) -
                           node->start_ns - node->wait_ns,
                       0);
    }
}

void rs_skeleton_find_waits(struct rs_skeleton *skeleton)
{
    bool *is_eager = RS_NEW(&skeleton->arena, bool, skeleton->channel_count);
    rs_keys posts = {0};

    drop_impossible(skeleton);
    skeleton->instances = RS_NEW(&skeleton->arena, struct rs_instance, skeleton->by_instance.count);
    if (!is_eager || !skeleton->instances || skeleton->arena.failed)
        return;
    for (size_t instance = 0; instance < skeleton->by_instance.count; instance++) {
        post_at_waits(skeleton, instance);
        split_instance(skeleton, instance, is_eager, &posts);
    }
    count_matches(skeleton, is_eager);
    share_waits(skeleton);
    find_transfers(skeleton);
    skeleton->arena.failed |= posts.failed;
    RS_VEC_FREE(&posts);
}
