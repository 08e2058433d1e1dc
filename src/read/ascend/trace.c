/* read/ascend/trace.c: scans trace_view.json and msprof_*.json. This is the hot path. */
#include "read/ascend/trace.h"

#include "read/memory.h"

#include "base/json/scan.h"
#include "base/json/text.h"
#include "read/names.h"

#include <stdio.h>

enum slot {
    PH,
    CAT,
    NAME,
    PID,
    TID,
    TS,
    DUR,
    ID,
    OTHER,

    /* Inside args. */
    LABEL,
    TASK_TYPE,
    CONNECTION,
    MODEL,
    SOURCE,
    TARGET,
    TRANSPORT,
    LINK,
    SIZE,
    DIRECTION,
    DTYPE,
    COUNT,
    GROUP_SIZE,
    SHAPES,
    TYPES,
};

static const struct rs_json_schema schema = {
    (const struct rs_json_field[]){
        {"ph", PH},
        {"cat", CAT},
        {"name", NAME},
        {"pid", PID},
        {"tid", TID},
        {"ts", TS},
        {"dur", DUR},
        {"id", ID},
        {"bp", OTHER},
        {"name", LABEL, true},
        {"labels", LABEL, true},
        {"Task Type", TASK_TYPE, true},
        {"connection_id", CONNECTION, true},
        {"Model Id", MODEL, true},
        {"model id", MODEL, true},
        {"src rank", SOURCE, true},
        {"dst rank", TARGET, true},
        {"transport type", TRANSPORT, true},
        {"link type", LINK, true},
        {"size(Byte)", SIZE, true},
        {"size(B)", SIZE, true},
        {"operation", DIRECTION, true},
        {"data_type", DTYPE, true},
        {"count", COUNT, true},
        {"rank_size", GROUP_SIZE, true},
        {"Input Dims", SHAPES, true},
        {"Input type", TYPES, true},
        {0},
    },
    "args",
    PH,
    NAME,
};

static inline struct rs_bytes text_of(const struct rs_json_record *record, enum slot slot)
{
    return rs_json_bytes(rs_json_get(record, slot));
}

static inline int64_t number_of(const struct rs_json_record *record, enum slot slot, int shift)
{
    return rs_json_has(record, slot)
               ? rs_parse_padded_decimal(rs_json_bytes(record->values[slot]), shift)
               : RS_UNKNOWN;
}

static uint32_t intern(struct rs_ascend_trace *trace, struct rs_json_value value)
{
    return rs_json_intern(&trace->part->rank->strings, value);
}

/* UINT32_MAX if memory has run out. A new row is its own process until told otherwise. */
static uint32_t find_row(struct rs_ascend_trace *trace, int64_t pid, int64_t tid)
{
    uint64_t hash = rs_hash_int(rs_hash_int(0, pid), tid);
    uint32_t row = (uint32_t)trace->rows.count;

    for (struct rs_probe probe = rs_index_probe(&trace->row_index, hash);
         rs_index_next(&trace->row_index, &probe);)
        if (trace->rows.items[probe.item].pid == pid && trace->rows.items[probe.item].tid == tid)
            return probe.item;
    if (RS_PUSH(&trace->rows,
                (struct rs_ascend_row){pid, tid, row, .device = RS_NONE, .track = UINT32_MAX}) &&
        rs_index_add(&trace->row_index, hash, row))
        return row;
    trace->rows.failed = true;
    return UINT32_MAX;
}

/* Early versions have text here. */
static int64_t id_of(const struct rs_json_record *record, enum slot slot)
{
    int64_t id = number_of(record, slot, 0);
    struct rs_bytes text = text_of(record, slot);

    return id != RS_UNKNOWN ? id : (int64_t)(rs_hash_bytes(text.data, text.size) >> 40);
}

static struct rs_ascend_row *row_of(struct rs_ascend_trace *trace,
                                    const struct rs_json_record *record)
{
    int64_t pid = id_of(record, PID), tid = id_of(record, TID);
    uint32_t *recent =
        &trace->recent_rows[rs_hash_int((uint64_t)pid, tid) % RS_COUNT(trace->recent_rows)];

    if (*recent < trace->rows.count && trace->rows.items[*recent].pid == pid &&
        trace->rows.items[*recent].tid == tid)
        return &trace->rows.items[*recent];

    uint32_t process = find_row(trace, pid, RS_UNKNOWN), row = find_row(trace, pid, tid);
    if (trace->rows.failed)
        return NULL;
    trace->rows.items[row].process = process;
    *recent = row;
    return &trace->rows.items[row];
}

