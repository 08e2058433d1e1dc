/* analyze/skeleton/activity.c: splits a rank's time into computing, blocked and idle.
 *
 * A rank is blocked in a pause of its computing only until the last communication that ends in that
 * pause. A pause that ends while a communication runs on was not spent waiting for it. */
#include "analyze/skeleton/activity.h"

enum {

    /* Shorter calls that state no operation, such as queries, are the rank's own time. */
    NAMELESS_MIN_NS = 10000
};

static unsigned flags_of(const struct rs_rank *rank)
{
    const struct rs_events *events = &rank->events;
    bool on_device = rs_rank_has_device_work(rank);
    bool sees_work = memchr(events->kind, on_device ? RS_KIND_KERNEL : RS_KIND_OP, events->count);

    return (on_device ? RS_MEMBER_ON_DEVICE : 0) | (sees_work ? RS_MEMBER_SEES_WORK : 0) |
           (rank->has_unlogged_time && sees_work ? RS_MEMBER_IS_LOG : 0) |
           (rank->is_cut ? RS_MEMBER_IS_CUT : 0);
}

static void list_calls(const struct rs_activity *activity, rs_calls *calls)
{
    const struct rs_rank *rank = activity->rank;
    const struct rs_events *events = &rank->events;
    bool *is_stated = RS_NEW(activity->arena, bool, events->count);
    rs_calls found = {0};
    rs_keys order = {0};

    for (size_t i = 0; is_stated && i < rank->comms.count; i++) {
        const struct rs_comm *comm = &rank->comms.items[i];

        if (comm->event != RS_NO_EVENT && RS_PUSH(&found, (struct rs_call){comm->event, comm}))
            is_stated[comm->event] = true;
    }
    for (uint32_t i = 0; is_stated && i < events->count; i++)
        if ((events->kind[i] == RS_KIND_COMM_KERNEL ||
             (events->kind[i] == RS_KIND_COMM_API && events->dur_ns[i] >= NAMELESS_MIN_NS)) &&
            !is_stated[i])
            RS_PUSH(&found, (struct rs_call){i});
    for (uint32_t i = 0; i < found.count; i++)
        RS_PUSH(&order,
                (struct rs_key){events->start_ns[found.items[i].event], found.items[i].event, i});
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++)
        RS_PUSH(calls, found.items[order.items[i].item]);
    activity->arena->failed |= found.failed || order.failed || calls->failed;
    RS_VEC_FREE(&found);
    RS_VEC_FREE(&order);
}

/* A recording's first call starts the library up, and the job's time counts from its end. */
static void drop_start_up(struct rs_activity *activity, rs_calls *calls)
{
    const struct rs_rank *rank = activity->rank;

    activity->ready_ns = RS_UNKNOWN;
    if (!rank->computes_between_calls || calls->count < 2 || calls->items[0].comm)
        return;
    activity->ready_ns = rs_min(rs_events_end_ns(&rank->events, calls->items[0].event),
                                rank->events.start_ns[calls->items[1].event]);
    memmove(calls->items, calls->items + 1, --calls->count * sizeof *calls->items);
}

/* On the host, an operator around a whole communication waits in it. Those inside it compute. */
static void drop_waiting_operators(struct rs_activity *activity, const rs_calls *calls)
{
    const struct rs_events *events = &activity->rank->events;
    size_t kept = 0, next = 0;

    for (size_t i = 0; i < activity->work.count; i++) {
        struct rs_key work = activity->work.items[i];

        while (next < calls->count && events->start_ns[calls->items[next].event] < work.major)
            next++;

        const struct rs_call *call = next < calls->count ? &calls->items[next] : NULL;
        if (!call || !call->comm || call->comm->called_ns < work.major ||
            rs_events_end_ns(events, call->event) > -work.minor)
            activity->work.items[kept++] = work;
    }
    activity->work.count = kept;
}

