/* cli/compat/iprof_print.c: the tally in iprof's layout and units, as text or JSON. */
#include "cli/compat/iprof.h"

#include "base/json/write.h"
#include "render/terminal.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const scope_names[RS_IPROF_SCOPES] = {"Hostname", "Process", "Thread",
                                                         "Device pointer", "Subdevice pointer"};

static struct rs_iprof_row sum_rows(const struct rs_iprof_table *table)
{
    struct rs_iprof_row sum = {"Total", .min = RS_UNKNOWN, .max = RS_UNKNOWN};

    for (size_t i = 0; i < table->rows.count; i++)
        rs_iprof_row_add(&sum, &table->rows.items[i]);
    return sum;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct rs_iprof_row *)left)->name,
                  ((const struct rs_iprof_row *)right)->name);
}

static int compare_largest_first(const void *left, const void *right)
{
    int order = rs_compare(((const struct rs_iprof_row *)right)->total,
                           ((const struct rs_iprof_row *)left)->total);

    return order ? order : compare_names(left, right);
}

/* ---- Text ---- */

enum column {
    AMOUNT,
    SHARE,
    CALLS,
    AVERAGE,
    MIN,
    MAX,
    ERRORS,
    COLUMNS
};

enum {
    CELL_SIZE = 32
};

struct line {
    const char *name;
    char cells[COLUMNS][CELL_SIZE];
};

/* Largest first; the last has a size of 1. */
struct unit {
    double size;
    const char *name;
};

static const struct unit time_units[] = {{3600e9, "h"}, {60e9, "min"}, {1e9, "s"},
                                         {1e6, "ms"},   {1e3, "us"},   {1, "ns"}};
static const struct unit byte_units[] = {{1e15, "PB"}, {1e12, "TB"}, {1e9, "GB"},
                                         {1e6, "MB"},  {1e3, "kB"},  {1, "B"}};

static void format_amount(char *cell, double amount, bool is_whole, const struct unit *unit)
{
    while (unit->size > 1 && amount < unit->size)
        unit++;
    snprintf(cell, CELL_SIZE, "%.*f%s", is_whole && unit->size == 1 ? 0 : 2, amount / unit->size,
             unit->name);
}

/* What is unknown, or has overflowed, stays blank. */
static void format_row(struct line *line, const struct rs_iprof_row *row, int64_t sum,
                       const struct unit *units)
{
    snprintf(line->cells[CALLS], CELL_SIZE, "%" PRId64, row->calls);
    snprintf(line->cells[ERRORS], CELL_SIZE, "%" PRId64, row->errors);
    if (row->calls <= row->errors || row->min == RS_UNKNOWN || row->total == RS_OVERFLOW)
        return;
    format_amount(line->cells[AMOUNT], (double)row->total, true, units);
    if (sum > 0 && sum != RS_OVERFLOW)
        snprintf(line->cells[SHARE], CELL_SIZE, "%.2f%%", 100 * ((double)row->total / (double)sum));
    format_amount(line->cells[AVERAGE], (double)row->total / (double)(row->calls - row->errors),
                  false, units);
    format_amount(line->cells[MIN], (double)row->min, true, units);
    format_amount(line->cells[MAX], (double)row->max, true, units);
}

/* `text` is valid UTF-8. */
static const char *skip_characters(const char *text, size_t count)
{
    for (; *text && count > 0; count--)
        for (text++; (*text & 0xC0) == 0x80;)
            text++;
    return text;
}

static const char *fit_name(const char *name, int64_t most, struct rs_arena *arena)
{
    static const char gap[] = "[...]";
    size_t length = 0;

    name = rs_safe_text(name, "", arena);
    for (const char *at = name; *at; at = skip_characters(at, 1))
        length++;
    if (most < 0 || length <= (size_t)most)
        return name;
    if ((size_t)most <= strlen(gap))
        return rs_arena_printf(arena, "%.*s", (int)most, gap);

    size_t kept = (size_t)most - strlen(gap), head = kept / 2;
    return rs_arena_printf(arena, "%.*s%s%s", (int)(skip_characters(name, head) - name), name, gap,
                           skip_characters(name, length - (kept - head)));
}

static void put_cell(struct rs_output *out, const char *text, size_t width, bool is_hidden)
{
    rs_put_repeated(out, " ", is_hidden ? width : width - rs_text_width(text));
    rs_put(out, is_hidden ? "" : text);
    rs_put(out, is_hidden ? "   " : " | ");
}

