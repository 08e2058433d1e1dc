/* analyze/hang/collectives.c: whom each open collective waits for.
 *
 * A collective is one node between those who wait and those who are absent, and a later one of the
 * same group waits for the one before. So edges grow with the members, not with their square. */
#include "analyze/hang/scene.h"

/* No member gets further than this beyond a collective that others cannot leave. */
enum {
    LEAD_MAX = 64
};

static void add_member(rs_keys *members, uint32_t rank, int64_t *unseen)
{
    if (rank == RS_HANG_NONE)
        ++*unseen;
    else
        RS_PUSH(members, (struct rs_key){.item = rank});
}

/* It looks only at numbers up to the last rank's, whatever the list claims. */
static void add_listed_members(const struct rs_hang_scene *scene, struct rs_range range,
                               rs_keys *members, int64_t *unseen)
{
    int64_t length = (range.last - range.first) / range.stride + 1;

    if (length <= (int64_t)scene->ranks.count) {
        for (int64_t i = 0; i < length; i++)
            add_member(members, rs_hang_find_rank(scene, range.first + i * range.stride), unseen);
        return;
    }
    for (uint32_t i = 0; i < scene->ranks.count; i++) {
        int64_t number = scene->ranks.items[i].number;

        if (number >= range.first && number <= range.last &&
            (number - range.first) % range.stride == 0)
            add_member(members, i, unseen);
    }
    ++*unseen;
}

rs_keys rs_hang_members(struct rs_hang_scene *scene, uint32_t index, int64_t *unseen)
{
    const struct rs_hang_group *group = &scene->groups.items[index];
    rs_keys members = {0};
    rs_ranges listed = {0};
    struct rs_error ignored;

    *unseen = 0;
    if (group->members) {
        rs_ranges_parse(&listed, group->members, &ignored);
        for (size_t i = 0; i < listed.count && members.count <= scene->ranks.count; i++)
            add_listed_members(scene, listed.items[i], &members, unseen);
    } else if (group->is_world) {
        for (uint32_t i = 0; i < scene->ranks.count; i++)
            add_member(&members, i, unseen);
    } else {
        /* Only those who have used it are known to belong. */
        for (size_t i = rs_keys_count_up_to(&scene->positions, index, -1);
             i < scene->positions.count && scene->positions.items[i].major == index; i++)
            add_member(&members, (uint32_t)scene->positions.items[i].minor, unseen);
    }
    scene->failed |= members.failed || listed.failed;
    RS_VEC_FREE(&listed);
    return members;
}

/* The sequence of a rank's latest collective in a group; -1 if it shows none. */
static int64_t begun_by(const struct rs_hang_scene *scene, uint32_t group, uint32_t rank)
{
    const struct rs_table *table = scene->finishing->partials[RS_HANG_POSITIONS];
    int64_t begun = -1;

    for (size_t i = rs_keys_count_up_to(&scene->positions, group, rank);
         i-- > 0 && scene->positions.items[i].major == group &&
         scene->positions.items[i].minor == rank;) {
        const union rs_cell *cells = rs_table_row(table, scene->positions.items[i].item);

        if (!cells[3].number || cells[2].number <= scene->groups.items[group].first_open + LEAD_MAX)
            begun = rs_max(begun, cells[2].number);
    }
    return begun;
}

/* The first sequence at which members called different things; else unknown. */
static int64_t first_mismatch(const struct rs_hang_scene *scene, uint32_t group)
{
    const struct rs_table *table = scene->finishing->partials[RS_HANG_RECENTS];
    const struct rs_key *keys = scene->recents.items;

    for (size_t i = rs_keys_count_up_to(&scene->recents, (int64_t)group - 1, INT64_MAX) + 1;
         i < scene->recents.count && keys[i].major == group; i++)
        if (keys[i].minor == keys[i - 1].minor && rs_table_row(table, keys[i].item)[3].text !=
                                                      rs_table_row(table, keys[i - 1].item)[3].text)
            return keys[i].minor;
    return RS_UNKNOWN;
}

struct chain {
    uint32_t group;
    rs_keys members; /* (begun, 0, rank), without the missing */
    rs_keys missing;
    size_t absent;     /* members that an earlier meeting waits for */
    uint32_t previous; /* that meeting */
    bool has_unseen;
    int64_t mismatch;
    uint32_t mismatch_node;
};

static void gather_members(struct rs_hang_scene *scene, struct chain *chain)
{
    int64_t unseen;
    rs_keys all = rs_hang_members(scene, chain->group, &unseen);

    for (size_t i = 0; i < all.count; i++) {
        uint32_t rank = all.items[i].item;

        if (scene->ranks.items[rank].state == RS_HANG_MISSING)
            RS_PUSH(&chain->missing, all.items[i]);
        else
            RS_PUSH(&chain->members, (struct rs_key){begun_by(scene, chain->group, rank), 0, rank});
    }
    rs_keys_sort(&chain->members);
    chain->has_unseen = unseen > 0;
    scene->failed |= chain->members.failed || chain->missing.failed;
    RS_VEC_FREE(&all);
}

