/* read/chrome/chrome.c: the reader for Chrome trace JSON, which includes PyTorch's Kineto. */
#include "base/json/scan.h"
#include "read/chrome/labels.h"

#include <inttypes.h>

static struct rs_bytes without_compression(struct rs_bytes path)
{
    static const char *const suffixes[] = {".gz", ".zst"};

    for (size_t i = 0; i < RS_COUNT(suffixes); i++)
        if (rs_bytes_ends(path, suffixes[i]))
            path.size -= strlen(suffixes[i]);
    return path;
}

/* TensorBoard's handler writes <worker>.<timestamp>.pt.trace.json once a profiling cycle. */
static size_t worker_prefix(const char *path)
{
    enum {
        TIMESTAMP_DIGITS = 10
    };
    struct rs_bytes stem = without_compression(rs_bytes_of(path));
    size_t digits = 0;

    if (!rs_bytes_ends(stem, ".pt.trace.json"))
        return 0;
    stem.size -= strlen(".pt.trace.json");
    for (; stem.size > 0 && rs_is_digit(stem.data[stem.size - 1]); stem.size--)
        digits++;
    return digits >= TIMESTAMP_DIGITS && rs_bytes_ends(stem, ".") ? stem.size : 0;
}

/* rankscope.torch names a process's second profile <worker>.profile2.<timestamp>.pt.trace.json. */
static int32_t later_profile(const char *path)
{
    size_t prefix = worker_prefix(path), end = prefix > 0 ? prefix - 1 : 0, start = end;

    while (start > 0 && rs_is_digit(path[start - 1]))
        start--;
    if (!rs_bytes_ends((struct rs_bytes){path, start}, ".profile"))
        return 0;
    return (int32_t)rs_max(
        rs_chrome_small(rs_parse_int(rs_bytes_between(path + start, path + end))), 0);
}

/* The rank comes early in distributedInfo, whose end may lie beyond the head. */
static int32_t stated_rank(struct rs_json_cursor cursor)
{
    struct rs_json_value key, value;

    while (rs_json_take_key(&cursor, &key) == RS_JSON_WHOLE) {
        if (rs_bytes_is(rs_json_bytes(key), "distributedInfo") &&
            rs_json_expect(&cursor, '{') == RS_JSON_WHOLE) {
            while (rs_json_next_member(&cursor, &key, &value))
                if (rs_bytes_is(rs_json_bytes(key), "rank"))
                    return rs_chrome_small(rs_json_int(value));
            break;
        }
        if (rs_bytes_is(rs_json_bytes(key), "traceEvents") || !rs_json_next_item(&cursor, &value))
            break;
    }
    return RS_NONE;
}

static enum rs_match match_content(const struct rs_head *head, char opening, char next)
{
    struct rs_json_cursor cursor = {head->bytes.data, rs_bytes_end(head->bytes)};
    struct rs_json_value value;

    /* Only PyTorch writes both. Being certain spares every other reader's probe. */
    if (opening == '{' && rs_bytes_contains(head->bytes, "\"distributedInfo\"") &&
        rs_bytes_contains(head->bytes, "\"traceEvents\""))
        return RS_MATCH_CERTAIN;
    if (opening == '{' ? rs_bytes_contains(head->bytes, "\"traceEvents\"") ||
                             rs_bytes_contains(head->bytes, "\"deviceProperties\"")
                       : next == '{' && rs_bytes_contains(head->bytes, "\"ph\""))
        return RS_MATCH_LIKELY;

    /* Long metadata can push the events beyond the head, and a kill can cut them off. */
    enum rs_json_verdict verdict = rs_json_take_value(&cursor, &value);
    if (verdict == RS_JSON_TOO_DEEP || (verdict == RS_JSON_INCOMPLETE && head->is_whole))
        return RS_MATCH_POSSIBLE;
    return opening == '{' && verdict != RS_JSON_WHOLE && !head->is_whole ? RS_MATCH_POSSIBLE
                                                                         : RS_MATCH_NONE;
}

/* A merged file holds many ranks. */
enum variant {
    ONE_RANK,
    RANK_IS_PID,
    RANK_IS_TID,
    RANK_IN_PID /* another tool merged it, and put a label before each pid */
};

