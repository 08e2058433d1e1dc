/* read/xla/xplane.c: the reader for the .xplane.pb of JAX, TensorFlow and PyTorch/XLA. */
#include "base/contents.h"
#include "read/devices.h"
#include "read/xla/profile.h"

#include <inttypes.h>

/* The numbers of the fields of an XSpace, and of a TPU's CoreDetails. */
enum {
    SPACE_PLANES = 1,
    SPACE_ERRORS = 2,
    SPACE_WARNINGS = 3,
    SPACE_HOSTS = 4,
    CORE_GLOBAL_ID = 6,
};

#define SUFFIX ".xplane.pb"

/* ---- Planes ---- */

/* From /device:GPU:3 or `/device:TPU:0 SparseCore 1`; else RS_NONE. */
static int32_t device_number(struct rs_bytes name)
{
    bool is_device = rs_bytes_starts(name, "/device:GPU:") || rs_bytes_starts(name, "/device:TPU:");
    struct rs_bytes rest = rs_bytes_after(name, "PU:");
    int64_t number = is_device ? rs_take_int(&rest) : RS_NONE;

    return number >= 0 && number <= RS_RANK_MAX ? (int32_t)number : RS_NONE;
}

/* A program is called `jit_step(7)`, with an id of up to 64 bits. */
static int64_t program_id(struct rs_bytes name)
{
    const char *open = memrchr(name.data, '(', name.size);
    uint64_t id = 0;

    for (const char *p = open ? open + 1 : NULL; p && p < rs_bytes_end(name) && rs_is_digit(*p);
         p++)
        id = id * 10 + (uint64_t)(*p - '0');
    return (int64_t)id;
}

static void take_programs(struct rs_xla_profile *profile, const struct rs_xplane *plane)
{
    struct rs_xstats stats;

    for (size_t i = 0; i < plane->types.count; i++) {
        rs_xplane_type_stats(plane, i, &stats);
        if (rs_xstats_have(&stats, RS_XSTAT_HLO_PROTO))
            rs_hlo_add_program(&profile->hlo, program_id(plane->types.items[i].name),
                               rs_xstats_text(&stats, RS_XSTAT_HLO_PROTO));
    }
}

static void describe_device(struct rs_xla_profile *profile, int32_t number,
                            const struct rs_xstats *stats)
{
    size_t known = profile->devices.count;
    struct rs_xla_device *device = rs_xla_device(profile, number);

    if (!device || profile->devices.count == known)
        return;
    if (rs_xstats_have(stats, RS_XSTAT_CORE))
        device->id = rs_proto_get(rs_xstats_text(stats, RS_XSTAT_CORE), CORE_GLOBAL_ID).value;
    RS_PUSH(&profile->whole->devices,
            (struct rs_device){
                number, rs_rank_intern(profile->whole, rs_xstats_text(stats, RS_XSTAT_DEVICE_NAME)),
                rs_xstats_int(stats, RS_XSTAT_DEVICE_MEMORY)});
    rs_xla_rate_device(profile, number, stats);
}

/* A device's other lines are views of its work: programs, steps, transfers under way. */
static void read_marks(struct rs_xla_profile *profile, struct rs_xplane *plane,
                       struct rs_xla_type *types, struct rs_xline *line, int32_t device)
{
    uint32_t track = UINT32_MAX;

    for (struct rs_xevent event; rs_xplane_next_event(plane, line, &event);) {
        const struct rs_xevent_type *stated = &plane->types.items[event.type];
        struct rs_xla_type *type = &types[event.type];

        if (track == UINT32_MAX && (track = rs_xla_add_track(profile, line, device)) == UINT32_MAX)
            return;
        if (!type->name)
            type->name =
                rs_rank_intern(profile->whole,
                               stated->display_name.size > 0 ? stated->display_name : stated->name);
        rs_xla_count_event(profile, &event);

        uint32_t added = rs_xla_add_event(profile, &event, type->name, track, RS_KIND_DEVICE_MARK);
        if (added != RS_NO_EVENT && rs_bytes_is(line->name, "XLA Modules"))
            rs_xla_note_handovers(profile, &event.stats, added);
    }
    profile->has_device_steps |= track != UINT32_MAX && rs_bytes_is(line->name, "Steps");
}

