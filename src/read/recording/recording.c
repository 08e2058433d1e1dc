/* read/recording/recording.c: the reader for the files that `rankscope record` writes. */
#include "read/recording/recording.h"

#include "read/names.h"

#include <inttypes.h>

uint32_t rs_conversion_name(struct rs_conversion *conversion, uint32_t id)
{
    const char *text = rs_recording_name(conversion->recording, id);

    if (!text || !*text)
        return rs_rank_intern(conversion->part, rs_bytes_of("[unknown]"));
    if (!conversion->strings[id])
        conversion->strings[id] = rs_rank_intern(conversion->part, rs_bytes_of(text));
    return conversion->strings[id];
}

enum rs_kind rs_conversion_kind(const struct rs_conversion *conversion, uint32_t measure,
                                uint32_t backend)
{
    const char *name = rs_recording_name(conversion->recording, backend);

    switch (measure) {
    case RS_REC_CALL_TICKS:
        return name && strcmp(name, "mpi") == 0 ? RS_KIND_COMM_API : RS_KIND_API;
    case RS_REC_KERNEL_NS:
        return name && strcmp(name, "nccl") == 0 ? RS_KIND_COMM_KERNEL : RS_KIND_KERNEL;
    case RS_REC_COPY_NS:
        return RS_KIND_COPY;
    case RS_REC_FILL_NS:
        return RS_KIND_MEMSET;
    case RS_REC_OTHER_DEVICE_NS:
        return RS_KIND_DEVICE_MARK;
    case RS_REC_RANGE_TICKS:
        return RS_KIND_ANNOTATION;
    default:
        return RS_KIND_DROPPED;
    }
}

enum rs_kind rs_conversion_named_kind(const struct rs_conversion *conversion, uint32_t measure,
                                      uint32_t backend, uint32_t name)
{
    enum rs_kind kind = rs_conversion_kind(conversion, measure, backend);
    const char *text = rs_recording_name(conversion->recording, name);
    enum rs_op op;

    if (kind != RS_KIND_KERNEL || !text)
        return kind;
    if (!conversion->kernel_kinds[name])
        conversion->kernel_kinds[name] = rs_kernel_is_comm(text, conversion->options, &op)
                                             ? 1 + RS_KIND_COMM_KERNEL
                                             : 1 + RS_KIND_KERNEL;
    return (enum rs_kind)(conversion->kernel_kinds[name] - 1);
}

struct rs_endpoint rs_stored_device(int32_t device)
{
    if (device == RS_REC_HOST)
        return (struct rs_endpoint){RS_PLACE_HOST, RS_NONE};
    device = rs_stored_number(device);
    return (struct rs_endpoint){device == RS_NONE ? RS_PLACE_UNKNOWN : RS_PLACE_DEVICE, device};
}

int64_t rs_conversion_host_time(const struct rs_conversion *conversion, int64_t host_ns)
{
    const int64_t limit_ns = (int64_t)1 << 59;
    int64_t time_ns;

    if (__builtin_sub_overflow(host_ns, conversion->recording->header.clock[0].host_ns, &time_ns) ||
        time_ns < -limit_ns || time_ns > limit_ns)
        return RS_UNKNOWN;
    return time_ns;
}

/* Processes that no launcher numbered are one job of one rank. */
static int32_t rank_of(const struct rs_rec_header *header)
{
    return rs_stored_number(header->rank) == RS_NONE ? 0 : header->rank;
}

/* The size says how many a large file holds. That of a small one is mostly spare room, but its
 * totals are among its first records. */
static int64_t estimate_calls(const struct rs_rec_header *header, struct rs_bytes head)
{
    const uint64_t spare_bytes = 256 << 10, call_bytes = RS_WORDS_A_CALL * sizeof(uint64_t);
    uint64_t bytes = header->file_bytes < UINT64_MAX >> 20 ? header->file_bytes : 0;
    int64_t counted = 0;
    struct rs_rec_total row;

    for (size_t at = header->header_bytes; at + sizeof row <= head.size; at += row.head.bytes) {
        memcpy(&row, head.data + at, sizeof row);
        if (row.head.bytes < RS_REC_ALIGN)
            break;
        if (row.head.type == RS_REC_TOTAL && row.measure == RS_REC_CALL_TICKS && !row.detail)
            counted = rs_min(counted + (int64_t)(row.count % (UINT64_C(1) << 48)),
                             (int64_t)(bytes / call_bytes));
    }
    return rs_max(counted, bytes > spare_bytes ? (int64_t)((bytes - spare_bytes) / call_bytes) : 0);
}