static enum variant variant_of(const struct rs_head *head)
{
    struct rs_bytes start = {head->bytes.data, head->bytes.size < 64 ? head->bytes.size : 64};

    if (rs_bytes_contains(start, "\"rankscopeTimeline\""))
        return RANK_IS_PID;
    if (rs_chrome_has_labels(head->bytes))
        return RANK_IN_PID;
    return rs_bytes_starts(rs_bytes_of(rs_path_name(head->path)), "pipeviz_") ? RANK_IS_TID
                                                                              : ONE_RANK;
}

static struct rs_probe_result chrome_probe(const struct rs_head *head)
{
    struct rs_json_cursor cursor = {head->bytes.data, rs_bytes_end(head->bytes)};
    bool is_named_json = rs_bytes_ends(without_compression(rs_bytes_of(head->path)), ".json");
    char opening = '\0', next = '"';

    if (rs_json_skip_space(&cursor))
        opening = *cursor.p++;
    if (rs_json_skip_space(&cursor))
        next = *cursor.p;
    if (opening == '{' ? !strchr("\"}", next)
                       : opening != '[' || !(is_named_json || strchr("{[", next)))
        return (struct rs_probe_result){.reason = is_named_json ? "it is not JSON" : NULL,
                                        .looks_damaged = is_named_json};

    enum variant variant = variant_of(head);
    int32_t rank = opening == '{' && variant == ONE_RANK ? stated_rank(cursor) : RS_NONE;
    return (struct rs_probe_result){
        .match = match_content(head, opening, next),
        .reason = "it is JSON but no trace: it has no traceEvents",
        .states_rank = rank != RS_NONE,
        .rank = rank,
        .process_prefix = worker_prefix(head->path),
        .variant = variant,
        .is_derived = variant == RANK_IS_PID || variant == RANK_IS_TID,
    };
}

struct document {
    struct rs_sink *sink;
    enum variant variant;
    RS_VEC(struct rs_chrome_part) parts;
    struct rs_index index; /* of the parts, by rank */
    int64_t base_ns;
    struct rs_chrome_labels labels;
};

/* NULL if memory has run out. */
static struct rs_chrome_part *open_part(struct document *document, int32_t number)
{
    struct rs_chrome_part part = {
        rs_sink_open(document->sink), document->sink->options,
        document->variant == RANK_IS_PID || document->variant == RANK_IS_TID, INT64_MAX, INT64_MIN};

    if (!part.rank || !RS_PUSH(&document->parts, part) ||
        !rs_index_add(&document->index, rs_hash_int(0, number), document->parts.count - 1)) {
        document->parts.failed = true;
        return NULL;
    }
    part.rank->number = number;
    return &document->parts.items[document->parts.count - 1];
}

static bool on_record(void *context, const struct rs_json_record *record)
{
    return rs_chrome_take_event(((struct document *)context)->parts.items, record);
}

static bool on_merged_record(void *context, const struct rs_json_record *record)
{
    struct document *document = context;
    int32_t number = rs_chrome_small(
        rs_chrome_int(record, document->variant == RANK_IS_PID ? RS_CHROME_PID : RS_CHROME_TID));

    for (struct rs_probe probe = rs_index_probe(&document->index, rs_hash_int(0, number));
         rs_index_next(&document->index, &probe);)
        if (document->parts.items[probe.item].rank->number == number)
            return rs_chrome_take_event(&document->parts.items[probe.item], record);

    struct rs_chrome_part *part = number == RS_NONE ? NULL : open_part(document, number);
    return part && rs_chrome_take_event(part, record);
}

static bool on_labelled_record(void *context, const struct rs_json_record *record)
{
    struct document *document = context;
    size_t position = rs_chrome_label_of(&document->labels, rs_chrome_bytes(record, RS_CHROME_PID));

    /* The profiler's own marks are of no rank. */
    if (position == SIZE_MAX)
        return true;
    if (position == document->parts.count && !open_part(document, (int32_t)position))
        return false;
    return position < document->parts.count &&
           rs_chrome_take_event(&document->parts.items[position], record);
}

