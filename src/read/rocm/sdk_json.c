/* read/rocm/sdk_json.c: rocprofv3's JSON, streamed a list item at a time. */
#include "base/json/text.h"
#include "base/json/walk.h"
#include "read/rocm/formats.h"

#include <inttypes.h>

/* What the ids in `names` stand for. */
enum subject {
    KERNEL,
    COUNTER,
    OPERATION,
    DOMAIN,
    MARKER
};

struct document {
    struct rs_rocm_process *process;
    struct rs_json_walk walk;
    struct rs_tuples names; /* string ids; for a counter, its handle plus one */
    int64_t kinds, processes;
};

typedef void item_taker(struct document *document, struct rs_json_value item);

/* Finds the members named in `keys`, which ends in NULL, in one walk. */
static void pick(struct rs_json_value object, const char *const *keys, struct rs_json_value *values)
{
    struct rs_json_cursor cursor = rs_json_enter(object);

    for (size_t i = 0; keys[i]; i++)
        values[i] = RS_JSON_NONE;
    for (struct rs_json_value key, value; rs_json_next_member(&cursor, &key, &value);)
        for (size_t i = 0; keys[i]; i++)
            if (key.size > 0 && *key.data == *keys[i] && rs_bytes_is(rs_json_bytes(key), keys[i]))
                values[i] = value;
}

static int64_t int_in(struct rs_json_value object, const char *key)
{
    return rs_json_int(rs_json_member(object, key));
}

/* Handles are opaque and may use all 64 bits. */
static int64_t handle_of(struct rs_json_value id)
{
    struct rs_json_value handle = rs_json_member(id, "handle");
    int64_t number = rs_json_int(handle);

    return number != RS_UNKNOWN ? number : (int64_t)rs_hash_bytes(handle.data, handle.size);
}

static int64_t *name_of(struct document *document, enum subject subject, int64_t id, int64_t within)
{
    return rs_tuples_at(&document->names, RS_TUPLE(subject, id, within, document->processes));
}

static uint32_t text_in(struct document *document, struct rs_json_value object, const char *key)
{
    return rs_json_intern(&document->process->part->strings, rs_json_member(object, key));
}

static void take_metadata(struct document *document, struct rs_json_value metadata)
{
    document->process->part->pid = int_in(metadata, "pid");
    document->process->part->host = text_in(document, rs_json_member(metadata, "node"), "hostname");
}

static void take_agent(struct document *document, struct rs_json_value agent)
{
    enum {
        CPU = 1
    };
    int64_t number = int_in(agent, "logical_node_id");

    rs_rocm_add_agent(
        document->process,
        (struct rs_rocm_agent){handle_of(rs_json_member(agent, "id")), int_in(agent, "node_id"),
                               number >= 0 && number <= INT32_MAX ? (int32_t)number : RS_NONE,
                               int_in(agent, "type") == CPU, text_in(document, agent, "name"),
                               int_in(agent, "wave_front_size"), int_in(agent, "cu_count")});
}

static void take_counter(struct document *document, struct rs_json_value counter)
{
    struct rs_counter_feed *feed = &document->process->feed;
    struct rs_bytes name = rs_strings_get(&feed->part->strings, text_in(document, counter, "name"));

    *name_of(document, COUNTER, handle_of(rs_json_member(counter, "id")), 0) =
        (int64_t)rs_feed_counter(feed, name, rs_bytes_of(""), false) + 1;
}

static void take_symbol(struct document *document, struct rs_json_value symbol)
{
    struct rs_json_value found[3];

    pick(symbol, (const char *const[]){"kernel_id", "formatted_kernel_name", "kernel_name", NULL},
         found);
    *name_of(document, KERNEL, rs_json_int(found[0]), 0) =
        rs_json_intern(&document->process->part->strings, found[1].size > 0 ? found[1] : found[2]);
}

static void take_kind(struct document *document, struct rs_json_value kind)
{
    struct rs_json_cursor cursor = rs_json_enter(rs_json_member(kind, "operations"));
    int64_t operation = 0;

    *name_of(document, DOMAIN, document->kinds, 0) =
        rs_rocm_fact_of(rs_json_bytes(rs_json_member(kind, "kind")));
    for (struct rs_json_value name; rs_json_next_item(&cursor, &name); operation++)
        *name_of(document, OPERATION, document->kinds, operation) =
            rs_json_intern(&document->process->part->strings, name);
    document->kinds++;
}

static void take_marker_text(struct document *document, struct rs_json_value marker)
{
    *name_of(document, MARKER, int_in(marker, "key"), 0) = text_in(document, marker, "value");
}

