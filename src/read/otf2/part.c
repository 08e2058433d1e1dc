/* read/otf2/part.c: regions become events, and metrics samples. */
#include "read/otf2/part.h"

#include "model/totals.h"
#include "read/host_shares.h"
#include "read/names.h"

#include <math.h>
#include <strings.h>

/* ---- Regions ---- */

/* EZTrace gives no region a paradigm, so names count too. Its Fortran calls are in lower case. */
static bool communicates(const struct rs_otf2_archive *archive, OTF2_Paradigm paradigm,
                         const char *name)
{
    return paradigm == OTF2_PARADIGM_MPI || paradigm == OTF2_PARADIGM_SHMEM ||
           paradigm == OTF2_PARADIGM_GASPI || paradigm == OTF2_PARADIGM_UPC ||
           strncmp(name, "MPI_", 4) == 0 ||
           (archive->writer == RS_OTF2_BY_EZTRACE && strncasecmp(name, "mpi_", 4) == 0);
}

/* The program's own functions are annotations: they hold calls, and are not work beside them. */
static enum rs_kind host_kind(const struct rs_otf2_archive *archive,
                              const struct rs_otf2_definition *region, const char *name)
{
    OTF2_Paradigm paradigm = region->region.paradigm;

    if (archive->writer == RS_OTF2_BY_EZTRACE &&
        (strcmp(name, "Working") == 0 || strcmp(name, "EZTrace finalize") == 0))
        return RS_KIND_DROPPED;
    if (paradigm != OTF2_PARADIGM_COMPILER && communicates(archive, paradigm, name))
        return RS_KIND_COMM_API;
    if (paradigm == OTF2_PARADIGM_CUDA || paradigm == OTF2_PARADIGM_HIP ||
        paradigm == OTF2_PARADIGM_OPENCL || paradigm == OTF2_PARADIGM_PTHREAD ||
        region->region.role == OTF2_REGION_ROLE_FILE_IO ||
        region->region.role == OTF2_REGION_ROLE_FILE_IO_METADATA)
        return RS_KIND_API;
    return RS_KIND_ANNOTATION;
}

static enum rs_kind kind_of(const struct rs_otf2_part *part,
                            const struct rs_otf2_definition *region, const char *name)
{
    const struct rs_otf2_archive *archive = part->archive;
    const char *description = rs_otf2_text(archive, region->region.description);
    enum rs_op op;

    for (int kind = 0; archive->writer == RS_OTF2_BY_RANKSCOPE && kind < RS_KIND_DROPPED; kind++)
        if (strcmp(description, rs_kind_category(kind)) == 0 &&
            (kind <= RS_KIND_DEVICE_MARK) == (part->location->device != RS_NONE))
            return kind;
    if (part->location->device == RS_NONE)
        return host_kind(archive, region, name);
    if (region->region.role == OTF2_REGION_ROLE_ARTIFICIAL) /* such as "COMPUTE IDLE" */
        return RS_KIND_DEVICE_MARK;
    if (region->region.role == OTF2_REGION_ROLE_DATA_TRANSFER)
        return RS_KIND_COPY;
    return rs_kernel_is_comm(name, part->sink->options, &op) ? RS_KIND_COMM_KERNEL : RS_KIND_KERNEL;
}

static uint32_t add_region(struct rs_otf2_part *part, uint32_t id)
{
    static const struct rs_otf2_definition undefined = {.name = OTF2_UNDEFINED_STRING};
    const struct rs_otf2_definition *found = rs_otf2_find(part->archive, RS_OTF2_REGION, id);
    const struct rs_otf2_definition *definition = found ? found : &undefined;
    const char *text = rs_otf2_text(part->archive, definition->name);
    struct rs_bytes name = rs_bytes_of(*text ? text : "[unknown]");
    struct rs_otf2_region region = {id, rs_rank_intern(part->rank, name),
                                    kind_of(part, definition, name.data), RS_NO_STEP};
    int64_t step = region.kind == RS_KIND_ANNOTATION ? rs_range_step(name) : RS_UNKNOWN;

    region.is_tallied = rs_kind_domain(region.kind) != RS_DOMAIN_NONE;
    if (region.kind == RS_KIND_OP)
        part->rank->computes_between_calls = false;
    if (step >= 0 && step <= RS_RANK_MAX)
        region.step = (int32_t)step;
    if (region.kind == RS_KIND_COMM_API && !part->rank->backend &&
        strncasecmp(name.data, "mpi_", 4) == 0)
        part->rank->backend = rs_rank_intern(part->rank, rs_bytes_of("mpi"));
    if (RS_PUSH(&part->regions, region) &&
        rs_index_add(&part->region_index, rs_hash_int(0, id), part->regions.count - 1))
        return (uint32_t)part->regions.count - 1;
    part->rank->failed = true;
    return RS_NO_EVENT;
}

