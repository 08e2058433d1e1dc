/* read/thapi/thapi.c: the reader for the CTF traces of THAPI's iprof. */
#include "base/units.h"
#include "base/window.h"
#include "read/thapi/process.h"

enum variant {
    STREAM,
    INTERVALS,
    SUMS
};

static bool names_events(struct rs_bytes metadata, const char *const *names)
{
    while (*names && !rs_bytes_contains(metadata, *names))
        names++;
    return *names;
}

static struct rs_probe_result thapi_probe(const struct rs_head *head)
{
    static const char *const intervals[] = {"\"lttng:host\"", "\"lttng:device\"",
                                            "\"lttng:traffic\"", NULL};
    static const char *const sums[] = {"\"aggreg:", "\"tally_host\"", "\"tally_device\"", NULL};
    struct rs_bytes bytes = head->bytes;

    if (rs_bytes_starts(bytes, "\xc1\x1f\xfc\xc1"))
        return (struct rs_probe_result){RS_MATCH_CERTAIN, .variant = STREAM};
    if (strcmp(rs_path_name(head->path), "metadata") != 0 ||
        !(rs_bytes_starts(bytes, "/* CTF") || rs_bytes_starts(bytes, "\x57\x1d\xd1\x75")))
        return (struct rs_probe_result){RS_MATCH_NONE};
    if (names_events(bytes, intervals) || names_events(bytes, sums))
        return (struct rs_probe_result){RS_MATCH_CERTAIN,
                                        .variant = names_events(bytes, sums) ? SUMS : INTERVALS};
    return (struct rs_probe_result){
        .reason = "it is a CTF trace, but has neither THAPI's intervals nor its sums; for a raw "
                  "trace, run iprof again without -t",
        .looks_damaged = true};
}

bool rs_thapi_is_trace(const char *path)
{
    struct rs_file file = {path};
    struct rs_window window;
    struct rs_error ignored;

    if (strcmp(rs_path_name(path), "metadata") != 0)
        return false;

    bool is_trace =
        rs_window_open(&window, &file, RS_WINDOW_SIZE, &ignored) == RS_OK &&
        thapi_probe(&(struct rs_head){path, rs_window_bytes(&window)}).variant != STREAM;
    rs_window_close(&window);
    return is_trace;
}

/* A trace names no rank, so all hosts' traces are read together to number their processes. */
static void thapi_group(struct rs_input **inputs, size_t count, struct rs_arena *arena)
{
    struct rs_strings folders = {0};
    const char **keys = RS_NEW(arena, const char *, count + 1); /* by folder */

    for (int pass = 0; keys && pass < 2; pass++) {
        for (size_t i = 0; i < count; i++) {
            struct rs_input *input = inputs[i];
            const char *path = input->file.path;
            /* The dot keeps the key from being empty. */
            uint32_t folder = rs_strings_intern(
                &folders, rs_bytes_of(rs_arena_printf(arena, "%.*s.",
                                                      (int)(rs_path_name(path) - path), path)));

            if (input->probe.variant != STREAM)
                keys[folder] = input->probe.variant == SUMS ? "aggreg" : "interval";
            input->source_key = keys[folder];
            input->role = input->probe.variant == STREAM ? "events" : "layout";
            if (pass == 1 && !keys[folder])
                input->passed_over =
                    "it is a CTF stream without the metadata of THAPI's intervals or sums";
        }
    }
    arena->failed |= folders.failed;
    rs_strings_free(&folders);
}

struct reading {
    struct rs_sink *sink;
    RS_VEC(struct rs_thapi_process) processes;
    struct rs_index index;
    int64_t rows;
    bool failed;
};

