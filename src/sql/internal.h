/* sql/internal.h: what the files of this layer share. */
#ifndef RS_SQL_INTERNAL_H
#define RS_SQL_INTERNAL_H

#include "sql/events.h"
#include "sql/sql.h"

#include <sqlite3.h>

/* A bit for each position in rs_analyses(). */
typedef uint32_t rs_analysis_set;
#define RS_ALL_ANALYSES UINT32_MAX

struct rs_sql {
    sqlite3 *database;
    struct rs_job *job;
    const struct rs_settings *settings;
    struct rs_result *result;
    struct rs_event_store events;
    rs_analysis_set computed;
    size_t answers;
};

/* Runs statements that give no rows. The format is that of sqlite3_mprintf. */
enum rs_status rs_sql_execute(struct rs_sql *sql, struct rs_error *error, const char *format, ...);

/* Fails with SQLite's last message. */
enum rs_status rs_sql_fail(const struct rs_sql *sql, enum rs_status status, struct rs_error *error);

/* tables.c */

/* The analysis whose tables would have this name: NAME or NAME_TABLE. */
rs_analysis_set rs_sql_owner(struct rs_bytes table);

/* Creates the tables of those analyses that have not run yet, in one read. */
enum rs_status rs_sql_compute(struct rs_sql *sql, rs_analysis_set wanted, struct rs_error *error);

/* words.c */

/* SQLite names one missing table at a time, which would cost a read for each. This guess gets the
 * usual ones into the first read. */
rs_analysis_set rs_sql_analyses_named(const char *text);

/* answer.c */

/* Steps through a statement, and adds its rows to the result as a table. */
enum rs_status rs_sql_answer(struct rs_sql *sql, sqlite3_stmt *statement, struct rs_error *error);

#endif
