/* render/report/data.c: the results as JSON for the page, within a size that opens at once. */
#include "model/bundle.h"
#include "render/heat_map.h"
#include "render/report/report.h"
#include "render/terminal.h"

enum {
    KB = 1000,
    USUAL_KB = 60,
    ALL_TABLES_KB = 8500, /* beyond this, each keeps one row */
    MESSAGES_MAX = 100,
    TEXT_WIDTH_MAX = 1000,
    SHORT_NAME_WIDTH = 90,
    MATRIX_LINES_MAX = 128
};

/* How much of a table is kept; for one with sections, of each. Any other gets USUAL_KB, unless it
 * is shown only on request. */
static const struct {
    const char *part, *table;
    int64_t kb;
} budgets[] = {
    {"summary", "summary", USUAL_KB},
    {"summary", "job", USUAL_KB},
    {"summary", "ledger", USUAL_KB},
    {"moments", "clocks", 0},
    {"slices", "slices", 2000},
    {"slices", "texts", 1000},
    {"efficiency", "efficiency", 200},
    {"memory", "memory", 200},
    {"matrix", "ends", 0},
    {"matrix", "totals", USUAL_KB},
    {"breakdown", "breakdown", 1000},
    {"steps", "steps", 400},
    {"stragglers", "stragglers", 900},
    {"stragglers", "whatif", USUAL_KB},
    {"stragglers", "clocks", USUAL_KB},
    {"pipeline", "pipeline", 600},
    {"pipeline", "schedule", USUAL_KB},
    {"pipeline", "gantt", 600},
    {"launches", "launches", 700},
    {"critical-path", "paths", 600},
    {"hang", "hang", 500},
    {"collectives", "operations", 400},
    {"counters", "counters", 400},
    {"tally", "tally", 300},
    {"info", "ranks", 450},
};

static int64_t budget_of(const char *part, const struct rs_table *table)
{
    for (size_t i = 0; i < RS_COUNT(budgets); i++)
        if (strcmp(budgets[i].part, part) == 0 && strcmp(budgets[i].table, table->name) == 0)
            return budgets[i].kb * KB;
    /* The summary's other tables repeat those of other parts, and its findings are theirs. */
    if (strcmp(table->name, "findings") == 0 || strcmp(part, "summary") == 0)
        return 0;
    return table->only_on_request ? 0 : USUAL_KB * KB;
}

/* Takes safe text. Inside a script element, "<" could begin its end tag or a comment. */
static void put_quoted(struct rs_output *out, const char *text)
{
    rs_put_char(out, '"');
    for (const char *p = text; *p; p++) {
        if (*p == '"' || *p == '\\')
            rs_put_char(out, '\\');
        if (*p == '<' || *p == '\n')
            rs_put(out, *p == '<' ? "\\u003c" : "\\n");
        else
            rs_put_char(out, *p);
    }
    rs_put_char(out, '"');
}

static void put_text(struct rs_output *out, const char *text, struct rs_arena *arena)
{
    if (text)
        put_quoted(out, rs_fit_text(rs_safe_text(text, "\n", arena), TEXT_WIDTH_MAX, false, arena));
    else
        rs_put(out, "null");
}

/* A long name comes as a pair: its short form, and its whole. */
static void put_symbol(struct rs_output *out, const char *name, struct rs_arena *arena)
{
    const char *whole = rs_fit_symbol(name, TEXT_WIDTH_MAX, arena);

    if (rs_text_width(whole) <= SHORT_NAME_WIDTH) {
        put_quoted(out, whole);
        return;
    }
    rs_put_char(out, '[');
    put_quoted(out, rs_fit_symbol(name, SHORT_NAME_WIDTH, arena));
    rs_put_char(out, ',');
    put_quoted(out, whole);
    rs_put_char(out, ']');
}

static void put_row(struct rs_output *out, const struct rs_table *table, size_t row,
                    struct rs_arena *arena)
{
    for (size_t i = 0; i < table->column_count; i++) {
        union rs_cell cell = rs_table_row(table, row)[i];
        enum rs_type type = table->columns[i].type;

        rs_put_char(out, i ? ',' : '[');
        if (rs_cell_is_null(cell, type) || rs_type_is_int(type))
            rs_put_json_cell(out, cell, type);
        else if (type == RS_SYMBOL)
            put_symbol(out, cell.text, arena);
        else if (rs_type_is_text(type)) /* numerals too, which a double would round */
            put_text(out, cell.text, arena);
        else
            rs_put_format(out, "%.6g", cell.real);
    }
    rs_put_char(out, ']');
}

static void put_rows(struct rs_output *out, const struct rs_table *table, int64_t budget,
                     struct rs_arena *arena)
{
    enum {
        SECTIONS_MAX = 5
    };
    int64_t start = rs_output_size(out), limit = start + budget;

    for (size_t row = 0; row < table->row_count; row++) {
        if (row > 0 && table->section_columns > 0 &&
            rs_table_row(table, row)->number != rs_table_row(table, row - 1)->number)
            limit = rs_min(rs_output_size(out) + budget, start + SECTIONS_MAX * budget);
        if (row > 0 && rs_output_size(out) >= rs_min(limit, (int64_t)ALL_TABLES_KB * KB))
            continue;
        rs_put(out, row ? ",\n" : "\n");
        put_row(out, table, row, arena);
    }
}

