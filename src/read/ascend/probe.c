/* read/ascend/probe.c: tells which of Ascend's files a file is, and the rank that it states. */
#include "base/database.h"
#include "read/ascend/table.h"

#include <unistd.h>

struct finding {
    enum rs_ascend_kind kind;
    int64_t rank;
};

static int64_t number_after(struct rs_bytes text, const char *marker)
{
    struct rs_bytes rest = rs_bytes_after(text, marker);

    return rs_take_int(&rest);
}

/* The value after a quoted key, wherever in the text that is; empty if the key is absent. */
static struct rs_json_value value_after(struct rs_bytes text, const char *key)
{
    struct rs_bytes rest = rs_bytes_after(text, key);
    struct rs_json_cursor cursor = {rest.data, rs_bytes_end(rest)};
    struct rs_json_value value;

    if (rs_json_expect(&cursor, ':') != RS_JSON_WHOLE ||
        rs_json_take_value(&cursor, &value) != RS_JSON_WHOLE)
        return RS_JSON_NONE;
    return value;
}

static bool is_msprof_export(struct rs_bytes name)
{
    return rs_bytes_starts(name, "msprof_slice_") ||
           (rs_bytes_starts(name, "msprof_") && number_after(name, "msprof_") != RS_UNKNOWN);
}

static int64_t exported_rank(sqlite3 *database, struct rs_bytes name)
{
    struct rs_error ignored;
    struct rs_query query =
        rs_query_start(database, &ignored, "SELECT min(rankId) FROM RANK_DEVICE_MAP");
    int64_t rank = rs_query_next(&query) ? rs_query_int(&query, 0) : RS_UNKNOWN;

    rs_query_end(&query);
    return rank >= 0 ? rank : number_after(name, "_profiler_");
}

static enum rs_ascend_kind database_kind(sqlite3 *database)
{
    static const struct {
        const char *table, *column;
        enum rs_ascend_kind kind;
    } signs[] = {
        {"TASK", "globalTaskId", RS_ASCEND_EXPORT},
        {"CANN_API", "connectionId", RS_ASCEND_EXPORT},
        {"PYTORCH_API", "globalTid", RS_ASCEND_EXPORT},
        {"StepTraceTime", "computing", RS_ASCEND_ANALYSIS},
        {"CommAnalyzerTime", "hccl_op_name", RS_ASCEND_ANALYSIS},
        {"CommAnalyzerMatrix", "hccl_op_name", RS_ASCEND_ANALYSIS},
        {"ClusterStepTraceTime", "computing", RS_ASCEND_CLUSTER_ANALYSIS},
        {"ClusterRank", "dir_name", RS_ASCEND_RANK_LIST},
    };
    struct rs_error ignored;

    for (size_t i = 0; i < RS_COUNT(signs); i++)
        if (rs_database_has(database, signs[i].table, signs[i].column))
            return signs[i].kind;

    struct rs_query query = rs_query_start(
        database, &ignored, "SELECT 1 FROM sqlite_master WHERE name GLOB 'ClusterStepTrace_*'");
    bool has_iterations = rs_query_next(&query);

    rs_query_end(&query);
    return has_iterations ? RS_ASCEND_ITERATIONS : RS_ASCEND_KINDS;
}

static bool is_named_like_database(struct rs_bytes path, struct rs_bytes name)
{
    return rs_bytes_ends(name, ".db") &&
           ((rs_bytes_starts(name, "ascend_") && rs_bytes_contains(name, "_profiler")) ||
            is_msprof_export(name) || rs_bytes_is(name, "cluster_step_trace.db") ||
            rs_bytes_is(name, "cluster_rank.db") || rs_bytes_is(name, "cluster_analysis.db") ||
            rs_bytes_ends(path, "ASCEND_PROFILER_OUTPUT/analysis.db"));
}

static struct finding examine_database(const struct rs_head *head, struct rs_bytes name)
{
    struct finding found = {RS_ASCEND_KINDS, number_after(name, "_profiler_")};
    sqlite3 *database = NULL;
    struct rs_error ignored;

    if (rs_is_database(head->bytes) && rs_database_open(head->file, &ignored, &database) == RS_OK)
        found.kind = database_kind(database);
    if (found.kind == RS_ASCEND_EXPORT)
        found.rank = exported_rank(database, name);
    if (found.kind == RS_ASCEND_KINDS && is_named_like_database(rs_bytes_of(head->path), name))
        found.kind = RS_ASCEND_BAD_DATABASE;
    sqlite3_close(database);
    return found;
}

static enum rs_ascend_kind array_kind(const struct rs_head *head, struct rs_bytes name)
{
    struct rs_bytes text = head->bytes;

    if (!rs_bytes_contains(text, "\"ph\""))
        return RS_ASCEND_KINDS;
    if (rs_bytes_starts(name, "trace_view") || is_msprof_export(name))
        return RS_ASCEND_TRACE;
    /* Its other timelines repeat tracks of msprof_*.json. */
    if (strstr(head->path, "mindstudio_profiler_output/") ||
        (strstr(head->path, "PROF_") && strstr(head->path, "/timeline/")))
        return RS_ASCEND_DIGEST;
    if (rs_bytes_contains(text, "\"Ascend Hardware\"") || rs_bytes_contains(text, "\"CANN\"") ||
        (rs_json_is_string(value_after(text, "\"ts\"")) &&
         (rs_bytes_contains(text, "\"Fwd thread id\"") ||
          rs_bytes_contains(text, "\"Task Type\""))))
        return RS_ASCEND_TRACE;
    return RS_ASCEND_KINDS;
}

