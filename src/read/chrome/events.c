/* read/chrome/events.c: turns each record into an event of the model. This is the hot path. */
#include "read/chrome/part.h"
#include "read/names.h"

/* A complete event, or the beginning of one. */
struct slice {
    const struct rs_json_record *record;
    struct rs_bytes name;
    int64_t start_ns, dur_ns;
};

static uint32_t intern_name(struct rs_chrome_part *part, const struct slice *slice)
{
    return rs_chrome_intern(part, rs_json_get(slice->record, RS_CHROME_NAME));
}

static inline uint32_t name_if_needed(struct rs_chrome_part *part, const struct slice *slice)
{
    return rs_rank_needs(part->rank, RS_NEED_HOST_NAMES) ? intern_name(part, slice) : 0;
}

static inline uint32_t add_event(struct rs_chrome_part *part, const struct slice *slice,
                                 enum rs_kind kind, uint32_t name, int32_t device)
{
    struct rs_chrome_row *row = rs_chrome_row_of(part, slice->record, device);

    if (!row || (row->track == UINT32_MAX && !rs_chrome_open_track(part, row)) ||
        !rs_rank_needs(part->rank, RS_FACET_EVENTS))
        return RS_NO_EVENT;
    return rs_events_add(&part->rank->events,
                         (struct rs_event){slice->start_ns, slice->dur_ns, name, row->track, kind});
}

static inline void correlate(struct rs_chrome_part *part, rs_keys *side, const struct slice *slice,
                             uint32_t event)
{
    if (event == RS_NO_EVENT || !part->rank->events.launch)
        return;

    /* Zero is what a vendor writes for none. */
    int64_t id = rs_chrome_int(slice->record, RS_CHROME_CORRELATION);
    if (id != RS_UNKNOWN && id != 0)
        rs_correlations_add(side, id, slice->start_ns, event);
}

static int64_t size_of(const struct rs_json_record *record, enum rs_chrome_slot slot)
{
    int64_t bytes = rs_chrome_int(record, slot);

    return bytes >= 0 ? bytes : RS_UNKNOWN;
}

static void mark_step(struct rs_chrome_part *part, int64_t number, uint32_t event)
{
    if (number >= 0 && number <= INT32_MAX && event != RS_NO_EVENT)
        RS_PUSH(&part->step_marks, (struct rs_key){number, 0, event});
}

static bool has_items(struct rs_json_value list)
{
    struct rs_json_cursor cursor = rs_json_enter(list);
    struct rs_json_value item;

    return rs_json_next_item(&cursor, &item) && item.type;
}

/* A sparse tensor has sizes, but no strides. */
static bool has_sparse_input(const struct slice *slice)
{
    struct rs_json_cursor shapes = rs_json_enter(rs_json_get(slice->record, RS_CHROME_DIMS));
    struct rs_json_cursor strides = rs_json_enter(rs_json_get(slice->record, RS_CHROME_STRIDES));
    struct rs_json_value shape, stride;

    while (rs_json_next_item(&strides, &stride) && rs_json_next_item(&shapes, &shape))
        if (has_items(shape) && !has_items(stride))
            return true;
    return false;
}

static inline void take_shapes(struct rs_chrome_part *part, const struct slice *slice,
                               uint32_t event)
{
    struct rs_events *events = &part->rank->events;

    if (events->shapes && event != RS_NO_EVENT) {
        events->shapes[event] =
            rs_chrome_intern_list(part, rs_json_get(slice->record, RS_CHROME_DIMS));
        events->types[event] =
            rs_chrome_intern_list(part, rs_json_get(slice->record, RS_CHROME_TYPES));
    }
    if (events->values && event != RS_NO_EVENT && events->shapes[event])
        events->values[event] = rs_rank_intern(
            part->rank, has_sparse_input(slice)
                            ? rs_bytes_of(RS_SPARSE_VALUES)
                            : rs_chrome_bytes(slice->record, RS_CHROME_CONCRETE_INPUTS));
}

/* Back ends that launch kernels only mark the launch; the others communicate inside the range. */
static inline bool marks_launch(struct rs_bytes name)
{
    return name.size > 5 && name.data[4] == ':' && name.data[5] != ':' &&
           memcmp(name.data + 1, "ccl", 3) == 0;
}

static inline bool communicates(struct rs_bytes name)
{
    return (rs_bytes_starts(name, "gloo:") && !rs_bytes_starts(name, "gloo::")) ||
           (rs_bytes_starts(name, "mpi:") && !rs_bytes_starts(name, "mpi::"));
}

