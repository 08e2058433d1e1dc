/* read/rocm/rows.c: what one row means, by the format of its header. */
#include "read/rocm/rows.h"

enum {
    QUOTED_MAX = 40
};

#define QUOTED(bytes) (int)((bytes).size < QUOTED_MAX ? (bytes).size : QUOTED_MAX), (bytes).data

static struct rs_bytes field(const struct rs_rocm_rows *rows, enum rs_rocm_column column)
{
    size_t position = (size_t)rows->layout.position[column];

    return position < rows->field_count ? rows->fields[position] : rs_bytes_of("");
}

/* The usual spelling, digits alone; else unknown. */
static inline int64_t plain_number(const struct rs_rocm_rows *rows, struct rs_bytes text)
{
    enum {
        SAFE_DIGITS = 18
    };
    uint64_t value = 0;

    return rows->is_padded && text.size > 0 && text.size <= SAFE_DIGITS &&
                   rs_take_padded_digits(text.data, &value) == rs_bytes_end(text)
               ? (int64_t)value
               : RS_UNKNOWN;
}

static int64_t any_number(const struct rs_rocm_rows *rows, struct rs_bytes text)
{
    if (rs_field_is_rounded(text))
        return RS_UNKNOWN;

    struct rs_amount amount = rs_amount_from_field(text, rows->separator, 0);
    /* Times that were averaged over passes have fractions. */
    if (amount.exact != RS_UNKNOWN || isnan(amount.real))
        return amount.exact;

    int64_t rounded = rs_parse_decimal(text, 0);
    return rounded == RS_UNKNOWN && fabs(amount.real) < 0x1p53 ? llround(amount.real) : rounded;
}

static inline int64_t number(const struct rs_rocm_rows *rows, enum rs_rocm_column column)
{
    struct rs_bytes text = field(rows, column);
    int64_t plain = plain_number(rows, text);

    return plain != RS_UNKNOWN || text.size == 0 ? plain : any_number(rows, text);
}

static uint32_t intern(const struct rs_rocm_rows *rows, enum rs_rocm_column column)
{
    struct rs_bytes text = field(rows, column);

    /* rocprof v1's database keeps the quotes of its CSV. */
    if (text.size >= 2 && text.data[0] == '"' && rs_bytes_ends(text, "\""))
        text = (struct rs_bytes){text.data + 1, text.size - 2};
    return rs_rank_intern(rows->process->part, text);
}

static int32_t small(int64_t value)
{
    return value >= 0 && value <= INT32_MAX ? (int32_t)value : RS_NONE;
}

/* 4 and "Agent 4" are logical nodes unless only a physical one fits; "GPU 0" counts the GPUs. */
static int32_t device_in(const struct rs_rocm_rows *rows, enum rs_rocm_column column,
                         const struct rs_rocm_agent **found)
{
    const struct rs_rocm_process *process = rows->process;
    struct rs_bytes text = field(rows, column), digits = text;

    while (digits.size > 0 && !rs_is_digit(*digits.data))
        digits = rs_bytes_between(digits.data + 1, rs_bytes_end(digits));

    int64_t id = rs_take_int(&digits), gpus = 0;
    bool counts_gpus = rs_bytes_starts(text, "GPU");

    *found = NULL;
    for (size_t i = 0; i < process->agents.count; i++) {
        const struct rs_rocm_agent *agent = &process->agents.items[i];

        if (agent->is_cpu)
            continue;
        if (counts_gpus ? gpus++ == id : agent->number == id) {
            *found = agent;
            break;
        }
        if (!counts_gpus && agent->node == id)
            *found = agent;
    }
    return *found ? (*found)->number : small(id);
}

static struct rs_rocm_span span_of(const struct rs_rocm_rows *rows, enum rs_rocm_column name)
{
    struct rs_rocm_span span = {intern(rows, name), number(rows, RS_ROCM_START),
                                number(rows, RS_ROCM_END), RS_NONE,
                                .correlation = number(rows, RS_ROCM_CORRELATION)};

