/* read/nvidia/nvprof_csv.c: the reader for `nvprof --csv`: tables among chatter and program output.
 * The chatter holds the command line, so none of it is kept. */
#include "read/nvidia/nvprof_csv.h"

#include "read/rounding.h"

#include <inttypes.h>

#define NCCL_APART "NCCL's calls in it are not read; save its `NCCL INFO` lines as a separate file"

static const char *const column_names[RS_NVPROF_COLUMNS] = {
    "Start",       "Duration",    "Size",       "Unified Memory",
    "Device",      "Stream",      "Src Dev",    "Dst Dev",
    "SrcMemType",  "DstMemType",  "Name",       "Correlation_ID",
    "Type",        "Time",        "Calls",      "Avg",
    "Min",         "Max",         "Total",      "Kernel",
    "Invocations", "Metric Name", "Event Name", "Count",
    "Total Size",  "Total Time",
};

/* A kind of table: the headings that tell it, and who takes its rows. */
struct mode {
    const char *marks[4];
    const char *(*take)(struct rs_nvprof *file);
    const char *needed; /* one more heading, which the rows cannot do without */
};

static const struct mode modes[] = {
    {{"Start", "Duration", "Grid X"}, rs_nvprof_take_event, "Name"},
    {{"Start", "Duration", "Name"}, rs_nvprof_take_event, "Name"},
    {{"Time(%)", "Time", "Calls"}, rs_nvprof_take_total, "Name"},
    {{"Device", "Count", "Total Size"}, rs_nvprof_take_migrations, "Total Time"},
    {{"Device", "Kernel", "Invocations"}, rs_nvprof_take_metric_summary, "Avg"},
    {{"Device", "Context", "Stream", "Kernel"}, rs_nvprof_take_launch_metrics, "Kernel"},
};

/* A probe's variant. */
enum {
    ONLY_FILE,
    ONE_OF_SEVERAL
};

struct reading {
    struct rs_nvprof file;
    const struct mode *mode; /* NULL outside a table */
    bool expects_units, has_result;
    int64_t pid;
    bool has_nccl_calls; /* among the program output */
};

static const struct mode *mode_of(const struct rs_bytes *fields, size_t count)
{
    for (const struct mode *mode = modes; mode < modes + RS_COUNT(modes); mode++) {
        size_t found = 0;

        while (found < RS_COUNT(mode->marks) &&
               (!mode->marks[found] || rs_csv_find(fields, count, mode->marks[found]) >= 0))
            found++;
        if (found == RS_COUNT(mode->marks))
            return mode;
    }
    return NULL;
}

static bool is_header(const struct rs_bytes *fields, size_t count)
{
    return mode_of(fields, count) != NULL;
}

/* Any table of one's own may have a start, a duration and a name. */
static bool is_telling_header(const struct rs_bytes *fields, size_t count)
{
    const struct mode *mode = mode_of(fields, count);

    return mode && (mode != &modes[1] || rs_csv_find(fields, count, "Correlation_ID") >= 0);
}

static struct rs_probe_result nvprof_probe(const struct rs_head *head)
{
    struct rs_bytes line;
    char separator;

    if (memchr(head->bytes.data, '\0', (size_t)rs_min((int64_t)head->bytes.size, 32)))
        return (struct rs_probe_result){RS_MATCH_NONE};
    if (rs_bytes_contains(head->bytes, "== NVPROF is profiling") ||
        rs_bytes_contains(head->bytes, "== Profiling result:") ||
        rs_csv_find_header(head->bytes, is_telling_header, &separator, &line))
        return (struct rs_probe_result){RS_MATCH_LIKELY};
    return (struct rs_probe_result){RS_MATCH_NONE};
}

static void nvprof_group(struct rs_input **inputs, size_t count, struct rs_arena *arena)
{
    (void)arena;
    for (size_t i = 0; i < count; i++)
        inputs[i]->probe.variant = count > 1 ? ONE_OF_SEVERAL : ONLY_FILE;
}

static void leave_process(struct rs_nvprof *file)
{
    size_t open = file->open_ranges.count;

    if (open > 0)
        rs_messages_add(file->cuda.sink->warnings, file->cuda.path,
                        "left out %zu NVTX range%s with no end", open, rs_plural(open));
    file->open_ranges.count = 0;
    if (file->process)
        rs_feed_free(&file->feed);
    file->process = NULL;
}

