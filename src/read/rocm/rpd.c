/* read/rocm/rpd.c: the reader for the databases of AMD's rocmProfileData, known as rpd.
 *
 * All processes of a job write into one file, each with ids from its own multiple of 2^32. It also
 * traces CUDA, and its rows are much like CUPTI's, so they take the same way into the model. */
#include "base/database.h"
#include "read/names.h"
#include "read/nvidia/activities.h"

#include <inttypes.h>

enum {
    SESSION_BITS = 32,
    GPUS_A_NODE = 1000, /* where several nodes share a file, each adds this to its GPUs' numbers */
    PROCESSES_MAX = 4096
};

enum {
    ID,
    START,
    END,
    NAME,
    PID,
    LANE,
    /* Of a call. */
    DOMAIN,
    /* Of device work. */
    TYPE = DOMAIN,
    GPU,
    CALL,
    SIZE,
    BLOCKS
};

struct reading {
    struct rs_cuda cuda;
    sqlite3 *database;
    struct rs_error *error;
    struct rs_tuples session_pids;
    bool has_work;
    int64_t timeless_rows;
};

/* False, and counted, if its times are impossible. */
static bool take_times(struct reading *reading, const struct rs_query *row,
                       struct rs_cuda_activity *activity)
{
    int64_t start_ns = rs_query_int(row, START), end_ns = rs_query_int(row, END);

    if (start_ns <= 0 || end_ns < start_ns || !rs_time_is_possible(end_ns, 0)) {
        reading->timeless_rows++;
        return false;
    }
    *activity = (struct rs_cuda_activity){.start_ns = start_ns,
                                          .dur_ns = end_ns - start_ns,
                                          .device = RS_NONE,
                                          .lane = rs_query_int(row, LANE),
                                          .bytes = RS_UNKNOWN};
    return true;
}

/* roctracer says CopyHostToDevice and FillBuffer; rocprofiler-sdk MEMORY_COPY_HOST_TO_DEVICE. */
static enum rs_kind kind_of_type(const char *type)
{
    if (strcasestr(type, "copy") || strcasestr(type, "memcpy"))
        return RS_KIND_COPY;
    if (strcasestr(type, "fill") || strcasestr(type, "memset"))
        return RS_KIND_MEMSET;
    return strcasestr(type, "barrier") || strcasestr(type, "marker") ? RS_KIND_DEVICE_MARK
                                                                     : RS_KIND_KERNEL;
}

static void take_work(struct reading *reading, const struct rs_query *row)
{
    struct rs_bytes type = rs_query_text(row, TYPE), name = rs_query_text(row, NAME);
    int64_t pid = rs_query_int(row, PID), gpu = rs_max(rs_query_int(row, GPU), 0);
    struct rs_cuda_activity work;

    if (pid == RS_UNKNOWN)
        pid =
            rs_tuples_get(&reading->session_pids, RS_TUPLE(rs_query_int(row, ID) >> SESSION_BITS));

    struct rs_cuda_process *process =
        take_times(reading, row, &work) ? rs_cuda_process(&reading->cuda, pid, pid) : NULL;
    if (!process)
        return;
    work.kind = kind_of_type(type.data);
    name = work.kind == RS_KIND_KERNEL && name.size > 0 ? name : type;
    work.name = rs_rank_intern(process->part, name.size > 0 ? name : rs_bytes_of("(unnamed)"));
    work.device = (int32_t)(gpu % GPUS_A_NODE);
    work.correlation = rs_kind_is_device_work(work.kind) ? rs_query_int(row, CALL) : RS_UNKNOWN;
    work.bytes = work.kind != RS_KIND_KERNEL ? rs_query_int(row, SIZE) : RS_UNKNOWN;
    reading->has_work = true;

    int64_t lowest = rs_min(process->lowest_device, gpu), blocks = rs_query_int(row, BLOCKS);
    if (work.kind == RS_KIND_COPY) {
        struct rs_copy copy = {0};

        rs_copy_ends(rs_bytes_starts(type, "MEMORY_") ? rs_bytes_after(type, "_") : type,
                     work.device, &copy);
        rs_cuda_add_copy(&reading->cuda, process, &work, copy);
    } else {
        rs_cuda_set_blocks(process, rs_cuda_add(&reading->cuda, process, &work), blocks);
    }
    /* Ranks are numbered by this, so it keeps its node. */
    process->lowest_device = lowest;
}

