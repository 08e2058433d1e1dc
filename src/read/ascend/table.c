/* read/ascend/table.c: the headers of Ascend's CSV files, and the account of their bad rows. */
#include "read/ascend/table.h"

#include <inttypes.h>
#include <stdio.h>

static int find(const struct rs_bytes *fields, size_t count, const char *names)
{
    for (struct rs_bytes rest = rs_bytes_of(names), one; rs_bytes_split(&rest, '|', &one);) {
        char name[64];

        snprintf(name, sizeof name, "%.*s", (int)one.size, one.data);

        int column = rs_csv_find(fields, count, name);
        if (column >= 0)
            return column;
    }
    return -1;
}

static bool has(const struct rs_bytes *fields, size_t count, const char *name)
{
    return rs_csv_find(fields, count, name) >= 0;
}

static bool is_kernels(const struct rs_bytes *fields, size_t count)
{
    return (has(fields, count, "Accelerator Core") && has(fields, count, "Duration(us)")) ||
           (has(fields, count, "Op Name") && has(fields, count, "Task Duration(us)"));
}

static bool is_times(const struct rs_bytes *fields, size_t count)
{
    return has(fields, count, "Communication(Not Overlapped)") && has(fields, count, "Computing");
}

static bool is_cluster_times(const struct rs_bytes *fields, size_t count)
{
    return is_times(fields, count) && has(fields, count, "Index");
}

static bool is_points(const struct rs_bytes *fields, size_t count)
{
    return has(fields, count, "step_num") && has(fields, count, "start_point") &&
           has(fields, count, "end_point");
}

static bool is_stage_times(const struct rs_bytes *fields, size_t count)
{
    return has(fields, count, "computation_time") && has(fields, count, "communication_alone_time");
}

static bool is_memory_uses(const struct rs_bytes *fields, size_t count)
{
    return has(fields, count, "Component") && has(fields, count, "Total Allocated(MB)");
}

static bool is_blocks(const struct rs_bytes *fields, size_t count)
{
    return has(fields, count, "Size(KB)") && has(fields, count, "Allocation Time(us)") &&
           has(fields, count, "Release Time(us)");
}

static bool is_statistic(const struct rs_bytes *fields, size_t count)
{
    return (has(fields, count, "OP Type") && has(fields, count, "Core Type")) ||
           (has(fields, count, "API Name") && has(fields, count, "Variance"));
}

static const struct {
    enum rs_ascend_kind kind;
    rs_csv_is_header *is_header;
} tables[] = {
    {RS_ASCEND_KERNELS, is_kernels},         {RS_ASCEND_CLUSTER_STEP_TIMES, is_cluster_times},
    {RS_ASCEND_STEP_TIMES, is_times},        {RS_ASCEND_STEP_POINTS, is_points},
    {RS_ASCEND_STAGE_TIMES, is_stage_times}, {RS_ASCEND_DIGEST, is_statistic},
    {RS_ASCEND_MEMORY_USES, is_memory_uses}, {RS_ASCEND_BLOCKS, is_blocks},
};

static bool is_any(const struct rs_bytes *fields, size_t count)
{
    for (size_t i = 0; i < RS_COUNT(tables); i++)
        if (tables[i].is_header(fields, count))
            return true;
    return false;
}

enum rs_ascend_kind rs_ascend_table_kind(struct rs_bytes head)
{
    struct rs_bytes line, ignored;
    char separator;

    if (rs_csv_find_header(head, is_any, &separator, &line))
        for (size_t i = 0; i < RS_COUNT(tables); i++)
            if (rs_csv_find_header(line, tables[i].is_header, &separator, &ignored))
                return tables[i].kind;
    return RS_ASCEND_KINDS;
}

static size_t filled_width(const struct rs_csv *csv)
{
    size_t width = csv->fields.count;

    while (width > 0 && csv->fields.items[width - 1].size == 0)
        width--;
    return width;
}

bool rs_ascend_table_open(struct rs_ascend_table *table, const struct rs_ascend_reading *reading,
                          struct rs_error *error)
{
    *table = (struct rs_ascend_table){0};
    rs_csv_open(&table->csv, &reading->input->file, is_any, error);
    table->width = filled_width(&table->csv);
    return table->csv.status == RS_OK;
}

int rs_ascend_table_column(const struct rs_ascend_table *table, const char *names)
{
    return find(table->csv.fields.items, table->csv.fields.count, names);
}

/* True for the first, whose fault the caller then describes. */
static bool count_rejected(struct rs_ascend_table *table)
{
    bool has_digit = false;

    for (size_t i = 0; i < table->csv.fields.count; i++)
        for (size_t j = 0; j < table->csv.fields.items[i].size; j++)
            has_digit |= rs_is_digit(table->csv.fields.items[i].data[j]);
    table->remarks += !has_digit;
    return table->rejected++ == 0;
}

bool rs_ascend_table_next(struct rs_ascend_table *table)
{
    struct rs_csv *csv = &table->csv;

    while (rs_csv_next(csv)) {
        bool is_short = csv->fields.count < table->width;

        if (!csv->is_cut && !is_short && filled_width(csv) <= table->width) {
            table->taken++;
            return true;
        }
        if (!count_rejected(table))
            continue;
        if (csv->is_cut || (is_short && csv->is_unended))
            snprintf(table->first_fault, sizeof table->first_fault,
                     "the file is cut off in line %" PRId64, csv->line);
        else
            snprintf(table->first_fault, sizeof table->first_fault,
                     "line %" PRId64 " has %zu fields and the header %zu", csv->line,
                     csv->fields.count, table->width);
    }
    return false;
}

void rs_ascend_table_reject(struct rs_ascend_table *table, int column, const char *what)
{
    enum {
        SHOWN_MAX = 40
    };
    struct rs_bytes field = rs_csv_field(&table->csv, column);
    size_t shown = rs_utf8_fit(field, SHOWN_MAX);

    table->taken--;
    if (count_rejected(table))
        snprintf(table->first_fault, sizeof table->first_fault,
                 "line %" PRId64 " has '%.*s' in place of %s", table->csv.line, (int)shown,
                 field.data, what);
}

enum rs_status rs_ascend_table_close(struct rs_ascend_table *table,
                                     const struct rs_ascend_reading *reading)
{
    enum rs_status status = table->csv.status;
    const char *damage = status == RS_OK ? rs_stream_damage(table->csv.window.stream) : NULL;

    if (status == RS_OK && table->taken == 0)
        status = rs_fail(table->csv.error, RS_BAD_INPUT, "no row can be read: %s",
                         table->rejected ? table->first_fault : "there is only the header");
    else if (status == RS_OK && table->rejected > 0)
        rs_messages_add(reading->sink->warnings, reading->input->file.path,
                        "left out %" PRId64 " row%s: %s", table->rejected,
                        rs_plural((uint64_t)table->rejected), table->first_fault);
    if (status == RS_OK && damage)
        rs_messages_add(reading->sink->warnings, reading->input->file.path, "%s", damage);
    rs_csv_close(&table->csv);
    return status;
}
