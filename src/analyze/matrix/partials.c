/* analyze/matrix/partials.c: turns one rank's links, copies and calls into cells. */
#include "analyze/matrix/partials.h"

#include "analyze/matrix/spread.h"

#include <stdio.h>

const struct rs_schema rs_matrix_cells = {
    "cells",
    (const struct rs_column[]){
        {"host", RS_TEXT, .fold = RS_KEY},
        {"owner", RS_INT, .fold = RS_KEY},
        {"kind", RS_INT, .fold = RS_KEY},
        {"src", RS_INT, .fold = RS_KEY},
        {"dst", RS_INT, .fold = RS_KEY},
        {"transport", RS_TEXT, .fold = RS_KEY},
        {"bytes", RS_SIZE, .fold = RS_SUM},
        {"count", RS_COUNTED, .fold = RS_SUM},
        {"timed_bytes", RS_SIZE, .fold = RS_SUM},
        {"total_ns", RS_DURATION, .fold = RS_SUM},
        {"estimated", RS_BOOL},
        {0},
    },
};

const struct rs_schema rs_matrix_exchanges = {
    "exchanges",
    (const struct rs_column[]){
        {"members", RS_TEXT, .fold = RS_KEY},
        {"rank", RS_INT, .fold = RS_KEY},
        {"bytes", RS_SIZE, .fold = RS_SUM},
        {"count", RS_COUNTED, .fold = RS_SUM},
        {0},
    },
};

const struct rs_schema rs_matrix_accesses = {
    "accesses",
    (const struct rs_column[]){
        {"host", RS_TEXT, .fold = RS_KEY},
        {"owner", RS_INT, .fold = RS_KEY},
        {"device", RS_INT, .fold = RS_KEY},
        {"way", RS_INT, .fold = RS_KEY},
        {"bytes", RS_SIZE, .fold = RS_SUM},
        {"count", RS_COUNTED, .fold = RS_SUM},
        {"estimated", RS_BOOL},
        {0},
    },
};

const struct rs_schema rs_matrix_seats = {
    "seats",
    (const struct rs_column[]){
        {"rank", RS_INT, .fold = RS_KEY},
        {"device", RS_INT},
        {"host", RS_TEXT},
        {0},
    },
};

const struct rs_schema rs_matrix_remarks = {
    "remarks",
    (const struct rs_column[]){
        {"remark", RS_INT, .fold = RS_KEY},
        {"calls", RS_COUNTED, .fold = RS_SUM},
        {0},
    },
};

/* Single calls are summed before they are spread, since finding a group costs more than a sum. */
enum {
    CALL_OP,
    CALL_GROUP,
    CALL_SIZE,
    CALL_PEER,
    CALL_COUNT,
    CALL_BYTES
};

static const struct rs_schema call_sums = {
    "calls",
    (const struct rs_column[]){
        {"op", RS_INT, .fold = RS_KEY},
        {"group", RS_INT, .fold = RS_KEY},
        {"size", RS_INT, .fold = RS_KEY},
        {"peer", RS_INT, .fold = RS_KEY},
        {"calls", RS_COUNTED, .fold = RS_SUM},
        {"bytes", RS_SIZE, .fold = RS_SUM},
        {0},
    },
};

struct mapper {
    const struct rs_rank *rank;
    struct rs_table **partials;
    struct rs_matrix_choice choice;
    struct rs_spreading spreading;
    const char *members;   /* of the collective being spread */
    char world[32];        /* the members of a group of all ranks */
    unsigned summed_kinds; /* those that the input states as sums */
};

static bool wants(const struct mapper *mapper, enum rs_traffic kind)
{
    return mapper->choice.kinds & 1u << kind;
}

static bool wants_op(const struct mapper *mapper, enum rs_op op)
{
    return wants(mapper, RS_TRAFFIC_COLLECTIVE) && mapper->choice.ops & 1u << op;
}

static void remark(const struct mapper *mapper, enum rs_matrix_remark what, int64_t calls)
{
    rs_table_add(mapper->partials[RS_MATRIX_REMARKS], RS_ROW(rs_int(what), rs_int(calls)));
}

static bool is_memory(struct rs_endpoint end)
{
    return end.place == RS_PLACE_HOST || end.place == RS_PLACE_DEVICE;
}

