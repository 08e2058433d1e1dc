/* job/outline.c: makes a rank's outline from its events, or from its sums where it has no calls. */
#include "job/outline.h"

#include "job/blind_spots.h"

int32_t rs_main_device(const struct rs_rank *rank, struct rs_arena *arena)
{
    const struct rs_events *events = &rank->events;
    int64_t *by_track_ns = RS_NEW(arena, int64_t, rank->tracks.count);
    struct rs_key best = {RS_NONE, RS_UNKNOWN}, sum = best;
    rs_keys times = {0};

    for (size_t i = 0; by_track_ns && i < events->count; i++)
        if (rs_kind_is_device_work(events->kind[i]))
            by_track_ns[events->track[i]] =
                rs_add(by_track_ns[events->track[i]], events->dur_ns[i]);
    for (size_t i = 0; by_track_ns && i < rank->tracks.count; i++)
        if (by_track_ns[i] > 0)
            RS_PUSH(&times, (struct rs_key){rank->tracks.items[i].device, by_track_ns[i]});
    for (size_t i = 0, timed = times.count; timed == 0 && i < rank->step_totals.count; i++) {
        const struct rs_step_total *total = &rank->step_totals.items[i];

        if (total->device != RS_NONE)
            RS_PUSH(&times, (struct rs_key){total->device, rs_add(rs_add(total->compute_ns, 0),
                                                                  total->exposed_comm_ns)});
    }
    rs_keys_sort(&times);
    for (size_t i = 0; i < times.count; i++) {
        sum = (struct rs_key){
            times.items[i].major,
            rs_add(sum.major == times.items[i].major ? sum.minor : 0, times.items[i].minor)};
        best = sum.minor > best.minor ? sum : best;
    }
    arena->failed |= times.failed;
    RS_VEC_FREE(&times);
    return (int32_t)best.major;
}

rs_keys rs_main_totals(const struct rs_rank *rank, int32_t device)
{
    rs_keys order = {0};
    size_t kept = 0;

    for (uint32_t i = 0; i < rank->step_totals.count; i++) {
        const struct rs_step_total *total = &rank->step_totals.items[i];

        if (total->device == device && total->span_ns > 0 && total->span_ns < RS_TIME_MAX_NS >> 20)
            RS_PUSH(&order, (struct rs_key){total->step, -total->span_ns, i});
    }
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++)
        if (kept == 0 || order.items[i].major != order.items[kept - 1].major)
            order.items[kept++] = (struct rs_key){order.items[i].major, 0, order.items[i].item};
    order.count = kept;
    return order;
}

/* Sums have no clock, so each step counts from 0: first the rank's own time, then one call with
 * unknown partners for all its exposed communication. */
static void outline_sums(struct rs_outline *outline)
{
    const struct rs_rank *rank = outline->rank;
    rs_keys totals = rs_main_totals(rank, outline->device);

    outline->shows &= RS_SHOWS_END | RS_SHOWS_PAUSES;
    for (size_t i = 0; i < totals.count; i++) {
        const struct rs_step_total *total = &rank->step_totals.items[totals.items[i].item];
        int64_t exposed_ns = rs_min(rs_max(total->exposed_comm_ns, 0), total->span_ns);

        RS_PUSH(&outline->steps, (struct rs_member_step){total->step, .reached_ns = total->span_ns,
                                                         .end_ns = total->span_ns, RS_NO_BUCKET});
        RS_PUSH(&outline->steps_by_number, (struct rs_key){total->step, 0, (uint32_t)i});
        RS_PUSH(&outline->calls,
                (struct rs_call){total->span_ns - exposed_ns, total->span_ns - exposed_ns,
                                 total->span_ns, RS_UNKNOWN, .exposed_ns = exposed_ns,
                                 .step = total->step, .sharers = 1});
        RS_PUSH(&outline->sources, (struct rs_call_source){RS_NO_EVENT, RS_COMM_UNKNOWN});
        outline->shows |=
            (total->device != RS_NONE || total->is_summary ? RS_SHOWS_DEVICE : 0) |
            (total->device != RS_NONE || !rank->computes_between_calls ? RS_SHOWS_WORK : 0);
        /* Without it, work cannot be told from waiting. */
        if (total->exposed_comm_ns == RS_UNKNOWN)
            outline->shows &= ~(unsigned)RS_SHOWS_PAUSES;
    }
    outline->arena.failed |= totals.failed;
    RS_VEC_FREE(&totals);
}

static bool has_launch_call(const struct rs_events *events, size_t event)
{
    return rs_kind_is_device_work(events->kind[event]) && events->launch[event] != RS_NO_EVENT;
}

/* From the launch of the first device work that has one, until that work starts. What else runs
 * then was queued earlier, so its launch may be older than the capture. */
static struct rs_interval first_queueing(const struct rs_events *events)
{
    struct rs_interval queueing = {INT64_MAX, INT64_MAX};

    for (size_t i = 0; i < events->count; i++)
        if (has_launch_call(events, i) && events->start_ns[i] < queueing.end_ns)
            queueing =
                (struct rs_interval){events->start_ns[events->launch[i]], events->start_ns[i]};
    return queueing;
}

