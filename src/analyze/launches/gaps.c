/* analyze/launches/gaps.c: sweeps over a device's work, for its gaps, delays and queue. */
#include "analyze/launches/gaps.h"

#include "base/statistics.h"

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
    int64_t backlog_ns; /* until then the device may have worked for an earlier step */
    int32_t backlog_step;
    struct lane device, *by_track;
    rs_keys launches; /* (when it was queued, its call, event) */
    RS_VEC(double) delays;
};

/* As in the breakdown, the time between two captures and that of steps not chosen is no gap. */
static bool resumes(const struct rs_rank *rank, struct lane *lane, uint32_t event)
{
    int32_t step = rank->steps_are_chosen ? rank->events.step[event] : RS_NO_STEP;
    bool does = lane->queue.work == 0 || step - 1 > lane->latest_step;

    for (; lane->next_capture < rank->captures.count &&
           rank->captures.items[lane->next_capture].start_ns <= rank->events.start_ns[event];
         lane->next_capture++)
        does = true;
    if (lane->queue.work == 0 || step > lane->latest_step)
        lane->latest_step = step;
    return does;
}

static int64_t backlog_ns(struct sweep *sweep, int32_t step)
{
    const struct rs_rank *rank = sweep->rank;

    if (step != sweep->backlog_step) {
        sweep->backlog_step = step;
        sweep->backlog_ns = RS_UNKNOWN;
        for (size_t i = 0; i < rank->backlogs.count; i++)
            if (rank->backlogs.items[i].step != RS_NO_STEP && rank->backlogs.items[i].step < step)
                sweep->backlog_ns = rs_max(sweep->backlog_ns, rank->backlogs.items[i].end_ns);
    }
    return sweep->backlog_ns;
}

static enum rs_cause cause_of(struct sweep *sweep, const struct rs_gap *gap, bool may_be_the_call)
{
    const struct rs_events *events = &sweep->rank->events;
    uint32_t launch = events->launch[gap->after];
    int64_t length_ns = gap->end_ns - gap->start_ns;

    if (launch == RS_NO_EVENT || gap->start_ns < backlog_ns(sweep, events->step[gap->after]))
        return RS_CAUSE_UNKNOWN;
    if (events->start_ns[launch] > gap->start_ns)
        return RS_CAUSE_HOST_LATE;
    if (length_ns < sweep->short_gap_ns)
        return RS_CAUSE_SHORT_GAP;
    return may_be_the_call && rs_events_end_ns(events, launch) > gap->start_ns + length_ns / 2
               ? RS_CAUSE_SLOW_CALL
               : RS_CAUSE_STREAM_WAIT;
}

/* Returns the gap that the event ends, which may be empty. */
static struct rs_gap advance(struct sweep *sweep, struct lane *lane, uint32_t event,
                             bool may_be_the_call)
{
    const struct rs_events *events = &sweep->rank->events;
    int64_t start_ns = events->start_ns[event], end_ns = rs_events_end_ns(events, event);
    struct rs_gap gap = {start_ns, start_ns, lane->last, event, RS_CAUSE_UNKNOWN};

    if (resumes(sweep->rank, lane, event))
        lane->end_ns = lane->queue.work == 0 ? start_ns : rs_max(lane->end_ns, start_ns);
    if (start_ns > lane->end_ns) {
        gap.start_ns = lane->end_ns;
        gap.cause = cause_of(sweep, &gap, may_be_the_call);
        lane->queue.idle_ns[gap.cause] += start_ns - gap.start_ns;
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

bool rs_gaps_find(const struct rs_rank *rank, const struct rs_key *work, size_t count,
                  int64_t short_gap_ns, struct rs_device_gaps *found)
{
    const struct rs_events *events = &rank->events;
    struct sweep sweep = {rank, short_gap_ns, RS_UNKNOWN, RS_NO_STEP,
                          .by_track = calloc(rank->tracks.count, sizeof *sweep.by_track)};

    *found = (struct rs_device_gaps){0};
    if (!sweep.by_track)
        return false;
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

    bool failed =
        sweep.launches.failed || sweep.delays.failed || found->gaps.failed || found->streams.failed;
    free(sweep.by_track);
    RS_VEC_FREE(&sweep.launches);
    RS_VEC_FREE(&sweep.delays);
    return !failed;
}

void rs_gaps_free(struct rs_device_gaps *found)
{
    RS_VEC_FREE(&found->streams);
    RS_VEC_FREE(&found->gaps);
}