static void add_cell(const struct mapper *mapper, struct rs_link link)
{
    const struct rs_rank *rank = mapper->rank;
    bool is_local = is_memory(link.source) || is_memory(link.target);
    bool is_timed = link.total_ns > 0 && link.bytes >= 0;

    if (!wants(mapper, link.traffic))
        return;
    rs_table_add(mapper->partials[RS_MATRIX_CELLS],
                 RS_ROW(rs_text(is_local ? rs_rank_text(rank, rank->host) : NULL),
                        rs_int(is_local ? rank->number : RS_UNKNOWN), rs_int(link.traffic),
                        rs_int(rs_endpoint_pack(link.source)),
                        rs_int(rs_endpoint_pack(link.target)),
                        rs_text(rs_rank_text(rank, link.transport)), rs_int(link.bytes),
                        rs_int(link.count), rs_int(is_timed ? link.bytes : RS_UNKNOWN),
                        rs_int(is_timed ? link.total_ns : RS_UNKNOWN), rs_int(link.estimated)));
}

/* A call's time includes waiting for its peers, so it says nothing of the link. */
static void add_sent(const struct mapper *mapper, enum rs_traffic kind, int32_t peer, int64_t bytes,
                     int64_t count)
{
    add_cell(mapper, (struct rs_link){kind,
                                      {RS_PLACE_RANK, mapper->rank->number},
                                      {RS_PLACE_RANK, peer},
                                      bytes,
                                      count,
                                      RS_UNKNOWN,
                                      .estimated = kind == RS_TRAFFIC_COLLECTIVE});
}

static void add_links(struct mapper *mapper)
{
    for (size_t i = 0; i < mapper->rank->links.count; i++) {
        const struct rs_link *link = &mapper->rank->links.items[i];

        mapper->summed_kinds |= 1u << link->traffic;
        if (link->traffic == RS_TRAFFIC_COLLECTIVE && mapper->choice.has_ops)
            remark(mapper, RS_REMARK_NO_OP, link->count);
        else
            add_cell(mapper, *link);
    }
    if (mapper->rank->collective_totals.count > 0)
        mapper->summed_kinds |= 1u << RS_TRAFFIC_COLLECTIVE;
}

static bool have_same_ends(const struct rs_link *link, const struct rs_copy *copy)
{
    return link->traffic == copy->traffic &&
           rs_endpoint_pack(link->source) == rs_endpoint_pack(copy->source) &&
           rs_endpoint_pack(link->target) == rs_endpoint_pack(copy->target);
}

static void add_copies(const struct mapper *mapper)
{
    const struct rs_rank *rank = mapper->rank;
    /* Copies come in runs of one direction, which are summed here and need no look-up each. */
    struct rs_link run = {0};
    int64_t unsized = 0;

    for (size_t i = 0; i < rank->copies.count; i++) {
        const struct rs_copy *copy = &rank->copies.items[i];
        int64_t bytes = rank->events.bytes[copy->event], time_ns = rank->events.dur_ns[copy->event];

        if (mapper->summed_kinds & 1u << copy->traffic || !wants(mapper, copy->traffic))
            continue;
        unsized += bytes < 0;
        if (bytes < 0 || time_ns == 0) {
            add_cell(mapper, (struct rs_link){copy->traffic, copy->source, copy->target,
                                              bytes < 0 ? RS_UNKNOWN : bytes, 1, RS_UNKNOWN});
            continue;
        }
        if (!have_same_ends(&run, copy)) {
            if (run.count > 0)
                add_cell(mapper, run);
            run = (struct rs_link){copy->traffic, copy->source, copy->target};
        }
        run.bytes = rs_add(run.bytes, bytes);
        run.total_ns = rs_add(run.total_ns, time_ns);
        run.count++;
    }
    if (run.count > 0)
        add_cell(mapper, run);
    if (unsized > 0)
        remark(mapper, RS_REMARK_NO_SIZE, unsized);
}

static void add_accesses(const struct mapper *mapper)
{
    const struct rs_rank *rank = mapper->rank;

    for (size_t i = 0; i < rank->remote_accesses.count && wants(mapper, RS_TRAFFIC_ZERO_COPY);
         i++) {
        const struct rs_remote_access *access = &rank->remote_accesses.items[i];
        struct rs_endpoint host = {RS_PLACE_HOST}, device = {RS_PLACE_DEVICE, access->device};

        rs_table_add(mapper->partials[RS_MATRIX_ACCESSES],
                     RS_ROW(rs_text(rs_rank_text(rank, rank->host)), rs_int(rank->number),
                            rs_int(rs_endpoint_pack(device)),
                            rs_int(2 * (int64_t)access->memory + access->is_write),
                            rs_int(access->bytes), rs_int(access->count),
                            rs_int(access->estimated)));
        if (access->memory == RS_MEMORY_SYSTEM && access->bytes != 0)
            add_cell(mapper,
                     (struct rs_link){RS_TRAFFIC_ZERO_COPY, access->is_write ? device : host,
                                      access->is_write ? host : device, access->bytes,
                                      access->count, RS_UNKNOWN});
    }
}

