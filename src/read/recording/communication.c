/* read/recording/communication.c: groups, links and sums of collectives. */
#include "read/recording/recording.h"

#include <inttypes.h>

/* Descending runs are written out rank by rank. This bounds the work for a damaged one. */
enum {
    EXPANDED_RANKS_MAX = 1 << 22
};

enum rs_op rs_stored_op(uint32_t op)
{
    static const enum rs_op ops[] = {
        [RS_REC_OP_SEND] = RS_OP_SEND,
        [RS_REC_OP_RECV] = RS_OP_RECV,
        [RS_REC_OP_BARRIER] = RS_OP_BARRIER,
        [RS_REC_OP_BROADCAST] = RS_OP_BROADCAST,
        [RS_REC_OP_REDUCE] = RS_OP_REDUCE,
        [RS_REC_OP_ALL_REDUCE] = RS_OP_ALL_REDUCE,
        [RS_REC_OP_GATHER] = RS_OP_GATHER,
        [RS_REC_OP_SCATTER] = RS_OP_SCATTER,
        [RS_REC_OP_ALL_GATHER] = RS_OP_ALL_GATHER,
        [RS_REC_OP_ALL_TO_ALL] = RS_OP_ALL_TO_ALL,
        [RS_REC_OP_REDUCE_SCATTER] = RS_OP_REDUCE_SCATTER,
    };

    return op < RS_COUNT(ops) && ops[op] != RS_OP_UNKNOWN ? ops[op] : RS_OP_OTHER;
}

/* ---- Members ---- */

static const struct rs_rec_members *members_of(const struct rs_recording *recording,
                                               uint32_t number)
{
    return number < recording->members.count ? recording->members.items[number] : NULL;
}

static int64_t count_members(const struct rs_rec_members *members)
{
    int64_t count = 0;

    for (uint32_t i = 0; members && i < members->run_count; i++)
        count += members->runs[i].count;
    return count;
}

/* False if a member is outside the world, or impossible. */
static bool append_members(struct rs_conversion *conversion, const struct rs_rec_members *members,
                           rs_ranges *ranks)
{
    for (uint32_t i = 0; members && i < members->run_count; i++) {
        struct rs_rec_run run = members->runs[i];
        int64_t last = run.first + ((int64_t)run.count - 1) * run.step;

        if (run.count == 0 || run.first < 0 || last < 0 || last > RS_RANK_MAX)
            return false;
        if (run.step > 0 && run.count > 2) {
            RS_PUSH(ranks, (struct rs_range){run.first, last, run.step});
            continue;
        }
        conversion->expanded_ranks += run.count;
        if (conversion->expanded_ranks > EXPANDED_RANKS_MAX)
            return false;
        for (int64_t at = 0; at < run.count; at++)
            rs_ranges_append(ranks, run.first + at * run.step);
    }
    return members && members->run_count > 0;
}

/* Both sides of an intercommunicator list the side with the lower first rank first. */
static uint32_t intern_members(struct rs_conversion *conversion, uint32_t number,
                               uint32_t remote_number)
{
    const struct rs_rec_members *own = members_of(conversion->recording, number);
    const struct rs_rec_members *remote = members_of(conversion->recording, remote_number);
    rs_ranges ranks = {0};

    if (!own || (!remote && conversion->member_lists[number]))
        return own ? conversion->member_lists[number] : 0;

    bool remote_first =
        remote && remote->run_count && own->run_count && remote->runs[0].first < own->runs[0].first;
    bool is_known = append_members(conversion, remote_first ? remote : own, &ranks) &&
                    (!remote || append_members(conversion, remote_first ? own : remote, &ranks));
    uint32_t id = is_known ? rs_rank_intern_members(conversion->part, &ranks) : 0;
    if (!remote)
        conversion->member_lists[number] = id;
    RS_VEC_FREE(&ranks);
    return id;
}

/* ---- Groups ---- */

uint32_t rs_conversion_members(struct rs_conversion *conversion, const struct rs_rec_group *group)
{
    return intern_members(conversion, group->members, group->remote_members);
}

const struct rs_converted_group *rs_conversion_group(const struct rs_conversion *conversion,
                                                     uint32_t number)
{
    const struct rs_index *index = &conversion->group_index;

    for (struct rs_probe probe = rs_index_probe(index, rs_hash_int(0, number));
         rs_index_next(index, &probe);)
        if (conversion->groups[probe.item].stored->number == number)
            return &conversion->groups[probe.item];
    return NULL;
}