/* The last line is the sum. Columns that iprof hides still take their room, as spaces. */
static void put_lines(struct rs_output *out, const struct line *lines, size_t count,
                      bool has_errors)
{
    size_t name_width = 0, widths[COLUMNS] = {0};

    for (size_t i = 0; i < count; i++) {
        if (rs_text_width(lines[i].name) > name_width)
            name_width = rs_text_width(lines[i].name);
        for (int column = 0; column < COLUMNS; column++)
            if (strlen(lines[i].cells[column]) > widths[column])
                widths[column] = strlen(lines[i].cells[column]);
    }
    for (size_t i = 0; i < count; i++) {
        put_cell(out, lines[i].name, name_width, false);
        for (int column = 0; column < COLUMNS; column++)
            put_cell(out, lines[i].cells[column], widths[column],
                     column == ERRORS ? !has_errors : i + 1 == count && column >= AVERAGE);
        rs_put_char(out, '\n');
    }
}

static void put_rows(struct rs_output *out, struct rs_iprof_table *table, int64_t max_name_size,
                     struct rs_arena *arena)
{
    static const struct line headings[] = {
        {"Name", {"Time", "Time(%)", "Calls", "Average", "Min", "Max", "Error"}},
        {"Name", {"Byte", "Byte(%)", "Calls", "Average", "Min", "Max", "Error"}},
    };
    bool is_traffic = table->section == RS_IPROF_TRAFFIC;
    struct rs_iprof_row sum = sum_rows(table);
    size_t count = table->rows.count;
    struct line *lines = RS_NEW(arena, struct line, count + 2);

    if (!lines)
        return;
    RS_VEC_SORT(&table->rows, compare_largest_first);
    lines[0] = headings[is_traffic];
    for (size_t i = 0; i <= count; i++) {
        const struct rs_iprof_row *row = i < count ? &table->rows.items[i] : &sum;

        lines[i + 1].name = fit_name(row->name, max_name_size, arena);
        format_row(&lines[i + 1], row, sum.total, is_traffic ? byte_units : time_units);
    }
    put_lines(out, lines, count + 2, sum.errors > 0);
}

static void put_title(struct rs_output *out, const struct rs_iprof_table *table,
                      const struct rs_iprof_options *options)
{
    const char *separator = "";

    if (table->section == RS_IPROF_DEVICE) {
        rs_put(out, "Device profiling | ");
        return;
    }
    rs_put(out, table->section == RS_IPROF_TRAFFIC ? "Explicit memory traffic (" : "");
    for (size_t i = 0; i < RS_IPROF_BACKENDS; i++)
        if (table->backends & 1u << i) {
            rs_put_format(out, "%s%s", separator, options->backends[i].title);
            separator = ",";
        }
    rs_put(out, table->section == RS_IPROF_TRAFFIC ? ") | " : " | ");
}

static void put_counts(struct rs_output *out, const struct rs_iprof_table *table)
{
    static const char *const plurals[RS_IPROF_SCOPES] = {"Hostnames", "Processes", "Threads",
                                                         "Devices", "Subdevices"};

    for (int scope = 0; scope < RS_IPROF_SCOPES; scope++)
        if (table->distinct[scope] > 0)
            rs_put_format(out, "%" PRId64 " %s | ", table->distinct[scope], plurals[scope]);
}

static void put_place(struct rs_output *out, const struct rs_iprof_table *table,
                      struct rs_arena *arena)
{
    if (*table->host)
        rs_put_format(out, "Hostname: %s | ", rs_safe_text(table->host, "", arena));
    for (int scope = RS_IPROF_PROCESS; scope < RS_IPROF_SCOPES; scope++)
        if (table->place[scope] != RS_UNKNOWN)
            rs_put_format(out, "%s: %" PRId64 " | ", scope_names[scope], table->place[scope]);
}

enum rs_status rs_iprof_print_text(struct rs_output *out, struct rs_iprof_tally *tally,
                                   const struct rs_iprof_options *options, struct rs_error *error)
{
    bool failed = false;

    for (size_t i = 0; i < tally->tables.count && !failed; i++) {
        struct rs_iprof_table *table = &tally->tables.items[i];
        struct rs_arena arena = {0};

        put_title(out, table, options);
        if (options->extended)
            put_place(out, table, &arena);
        else
            put_counts(out, table);
        rs_put(out, "\n\n");
        put_rows(out, table, options->max_name_size, &arena);
        rs_put_char(out, '\n');
        failed = arena.failed;
        rs_arena_free(&arena);
    }
    return failed ? rs_fail_memory(error) : RS_OK;
}

