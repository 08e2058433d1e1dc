/* read/ascend/export.c: the profiler's database export: the trace, as tables of nanoseconds. */
#include "base/database.h"
#include "read/ascend/part.h"
#include "read/memory.h"
#include "read/names.h"

#define STRING(column) "(SELECT value FROM STRING_IDS WHERE STRING_IDS.id = " column ")"
#define ENUM(table, column) "(SELECT name FROM " table " e WHERE e.id = " column ")"

/* PYTORCH_API.type */
enum {
    API_OPERATOR = 50001,
    API_QUEUE = 50002,
    API_PYTHON = 50003
};

struct tables {
    struct rs_ascend_reading *reading;
    struct rs_ascend_part *part;
    sqlite3 *database;
    struct rs_error *error;
    int64_t impossible;
};

/* Tables and columns come and go between versions. */
static const char *column_or(const struct tables *tables, const char *table, const char *column,
                             const char *otherwise)
{
    return rs_database_has(tables->database, table, column) ? column : otherwise;
}

static bool has(const struct tables *tables, const char *table)
{
    return rs_database_has(tables->database, table, NULL);
}

/* Moves to the next row whose first two columns are a possible start and end. */
static bool next_timed(struct tables *tables, struct rs_query *query, struct rs_event *event)
{
    while (rs_query_next(query)) {
        int64_t start_ns = rs_query_int(query, 0), end_ns = rs_query_int(query, 1);

        if (rs_time_is_possible(start_ns, 0) && rs_time_is_possible(end_ns, 0) &&
            end_ns >= start_ns) {
            *event = (struct rs_event){start_ns, end_ns - start_ns};
            return true;
        }
        tables->impossible++;
    }
    return false;
}

static void correlate(struct tables *tables, bool is_call, int64_t id, int64_t start_ns,
                      uint32_t event)
{
    struct rs_ascend_part *part = tables->part;

    if (event == RS_NO_EVENT || id < 0 || !part->rank->events.launch)
        return;
    rs_correlations_add(is_call ? &part->correlations.calls : &part->correlations.work, id,
                        start_ns, event);
    if (!is_call && part->rank->events.step)
        RS_PUSH(&part->asked, (struct rs_key){id, 0, event});
}

/* These are only labels, so a table that is absent or odd costs nothing. */
static void read_labels(struct tables *tables)
{
    struct rs_ascend_part *part = tables->part;
    struct rs_error ignored;
    struct rs_query query =
        rs_query_start(tables->database, &ignored, "SELECT hostName FROM HOST_INFO");

    if (rs_query_next(&query))
        part->rank->host = rs_rank_intern(part->rank, rs_query_text(&query, 0));
    rs_query_end(&query);

    query = rs_query_start(tables->database, &ignored, "SELECT id, name FROM NPU_INFO");
    while (rs_query_next(&query)) {
        part->device = (int32_t)rs_max(rs_ascend_small(rs_query_int(&query, 0)), 0);
        RS_PUSH(&part->rank->devices,
                (struct rs_device){part->device,
                                   rs_rank_intern(part->rank, rs_query_text(&query, 1)),
                                   RS_UNKNOWN});
    }
    rs_query_end(&query);

    query = rs_query_start(tables->database, &ignored,
                           "SELECT value FROM META_DATA WHERE name = 'parallel_group_info'");
    if (rs_query_next(&query)) {
        struct rs_bytes text = rs_query_text(&query, 0);

        rs_ascend_take_group_info(
            part, (struct rs_json_value){text.data, (uint32_t)text.size, RS_JSON_OBJECT});
    }
    rs_query_end(&query);
}

#define TASK_TEXT(column)                                                            \
    ", (SELECT value FROM COMPUTE_TASK_INFO c JOIN STRING_IDS s ON s.id = c." column \
    " WHERE c.globalTaskId = t.globalTaskId)"

static bool has_all(const struct tables *tables, const char *table, const char *const *columns)
{
    while (*columns && rs_database_has(tables->database, table, *columns))
        columns++;
    return !*columns;
}

