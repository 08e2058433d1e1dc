/* job/member_steps.c: when one rank began and ended each step. */
#include "job/outline.h"
#include "model/steps.h"

uint32_t rs_outline_step_at(const struct rs_outline *outline, int64_t time_ns)
{
    const struct rs_member_step *steps = outline->steps.items;
    size_t low = 0, high = outline->steps.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (steps[middle].mark_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    if (low > 0 && time_ns <= steps[low - 1].reached_ns)
        return (uint32_t)low - 1;
    return low < outline->steps.count && steps[low].continues ? (uint32_t)low : RS_NO_BUCKET;
}

static struct rs_tuple stream_in_capture(const struct rs_rank *rank, uint32_t event)
{
    return RS_TUPLE(rank->events.track[event], rs_capture_at(rank, rank->events.start_ns[event]));
}

/* A device can be several marks behind its host when a capture begins. */
static bool is_ahead_of_launches(const struct rs_outline *outline, uint32_t event)
{
    const int64_t *first_ns =
        rs_tuples_find(&outline->first_launched_ns, stream_in_capture(outline->rank, event));

    return first_ns && outline->rank->events.start_ns[event] < *first_ns;
}

static void find_first_launched(struct rs_outline *outline)
{
    const struct rs_events *events = &outline->rank->events;

    for (uint32_t i = 0; i < events->count; i++) {
        if (events->launch[i] == RS_NO_EVENT || !rs_kind_is_device_work(events->kind[i]))
            continue;

        struct rs_tuple stream = stream_in_capture(outline->rank, i);
        int64_t *first_ns = rs_tuples_find(&outline->first_launched_ns, stream);
        if (first_ns)
            *first_ns = rs_min(*first_ns, events->start_ns[i]);
        else
            *rs_tuples_add(&outline->first_launched_ns, stream) = events->start_ns[i];
    }
    outline->arena.failed |= outline->first_launched_ns.entries.failed;
}

/* For work that was launched before its capture, just before that. */
static int64_t backlog_asked_ns(const struct rs_outline *outline, uint32_t event)
{
    const struct rs_rank *rank = outline->rank;

    return rank->events.launch[event] == RS_NO_EVENT && rank->captures.count > 0 &&
                   is_ahead_of_launches(outline, event)
               ? rank->captures.items[rs_capture_at(rank, rank->events.start_ns[event])].start_ns -
                     1
               : rs_asked_ns(&rank->events, event);
}

uint32_t rs_outline_step_of(const struct rs_outline *outline, uint32_t event)
{
    const struct rs_rank *rank = outline->rank;
    int64_t asked_ns = rs_asked_ns(&rank->events, event);
    bool was_queued_earlier = outline->shows & RS_SHOWS_LAUNCHES &&
                              rs_kind_is_device_work(rank->events.kind[event]) &&
                              rank->events.launch[event] == RS_NO_EVENT;

    if (rank->states_steps && rank->events.step[event] != RS_NO_STEP) {
        const struct rs_key *step =
            rs_keys_last_up_to(&outline->steps_by_number, rank->events.step[event], asked_ns);

        if (step)
            return step->item;
    }

    if (was_queued_earlier && is_ahead_of_launches(outline, event))
        return RS_NO_BUCKET;

    uint32_t step = rs_outline_step_at(outline, asked_ns);
    return was_queued_earlier && step != RS_NO_BUCKET && !outline->steps.items[step].continues &&
                   outline->steps.items[step].number != RS_NO_STEP
               ? RS_NO_BUCKET
               : step;
}

uint32_t rs_outline_step_named(const struct rs_outline *outline, int32_t number, int32_t capture)
{
    const rs_keys *steps = &outline->steps_by_number;
    size_t low = rs_keys_count_up_to(steps, number, INT64_MIN),
           end = rs_keys_count_up_to(steps, number, INT64_MAX);

    for (size_t high = end; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (outline->steps.items[steps->items[middle].item].capture < capture)
            low = middle + 1;
        else
            high = middle;
    }
    return low < end ? steps->items[low].item : RS_NO_BUCKET;
}

static void add_step(struct rs_outline *outline, int32_t number, int64_t start_ns, int64_t end_ns)
{
    const struct rs_rank *rank = outline->rank;
    struct rs_member_step step = {
        number,      rs_capture_at(rank, start_ns), false, start_ns, end_ns, start_ns, end_ns,
        RS_NO_BUCKET};
    bool follows = outline->steps.count > 0;
    struct rs_member_step *last = follows ? &outline->steps.items[outline->steps.count - 1] : NULL;

    /* Two tools, or two threads, may mark one step. */
    if (follows && last->number == number && last->capture == step.capture &&
        start_ns <= last->reached_ns) {
        last->reached_ns = last->end_ns = rs_max(last->end_ns, end_ns);
        return;
    }
    step.continues = follows && last->capture == step.capture && number != RS_NO_STEP &&
                     (number - 1 == last->number ||
                      (number > last->number && !rank->steps_are_chosen && !rank->states_steps &&
                       start_ns - last->reached_ns <= last->reached_ns - last->mark_ns));
    RS_PUSH(&outline->steps, step);
}

static void list_marks(struct rs_outline *outline)
{
    const struct rs_rank *rank = outline->rank;
    rs_keys order = {0};

    for (uint32_t i = 0; i < rank->steps.count; i++)
        RS_PUSH(&order,
                (struct rs_key){rank->steps.items[i].start_ns, rank->steps.items[i].number, i});
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++) {
        struct rs_step step = rank->steps.items[order.items[i].item];

        add_step(outline, step.number, step.start_ns, step.end_ns);
    }
    outline->arena.failed |= order.failed;
    RS_VEC_FREE(&order);
}