/* Its index among the location's regions; RS_NO_EVENT if memory has run out. */
static inline uint32_t region_of(struct rs_otf2_part *part, uint32_t id)
{
    for (struct rs_probe probe = rs_index_probe(&part->region_index, rs_hash_int(0, id));
         rs_index_next(&part->region_index, &probe);)
        if (part->regions.items[probe.item].id == id)
            return probe.item;
    return add_region(part, id);
}

static uint32_t region_in_context(const struct rs_otf2_part *part, uint32_t id)
{
    const struct rs_otf2_definition *context = rs_otf2_find(part->archive, RS_OTF2_CONTEXT, id);

    return context ? context->context.region : OTF2_UNDEFINED_REGION;
}

static void add_track(struct rs_otf2_part *part)
{
    const struct rs_otf2_definition *definition = part->location->definition;
    struct rs_bytes name = rs_bytes_of(rs_otf2_text(part->archive, definition->name));

    if (part->location->device != RS_NONE && rs_bytes_starts(name, "device "))
        name = rs_bytes_after(name, ": ");
    part->has_track =
        RS_PUSH(&part->rank->tracks,
                (struct rs_track){rs_rank_intern(part->rank, name), part->location->device,
                                  (int64_t)(definition->id & INT64_MAX)});
}

/* It lasts no time until it is ended. */
static inline uint32_t begin_event(struct rs_otf2_part *part, int64_t time_ns, uint32_t name,
                                   enum rs_kind kind)
{
    if (!part->has_track)
        add_track(part);
    if (!part->has_track)
        return RS_NO_EVENT;
    part->event_count++;
    part->extent.start_ns = rs_min(part->extent.start_ns, time_ns);
    return rs_events_add(
        &part->rank->events,
        (struct rs_event){time_ns, 0, name, (uint32_t)part->rank->tracks.count - 1, kind});
}

static inline void enter(struct rs_otf2_part *part, uint32_t id, int64_t time_ns)
{
    uint32_t index = region_of(part, id);

    if (index == RS_NO_EVENT || part->regions.items[index].kind == RS_KIND_DROPPED)
        return;

    const struct rs_otf2_region *region = &part->regions.items[index];
    uint32_t event = begin_event(part, time_ns, region->name, region->kind);
    if (event != RS_NO_EVENT)
        RS_PUSH(&part->stack, (struct rs_otf2_entered){index, event});
}

static inline void sum_up(struct rs_rank *rank, struct rs_otf2_region *region, uint32_t event)
{
    if (rs_rank_needs(rank, RS_FACET_TOTALS) && region->is_tallied &&
        rank->events.kind[event] != RS_KIND_DROPPED)
        rs_totals_add(rank, event, &region->total_plus_one);
    /* A device's copies may lie behind it, and then it must not be counted again. */
    rank->events.kind[event] = RS_KIND_DROPPED;
    rank->events.count -= event + 1 == rank->events.count;
}

static inline void leave_innermost(struct rs_otf2_part *part, int64_t time_ns)
{
    struct rs_otf2_entered entered = part->stack.items[--part->stack.count];
    struct rs_events *events = &part->rank->events;
    int32_t step = part->regions.items[entered.region].step;

    events->dur_ns[entered.event] = time_ns - events->start_ns[entered.event];
    if (!part->keeps_events)
        sum_up(part->rank, &part->regions.items[entered.region], entered.event);
    if (step != RS_NO_STEP)
        RS_PUSH(&part->rank->steps,
                (struct rs_step){step, events->start_ns[entered.event], time_ns});
}

/* An exception or a longjmp may leave several regions at once. */
static void leave_outer(struct rs_otf2_part *part, uint32_t id, int64_t time_ns)
{
    enum {
        SKIPPED_MAX = 256
    };
    uint32_t index = region_of(part, id);

    if (index == RS_NO_EVENT || part->regions.items[index].kind == RS_KIND_DROPPED)
        return;
    for (size_t depth = part->stack.count; depth > 0 && depth + SKIPPED_MAX > part->stack.count;
         depth--) {
        if (part->stack.items[depth - 1].region == index) {
            while (part->stack.count >= depth)
                leave_innermost(part, time_ns);
            return;
        }
    }
    part->strays++;
}

static inline void leave(struct rs_otf2_part *part, uint32_t id, int64_t time_ns)
{
    if (part->stack.count > 0 &&
        part->regions.items[part->stack.items[part->stack.count - 1].region].id == id)
        leave_innermost(part, time_ns);
    else
        leave_outer(part, id, time_ns);
}

/* ---- Metrics and transfers ---- */

