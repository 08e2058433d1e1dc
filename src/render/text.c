/* render/text.c: a result for people: human units, aligned columns, and the top rows. */
#include "base/units.h"
#include "model/counters.h"
#include "render/render.h"
#include "render/terminal.h"

#include <inttypes.h>

enum {
    USUAL_TOP = 20,
    GAP = 2,
    TEXT_WIDTH_MIN = 24,
    PROSE_WIDTH_MAX = 100
};

struct page {
    struct rs_output *out;
    const struct rs_text_style *style;
    bool has_text;
};

/* The rows of a table that are shown together. */
struct section {
    const struct rs_table *table;
    size_t first, count, shown;
    size_t *columns, *widths, column_count;
    struct rs_arena arena;
};

static void put_styled(const struct page *page, const char *style, const char *text)
{
    rs_put(page->out, page->style->colour ? style : "");
    rs_put(page->out, text);
    rs_put(page->out, page->style->colour ? RS_PLAIN : "");
}

static void start_block(struct page *page)
{
    if (page->has_text)
        rs_put_char(page->out, '\n');
    page->has_text = true;
}

static size_t prose_width(const struct page *page)
{
    return page->style->width < PROSE_WIDTH_MAX ? page->style->width : PROSE_WIDTH_MAX;
}

static const char *numeral_text(const char *text, struct rs_arena *arena)
{
    struct rs_amount amount = rs_amount_parse(rs_bytes_of(text), 0);

    if (amount.exact != RS_UNKNOWN)
        return rs_arena_printf(arena, "%s", rs_human_count(amount.exact).text);
    return rs_arena_printf(arena, fabs(amount.real) < 1 ? "%.3g" : "%.2f", amount.real);
}

static const char *cell_text(union rs_cell cell, const struct rs_column *column, size_t width,
                             struct rs_arena *arena)
{
    if (rs_cell_is_null(cell, column->type))
        return "-";
    switch (column->type) {
    case RS_INT:
        return rs_arena_printf(arena, "%" PRId64, cell.number);
    case RS_COUNTED:
        return rs_arena_printf(arena, "%s", rs_human_count(cell.number).text);
    case RS_DURATION:
        return rs_arena_printf(arena, "%s", rs_human_time(cell.number).text);
    case RS_SIZE:
        return rs_arena_printf(arena, "%s", rs_human_bytes(cell.number).text);
    case RS_BOOL:
        return cell.number ? "yes" : "no";
    case RS_REAL:
        if (strstr(column->name, "tflops"))
            return rs_arena_printf(arena, "%s", rs_human_rate(cell.real, 2).text);
        return rs_arena_printf(arena, "%.2f", cell.real);
    case RS_RATIO:
        return rs_arena_printf(arena, "%s", rs_human_percent(cell.real).text);
    case RS_NUMERAL:
        return numeral_text(cell.text, arena);
    case RS_SYMBOL:
        return rs_fit_symbol(cell.text, width, arena);
    default:
        return rs_fit_text(rs_safe_text(cell.text, "", arena), width,
                           strcmp(column->name, "file") == 0, arena);
    }
}

/* A column of nothing but nulls is left out, unless it is a time, whose absence is news. */
static bool is_shown(const struct section *section, size_t index)
{
    const struct rs_column *column = &section->table->columns[index];

    if (!column->label || index < section->table->section_columns)
        return false;
    for (size_t row = section->first; row < section->first + section->shown; row++)
        if (!rs_cell_is_null(rs_table_row(section->table, row)[index], column->type))
            return true;
    return column->type == RS_DURATION || section->table->is_verbatim;
}

static void add_column(struct section *section, size_t index)
{
    const struct rs_column *column = &section->table->columns[index];
    size_t width = rs_text_width(rs_safe_text(column->label, "", &section->arena));

    for (size_t row = section->first; row < section->first + section->shown; row++) {
        size_t cell_width = rs_text_width(
            cell_text(rs_table_row(section->table, row)[index], column, SIZE_MAX, &section->arena));

        width = cell_width > width ? cell_width : width;
    }
    section->columns[section->column_count] = index;
    section->widths[section->column_count++] = width;
}