static struct rs_probe_result recording_probe(const struct rs_head *head)
{
    struct rs_rec_header header;

    if (!rs_bytes_starts(head->bytes, RS_REC_MAGIC)) {
        if (!strstr(rs_path_name(head->path), RS_REC_SUFFIX))
            return (struct rs_probe_result){RS_MATCH_NONE};
        return (struct rs_probe_result){RS_MATCH_NONE, "it does not start as a recording does",
                                        .looks_damaged = true};
    }
    if (head->bytes.size < sizeof header)
        return (struct rs_probe_result){RS_MATCH_CERTAIN};
    memcpy(&header, head->bytes.data, sizeof header);

    /* NCCL may give a rank to a process that no launcher numbered. */
    bool is_joint = header.flags & RS_REC_FLAG_JOINT;

    return (struct rs_probe_result){RS_MATCH_CERTAIN,
                                    .has_gaps = header.flags & RS_REC_FLAG_GAPS ||
                                                header.losses[RS_REC_LOSS_TRACE],
                                    .calls = estimate_calls(&header, head->bytes),
                                    .states_rank = !is_joint || header.rank >= 0,
                                    .rank = rank_of(&header),
                                    .variant = is_joint ? RS_RECORDING_JOINT : 0};
}

/* From the start of the first call to the end of the last, or its start if it is open. */
static struct rs_capture extent_of_calls(const struct rs_recording *recording)
{
    struct rs_capture extent = {RS_UNKNOWN, RS_UNKNOWN};

    for (size_t i = 0; i < recording->threads.count; i++) {
        const struct rs_rec_thread *thread = recording->threads.items[i];
        uint64_t last = thread->end_ticks ? thread->end_ticks : thread->start_ticks;

        if (!thread->name)
            continue;
        extent.start_ns =
            rs_min(extent.start_ns, rs_recording_time_ns(recording, thread->first_ticks));
        extent.end_ns = rs_max(extent.end_ns, rs_recording_time_ns(recording, last));
    }
    if (extent.start_ns == RS_UNKNOWN)
        return (struct rs_capture){0, 0};
    return (struct rs_capture){extent.start_ns, rs_max(extent.start_ns, extent.end_ns)};
}

/* Events must lie within a capture, and those of a device or a running process can come later. */
static struct rs_capture including_events(struct rs_capture extent, const struct rs_events *events)
{
    for (size_t i = 0; i < events->count; i++) {
        extent.start_ns = rs_min(extent.start_ns, events->start_ns[i]);
        extent.end_ns = rs_max(extent.end_ns, rs_events_end_ns(events, i));
    }
    return extent;
}

/* Returns whether any device did work. */
static bool describe_process(struct rs_conversion *conversion)
{
    const struct rs_recording *recording = conversion->recording;
    const struct rs_rec_header *header = &recording->header;
    struct rs_rank *part = conversion->part;
    bool has_device_work = false;

    part->number = rank_of(header);
    /* Ranks that the user left out are not missing. */
    if (header->world_size > part->number && !(header->flags & RS_REC_FLAG_SOME_RANKS))
        part->world_size = header->world_size;
    part->pid = header->pid;
    part->host = rs_rank_intern(part, rs_bytes_of(header->host));
    part->computes_between_calls = true;
    part->shows_files = header->flags & RS_REC_FLAG_FILES;
    part->facets =
        RS_FACET_TOTALS | RS_FACET_STEP_TOTALS | RS_FACET_LINKS | RS_FACET_GROUPS |
        RS_FACET_OPEN_CALLS | RS_FACET_WINDOWS |
        (recording->traces.count ? RS_FACET_EVENTS | RS_FACET_COMMS | RS_FACET_COPIES : 0);
    for (size_t i = 0; i < recording->totals.count; i++) {
        const struct rs_rec_total *row = recording->totals.items[i];
        enum rs_kind kind = rs_conversion_kind(conversion, row->measure, row->backend);

        if (row->detail || kind == RS_KIND_DROPPED)
            continue;
        part->richness = rs_add(part->richness, rs_stored_amount(row->count));
        has_device_work |= rs_kind_is_device_work(kind);
        /* A forked child may call the library, but is in none of its groups. */
        if (kind == RS_KIND_COMM_API && recording->groups.count > 0)
            part->backend = rs_conversion_name(conversion, row->backend);
    }
    for (size_t i = 0; i < recording->devices.count; i++) {
        const struct rs_rec_device *device = recording->devices.items[i];

        if (rs_stored_number(device->device) != RS_NONE)
            RS_PUSH(&part->devices,
                    (struct rs_device){device->device, rs_conversion_name(conversion, device->name),
                                       RS_UNKNOWN});
    }
    return has_device_work;
}

