/* read/rocm/process.c: turns what any of AMD's formats says into events, totals and counters. */
#include "read/rocm/process.h"

#include "model/totals.h"
#include "read/comm_ranges.h"
#include "read/names.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum lane_kind {
    THREAD,
    STREAM,
    COPY_ENGINE
};

static void report(struct rs_rocm_process *process, struct rs_rocm_faults *faults, const char *verb,
                   const char *noun, const char *rest)
{
    if (faults->count > 0)
        rs_messages_add(process->sink->warnings, process->path, "%s %" PRId64 " %s%s%s; %s%s", verb,
                        faults->count, noun, rs_plural((uint64_t)faults->count), rest,
                        faults->count > 1 ? "the first at " : "", faults->first);
    faults->count = 0;
}

void rs_rocm_next_view(struct rs_rocm_process *process, const char *path, const char *place_name)
{
    report(process, &process->skipped, "skipped", "record", "");
    report(process, &process->ruined_times, "no duration for", "record", " with ruined timestamps");
    report(process, &process->bad_values, "left out", "counter value", "");
    report(process, &process->rounded_values, "a spreadsheet rounded", "counter value",
           "; use the profiler's own file for exact checks");
    rs_rocm_forget_dispatches(process);
    process->earlier_facts = process->facts;
    process->view_has_kernels = false;
    process->view++;
    process->path = path;
    process->place_name = place_name;
    process->place = 0;
}

void rs_rocm_fault(struct rs_rocm_process *process, struct rs_rocm_faults *faults,
                   const char *format, ...)
{
    if (faults->count++ > 0)
        return;

    va_list arguments;
    int size = snprintf(faults->first, sizeof faults->first, "%s %" PRId64 ": ",
                        process->place_name, process->place);

    va_start(arguments, format);
    vsnprintf(faults->first + size, sizeof faults->first - (size_t)size, format, arguments);
    va_end(arguments);
}

const struct rs_rocm_agent *rs_rocm_agent(const struct rs_rocm_process *process, int64_t handle)
{
    for (size_t i = 0; i < process->agents.count; i++)
        if (process->agents.items[i].handle == handle)
            return &process->agents.items[i];
    return NULL;
}

void rs_rocm_add_agent(struct rs_rocm_process *process, struct rs_rocm_agent agent)
{
    struct rs_rank *part = process->part;
    struct rs_rocm_agent *known = (struct rs_rocm_agent *)rs_rocm_agent(process, agent.handle);
    bool is_listed = agent.is_cpu || agent.number == RS_NONE;

    if (known)
        *known = agent;
    else
        part->failed |= !RS_PUSH(&process->agents, agent);
    for (size_t i = 0; i < part->devices.count; i++)
        is_listed |= part->devices.items[i].number == agent.number;
    if (!is_listed)
        RS_PUSH(&part->devices, (struct rs_device){agent.number, agent.architecture, RS_UNKNOWN});
}

enum rs_rocm_fact rs_rocm_fact_of(struct rs_bytes domain)
{
    return rs_bytes_starts(domain, "HIP")      ? RS_ROCM_HIP
           : rs_bytes_starts(domain, "HSA")    ? RS_ROCM_HSA
           : rs_bytes_starts(domain, "RCCL")   ? RS_ROCM_RCCL
           : rs_bytes_starts(domain, "MARKER") ? RS_ROCM_MARKERS
                                               : RS_ROCM_OTHER_API;
}

static enum rs_kind kind_of(enum rs_rocm_fact fact)
{
    return fact == RS_ROCM_KERNELS   ? RS_KIND_KERNEL
           : fact == RS_ROCM_COPIES  ? RS_KIND_COPY
           : fact == RS_ROCM_RCCL    ? RS_KIND_COMM_API
           : fact == RS_ROCM_MARKERS ? RS_KIND_ANNOTATION
                                     : RS_KIND_API;
}

static uint32_t track_of(struct rs_rocm_process *process, enum lane_kind kind, int32_t device,
                         int64_t lane)
{
    static const char *const words[] = {"thread", "stream", "copies"};
    struct rs_rank *part = process->part;
    int64_t *track = rs_tuples_at(&process->tracks, RS_TUPLE(kind, device, lane));

    if (*track == 0) {
        int64_t id = lane == RS_UNKNOWN || (lane < 0 && kind != STREAM) ? 0 : lane;
        char name[48];

        snprintf(name, sizeof name, id > 0 || kind == STREAM ? "%s %" PRId64 : "%s",
                 id < 0 ? "queue" : words[kind], id < 0 ? -id : id);
        RS_PUSH(&part->tracks,
                (struct rs_track){rs_rank_intern(part, rs_bytes_of(name)), device, id});
        *track = (int64_t)part->tracks.count;
    }
    return (uint32_t)*track - 1;
}