/* Names go last, where their length disturbs nothing. The widest text gives way until all fits. */
static void lay_out(struct section *section, size_t page_width)
{
    const struct rs_table *table = section->table;

    section->columns = RS_NEW(&section->arena, size_t, table->column_count);
    section->widths = RS_NEW(&section->arena, size_t, table->column_count);
    if (section->arena.failed)
        return;
    for (int symbols = 0; symbols <= 1; symbols++)
        for (size_t i = 0; i < table->column_count; i++)
            if ((table->columns[i].type == RS_SYMBOL) == symbols && is_shown(section, i))
                add_column(section, i);
    for (;;) {
        size_t total = 0, *widest = NULL;

        for (size_t i = 0; i < section->column_count; i++) {
            total += section->widths[i] + (i ? GAP : 0);
            if (rs_type_is_text(table->columns[section->columns[i]].type) &&
                section->widths[i] > (widest ? *widest : TEXT_WIDTH_MIN))
                widest = &section->widths[i];
        }
        if (total <= page_width || !widest)
            return;
        *widest = *widest > page_width ? page_width : *widest - 1;
    }
}

/* The headings, if `cells` is NULL. */
static void put_line(const struct page *page, struct section *section, const union rs_cell *cells)
{
    size_t owed = 0; /* spaces, held back so that no line ends in them */

    rs_put(page->out, !cells && page->style->colour ? RS_DIM : "");
    for (size_t i = 0; i < section->column_count; i++) {
        const struct rs_column *column = &section->table->columns[section->columns[i]];
        const char *text = cells ? cell_text(cells[section->columns[i]], column, section->widths[i],
                                             &section->arena)
                                 : rs_safe_text(column->label, "", &section->arena);
        size_t width = rs_text_width(text);
        size_t padding = section->widths[i] > width ? section->widths[i] - width : 0;
        bool is_left = rs_type_is_text(column->type) && column->type != RS_NUMERAL;

        rs_put_repeated(page->out, " ", owed + (is_left ? 0 : padding));
        rs_put(page->out, text);
        owed = GAP + (is_left ? padding : 0);
    }
    rs_put(page->out, !cells && page->style->colour ? RS_PLAIN "\n" : "\n");
}

static const char *section_title(struct section *section)
{
    const struct rs_table *table = section->table;
    const char *title = table->title;

    for (size_t i = 0; i < table->section_columns && !table->only_section; i++) {
        const struct rs_column *column = &table->columns[i];
        const char *value =
            cell_text(rs_table_row(table, section->first)[i], column, SIZE_MAX, &section->arena);

        if (!rs_type_is_text(column->type))
            value = rs_arena_printf(&section->arena, "%s %s", column->label, value);
        title = title ? rs_arena_printf(&section->arena, "%s, %s", title, value) : value;
    }
    return title;
}

static void put_left_out(const struct page *page, size_t count, const char *noun)
{
    if (count > 0)
        rs_put_format(page->out, "%s... %s more %s%s (--top 0 shows all)%s\n",
                      page->style->colour ? RS_DIM : "", rs_human_count((int64_t)count).text, noun,
                      rs_plural(count), page->style->colour ? RS_PLAIN : "");
}

static size_t top_of(const struct page *page, const struct rs_table *table)
{
    if (page->style->top == RS_UNKNOWN)
        return table->top ? table->top : USUAL_TOP;
    return page->style->top ? (size_t)page->style->top : SIZE_MAX;
}

static void put_section(struct page *page, const struct rs_table *table, size_t first, size_t count)
{
    size_t top = top_of(page, table);
    struct section section = {table, first, count, count < top ? count : top};
    const char *title = section_title(&section);

    start_block(page);
    if (title) {
        put_styled(page, RS_BOLD, title);
        rs_put_char(page->out, '\n');
    }
    lay_out(&section, page->style->width);
    put_line(page, &section, NULL);
    for (size_t row = first; row < first + section.shown; row++)
        put_line(page, &section, rs_table_row(table, row));
    put_left_out(page, count - section.shown, "row");
    rs_arena_free(&section.arena);
}

static bool share_sections(const struct rs_table *table, size_t a, size_t b, size_t columns)
{
    return memcmp(rs_table_row(table, a), rs_table_row(table, b),
                  columns * sizeof(union rs_cell)) == 0;
}

static void put_sections(struct page *page, const struct rs_table *table)
{
    /* With a section for each rank, a large job would fill screens. */
    enum {
        SUBSECTIONS_MAX = 8
    };
    size_t subsections = 0, left_out = 0;

    for (size_t first = 0, end; first < table->row_count; first = end) {
        for (end = first + 1;
             end < table->row_count && share_sections(table, first, end, table->section_columns);)
            end++;
        if (table->only_section &&
            strcmp(rs_table_row(table, first)[0].text, table->only_section) != 0)
            continue;
        if (++subsections <= SUBSECTIONS_MAX || page->style->top == 0)
            put_section(page, table, first, end - first);
        else
            left_out++;
        if (end == table->row_count || !share_sections(table, first, end, 1)) {
            put_left_out(page, left_out, "section");
            subsections = left_out = 0;
        }
    }
}