/* ---- Collectives ---- */

static void take_share(void *context, const struct rs_collective_total *total, int32_t peer,
                       int64_t bytes)
{
    const struct mapper *mapper = context;

    if (peer == RS_EVERY_MEMBER)
        rs_table_add(mapper->partials[RS_MATRIX_EXCHANGES],
                     RS_ROW(rs_text(mapper->members), rs_int(mapper->rank->number), rs_int(bytes),
                            rs_int(total->calls)));
    else if (bytes != 0)
        add_sent(mapper, RS_TRAFFIC_COLLECTIVE, peer, bytes, total->calls);
}

static void add_collective(struct mapper *mapper, const struct rs_collective_total *total,
                           const char *members, int32_t size)
{
    static const enum rs_matrix_remark remarks[] = {
        [RS_SPREAD_DIRECT] = RS_REMARK_EQUAL_PIECES,  [RS_SPREAD_STATED] = RS_REMARK_STATED_ROUTE,
        [RS_SPREAD_ASSUMED] = RS_REMARK_ASSUMED_RING, [RS_SPREAD_NO_GROUP] = RS_REMARK_NO_GROUP,
        [RS_SPREAD_NO_MODEL] = RS_REMARK_NO_MODEL,
    };

    mapper->members = members;

    enum rs_spread_way way = wants_op(mapper, total->op)
                                 ? rs_spread(&mapper->spreading, total, members, size)
                                 : RS_SPREAD_NOTHING;

    if (way != RS_SPREAD_NOTHING)
        remark(mapper, remarks[way], total->calls);
}

/* The members of the group with this name or, for a call that names none, of the only group that
 * fits. 0 if they are unknown. */
static uint32_t members_of(const struct rs_rank *rank, uint32_t name, int32_t size)
{
    const struct rs_group *group = rs_rank_group_of(rank, name, size);

    return group ? group->members : 0;
}

static int32_t other_member(const struct rs_rank *rank, uint32_t members)
{
    rs_ranges list = rs_rank_members(rank, &(struct rs_group){.members = members});
    int64_t position = rs_ranges_position(&list, rank->number);
    int64_t other =
        rs_ranges_length(&list) == 2 && position >= 0 ? rs_ranges_at(&list, 1 - position) : RS_NONE;

    RS_VEC_FREE(&list);
    return (int32_t)other;
}

static void add_call_sum(struct mapper *mapper, const union rs_cell *sum)
{
    const struct rs_rank *rank = mapper->rank;
    uint32_t group = (uint32_t)sum[CALL_GROUP].number;
    int32_t size = (int32_t)sum[CALL_SIZE].number, peer = (int32_t)sum[CALL_PEER].number;
    struct rs_collective_total total = {
        (enum rs_op)sum[CALL_OP].number, members_of(rank, group, size), peer,
        sum[CALL_COUNT].number,          sum[CALL_BYTES].number,        RS_UNKNOWN,
    };

    if (total.op == RS_OP_SEND) {
        if (peer == RS_NONE && group)
            peer = other_member(rank, total.members);
        add_sent(mapper, RS_TRAFFIC_P2P, peer, total.in_bytes, total.calls);
        return;
    }

    const char *members = rs_rank_text(rank, total.members);
    bool says_nothing = size == RS_NONE && !group && rank->groups.count == 0;
    if (!members && rank->world_size > 0 && (size == rank->world_size || says_nothing)) {
        snprintf(mapper->world, sizeof mapper->world, "0-%d", rank->world_size - 1);
        members = mapper->world;
        if (says_nothing && total.op >= RS_OP_ALL_REDUCE && total.op <= RS_OP_SCATTER)
            remark(mapper, RS_REMARK_ASSUMED_WORLD, total.calls);
    }
    add_collective(mapper, &total, members, size);
}

/* The sum of a list such as "[3, 5]". Unknown unless it has `count` numbers: long ones are cut. */
static int64_t sum_of_splits(struct rs_bytes list, int64_t count)
{
    int64_t sum = 0;

    for (struct rs_bytes item; rs_bytes_split(&list, ',', &item); count--) {
        int64_t rows = rs_parse_int(rs_bytes_trim(item));

        if (rows < 0 || (sum = rs_add(sum, rows)) < 0)
            return RS_UNKNOWN;
    }
    return count == 0 ? sum : RS_UNKNOWN;
}

