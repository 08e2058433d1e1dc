/* analyze/breakdown_sweep.c: turns a rank's events into times, as unions of intervals. */
#include "analyze/breakdown_sweep.h"

#include "analyze/receives.h"
#include "base/intervals.h"

/* Unions of intervals, each growing as events come by in order of start. */
struct sweep {
    int64_t first_ns, last_ns;
    struct rs_cover compute, comm, compute_or_comm, busy;
    struct rs_cover compute_or_receive, compute_or_perhaps_receive;
};

static struct sweep empty_sweep(int64_t first_ns)
{
    return (struct sweep){first_ns,       first_ns,       RS_COVER_EMPTY, RS_COVER_EMPTY,
                          RS_COVER_EMPTY, RS_COVER_EMPTY, RS_COVER_EMPTY, RS_COVER_EMPTY};
}

static void sweep_over(struct sweep *sweep, const struct rs_sweep_input *input, uint32_t event)
{
    const struct rs_events *events = &input->rank->events;
    enum rs_kind kind = events->kind[event];
    int64_t start_ns = events->start_ns[event], end_ns = rs_events_end_ns(events, event);
    bool computes = kind == RS_KIND_KERNEL || kind == RS_KIND_OP;
    bool communicates = rs_kind_is_comm(kind);

    sweep->last_ns = rs_max(sweep->last_ns, end_ns);
    if (computes)
        rs_cover_add(&sweep->compute, start_ns, end_ns);
    if (communicates)
        rs_cover_add(&sweep->comm, start_ns, end_ns);
    if (computes || communicates)
        rs_cover_add(&sweep->compute_or_comm, start_ns, end_ns);
    if (computes || communicates || !input->on_host)
        rs_cover_add(&sweep->busy, start_ns, end_ns);
    if (computes || input->receives[event] == RS_RECEIVES_YES)
        rs_cover_add(&sweep->compute_or_receive, start_ns, end_ns);
    if (computes || input->receives[event] != RS_RECEIVES_NO)
        rs_cover_add(&sweep->compute_or_perhaps_receive, start_ns, end_ns);
}

int64_t rs_free_time_ns(const struct rs_step_total *total)
{
    return total->memory_ns == RS_UNKNOWN || total->idle_ns == RS_UNKNOWN
               ? RS_UNKNOWN
               : rs_add(total->memory_ns, total->idle_ns);
}

static struct rs_step_total totals_of(const struct sweep *sweep, const struct rs_sweep_input *input)
{
    struct rs_step_total total = {
        .span_ns = sweep->last_ns - sweep->first_ns,
        .compute_ns = sweep->compute.length_ns,
        .comm_ns = sweep->comm.length_ns,
        .exposed_comm_ns = sweep->compute_or_comm.length_ns - sweep->compute.length_ns,
        .memory_ns = sweep->busy.length_ns - sweep->compute_or_comm.length_ns,
    };
    /* A receive blocks only while nothing computes. */
    int64_t blocked_ns = sweep->compute_or_receive.length_ns - sweep->compute.length_ns;

    total.overlap_ns = total.comm_ns - total.exposed_comm_ns;
    total.idle_ns = total.span_ns - sweep->busy.length_ns;
    total.stage_ns = total.span_ns - blocked_ns;
    if (sweep->compute_or_perhaps_receive.length_ns != sweep->compute_or_receive.length_ns)
        total.stage_ns = RS_UNKNOWN;
    if (input->on_host && input->rank->computes_between_calls) {
        total.compute_ns += total.idle_ns;
        total.idle_ns = 0;
    } else if (!input->knows_compute) {
        total.compute_ns = total.overlap_ns = total.exposed_comm_ns = total.idle_ns = RS_UNKNOWN;
    }
    total.free_ns = rs_free_time_ns(&total);
    if (!input->knows_copies)
        total.memory_ns = total.idle_ns = RS_UNKNOWN;
    if (!input->on_host && !input->knows_compute)
        total.span_ns = total.stage_ns = RS_UNKNOWN;
    return total;
}

/* A row's device and step in one sortable number. */
static int64_t row_key(int32_t device, int32_t step)
{
    return device * ((int64_t)1 << 32) + step + 1;
}

struct rs_step_total rs_sweep_row(const struct rs_sweep_input *input, const rs_keys *order,
                                  size_t *next)
{
    size_t first = *next;
    const struct rs_rank *rank = input->rank;
    int64_t key = order->items[first].major;
    struct sweep sweep = empty_sweep(order->items[first].minor);
    size_t i = first, next_capture = 0;
    int32_t latest_step = RS_NO_STEP;

    for (; i < order->count && order->items[i].major == key; i++) {
        int64_t start_ns = order->items[i].minor;
        int32_t step =
            rank->steps_are_chosen ? rank->events.step[order->items[i].item] : RS_NO_STEP;
        bool follows_gap = step - 1 > latest_step;

        for (; next_capture < rank->captures.count &&
               rank->captures.items[next_capture].start_ns <= start_ns;
             next_capture++)
            follows_gap = true;
        /* The span leaves out the time between two captures, and that of steps not chosen. */
        if (follows_gap && start_ns > sweep.last_ns) {
            sweep.first_ns += start_ns - sweep.last_ns;
            sweep.last_ns = start_ns;
        }
        latest_step = step > latest_step ? step : latest_step;
        sweep_over(&sweep, input, order->items[i].item);
    }

    struct rs_step_total total = totals_of(&sweep, input);
    total.device = (int32_t)(key >> 32);
    total.step = (int32_t)((key & UINT32_MAX) - 1);
    *next = i;
    return total;
}

static bool is_measured(const struct rs_sweep_input *input, enum rs_kind kind)
{
    return input->on_host ? kind >= RS_KIND_API && kind <= RS_KIND_COMM_ANNOTATION
                          : rs_kind_is_device_work(kind);
}

void rs_sweep_line_up(const struct rs_sweep_input *input, uint32_t event, bool per_step,
                      rs_keys *order)
{
    const struct rs_events *events = &input->rank->events;

    if (is_measured(input, events->kind[event]))
        RS_PUSH(order, (struct rs_key){row_key(rs_rank_device_of(input->rank, event),
                                               per_step ? events->step[event] : RS_NO_STEP),
                                       events->start_ns[event], event});
}
