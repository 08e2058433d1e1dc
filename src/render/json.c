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

static void put_table(struct rs_output *out, const struct rs_table *table)
{
    rs_put_format(out, "\n  \"%s\": [", table->name);
    for (size_t row = 0; row < table->row_count; row++) {
        rs_put(out, row ? ",\n   {" : "\n   {");
        for (size_t i = 0; i < table->column_count; i++) {
            rs_put(out, i ? ", " : "");
            rs_put_json_text(out, table->columns[i].name);
            rs_put(out, ": ");
            rs_put_json_cell(out, rs_table_row(table, row)[i], table->columns[i].type);
        }
        rs_put_char(out, '}');
    }
    rs_put_char(out, ']');
}

void rs_render_json(struct rs_output *out, const struct rs_result *result,
                    const struct rs_table *only)
{
    rs_put(out, "{\"rankscope\": \"" RS_VERSION "\",\n \"tables\": {");
    for (size_t i = 0; i < (only ? 1 : result->tables.count); i++) {
        rs_put(out, i ? "," : "");
        put_table(out, only ? only : result->tables.items[i]);
    }
    rs_put(out, "},\n \"notes\": [");
    for (size_t i = 0; i < result->notes.list.count; i++) {
        rs_put(out, i ? ",\n  " : "\n  ");
        rs_put_json_text(out, result->notes.list.items[i].text);
    }
    rs_put(out, "],\n \"warnings\": [");
    for (size_t i = 0; i < result->warnings.list.count; i++) {
        rs_put(out, i ? ",\n  {\"file\": " : "\n  {\"file\": ");
        rs_put_json_text(out, result->warnings.list.items[i].file);
        rs_put(out, ", \"message\": ");
        rs_put_json_text(out, result->warnings.list.items[i].text);
        rs_put_char(out, '}');
    }
    rs_put(out, "]}\n");
}