static enum rs_status read_tasks(struct tables *tables)
{
    static const char tensors[] = TASK_TEXT("opType") TASK_TEXT("inputShapes")
        TASK_TEXT("inputDataTypes") TASK_TEXT("inputFormats") TASK_TEXT("outputShapes");
    struct rs_ascend_part *part = tables->part;
    bool wants_tensors = rs_rank_needs(part->rank, RS_NEED_SHAPES) &&
                         has_all(tables, "COMPUTE_TASK_INFO",
                                 (const char *const[]){"opType", "inputShapes", "inputDataTypes",
                                                       "inputFormats", "outputShapes", NULL});
    struct rs_query query = rs_query_start(
        tables->database, tables->error,
        "SELECT startNs, endNs, %s, " STRING(
            "t.taskType") ", deviceId, streamId, connectionId, %s%s"
                          "%s FROM TASK t",
        has(tables, "COMPUTE_TASK_INFO")
            ? "(SELECT value FROM COMPUTE_TASK_INFO c JOIN STRING_IDS s ON s.id = c.name"
              " WHERE c.globalTaskId = t.globalTaskId)"
            : "NULL",
        column_or(tables, "TASK", "modelId", "NULL"), wants_tensors ? tensors : "",
        wants_tensors && rs_database_has(tables->database, "COMPUTE_TASK_INFO", "outputDataTypes")
            ? TASK_TEXT("outputDataTypes")
            : ", NULL");

    for (struct rs_event event; next_timed(tables, &query, &event);) {
        struct rs_bytes name = rs_query_text(&query, 2), type = rs_query_text(&query, 3);

        name = name.size ? name : type;
        event.kind = rs_ascend_task_kind(name, type);
        if (event.kind == RS_KIND_DEVICE_MARK && !rs_rank_needs(part->rank, RS_NEED_HOST_NAMES)) {
            rs_ascend_count_event(part, event);
            continue;
        }
        part->device = (int32_t)rs_max(rs_ascend_small(rs_query_int(&query, 4)), 0);
        event.name = rs_rank_intern(part->rank, name);
        event.track = rs_ascend_track(part, part->device, "Stream", rs_query_int(&query, 5));

        uint32_t added = rs_ascend_add_event(part, event);
        correlate(tables, false, rs_query_int(&query, 6), event.start_ns, added);
        rs_ascend_set_model(part, added, rs_query_int(&query, 7));
        if (wants_tensors)
            rs_ascend_set_tensors(
                part, added,
                &(struct rs_ascend_tensors){rs_query_text(&query, 8), rs_query_text(&query, 9),
                                            rs_query_text(&query, 10), rs_query_text(&query, 11),
                                            rs_query_text(&query, 12), rs_query_text(&query, 13)});
    }
    return rs_query_end(&query);
}

static enum rs_status read_calls(struct tables *tables)
{
    const char *table = "COMMUNICATION_OP";
    struct rs_ascend_part *part = tables->part;
    bool wants_models = rs_rank_needs(part->rank, RS_FACET_MODELS) &&
                        rs_database_has(tables->database, "TASK", "modelId");
    bool has_types =
        has(tables, "ENUM_HCCL_DATA_TYPE") && rs_database_has(tables->database, table, "dataType");
    struct rs_query query = rs_query_start(
        tables->database, tables->error,
        "SELECT startNs, endNs, " STRING("opName") ", " STRING(
            "groupName") ", connectionId, %s, %s,"
                         " %s, %s, %s FROM COMMUNICATION_OP %s",
        has_types ? ENUM("ENUM_HCCL_DATA_TYPE", "dataType") : "NULL",
        column_or(tables, table, "count", "NULL"), column_or(tables, table, "rankSize", "NULL"),
        column_or(tables, table, "deviceId", "NULL"), wants_models ? "model" : "NULL",
        wants_models ? "LEFT JOIN (SELECT connectionId, min(modelId) model FROM TASK GROUP BY 1)"
                       " USING (connectionId)"
                     : "");

    for (struct rs_event event; next_timed(tables, &query, &event);) {
        struct rs_ascend_call_name name = rs_ascend_parse_call(rs_query_text(&query, 2));
        int32_t device = rs_ascend_small(rs_query_int(&query, 8));

        name.group = rs_ascend_hash_group(rs_query_text(&query, 3));
        part->device = device == RS_NONE ? part->device : device;

        struct rs_ascend_call *call = rs_ascend_add_call(part, name, event.start_ns, event.dur_ns);
        if (!call)
            continue;
        rs_ascend_set_model(part, call->event, rs_query_int(&query, 9));
        call->dtype = rs_rank_intern(part->rank, rs_query_text(&query, 5));
        call->count = rs_query_int(&query, 6);
        call->group_size = rs_ascend_small(rs_query_int(&query, 7));
        correlate(tables, false, rs_query_int(&query, 4), event.start_ns, call->event);
    }
    return rs_query_end(&query);
}

