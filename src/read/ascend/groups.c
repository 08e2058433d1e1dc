/* read/ascend/groups.c: communication groups, and the global rank behind each of their numbers.
 *
 * The metadata lists the members of some groups. Of the others each rank shows only its own number,
 * in its links, so the members have to be gathered from all ranks. */
#include "read/ascend/part.h"

#include <inttypes.h>
#include <stdio.h>

/* In place of a rank: some link names this number. */
#define VACANT UINT32_MAX

struct rs_ascend_group *rs_ascend_group_of(struct rs_ascend_part *part, int64_t id)
{
    uint64_t hash = rs_hash_int(0, id);
    char name[RS_INT_TEXT_MAX + 1];

    if (id == RS_ASCEND_NO_GROUP)
        return NULL;
    for (struct rs_probe probe = rs_index_probe(&part->group_index, hash);
         rs_index_next(&part->group_index, &probe);)
        if (part->groups.items[probe.item].id == id)
            return &part->groups.items[probe.item];
    snprintf(name, sizeof name, "%03" PRIu64, (uint64_t)id);

    struct rs_ascend_group group = {id, rs_rank_intern(part->rank, rs_bytes_of(name)),
                                    .own_number = RS_NONE, .top_number = RS_NONE};
    if (RS_PUSH(&part->groups, group) &&
        rs_index_add(&part->group_index, hash, part->groups.count - 1))
        return &part->groups.items[part->groups.count - 1];
    part->rank->failed = true;
    return NULL;
}

void rs_ascend_take_members(struct rs_ascend_part *part, int64_t id, struct rs_bytes list)
{
    struct rs_ascend_group *group = rs_ascend_group_of(part, id);

    if (!group || group->members.count > 0)
        return;
    while (list.size > 0) {
        if (!rs_is_digit(list.data[0])) {
            list = (struct rs_bytes){list.data + 1, list.size - 1};
            continue;
        }

        int32_t member = rs_ascend_small(rs_take_int(&list));
        if (member == RS_NONE) {
            group->members.count = 0;
            return;
        }
        rs_ranges_append(&group->members, member);
    }
}

void rs_ascend_take_group_info(struct rs_ascend_part *part, struct rs_json_value info)
{
    struct rs_json_cursor cursor = rs_json_enter(info);

    for (struct rs_json_value name, entry; rs_json_next_member(&cursor, &name, &entry);) {
        int64_t id = rs_ascend_hash_group(rs_json_bytes(name));
        struct rs_bytes purpose = rs_json_bytes(rs_json_member(entry, "group_name"));

        rs_ascend_take_members(part, id, rs_json_bytes(rs_json_member(entry, "global_ranks")));

        struct rs_ascend_group *group = rs_ascend_group_of(part, id);
        if (group)
            group->description = rs_rank_intern(part->rank, purpose);
    }
}

/* Replaces the three digits in a call's name by the one known id that ends in them. */
static void complete_ids(struct rs_ascend_part *part)
{
    enum {
        SHORT_IDS = 1000
    };
    int64_t whole[SHORT_IDS];
    bool is_taken[SHORT_IDS] = {0};

    for (int i = 0; i < SHORT_IDS; i++)
        whole[i] = i;
    for (size_t i = 0; i < part->groups.count; i++) {
        int64_t id = part->groups.items[i].id, digits = rs_ascend_short_id(id);

        whole[digits] = is_taken[digits] ? digits : id;
        is_taken[digits] = true;
    }
    for (size_t i = 0; i < part->calls.count; i++)
        if ((uint64_t)part->calls.items[i].group < SHORT_IDS)
            part->calls.items[i].group = whole[part->calls.items[i].group];
    for (size_t i = 0; i < part->hops.count; i++)
        if ((uint64_t)part->hops.items[i].group < SHORT_IDS)
            part->hops.items[i].group = whole[part->hops.items[i].group];
}

/* A rank reports the links that start at it, and one to itself where it copies locally. */
static void read_numbers_off_hops(struct rs_ascend_part *part)
{
    for (size_t i = 0; i < part->hops.count; i++) {
        const struct rs_ascend_hop *hop = &part->hops.items[i];
        struct rs_ascend_group *group = rs_ascend_group_of(part, hop->group);

        if (!group)
            continue;
        if (hop->source == hop->target || group->own_number == RS_NONE)
            group->own_number = hop->source;
        group->top_number = (int32_t)rs_max(group->top_number, rs_max(hop->source, hop->target));
    }
}

static void survey_folder(const struct rs_ascend_folder *folder, const struct rs_sink *model,
                          rs_keys *seats)
{
    struct rs_messages ignored = {0};
    struct rs_sink sink = {RS_FACET_LINKS, model->options, &ignored};
    struct rs_ascend_reading reading = {folder, &sink};
    struct rs_error error;
    enum rs_status status = rs_ascend_read_folder(&reading, &error);

    if (status == RS_OK) {
        struct rs_ascend_part *part = reading.parts.items[0];

        complete_ids(part);
        read_numbers_off_hops(part);
        for (size_t i = 0; i < part->groups.count; i++) {
            const struct rs_ascend_group *group = &part->groups.items[i];

            if (group->own_number == RS_NONE)
                continue;
            RS_PUSH(seats, (struct rs_key){group->id, group->own_number, (uint32_t)folder->rank});
            RS_PUSH(seats, (struct rs_key){group->id, group->top_number, VACANT});
        }
        seats->failed |= rs_ascend_part_failed(part);
    }
    seats->failed |= status == RS_NO_MEMORY;
    rs_ascend_reading_free(&reading);
    rs_sink_free(&sink);
    rs_messages_free(&ignored);
}

