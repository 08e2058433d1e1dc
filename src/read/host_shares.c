/* read/host_shares.c: see host_shares.h. */
#include "read/host_shares.h"

#include "base/intervals.h"
#include "base/sort.h"
#include "read/roles.h"

void rs_host_shares_add(struct rs_rank *part, int64_t span_ns, int64_t comm_ns, int64_t io_ns,
                        int64_t stage_ns)
{
    RS_PUSH(&part->step_totals,
            (struct rs_step_total){RS_NONE, RS_NO_STEP, span_ns, span_ns - comm_ns - io_ns, comm_ns,
                                   .exposed_comm_ns = comm_ns, .stage_ns = stage_ns,
                                   .shows_io = part->shows_files || io_ns > 0, io_ns});
}

enum role {
    COMMUNICATES,
    ACCESSES_FILE,
    RECEIVES,
    STARTS_OR_ENDS
};

/* For each event. NULL if memory has run out. */
static const uint8_t *find_roles(const struct rs_rank *part, struct rs_arena *arena)
{
    const struct rs_events *events = &part->events;
    uint8_t *roles = RS_NEW(arena, uint8_t, events->count);
    uint8_t *by_name = RS_NEW(arena, uint8_t, rs_strings_limit(&part->strings));

    if (!roles || !by_name)
        return NULL;
    for (uint32_t id = 1; id < rs_strings_limit(&part->strings); id++)
        by_name[id] = rs_call_starts_or_ends(rs_rank_text(part, id)) ? STARTS_OR_ENDS
                      : rs_call_is_mpi_io(rs_rank_text(part, id))    ? ACCESSES_FILE
                                                                     : COMMUNICATES;
    for (size_t i = 0; i < part->comms.count; i++)
        if (part->comms.items[i].op == RS_OP_RECV)
            roles[part->comms.items[i].event] = RECEIVES;
    for (size_t i = 0; i < part->file_accesses.count; i++)
        roles[part->file_accesses.items[i].event] = ACCESSES_FILE;
    for (size_t i = 0; i < events->count; i++)
        if (by_name[events->name[i]] != COMMUNICATES)
            roles[i] = by_name[events->name[i]];
    return roles;
}

void rs_host_shares_derive(struct rs_rank *part)
{
    struct rs_arena arena = {0};
    const struct rs_events *events = &part->events;
    const uint8_t *roles = find_roles(part, &arena);
    struct rs_cover in_mpi = RS_COVER_EMPTY, left_out = RS_COVER_EMPTY, blocked = RS_COVER_EMPTY;
    struct rs_cover in_calls = RS_COVER_EMPTY;
    int64_t first_ns = RS_UNKNOWN, last_ns = RS_UNKNOWN;
    rs_keys order = {0};

    for (uint32_t i = 0; roles && i < events->count; i++) {
        first_ns = rs_min(first_ns, events->start_ns[i]);
        last_ns = rs_max(last_ns, rs_events_end_ns(events, i));
        if (events->kind[i] == RS_KIND_COMM_API || roles[i] == ACCESSES_FILE)
            RS_PUSH(&order, (struct rs_key){events->start_ns[i], 0, i});
    }
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++) {
        uint32_t event = order.items[i].item;
        int64_t start_ns = events->start_ns[event], end_ns = rs_events_end_ns(events, event);

        rs_cover_add(&in_calls, start_ns, end_ns);
        if (roles[event] != ACCESSES_FILE)
            rs_cover_add(&in_mpi, start_ns, end_ns);
        if (roles[event] == STARTS_OR_ENDS)
            rs_cover_add(&left_out, start_ns, end_ns);
        if (roles[event] >= RECEIVES)
            rs_cover_add(&blocked, start_ns, end_ns);
    }
    if (order.count > 0 && !order.failed)
        rs_host_shares_add(
            part, last_ns - first_ns - left_out.length_ns, in_mpi.length_ns - left_out.length_ns,
            in_calls.length_ns - in_mpi.length_ns,
            rs_rank_needs(part, RS_FACET_COMMS) ? last_ns - first_ns - blocked.length_ns
                                                : RS_UNKNOWN);
    part->failed |= order.failed || arena.failed;
    rs_arena_free(&arena);
    RS_VEC_FREE(&order);
}