static const struct rs_otf2_definition *member_of(const struct rs_otf2_archive *archive,
                                                  uint32_t id, uint64_t position)
{
    const struct rs_otf2_definition *metric = rs_otf2_find(archive, RS_OTF2_METRIC, id);

    if (metric && metric->metric.instance_of != OTF2_UNDEFINED_METRIC)
        metric = rs_otf2_find(archive, RS_OTF2_METRIC, metric->metric.instance_of);
    return metric && position < metric->size / sizeof *metric->metric_members
               ? rs_otf2_find(archive, RS_OTF2_METRIC_MEMBER, metric->metric_members[position])
               : NULL;
}

/* Each thread has counters of its own, so all but the first add their name. */
static void add_sample(struct rs_otf2_part *part, uint32_t metric, struct rs_otf2_value value,
                       int64_t time_ns)
{
    const struct rs_otf2_archive *archive = part->archive;
    const struct rs_otf2_location *location = part->location;
    const struct rs_otf2_definition *member = member_of(archive, metric, value.position);

    if (!member || !isfinite(value.value * member->metric_member.scale))
        return;

    int64_t *name = rs_tuples_at(&part->metric_names,
                                 RS_TUPLE((int64_t)member->id, (int64_t)location->definition->id));
    if (!*name) {
        const char *text = rs_otf2_text(archive, member->name);

        if (location != archive->processes[location->process].locations &&
            location->definition->location.type != OTF2_LOCATION_TYPE_METRIC)
            text = rs_arena_printf(&part->arena, "%s (%s)", text,
                                   rs_otf2_text(archive, location->definition->name));
        *name = rs_rank_intern(part->rank, rs_bytes_of(*text ? text : "[unknown]"));
    }
    RS_PUSH(&part->rank->samples, (struct rs_sample){(uint32_t)*name, location->device, time_ns,
                                                     value.value * member->metric_member.scale});
}

/* Score-P writes a device's copy as a one-sided access from its stream, outside any region. */
static void follow_copy(struct rs_otf2_part *part, enum rs_otf2_happens happens,
                        const struct rs_otf2_transfer *transfer, int64_t time_ns)
{
    struct rs_events *events = &part->rank->events;
    uint64_t bytes = transfer->sent_bytes | transfer->received_bytes;

    if (happens == RS_OTF2_ACCESS_DONE) {
        if (part->copy != RS_NO_EVENT)
            events->dur_ns[part->copy] = time_ns - events->start_ns[part->copy];
        part->copy = RS_NO_EVENT;
        return;
    }

    const char *name = happens == RS_OTF2_GET ? "copy to the device" : "copy from the device";
    part->copy =
        begin_event(part, time_ns, rs_rank_intern(part->rank, rs_bytes_of(name)), RS_KIND_COPY);
    if (part->copy != RS_NO_EVENT && events->bytes && bytes < INT64_MAX)
        events->bytes[part->copy] = (int64_t)bytes;
}

static void add_transfer(struct rs_otf2_part *part, struct rs_otf2_event event,
                         const struct rs_otf2_transfer *transfer, int64_t time_ns)
{
    if (event.happens >= RS_OTF2_PUT && part->location->device != RS_NONE)
        follow_copy(part, event.happens, transfer, time_ns);
    else if (part->stack.count == 0)
        part->strays++;
    else if (rs_rank_needs(part->rank, RS_FACET_COMMS))
        rs_otf2_add_transfer(part, part->stack.items[part->stack.count - 1].event, event, transfer);
}

/* ---- Locations ---- */

/* False if the child ended first. */
static inline bool take_event(struct rs_otf2_part *part, struct rs_otf2_event event,
                              int64_t time_ns, struct rs_child *child)
{
    struct rs_otf2_transfer transfer;
    struct rs_otf2_value value;

    switch (event.happens) {
    case RS_OTF2_ENTER_CONTEXT:
        event.subject = region_in_context(part, event.subject);
        /* fall through */
    case RS_OTF2_ENTER:
        enter(part, event.subject, time_ns);
        return true;
    case RS_OTF2_LEAVE_CONTEXT:
        event.subject = region_in_context(part, event.subject);
        /* fall through */
    case RS_OTF2_LEAVE:
        leave(part, event.subject, time_ns);
        return true;
    case RS_OTF2_PAUSE:
        part->was_paused = true;
        return true;
    case RS_OTF2_VALUE:
        if (!rs_child_take(child, &value, sizeof value))
            return false;
        add_sample(part, event.subject, value, time_ns);
        return true;
    default:
        if (!rs_child_take(child, &transfer, sizeof transfer))
            return false;
        add_transfer(part, event, &transfer, time_ns);
        return true;
    }
}

static enum rs_status take_events(struct rs_otf2_part *part, struct rs_child *child,
                                  struct rs_error *error, int64_t *last_ns)
{
    const double longest_ns = (double)RS_TIME_MAX_NS / 4, ns_per_tick = part->archive->ns_per_tick;
    const uint64_t first_ticks = part->archive->first_ticks;
    uint64_t last_ticks = 0;

