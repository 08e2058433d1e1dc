/* read/otf2/otf2.c: the reader for OTF2 archives, as Score-P and EZTrace write them.
 *
 * The definitions are read once, when the files are grouped. The event files are then cut into
 * several sources, so that threads share an archive and none holds all of it. */
#include "base/sort.h"
#include "base/units.h"
#include "read/otf2/part.h"

#include <inttypes.h>

enum variant {
    ANCHOR,
    DEFINITIONS,
    EVENTS
};

enum {
    /* Small files share a source, since each source costs a process. */
    SOURCE_BYTES = 4 << 20,
    SOURCE_FILES = 256,
    MAGIC_AT = 2
};

/* Every file starts with the header of a chunk and a mark of its byte order. */
static bool starts_chunk(struct rs_bytes bytes)
{
    return rs_bytes_starts(bytes, "\x03\x42") || rs_bytes_starts(bytes, "\x03\x23");
}

static struct rs_probe_result otf2_probe(const struct rs_head *head)
{
    struct rs_bytes path = rs_bytes_of(head->path), bytes = head->bytes;
    bool has_magic = starts_chunk(bytes) && bytes.size >= MAGIC_AT + sizeof "OTF2" &&
                     memcmp(bytes.data + MAGIC_AT, "OTF2", sizeof "OTF2") == 0;

    if (has_magic && rs_bytes_ends(path, RS_OTF2_SUFFIX))
        return (struct rs_probe_result){RS_MATCH_CERTAIN, .variant = ANCHOR,
                                        .is_derived = rs_bytes_contains(bytes, RS_OTF2_CREATOR)};
    if (has_magic)
        return (struct rs_probe_result){
            .reason = "it is the anchor of an OTF2 archive, which libotf2 reads only uncompressed, "
                      "as NAME.otf2 beside NAME.def and the folder NAME",
            .looks_damaged = true};
    if (rs_bytes_ends(path, RS_OTF2_SUFFIX))
        return (struct rs_probe_result){.reason = "it does not start as an OTF2 anchor file does",
                                        .looks_damaged = true};
    if (starts_chunk(bytes) && (rs_bytes_ends(path, ".evt") || rs_bytes_ends(path, ".def")))
        return (struct rs_probe_result){
            RS_MATCH_CERTAIN, .variant = rs_bytes_ends(path, ".evt") ? EVENTS : DEFINITIONS};
    return (struct rs_probe_result){RS_MATCH_NONE};
}

/* ---- Grouping ---- */

/* Its path without the suffix. */
static struct rs_bytes stem_of(const struct rs_input *input)
{
    return rs_bytes_between(input->file.path, strrchr(input->file.path, '.'));
}

static struct rs_bytes folder_of(const struct rs_input *input)
{
    const char *slash = strrchr(input->file.path, '/');

    return rs_bytes_between(input->file.path, slash ? slash : input->file.path);
}

struct gathering {
    const struct rs_input *anchor;
    struct rs_otf2_archive *archive;
    rs_keys locations; /* (id, 0, process) */
    const char *key;   /* of the source that is being filled */
    int64_t size_bytes, files;
};

static struct gathering begin_archive(struct rs_input *anchor, struct rs_arena *arena)
{
    struct gathering gathering = {anchor, rs_otf2_archive_load(anchor, arena),
                                  .key = anchor->file.path};

    for (uint32_t i = 0; gathering.archive && i < gathering.archive->process_count; i++) {
        const struct rs_otf2_process *process = &gathering.archive->processes[i];

        for (size_t j = 0; j < process->location_count; j++)
            RS_PUSH(&gathering.locations,
                    (struct rs_key){(int64_t)process->locations[j].definition->id, 0, i});
    }
    rs_keys_sort(&gathering.locations);
    return gathering;
}

/* A process is read with the first of its event files, or else with the anchor. */
static void add_events(struct gathering *gathering, struct rs_input *input)
{
    struct rs_bytes name = rs_bytes_of(rs_path_name(input->file.path));
    const struct rs_key *location =
        rs_keys_last_up_to(&gathering->locations, rs_take_int(&name), 0);

    if (gathering->size_bytes >= SOURCE_BYTES || gathering->files >= SOURCE_FILES) {
        gathering->key = input->file.path;
        gathering->size_bytes = gathering->files = 0;
    }
    gathering->size_bytes += input->file.size_bytes;
    gathering->files++;
    input->source_key = gathering->key;
    if (location && gathering->archive->processes[location->item].read_with == gathering->anchor)
        gathering->archive->processes[location->item].read_with = input;
}