/* Each of NCCL's kernels runs at least one operation. */
static void warn_of_unseen_operations(const struct rs_recording *recording, const char *path,
                                      struct rs_sink *sink, const struct rs_view *view)
{
    int64_t kernels = 0, operations = 0;

    for (size_t i = 0; i < recording->totals.count; i++) {
        const struct rs_rec_total *row = recording->totals.items[i];
        const char *name = rs_recording_name(recording, row->name);

        if (row->measure == RS_REC_KERNEL_NS && !row->detail && name &&
            (strstr(name, "ncclDevKernel") || strstr(name, "ncclKernel") ||
             strstr(name, "ncclSym")))
            kernels = rs_add(kernels, rs_stored_amount(row->count));
    }
    for (size_t i = 0; i < recording->operations.count; i++)
        if (rs_view_seat(view, recording->operations.items[i]->group))
            operations =
                rs_add(operations, rs_stored_amount(recording->operations.items[i]->count));
    if (kernels > operations)
        rs_messages_add(sink->warnings, path,
                        "NCCL ran %" PRId64 " kernel%s but showed %" PRId64 " operation%s, so its "
                        "traffic and sequence numbers are too low; a static NCCL shows the replays "
                        "of graphs from 2.28 on, or from 2.26 with --nccl-channels",
                        kernels, rs_plural(kernels), operations, rs_plural(operations));
}

/* The events are of separate times if there are gaps between them. */
static void add_captures(struct rs_conversion *conversion, struct rs_capture extent)
{
    struct rs_rank *part = conversion->part;
    const rs_intervals *traced = &conversion->traced;

    extent = including_events(extent, &part->events);
    for (size_t i = 1; part->events.count > 0 && i < traced->count; i++) {
        if (traced->items[i - 1].end_ns < extent.start_ns ||
            traced->items[i].start_ns > extent.end_ns)
            continue;
        RS_PUSH(&part->captures, (struct rs_capture){extent.start_ns, traced->items[i - 1].end_ns});
        extent.start_ns = traced->items[i].start_ns;
    }
    RS_PUSH(&part->captures, extent);
}

static bool wants_only(unsigned needs, unsigned wanted)
{
    return !(needs & ~(rs_needs_complete(wanted) | RS_FACET_DENSITIES));
}

/* A host's sums have all its traffic, and its shares where calls are missing. */
static bool sums_suffice(const struct rs_conversion *conversion, unsigned needs,
                         bool is_cut_by_time)
{
    const struct rs_rank *part = conversion->part;

    if (conversion->has_device_work || conversion->recording->seats.count > 0)
        return false;
    if (needs & RS_FACET_LINKS)
        return !is_cut_by_time && part->collective_totals.count + part->links.count > 0 &&
               wants_only(needs, RS_FACET_LINKS | RS_FACET_COPIES | RS_FACET_GROUPS);
    return needs & RS_FACET_STEP_TOTALS && part->untraced_ns > 0 && part->step_totals.count > 0 &&
           wants_only(needs, RS_FACET_STEP_TOTALS | RS_FACET_COMMS);
}

/* To one who reads the sums beside the calls, or in their place, nothing is missing. */
static void warn_of_untraced(const struct rs_conversion *conversion, struct rs_sink *sink)
{
    bool wants_only_shares = (sink->needs & ~RS_FACET_DENSITIES) ==
                             rs_needs_complete(RS_FACET_STEP_TOTALS | RS_FACET_COMMS);

    if (conversion->part->untraced_ns > 0 && !(sink->needs & RS_FACET_WINDOWS) &&
        !wants_only_shares)
        rs_messages_add(sink->warnings, NULL, "%s",
                        conversion->recording->header.flags & RS_REC_FLAG_TRACE
                            ? "single calls were kept only for the first and the latest time; a "
                              "larger --trace-limit keeps more"
                            : "single calls were kept only for the latest time; 'record --trace' "
                              "keeps them all");
}

