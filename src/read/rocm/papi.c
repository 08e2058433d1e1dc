/* read/rocm/papi.c: GPU counters that PAPI read: its tests' lines, and its high-level JSON. */
#include "base/json/text.h"
#include "base/json/walk.h"
#include "read/counter_feed.h"
#include "read/reader.h"

#include <inttypes.h>

enum variant {
    LINES,
    JSON
};

struct reading {
    int32_t device;
    uint32_t counter;
    struct rs_amount value;
};

/* PAPI knows no kernels: a stretch between two reads stands for a dispatch on each device. */
struct stretch {
    struct rs_counter_feed feed;
    RS_VEC(struct reading) readings;
    uint32_t name;
    int64_t id;
};

/* An event is like rocm:::SQ_WAVES:device=1:instance=3. Qualifiers but the device stay in its name,
 * since its instances need not all have been read. */
static struct reading reading_of(struct stretch *stretch, struct rs_bytes event,
                                 struct rs_bytes value)
{
    struct rs_bytes rest = rs_bytes_contains(event, ":::") ? rs_bytes_after(event, ":::") : event;
    struct reading reading = {RS_NONE, .value = rs_amount_parse(value, 0)};
    char name[256];
    size_t size = 0;

    for (struct rs_bytes word; rs_bytes_split(&rest, ':', &word);) {
        int64_t device = rs_parse_int(rs_bytes_after(word, "="));

        if (rs_bytes_starts(word, "device=") && device >= 0 && device <= INT32_MAX) {
            reading.device = (int32_t)device;
        } else if (word.size < sizeof name - size) {
            name[size] = ':';
            size += size > 0;
            memcpy(name + size, word.data, word.size);
            size += word.size;
        }
    }
    reading.counter =
        rs_feed_counter(&stretch->feed, (struct rs_bytes){name, size}, rs_bytes_of(""), false);
    return reading;
}

/* Ends the stretch of one device. */
static void flush_device(struct stretch *stretch, int32_t device)
{
    struct rs_dispatch dispatch = rs_dispatch_of(stretch->name, device, stretch->id);
    size_t kept = 0;

    for (size_t i = 0; i < stretch->readings.count; i++) {
        struct reading reading = stretch->readings.items[i];

        if (reading.device == device)
            rs_feed_value(&stretch->feed, reading.counter, reading.value);
        else
            stretch->readings.items[kept++] = reading;
    }
    stretch->readings.count = kept;
    rs_feed_dispatch(&stretch->feed, &dispatch);
}

static void flush(struct stretch *stretch)
{
    while (stretch->readings.count > 0)
        flush_device(stretch, stretch->readings.items[0].device);
}

/* A counter that comes again for a device starts that device's next stretch. */
static void add(struct stretch *stretch, struct reading reading)
{
    for (size_t i = 0; i < stretch->readings.count; i++)
        if (stretch->readings.items[i].device == reading.device &&
            stretch->readings.items[i].counter == reading.counter)
            flush_device(stretch, reading.device);
    stretch->feed.part->failed |= !RS_PUSH(&stretch->readings, reading);
    stretch->feed.part->richness++;
}

/* Finds "EVENT : VALUE" anywhere in a line, as launchers and tests put their own text before it. */
static bool split_line(struct rs_bytes line, struct rs_bytes *event, struct rs_bytes *value)
{
    const char *start = memmem(line.data, line.size, "rocm:::", strlen("rocm:::"));
    const char *end = rs_bytes_end(line), *p;

    if (!start)
        start = memmem(line.data, line.size, "rocp_sdk:::", strlen("rocp_sdk:::"));
    if (!start)
        return false;
    for (p = start; p < end && !rs_is_space(*p);)
        p++;
    *event = rs_bytes_between(start, p - (p[-1] == ':'));
    while (p < end && (rs_is_space(*p) || *p == ':' || *p == '='))
        p++;
    *value = rs_bytes_trim(rs_bytes_between(p, end));
    return !isnan(rs_amount_parse(*value, 0).real);
}

static enum rs_status read_lines(struct stretch *stretch, const struct rs_file *file,
                                 struct rs_messages *warnings, struct rs_error *error)
{
    struct rs_window window;
    enum rs_status status = rs_window_open(&window, file, RS_WINDOW_SIZE, error);

    stretch->name = rs_rank_intern(stretch->feed.part, rs_bytes_of("(between reads)"));
    for (int64_t number = 1; status == RS_OK && (window.next < window.end || !window.at_end);) {
        const char *end = window.next;
        struct rs_bytes event, value;

        while (end < window.end && *end != '\n' && *end != '\r')
            end++;
        if (end == window.end && !window.at_end) {
            status = rs_window_refill(&window, error);
            continue;
        }
        if (split_line(rs_bytes_between(window.next, end), &event, &value)) {
            add(stretch, reading_of(stretch, event, value));
            if (end == window.end)
                rs_messages_add(warnings, file->path,
                                "line %" PRId64 " has no line end, so its number may be cut off",
                                number);
        }
        number += *end == '\n';
        window.next = end + (end < window.end);
    }
    if (status == RS_OK && rs_stream_damage(window.stream))
        rs_messages_add(warnings, file->path, "%s", rs_stream_damage(window.stream));
    flush(stretch);
    rs_window_close(&window);
    return status;
}