static void put_table(struct rs_output *out, const struct rs_table *table, int64_t budget,
                      struct rs_arena *arena)
{
    static const char *const types[] = {
        [RS_INT] = "id",      [RS_COUNTED] = "count",   [RS_DURATION] = "time", [RS_SIZE] = "size",
        [RS_BOOL] = "bool",   [RS_REAL] = "real",       [RS_RATIO] = "ratio",   [RS_TEXT] = "text",
        [RS_SYMBOL] = "name", [RS_NUMERAL] = "numeral",
    };

    rs_put_format(out, "\n{\"name\":\"%s\",\"title\":", table->name);
    put_text(out, table->title, arena);
    rs_put_format(out, ",\"total\":%zu,\"sections\":%zu,\"columns\":[", table->row_count,
                  table->section_columns);
    for (size_t i = 0; i < table->column_count; i++) {
        rs_put_format(out, "%s{\"name\":\"%s\",\"type\":\"%s\",\"label\":", i ? "," : "",
                      table->columns[i].name, types[table->columns[i].type]);
        put_text(out, table->columns[i].label, arena);
        rs_put_char(out, '}');
    }
    rs_put(out, "],\"rows\":[");
    put_rows(out, table, budget, arena);
    rs_put(out, "]}");
}

static void put_remarks(struct rs_output *out, const struct rs_table *remarks, size_t part,
                        bool are_headlines, struct rs_arena *arena)
{
    size_t count = 0;

    rs_put(out, are_headlines ? ",\"headlines\":[" : ",\"notes\":[");
    for (size_t row = 0; row < remarks->row_count && count < MESSAGES_MAX; row++) {
        if (rs_table_get(remarks, row, "part").number != (int64_t)part ||
            rs_table_get(remarks, row, "is_headline").number != are_headlines)
            continue;
        rs_put(out, count++ ? "," : "");
        put_text(out, rs_table_get(remarks, row, "text").text, arena);
    }
    rs_put_char(out, ']');
}

/* The matrix can have millions of rows, so its picture is summed here. */
static void put_maps(struct rs_output *out, const struct rs_result *matrix, struct rs_arena *arena)
{
    struct rs_traffic_figure figure = rs_traffic_figure_of(matrix, MATRIX_LINES_MAX, arena);

    rs_put(out, ",\"maps\":[");
    for (size_t i = 0; i < figure.map_count; i++) {
        const struct rs_heat_map *map = &figure.maps[i];

        rs_put(out, i ? ",{\"title\":" : "{\"title\":");
        put_text(out, map->title, arena);
        rs_put_format(out, ",\"block\":%zu,\"estimated\":%d,\"log\":%d,\"labels\":[",
                      map->ends_a_line, map->is_estimated, map->scale.is_log);
        for (size_t line = 0; line < map->size; line++) {
            rs_put(out, line ? "," : "");
            put_text(out, map->labels[line], arena);
        }
        rs_put(out, "],\"values\":[");
        for (size_t cell = 0; cell < map->size * map->size; cell++) {
            rs_put(out, cell ? "," : "");
            rs_put_json_cell(out, rs_int(map->values[cell]), RS_SIZE);
        }
        rs_put(out, "]}");
    }
    rs_put_char(out, ']');
}

static void put_part(struct rs_output *out, const struct rs_result *bundle, size_t index,
                     struct rs_arena *arena)
{
    struct rs_result part = rs_bundle_part(bundle, index);
    const char *name = part.tables.items[0]->name;
    size_t count = 0;

    rs_put_format(out, "\n{\"name\":\"%s\"", name);
    put_remarks(out, rs_bundle_remarks(bundle), index, true, arena);
    put_remarks(out, rs_bundle_remarks(bundle), index, false, arena);
    if (strcmp(name, "matrix") == 0)
        put_maps(out, &part, arena);
    rs_put(out, ",\"tables\":[");
    for (size_t i = 0; i < part.tables.count; i++) {
        int64_t budget = budget_of(name, part.tables.items[i]);

        if (budget == 0 || part.tables.items[i]->row_count == 0)
            continue;
        rs_put(out, count++ ? "," : "");
        put_table(out, part.tables.items[i], budget, arena);
    }
    rs_put(out, "]}");
}

void rs_report_put_data(struct rs_output *out, const struct rs_result *bundle,
                        struct rs_arena *arena)
{
    const struct rs_messages *warnings = &bundle->warnings;

    rs_put_format(out, "{\"version\":\"" RS_VERSION "\",\"warningCount\":%zu,\"warnings\":[",
                  warnings->list.count);
    for (size_t i = 0; i < warnings->list.count && i < MESSAGES_MAX; i++) {
        struct rs_message warning = warnings->list.items[i];

        rs_put(out, i ? ",\n" : "\n");
        put_text(out,
                 warning.file ? rs_arena_printf(arena, "%s: %s", warning.file, warning.text)
                              : warning.text,
                 arena);
    }
    rs_put(out, "],\"parts\":[");
    /* The last part has the findings' timelines, which the size of the others must not cut. */
    put_part(out, bundle, rs_bundle_count(bundle) - 1, arena);
    for (size_t i = 0; i + 1 < rs_bundle_count(bundle); i++) {
        rs_put_char(out, ',');
        put_part(out, bundle, i, arena);
    }
    rs_put(out, "]}");
}
