/* job/work.c: when a rank computed. Without a device that is its operators, less those that only
 * wait for a communication. */
#include "job/outline.h"

static void mark_waiting(const struct rs_threads *threads, uint32_t event, bool *is_waiting)
{
    for (; event != RS_NO_EVENT && !is_waiting[event]; event = threads->parent[event])
        is_waiting[event] = true;
}

/* An operator that goes on for long while a call runs, and returns just after it, waited for it. */
static uint32_t operator_ending_with(struct rs_threads *threads, const struct rs_call *call)
{
    enum {
        LONG_NS = 1000000,
        LENGTH_A_DELAY = 50
    };
    const struct rs_events *events = &threads->rank->events;

    if (threads->main == RS_NO_TRACK || call->end_ns - call->start_ns < LONG_NS)
        return RS_NO_EVENT;

    struct rs_moment moment = rs_threads_at(threads, threads->main, call->end_ns);
    if (moment.event == RS_NO_EVENT || events->kind[moment.event] != RS_KIND_OP)
        return RS_NO_EVENT;

    int64_t quiet_ns = call->end_ns - rs_max(moment.since_ns, call->start_ns);
    return quiet_ns >= LONG_NS && moment.until_ns - call->end_ns <= quiet_ns / LENGTH_A_DELAY
               ? moment.event
               : RS_NO_EVENT;
}

/* By event; the operators inside those that wait still compute. */
static const bool *find_waiting_operators(struct rs_outline *outline)
{
    const struct rs_rank *rank = outline->rank;
    struct rs_threads *threads = &outline->threads;
    bool *is_waiting = RS_NEW(&outline->arena, bool, rank->events.count);

    if (!is_waiting || outline->shows & RS_SHOWS_DEVICE || !(outline->shows & RS_SHOWS_PAUSES))
        return is_waiting;
    for (size_t i = 0; i < rank->waits.count; i++)
        if (rank->waits.items[i].awaits == RS_AWAITS_TRANSFER)
            mark_waiting(threads, rank->waits.items[i].event, is_waiting);
    for (size_t i = 0; threads->main != RS_NO_TRACK && i < outline->calls.count; i++) {
        const struct rs_call *call = &outline->calls.items[i];
        uint32_t asker =
            rs_threads_at(threads, threads->main, outline->sources.items[i].comm.called_ns).event;

        for (int level = 0; asker != RS_NO_EVENT && level < RS_NESTING_MAX &&
                            rs_events_end_ns(&rank->events, asker) < call->end_ns;
             level++)
            asker = threads->parent[asker];
        mark_waiting(threads, asker, is_waiting);
        mark_waiting(threads, operator_ending_with(threads, call), is_waiting);
    }
    return is_waiting;
}

void rs_outline_find_work(struct rs_outline *outline)
{
    const struct rs_events *events = &outline->rank->events;
    const bool *is_waiting = find_waiting_operators(outline);
    unsigned kinds = outline->shows & RS_SHOWS_DEVICE
                         ? 1u << RS_KIND_KERNEL | 1u << RS_KIND_COPY | 1u << RS_KIND_MEMSET
                         : 1u << RS_KIND_OP;
    rs_intervals *computing = &outline->computing;

    for (uint32_t i = 0; is_waiting && i < events->count; i++)
        if (kinds >> events->kind[i] & 1 && events->dur_ns[i] > 0 && !is_waiting[i])
            RS_PUSH(&outline->work,
                    (struct rs_key){events->start_ns[i], -rs_events_end_ns(events, i), i});
    rs_keys_sort(&outline->work);
    for (size_t i = 0; i < outline->work.count; i++)
        rs_intervals_add(computing, outline->work.items[i].major, -outline->work.items[i].minor);
    outline->computed_before_ns = RS_NEW(&outline->arena, int64_t, computing->count);
    for (size_t i = 1; outline->computed_before_ns && i < computing->count; i++)
        outline->computed_before_ns[i] =
            outline->computed_before_ns[i - 1] +
            (computing->items[i - 1].end_ns - computing->items[i - 1].start_ns);
}

int64_t rs_outline_computed_ns(const struct rs_outline *outline, int64_t time_ns)
{
    size_t before = rs_intervals_count_before(&outline->computing, time_ns);

    if (before == 0)
        return 0;

    struct rs_interval last = outline->computing.items[before - 1];
    return outline->computed_before_ns[before - 1] + (rs_min(time_ns, last.end_ns) - last.start_ns);
}
