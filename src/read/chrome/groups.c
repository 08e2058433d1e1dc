/* read/chrome/groups.c: process groups, from distributedInfo and from events' arguments. */
#include "read/chrome/part.h"

/* The group with this name, which is added if it is new. NULL if memory has run out. */
static struct rs_group *group_named(struct rs_chrome_part *part, uint32_t name)
{
    struct rs_rank *rank = part->rank;
    uint64_t hash = rs_hash_int(0, name);

    for (struct rs_probe probe = rs_index_probe(&part->group_index, hash);
         rs_index_next(&part->group_index, &probe);)
        if (rank->groups.items[probe.item].name == name)
            return &rank->groups.items[probe.item];
    if (!RS_PUSH(&rank->groups, (struct rs_group){.name = name, .size = RS_NONE}) ||
        !rs_index_add(&part->group_index, hash, rank->groups.count - 1)) {
        rank->failed = true;
        return NULL;
    }
    return &rank->groups.items[rank->groups.count - 1];
}

/* Reads a list of ranks. Kineto shortens a long one to "[0, 8, ..., 504]"; that is filled in only
 * if its step leads to its last rank in exactly `size` members. */
static void parse_members(struct rs_json_value list, int32_t size, rs_ranges *members)
{
    struct rs_json_cursor cursor = rs_json_enter(list);
    bool is_shortened = false, is_sound = true;

    for (struct rs_json_value item; is_sound && rs_json_next_item(&cursor, &item);) {
        int32_t rank = rs_chrome_small(rs_json_int(item));

        if (rs_bytes_is(rs_json_bytes(item), "...")) {
            is_shortened = true;
        } else if (rank == RS_NONE) {
            is_sound = false;
        } else if (!is_shortened) {
            rs_ranges_append(members, rank);
        } else if (members->count == 1) {
            members->items[0].last = rank;
            is_sound = rank >= members->items[0].first &&
                       (rank - members->items[0].first) % members->items[0].stride == 0;
        }
    }
    if (!is_sound || (size != RS_NONE ? rs_ranges_length(members) != size : is_shortened))
        members->count = 0;
}

static void describe(struct rs_chrome_part *part, struct rs_group *group,
                     struct rs_json_value description, int32_t size, struct rs_json_value ranks)
{
    rs_ranges members = {0};

    if (!group->description && !rs_bytes_is(rs_json_bytes(description), "undefined")) {
        group->description = rs_chrome_intern(part, description);
        /* Megatron's name, and that of a device mesh's usual dimension. */
        group->is_pipeline = rs_bytes_starts(rs_json_bytes(description), "PIPELINE_") ||
                             rs_bytes_is(rs_json_bytes(description), "mesh_pp");
    }
    if (group->size == RS_NONE)
        group->size = size;
    if (group->members)
        return;
    parse_members(ranks, group->size, &members);
    if (members.count > 0 || members.failed)
        group->members = rs_rank_intern_members(part->rank, &members);
    if (group->size == RS_NONE && members.count > 0)
        group->size = rs_chrome_small(rs_ranges_length(&members));
    RS_VEC_FREE(&members);
}

static void set_strided_members(struct rs_chrome_part *part, struct rs_group *group, int32_t first,
                                int32_t stride)
{
    int64_t last = first + ((int64_t)group->size - 1) * stride;
    struct rs_range range = {first, last, stride};
    rs_ranges members = {.items = &range, .count = 1};

    if (!group->members && group->size > 0 && first >= 0 && stride > 0 && last <= RS_RANK_MAX)
        group->members = rs_rank_intern_members(part->rank, &members);
}

void rs_chrome_take_group_config(struct rs_chrome_part *part, struct rs_json_value config)
{
    struct rs_json_cursor cursor = rs_json_enter(config);

    if (!rs_rank_needs(part->rank, RS_FACET_GROUPS))
        return;
    for (struct rs_json_value entry; rs_json_next_item(&cursor, &entry);) {
        uint32_t name = rs_chrome_intern(part, rs_json_member(entry, "pg_name"));
        struct rs_group *group = name ? group_named(part, name) : NULL;

        if (!group)
            continue;
        describe(part, group, rs_json_member(entry, "pg_desc"),
                 rs_chrome_small(rs_json_int(rs_json_member(entry, "pg_size"))),
                 rs_json_member(entry, "ranks"));
        /* PyTorch may leave out the members of a group that has all ranks. */
        if (group->size == part->rank->world_size)
            set_strided_members(part, group, 0, 1);
    }
}

uint32_t rs_chrome_take_group(struct rs_chrome_part *part, const struct rs_json_record *record)
{
    uint32_t name = rs_chrome_intern(part, rs_json_get(record, RS_CHROME_GROUP_NAME));
    struct rs_group *group =
        name && rs_rank_needs(part->rank, RS_FACET_GROUPS) ? group_named(part, name) : NULL;

    if (group) {
        describe(part, group, rs_json_get(record, RS_CHROME_GROUP_DESCRIPTION),
                 rs_chrome_small(rs_chrome_int(record, RS_CHROME_GROUP_SIZE)),
                 rs_json_get(record, RS_CHROME_GROUP_RANKS));
        set_strided_members(part, group,
                            rs_chrome_small(rs_chrome_int(record, RS_CHROME_RANK_START)),
                            rs_chrome_small(rs_chrome_int(record, RS_CHROME_RANK_STRIDE)));
    }
    return name;
}

/* gloo names no group. Then the peer is known if a pipeline group gives it, or if every group
 * that could have been meant gives the same rank. */
int32_t rs_chrome_global_peer(struct rs_chrome_part *part, uint32_t group, int32_t group_peer)
{
    const struct rs_rank *rank = part->rank;
    int64_t agreed = RS_NONE;
    bool is_ambiguous = false;

    if (rank->groups.count == 0)
        return group_peer;
    for (size_t i = 0; i < rank->groups.count; i++) {
        const struct rs_group *candidate = &rank->groups.items[i];

        if (group && candidate->name != group)
            continue;

        rs_ranges members = rs_rank_members(rank, candidate);
        int64_t peer = rs_ranges_at(&members, group_peer);
        bool fits = peer >= 0 && peer != rank->number &&
                    (rank->number == RS_NONE || rs_ranges_position(&members, rank->number) >= 0);

        RS_VEC_FREE(&members);
        if (!fits)
            continue;
        if (candidate->is_pipeline)
            return (int32_t)peer;
        is_ambiguous |= agreed != RS_NONE && agreed != peer;
        agreed = peer;
    }
    return is_ambiguous ? RS_NONE : (int32_t)agreed;
}