static void take_region(struct stretch *stretch, struct rs_json_value region)
{
    struct rs_json_cursor cursor = rs_json_enter(region);

    stretch->name = rs_json_intern(&stretch->feed.part->strings, rs_json_member(region, "name"));
    for (struct rs_json_value key, value; rs_json_next_member(&cursor, &key, &value);) {
        struct rs_bytes event = rs_json_bytes(key);

        if (value.type == RS_JSON_OBJECT)
            value = rs_json_member(value, "region_value");
        if (!rs_bytes_is(event, "name") && !rs_bytes_is(event, "parent_region_id"))
            add(stretch, reading_of(stretch, event, rs_json_bytes(value)));
    }
    flush(stretch);
}

/* Calls `take` on the object that is the member `wanted`, or with NULL on every one. */
static void each_object(struct rs_json_walk *walk, struct stretch *stretch, const char *wanted,
                        void (*take)(struct rs_json_walk *walk, struct stretch *stretch))
{
    struct rs_json_value skipped;

    for (char key[RS_JSON_WALK_KEY_SIZE]; rs_json_walk_next_key(walk, key);) {
        if ((!wanted || strcmp(key, wanted) == 0) && rs_json_walk_enter(walk, '{'))
            take(walk, stretch);
        else
            rs_json_walk_take_value(walk, &skipped);
    }
}

static void take_regions(struct rs_json_walk *walk, struct stretch *stretch)
{
    struct rs_json_value region;

    for (char key[RS_JSON_WALK_KEY_SIZE];
         rs_json_walk_next_key(walk, key) && rs_json_walk_take_value(walk, &region);) {
        stretch->id = rs_parse_int(rs_bytes_of(key));
        take_region(stretch, region);
    }
}

static void take_thread(struct rs_json_walk *walk, struct stretch *stretch)
{
    each_object(walk, stretch, "regions", take_regions);
}

static void take_threads(struct rs_json_walk *walk, struct stretch *stretch)
{
    each_object(walk, stretch, NULL, take_thread);
}

static enum rs_status read_json(struct stretch *stretch, const struct rs_file *file,
                                struct rs_error *error)
{
    struct rs_json_walk walk;

    rs_json_walk_open(&walk, file, error);
    if (rs_json_walk_enter(&walk, '{'))
        each_object(&walk, stretch, "threads", take_threads);
    return rs_json_walk_close(&walk);
}

static struct rs_probe_result papi_probe(const struct rs_head *head)
{
    struct rs_bytes rest = rs_bytes_trim(head->bytes), line, event, value;

    if (rs_bytes_starts(rest, "{") && rs_bytes_contains(rest, "\"papi_version\""))
        return (struct rs_probe_result){RS_MATCH_CERTAIN, .variant = JSON};
    while (rs_bytes_contains(rest, ":::") && rs_bytes_split(&rest, '\n', &line))
        for (struct rs_bytes piece; rs_bytes_split(&line, '\r', &piece);)
            if (split_line(piece, &event, &value))
                return (struct rs_probe_result){RS_MATCH_LIKELY, .variant = LINES};
    return (struct rs_probe_result){0};
}

static enum rs_status papi_read(const struct rs_source *source, struct rs_sink *sink,
                                struct rs_error *error)
{
    const struct rs_input *input = source->inputs[0];
    struct rs_rank *part = rs_sink_open(sink);

    if (!part)
        return rs_fail_memory(error);

    struct stretch stretch = {{part}, .id = RS_UNKNOWN};
    enum rs_status status = input->probe.variant == JSON
                                ? read_json(&stretch, &input->file, error)
                                : read_lines(&stretch, &input->file, sink->warnings, error);

    rs_feed_free(&stretch.feed);
    RS_VEC_FREE(&stretch.readings);
    if (status == RS_BAD_INPUT && part->richness > 0) {
        rs_messages_add(sink->warnings, input->file.path, "%s", error->message);
        status = RS_OK;
    }
    if (status == RS_OK && part->richness == 0)
        status = rs_fail(error, RS_BAD_INPUT,
                         "it has no threads with regions by number, as PAPI 7 writes them");
    if (status == RS_OK)
        rs_sink_close(sink, part, 0, input->file.path);
    return status;
}

const struct rs_reader rs_reader_papi = {
    .name = "papi",
    .summary = "PAPI's printed ROCm counters, and its high-level JSON",
    .probe = papi_probe,
    .read = papi_read,
};
