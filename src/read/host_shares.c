/* read/host_shares.c: see host_shares.h. */
#include "read/host_shares.h"

#include "base/intervals.h"
#include "base/sort.h"
#include "read/roles.h"

void rs_host_shares_add(struct rs_rank *part, int64_t span_ns, int64_t comm_ns, int64_t stage_ns)
{
    RS_PUSH(&part->step_totals,
            (struct rs_step_total){RS_NONE, RS_NO_STEP, span_ns, span_ns - comm_ns, comm_ns,
                                   .exposed_comm_ns = comm_ns, .stage_ns = stage_ns});
}

enum role {
    COMMUNICATES,
    RECEIVES,
    STARTS_OR_ENDS
};

/* For each event. NULL if memory has run out. */
static const uint8_t *find_roles(const struct rs_rank *part, struct rs_arena *arena)
{
    const struct rs_events *events = &part->events;
    uint8_t *roles = RS_NEW(arena, uint8_t, events->count);
    bool *starts_or_ends = RS_NEW(arena, bool, rs_strings_limit(&part->strings));

    if (!roles || !starts_or_ends)
        return NULL;
    for (uint32_t id = 1; id < rs_strings_limit(&part->strings); id++)
        starts_or_ends[id] = rs_call_starts_or_ends(rs_rank_text(part, id));
    for (size_t i = 0; i < part->comms.count; i++)
        if (part->comms.items[i].op == RS_OP_RECV)
            roles[part->comms.items[i].event] = RECEIVES;
    for (size_t i = 0; i < events->count; i++)
        if (starts_or_ends[events->name[i]])
            roles[i] = STARTS_OR_ENDS;
    return roles;
}

void rs_host_shares_derive(struct rs_rank *part)
{
    struct rs_arena arena = {0};
    const struct rs_events *events = &part->events;
    const uint8_t *roles = find_roles(part, &arena);
    struct rs_cover in_mpi = RS_COVER_EMPTY, left_out = RS_COVER_EMPTY, blocked = RS_COVER_EMPTY;
    int64_t first_ns = RS_UNKNOWN, last_ns = RS_UNKNOWN;
    rs_keys order = {0};

    for (uint32_t i = 0; roles && i < events->count; i++) {
        first_ns = rs_min(first_ns, events->start_ns[i]);
        last_ns = rs_max(last_ns, rs_events_end_ns(events, i));
        if (events->kind[i] == RS_KIND_COMM_API)
            RS_PUSH(&order, (struct rs_key){events->start_ns[i], 0, i});
    }
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++) {
        uint32_t event = order.items[i].item;
        int64_t start_ns = events->start_ns[event], end_ns = rs_events_end_ns(events, event);

        rs_cover_add(&in_mpi, start_ns, end_ns);
        if (roles[event] == STARTS_OR_ENDS)
            rs_cover_add(&left_out, start_ns, end_ns);
        if (roles[event] != COMMUNICATES)
            rs_cover_add(&blocked, start_ns, end_ns);
    }
    if (order.count > 0 && !order.failed)
        rs_host_shares_add(
            part, last_ns - first_ns - left_out.length_ns, in_mpi.length_ns - left_out.length_ns,
            rs_rank_needs(part, RS_FACET_COMMS) ? last_ns - first_ns - blocked.length_ns
                                                : RS_UNKNOWN);
    part->failed |= order.failed || arena.failed;
    rs_arena_free(&arena);
    RS_VEC_FREE(&order);
}
