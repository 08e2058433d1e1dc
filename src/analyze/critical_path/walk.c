/* analyze/critical_path/walk.c: tells from times, streams and launches what each event waited for.
 */
#include "analyze/critical_path/walk.h"

#include "model/mpi_calls.h"

enum {
    CANDIDATES_MAX = 256,
    /* How far a device's clock may run ahead of the host's. */
    SKEW_NS = 10000
};

/* In some device work, or else on a thread; at neither, the way is lost. */
struct position {
    uint32_t work, track;
};

static struct position in_work(uint32_t work)
{
    return (struct position){work, RS_NO_TRACK};
}

static struct position on_thread(uint32_t track)
{
    return (struct position){RS_NO_EVENT, track};
}

bool rs_walk_prepare(const struct rs_rank *rank, struct rs_walk *walk)
{
    const struct rs_events *events = &rank->events;
    uint32_t *last = malloc((rank->tracks.count + 1) * sizeof *last);
    rs_keys *work = &walk->ends.keys;

    *walk = (struct rs_walk){.before = calloc(events->count + 1, sizeof *walk->before)};

    bool succeeded = rs_threads_make(rank, &walk->threads) && last && walk->before;
    for (size_t i = 0; succeeded && i < rank->tracks.count; i++)
        last[i] = RS_NO_EVENT;
    for (uint32_t i = 0; succeeded && i < events->count; i++)
        if (rs_kind_is_device_work(events->kind[i]))
            RS_PUSH(work, (struct rs_key){events->start_ns[i], rs_events_end_ns(events, i), i});
    rs_keys_sort(work);
    for (size_t i = 0; i < work->count; i++) {
        struct rs_key key = work->items[i];
        uint32_t *before = &last[events->track[key.item]];

        walk->before[key.item] = *before;
        if (*before == RS_NO_EVENT || key.minor >= rs_events_end_ns(events, *before))
            *before = key.item;
        work->items[i] = (struct rs_key){key.minor, key.major, key.item};
    }
    rs_keys_sort(work);
    free(last);
    return succeeded && !work->failed;
}

void rs_walk_free(struct rs_walk *walk)
{
    rs_threads_free(&walk->threads);
    RS_VEC_FREE(&walk->ends.keys);
    RS_VEC_FREE(&walk->segments);
    free(walk->before);
}

/* Gives the time since `since_ns` to one event. */
static void go_back(struct rs_walk *walk, int64_t since_ns, enum rs_bound bound, uint32_t event)
{
    struct rs_segment segment = {rs_max(since_ns, walk->first_ns), walk->time_ns, event, bound};
    size_t count = walk->segments.count;

    if (segment.start_ns >= segment.end_ns)
        return;
    if (count > 0 && walk->segments.items[count - 1].event == event &&
        walk->segments.items[count - 1].bound == bound)
        walk->segments.items[count - 1].start_ns = segment.start_ns;
    else
        RS_PUSH(&walk->segments, segment);
    walk->time_ns = segment.start_ns;
}

/* The work that ended last in (after_ns, until_ns], of that which `call` can have waited for. It
 * started before the walk's time, so going there is progress. */
static uint32_t last_to_end(struct rs_walk *walk, int64_t after_ns, int64_t until_ns, uint32_t call)
{
    const struct rs_events *events = &walk->threads.rank->events;
    size_t count = rs_series_count(&walk->ends, until_ns);

    for (size_t i = count; i-- > 0 && count - i <= CANDIDATES_MAX;) {
        struct rs_key work = walk->ends.keys.items[i];
        uint32_t launch = events->launch[work.item];

        if (work.major <= after_ns)
            break;
        if (work.minor < walk->time_ns && (call == RS_NO_EVENT || launch == RS_NO_EVENT ||
                                           events->start_ns[launch] <= events->start_ns[call]))
            return work.item;
    }
    return RS_NO_EVENT;
}

static struct position leave_for_host(struct rs_walk *walk, uint32_t work)
{
    const struct rs_events *events = &walk->threads.rank->events;
    uint32_t launch = events->launch[work], asker = walk->threads.parent[work];
    int64_t since_ns = events->start_ns[launch];

    /* Where another thread launches for the operator, its queue is part of the launch. */
    since_ns = rs_min(since_ns, rs_events_end_ns(events, asker));
    go_back(walk, since_ns, RS_BOUND_LAUNCH, launch);
    return on_thread(events->track[asker]);
}

