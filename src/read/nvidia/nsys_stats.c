/* read/nvidia/nsys_stats.c: the reader for the CSV reports of `nsys stats`.
 *
 * The GPU trace names no process, so where the profile has several, each GPU goes to the process
 * whose calls best explain its work. */
#include "read/nvidia/nsys_stats.h"

#include "read/names.h"
#include "read/rounding.h"

static const char *const report_names[] = {
    "cuda_gpu_trace",
    "cuda_api_trace",
    "nvtx_pushpop_trace",
    "cuda_kern_exec_trace",
    "cuda_gpu_kern_sum",
    "cuda_gpu_kern_gb_sum",
    "cuda_gpu_mem_time_sum",
    "cuda_gpu_mem_size_sum",
    "cuda_api_sum",
    "cuda_api_gpu_sum",
    "cuda_gpu_sum",
    "nvtx_sum",
    "nvtx_pushpop_sum",
    "nvtx_startend_sum",
    "osrt_sum",
    /* Until 2022. */
    "gputrace",
    "cudaapitrace",
    "nvtxpptrace",
    "kernexectrace",
    "gpukernsum",
    "gpumemtimesum",
    "gpumemsizesum",
    "cudaapisum",
    "apigpusum",
    "gpusum",
    "nvtxsum",
    "nvtxppsum",
    "osrtsum",
};

enum {
    PROCESSES_MAX = 256 /* that are tried for one correlation id */
};

struct assembly {
    struct rs_nsys_stats stats;
    struct rs_cuda cuda;
    const struct rs_nsys_row *first[RS_DOMAIN_NONE]; /* of the table that counts for a domain */
    struct rs_tuples owners;                         /* (device): a pid */
    bool has_several;                                /* processes */
    int64_t only_pid;
};

static bool counts(const struct assembly *assembly, const struct rs_nsys_row *row)
{
    const struct rs_nsys_row *first = assembly->first[rs_kind_domain(row->activity.kind)];

    return first && first->table == row->table;
}

static void choose_tables(struct assembly *assembly)
{
    const struct rs_nsys_row **first = assembly->first;

    assembly->only_pid = RS_UNKNOWN;
    for (size_t i = 0; i < assembly->stats.rows.count; i++) {
        const struct rs_nsys_row *row = &assembly->stats.rows.items[i];
        enum rs_domain domain = rs_kind_domain(row->activity.kind);

        if (row->report != RS_NSYS_COPY_SIZES &&
            (!first[domain] || row->report < first[domain]->report))
            first[domain] = row;
        if (row->pid == RS_UNKNOWN || row->activity.kind == RS_KIND_ANNOTATION)
            continue;
        assembly->has_several |= assembly->only_pid != RS_UNKNOWN && assembly->only_pid != row->pid;
        assembly->only_pid = row->pid;
    }
}

static bool may_launch(struct rs_bytes call)
{
    return rs_bytes_contains(call, "Launch") || rs_bytes_contains(call, "Memcpy") ||
           rs_bytes_contains(call, "Memset");
}

/* (device, pid): how much of the device's work has a call of that process before it. */
static void count_votes(const struct assembly *assembly, struct rs_tuples *votes)
{
    const struct rs_nsys_stats *stats = &assembly->stats;
    rs_keys calls = {0};
    bool states_pids = false;

    for (uint32_t i = 0; i < stats->rows.count; i++) {
        const struct rs_nsys_row *row = &stats->rows.items[i];

        if (row->report == RS_NSYS_API_TRACE &&
            may_launch(rs_strings_get(&stats->strings, row->activity.name)))
            RS_PUSH(&calls, (struct rs_key){row->activity.correlation, row->activity.start_ns, i});
        if (row->report == RS_NSYS_LAUNCH_TRACE && row->activity.device != RS_NONE) {
            ++*rs_tuples_at(votes, RS_TUPLE(row->activity.device, row->pid));
            states_pids = true;
        }
    }
    rs_keys_sort(&calls);
    for (size_t i = 0; !states_pids && i < stats->rows.count; i++) {
        struct rs_cuda_activity work = stats->rows.items[i].activity;

        if (stats->rows.items[i].report != RS_NSYS_GPU_TRACE || work.correlation == RS_UNKNOWN)
            continue;

        size_t end = rs_keys_count_up_to(&calls, work.correlation, work.start_ns);
        for (size_t at = end;
             at > 0 && end - at < PROCESSES_MAX && calls.items[at - 1].major == work.correlation;
             at--)
            ++*rs_tuples_at(votes,
                            RS_TUPLE(work.device, stats->rows.items[calls.items[at - 1].item].pid));
    }
    votes->entries.failed |= calls.failed;
    RS_VEC_FREE(&calls);
}

