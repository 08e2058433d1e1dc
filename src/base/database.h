/* base/database.h: SQLite files as input: read-only, and trusted with nothing. */
#ifndef RS_BASE_DATABASE_H
#define RS_BASE_DATABASE_H

#include "base/number.h"
#include "base/stream.h"

#include <sqlite3.h>

static inline bool rs_is_database(struct rs_bytes head)
{
    return rs_bytes_starts(head, "SQLite format 3");
}

/* It creates no file beside the input. Views and triggers are off, since the file's own SQL could
 * run for ever. A compressed or piped database is unpacked into memory. Close with sqlite3_close.
 */
enum rs_status rs_database_open(const struct rs_file *file, struct rs_error *error,
                                sqlite3 **database);

/* Whether it has this table, and unless `column` is NULL that column. */
bool rs_database_has(sqlite3 *database, const char *table, const char *column);

/* The rows of one query:
 *
 *     struct rs_query query = rs_query_start(database, error, "SELECT ... FROM \"%w\"", table);
 *     while (rs_query_next(&query))
 *         ...
 *     return rs_query_end(&query);
 */
struct rs_query {
    sqlite3 *database;
    sqlite3_stmt *statement;
    struct rs_error *error;
    enum rs_status status;
};

/* The format is that of sqlite3_mprintf: %w quotes a name and %Q a value. */
struct rs_query rs_query_start(sqlite3 *database, struct rs_error *error, const char *format, ...);
bool rs_query_next(struct rs_query *query);
enum rs_status rs_query_end(struct rs_query *query);

/* Unknown for NULL and for text that is no number. */
int64_t rs_query_int(const struct rs_query *query, int column);

/* Empty for NULL; valid until the next row. */
struct rs_bytes rs_query_text(const struct rs_query *query, int column);

#endif