static enum rs_status enter_process(struct reading *reading, struct rs_error *error)
{
    struct rs_nvprof *file = &reading->file;

    reading->has_result = true;
    if (file->process && file->process->part->pid == reading->pid)
        return RS_OK;
    leave_process(file);
    file->process = rs_cuda_process(&file->cuda, reading->pid, reading->pid);
    if (!file->process)
        return rs_fail_memory(error);
    file->feed = (struct rs_counter_feed){file->process->part};
    return RS_OK;
}

/* A line like `==4275== API calls:`. False if it is none. */
static bool take_chatter(struct reading *reading, struct rs_bytes line)
{
    struct rs_nvprof *file = &reading->file;
    struct rs_bytes rest = rs_bytes_after(line, "==");
    int64_t pid = rs_take_int(&rest);

    if (!rs_bytes_starts(line, "==") || !rs_bytes_starts(rest, "=="))
        return false;
    while (rs_bytes_starts(rest, "="))
        rest = rs_bytes_after(rest, "=");
    rest = rs_bytes_trim(rest);
    if (rs_bytes_starts(rest, "Warning") && rs_bytes_contains(rest, "invalid timestamps"))
        rs_messages_add(file->cuda.sink->warnings, file->cuda.path,
                        "line %" PRId64 ": nvprof says that it dropped records", file->csv.line);
    if (rs_bytes_starts(rest, "Device \""))
        file->section_device = rs_nvprof_device((struct rs_bytes){rest.data, rest.size - 1});
    if (rs_bytes_is(rest, "API calls:") && file->section != RS_NVPROF_NVTX)
        file->section = RS_NVPROF_API;
    if (rs_bytes_ends(rest, "result:")) {
        file->section = rs_bytes_starts(rest, "NVTX") ? RS_NVPROF_NVTX : RS_NVPROF_GPU;
        file->section_device = RS_NONE;
        reading->pid = pid;
        reading->mode = NULL;
    }
    return true;
}

static enum rs_status take_header(struct reading *reading, const struct mode *mode,
                                  struct rs_error *error)
{
    struct rs_nvprof *file = &reading->file;
    const struct rs_bytes *fields = file->csv.fields.items;
    size_t count = file->csv.fields.count;

    if (file->csv.is_unended) {
        rs_faults_add(&file->faults, file->csv.line, true, NULL);
        return enter_process(reading, error);
    }
    if (rs_csv_find(fields, count, mode->needed) < 0)
        return rs_fail(error, RS_BAD_INPUT, "line %" PRId64 ": the table has no column %s",
                       file->csv.line, mode->needed);
    for (int column = 0; column < RS_NVPROF_COLUMNS; column++)
        file->position[column] = rs_csv_find(fields, count, column_names[column]);
    while (fields[count - 1].size == 0)
        count--;
    file->headings.count = 0;
    for (size_t i = 0; i < count; i++)
        RS_PUSH(&file->headings,
                (struct rs_nvprof_heading){rs_bytes_of(rs_arena_copy(&file->cuda.arena, fields[i])),
                                           {""}});
    reading->mode = mode;
    reading->expects_units = true;
    return file->headings.failed ? rs_fail_memory(error) : enter_process(reading, error);
}

static bool take_units(struct rs_nvprof *file)
{
    const struct rs_csv *csv = &file->csv;

    for (size_t i = 0; i < csv->fields.count; i++)
        for (size_t at = 0; at < csv->fields.items[i].size; at++)
            if (rs_is_digit(csv->fields.items[i].data[at]) || at > 4)
                return false;
    for (size_t i = 0; i < file->headings.count; i++)
        file->headings.items[i].unit = rs_nvprof_unit(rs_csv_field(csv, (int)i));
    return true;
}

/* A line of another shape is the program's own output, unless it starts like a row. */
static void take_row(struct reading *reading)
{
    struct rs_nvprof *file = &reading->file;
    const struct rs_csv *csv = &file->csv;
    size_t count = csv->fields.count, width = file->headings.count;
    const char *fault;

    if (csv->is_cut || (csv->is_unended && count < width))
        fault = "it is cut off";
    else if (count > width && csv->fields.items[width].size > 0 &&
             reading->mode->take != rs_nvprof_take_migrations && count != width + 1)
        fault = "it has more fields than the header";
    else if (count + 1 < width)
        fault = "it has fewer fields than the header";
    else if (reading->expects_units && take_units(file))
        fault = NULL;
    else if (!(fault = reading->mode->take(file)))
        file->good_rows++;

    bool is_row = count > width / 2 ||
                  ((count > 1 || csv->is_unended) && rs_is_digit(csv->fields.items[0].data[0]));
    reading->expects_units &= !is_row;
    if (fault && (is_row || csv->is_cut))
        rs_faults_add(&file->faults, csv->line, csv->is_unended, fault);
}

