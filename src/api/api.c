/* api/api.c: the public C API. Its handles are the internal objects under other names. */
#include "rankscope.h"

#include "run/job.h"

#include <stdio.h>

static enum rankscope_status report(enum rs_status status, const struct rs_error *cause,
                                    struct rankscope_error *error)
{
    static const enum rankscope_status statuses[] = {
        [RS_OK] = RANKSCOPE_OK,
        [RS_BAD_INPUT] = RANKSCOPE_BAD_INPUT,
        [RS_NOT_A_TRACE] = RANKSCOPE_BAD_INPUT,
        [RS_IO_ERROR] = RANKSCOPE_IO_ERROR,
        [RS_NO_MEMORY] = RANKSCOPE_NO_MEMORY,
        [RS_BAD_USAGE] = RANKSCOPE_BAD_USAGE,
    };

    if (status != RS_OK && error)
        snprintf(error->message, sizeof error->message, "%s", cause->message);
    return statuses[status];
}

static enum rs_status take_options(const struct rankscope_option *given,
                                   const struct rs_option *known,
                                   const struct rs_option *also_known, struct rs_error *error,
                                   struct rs_settings *settings)
{
    enum rs_status status = RS_OK;

    for (; given && given->name && status == RS_OK; given++) {
        const struct rs_option *option = rs_option_find(known, given->name);

        if (!option)
            option = rs_option_find(also_known, given->name);
        if (!option)
            return rs_fail(error, RS_BAD_USAGE, "unknown option '%s'", given->name);
        if (!option->value != !given->value)
            return rs_fail(error, RS_BAD_USAGE, "the option '%s' takes %s value", given->name,
                           option->value ? "a" : "no");
        status = rs_settings_add(settings, given->name, given->value, error);
    }
    return status;
}

const char *rankscope_version(void)
{
    return RS_VERSION;
}

const char *rankscope_analysis_name(size_t index)
{
    const struct rs_analysis *const *analysis = rs_analyses();

    for (; *analysis && index > 0; index--)
        analysis++;
    return *analysis ? (*analysis)->name : NULL;
}

enum rankscope_status rankscope_open(const char *const *paths, size_t path_count,
                                     const struct rankscope_option *options,
                                     struct rankscope_error *error, struct rankscope_job **job)
{
    struct rs_settings settings = {0};
    struct rs_error cause;
    struct rs_job *opened = NULL;
    enum rs_status status =
        take_options(options, rs_job_options, rs_job_phase_options, &cause, &settings);

    if (status == RS_OK && rs_settings_has(&settings, "mpi"))
        status = rs_fail(&cause, RS_BAD_USAGE, "the option 'mpi' is for the program only");
    if (status == RS_OK)
        status =
            rs_job_open(&(struct rs_job_request){paths, path_count, &settings}, &cause, &opened);
    if (status == RS_OK)
        *job = (struct rankscope_job *)opened;
    rs_settings_free(&settings);
    return report(status, &cause, error);
}

void rankscope_close(struct rankscope_job *job)
{
    rs_job_close((struct rs_job *)job);
}

struct rankscope_result {
    struct rs_result inner;
};

enum rankscope_status rankscope_run(struct rankscope_job *job, const char *analysis,
                                    const struct rankscope_option *options,
                                    struct rankscope_error *error, struct rankscope_result **result)
{
    const struct rs_analysis *found = rs_analysis_find(analysis);
    struct rs_settings settings = {0};
    struct rs_error cause;

    if (!found)
        return report(rs_fail(&cause, RS_BAD_USAGE, "unknown analysis '%s'", analysis), &cause,
                      error);

    struct rankscope_result *made = calloc(1, sizeof *made);
    enum rs_status status = made ? take_options(options, found->options, NULL, &cause, &settings)
                                 : rs_fail_memory(&cause);

    if (status == RS_OK)
        status = rs_job_analyze((struct rs_job *)job, found, &settings, &cause, &made->inner);
    if (status == RS_OK)
        *result = made;
    else
        rankscope_result_free(made);
    rs_settings_free(&settings);
    return report(status, &cause, error);
}

void rankscope_result_free(struct rankscope_result *result)
{
    if (result)
        rs_result_free(&result->inner);
    free(result);
}

const struct rankscope_table *rankscope_result_table(const struct rankscope_result *result,
                                                     size_t index)
{
    return index < result->inner.tables.count
               ? (const struct rankscope_table *)result->inner.tables.items[index]
               : NULL;
}

const struct rankscope_table *rankscope_result_find(const struct rankscope_result *result,
                                                    const char *name)
{
    return (const struct rankscope_table *)rs_result_find(&result->inner, name);
}

const char *rankscope_result_note(const struct rankscope_result *result, size_t index)
{
    return index < result->inner.notes.list.count ? result->inner.notes.list.items[index].text
                                                  : NULL;
}

const char *rankscope_result_warning(const struct rankscope_result *result, size_t index,
                                     const char **file)
{
    if (index >= result->inner.warnings.list.count)
        return NULL;
    if (file)
        *file = result->inner.warnings.list.items[index].file;
    return result->inner.warnings.list.items[index].text;
}

static const struct rs_table *inner(const struct rankscope_table *table)
{
    return (const struct rs_table *)table;
}

const char *rankscope_table_name(const struct rankscope_table *table)
{
    return inner(table)->name;
}

size_t rankscope_table_rows(const struct rankscope_table *table)
{
    return inner(table)->row_count;
}

/* Truth values are read as integers. */
static enum rankscope_type storage_of(enum rs_type type)
{
    if (rs_type_is_text(type))
        return RANKSCOPE_TEXT;
    return rs_type_is_int(type) ? RANKSCOPE_INT : RANKSCOPE_REAL;
}

const char *rankscope_table_column(const struct rankscope_table *table, size_t index,
                                   enum rankscope_type *type)
{
    if (index >= inner(table)->column_count)
        return NULL;

    const struct rs_column *column = &inner(table)->columns[index];
    if (type)
        *type = column->type == RS_BOOL ? RANKSCOPE_BOOL : storage_of(column->type);
    return column->name;
}

static const union rs_cell *known_cell(const struct rs_table *table, size_t row, const char *name,
                                       enum rankscope_type storage)
{
    int column = rs_table_column(table, name);

    if (column < 0 || row >= table->row_count || storage_of(table->columns[column].type) != storage)
        return NULL;

    const union rs_cell *cell = &rs_table_row(table, row)[column];
    return rs_cell_is_null(*cell, table->columns[column].type) ? NULL : cell;
}

bool rankscope_table_int(const struct rankscope_table *table, size_t row, const char *column,
                         int64_t *value)
{
    const union rs_cell *cell = known_cell(inner(table), row, column, RANKSCOPE_INT);

    if (cell)
        *value = cell->number;
    return cell != NULL;
}

bool rankscope_table_real(const struct rankscope_table *table, size_t row, const char *column,
                          double *value)
{
    const union rs_cell *cell = known_cell(inner(table), row, column, RANKSCOPE_REAL);

    if (cell)
        *value = cell->real;
    return cell != NULL;
}

const char *rankscope_table_text(const struct rankscope_table *table, size_t row,
                                 const char *column)
{
    const union rs_cell *cell = known_cell(inner(table), row, column, RANKSCOPE_TEXT);

    return cell ? cell->text : NULL;
}
