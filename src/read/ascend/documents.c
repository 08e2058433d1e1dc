/* read/ascend/documents.c: the small JSON files: calls, matrices, and what describes a capture. */
#include "read/ascend/part.h"

struct document {
    struct rs_ascend_reading *reading;
    RS_VEC(char) text;
    struct rs_json_cursor cursor;
    enum rs_json_verdict verdict;
    int64_t taken, senseless;

    /* The keys on the way to the entry in hand. A rank's files go step, kind, call; the cluster's
     * go members, step, call, and then the rank. */
    struct rs_bytes outer, middle, name;
};

static enum rs_status load(struct document *document, struct rs_error *error)
{
    const struct rs_file *file = &document->reading->input->file;
    size_t room = (size_t)rs_min(rs_max(file->size_bytes, 0), 1 << 26) + 1, got = 0;
    struct rs_stream *stream = NULL;
    enum rs_status status = rs_stream_open(file, error, &stream);

    for (; status == RS_OK; room *= 2) {
        if (!RS_RESERVE(&document->text, room)) {
            status = rs_fail_memory(error);
            break;
        }
        status =
            rs_stream_read(stream, document->text.items + document->text.count, room, error, &got);
        document->text.count += got;
        if (got < room)
            break;
    }
    rs_stream_close(stream);
    if (status != RS_OK)
        return status;

    struct rs_bytes text = {document->text.items, document->text.count};
    document->cursor = (struct rs_json_cursor){
        text.data + (rs_bytes_starts(text, "\xEF\xBB\xBF") ? 3 : 0), rs_bytes_end(text)};
    return RS_OK;
}

/* These three walk down the document once, so that a cut-off one still gives its whole entries. */
static void enter(struct document *document)
{
    if (document->verdict == RS_JSON_WHOLE)
        document->verdict = rs_json_expect(&document->cursor, '{');
}

static bool next_key(struct document *document, struct rs_bytes *text)
{
    struct rs_json_value key;

    if (document->verdict != RS_JSON_WHOLE ||
        rs_json_expect(&document->cursor, '}') == RS_JSON_WHOLE)
        return false;
    rs_json_expect(&document->cursor, ',');
    document->verdict = rs_json_take_key(&document->cursor, &key);
    if (document->verdict == RS_JSON_WHOLE)
        *text = rs_json_bytes(key);
    return document->verdict == RS_JSON_WHOLE;
}

static struct rs_json_value take(struct document *document)
{
    struct rs_json_value value;

    document->verdict = rs_json_take_value(&document->cursor, &value);
    return document->verdict == RS_JSON_WHOLE ? value : RS_JSON_NONE;
}

static enum rs_status finish(struct document *document, enum rs_status status,
                             struct rs_error *error)
{
    const struct rs_ascend_reading *reading = document->reading;

    if (status == RS_OK && document->verdict != RS_JSON_WHOLE) {
        const char *fault = document->verdict == RS_JSON_INCOMPLETE ? "cut off" : "not valid JSON";
        ptrdiff_t offset = document->cursor.p - document->text.items;

        if (document->taken == 0)
            status = rs_fail(error, RS_BAD_INPUT, "the file is %s at byte %td", fault, offset);
        else
            rs_messages_add(reading->sink->warnings, reading->input->file.path,
                            "the file is %s at byte %td; used what comes before", fault, offset);
    }
    rs_ascend_warn_left_out(reading, document->senseless, "record",
                            "with a missing or impossible number");
    RS_VEC_FREE(&document->text);
    return status;
}

static int64_t number_of(struct rs_json_value object, const char *key, int shift)
{
    return rs_parse_decimal(rs_json_bytes(rs_json_member(object, key)), shift);
}

static int32_t step_of(const struct document *document)
{
    return rs_ascend_parse_step(document->reading->folder->has_many_ranks ? document->middle
                                                                          : document->outer);
}

