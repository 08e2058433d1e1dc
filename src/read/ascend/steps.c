/* read/ascend/steps.c: puts each event into the step that asked for it.
 *
 * torch_npu queues its work for another thread to launch, so a launch call may fall into the next
 * step. The operator that asked for the work is the better witness. */
#include "read/ascend/part.h"

/* `ranges` has (0, start, index) for each of `steps`. */
static const struct rs_step *range_at(const rs_keys *ranges, const struct rs_step *steps,
                                      int64_t time_ns)
{
    const struct rs_key *key = rs_keys_last_up_to(ranges, 0, time_ns);

    return key && time_ns <= steps[key->item].end_ns ? &steps[key->item] : NULL;
}

static void index_ranges(rs_keys *ranges, const struct rs_step *steps, size_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (steps[i].start_ns != RS_UNKNOWN)
            RS_PUSH(ranges, (struct rs_key){0, steps[i].start_ns, i});
    rs_keys_sort(ranges);
}

/* For each event, when the host asked for it, or unknown. */
static void find_times_asked(struct rs_ascend_part *part, int64_t *asked_ns)
{
    const struct rs_events *events = &part->rank->events;

    for (size_t i = 0; i < events->count; i++) {
        if (events->kind[i] > RS_KIND_DEVICE_MARK)
            asked_ns[i] = events->start_ns[i];
        else if (events->launch[i] != RS_NO_EVENT)
            asked_ns[i] = events->start_ns[events->launch[i]];
        else
            asked_ns[i] = RS_UNKNOWN;
    }
    rs_keys_sort(&part->operators);
    for (size_t i = 0; i < part->asked.count; i++) {
        struct rs_key work = part->asked.items[i];
        const struct rs_key *asker = rs_keys_last_up_to(&part->operators, work.major, INT64_MAX);

        if (asker)
            asked_ns[work.item] = asker->minor;
    }
}

static void assign(struct rs_rank *rank, const int64_t *asked_ns, struct rs_step *windows)
{
    struct rs_events *events = &rank->events;
    const struct rs_step *steps = rank->steps.items;
    rs_keys on_host = {0}, on_device = {0};

    index_ranges(&on_host, steps, rank->steps.count);
    for (size_t i = 0; i < rank->steps.count; i++)
        windows[i] = (struct rs_step){steps[i].number, RS_UNKNOWN, RS_UNKNOWN};
    for (size_t i = 0; i < events->count; i++) {
        const struct rs_step *step = range_at(&on_host, steps, asked_ns[i]);

        if (!step)
            continue;
        events->step[i] = step->number;
        if (rs_kind_is_device_work(events->kind[i])) {
            struct rs_step *window = &windows[step - steps];

            window->start_ns = rs_min(window->start_ns, events->start_ns[i]);
            window->end_ns = rs_max(window->end_ns, rs_events_end_ns(events, i));
        }
    }
    /* The tasks of a replayed graph have no launch: they go with the work around them. */
    index_ranges(&on_device, windows, rank->steps.count);
    for (size_t i = 0; i < events->count; i++) {
        if (asked_ns[i] != RS_UNKNOWN || events->step[i] != RS_NO_STEP)
            continue;

        const struct rs_step *step = range_at(&on_device, windows, events->start_ns[i]);
        if (!step)
            step = range_at(&on_host, steps, events->start_ns[i]);
        if (step)
            events->step[i] = step->number;
        rank->steps_by_device_time |= on_device.count == 0 && events->kind[i] == RS_KIND_KERNEL;
    }
    rank->failed |= on_host.failed || on_device.failed;
    RS_VEC_FREE(&on_host);
    RS_VEC_FREE(&on_device);
}

void rs_ascend_assign_steps(struct rs_ascend_part *part)
{
    struct rs_rank *rank = part->rank;

    rank->states_steps = true;
    if (!rank->events.step || rank->steps.count == 0)
        return;

    int64_t *asked_ns = malloc(rank->events.count * sizeof *asked_ns);
    struct rs_step *windows = calloc(rank->steps.count, sizeof *windows);
    if (asked_ns && windows) {
        find_times_asked(part, asked_ns);
        assign(rank, asked_ns, windows);
    } else {
        rank->failed = true;
    }
    free(asked_ns);
    free(windows);
}
