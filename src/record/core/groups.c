/* record/core/groups.c: lists of members, groups and pending requests, each under a cap. */
#include "record/core/core.h"

enum {
    MAX_MEMBER_BYTES = 16 << 20,
    /* Freed groups stay described until there are this many records, since traces refer to them. */
    KEPT_GROUPS = 4096,
    MAX_GROUPS = 1 << 16,
    MAX_REQUESTS = 1 << 16,
    MAX_SEATS = 1 << 16,
    MAX_OPERATION_ROWS = 1 << 18,
};

static struct groups {
    size_t member_bytes;
    uint32_t member_lists;
    uint32_t numbers;
    uint32_t records;
    uint32_t requests;
    uint32_t seats;
    uint32_t operation_rows;
    uint64_t freed_first, freed_end; /* a queue within `freed` */
} groups;

static struct rs_rec_group *freed[MAX_GROUPS];

void rs_groups_disown(void)
{
    groups = (struct groups){0};
}

/* Returns the number of runs, and writes them if `runs` is not NULL. */
static uint32_t find_runs(const int32_t *ranks, uint32_t count, struct rs_rec_run *runs)
{
    uint32_t run_count = 0;

    for (uint32_t at = 0; at < count; run_count++) {
        struct rs_rec_run run = {ranks[at], 0, 1};
        bool outside = run.first < 0;

        if (!outside && at + 1 < count && ranks[at + 1] >= 0)
            run.step = ranks[at + 1] - run.first;
        for (at++; at < count && (ranks[at] < 0) == outside; at++, run.count++)
            if (!outside && ranks[at] - ranks[at - 1] != run.step)
                break;
        if (runs)
            runs[run_count] = run;
    }
    return run_count;
}

uint32_t rs_members_add(const int32_t *ranks, uint32_t count)
{
    uint32_t run_count = find_runs(ranks, count, NULL), number = 0;
    struct rs_rec_members *record = NULL;
    size_t bytes = sizeof *record + run_count * sizeof *record->runs;

    rs_core_lock();
    if (rs_core_header() && groups.member_bytes + bytes <= MAX_MEMBER_BYTES)
        record = rs_store_reserve(bytes);
    if (record) {
        groups.member_bytes += record->head.bytes;
        record->number = number = ++groups.member_lists;
        record->run_count = find_runs(ranks, count, record->runs);
        rs_store_publish(&record->head, RS_REC_MEMBERS, 0);
    }
    rs_core_unlock();
    return number;
}

static struct rs_rec_group *find_group_record(void)
{
    bool can_reuse = groups.freed_first < groups.freed_end;
    struct rs_rec_group *group = NULL;

    if (groups.records < (can_reuse ? KEPT_GROUPS : MAX_GROUPS))
        group = rs_store_reserve(sizeof *group);
    if (group)
        groups.records++;
    else if (can_reuse)
        group = freed[groups.freed_first++ % MAX_GROUPS];
    return group;
}

/* With the lock. */
static struct rs_rec_group *open_group(const struct rs_backend *backend, uint64_t id,
                                       uint32_t members, uint32_t remote_members)
{
    struct rs_rec_group *group = rs_core_header() ? find_group_record() : NULL;
    if (group) {
        uint32_t change = rs_rec_change_begin(&group->head);
        group->id = id;
        group->number = ++groups.numbers;
        group->backend = backend->name_id;
        group->members = members;
        group->remote_members = remote_members;
        group->name = group->freed = 0;
        group->collectives = 0;
        rs_rec_change_end(&group->head, change);
        rs_store_publish(&group->head, RS_REC_GROUP, 0);
    }
    return group;
}

struct rs_rec_group *rs_group_open(const struct rs_backend *backend, uint64_t id, uint32_t members,
                                   uint32_t remote_members)
{
    rs_core_lock();
    struct rs_rec_group *group = open_group(backend, id, members, remote_members);
    rs_core_unlock();
    if (!group || !members)
        rs_recorder_lose(RS_REC_LOSS_GROUPS, 1);
    return group;
}

struct rs_rec_group *rs_seat_open(const struct rs_backend *backend, struct rs_rec_seat seat)
{
    struct rs_rec_seat *record = NULL;

    rs_recorder_set_flag(RS_REC_FLAG_JOINT);
    rs_core_lock();
    if (rs_core_header() && groups.seats < MAX_SEATS)
        record = rs_store_reserve(sizeof *record);
    struct rs_rec_group *group = record ? open_group(backend, seat.id, 0, 0) : NULL;
    if (group) {
        groups.seats++;
        seat.head = record->head;
        seat.group = group->number;
        seat.backend = backend->name_id;
        *record = seat;
        rs_store_publish(&record->head, RS_REC_SEAT, 0);
    }
    rs_core_unlock();
    if (!group)
        rs_recorder_lose(RS_REC_LOSS_GROUPS, 1);
    return group;
}

struct rs_rec_operations *rs_operations_create(uint32_t group, enum rs_rec_op op, int32_t peer,
                                               uint32_t name)
{
    struct rs_rec_operations *row = NULL;

    rs_core_lock();
    if (rs_core_header() && groups.operation_rows < MAX_OPERATION_ROWS)
        row = rs_store_reserve(sizeof *row);
    if (row) {
        groups.operation_rows++;
        *row = (struct rs_rec_operations){row->head, group, op, peer, name, .min_ns = UINT64_MAX};
        rs_store_publish(&row->head, RS_REC_OPERATIONS, 0);
    }
    rs_core_unlock();
    return row;
}

void rs_group_set_name(struct rs_rec_group *group, const char *name)
{
    if (group)
        group->name = rs_recorder_name(name);
}

void rs_group_close(struct rs_rec_group *group)
{
    /* After a fork, the parent's records read as zeros. */
    if (!group || group->head.type != RS_REC_GROUP)
        return;
    rs_core_lock();
    group->freed = 1;
    freed[groups.freed_end++ % MAX_GROUPS] = group;
    rs_core_unlock();
}

struct rs_rec_request *rs_request_create(void)
{
    struct rs_rec_request *request = NULL;

    rs_core_lock();
    if (rs_core_header() && groups.requests < MAX_REQUESTS)
        request = rs_store_reserve(sizeof *request);
    if (request) {
        groups.requests++;
        rs_store_publish(&request->head, RS_REC_REQUEST, 0);
    }
    rs_core_unlock();
    return request;
}
