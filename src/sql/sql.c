/* sql/sql.c: prepares statements, making each table when it is first named. */
#include "base/database.h"
#include "run/session.h"
#include "sql/internal.h"

#include <stdarg.h>

enum rs_status rs_sql_fail(const struct rs_sql *sql, enum rs_status status, struct rs_error *error)
{
    if (sqlite3_errcode(sql->database) == SQLITE_NOMEM)
        return rs_fail_memory(error);
    return rs_fail(error, status, "SQL: %s", sqlite3_errmsg(sql->database));
}

enum rs_status rs_sql_execute(struct rs_sql *sql, struct rs_error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (!text)
        return rs_fail_memory(error);

    int code = sqlite3_exec(sql->database, text, NULL, NULL, NULL);
    sqlite3_free(text);
    return code == SQLITE_OK ? RS_OK : rs_sql_fail(sql, RS_IO_ERROR, error);
}

static int is_interrupted(void *job)
{
    return rs_job_is_interrupted(job);
}

enum rs_status rs_sql_open(struct rs_job *job, const struct rs_settings *settings,
                           struct rs_result *result, struct rs_error *error, struct rs_sql **sql)
{
    struct rs_sql *opened = calloc(1, sizeof *opened);

    if (!opened)
        return rs_fail_memory(error);
    *opened = (struct rs_sql){.job = job, .settings = settings, .result = result};
    if (sqlite3_open_v2(":memory:", &opened->database,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                        NULL) != SQLITE_OK ||
        rs_event_table_register(opened->database, &opened->events) != SQLITE_OK) {
        rs_sql_close(opened);
        return rs_fail_memory(error);
    }
    const int instructions_between_checks = 100000;
    sqlite3_progress_handler(opened->database, instructions_between_checks, is_interrupted, job);
    *sql = opened;
    return RS_OK;
}

void rs_sql_close(struct rs_sql *sql)
{
    if (!sql)
        return;
    sqlite3_close(sql->database);
    rs_event_store_free(&sql->events);
    free(sql);
}

/* ---- Finding the tables ---- */

static enum rs_status refuse_table(const char *name, const char *suggestion, struct rs_error *error)
{
    if (suggestion)
        return rs_fail(error, RS_BAD_USAGE, "SQL: no such table: %s; did you mean %s?", name,
                       suggestion);
    return rs_fail(error, RS_BAD_USAGE, "SQL: no such table: %s; --schema lists the tables", name);
}

/* Lets `whatif` stand for `stragglers_whatif`, unless two analyses have such a table. The summary's
 * are copies, and do not count. */
static enum rs_status abbreviate(struct rs_sql *sql, const char *name, struct rs_arena *arena,
                                 struct rs_error *error)
{
    struct rs_query tables =
        rs_query_start(sql->database, error, "SELECT name FROM sqlite_master WHERE type = 'table'");
    struct rs_suggestion suggestion = {name};
    const char *found = NULL, *also = NULL;

    while (rs_query_next(&tables)) {
        const char *table = rs_arena_copy(arena, rs_query_text(&tables, 0));
        size_t extra = strlen(table) - strlen(name);

        rs_suggestion_offer(&suggestion, table);
        if (strlen(table) > strlen(name) && table[extra - 1] == '_' &&
            sqlite3_stricmp(table + extra, name) == 0 &&
            !rs_bytes_starts(rs_bytes_of(table), "summary_"))
            *(found ? &also : &found) = table;
    }

    enum rs_status status = rs_query_end(&tables);
    if (status != RS_OK)
        return status;
    if (!found || also)
        return refuse_table(
            name, also ? rs_arena_printf(arena, "%s or %s", found, also) : suggestion.best, error);
    /* It exists if the statement looks for it in another schema. */
    status =
        rs_sql_execute(sql, error, "CREATE TEMP VIEW \"%w\" AS SELECT * FROM \"%w\"", name, found);
    return status == RS_IO_ERROR ? refuse_table(name, found, error) : status;
}