static int64_t duration_of(const struct rs_rocm_span *span)
{
    bool is_possible = span->start_ns >= 0 && span->end_ns >= span->start_ns && span->end_ns > 0 &&
                       rs_time_is_possible(span->start_ns, span->end_ns - span->start_ns);

    return is_possible ? span->end_ns - span->start_ns : RS_UNKNOWN;
}

/* Returns the event's index, if it is stored. One without a time is only counted. */
static uint32_t add_event(struct rs_rocm_process *process, enum rs_rocm_fact fact,
                          enum rs_kind kind, const struct rs_rocm_span *span)
{
    struct rs_rank *part = process->part;
    int64_t dur_ns = duration_of(span);

    part->richness++;
    if (dur_ns == RS_UNKNOWN) {
        if (span->start_ns != RS_UNKNOWN && span->end_ns != RS_UNKNOWN)
            rs_rocm_fault(process, &process->ruined_times, "it runs from %" PRId64 " to %" PRId64,
                          span->start_ns, span->end_ns);
        ++*rs_tuples_at(&process->untimed, RS_TUPLE(kind, span->name));
        part->facets |= RS_FACET_TOTALS;
        return RS_NO_EVENT;
    }
    process->facts |= fact;
    part->facets |= RS_FACET_EVENTS;
    process->capture.start_ns = rs_min(process->capture.start_ns, span->start_ns);
    process->capture.end_ns = rs_max(process->capture.end_ns, span->end_ns);
    if (!rs_rank_needs(part, RS_FACET_EVENTS))
        return RS_NO_EVENT;

    bool on_device = fact <= RS_ROCM_COPIES;
    uint32_t track = on_device ? track_of(process, fact == RS_ROCM_COPIES ? COPY_ENGINE : STREAM,
                                          (int32_t)rs_max(span->device, 0), span->lane)
                               : track_of(process, THREAD, RS_NONE, span->lane);
    uint32_t event = rs_events_add(
        &part->events, (struct rs_event){span->start_ns, dur_ns, span->name, track, kind});

    if (event != RS_NO_EVENT && span->correlation > 0 && part->events.launch &&
        fact != RS_ROCM_MARKERS)
        rs_correlations_add(on_device ? &process->correlations.work : &process->correlations.calls,
                            span->correlation, span->start_ns, event);
    return event;
}

/* Kernels that an earlier view gave without times are given again by this one. */
static void forget_untimed_kernels(struct rs_rocm_process *process)
{
    for (size_t i = 0; i < process->untimed.entries.count; i++)
        if (process->untimed.entries.items[i].key.a <= RS_KIND_COMM_KERNEL)
            process->untimed.entries.items[i].value = 0;
}

void rs_rocm_add_kernel(struct rs_rocm_process *process, struct rs_rocm_span span)
{
    enum {
        COMPUTES = -1
    };
    struct rs_rank *part = process->part;

    if (process->earlier_facts & RS_ROCM_KERNELS)
        return;
    if (!process->view_has_kernels)
        forget_untimed_kernels(process);
    process->view_has_kernels = true;

    /* The op plus one, decided once for each name. */
    int64_t *known = rs_tuples_at(&process->comm_ops, RS_TUPLE(span.name));
    if (*known == 0) {
        enum rs_op op = RS_OP_UNKNOWN;
        const char *name = rs_strings_get(&part->strings, span.name).data;

        *known = rs_kernel_is_comm(name, process->sink->options, &op) ? (int64_t)op + 1 : COMPUTES;
    }

    int64_t role = *known;
    uint32_t event = add_event(process, RS_ROCM_KERNELS,
                               role == COMPUTES ? RS_KIND_KERNEL : RS_KIND_COMM_KERNEL, &span);
    if (event != RS_NO_EVENT && role != COMPUTES && rs_rank_needs(part, RS_FACET_COMMS)) {
        struct rs_comm comm = RS_COMM_UNKNOWN;

        comm.event = event;
        comm.op = (enum rs_op)(role - 1);
        RS_PUSH(&part->comms, comm);
    }
}

void rs_rocm_add_call(struct rs_rocm_process *process, enum rs_rocm_fact fact,
                      struct rs_rocm_span span)
{
    if (!(process->earlier_facts & fact))
        add_event(process, fact, kind_of(fact), &span);
}

static void number_end(struct rs_endpoint *end, int32_t device)
{
    if (end->place == RS_PLACE_HOST)
        return;
    if (device != RS_NONE)
        *end = (struct rs_endpoint){RS_PLACE_DEVICE, device};
    else
        *end = (struct rs_endpoint){RS_PLACE_UNKNOWN};
}