static bool is_queued_behind(const struct rs_hang_scene *scene, const struct rs_hang_call *call)
{
    const struct rs_hang_call *oldest = scene->ranks.items[call->rank].calls;

    return call->waiting == RS_WAIT_QUEUED && oldest->waiting == RS_WAIT_QUEUED &&
           oldest->start_ns != call->start_ns;
}

/* Adds the edges to those who keep a meeting from ending, and says whether there are any. */
static bool link_absent(struct rs_hang_scene *scene, struct chain *chain, uint32_t node,
                        int64_t sequence)
{
    size_t edges = scene->edges.count;

    if (chain->mismatch != RS_UNKNOWN && chain->mismatch <= sequence) {
        if (chain->mismatch_node == RS_HANG_NONE)
            chain->mismatch_node = rs_hang_add_node(
                scene, (struct rs_hang_node){RS_NODE_MISMATCH, chain->group, chain->mismatch});
        rs_hang_add_edge(scene, node, chain->mismatch_node);
        return true;
    }
    for (; chain->absent < chain->members.count &&
           chain->members.items[chain->absent].major < sequence;
         chain->absent++)
        rs_hang_add_edge(scene, node, chain->members.items[chain->absent].item);
    if (chain->previous != RS_HANG_NONE) {
        bool has_own = scene->edges.count > edges;

        rs_hang_add_edge(scene, node, chain->previous);
        return has_own || scene->nodes.items[chain->previous].is_firm;
    }
    for (size_t i = 0; i < chain->missing.count; i++)
        rs_hang_add_edge(scene, node, chain->missing.items[i].item);
    if (chain->has_unseen && scene->edges.count == edges)
        rs_hang_add_edge(scene, node, rs_hang_unseen_node(scene));
    return scene->edges.count > edges;
}

/* Whether calls that may be over were, as nothing would have held them. */
static bool was_passed(const struct chain *chain, int64_t sequence)
{
    const rs_keys *members = &chain->members;

    if (chain->previous != RS_HANG_NONE || members->count == 0 ||
        (chain->mismatch != RS_UNKNOWN && chain->mismatch <= sequence))
        return members->count == 0;
    return members->items[0].major >= sequence &&
           (chain->missing.count == 0 || members->items[members->count - 1].major > sequence);
}

/* `calls` are all that wait for one collective. */
static void add_meeting(struct rs_hang_scene *scene, struct chain *chain,
                        const struct rs_key *calls, size_t count)
{
    int64_t sequence = calls[0].minor;
    const struct rs_hang_call *oldest = &scene->calls.items[calls[0].item];
    bool is_sure = false;

    for (size_t i = 0; i < count; i++) {
        const struct rs_hang_call *call = &scene->calls.items[calls[i].item];

        is_sure |= call->waiting != RS_WAIT_MAYBE_OVER;
        oldest = call->start_ns < oldest->start_ns ? call : oldest;
    }
    if (!is_sure && was_passed(chain, sequence))
        return;

    uint32_t node = rs_hang_add_node(
        scene, (struct rs_hang_node){RS_NODE_MEETING, chain->group, sequence, oldest});
    if (node == RS_HANG_NONE)
        return;

    bool is_firm = link_absent(scene, chain, node, sequence);
    for (size_t i = 0; i < count; i++) {
        uint32_t rank = scene->calls.items[calls[i].item].rank;

        if (scene->ranks.items[rank].is_frozen) {
            rs_hang_add_edge(scene, node, rank);
            is_firm = true;
        }
    }
    for (size_t i = 0; i < count; i++) {
        struct rs_hang_call *call = &scene->calls.items[calls[i].item];

        call->target = node;
        call->grip = is_firm ? RS_GRIP_FIRM : RS_GRIP_ANSWERED;
        if (!is_firm && is_queued_behind(scene, call))
            rs_hang_add_edge(scene, node, call->rank);
    }
    scene->nodes.items[node].is_firm = is_firm;
    chain->previous = node;
}

void rs_hang_link_collectives(struct rs_hang_scene *scene)
{
    rs_keys open = {0}; /* (group, sequence, call) */

    for (uint32_t i = 0; i < scene->calls.count; i++) {
        const struct rs_hang_call *call = &scene->calls.items[i];

        if (call->group != RS_HANG_NONE && call->sequence >= 0 &&
            call->sequence <= RS_TIME_MAX_NS && rs_hang_is_awaited(scene, call))
            RS_PUSH(&open, (struct rs_key){call->group, call->sequence, i});
    }
    rs_keys_sort(&open);
    for (size_t first = 0, end; first < open.count;) {
        uint32_t group = (uint32_t)open.items[first].major;
        struct chain chain = {group, .previous = RS_HANG_NONE,
                              .mismatch = first_mismatch(scene, group),
                              .mismatch_node = RS_HANG_NONE};

        scene->groups.items[group].first_open = open.items[first].minor;
        gather_members(scene, &chain);
        for (; first < open.count && open.items[first].major == group; first = end) {
            end = rs_keys_count_up_to(&open, group, open.items[first].minor);
            add_meeting(scene, &chain, open.items + first, end - first);
        }
        RS_VEC_FREE(&chain.members);
        RS_VEC_FREE(&chain.missing);
    }
    scene->failed |= open.failed;
    RS_VEC_FREE(&open);
}