/* A tie leaves the device without an owner. */
static void find_owners(struct assembly *assembly)
{
    struct rs_tuples votes = {0}, most = {0};

    count_votes(assembly, &votes);
    for (size_t i = 0; i < votes.entries.count; i++) {
        struct rs_tuple_entry vote = votes.entries.items[i];
        int64_t *best = rs_tuples_at(&most, RS_TUPLE(vote.key.a));

        if (vote.value >= *best)
            *rs_tuples_at(&assembly->owners, RS_TUPLE(vote.key.a)) =
                vote.value > *best ? vote.key.b : 0;
        *best = rs_max(*best, vote.value);
    }
    assembly->cuda.processes.failed |= !rs_tuples_free(&votes);
    assembly->cuda.processes.failed |= !rs_tuples_free(&most);
}

/* NULL for the host events of a process that has no GPU. */
static struct rs_cuda_process *process_of(struct assembly *assembly, const struct rs_nsys_row *row)
{
    int32_t device = row->activity.device;

    if (!assembly->has_several)
        return rs_cuda_process(&assembly->cuda, 0, assembly->only_pid);
    if (device == RS_NONE)
        return assembly->owners.entries.count > 0
                   ? rs_cuda_find(&assembly->cuda, row->pid)
                   : rs_cuda_process(&assembly->cuda, row->pid, row->pid);

    int64_t pid = *rs_tuples_at(&assembly->owners, RS_TUPLE(device));
    return rs_cuda_process(&assembly->cuda, pid > 0 ? pid : -1 - device,
                           pid > 0 ? pid : RS_UNKNOWN);
}

static void add_event(struct assembly *assembly, struct rs_cuda_process *process,
                      const struct rs_nsys_row *row)
{
    struct rs_cuda_activity activity = row->activity;
    struct rs_bytes name = rs_strings_get(&assembly->stats.strings, activity.name);
    const struct rs_nsys_row *calls = assembly->first[RS_DOMAIN_API];

    /* The ids that we made up for launches fit only that report's own calls. */
    if (calls && (calls->report == RS_NSYS_LAUNCH_TRACE) != (row->report == RS_NSYS_LAUNCH_TRACE))
        activity.correlation = RS_UNKNOWN;
    activity.name = rs_rank_intern(process->part, name);
    if (activity.kind == RS_KIND_ANNOTATION) {
        rs_cuda_add_range(&assembly->cuda, process, name.size ? name : rs_bytes_of("(unnamed)"),
                          activity.start_ns, activity.dur_ns, activity.lane);
    } else if (activity.kind == RS_KIND_COPY) {
        struct rs_copy copy = rs_cuda_copy(name, activity.device, RS_NONE, RS_NONE);

        copy.paging = row->paging;
        rs_cuda_add_copy(&assembly->cuda, process, &activity, copy);
    } else {
        rs_cuda_set_blocks(process, rs_cuda_add(&assembly->cuda, process, &activity), row->blocks);
    }
}

/* Device work comes first, since it decides which processes are ranks. */
static void add_events(struct assembly *assembly)
{
    const struct rs_nsys_stats *stats = &assembly->stats;
    struct rs_cuda *cuda = &assembly->cuda;
    size_t left_out = 0;

    for (int on_host = 0; on_host < 2; on_host++) {
        for (size_t i = 0; i < stats->rows.count; i++) {
            const struct rs_nsys_row *row = &stats->rows.items[i];

            if (row->report >= RS_NSYS_KERNEL_SUMS || !counts(assembly, row) ||
                (row->activity.device == RS_NONE) != on_host)
                continue;

            struct rs_cuda_process *process = process_of(assembly, row);
            if (process)
                add_event(assembly, process, row);
            left_out += !process;
        }
    }
    for (size_t i = 0; i < cuda->processes.count; i++) {
        struct rs_rank *part = cuda->processes.items[i]->part;

        part->is_cut = stats->is_cut;
        for (size_t j = 0; j < stats->device_names.entries.count; j++) {
            struct rs_tuple_entry device = stats->device_names.entries.items[j];
            struct rs_bytes name = rs_strings_get(&stats->strings, (uint32_t)device.value);

            RS_PUSH(&part->devices, (struct rs_device){(int32_t)device.key.a,
                                                       rs_rank_intern(part, name), RS_UNKNOWN});
        }
    }
    if (left_out > 0)
        rs_messages_add(cuda->sink->warnings, cuda->path,
                        "left out %zu calls and ranges of processes that no GPU's work can be tied "
                        "to; add the report cuda_kern_exec_trace, or give the .sqlite export",
                        left_out);
}

