/* read/host_shares.c: see host_shares.h. */
#include "read/host_shares.h"

#include "base/intervals.h"
#include "base/sort.h"
#include "model/excerpt.h"
#include "read/roles.h"

void rs_host_shares_add(struct rs_rank *part, int64_t span_ns, int64_t comm_ns, int64_t io_ns,
                        int64_t stage_ns)
{
    bool shows_io = io_ns > 0 || (io_ns == 0 && part->shows_files);

    io_ns = rs_max(io_ns, 0);
    RS_PUSH(&part->step_totals,
            (struct rs_step_total){RS_NONE, RS_NO_STEP, span_ns, span_ns - comm_ns - io_ns, comm_ns,
                                   .exposed_comm_ns = comm_ns, .stage_ns = stage_ns,
                                   .shows_io = shows_io, io_ns});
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

/* As (start, 0, event). The caller frees them. */
static rs_keys list_calls(const struct rs_rank *part, const uint8_t *roles)
{
    rs_keys calls = {0};

    for (uint32_t i = 0; roles && i < part->events.count; i++)
        if (part->events.kind[i] == RS_KIND_COMM_API || roles[i] == ACCESSES_FILE)
            RS_PUSH(&calls, (struct rs_key){part->events.start_ns[i], 0, i});
    rs_keys_sort(&calls);
    return calls;
}

/* Measures the calls from `*next` on that start in a step, and moves `*next` past them. */
static void add_step(struct rs_rank *part, const uint8_t *roles, const rs_keys *calls, size_t *next,
                     struct rs_step step)
{
    struct rs_cover in_calls = RS_COVER_EMPTY, in_mpi = RS_COVER_EMPTY, left_out = RS_COVER_EMPTY,
                    blocked = RS_COVER_EMPTY;
    int64_t span_ns = step.end_ns - step.start_ns;
    int64_t tile_start_ns = rs_rank_counted_time(part).start_ns;

    for (; *next < calls->count && calls->items[*next].major < step.end_ns; ++*next) {
        uint32_t event = calls->items[*next].item;
        int64_t start_ns = rs_max(calls->items[*next].major, tile_start_ns);
        int64_t end_ns = rs_min(rs_events_end_ns(&part->events, event), step.end_ns);

        if (start_ns < step.start_ns || end_ns < start_ns)
            continue;
        rs_cover_add(&in_calls, start_ns, end_ns);
        if (roles[event] != ACCESSES_FILE)
            rs_cover_add(&in_mpi, start_ns, end_ns);
        if (roles[event] == STARTS_OR_ENDS)
            rs_cover_add(&left_out, start_ns, end_ns);
        if (roles[event] >= RECEIVES)
            rs_cover_add(&blocked, start_ns, end_ns);
    }
    rs_host_shares_add(part, span_ns - left_out.length_ns, in_mpi.length_ns - left_out.length_ns,
                       in_calls.length_ns - in_mpi.length_ns,
                       rs_rank_needs(part, RS_FACET_COMMS) ? span_ns - blocked.length_ns
                                                           : RS_UNKNOWN);
    if (!part->step_totals.failed)
        part->step_totals.items[part->step_totals.count - 1].step = step.number;
}

void rs_host_shares_derive(struct rs_rank *part)
{
    struct rs_arena arena = {0};
    const uint8_t *roles = find_roles(part, &arena);
    rs_keys calls = list_calls(part, roles);
    struct rs_step whole = {RS_NO_STEP, RS_UNKNOWN, RS_UNKNOWN};
    struct rs_interval counted = rs_rank_counted_time(part);

    for (size_t i = 0; i < part->events.count; i++) {
        whole.start_ns = rs_min(whole.start_ns, part->events.start_ns[i]);
        whole.end_ns = rs_max(whole.end_ns, rs_events_end_ns(&part->events, i));
    }
    if (part->events.count > 0) {
        whole.start_ns = rs_max(whole.start_ns, counted.start_ns);
        whole.end_ns = rs_max(rs_min(whole.end_ns, counted.end_ns), whole.start_ns);
    } else {
        whole.start_ns = whole.end_ns = 0;
    }
    if ((calls.count > 0 || part->tiles.count > 0) && !calls.failed)
        add_step(part, roles, &calls, &(size_t){0}, whole);
    part->failed |= calls.failed || arena.failed;
    rs_arena_free(&arena);
    RS_VEC_FREE(&calls);
}

static void take_off(int64_t *whole_ns, int64_t part_ns)
{
    *whole_ns = *whole_ns < 0 || part_ns < 0 ? RS_UNKNOWN : rs_max(*whole_ns - part_ns, 0);
}

void rs_host_shares_split(struct rs_rank *part)
{
    if (!part->computes_between_calls || part->steps.count == 0 || part->step_totals.count != 1 ||
        part->step_totals.items[0].device != RS_NONE ||
        part->step_totals.items[0].step != RS_NO_STEP)
        return;

    struct rs_arena arena = {0};
    const uint8_t *roles = find_roles(part, &arena);
    rs_keys calls = list_calls(part, roles);
    int64_t reached_ns = RS_UNKNOWN;
    size_t next = 0;

    for (size_t i = 0; calls.count > 0 && !calls.failed && i < part->steps.count; i++) {
        struct rs_step step = part->steps.items[i];

        step.start_ns = rs_max(step.start_ns, reached_ns);
        reached_ns = step.end_ns = rs_max(step.end_ns, step.start_ns);
        add_step(part, roles, &calls, &next, step);
    }
    for (size_t i = 1; i < part->step_totals.count; i++) {
        struct rs_step_total *rest = part->step_totals.items, *step = rest + i;

        take_off(&rest->span_ns, step->span_ns);
        take_off(&rest->compute_ns, step->compute_ns);
        take_off(&rest->comm_ns, step->comm_ns);
        take_off(&rest->exposed_comm_ns, step->exposed_comm_ns);
        take_off(&rest->io_ns, step->io_ns);
        take_off(&rest->stage_ns, step->stage_ns);
    }
    part->failed |= calls.failed || arena.failed;
    rs_arena_free(&arena);
    RS_VEC_FREE(&calls);
}
