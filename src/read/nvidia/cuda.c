/* read/nvidia/cuda.c: processes, their streams and threads, and what ran on them. */
#include "read/nvidia/cuda.h"

#include "read/comm_ranges.h"
#include "read/devices.h"
#include "read/names.h"

#include <inttypes.h>
#include <stdio.h>

/* A communicating kernel's class is COMMUNICATES plus its op. */
enum {
    UNCLASSED,
    COMPUTES,
    COMMUNICATES
};

struct rs_cuda_process *rs_cuda_find(const struct rs_cuda *cuda, int64_t id)
{
    int64_t position = rs_tuples_get(&cuda->by_id, RS_TUPLE(id));

    return position ? cuda->processes.items[position - 1] : NULL;
}

struct rs_cuda_process *rs_cuda_process(struct rs_cuda *cuda, int64_t id, int64_t pid)
{
    struct rs_cuda_process *process = rs_cuda_find(cuda, id);

    if (process)
        return process;
    process = RS_NEW(&cuda->arena, struct rs_cuda_process, 1);

    struct rs_rank *part = process ? rs_sink_open(cuda->sink) : NULL;
    if (!part || !RS_PUSH(&cuda->processes, process))
        return NULL;
    *process = (struct rs_cuda_process){part, .extent = {RS_UNKNOWN, RS_UNKNOWN},
                                        .lowest_device = RS_UNKNOWN};
    part->pid = pid;
    *rs_tuples_at(&cuda->by_id, RS_TUPLE(id)) = (int64_t)cuda->processes.count;
    return process;
}

enum rs_kind rs_cuda_kernel_kind(struct rs_cuda *cuda, struct rs_cuda_process *process,
                                 uint32_t name, enum rs_op *op)
{
    *op = RS_OP_UNKNOWN;
    while (process->kernel_classes.count <= name)
        if (!RS_PUSH(&process->kernel_classes, UNCLASSED))
            return RS_KIND_KERNEL;

    uint8_t *class = &process->kernel_classes.items[name];
    if (*class == UNCLASSED) {
        const char *text = rs_strings_get(&process->part->strings, name).data;

        *class = rs_kernel_is_comm(text, cuda->sink->options, op) ? (uint8_t)(COMMUNICATES + *op)
                                                                  : COMPUTES;
    }
    if (*class == COMPUTES)
        return RS_KIND_KERNEL;
    *op = (enum rs_op)(*class - COMMUNICATES);
    return RS_KIND_COMM_KERNEL;
}

static uint32_t track_of(struct rs_cuda_process *process, int32_t device, int64_t lane)
{
    struct rs_rank *part = process->part;
    int64_t *known = rs_tuples_at(&process->tracks, RS_TUPLE(device, lane));

    if (*known == 0) {
        char name[48];

        if (lane == RS_UNKNOWN)
            snprintf(name, sizeof name, "%s", device == RS_NONE ? "host" : "no stream");
        else
            snprintf(name, sizeof name, "%s %" PRId64, device == RS_NONE ? "thread" : "stream",
                     lane);
        if (!RS_PUSH(&part->tracks,
                     (struct rs_track){rs_rank_intern(part, rs_bytes_of(name)), device, lane}))
            return 0;
        *known = (int64_t)part->tracks.count;
    }
    return (uint32_t)(*known - 1);
}