static uint32_t take_annotation(struct rs_chrome_part *part, const struct slice *slice)
{
    bool is_comm = communicates(slice->name);
    uint32_t event = add_event(part, slice, is_comm ? RS_KIND_COMM_ANNOTATION : RS_KIND_ANNOTATION,
                               intern_name(part, slice), RS_NONE);

    if (is_comm)
        rs_chrome_take_comm(part, slice->record, event, rs_op_from_name(slice->name));
    else if (marks_launch(slice->name))
        rs_chrome_take_host_call(part, slice->record, event, RS_CHROME_RANGE);
    else if (rs_bytes_starts(slice->name, "ProfilerStep#"))
        mark_step(part, rs_parse_int(rs_bytes_after(slice->name, "#")), event);
    take_shapes(part, slice, event);
    return event;
}

/* unitrace files the calls of Level Zero, OpenCL and MPI among the operators. */
static inline bool is_library_call(struct rs_bytes name)
{
    return rs_bytes_starts(name, "MPI_") ||
           (name.size > 2 && (rs_bytes_starts(name, "ze") || rs_bytes_starts(name, "cl")) &&
            name.data[2] >= 'A' && name.data[2] <= 'Z');
}

static uint32_t take_library_call(struct rs_chrome_part *part, const struct slice *slice)
{
    if (!rs_bytes_starts(slice->name, "MPI_"))
        return add_event(part, slice, RS_KIND_API, name_if_needed(part, slice), RS_NONE);

    uint32_t event = add_event(part, slice, RS_KIND_COMM_API, intern_name(part, slice), RS_NONE);
    enum rs_op op = rs_op_from_name(slice->name);
    if (op != RS_OP_UNKNOWN && !rs_bytes_starts(slice->name, "MPI_I") &&
        !rs_bytes_ends(slice->name, "_init"))
        rs_chrome_take_comm(part, NULL, event, op);
    return event;
}

static inline uint32_t take_operator(struct rs_chrome_part *part, const struct slice *slice,
                                     bool is_old)
{
    struct rs_bytes name = slice->name;
    bool is_aten = rs_bytes_starts(name, "aten::");

    /* Until 2022 annotations came under the operators' category. */
    if (!is_aten && (rs_bytes_starts(name, "ProfilerStep#") || marks_launch(name) ||
                     communicates(name) || (is_old && memchr(name.data, '#', name.size))))
        return take_annotation(part, slice);
    if (!is_aten && is_library_call(name))
        return take_library_call(part, slice);

    bool is_c10d = !is_aten && rs_bytes_starts(name, "c10d::");
    bool is_call = is_c10d || rs_bytes_is(name, "record_param_comms");
    /* Among the functional collectives is wait_tensor, which blocks. */
    bool is_comm = is_call || (!is_aten && (rs_bytes_starts(name, "_c10d_functional") ||
                                            rs_bytes_starts(name, "c10d_functional")));
    /* A library's own operator may be a collective, which only its name tells. */
    bool is_telling = !is_aten && !rs_bytes_starts(name, "autograd::");
    uint32_t event =
        add_event(part, slice, is_comm ? RS_KIND_COMM_OP : RS_KIND_OP,
                  is_telling ? intern_name(part, slice) : name_if_needed(part, slice), RS_NONE);

    if (is_call)
        rs_chrome_take_host_call(part, slice->record, event,
                                 is_c10d ? RS_CHROME_C10D : RS_CHROME_PARAMS);
    take_shapes(part, slice, event);
    return event;
}

static inline uint32_t take_api_call(struct rs_chrome_part *part, const struct slice *slice)
{
    uint32_t event = add_event(part, slice, RS_KIND_API, name_if_needed(part, slice), RS_NONE);

    part->captures_graphs |= rs_bytes_starts(slice->name, "cudaStreamBeginCapture") ||
                             rs_bytes_starts(slice->name, "hipStreamBeginCapture");
    part->runs_graphs |= rs_bytes_starts(slice->name, "cudaGraphLaunch") ||
                         rs_bytes_starts(slice->name, "hipGraphLaunch");
    correlate(part, &part->correlations.calls, slice, event);
    if (part->rank->events.bytes && event != RS_NO_EVENT &&
        rs_json_has(slice->record, RS_CHROME_SIZE))
        RS_PUSH(&part->launch_sizes,
                (struct rs_key){event, size_of(slice->record, RS_CHROME_SIZE)});
    if (rs_json_has(slice->record, RS_CHROME_LAUNCHED) && event != RS_NO_EVENT &&
        rs_rank_needs(part->rank, RS_FACET_CLASSES))
        RS_PUSH(
            &part->launched_kernels,
            (struct rs_key){
                event, 0, rs_chrome_intern(part, rs_json_get(slice->record, RS_CHROME_LAUNCHED))});
    return event;
}

