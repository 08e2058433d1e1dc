/* read/ascend/memory.c: memory_record.csv and operator_memory.csv: the allocator's totals after
 * each change, and its blocks. The vendor's KB has 1,024 bytes, and its MB 1,024 of those. */
#include "read/memory.h"

#include "read/ascend/table.h"

#include <math.h>

static int64_t bytes_in(const struct rs_csv *csv, int column, double unit_bytes)
{
    int64_t billionths = rs_csv_decimal(csv, column, 9);

    return billionths < 0 ? RS_UNKNOWN : llround((double)billionths / 1e9 * unit_bytes);
}

static int64_t time_in(const struct rs_csv *csv, int column)
{
    int64_t time_ns = rs_csv_decimal(csv, column, 3);

    return time_ns > 0 && rs_time_is_possible(time_ns, 0) ? time_ns : RS_UNKNOWN;
}

/* As in `NPU:3`. */
static int32_t device_in(const struct rs_ascend_part *part, const struct rs_csv *csv, int column)
{
    struct rs_bytes text = rs_csv_field(csv, column);
    int32_t device = rs_ascend_small(rs_parse_int(rs_bytes_after(text, ":")));

    if (rs_bytes_is_nocase(text, "CPU"))
        return RS_HOST_MEMORY;
    return device == RS_NONE ? part->device : device;
}

/* There is a series for the process, one for each of two allocators, and one for their sum. */
enum rs_status rs_ascend_read_memory_uses(struct rs_ascend_reading *reading, struct rs_error *error)
{
    struct rs_ascend_part *part = reading->parts.items[0];
    struct rs_ascend_table table;
    struct rs_csv *csv = &table.csv;
    RS_VEC(struct rs_memory_use) of_framework = {0};
    bool has_sums = false;

    if (!rs_ascend_table_open(&table, reading, error))
        return rs_ascend_table_close(&table, reading);

    int component = rs_ascend_table_column(&table, "Component"),
        time = rs_ascend_table_column(&table, "Timestamp(us)"),
        allocated = rs_ascend_table_column(&table, "Total Allocated(MB)"),
        reserved = rs_ascend_table_column(&table, "Total Reserved(MB)"),
        device = rs_ascend_table_column(&table, "Device Type");
    while (rs_ascend_table_next(&table)) {
        struct rs_bytes series = rs_csv_field(csv, component);
        struct rs_memory_use use = {device_in(part, csv, device), time_in(csv, time),
                                    bytes_in(csv, allocated, 1 << 20),
                                    bytes_in(csv, reserved, 1 << 20), RS_UNKNOWN};

        if (use.time_ns == RS_UNKNOWN) {
            rs_ascend_table_reject(&table, time, "a time in microseconds");
        } else if (rs_bytes_is_nocase(series, "APP")) {
            rs_memory_add_use(part->rank,
                              (struct rs_memory_use){use.device, use.time_ns, RS_UNKNOWN,
                                                     RS_UNKNOWN, use.reserved_bytes});
        } else if (use.allocated_bytes == RS_UNKNOWN) {
            rs_ascend_table_reject(&table, allocated, "a number of megabytes");
        } else if (rs_bytes_contains(series, "+")) {
            has_sums = true;
            rs_memory_add_use(part->rank, use);
        } else if (rs_bytes_is_nocase(series, "PTA") || rs_bytes_is_nocase(series, "MindSpore")) {
            RS_PUSH(&of_framework, use);
        } else if (!rs_bytes_is_nocase(series, "GE") && !rs_bytes_is_nocase(series, "WORKSPACE")) {
            rs_ascend_table_reject(&table, component, "a known component, such as PTA");
        }
    }
    for (size_t i = 0; !has_sums && i < of_framework.count; i++)
        rs_memory_add_use(part->rank, of_framework.items[i]);
    part->rank->failed |= of_framework.failed;
    RS_VEC_FREE(&of_framework);
    return rs_ascend_table_close(&table, reading);
}

enum rs_status rs_ascend_read_blocks(struct rs_ascend_reading *reading, struct rs_error *error)
{
    struct rs_ascend_part *part = reading->parts.items[0];
    struct rs_ascend_table table;
    struct rs_csv *csv = &table.csv;

    if (!rs_ascend_table_open(&table, reading, error))
        return rs_ascend_table_close(&table, reading);

    int name = rs_ascend_table_column(&table, "Name"),
        size = rs_ascend_table_column(&table, "Size(KB)"),
        start = rs_ascend_table_column(&table, "Allocation Time(us)"),
        end = rs_ascend_table_column(&table, "Release Time(us)"),
        device = rs_ascend_table_column(&table, "Device Type");
    while (rs_ascend_table_next(&table)) {
        struct rs_allocation block = {time_in(csv, start),
                                      time_in(csv, end),
                                      bytes_in(csv, size, 1 << 10),
                                      device_in(part, csv, device),
                                      RS_NO_TRACK,
                                      rs_rank_intern(part->rank, rs_csv_field(csv, name))};

        /* A block from before the capture has only its release, and may have a negative size. */
        if (block.start_ns != RS_UNKNOWN && block.bytes == RS_UNKNOWN)
            rs_ascend_table_reject(&table, size, "a number of kilobytes");
        else if (block.start_ns != RS_UNKNOWN)
            RS_PUSH(&part->rank->allocations, block);
    }
    return rs_ascend_table_close(&table, reading);
}