static void take_row(void *context, const struct rs_thapi_row *row)
{
    struct reading *reading = context;
    struct rs_bytes host = rs_bytes_of(row->texts[RS_THAPI_HOSTNAME]);
    uint64_t hash = rs_hash_int(rs_hash_bytes(host.data, host.size), row->numbers[RS_THAPI_PID]);

    reading->rows++;
    for (struct rs_probe probe = rs_index_probe(&reading->index, hash);
         rs_index_next(&reading->index, &probe);) {
        struct rs_thapi_process *process = &reading->processes.items[probe.item];

        if (process->part->pid == row->numbers[RS_THAPI_PID] &&
            rs_bytes_equal(rs_strings_get(&process->part->strings, process->part->host), host)) {
            rs_thapi_process_add(process, row);
            return;
        }
    }
    if (reading->failed || !RS_RESERVE(&reading->processes, 1)) {
        reading->failed = true;
        return;
    }

    struct rs_thapi_process *process = &reading->processes.items[reading->processes.count];
    *process = rs_thapi_process_open(reading->sink, row);
    reading->failed =
        !process->part || !rs_index_add(&reading->index, hash, reading->processes.count++);
    if (process->part)
        rs_thapi_process_add(process, row);
}

static int compare_processes(const void *left, const void *right)
{
    const struct rs_rank *a = ((const struct rs_thapi_process *)left)->part;
    const struct rs_rank *b = ((const struct rs_thapi_process *)right)->part;
    int order = rs_compare_natural(rs_strings_get(&a->strings, a->host).data,
                                   rs_strings_get(&b->strings, b->host).data);

    return order ? order : rs_compare(a->pid, b->pid);
}

static void close_processes(struct reading *reading, const char *path)
{
    int64_t impossible = 0;

    RS_VEC_SORT(&reading->processes, compare_processes);
    for (size_t i = 0; i < reading->processes.count; i++) {
        struct rs_thapi_process *process = &reading->processes.items[i];

        process->part->number = (int32_t)i;
        impossible += process->impossible_times;
        rs_thapi_process_close(process);
        rs_sink_close(reading->sink, process->part, 0, path);
    }
    if (reading->processes.count > 1)
        rs_messages_add(reading->sink->warnings, NULL,
                        "THAPI records no ranks, so its processes are numbered by host and pid");
    if (impossible > 0)
        rs_messages_add(reading->sink->warnings, path, "left out %s event%s with impossible times",
                        rs_human_count(impossible).text, rs_plural(impossible));
}

/* One host's damaged trace costs only itself. */
static enum rs_status thapi_read(const struct rs_source *source, struct rs_sink *sink,
                                 struct rs_error *error)
{
    struct reading reading = {sink};
    enum rs_status status = RS_OK;
    struct rs_error cause;

    for (size_t i = 0; i < source->count; i++)
        if (source->inputs[i]->file.open)
            return rs_fail(error, RS_BAD_INPUT,
                           "babeltrace cannot read another node's disk; copy THAPI's traces to a "
                           "shared folder");
    for (size_t i = 0; i < source->count && !reading.failed; i++) {
        const struct rs_file *file = &source->inputs[i]->file;
        int64_t before = reading.rows;
        enum rs_status outcome =
            source->inputs[i]->probe.variant == STREAM
                ? RS_OK
                : rs_thapi_read(rs_file_location(file), take_row, &reading, &cause);

        if (file->progress_bytes)
            *file->progress_bytes += file->size_bytes;
        if (outcome == RS_OK)
            continue;
        reading.failed |= outcome == RS_NO_MEMORY;
        status = rs_fail(error, outcome, "%s", cause.message);
        rs_messages_add(sink->warnings, file->path, "%s; kept %s of its events", cause.message,
                        rs_human_count(reading.rows - before).text);
    }
    close_processes(&reading, source->inputs[0]->file.path);
    RS_VEC_FREE(&reading.processes);
    rs_index_free(&reading.index);
    if (reading.failed)
        return rs_fail_memory(error);
    if (reading.rows > 0)
        return RS_OK;
    return status != RS_OK ? status : rs_fail(error, RS_BAD_INPUT, "the trace has no events");
}

const struct rs_reader rs_reader_thapi = {
    .name = "thapi",
    .summary = "the interval and aggreg traces of THAPI's iprof",
    .probe = thapi_probe,
    .group = thapi_group,
    .read = thapi_read,
};
