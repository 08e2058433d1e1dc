/* job/threads.c: nests each host thread's events, and answers what ran when. */
#include "job/threads.h"

size_t rs_series_count(struct rs_series *series, int64_t time_ns)
{
    const struct rs_key *keys = series->keys.items;
    size_t low = series->hint, high = series->hint, count = series->keys.count;

    for (size_t stride = 1; low > 0 && keys[low - 1].major > time_ns; stride *= 2) {
        high = low - 1;
        low = low > stride ? low - stride : 0;
    }
    for (size_t stride = 1; high < count && keys[high].major <= time_ns; stride *= 2) {
        low = high + 1;
        high = count - high > stride ? high + stride : count;
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (keys[middle].major <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return series->hint = low;
}

/* A copy between a device and pageable memory holds its caller, even if it is called asynchronous.
 */
static bool holds_its_caller(const struct rs_events *events, const struct rs_copy *copy)
{
    uint32_t launch = copy->event == RS_NO_EVENT ? RS_NO_EVENT : events->launch[copy->event];

    return launch != RS_NO_EVENT && copy->paging != RS_PAGING_NONE &&
           (copy->paging == RS_PAGING_PAGEABLE || copy->target.place == RS_PLACE_HOST) &&
           rs_events_end_ns(events, copy->event) <= rs_events_end_ns(events, launch);
}

static void assign_roles(struct rs_threads *threads)
{
    const struct rs_rank *rank = threads->rank;
    const struct rs_events *events = &rank->events;

    for (size_t i = 0; i < rank->waits.count; i++)
        if (rank->waits.items[i].awaits <= RS_AWAITS_DEVICE_PERHAPS)
            threads->roles[rank->waits.items[i].event] |=
                rank->waits.items[i].awaits == RS_AWAITS_DEVICE ? RS_ROLE_WAITS : RS_ROLE_MAY_WAIT;
    for (size_t i = 0; i < rank->copies.count; i++)
        if (holds_its_caller(events, &rank->copies.items[i]))
            threads->roles[events->launch[rank->copies.items[i].event]] |= RS_ROLE_MAY_WAIT;
    for (size_t i = 0; i < rank->comms.count; i++) {
        const struct rs_comm *comm = &rank->comms.items[i];

        if (comm->op == RS_OP_SEND && comm->event != RS_NO_EVENT &&
            events->kind[comm->event] == RS_KIND_COMM_ANNOTATION)
            threads->roles[comm->event] |= RS_ROLE_SAYS_NOTHING;
    }
}

static void link_work(struct rs_threads *threads, uint32_t work, uint32_t asker)
{
    threads->parent[work] = asker;
    if (asker != RS_NO_EVENT) {
        threads->roles[asker] |= RS_ROLE_LAUNCHES;
        threads->by_track[threads->rank->events.track[asker]].launches = true;
    }
}

/* Of events that begin together the longer is outside; then annotations, operators and calls. */
static int64_t inwardness(const struct rs_events *events, uint32_t event)
{
    return -8 * rs_min(events->dur_ns[event], INT64_MAX / 16) - (events->kind[event] - RS_KIND_API);
}

static bool line_up(struct rs_threads *threads)
{
    const struct rs_rank *rank = threads->rank;
    const struct rs_events *events = &rank->events;
    rs_keys steps = {0};

    for (size_t i = 0; i < rank->steps.count; i++)
        RS_PUSH(&steps,
                (struct rs_key){rank->steps.items[i].start_ns, rank->steps.items[i].end_ns});
    rs_keys_sort(&steps);
    for (uint32_t i = 0; i < events->count; i++) {
        enum rs_kind kind = events->kind[i];

        link_work(threads, i, rs_kind_is_device_work(kind) ? events->launch[i] : RS_NO_EVENT);
        if (kind < RS_KIND_API || kind > RS_KIND_COMM_ANNOTATION ||
            threads->roles[i] & RS_ROLE_SAYS_NOTHING || rs_rank_device_of(rank, i) != RS_NONE)
            continue;

        int64_t end_ns = rs_events_end_ns(events, i);
        const struct rs_key *step = kind == RS_KIND_ANNOTATION
                                        ? rs_keys_last_up_to(&steps, events->start_ns[i], end_ns)
                                        : NULL;
        if (step && step->minor == end_ns)
            threads->main = events->track[i];
        else
            RS_PUSH(&threads->by_track[events->track[i]].events.keys,
                    (struct rs_key){events->start_ns[i], inwardness(events, i), i});
    }
    for (size_t i = 0; i < rank->askers.count; i++)
        link_work(threads, rank->askers.items[i].work, rank->askers.items[i].op);

    bool succeeded = !steps.failed;
    RS_VEC_FREE(&steps);
    return succeeded;
}

/* Times are rounded, so an event may end a little after the one around it. */
static bool holds(const struct rs_events *events, uint32_t outer, uint32_t inner)
{
    return events->start_ns[inner] + events->dur_ns[inner] / 2 <= rs_events_end_ns(events, outer);
}

/* Returns how well the thread would do as the main one. */
static struct rs_key nest(struct rs_threads *threads, struct rs_thread *thread)
{
    const struct rs_events *events = &threads->rank->events;
    struct rs_key merit = {0};
    uint32_t open = RS_NO_EVENT;

    rs_keys_sort(&thread->events.keys);
    for (size_t i = 0; i < thread->events.keys.count; i++) {
        uint32_t event = thread->events.keys.items[i].item;

        while (open != RS_NO_EVENT && !holds(events, open, event))
            open = threads->parent[open];
        threads->parent[event] = open;
        if (open != RS_NO_EVENT && threads->roles[open] & RS_ROLE_IS_IN_TASK) {
            threads->roles[event] |= RS_ROLE_IS_IN_TASK;
        } else if (!rs_threads_is_annotation(threads, event)) {
            threads->roles[event] |= RS_ROLE_IS_IN_TASK;
            RS_PUSH(&thread->tasks.keys, (struct rs_key){events->start_ns[event],
                                                         rs_events_end_ns(events, event), event});
            merit.minor += !rs_kind_is_comm(events->kind[event]);
        } else if (open == RS_NO_EVENT) {
            merit.major = rs_add(merit.major, events->dur_ns[event]);
        }
        open = event;
    }
    return merit;
}

/* Where the threads only communicate, as in a recording of MPI alone, the one that does so most. */
static uint32_t most_tasks(const struct rs_threads *threads)
{
    uint32_t best = RS_NO_TRACK;
    size_t most = 0;

    for (uint32_t track = 0; track < threads->rank->tracks.count; track++) {
        if (threads->by_track[track].tasks.keys.count > most) {
            most = threads->by_track[track].tasks.keys.count;
            best = track;
        }
    }
    return best;
}

bool rs_threads_make(const struct rs_rank *rank, struct rs_threads *threads)
{
    *threads = (struct rs_threads){
        .rank = rank,
        .by_track = calloc(rank->tracks.count + 1, sizeof *threads->by_track),
        .main = RS_NO_TRACK,
        .parent = calloc(rank->events.count + 1, sizeof *threads->parent),
        .roles = calloc(rank->events.count + 1, sizeof *threads->roles),
    };
    if (!threads->by_track || !threads->parent || !threads->roles)
        return false;
    assign_roles(threads);

    bool succeeded = line_up(threads);
    struct rs_key best = {0, 0, RS_NO_TRACK};
    for (uint32_t track = 0; track < rank->tracks.count; track++) {
        struct rs_thread *thread = &threads->by_track[track];
        struct rs_key merit = nest(threads, thread);

        if (merit.major != best.major ? merit.major > best.major : merit.minor > best.minor)
            best = (struct rs_key){merit.major, merit.minor, track};
        succeeded = succeeded && !thread->events.keys.failed && !thread->tasks.keys.failed;
    }
    if (threads->main == RS_NO_TRACK)
        threads->main = best.item == RS_NO_TRACK ? most_tasks(threads) : best.item;
    return succeeded;
}

void rs_threads_free(struct rs_threads *threads)
{
    for (size_t i = 0; threads->by_track && i < threads->rank->tracks.count; i++) {
        RS_VEC_FREE(&threads->by_track[i].events.keys);
        RS_VEC_FREE(&threads->by_track[i].tasks.keys);
    }
    free(threads->by_track);
    free(threads->parent);
    free(threads->roles);
}

/* The stretch between the starts of two keys, with the first one's event. */
static struct rs_moment between_starts(struct rs_series *series, int64_t time_ns)
{
    size_t count = rs_series_count(series, time_ns);
    const struct rs_key *keys = series->keys.items;

    return (struct rs_moment){count > 0 ? keys[count - 1].item : RS_NO_EVENT,
                              count > 0 ? keys[count - 1].major : RS_TIME_MIN_NS,
                              count < series->keys.count ? keys[count].major : INT64_MAX};
}

static struct rs_moment innermost(struct rs_threads *threads, struct rs_series *series,
                                  int64_t time_ns, int levels)
{
    struct rs_moment moment = between_starts(series, time_ns);

    for (; moment.event != RS_NO_EVENT && levels > 0; levels--) {
        int64_t end_ns = rs_events_end_ns(&threads->rank->events, moment.event);

        if (end_ns > time_ns) {
            moment.until_ns = rs_min(moment.until_ns, end_ns);
            return moment;
        }
        moment.since_ns = rs_max(moment.since_ns, end_ns);
        moment.event = threads->parent[moment.event];
    }
    moment.event = RS_NO_EVENT;
    return moment;
}

struct rs_moment rs_threads_at(struct rs_threads *threads, uint32_t track, int64_t time_ns)
{
    return innermost(threads, &threads->by_track[track].events, time_ns, RS_NESTING_MAX);
}

struct rs_moment rs_threads_task_at(struct rs_threads *threads, uint32_t track, int64_t time_ns)
{
    return innermost(threads, &threads->by_track[track].tasks, time_ns, 1);
}

uint32_t rs_threads_task_of(const struct rs_threads *threads, uint32_t event)
{
    for (int level = 0; event != RS_NO_EVENT && level < RS_NESTING_MAX; level++) {
        uint32_t parent = threads->parent[event];

        if (parent == RS_NO_EVENT || !(threads->roles[parent] & RS_ROLE_IS_IN_TASK))
            break;
        event = parent;
    }
    return event;
}

uint32_t rs_threads_annotation_of(struct rs_threads *threads, uint32_t event)
{
    const struct rs_events *events = &threads->rank->events;

    for (int level = 0; threads->parent[event] != RS_NO_EVENT; level++) {
        event = threads->parent[event];
        if (rs_threads_is_annotation(threads, event))
            return event;
        if (level == RS_NESTING_MAX)
            return RS_NO_EVENT;
    }
    if (threads->main == RS_NO_TRACK || events->track[event] == threads->main)
        return RS_NO_EVENT;

    uint32_t around = rs_threads_at(threads, threads->main, events->start_ns[event]).event;
    return around != RS_NO_EVENT && rs_threads_is_annotation(threads, around) &&
                   holds(events, around, event)
               ? around
               : RS_NO_EVENT;
}

bool rs_threads_communicates(const struct rs_threads *threads, uint32_t event)
{
    enum rs_kind kind = event == RS_NO_EVENT ? RS_KIND_OP : threads->rank->events.kind[event];

    return kind == RS_KIND_COMM_ANNOTATION ||
           (kind == RS_KIND_COMM_API && !(threads->roles[event] & RS_ROLE_LAUNCHES));
}

uint32_t rs_threads_operator_of(const struct rs_threads *threads, uint32_t work)
{
    const uint8_t *kinds = threads->rank->events.kind;
    uint32_t event = threads->parent[work], owner = work;

    for (int level = 0; event != RS_NO_EVENT && level < RS_NESTING_MAX;
         level++, event = threads->parent[event]) {
        if (kinds[event] == RS_KIND_OP)
            return kinds[owner] == RS_KIND_COMM_OP ? owner : event;
        if (kinds[event] == RS_KIND_COMM_OP || kinds[event] <= RS_KIND_COMM_API)
            owner =
                kinds[owner] == RS_KIND_COMM_OP && kinds[event] != RS_KIND_COMM_OP ? owner : event;
    }
    return owner;
}
