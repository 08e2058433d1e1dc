/* analyze/hang/graph.c: joins the waits into a graph, and finds where they end. */
#include "analyze/hang/scene.h"

uint32_t rs_hang_add_node(struct rs_hang_scene *scene, struct rs_hang_node node)
{
    node.component = node.root = node.culprit = RS_HANG_NONE;
    return RS_PUSH(&scene->nodes, node) ? (uint32_t)scene->nodes.count - 1 : RS_HANG_NONE;
}

void rs_hang_add_edge(struct rs_hang_scene *scene, uint32_t from, uint32_t to)
{
    if (from != RS_HANG_NONE && to != RS_HANG_NONE)
        RS_PUSH(&scene->edges, (struct rs_key){from, to});
}

/* A rank is held by its firmest calls. On a device it is also held by the head of the queue, which
 * may be all that keeps it from reaching the rest. */
static void link_rank(struct rs_hang_scene *scene, uint32_t index)
{
    struct rs_hang_rank *rank = &scene->ranks.items[index];
    const struct rs_hang_call *head = NULL;
    enum rs_hang_grip firmest = RS_GRIP_NONE, of_head = RS_GRIP_NONE;

    for (size_t i = 0; i < rank->call_count; i++) {
        const struct rs_hang_call *call = &rank->calls[i];

        if (!rs_hang_is_awaited(scene, call) ||
            (call->waiting == RS_WAIT_MAYBE_OVER && call->grip == RS_GRIP_NONE))
            continue;
        if (!head && call->waiting == RS_WAIT_QUEUED && call->grip != RS_GRIP_NONE)
            head = call;
        if (head && call->start_ns == head->start_ns && call->grip > of_head) {
            of_head = call->grip;
            head = call;
        }
        if (!rank->shown || call->grip > firmest) {
            rank->shown = call;
            firmest = call->grip;
        }
    }
    rank->shown = head ? head : rank->shown;
    if (rank->shown)
        rank->state = RS_HANG_IN_CALL;
    for (size_t i = 0; i < rank->call_count && !rank->is_frozen; i++) {
        struct rs_hang_call *call = &rank->calls[i];
        bool is_head = head && call->start_ns == head->start_ns && call->grip == of_head;
        bool is_firmest = call->grip == firmest && (!head || firmest > RS_GRIP_ANSWERED);

        if (call->target == RS_HANG_NONE || !(is_head || is_firmest))
            continue;
        rs_hang_add_edge(scene, index, call->target);

        struct rs_hang_node *target = &scene->nodes.items[call->target];
        if (!target->call || call->start_ns < target->call->start_ns)
            target->call = call;
    }
}

/* ---- Tarjan's strongly connected components, without recursion ---- */

struct search {
    struct rs_hang_scene *scene;
    struct visit {
        uint32_t order, low; /* from 1 */
        size_t next_edge;
    } * visits;
    uint32_t *path, *pending;
    size_t depth, pending_count;
    uint32_t visited;
};

static void enter(struct search *search, uint32_t node)
{
    search->visited++;
    search->visits[node] =
        (struct visit){search->visited, search->visited, search->scene->first_edge[node]};
    search->path[search->depth++] = search->pending[search->pending_count++] = node;
}

/* All that a component leads to is closed before it. */
static void close_component(struct search *search, uint32_t last)
{
    struct rs_hang_scene *scene = search->scene;
    size_t end = search->pending_count;
    uint32_t name = last, root = RS_HANG_NONE;

    while (search->pending[--search->pending_count] != last)
        ;
    for (size_t i = search->pending_count; i < end; i++) {
        uint32_t node = search->pending[i];

        name = node < name ? node : name;
        for (size_t edge = scene->first_edge[node]; edge < scene->first_edge[node + 1]; edge++) {
            uint32_t further = scene->nodes.items[scene->edges.items[edge].minor].root;

            root = further < root ? further : root;
        }
    }
    for (size_t i = search->pending_count; i < end; i++) {
        scene->nodes.items[search->pending[i]].component = name;
        scene->nodes.items[search->pending[i]].root = root == RS_HANG_NONE ? name : root;
    }
}

static void lower(struct visit *visit, uint32_t order)
{
    visit->low = order < visit->low ? order : visit->low;
}

static void search_from(struct search *search, uint32_t start)
{
    const struct rs_hang_scene *scene = search->scene;

    for (enter(search, start); search->depth > 0;) {
        uint32_t node = search->path[search->depth - 1];
        struct visit *visit = &search->visits[node];

        if (visit->next_edge < scene->first_edge[node + 1]) {
            uint32_t next = (uint32_t)scene->edges.items[visit->next_edge++].minor;

            if (!search->visits[next].order)
                enter(search, next);
            else if (scene->nodes.items[next].component == RS_HANG_NONE)
                lower(visit, search->visits[next].order);
            continue;
        }
        if (visit->low == visit->order)
            close_component(search, node);
        if (--search->depth > 0)
            lower(&search->visits[search->path[search->depth - 1]], visit->low);
    }
}

static void find_roots(struct rs_hang_scene *scene)
{
    size_t count = scene->nodes.count;
    struct search search = {scene, RS_NEW(scene->arena, struct visit, count),
                            RS_NEW(scene->arena, uint32_t, count),
                            RS_NEW(scene->arena, uint32_t, count)};

    rs_keys_sort(&scene->edges);
    scene->first_edge = RS_NEW(scene->arena, size_t, count + 1);
    if (rs_hang_scene_failed(scene) || !scene->first_edge)
        return;
    for (size_t node = 1; node <= count; node++)
        scene->first_edge[node] = rs_keys_count_up_to(&scene->edges, (int64_t)node, -1);
    for (uint32_t rank = 0; rank < scene->ranks.count; rank++)
        if (!search.visits[rank].order && scene->first_edge[rank] < scene->first_edge[rank + 1])
            search_from(&search, rank);
}

void rs_hang_follow_waits(struct rs_hang_scene *scene)
{
    for (size_t i = 0; i < scene->ranks.count; i++)
        rs_hang_add_node(scene, (struct rs_hang_node){RS_NODE_RANK});
    rs_hang_add_node(scene, (struct rs_hang_node){RS_NODE_UNSEEN});
    rs_hang_add_node(scene, (struct rs_hang_node){RS_NODE_TRANSFER});
    if (rs_hang_scene_failed(scene))
        return;
    rs_hang_link_collectives(scene);
    rs_hang_link_messages(scene);
    for (uint32_t i = 0; i < scene->ranks.count && !rs_hang_scene_failed(scene); i++)
        link_rank(scene, i);
    find_roots(scene);
}
