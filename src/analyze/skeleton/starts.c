/* analyze/skeleton/starts.c: a rank of which only communication is recorded seems to begin with its
 * first call. It is taken to have begun when the fully recorded ranks of its stage did. */
#include "analyze/skeleton/assembly.h"

#include "base/sort.h"

static bool begins_anew(const struct rs_node *node)
{
    return (node->flags & (RS_NODE_BEGINS_STEP | RS_NODE_CONTINUES)) == RS_NODE_BEGINS_STEP &&
           node->step != RS_NO_STEP;
}

static int64_t peers_key(const struct rs_member *member, const struct rs_node *node)
{
    return rs_hash_cell(rs_key_join(rs_key_join(member->clock_root, member->stage), node->step));
}

static unsigned view_of(const struct rs_member *member)
{
    return member->flags & (RS_MEMBER_ON_DEVICE | RS_MEMBER_SEES_WORK | RS_MEMBER_ONLY_SUMS);
}

static void move_start(const rs_keys *starts, const struct rs_member *member, struct rs_node *nodes,
                       size_t at)
{
    struct rs_node *node = &nodes[at];
    const struct rs_key *latest = rs_keys_last_up_to(starts, peers_key(member, node), INT64_MAX);
    int64_t start_ns =
        latest ? rs_max(latest->minor, at > 0 ? nodes[at - 1].end_ns : RS_UNKNOWN) : node->start_ns;

    if (start_ns >= node->start_ns)
        return;
    node->at_end.busy_ns = node->at_post.busy_ns -= node->start_ns - start_ns;
    node->posted_ns = node->start_ns = node->end_ns = start_ns;
}

void rs_skeleton_fill_in_starts(struct rs_skeleton *skeleton)
{
    rs_keys starts = {0};
    bool is_needed = false;

    for (size_t i = 0; i < skeleton->member_count; i++)
        is_needed |= view_of(&skeleton->members[i]) == RS_MEMBER_ON_DEVICE;
    for (size_t i = 0; is_needed && i < skeleton->node_count; i++) {
        const struct rs_node *node = &skeleton->nodes[i];
        const struct rs_member *member = &skeleton->members[node->member];

        if (begins_anew(node) && view_of(member) == (RS_MEMBER_ON_DEVICE | RS_MEMBER_SEES_WORK))
            RS_PUSH(&starts, (struct rs_key){peers_key(member, node), node->start_ns});
    }
    rs_keys_sort(&starts);
    for (size_t i = 0; starts.count > 0 && i < skeleton->node_count; i++) {
        const struct rs_member *member = &skeleton->members[skeleton->nodes[i].member];

        if (begins_anew(&skeleton->nodes[i]) && view_of(member) == RS_MEMBER_ON_DEVICE)
            move_start(&starts, member, skeleton->nodes + member->first_node,
                       i - member->first_node);
    }
    skeleton->arena.failed |= starts.failed;
    RS_VEC_FREE(&starts);
}