static void put_remark(struct page *page, const struct rs_table *table, size_t row,
                       const char *column, const char *label, size_t indent, struct rs_arena *arena)
{
    const char *text =
        rs_table_column(table, column) < 0 ? NULL : rs_table_get(table, row, column).text;

    if (!text)
        return;
    rs_put_repeated(page->out, " ", indent);
    put_styled(page, RS_DIM, label);
    rs_put_wrapped(page->out, rs_safe_text(text, "", arena), indent + strlen(label),
                   prose_width(page));
}

/* The work comes first, then each finding by its number, and then the rest. */
static void put_ledger(struct page *page, const struct rs_table *table)
{
    enum {
        WIDTH = 40
    };
    struct rs_arena arena = {0};
    const char *legend = "";
    double reached = 0;

    if (table->row_count == 0)
        return;
    start_block(page);
    for (size_t i = 0, drawn = 0; i < table->row_count; i++) {
        size_t row = (i + table->row_count - 1) % table->row_count;
        int64_t finding = rs_table_get(table, row, "finding").number;
        double share = rs_table_get(table, row, "share").real;
        size_t until = (size_t)fmin(fmax(round((reached += share) * WIDTH), (double)drawn), WIDTH);

        rs_put_repeated(page->out,
                        i == 0                  ? "█"
                        : finding == RS_UNKNOWN ? "░"
                        : i % 2                 ? "▓"
                                                : "▒",
                        until - drawn);
        drawn = until;
        legend = rs_arena_printf(&arena, "%s%s%s %.0f%%", legend, i ? "   " : "",
                                 finding == RS_UNKNOWN
                                     ? rs_table_get(table, row, "part").text
                                     : rs_arena_printf(&arena, "%s:", rs_human_count(finding).text),
                                 100 * share);
    }
    rs_put(page->out, WIDTH + 3 + strlen(legend) <= page->style->width ? "   " : "\n");
    rs_put(page->out, legend);
    rs_put_char(page->out, '\n');
    rs_arena_free(&arena);
}

static void put_findings(struct page *page, const struct rs_table *table)
{
    struct rs_arena arena = {0};
    size_t top = top_of(page, table), shown = table->row_count < top ? table->row_count : top;

    for (size_t row = 0; row < shown; row++) {
        const char *number = rs_arena_printf(&arena, "%zu. ", row + 1);

        start_block(page);
        put_styled(page, RS_BOLD, number);
        rs_put_wrapped(page->out,
                       rs_safe_text(rs_table_get(table, row, "message").text, "", &arena),
                       strlen(number), prose_width(page));
        put_remark(page, table, row, "gain", "gain: ", strlen(number), &arena);
        put_remark(page, table, row, "advice", "try:  ", strlen(number), &arena);
        rs_put_repeated(page->out, " ", strlen(number));
        put_styled(page, RS_DIM, "next: ");
        rs_put(page->out, rs_safe_text(rs_table_get(table, row, "next").text, "", &arena));
        rs_put_char(page->out, '\n');
    }
    put_left_out(page, table->row_count - shown, "finding");
    rs_arena_free(&arena);
}

static void put_sentences(struct page *page, const struct rs_messages *messages)
{
    struct rs_arena arena = {0};

    if (messages->list.count > 0)
        start_block(page);
    for (size_t i = 0; i < messages->list.count; i++)
        rs_put_wrapped(page->out, rs_safe_text(messages->list.items[i].text, "", &arena), 0,
                       prose_width(page));
    rs_arena_free(&arena);
}

void rs_render_text(struct rs_output *out, const struct rs_result *result,
                    const struct rs_table *only, const struct rs_text_style *style)
{
    struct page page = {out, style};

    if (!only)
        put_sentences(&page, &result->headlines);
    for (size_t i = 0; i < result->tables.count; i++) {
        const struct rs_table *table = result->tables.items[i];

        if (only ? table != only : table->only_on_request)
            continue;
        if (table->is_findings)
            put_findings(&page, table);
        else if (table->is_ledger && !only)
            put_ledger(&page, table);
        else if (table->is_verbatim)
            put_section(&page, table, 0, table->row_count);
        else
            put_sections(&page, table);
    }
    put_sentences(&page, &result->notes);
}