static void read_lines(struct rs_xla_profile *profile, struct rs_xplane *plane, int32_t device)
{
    struct rs_xla_type *types = calloc(plane->types.count + 1, sizeof *types);
    struct rs_proto lines = rs_proto_enter(plane->message);
    bool is_gpu = rs_bytes_starts(plane->name, "/device:GPU");
    bool is_main_core = !rs_bytes_contains(plane->name, " ");

    profile->whole->failed |= !types;
    for (struct rs_xline line; types && rs_xplane_next_line(&lines, &line);) {
        if (rs_proto_is_done(line.events))
            continue;
        if (device == RS_NONE)
            rs_xla_read_thread(profile, plane, types, &line);
        else if (is_gpu && rs_bytes_starts(line.name, "Stream"))
            rs_xla_read_stream(profile, plane, types, &line, device);
        else if (!is_gpu && is_main_core && rs_bytes_is(line.name, "XLA Ops"))
            rs_xla_read_operations(profile, plane, types, &line, device);
        else
            read_marks(profile, plane, types, &line, device);
    }
    free(types);
}

/* The programs must be known before any event, and the devices before the host's. */
enum turn {
    PROGRAMS,
    DEVICES,
    HOST,
    TURNS
};

static enum turn turn_of(struct rs_bytes name)
{
    return rs_bytes_is(name, "/host:metadata") ? PROGRAMS
           : device_number(name) != RS_NONE    ? DEVICES
                                               : HOST;
}

static void read_plane(struct rs_xla_profile *profile, struct rs_bytes message, enum turn turn)
{
    struct rs_xplane plane;
    struct rs_xstats stats;

    if (rs_xplane_open(&plane, message)) {
        int64_t earlier_events = profile->whole->richness;

        rs_xplane_stats(&plane, &stats);
        profile->start_ns = rs_max(profile->start_ns, rs_xstats_int(&stats, RS_XSTAT_START_TIME));
        profile->whole->pid = rs_max(profile->whole->pid, rs_xstats_int(&stats, RS_XSTAT_PID));
        if (turn == PROGRAMS)
            take_programs(profile, &plane);
        if (turn == DEVICES)
            describe_device(profile, device_number(plane.name), &stats);
        if (turn == DEVICES || rs_bytes_starts(plane.name, "/host:"))
            read_lines(profile, &plane, device_number(plane.name));
        profile->has_accelerators |= turn == DEVICES && profile->whole->richness > earlier_events;
    }
    profile->malformed += plane.malformed;
    profile->whole->failed |= !rs_xplane_close(&plane);
}

/* ---- The file ---- */

/* Returns where the whole fields end. */
static const char *read_space(struct rs_xla_profile *profile, struct rs_bytes bytes,
                              const char *path)
{
    enum {
        QUOTED_MAX = 3,
        QUOTED_BYTES_MAX = 300
    };
    struct rs_proto fields = rs_proto_enter(bytes);
    struct rs_proto_field field;
    int quoted = 0;

    for (enum turn turn = 0; turn < TURNS; turn++) {
        if (turn == HOST && !profile->has_accelerators)
            rs_xla_forget_devices(profile);
        for (fields = rs_proto_enter(bytes); rs_proto_next_of(&fields, SPACE_PLANES, &field);)
            if (turn_of(rs_xplane_name(field.bytes)) == turn)
                read_plane(profile, field.bytes, turn);
    }
    for (fields = rs_proto_enter(bytes); rs_proto_next(&fields, &field);) {
        if (field.number == SPACE_HOSTS && !profile->whole->host)
            profile->whole->host = rs_rank_intern(profile->whole, field.bytes);
        if ((field.number == SPACE_ERRORS || field.number == SPACE_WARNINGS) &&
            quoted++ < QUOTED_MAX)
            rs_messages_add(profile->sink->warnings, path, "the profiler says: %.*s",
                            (int)rs_utf8_fit(field.bytes, QUOTED_BYTES_MAX), field.bytes.data);
    }
    return fields.p;
}

/* The name of the plane that starts `rest` and may lack its end; else empty. */
static struct rs_bytes first_plane_name(struct rs_bytes rest)
{
    struct rs_proto fields = rs_proto_enter(rest);
    uint64_t tag, size;

    if (!rs_proto_take_varint(&fields, &tag) || tag != (SPACE_PLANES << 3 | 2) ||
        !rs_proto_take_varint(&fields, &size))
        return rs_bytes_of("");
    return rs_xplane_name(rs_bytes_between(fields.p, fields.end));
}

