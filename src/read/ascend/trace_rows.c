/* read/ascend/trace_rows.c: places a trace's slices, once its processes and threads have names. */
#include "read/ascend/trace.h"

/* Later versions label a process "NPU 3". Before that its pid held the number: the host's pid
 * shifted by ten bits, the track's position by five, and the device. */
static void number_devices(struct rs_ascend_trace *trace)
{
    int64_t host_pid = RS_UNKNOWN;

    for (size_t i = 0; i < trace->rows.count; i++)
        if (trace->rows.items[i].role == RS_ASCEND_API)
            host_pid = trace->rows.items[i].pid >> 10;
    for (size_t i = 0; i < trace->rows.count; i++) {
        struct rs_ascend_row *row = &trace->rows.items[i];

        if (row->likely_role &&
            (row->role == RS_ASCEND_UNNAMED || row->role == RS_ASCEND_OTHER_HOST))
            row->role = row->likely_role;
        if (row->role != RS_ASCEND_HARDWARE && row->role != RS_ASCEND_HCCL)
            continue;
        if (row->device == RS_NONE)
            row->device = host_pid > 0 && row->pid >> 10 == host_pid ? (int32_t)(row->pid & 31) : 0;
        trace->part->device = row->device;
    }
}

static uint32_t track_of(struct rs_ascend_trace *trace, struct rs_ascend_row *row)
{
    const struct rs_ascend_row *process = &trace->rows.items[row->process];
    struct rs_ascend_part *part = trace->part;

    if (row->track != UINT32_MAX)
        return row->track;
    if (process->role == RS_ASCEND_HARDWARE)
        row->track = rs_ascend_track(part, process->device, "Stream", row->tid);
    else if (process->role == RS_ASCEND_HCCL)
        row->track = rs_ascend_track(part, process->device, "HCCL", row->tid);
    else
        row->track = rs_ascend_track(part, RS_NONE, "Thread", row->tid);
    if (row->name && row->track != UINT32_MAX)
        part->rank->tracks.items[row->track].name = row->name;
    return row->track;
}

/* A group's calls have one thread, and their tasks follow on threads called Plane. */
static bool is_call(const struct rs_ascend_trace *trace, const struct rs_ascend_row *row,
                    struct rs_bytes name)
{
    struct rs_bytes thread = rs_strings_get(&trace->part->rank->strings, row->name);

    return thread.size ? !rs_bytes_starts(thread, "Plane") : rs_bytes_starts(name, "hcom");
}

static enum rs_kind kind_of(const struct rs_ascend_trace *trace, const struct rs_ascend_row *row,
                            const struct rs_ascend_slice *slice, struct rs_bytes name)
{
    unsigned facts = trace->reading->facts;

    switch (trace->rows.items[row->process].role) {
    case RS_ASCEND_API:
        return RS_KIND_API;
    case RS_ASCEND_HARDWARE:
        return facts & RS_ASCEND_HAS_KERNELS ? slice->task_kind : RS_KIND_DROPPED;
    case RS_ASCEND_HCCL:
        if (is_call(trace, row, name))
            return RS_KIND_COMM_KERNEL;
        return facts & RS_ASCEND_HAS_CALLS ? RS_KIND_DEVICE_MARK : RS_KIND_DROPPED;
    case RS_ASCEND_DERIVED:
        return RS_KIND_DROPPED;
    default:
        return RS_KIND_ANNOTATION;
    }
}

static void place(struct rs_ascend_trace *trace, const struct rs_ascend_slice *slice,
                  rs_keys *calls_by_row)
{
    struct rs_ascend_part *part = trace->part;
    struct rs_events *events = &part->rank->events;
    uint32_t event = slice->event, row_index = events->track[event];
    struct rs_ascend_row *row = &trace->rows.items[row_index];
    struct rs_bytes name = rs_strings_get(&part->rank->strings, events->name[event]);
    enum rs_kind kind = kind_of(trace, row, slice, name);
    int64_t start_ns = events->start_ns[event];

    events->kind[event] = (uint8_t)kind;
    if (kind == RS_KIND_DROPPED)
        return;
    events->track[event] = track_of(trace, row);
    part->has_kernels |= kind == RS_KIND_KERNEL;
    if (kind == RS_KIND_API && name.size > 0)
        events->name[event] = rs_rank_intern(part->rank, rs_ascend_api_name(name));
    if (kind == RS_KIND_ANNOTATION)
        rs_ascend_mark_step(part, name, (struct rs_event){start_ns, events->dur_ns[event]});
    if (kind == RS_KIND_COMM_KERNEL && rs_ascend_make_call(part, event, rs_ascend_parse_call(name)))
        RS_PUSH(calls_by_row,
                (struct rs_key){row_index, start_ns, (uint32_t)part->calls.count - 1});
    if (events->launch && slice->connection >= 0 && kind != RS_KIND_ANNOTATION)
        rs_correlations_add(kind == RS_KIND_API ? &part->correlations.calls
                                                : &part->correlations.work,
                            slice->connection, start_ns, event);
    if (events->step && rs_kind_is_device_work(kind))
        RS_PUSH(&part->asked, (struct rs_key){start_ns, 0, event});
}