static enum rs_ascend_process process_role(struct rs_bytes name)
{
    static const struct {
        const char *name;
        enum rs_ascend_process role;
    } roles[] = {
        {"Ascend Hardware", RS_ASCEND_HARDWARE},
        {"Task Scheduler", RS_ASCEND_HARDWARE},
        {"HCCL", RS_ASCEND_HCCL},
        {"Communication", RS_ASCEND_HCCL},
        {"CANN", RS_ASCEND_API},
        {"AscendCL", RS_ASCEND_API},
        {"Runtime", RS_ASCEND_API},
        {"Overlap Analysis", RS_ASCEND_DERIVED},
        {"Step Trace", RS_ASCEND_DERIVED},
    };

    for (size_t i = 0; i < RS_COUNT(roles); i++)
        if (rs_bytes_starts(name, roles[i].name))
            return roles[i].role;
    return RS_ASCEND_OTHER_HOST;
}

static void take_metadata(struct rs_ascend_trace *trace, const struct rs_json_record *record)
{
    struct rs_ascend_row *row = row_of(trace, record);
    struct rs_bytes name = text_of(record, NAME), label = text_of(record, LABEL);

    if (!row)
        return;
    if (rs_bytes_is(name, "thread_name"))
        row->name = intern(trace, rs_json_get(record, LABEL));
    else if (rs_bytes_is(name, "process_name"))
        trace->rows.items[row->process].role = process_role(label);
    else if (rs_bytes_is(name, "process_labels") && rs_bytes_starts(label, "NPU "))
        trace->rows.items[row->process].device =
            rs_ascend_small(rs_parse_int(rs_bytes_after(label, "NPU ")));
}

static void take_framework_slice(struct rs_ascend_trace *trace, const struct rs_json_record *record,
                                 struct rs_ascend_row *row, struct rs_event event)
{
    struct rs_ascend_part *part = trace->part;
    struct rs_bytes name = text_of(record, NAME);

    if (event.kind == RS_KIND_OP)
        event.kind = rs_ascend_operator_kind(name);
    if (event.kind == RS_KIND_ANNOTATION ||
        rs_rank_needs(part->rank, RS_NEED_HOST_NAMES | RS_NEED_PYTHON))
        event.name = intern(trace, rs_json_get(record, NAME));
    if (row->track == UINT32_MAX)
        row->track = rs_ascend_track(part, RS_NONE, "Thread", row->tid);
    event.track = row->track;

    uint32_t added = rs_ascend_add_event(part, event);
    if (part->rank->events.shapes)
        rs_ascend_set_shapes(part, added, text_of(record, SHAPES), text_of(record, TYPES));
    if (event.kind == RS_KIND_ANNOTATION)
        rs_ascend_mark_step(part, name, event);
}

static void take_transfer(struct rs_ascend_trace *trace, const struct rs_json_record *record,
                          struct rs_event event)
{
    struct rs_ascend_hop hop = {
        .group = event.track, /* the row, until the slices are placed */
        .source = rs_ascend_small(number_of(record, SOURCE, 0)),
        .target = rs_ascend_small(number_of(record, TARGET, 0)),
        .start_ns = event.start_ns,
        .bytes = number_of(record, SIZE, 0),
        .total_ns = event.dur_ns,
    };

    rs_ascend_take_transfer(trace->part, text_of(record, TRANSPORT), text_of(record, LINK), hop);
}

static void take_copy(struct rs_rank *rank, const struct rs_json_record *record, uint32_t event)
{
    int64_t bytes = number_of(record, SIZE, 0);
    struct rs_copy copy = {.event = event};

    if (!rank->events.bytes || bytes < 0)
        return;
    rank->events.bytes[event] = bytes;
    rs_copy_ends(text_of(record, DIRECTION), RS_NONE, &copy);
    if (rs_rank_needs(rank, RS_FACET_COPIES))
        RS_PUSH(&rank->copies, copy);
}