/* A launcher's process has calls but no GPU work, and is no rank. */
static void take_call(struct reading *reading, const struct rs_query *row)
{
    int64_t pid = rs_query_int(row, PID);
    struct rs_bytes name = rs_query_text(row, NAME), domain = rs_query_text(row, DOMAIN);
    struct rs_cuda_process *process = reading->has_work ? rs_cuda_find(&reading->cuda, pid)
                                                        : rs_cuda_process(&reading->cuda, pid, pid);
    bool is_range = rs_bytes_is(domain, "UserMarker") || rs_bytes_is(domain, "torch") ||
                    rs_bytes_is(domain, "roctx") || rs_bytes_is(domain, "nvtx");
    struct rs_cuda_activity call;

    if (!process || !take_times(reading, row, &call))
        return;
    name = name.size > 0 ? name : rs_bytes_of("(unnamed)");
    if (is_range && call.dur_ns > 0) {
        rs_cuda_add_range(&reading->cuda, process, name, call.start_ns, call.dur_ns, call.lane);
        return;
    }
    call.kind = is_range                        ? RS_KIND_INSTANT
                : rs_bytes_starts(name, "nccl") ? RS_KIND_COMM_API
                                                : RS_KIND_API;
    call.name = rs_rank_intern(process->part, rs_cuda_call_name(name));
    call.correlation = rs_query_int(row, ID);
    rs_cuda_add(&reading->cuda, process, &call);
}

static enum rs_status find_sessions(struct reading *reading)
{
    struct rs_query query =
        rs_query_start(reading->database, reading->error, "SELECT id, pid FROM rocpd_api");

    while (rs_query_next(&query))
        *rs_tuples_at(&reading->session_pids, RS_TUPLE(rs_query_int(&query, 0) >> SESSION_BITS)) =
            rs_query_int(&query, 1);
    return rs_query_end(&query);
}

/* The first schema has sizes and grids beside the work, and later ones beside its call. */
static enum rs_status read_work(struct reading *reading)
{
    sqlite3 *database = reading->database;
    bool by_call = rs_database_has(database, "rocpd_copyapi", "api_ptr_id") &&
                   rs_database_has(database, "rocpd_kernelapi", "api_ptr_id");
    bool by_work = !by_call && rs_database_has(database, "rocpd_copyop", "op_ptr_id") &&
                   rs_database_has(database, "rocpd_kernelop", "op_ptr_id");
    struct rs_query query = rs_query_start(
        database, reading->error,
        "SELECT o.id, o.start, o.\"end\", d.string, a.pid, o.queueId, t.string, o.gpuId, l.api_id, "
        "%s FROM rocpd_op o LEFT JOIN rocpd_string d ON d.id = o.description_id "
        "LEFT JOIN rocpd_string t ON t.id = o.opType_id "
        "LEFT JOIN rocpd_api_ops l ON l.op_id = o.id LEFT JOIN rocpd_api a ON a.id = l.api_id %s",
        by_call || by_work ? "c.size, k.gridX * k.gridY * k.gridZ" : "NULL, NULL",
        by_call   ? "LEFT JOIN rocpd_copyapi c ON c.api_ptr_id = l.api_id "
                    "LEFT JOIN rocpd_kernelapi k ON k.api_ptr_id = l.api_id"
        : by_work ? "LEFT JOIN rocpd_copyop c ON c.op_ptr_id = o.id "
                    "LEFT JOIN rocpd_kernelop k ON k.op_ptr_id = o.id"
                  : "");

    /* Work that is linked to several calls comes once for each. */
    for (int64_t last = RS_UNKNOWN; rs_query_next(&query); last = rs_query_int(&query, ID))
        if (rs_query_int(&query, ID) != last)
            take_work(reading, &query);
    return rs_query_end(&query);
}

