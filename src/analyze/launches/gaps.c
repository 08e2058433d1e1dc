/* analyze/launches/gaps.c: sweeps over a device's work, for its gaps, delays and queue. */
#include "analyze/launches/gaps.h"

#include "base/intervals.h"
#include "base/statistics.h"
#include "model/steps.h"

/* A device or a stream, while its work comes by in order of start. */
struct lane {
    struct rs_queue queue;
    int64_t end_ns;
    uint32_t last; /* the work that ends then */
    int32_t latest_step;
    size_t next_capture;
    int64_t entered, started; /* of its launched work, while the depth is measured */
};

struct sweep {
    const struct rs_rank *rank;
    int64_t short_gap_ns;
    rs_keys backlogs; /* (step, until when the device may have worked for it or an earlier one) */
    rs_intervals blocked; /* when a thread waits for a device */
    struct lane device, *by_track;
    rs_keys launches; /* (when it was queued, its call, event) */
    RS_VEC(double) delays;
};

/* As in the breakdown, the time between two captures and that of steps not chosen is no gap. */
static bool resumes(const struct rs_rank *rank, struct lane *lane, uint32_t event)
{
    int32_t step = rank->steps_are_chosen ? rank->events.step[event] : RS_NO_STEP;
    bool does = lane->queue.work == 0 || step - 1 > lane->latest_step;

    if (lane->next_capture < rank->captures.count &&
        rank->captures.items[lane->next_capture].start_ns <= rank->events.start_ns[event]) {
        lane->next_capture = (size_t)rs_capture_at(rank, rank->events.start_ns[event]) + 1;
        does = true;
    }
    if (lane->queue.work == 0 || step > lane->latest_step)
        lane->latest_step = step;
    return does;
}

static void prepare(struct sweep *sweep, const struct rs_threads *threads)
{
    const struct rs_rank *rank = sweep->rank;
    rs_keys waits = {0};

    for (size_t i = 0; i < rank->backlogs.count; i++)
        if (rank->backlogs.items[i].step != RS_NO_STEP)
            RS_PUSH(&sweep->backlogs,
                    (struct rs_key){rank->backlogs.items[i].step, rank->backlogs.items[i].end_ns});
    rs_keys_sort(&sweep->backlogs);
    for (size_t i = 1; i < sweep->backlogs.count; i++)
        sweep->backlogs.items[i].minor =
            rs_max(sweep->backlogs.items[i].minor, sweep->backlogs.items[i - 1].minor);
    for (size_t i = 0; i < rank->waits.count; i++) {
        uint32_t event = rank->waits.items[i].event;

        if (threads->roles[event] & RS_ROLE_WAITS &&
            threads->by_track[rank->events.track[event]].launches)
            RS_PUSH(&waits, (struct rs_key){rank->events.start_ns[event],
                                            rs_events_end_ns(&rank->events, event)});
    }
    rs_keys_sort(&waits);
    for (size_t i = 0; i < waits.count; i++)
        rs_intervals_add(&sweep->blocked, waits.items[i].major, waits.items[i].minor);
    sweep->blocked.failed |= waits.failed;
    RS_VEC_FREE(&waits);
}

/* A host that stays blocked for long while no work is recorded waits for work that the input lacks.
 */
static int64_t missing_ns(const struct sweep *sweep, int64_t start_ns, int64_t end_ns)
{
    int64_t blocked_ns = end_ns - start_ns < RS_PAUSE_NS
                             ? 0
                             : rs_intervals_within_ns(&sweep->blocked, start_ns, end_ns);

    return blocked_ns < RS_PAUSE_NS ? 0 : blocked_ns;
}

/* A gap is split at the launch of the work that ends it: only the time before that is the host's.
 */
