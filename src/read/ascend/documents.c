/* read/ascend/documents.c: the small JSON files: calls, matrices, and what describes a capture. */
#include "base/json/walk.h"
#include "read/ascend/part.h"

struct document {
    struct rs_ascend_reading *reading;
    struct rs_json_walk walk;
    struct rs_strings keys;
    int64_t taken, senseless;

    /* The keys on the way to the entry in hand. A rank's files go step, kind, call; the cluster's
     * go members, step, call, and then the rank. */
    struct rs_bytes outer, middle, name;
};

static void enter(struct document *document)
{
    rs_json_walk_expect(&document->walk, '{');
}

static bool next_key(struct document *document, struct rs_bytes *text)
{
    struct rs_json_value key;

    if (!rs_json_walk_take_key(&document->walk, &key))
        return false;
    *text = rs_strings_get(&document->keys, rs_strings_intern(&document->keys, rs_json_bytes(key)));
    return true;
}

static struct rs_json_value take(struct document *document)
{
    struct rs_json_value value;

    return rs_json_walk_take_value(&document->walk, &value) ? value : RS_JSON_NONE;
}

/* A damaged file still gives the whole entries before the damage. */
static enum rs_status finish(struct document *document, struct rs_error *error)
{
    const struct rs_ascend_reading *reading = document->reading;
    enum rs_status status = rs_json_walk_close(&document->walk);

    if (status == RS_BAD_INPUT && document->taken > 0) {
        rs_messages_add(reading->sink->warnings, reading->input->file.path, "%s", error->message);
        status = RS_OK;
    }
    rs_ascend_warn_left_out(reading, document->senseless, "record",
                            "with a missing or impossible number");
    if (document->keys.failed)
        status = rs_fail_memory(error);
    rs_strings_free(&document->keys);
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

    if (document->walk.status != RS_OK || rs_bytes_starts(document->name, "Total Op Info"))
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

        if (document->walk.status != RS_OK || rs_ascend_repeats_links(document->name))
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

    rs_json_walk_open(&document.walk, &reading->input->file, error);
    for (enter(&document); next_key(&document, &document.outer);)
        for (enter(&document); next_key(&document, &document.middle);)
            for (enter(&document); next_key(&document, &document.name);)
                take_entry(&document);
    return finish(&document, error);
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

    rs_json_walk_open(&document.walk, &reading->input->file, error);
    take_root(reading->parts.items[0], take(&document));
    return finish(&document, error);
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