static struct position step_in_work(struct rs_walk *walk, uint32_t work)
{
    static const enum rs_bound bounds[] = {RS_BOUND_KERNEL, RS_BOUND_COMM, RS_BOUND_COPY,
                                           RS_BOUND_COPY};
    const struct rs_events *events = &walk->threads.rank->events;
    uint32_t before = walk->before[work], launch = events->launch[work];
    int64_t start_ns = events->start_ns[work];
    int64_t free_ns = before == RS_NO_EVENT ? RS_TIME_MIN_NS : rs_events_end_ns(events, before);
    int64_t ready_ns =
        launch == RS_NO_EVENT ? free_ns : rs_max(free_ns, rs_events_end_ns(events, launch));

    go_back(walk, start_ns, bounds[events->kind[work]], work);

    /* Queued work that starts late on a free stream has waited for another one. */
    bool is_late = start_ns - ready_ns >= RS_SHORT_GAP_NS;
    uint32_t other = is_late ? last_to_end(walk, ready_ns, start_ns, launch) : RS_NO_EVENT;
    if (other != RS_NO_EVENT) {
        int64_t end_ns = rs_events_end_ns(events, other);
        bool was_queued = launch != RS_NO_EVENT || start_ns - end_ns < RS_SHORT_GAP_NS;

        go_back(walk, end_ns, was_queued ? RS_BOUND_GAP : RS_BOUND_UNKNOWN, RS_NO_EVENT);
        return in_work(other);
    }
    if (launch != RS_NO_EVENT && events->start_ns[launch] > free_ns)
        return leave_for_host(walk, work);
    if (start_ns - free_ns < RS_SHORT_GAP_NS || (is_late && launch != RS_NO_EVENT))
        go_back(walk, free_ns, RS_BOUND_GAP, RS_NO_EVENT);
    else
        go_back(walk, free_ns, launch == RS_NO_EVENT ? RS_BOUND_UNKNOWN : RS_BOUND_LAUNCH, launch);
    return in_work(before);
}

/* The outermost call that may wait for a device, of `event` and those around it. */
static uint32_t wait_around(const struct rs_threads *threads, uint32_t event)
{
    uint32_t wait = RS_NO_EVENT;

    for (int level = 0; event != RS_NO_EVENT && level < RS_NESTING_MAX &&
                        threads->rank->events.kind[event] == RS_KIND_API;
         level++, event = threads->parent[event])
        if (threads->roles[event] & (RS_ROLE_WAITS | RS_ROLE_MAY_WAIT))
            wait = event;
    return wait;
}

static uint32_t awaited_by(struct rs_walk *walk, uint32_t wait)
{
    const struct rs_events *events = &walk->threads.rank->events;
    int64_t called_ns = events->start_ns[wait];
    uint32_t work = last_to_end(walk, called_ns, walk->time_ns, wait);

    if (work == RS_NO_EVENT || walk->time_ns - rs_events_end_ns(events, work) >= RS_SHORT_GAP_NS)
        work = last_to_end(walk, called_ns, walk->time_ns + SKEW_NS, wait);
    return work;
}

static enum rs_bound bound_on_host(const struct rs_walk *walk, uint32_t event)
{
    const struct rs_rank *rank = walk->threads.rank;

    if (rs_threads_communicates(&walk->threads, event))
        return rs_starts_or_ends_mpi(rs_rank_text(rank, rank->events.name[event])) ? RS_BOUND_HOST
                                                                                   : RS_BOUND_COMM;
    /* Without a device, a collective's operator does the waiting itself. */
    return event != RS_NO_EVENT && walk->ends.keys.count == 0 &&
                   rank->events.kind[event] == RS_KIND_COMM_OP
               ? RS_BOUND_COMM
               : RS_BOUND_HOST;
}

/* Whether a thread that has had no task since `idle_ns` can have waited for this one of another:
 * for a communication that ended meanwhile, or for a task that mostly ran meanwhile. */
static bool may_be_awaited(const struct rs_walk *walk, struct rs_key task, int64_t idle_ns)
{
    const struct rs_threads *threads = &walk->threads;
    uint32_t track = threads->rank->events.track[task.item];
    int64_t reach_ns = rs_min(task.minor, walk->time_ns);

    if (task.minor == task.major)
        return false;
    /* Its end may be stamped a little after the waiting thread has gone on. */
    if (bound_on_host(walk, task.item) == RS_BOUND_COMM)
        return task.minor - reach_ns <= (reach_ns - rs_max(task.major, idle_ns)) / 16;
    if (task.minor > reach_ns && track != threads->main)
        return false;
    /* A watchdog's calls are nothing to wait for. */
    return (track == threads->main || threads->by_track[track].launches ||
            threads->rank->events.kind[task.item] == RS_KIND_OP) &&
           task.major + (reach_ns - task.major) / 2 >= idle_ns;
}