static void otf2_group(struct rs_input **inputs, size_t count, struct rs_arena *arena)
{
    static const char *const roles[] = {"anchor", "definitions", "events"};
    struct rs_strings stems = {0};
    RS_VEC(struct gathering) archives = {0}; /* by the id of their stem, less one */

    for (size_t i = 0; i < count; i++)
        if (inputs[i]->probe.variant == ANCHOR &&
            rs_strings_intern(&stems, stem_of(inputs[i])) > archives.count)
            RS_PUSH(&archives, begin_archive(inputs[i], arena));
    for (size_t i = 0; i < count && !archives.failed; i++) {
        struct rs_input *input = inputs[i];
        size_t index = rs_strings_intern(&stems, stem_of(input)) - (size_t)1;

        if (index >= archives.count)
            index = rs_strings_intern(&stems, folder_of(input)) - (size_t)1;
        if (index >= archives.count) {
            input->passed_over = "it is part of an OTF2 archive whose .otf2 file is not read; a "
                                 "run that was killed leaves none";
            continue;
        }
        input->role = roles[input->probe.variant];
        input->shared = archives.items[index].archive;
        input->source_key = archives.items[index].anchor->file.path;
        if (input->probe.variant == EVENTS)
            add_events(&archives.items[index], input);
    }
    arena->failed |= stems.failed || archives.failed;
    for (size_t i = 0; i < archives.count; i++) {
        arena->failed |= archives.items[i].locations.failed;
        RS_VEC_FREE(&archives.items[i].locations);
    }
    RS_VEC_FREE(&archives);
    rs_strings_free(&stems);
}

/* ---- Reading ---- */

struct reading {
    const struct rs_otf2_archive *archive;
    struct rs_sink *sink;
    RS_VEC(const struct rs_otf2_process *) processes;
    RS_VEC(uint64_t) locations;
    size_t locations_done;
    struct rs_child *child;
};

static bool is_wanted(const struct reading *reading, const struct rs_otf2_location *location)
{
    return location->definition->location.type != OTF2_LOCATION_TYPE_METRIC ||
           reading->sink->needs & RS_FACET_SAMPLES;
}

static void choose_processes(struct reading *reading, const struct rs_source *source)
{
    for (size_t i = 0; i < reading->archive->process_count; i++) {
        const struct rs_otf2_process *process = &reading->archive->processes[i];

        if (process->read_with->source_key != source->inputs[0]->source_key)
            continue;
        RS_PUSH(&reading->processes, process);
        for (size_t j = 0; j < process->location_count; j++)
            if (is_wanted(reading, &process->locations[j]))
                RS_PUSH(&reading->locations, process->locations[j].definition->id);
    }
}

/* A damaged file costs only the rest of itself: a new child goes on with the next. */
static enum rs_status read_location(struct reading *reading, struct rs_otf2_part *part,
                                    const struct rs_otf2_location *location, struct rs_error *error)
{
    const struct rs_input *anchor = reading->archive->anchor;
    struct rs_otf2_order order = {rs_file_location(&anchor->file),
                                  reading->locations.items + reading->locations_done,
                                  reading->locations.count - reading->locations_done,
                                  reading->sink->needs & RS_FACET_SAMPLES};
    int64_t before = part->event_count;
    enum rs_status status =
        reading->child ? RS_OK
                       : rs_child_start(rs_otf2_decode_events, &order, error, &reading->child);

    reading->locations_done++;
    if (status != RS_OK || rs_otf2_part_take(part, location, reading->child, error) == RS_OK)
        return status;
    rs_child_end(reading->child);
    reading->child = NULL;

    struct rs_bytes stem = stem_of(anchor);
    int64_t kept = part->event_count - before;
    rs_messages_add(reading->sink->warnings,
                    rs_arena_printf(&part->arena, "%.*s/%" PRIu64 ".evt", (int)stem.size, stem.data,
                                    location->definition->id),
                    "%s; kept %s region%s", error->message, rs_human_count(kept).text,
                    rs_plural(kept));
    return RS_OK;
}

static enum rs_status read_process(struct reading *reading, const struct rs_otf2_process *process,
                                   struct rs_error *error)
{
    struct rs_otf2_part part;
    enum rs_status status = rs_otf2_part_open(&part, reading->archive, process, reading->sink)
                                ? RS_OK
                                : rs_fail_memory(error);

    for (size_t i = 0; i < process->location_count && status == RS_OK; i++)
        if (is_wanted(reading, &process->locations[i]))
            status = read_location(reading, &part, &process->locations[i], error);
    rs_otf2_part_close(&part);
    return status;
}

static enum rs_status otf2_read(const struct rs_source *source, struct rs_sink *sink,
                                struct rs_error *error)
{
    const struct rs_otf2_archive *archive = source->inputs[0]->shared;
    struct reading reading = {archive, sink};
    enum rs_status status = RS_OK;

    if (!archive)
        return rs_fail_memory(error);
    if (archive->status != RS_OK && source->inputs[0]->source_key == archive->anchor->source_key)
        return rs_fail(error, archive->status, "%s", archive->failure);
    choose_processes(&reading, source);
    if (reading.processes.failed || reading.locations.failed)
        status = rs_fail_memory(error);
    for (size_t i = 0; i < reading.processes.count && status == RS_OK; i++)
        status = read_process(&reading, reading.processes.items[i], error);
    rs_child_end(reading.child);
    for (size_t i = 0; i < source->count; i++)
        if (source->inputs[i]->file.progress_bytes)
            *source->inputs[i]->file.progress_bytes += source->inputs[i]->file.size_bytes;
    RS_VEC_FREE(&reading.processes);
    RS_VEC_FREE(&reading.locations);
    return status;
}

const struct rs_reader rs_reader_otf2 = {
    .name = "otf2",
    .summary = "OTF2 archives, as Score-P and EZTrace write them",
    .probe = otf2_probe,
    .group = otf2_group,
    .read = otf2_read,
};