/* ---- JSON: one line, with keys in byte order ---- */

static void put_field(struct rs_output *out, const char *key, int64_t value, const char *after)
{
    rs_put_format(out, "\"%s\":", key);
    if (value == RS_UNKNOWN || value == RS_OVERFLOW)
        rs_put(out, "null");
    else
        rs_put_int(out, value);
    rs_put(out, after);
}

static void put_json_row(struct rs_output *out, const struct rs_iprof_row *row)
{
    rs_put_json_text(out, row->name);
    rs_put(out, ":{");
    put_field(out, "call", row->calls, ",");
    if (row->errors)
        put_field(out, "error", row->errors, ",");
    put_field(out, "max", row->max, ",");
    put_field(out, "min", row->min, ",");
    put_field(out, "time", row->total, "}");
}

static void put_json_place(struct rs_output *out, const struct rs_iprof_table *table)
{
    static const enum rs_iprof_scope by_name[] = {RS_IPROF_ROOT_DEVICE, RS_IPROF_HOSTNAME,
                                                  RS_IPROF_PROCESS, RS_IPROF_SUBDEVICE,
                                                  RS_IPROF_THREAD};

    for (size_t i = 0; i < RS_COUNT(by_name); i++) {
        enum rs_iprof_scope scope = by_name[i];

        if (scope == RS_IPROF_HOSTNAME) {
            rs_put(out, "\"Hostname\":");
            rs_put_json_text(out, table->host);
            rs_put_char(out, ',');
        } else if (scope <= RS_IPROF_THREAD || table->section == RS_IPROF_DEVICE) {
            put_field(out, scope_names[scope], table->place[scope], ",");
        }
    }
}

static void put_json_table(struct rs_output *out, struct rs_iprof_table *table, bool extended)
{
    struct rs_iprof_row sum = sum_rows(table);
    size_t i = 0;

    RS_VEC_SORT(&table->rows, compare_names);
    rs_put_char(out, '{');
    if (extended)
        put_json_place(out, table);
    rs_put(out, "\"data\":{");
    for (; i < table->rows.count && compare_names(&table->rows.items[i], &sum) < 0; i++) {
        put_json_row(out, &table->rows.items[i]);
        rs_put_char(out, ',');
    }
    put_json_row(out, &sum);
    for (; i < table->rows.count; i++) {
        rs_put_char(out, ',');
        put_json_row(out, &table->rows.items[i]);
    }
    rs_put(out, "}}");
}

/* Tables `first` to `end` share a section and a level. There is more than one only with -e. */
static void put_json_level(struct rs_output *out, struct rs_iprof_table *first,
                           const struct rs_iprof_table *end, bool extended)
{
    if (first->section != RS_IPROF_DEVICE)
        rs_put_format(out, "\"%d\":", first->level);
    rs_put(out, extended ? "[" : "");
    for (struct rs_iprof_table *table = first; table < end; table++) {
        rs_put(out, table > first ? "," : "");
        put_json_table(out, table, extended);
    }
    rs_put(out, extended ? "]" : "");
}

static void put_json_section(struct rs_output *out, struct rs_iprof_tally *tally,
                             enum rs_iprof_section section, const char *opening, bool extended)
{
    struct rs_iprof_table *tables = tally->tables.items;
    bool is_open = false;

    /* Backwards, for levels that ascend. */
    for (size_t end = tally->tables.count, first; end > 0; end = first) {
        for (first = end - 1; first > 0 && tables[first - 1].section == tables[first].section &&
                              tables[first - 1].level == tables[first].level;)
            first--;
        if (tables[first].section != section)
            continue;
        rs_put(out, is_open ? "," : opening);
        put_json_level(out, tables + first, tables + end, extended);
        is_open = true;
    }
    if (is_open)
        rs_put(out, section == RS_IPROF_DEVICE ? "," : "},");
}

void rs_iprof_print_json(struct rs_output *out, struct rs_iprof_tally *tally,
                         const struct rs_iprof_options *options)
{
    rs_put_char(out, '{');
    put_json_section(out, tally, RS_IPROF_DEVICE, "\"device\":", options->extended);
    put_json_section(out, tally, RS_IPROF_HOST, "\"host\":{", options->extended);
    put_json_section(out, tally, RS_IPROF_TRAFFIC, "\"traffic\":{", options->extended);
    rs_put(out, "\"units\":{\"size\":\"bytes\",\"time\":\"ns\"}}\n");
}
