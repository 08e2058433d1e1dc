/* analyze/hang/cycles.c: who is to blame where ranks wait for each other. */
#include "analyze/hang/verdicts.h"

/* The nodes of a shortest way from `start` back to itself, last first. */
static rs_keys shortest_cycle(const struct rs_hang_verdicts *verdicts, uint32_t start)
{
    const struct rs_hang_scene *scene = verdicts->scene;
    uint32_t *came_from = verdicts->came_from; /* plus one; components do not share nodes */
    rs_keys queue = {0};

    RS_PUSH(&queue, (struct rs_key){.item = start});
    for (size_t next = 0; next < queue.count && !came_from[start]; next++) {
        uint32_t node = queue.items[next].item;

        for (size_t edge = scene->first_edge[node]; edge < scene->first_edge[node + 1]; edge++) {
            uint32_t to = (uint32_t)scene->edges.items[edge].minor;

            /* A rank is among those its own wildcard waits for, but that explains nothing. */
            if (came_from[to] || (to == start && scene->nodes.items[node].kind == RS_NODE_ANYONE &&
                                  came_from[node] == start + 1 &&
                                  scene->first_edge[node + 1] - scene->first_edge[node] > 1))
                continue;
            came_from[to] = node + 1;
            RS_PUSH(&queue, (struct rs_key){.item = to});
        }
    }
    queue.count = 0;
    for (uint32_t node = start; came_from[node] && (queue.count == 0 || node != start);
         node = came_from[node] - 1)
        if (!RS_PUSH(&queue, (struct rs_key){.item = node}))
            break;
    return queue;
}

static const struct rs_hang_call *call_toward(const struct rs_hang_rank *rank, uint32_t node)
{
    for (size_t i = 0; i < rank->call_count; i++)
        if (rank->calls[i].target == node)
            return &rank->calls[i];
    return rank->shown;
}

static const char *word_cycle(struct rs_hang_verdicts *verdicts, uint32_t start)
{
    struct rs_hang_scene *scene = verdicts->scene;
    rs_keys cycle = shortest_cycle(verdicts, start);
    const char *text = "";
    size_t steps = 0;

    for (size_t i = cycle.count; i > 0; i--) {
        uint32_t node = cycle.items[i % cycle.count].item;

        if (node >= scene->ranks.count || ++steps > RS_HANG_PARTS_SHOWN)
            continue;

        const struct rs_hang_rank *rank = &scene->ranks.items[node];
        text = rs_arena_printf(
            scene->arena, "%s%srank %d is in %s", text, steps > 1 ? "; " : "", rank->number,
            rs_hang_name_call(scene, call_toward(rank, cycle.items[i - 1].item)));
    }
    if (steps == 0)
        text = rs_arena_printf(scene->arena, "rank %d is %s", scene->ranks.items[start].number,
                               rs_hang_name_place(scene, &scene->ranks.items[start]));
    if (steps > RS_HANG_PARTS_SHOWN)
        text = rs_arena_printf(scene->arena, "%s; and so on, through %zu ranks", text, steps);
    scene->failed |= cycle.failed;
    RS_VEC_FREE(&cycle);
    return text;
}

/* The collective that holds most of the ranks, which then only wait for the others. */
static uint32_t crowded_meeting(const struct rs_hang_scene *scene, const struct rs_key *ranks,
                                size_t count)
{
    uint32_t leader = RS_HANG_NONE;
    size_t lead = 0, votes = 0;

    for (size_t i = 0; i < count; i++) {
        uint32_t target = scene->ranks.items[ranks[i].item].shown->target;

        leader = lead == 0 ? target : leader;
        lead = target == leader ? lead + 1 : lead - 1;
    }
    for (size_t i = 0; i < count; i++)
        votes += scene->ranks.items[ranks[i].item].shown->target == leader;
    return leader != RS_HANG_NONE && scene->nodes.items[leader].kind == RS_NODE_MEETING &&
                   2 * votes > count && votes < count
               ? leader
               : RS_HANG_NONE;
}

static void report_cycle(struct rs_hang_verdicts *verdicts, const struct rs_key *ranks,
                         size_t count)
{
    struct rs_hang_scene *scene = verdicts->scene;
    uint32_t crowd = crowded_meeting(scene, ranks, count), start = RS_HANG_NONE;
    bool is_sure = true;

    /* An exchange may have sent what its neighbour is about to receive. */
    for (size_t i = 0; i < count && !verdicts->is_settled; i++)
        is_sure &= scene->ranks.items[ranks[i].item].shown->op != RS_OP_SEND_RECV;
    for (size_t i = count; i-- > 0;) {
        struct rs_hang_rank *rank = &scene->ranks.items[ranks[i].item];

        if (crowd == RS_HANG_NONE || rank->shown->target != crowd) {
            if (is_sure)
                rs_hang_blame(scene, ranks[i].item, (uint32_t)ranks[i].major);
            start = ranks[i].item;
        }
    }
    if (start == RS_HANG_NONE || (!is_sure && !verdicts->is_alone))
        return;

    const struct rs_hang_rank *first = &scene->ranks.items[start];
    rs_hang_add_finding(verdicts, is_sure ? "hang-deadlock" : "hang-unclear",
                        is_sure ? first : NULL, first->shown,
                        rs_arena_printf(scene->arena, "%s %s %s: %s.",
                                        is_sure ? "Deadlock:" : "Unless messages were under way,",
                                        rs_hang_name_ranks(scene, ranks, count),
                                        count == 1 ? "waits for what no other rank is left to do"
                                                   : "wait for each other",
                                        word_cycle(verdicts, start)));
}

void rs_hang_report_cycles(struct rs_hang_verdicts *verdicts)
{
    struct rs_hang_scene *scene = verdicts->scene;
    rs_keys ranks = {0}; /* (component, 0, rank) */

    for (uint32_t i = 0; i < scene->ranks.count; i++)
        if (scene->nodes.items[i].root == scene->nodes.items[i].component &&
            scene->first_edge[i] < scene->first_edge[i + 1])
            RS_PUSH(&ranks, (struct rs_key){scene->nodes.items[i].component, 0, i});
    rs_keys_sort(&ranks);
    for (size_t first = 0, end; first < ranks.count; first = end) {
        end = rs_keys_count_up_to(&ranks, ranks.items[first].major, 0);
        report_cycle(verdicts, ranks.items + first, end - first);
    }
    scene->failed |= ranks.failed;
    RS_VEC_FREE(&ranks);
}