/* A range is a call named UserMarker, with its text as the arguments; or of a domain of ranges. */
static enum rs_status read_calls(struct reading *reading)
{
    bool has_domains = rs_database_has(reading->database, "rocpd_api", "domain_id");
    struct rs_query query = rs_query_start(
        reading->database, reading->error,
        "SELECT a.id, a.start, a.\"end\", CASE n.string WHEN 'UserMarker' THEN "
        "(SELECT string FROM %s WHERE id = a.args_id) ELSE n.string END, a.pid, a.tid, "
        "CASE n.string WHEN 'UserMarker' THEN n.string ELSE %s END "
        "FROM rocpd_api a LEFT JOIN rocpd_string n ON n.id = a.apiName_id",
        has_domains && rs_database_has(reading->database, "rocpd_ustring", NULL) ? "rocpd_ustring"
                                                                                 : "rocpd_string",
        has_domains ? "(SELECT string FROM rocpd_string WHERE id = a.domain_id)" : "NULL");

    while (rs_query_next(&query))
        take_call(reading, &query);
    return rs_query_end(&query);
}

static enum rs_status rpd_read(const struct rs_source *source, struct rs_sink *sink,
                               struct rs_error *error)
{
    const struct rs_input *input = source->inputs[0];
    struct reading reading = {{sink, input->file.path}, .error = error};
    enum rs_status status = rs_database_open(&input->file, error, &reading.database);

    if (status == RS_OK)
        status = find_sessions(&reading);
    if (status == RS_OK)
        status = read_work(&reading);
    if (status == RS_OK)
        status = read_calls(&reading);
    if (status == RS_OK && reading.cuda.processes.count == 0 && !reading.cuda.processes.failed)
        status = rs_fail(error, RS_BAD_INPUT,
                         "it is an rpd database, but rocpd_op and rocpd_api have no timed rows");
    if (status == RS_OK && reading.timeless_rows > 0)
        rs_messages_add(sink->warnings, input->file.path,
                        "left out %" PRId64 " row%s with an impossible time", reading.timeless_rows,
                        rs_plural(reading.timeless_rows));
    rs_cuda_number(&reading.cuda, input->probe.variant);
    reading.cuda.processes.failed |= !rs_tuples_free(&reading.session_pids);
    sqlite3_close(reading.database);
    return rs_cuda_close(&reading.cuda, status, 0, error);
}

/* It jumps from one process's ids to the next, since a probe must not read the events. */
static int count_processes(sqlite3 *database)
{
    struct rs_error ignored;
    int count = 0;

    for (int64_t next = 0; database && count < PROCESSES_MAX && next >= 0; count++) {
        struct rs_query query = rs_query_start(
            database, &ignored, "SELECT min(id) FROM rocpd_op WHERE id >= %lld", (long long)next);
        int64_t id = rs_query_next(&query) ? rs_query_int(&query, 0) : RS_UNKNOWN;

        rs_query_end(&query);
        if (id < 0)
            break;
        next = rs_multiply((id >> SESSION_BITS) + 1, (int64_t)1 << SESSION_BITS);
    }
    return count;
}

static struct rs_probe_result rpd_probe(const struct rs_head *head)
{
    struct rs_probe_result result = {RS_MATCH_NONE};
    sqlite3 *database;

    if (rs_cupti_probe(head, "rocpd_api_ops", &database, &result))
        result.variant = count_processes(database);
    sqlite3_close(database);
    return result;
}

/* Turns each file's number of processes into its first rank. */
static void rpd_group(struct rs_input **inputs, size_t count, struct rs_arena *arena)
{
    int64_t next_rank = 0;

    (void)arena;
    for (size_t i = 0; i < count; i++) {
        int processes = inputs[i]->probe.variant;

        inputs[i]->probe.variant = (int)next_rank;
        next_rank = rs_min(next_rank + rs_max(processes, 1), RS_RANK_MAX / 2);
    }
}

const struct rs_reader rs_reader_rpd = {
    .name = "rpd",
    .summary = "the databases of AMD's rocmProfileData",
    .probe = rpd_probe,
    .group = rpd_group,
    .read = rpd_read,
};
