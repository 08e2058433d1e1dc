/* read/rocm/rocpd.c: rocprofv3's database. Each process has tables that end in its own UUID. */
#include "base/database.h"
#include "base/json/text.h"
#include "base/json/value.h"
#include "read/rocm/formats.h"

#include <inttypes.h>

struct tables {
    struct rs_rocm_process *process;
    sqlite3 *database;
    const char *suffix;
    struct rs_error *error;
    struct rs_arena arena;
};

typedef void row_taker(struct rs_rocm_process *process, const struct rs_query *row, void *state);

/* The columns with which every query of events starts. */
enum {
    NAME,
    START,
    END,
    LANE,
    CORRELATION,
    REST
};

static bool has(struct tables *tables, const char *table, const char *column)
{
    return rs_database_has(tables->database,
                           rs_arena_printf(&tables->arena, "rocpd_%s%s", table, tables->suffix),
                           column);
}

/* A column that not every release has. `qualified` is like e.stack_id. */
static const char *optional(struct tables *tables, const char *table, const char *qualified)
{
    return has(tables, table, strchr(qualified, '.') + 1) ? qualified : "NULL";
}

/* Runs `sql` if `table` exists. In it, {name} stands for this process's table rocpd_name. */
static enum rs_status each_row(struct tables *tables, const char *table, const char *sql,
                               row_taker *take, void *state)
{
    if (!has(tables, table, NULL))
        return RS_OK;

    sqlite3_str *text = sqlite3_str_new(NULL);
    for (const char *p = sql; *p; p++) {
        if (*p == '{')
            sqlite3_str_appendall(text, "\"rocpd_");
        else if (*p == '}')
            sqlite3_str_appendf(text, "%w\"", tables->suffix);
        else
            sqlite3_str_appendchar(text, 1, *p);
    }

    char *whole = sqlite3_str_finish(text);
    if (!whole)
        return rs_fail_memory(tables->error);

    struct rs_query query = rs_query_start(tables->database, tables->error, "%s", whole);
    for (tables->process->place = 1; rs_query_next(&query); tables->process->place++)
        take(tables->process, &query, state);
    sqlite3_free(whole);
    return rs_query_end(&query);
}

static struct rs_json_value json_in(const struct rs_query *row, int column, const char *key)
{
    struct rs_bytes text = rs_bytes_trim(rs_query_text(row, column));

    return rs_json_member((struct rs_json_value){text.data, (uint32_t)text.size, RS_JSON_OBJECT},
                          key);
}

static void take_host(struct rs_rocm_process *process, const struct rs_query *row, void *state)
{
    (void)state;
    process->part->host = rs_rank_intern(process->part, rs_query_text(row, 0));
}

static void take_pid(struct rs_rocm_process *process, const struct rs_query *row, void *state)
{
    (void)state;
    process->part->pid = rs_query_int(row, 0);
}

static void take_agent(struct rs_rocm_process *process, const struct rs_query *row, void *state)
{
    int64_t number = rs_query_int(row, 1);

    (void)state;
    rs_rocm_add_agent(process, (struct rs_rocm_agent){
                                   rs_query_int(row, 0), RS_UNKNOWN,
                                   number >= 0 && number <= INT32_MAX ? (int32_t)number : RS_NONE,
                                   rs_bytes_is(rs_query_text(row, 2), "CPU"),
                                   rs_rank_intern(process->part, rs_query_text(row, 3)),
                                   rs_json_int(json_in(row, 4, "wave_front_size")),
                                   rs_json_int(json_in(row, 4, "cu_count"))});
}

static int32_t gpu_in(const struct rs_rocm_process *process, const struct rs_query *row, int column)
{
    const struct rs_rocm_agent *agent = rs_rocm_agent(process, rs_query_int(row, column));

    return agent && !agent->is_cpu ? agent->number : RS_NONE;
}

static struct rs_rocm_span span_of(struct rs_rocm_process *process, const struct rs_query *row)
{
    struct rs_bytes name = rs_query_text(row, NAME);

