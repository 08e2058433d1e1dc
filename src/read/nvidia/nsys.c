/* read/nvidia/nsys.c: the reader for Nsight Systems' SQLite exports.
 *
 * An export also holds the job's environment, command lines and output. We look only at the tables
 * below, and of TARGET_INFO_SYSTEM_ENV only at the host's name. */
#include "read/nvidia/nsys.h"

#include "read/nvidia/nsys_report.h"
#include "read/nvidia/nsys_stats.h"
#include "read/nvidia/nsys_syncs.h"

#include <inttypes.h>

/* A probe's variant is the file's number of CUDA processes, or 0 for a report. `group` then puts
 * a struct numbering in its place. */
enum {
    FIRST_RANK_UNKNOWN = -1,
    PROCESSES_MAX = 4096
};

enum {
    ID_BITS = 24, /* a global id is machine, pid and thread, the last two of this width */
    BACKTRACE_CLASS = 67,
    NVTX_MARK = 34,
    NVTX_THREAD_NAME = 39,
    NVTX_PUSH_POP = 59,
    NVTX_START_END = 60,
    NVTXT_PUSH_POP = 70,
    NVTXT_START_END = 71,
};

static int64_t low_id(int64_t id)
{
    return id == RS_UNKNOWN ? id : (int64_t)((uint64_t)id & ((1u << ID_BITS) - 1));
}

static struct rs_cuda_process *process_of(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    struct rs_nsys *session = (struct rs_nsys *)cupti;
    int64_t id = row->number[RS_CUPTI_PROCESS];

    id = id == RS_UNKNOWN ? id : (int64_t)((uint64_t)id >> ID_BITS);
    if (session->last_process && id == session->last_id)
        return session->last_process;
    session->last_id = id;
    if (session->foster && !rs_cuda_find(&cupti->cuda, id)) {
        if (id != RS_UNKNOWN)
            rs_tuples_at(&session->fostered, RS_TUPLE(id));
        return session->last_process = session->foster;
    }
    return session->last_process = rs_cuda_process(&cupti->cuda, id, low_id(id));
}

static void state_rank(struct rs_cuda_process *process, int64_t rank)
{
    if (process && rank >= 0 && rank <= RS_RANK_MAX)
        process->part->number = (int32_t)rank;
}

static bool is_fostered(const struct rs_cupti *cupti, const struct rs_cuda_process *process,
                        const struct rs_cupti_row *row)
{
    int64_t id = row->number[RS_CUPTI_PROCESS];

    return process == ((const struct rs_nsys *)cupti)->foster && id != RS_UNKNOWN &&
           low_id((int64_t)((uint64_t)id >> ID_BITS)) != process->part->pid &&
           process->part->pid != RS_UNKNOWN;
}

static void take_rank(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    state_rank(process_of(cupti, row), row->number[RS_CUPTI_ID]);
}

static void take_gpu_number(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    if (row->number[RS_CUPTI_ID] >= 0)
        *rs_tuples_at(&cupti->gpus,
                      RS_TUPLE(row->number[RS_CUPTI_PROCESS], row->number[RS_CUPTI_ID])) =
            rs_cuda_device(row->number[RS_CUPTI_DEVICE]) + 1;
}

static void take_session(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    ((struct rs_nsys *)cupti)->base_ns = rs_max(row->number[RS_CUPTI_START], 0);
}

static void take_kernel(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    rs_cupti_add_kernel(cupti, process_of(cupti, row), row);
}

static void take_copy(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    rs_cupti_add_copy(cupti, process_of(cupti, row), row);
}

static void take_memset(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    rs_cupti_add_named(cupti, process_of(cupti, row), row, RS_KIND_MEMSET, "[CUDA memset]");
}