static void split(struct sweep *sweep, struct rs_gap *gap, bool is_the_devices,
                  bool may_be_the_call, int64_t *parts_ns)
{
    const struct rs_events *events = &sweep->rank->events;
    uint32_t launch = events->launch[gap->after];
    size_t earlier = rs_keys_count_up_to(&sweep->backlogs, events->step[gap->after] - 1, INT64_MAX);
    int64_t length_ns = gap->end_ns - gap->start_ns;

    if (launch == RS_NO_EVENT ||
        (earlier > 0 && gap->start_ns < sweep->backlogs.items[earlier - 1].minor)) {
        parts_ns[RS_CAUSE_UNKNOWN] = length_ns;
        return;
    }

    int64_t launched_ns = rs_events_end_ns(events, launch);
    enum rs_cause cause = RS_CAUSE_HOST_LATE;
    if (events->start_ns[launch] > gap->start_ns) {
        gap->hosts_until_ns =
            gap->end_ns - launched_ns < sweep->short_gap_ns ? gap->end_ns : launched_ns;
    } else if (length_ns < sweep->short_gap_ns) {
        parts_ns[RS_CAUSE_SHORT_GAP] = length_ns;
        return;
    } else if (may_be_the_call && launched_ns > gap->start_ns + length_ns / 2) {
        cause = RS_CAUSE_SLOW_CALL;
        gap->hosts_until_ns = gap->end_ns;
    }

    int64_t before_ns = is_the_devices ? missing_ns(sweep, gap->start_ns, gap->hosts_until_ns) : 0;
    int64_t after_ns = is_the_devices ? missing_ns(sweep, gap->hosts_until_ns, gap->end_ns) : 0;
    parts_ns[cause] = gap->hosts_until_ns - gap->start_ns - before_ns;
    parts_ns[RS_CAUSE_STREAM_WAIT] = gap->end_ns - gap->hosts_until_ns - after_ns;
    parts_ns[RS_CAUSE_UNKNOWN] = before_ns + after_ns;
    gap->hosts_until_ns = before_ns > parts_ns[cause] ? gap->start_ns : gap->hosts_until_ns;
}

/* Returns the gap that the event ends, which may be empty. */
static struct rs_gap advance(struct sweep *sweep, struct lane *lane, uint32_t event,
                             bool may_be_the_call)
{
    const struct rs_events *events = &sweep->rank->events;
    int64_t start_ns = events->start_ns[event], end_ns = rs_events_end_ns(events, event);
    struct rs_gap gap = {start_ns, start_ns, start_ns, lane->last, event, RS_CAUSE_UNKNOWN};

    if (resumes(sweep->rank, lane, event))
        lane->end_ns = lane->queue.work == 0 ? start_ns : rs_max(lane->end_ns, start_ns);
    if (start_ns > lane->end_ns) {
        int64_t parts_ns[RS_CAUSES] = {0};

        gap.start_ns = gap.hosts_until_ns = lane->end_ns;
        split(sweep, &gap, lane == &sweep->device, may_be_the_call, parts_ns);
        for (enum rs_cause cause = 0; cause < RS_CAUSES; cause++) {
            lane->queue.idle_ns[cause] += parts_ns[cause];
            gap.cause = parts_ns[cause] > parts_ns[gap.cause] ? cause : gap.cause;
        }
    }
    if (end_ns >= lane->end_ns) {
        lane->queue.span_ns += end_ns - lane->end_ns;
        lane->end_ns = end_ns;
        lane->last = event;
    }
    lane->queue.work++;
    return gap;
}

static void count_launch(struct sweep *sweep, struct lane *stream, uint32_t event)
{
    const struct rs_events *events = &sweep->rank->events;
    uint32_t launch = events->launch[event];
    int64_t start_ns = events->start_ns[event];
    int64_t queued_ns = rs_min(events->start_ns[launch], start_ns);
    int64_t delay_ns = rs_max(0, start_ns - rs_events_end_ns(events, launch));
    struct rs_queue *queues[] = {&sweep->device.queue, &stream->queue};

    RS_PUSH(&sweep->launches, (struct rs_key){queued_ns, launch, event});
    RS_PUSH(&sweep->delays, (double)delay_ns);
    for (size_t i = 0; i < RS_COUNT(queues); i++) {
        queues[i]->launched++;
        queues[i]->delay_ns = rs_add(queues[i]->delay_ns, delay_ns);
        queues[i]->delay_max_ns = rs_max(queues[i]->delay_max_ns, delay_ns);
    }
}

