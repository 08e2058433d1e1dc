/* rankscope.h: open traces, ask a question, and walk its tables or hand them to Arrow.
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
struct rankscope_frame;

enum rankscope_status {
    RANKSCOPE_OK = 0,
    RANKSCOPE_BAD_INPUT = 1,
    RANKSCOPE_BAD_USAGE = 2,
    RANKSCOPE_IO_ERROR = 3,
    RANKSCOPE_NO_MEMORY = 4,
    RANKSCOPE_INTERRUPTED = 5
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

/* Opens files, folders or pipes. Its options are those that choose and read the inputs, like ranks
 * and steps; and keep, the megabytes up to which what is read stays in memory for later questions.
 */
RANKSCOPE_API enum rankscope_status rankscope_open(const char *const *paths, size_t path_count,
                                                   const struct rankscope_option *options,
                                                   struct rankscope_error *error,
                                                   struct rankscope_job **job);

/* Accepts NULL. Results outlive their job. */
RANKSCOPE_API void rankscope_close(struct rankscope_job *job);

/* These two may be called from any thread while the job answers a question. An interrupted
 * question fails with RANKSCOPE_INTERRUPTED unless it is past reading; the job stays usable. */
RANKSCOPE_API void rankscope_progress(const struct rankscope_job *job, int64_t *done_bytes,
                                      int64_t *total_bytes);
RANKSCOPE_API void rankscope_interrupt(struct rankscope_job *job);

/* Reads the inputs and runs one analysis, with that analysis's own options. */
RANKSCOPE_API enum rankscope_status rankscope_run(struct rankscope_job *job, const char *analysis,
                                                  const struct rankscope_option *options,
                                                  struct rankscope_error *error,
                                                  struct rankscope_result **result);

/* Runs several on one read, and gives `count` results. Each option holds for all that know it. */
RANKSCOPE_API enum rankscope_status rankscope_run_many(struct rankscope_job *job,
                                                       const char *const *analyses, size_t count,
                                                       const struct rankscope_option *options,
                                                       struct rankscope_error *error,
                                                       struct rankscope_result **results);

/* A table for each statement that gives rows. Its options are python, no-align and the analyses'.
 */
RANKSCOPE_API enum rankscope_status rankscope_sql(struct rankscope_job *job, const char *query,
                                                  const struct rankscope_option *options,
                                                  struct rankscope_error *error,
                                                  struct rankscope_result **result);

/* Its options are whole, by and domain. */
RANKSCOPE_API enum rankscope_status rankscope_diff(struct rankscope_job *a, struct rankscope_job *b,
                                                   const struct rankscope_option *options,
                                                   struct rankscope_error *error,
                                                   struct rankscope_result **result);

/* Runs of several sizes. Its option is weak. */
RANKSCOPE_API enum rankscope_status rankscope_scaling(struct rankscope_job *const *jobs,
                                                      size_t count,
                                                      const struct rankscope_option *options,
                                                      struct rankscope_error *error,
                                                      struct rankscope_result **result);

/* Writes the HTML report; its options are layout and anonymise. Here and below, `result` gets only
 * messages, and may be NULL. */
RANKSCOPE_API enum rankscope_status rankscope_report(struct rankscope_job *job, const char *path,
                                                     const struct rankscope_option *options,
                                                     struct rankscope_error *error,
                                                     struct rankscope_result **result);

/* Every event, with a batch for each rank. Its options are python and no-align. */
RANKSCOPE_API enum rankscope_status rankscope_events(struct rankscope_job *job,
                                                     const struct rankscope_option *options,
                                                     struct rankscope_error *error,
                                                     struct rankscope_frame **frame,
                                                     struct rankscope_result **result);

/* Accepts NULL. Its tables and strings go with it. */
RANKSCOPE_API void rankscope_result_free(struct rankscope_result *result);

/* These five give NULL past the last one, or for an unknown name. */
RANKSCOPE_API const struct rankscope_table *
rankscope_result_table(const struct rankscope_result *result, size_t index);
RANKSCOPE_API const struct rankscope_table *
rankscope_result_find(const struct rankscope_result *result, const char *name);
RANKSCOPE_API const char *rankscope_result_headline(const struct rankscope_result *result,
                                                    size_t index);
RANKSCOPE_API const char *rankscope_result_note(const struct rankscope_result *result,
                                                size_t index);
/* `file`, unless NULL, gets the file that the warning is about, or NULL. */
RANKSCOPE_API const char *rankscope_result_warning(const struct rankscope_result *result,
                                                   size_t index, const char **file);

/* Writes it as text for `width` columns; only the table of that name, unless `table` is NULL. */
RANKSCOPE_API enum rankscope_status rankscope_result_write(const struct rankscope_result *result,
                                                           const char *table, size_t width, int fd,
                                                           struct rankscope_error *error);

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

/* ---- Frames: tables in the layout of Apache Arrow, whose C interface fixes these structs ---- */

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

/* A copy of the table, or NULL if memory has run out. Its text is valid UTF-8. */
RANKSCOPE_API struct rankscope_frame *rankscope_table_frame(const struct rankscope_table *table);
RANKSCOPE_API size_t rankscope_frame_rows(const struct rankscope_frame *frame);

/* Starts a stream that shares the frame's memory; false if memory has run out. */
RANKSCOPE_API bool rankscope_frame_stream(struct rankscope_frame *frame,
                                          struct ArrowArrayStream *stream);

/* Accepts NULL. Its streams and their arrays stay valid until they are released. */
RANKSCOPE_API void rankscope_frame_free(struct rankscope_frame *frame);

#ifdef __cplusplus
}
#endif

#endif
