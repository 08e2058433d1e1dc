/* read/nvidia/nvprof_trace.c: the rows of --print-gpu-trace and --print-api-trace. */
#include "read/nvidia/nvprof_csv.h"

enum {
    RANGE_DEPTH_MAX = 4096
};

static uint32_t intern(struct rs_nvprof *file, struct rs_bytes name)
{
    return rs_rank_intern(file->process->part, name);
}

/* The rows name no thread, so an end closes the latest open range of its name. */
static bool take_range_edge(struct rs_nvprof *file, struct rs_bytes name, int64_t time_ns)
{
    bool starts = rs_bytes_starts(name, "[Range start]");

    if (!starts && !rs_bytes_starts(name, "[Range end]"))
        return false;
    name = rs_bytes_trim(rs_bytes_after(name, "]"));

    uint32_t id = intern(file, name);
    struct rs_nvprof_open_range *open = file->open_ranges.items;
    size_t count = file->open_ranges.count;
    if (starts)
        RS_PUSH(&file->open_ranges, (struct rs_nvprof_open_range){id, time_ns});
    for (size_t i = count; !starts && i-- > 0 && count - i <= RANGE_DEPTH_MAX;) {
        if (open[i].name == id && open[i].start_ns <= time_ns &&
            rs_time_is_possible(open[i].start_ns, time_ns - open[i].start_ns)) {
            rs_cuda_add_range(&file->cuda, file->process, name, open[i].start_ns,
                              time_ns - open[i].start_ns, RS_UNKNOWN);
            memmove(open + i, open + i + 1, (--file->open_ranges.count - i) * sizeof *open);
            break;
        }
    }
    return true;
}

static struct rs_copy copy_of(const struct rs_nvprof *file, struct rs_bytes name,
                              bool has_two_devices, struct rs_cuda_activity *activity)
{
    struct rs_bytes devices = rs_nvprof_field(file, RS_NVPROF_DEVICE);
    int32_t source = rs_nvprof_device(rs_nvprof_field(file, RS_NVPROF_SOURCE));
    int32_t target = rs_nvprof_device(rs_nvprof_field(file, RS_NVPROF_TARGET));
    bool is_unified = (name.data[1] | 0x20) == 'u';
    int size = file->position[is_unified ? RS_NVPROF_UNIFIED : RS_NVPROF_SIZE];
    const char *comma = is_unified ? memchr(devices.data, ',', devices.size) : NULL;

    if (has_two_devices) {
        source = activity->device;
        target = rs_nvprof_device(rs_csv_field(&file->csv, file->position[RS_NVPROF_DEVICE] + 1));
    } else if (comma) {
        target = activity->device;
        source = rs_nvprof_device(rs_bytes_trim(rs_bytes_between(devices.data, comma)));
        activity->device = source != RS_NONE ? source : target;
    }
    activity->bytes = rs_nvprof_bytes(file, size);

    struct rs_copy copy = rs_cuda_copy(name, activity->device, source, target);
    struct rs_bytes from = rs_nvprof_field(file, RS_NVPROF_SOURCE_MEMORY),
                    to = rs_nvprof_field(file, RS_NVPROF_TARGET_MEMORY);
    if (rs_bytes_is(from, "Pageable") || rs_bytes_is(to, "Pageable"))
        copy.paging = RS_PAGING_PAGEABLE;
    else if (rs_bytes_is(from, "Pinned") || rs_bytes_is(to, "Pinned"))
        copy.paging = RS_PAGING_NONE;
    return copy;
}

/* Moves the fields after a migration's second device back under their headings, and that device
 * into the unused column after the first. */
static bool realign(struct rs_nvprof *file)
{
    struct rs_bytes *fields = file->csv.fields.items;
    size_t second = (size_t)file->position[RS_NVPROF_DEVICE] + 1;

    if (file->csv.fields.count <= file->headings.count || second == 0 ||
        second >= file->headings.count || rs_nvprof_device(fields[second]) == RS_NONE)
        return false;
    memmove(fields + second + 1, fields + second + 2,
            (--file->csv.fields.count - second - 1) * sizeof *fields);
    return true;
}

const char *rs_nvprof_take_event(struct rs_nvprof *file)
{
    bool has_two_devices = realign(file);
    struct rs_bytes name = rs_nvprof_field(file, RS_NVPROF_NAME);
    int64_t id = rs_nvprof_take_id(&name);
    struct rs_cuda_activity activity = {
        rs_nvprof_kind(name),
        .start_ns = rs_nvprof_ns(file, file->position[RS_NVPROF_START]),
        .dur_ns = rs_nvprof_ns(file, file->position[RS_NVPROF_DURATION]),
        .device = rs_nvprof_device(rs_nvprof_field(file, RS_NVPROF_DEVICE)),
        .lane = rs_whole_field(&file->csv, file->position[RS_NVPROF_STREAM], INT64_MAX),
        .correlation = rs_max(
            id, rs_whole_field(&file->csv, file->position[RS_NVPROF_CORRELATION], INT64_MAX)),
        .bytes = RS_UNKNOWN,
    };

    if (!rs_time_is_possible(activity.start_ns, 0))
        return "Start is no time like 1.234567, or the row of units is missing";
    if (name.size == 0)
        return "Name is empty";
    /* A migration between two devices has a field more, which only nvprof's own order can place. */
    if (has_two_devices ? !rs_bytes_contains(name, "Unified Memory") : rs_is_digit(name.data[0]))
        return "its fields are not under their headings; keep nvprof's order of columns";
    if (activity.kind == RS_KIND_DEVICE_MARK) {
        if (take_range_edge(file, name, activity.start_ns))
            return NULL;
        activity.dur_ns = rs_max(activity.dur_ns, 0);
        activity.kind = activity.device == RS_NONE ? RS_KIND_INSTANT : RS_KIND_DEVICE_MARK;
    } else if (activity.device == RS_NONE) {
        struct rs_bytes device = rs_nvprof_field(file, RS_NVPROF_DEVICE);

        if (activity.kind != RS_KIND_KERNEL || device.size > 1 || activity.lane != RS_UNKNOWN)
            return "Device does not end in a number in parentheses";
        activity.kind = RS_KIND_API;
    }
    if (!rs_time_is_possible(activity.start_ns, activity.dur_ns))
        return "Duration is no time like 1.234567, or the row of units is missing";
    activity.name = intern(file, name);
    if (activity.kind == RS_KIND_COPY) {
        struct rs_copy copy = copy_of(file, name, has_two_devices, &activity);

        rs_cuda_add_copy(&file->cuda, file->process, &activity, copy);
        return NULL;
    }
    if (activity.kind == RS_KIND_MEMSET)
        activity.bytes = rs_nvprof_bytes(file, file->position[RS_NVPROF_SIZE]);
    rs_cuda_add(&file->cuda, file->process, &activity);
    return NULL;
}