static int32_t device_of(const struct rs_json_record *record)
{
    int32_t device = rs_chrome_small(rs_chrome_int(record, RS_CHROME_DEVICE));

    if (device == RS_NONE)
        device = rs_chrome_small(rs_chrome_int(record, RS_CHROME_PID));
    return device == RS_NONE ? 0 : device;
}

static uint32_t add_device_event(struct rs_chrome_part *part, const struct slice *slice,
                                 enum rs_kind kind, uint32_t name)
{
    uint32_t event = add_event(part, slice, kind, name, device_of(slice->record));

    correlate(part, &part->correlations.work, slice, event);
    return event;
}

enum rs_kind rs_chrome_kernel_kind(struct rs_chrome_part *part, uint32_t name, enum rs_op *op)
{
    while (part->kernel_names.count <= name)
        if (!RS_PUSH(&part->kernel_names, (struct rs_chrome_kernel_name){0}))
            return RS_KIND_KERNEL;

    struct rs_chrome_kernel_name *known = &part->kernel_names.items[name];
    if (!known->is_judged) {
        const char *text = rs_strings_get(&part->rank->strings, name).data;

        known->is_judged = true;
        known->is_comm = rs_kernel_is_comm(text, part->options, op);
        known->op = (uint8_t)*op;
    }
    *op = (enum rs_op)known->op;
    return known->is_comm ? RS_KIND_COMM_KERNEL : RS_KIND_KERNEL;
}

static void note_comm_device(struct rs_chrome_part *part, const struct rs_json_record *record)
{
    if (!part->comm_device_plus_one)
        part->comm_device_plus_one = device_of(record) + 1;
    part->has_device_ranks |= part->comm_device_plus_one != device_of(record) + 1;
}

static inline bool has_collective_arguments(const struct rs_json_record *record)
{
    return rs_json_has(record, RS_CHROME_COLLECTIVE) &&
           !rs_bytes_is(rs_chrome_bytes(record, RS_CHROME_COLLECTIVE), "wait");
}

/* Work with a collective's arguments is that collective, whatever it is called. */
static uint32_t take_collective_work(struct rs_chrome_part *part, const struct slice *slice)
{
    uint32_t event = add_device_event(part, slice, RS_KIND_COMM_KERNEL, intern_name(part, slice));

    (part->is_merged ? rs_chrome_take_comm : rs_chrome_take_guessed_comm)(part, slice->record,
                                                                          event, RS_OP_OTHER);
    note_comm_device(part, slice->record);
    return event;
}

static uint32_t take_kernel(struct rs_chrome_part *part, const struct slice *slice, bool is_comm)
{
    uint32_t name = intern_name(part, slice);
    enum rs_op op = RS_OP_UNKNOWN;
    enum rs_kind kind = rs_chrome_kernel_kind(part, name, &op);

    if (is_comm && kind != RS_KIND_COMM_KERNEL) {
        kind = RS_KIND_COMM_KERNEL;
        op = rs_op_from_name(slice->name);
    }
    if (kind != RS_KIND_COMM_KERNEL && has_collective_arguments(slice->record))
        return take_collective_work(part, slice);

    uint32_t event = add_device_event(part, slice, kind, name);
    if (kind == RS_KIND_COMM_KERNEL) {
        rs_chrome_take_comm(part, slice->record, event, op);
        note_comm_device(part, slice->record);
    }
    if (part->rank->events.blocks && event != RS_NO_EVENT)
        part->rank->events.blocks[event] = rs_chrome_blocks(slice->record);
    return event;
}

static void take_peer(const struct rs_json_record *record, enum rs_chrome_slot slot,
                      struct rs_endpoint *end)
{
    int32_t device = rs_chrome_small(rs_chrome_int(record, slot));

    if (device != RS_NONE)
        *end = (struct rs_endpoint){RS_PLACE_DEVICE, device};
}

