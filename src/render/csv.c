/* render/csv.c: one table as CSV. Null is an empty field. */
#include "render/render.h"
#include "render/terminal.h"

static void put_text(struct rs_output *out, const char *text)
{
    struct rs_arena arena = {0};
    const char *safe = rs_safe_text(text, "\t\n", &arena);
    char first = safe[strspn(safe, " \t\n")];
    /* A spreadsheet would run such a name as a formula. */
    bool is_formula = first && strchr("=+-@", first);
    bool needs_quotes = !*safe || strpbrk(safe, ",;\"\t\n");

    rs_put(out, needs_quotes ? "\"" : "");
    rs_put(out, is_formula ? "'" : "");
    for (const char *p = safe; *p; p++) {
        if (*p == '"')
            rs_put_char(out, '"');
        rs_put_char(out, *p);
    }
    rs_put(out, needs_quotes ? "\"" : "");
    rs_arena_free(&arena);
}

static void put_cell(struct rs_output *out, union rs_cell cell, enum rs_type type)
{
    if (rs_cell_is_null(cell, type))
        return;
    if (rs_type_is_text(type) && type != RS_NUMERAL)
        put_text(out, cell.text);
    else
        rs_put_json_cell(out, cell, type);
}

void rs_render_csv(struct rs_output *out, const struct rs_table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        put_text(out, table->columns[i].name);
        rs_put_char(out, i + 1 < table->column_count ? ',' : '\n');
    }
    for (size_t row = 0; row < table->row_count; row++) {
        for (size_t i = 0; i < table->column_count; i++) {
            put_cell(out, rs_table_row(table, row)[i], table->columns[i].type);
            rs_put_char(out, i + 1 < table->column_count ? ',' : '\n');
        }
    }
}