void rs_convert_groups(struct rs_conversion *conversion)
{
    const struct rs_recording *recording = conversion->recording;
    struct rs_rank *part = conversion->part;

    for (size_t i = 0; i < recording->groups.count; i++) {
        const struct rs_rec_group *stored = recording->groups.items[i];
        int64_t size = count_members(members_of(recording, stored->members)) +
                       count_members(members_of(recording, stored->remote_members));
        const char *name = rs_arena_printf(&conversion->arena, "%016" PRIx64, stored->id);
        struct rs_converted_group *group = &conversion->groups[i];

        if (stored->number == 0 || rs_conversion_group(conversion, stored->number))
            continue;
        *group =
            (struct rs_converted_group){stored, rs_rank_intern(part, rs_bytes_of(name)),
                                        size > 0 && size <= RS_RANK_MAX ? (int32_t)size : RS_NONE};
        part->failed |= !rs_index_add(&conversion->group_index, rs_hash_int(0, stored->number), i);
        /* Every rank has a group of itself alone, which is rarely used. */
        if (rs_rank_needs(part, RS_FACET_GROUPS) && (size != 1 || stored->collectives > 0))
            RS_PUSH(
                &part->groups,
                (struct rs_group){group->name,
                                  stored->name ? rs_conversion_name(conversion, stored->name) : 0,
                                  rs_conversion_members(conversion, stored), group->size});
    }
}

/* ---- Links ---- */

static void add_link(struct rs_rank *part, enum rs_traffic traffic, struct rs_endpoint source,
                     struct rs_endpoint target, uint64_t bytes, uint64_t count)
{
    if (count > 0)
        RS_PUSH(&part->links, (struct rs_link){traffic, source, target, rs_stored_amount(bytes),
                                               rs_stored_amount(count), RS_UNKNOWN});
}

/* A message counts at its sender; the receiver's own count of it would make it two. */
static void add_rank_link(struct rs_rank *part, const struct rs_rec_link *link)
{
    int32_t number = rs_stored_number(link->peer);
    struct rs_endpoint own = {RS_PLACE_RANK, part->number};
    struct rs_endpoint peer = {number == RS_NONE ? RS_PLACE_UNKNOWN : RS_PLACE_RANK, number};

    if (link->op == RS_REC_OP_SEND || link->op == RS_REC_OP_PUT)
        add_link(part, RS_TRAFFIC_P2P, own, peer, link->bytes, link->count);
    else if (link->op == RS_REC_OP_GET)
        add_link(part, RS_TRAFFIC_P2P, peer, own, link->bytes, link->count);
    else if (link->op >= RS_REC_OP_BARRIER && link->op <= RS_REC_OP_NEIGHBOR)
        add_link(part, RS_TRAFFIC_COLLECTIVE, own, peer, link->bytes, link->count);
}

static void add_device_link(struct rs_rank *part, const struct rs_rec_total *row)
{
    static const enum rs_traffic kinds[] = {RS_TRAFFIC_EXPLICIT, RS_TRAFFIC_UNIFIED,
                                            RS_TRAFFIC_ZERO_COPY};

    if (row->measure == RS_REC_TRAFFIC_BYTES && !row->detail && row->direction >= RS_REC_COPIED &&
        row->direction <= RS_REC_MAPPED)
        add_link(part, kinds[row->direction - RS_REC_COPIED], rs_stored_device(row->device),
                 rs_stored_device(row->to_device), row->total, row->count);
    if (row->measure == RS_REC_TRAFFIC_BYTES && rs_stored_number(row->device) != RS_NONE &&
        (row->direction == RS_REC_PEER_READ || row->direction == RS_REC_PEER_WRITTEN))
        RS_PUSH(&part->remote_accesses,
                (struct rs_remote_access){row->device, RS_MEMORY_PEER,
                                          row->direction == RS_REC_PEER_WRITTEN,
                                          rs_stored_amount(row->total), RS_UNKNOWN, true});
}

/* A rank that talks only through NCCL, from one GPU, may go by that GPU's name. */
static void add_seat(struct rs_conversion *conversion)
{
    const struct rs_view *view = &conversion->view;
    struct rs_rank *part = conversion->part;
    int32_t device = RS_NONE;

    for (size_t i = 0; i < view->seat_count; i++) {
        int32_t own = rs_stored_number(rs_view_device(view, view->seats[i].stored->device));

        if (!view->seats[i].group)
            continue;
        if (device != RS_NONE && own != device)
            return;
        device = own;
    }
    if (device != RS_NONE && !part->backend)
        RS_PUSH(&part->seats, (struct rs_seat){part->number, device, part->host});
}

void rs_convert_links(struct rs_conversion *conversion)
{
    const struct rs_recording *recording = conversion->recording;
    struct rs_rank *part = conversion->part;

    add_seat(conversion);
    for (size_t i = 0; i < recording->links.count; i++)
        add_rank_link(part, recording->links.items[i]);
    for (size_t i = 0; i < recording->totals.count; i++)
        add_device_link(part, recording->totals.items[i]);
    for (size_t i = 0; i < recording->collectives.count; i++) {
        const struct rs_rec_collective *sum = recording->collectives.items[i];

        RS_PUSH(&part->collective_totals,
                (struct rs_collective_total){
                    rs_stored_op(sum->op), intern_members(conversion, sum->members, 0),
                    rs_stored_number(sum->root), rs_stored_amount(sum->count),
                    rs_stored_amount(sum->bytes),
                    sum->ticks == RS_UNTIMED ? RS_UNKNOWN
                                             : rs_recording_duration_ns(recording, sum->ticks),
                    sum->linked != 0});
    }
}