static void list_work(struct rs_activity *activity, const rs_calls *calls)
{
    const struct rs_events *events = &activity->rank->events;
    bool on_device = activity->flags & RS_MEMBER_ON_DEVICE;
    unsigned kinds = on_device ? 1u << RS_KIND_KERNEL | 1u << RS_KIND_COPY | 1u << RS_KIND_MEMSET
                               : 1u << RS_KIND_OP;

    for (uint32_t i = 0; i < events->count; i++)
        if (kinds >> events->kind[i] & 1)
            RS_PUSH(&activity->work,
                    (struct rs_key){events->start_ns[i], -rs_events_end_ns(events, i), i});
    rs_keys_sort(&activity->work);
    if (!on_device && !activity->rank->has_unlogged_time)
        drop_waiting_operators(activity, calls);
    for (size_t i = 0; i < activity->work.count; i++)
        rs_intervals_add(&activity->computing.set, activity->work.items[i].major,
                         -activity->work.items[i].minor);
}

/* How many intervals start before that time. */
static size_t count_before(const rs_intervals *set, int64_t time_ns)
{
    size_t low = 0;

    if (set->count == 0)
        return 0;
    /* Without branches, which would be mispredicted half the time. */
    for (size_t left = set->count; left > 1; left -= left / 2)
        low = set->items[low + left / 2].start_ns < time_ns ? low + left / 2 : low;
    return low + (set->items[low].start_ns < time_ns);
}

/* The stretch in which the rank waited for a call; its end is unknown if there is none. */
static struct rs_interval blocked_by(const struct rs_activity *activity, uint32_t event)
{
    const rs_intervals *computing = &activity->computing.set;
    const struct rs_events *events = &activity->rank->events;
    struct rs_interval call = {events->start_ns[event], rs_events_end_ns(events, event)};
    size_t before = count_before(computing, call.end_ns);

    if (before > 0 && computing->items[before - 1].end_ns > call.end_ns) {
        /* Work that seems to begin just before the call's end is what was waiting for it. */
        int64_t resumes_ns = computing->items[--before].start_ns;
        int64_t paused_ns =
            before > 0 ? rs_max(call.start_ns, computing->items[before - 1].end_ns) : call.start_ns;

        if (call.end_ns - resumes_ns > rs_min(activity->slack_ns, resumes_ns - paused_ns))
            return (struct rs_interval){0, RS_UNKNOWN};
        call.end_ns = resumes_ns;
    }
    if (before > 0)
        call.start_ns = rs_max(call.start_ns, computing->items[before - 1].end_ns);
    return call;
}

/* A worker thread may close its range long after it woke the thread that waited. So on the host a
 * collective was waited for in a pause that is longer than all of the call after it. */
static struct rs_interval blocked_on_host(const struct rs_activity *activity, uint32_t event)
{
    enum {
        PAUSES_TRIED = 512
    };
    const rs_intervals *computing = &activity->computing.set;
    int64_t start_ns = activity->rank->events.start_ns[event];
    int64_t end_ns = rs_events_end_ns(&activity->rank->events, event);
    struct rs_interval longest = blocked_by(activity, event);
    size_t after = count_before(computing, end_ns);

    for (size_t tried = 0;
         tried < PAUSES_TRIED && after-- > 0 && computing->items[after].start_ns > start_ns;
         tried++) {
        struct rs_interval pause = {after > 0 ? rs_max(start_ns, computing->items[after - 1].end_ns)
                                              : start_ns,
                                    computing->items[after].start_ns};

        if (pause.end_ns - pause.start_ns > end_ns - pause.end_ns &&
            (longest.end_ns == RS_UNKNOWN ||
             pause.end_ns - pause.start_ns > longest.end_ns - longest.start_ns))
            longest = pause;
    }
    return longest;
}

