/* read/nvidia/nsys_stats_rows.c: knows each report by its headings, and takes its rows.
 *
 * A heading carries its unit, as in `Duration (ns)`. A file holds one report, or several with
 * nsys's messages between them. */
#include "read/nvidia/nsys_stats.h"

#include <stdio.h>

/* clang-format off */
enum column {
    START, DURATION, CALL_START, CALL_DURATION, TOTAL, LEAST, MOST, /* times */
    BYTES,
    CORRELATION, GRID_X, GRID_Y, GRID_Z, STREAM, PID, TID, COUNT, /* whole numbers */
    DEVICE, FROM, TO, NAME, CALL_NAME, CATEGORY, DEPTH,
    COLUMNS
};
/* clang-format on */

static const char *const headings[COLUMNS] = {
    [START] = "Start|Kernel Start",
    [DURATION] = "Duration|Kernel Dur",
    [CALL_START] = "API Start",
    [CALL_DURATION] = "API Dur",
    [TOTAL] = "Total Time",
    [LEAST] = "Min|Minimum",
    [MOST] = "Max|Maximum",
    [BYTES] = "Bytes|Total",
    [CORRELATION] = "CorrId",
    [GRID_X] = "GrdX",
    [GRID_Y] = "GrdY",
    [GRID_Z] = "GrdZ",
    [STREAM] = "Strm",
    [PID] = "Pid",
    [TID] = "Tid",
    [COUNT] = "Instances|Num Calls|Count|Operations",
    [DEVICE] = "Device|DevId",
    [FROM] = "SrcMemKd",
    [TO] = "DstMemKd",
    [NAME] = "Name|Operation|Range|Kernel Name",
    [CALL_NAME] = "API Function",
    [CATEGORY] = "Category",
    [DEPTH] = "Lvl",
};

struct layout {
    enum rs_nsys_report report;
    size_t count;
    int position[COLUMNS]; /* -1 if absent */
    int shift[BYTES];      /* of a time: decimal places to nanoseconds */
    int64_t unit_bytes;
};

static struct rs_bytes stem_of(struct rs_bytes heading)
{
    struct rs_bytes stem = heading;

    rs_bytes_split(&heading, '(', &stem);
    return rs_bytes_trim(stem);
}

static int find(const struct rs_bytes *fields, size_t count, const char *choices)
{
    for (struct rs_bytes rest = rs_bytes_of(choices), one; rs_bytes_split(&rest, '|', &one);)
        for (size_t i = 0; i < count; i++)
            if (stem_of(fields[i]).size == one.size &&
                strncasecmp(stem_of(fields[i]).data, one.data, one.size) == 0)
                return (int)i;
    return -1;
}

static int shift_of(struct rs_bytes unit)
{
    int letter = unit.size > 0 ? unit.data[0] | 0x20 : 'n';

    return letter == 'n' ? 0 : letter == 's' ? 9 : letter == 'm' ? 6 : 3; /* us, or with a mu */
}

static int64_t bytes_of(struct rs_bytes unit)
{
    static const char letters[] = {'K', 'M', 'G'};
    const char *prefixes = letters,
               *prefix =
                   unit.size > 0 ? memchr(letters, unit.data[0] & ~0x20, sizeof letters) : NULL;
    int64_t bytes = 1;

    for (; prefix && prefixes <= prefix; prefixes++)
        bytes *= unit.size > 1 && (unit.data[1] | 0x20) == 'i' ? 1024 : 1000;
    return bytes;
}

