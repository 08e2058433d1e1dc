/* read/rocm/v1.c: rocprof v1's database and JSON, which hold the rows of its CSV and more. */
#include "base/database.h"
#include "base/json/scan.h"
#include "base/json/text.h"
#include "read/rocm/formats.h"

typedef RS_VEC(struct rs_bytes) texts;

/* Its tables, and the processes in its JSON, by the start of their names. */
static const struct {
    const char *table, *process;
    enum rs_rocm_fact fact;
} kinds[] = {
    {"KERN", NULL, RS_ROCM_KERNELS},    {NULL, "GPU Barriers", 0},
    {"OPS", "GPU", RS_ROCM_KERNELS},    {"COPY", "COPY", RS_ROCM_COPIES},
    {"HIP", "CPU HIP", RS_ROCM_HIP},    {"HSA", "CPU HSA", RS_ROCM_HSA},
    {NULL, "Markers", RS_ROCM_MARKERS},
};

static void start_rows(struct rs_rocm_rows *rows, enum rs_rocm_fact fact, const texts *header)
{
    int *position = rows->layout.position;

    rs_rocm_rows_start(rows, header->items, header->count);
    rows->fact = fact;
    if (position[RS_ROCM_KERNEL] >= 0 && rows->layout.format != RS_ROCM_NO_FORMAT)
        return;
    /* In the tables of a trace, a call and the work that it launched share their Index. */
    position[RS_ROCM_CORRELATION] = position[RS_ROCM_DISPATCH];
    position[RS_ROCM_KERNEL] = position[RS_ROCM_NAME];
    rows->layout.format = fact == RS_ROCM_KERNELS  ? RS_ROCM_DISPATCHES
                          : fact == RS_ROCM_COPIES ? RS_ROCM_COPY_ROWS
                                                   : RS_ROCM_CALL_ROWS;
}

static void take_row(struct rs_rocm_rows *rows, const texts *fields)
{
    size_t name = (size_t)rows->layout.position[RS_ROCM_KERNEL];

    if (name >= fields->count || !rs_bytes_starts(fields->items[name], "<barrier"))
        rs_rocm_rows_take(rows, fields->items, fields->count);
}

enum rs_rocm_format rs_rocm_database_format(const struct rs_head *head)
{
    enum rs_rocm_format format = RS_ROCM_NO_FORMAT;
    struct rs_error ignored;
    sqlite3 *database = NULL;

    /* A damaged database still names its tables early, and reading it will tell what is wrong. */
    if (!head->file || rs_database_open(head->file, &ignored, &database) != RS_OK)
        return rs_bytes_contains(head->bytes, "rocpd_metadata") ? RS_ROCM_ROCPD : format;
    for (size_t i = 0; i < RS_COUNT(kinds); i++)
        if (kinds[i].table && (rs_database_has(database, kinds[i].table, "BeginNs") ||
                               rs_database_has(database, kinds[i].table, "KernelName")))
            format = RS_ROCM_V1_DATABASE;

    struct rs_query query = rs_query_start(
        database, &ignored, "SELECT 1 FROM sqlite_master WHERE name GLOB 'rocpd_kernel_dispatch*'");
    if (rs_query_next(&query))
        format = RS_ROCM_ROCPD;
    rs_query_end(&query);
    sqlite3_close(database);
    return format;
}

static enum rs_status read_table(struct rs_rocm_process *process, sqlite3 *database, size_t kind,
                                 struct rs_error *error)
{
    struct rs_query query =
        rs_query_start(database, error, "SELECT * FROM \"%w\"", kinds[kind].table);
    struct rs_rocm_rows rows = {process};
    int columns = sqlite3_column_count(query.statement);
    texts fields = {0};

    for (int i = 0; i < columns; i++) {
        const char *name = sqlite3_column_name(query.statement, i);

        RS_PUSH(&fields, rs_bytes_of(name ? name : ""));
    }
    start_rows(&rows, kinds[kind].fact, &fields);
    while (rs_query_next(&query)) {
        for (size_t i = 0; i < fields.count; i++)
            fields.items[i] = rs_query_text(&query, (int)i);
        process->place++;
        take_row(&rows, &fields);
    }
    process->part->failed |= fields.failed;
    RS_VEC_FREE(&fields);
    rs_rocm_rows_end(&rows);
    return rs_query_end(&query);
}

enum rs_status rs_rocm_read_v1_database(struct rs_rocm_process *process, const struct rs_file *file,
                                        struct rs_error *error)
{
    sqlite3 *database = NULL;
    enum rs_status status = rs_database_open(file, error, &database);

    for (size_t i = 0; i < RS_COUNT(kinds) && status == RS_OK; i++) {
        if (kinds[i].table && rs_database_has(database, kinds[i].table, NULL)) {
            /* KERN and OPS can both hold the kernels. */
            rs_rocm_next_view(process, file->path, "row");
            status = read_table(process, database, i, error);
        }
    }
    sqlite3_close(database);
    return status;
}

