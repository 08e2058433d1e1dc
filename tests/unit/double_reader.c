/* tests/unit/double_reader.c: the test double described in its header. */
#include "double_reader.h"

#include "base/window.h"

atomic_int double_reads;

static struct rs_probe_result double_probe(const struct rs_head *head)
{
    return (struct rs_probe_result){rs_bytes_starts(head->bytes, "double\n") ? RS_MATCH_CERTAIN
                                                                             : RS_MATCH_NONE};
}

static void double_group(struct rs_input **inputs, size_t count, struct rs_arena *arena)
{
    for (size_t i = 0; i < count; i++) {
        const char *path = inputs[i]->file.path, *dot = strrchr(rs_path_name(path), '.');

        if (!dot)
            continue;
        inputs[i]->source_key = rs_arena_copy(arena, rs_bytes_between(path, dot));
        if (strcmp(dot, ".summary") == 0 && i > 0 && inputs[i - 1]->source_key &&
            strcmp(inputs[i - 1]->source_key, inputs[i]->source_key) == 0)
            inputs[i]->passed_over = "a richer view is read";
    }
}

static void add_event(struct rs_rank *part, enum rs_kind kind, uint32_t name, int64_t start_ns,
                      int64_t dur_ns)
{
    if (part->tracks.count == 0) {
        RS_PUSH(&part->tracks, (struct rs_track){.device = 0});
        RS_PUSH(&part->captures, (struct rs_capture){start_ns, start_ns});
    }
    part->facets |= RS_FACET_EVENTS;
    part->captures.items[0].end_ns = start_ns + dur_ns;
    if (rs_rank_needs(part, RS_FACET_EVENTS))
        rs_events_add(&part->events, (struct rs_event){start_ns, dur_ns, name, 0, kind});
}

static void take_line(struct rs_bytes line, struct rs_sink *sink)
{
    struct rs_bytes words[4] = {{""}, {""}, {""}, {""}};

    for (size_t i = 0; i < RS_COUNT(words); i++)
        rs_bytes_split(&line, ' ', &words[i]);

    int64_t first = rs_parse_int(words[1]), a = rs_parse_int(words[2]), b = rs_parse_int(words[3]);
    if (rs_bytes_is(words[0], "part")) {
        struct rs_rank *opened = rs_sink_open(sink);

        opened->number = (int32_t)first;
        opened->pid = a;
    }
    if (b == RS_UNKNOWN)
        return;

    struct rs_rank *part = sink->parts.items[sink->parts.count - 1];
    uint32_t name = rs_rank_intern(part, words[1]);
    part->richness++;
    if (rs_bytes_is(words[0], "total")) {
        part->facets |= RS_FACET_TOTALS;
        RS_PUSH(&part->totals, (struct rs_total){RS_KIND_API, name, a, b, RS_UNKNOWN, RS_UNKNOWN,
                                                 RS_UNKNOWN, RS_UNKNOWN});
    } else if (rs_bytes_is(words[0], "times")) {
        part->facets |= RS_FACET_STEP_TOTALS;
        RS_PUSH(&part->step_totals,
                (struct rs_step_total){0, (int32_t)first, a, b, RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN,
                                       RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN});
    } else {
        add_event(part, rs_bytes_is(words[0], "comm") ? RS_KIND_COMM_KERNEL : RS_KIND_KERNEL, name,
                  a, b);
    }
}

static enum rs_status double_read(const struct rs_source *source, struct rs_sink *sink,
                                  struct rs_error *error)
{
    enum rs_status status = RS_OK;

    double_reads++;
    for (size_t i = 0; i < source->count && status == RS_OK; i++) {
        struct rs_window window;

        status = rs_window_open(&window, &source->inputs[i]->file, RS_WINDOW_SIZE, error);
        for (struct rs_bytes rest = rs_window_bytes(&window), line;
             status == RS_OK && rs_bytes_split(&rest, '\n', &line);)
            take_line(line, sink);
        rs_window_close(&window);
    }
    for (size_t i = 0; i < sink->parts.count; i++)
        rs_sink_close(sink, sink->parts.items[i], 0, source->inputs[0]->file.path);
    return status;
}

const struct rs_reader double_reader = {
    .name = "double",
    .summary = "a test double",
    .probe = double_probe,
    .group = double_group,
    .read = double_read,
};