static enum rs_nsys_report report_of(const int *at, const struct rs_bytes *fields, size_t count)
{
    if (at[NAME] < 0)
        return RS_NSYS_NO_REPORT;
    if (at[START] >= 0 && at[DURATION] >= 0)
        return at[STREAM] >= 0 && at[DEVICE] >= 0     ? RS_NSYS_GPU_TRACE
               : at[CALL_START] >= 0 && at[PID] >= 0  ? RS_NSYS_LAUNCH_TRACE
               : at[CORRELATION] >= 0 && at[PID] >= 0 ? RS_NSYS_API_TRACE
               : at[DEPTH] >= 0 && at[PID] >= 0       ? RS_NSYS_RANGE_TRACE
                                                      : RS_NSYS_NO_REPORT;
    if (at[COUNT] < 0 || at[LEAST] < 0 || find(fields, count, "Source") >= 0)
        return RS_NSYS_NO_REPORT;
    if (find(fields, count, "Operation") >= 0 && at[TOTAL] < 0)
        return at[BYTES] >= 0 ? RS_NSYS_COPY_SIZES : RS_NSYS_NO_REPORT;
    if (at[TOTAL] < 0 || find(fields, count, "Time") < 0)
        return RS_NSYS_NO_REPORT;
    return at[CATEGORY] >= 0                       ? RS_NSYS_MIXED_SUMS
           : find(fields, count, "Operation") >= 0 ? RS_NSYS_COPY_SUMS
           : find(fields, count, "Range") >= 0     ? RS_NSYS_RANGE_SUMS
           : find(fields, count, "Instances") >= 0 ? RS_NSYS_KERNEL_SUMS
           : find(fields, count, "Num Calls") >= 0 ? RS_NSYS_CALL_SUMS
                                                   : RS_NSYS_NO_REPORT;
}

static struct layout layout_of(const struct rs_bytes *fields, size_t count)
{
    enum {
        HEADINGS_MAX = 64
    };
    struct layout layout = {RS_NSYS_NO_REPORT, count};

    if (count < 3 || count > HEADINGS_MAX || find(fields, count, headings[NAME]) < 0)
        return layout;
    for (int column = 0; column < COLUMNS; column++) {
        int at = layout.position[column] = find(fields, count, headings[column]);
        struct rs_bytes unit = at < 0 ? rs_bytes_of("") : rs_bytes_after(fields[at], "(");

        if (column < BYTES)
            layout.shift[column] = shift_of(unit);
        else if (column == BYTES)
            layout.unit_bytes = bytes_of(unit);
    }
    layout.report = report_of(layout.position, fields, count);
    return layout;
}

bool rs_nsys_is_header(const struct rs_bytes *fields, size_t count)
{
    return layout_of(fields, count).report != RS_NSYS_NO_REPORT;
}

struct table {
    struct rs_nsys_stats *stats;
    struct rs_csv csv;
    struct layout layout;
};

static struct rs_bytes field(const struct table *table, enum column column)
{
    return rs_csv_field(&table->csv, table->layout.position[column]);
}

static int64_t time_in(const struct table *table, enum column column)
{
    return rs_csv_decimal(&table->csv, table->layout.position[column], table->layout.shift[column]);
}

static int64_t whole_in(const struct table *table, enum column column)
{
    return rs_whole_field(&table->csv, table->layout.position[column], INT64_MAX);
}

/* A size too small for its unit's three decimals is printed as 0.000. */
static int64_t bytes_in(const struct table *table)
{
    int64_t thousandths = rs_multiply(rs_csv_decimal(&table->csv, table->layout.position[BYTES], 3),
                                      table->layout.unit_bytes);

    return thousandths > 0 ? thousandths / 1000 : RS_UNKNOWN;
}

/* `NVIDIA H100 (3)`, or the number alone. */
static int32_t device_in(const struct table *table)
{
    struct rs_bytes text = field(table, DEVICE);
    const char *open = memrchr(text.data, '(', text.size);
    struct rs_bytes rest = open ? rs_bytes_between(open + 1, rs_bytes_end(text)) : text;
    int32_t device = rs_cuda_device(rs_take_int(&rest));

    if (open && device != RS_NONE && !rs_tuples_find(&table->stats->device_names, RS_TUPLE(device)))
        *rs_tuples_at(&table->stats->device_names, RS_TUPLE(device)) = rs_strings_intern(
            &table->stats->strings, rs_bytes_trim(rs_bytes_between(text.data, open)));
    return device;
}