static void enter(struct lane *lane, int64_t call_ns)
{
    int64_t depth = ++lane->entered - lane->started;

    lane->queue.depth_max = rs_max(lane->queue.depth_max, depth);
    lane->queue.depth_sum += depth;
    lane->queue.call_ns = rs_add(lane->queue.call_ns, call_ns);
}

static void measure_depth(struct sweep *sweep, const struct rs_key *work, size_t count)
{
    const struct rs_events *events = &sweep->rank->events;
    size_t next = 0;

    rs_keys_sort(&sweep->launches);
    for (size_t i = 0; i < sweep->launches.count; i++) {
        struct rs_key launch = sweep->launches.items[i];
        bool is_new = i == 0 || launch.minor != sweep->launches.items[i - 1].minor;

        for (; next < count && work[next].minor < launch.major; next++) {
            bool was_queued = events->launch[work[next].item] != RS_NO_EVENT;

            sweep->device.started += was_queued;
            sweep->by_track[events->track[work[next].item]].started += was_queued;
        }
        enter(&sweep->device, is_new ? events->dur_ns[launch.minor] : 0);
        enter(&sweep->by_track[events->track[launch.item]],
              is_new ? events->dur_ns[launch.minor] : 0);
    }
}

static int64_t delay_percentile(struct sweep *sweep, size_t percent)
{
    size_t count = sweep->delays.count;

    return count ? (int64_t)rs_select(sweep->delays.items, count, (count * percent + 99) / 100 - 1)
                 : RS_UNKNOWN;
}

bool rs_gaps_find(const struct rs_threads *threads, const struct rs_key *work, size_t count,
                  int64_t short_gap_ns, struct rs_device_gaps *found)
{
    const struct rs_rank *rank = threads->rank;
    const struct rs_events *events = &rank->events;
    struct sweep sweep = {rank, short_gap_ns,
                          .by_track = calloc(rank->tracks.count, sizeof *sweep.by_track)};

    *found = (struct rs_device_gaps){0};
    if (!sweep.by_track)
        return false;
    prepare(&sweep, threads);
    for (size_t i = 0; i < count; i++) {
        uint32_t event = work[i].item;
        struct lane *stream = &sweep.by_track[events->track[event]];
        struct rs_gap gap = advance(&sweep, &sweep.device, event, true);

        if (gap.end_ns > gap.start_ns)
            RS_PUSH(&found->gaps, gap);
        /* While other streams work, a long call may just be waiting for them. */
        advance(&sweep, stream, event, gap.cause == RS_CAUSE_SLOW_CALL);
        if (events->launch[event] != RS_NO_EVENT)
            count_launch(&sweep, stream, event);
    }
    measure_depth(&sweep, work, count);
    found->queue = sweep.device.queue;
    found->delay_p50_ns = delay_percentile(&sweep, 50);
    found->delay_p99_ns = delay_percentile(&sweep, 99);
    for (uint32_t track = 0; track < rank->tracks.count; track++)
        if (sweep.by_track[track].queue.work > 0)
            RS_PUSH(&found->streams, (struct rs_stream){track, sweep.by_track[track].queue});

    bool failed = sweep.backlogs.failed || sweep.blocked.failed || sweep.launches.failed ||
                  sweep.delays.failed || found->gaps.failed || found->streams.failed;
    free(sweep.by_track);
    RS_VEC_FREE(&sweep.backlogs);
    RS_VEC_FREE(&sweep.blocked);
    RS_VEC_FREE(&sweep.launches);
    RS_VEC_FREE(&sweep.delays);
    return !failed;
}

void rs_gaps_free(struct rs_device_gaps *found)
{
    RS_VEC_FREE(&found->streams);
    RS_VEC_FREE(&found->gaps);
}