static void take_call(struct document *document, int32_t rank)
{
    struct rs_json_value times = rs_json_member(take(document), "Communication Time Info");

    if (document->verdict != RS_JSON_WHOLE || rs_bytes_starts(document->name, "Total Op Info"))
        return;

    struct rs_ascend_call_name name = rs_ascend_parse_call(document->name);
    document->taken++;
    document->senseless += !rs_ascend_take_listed_call(
        document->reading, rank, name, step_of(document),
        number_of(times, "Start Timestamp(us)", 3), number_of(times, "Elapse Time(ms)", 6));

    struct rs_ascend_part *part = rs_ascend_find_part(document->reading, rank);
    if (part && rs_bytes_starts(document->outer, "("))
        rs_ascend_take_members(part, name.group, document->outer);
}

static void take_calls(struct document *document)
{
    if (!document->reading->folder->has_many_ranks) {
        take_call(document, RS_NONE);
        return;
    }
    enter(document);
    for (struct rs_bytes rank; next_key(document, &rank);)
        take_call(document, rs_ascend_small(rs_parse_int(rank)));
}

static void take_links(struct document *document)
{
    enter(document);
    for (struct rs_bytes ends; next_key(document, &ends);) {
        struct rs_json_value link = take(document);

        if (document->verdict != RS_JSON_WHOLE || rs_ascend_repeats_links(document->name))
            continue;

        struct rs_ascend_hop hop = {
            .group = rs_ascend_parse_call(document->name).group,
            .target = rs_ascend_small(rs_parse_int(rs_bytes_after(ends, "-"))),
            .step = step_of(document),
            .bytes = number_of(link, "Transit Size(MB)", 6),
            .total_ns = number_of(link, "Transit Time(ms)", 6),
        };
        hop.source = rs_ascend_small(rs_take_int(&ends));
        document->taken++;
        document->senseless += !rs_ascend_take_matrix_entry(
            document->reading, document->name,
            rs_json_bytes(rs_json_member(link, "Transport Type")), hop);
    }
}

static enum rs_status walk(struct rs_ascend_reading *reading, void (*take_entry)(struct document *),
                           struct rs_error *error)
{
    struct document document = {reading};
    enum rs_status status = load(&document, error);

    if (status != RS_OK)
        return finish(&document, status, error);
    for (enter(&document); next_key(&document, &document.outer);)
        for (enter(&document); next_key(&document, &document.middle);)
            for (enter(&document); next_key(&document, &document.name);)
                take_entry(&document);
    return finish(&document, RS_OK, error);
}

enum rs_status rs_ascend_read_calls(struct rs_ascend_reading *reading, struct rs_error *error)
{
    return walk(reading, take_calls, error);
}

enum rs_status rs_ascend_read_matrix(struct rs_ascend_reading *reading, struct rs_error *error)
{
    return walk(reading, take_links, error);
}

static enum rs_status describe(struct rs_ascend_reading *reading,
                               void (*take_root)(struct rs_ascend_part *, struct rs_json_value),
                               struct rs_error *error)
{
    struct document document = {reading};
    enum rs_status status = load(&document, error);

    if (status == RS_OK)
        take_root(reading->parts.items[0], take(&document));
    return finish(&document, status, error);
}

/* It has the end on the wall clock, and both ends on a monotonic one. */
static void take_info(struct rs_ascend_part *part, struct rs_json_value root)
{
    struct rs_json_value end = rs_json_member(root, "end_info");
    int64_t end_ns = number_of(end, "collectionTimeEnd", 0);
    int64_t from_ns = number_of(rs_json_member(root, "start_info"), "start_monotonic", 0);
    int64_t to_ns = number_of(end, "MonotonicTimeEnd", 0);

    if (from_ns >= 0 && to_ns >= from_ns && end_ns >= to_ns - from_ns &&
        rs_time_is_possible(end_ns, 0))
        part->session = (struct rs_capture){end_ns - (to_ns - from_ns), end_ns};
}

static void take_metadata(struct rs_ascend_part *part, struct rs_json_value root)
{
    part->rank->world_size =
        rs_ascend_small(number_of(rs_json_member(root, "distributed_args"), "world_size", 0));
    rs_ascend_take_group_info(part, rs_json_member(root, "parallel_group_info"));
}

enum rs_status rs_ascend_read_info(struct rs_ascend_reading *reading, struct rs_error *error)
{
    return describe(reading, take_info, error);
}

enum rs_status rs_ascend_read_metadata(struct rs_ascend_reading *reading, struct rs_error *error)
{
    return describe(reading, take_metadata, error);
}