/* Before all times if there is none. */
static int64_t last_activity_ns(const struct rs_rank *rank)
{
    const struct rs_events *events = &rank->events;
    int64_t last_ns = RS_TIME_MIN_NS - 1;

    for (uint32_t i = 0; i < events->count; i++)
        if (rs_kind_is_device_work(events->kind[i]))
            last_ns = rs_max(last_ns, rs_asked_ns(events, i));
    for (size_t i = 0; i < rank->comms.count; i++)
        if (rank->comms.items[i].event != RS_NO_EVENT)
            last_ns = rs_max(last_ns, rs_asked_ns(events, rank->comms.items[i].event));
    return last_ns;
}

/* Starting and ending the communication library are no part of the job. NCCL has no end of its
 * own, so that is the first release of a communicator after which nothing is launched or sent. */
static void leave_out_library(const struct rs_rank *rank, struct rs_interval *extents)
{
    int64_t active_ns = RS_UNKNOWN;

    for (size_t i = 0; i < rank->waits.count; i++) {
        struct rs_wait wait = rank->waits.items[i];
        struct rs_interval *extent =
            &extents[rs_capture_at(rank, rank->events.start_ns[wait.event])];

        if (wait.awaits == RS_AWAITS_RELEASE && active_ns == RS_UNKNOWN)
            active_ns = last_activity_ns(rank);
        if (wait.awaits == RS_AWAITS_START)
            extent->start_ns =
                rs_max(extent->start_ns, rs_events_end_ns(&rank->events, wait.event));
        if (wait.awaits == RS_AWAITS_END ||
            (wait.awaits == RS_AWAITS_RELEASE && active_ns < rank->events.start_ns[wait.event]))
            extent->end_ns = rs_min(extent->end_ns, rank->events.start_ns[wait.event]);
    }
}

/* Each capture, from its first event to its last one on the host. */
static void list_captures(struct rs_outline *outline)
{
    const struct rs_rank *rank = outline->rank;
    const struct rs_events *events = &rank->events;
    size_t count = rank->captures.count ? rank->captures.count : 1;
    struct rs_interval *extents = RS_NEW(&outline->arena, struct rs_interval, count);

    for (size_t i = 0; extents && i < count; i++)
        extents[i] = (struct rs_interval){RS_UNKNOWN, RS_UNKNOWN};
    for (size_t i = 0; extents && i < events->count; i++) {
        enum rs_kind kind = events->kind[i];

        if (events->dur_ns[i] == 0 || kind == RS_KIND_DEVICE_MARK || kind >= RS_KIND_PYTHON)
            continue;

        struct rs_interval *extent = &extents[rs_capture_at(rank, events->start_ns[i])];
        bool is_launched = rs_kind_is_device_work(kind) && outline->shows & RS_SHOWS_LAUNCHES;
        extent->start_ns = rs_min(extent->start_ns, events->start_ns[i]);
        extent->end_ns = rs_max(extent->end_ns, is_launched ? rs_asked_ns(events, (uint32_t)i)
                                                            : rs_events_end_ns(events, i));
    }
    if (extents)
        leave_out_library(rank, extents);
    for (size_t i = 0; extents && i < count; i++)
        if (extents[i].start_ns != RS_UNKNOWN && extents[i].end_ns >= extents[i].start_ns)
            add_step(outline, RS_NO_STEP, extents[i].start_ns, extents[i].end_ns);
}

/* Work that belongs to no step was launched before the capture, or in a step that is not chosen. */
static void note_backlog(struct rs_outline *outline, const int64_t *first_work_ns, int64_t asked_ns,
                         int64_t start_ns, int64_t end_ns)
{
    const struct rs_member_step *steps = outline->steps.items;
    size_t low = 0, high = outline->steps.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (steps[middle].reached_ns < asked_ns)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < outline->steps.count && !steps[low].continues &&
        (start_ns <= first_work_ns[low] || asked_ns < steps[low].mark_ns))
        outline->steps.items[low].begin_ns = rs_max(steps[low].begin_ns, end_ns);
}

/* A capture may lack what was launched before it. That shows where its first kernel stays queued on
 * a device that seems to do nothing. */