static uint32_t take_copy(struct rs_chrome_part *part, const struct slice *slice, enum rs_kind kind)
{
    const struct rs_json_record *record = slice->record;

    if (kind == RS_KIND_COPY && has_collective_arguments(record))
        return take_collective_work(part, slice);

    uint32_t event = add_device_event(part, slice, kind, intern_name(part, slice));
    if (event == RS_NO_EVENT || !part->rank->events.bytes)
        return event;
    part->rank->events.bytes[event] =
        size_of(record, rs_json_has(record, RS_CHROME_BYTES) ? RS_CHROME_BYTES : RS_CHROME_SIZE);
    if (kind == RS_KIND_COPY && rs_rank_needs(part->rank, RS_FACET_COPIES)) {
        struct rs_copy copy = {.event = event};
        bool has_direction = rs_json_has(record, RS_CHROME_DIRECTION);

        rs_copy_ends(has_direction ? rs_chrome_bytes(record, RS_CHROME_DIRECTION) : slice->name,
                     device_of(record), &copy);
        copy.paging = rs_copy_paging(slice->name);
        take_peer(record, RS_CHROME_FROM_DEVICE, &copy.source);
        take_peer(record, RS_CHROME_TO_DEVICE, &copy.target);
        RS_PUSH(&part->rank->copies, copy);
    }
    return event;
}

static uint32_t take_device_mark(struct rs_chrome_part *part, const struct slice *slice)
{
    if (rs_rank_needs(part->rank, RS_NEED_CAUSES) &&
        rs_bytes_is(rs_chrome_bytes(slice->record, RS_CHROME_CAT), "cuda_sync"))
        rs_chrome_take_sync(part, slice->record, device_of(slice->record), slice->start_ns);
    return add_event(part, slice, RS_KIND_DEVICE_MARK, name_if_needed(part, slice),
                     device_of(slice->record));
}

static uint32_t take_host_comm(struct rs_chrome_part *part, const struct slice *slice,
                               enum rs_kind kind)
{
    uint32_t event = add_event(part, slice, kind, intern_name(part, slice), RS_NONE);

    if (rs_json_has(slice->record, RS_CHROME_COLLECTIVE))
        rs_chrome_take_comm(part, slice->record, event,
                            rs_op_from_name(rs_chrome_bytes(slice->record, RS_CHROME_COLLECTIVE)));
    if (kind == RS_KIND_COMM_API)
        correlate(part, &part->correlations.calls, slice, event);
    take_shapes(part, slice, event);
    return event;
}

static uint32_t take_mtia(struct rs_chrome_part *part, const struct slice *slice)
{
    if (rs_bytes_is(slice->name, "dma_request"))
        return take_copy(part, slice, RS_KIND_COPY);
    if (rs_bytes_is(slice->name, "event_wait") || rs_bytes_is(slice->name, "event_record"))
        return take_device_mark(part, slice);
    return take_kernel(part, slice, false);
}

/* Its device and rank are in the name of its row, which may come later. */
static uint32_t take_command(struct rs_chrome_part *part, const struct slice *slice)
{
    uint32_t event = add_event(part, slice, RS_KIND_KERNEL, intern_name(part, slice), 0);

    if (event != RS_NO_EVENT)
        RS_PUSH(&part->commands,
                (struct rs_key){rs_chrome_int(slice->record, RS_CHROME_COMMAND_ID), 0, event});
    return event;
}

/* What it is depends on the name of its row, which may come later. */
static uint32_t take_uncategorised(struct rs_chrome_part *part, const struct slice *slice)
{
    const struct rs_json_record *record = slice->record;

    if (rs_bytes_starts(slice->name, "ProfilerStep#"))
        return take_annotation(part, slice);

    bool is_step = rs_json_has(record, RS_CHROME_STEP);
    uint32_t event = add_event(part, slice, RS_KIND_ANNOTATION, intern_name(part, slice), RS_NONE);
    struct rs_bytes size = rs_bytes_after(rs_chrome_bytes(record, RS_CHROME_COPY_DETAILS), "size:");

    if (is_step)
        mark_step(part, rs_chrome_int(record, RS_CHROME_STEP), event);
    else if (event != RS_NO_EVENT)
        RS_PUSH(&part->uncategorised,
                (struct rs_key){
                    rs_chrome_hlo_key(
                        rs_json_has(record, RS_CHROME_HLO_OP),
                        rs_chrome_intern(part, rs_json_get(record, RS_CHROME_HLO_CATEGORY))),
                    rs_take_int(&size), event});
    correlate(part, &part->correlations.calls, slice, event);
    return event;
}