    if (rows->layout.position[RS_ROCM_START] >= 0 &&
        (span.start_ns == RS_UNKNOWN || span.end_ns == RS_UNKNOWN)) {
        struct rs_bytes text =
            field(rows, span.start_ns == RS_UNKNOWN ? RS_ROCM_START : RS_ROCM_END);

        rs_rocm_fault(rows->process, &rows->process->ruined_times, "'%.*s' %s", QUOTED(text),
                      rs_field_is_rounded(text) ? "was rounded, as a spreadsheet does on saving"
                                                : "is no time");
    }
    return span;
}

static struct rs_amount amount_of(struct rs_rocm_rows *rows, struct rs_bytes text)
{
    struct rs_rocm_process *process = rows->process;
    struct rs_amount amount = rs_amount_from_field(text, rows->separator, 0);

    if (isnan(amount.real) && !rs_field_is_blank(text)) {
        rs_rocm_fault(process, &process->bad_values, "'%.*s' %s", QUOTED(text),
                      rs_field_is_ambiguous(text, rows->separator)
                          ? "may have a thousands point; save the file without digit grouping"
                          : "is no number");
    } else if (rs_field_is_rounded(text)) {
        rs_rocm_fault(process, &process->rounded_values, "%.*s", QUOTED(text));
        amount.exact = RS_UNKNOWN;
    }
    return amount;
}

/* Each dispatch lists its counters in the same order, so the last successor is a good guess. */
static uint32_t counter_named(struct rs_rocm_rows *rows, struct rs_bytes name)
{
    struct rs_counter_feed *feed = &rows->process->feed;
    uint32_t last = rows->last_counter;
    uint32_t counter = last < rows->successors.count ? rows->successors.items[last] : UINT32_MAX;

    if (counter >= feed->counters.count ||
        !rs_bytes_equal(name,
                        rs_strings_get(&feed->part->strings, feed->counters.items[counter].name))) {
        counter = rs_feed_counter(feed, name, rs_bytes_of(""), false);
        while (rows->successors.count < feed->counters.count &&
               RS_PUSH(&rows->successors, UINT32_MAX))
            continue;
        if (last < rows->successors.count)
            rows->successors.items[last] = counter;
    }
    rows->last_counter = counter;
    return counter;
}

void rs_rocm_rows_take_value(struct rs_rocm_rows *rows, struct rs_bytes name, struct rs_bytes value)
{
    struct rs_rocm_process *process = rows->process;

    rows->are_single &= ++rows->open_rows == 1;
    if (name.size == 0) {
        rs_rocm_fault(process, &process->skipped, "it has no Counter_Name");
        return;
    }
    process->part->facets |= RS_FACET_COUNTERS;
    if (!rs_rank_needs(process->part, RS_FACET_COUNTERS))
        return;

    uint32_t counter = counter_named(rows, name);
    rs_rocm_add_value(process, rows->dispatch.kernel, counter,
                      rs_rocm_is_new(process, &rows->dispatch, rows->pid, counter),
                      amount_of(rows, value));
}

static void close_dispatch(struct rs_rocm_rows *rows)
{
    if (rows->is_open)
        rs_feed_dispatch(&rows->process->feed, &rows->dispatch);
    rows->is_open = false;
    rows->are_single = rows->open_rows == 1;
    rows->open_rows = 0;
}