/* Copies are named as in an export: `[CUDA memcpy Host-to-Device]` is `[CUDA memcpy HtoD]`. */
static uint32_t copy_name(struct rs_strings *strings, struct rs_bytes name)
{
    const char *space = memrchr(name.data, ' ', name.size);
    struct rs_bytes target = rs_bytes_after(name, "-to-");
    char text[64];

    if (!space || target.size == 0)
        return rs_strings_intern(strings, name);
    snprintf(text, sizeof text, "[%s %cto%c]",
             rs_bytes_contains(name, "Unified") ? "Unified Memory Memcpy" : "CUDA memcpy", space[1],
             target.data[0]);
    return rs_strings_intern(strings, rs_bytes_of(text));
}

static enum rs_kind kind_of(const struct table *table, struct rs_bytes name)
{
    enum rs_nsys_report report = table->layout.report;

    if (report == RS_NSYS_RANGE_TRACE || report == RS_NSYS_RANGE_SUMS)
        return RS_KIND_ANNOTATION;
    if (report == RS_NSYS_API_TRACE || report == RS_NSYS_CALL_SUMS ||
        rs_bytes_is(field(table, CATEGORY), "CUDA_API"))
        return RS_KIND_API;
    if (!rs_bytes_starts(name, "[CUDA "))
        return RS_KIND_KERNEL;
    return rs_bytes_contains(name, "emset") ? RS_KIND_MEMSET : RS_KIND_COPY;
}

static uint32_t name_of(struct rs_strings *strings, enum rs_kind kind, struct rs_bytes name)
{
    /* A range has its domain and a colon before it, even where that is the nameless one. */
    if (kind == RS_KIND_ANNOTATION &&
        (rs_bytes_starts(name, ":") || rs_bytes_starts(name, "NCCL:")))
        name = rs_bytes_after(name, ":");
    return kind == RS_KIND_COPY
               ? copy_name(strings, name)
               : rs_strings_intern(strings, kind == RS_KIND_ANNOTATION ? rs_cuda_range_name(name)
                                            : kind == RS_KIND_API      ? rs_cuda_call_name(name)
                                                                       : name);
}

static const char *take_sums(const struct table *table, struct rs_nsys_row *row)
{
    row->calls = whole_in(table, COUNT);
    if (row->report == RS_NSYS_COPY_SIZES)
        return NULL;
    row->activity.dur_ns = time_in(table, TOTAL);
    row->min_ns = time_in(table, LEAST);
    row->max_ns = time_in(table, MOST);
    return row->calls > 0 && row->activity.dur_ns >= 0
               ? NULL
               : "its count or Total Time is no plain number";
}

static const char *take_event(struct table *table, struct rs_nsys_row *row)
{
    struct rs_cuda_activity *activity = &row->activity;
    bool is_work = rs_kind_is_device_work(activity->kind);

    activity->start_ns = time_in(table, START);
    activity->dur_ns = time_in(table, DURATION);
    activity->lane = whole_in(table, is_work ? STREAM : TID);
    activity->correlation = whole_in(table, CORRELATION);
    if (!rs_time_is_possible(activity->start_ns, activity->dur_ns))
        return "its Start or Duration is no plain number";
    if (is_work && (activity->device = device_in(table)) == RS_NONE)
        return "its Device does not end in a number in parentheses";
    row->blocks = rs_multiply(rs_multiply(whole_in(table, GRID_X), whole_in(table, GRID_Y)),
                              whole_in(table, GRID_Z));
    if (rs_bytes_is(field(table, FROM), "Pageable") || rs_bytes_is(field(table, TO), "Pageable"))
        row->paging = RS_PAGING_PAGEABLE;
    else if (field(table, FROM).size > 0 && field(table, TO).size > 0)
        row->paging = RS_PAGING_NONE;
    return NULL;
}

