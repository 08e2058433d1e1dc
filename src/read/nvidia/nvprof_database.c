/* read/nvidia/nvprof_database.c: the reader for nvprof's databases (.nvvp, .nvprof, .prof). */
#include "read/nvidia/activities.h"
#include "read/nvidia/callbacks.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    COUNTER_TO_DEVICE = 1,
    COUNTER_TO_HOST = 2,
    COUNTER_BETWEEN_DEVICES = 8,
    MARKER_INSTANT = 1,
    MARKER_START = 2,
    MARKER_END = 4,
};

struct range {
    int64_t start_ns, end_ns, name, thread;
};

/* A database holds one process. */
struct profile {
    struct rs_cupti cupti;
    struct rs_cuda_process *process;
    struct rs_tuples range_positions;
    RS_VEC(struct range) ranges;
};

static struct rs_cuda_process *process_of(struct rs_cupti *cupti)
{
    return ((struct profile *)cupti)->process;
}

static void take_kernel(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    rs_cupti_add_kernel(cupti, process_of(cupti), row);
}

static void take_copy(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    cupti->pageable = 1; /* as in CUPTI, where 0 is unknown; Nsight Systems counts from 0 */
    rs_cupti_add_copy(cupti, process_of(cupti), row);
}

static void take_memset(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    rs_cupti_add_named(cupti, process_of(cupti), row, RS_KIND_MEMSET, "[CUDA memset]");
}

/* The other counters are page faults and the like, which move nothing. */
static void take_migration(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    struct rs_cupti_row copy = *row;
    int64_t counter = row->number[RS_CUPTI_KIND];

    if (counter == COUNTER_TO_DEVICE)
        copy.number[RS_CUPTI_KIND] = RS_CUPTI_UNIFIED_TO_DEVICE;
    else if (counter == COUNTER_TO_HOST)
        copy.number[RS_CUPTI_KIND] = RS_CUPTI_UNIFIED_TO_HOST;
    else if (counter == COUNTER_BETWEEN_DEVICES)
        copy.number[RS_CUPTI_KIND] = RS_CUPTI_UNIFIED_BETWEEN_DEVICES;
    else
        return;
    copy.number[RS_CUPTI_DEVICE] =
        row->number[counter == COUNTER_TO_DEVICE ? RS_CUPTI_TARGET : RS_CUPTI_SOURCE];
    take_copy(cupti, &copy);
}

static void take_call(struct rs_cupti *cupti, const struct rs_cupti_row *row, bool is_driver)
{
    struct rs_cuda_process *process = process_of(cupti);
    int64_t callback = row->number[RS_CUPTI_NAME];
    struct rs_cuda_activity call;

    if (!rs_cupti_activity(cupti, process, row, RS_KIND_API, &call))
        return;

    int64_t *name = rs_tuples_at(&cupti->names, RS_TUPLE(0, is_driver, callback));
    if (*name == 0) {
        struct rs_bytes known = rs_cupti_callback_name(is_driver, callback);
        char numbered[64] = "(unnamed)";

        if (callback != RS_UNKNOWN)
            snprintf(numbered, sizeof numbered, "CUDA %s call %" PRId64,
                     is_driver ? "driver" : "runtime", callback);
        *name = rs_rank_intern(process->part, known.size ? known : rs_bytes_of(numbered));
    }
    call.name = (uint32_t)*name;
    /* An unsigned id, stored as signed. */
    call.lane = call.lane == RS_UNKNOWN ? call.lane : (uint32_t)call.lane;
    process->part->pid = row->number[RS_CUPTI_PROCESS];
    rs_cuda_add(&cupti->cuda, process, &call);
}

static void take_runtime_call(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    take_call(cupti, row, false);
}

static void take_driver_call(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    take_call(cupti, row, true);
}

/* An object id is a process and then a thread, of 32 bits each. */
static int64_t thread_of(struct rs_bytes object)
{
    uint32_t thread;

    if (object.size < 2 * sizeof thread)
        return RS_UNKNOWN;
    memcpy(&thread, object.data + sizeof thread, sizeof thread);
    return le32toh(thread);
}

/* A range is two rows with one id, in either order; only the start has the name. */
static void take_marker(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    struct profile *profile = (struct profile *)cupti;
    int64_t flags = row->number[RS_CUPTI_KIND], time_ns = row->number[RS_CUPTI_START];

    if (!rs_time_is_possible(time_ns, 0)) {
        cupti->timeless_rows++;
        return;
    }
    if (flags & MARKER_INSTANT) {
        uint32_t name =
            rs_cupti_name(cupti, profile->process, RS_KIND_INSTANT, row->number[RS_CUPTI_NAME]);

        rs_cuda_add(&cupti->cuda, profile->process,
                    &(struct rs_cuda_activity){RS_KIND_INSTANT, name, time_ns, 0, RS_NONE,
                                               thread_of(row->text), RS_UNKNOWN, RS_UNKNOWN});
    }
    if (!(flags & (MARKER_START | MARKER_END)))
        return;

    int64_t *position = rs_tuples_at(&profile->range_positions, RS_TUPLE(row->number[RS_CUPTI_ID]));
    if (*position == 0) {
        if (!RS_PUSH(&profile->ranges, (struct range){RS_UNKNOWN, RS_UNKNOWN}))
            return;
        *position = (int64_t)profile->ranges.count;
    }

    struct range *range = &profile->ranges.items[*position - 1];
    if (flags & MARKER_START)
        *range = (struct range){time_ns, range->end_ns, row->number[RS_CUPTI_NAME],
                                thread_of(row->text)};
    else
        range->end_ns = time_ns;
}