static void take_open_slice(struct rs_ascend_trace *trace, const struct rs_json_record *record,
                            const struct rs_ascend_row *row, struct rs_event event)
{
    struct rs_ascend_part *part = trace->part;
    enum rs_ascend_process role = trace->rows.items[row->process].role;
    bool wants_names = rs_rank_needs(part->rank, RS_NEED_HOST_NAMES);
    struct rs_ascend_slice slice = {.task_kind = RS_KIND_DEVICE_MARK};

    if (role == RS_ASCEND_DERIVED)
        return;
    if (rs_json_has(record, TASK_TYPE))
        trace->rows.items[row->process].likely_role = RS_ASCEND_HARDWARE;
    else if (rs_json_has(record, SOURCE) || rs_json_has(record, DTYPE))
        trace->rows.items[row->process].likely_role = RS_ASCEND_HCCL;
    event.track = (uint32_t)(row - trace->rows.items);
    if (rs_json_has(record, SOURCE)) {
        if (trace->reading->facts & RS_ASCEND_HAS_LINKS)
            take_transfer(trace, record, event);
    } else if (role != RS_ASCEND_API) {
        slice.task_kind = rs_ascend_task_kind(text_of(record, NAME), text_of(record, TASK_TYPE));
    }
    if (!wants_names && (rs_json_has(record, SOURCE) ||
                         (role == RS_ASCEND_HARDWARE && slice.task_kind == RS_KIND_DEVICE_MARK))) {
        rs_ascend_count_event(part, event);
        return;
    }
    if (role != RS_ASCEND_API || wants_names)
        event.name = intern(trace, rs_json_get(record, NAME));
    slice.event = rs_ascend_add_event(part, event);
    slice.connection = number_of(record, CONNECTION, 0);
    if (slice.event == RS_NO_EVENT)
        return;
    RS_PUSH(&trace->slices, slice);
    if (rs_rank_needs(part->rank, RS_FACET_MODELS))
        rs_ascend_set_model(part, slice.event, number_of(record, MODEL, 0));
    if (slice.task_kind == RS_KIND_COPY)
        take_copy(part->rank, record, slice.event);
    if (rs_json_has(record, COUNT))
        RS_PUSH(&trace->payloads,
                (struct rs_ascend_payload){slice.event, intern(trace, rs_json_get(record, DTYPE)),
                                           rs_ascend_small(number_of(record, GROUP_SIZE, 0)),
                                           number_of(record, COUNT, 0)});
}

/* RS_KIND_DROPPED if the category does not tell. */
static inline enum rs_kind kind_by_category(struct rs_bytes category)
{
    if (category.size == 0)
        return RS_KIND_DROPPED;
    if (rs_bytes_is(category, "cpu_op"))
        return RS_KIND_OP;
    if (rs_bytes_is(category, "python_function"))
        return RS_KIND_PYTHON;
    if (rs_bytes_is(category, "enqueue") || rs_bytes_is(category, "dequeue"))
        return RS_KIND_API;
    return RS_KIND_DROPPED;
}

static bool take_slice(struct rs_ascend_trace *trace, const struct rs_json_record *record)
{
    struct rs_event event = {.kind = kind_by_category(text_of(record, CAT))};

    if (event.kind == RS_KIND_PYTHON && !rs_rank_needs(trace->part->rank, RS_NEED_PYTHON))
        return true;
    event.start_ns = number_of(record, TS, 3);
    event.dur_ns = number_of(record, DUR, 3);
    if (event.start_ns == RS_UNKNOWN || event.dur_ns == RS_UNKNOWN)
        return false;
    if (!rs_time_is_possible(event.start_ns, event.dur_ns)) {
        trace->impossible++;
        return true;
    }

    struct rs_ascend_row *row = row_of(trace, record);
    if (row && event.kind == RS_KIND_DROPPED)
        take_open_slice(trace, record, row, event);
    else if (row)
        take_framework_slice(trace, record, row, event);
    return true;
}

/* A counter has one argument, named after its unit. Those with more hold several series. */
static void take_sample(struct rs_ascend_trace *trace, const struct rs_json_record *record)
{
    struct rs_json_value whole = {record->text.data, (uint32_t)record->text.size, RS_JSON_OBJECT};
    struct rs_json_cursor cursor = rs_json_enter(rs_json_member(whole, "args"));
    struct rs_json_value unit, value, other;
    struct rs_bytes name = text_of(record, NAME);
    char text[160];

    if (!rs_json_next_member(&cursor, &unit, &value) ||
        rs_json_next_member(&cursor, &other, &other))
        return;

    int64_t time_ns = number_of(record, TS, 3),
            thousandths = rs_parse_decimal(rs_json_bytes(value), 3);
    if (!rs_time_is_possible(time_ns, 0) || thousandths == RS_UNKNOWN)
        return;
    snprintf(text, sizeof text, "%.*s: %.*s", (int)name.size, name.data, (int)unit.size, unit.data);
    RS_PUSH(&trace->part->rank->samples,
            (struct rs_sample){rs_rank_intern(trace->part->rank, rs_bytes_of(text)), RS_NONE,
                               time_ns, (double)thousandths / 1000});
}

