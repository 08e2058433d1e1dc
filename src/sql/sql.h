/* sql/sql.h: SQLite over a job's events and the tables of its analyses, made when first named. */
#ifndef RS_SQL_SQL_H
#define RS_SQL_SQL_H

#include "run/job.h"

struct rs_sql;

/* The job, the settings and `result` must outlive it. Each call below adds its tables, notes and
 * warnings to `result`. The settings go to the analyses; "python" adds Python frames to `events`,
 * and "no-align" leaves them on each rank's own clock. */
enum rs_status rs_sql_open(struct rs_job *job, const struct rs_settings *settings,
                           struct rs_result *result, struct rs_error *error, struct rs_sql **sql);

/* Accepts NULL. The result's tables stay valid. */
void rs_sql_close(struct rs_sql *sql);

/* Runs the statements. Each that has columns gives a table: sql, sql_2 and so on. */
enum rs_status rs_sql_run(struct rs_sql *sql, const char *text, struct rs_error *error);

/* Runs every analysis, and gives the table `schema`: table, rows, column and type. */
enum rs_status rs_sql_describe(struct rs_sql *sql, struct rs_error *error);

/* Writes every table to a database file, whole or not at all. */
enum rs_status rs_sql_export(struct rs_sql *sql, const char *path, struct rs_error *error);

#endif