/* The option that an analysis needs to make a table like tally_memory, or NULL. */
static const char *missing_option(const struct rs_sql *sql, rs_analysis_set owner, const char *name)
{
    for (size_t i = 0; rs_analyses()[i]; i++) {
        const struct rs_analysis *analysis = rs_analyses()[i];
        size_t size = strlen(analysis->name);
        const struct rs_option *option = owner >> i & 1 && name[size]
                                             ? rs_option_find(analysis->options, name + size + 1)
                                             : NULL;

        if (option && !option->value && !rs_settings_has(sql->settings, option->name))
            return option->name;
    }
    return NULL;
}

/* Makes some progress towards a table of this name, or fails. */
static enum rs_status provide(struct rs_sql *sql, const char *name, const char *text,
                              struct rs_arena *arena, struct rs_error *error)
{
    rs_analysis_set owner = rs_sql_owner(rs_bytes_of(name));
    struct rs_suggestion suggestion = {name};

    if (owner & ~sql->computed)
        return rs_sql_compute(sql, owner | rs_sql_analyses_named(text), error);

    const char *option = missing_option(sql, owner, name);
    if (option)
        return rs_fail(error, RS_BAD_USAGE, "SQL: no such table: %s; try --set %s", name, option);
    rs_suggestion_offer(&suggestion, "events");
    for (size_t i = 0; rs_analyses()[i]; i++)
        rs_suggestion_offer(&suggestion, rs_analyses()[i]->name);
    /* A slip is not worth a read. */
    if (!owner && suggestion.best && suggestion.distance <= 1)
        return refuse_table(name, suggestion.best, error);

    enum rs_status status = owner ? RS_OK : rs_sql_compute(sql, RS_ALL_ANALYSES, error);
    return status == RS_OK ? abbreviate(sql, name, arena, error) : status;
}

/* ---- Statements ---- */

static enum rs_status refuse_statement(struct rs_sql *sql, const char *text, struct rs_error *error)
{
    const char *message = sqlite3_errmsg(sql->database), *place = "";
    struct rs_bytes near = {"", 0};

#if SQLITE_VERSION_NUMBER >= 3038000
    if (sqlite3_error_offset(sql->database) >= 0)
        place = text + sqlite3_error_offset(sql->database);
#else
    (void)text;
#endif
    near = (struct rs_bytes){place, (size_t)rs_min((int64_t)strcspn(place, "\n"), 40)};
    if (sqlite3_errcode(sql->database) == SQLITE_NOMEM)
        return rs_fail_memory(error);
    return rs_fail(error, RS_BAD_USAGE, "SQL: %s%s%.*s%s%s", message, near.size ? ", at '" : "",
                   (int)near.size, near.data, near.size ? "'" : "",
                   strstr(message, "no such column") ? "; --schema lists the columns" : "");
}

/* The statement is NULL if `text` starts with an empty one. */
static enum rs_status prepare(struct rs_sql *sql, const char *text, struct rs_error *error,
                              sqlite3_stmt **statement, const char **rest)
{
    struct rs_arena arena = {0};
    enum rs_status status = RS_OK;

    while (status == RS_OK &&
           sqlite3_prepare_v2(sql->database, text, -1, statement, rest) != SQLITE_OK) {
        struct rs_bytes name =
            rs_bytes_after(rs_bytes_of(sqlite3_errmsg(sql->database)), "no such table: ");

        if (rs_bytes_starts(name, "main."))
            name = rs_bytes_after(name, "main.");
        status = name.size ? provide(sql, rs_arena_copy(&arena, name), text, &arena, error)
                           : refuse_statement(sql, text, error);
    }
    rs_arena_free(&arena);
    return status;
}

enum rs_status rs_sql_run(struct rs_sql *sql, const char *text, struct rs_error *error)
{
    enum rs_status status = RS_OK;

    while (status == RS_OK && *text) {
        sqlite3_stmt *statement = NULL;

        status = prepare(sql, text, error, &statement, &text);
        if (status == RS_OK)
            status = rs_event_store_load(&sql->events, sql->job, sql->settings, error, sql->result);
        if (status == RS_OK && statement)
            status = rs_sql_answer(sql, statement, error);
        sqlite3_finalize(statement);
    }
    if (status == RS_OK && sql->events.is_loaded && sql->events.events.count == 0)
        rs_messages_add(&sql->result->notes, NULL,
                        "The input holds no timed events; a recording has them only with 'record "
                        "--trace'.");
    return status;
}