static enum rs_status read_transfers(struct tables *tables)
{
    struct rs_query query = rs_query_start(
        tables->database, tables->error,
        "SELECT t.startNs, t.endNs, srcRank, dstRank, size, " STRING("c.groupName") ", " STRING(
            "c.name") ", " ENUM("ENUM_HCCL_TRANSPORT_TYPE",
                                "transportType") ", " ENUM("ENUM_HCCL_LINK_TYPE",
                                                           "linkType") " FROM "
                                                                       "COMMUNICATION_TASK_INFO c "
                                                                       "JOIN TASK t USING "
                                                                       "(globalTaskId) WHERE size "
                                                                       "> 0");

    for (struct rs_event event; next_timed(tables, &query, &event);) {
        struct rs_ascend_hop hop = {
            .group = rs_ascend_hash_group(rs_query_text(&query, 5)),
            .source = rs_ascend_small(rs_query_int(&query, 2)),
            .target = rs_ascend_small(rs_query_int(&query, 3)),
            .start_ns = event.start_ns,
            .is_p2p = rs_op_is_p2p(rs_op_from_name(rs_query_text(&query, 6))),
            .bytes = rs_query_int(&query, 4),
            .total_ns = event.dur_ns,
        };

        rs_ascend_take_transfer(tables->part, rs_query_text(&query, 7), rs_query_text(&query, 8),
                                hop);
    }
    return rs_query_end(&query);
}

/* Columns 2 and 3 are the name and the thread, whose upper half is the process. */
static uint32_t add_host_event(struct tables *tables, const struct rs_query *query,
                               struct rs_event event)
{
    struct rs_ascend_part *part = tables->part;

    event.name = rs_rank_intern(part->rank, rs_query_text(query, 2));
    event.track = rs_ascend_track(part, RS_NONE, "Thread", rs_query_int(query, 3) & UINT32_MAX);
    return rs_ascend_add_event(part, event);
}

static enum rs_status read_api(struct tables *tables)
{
    struct rs_query query = rs_query_start(
        tables->database, tables->error,
        "SELECT startNs, endNs, " STRING("name") ", globalTid, connectionId FROM CANN_API");

    for (struct rs_event event; next_timed(tables, &query, &event);) {
        event.kind = RS_KIND_API;
        correlate(tables, true, rs_query_int(&query, 4), event.start_ns,
                  add_host_event(tables, &query, event));
    }
    return rs_query_end(&query);
}

static enum rs_status read_operators(struct tables *tables)
{
    const char *type = column_or(tables, "PYTORCH_API", "type", "50001");
    struct rs_query query = rs_query_start(
        tables->database, tables->error,
        "SELECT startNs, endNs, " STRING(
            "name") ", globalTid, %s FROM PYTORCH_API WHERE %s IS NOT %d",
        type, type, rs_rank_needs(tables->part->rank, RS_NEED_PYTHON) ? 0 : API_PYTHON);

    for (struct rs_event event; next_timed(tables, &query, &event);) {
        int64_t kind = rs_query_int(&query, 4);

        event.kind = kind == API_OPERATOR ? rs_ascend_operator_kind(rs_query_text(&query, 2))
                     : kind == API_QUEUE  ? RS_KIND_API
                     : kind == API_PYTHON ? RS_KIND_PYTHON
                                          : RS_KIND_ANNOTATION;
        add_host_event(tables, &query, event);
    }
    return rs_query_end(&query);
}

static enum rs_status read_askers(struct tables *tables)
{
    struct rs_query query =
        rs_query_start(tables->database, tables->error,
                       "SELECT startNs, endNs, c.connectionId, globalTid FROM CONNECTION_IDS c"
                       " JOIN PYTORCH_API p ON p.connectionId = c.id WHERE %s = %d",
                       column_or(tables, "PYTORCH_API", "type", "50001"), API_OPERATOR);

    for (struct rs_event event; next_timed(tables, &query, &event);)
        RS_PUSH(&tables->part->operators, (struct rs_key){rs_query_int(&query, 2), event.start_ns,
                                                          (uint32_t)rs_query_int(&query, 3)});
    return rs_query_end(&query);
}

