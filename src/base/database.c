/* base/database.c: opens and queries SQLite files. */
#include "base/database.h"

#include "base/shortage.h"

#include <stdarg.h>
#include <sys/stat.h>

/* Where the header says whether the file uses a write-ahead log, and the value for each. */
enum {
    JOURNAL_BYTE = 18,
    ROLLBACK = 1,
    WRITE_AHEAD = 2,
    HEADER_SIZE = 100
};

static enum rs_status fail(sqlite3 *database, struct rs_error *error)
{
    int code = sqlite3_errcode(database);

    if (code == SQLITE_NOMEM)
        return rs_fail_memory(error);
    if (code == SQLITE_BUSY || code == SQLITE_LOCKED)
        return rs_fail(error, RS_IO_ERROR, "the database is locked: a program is writing it");
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return rs_fail(error, RS_BAD_INPUT, "the database is damaged or cut off (%s)",
                       sqlite3_errmsg(database));
    return rs_fail(error, RS_BAD_INPUT, "cannot read the database: %s", sqlite3_errmsg(database));
}

static enum rs_status unpack(struct rs_stream *stream, const char *header, sqlite3 *database,
                             struct rs_error *error)
{
    enum rs_status status = RS_OK;
    size_t size = HEADER_SIZE, capacity = HEADER_SIZE, got = 0;
    char *data = NULL;

    while (status == RS_OK && size == capacity) {
        char *grown = sqlite3_realloc64(data, capacity += capacity / 2 + (1 << 20));

        if (!grown) {
            sqlite3_free(data);
            return rs_fail(
                error, RS_BAD_INPUT,
                "the database is too large to unpack in memory; give it as a plain file");
        }
        data = grown;
        status = rs_stream_read(stream, data + size, capacity - size, error, &got);
        size += got;
    }
    if (status != RS_OK) {
        sqlite3_free(data);
        return status;
    }
    memcpy(data, header, HEADER_SIZE);
    data[JOURNAL_BYTE] = data[JOURNAL_BYTE + 1] = ROLLBACK;
    return sqlite3_deserialize(
               database, "main", (unsigned char *)data, (sqlite3_int64)size, (sqlite3_int64)size,
               SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_READONLY) == SQLITE_OK
               ? RS_OK
               : fail(database, error);
}

/* Even a reader of a write-ahead database creates files, unless it is told that nothing changes.
 * That is safe when there is no log to miss. */
static char *uri_of(const char *path, const char *header)
{
    sqlite3_str *uri = sqlite3_str_new(NULL);
    char *log = sqlite3_mprintf("%s-wal", path);
    struct stat info;
    bool is_settled =
        header[JOURNAL_BYTE] == WRITE_AHEAD && log && (stat(log, &info) != 0 || info.st_size == 0);

    sqlite3_str_appendall(uri, path[0] == '/' ? "file://" : "file:./");
    for (const char *p = path; *p; p++)
        sqlite3_str_appendf(uri, strchr("%?#", *p) ? "%%%02X" : "%c", *p);
    sqlite3_str_appendall(uri, is_settled ? "?immutable=1" : "");
    sqlite3_free(log);
    return sqlite3_str_finish(uri);
}

static enum rs_status attach(const struct rs_file *file, struct rs_stream *stream,
                             struct rs_error *error, sqlite3 **database)
{
    char header[HEADER_SIZE] = "";
    size_t got = 0;
    enum rs_status status = rs_stream_read(stream, header, sizeof header, error, &got);
    bool in_memory = !rs_file_is_at_path(file) || rs_stream_compression(stream);

    if (status != RS_OK)
        return status;

    char *uri = in_memory ? sqlite3_mprintf(":memory:") : uri_of(rs_file_location(file), header);
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    if (!uri)
        return rs_fail_memory(error);
    if (sqlite3_open_v2(uri, database, flags, NULL) != SQLITE_OK)
        status = fail(*database, error);
    sqlite3_free(uri);
    return status == RS_OK && in_memory ? unpack(stream, header, *database, error) : status;
}

enum rs_status rs_database_open(const struct rs_file *file, struct rs_error *error,
                                sqlite3 **database)
{
    struct rs_stream *stream = NULL;
    sqlite3 *opened = NULL;
    enum rs_status status = rs_stream_open(file, error, &stream);

    if (status == RS_OK)
        status = attach(file, stream, error, &opened);
    rs_stream_close(stream);
    if (status == RS_OK) {
        sqlite3_db_config(opened, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
        sqlite3_db_config(opened, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
        sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
        sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
        /* Reading the schema shows a lock or a cut now rather than in some later query. */
        if (sqlite3_exec(opened, "PRAGMA cell_size_check = ON; SELECT count(*) FROM sqlite_master",
                         NULL, NULL, NULL) != SQLITE_OK)
            status = fail(opened, error);
    }
    if (status == RS_OK)
        *database = opened;
    else
        sqlite3_close(opened);
    return status;
}

bool rs_database_has(sqlite3 *database, const char *table, const char *column)
{
    int code = sqlite3_table_column_metadata(database, "main", table, column, NULL, NULL, NULL,
                                             NULL, NULL);

    if (code == SQLITE_NOMEM)
        rs_shortage_note();
    return code == SQLITE_OK;
}

struct rs_query rs_query_start(sqlite3 *database, struct rs_error *error, const char *format, ...)
{
    struct rs_query query = {database, NULL, error, RS_OK};
    va_list arguments;

    va_start(arguments, format);
    char *text = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (!text)
        query.status = rs_fail_memory(error);
    else if (sqlite3_prepare_v2(database, text, -1, &query.statement, NULL) != SQLITE_OK)
        query.status = fail(database, error);
    sqlite3_free(text);
    return query;
}

bool rs_query_next(struct rs_query *query)
{
    int result = query->status == RS_OK ? sqlite3_step(query->statement) : SQLITE_DONE;

    if (result != SQLITE_ROW && result != SQLITE_DONE)
        query->status = fail(query->database, query->error);
    return result == SQLITE_ROW;
}

enum rs_status rs_query_end(struct rs_query *query)
{
    sqlite3_finalize(query->statement);
    query->statement = NULL;
    return query->status;
}

int64_t rs_query_int(const struct rs_query *query, int column)
{
    if (sqlite3_column_type(query->statement, column) == SQLITE_INTEGER)
        return sqlite3_column_int64(query->statement, column);
    return rs_parse_decimal(rs_bytes_trim(rs_query_text(query, column)), 0);
}

struct rs_bytes rs_query_text(const struct rs_query *query, int column)
{
    const char *text = (const char *)sqlite3_column_text(query->statement, column);

    return rs_bytes_of(text ? text : "");
}