enum member {
    KIND,
    OPERATION_ID,
    THREAD,
    CORRELATION,
    START,
    END,
    STREAM,
    INFO,
    SOURCE,
    TARGET,
    BYTES,
    MEMBERS
};

/* With the operation as its name. */
static struct rs_rocm_span span_of(struct document *document, struct rs_json_value record,
                                   struct rs_json_value found[MEMBERS])
{
    static const char *const keys[] = {"kind",           "operation",       "thread_id",
                                       "correlation_id", "start_timestamp", "end_timestamp",
                                       "stream_id",      "dispatch_info",   "src_agent_id",
                                       "dst_agent_id",   "bytes",           NULL};

    pick(record, keys, found);
    return (struct rs_rocm_span){
        (uint32_t)*name_of(document, OPERATION, rs_json_int(found[KIND]),
                           rs_json_int(found[OPERATION_ID])),
        rs_json_int(found[START]),
        rs_json_int(found[END]),
        RS_NONE,
        int_in(found[STREAM], "handle"),
        int_in(found[CORRELATION], "internal"),
    };
}

static bool is_named(struct document *document, const struct rs_rocm_span *span)
{
    if (!span->name)
        rs_rocm_fault(document->process, &document->process->skipped,
                      "its name is not defined before it; were the file's keys reordered?");
    return span->name;
}

static void read_sizes(struct rs_json_value object, int64_t sizes[3])
{
    struct rs_json_value found[3];

    pick(object, (const char *const[]){"x", "y", "z", NULL}, found);
    for (size_t axis = 0; axis < 3; axis++)
        sizes[axis] = rs_json_int(found[axis]);
}

static struct rs_dispatch dispatch_of(struct document *document, struct rs_json_value record,
                                      struct rs_rocm_span *span)
{
    struct rs_json_value found[MEMBERS], info[6];
    int64_t grid[3], group[3];

    *span = span_of(document, record, found);
    pick(found[INFO],
         (const char *const[]){"agent_id", "queue_id", "kernel_id", "dispatch_id", "grid_size",
                               "workgroup_size", NULL},
         info);

    const struct rs_rocm_agent *agent = rs_rocm_agent(document->process, handle_of(info[0]));
    span->device = agent ? agent->number : RS_NONE;
    span->lane = rs_rocm_lane(span->lane, int_in(info[1], "handle"));
    span->name = (uint32_t)*name_of(document, KERNEL, rs_json_int(info[2]), 0);
    read_sizes(info[4], grid);
    read_sizes(info[5], group);
    return rs_rocm_dispatch(document->process, span, rs_json_int(info[3]), agent, grid, group,
                            RS_UNKNOWN);
}

static void add_kernel(struct document *document, const struct rs_dispatch *dispatch,
                       const struct rs_rocm_span *span)
{
    /* Its counters and its trace both list it. */
    if (rs_rocm_is_new(document->process, dispatch, document->processes, RS_NONE))
        rs_rocm_add_kernel(document->process, *span);
}

static void take_kernel(struct document *document, struct rs_json_value record)
{
    struct rs_rocm_span span;
    struct rs_dispatch dispatch = dispatch_of(document, record, &span);

    if (is_named(document, &span))
        add_kernel(document, &dispatch, &span);
}

static void take_values(struct document *document, struct rs_json_value collection)
{
    struct rs_rocm_process *process = document->process;
    struct rs_json_value found[2], record[2];
    struct rs_rocm_span span;

    pick(collection, (const char *const[]){"dispatch_data", "records", NULL}, found);

    struct rs_dispatch dispatch = dispatch_of(document, found[0], &span);
    struct rs_json_cursor cursor = rs_json_enter(found[1]);
    if (!is_named(document, &span))
        return;
    process->part->richness++;
    if (dispatch.dur_ns != RS_UNKNOWN)
        add_kernel(document, &dispatch, &span);
    for (struct rs_json_value item; rs_json_next_item(&cursor, &item);) {
        pick(item, (const char *const[]){"counter_id", "value", NULL}, record);
        /* Releases of 2024 keep the value one level further down. */
        if (record[1].type == RS_JSON_ABSENT)
            record[1] = rs_json_member(rs_json_member(item, "record_counter"), "counter_value");

        int64_t counter = *name_of(document, COUNTER, handle_of(record[0]), 0) - 1;
        if (counter < 0)
            rs_rocm_fault(process, &process->bad_values, "its counter is not defined before it");
        else
            rs_rocm_add_value(process, span.name, (uint32_t)counter,
                              rs_rocm_is_new(process, &dispatch, document->processes, counter),
                              rs_amount_parse(rs_json_bytes(record[1]), 0));
    }
    rs_feed_dispatch(&process->feed, &dispatch);
}

