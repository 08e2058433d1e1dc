/* read/rocm/csv.c: the CSV files of rocprof v1, v2 and v3 and of rocprof-compute. */
#include "base/csv.h"
#include "read/rocm/formats.h"

#include <inttypes.h>

struct table {
    struct rs_csv csv;
    struct rs_rocm_rows rows;
    size_t columns;
    uint64_t first_heading; /* hashed, to see the header again in files that were joined */
};

static bool is_header(const struct rs_bytes *fields, size_t count)
{
    /* Every file of a folder is probed, and few lines can be a header. */
    for (size_t i = 0; i < count; i++)
        if (fields[i].size > 0 && rs_is_digit(fields[i].data[0]))
            return false;
    return rs_rocm_layout_of(fields, count).format != RS_ROCM_NO_FORMAT;
}

static uint64_t hash_of(struct rs_bytes text)
{
    return rs_hash_bytes(text.data, text.size);
}

/* A hash of the counters' names, in any order; for a long file, those of its first dispatch. */
static uint64_t hash_counters(struct rs_csv *csv, const struct rs_rocm_layout *layout)
{
    uint64_t hash = 0, first = 0;

    for (size_t i = 0; layout->format == RS_ROCM_WIDE_COUNTERS && i < csv->fields.count; i++)
        hash += rs_rocm_is_counter(csv->fields.items, i) ? hash_of(csv->fields.items[i]) : 0;
    while (layout->format == RS_ROCM_LONG_COUNTERS && rs_csv_next(csv)) {
        uint64_t dispatch = hash_of(rs_csv_field(csv, layout->position[RS_ROCM_DISPATCH]));

        if (hash && dispatch != first)
            break;
        first = dispatch;
        hash += hash_of(rs_csv_field(csv, layout->position[RS_ROCM_COUNTER_NAME]));
    }
    return hash;
}

int rs_rocm_csv_variant(const struct rs_head *head)
{
    struct rs_bytes line;
    struct rs_error ignored;
    struct rs_csv csv;
    char separator;
    int variant = RS_ROCM_NO_FORMAT;

    if (!head->file || !rs_csv_find_header(head->bytes, is_header, &separator, &line))
        return variant;
    if (rs_csv_open(&csv, head->file, is_header, &ignored) == RS_OK) {
        struct rs_rocm_layout layout = rs_rocm_layout_of(csv.fields.items, csv.fields.count);
        uint64_t hash = hash_counters(&csv, &layout);
        uint64_t limit = (uint64_t)INT32_MAX >> RS_ROCM_FORMAT_BITS;

        variant = (int)((hash ? hash % limit + 1 : 0) << RS_ROCM_FORMAT_BITS | layout.format);
    }
    rs_csv_close(&csv);
    return variant;
}

static size_t count_filled(const struct rs_csv *csv)
{
    size_t count = csv->fields.count;

    while (count > 0 && csv->fields.items[count - 1].size == 0)
        count--;
    return count;
}

/* For a time, rocprofv2 named the columns sig and obj but wrote no values for them. */
static void mend_short_row(struct table *table)
{
    struct rs_csv *csv = &table->csv;
    size_t signal = (size_t)table->rows.layout.position[RS_ROCM_SIGNAL];

    if (signal > table->columns - 2 || count_filled(csv) != table->columns - 2 ||
        rs_bytes_starts(rs_csv_field(csv, (int)signal), "0x") || !RS_RESERVE(&csv->fields, 2))
        return;

    struct rs_bytes *gap = csv->fields.items + signal;
    memmove(gap + 2, gap, (table->columns - 2 - signal) * sizeof *gap);
    gap[0] = gap[1] = rs_bytes_of("");
    csv->fields.count = table->columns;
}

static void start_rows(struct table *table)
{
    table->columns = count_filled(&table->csv);
    table->first_heading = hash_of(rs_csv_field(&table->csv, 0));
    rs_rocm_rows_start(&table->rows, table->csv.fields.items, table->columns);
}

static void take_row(struct table *table)
{
    struct rs_rocm_process *process = table->rows.process;
    struct rs_csv *csv = &table->csv;
    enum rs_rocm_format format = table->rows.layout.format;

    process->place = csv->line;
    if (hash_of(csv->fields.items[0]) == table->first_heading &&
        is_header(csv->fields.items, csv->fields.count)) {
        start_rows(table);
        return;
    }
    if (rs_csv_is_total(csv)) {
        rs_rocm_fault(process, &process->skipped, "it is a spreadsheet's total");
        return;
    }
    mend_short_row(table);
    if (csv->is_cut || (csv->is_unended && csv->fields.count < table->columns)) {
        process->part->is_cut = true;
        rs_rocm_fault(process, &process->skipped, "the file is cut off");
        return;
    }
    /* The lists of devices have free text, in which some releases left commas unquoted. */
    if (format > RS_ROCM_AGENTS &&
        (csv->fields.count < table->columns || count_filled(csv) > table->columns)) {
        rs_rocm_fault(process, &process->skipped, "it has %zu fields where the header has %zu",
                      csv->fields.count, table->columns);
        return;
    }
    if (csv->is_unended && format > RS_ROCM_AGENTS && format != RS_ROCM_STATS)
        rs_messages_add(process->sink->warnings, process->path,
                        "line %" PRId64 " has no line end, so its last number may be cut off",
                        csv->line);
    rs_rocm_rows_take(&table->rows, csv->fields.items, csv->fields.count);
}

static void read_rows(struct table *table)
{
    start_rows(table);
    while (!table->rows.process->part->failed) {
        if (table->rows.layout.format == RS_ROCM_LONG_COUNTERS && !table->rows.are_single)
            rs_rocm_take_plain_rows(&table->csv, &table->rows, table->columns);
        if (!rs_csv_next(&table->csv))
            break;
        take_row(table);
    }
}

enum rs_status rs_rocm_read_csv(struct rs_rocm_process *process, const struct rs_file *file,
                                struct rs_error *error)
{
    struct table table = {.rows = {process}};

    rs_rocm_next_view(process, file->path, "line");
    if (rs_csv_open(&table.csv, file, is_header, error) == RS_OK) {
        table.rows.separator = table.csv.separator;
        table.rows.is_padded = true;
        table.rows.fact = rs_rocm_stats_fact(file->path);
        read_rows(&table);
        if (rs_stream_damage(table.csv.window.stream))
            rs_messages_add(process->sink->warnings, file->path, "%s",
                            rs_stream_damage(table.csv.window.stream));
    }

    enum rs_status status = table.csv.status;
    rs_rocm_rows_end(&table.rows);
    rs_csv_close(&table.csv);
    return status;
}
