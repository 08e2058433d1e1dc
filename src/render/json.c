/* render/json.c: a result as JSON, a row a line. */
#include "base/json/write.h"
#include "render/render.h"

void rs_put_json_cell(struct rs_output *out, union rs_cell cell, enum rs_type type)
{
    if (rs_cell_is_null(cell, type))
        rs_put(out, "null");
    else if (type == RS_NUMERAL)
        rs_put(out, cell.text);
    else if (rs_type_is_text(type))
        rs_put_json_text(out, cell.text);
    else if (type == RS_BOOL)
        rs_put(out, cell.number ? "true" : "false");
    else if (rs_type_is_int(type))
        rs_put_int(out, cell.number);
    else
        rs_put_json_real(out, cell.real);
}

void rs_put_json_row(struct rs_output *out, const struct rs_table *table, size_t row)
{
    rs_put_char(out, '{');
    for (size_t i = 0; i < table->column_count; i++) {
        rs_put(out, i ? ", " : "");
        rs_put_json_text(out, table->columns[i].name);
        rs_put(out, ": ");
        rs_put_json_cell(out, rs_table_row(table, row)[i], table->columns[i].type);
    }
    rs_put_char(out, '}');
}

/* What goes before an item at each depth. */
static const char *const row_a_line[] = {"\n ", "\n  ", "\n   "}, *const one_line[] = {" ", "", ""};

static void put_table(struct rs_output *out, const struct rs_table *table,
                      const char *const *breaks)
{
    rs_put_format(out, "%s\"%s\": [", breaks[1], table->name);
    for (size_t row = 0; row < table->row_count; row++) {
        rs_put(out, row ? "," : "");
        rs_put(out, breaks[2]);
        rs_put_json_row(out, table, row);
    }
    rs_put_char(out, ']');
}

static void put_document(struct rs_output *out, const struct rs_result *result,
                         const struct rs_table *only, const char *const *breaks)
{
    rs_put_format(out, "{\"rankscope\": \"" RS_VERSION "\",%s\"tables\": {", breaks[0]);
    for (size_t i = 0; i < (only ? 1 : result->tables.count); i++) {
        rs_put(out, i ? "," : "");
        put_table(out, only ? only : result->tables.items[i], breaks);
    }
    rs_put_format(out, "},%s\"notes\": [", breaks[0]);
    for (size_t i = 0; i < result->notes.list.count; i++) {
        rs_put_format(out, "%s%s", i ? "," : "", breaks[1]);
        rs_put_json_text(out, result->notes.list.items[i].text);
    }
    rs_put_format(out, "],%s\"warnings\": [", breaks[0]);
    for (size_t i = 0; i < result->warnings.list.count; i++) {
        rs_put_format(out, "%s%s{\"file\": ", i ? "," : "", breaks[1]);
        rs_put_json_text(out, result->warnings.list.items[i].file);
        rs_put(out, ", \"message\": ");
        rs_put_json_text(out, result->warnings.list.items[i].text);
        rs_put_char(out, '}');
    }
    rs_put(out, "]}\n");
}

void rs_render_json(struct rs_output *out, const struct rs_result *result,
                    const struct rs_table *only)
{
    put_document(out, result, only, row_a_line);
}

void rs_render_json_line(struct rs_output *out, const struct rs_result *result)
{
    put_document(out, result, NULL, one_line);
}
