/* read/rocm/rocm.c: the reader of rocprof v1, v2 and v3 and of rocprof-compute. */
#include "base/database.h"
#include "read/rocm/formats.h"
#include "read/rounding.h"

static const struct {
    const char *role;
    rs_rocm_file_reader *read;
} formats[RS_ROCM_FORMATS] = {
    [RS_ROCM_SYSINFO] = {"system description", rs_rocm_read_csv},
    [RS_ROCM_AGENTS] = {"devices", rs_rocm_read_csv},
    [RS_ROCM_ROCPD] = {"rocpd database", rs_rocm_read_rocpd},
    [RS_ROCM_SDK_JSON] = {"rocprofv3 JSON", rs_rocm_read_sdk_json},
    [RS_ROCM_DISPATCHES] = {"kernels", rs_rocm_read_csv},
    [RS_ROCM_COPY_ROWS] = {"copies", rs_rocm_read_csv},
    [RS_ROCM_CALL_ROWS] = {"calls", rs_rocm_read_csv},
    [RS_ROCM_V1_DATABASE] = {"rocprof v1 database", rs_rocm_read_v1_database},
    [RS_ROCM_WIDE_COUNTERS] = {"counters", rs_rocm_read_csv},
    [RS_ROCM_LONG_COUNTERS] = {"counters", rs_rocm_read_csv},
    [RS_ROCM_V1_JSON] = {"rocprof v1 JSON", rs_rocm_read_v1_json},
    [RS_ROCM_STATS] = {"totals, where no trace has them", rs_rocm_read_csv},
};

static int variant_of(const struct rs_head *head)
{
    struct rs_bytes text = rs_bytes_trim(head->bytes);

    if (rs_is_database(head->bytes))
        return (int)rs_rocm_database_format(head);
    if (!rs_bytes_starts(text, "{") && !rs_bytes_starts(text, "["))
        return rs_rocm_csv_variant(head);
    if (rs_bytes_contains(text, "\"rocprofiler-sdk-tool\""))
        return RS_ROCM_SDK_JSON;
    /* Its lists of processes can fill the head, before any event shows its BeginNs. */
    if (rs_bytes_contains(text, "\"traceEvents\"") &&
        (rs_bytes_contains(text, "\"BeginNs\"") || rs_bytes_contains(text, "\"GPU Barriers0\"")))
        return RS_ROCM_V1_JSON;
    return RS_ROCM_NO_FORMAT;
}

static struct rs_probe_result rocm_probe(const struct rs_head *head)
{
    int variant = variant_of(head);
    const char *name = rs_path_name(head->path);

    if (variant == RS_ROCM_STATS && !rs_rocm_stats_fact(head->path))
        return (struct rs_probe_result){.reason = "it sums no kernels, copies or calls by name"};
    if (variant == RS_ROCM_NO_FORMAT &&
        (strstr(name, "counter_collection.csv") || strstr(name, "kernel_trace.csv") ||
         strstr(name, "pmc_perf.csv")))
        return (struct rs_probe_result){.reason = "it has no header with Kernel_Name and Agent_Id",
                                        .looks_damaged = true};
    return (struct rs_probe_result){variant ? RS_MATCH_CERTAIN : RS_MATCH_NONE, .variant = variant};
}

static void rocm_group(struct rs_input **inputs, size_t count, struct rs_arena *arena)
{
    for (size_t i = 0; i < count; i++)
        inputs[i]->role = formats[rs_rocm_format_of(inputs[i])].role;
    rs_rocm_group(inputs, count, arena);
}

/* rocprof-compute's joined file goes before the passes that it was made from. */
static int turn_of(const struct rs_input *input)
{
    bool is_joined = rs_bytes_starts(rs_bytes_of(rs_path_name(input->file.path)), "pmc_perf.");

    return is_joined ? 2 * RS_ROCM_WIDE_COUNTERS - 1 : 2 * (int)rs_rocm_format_of(input);
}

/* A file that cannot be read costs only itself, unless it is the only one. */
static enum rs_status read_files(const struct rs_source *source, struct rs_rocm_process *process,
                                 struct rs_error *error)
{
    for (int turn = 0; turn < 2 * RS_ROCM_FORMATS; turn++) {
        for (size_t i = 0; i < source->count; i++) {
            const struct rs_input *input = source->inputs[i];

            if (turn_of(input) != turn)
                continue;

            enum rs_status status =
                formats[rs_rocm_format_of(input)].read(process, &input->file, error);
            if (status == RS_NO_MEMORY ||
                (status != RS_OK && source->count == 1 && process->part->richness == 0))
                return status;
            if (status != RS_OK)
                rs_messages_add(process->sink->warnings, input->file.path, "%s", error->message);
        }
    }
    return RS_OK;
}

static enum rs_status explain_emptiness(const struct rs_source *source, const struct rs_sink *sink,
                                        struct rs_error *error)
{
    if (sink->warnings->list.count > 0) {
        struct rs_message first = sink->warnings->list.items[0];

        if (source->count == 1)
            return rs_fail(error, RS_BAD_INPUT, "%s", first.text);
        return rs_fail(error, RS_BAD_INPUT, "its run has nothing to read: %s: %s", first.file,
                       first.text);
    }
    for (size_t i = 0; i < source->count; i++)
        if (rs_rocm_format_of(source->inputs[i]) > RS_ROCM_AGENTS)
            return rs_fail(error, RS_BAD_INPUT, "its run recorded no kernel, copy or call");
    return rs_fail(error, RS_NOT_A_TRACE, "it only describes the devices; give its whole folder");
}

static size_t count_counter_files(const struct rs_source *source)
{
    size_t count = 0;

    for (size_t i = 0; i < source->count; i++)
        count += formats[rs_rocm_format_of(source->inputs[i])].read != rs_rocm_read_csv ||
                 source->inputs[i]->probe.variant >> RS_ROCM_FORMAT_BITS;
    return count;
}

static enum rs_status rocm_read(const struct rs_source *source, struct rs_sink *sink,
                                struct rs_error *error)
{
    struct rs_rank *part = rs_sink_open(sink);

    if (!part)
        return rs_fail_memory(error);

    struct rs_rocm_process process = {sink, part, {part}, .capture = {RS_UNKNOWN, RS_UNKNOWN}};
    process.has_passes = count_counter_files(source) > 1;

    enum rs_status status = read_files(source, &process, error);

    rs_rocm_finish(&process);
    if (status == RS_OK && part->richness == 0)
        status = explain_emptiness(source, sink, error);
    if (status == RS_OK) {
        rs_rounding_check(sink, source->inputs[0]->file.path);
        rs_sink_close(sink, part, 0, source->inputs[0]->file.path);
    }
    return status;
}

const struct rs_reader rs_reader_rocm = {
    .name = "rocm",
    .summary = "rocprof v1, v2 and v3 (CSV, JSON, databases) and rocprof-compute",
    .probe = rocm_probe,
    .group = rocm_group,
    .read = rocm_read,
};
