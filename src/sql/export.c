/* sql/export.c: all tables at once: their schema, or a database file of them. */
#include "base/database.h"
#include "base/staged_file.h"
#include "sql/internal.h"

#include <sys/stat.h>

static const struct rs_schema schema = {
    "schema",
    (const struct rs_column[]){
        {"table", RS_TEXT, "table"},
        {"rows", RS_COUNTED, "rows"},
        {"column", RS_TEXT, "column"},
        {"type", RS_TEXT, "type"},
        {0},
    },
};

typedef RS_VEC(const char *) names;

/* Runs every analysis. `events` comes first. */
static enum rs_status list_tables(struct rs_sql *sql, struct rs_arena *arena,
                                  struct rs_error *error, names *tables)
{
    enum rs_status status = rs_sql_compute(sql, RS_ALL_ANALYSES, error);

    if (status != RS_OK)
        return status;

    struct rs_query query = rs_query_start(
        sql->database, error,
        "SELECT name FROM main.sqlite_master WHERE type = 'table' AND name <> 'events' AND name "
        "NOT GLOB 'sqlite_*' ORDER BY name");
    RS_PUSH(tables, "events");
    while (rs_query_next(&query))
        RS_PUSH(tables, rs_arena_copy(arena, rs_query_text(&query, 0)));
    status = rs_query_end(&query);
    return status == RS_OK && (tables->failed || arena->failed) ? rs_fail_memory(error) : status;
}

static enum rs_status describe_table(struct rs_sql *sql, const char *name, struct rs_table *table,
                                     struct rs_error *error)
{
    /* Counting the events would take a read of their own. */
    struct rs_query query =
        strcmp(name, "events") == 0
            ? rs_query_start(sql->database, error,
                             "SELECT name, type, NULL FROM pragma_table_info('events')")
            : rs_query_start(sql->database, error,
                             "SELECT name, type, (SELECT count(*) FROM \"%w\") FROM "
                             "pragma_table_info(%Q)",
                             name, name);

    while (rs_query_next(&query))
        rs_table_add(table, RS_ROW(rs_text(name), rs_int(rs_query_int(&query, 2)),
                                   rs_text(rs_query_text(&query, 0).data),
                                   rs_text(rs_query_text(&query, 1).data)));
    return rs_query_end(&query);
}

enum rs_status rs_sql_describe(struct rs_sql *sql, struct rs_error *error)
{
    struct rs_table *table = rs_result_add(sql->result, &schema);
    struct rs_arena arena = {0};
    names tables = {0};
    enum rs_status status = list_tables(sql, &arena, error, &tables);

    for (size_t i = 0; i < tables.count && status == RS_OK; i++)
        status = describe_table(sql, tables.items[i], table, error);
    RS_VEC_FREE(&tables);
    rs_arena_free(&arena);
    return status;
}

static enum rs_status copy_tables(struct rs_sql *sql, const names *tables, const char *file,
                                  struct rs_error *error)
{
    /* The file is discarded after a failure, so it needs no journal. */
    enum rs_status status = rs_sql_execute(sql, error,
                                           "ATTACH %Q AS export; PRAGMA export.journal_mode = OFF; "
                                           "PRAGMA export.application_id = %d; BEGIN",
                                           file, RS_EXPORT_ID);

    for (size_t i = 0; i < tables->count && status == RS_OK; i++)
        status =
            rs_sql_execute(sql, error, "CREATE TABLE export.\"%w\" AS SELECT * FROM main.\"%w\"",
                           tables->items[i], tables->items[i]);
    if (status == RS_OK)
        status = rs_sql_execute(sql, error,
                                "CREATE UNIQUE INDEX export.events_by_id ON events(id); COMMIT; "
                                "DETACH export");
    return status;
}

static enum rs_status write_file(struct rs_sql *sql, const names *tables, const char *path,
                                 struct rs_arena *arena, struct rs_error *error)
{
    /* With "./", SQLite takes no name for a URI. */
    const char *target = rs_arena_printf(arena, "%s%s", path[0] == '/' ? "" : "./", path);
    struct rs_staged_file file = {.fd = -1};
    enum rs_status status =
        arena->failed ? rs_fail_memory(error) : rs_staged_file_open_named(&file, target, error);

    if (status == RS_OK)
        status = file.temporary ? copy_tables(sql, tables, file.temporary, error)
                                : rs_fail(error, RS_BAD_USAGE, "--export needs a regular file");
    if (status == RS_OK)
        status = rs_staged_file_publish(&file, error);
    rs_staged_file_discard(&file);
    return status;
}

enum rs_status rs_sql_export(struct rs_sql *sql, const char *path, struct rs_error *error)
{
    struct rs_arena arena = {0};
    names tables = {0};
    struct stat info;

    if (rs_job_check_output(sql->job, path, error) != RS_OK)
        return RS_BAD_USAGE;
    if (!*path || strcmp(path, "-") == 0 || (stat(path, &info) == 0 && !S_ISREG(info.st_mode)))
        return rs_fail(error, RS_BAD_USAGE, "--export needs a regular file, not '%s'", path);

    enum rs_status status = list_tables(sql, &arena, error, &tables);
    sql->events.is_wanted = sql->events.wants_times = true;
    sql->events.wanted_needs |= RS_NEED_STEPS | RS_NEED_LAUNCHES | RS_NEED_BYTES | RS_NEED_SHAPES;
    if (status == RS_OK)
        status = rs_event_store_load(&sql->events, sql->job, sql->settings, error, sql->result);
    if (status == RS_OK && (status = write_file(sql, &tables, path, &arena, error)) != RS_OK)
        rs_error_prefix(error, path);
    RS_VEC_FREE(&tables);
    rs_arena_free(&arena);
    return status;
}
