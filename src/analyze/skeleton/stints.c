/* analyze/skeleton/stints.c: cuts a rank's time into steps, where the work ran and not where the
 * host launched it. A pause between two steps belongs to the later one, whose work it delays. */
#include "analyze/skeleton/activity.h"

struct cutting {
    struct rs_activity *activity;
    rs_keys host_starts; /* (step, start) */
    rs_keys captures;    /* (start, end) */
    size_t next_capture;
    int64_t reached_ns; /* the latest end so far */
};

/* Whether a capture begins after all that came before, and by `start_ns`. */
static bool enters_capture(struct cutting *cutting, int64_t start_ns)
{
    bool enters = false;

    for (; cutting->next_capture < cutting->captures.count &&
           cutting->captures.items[cutting->next_capture].major <= start_ns;
         cutting->next_capture++)
        enters |= cutting->captures.items[cutting->next_capture].major >= cutting->reached_ns;
    return enters;
}

static void take_event(struct cutting *cutting, uint32_t event)
{
    struct rs_activity *activity = cutting->activity;
    const struct rs_events *events = &activity->rank->events;
    struct rs_stint *last =
        activity->stints.count ? &activity->stints.items[activity->stints.count - 1] : NULL;
    int64_t start_ns = events->start_ns[event];
    int32_t step = activity->flags & RS_MEMBER_HAS_STEPS ? events->step[event] : RS_NO_STEP;
    bool is_new_capture = enters_capture(cutting, start_ns);

    if (!last || is_new_capture || step > last->step) {
        const struct rs_key *host = rs_keys_last_up_to(&cutting->host_starts, step, start_ns);
        bool continues =
            last && !is_new_capture && last->step != RS_NO_STEP && step - 1 == last->step;
        int64_t begins_ns = continues ? cutting->reached_ns
                                      : rs_max(host ? host->minor : start_ns, cutting->reached_ns);

        begins_ns = rs_min(begins_ns, start_ns);
        if (last)
            last->end_ns = rs_min(last->end_ns, begins_ns);
        if (last && continues)
            last->end_ns = begins_ns;
        if (!RS_PUSH(&activity->stints, (struct rs_stint){step, continues, begins_ns, begins_ns}))
            return;
        last = &activity->stints.items[activity->stints.count - 1];
    }
    cutting->reached_ns = rs_max(cutting->reached_ns, rs_events_end_ns(events, event));
    last->end_ns = cutting->reached_ns;
}

static bool has_steps(const struct rs_activity *activity, const rs_calls *calls)
{
    const int32_t *steps = activity->rank->events.step;

    for (size_t i = 0; i < activity->work.count; i++)
        if (steps[activity->work.items[i].item] != RS_NO_STEP)
            return true;
    for (size_t i = 0; i < calls->count; i++)
        if (steps[calls->items[i].event] != RS_NO_STEP)
            return true;
    return false;
}

/* Where the program's work leaves no events, it began with the capture. */
static void stretch_to_captures(struct cutting *cutting)
{
    struct rs_activity *activity = cutting->activity;

    for (size_t i = 0; i < activity->stints.count; i++) {
        struct rs_stint *stint = &activity->stints.items[i];
        size_t begun = rs_keys_count_up_to(&cutting->captures, stint->start_ns, INT64_MAX);

        if (begun > 0 && cutting->captures.items[begun - 1].minor >= stint->start_ns)
            stint->start_ns =
                rs_max(cutting->captures.items[begun - 1].major,
                       i > 0 ? stint[-1].end_ns : rs_min(activity->ready_ns, stint->start_ns));
    }
}

void rs_stints_find(struct rs_activity *activity, const rs_calls *calls)
{
    const struct rs_rank *rank = activity->rank;
    struct cutting cutting = {activity, .reached_ns = RS_UNKNOWN};

    if (has_steps(activity, calls))
        activity->flags |= RS_MEMBER_HAS_STEPS;
    for (size_t i = 0; i < rank->steps.count; i++)
        RS_PUSH(&cutting.host_starts,
                (struct rs_key){rank->steps.items[i].number, rank->steps.items[i].start_ns});
    for (size_t i = 0; i < rank->captures.count; i++)
        RS_PUSH(&cutting.captures,
                (struct rs_key){rank->captures.items[i].start_ns, rank->captures.items[i].end_ns});
    rs_keys_sort(&cutting.host_starts);
    rs_keys_sort(&cutting.captures);
    for (size_t work = 0, call = 0; work < activity->work.count || call < calls->count;) {
        bool is_work =
            call == calls->count ||
            (work < activity->work.count &&
             activity->work.items[work].major <= rank->events.start_ns[calls->items[call].event]);

        take_event(&cutting,
                   is_work ? activity->work.items[work++].item : calls->items[call++].event);
    }
    if (rank->computes_between_calls && !(activity->flags & RS_MEMBER_HAS_STEPS))
        stretch_to_captures(&cutting);
    activity->arena->failed |= cutting.host_starts.failed || cutting.captures.failed;
    RS_VEC_FREE(&cutting.host_starts);
    RS_VEC_FREE(&cutting.captures);
}