/* Leaves one key a seat. A group in which two ranks claim one seat is really several that share a
 * name, so it gets a single seat, -1. */
static void settle_seats(rs_keys *seats)
{
    size_t kept = 0, group_start = 0;

    rs_keys_sort(seats);
    for (size_t i = 0; i < seats->count; i++) {
        struct rs_key seat = seats->items[i], *last = kept ? &seats->items[kept - 1] : NULL;

        if (!last || last->major != seat.major) {
            group_start = kept;
            seats->items[kept++] = seat;
        } else if (last->minor == RS_NONE) {
            continue;
        } else if (last->minor != seat.minor) {
            seats->items[kept++] = seat;
        } else if (last->item == VACANT) {
            last->item = seat.item;
        } else if (seat.item != VACANT && seat.item != last->item) {
            kept = group_start;
            seats->items[kept++] = (struct rs_key){seat.major, RS_NONE, VACANT};
        }
    }
    seats->count = kept;
}

/* The seats of one group, in order. */
static rs_keys seats_of(struct rs_ascend_reading *reading, int64_t group)
{
    struct rs_ascend_job *job = reading->folder->job;
    rs_keys seats = {0};

    pthread_mutex_lock(&job->lock);
    if (!job->is_surveyed) {
        for (size_t i = 0; i < job->folder_count; i++)
            if (job->folders[i]->rank != RS_NONE && job->folders[i]->facts & RS_ASCEND_HAS_LINKS)
                survey_folder(job->folders[i], reading->sink, &seats);
        settle_seats(&seats);
        job->seats = rs_ascend_keep_keys(&seats, job->arena);
        job->is_surveyed = true;
        RS_VEC_FREE(&seats);
    }
    pthread_mutex_unlock(&job->lock);

    size_t first = rs_keys_count_up_to(&job->seats, group, INT64_MIN);
    reading->sink->parts.failed |= job->seats.failed;
    seats.count = rs_keys_count_up_to(&job->seats, group, INT64_MAX) - first;
    seats.items = seats.count ? job->seats.items + first : NULL;
    return seats;
}

/* A group is known in full when every number that its links name has a rank. */
static void gather_members(struct rs_ascend_reading *reading, struct rs_ascend_group *group)
{
    rs_keys seats = seats_of(reading, group->id);

    group->seats = seats;
    group->looks_global = seats.count > 0;
    for (size_t i = 0; i < seats.count; i++) {
        struct rs_key seat = seats.items[i];

        group->looks_global &=
            seat.minor != RS_NONE && (seat.item == VACANT || seat.item == seat.minor);
        if (seat.item != VACANT && seat.minor == (int64_t)i)
            rs_ranges_append(&group->members, seat.item);
    }
    /* A rank that only copies locally says nothing of the others. */
    if (seats.count < 2 || rs_ranges_length(&group->members) != (int64_t)seats.count)
        group->members.count = 0;
}

void rs_ascend_finish_groups(struct rs_ascend_reading *reading, struct rs_ascend_part *part)
{
    struct rs_rank *rank = part->rank;

    complete_ids(part);
    for (size_t i = 0; i < part->calls.count; i++)
        rs_ascend_group_of(part, part->calls.items[i].group);
    if (!reading->folder->has_many_ranks)
        read_numbers_off_hops(part);
    for (size_t i = 0; i < part->groups.count; i++) {
        struct rs_ascend_group *group = &part->groups.items[i];
        const char *purpose = rs_rank_text(rank, group->description);

        if (group->members.count == 0 && group->own_number != RS_NONE)
            gather_members(reading, group);

        int32_t size = rs_ascend_small(rs_ranges_length(&group->members));
        bool is_pipeline = purpose && strcmp(purpose, "pp") == 0 && size > 0;
        if (purpose && strcmp(purpose, "default_group") == 0 && size > 0)
            rank->world_size = size;
        if (is_pipeline)
            rank->stage = (int32_t)rs_ranges_position(&group->members, rank->number);
        /* Links to members that were not captured still show that the group has those. */
        int64_t seats =
            group->seats.count ? group->seats.items[group->seats.count - 1].minor + 1 : 0;
        if (rs_rank_needs(rank, RS_FACET_GROUPS))
            RS_PUSH(&rank->groups,
                    (struct rs_group){group->name, group->description,
                                      size > 0 ? rs_rank_intern_members(rank, &group->members) : 0,
                                      size > 0    ? size
                                      : seats > 1 ? (int32_t)seats
                                                  : RS_NONE,
                                      is_pipeline});
        rank->failed |= group->members.failed;
    }
}

int32_t rs_ascend_global_rank(struct rs_ascend_part *part, int64_t id, int32_t number,
                              bool *is_assumed)
{
    const struct rs_ascend_group *group = rs_ascend_group_of(part, id);

    if (!group)
        return RS_NONE;
    if (group->members.count > 0)
        return rs_ascend_small(rs_ranges_at(&group->members, number));
    if (number == group->own_number)
        return part->rank->number;

    const struct rs_key *seat = rs_keys_last_up_to(&group->seats, id, number);
    if (seat && seat->minor == number && seat->item != VACANT)
        return (int32_t)seat->item;
    *is_assumed |= group->looks_global;
    return group->looks_global ? number : RS_NONE;
}