/* Without --trace there are only a host's latest calls. They lack a device's work, and what counts
 * calls is better served by the whole sums. */
static bool has_useful_events(const struct rs_conversion *conversion, unsigned needs,
                              bool is_cut_by_time)
{
    const struct rs_recording *recording = conversion->recording;
    const struct rs_excerpt *excerpt = &conversion->options->excerpt;
    bool counts_calls = needs & (RS_FACET_TOTALS | RS_FACET_LINKS) && !(needs & RS_FACET_WINDOWS);

    if (recording->traces.count == 0 || excerpt->sampled_calls < 0)
        return false;
    return recording->header.flags & RS_REC_FLAG_TRACE ||
           !(conversion->has_device_work || recording->seats.count > 0 ||
             (counts_calls && excerpt->has_gaps && !is_cut_by_time));
}

static void convert(struct rs_conversion *conversion, const char *path, struct rs_sink *sink)
{
    const struct rs_recording *recording = conversion->recording;
    const struct rs_excerpt *excerpt = &sink->options->excerpt;
    struct rs_rank *part = conversion->part;
    struct rs_capture extent = extent_of_calls(recording);
    bool is_cut_by_time = excerpt->has_time || excerpt->latest_ns > 0;

    conversion->has_device_work = describe_process(conversion);
    conversion->is_partial = is_cut_by_time || excerpt->most_calls > 0 || excerpt->has_gaps;
    rs_conversion_choose_time(conversion, extent);
    /* Only now, since all tiles are dated as the whole would be. */
    conversion->is_partial |= excerpt->is_tile;

    bool has_events = has_useful_events(conversion, sink->needs, is_cut_by_time);
    bool reads_events = has_events && (rs_sink_wants_events(sink) ||
                                       (is_cut_by_time && sink->needs & RS_FACET_EVENTS));
    if (!has_events)
        part->facets &= ~(unsigned)(RS_FACET_EVENTS | RS_FACET_COMMS | RS_FACET_COPIES);
    if (reads_events)
        rs_conversion_find_traced(conversion, extent);

    bool trace_is_whole = has_events && !recording->damage && part->untraced_ns == 0;
    bool shares_from_sums = sink->needs & RS_FACET_STEP_TOTALS && !trace_is_whole;
    if (sink->needs & RS_FACET_WINDOWS || (shares_from_sums && is_cut_by_time))
        rs_convert_windows(conversion, extent);
    rs_convert_groups(conversion);
    rs_convert_usage(conversion);
    if (sink->needs & RS_FACET_TOTALS) {
        rs_convert_totals(conversion);
        rs_convert_files(conversion);
    }
    if (sink->needs & RS_NEED_SITES)
        rs_convert_sites(conversion);
    if (sink->needs & (RS_FACET_TOTALS | RS_NEED_SITES))
        rs_convert_samples(conversion);
    if (sink->needs & RS_FACET_LINKS)
        rs_convert_links(conversion);

    const unsigned of_operations = RS_FACET_LINKS | RS_FACET_COMMS | RS_FACET_OPEN_CALLS;
    size_t told = sink->warnings->list.count;
    if (sink->needs & of_operations)
        warn_of_unseen_operations(recording, path, sink, &conversion->view);
    rs_messages_restrict_from(sink->warnings, told, of_operations);
    if (sink->needs & RS_FACET_OPEN_CALLS)
        rs_convert_open_calls(conversion);
    if (shares_from_sums && is_cut_by_time)
        rs_convert_window_shares(conversion);
    else if (shares_from_sums && !rs_convert_time_shares(conversion, extent)) {
        rs_messages_add(sink->warnings, path,
                        "threads or queues ran side by side, so sums give only a rough breakdown; "
                        "record with --trace for an exact one");
        rs_messages_restrict(sink->warnings, RS_FACET_STEP_TOTALS);
    }
    if (reads_events && !sums_suffice(conversion, sink->needs, is_cut_by_time))
        (sink->needs & RS_FACET_DENSITIES ? rs_convert_densities : rs_convert_trace)(conversion);
    if (sink->needs & RS_FACET_STEP_TOTALS && trace_is_whole && !conversion->has_device_work)
        rs_convert_traced_shares(conversion);
    warn_of_untraced(conversion, sink);
    if (conversion->damaged_items > 0)
        rs_messages_add(sink->warnings, path, "left out %" PRId64 " damaged item%s of the trace",
                        conversion->damaged_items, rs_plural(conversion->damaged_items));
    if (conversion->untimed_operations > 0) {
        rs_messages_add(sink->warnings, path,
                        "left out %" PRId64 " of NCCL's operations, which had not ended or have no "
                        "time on the device; the tally and the matrix have them",
                        conversion->untimed_operations);
        rs_messages_restrict(sink->warnings, RS_FACET_COMMS);
    }
    if (conversion->view.has_only_operations && sink->needs & RS_FACET_STEP_TOTALS) {
        rs_messages_add(sink->warnings, path,
                        "only NCCL's operations were timed on the device, so the time of other "
                        "kernels counts as idle");
        rs_messages_restrict(sink->warnings, RS_FACET_STEP_TOTALS);
    }
    add_captures(conversion, extent);
}