enum slot {
    PHASE,
    NAME,
    PID,
    TID,
    START,
    DURATION
};

struct document {
    struct rs_rocm_rows rows;
    struct rs_tuples facts; /* by the JSON's made-up pids */
    texts keys, values;
    uint64_t header_hash;
};

static void name_process(struct document *document, int64_t pid, struct rs_bytes name)
{
    for (size_t i = 0; i < RS_COUNT(kinds); i++) {
        if (kinds[i].process && rs_bytes_starts(name, kinds[i].process)) {
            *rs_tuples_at(&document->facts, RS_TUPLE(pid)) = kinds[i].fact;
            return;
        }
    }
}

/* Ranges have no arguments in nanoseconds, so they take the event's own microseconds. */
static bool take_marker(struct rs_rocm_process *process, const struct rs_json_record *record)
{
    int64_t start_ns = rs_parse_decimal(rs_json_bytes(rs_json_get(record, START)), 3);
    int64_t dur_ns = rs_parse_decimal(rs_json_bytes(rs_json_get(record, DURATION)), 3);

    if (!rs_time_is_possible(start_ns, dur_ns))
        return false;
    rs_rocm_add_call(
        process, RS_ROCM_MARKERS,
        (struct rs_rocm_span){rs_json_intern(&process->part->strings, rs_json_get(record, NAME)),
                              start_ns, start_ns + dur_ns, RS_NONE,
                              rs_json_int(rs_json_get(record, TID))});
    return true;
}

static void take_arguments(struct document *document, enum rs_rocm_fact fact,
                           struct rs_json_value args)
{
    struct rs_rocm_process *process = document->rows.process;
    struct rs_json_cursor cursor = rs_json_enter(args);
    uint64_t hash = fact;

    document->keys.count = document->values.count = 0;
    for (struct rs_json_value key, value; rs_json_next_member(&cursor, &key, &value);) {
        struct rs_bytes text = rs_json_bytes(value);

        if (value.type == RS_JSON_ESCAPED && rs_bytes_ends(rs_json_bytes(key), "Name"))
            text = rs_strings_get(&process->part->strings,
                                  rs_json_intern(&process->part->strings, value));
        hash = rs_hash_int(hash, (int64_t)rs_hash_bytes(key.data, key.size));
        process->part->failed |=
            !RS_PUSH(&document->keys, rs_json_bytes(key)) || !RS_PUSH(&document->values, text);
    }
    if (hash != document->header_hash)
        start_rows(&document->rows, fact, &document->keys);
    document->header_hash = hash;
    take_row(&document->rows, &document->values);
}

static bool on_record(void *context, const struct rs_json_record *record)
{
    struct document *document = context;
    struct rs_rocm_process *process = document->rows.process;
    struct rs_bytes phase = rs_json_bytes(rs_json_get(record, PHASE));
    int64_t pid = rs_json_int(rs_json_get(record, PID));
    struct rs_json_value args = rs_json_member(
        (struct rs_json_value){record->text.data, (uint32_t)record->text.size, RS_JSON_OBJECT},
        "args");

    process->place++;
    if (rs_bytes_is(phase, "M"))
        name_process(document, pid, rs_json_bytes(rs_json_member(args, "name")));
    if (!rs_bytes_is(phase, "X"))
        return true;

    enum rs_rocm_fact fact = (enum rs_rocm_fact) * rs_tuples_at(&document->facts, RS_TUPLE(pid));
    if (fact == RS_ROCM_MARKERS)
        return take_marker(process, record);
    if (fact)
        take_arguments(document, fact, args);
    return true;
}

static void on_member(void *context, struct rs_json_value key, struct rs_json_value value)
{
    (void)context, (void)key, (void)value;
}

enum rs_status rs_rocm_read_v1_json(struct rs_rocm_process *process, const struct rs_file *file,
                                    struct rs_error *error)
{
    static const struct rs_json_field fields[] = {
        {"ph", PHASE}, {"name", NAME},    {"pid", PID}, {"tid", TID},
        {"ts", START}, {"dur", DURATION}, {0}};
    static const struct rs_json_schema schema = {fields, "args", PHASE, NAME};
    struct document document = {{process}};
    struct rs_json_scan scan = {&schema,   "traceEvents", (const char *const[]){NULL},
                                on_record, on_member,     &document};
    struct rs_json_outcome outcome;

    rs_rocm_next_view(process, file->path, "event");

    enum rs_status status = rs_json_scan_file(file, &scan, error, &outcome);
    if (status == RS_OK)
        rs_json_outcome_warn(&outcome, file->path, process->sink->warnings);
    rs_rocm_rows_end(&document.rows);
    process->part->failed |= !rs_tuples_free(&document.facts);
    RS_VEC_FREE(&document.keys);
    RS_VEC_FREE(&document.values);
    return status;
}
