/* read/nvidia/comscribe.c: the reader for the files of ComScribe's patched NCCL. They have no
 * header; a row is host, communicator, GPU, source rank, target rank, bytes and often algorithm. */
#include "read/nvidia/nccl_job.h"
#include "read/nvidia/text.h"

enum column {
    HOST,
    COMMUNICATOR,
    DEVICE,
    SOURCE,
    TARGET,
    BYTES,
    ALGORITHM
};

struct flow {
    size_t member;
    int64_t target, bytes, count;
};

struct scribe {
    struct rs_nccl_job job;
    struct rs_tuples member_positions; /* (host, communicator, device, rank) */
    struct rs_tuples sizes;            /* (communicator): one more than its highest rank */
    struct rs_tuples flow_positions;   /* (member, target) */
    RS_VEC(struct flow) flows;

    /* Most rows repeat an earlier one up to the size, and then need no parsing. */
    struct rs_strings starts;
    RS_VEC(size_t) start_flows; /* plus one; 0 for a bad row */
};

static bool is_row(const struct rs_bytes *fields, size_t count)
{
    if (count <= BYTES || fields[HOST].size == 0 || fields[COMMUNICATOR].size == 0)
        return false;
    for (enum column column = DEVICE; column <= BYTES; column++)
        if (rs_parse_decimal(fields[column], 0) < 0)
            return false;
    return true;
}

static bool is_row_with_algorithm(const struct rs_bytes *fields, size_t count)
{
    return count > ALGORITHM && is_row(fields, count) &&
           (rs_bytes_is_nocase(fields[ALGORITHM], "Ring") ||
            rs_bytes_is_nocase(fields[ALGORITHM], "Tree"));
}

/* Six plain fields could be anything, so without the seventh the name must agree. */
static struct rs_probe_result comscribe_probe(const struct rs_head *head)
{
    bool is_named_so = rs_name_matches("comscribe_*_*.csv*", rs_path_name(head->path));
    struct rs_bytes line;
    char separator;

    if (rs_csv_find_header(head->bytes, is_named_so ? is_row : is_row_with_algorithm, &separator,
                           &line))
        return (struct rs_probe_result){RS_MATCH_LIKELY};
    return (struct rs_probe_result){.looks_damaged = is_named_so && head->bytes.size > 0};
}

/* Returns a position plus one, or 0. */
static size_t find_flow(struct scribe *scribe, const struct rs_csv *csv)
{
    struct rs_nccl_job *job = &scribe->job;
    int64_t device = rs_whole_field(csv, DEVICE, RS_NCCL_RANKS_MAX);
    int64_t source = rs_whole_field(csv, SOURCE, RS_NCCL_RANKS_MAX);
    int64_t target = rs_whole_field(csv, TARGET, RS_NCCL_RANKS_MAX);

    if (device < 0 || source < 0 || target < 0)
        return 0;

    struct rs_nccl_member member = {
        rs_strings_intern(&job->strings, rs_csv_field(csv, HOST)),
        RS_UNKNOWN,
        device,
        (int32_t)device,
        (int32_t)source,
        .id = rs_strings_intern(&job->strings, rs_csv_field(csv, COMMUNICATOR))};
    int64_t *size = rs_tuples_at(&scribe->sizes, RS_TUPLE(member.id));
    *size = rs_max(*size, rs_max(source, target) + 1);

    int64_t *known =
        rs_tuples_at(&scribe->member_positions, RS_TUPLE(member.host, member.id, device, source));
    if (*known == 0 && RS_PUSH(&job->members, member))
        *known = (int64_t)job->members.count;

    int64_t *flow = rs_tuples_at(&scribe->flow_positions, RS_TUPLE(*known, target));
    if (*known && *flow == 0 && RS_PUSH(&scribe->flows, (struct flow){(size_t)*known - 1, target}))
        *flow = (int64_t)scribe->flows.count;
    return (size_t)*flow;
}