static void add_sums(const struct assembly *assembly, struct rs_rank *part,
                     const struct rs_read_options *options)
{
    const struct rs_nsys_stats *stats = &assembly->stats;
    struct rs_tuples sizes = {0};

    for (size_t i = 0; i < stats->rows.count; i++)
        if (stats->rows.items[i].report == RS_NSYS_COPY_SIZES)
            *rs_tuples_at(&sizes, RS_TUPLE(stats->rows.items[i].activity.name)) =
                stats->rows.items[i].activity.bytes;
    for (size_t i = 0; i < stats->rows.count; i++) {
        const struct rs_nsys_row *row = &stats->rows.items[i];
        struct rs_bytes name = rs_strings_get(&stats->strings, row->activity.name);
        const int64_t *bytes = rs_tuples_find(&sizes, RS_TUPLE(row->activity.name));
        enum rs_kind kind = row->activity.kind;
        enum rs_op op;

        if (row->report < RS_NSYS_KERNEL_SUMS || !counts(assembly, row))
            continue;
        part->facets |= RS_FACET_TOTALS;
        part->richness++;
        if (!rs_rank_needs(part, RS_FACET_TOTALS))
            continue;
        if (kind == RS_KIND_KERNEL && rs_kernel_is_comm(name.data, options, &op))
            kind = RS_KIND_COMM_KERNEL;
        RS_PUSH(&part->totals, (struct rs_total){kind, rs_rank_intern(part, name), row->calls,
                                                 row->activity.dur_ns, row->min_ns, row->max_ns,
                                                 RS_UNKNOWN, bytes ? *bytes : RS_UNKNOWN});
    }
    part->failed |= !rs_tuples_free(&sizes);
}

static bool free_rows(struct assembly *assembly)
{
    struct rs_nsys_stats *stats = &assembly->stats;
    bool is_whole = !stats->rows.failed && !stats->strings.failed;

    is_whole &= rs_tuples_free(&stats->device_names);
    is_whole &= rs_tuples_free(&stats->launches);
    is_whole &= rs_tuples_free(&assembly->owners);
    rs_strings_free(&stats->strings);
    RS_VEC_FREE(&stats->rows);
    return is_whole;
}

static enum rs_status stats_read(const struct rs_source *source, struct rs_sink *sink,
                                 struct rs_error *error)
{
    const char *path = source->inputs[0]->file.path;
    struct assembly assembly = {{sink}, {sink, path}};
    enum rs_status status =
        rs_read_each(source, rs_nsys_read_reports, &assembly.stats, sink, error);

    choose_tables(&assembly);
    if (status == RS_OK && !assembly.first[RS_DOMAIN_KERNEL] && !assembly.first[RS_DOMAIN_COPY] &&
        !assembly.first[RS_DOMAIN_API] && !assembly.first[RS_DOMAIN_ANNOTATION])
        status = rs_fail(
            error, RS_NOT_A_TRACE,
            "it is a report of `nsys stats`, but times no kernel, copy, CUDA call or range");
    if (status == RS_OK) {
        if (assembly.has_several)
            find_owners(&assembly);
        else
            rs_cuda_process(&assembly.cuda, 0, assembly.only_pid);
        add_events(&assembly);
        rs_rounding_check(sink, path);
        rs_cuda_number(&assembly.cuda, 0);
    }
    status = rs_cuda_close(&assembly.cuda, status, 0, error);
    /* Sums are over the whole profile, so they are no one rank's among several. */
    if (status == RS_OK && sink->parts.count == 1)
        add_sums(&assembly, sink->parts.items[0], sink->options);
    return free_rows(&assembly) ? status : rs_fail_memory(error);
}

static struct rs_probe_result stats_probe(const struct rs_head *head)
{
    struct rs_bytes line;
    char separator;

    return (struct rs_probe_result){
        rs_csv_find_header(head->bytes, rs_nsys_is_header, &separator, &line) ? RS_MATCH_CERTAIN
                                                                              : RS_MATCH_NONE};
}

/* The reports of one profile are named PROFILE_REPORT.csv, perhaps with options after REPORT. */
static void stats_group(struct rs_input **inputs, size_t count, struct rs_arena *arena)
{
    for (size_t i = 0; i < count; i++) {
        const char *path = inputs[i]->file.path, *found = NULL;

        for (size_t j = 0; j < RS_COUNT(report_names); j++) {
            const char *at = strstr(rs_path_name(path), report_names[j]);

            found = at && (!found || at < found) ? at : found;
        }
        if (found)
            inputs[i]->source_key = rs_arena_printf(arena, "%.*s.", (int)(found - path), path);
    }
}

const char *rs_nsys_report_path(const char *profile, size_t index, struct rs_arena *arena)
{
    const char *dot = strrchr(rs_path_name(profile), '.');

    /* Without nsys a .nsys-rep cannot be read, and its reports are all that there is. */
    if (index >= RS_COUNT(report_names) || !dot || strcmp(dot, ".sqlite") != 0)
        return NULL;
    return rs_arena_printf(arena, "%.*s_%s.csv", (int)(dot - profile), profile,
                           report_names[index]);
}

const struct rs_reader rs_reader_nsys_stats = {
    .name = "nsys-stats",
    .summary =
        "the CSV reports of nsys stats: traces and sums of kernels, copies, calls and ranges",
    .probe = stats_probe,
    .group = stats_group,
    .read = stats_read,
};