static inline bool explains_pause(const struct rs_chrome_part *part, const struct slice *slice)
{
    return (slice->dur_ns >= RS_LONG_FRAME_NS && rs_rank_needs(part->rank, RS_NEED_CAUSES)) ||
           rs_bytes_is(slice->name, "Python GC");
}

static inline uint32_t take_frame(struct rs_chrome_part *part, const struct slice *slice)
{
    if (rs_rank_needs(part->rank, RS_FACET_STACKS) && rs_stacks_may_want(slice->name))
        rs_stacks_take_frame(&part->stacks, part->rank, &part->options->vocabulary,
                             (struct rs_event){slice->start_ns, slice->dur_ns,
                                               intern_name(part, slice),
                                               rs_chrome_thread_of(part, slice->record)});
    return rs_rank_needs(part->rank, RS_NEED_PYTHON) || explains_pause(part, slice)
               ? add_event(part, slice, RS_KIND_PYTHON, intern_name(part, slice), RS_NONE)
               : RS_NO_EVENT;
}

static inline uint32_t take_slice(struct rs_chrome_part *part, const struct slice *slice,
                                  enum rs_chrome_category category)
{
    switch (category) {
    case RS_CHROME_OP:
    case RS_CHROME_OLD_OP:
        return take_operator(part, slice, category == RS_CHROME_OLD_OP);
    case RS_CHROME_ANNOTATION:
        return take_annotation(part, slice);
    case RS_CHROME_PYTHON:
        return take_frame(part, slice);
    case RS_CHROME_API:
        return take_api_call(part, slice);
    case RS_CHROME_KERNEL:
    case RS_CHROME_COMM_KERNEL:
        return take_kernel(part, slice, category == RS_CHROME_COMM_KERNEL);
    case RS_CHROME_COPY:
        return take_copy(part, slice, RS_KIND_COPY);
    case RS_CHROME_MEMSET:
        return take_copy(part, slice, RS_KIND_MEMSET);
    case RS_CHROME_DEVICE_MARK:
        return take_device_mark(part, slice);
    case RS_CHROME_COMM_API:
        return take_host_comm(part, slice, RS_KIND_COMM_API);
    case RS_CHROME_COMM_OP:
        return take_host_comm(part, slice, RS_KIND_COMM_OP);
    case RS_CHROME_COMM_ANNOTATION:
        return take_host_comm(part, slice, RS_KIND_COMM_ANNOTATION);
    case RS_CHROME_MTIA:
        return take_mtia(part, slice);
    case RS_CHROME_COMMAND:
        return take_command(part, slice);
    case RS_CHROME_COUNTERS:
        rs_chrome_take_counters(part, slice->record);
        return RS_NO_EVENT;
    case RS_CHROME_UNCATEGORISED:
        return take_uncategorised(part, slice);
    default:
        return RS_NO_EVENT;
    }
}

static inline void widen_capture(struct rs_chrome_part *part, int64_t start_ns, int64_t end_ns)
{
    if (start_ns < part->first_ns)
        part->first_ns = start_ns;
    if (end_ns > part->last_ns)
        part->last_ns = end_ns;
}

static void mark_begin_or_end(struct rs_chrome_part *part, const struct slice *slice,
                              uint32_t event)
{
    const struct rs_chrome_row *row = rs_chrome_row_of(part, slice->record, RS_NONE);

    if (row)
        RS_PUSH(&part->begins_and_ends,
                (struct rs_key){row - part->rows.items, slice->start_ns, event});
}

static inline bool take_timed(struct rs_chrome_part *part, const struct rs_json_record *record,
                              char phase)
{
    struct slice slice = {
        .record = record,
        .name = rs_chrome_bytes(record, RS_CHROME_NAME),
        .start_ns = rs_chrome_ns(record, RS_CHROME_TS),
        .dur_ns = phase == 'X' ? rs_chrome_ns(record, RS_CHROME_DUR) : 0,
    };

    if (slice.start_ns == RS_UNKNOWN || slice.dur_ns == RS_UNKNOWN)
        return false;
    if (!rs_time_is_possible(slice.start_ns, slice.dur_ns)) {
        part->impossible_times++;
        return true;
    }
    if (phase == 'X' && !part->is_merged && slice.start_ns == 0 && slice.dur_ns == 0) {
        part->lost_times++;
        return true;
    }

    enum rs_chrome_category category = rs_chrome_category(rs_chrome_bytes(record, RS_CHROME_CAT));
    uint32_t event = phase == 'E' ? RS_CHROME_END : take_slice(part, &slice, category);

    if (phase != 'X')
        mark_begin_or_end(part, &slice, event);
    else if (part->is_merged && event != RS_NO_EVENT && part->rank->events.bytes &&
             rs_json_has(record, RS_CHROME_BYTES))
        part->rank->events.bytes[event] = size_of(record, RS_CHROME_BYTES);
    if (category != RS_CHROME_PROFILER) {
        widen_capture(part, slice.start_ns, slice.start_ns + slice.dur_ns);
        part->rank->richness += phase != 'E';
    }
    return true;
}