uint32_t rs_cuda_add(struct rs_cuda *cuda, struct rs_cuda_process *process,
                     const struct rs_cuda_activity *activity)
{
    struct rs_rank *part = process->part;
    enum rs_kind kind = activity->kind;
    bool is_work = rs_kind_is_device_work(kind);
    struct rs_comm comm = RS_COMM_UNKNOWN;

    part->facets |= RS_FACET_EVENTS;
    part->richness++;
    process->extent.start_ns = rs_min(process->extent.start_ns, activity->start_ns);
    process->extent.end_ns = rs_max(process->extent.end_ns, activity->start_ns + activity->dur_ns);
    if (is_work)
        process->lowest_device = rs_min(process->lowest_device, activity->device);
    if (!rs_rank_needs(part, RS_FACET_EVENTS) ||
        (kind == RS_KIND_INSTANT && !rs_rank_needs(part, RS_NEED_INSTANTS)))
        return RS_NO_EVENT;
    if (kind == RS_KIND_KERNEL)
        kind = rs_cuda_kernel_kind(cuda, process, activity->name, &comm.op);

    uint32_t track = track_of(process, activity->device, activity->lane);
    uint32_t event =
        rs_events_add(&part->events, (struct rs_event){activity->start_ns, activity->dur_ns,
                                                       activity->name, track, kind});
    if (event == RS_NO_EVENT)
        return event;
    if (part->events.bytes && activity->bytes >= 0)
        part->events.bytes[event] = activity->bytes;
    if (part->events.launch && activity->correlation > 0)
        rs_correlations_add(is_work ? &process->correlations.work : &process->correlations.calls,
                            activity->correlation, activity->start_ns, event);
    comm.event = event;
    if (kind == RS_KIND_COMM_KERNEL && rs_rank_needs(part, RS_FACET_COMMS))
        RS_PUSH(&part->comms, comm);
    return event;
}

static struct rs_endpoint end_of(char letter, int32_t stated, int32_t device)
{
    if (letter == 'H' || letter == 'h')
        return (struct rs_endpoint){RS_PLACE_HOST, RS_NONE};
    return rs_cuda_end(stated != RS_NONE || letter == 'P' || letter == 'p' ? stated : device);
}

struct rs_copy rs_cuda_copy(struct rs_bytes name, int32_t device, int32_t source, int32_t target)
{
    struct rs_copy copy = {RS_NO_EVENT, rs_cuda_end(RS_NONE), rs_cuda_end(RS_NONE)};
    const char *way = name.size > 6 ? rs_bytes_end(name) - 5 : "";

    if (!*way || (way[1] | 0x20) != 't' || (way[2] | 0x20) != 'o')
        return copy;
    if ((name.data[1] | 0x20) == 'u') {
        copy.traffic = RS_TRAFFIC_UNIFIED;
        /* Unlike an explicit DtoD, a migration is between two GPUs. */
        device = (way[0] | 0x20) == (way[3] | 0x20) ? RS_NONE : device;
    }
    copy.source = end_of(way[0], source, device);
    copy.target = end_of(way[3], target, device);
    return copy;
}

void rs_cuda_add_copy(struct rs_cuda *cuda, struct rs_cuda_process *process,
                      const struct rs_cuda_activity *activity, struct rs_copy copy)
{
    process->part->facets |= RS_FACET_COPIES;
    copy.event = rs_cuda_add(cuda, process, activity);
    if (copy.event != RS_NO_EVENT && rs_rank_needs(process->part, RS_FACET_COPIES))
        RS_PUSH(&process->part->copies, copy);
}

/* PyTorch's emit_nvtx numbers every range, which would leave no two with the same name. */
struct rs_bytes rs_cuda_range_name(struct rs_bytes text)
{
    const char *end = rs_bytes_end(text);

    for (const char *p = text.data; (p = memchr(p, ',', (size_t)(end - p))); p++) {
        struct rs_bytes rest = rs_bytes_between(p, end);

        if (rs_bytes_starts(rest, ", op_id = ") || rs_bytes_starts(rest, ", seq = "))
            return rs_bytes_between(text.data, p);
    }
    return text;
}

void rs_cuda_add_range(struct rs_cuda *cuda, struct rs_cuda_process *process, struct rs_bytes text,
                       int64_t start_ns, int64_t dur_ns, int64_t thread)
{
    struct rs_bytes name = rs_cuda_range_name(text);
    int64_t step = rs_range_step(name);
    /* Nsight Systems once wrote the MPI calls that it traced as ranges. */
    enum rs_kind kind = rs_bytes_starts(name, "MPI_") ? RS_KIND_COMM_API : RS_KIND_ANNOTATION;

    rs_cuda_add(cuda, process,
                &(struct rs_cuda_activity){kind, rs_rank_intern(process->part, name), start_ns,
                                           dur_ns, RS_NONE, thread, RS_UNKNOWN, RS_UNKNOWN});
    if (step >= 0 && step <= RS_RANK_MAX)
        RS_PUSH(&process->part->steps,
                (struct rs_step){(int32_t)step, start_ns, start_ns + dur_ns});
}

