/* api/result.c: the C API's results and tables. */
#include "api/frame.h"
#include "api/handles.h"
#include "render/render.h"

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

const char *rankscope_result_headline(const struct rankscope_result *result, size_t index)
{
    const struct rs_messages *headlines = &result->inner.headlines;

    return index < headlines->list.count ? headlines->list.items[index].text : NULL;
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

enum rankscope_status rankscope_result_write(const struct rankscope_result *result,
                                             const char *table, size_t width, int fd,
                                             struct rankscope_error *error)
{
    const struct rs_table *only = table ? rs_result_find(&result->inner, table) : NULL;
    struct rs_output *out = NULL;
    struct rs_error cause;
    enum rs_status status = table && !only
                                ? rs_fail(&cause, RS_BAD_USAGE, "there is no table '%s'", table)
                                : rs_output_attach(fd, "the output", &cause, &out);

    if (status == RS_OK)
        rs_render_text(out, &result->inner, only,
                       &(struct rs_text_style){width, false, RS_UNKNOWN});
    return rs_api_status(rs_output_close(out, status, &cause), &cause, error);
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

struct rankscope_frame *rankscope_table_frame(const struct rankscope_table *table)
{
    return rs_frame_of_table(inner(table));
}