static void add_ranges(struct profile *profile)
{
    struct rs_cuda *cuda = &profile->cupti.cuda;
    size_t halves = 0;

    for (size_t i = 0; i < profile->ranges.count; i++) {
        const struct range *range = &profile->ranges.items[i];

        if (range->start_ns == RS_UNKNOWN || range->end_ns < range->start_ns)
            halves++;
        else
            rs_cuda_add_range(cuda, profile->process, rs_cupti_string(&profile->cupti, range->name),
                              range->start_ns, range->end_ns - range->start_ns, range->thread);
    }
    if (halves > 0)
        rs_messages_add(cuda->sink->warnings, cuda->path,
                        "left out %zu NVTX range%s with no start or no end", halves,
                        rs_plural(halves));
}

static void take_device(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    struct rs_rank *part = process_of(cupti)->part;
    int32_t number = rs_cuda_device(row->number[RS_CUPTI_DEVICE]);
    uint32_t name = rs_rank_intern(part, rs_cupti_string(cupti, row->number[RS_CUPTI_NAME]));

    if (number != RS_NONE)
        RS_PUSH(&part->devices, (struct rs_device){number, name, row->number[RS_CUPTI_BYTES]});
}

#define ON_DEVICE "!start", "!end", NULL, "!deviceId", "streamId", "correlationId"
#define ON_HOST "!start", "!end", "processId", NULL, "threadId", "correlationId", "+cbid"

static const struct rs_cupti_table tables[] = {
    {"StringTable", rs_cupti_take_string, {[RS_CUPTI_ID] = "!_id_", [RS_CUPTI_TEXT] = "!value"}},
    {"CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL", take_kernel, {ON_DEVICE, "!name"}},
    {"CUPTI_ACTIVITY_KIND_KERNEL", take_kernel, {ON_DEVICE, "!name"}},
    {"CUPTI_ACTIVITY_KIND_MEMCPY",
     take_copy,
     {ON_DEVICE, NULL, "#bytes", "#copyKind", [RS_CUPTI_SOURCE_MEMORY] = "srcKind", "dstKind"}},
    {"CUPTI_ACTIVITY_KIND_MEMCPY2",
     take_copy,
     {ON_DEVICE, NULL, "#bytes", "#copyKind", "srcDeviceId", "dstDeviceId"}},
    {"CUPTI_ACTIVITY_KIND_MEMSET", take_memset, {ON_DEVICE, NULL, "bytes"}},
    {"CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER",
     take_migration,
     {"!start", "!end", [RS_CUPTI_BYTES] = "#value", "#counterKind", "srcId", "dstId"}},
    {"CUPTI_ACTIVITY_KIND_RUNTIME", take_runtime_call, {ON_HOST}},
    {"CUPTI_ACTIVITY_KIND_DRIVER", take_driver_call, {ON_HOST}},
    {"CUPTI_ACTIVITY_KIND_MARKER",
     take_marker,
     {"!timestamp", [RS_CUPTI_ID] = "!id",
      "+name", [RS_CUPTI_KIND] = "!flags", [RS_CUPTI_TEXT] = "objectId"}},
    {"CUPTI_ACTIVITY_KIND_DEVICE",
     take_device,
     {[RS_CUPTI_DEVICE] = "id", [RS_CUPTI_NAME] = "name", "globalMemorySize"}},
};

static enum rs_status database_read(const struct rs_source *source, struct rs_sink *sink,
                                    struct rs_error *error)
{
    const struct rs_file *file = &source->inputs[0]->file;
    struct profile profile = {{{sink, file->path}, .error = error}};
    struct rs_cupti *cupti = &profile.cupti;

    profile.process = rs_cuda_process(&cupti->cuda, 0, RS_UNKNOWN);
    cupti->status =
        profile.process ? rs_database_open(file, error, &cupti->database) : rs_fail_memory(error);
    for (size_t i = 0; i < RS_COUNT(tables); i++)
        rs_cupti_scan(cupti, &tables[i]);
    if (cupti->status == RS_OK)
        add_ranges(&profile);
    cupti->cuda.processes.failed |=
        !rs_tuples_free(&profile.range_positions) || profile.ranges.failed;
    RS_VEC_FREE(&profile.ranges);
    return rs_cupti_close(cupti, 0);
}

static struct rs_probe_result database_probe(const struct rs_head *head)
{
    struct rs_bytes path = rs_bytes_of(head->path);
    bool is_named_so = rs_bytes_ends(path, ".nvvp") || rs_bytes_ends(path, ".nvprof");
    struct rs_probe_result result = {RS_MATCH_NONE};
    sqlite3 *database = NULL;

    if (is_named_so && rs_bytes_starts(head->bytes, "<"))
        result.reason = "it is a Visual Profiler session, which holds no measurements; give the "
                        "database that `nvprof --export-profile` writes";
    else if (!rs_cupti_probe(head, "StringTable", &database, &result))
        result.looks_damaged = is_named_so;
    sqlite3_close(database);
    return result;
}

const struct rs_reader rs_reader_nvprof_database = {
    .name = "nvprof-db",
    .summary = "nvprof's databases (.nvvp, .nvprof, .prof)",
    .probe = database_probe,
    .read = database_read,
};