    return (struct rs_rocm_span){
        rs_rank_intern(process->part, name.size > 0 ? name : rs_bytes_of("(unnamed)")),
        rs_query_int(row, START),
        rs_query_int(row, END),
        RS_NONE,
        rs_query_int(row, LANE),
        rs_query_int(row, CORRELATION)};
}

static void take_region(struct rs_rocm_process *process, const struct rs_query *row, void *state)
{
    struct rs_rocm_span span = span_of(process, row);
    enum rs_rocm_fact fact = rs_rocm_fact_of(rs_query_text(row, REST));

    (void)state;
    if (fact == RS_ROCM_MARKERS && json_in(row, REST + 1, "message").size > 0)
        span.name = rs_json_intern(&process->part->strings, json_in(row, REST + 1, "message"));
    rs_rocm_add_call(process, fact, span);
}

static void take_copy(struct rs_rocm_process *process, const struct rs_query *row, void *state)
{
    (void)state;
    rs_rocm_add_copy(process, span_of(process, row), gpu_in(process, row, REST),
                     gpu_in(process, row, REST + 1), rs_query_int(row, REST + 2));
}

enum {
    ROW_ID = REST,
    QUEUE,
    AGENT,
    DISPATCH,
    GRID,
    GROUP = GRID + 3,
    COUNTER = GROUP + 3,
    VALUE
};

struct open_dispatch {
    int64_t row_id;
    struct rs_dispatch dispatch;
};

/* A dispatch comes once for each instance of each of its counters. */
static void take_dispatch(struct rs_rocm_process *process, const struct rs_query *row, void *state)
{
    struct open_dispatch *open = state;
    struct rs_bytes counter = rs_query_text(row, COUNTER);

    if (rs_query_int(row, ROW_ID) != open->row_id) {
        struct rs_rocm_span span = span_of(process, row);
        int64_t grid[3], group[3];

        rs_feed_dispatch(&process->feed, &open->dispatch);
        for (int axis = 0; axis < 3; axis++) {
            grid[axis] = rs_query_int(row, GRID + axis);
            group[axis] = rs_query_int(row, GROUP + axis);
        }
        span.lane = rs_rocm_lane(span.lane, rs_query_int(row, QUEUE));
        span.device = gpu_in(process, row, AGENT);
        open->row_id = rs_query_int(row, ROW_ID);
        open->dispatch = rs_rocm_dispatch(process, &span, rs_query_int(row, DISPATCH),
                                          rs_rocm_agent(process, rs_query_int(row, AGENT)), grid,
                                          group, RS_UNKNOWN);
        rs_rocm_add_kernel(process, span);
    }
    if (counter.size == 0)
        return;

    struct rs_amount value = sqlite3_column_type(row->statement, VALUE) == SQLITE_FLOAT
                                 ? rs_amount_of_real(sqlite3_column_double(row->statement, VALUE))
                                 : rs_amount_parse(rs_query_text(row, VALUE), 0);
    rs_rocm_add_value(process, open->dispatch.kernel,
                      rs_feed_counter(&process->feed, counter, rs_bytes_of(""), false), true,
                      value);
}

static void note_counters(struct rs_rocm_process *process, const struct rs_query *row, void *state)
{
    (void)row;
    (void)state;
    process->part->facets |= RS_FACET_COUNTERS;
}

static enum rs_status read_dispatches(struct tables *tables, const char *correlation)
{
    struct open_dispatch open = {RS_UNKNOWN};
    bool has_values = has(tables, "pmc_event", NULL) && has(tables, "info_pmc", NULL);
    bool wants_values = has_values && rs_rank_needs(tables->process->part, RS_FACET_COUNTERS);
    const char *sql = rs_arena_printf(
        &tables->arena,
        "SELECT coalesce(nullif(s.display_name, ''), s.kernel_name), k.start, k.\"end\", "
        "k.stream_id, %s, k.id, k.queue_id, k.agent_id, k.dispatch_id, "
        "k.grid_size_x, k.grid_size_y, k.grid_size_z, "
        "k.workgroup_size_x, k.workgroup_size_y, k.workgroup_size_z, %s "
        "FROM {kernel_dispatch} k LEFT JOIN {info_kernel_symbol} s ON s.id = k.kernel_id "
        "LEFT JOIN {event} e ON e.id = k.event_id %s ORDER BY k.id",
        correlation, wants_values ? "c.name, v.value" : "NULL, NULL",
        wants_values ? "LEFT JOIN {pmc_event} v ON v.event_id = k.event_id "
                       "LEFT JOIN {info_pmc} c ON c.id = v.pmc_id"
                     : "");
    enum rs_status status = each_row(tables, "kernel_dispatch", sql, take_dispatch, &open);

