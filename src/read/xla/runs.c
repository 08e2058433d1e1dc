/* read/xla/runs.c: ties each run of a program on a CPU to the call that asked for it.
 *
 * A call for several devices states the id that the run's operations have. A call for one device
 * states none. Such a run is either done inside its call, or queued, and the queue keeps its order.
 */
#include "model/steps.h"
#include "read/xla/profile.h"

void rs_xla_note_run(struct rs_xla_profile *profile, const struct rs_xline *line,
                     const struct rs_xevent *event)
{
    struct rs_xla_run run = {rs_xstats_int(&event->stats, RS_XSTAT_RUN), event->start_ns, line->id,
                             rs_xstats_int(&event->stats, RS_XSTAT_DEVICE)};
    size_t count = profile->sightings.count;
    struct rs_xla_run last = count > 0 ? profile->sightings.items[count - 1] : run;

    if (count == 0 || last.id != run.id || last.thread != run.thread ||
        last.start_ns > run.start_ns)
        RS_PUSH(&profile->sightings, run);
}

static int compare_runs(const void *left, const void *right)
{
    const struct rs_xla_run *a = left, *b = right;

    return a->id != b->id ? rs_compare(a->id, b->id) : rs_compare(a->start_ns, b->start_ns);
}

struct queue {
    rs_keys calls; /* (0, start, event) */
    rs_keys runs;  /* (start, 0, sighting) */
    bool has_several_devices;
};

/* Ties the runs that were done inside their calls, and takes those calls out. */
static void list_runs(struct rs_xla_profile *profile, struct queue *queue, rs_keys *tied)
{
    const struct rs_xla_run *runs = profile->sightings.items;
    rs_keys *calls = &profile->calls_without_id;

    for (uint32_t i = 0; i < profile->sightings.count; i++) {
        if ((i > 0 && runs[i].id == runs[i - 1].id) ||
            rs_keys_last_up_to(&profile->runs.calls, runs[i].id, INT64_MAX))
            continue;

        const struct rs_key *call = rs_keys_last_up_to(calls, runs[i].thread, runs[i].start_ns);
        if (call && call->item != RS_NO_EVENT &&
            runs[i].start_ns < rs_events_end_ns(&profile->whole->events, call->item)) {
            rs_correlations_add(tied, runs[i].id, call->minor, call->item);
            calls->items[call - calls->items].item = RS_NO_EVENT;
        } else if (RS_PUSH(&queue->runs, (struct rs_key){runs[i].start_ns, 0, i})) {
            queue->has_several_devices |= runs[i].device != runs[queue->runs.items[0].item].device;
        }
    }
    for (size_t i = 0; i < calls->count; i++)
        if (calls->items[i].item != RS_NO_EVENT)
            RS_PUSH(&queue->calls, (struct rs_key){0, calls->items[i].minor, calls->items[i].item});
    rs_keys_sort(&queue->calls);
    rs_keys_sort(&queue->runs);
}

/* How many runs were queued before the capture: the fewest with which none precedes its call. */
static size_t count_backlog(const struct queue *queue)
{
    size_t backlog = 0;

    for (size_t i = 0; i < queue->runs.count; i++) {
        size_t called = rs_keys_count_up_to(&queue->calls, 0, queue->runs.items[i].major);

        if (i + 1 > called + backlog)
            backlog = i + 1 - called;
    }
    return backlog;
}

static void tie_in_order(struct rs_xla_profile *profile, const struct queue *queue, rs_keys *tied)
{
    size_t backlog = count_backlog(queue);

    for (size_t i = backlog; i < queue->runs.count; i++) {
        const struct rs_xla_run *run = &profile->sightings.items[queue->runs.items[i].item];
        const struct rs_key *call = &queue->calls.items[i - backlog];
        const struct rs_key *latest = rs_keys_last_up_to(&queue->calls, 0, run->start_ns);

        rs_correlations_add(tied, run->id, call->minor, call->item);
        /* Each device has a queue of its own, and a call does not say which it joins. */
        profile->steps_are_doubtful |=
            queue->has_several_devices && latest &&
            rs_step_at(profile->whole, call->minor) != rs_step_at(profile->whole, latest->minor);
    }
}

void rs_xla_link_runs(struct rs_xla_profile *profile)
{
    struct queue queue = {0};
    rs_keys tied = {0};

    RS_VEC_SORT(&profile->sightings, compare_runs);
    rs_keys_sort(&profile->calls_without_id);
    rs_keys_sort(&profile->runs.calls);
    rs_steps_sort(profile->whole);
    list_runs(profile, &queue, &tied);
    tie_in_order(profile, &queue, &tied);
    for (size_t i = 0; i < tied.count; i++)
        RS_PUSH(&profile->runs.calls, tied.items[i]);
    rs_correlations_link(&profile->runs, profile->whole);
    profile->whole->failed |= queue.calls.failed || queue.runs.failed || tied.failed ||
                              profile->sightings.failed || profile->calls_without_id.failed;
    RS_VEC_FREE(&queue.calls);
    RS_VEC_FREE(&queue.runs);
    RS_VEC_FREE(&tied);
}