    for (struct rs_otf2_event event; rs_child_take(child, &event, sizeof event);) {
        if (event.happens == RS_OTF2_EVENTS_END)
            return rs_otf2_take_outcome(child, error);

        /* Past the end of a cut-off file, the library reads what an earlier chunk left behind. */
        double time_ns = (double)(int64_t)(event.ticks - first_ticks) * ns_per_tick;
        if (event.ticks < last_ticks || fabs(time_ns) > longest_ns)
            return rs_fail(error, RS_BAD_INPUT, "it is cut off or damaged (a time is impossible)");
        last_ticks = event.ticks;
        *last_ns = rs_max(*last_ns, (int64_t)(time_ns + 0.5));
        if (!take_event(part, event, *last_ns, child))
            break;
    }
    return rs_fail(error, RS_BAD_INPUT, "it is damaged (libotf2 crashed)");
}

enum rs_status rs_otf2_part_take(struct rs_otf2_part *part, const struct rs_otf2_location *location,
                                 struct rs_child *child, struct rs_error *error)
{
    struct rs_events *events = &part->rank->events;
    int64_t before = part->event_count;
    int64_t last_ns = RS_UNKNOWN;

    part->location = location;
    part->has_track = false;
    part->copy = RS_NO_EVENT;
    part->regions.count = 0;
    rs_index_free(&part->region_index);

    enum rs_status status = take_events(part, child, error, &last_ns);
    /* What the last call says may come from beyond the cut. */
    if (status != RS_OK && part->stack.count > 0) {
        uint32_t event = part->stack.items[part->stack.count - 1].event;

        if (rs_kind_is_comm(events->kind[event]))
            events->kind[event] = RS_KIND_DROPPED;
    }
    while (part->stack.count > 0)
        leave_innermost(part, last_ns);
    if (part->event_count > before)
        part->extent.end_ns = rs_max(part->extent.end_ns, last_ns);
    part->rank->is_cut |= status != RS_OK;
    return status;
}

bool rs_otf2_part_open(struct rs_otf2_part *part, const struct rs_otf2_archive *archive,
                       const struct rs_otf2_process *process, struct rs_sink *sink)
{
    struct rs_rank *rank = rs_sink_open(sink);

    *part = (struct rs_otf2_part){archive, sink, rank, {RS_UNKNOWN, RS_UNKNOWN}};
    if (!rank)
        return false;
    part->keeps_events = rs_sink_wants_events(sink);
    rank->number = process->rank;
    rank->world_size = process->rank < archive->world_size ? archive->world_size : RS_NONE;
    rank->host = rs_rank_intern(rank, rs_bytes_of(process->host));
    rank->computes_between_calls = true;
    rank->facets = RS_FACET_EVENTS | RS_FACET_COMMS | RS_FACET_GROUPS;
    return true;
}

static void finish(struct rs_otf2_part *part)
{
    struct rs_rank *rank = part->rank;
    struct rs_messages *warnings = part->sink->warnings;
    const char *path = part->archive->anchor->file.path;

    rank->richness = part->event_count;
    RS_PUSH(&rank->captures, part->extent);
    rs_otf2_finish_transfers(part);
    if (rank->is_cut)
        rs_rank_compact(rank);
    if (rs_rank_needs(rank, RS_FACET_STEP_TOTALS) && rank->computes_between_calls &&
        !rs_rank_has_device_work(rank))
        rs_host_shares_derive(rank);
    if (part->strays > 0)
        rs_messages_add(warnings, path,
                        "left out messages outside any region, or ends of regions never entered");
    if (part->was_paused)
        rs_messages_add(warnings, path,
                        "the measurement was switched off for a time, which counts as computation");
    rs_sink_close(part->sink, rank, part->archive->first_ns, path);
}

void rs_otf2_part_close(struct rs_otf2_part *part)
{
    struct rs_rank *rank = part->rank;

    if (!rank)
        return;
    if (part->event_count > 0 && !rs_rank_failed(rank))
        finish(part);
    rank->failed |= part->regions.failed || part->stack.failed || part->comms.failed ||
                    part->requests.failed || part->arena.failed;
    rank->failed |= !rs_tuples_free(&part->metric_names);
    rank->failed |= !rs_tuples_free(&part->comm_indexes);
    /* A process without events is a rank that was not traced. */
    if (rank->richness == 0 && !rs_rank_failed(rank))
        rs_rank_destroy(part->sink->parts.items[--part->sink->parts.count]);
    RS_VEC_FREE(&part->regions);
    RS_VEC_FREE(&part->stack);
    RS_VEC_FREE(&part->comms);
    RS_VEC_FREE(&part->requests);
    rs_index_free(&part->region_index);
    rs_index_free(&part->request_index);
    rs_arena_free(&part->arena);
}