void rs_rocm_add_copy(struct rs_rocm_process *process, struct rs_rocm_span span, int32_t source,
                      int32_t target, int64_t bytes)
{
    struct rs_rank *part = process->part;
    struct rs_copy copy = {0};

    if (process->earlier_facts & RS_ROCM_COPIES)
        return;

    struct rs_bytes name = rs_strings_get(&part->strings, span.name);
    rs_copy_ends(rs_bytes_starts(name, "MEMORY_COPY_") ? rs_bytes_after(name, "COPY_") : name,
                 span.device, &copy);
    /* A record that names one device means the end that is not the host. */
    number_end(&copy.source,
               source == RS_NONE && copy.target.place == RS_PLACE_HOST ? span.device : source);
    number_end(&copy.target,
               target == RS_NONE && copy.source.place == RS_PLACE_HOST ? span.device : target);
    if (span.device == RS_NONE)
        span.device = copy.source.place == RS_PLACE_DEVICE ? source : target;
    copy.event = add_event(process, RS_ROCM_COPIES, RS_KIND_COPY, &span);
    if (copy.event == RS_NO_EVENT)
        return;
    if (part->events.bytes && bytes >= 0)
        part->events.bytes[copy.event] = bytes;
    if (rs_rank_needs(part, RS_FACET_COPIES))
        RS_PUSH(&part->copies, copy);
}

void rs_rocm_add_total(struct rs_rocm_process *process, enum rs_rocm_fact fact,
                       struct rs_total total)
{
    if (process->earlier_facts & fact)
        return;
    if (fact == RS_ROCM_KERNELS && !(process->facts & fact))
        forget_untimed_kernels(process);
    process->facts |= fact;
    process->part->facets |= RS_FACET_TOTALS;
    process->part->richness++;
    total.kind = kind_of(fact);
    process->part->failed |= !RS_PUSH(&process->totals, total);
}

struct rs_dispatch rs_rocm_dispatch(const struct rs_rocm_process *process,
                                    const struct rs_rocm_span *span, int64_t id,
                                    const struct rs_rocm_agent *agent, const int64_t grid[3],
                                    const int64_t group[3], int64_t wave_size)
{
    struct rs_dispatch dispatch = rs_dispatch_of(span->name, span->device, id);

    agent = agent ? agent : &process->any_agent;
    dispatch.architecture = agent->architecture;
    dispatch.compute_units = agent->compute_units > 0 ? agent->compute_units : RS_UNKNOWN;
    dispatch.dur_ns = duration_of(span);
    rs_dispatch_set_geometry(&dispatch, grid, group, wave_size > 0 ? wave_size : agent->wave_size);
    return dispatch;
}

/* Stated totals keep a name's events from being summed later, so those are summed first. */
static void add_totals(struct rs_rocm_process *process)
{
    struct rs_rank *part = process->part;

    for (size_t i = 0; i < process->untimed.entries.count; i++) {
        struct rs_tuple_entry entry = process->untimed.entries.items[i];

        if (entry.value > 0)
            RS_PUSH(&process->totals,
                    (struct rs_total){(enum rs_kind)entry.key.a, (uint32_t)entry.key.b, entry.value,
                                      RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN});
    }
    part->failed |= process->totals.failed;
    if (process->totals.count > 0 && !rs_rank_failed(part))
        rs_totals_derive(part);
    for (size_t i = 0; i < process->totals.count; i++)
        RS_PUSH(&part->totals, process->totals.items[i]);
}

void rs_rocm_finish(struct rs_rocm_process *process)
{
    struct rs_tuples *maps[] = {&process->tracks, &process->comm_ops, &process->untimed,
                                &process->passes};
    struct rs_rank *part = process->part;

    rs_rocm_next_view(process, NULL, NULL);
    if (process->capture.start_ns != RS_UNKNOWN)
        RS_PUSH(&part->captures, process->capture);
    if (part->events.launch && !rs_rank_failed(part)) {
        rs_correlations_link(&process->correlations, part);
        rs_comm_ranges_apply(part, &process->sink->options->vocabulary);
        rs_comm_ranges_take_requests(part);
    }
    if (rs_rank_needs(part, RS_FACET_TOTALS))
        add_totals(process);
    rs_correlations_free(&process->correlations);
    rs_feed_free(&process->feed);
    RS_VEC_FREE(&process->agents);
    RS_VEC_FREE(&process->totals);
    for (size_t i = 0; i < RS_COUNT(maps); i++)
        part->failed |= !rs_tuples_free(maps[i]);
}
