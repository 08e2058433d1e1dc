/* read/nvidia/snoopie.c: the reader for Snoopie's logs, a row for each access to a peer's memory.
 */
#include "read/nvidia/cuda.h"
#include "read/nvidia/text.h"

#include <inttypes.h>

struct log {
    struct rs_csv csv;
    int opcode, running, memory; /* positions */
    size_t width;
    struct rs_tuples accesses; /* (running device, memory's device, is a write, bytes): how many */
    struct rs_faults faults;
    int64_t rows;
};

static bool is_header(const struct rs_bytes *fields, size_t count)
{
    return rs_csv_find(fields, count, "op_code") >= 0 &&
           (rs_csv_find(fields, count, "running_dev_id") >= 0 ||
            rs_csv_find(fields, count, "mem_dev_id") >= 0);
}

static struct rs_probe_result snoopie_probe(const struct rs_head *head)
{
    struct rs_bytes line;
    char separator;

    if (rs_csv_find_header(head->bytes, is_header, &separator, &line))
        return (struct rs_probe_result){RS_MATCH_CERTAIN};
    return (struct rs_probe_result){
        .looks_damaged = rs_bytes_starts(rs_bytes_of(rs_path_name(head->path)), "snoopie_log")};
}

/* From a modifier as in LDG.E.128 or STG.E.U8, since the column mem_range always says 4. */
static int64_t access_bytes(struct rs_bytes opcode)
{
    for (size_t i = 1; i < opcode.size; i++) {
        if (opcode.data[i - 1] != '.')
            continue;

        char type = (char)(opcode.data[i] | 0x20);
        size_t start = i + (type == 'u' || type == 's' || type == 'f');
        struct rs_bytes rest = {opcode.data + start, opcode.size - start};
        int64_t bits = rest.size > 0 && rs_is_digit(rest.data[0]) ? rs_take_int(&rest) : 0;

        if ((rest.size == 0 || rest.data[0] == '.') && bits >= 8 && bits <= 256 &&
            (bits & (bits - 1)) == 0)
            return bits / 8;
    }
    return 4;
}

static enum rs_status take_header(struct log *log, struct rs_error *error)
{
    const struct rs_bytes *fields = log->csv.fields.items;

    log->width = log->csv.fields.count;
    log->opcode = rs_csv_find(fields, log->width, "op_code");
    log->running = rs_csv_find(fields, log->width, "running_dev_id");
    log->memory = rs_csv_find(fields, log->width, "mem_dev_id");
    if (log->running < 0 || log->memory < 0)
        return rs_fail(error, RS_BAD_INPUT, "line %" PRId64 ": the table has no column %s",
                       log->csv.line, log->running < 0 ? "running_dev_id" : "mem_dev_id");
    return RS_OK;
}

static enum rs_status read_rows(struct log *log, struct rs_error *error)
{
    struct rs_csv *csv = &log->csv;
    enum rs_status status = take_header(log, error);

    while (status == RS_OK && rs_csv_next(csv)) {
        struct rs_bytes opcode = rs_csv_field(csv, log->opcode);
        int64_t running = rs_whole_field(csv, log->running, RS_CUDA_DEVICE_MAX);
        int64_t memory = rs_whole_field(csv, log->memory, RS_CUDA_DEVICE_MAX);
        bool is_cut = csv->is_cut || (csv->is_unended && csv->fields.count < log->width);

        if (!is_cut && running != RS_UNKNOWN && memory != RS_UNKNOWN && opcode.size >= 2) {
            /* Atomics and reductions write. */
            bool is_write = (opcode.data[0] | 0x20) != 'l' || (opcode.data[1] | 0x20) != 'd';

            ++*rs_tuples_at(&log->accesses,
                            RS_TUPLE(running, memory, is_write, access_bytes(opcode)));
            log->rows++;
        } else if (!is_cut && is_header(csv->fields.items, csv->fields.count)) {
            status = take_header(log, error);
        } else {
            rs_faults_add(&log->faults, csv->line, csv->is_unended,
                          "op_code is empty, or running_dev_id or mem_dev_id is no GPU's number");
        }
    }
    return status == RS_OK ? csv->status : status;
}

static enum rs_status make_part(const struct log *log, struct rs_sink *sink, const char *path,
                                struct rs_error *error)
{
    struct rs_rank *part = rs_sink_open(sink);
    struct rs_bytes name = rs_bytes_after(rs_bytes_of(rs_path_name(path)), "snoopie_log_");

    if (!part)
        return rs_fail_memory(error);
    part->pid = rs_take_int(&name);
    part->facets = RS_FACET_LINKS;
    part->richness = log->rows;
    for (size_t i = 0; i < log->accesses.entries.count; i++) {
        struct rs_tuple key = log->accesses.entries.items[i].key;
        int64_t count = log->accesses.entries.items[i].value, bytes = count * key.d;
        struct rs_endpoint running = rs_cuda_end((int32_t)key.a);
        struct rs_endpoint memory = rs_cuda_end((int32_t)key.b);
        bool is_write = key.c;

        RS_PUSH(&part->links,
                (struct rs_link){RS_TRAFFIC_ZERO_COPY, is_write ? running : memory,
                                 is_write ? memory : running, bytes, count, RS_UNKNOWN});
        if (running.number == memory.number)
            continue;
        RS_PUSH(&part->remote_accesses,
                (struct rs_remote_access){running.number, RS_MEMORY_PEER, is_write, bytes, count});
        /* Both ways are measured, so one without rows is 0 rather than unknown. */
        RS_PUSH(&part->remote_accesses,
                (struct rs_remote_access){running.number, RS_MEMORY_PEER, !is_write, 0, 0});
    }
    rs_sink_close(sink, part, 0, path);
    return RS_OK;
}

static enum rs_status snoopie_read(const struct rs_source *source, struct rs_sink *sink,
                                   struct rs_error *error)
{
    const struct rs_file *file = &source->inputs[0]->file;
    struct log log = {0};
    enum rs_status status = rs_csv_open(&log.csv, file, is_header, error);

    if (status == RS_OK)
        status = read_rows(&log, error);
    if (status == RS_OK)
        status =
            rs_faults_report(&log.faults, log.rows, log.csv.window.stream, file->path, sink, error);
    if (status == RS_OK)
        status = make_part(&log, sink, file->path, error);
    rs_csv_close(&log.csv);
    return rs_tuples_free(&log.accesses) ? status : rs_fail_memory(error);
}

const struct rs_reader rs_reader_snoopie = {
    .name = "snoopie",
    .summary = "Snoopie's logs of accesses to other GPUs' memory",
    .probe = snoopie_probe,
    .read = snoopie_read,
};