static enum rs_status read_part(const struct rs_recording *recording, struct rs_view view,
                                const char *path, struct rs_sink *sink, struct rs_error *error)
{
    struct rs_conversion conversion = {recording, rs_sink_open(sink), sink->options, view};

    conversion.sink = sink;
    conversion.path = path;
    conversion.kernel_kinds = RS_NEW(&conversion.arena, uint8_t, recording->names.count + 1);
    conversion.strings = RS_NEW(&conversion.arena, uint32_t, recording->names.count + 1);
    conversion.member_lists = RS_NEW(&conversion.arena, uint32_t, recording->members.count + 1);
    conversion.groups =
        RS_NEW(&conversion.arena, struct rs_converted_group, recording->groups.count + 1);
    if (conversion.part && !conversion.arena.failed) {
        rs_recording_warn(recording, path, sink->warnings);

        size_t told = sink->warnings->list.count;
        /* To someone who asks only where the process is, an open call is the answer. */
        if (sink->needs != RS_FACET_OPEN_CALLS && !sink->options->excerpt.is_growing)
            rs_recording_warn_of_ending(recording, path, sink->warnings);
        rs_messages_restrict_from(sink->warnings, told, ~(unsigned)RS_FACET_OPEN_CALLS);
        convert(&conversion, path, sink);
        rs_sink_close(sink, conversion.part, conversion.base_ns, path);
    }

    bool failed = !conversion.part || conversion.arena.failed;
    RS_VEC_FREE(&conversion.traced);
    rs_index_free(&conversion.group_index);
    rs_arena_free(&conversion.arena);
    return failed ? rs_fail_memory(error) : RS_OK;
}

static enum rs_status recording_read(const struct rs_source *source, struct rs_sink *sink,
                                     struct rs_error *error)
{
    const struct rs_joint_file *joint = source->inputs[0]->shared;
    struct rs_file file = source->inputs[0]->file;
    enum rs_status status = RS_OK;

    for (size_t unit = 0; status == RS_OK && unit < (joint ? joint->unit_count : 1); unit++) {
        struct rs_view view = {joint, unit};
        struct rs_recording recording;

        status = rs_recording_read(&file, error, &recording);
        if (status == RS_OK && joint && !rs_view_apply(&view, &recording))
            status = rs_fail_memory(error);
        if (status == RS_OK && unit > 0 && source->inputs[0]->probe.states_rank)
            rs_messages_add(sink->warnings, file.path,
                            "rank %d drives several GPUs; one of them counts as rank %d",
                            joint->units[0].rank, joint->units[unit].rank);
        if (status == RS_OK)
            status = read_part(&recording, view, file.path, sink, error);
        rs_recording_free(&recording);
        file.progress_bytes = NULL;
    }
    return status;
}

const struct rs_reader rs_reader_recording = {
    .name = "recording",
    .summary = "the files of `rankscope record`",
    .probe = recording_probe,
    .group = rs_joint_survey,
    .read = recording_read,
};