/* Split sizes count rows of any width, so they give each member's share of the bytes. Says whether
 * the call has them. */
static bool add_splits(const struct mapper *mapper, const struct rs_comm *comm)
{
    const struct rs_rank *rank = mapper->rank;
    struct rs_bytes list = rs_strings_get(&rank->strings, comm->splits), item;

    if (list.size <= strlen("[]") || comm->in_bytes < 0)
        return false;
    list = (struct rs_bytes){list.data + 1, list.size - 2};

    rs_ranges members = rs_rank_members(
        rank, &(struct rs_group){.members = members_of(rank, comm->group, comm->group_size)});
    int64_t all_rows = sum_of_splits(list, rs_ranges_length(&members));
    bool are_usable = all_rows > 0 && comm->in_bytes % all_rows == 0;

    for (int64_t i = 0; are_usable && rs_bytes_split(&list, ',', &item); i++) {
        int64_t bytes = comm->in_bytes / all_rows * rs_parse_int(rs_bytes_trim(item));
        int32_t peer = (int32_t)rs_ranges_at(&members, i);

        if (bytes > 0 && peer != rank->number)
            add_cell(mapper, (struct rs_link){RS_TRAFFIC_COLLECTIVE,
                                              {RS_PLACE_RANK, rank->number},
                                              {RS_PLACE_RANK, peer},
                                              bytes,
                                              1,
                                              RS_UNKNOWN});
    }
    RS_VEC_FREE(&members);
    return are_usable;
}

static bool add_calls(struct mapper *mapper)
{
    const struct rs_rank *rank = mapper->rank;
    int64_t unsized = 0;

    if (rank->comms.count == 0 ||
        mapper->summed_kinds & (1u << RS_TRAFFIC_P2P | 1u << RS_TRAFFIC_COLLECTIVE))
        return true;

    struct rs_table *sums = rs_table_create(&call_sums);
    for (size_t i = 0; i < rank->comms.count; i++) {
        const struct rs_comm *comm = &rank->comms.items[i];

        /* A message counts at its sender. */
        if (comm->op == RS_OP_RECV || comm->op == RS_OP_BARRIER ||
            !(comm->op == RS_OP_SEND ? wants(mapper, RS_TRAFFIC_P2P) : wants_op(mapper, comm->op)))
            continue;
        if (comm->splits && add_splits(mapper, comm))
            continue;
        unsized += comm->in_bytes < 0 && comm->op != RS_OP_UNKNOWN && comm->op <= RS_OP_SEND;
        rs_table_add(sums, RS_ROW(rs_int(comm->op), rs_int(comm->group), rs_int(comm->group_size),
                                  rs_int(comm->peer), rs_int(1),
                                  rs_int(comm->in_bytes < 0 ? RS_UNKNOWN : comm->in_bytes)));
    }
    if (unsized > 0)
        remark(mapper, RS_REMARK_NO_SIZE, unsized);

    bool is_whole = !rs_table_failed(sums);
    for (size_t i = 0; is_whole && i < sums->row_count; i++)
        add_call_sum(mapper, rs_table_row(sums, i));
    rs_table_destroy(sums);
    return is_whole;
}

enum rs_status rs_matrix_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                             struct rs_error *error)
{
    struct mapper mapper = {rank, mapping->partials, .spreading = {rank, take_share, &mapper}};
    enum rs_status status = rs_matrix_choose(mapping->settings, error, &mapper.choice);

    if (status != RS_OK)
        return status;
    for (size_t i = 0; i < rank->seats.count; i++) {
        const struct rs_seat *seat = &rank->seats.items[i];

        rs_table_add(mapping->partials[RS_MATRIX_SEATS],
                     RS_ROW(rs_int(seat->rank), rs_id(seat->device),
                            rs_text(rs_rank_text(rank, seat->host))));
    }
    add_links(&mapper);
    add_copies(&mapper);
    add_accesses(&mapper);
    rs_spreading_begin(&mapper.spreading);
    for (size_t i = 0; i < rank->collective_totals.count; i++) {
        const struct rs_collective_total *total = &rank->collective_totals.items[i];

        add_collective(&mapper, total, rs_rank_text(rank, total->members), RS_NONE);
    }

    bool is_whole = add_calls(&mapper);
    return rs_spreading_end(&mapper.spreading) && is_whole ? RS_OK : rs_fail_memory(error);
}
