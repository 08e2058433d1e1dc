/* analyze/hang/words.c: names ranks, groups, calls and places. */
#include "analyze/hang/scene.h"

#include <inttypes.h>

enum {
    RANGES_SHOWN = 8
};

const char *rs_hang_list_ranks(struct rs_hang_scene *scene, const struct rs_key *keys, size_t count,
                               size_t most)
{
    rs_ranges ranges = {0};

    for (size_t i = 0; i < count; i++)
        rs_ranges_append(&ranges, scene->ranks.items[keys[i].item].number);

    const char *text = rs_ranges_describe(&ranges, most, scene->arena);
    scene->failed |= ranges.failed;
    RS_VEC_FREE(&ranges);
    return text;
}

const char *rs_hang_name_ranks(struct rs_hang_scene *scene, const struct rs_key *keys, size_t count)
{
    return rs_arena_printf(scene->arena, "rank%s %s", rs_plural(count),
                           rs_hang_list_ranks(scene, keys, count, RANGES_SHOWN));
}

const char *rs_hang_name_group(struct rs_hang_scene *scene, uint32_t index)
{
    enum {
        NAME_SHOWN = 8, /* of a hash */
        MEMBERS_SHOWN = 24
    };
    const struct rs_hang_group *group = &scene->groups.items[index];
    bool is_hash =
        strlen(group->name) >= 16 && !group->name[strspn(group->name, "0123456789abcdef")];
    const char *detail = group->description;

    if (group->is_world)
        return detail ? detail : group->name;
    if (!detail && group->members && strnlen(group->members, MEMBERS_SHOWN) < MEMBERS_SHOWN)
        detail = rs_arena_printf(scene->arena, "ranks %s", group->members);
    return rs_arena_printf(scene->arena, "group %.*s%s%s%s", is_hash ? NAME_SHOWN : 256,
                           group->name, detail ? " (" : "", detail ? detail : "",
                           detail ? ")" : "");
}

static const char *name_peer(struct rs_hang_scene *scene, const struct rs_hang_call *call)
{
    const char *way = call->op == RS_OP_SEND                                  ? "to"
                      : call->op == RS_OP_RECV || call->op == RS_OP_SEND_RECV ? "from"
                                                                              : "on";
    const char *tag = call->tag == RS_UNKNOWN
                          ? ""
                          : rs_arena_printf(scene->arena, " with tag %" PRId64, call->tag);

    if (call->peer == RS_ANY_PEER)
        return rs_arena_printf(scene->arena, " %s any rank%s", way, tag);
    return rs_arena_printf(scene->arena, " %s rank %d%s", way, call->peer, tag);
}

const char *rs_hang_name_call(struct rs_hang_scene *scene, const struct rs_hang_call *call)
{
    const char *group = call->group == RS_HANG_NONE ? NULL : rs_hang_name_group(scene, call->group);
    bool is_world = group && scene->groups.items[call->group].is_world;
    bool is_start_up = is_world && !scene->groups.items[call->group].description;
    const char *detail = "";

    /* An input that does not count a collective gives it the number 0. */
    if (group && call->sequence == 0 && call->waiting == RS_WAIT_MAYBE_OVER &&
        call->op == RS_OP_UNKNOWN)
        detail = rs_arena_printf(scene->arena, " of %s", group);
    else if (group && call->sequence != RS_UNKNOWN && !is_start_up)
        detail = rs_arena_printf(scene->arena, " #%" PRId64 " of %s", call->sequence, group);
    else if (is_world && call->peer != RS_NONE)
        detail = name_peer(scene, call);
    else if (group && call->peer != RS_NONE)
        detail = rs_arena_printf(scene->arena, "%s in %s", name_peer(scene, call), group);
    return rs_arena_printf(scene->arena, "%s%s%s%s", call->inside ? call->inside : "",
                           call->inside ? " for " : "", call->name, detail);
}

const char *rs_hang_name_place(struct rs_hang_scene *scene, const struct rs_hang_rank *rank)
{
    const char *frozen = !rank->is_frozen                        ? ""
                         : rank->process.life == RS_LIFE_STOPPED ? "stopped "
                                                                 : "dead ";

    if (rank->state == RS_HANG_MISSING)
        return "missing: no readable file";
    if (rank->state == RS_HANG_FINISHED)
        return rank->process.exit_code > 0
                   ? rs_arena_printf(scene->arena, "finished with exit status %d",
                                     rank->process.exit_code)
                   : "finished";
    if (rank->process.life == RS_LIFE_SILENT)
        return "not answering: dead, stopped or cut off from the network";
    if (rank->shown)
        return rs_arena_printf(scene->arena, "%sin %s", frozen,
                               rs_hang_name_call(scene, rank->shown));
    return rs_arena_printf(scene->arena, "%soutside any recorded call%s%s", frozen,
                           rank->last_call ? ", after " : "",
                           rank->last_call ? rank->last_call : "");
}

int64_t rs_hang_waited_ns(const struct rs_hang_rank *rank)
{
    int64_t since_ns = rank->shown ? rank->shown->start_ns : rank->process.last_ns, waited_ns;

    if (rank->state == RS_HANG_FINISHED || since_ns == RS_UNKNOWN ||
        rank->process.seen_ns == RS_UNKNOWN ||
        __builtin_sub_overflow(rank->process.seen_ns, since_ns, &waited_ns))
        return RS_UNKNOWN;
    return rs_max(waited_ns, 0);
}