/* A long file repeats a dispatch for each counter, and again for each pass that it joins. */
static void take_long_row(struct rs_rocm_rows *rows, const struct rs_rocm_span *span,
                          const struct rs_dispatch *dispatch)
{
    int64_t pid = number(rows, RS_ROCM_PID);

    if (!rows->is_open || rows->dispatch.id != dispatch->id || rows->pid != pid ||
        rows->dispatch.kernel != dispatch->kernel || rows->dispatch.device != dispatch->device ||
        rows->start_ns != span->start_ns) {
        close_dispatch(rows);
        rows->is_open = true;
        rows->dispatch = *dispatch;
        rows->pid = pid;
        rows->start_ns = span->start_ns;
        if (rs_rocm_is_new(rows->process, dispatch, pid, RS_NONE))
            rs_rocm_add_kernel(rows->process, *span);
    }
    rs_rocm_rows_take_value(rows, field(rows, RS_ROCM_COUNTER_NAME),
                            field(rows, RS_ROCM_COUNTER_VALUE));
}

static void take_wide_values(struct rs_rocm_rows *rows, const struct rs_dispatch *dispatch)
{
    for (size_t i = 0; i < rows->counters.count && i < rows->field_count; i++)
        if (rows->counters.items[i] != UINT32_MAX)
            rs_rocm_add_value(rows->process, dispatch->kernel, rows->counters.items[i], true,
                              amount_of(rows, rows->fields[i]));
    rs_feed_dispatch(&rows->process->feed, dispatch);
}

static void read_sizes(const struct rs_rocm_rows *rows, enum rs_rocm_column first, int64_t sizes[3])
{
    for (unsigned axis = 0; axis < 3; axis++)
        sizes[axis] =
            axis > 0 && rows->layout.position[first + axis] < 0 ? 1 : number(rows, first + axis);
}

static void take_dispatch(struct rs_rocm_rows *rows)
{
    struct rs_rocm_process *process = rows->process;
    struct rs_rocm_span span = span_of(rows, RS_ROCM_KERNEL);
    const struct rs_rocm_agent *agent;
    int64_t stream = number(rows, RS_ROCM_STREAM), grid[3], group[3];

    if (!span.name) {
        rs_rocm_fault(process, &process->skipped, "it has no kernel name");
        return;
    }
    span.device = device_in(rows, RS_ROCM_AGENT, &agent);
    span.lane = rs_rocm_lane(stream, number(rows, RS_ROCM_QUEUE));
    if (rows->layout.format != RS_ROCM_LONG_COUNTERS)
        rs_rocm_add_kernel(process, span);
    if (rows->layout.format == RS_ROCM_DISPATCHES)
        return;
    read_sizes(rows, RS_ROCM_GRID, grid);
    read_sizes(rows, RS_ROCM_GROUP, group);

    struct rs_dispatch dispatch =
        rs_rocm_dispatch(process, &span, number(rows, RS_ROCM_DISPATCH), agent, grid, group,
                         number(rows, RS_ROCM_WAVE_SIZE));
    if (rows->layout.format == RS_ROCM_LONG_COUNTERS)
        take_long_row(rows, &span, &dispatch);
    else if (rs_rank_needs(process->part, RS_FACET_COUNTERS))
        take_wide_values(rows, &dispatch);
}

static void take_copy(struct rs_rocm_rows *rows)
{
    bool has_direction = rows->layout.position[RS_ROCM_DIRECTION] >= 0;
    struct rs_rocm_span span = span_of(rows, has_direction ? RS_ROCM_DIRECTION : RS_ROCM_NAME);
    const struct rs_rocm_agent *agent;

    span.device = device_in(rows, RS_ROCM_AGENT, &agent);
    span.lane = number(rows, RS_ROCM_STREAM);

    int32_t source = device_in(rows, RS_ROCM_SOURCE, &agent);
    rs_rocm_add_copy(rows->process, span, source, device_in(rows, RS_ROCM_TARGET, &agent),
                     number(rows, RS_ROCM_BYTES));
}

static void take_call(struct rs_rocm_rows *rows)
{
    struct rs_rocm_span span = span_of(rows, RS_ROCM_NAME);
    struct rs_bytes domain = field(rows, RS_ROCM_DOMAIN);

    span.lane = number(rows, RS_ROCM_TID);
    rs_rocm_add_call(rows->process, domain.size > 0 ? rs_rocm_fact_of(domain) : rows->fact, span);
}

