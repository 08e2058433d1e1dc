/* analyze/efficiency/spans.c: a device runs behind its host, so a step's time is not its mark's. */
#include "analyze/efficiency/spans.h"

#include "model/steps.h"

const struct rs_step *rs_step_of_work(const struct rs_rank *rank, uint32_t work)
{
    uint32_t launch = rank->events.launch[work];

    return rank->events.step[work] == RS_NO_STEP
               ? NULL
               : rs_step_at(rank, rank->events.start_ns[launch == RS_NO_EVENT ? work : launch]);
}

/* Work of no step, or of one that was not chosen, delays the step in whose span it ends, if it is
 * ahead of all that step's own work. */
static void add_backlog(const struct rs_rank *rank, const int64_t *first_work_ns, int64_t end_ns,
                        struct rs_step_span *spans)
{
    size_t low = 0, high = rank->steps.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (spans[middle].end_ns < end_ns)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < rank->steps.count && end_ns <= first_work_ns[low])
        spans[low].begin_ns = rs_max(spans[low].begin_ns, end_ns);
}

static void fill(const struct rs_operator_calls *calls, int64_t *first_work_ns,
                 struct rs_step_span *spans)
{
    const struct rs_rank *rank = calls->rank;
    const struct rs_events *events = &rank->events;

    for (size_t i = 0; i < rank->steps.count; i++) {
        spans[i] =
            (struct rs_step_span){rank->steps.items[i].start_ns, rank->steps.items[i].end_ns};
        first_work_ns[i] = RS_UNKNOWN;
    }
    for (size_t i = 0; i < calls->work.count; i++) {
        uint32_t work = calls->work.items[i].item;
        const struct rs_step *step = rs_step_of_work(rank, work);

        if (step) {
            ptrdiff_t at = step - rank->steps.items;

            spans[at].end_ns = rs_max(spans[at].end_ns, rs_events_end_ns(events, work));
            first_work_ns[at] = rs_min(first_work_ns[at], events->start_ns[work]);
        }
    }
    for (size_t i = 1; i < rank->steps.count; i++) {
        spans[i].begin_ns = rs_max(spans[i].begin_ns, spans[i - 1].end_ns);
        spans[i].end_ns = rs_max(spans[i].end_ns, spans[i].begin_ns);
    }
    for (size_t i = 0; i < calls->work.count; i++)
        if (events->step[calls->work.items[i].item] == RS_NO_STEP)
            add_backlog(rank, first_work_ns, rs_events_end_ns(events, calls->work.items[i].item),
                        spans);
    for (size_t i = 0; i < rank->backlogs.count; i++)
        add_backlog(rank, first_work_ns, rank->backlogs.items[i].end_ns, spans);
}

struct rs_step_span *rs_step_spans_find(const struct rs_operator_calls *calls)
{
    size_t count = calls->rank->steps.count + 1;
    struct rs_step_span *spans = calloc(count, sizeof *spans);
    int64_t *first_work_ns = calloc(count, sizeof *first_work_ns);

    if (spans && first_work_ns) {
        fill(calls, first_work_ns, spans);
    } else {
        free(spans);
        spans = NULL;
    }
    free(first_work_ns);
    return spans;
}

int64_t rs_step_spans_total_ns(const struct rs_rank *rank, const struct rs_step_span *spans)
{
    const struct rs_step *steps = rank->steps.items;
    int64_t total_ns = 0;

    for (size_t i = 0; rank->steps.count == 0 && i < rank->captures.count; i++)
        total_ns =
            rs_add(total_ns, rank->captures.items[i].end_ns - rank->captures.items[i].start_ns);
    for (size_t i = 0; i < rank->steps.count; i++) {
        bool follows =
            i > 0 && steps[i].number - 1 == steps[i - 1].number &&
            rs_capture_at(rank, steps[i].start_ns) == rs_capture_at(rank, steps[i - 1].start_ns);

        total_ns =
            rs_add(total_ns, spans[i].end_ns - (follows ? spans[i - 1].end_ns : spans[i].begin_ns));
    }
    return total_ns;
}