static unsigned find_what_shows(const struct rs_rank *rank)
{
    const struct rs_events *events = &rank->events;
    struct rs_interval queueing = first_queueing(events);
    size_t device_work = 0, launched = 0, backlog = 0;
    bool has_kernels = false, has_operators = false;

    for (size_t i = 0; i < events->count; i++) {
        if (events->dur_ns[i] == 0)
            continue;
        device_work += rs_kind_is_device_work(events->kind[i]);
        launched += has_launch_call(events, i);
        backlog += rs_kind_is_device_work(events->kind[i]) &&
                   events->start_ns[i] < queueing.end_ns &&
                   rs_events_end_ns(events, i) > queueing.start_ns;
        has_kernels |= events->kind[i] == RS_KIND_KERNEL;
        has_operators |= events->kind[i] == RS_KIND_OP;
    }

    bool shows_work = device_work > 0 ? has_kernels : has_operators;
    bool has_launches = !rank->queues_programs && 2 * launched > device_work - backlog;
    return RS_SHOWS_TIMES | (device_work > 0 ? RS_SHOWS_DEVICE : 0) |
           (shows_work ? RS_SHOWS_WORK : 0) |
           /* With communication alone on the device, the host's time is mostly unseen work. */
           (has_launches && (shows_work || rank->comms.count == 0) ? RS_SHOWS_LAUNCHES : 0) |
           (rank->has_unlogged_time && shows_work ? 0 : RS_SHOWS_PAUSES) |
           (rank->is_cut ? 0 : RS_SHOWS_END) | (rank->frames.count > 0 ? RS_SHOWS_FRAMES : 0) |
           (rank->facets & RS_FACET_COUNTERS ? RS_SHOWS_COUNTERS : 0) |
           (rs_rank_shows(rank, RS_KIND_COPY) ? RS_SHOWS_COPIES : 0);
}

static void measure_calls(struct rs_outline *outline)
{
    rs_keys order = {0};
    int64_t covered_until_ns = RS_UNKNOWN;

    for (uint32_t i = 0; i < outline->calls.count; i++)
        RS_PUSH(&order, (struct rs_key){outline->calls.items[i].start_ns, 0, i});
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++) {
        struct rs_call *call = &outline->calls.items[order.items[i].item];
        int64_t by_end_ns = rs_outline_computed_ns(outline, call->end_ns);
        int64_t hidden_ns = by_end_ns - rs_outline_computed_ns(outline, call->start_ns);
        int64_t from_ns = rs_max(call->start_ns, covered_until_ns);

        if (from_ns < call->end_ns)
            call->exposed_ns =
                call->end_ns - from_ns -
                (from_ns == call->start_ns ? hidden_ns
                                           : by_end_ns - rs_outline_computed_ns(outline, from_ns));
        covered_until_ns = rs_max(covered_until_ns, call->end_ns);
        if (hidden_ns > outline->rank->timer_slack_ns)
            call->flags |= RS_CALL_OVERLAPS;
    }
    outline->arena.failed |= order.failed;
    RS_VEC_FREE(&order);
}

static void destroy(void *shared)
{
    struct rs_outline *outline = shared;

    rs_threads_free(&outline->threads);
    rs_slots_free(&outline->slots);
    RS_VEC_FREE(&outline->work);
    RS_VEC_FREE(&outline->computing);
    RS_VEC_FREE(&outline->steps);
    RS_VEC_FREE(&outline->steps_by_number);
    rs_tuples_free(&outline->first_launched_ns);
    RS_VEC_FREE(&outline->calls);
    RS_VEC_FREE(&outline->sources);
    rs_arena_free(&outline->arena);
    free(outline);
}

static void fill(struct rs_outline *outline)
{
    const struct rs_rank *rank = outline->rank;
    struct rs_error error;

    outline->shows = find_what_shows(rank);
    outline->device = rs_main_device(rank, &outline->arena);
    outline->arena.failed |= !rs_threads_make(rank, &outline->threads) ||
                             rs_slots_find(rank, &error, &outline->slots) != RS_OK;
    if (!outline->arena.failed)
        rs_outline_find_calls(outline);
    if (outline->calls.count == 0 && rank->step_totals.count > 0 &&
        !(outline->shows & RS_SHOWS_WORK)) {
        outline_sums(outline);
        return;
    }
    if (!outline->arena.failed)
        rs_outline_find_work(outline);
    if (!outline->arena.failed) {
        measure_calls(outline);
        rs_outline_find_steps(outline);
    }
}

struct rs_outline *rs_outline_of(const struct rs_rank *rank, struct rs_mapping *mapping)
{
    struct rs_outline *outline = mapping->shared->value;

    if (!outline && (outline = calloc(1, sizeof *outline))) {
        *mapping->shared = (struct rs_shared){outline, destroy};
        outline->rank = rank;
        fill(outline);
        outline->arena.failed |= outline->work.failed || outline->computing.failed ||
                                 outline->steps.failed || outline->steps_by_number.failed ||
                                 outline->calls.failed || outline->sources.failed;
    }
    return outline && !outline->arena.failed ? outline : NULL;
}