static struct finding examine_object(const struct rs_head *head, struct rs_bytes name)
{
    struct rs_bytes text = head->bytes;
    /* A rank's files start with a step; the cluster's with "p2p" or a tuple of ranks. */
    bool is_of_one_rank = rs_bytes_starts(rs_bytes_after(text, "\""), "step");

    if (rs_bytes_starts(name, "profiler_info") && rs_bytes_contains(name, ".json"))
        return (struct finding){RS_ASCEND_INFO,
                                rs_max(number_after(name, "profiler_info_"),
                                       rs_json_int(value_after(text, "\"rank_id\"")))};
    if (rs_bytes_starts(name, "info.json.") && rs_bytes_contains(text, "\"DeviceInfo\""))
        return (struct finding){RS_ASCEND_INFO, rs_json_int(value_after(text, "\"rank_id\""))};
    if (rs_bytes_starts(name, "profiler_metadata.json"))
        return (struct finding){
            RS_ASCEND_METADATA,
            rs_json_int(rs_json_member(value_after(text, "\"distributed_args\""), "rank"))};
    if (rs_bytes_contains(text, "\"Communication Time Info\""))
        return (struct finding){is_of_one_rank ? RS_ASCEND_CALLS : RS_ASCEND_CLUSTER_CALLS,
                                RS_NONE};
    if (rs_bytes_contains(text, "\"Transport Type\"") &&
        rs_bytes_contains(text, "\"Transit Size(MB)\""))
        return (struct finding){is_of_one_rank ? RS_ASCEND_MATRIX : RS_ASCEND_CLUSTER_MATRIX,
                                RS_NONE};
    /* A job without communication leaves these empty. */
    if (rs_bytes_is(name, "communication.json") && is_of_one_rank)
        return (struct finding){RS_ASCEND_CALLS, RS_NONE};
    if (rs_bytes_is(name, "communication_matrix.json") && is_of_one_rank)
        return (struct finding){RS_ASCEND_MATRIX, RS_NONE};
    if (rs_bytes_is(name, "communication_group.json"))
        return (struct finding){RS_ASCEND_DIGEST, RS_NONE};
    return (struct finding){RS_ASCEND_KINDS, RS_NONE};
}

static struct finding examine_table(const struct rs_head *head, struct rs_bytes name)
{
    struct finding found = {rs_ascend_table_kind(head->bytes), RS_NONE};

    if (found.kind == RS_ASCEND_STEP_POINTS)
        found.rank = number_after(name, "step_trace_raw_");
    if (found.kind == RS_ASCEND_STAGE_TIMES && rs_bytes_starts(name, "ascend_cluster_analyse_"))
        found.rank = number_after(rs_bytes_of(strrchr(name.data, '_')), "_");
    return found;
}

static bool is_named_like_table(struct rs_bytes name)
{
    static const char *const stems[] = {"kernel_details", "op_summary", "step_trace_time",
                                        "cluster_step_trace_time", "ascend_cluster_analyse_"};

    for (size_t i = 0; i < RS_COUNT(stems); i++)
        if (rs_bytes_starts(name, stems[i]) && rs_bytes_ends(name, ".csv"))
            return true;
    return false;
}

/* Whether a trace lacks its closing bracket. Of a compressed one that is not known. */
static bool is_unfinished(const struct rs_file *file)
{
    char head[1] = "", tail[16];
    int fd = -1;

    if (!file || file->has_fd || rs_file_open(file, &(struct rs_error){0}, &fd) != RS_OK)
        return false;

    ssize_t got = pread(fd, tail, sizeof tail, rs_max(file->size_bytes - (int)sizeof tail, 0));
    bool is_plain = pread(fd, head, 1, 0) == 1 && head[0] == '[';

    close(fd);
    return is_plain && got > 0 &&
           !rs_bytes_ends(rs_bytes_trim((struct rs_bytes){tail, (size_t)got}), "]");
}

struct rs_probe_result rs_ascend_probe(const struct rs_head *head)
{
    struct rs_bytes name = rs_bytes_of(rs_path_name(head->path)), text = rs_bytes_trim(head->bytes);
    bool promises_database = is_named_like_database(rs_bytes_of(head->path), name);
    struct finding found = {RS_ASCEND_KINDS, RS_NONE};

    if (head->file && (rs_is_database(head->bytes) || promises_database))
        found = examine_database(head, name);
    else if (rs_bytes_starts(text, "["))
        found.kind = array_kind(head, name);
    else if (rs_bytes_starts(text, "{"))
        found = examine_object(head, name);
    else
        found = examine_table(head, name);

    if (found.kind != RS_ASCEND_KINDS)
        return (struct rs_probe_result){
            .match = RS_MATCH_CERTAIN,
            .states_rank = rs_ascend_small(found.rank) != RS_NONE,
            .rank = rs_ascend_small(found.rank),
            .variant = (int)found.kind,
            .is_unfinished = found.kind == RS_ASCEND_TRACE && is_unfinished(head->file),
        };
    if (promises_database || is_named_like_table(name))
        return (struct rs_probe_result){
            .reason = "it is named like a table of Ascend's profiler, but has no such header",
            .looks_damaged = true,
        };
    return (struct rs_probe_result){0};
}
