/* read/ascend/kernels.c: kernel_details.csv and op_summary: a row for each kernel or collective. */
#include "read/ascend/table.h"

struct columns {
    int name, core, start, duration, step, device, stream, model;
    int op_type, shapes, types, formats, output, output_types;
};

static struct columns find_columns(const struct rs_ascend_table *table)
{
    return (struct columns){
        .name = rs_ascend_table_column(table, "Name|Op Name"),
        .core = rs_ascend_table_column(table, "Accelerator Core|Task Type"),
        .start = rs_ascend_table_column(table, "Start Time(us)|Task Start Time(us)"),
        .duration = rs_ascend_table_column(table, "Duration(us)|Task Duration(us)"),
        .step = rs_ascend_table_column(table, "Step Id"),
        .device = rs_ascend_table_column(table, "Device_id|Device id"),
        .stream = rs_ascend_table_column(table, "Stream ID"),
        .model = rs_ascend_table_column(table, "Model ID"),
        .op_type = rs_ascend_table_column(table, "Type|OP Type"),
        .shapes = rs_ascend_table_column(table, "Input Shapes"),
        .types = rs_ascend_table_column(table, "Input Data Types"),
        .formats = rs_ascend_table_column(table, "Input Formats"),
        .output = rs_ascend_table_column(table, "Output Shapes"),
        .output_types = rs_ascend_table_column(table, "Output Data Types"),
    };
}

static void take_tensors(struct rs_ascend_part *part, const struct rs_csv *csv,
                         const struct columns *columns, uint32_t event)
{
    if (part->rank->events.shapes)
        rs_ascend_set_tensors(
            part, event,
            &(struct rs_ascend_tensors){
                rs_csv_field(csv, columns->op_type), rs_csv_field(csv, columns->shapes),
                rs_csv_field(csv, columns->types), rs_csv_field(csv, columns->formats),
                rs_csv_field(csv, columns->output), rs_csv_field(csv, columns->output_types)});
}

/* The trace gave the kernels. A row is the one with its name and start, which the two files may
 * round differently. */
static void add_shapes(struct rs_ascend_part *part, struct rs_ascend_table *table,
                       const struct columns *columns)
{
    enum {
        ROUNDING_NS = 500
    };
    struct rs_rank *rank = part->rank;
    rs_keys kernels = {0};

    for (uint32_t i = 0; i < rank->events.count; i++)
        if (rank->events.kind[i] == RS_KIND_KERNEL)
            RS_PUSH(&kernels, (struct rs_key){rank->events.name[i], rank->events.start_ns[i], i});
    rs_keys_sort(&kernels);
    while (rs_ascend_table_next(table)) {
        int64_t start_ns = rs_csv_decimal(&table->csv, columns->start, 3);
        const struct rs_key *kernel = rs_keys_last_up_to(
            &kernels, rs_rank_intern(rank, rs_csv_field(&table->csv, columns->name)),
            rs_add(start_ns, ROUNDING_NS));

        if (kernel && start_ns != RS_UNKNOWN && kernel->minor + ROUNDING_NS >= start_ns &&
            !rank->events.shapes[kernel->item])
            take_tensors(part, &table->csv, columns, kernel->item);
    }
    rank->failed |= kernels.failed;
    RS_VEC_FREE(&kernels);
}

static void take_row(struct rs_ascend_part *part, const struct rs_csv *csv,
                     const struct columns *columns, struct rs_event event)
{
    struct rs_bytes name = rs_csv_field(csv, columns->name),
                    core = rs_csv_field(csv, columns->core);
    int32_t device = rs_ascend_small(rs_csv_decimal(csv, columns->device, 0));
    uint32_t added;

    part->device = device == RS_NONE ? part->device : device;
    if (rs_bytes_is_nocase(core, "HCCL") || rs_bytes_is_nocase(core, "COMMUNICATION")) {
        const struct rs_ascend_call *call =
            rs_ascend_add_call(part, rs_ascend_parse_call(name), event.start_ns, event.dur_ns);

        added = call ? call->event : RS_NO_EVENT;
    } else {
        event.kind = rs_ascend_task_kind(name, core);
        event.name = rs_rank_intern(part->rank, name);
        event.track =
            rs_ascend_track(part, part->device, "Stream", rs_csv_decimal(csv, columns->stream, 0));
        added = rs_ascend_add_event(part, event);
        take_tensors(part, csv, columns, added);
    }
    rs_ascend_set_step(part, added, rs_ascend_small(rs_csv_decimal(csv, columns->step, 0)),
                       event.start_ns, event.dur_ns);
    rs_ascend_set_model(part, added, rs_csv_decimal(csv, columns->model, 0));
}

/* A spreadsheet keeps 15 digits at best, and a start has 19. Then all fall on a grid of 10 us,
 * which would make up overlaps and gaps. */
static bool is_on_grid(struct rs_bytes text, int64_t start_ns)
{
    const int64_t year_2001_ns = 1000000000000000000;

    return start_ns >= year_2001_ns && start_ns % 10000 == 0 && !rs_bytes_ends(text, ".000");
}

enum rs_status rs_ascend_read_kernels(struct rs_ascend_reading *reading, struct rs_error *error)
{
    struct rs_ascend_table table;
    struct rs_csv *csv = &table.csv;
    bool are_all_on_grid = true;

    if (!rs_ascend_table_open(&table, reading, error))
        return rs_ascend_table_close(&table, reading);

    struct columns columns = find_columns(&table);
    if (columns.name < 0 || columns.start < 0)
        csv->status = rs_fail(error, RS_BAD_INPUT, "the header has no column %s",
                              columns.name < 0 ? "Name" : "Start Time(us)");
    if (reading->facts == RS_ASCEND_HAS_SHAPES) {
        add_shapes(reading->parts.items[0], &table, &columns);
        return rs_ascend_table_close(&table, reading);
    }
    while (rs_ascend_table_next(&table)) {
        struct rs_event event = {rs_csv_decimal(csv, columns.start, 3),
                                 rs_csv_decimal(csv, columns.duration, 3)};

        if (!rs_time_is_possible(event.start_ns, 0)) {
            rs_ascend_table_reject(&table, columns.start, "a start in microseconds");
        } else if (!rs_time_is_possible(event.start_ns, event.dur_ns)) {
            rs_ascend_table_reject(&table, columns.duration, "a plain number of microseconds");
        } else {
            are_all_on_grid &= is_on_grid(rs_csv_field(csv, columns.start), event.start_ns);
            take_row(reading->parts.items[0], csv, &columns, event);
        }
    }
    if (csv->status == RS_OK && are_all_on_grid && table.taken > 1)
        csv->status = rs_fail(error, RS_BAD_INPUT,
                              "its start times have lost their last digits, as when a spreadsheet "
                              "saves the file; use the original");
    return rs_ascend_table_close(&table, reading);
}
