/* rankscope.h: open traces, run an analysis by name, and walk its tables.
 *
 * The library never prints or exits. A job must not be used by two threads at once; different jobs
 * and all results are independent. Names of analyses, options, tables and columns are those of the
 * command line. */
#ifndef RANKSCOPE_H
#define RANKSCOPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define RANKSCOPE_API __attribute__((visibility("default")))
#else
#define RANKSCOPE_API
#endif

struct rankscope_job;
struct rankscope_result;
struct rankscope_table;

enum rankscope_status {
    RANKSCOPE_OK = 0,
    RANKSCOPE_BAD_INPUT = 1,
    RANKSCOPE_BAD_USAGE = 2,
    RANKSCOPE_IO_ERROR = 3,
    RANKSCOPE_NO_MEMORY = 4
};

/* Filled in on failure. A function that takes one also takes NULL. */
struct rankscope_error {
    char message[1024];
};

/* A command-line option without its dashes. `value` is NULL for a flag. Lists of options end in
 * one whose name is NULL, and may themselves be NULL. */
struct rankscope_option {
    const char *name;
    const char *value;
};

enum rankscope_type {
    RANKSCOPE_INT = 0,  /* read with rankscope_table_int; the unit is in the column's name */
    RANKSCOPE_BOOL = 1, /* likewise; 0 or 1 */
    RANKSCOPE_REAL = 2,
    RANKSCOPE_TEXT = 3
};

RANKSCOPE_API const char *rankscope_version(void);

/* The analyses that rankscope_run knows; NULL past the last. */
RANKSCOPE_API const char *rankscope_analysis_name(size_t index);

/* Opens files, folders or pipes. Its options are ranks, steps, jobs, comm-kernel and pattern. */
RANKSCOPE_API enum rankscope_status rankscope_open(const char *const *paths, size_t path_count,
                                                   const struct rankscope_option *options,
                                                   struct rankscope_error *error,
                                                   struct rankscope_job **job);

/* Accepts NULL. Results outlive their job. */
RANKSCOPE_API void rankscope_close(struct rankscope_job *job);

/* Reads the inputs and runs one analysis, with that analysis's own options. */
RANKSCOPE_API enum rankscope_status rankscope_run(struct rankscope_job *job, const char *analysis,
                                                  const struct rankscope_option *options,
                                                  struct rankscope_error *error,
                                                  struct rankscope_result **result);

/* Accepts NULL. Its tables and strings go with it. */
RANKSCOPE_API void rankscope_result_free(struct rankscope_result *result);

/* These four give NULL past the last one, or for an unknown name. */
RANKSCOPE_API const struct rankscope_table *
rankscope_result_table(const struct rankscope_result *result, size_t index);
RANKSCOPE_API const struct rankscope_table *
rankscope_result_find(const struct rankscope_result *result, const char *name);
RANKSCOPE_API const char *rankscope_result_note(const struct rankscope_result *result,
                                                size_t index);
/* `file`, unless NULL, gets the file that the warning is about, or NULL. */
RANKSCOPE_API const char *rankscope_result_warning(const struct rankscope_result *result,
                                                   size_t index, const char **file);

RANKSCOPE_API const char *rankscope_table_name(const struct rankscope_table *table);
RANKSCOPE_API size_t rankscope_table_rows(const struct rankscope_table *table);

/* NULL past the last column. `type` may be NULL. Later releases may add columns anywhere, so cells
 * are read by column name. */
RANKSCOPE_API const char *rankscope_table_column(const struct rankscope_table *table, size_t index,
                                                 enum rankscope_type *type);

/* False, or NULL, if the cell is null, does not exist or has another type. Text is as the input
 * spells it, which need not be valid UTF-8. */
RANKSCOPE_API bool rankscope_table_int(const struct rankscope_table *table, size_t row,
                                       const char *column, int64_t *value);
RANKSCOPE_API bool rankscope_table_real(const struct rankscope_table *table, size_t row,
                                        const char *column, double *value);
RANKSCOPE_API const char *rankscope_table_text(const struct rankscope_table *table, size_t row,
                                               const char *column);

#ifdef __cplusplus
}
#endif

#endif
