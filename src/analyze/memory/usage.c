/* analyze/memory/usage.c: splits a device's record into slices of time. Of each it keeps the
 * highest point, the lowest and the last, so that thinning loses no peak. */
#include "analyze/memory/usage.h"

enum {
    SLICES = 200,
    DEVICES_KEPT = 8
};

const struct rs_schema rs_usage_schema = {
    "usage",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"device", RS_INT, "device"},
        {"time_ns", RS_DURATION, "time"},
        {"allocated_bytes", RS_SIZE, "allocated"},
        {"reserved_bytes", RS_SIZE, "reserved"},
        {"peak_allocated_bytes", RS_SIZE},
        {0},
    },
    "Memory in use over time, on the fullest devices",
};

static int64_t allocated_at(const struct rs_memory_course *course, size_t position)
{
    return rs_course_use(course, position)->allocated_bytes;
}

static void add_slice(const struct rs_memory_course *course, size_t first, size_t end,
                      int64_t origin_ns, struct rs_table *usage)
{
    size_t highest = end, lowest = end, last = end;

    for (size_t i = first; i < end; i++) {
        if (allocated_at(course, i) == RS_UNKNOWN)
            continue;
        if (highest == end || allocated_at(course, i) > allocated_at(course, highest))
            highest = i;
        if (lowest == end || allocated_at(course, i) < allocated_at(course, lowest))
            lowest = i;
        last = i;
    }
    for (size_t i = first; i < end; i++) {
        const struct rs_memory_use *use = rs_course_use(course, i);

        if (i == highest || i == lowest || i == last)
            rs_table_add(usage,
                         RS_ROW(rs_int(course->rank->number), rs_id(course->device),
                                rs_int(use->time_ns - origin_ns), rs_int(use->allocated_bytes),
                                rs_int(use->reserved_bytes), rs_int(course->peak.allocated_bytes)));
    }
}

void rs_usage_map(const struct rs_memory_course *course, int64_t origin_ns, struct rs_table *usage)
{
    const struct rs_key *uses = course->uses;
    int64_t slice_ns = (uses[course->use_count - 1].minor - uses[0].minor) / SLICES + 1;

    for (size_t first = 0, end = 0; first < course->use_count; first = end) {
        while (end < course->use_count && (uses[end].minor - uses[0].minor) / slice_ns ==
                                              (uses[first].minor - uses[0].minor) / slice_ns)
            end++;
        add_slice(course, first, end, origin_ns, usage);
    }
}

static bool changes(const struct rs_table *table, size_t row, const char *column)
{
    return rs_table_get(table, row, column).number != rs_table_get(table, row - 1, column).number;
}

void rs_usage_finish(struct rs_table *usage)
{
    size_t devices = 0, row = 0;

    rs_table_sort(usage, "-peak_allocated_bytes,rank,device,time_ns");
    for (; row < usage->row_count; row++) {
        devices += row == 0 || changes(usage, row, "rank") || changes(usage, row, "device");
        if (devices > DEVICES_KEPT)
            break;
    }
    rs_table_truncate(usage, row);
    rs_table_remove_column(usage, "peak_allocated_bytes");
    usage->only_on_request = true;
}