struct rs_bytes rs_cuda_call_name(struct rs_bytes name)
{
    size_t stem = name.size;

    while (stem > 0 && rs_is_digit(name.data[stem - 1]))
        stem--;
    /* The _v2 of cuMemAlloc_v2 is part of the function's name. */
    if (name.size - stem >= 4 && rs_bytes_ends((struct rs_bytes){name.data, stem}, "_v"))
        name.size = stem - 2;
    return name;
}

void rs_cuda_number(struct rs_cuda *cuda, int32_t first)
{
    struct rs_tuples taken = {0};
    rs_keys order = {0};

    for (uint32_t i = 0; cuda->processes.count > 1 && i < cuda->processes.count; i++) {
        const struct rs_cuda_process *process = cuda->processes.items[i];

        if (process->part->number == RS_NONE)
            RS_PUSH(&order, (struct rs_key){process->lowest_device, process->part->pid, i});
        else
            rs_tuples_at(&taken, RS_TUPLE(process->part->number));
    }
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++) {
        while (rs_tuples_find(&taken, RS_TUPLE(first)))
            first++;
        cuda->processes.items[order.items[i].item]->part->number = first++;
    }
    cuda->processes.failed |= !rs_tuples_free(&taken) || order.failed;
    RS_VEC_FREE(&order);
}

/* An allocation's thread is that of its call. */
static void close_memory(struct rs_cuda_process *process)
{
    const struct rs_events *events = &process->part->events;

    if (process->memory_calls.count > 0)
        rs_keys_sort(&process->correlations.calls);
    for (size_t i = 0; i < process->memory_calls.count; i++) {
        struct rs_key asked = process->memory_calls.items[i];
        struct rs_memory_change *change = &process->memory_changes.items[asked.item];
        const struct rs_key *call =
            rs_keys_last_up_to(&process->correlations.calls, asked.major, INT64_MAX);

        if (call)
            change->track = events->track[call->item];
    }
    process->part->failed |= process->memory_calls.failed;
    rs_memory_changes_close(&process->memory_changes, process->part);
}

static void finish(struct rs_cuda *cuda, struct rs_cuda_process *process, int64_t base_ns)
{
    struct rs_rank *part = process->part;

    if (process->extent.start_ns != RS_UNKNOWN)
        RS_PUSH(&part->captures, process->extent);
    close_memory(process);
    rs_dependencies_link(&process->dependencies, &process->correlations, part);
    rs_correlations_link(&process->correlations, part);
    rs_comm_ranges_apply(part, &cuda->sink->options->vocabulary);
    rs_comm_ranges_take_requests(part);

    size_t unlaunched = rs_nccl_calls_join(&process->nccl_calls, part);
    if (unlaunched > 0)
        rs_messages_add(
            cuda->sink->warnings, cuda->path,
            "left out %zu of NCCL's calls, whose thread launched no kernel for them, as "
            "in a graph or with a non-blocking communicator",
            unlaunched);
    rs_sink_close(cuda->sink, part, base_ns, cuda->path);
    if (rs_devices_communicate(part))
        rs_sink_split_devices(cuda->sink, part);
}

enum rs_status rs_cuda_close(struct rs_cuda *cuda, enum rs_status status, int64_t base_ns,
                             struct rs_error *error)
{
    bool failed = !rs_tuples_free(&cuda->by_id) || cuda->processes.failed || cuda->arena.failed;

    for (size_t i = 0; i < cuda->processes.count; i++) {
        struct rs_cuda_process *process = cuda->processes.items[i];

        failed |= !rs_tuples_free(&process->tracks) || process->kernel_classes.failed;
        if (status == RS_OK && !failed && !rs_rank_failed(process->part))
            finish(cuda, process, base_ns);
        rs_correlations_free(&process->correlations);
        rs_nccl_calls_free(&process->nccl_calls);
        RS_VEC_FREE(&process->kernel_classes);
        RS_VEC_FREE(&process->dependencies);
        RS_VEC_FREE(&process->event_records);
        RS_VEC_FREE(&process->memory_changes);
        RS_VEC_FREE(&process->memory_calls);
    }
    RS_VEC_FREE(&cuda->processes);
    rs_arena_free(&cuda->arena);
    return failed ? rs_fail_memory(error) : status;
}