static void take_moment(struct rs_chrome_part *part, const struct rs_json_record *record,
                        char phase)
{
    struct slice slice = {record, rs_chrome_bytes(record, RS_CHROME_NAME),
                          rs_chrome_ns(record, RS_CHROME_TS), 0};
    /* The profiler's own marks are not. */
    bool is_on_a_thread = rs_chrome_int(record, RS_CHROME_PID) != RS_UNKNOWN;

    if (!rs_time_is_possible(slice.start_ns, 0))
        return;
    if (rs_bytes_is(slice.name, "[OutOfMemory]"))
        rs_chrome_take_refusal(part, record, slice.start_ns);
    if (phase == 'C')
        rs_chrome_take_samples(part, record, slice.start_ns);
    else if (rs_bytes_is(slice.name, "[memory]"))
        rs_chrome_take_memory(part, record, slice.start_ns);
    else if (rs_rank_needs(part->rank, RS_NEED_INSTANTS) && is_on_a_thread) {
        add_event(part, &slice, RS_KIND_INSTANT, intern_name(part, &slice), RS_NONE);
        widen_capture(part, slice.start_ns, slice.start_ns);
    }
}

/* unitrace has no correlation ids, but a flow from each call to its commands. */
static void take_submission(struct rs_chrome_part *part, const struct rs_json_record *record)
{
    struct rs_bytes category = rs_chrome_bytes(record, RS_CHROME_CAT);

    if (part->rank->events.launch &&
        (rs_bytes_starts(category, "Flow_H2D_") || rs_bytes_starts(category, "CL_Flow_H2D_")))
        RS_PUSH(&part->submissions, (struct rs_key){rs_chrome_int(record, RS_CHROME_ID),
                                                    rs_chrome_ns(record, RS_CHROME_TS),
                                                    rs_chrome_thread_of(part, record)});
}

/* One kind of flow leads from an operator to its backward pass. Kineto's others only repeat what
 * correlation ids say. */
static void take_flow(struct rs_chrome_part *part, const struct rs_json_record *record,
                      rs_keys *ends)
{
    if (rs_rank_needs(part->rank, RS_FACET_STACKS) &&
        (rs_bytes_is(rs_chrome_bytes(record, RS_CHROME_CAT), "fwdbwd") ||
         rs_bytes_is(rs_chrome_bytes(record, RS_CHROME_CAT), "forward_backward")))
        RS_PUSH(ends, (struct rs_key){rs_chrome_int(record, RS_CHROME_ID),
                                      rs_chrome_ns(record, RS_CHROME_TS),
                                      rs_chrome_thread_of(part, record)});
}

bool rs_chrome_take_event(struct rs_chrome_part *part, const struct rs_json_record *record)
{
    struct rs_bytes phase = rs_chrome_bytes(record, RS_CHROME_PH);

    /* JAX ends its list with an empty object. */
    if (phase.size != 1) {
        part->has_empty_record |= record->present == 0;
        return record->present == 0;
    }
    switch (phase.data[0]) {
    case 'X':
    case 'B':
    case 'E':
        return take_timed(part, record, phase.data[0]);
    case 'M':
        rs_chrome_take_metadata(part, record);
        return true;
    case 'i':
    case 'I':
    case 'C':
        if (rs_rank_needs(part->rank, RS_FACET_SAMPLES | RS_FACET_MEMORY | RS_NEED_INSTANTS))
            take_moment(part, record, phase.data[0]);
        return true;
    case 'b':
    case 'S':
        part->async_events++;
        return true;
    case 's':
        take_submission(part, record);
        take_flow(part, record, &part->stacks.forwards);
        return true;
    case 'f':
        take_flow(part, record, &part->stacks.backwards);
        return true;
    default:
        return true;
    }
}