static void find_exclusions(struct rs_activity *activity, rs_calls *calls)
{
    const struct rs_stint *stints = activity->stints.items;
    rs_keys order = {0};

    for (size_t i = 0; i < calls->count; i++) {
        struct rs_call call = calls->items[i];
        bool is_on_worker = !(activity->flags & (RS_MEMBER_ON_DEVICE | RS_MEMBER_IS_LOG)) &&
                            call.comm && call.comm->op != RS_OP_SEND && call.comm->op != RS_OP_RECV;
        struct rs_interval blocked =
            (is_on_worker ? blocked_on_host : blocked_by)(activity, call.event);

        calls->items[i].blocks_until_ns = blocked.end_ns;
        if (blocked.end_ns > blocked.start_ns)
            RS_PUSH(&order, (struct rs_key){blocked.start_ns, blocked.end_ns});
    }
    for (size_t i = 1; i < activity->stints.count; i++)
        if (stints[i].start_ns > stints[i - 1].end_ns)
            RS_PUSH(&order, (struct rs_key){stints[i - 1].end_ns, stints[i].start_ns});
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++)
        rs_intervals_add(&activity->excluded.set, order.items[i].major, order.items[i].minor);
    activity->arena->failed |= order.failed;
    RS_VEC_FREE(&order);
}

static void sum_up(struct rs_summed_intervals *summed, struct rs_arena *arena)
{
    summed->before_ns = RS_NEW(arena, int64_t, summed->set.count);
    arena->failed |= summed->set.failed;
    if (!summed->before_ns)
        summed->set.count = 0;
    for (size_t i = 1; i < summed->set.count; i++)
        summed->before_ns[i] = summed->before_ns[i - 1] + (summed->set.items[i - 1].end_ns -
                                                           summed->set.items[i - 1].start_ns);
}

static int64_t covered_ns(const struct rs_summed_intervals *summed, int64_t time_ns)
{
    size_t before = count_before(&summed->set, time_ns);

    if (before == 0)
        return 0;

    struct rs_interval last = summed->set.items[before - 1];
    return summed->before_ns[before - 1] + (rs_min(time_ns, last.end_ns) - last.start_ns);
}

void rs_activity_find(const struct rs_rank *rank, struct rs_arena *arena, rs_calls *calls,
                      struct rs_activity *activity)
{
    *activity = (struct rs_activity){rank, flags_of(rank),
                                     rs_slack_ns(rank->has_unlogged_time ? RS_MEMBER_IS_LOG : 0),
                                     .arena = arena};
    list_calls(activity, calls);
    drop_start_up(activity, calls);
    list_work(activity, calls);
    rs_stints_find(activity, calls);
    find_exclusions(activity, calls);
    sum_up(&activity->computing, arena);
    sum_up(&activity->excluded, arena);
    arena->failed |= activity->work.failed || activity->stints.failed;
}

void rs_activity_free(struct rs_activity *activity)
{
    RS_VEC_FREE(&activity->work);
    RS_VEC_FREE(&activity->stints);
    RS_VEC_FREE(&activity->computing.set);
    RS_VEC_FREE(&activity->excluded.set);
}

int64_t rs_activity_computed_ns(const struct rs_activity *activity, int64_t time_ns)
{
    return covered_ns(&activity->computing, time_ns);
}

struct rs_own rs_activity_own(const struct rs_activity *activity, int64_t time_ns)
{
    int64_t busy_ns = covered_ns(&activity->computing, time_ns);
    int64_t first_ns = activity->stints.count ? activity->stints.items[0].start_ns : time_ns;
    int64_t free_ns =
        rs_max(time_ns - first_ns - covered_ns(&activity->excluded, time_ns), busy_ns);

    /* What a log leaves out may be waiting, so it is held against no rank. */
    if (activity->flags & RS_MEMBER_IS_LOG)
        return (struct rs_own){busy_ns, 0};
    if (!(activity->flags & RS_MEMBER_SEES_WORK))
        return (struct rs_own){free_ns, 0};
    return (struct rs_own){busy_ns, free_ns - busy_ns};
}