/* A plane's names come after its events, so those of a plane that is cut off mean nothing. */
static enum rs_status judge_end(struct rs_xla_profile *profile, const struct rs_contents *contents,
                                const char *end, const char *path, struct rs_error *error)
{
    struct rs_bytes rest = rs_bytes_between(end, rs_bytes_end(contents->bytes));
    struct rs_bytes name = first_plane_name(rest);
    enum rs_status status = profile->whole->richness > 0 ? RS_OK : RS_BAD_INPUT;

    if (name.size > 0)
        rs_fail(error, status,
                "the file is cut off at byte %zu, so %.*s and what follows it are lost",
                contents->bytes.size, (int)rs_utf8_fit(name, 80), name.data);
    else if (rest.size > 0)
        rs_fail(error, status, "it is cut off or damaged at byte %td, so what follows is lost",
                end - contents->bytes.data);
    else if (contents->damage[0])
        rs_fail(error, status, "%s", contents->damage);
    else
        return status == RS_OK ? RS_OK : rs_fail(error, status, "the profile holds no events");
    profile->whole->is_cut = true;
    if (status == RS_OK)
        rs_messages_add(profile->sink->warnings, path, "%s", error->message);
    return status;
}

static int32_t device_of(const struct rs_rank *part)
{
    for (size_t i = 0; i < part->tracks.count; i++)
        if (part->tracks.items[i].device != RS_NONE)
            return part->tracks.items[i].device;
    return RS_NONE;
}

/* Where the program marks no steps, a TPU may: its line `Steps` has an event named by each. */
static void take_device_steps(struct rs_rank *part)
{
    const struct rs_events *events = &part->events;
    uint32_t line = rs_rank_intern(part, rs_bytes_of("Steps"));

    for (size_t i = 0; i < events->count; i++) {
        const struct rs_track *track = &part->tracks.items[events->track[i]];
        int64_t number = track->name == line && track->device != RS_NONE
                             ? rs_parse_int(rs_strings_get(&part->strings, events->name[i]))
                             : RS_NONE;

        if (number >= 0 && number <= INT32_MAX && events->dur_ns[i] > 0)
            RS_PUSH(&part->steps, (struct rs_step){(int32_t)number, events->start_ns[i],
                                                   rs_events_end_ns(events, i) - 1});
    }
}

static void close_parts(struct rs_xla_profile *profile, const char *path)
{
    const int64_t year_2001_ns = 1000000000000000000;
    struct rs_sink *sink = profile->sink;
    size_t first = sink->parts.count - 1;
    /* A lone GPU may be any rank of a job with a process for each; its path may tell. */
    bool states_ranks =
        profile->devices.count > 1 || (!profile->ids_are_assumed && profile->whole->world_size > 1);
    /* Older versions count lines from 1970, and newer ones from the profile's start. */
    int64_t base_ns = profile->capture.start_ns < year_2001_ns ? rs_max(profile->start_ns, 0) : 0;

    profile->whole->facets |= RS_FACET_EVENTS;
    profile->whole->queues_programs = true;
    RS_PUSH(&profile->whole->captures, profile->capture);
    rs_sink_split_devices(sink, profile->whole);
    for (size_t i = first; i < sink->parts.count; i++) {
        struct rs_rank *part = sink->parts.items[i];
        int32_t number = device_of(part);
        const struct rs_xla_device *device =
            number == RS_NONE ? NULL : rs_xla_device(profile, number);

        /* Our numbers count devices already, also those that did nothing. */
        part->device_position = part->device_count = 0;
        if (device && states_ranks)
            part->number = device->rank;
        if (device && part->steps.count == 0 && profile->has_device_steps)
            take_device_steps(part);
        rs_sink_close(sink, part, base_ns, path);
    }
}

static bool ran_out_of_memory(const struct rs_xla_profile *profile)
{
    return rs_rank_failed(profile->whole) || profile->devices.failed ||
           profile->collectives.failed || profile->producers.failed || profile->consumers.failed;
}

static enum rs_status read_profile(struct rs_xla_profile *profile, const struct rs_input *input,
                                   const struct rs_contents *contents, struct rs_error *error)
{
    const char *path = input->file.path, *end = read_space(profile, contents->bytes, path);

    rs_xla_settle_cpus(profile);
    if (ran_out_of_memory(profile))
        return rs_fail_memory(error);

    enum rs_status status = judge_end(profile, contents, end, path, error);
    if (status != RS_OK)
        return status;
    if (profile->malformed > 0)
        rs_messages_add(profile->sink->warnings, path,
                        "left out %" PRId64
                        " event%s with broken fields, no name or an impossible time",
                        profile->malformed, rs_plural(profile->malformed));
    rs_xla_link(profile);
    if (profile->steps_are_doubtful)
        rs_messages_add(profile->sink->warnings, path,
                        "calls on single devices do not say which device they are for, so some "
                        "work may have the wrong step; wait for each step's results to be sure");
    rs_xla_number_devices(profile, input->shared ? *(const struct rs_xla_host *)input->shared
                                                 : (struct rs_xla_host){0, 1});
    if (profile->ids_are_doubtful && profile->devices.count > 1)
        rs_messages_add(profile->sink->warnings, NULL,
                        "the profiles do not say which of the job's %d devices they hold, so these "
                        "are numbered in order; give those of all hosts",
                        profile->whole->world_size);
    rs_xla_add_comms(profile);
    if (ran_out_of_memory(profile))
        return rs_fail_memory(error);
    close_parts(profile, path);
    return RS_OK;
}