/* The launches have no ids, but their starts tell them apart. */
static void take_launch(struct table *table, struct rs_nsys_row *kernel)
{
    struct rs_nsys_row call = *kernel;

    call.activity = (struct rs_cuda_activity){
        RS_KIND_API,
        name_of(&table->stats->strings, RS_KIND_API, field(table, CALL_NAME)),
        time_in(table, CALL_START),
        time_in(table, CALL_DURATION),
        RS_NONE,
        whole_in(table, TID),
        .bytes = RS_UNKNOWN};
    if (!rs_time_is_possible(call.activity.start_ns, call.activity.dur_ns))
        return;
    kernel->activity.correlation = call.activity.correlation = call.activity.start_ns;

    /* A graph's launch stands beside each of its kernels. */
    const struct rs_nsys_stats *stats = table->stats;
    int64_t *seen =
        rs_tuples_at(&table->stats->launches,
                     RS_TUPLE(stats->tables, call.pid, call.activity.lane, call.activity.start_ns));
    if (++*seen == 1)
        RS_PUSH(&table->stats->rows, call);
}

/* NULL, or what is wrong with the row. */
static const char *take_row(struct table *table)
{
    struct rs_bytes name = field(table, NAME);
    enum rs_kind kind = kind_of(table, name);
    struct rs_nsys_row row = {table->layout.report,
                              table->stats->tables,
                              {kind, .device = RS_NONE, .bytes = bytes_in(table)},
                              whole_in(table, PID),
                              .paging = RS_PAGING_UNKNOWN};

    if (name.size == 0 && kind != RS_KIND_ANNOTATION)
        return "it has no name";
    if (field(table, BYTES).size > 0 &&
        rs_csv_decimal(&table->csv, table->layout.position[BYTES], 3) < 0)
        return "its size is no plain number";
    /* The sums of the system's calls, and of other APIs, have the same headings as CUDA's. */
    if (row.report == RS_NSYS_CALL_SUMS && !rs_bytes_starts(name, "cu"))
        return NULL;
    row.activity.name = name_of(&table->stats->strings, kind, name);

    const char *fault =
        row.report < RS_NSYS_KERNEL_SUMS ? take_event(table, &row) : take_sums(table, &row);
    if (!fault && row.report == RS_NSYS_LAUNCH_TRACE)
        take_launch(table, &row);
    if (!fault)
        RS_PUSH(&table->stats->rows, row);
    return fault;
}

enum rs_status rs_nsys_read_reports(void *context, const struct rs_file *file,
                                    struct rs_error *error)
{
    struct table table = {context, .layout = {RS_NSYS_NO_REPORT}};
    struct rs_csv *csv = &table.csv;
    struct rs_faults faults = {0};
    size_t earlier_rows = table.stats->rows.count;

    rs_csv_open_lines(csv, file, rs_nsys_is_header, error);
    while (rs_csv_next(csv)) {
        struct rs_bytes first = csv->fields.items[0];
        bool is_data = first.size > 0 && rs_is_digit(first.data[0]);
        const char *fault = NULL;

        /* nsys announces each report, also those that we do not read. */
        if (!is_data && (rs_bytes_starts(first, "Processing [") ||
                         rs_nsys_is_header(csv->fields.items, csv->fields.count))) {
            table.layout = layout_of(csv->fields.items, csv->fields.count);
            table.stats->tables++;
        } else if (table.layout.report == RS_NSYS_NO_REPORT || rs_csv_is_total(csv) ||
                   (!is_data && csv->fields.count < table.layout.count)) {
            continue;
        } else if (csv->is_cut || csv->fields.count < table.layout.count) {
            fault = "it has fewer fields than its report has headings";
        } else {
            fault = take_row(&table);
        }
        if (fault)
            rs_faults_add(&faults, csv->line, csv->is_unended, fault);
    }

    enum rs_status status = csv->status;
    if (status == RS_OK)
        status = rs_faults_report(&faults, (int64_t)(table.stats->rows.count - earlier_rows),
                                  csv->window.stream, file->path, table.stats->sink, error);
    table.stats->is_cut |= faults.cut_line > 0;
    rs_csv_close(csv);
    return status;
}
