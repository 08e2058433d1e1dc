/* model/renumber.c: moves the ranks that each facet names. */
#include "model/renumber.h"

struct move {
    struct rs_rank *part;
    int32_t first, replica;
    struct rs_arena arena;
    uint32_t *names, *lists; /* by string id: what a group's name and its members become */
};

static void move_rank(const struct move *move, int32_t *rank)
{
    if (*rank >= 0)
        *rank = (int32_t)rs_min((int64_t)*rank + move->first, RS_RANK_MAX);
}

static void move_name(struct move *move, uint32_t *name)
{
    const char *old = rs_rank_text(move->part, *name);

    if (!move->names[*name])
        move->names[*name] = rs_rank_intern(
            move->part, rs_bytes_of(rs_arena_printf(&move->arena, "%s of replica %d",
                                                    old ? old : "all", move->replica)));
    *name = move->names[*name];
}

static void move_members(struct move *move, uint32_t *members)
{
    if (*members && !move->lists[*members]) {
        rs_ranges ranks = rs_rank_members(move->part, &(struct rs_group){.members = *members});

        for (size_t i = 0; i < ranks.count; i++) {
            ranks.items[i].first = rs_add(ranks.items[i].first, move->first);
            ranks.items[i].last = rs_add(ranks.items[i].last, move->first);
        }
        move->lists[*members] = rs_rank_intern_members(move->part, &ranks);
        RS_VEC_FREE(&ranks);
    }
    *members = move->lists[*members];
}

/* What names no group was of the part's own world. */
static void move_calls(struct move *move, int32_t size)
{
    struct rs_rank *part = move->part;
    struct rs_group world = {.size = size, .kind = RS_GROUP_OTHER};

    for (size_t i = 0; i < part->groups.count; i++) {
        move_name(move, &part->groups.items[i].name);
        move_members(move, &part->groups.items[i].members);
        if (part->groups.items[i].kind == RS_GROUP_WORLD)
            part->groups.items[i].kind = RS_GROUP_OTHER;
    }
    for (size_t i = 0; i < part->comms.count; i++) {
        struct rs_comm *comm = &part->comms.items[i];
        bool is_nameless = !comm->group;

        move_name(move, &comm->group);
        move_rank(move, &comm->peer);
        world.name = is_nameless ? comm->group : world.name;
    }
    world.members = rs_rank_intern(
        part,
        rs_bytes_of(rs_arena_printf(&move->arena, "%d-%d", move->first, move->first + size - 1)));
    if (world.name)
        RS_PUSH(&part->groups, world);
}

static void move_sums(struct move *move)
{
    struct rs_rank *part = move->part;

    for (size_t i = 0; i < part->links.count; i++) {
        struct rs_link *link = &part->links.items[i];

        if (link->source.place == RS_PLACE_RANK)
            move_rank(move, &link->source.number);
        if (link->target.place == RS_PLACE_RANK)
            move_rank(move, &link->target.number);
    }
    for (size_t i = 0; i < part->collective_totals.count; i++) {
        struct rs_collective_total *total = &part->collective_totals.items[i];

        move_members(move, &total->members);
        move_rank(move, &total->root);
        if (total->group)
            move_name(move, &total->group);
    }
    for (size_t i = 0; i < part->routes.count; i++) {
        move_name(move, &part->routes.items[i].group);
        for (size_t peer = 0; peer < RS_ROUTE_PEERS; peer++)
            move_rank(move, &part->routes.items[i].peers[peer]);
    }
    for (size_t i = 0; i < part->seats.count; i++)
        move_rank(move, &part->seats.items[i].rank);
}

static void move_open_calls(struct move *move)
{
    struct rs_rank *part = move->part;

    for (size_t i = 0; i < part->open_calls.count; i++) {
        if (part->open_calls.items[i].group)
            move_name(move, &part->open_calls.items[i].group);
        move_rank(move, &part->open_calls.items[i].peer);
    }
    for (size_t i = 0; i < part->positions.count; i++) {
        move_name(move, &part->positions.items[i].group);
        move_members(move, &part->positions.items[i].members);
        part->positions.items[i].is_world = false;
    }
    for (size_t i = 0; i < part->recent_calls.count; i++)
        move_name(move, &part->recent_calls.items[i].group);
    for (size_t i = 0; i < part->message_counts.count; i++)
        move_rank(move, &part->message_counts.items[i].peer);
}

void rs_rank_renumber(struct rs_rank *part, int32_t first, int32_t size, int32_t world_size)
{
    struct move move = {part, first, first / size};

    move.names = RS_NEW(&move.arena, uint32_t, rs_strings_limit(&part->strings));
    move.lists = RS_NEW(&move.arena, uint32_t, rs_strings_limit(&part->strings));
    if (move.names && move.lists) {
        move_calls(&move, size);
        move_sums(&move);
        move_open_calls(&move);
    }
    part->world_size = world_size;
    part->failed |= move.arena.failed;
    rs_arena_free(&move.arena);
}