/* Both lists are in the order of their events. */
static void attach_payloads(struct rs_ascend_trace *trace)
{
    struct rs_ascend_part *part = trace->part;

    for (size_t i = 0, j = 0; i < part->calls.count; i++) {
        struct rs_ascend_call *call = &part->calls.items[i];

        while (j < trace->payloads.count && trace->payloads.items[j].event < call->event)
            j++;
        if (j < trace->payloads.count && trace->payloads.items[j].event == call->event) {
            call->dtype = trace->payloads.items[j].dtype;
            call->count = trace->payloads.items[j].count;
            call->group_size = trace->payloads.items[j].group_size;
        }
    }
}

/* A transfer belongs to the latest call on the nearest thread of calls above its own. */
static void attach_transfers(struct rs_ascend_trace *trace, rs_keys *calls_by_row)
{
    struct rs_ascend_part *part = trace->part;
    rs_keys threads = {0};

    rs_keys_sort(calls_by_row);
    for (size_t i = 0; i < calls_by_row->count; i++) {
        int64_t index = calls_by_row->items[i].major;

        if (i == 0 || index != calls_by_row->items[i - 1].major)
            RS_PUSH(&threads, (struct rs_key){trace->rows.items[index].pid,
                                              trace->rows.items[index].tid, (uint32_t)index});
    }
    rs_keys_sort(&threads);
    for (size_t i = trace->first_hop; i < part->hops.count; i++) {
        struct rs_ascend_hop *hop = &part->hops.items[i];
        const struct rs_ascend_row *row = &trace->rows.items[hop->group];
        const struct rs_key *thread = rs_keys_last_up_to(&threads, row->pid, row->tid);
        const struct rs_key *call =
            thread ? rs_keys_last_up_to(calls_by_row, thread->item, hop->start_ns) : NULL;

        hop->group = call ? part->calls.items[call->item].group : RS_ASCEND_NO_GROUP;
        hop->is_p2p = call && rs_op_is_p2p(part->calls.items[call->item].op);
    }
    part->rank->failed |= threads.failed || calls_by_row->failed;
    RS_VEC_FREE(&threads);
}

static void name_devices(struct rs_ascend_part *part)
{
    struct rs_rank *rank = part->rank;

    for (size_t i = 0; i < rank->samples.count; i++)
        rank->samples.items[i].device = part->device;
    for (size_t i = 0; i < rank->memory_uses.count; i++)
        rank->memory_uses.items[i].device = part->device;
    for (size_t i = 0; i < rank->copies.count; i++) {
        struct rs_copy *copy = &rank->copies.items[i];

        if (copy->source.place == RS_PLACE_DEVICE)
            copy->source.number = part->device;
        if (copy->target.place == RS_PLACE_DEVICE)
            copy->target.number = part->device;
    }
}

void rs_ascend_place_slices(struct rs_ascend_trace *trace)
{
    struct rs_ascend_part *part = trace->part;
    rs_keys calls_by_row = {0};

    number_devices(trace);
    for (size_t i = 0; i < trace->slices.count; i++)
        place(trace, &trace->slices.items[i], &calls_by_row);
    attach_payloads(trace);
    attach_transfers(trace, &calls_by_row);
    name_devices(part);
    /* A fuller file has the calls; these only told the transfers' groups. */
    for (; !(trace->reading->facts & RS_ASCEND_HAS_CALLS) && part->calls.count > 0;
         part->calls.count--)
        part->rank->events.kind[part->calls.items[part->calls.count - 1].event] = RS_KIND_DROPPED;
    part->has_copies |= (trace->reading->facts & RS_ASCEND_HAS_KERNELS) != 0;
    RS_VEC_FREE(&calls_by_row);
}
