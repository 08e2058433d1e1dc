/* render/timeline/chrome.c: Chrome's JSON, with a process for each rank. It keeps to Kineto's keys,
 * so that our own reader takes it back. */
#include "base/json/write.h"
#include "render/timeline/encoder.h"

static void put_field(struct rs_output *out, const char *key, int64_t value)
{
    rs_put(out, key);
    rs_put_int(out, value);
}

static void put_microseconds(struct rs_output *out, const char *key, int64_t ns)
{
    put_field(out, key, ns / 1000);
    rs_put_bytes(out, (struct rs_bytes){(char[]){'.', (char)('0' + ns / 100 % 10),
                                                 (char)('0' + ns / 10 % 10), (char)('0' + ns % 10)},
                                        4});
}

static void open_event(struct rs_encoding *encoding, const char *phase, const char *name,
                       int64_t row)
{
    struct rs_output *out = encoding->out;

    rs_put(out, encoding->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
    encoding->has_events = true;
    rs_put(out, phase);
    rs_put(out, "\",\"name\":");
    rs_put_json_text(out, name);
    put_field(out, ",\"pid\":", encoding->view->rank->number);
    put_field(out, ",\"tid\":", row);
}

static void put_names(struct rs_encoding *encoding, bool of_rank, int64_t row, const char *name,
                      int64_t order)
{
    open_event(encoding, "M", of_rank ? "process_name" : "thread_name", row);
    rs_put(encoding->out, ",\"args\":{\"name\":");
    rs_put_json_text(encoding->out, name);
    rs_put(encoding->out, "}}");
    open_event(encoding, "M", of_rank ? "process_sort_index" : "thread_sort_index", row);
    put_field(encoding->out, ",\"args\":{\"sort_index\":", order);
    rs_put(encoding->out, "}}");
}

static void chrome_begin(struct rs_encoding *encoding)
{
    put_field(encoding->out,
              "{\"rankscopeTimeline\":1,\"displayTimeUnit\":\"ms\",\"baseTimeNanoseconds\":",
              encoding->origin_ns);
    rs_put(encoding->out, ",\"traceEvents\":[");
}

static void chrome_begin_rank(struct rs_encoding *encoding)
{
    const struct rs_rank *rank = encoding->view->rank;
    struct rs_output *out = encoding->out;

    put_names(encoding, true, 0, encoding->view->title, rank->number);
    open_event(encoding, "M", "rankscope_rank", 0);
    rs_put(out, ",\"args\":{\"host\":");
    rs_put_json_text(out, rs_rank_text(rank, rank->host));
    if (rank->pid != RS_UNKNOWN)
        put_field(out, ",\"pid\":", rank->pid);
    if (rank->world_size != RS_NONE)
        put_field(out, ",\"world_size\":", rank->world_size);
    put_field(out, ",\"computes_between_calls\":", rank->computes_between_calls);
    rs_put(out, ",\"later_captures_ns\":[");
    for (size_t i = 1; i < rank->captures.count; i++)
        put_field(out, i > 1 ? "," : "", rank->captures.items[i].start_ns - encoding->origin_ns);
    rs_put(out, "]}}");
}

static void chrome_add_row(struct rs_encoding *encoding, int64_t row, const char *name,
                           int64_t order, bool holds_samples)
{
    if (!holds_samples)
        put_names(encoding, false, row, name, order);
}

/* Arguments, each with the comma or the opening that it needs. */
struct arguments {
    struct rs_output *out;
    bool is_open;
};

static void put_key(struct arguments *arguments, const char *key)
{
    rs_put(arguments->out, arguments->is_open ? ",\"" : ",\"args\":{\"");
    rs_put(arguments->out, key);
    rs_put(arguments->out, "\":");
    arguments->is_open = true;
}

/* A negative value stands for none. */
static void put_int_argument(struct arguments *arguments, const char *key, int64_t value)
{
    if (value >= 0) {
        put_key(arguments, key);
        rs_put_int(arguments->out, value);
    }
}

static void put_text_argument(struct arguments *arguments, const char *key, const char *text)
{
    if (text) {
        put_key(arguments, key);
        rs_put_json_text(arguments->out, text);
    }
}

static void put_comm(struct arguments *arguments, const struct rs_rank *rank,
                     const struct rs_comm *comm, int64_t bytes)
{
    put_text_argument(arguments, "Collective name",
                      comm->op == RS_OP_UNKNOWN ? "unknown" : rs_op_name(comm->op));
    put_int_argument(arguments, "In msg nelems", bytes);
    put_text_argument(arguments, "dtype", bytes >= 0 ? "Byte" : NULL);
    put_text_argument(arguments, "Process Group Name", rs_rank_text(rank, comm->group));
    put_int_argument(arguments, "Group size", comm->group_size);
    put_int_argument(arguments, comm->op == RS_OP_RECV ? "Src Rank" : "Dst Rank", comm->peer);
}

static void put_arguments(struct rs_output *out, const struct rs_rank *rank,
                          const struct rs_slice *slice, int64_t correlation)
{
    const struct rs_events *events = &rank->events;
    int64_t bytes = events->bytes ? events->bytes[slice->event] : RS_UNKNOWN;
    struct arguments arguments = {out};

    put_int_argument(&arguments, "device", rs_rank_device_of(rank, slice->event));
    put_int_argument(&arguments, "correlation", correlation);
    if (slice->comm)
        put_comm(&arguments, rank, slice->comm, bytes);
    else
        put_int_argument(&arguments, "bytes", bytes);
    if (events->shapes) {
        put_text_argument(&arguments, "shapes", rs_rank_text(rank, events->shapes[slice->event]));
        put_text_argument(&arguments, "types", rs_rank_text(rank, events->types[slice->event]));
    }
    if (slice->phase) {
        put_int_argument(&arguments, "step", events->step[slice->event]);
        put_int_argument(&arguments, "microbatch", slice->phase->microbatch);
        put_int_argument(&arguments, "chunk", slice->phase->chunk);
    }
    rs_put(out, arguments.is_open ? "}}" : "}");
}

/* A flow binds to the slice around its time. A receive may begin before its send, so the arrow
 * ends in the receive's last nanosecond. */
static void put_flow(struct rs_encoding *encoding, const struct rs_slice *slice, struct rs_key flow)
{
    bool starts = flow.item == RS_FLOW_LAUNCHES || flow.item == RS_FLOW_SENDS;
    const char *name =
        flow.item == RS_FLOW_SENDS || flow.item == RS_FLOW_RECEIVES ? "message" : "launch";

    open_event(encoding, starts ? "s" : "f", name, slice->row);
    put_microseconds(encoding->out, ",\"ts\":",
                     flow.item == RS_FLOW_RECEIVES ? rs_max(slice->end_ns - 1, slice->start_ns)
                                                   : slice->start_ns);
    put_field(encoding->out, ",\"cat\":\"flow\",\"id\":", flow.minor);
    rs_put(encoding->out, starts ? "}" : ",\"bp\":\"e\"}");
}

static void chrome_begin_slice(struct rs_encoding *encoding, const struct rs_slice *slice)
{
    const struct rs_rank *rank = encoding->view->rank;
    enum rs_kind kind = rank->events.kind[slice->event];
    uint32_t launch = rank->events.launch ? rank->events.launch[slice->event] : RS_NO_EVENT;
    struct rs_output *out = encoding->out;

    /* A call's correlation id is its position plus one, since 0 would mean none. */
    if (kind == RS_KIND_API || kind == RS_KIND_COMM_API ||
        (slice->flow_count > 0 && slice->flows[0].item == RS_FLOW_LAUNCHES))
        launch = slice->event;
    open_event(encoding, kind == RS_KIND_INSTANT ? "i" : "X",
               rs_strings_get(&rank->strings, rank->events.name[slice->event]).data, slice->row);
    rs_put(out, ",\"cat\":\"");
    rs_put(out, rs_kind_category(kind));
    put_microseconds(out, "\",\"ts\":", slice->start_ns);
    if (kind != RS_KIND_INSTANT)
        put_microseconds(out, ",\"dur\":", slice->end_ns - slice->start_ns);
    put_arguments(out, rank, slice, launch == RS_NO_EVENT ? RS_NONE : (int64_t)launch + 1);
    for (size_t i = 0; i < slice->flow_count; i++)
        put_flow(encoding, slice, slice->flows[i]);
}

static void chrome_add_sample(struct rs_encoding *encoding, int64_t row, const char *name,
                              int64_t time_ns, double value)
{
    open_event(encoding, "C", name, row);
    put_microseconds(encoding->out, ",\"ts\":", time_ns);
    rs_put(encoding->out, ",\"args\":{\"value\":");
    rs_put_json_real(encoding->out, value);
    rs_put(encoding->out, "}}");
}

static void chrome_end(struct rs_encoding *encoding)
{
    rs_put(encoding->out, "\n]}\n");
}

const struct rs_encoder rs_chrome_encoder = {
    .begin = chrome_begin,
    .begin_rank = chrome_begin_rank,
    .add_row = chrome_add_row,
    .begin_slice = chrome_begin_slice,
    .add_sample = chrome_add_sample,
    .end = chrome_end,
};