/* The vendor's KB has 1,024 bytes. */
static void take_memory(struct rs_rank *rank, const struct rs_json_record *record)
{
    struct rs_json_value whole = {record->text.data, (uint32_t)record->text.size, RS_JSON_OBJECT};
    int64_t kib = rs_json_int(rs_json_member(rs_json_member(whole, "args"), "KB"));
    int64_t time_ns = number_of(record, TS, 3);

    if (kib >= 0 && rs_time_is_possible(time_ns, 0))
        rs_memory_add_use(rank, (struct rs_memory_use){RS_NONE, time_ns, RS_UNKNOWN, RS_UNKNOWN,
                                                       rs_multiply(kib, 1024)});
}

static bool take_record(void *context, const struct rs_json_record *record)
{
    struct rs_ascend_trace *trace = context;
    struct rs_ascend_part *part = trace->part;
    struct rs_bytes phase = text_of(record, PH);

    if (phase.size != 1)
        return record->present == 0;
    switch (phase.data[0]) {
    case 'X':
        return take_slice(trace, record);
    case 'M':
        take_metadata(trace, record);
        break;
    case 's':
        /* A flow from an operator to its task, whose start in nanoseconds is the id. */
        if (part->rank->events.step && rs_bytes_is(text_of(record, CAT), "async_npu"))
            RS_PUSH(&part->operators,
                    (struct rs_key){number_of(record, ID, 0), number_of(record, TS, 3),
                                    (uint32_t)id_of(record, TID)});
        break;
    case 'C':
        if (rs_rank_needs(part->rank, RS_FACET_SAMPLES))
            take_sample(trace, record);
        if (rs_rank_needs(part->rank, RS_FACET_MEMORY) &&
            rs_bytes_is(text_of(record, NAME), "APP/HBM"))
            take_memory(part->rank, record);
        break;
    default:
        break;
    }
    return true;
}

static void skip_member(void *context, struct rs_json_value key, struct rs_json_value value)
{
    (void)context, (void)key, (void)value;
}

static enum rs_status scan_file(struct rs_ascend_trace *trace, const struct rs_file *file,
                                struct rs_error *error)
{
    struct rs_json_scan scan = {
        .schema = &schema,
        .array_key = "traceEvents",
        .member_keys = (const char *const[]){NULL},
        .on_record = take_record,
        .on_member = skip_member,
        .context = trace,
    };
    struct rs_json_outcome outcome;
    enum rs_status status = rs_json_scan_file(file, &scan, error, &outcome);

    if (status != RS_OK)
        return status;
    if (outcome.records == 0)
        return rs_fail(error, RS_BAD_INPUT, "no event can be read: %s",
                       outcome.broken.count > 0 ? "none has a valid ph, ts and dur"
                                                : "the file ends before the first");
    trace->part->rank->is_cut |=
        outcome.cut_off.count > 0 && trace->reading->facts & RS_ASCEND_HAS_KERNELS;
    rs_json_outcome_warn(&outcome, file->path, trace->reading->sink->warnings);
    return RS_OK;
}

/* Reads all slices of the trace when it is handed the first. */
enum rs_status rs_ascend_read_trace(struct rs_ascend_reading *reading, struct rs_error *error)
{
    const struct rs_source *source = &reading->folder->source;
    struct rs_ascend_trace trace = {reading, reading->parts.items[0]};
    enum rs_status status = RS_BAD_INPUT;
    bool is_first = true;

    trace.first_hop = trace.part->hops.count;
    for (size_t i = 0; i < source->count && status != RS_NO_MEMORY; i++) {
        const struct rs_input *input = source->inputs[i];

        if (rs_ascend_kind_of(input) != RS_ASCEND_TRACE || input->passed_over)
            continue;
        if (is_first && input != reading->input)
            return RS_OK;

        enum rs_status outcome = scan_file(&trace, &input->file, error);
        if (outcome != RS_OK && rs_ascend_slice_of(input) != RS_UNKNOWN)
            rs_messages_add(reading->sink->warnings, input->file.path, "not read: %s",
                            error->message);
        status = is_first || outcome == RS_OK || outcome == RS_NO_MEMORY ? outcome : status;
        is_first = false;
    }
    if (trace.rows.failed || trace.slices.failed || trace.payloads.failed)
        status = rs_fail_memory(error);
    if (status == RS_OK)
        rs_ascend_place_slices(&trace);
    rs_ascend_warn_left_out(reading, trace.impossible, "event",
                            "with a negative duration or an impossible time");
    RS_VEC_FREE(&trace.rows);
    rs_index_free(&trace.row_index);
    RS_VEC_FREE(&trace.slices);
    RS_VEC_FREE(&trace.payloads);
    return status;
}