static void on_member(void *context, struct rs_json_value key, struct rs_json_value value)
{
    struct document *document = context;

    if (rs_bytes_is(rs_json_bytes(key), "baseTimeNanoseconds"))
        document->base_ns = rs_add(rs_json_int(value), 0);
    else if (document->variant == ONE_RANK)
        rs_chrome_take_member(document->parts.items, rs_json_bytes(key), value);
    else if (document->variant == RANK_IN_PID && rs_bytes_is(rs_json_bytes(key), "distributedInfo"))
        document->labels.world_size = rs_json_int(rs_json_member(value, "world_size"));
}

/* Whether the scan found a trace at all. */
static enum rs_status judge(const struct rs_input *input, const struct rs_json_outcome *outcome,
                            enum rs_status status, struct rs_error *error)
{
    /* A limit met in what never looked like a trace is no fault of the job's files. */
    if (status == RS_BAD_INPUT && !outcome->found_array && input->probe.match == RS_MATCH_POSSIBLE)
        return RS_NOT_A_TRACE;
    if (status != RS_OK || outcome->records > 0)
        return status;
    if (outcome->stream_damage[0])
        return rs_fail(error, RS_BAD_INPUT, "%s, before any whole event", outcome->stream_damage);
    if (outcome->broken.count > 0)
        return rs_fail(error, RS_BAD_INPUT,
                       "no event can be read: the first, at byte %" PRId64
                       ", is not an object with a valid ph, ts and dur",
                       outcome->broken.first_offset);
    if (outcome->cut_off.count > 0)
        return rs_fail(error, RS_BAD_INPUT,
                       "the file is cut off at byte %" PRId64 ", before any whole event",
                       outcome->cut_off.first_offset);
    if (!outcome->found_array)
        return rs_fail(error, RS_NOT_A_TRACE,
                       "it is JSON but no trace: it has no traceEvents list");
    return RS_OK;
}

/* JAX's export keeps the earliest events up to a limit, and does not say that it dropped any. */
static bool is_capped(const struct rs_chrome_part *part, const struct rs_json_outcome *outcome)
{
    enum {
        JAX_EVENTS_MAX = 1000000
    };

    return part->has_empty_record &&
           outcome->records - 1 - part->metadata_records == JAX_EVENTS_MAX;
}

static enum rs_status chrome_read(const struct rs_source *source, struct rs_sink *sink,
                                  struct rs_error *error)
{
    const struct rs_input *input = source->inputs[0];
    struct document document = {sink, (enum variant)input->probe.variant};
    struct rs_json_scan scan = {
        .schema = &rs_chrome_schema,
        .array_key = "traceEvents",
        .member_keys = rs_chrome_member_keys,
        .on_record = document.variant == ONE_RANK      ? on_record
                     : document.variant == RANK_IN_PID ? on_labelled_record
                                                       : on_merged_record,
        .on_member = on_member,
        .context = &document,
    };
    struct rs_json_outcome outcome = {0};
    enum rs_status status = document.variant == ONE_RANK && !open_part(&document, RS_NONE)
                                ? rs_fail_memory(error)
                                : rs_json_scan_file(&input->file, &scan, error, &outcome);
    status = document.parts.failed ? rs_fail_memory(error) : judge(input, &outcome, status, error);
    if (status == RS_OK)
        rs_json_outcome_warn(&outcome, input->file.path, sink->warnings);
    rs_chrome_number_labelled(&document.labels, document.parts.items, document.parts.count);
    for (size_t i = 0; i < document.parts.count; i++) {
        struct rs_chrome_part *part = &document.parts.items[i];

        if (status == RS_OK && is_capped(part, &outcome))
            rs_messages_add(sink->warnings, input->file.path,
                            "JAX's export stops at 1,000,000 events, so the end of the profile is "
                            "missing; give the .xplane.pb from which it was made");
        if (status == RS_OK) {
            part->rank->is_cut = outcome.cut_off.count > 0 || is_capped(part, &outcome);
            part->rank->later_profile = later_profile(input->file.path);
            rs_chrome_finish(part, sink, document.base_ns, input->file.path);
        }
        rs_chrome_part_free(part);
    }
    RS_VEC_FREE(&document.parts);
    rs_index_free(&document.index);
    return status;
}

const struct rs_reader rs_reader_chrome = {
    .name = "chrome",
    .summary = "Chrome trace JSON, including PyTorch's Kineto, JAX and unitrace",
    .probe = chrome_probe,
    .read = chrome_read,
};