static void take_total(struct rs_rocm_rows *rows)
{
    struct rs_rocm_process *process = rows->process;
    struct rs_total total = {.name = intern(rows, RS_ROCM_NAME),
                             .calls = number(rows, RS_ROCM_CALLS),
                             .total_ns = number(rows, RS_ROCM_TOTAL),
                             .min_ns = number(rows, RS_ROCM_SHORTEST),
                             .max_ns = number(rows, RS_ROCM_LONGEST),
                             .errors = RS_UNKNOWN,
                             .bytes = RS_UNKNOWN};

    if (total.calls < 0 || !total.name) {
        rs_rocm_fault(process, &process->skipped, "it has no name or no number of calls");
        return;
    }
    if (total.total_ns < 0) {
        total.total_ns = RS_UNKNOWN;
        rs_rocm_fault(process, &process->ruined_times, "'%.*s' is no exact time",
                      QUOTED(field(rows, RS_ROCM_TOTAL)));
    }
    rs_rocm_add_total(process, rows->fact, total);
}

static void take_agent(struct rs_rocm_rows *rows)
{
    struct rs_rocm_process *process = rows->process;
    int64_t node = number(rows, RS_ROCM_NODE), logical = number(rows, RS_ROCM_LOGICAL_NODE);
    struct rs_rocm_agent agent = {
        .handle = logical != RS_UNKNOWN ? logical : node,
        .node = node,
        .is_cpu = rs_bytes_is_nocase(field(rows, RS_ROCM_AGENT_TYPE), "CPU"),
        .wave_size = number(rows, RS_ROCM_WAVE_SIZE),
        .compute_units = number(rows, RS_ROCM_COMPUTE_UNITS),
    };

    agent.number = small(agent.handle);
    if (rows->layout.format == RS_ROCM_AGENTS) {
        agent.architecture = intern(rows, RS_ROCM_NAME);
        rs_rocm_add_agent(process, agent);
    } else {
        agent.architecture = intern(rows, RS_ROCM_ARCHITECTURE);
        process->any_agent = agent;
        process->part->host = intern(rows, RS_ROCM_HOST);
    }
}

void rs_rocm_rows_take(struct rs_rocm_rows *rows, const struct rs_bytes *fields, size_t count)
{
    rows->fields = fields;
    rows->field_count = count;
    if (rows->process->part->pid == RS_UNKNOWN)
        rows->process->part->pid = number(rows, RS_ROCM_PID);
    switch (rows->layout.format) {
    case RS_ROCM_SYSINFO:
    case RS_ROCM_AGENTS:
        take_agent(rows);
        break;
    case RS_ROCM_COPY_ROWS:
        take_copy(rows);
        break;
    case RS_ROCM_CALL_ROWS:
        take_call(rows);
        break;
    case RS_ROCM_STATS:
        take_total(rows);
        break;
    default:
        take_dispatch(rows);
    }
}

void rs_rocm_rows_start(struct rs_rocm_rows *rows, const struct rs_bytes *header, size_t count)
{
    close_dispatch(rows);
    rows->layout = rs_rocm_layout_of(header, count);
    rows->counters.count = 0;
    for (size_t i = 0; i < count && rows->layout.format == RS_ROCM_WIDE_COUNTERS; i++)
        RS_PUSH(&rows->counters,
                rs_rocm_is_counter(header, i)
                    ? rs_feed_counter(&rows->process->feed, header[i], rs_bytes_of(""), false)
                    : UINT32_MAX);
}

void rs_rocm_rows_end(struct rs_rocm_rows *rows)
{
    close_dispatch(rows);
    rows->process->part->failed |= rows->counters.failed;
    RS_VEC_FREE(&rows->counters);
    RS_VEC_FREE(&rows->successors);
}