static bool take_row(struct scribe *scribe, const struct rs_csv *csv)
{
    int64_t bytes = rs_whole_field(csv, BYTES, INT64_MAX);

    if (bytes < 0)
        return false;

    uint32_t start =
        rs_strings_intern(&scribe->starts, rs_bytes_between(csv->fields.items[HOST].data,
                                                            csv->fields.items[BYTES].data));
    if (start > scribe->start_flows.count)
        RS_PUSH(&scribe->start_flows, find_flow(scribe, csv));
    if (start == 0 || start > scribe->start_flows.count || !scribe->start_flows.items[start - 1])
        return false;

    struct flow *flow = &scribe->flows.items[scribe->start_flows.items[start - 1] - 1];
    flow->bytes = rs_add(flow->bytes, bytes);
    flow->count++;
    return true;
}

static enum rs_status read_file(void *context, const struct rs_file *file, struct rs_error *error)
{
    struct scribe *scribe = context;
    struct rs_faults faults = {0};
    int64_t rows = 0;
    size_t width = 0;
    struct rs_csv csv;

    rs_csv_open_lines(&csv, file, is_row, error);
    while (rs_csv_next(&csv)) {
        if (rs_csv_is_total(&csv)) {
            rs_faults_add(&faults, csv.line, false, "it is a spreadsheet's total");
        } else if (!csv.is_cut && !(csv.is_unended && csv.fields.count < width) &&
                   take_row(scribe, &csv)) {
            rows++;
            width = csv.fields.count;
            if (csv.is_unended && width == BYTES + 1)
                rs_messages_add(scribe->job.sink->warnings, file->path,
                                "the last line has no line end, so its size may be cut off");
        } else if (rows > 0 || rs_whole_field(&csv, SOURCE, INT64_MAX) >= 0) {
            /* What comes before the first row is a title, or a header that someone added. */
            rs_faults_add(&faults, csv.line, csv.is_unended,
                          "fields 3 to 6 (GPU, source, target, bytes) are not all whole numbers");
        }
    }

    enum rs_status status = csv.status;
    if (status == RS_OK)
        status =
            rs_faults_report(&faults, rows, csv.window.stream, file->path, scribe->job.sink, error);
    rs_csv_close(&csv);
    return status;
}

static enum rs_status comscribe_read(const struct rs_source *source, struct rs_sink *sink,
                                     struct rs_error *error)
{
    struct scribe scribe = {{sink, source->inputs[0]->file.path, .hosts = 1}};
    struct rs_nccl_job *job = &scribe.job;
    enum rs_status status = rs_read_each(source, read_file, &scribe, sink, error);

    if (status == RS_OK && scribe.flows.count == 0)
        status = rs_fail(error, RS_BAD_INPUT, "it has no whole row");
    for (size_t i = 0; i < job->members.count; i++)
        job->members.items[i].size =
            (int32_t)rs_tuples_get(&scribe.sizes, RS_TUPLE(job->members.items[i].id));
    if (status == RS_OK)
        status = rs_nccl_job_settle(job, error);
    for (size_t i = 0; status == RS_OK && i < scribe.flows.count; i++) {
        const struct flow *flow = &scribe.flows.items[i];

        rs_nccl_part(job, flow->member)->richness += flow->count;
        /* Its size is our inference, and the root of a reduce has no rows to be missed. */
        rs_nccl_part(job, flow->member)->world_size = RS_NONE;
        rs_nccl_add_link(job, flow->member, flow->target,
                         (struct rs_link){RS_TRAFFIC_COLLECTIVE, .bytes = flow->bytes,
                                          .count = flow->count, RS_UNKNOWN, true});
    }
    job->failed |= scribe.flows.failed || scribe.starts.failed || scribe.start_flows.failed;
    job->failed |= !rs_tuples_free(&scribe.member_positions);
    job->failed |= !rs_tuples_free(&scribe.sizes);
    job->failed |= !rs_tuples_free(&scribe.flow_positions);
    RS_VEC_FREE(&scribe.flows);
    RS_VEC_FREE(&scribe.start_flows);
    rs_strings_free(&scribe.starts);
    return rs_nccl_job_close(job, status, error);
}

const struct rs_reader rs_reader_comscribe = {
    .name = "comscribe",
    .summary = "ComScribe's comscribe_OP_RANK.csv",
    .probe = comscribe_probe,
    .group = rs_group_by_folder,
    .read = comscribe_read,
};