static void take_graph(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    struct rs_cuda_process *process = process_of(cupti, row);
    size_t event = process ? process->part->events.count : 0;

    ((struct rs_nsys *)cupti)->graphs++;
    rs_cupti_add_named(cupti, process, row, RS_KIND_KERNEL, "[CUDA graph]");
    if (process && process->part->events.count > event)
        RS_PUSH(&process->part->opaque_work, (struct rs_opaque_work){(uint32_t)event});
}

static void take_event_record(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    struct rs_cuda_process *process = process_of(cupti, row);

    if (process)
        rs_nsys_take_event_record(process, row);
}

static void take_sync(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    struct rs_cuda_process *process = process_of(cupti, row);
    struct rs_cuda_activity sync;

    if (process && rs_cupti_activity(cupti, process, row, RS_KIND_KERNEL, &sync))
        rs_nsys_take_sync(process, row, sync.device);
}

static void take_memory_change(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    struct rs_cuda_process *process = process_of(cupti, row);

    if (process && !is_fostered(cupti, process, row))
        rs_cupti_add_memory_change(cupti, process, row);
}

struct rs_cuda_process *rs_nsys_host_activity(struct rs_cupti *cupti,
                                              const struct rs_cupti_row *row, enum rs_kind kind,
                                              struct rs_cuda_activity *activity)
{
    struct rs_cuda_process *process = process_of(cupti, row);

    if (!process || !rs_cupti_activity(cupti, process, row, kind, activity))
        return NULL;
    activity->lane = low_id(row->number[RS_CUPTI_PROCESS]);
    /* Correlation ids count within a process. */
    if (is_fostered(cupti, process, row))
        activity->correlation = RS_UNKNOWN;
    return process;
}

static void take_call(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    struct rs_cuda_activity call;
    /* That class repeats a call to carry its backtrace. */
    struct rs_cuda_process *process = row->number[RS_CUPTI_KIND] == BACKTRACE_CLASS
                                          ? NULL
                                          : rs_nsys_host_activity(cupti, row, RS_KIND_API, &call);

    if (!process)
        return;
    call.name = rs_cupti_name(cupti, process, RS_KIND_API, row->number[RS_CUPTI_NAME]);
    rs_cuda_add(&cupti->cuda, process, &call);
}

static void take_nvtx(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    int64_t type = row->number[RS_CUPTI_KIND];
    struct rs_bytes text =
        row->text.size ? row->text : rs_cupti_string(cupti, row->number[RS_CUPTI_NAME]);
    struct rs_cuda_process *process;
    struct rs_cuda_activity activity;

    text = text.size ? (struct rs_bytes){text.data, strnlen(text.data, text.size)}
                     : rs_bytes_of("(unnamed)");
    if (type == NVTX_THREAD_NAME && rs_bytes_starts(text, "MPI Rank ")) {
        process = process_of(cupti, row);
        if (process && !is_fostered(cupti, process, row))
            state_rank(process, rs_parse_int(rs_bytes_after(text, "MPI Rank ")));
    } else if (type == NVTX_MARK) {
        struct rs_cupti_row instant = *row;

        instant.number[RS_CUPTI_END] = row->number[RS_CUPTI_START];
        process = rs_nsys_host_activity(cupti, &instant, RS_KIND_INSTANT, &activity);
        if (process) {
            activity.name = rs_rank_intern(process->part, text);
            rs_cuda_add(&cupti->cuda, process, &activity);
        }
    } else if (type == NVTX_PUSH_POP || type == NVTX_START_END || type == NVTXT_PUSH_POP ||
               type == NVTXT_START_END || (type == RS_UNKNOWN && row->number[RS_CUPTI_END] > 0)) {
        process = rs_nsys_host_activity(cupti, row, RS_KIND_ANNOTATION, &activity);
        if (process)
            rs_cuda_add_range(&cupti->cuda, process, text, activity.start_ns, activity.dur_ns,
                              activity.lane);
    }
}