    rs_feed_dispatch(&tables->process->feed, &open.dispatch);
    /* That counters were collected matters to every question. */
    if (status == RS_OK && has_values && !wants_values)
        status = each_row(tables, "kernel_dispatch",
                          "SELECT 1 FROM {pmc_event} WHERE event_id IN (SELECT event_id FROM "
                          "{kernel_dispatch}) LIMIT 1",
                          note_counters, NULL);
    return status;
}

static enum rs_status read_process(struct tables *tables)
{
    const char *correlation = optional(tables, "event", "e.stack_id");
    const char *regions = rs_arena_printf(
        &tables->arena,
        "SELECT n.string, r.start, r.\"end\", r.tid, %s, c.string, %s FROM {region} r "
        "LEFT JOIN {string} n ON n.id = r.name_id LEFT JOIN {event} e ON e.id = r.event_id "
        "LEFT JOIN {string} c ON c.id = e.category_id",
        correlation, optional(tables, "event", "e.extdata"));
    const char *copies = rs_arena_printf(
        &tables->arena,
        "SELECT n.string, m.start, m.\"end\", %s, %s, m.src_agent_id, m.dst_agent_id, m.size "
        "FROM {memory_copy} m LEFT JOIN {string} n ON n.id = m.name_id "
        "LEFT JOIN {event} e ON e.id = m.event_id",
        optional(tables, "memory_copy", "m.stream_id"), correlation);
    const struct {
        const char *table, *sql;
        row_taker *take;
    } queries[] = {
        {"info_node", "SELECT hostname FROM {info_node} LIMIT 1", take_host},
        {"info_process", "SELECT pid FROM {info_process} LIMIT 1", take_pid},
        {"info_agent", "SELECT id, logical_index, type, name, extdata FROM {info_agent}",
         take_agent},
        {"region", regions, take_region},
        {"memory_copy", copies, take_copy},
    };
    enum rs_status status = tables->arena.failed ? rs_fail_memory(tables->error) : RS_OK;

    for (size_t i = 0; i < RS_COUNT(queries) && status == RS_OK; i++)
        status = each_row(tables, queries[i].table, queries[i].sql, queries[i].take, NULL);
    return status == RS_OK ? read_dispatches(tables, correlation) : status;
}

enum rs_status rs_rocm_read_rocpd(struct rs_rocm_process *process, const struct rs_file *file,
                                  struct rs_error *error)
{
    struct tables tables = {process, .error = error};
    enum rs_status status = rs_database_open(file, error, &tables.database);
    int64_t processes = 0;

    rs_rocm_next_view(process, file->path, "row");
    if (status != RS_OK)
        return status;

    struct rs_query query = rs_query_start(
        tables.database, error,
        "SELECT substr(name, length('rocpd_kernel_dispatch') + 1) FROM sqlite_master "
        "WHERE type = 'table' AND name GLOB 'rocpd_kernel_dispatch*' ORDER BY 1");
    for (; status == RS_OK && rs_query_next(&query); processes++) {
        tables.suffix = rs_query_text(&query, 0).data;
        status = read_process(&tables);
    }

    enum rs_status listing = rs_query_end(&query);
    if (processes > 1)
        rs_messages_add(process->sink->warnings, file->path,
                        "it holds %" PRId64 " processes, which count as one rank; give the "
                        "databases that it was merged from",
                        processes);
    sqlite3_close(tables.database);
    rs_arena_free(&tables.arena);
    return status != RS_OK ? status : listing;
}