static void note_unrecorded_backlog(struct rs_outline *outline)
{
    const struct rs_events *events = &outline->rank->events;
    const struct rs_call *calls = outline->calls.items;
    uint32_t last_step = RS_NO_BUCKET;
    size_t call = 0;
    int64_t busy_until_ns = RS_UNKNOWN;

    for (size_t i = 0; i < outline->work.count; i++) {
        uint32_t event = outline->work.items[i].item, launch = events->launch[event];
        uint32_t step = launch == RS_NO_EVENT ? RS_NO_BUCKET : rs_outline_step_of(outline, event);
        int64_t start_ns = events->start_ns[event];

        for (; call < outline->calls.count && calls[call].start_ns < start_ns - RS_PAUSE_NS; call++)
            busy_until_ns = rs_max(busy_until_ns, calls[call].end_ns);
        if (step != RS_NO_BUCKET && (last_step == RS_NO_BUCKET || step > last_step)) {
            struct rs_member_step *own = &outline->steps.items[step];

            last_step = step;
            if (!own->continues && own->number != RS_NO_STEP &&
                start_ns - RS_PAUSE_NS >= rs_max(rs_events_end_ns(events, launch), busy_until_ns))
                own->begin_ns = rs_max(own->begin_ns, start_ns);
        }
        busy_until_ns = rs_max(busy_until_ns, rs_events_end_ns(events, event));
    }
}

/* Fills, for each step, when its first work began; unknown if it has none. */
static void add_work(struct rs_outline *outline, int64_t *first_work_ns)
{
    const struct rs_events *events = &outline->rank->events;
    size_t work_count = outline->work.count;
    RS_VEC(uint32_t) earlier = {0};

    for (size_t i = 0; i < outline->steps.count; i++)
        first_work_ns[i] = RS_UNKNOWN;
    for (size_t i = 0; i < work_count + outline->calls.count; i++) {
        uint32_t event = i < work_count ? outline->work.items[i].item
                                        : outline->sources.items[i - work_count].event;
        uint32_t step = rs_outline_step_of(outline, event);
        bool is_on_device = rs_kind_is_device_work(events->kind[event]);

        if (step == RS_NO_BUCKET && is_on_device)
            RS_PUSH(&earlier, event);
        if (step == RS_NO_BUCKET)
            continue;
        first_work_ns[step] = rs_min(first_work_ns[step], events->start_ns[event]);
        if (is_on_device)
            outline->steps.items[step].end_ns =
                rs_max(outline->steps.items[step].end_ns, rs_events_end_ns(events, event));
    }
    for (size_t i = 0; i < earlier.count; i++)
        note_backlog(outline, first_work_ns, backlog_asked_ns(outline, earlier.items[i]),
                     events->start_ns[earlier.items[i]],
                     rs_events_end_ns(events, earlier.items[i]));
    for (size_t i = 0; i < outline->rank->backlogs.count; i++) {
        struct rs_backlog backlog = outline->rank->backlogs.items[i];

        note_backlog(outline, first_work_ns, backlog.asked_ns, backlog.end_ns, backlog.end_ns);
    }
    outline->arena.failed |= earlier.failed;
    RS_VEC_FREE(&earlier);
}

static void index_steps(struct rs_outline *outline)
{
    outline->steps_by_number.count = 0;
    for (uint32_t i = 0; i < outline->steps.count; i++)
        RS_PUSH(&outline->steps_by_number, (struct rs_key){outline->steps.items[i].number,
                                                           outline->steps.items[i].mark_ns, i});
    rs_keys_sort(&outline->steps_by_number);
}

/* A profiler that is stopped just after its step() leaves a last mark with nothing in it. */
static void settle(struct rs_outline *outline, const int64_t *first_work_ns)
{
    struct rs_member_step *steps = outline->steps.items;
    size_t kept = 0;

    for (size_t i = 0; i < outline->steps.count; i++) {
        struct rs_member_step step = steps[i];
        bool is_last = i + 1 == outline->steps.count || !steps[i + 1].continues;

        if (is_last && step.continues && first_work_ns[i] == RS_UNKNOWN &&
            first_work_ns[i - 1] != RS_UNKNOWN)
            continue;
        if (step.continues)
            step.begin_ns = steps[kept - 1].end_ns;
        step.end_ns = rs_max(step.end_ns, step.begin_ns);
        steps[kept++] = step;
    }
    outline->steps.count = kept;
}

void rs_outline_find_steps(struct rs_outline *outline)
{
    /* It has the times of allocations, and of nothing that the job did. */
    if (outline->rank->is_memory_snapshot)
        return;
    if (outline->rank->steps.count > 0) {
        list_marks(outline);
        find_first_launched(outline);
    } else {
        list_captures(outline);
    }
    index_steps(outline);

    int64_t *first_work_ns = RS_NEW(&outline->arena, int64_t, outline->steps.count);
    if (!first_work_ns)
        return;
    add_work(outline, first_work_ns);
    if (outline->shows & RS_SHOWS_LAUNCHES)
        note_unrecorded_backlog(outline);
    settle(outline, first_work_ns);
    index_steps(outline);
}