static void take_gpu(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    int32_t number = rs_cuda_device(row->number[RS_CUPTI_DEVICE]);

    for (size_t i = 0; i < cupti->cuda.processes.count && number != RS_NONE; i++) {
        struct rs_rank *part = cupti->cuda.processes.items[i]->part;

        RS_PUSH(&part->devices, (struct rs_device){number, rs_rank_intern(part, row->text),
                                                   row->number[RS_CUPTI_BYTES]});
    }
}

#define ON_DEVICE "!start", "!end", "globalPid", "!deviceId", "streamId", "correlationId"
#define ON_HOST "!start", "!end", "globalTid"

/* These come first, since they decide which processes are ranks. */
static const struct rs_cupti_table rank_tables[] = {
    {"StringIds", rs_cupti_take_string, {[RS_CUPTI_ID] = "!id", [RS_CUPTI_TEXT] = "!value"}},
    {"TARGET_INFO_SESSION_START_TIME", take_session, {"utcEpochNs"}},
    {"TARGET_INFO_CUDA_DEVICE",
     take_gpu_number,
     {[RS_CUPTI_PROCESS] = "pid", [RS_CUPTI_DEVICE] = "gpuId", [RS_CUPTI_ID] = "cudaId"}},
    {"MPI_RANKS", take_rank, {[RS_CUPTI_PROCESS] = "globalTid", [RS_CUPTI_ID] = "rank"}},
    {"CUPTI_ACTIVITY_KIND_KERNEL",
     take_kernel,
     {ON_DEVICE, [RS_CUPTI_NAME] = "!demangledName|mangledName|shortName",
      [RS_CUPTI_GRID_X] = "gridX", "gridY", "gridZ"}},
    {"CUPTI_ACTIVITY_KIND_MEMCPY",
     take_copy,
     {ON_DEVICE, [RS_CUPTI_BYTES] = "#bytes", "#copyKind", "srcDeviceId", "dstDeviceId", "srcKind",
      "dstKind"}},
    {"CUPTI_ACTIVITY_KIND_MEMSET", take_memset, {ON_DEVICE, [RS_CUPTI_BYTES] = "bytes"}},
    {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", take_graph, {ON_DEVICE}},
    {0},
};

static const struct rs_cupti_table sync_tables[] = {
    {"CUPTI_ACTIVITY_KIND_CUDA_EVENT",
     take_event_record,
     {[RS_CUPTI_PROCESS] = "globalPid",
      [RS_CUPTI_LANE] = "streamId",
      "correlationId",
      [RS_CUPTI_SOURCE] = "eventId"}},
    {"CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
     take_sync,
     {"start", "end", "globalPid", "deviceId", "streamId",
      "correlationId", [RS_CUPTI_KIND] = "syncType", "eventId"}},
    {0},
};

static const struct rs_cupti_table memory_table = {
    "CUDA_GPU_MEMORY_USAGE_EVENTS",
    take_memory_change,
    {"start", [RS_CUPTI_PROCESS] = "globalPid",
     "deviceId", [RS_CUPTI_ID] = "correlationId", [RS_CUPTI_BYTES] = "bytes", "memoryOperationType",
     "address", [RS_CUPTI_SOURCE_MEMORY] = "memKind", [RS_CUPTI_TEXT] = "name"},
};

static const struct rs_cupti_table host_tables[] = {
    {"CUPTI_ACTIVITY_KIND_RUNTIME",
     take_call,
     {ON_HOST, [RS_CUPTI_ID] = "correlationId", "+nameId", [RS_CUPTI_KIND] = "eventClass"}},
    {"NVTX_EVENTS",
     take_nvtx,
     {ON_HOST, [RS_CUPTI_NAME] = "textId", [RS_CUPTI_KIND] = "eventType",
      [RS_CUPTI_TEXT] = "text"}},
    {"TARGET_INFO_GPU",
     take_gpu,
     {[RS_CUPTI_DEVICE] = "id", [RS_CUPTI_BYTES] = "totalMemory", [RS_CUPTI_TEXT] = "name"}},
    {0},
};

static enum rs_status read_host_name(struct rs_cupti *cupti)
{
    static const char table[] = "TARGET_INFO_SYSTEM_ENV";

    if (!rs_database_has(cupti->database, table, "name") ||
        !rs_database_has(cupti->database, table, "value"))
        return RS_OK;

    struct rs_query query = rs_query_start(cupti->database, cupti->error,
                                           "SELECT value FROM %s WHERE name = 'Hostname'", table);
    if (rs_query_next(&query)) {
        for (size_t i = 0; i < cupti->cuda.processes.count; i++) {
            struct rs_rank *part = cupti->cuda.processes.items[i]->part;

            part->host = rs_rank_intern(part, rs_query_text(&query, 0));
        }
    }
    return rs_query_end(&query);
}

static void number_and_warn(struct rs_nsys *session, int32_t first_rank)
{
    struct rs_cuda *cuda = &session->cupti.cuda;
    size_t fostered = session->fostered.entries.count;
    bool needs_numbers =
        cuda->processes.count > 1 && cuda->processes.items[0]->part->number == RS_NONE;

    if (first_rank != FIRST_RANK_UNKNOWN)
        rs_cuda_number(cuda, first_rank);
    if (needs_numbers && first_rank == FIRST_RANK_UNKNOWN)
        rs_messages_add(cuda->sink->warnings, cuda->path,
                        "its %zu processes count as one rank; to number them among other files, "
                        "give the results of `nsys export --type sqlite`",
                        cuda->processes.count);
    if (needs_numbers && first_rank > 0)
        rs_messages_add(cuda->sink->warnings, cuda->path,
                        "it states no ranks, so its %zu processes are numbered from %d, in the "
                        "order of files and GPUs",
                        cuda->processes.count, first_rank);
    if (session->foster && fostered > 0)
        rs_messages_add(cuda->sink->warnings, cuda->path,
                        "the calls and ranges of %zu process%s without GPU work count with those "
                        "of process %" PRId64,
                        fostered, fostered > 1 ? "es" : "", session->foster->part->pid);
    if (session->graphs > 0)
        rs_messages_add(cuda->sink->warnings, cuda->path,
                        "CUDA graphs were traced whole, so all in them counts as computation; "
                        "profile with --cuda-graph-trace=node to see inside");
}

static void read_tables(struct rs_nsys *session)
{
    struct rs_cupti *cupti = &session->cupti;

    for (const struct rs_cupti_table *table = rank_tables; table->name; table++)
        rs_cupti_scan(cupti, table);
    session->foster = cupti->cuda.processes.count ? cupti->cuda.processes.items[0] : NULL;
    for (const struct rs_cupti_table *table = host_tables; table->name; table++)
        rs_cupti_scan(cupti, table);
    rs_nsys_read_mpi(session);
    rs_nsys_read_nccl(session);
    for (const struct rs_cupti_table *table = sync_tables;
         table->name && cupti->cuda.sink->needs & RS_NEED_CAUSES; table++)
        rs_cupti_scan(cupti, table);
    if (cupti->cuda.sink->needs & (RS_FACET_MEMORY | RS_FACET_SAMPLES))
        rs_cupti_scan(cupti, &memory_table);
    if (cupti->status == RS_OK)
        cupti->status = read_host_name(cupti);
    if (cupti->status == RS_OK && cupti->cuda.processes.count == 0)
        cupti->status = rs_fail(cupti->error, RS_BAD_INPUT,
                                "it has no rows in CUPTI_ACTIVITY_KIND_KERNEL, _MEMCPY, _RUNTIME "
                                "or NVTX_EVENTS; profile with `nsys profile --trace=cuda,nvtx`");
}

/* What `group` packs into the variant. */
struct numbering {
    bool is_report;
    int32_t first_rank;
};

static int variant_of(struct numbering numbering)
{
    return (numbering.first_rank + 1) * 2 + numbering.is_report;
}

static enum rs_status nsys_read(const struct rs_source *source, struct rs_sink *sink,
                                struct rs_error *error)
{
    const struct rs_input *input = source->inputs[0];
    struct numbering numbering = {input->probe.variant % 2, input->probe.variant / 2 - 1};
    struct rs_nsys session = {{{sink, input->file.path}, .error = error}};
    struct rs_cupti *cupti = &session.cupti;

    cupti->status = numbering.is_report ? rs_nsys_open_report(&input->file, error, &cupti->database)
                                        : rs_database_open(&input->file, error, &cupti->database);
    read_tables(&session);
    if (cupti->status == RS_OK) {
        number_and_warn(&session, numbering.first_rank);
        rs_nsys_groups_finish(&session.groups, &cupti->cuda);
    }
    cupti->cuda.processes.failed |= !rs_tuples_free(&session.fostered);
    cupti->cuda.processes.failed |= !rs_nsys_groups_free(&session.groups);
    return rs_cupti_close(cupti, session.base_ns);
}

/* From a small table, since the probe must not read the events. */
static int count_processes(sqlite3 *database)
{
    static const char table[] = "TARGET_INFO_CUDA_STREAM";
    struct rs_error error;

    if (!database || !rs_database_has(database, table, "processId"))
        return 1;

    struct rs_query query =
        rs_query_start(database, &error, "SELECT count(DISTINCT processId) FROM %s", table);
    int64_t count = rs_query_next(&query) ? rs_query_int(&query, 0) : 1;
    rs_query_end(&query);
    return (int)rs_min(rs_max(count, 1), PROCESSES_MAX);
}

static struct rs_probe_result nsys_probe(const struct rs_head *head)
{
    struct rs_probe_result result = {RS_MATCH_NONE};
    sqlite3 *database;

    if (rs_nsys_is_report(head))
        return (struct rs_probe_result){head->file ? RS_MATCH_LIKELY : RS_MATCH_NONE,
                                        .looks_damaged = !head->file};
    if (rs_cupti_probe(head, "StringIds", &database, &result))
        result.variant = count_processes(database);
    sqlite3_close(database);
    return result;
}

static struct rs_bytes stem_of(const struct rs_input *input)
{
    const char *path = input->file.path, *dot = strrchr(rs_path_name(path), '.');

    return dot ? rs_bytes_between(path, dot) : rs_bytes_of(path);
}

static void nsys_group(struct rs_input **inputs, size_t count, struct rs_arena *arena)
{
    struct rs_strings exported = {0};
    size_t reports = 0, files = 0;
    int32_t next_rank = 0;

    for (size_t i = 0; i < count; i++)
        if (inputs[i]->probe.variant > 0)
            rs_strings_intern(&exported, stem_of(inputs[i]));

    size_t limit = rs_strings_limit(&exported);
    for (size_t i = 0; i < count; i++) {
        bool is_report = inputs[i]->probe.variant == 0;

        if (is_report && rs_strings_intern(&exported, stem_of(inputs[i])) < limit) {
            inputs[i]->passed_over = "its SQLite export is read instead";
        } else {
            reports += is_report;
            files++;
        }
    }
    for (size_t i = 0; i < count; i++) {
        int processes = inputs[i]->probe.variant;

        inputs[i]->probe.variant = variant_of((struct numbering){
            processes == 0, reports > 0 && files > 1 ? FIRST_RANK_UNKNOWN : next_rank});
        next_rank = (int32_t)rs_min(next_rank + processes, RS_RANK_MAX / 4);
    }
    arena->failed |= exported.failed;
    rs_strings_free(&exported);
}

const struct rs_reader rs_reader_nsys = {
    .name = "nsys",
    .summary = "Nsight Systems: SQLite exports, and .nsys-rep where nsys is installed",
    .probe = nsys_probe,
    .group = nsys_group,
    .read = nsys_read,
    .export_path = rs_nsys_report_path,
};