static int32_t gpu_of(const struct document *document, struct rs_json_value id)
{
    const struct rs_rocm_agent *agent = rs_rocm_agent(document->process, handle_of(id));

    return agent && !agent->is_cpu ? agent->number : RS_NONE;
}

static void take_copy(struct document *document, struct rs_json_value record)
{
    struct rs_json_value found[MEMBERS];
    struct rs_rocm_span span = span_of(document, record, found);

    if (is_named(document, &span))
        rs_rocm_add_copy(document->process, span, gpu_of(document, found[SOURCE]),
                         gpu_of(document, found[TARGET]), rs_json_int(found[BYTES]));
}

static void take_call(struct document *document, struct rs_json_value record)
{
    struct rs_json_value found[MEMBERS];
    struct rs_rocm_span span = span_of(document, record, found);
    enum rs_rocm_fact fact =
        (enum rs_rocm_fact) * name_of(document, DOMAIN, rs_json_int(found[KIND]), 0);
    int64_t text = fact == RS_ROCM_MARKERS ? *name_of(document, MARKER, span.correlation, 0) : 0;

    span.name = text ? (uint32_t)text : span.name;
    span.lane = rs_json_int(found[THREAD]);
    if (is_named(document, &span))
        rs_rocm_add_call(document->process, fact, span);
}

/* By a process's member, and the member of that. NULL for what is of no use. */
static item_taker *taker_of(const char *outer, const char *inner)
{
    static const struct {
        const char *outer, *inner;
        item_taker *take;
    } takers[] = {
        {"metadata", "", take_metadata},
        {"agents", "", take_agent},
        {"counters", "", take_counter},
        {"kernel_symbols", "", take_symbol},
        {"strings", "buffer_records", take_kind},
        {"strings", "marker_api", take_marker_text},
        {"callback_records", "counter_collection", take_values},
        {"buffer_records", "kernel_dispatch", take_kernel},
        {"buffer_records", "memory_copy", take_copy},
    };

    for (size_t i = 0; i < RS_COUNT(takers); i++)
        if (strcmp(takers[i].outer, outer) == 0 && strcmp(takers[i].inner, inner) == 0)
            return takers[i].take;
    return strcmp(outer, "buffer_records") == 0 && rs_bytes_ends(rs_bytes_of(inner), "_api")
               ? take_call
               : NULL;
}

/* Hands over each item of a list, or any other value whole. */
static void take_items(struct document *document, item_taker *take)
{
    struct rs_json_walk *walk = &document->walk;
    bool is_list = rs_json_walk_enter(walk, '[');
    struct rs_json_value item;

    while ((!is_list || rs_json_walk_has_more(walk, ']')) && rs_json_walk_take_value(walk, &item)) {
        document->process->place = rs_window_offset(&walk->window, item.data);
        if (take)
            take(document, item);
        if (!is_list)
            break;
    }
}

static void take_process(struct document *document)
{
    struct rs_json_walk *walk = &document->walk;
    char outer[RS_JSON_WALK_KEY_SIZE], inner[RS_JSON_WALK_KEY_SIZE];

    document->processes++;
    document->kinds = 0;
    while (rs_json_walk_next_key(walk, outer)) {
        if (strcmp(outer, "metadata") == 0 || !rs_json_walk_enter(walk, '{'))
            take_items(document, taker_of(outer, ""));
        else
            while (rs_json_walk_next_key(walk, inner))
                take_items(document, taker_of(outer, inner));
    }
}

enum rs_status rs_rocm_read_sdk_json(struct rs_rocm_process *process, const struct rs_file *file,
                                     struct rs_error *error)
{
    struct document document = {process};
    struct rs_json_walk *walk = &document.walk;
    char key[RS_JSON_WALK_KEY_SIZE];

    rs_rocm_next_view(process, file->path, "byte");
    rs_json_walk_open(walk, file, error);
    for (bool is_object = rs_json_walk_enter(walk, '{');
         is_object && rs_json_walk_next_key(walk, key);) {
        if (strcmp(key, "rocprofiler-sdk-tool") != 0 || !rs_json_walk_enter(walk, '['))
            take_items(&document, NULL);
        else
            while (rs_json_walk_has_more(walk, ']') && rs_json_walk_enter(walk, '{'))
                take_process(&document);
    }
    if (document.processes > 1)
        rs_messages_add(process->sink->warnings, file->path,
                        "it holds %" PRId64 " processes, which count as one rank",
                        document.processes);
    process->part->failed |= !rs_tuples_free(&document.names);
    process->part->is_cut |= walk->status == RS_BAD_INPUT;
    return rs_json_walk_close(walk);
}