static enum rs_status read_lines(struct reading *reading, struct rs_error *error)
{
    struct rs_csv *csv = &reading->file.csv;
    enum rs_status status = RS_OK;

    while (status == RS_OK && rs_csv_next(csv)) {
        struct rs_bytes first = csv->fields.items[0];
        bool is_data = first.size > 0 && (rs_is_digit(first.data[0]) || rs_bytes_ends(first, ")"));
        const struct mode *mode = NULL;

        if (csv->fields.count == 1 && rs_bytes_contains(first, ": opCount "))
            reading->has_nccl_calls = true;
        /* "Time(%)" too ends in a parenthesis. */
        if (!is_data || rs_bytes_ends(first, "%)")) {
            if (take_chatter(reading, first))
                continue;
            mode = mode_of(csv->fields.items, csv->fields.count);
        }
        if (mode)
            status = take_header(reading, mode, error);
        else if (!is_data && rs_bytes_starts(first, "No ") && rs_bytes_contains(first, "profiled"))
            status = enter_process(reading, error);
        else if (reading->mode)
            take_row(reading);
    }
    return status == RS_OK ? csv->status : status;
}

/* A summary's copies have no sizes, and must not displace the same copies of a trace. */
static void prefer_traced_copies(struct rs_rank *part)
{
    size_t kept = 0;

    if (!(part->facets & RS_FACET_COPIES))
        return;
    for (size_t i = 0; i < part->links.count; i++)
        if (part->links.items[i].bytes != RS_UNKNOWN)
            part->links.items[kept++] = part->links.items[i];
    part->links.count = kept;
    kept = 0;
    for (size_t i = 0; i < part->totals.count; i++)
        if (rs_kind_domain(part->totals.items[i].kind) != RS_DOMAIN_COPY)
            part->totals.items[kept++] = part->totals.items[i];
    part->totals.count = kept;
}

static enum rs_status nvprof_read(const struct rs_source *source, struct rs_sink *sink,
                                  struct rs_error *error)
{
    const struct rs_file *input = &source->inputs[0]->file;
    struct reading reading = {{.cuda = {sink, input->path}, .section_device = RS_NONE},
                              .pid = RS_UNKNOWN};
    struct rs_nvprof *file = &reading.file;
    enum rs_status status = rs_csv_open_lines(&file->csv, input, is_header, error);

    if (status == RS_OK)
        status = read_lines(&reading, error);
    if (status == RS_OK && !reading.has_result)
        status = rs_fail(error, RS_NOT_A_TRACE,
                         "it is nvprof's output, but has no CSV table; run nvprof with --csv%s",
                         reading.has_nccl_calls ? ". " NCCL_APART : "");
    if (status == RS_OK && reading.has_nccl_calls)
        rs_messages_add(sink->warnings, input->path, NCCL_APART);
    if (status == RS_OK)
        status = rs_faults_report(&file->faults, file->good_rows, file->csv.window.stream,
                                  input->path, sink, error);
    leave_process(file);
    if (status == RS_OK)
        rs_rounding_check(sink, input->path);
    for (size_t i = 0; i < file->cuda.processes.count; i++)
        prefer_traced_copies(file->cuda.processes.items[i]->part);
    if (source->inputs[0]->probe.variant == ONLY_FILE)
        rs_cuda_number(&file->cuda, 0);
    else if (file->cuda.processes.count > 1)
        rs_messages_add(sink->warnings, input->path,
                        "among other logs its %zu processes count as one rank; put %%p into "
                        "nvprof's --log-file to keep them apart",
                        file->cuda.processes.count);
    file->cuda.processes.failed |= file->open_ranges.failed;
    rs_csv_close(&file->csv);
    RS_VEC_FREE(&file->headings);
    RS_VEC_FREE(&file->open_ranges);
    return rs_cuda_close(&file->cuda, status, 0, error);
}

const struct rs_reader rs_reader_nvprof_csv = {
    .name = "nvprof",
    .summary = "nvprof --csv: traces, summaries, metrics and events",
    .probe = nvprof_probe,
    .group = nvprof_group,
    .read = nvprof_read,
};