/* False if memory ran out at any point. */
static bool free_profile(struct rs_xla_profile *profile)
{
    bool is_whole = rs_hlo_free(&profile->hlo);

    is_whole &= rs_tuples_free(&profile->device_positions);
    rs_correlations_free(&profile->launches);
    rs_correlations_free(&profile->runs);
    RS_VEC_FREE(&profile->devices);
    RS_VEC_FREE(&profile->sightings);
    RS_VEC_FREE(&profile->calls_without_id);
    RS_VEC_FREE(&profile->ids);
    RS_VEC_FREE(&profile->collectives);
    RS_VEC_FREE(&profile->producers);
    RS_VEC_FREE(&profile->consumers);
    return is_whole;
}

static enum rs_status xplane_read(const struct rs_source *source, struct rs_sink *sink,
                                  struct rs_error *error)
{
    struct rs_xla_profile profile = {sink, rs_sink_open(sink), {RS_UNKNOWN, RS_UNKNOWN}};
    struct rs_contents contents;

    if (!profile.whole)
        return rs_fail_memory(error);

    enum rs_status status = rs_contents_load(&contents, &source->inputs[0]->file, error);
    if (status == RS_OK)
        status = read_profile(&profile, source->inputs[0], &contents, error);
    rs_contents_free(&contents);
    return free_profile(&profile) ? status : rs_fail_memory(error);
}

/* ---- Recognising and grouping ---- */

static struct rs_probe_result xplane_probe(const struct rs_head *head)
{
    struct rs_bytes name = first_plane_name(head->bytes);
    bool is_named = rs_bytes_contains(rs_bytes_of(rs_path_name(head->path)), SUFFIX);

    if (rs_bytes_starts(name, "/host:") || rs_bytes_starts(name, "/device:") ||
        rs_bytes_is(name, "Task Environment") || (is_named && name.size > 0))
        return (struct rs_probe_result){RS_MATCH_CERTAIN};
    return (struct rs_probe_result){
        .reason = is_named ? "it is no XPlane profile: it does not start with a plane" : NULL,
        .looks_damaged = is_named};
}

/* Numbers the hosts. A later capture of one lies in another folder of plugins/profile/. */
static void xplane_group(struct rs_input **inputs, size_t count, struct rs_arena *arena)
{
    struct rs_xla_host *hosts = RS_NEW(arena, struct rs_xla_host, count);
    struct rs_strings seen = {0};

    for (size_t i = 0; hosts && i < count; i++) {
        const char *path = inputs[i]->file.path, *captures = strstr(path, "plugins/profile/");
        const char *host = captures ? rs_arena_printf(arena, "%.*s/%s", (int)(captures - path),
                                                      path, rs_path_name(path))
                                    : path;

        hosts[i].index = rs_max(rs_strings_intern(&seen, rs_bytes_of(host)), 1) - 1;
        inputs[i]->shared = &hosts[i];
    }
    for (size_t i = 0; hosts && i < count; i++)
        hosts[i].count = (int64_t)seen.entries.count;
    arena->failed |= seen.failed;
    rs_strings_free(&seen);
}

static const char *xplane_export(const char *path, size_t index, struct rs_arena *arena)
{
    static const char *const endings[] = {".trace.json.gz", ".trace.json"};
    const char *name = rs_path_name(path), *suffix = strstr(name, SUFFIX);

    if (suffix && index < RS_COUNT(endings))
        return rs_arena_printf(arena, "%.*s%s", (int)(suffix - path), path, endings[index]);
    return suffix && index == RS_COUNT(endings)
               ? rs_arena_printf(arena, "%.*sperfetto_trace.json.gz", (int)(name - path), path)
               : NULL;
}

const struct rs_reader rs_reader_xplane = {
    .name = "xplane",
    .summary = "the .xplane.pb profiles of JAX and TensorFlow, on GPUs, TPUs and CPUs",
    .probe = xplane_probe,
    .group = xplane_group,
    .read = xplane_read,
    .export_path = xplane_export,
};