/* Of those tasks the last to end, if that is in the later half of the wait. */
static uint32_t awaited_task(struct rs_walk *walk, uint32_t track, int64_t idle_ns)
{
    enum {
        TASKS_MAX = 4 /* of each thread */
    };
    struct rs_threads *threads = &walk->threads;
    int64_t best_ns = walk->time_ns - (walk->time_ns - rs_max(idle_ns, walk->first_ns)) / 2;
    uint32_t best = RS_NO_EVENT;

    for (uint32_t other = 0; other < threads->rank->tracks.count; other++) {
        struct rs_series *tasks = &threads->by_track[other].tasks;
        size_t count = other == track ? 0 : rs_series_count(tasks, walk->time_ns - 1);

        for (size_t i = count > TASKS_MAX ? count - TASKS_MAX : 0; i < count; i++) {
            struct rs_key task = tasks->keys.items[i];

            if (task.minor >= best_ns && may_be_awaited(walk, task, idle_ns)) {
                best_ns = task.minor;
                best = task.item;
            }
        }
    }
    return best;
}

static void go_back_on_thread(struct rs_walk *walk, uint32_t track, int64_t since_ns)
{
    while (walk->time_ns > rs_max(since_ns, walk->first_ns)) {
        struct rs_moment moment = rs_threads_at(&walk->threads, track, walk->time_ns - 1);

        go_back(walk, rs_max(since_ns, moment.since_ns), bound_on_host(walk, moment.event),
                moment.event);
    }
}

static struct position step_between_tasks(struct rs_walk *walk, uint32_t track)
{
    struct rs_threads *threads = &walk->threads;
    const struct rs_events *events = &threads->rank->events;
    struct rs_moment pause = rs_threads_task_at(threads, track, walk->time_ns - 1);
    uint32_t task = walk->time_ns - pause.since_ns >= RS_SHORT_GAP_NS
                        ? awaited_task(walk, track, pause.since_ns)
                        : RS_NO_EVENT;

    if (task != RS_NO_EVENT) {
        go_back_on_thread(walk, track, rs_events_end_ns(events, task));
        /* A later task may hide this one, and the way must not lead straight back. */
        if (rs_threads_task_at(threads, events->track[task], walk->time_ns - 1).event ==
            RS_NO_EVENT)
            go_back(walk, events->start_ns[task], bound_on_host(walk, task), task);
        return on_thread(events->track[task]);
    }
    /* A helper that has been idle since before the step was woken by the main thread. */
    if (track != threads->main && threads->main != RS_NO_TRACK && pause.since_ns <= walk->first_ns)
        return on_thread(threads->main);
    go_back_on_thread(walk, track, pause.since_ns);
    return on_thread(track);
}

static struct position step_on_thread(struct rs_walk *walk, uint32_t track)
{
    struct rs_threads *threads = &walk->threads;
    struct rs_moment moment = rs_threads_at(threads, track, walk->time_ns - 1);
    bool is_in_task =
        moment.event != RS_NO_EVENT && threads->roles[moment.event] & RS_ROLE_IS_IN_TASK;

    if (!is_in_task && rs_threads_task_at(threads, track, walk->time_ns - 1).event == RS_NO_EVENT)
        return step_between_tasks(walk, track);

    uint32_t wait = wait_around(threads, moment.event);
    uint32_t work = wait == RS_NO_EVENT ? RS_NO_EVENT : awaited_by(walk, wait);
    if (work == RS_NO_EVENT) {
        go_back(walk, moment.since_ns, bound_on_host(walk, moment.event), moment.event);
        return on_thread(track);
    }
    go_back(walk, rs_events_end_ns(&threads->rank->events, work),
            threads->roles[wait] & RS_ROLE_WAITS ? RS_BOUND_SYNC : RS_BOUND_HOST, wait);
    return in_work(work);
}

void rs_walk_back(struct rs_walk *walk, uint32_t work, int64_t first_ns, int64_t last_ns)
{
    struct position position = work == RS_NO_EVENT ? on_thread(walk->threads.main) : in_work(work);

    walk->segments.count = 0;
    walk->first_ns = first_ns;
    walk->time_ns = last_ns;
    while (walk->time_ns > first_ns) {
        if (position.work != RS_NO_EVENT) {
            position = step_in_work(walk, position.work);
        } else if (position.track != RS_NO_TRACK) {
            position = step_on_thread(walk, position.track);
        } else {
            work = last_to_end(walk, first_ns, walk->time_ns, RS_NO_EVENT);
            go_back(walk,
                    work == RS_NO_EVENT ? first_ns
                                        : rs_events_end_ns(&walk->threads.rank->events, work),
                    RS_BOUND_UNKNOWN, RS_NO_EVENT);
            position = in_work(work);
        }
    }
}
