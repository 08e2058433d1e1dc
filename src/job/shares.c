/* job/shares.c: turns a rank's events into times, as unions of intervals. */
#include "job/shares.h"

#include "base/intervals.h"
#include "base/sort.h"
#include "job/blind_spots.h"
#include "job/receives.h"
#include "model/steps.h"

struct sweep_input {
    const struct rs_rank *rank;
    const uint8_t *receives; /* from rs_find_receives */
    bool per_step, on_host, knows_compute, knows_copies;
};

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

static void sweep_over(struct sweep *sweep, const struct sweep_input *input, uint32_t event)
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

/* Memory plus idle; unknown if either is. */
static int64_t free_time_ns(const struct rs_step_total *total)
{
    return total->memory_ns == RS_UNKNOWN || total->idle_ns == RS_UNKNOWN
               ? RS_UNKNOWN
               : rs_add(total->memory_ns, total->idle_ns);
}

static struct rs_step_total totals_of(const struct sweep *sweep, const struct sweep_input *input)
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
    total.free_ns = free_time_ns(&total);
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

/* Measures the row that starts at `*next` in the sorted `order`, and moves `*next` past it. Steps
 * of one number in different captures are different rows. */
static struct rs_share sweep_row(const struct sweep_input *input, const rs_keys *order,
                                 size_t *next)
{
    size_t first = *next;
    const struct rs_rank *rank = input->rank;
    int64_t key = order->items[first].major;
    struct sweep sweep = empty_sweep(order->items[first].minor);
    int32_t capture = rs_capture_at(rank, sweep.first_ns);
    size_t i = first, next_capture = (size_t)capture + 1;
    int32_t latest_step = RS_NO_STEP;

    for (; i < order->count && order->items[i].major == key; i++) {
        int64_t start_ns = order->items[i].minor;
        int32_t step =
            rank->steps_are_chosen ? rank->events.step[order->items[i].item] : RS_NO_STEP;
        bool follows_gap = step - 1 > latest_step;

        if (input->per_step && next_capture < rank->captures.count &&
            rank->captures.items[next_capture].start_ns <= start_ns)
            break;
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
    return (struct rs_share){total, input->per_step ? capture : RS_NONE};
}

static bool is_measured(const struct sweep_input *input, enum rs_kind kind)
{
    return input->on_host ? kind >= RS_KIND_API && kind <= RS_KIND_COMM_ANNOTATION
                          : rs_kind_is_device_work(kind);
}

static void line_up(const struct sweep_input *input, uint32_t event, rs_keys *order)
{
    const struct rs_events *events = &input->rank->events;

    /* A copy too short for the timer still shows that its device was in use. */
    if (is_measured(input, events->kind[event]) && (events->dur_ns[event] > 0 || !input->on_host))
        RS_PUSH(order, (struct rs_key){row_key(rs_rank_device_of(input->rank, event),
                                               input->per_step ? events->step[event] : RS_NO_STEP),
                                       events->start_ns[event], event});
}

static struct rs_shares measure_events(const struct rs_rank *rank, bool per_step, int64_t model)
{
    const struct rs_events *events = &rank->events;
    struct rs_arena arena = {0};
    struct sweep_input input = {rank, rs_find_receives(rank, &arena), per_step,
                                !rs_rank_has_device_work(rank)};
    rs_keys order = {0};

    input.knows_compute = input.on_host ? memchr(events->kind, RS_KIND_OP, events->count) != NULL
                                        : rs_rank_shows(rank, RS_KIND_KERNEL);
    input.knows_copies = input.on_host || !rs_rank_is_blind_to(rank, RS_KIND_COPY);
    for (uint32_t i = 0; model == RS_UNKNOWN && i < events->count; i++)
        line_up(&input, i, &order);
    for (size_t i = 0; i < rank->model_events.count; i++)
        if (rank->model_events.items[i].model == model &&
            rank->model_events.items[i].event != RS_NO_EVENT)
            line_up(&input, rank->model_events.items[i].event, &order);
    rs_keys_sort(&order);

    struct rs_shares shares = {
        .are_measured = true, input.on_host, input.knows_compute, input.knows_copies};
    shares.rows.failed = order.failed || arena.failed;
    for (size_t i = 0; i < order.count && !shares.rows.failed;)
        RS_PUSH(&shares.rows, sweep_row(&input, &order, &i));
    RS_VEC_FREE(&order);
    rs_arena_free(&arena);
    return shares;
}

static struct rs_shares copy_sums(const struct rs_rank *rank, bool per_step, int64_t model)
{
    struct rs_shares shares = {0};
    bool has_whole_steps = false, has_batches = rs_has_batches(rank);

    /* Rows of no model cover whole steps, and so the models that ran in them. */
    for (size_t i = 0; i < rank->step_totals.count; i++)
        has_whole_steps |= rs_step_total_model(&rank->step_totals.items[i]) == RS_UNKNOWN;
    for (size_t i = 0; i < rank->step_totals.count; i++) {
        struct rs_step_total total = rank->step_totals.items[i];

        if (rs_step_total_model(&total) != model && (has_whole_steps || model != RS_UNKNOWN))
            continue;
        total.step = per_step ? total.step : RS_NO_STEP;
        total.free_ns = total.is_summary ? total.free_ns : free_time_ns(&total);
        /* A summary counts none of a batch's waiting, so its stage would be the whole span. */
        total.stage_ns = has_batches ? RS_UNKNOWN : total.stage_ns;
        RS_PUSH(&shares.rows, (struct rs_share){total, RS_NONE});
    }
    return shares;
}

/* A summary says more than a list of collectives without the kernels between them. */
static bool events_say_more(const struct rs_rank *rank)
{
    if (rank->events.count == 0 || rank->step_totals.count == 0)
        return rank->events.count > 0;
    return rank->untraced_ns == 0 && rs_rank_shows(rank, RS_KIND_KERNEL) &&
           rs_rank_has_device_work(rank);
}

struct rs_shares rs_shares_measure(const struct rs_rank *rank, bool per_step, int64_t model)
{
    return (events_say_more(rank) ? measure_events : copy_sums)(rank, per_step, model);
}