/* Like the labels, these cost nothing if a table is absent or odd. */
static void read_memory(struct tables *tables)
{
    static const char *const selects[] = {
        "SELECT timestamp, deviceId, totalAllocated, totalReserved, NULL FROM MEMORY_RECORD"
        /* There is a series for each of two allocators, and one for their sum. */
        " WHERE component = (SELECT id FROM STRING_IDS WHERE value = 'PTA+GE')"
        " OR NOT EXISTS (SELECT 1 FROM STRING_IDS WHERE value = 'PTA+GE')",
        "SELECT timestampNs, deviceId, NULL, NULL, hbm FROM NPU_MEM WHERE " STRING(
            "type") " = 'app'",
    };
    struct rs_error ignored;

    for (size_t i = 0; i < RS_COUNT(selects); i++) {
        struct rs_query query = rs_query_start(tables->database, &ignored, "%s", selects[i]);

        while (rs_query_next(&query)) {
            struct rs_memory_use use = {rs_ascend_small(rs_query_int(&query, 1)),
                                        rs_query_int(&query, 0), rs_query_int(&query, 2),
                                        rs_query_int(&query, 3), rs_query_int(&query, 4)};

            if (rs_time_is_possible(use.time_ns, 0))
                rs_memory_add_use(tables->part->rank, use);
        }
        rs_query_end(&query);
    }
}

static int64_t possible_time(const struct rs_query *query, int column)
{
    int64_t time_ns = rs_query_int(query, column);

    return time_ns > 0 && rs_time_is_possible(time_ns, 0) ? time_ns : RS_UNKNOWN;
}

static void read_allocations(struct tables *tables)
{
    struct rs_rank *rank = tables->part->rank;
    struct rs_error ignored;
    struct rs_query query =
        rs_query_start(tables->database, &ignored,
                       "SELECT allocationTime, releaseTime, size, deviceId, " STRING(
                           "name") " FROM OP_MEMORY WHERE size > 0");

    while (rs_query_next(&query))
        RS_PUSH(&rank->allocations,
                (struct rs_allocation){possible_time(&query, 0), possible_time(&query, 1),
                                       rs_query_int(&query, 2),
                                       rs_ascend_small(rs_query_int(&query, 3)), RS_NO_TRACK,
                                       rs_rank_intern(rank, rs_query_text(&query, 4))});
    rs_query_end(&query);
}

static enum rs_status read_steps(struct tables *tables)
{
    struct rs_query query =
        rs_query_start(tables->database, tables->error, "SELECT startNs, endNs, id FROM STEP_TIME");

    for (struct rs_event event; next_timed(tables, &query, &event);) {
        struct rs_step step = {rs_ascend_small(rs_query_int(&query, 2)), event.start_ns,
                               event.start_ns + event.dur_ns};

        if (step.number != RS_NONE)
            RS_PUSH(&tables->part->rank->steps, step);
    }
    return rs_query_end(&query);
}

enum rs_status rs_ascend_read_export(struct rs_ascend_reading *reading, struct rs_error *error)
{
    struct tables tables = {reading, reading->parts.items[0], NULL, error};
    enum rs_status status = rs_database_open(&reading->input->file, error, &tables.database);

    if (status != RS_OK)
        return status;

    bool wants_askers =
        rs_rank_needs(tables.part->rank, RS_NEED_STEPS) && has(&tables, "PYTORCH_API");
    const struct {
        unsigned fact;
        const char *table;
        enum rs_status (*read)(struct tables *);
    } queries[] = {
        {RS_ASCEND_HAS_KERNELS, "TASK", read_tasks},
        {RS_ASCEND_HAS_CALLS, "COMMUNICATION_OP", read_calls},
        {RS_ASCEND_HAS_LINKS, "COMMUNICATION_TASK_INFO", read_transfers},
        {RS_ASCEND_HAS_HOST, "CANN_API", read_api},
        {RS_ASCEND_HAS_HOST, "PYTORCH_API", read_operators},
        {wants_askers ? RS_ASCEND_HAS_HOST : 0, "CONNECTION_IDS", read_askers},
        {RS_ASCEND_HAS_HOST, "STEP_TIME", read_steps},
    };

    read_labels(&tables);
    if (reading->facts & RS_ASCEND_HAS_MEMORY)
        read_memory(&tables);
    if (reading->facts & RS_ASCEND_HAS_BLOCKS)
        read_allocations(&tables);
    for (size_t i = 0; i < RS_COUNT(queries) && status == RS_OK; i++)
        if (reading->facts & queries[i].fact && has(&tables, queries[i].table))
            status = queries[i].read(&tables);
    tables.part->has_copies |= status == RS_OK && reading->facts & RS_ASCEND_HAS_KERNELS;
    rs_ascend_warn_left_out(reading, tables.impossible, "event",
                            "with a negative duration or an impossible time");
    sqlite3_close(tables.database);
    return status;
}
