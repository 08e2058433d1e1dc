/* read/nvidia/inspector.c: the reader for NCCL Inspector's files, a JSON object to a line. */
#include "base/json/text.h"
#include "base/sort.h"
#include "read/nvidia/nccl_arrivals.h"
#include "read/nvidia/text.h"

#include <inttypes.h>

enum field {
    ID,
    RANK,
    SIZE,
    NODES,
    HOST,
    PID,
    DUMPED, /* when it was written, which is after the call */
    OP,
    SEQUENCE,
    BYTES,
    TIME,
    SOURCE, /* of the time; a collective on the CPU lasts only as long as its launch */
    PEER,
    FIELDS
};

struct record {
    struct rs_bytes field[FIELDS]; /* empty if absent */
};

/* A member's calls of one op and peer. */
struct series {
    struct rs_nccl_calls calls;
    int64_t first, last; /* sequence numbers */
    int64_t first_dump_ns;
};

struct inspection {
    struct rs_nccl_job job;
    struct rs_tuples member_positions; /* (id, rank, host, pid) */
    struct rs_tuples series_positions; /* (member, op, peer) */
    RS_VEC(struct series) series;
    rs_nccl_timed_calls timed;
    int64_t span_ns; /* of the dumps of any one series */
    size_t member;   /* of the latest header, plus one */
};

/* A collective's keys start with coll_, and those of a send or receive with p2p_. */
static enum field field_of(struct rs_bytes key)
{
    size_t prefix = rs_bytes_starts(key, "coll") ? 4 : rs_bytes_starts(key, "p2p") ? 3 : 0;
    struct rs_bytes rest = {key.data + prefix, key.size - prefix};

    if (prefix > 0)
        return rest.size == 0                         ? OP
               : rs_bytes_is(rest, "_sn")             ? SEQUENCE
               : rs_bytes_is(rest, "_msg_size_bytes") ? BYTES
               : rs_bytes_is(rest, "_exec_time_us")   ? TIME
               : rs_bytes_is(rest, "_timing_source")  ? SOURCE
               : rs_bytes_is(rest, "_peer")           ? PEER
                                                      : FIELDS;
    return rs_bytes_is(key, "id")                  ? ID
           : rs_bytes_is(key, "rank")              ? RANK
           : rs_bytes_is(key, "n_ranks")           ? SIZE
           : rs_bytes_is(key, "nnodes")            ? NODES
           : rs_bytes_is(key, "hostname")          ? HOST
           : rs_bytes_is(key, "pid")               ? PID
           : rs_bytes_is(key, "dump_timestamp_us") ? DUMPED
                                                   : FIELDS;
}

/* Takes the object at the cursor, and at the top level those in it, in one pass. */
static bool take_object(struct rs_json_cursor *cursor, bool is_top, struct record *record)
{
    if (rs_json_expect(cursor, '{') != RS_JSON_WHOLE)
        return false;
    while (rs_json_expect(cursor, '}') != RS_JSON_WHOLE) {
        struct rs_json_value key, value;

        if (!rs_json_take_tight_key(cursor, &key) || !rs_json_skip_space(cursor))
            return false;
        if (is_top && *cursor->p == '{') {
            if (!take_object(cursor, false, record))
                return false;
        } else if (rs_json_take_value(cursor, &value) == RS_JSON_WHOLE) {
            enum field field = field_of(rs_json_bytes(key));

            if (field != FIELDS)
                record->field[field] = rs_json_bytes(value);
        } else {
            return false;
        }
        rs_json_expect(cursor, ',');
    }
    return true;
}

static int64_t number_in(const struct record *record, enum field field, int shift)
{
    struct rs_bytes text = record->field[field];
    int64_t number = text.size ? rs_parse_padded_decimal(text, shift) : RS_UNKNOWN;

    return number >= 0 ? number : RS_UNKNOWN;
}

static uint32_t host_in(struct rs_nccl_job *job, const struct record *record)
{
    struct rs_bytes name = record->field[HOST];

    return rs_json_intern(&job->strings, (struct rs_json_value){name.data, (uint32_t)name.size,
                                                                memchr(name.data, '\\', name.size)
                                                                    ? RS_JSON_ESCAPED
                                                                    : RS_JSON_STRING});
}

static bool take_header(struct inspection *inspection, const struct record *record)
{
    struct rs_nccl_job *job = &inspection->job;
    int64_t rank = number_in(record, RANK, 0), size = number_in(record, SIZE, 0);

    inspection->member = 0;
    if (rank < 0 || rank >= size || size > RS_NCCL_RANKS_MAX)
        return false;

    struct rs_nccl_member member = {
        host_in(job, record),  number_in(record, PID, 0),
        .device = RS_NONE,     .rank = (int32_t)rank,
        .size = (int32_t)size, .id = rs_strings_intern(&job->strings, record->field[ID])};
    int64_t *position = rs_tuples_at(&inspection->member_positions,
                                     RS_TUPLE(member.id, rank, member.host, member.pid));
    if (*position == 0 && RS_PUSH(&job->members, member)) {
        *position = (int64_t)job->members.count;
        job->hosts = rs_max(job->hosts, number_in(record, NODES, 0));
    }
    inspection->member = (size_t)*position;
    return true;
}

/* NULL, or what is wrong with the line. A header also serves the lines without one after it. */
static const char *take_line(struct inspection *inspection, struct rs_bytes line)
{
    struct rs_json_cursor cursor = {line.data, rs_bytes_end(line)};
    struct record record;

    for (int field = 0; field < FIELDS; field++)
        record.field[field] = rs_bytes_of("");
    if (!take_object(&cursor, true, &record))
        return "it is no whole JSON object; Inspector writes one to a line";
    if (record.field[RANK].size > 0 && !take_header(inspection, &record))
        return "its header lacks a rank below n_ranks";
    if (record.field[OP].size == 0)
        return NULL;

    enum rs_op op = rs_nccl_op(record.field[OP]);
    int64_t peer = number_in(&record, PEER, 0), time_ns = number_in(&record, TIME, 3);
    int64_t sequence = number_in(&record, SEQUENCE, 0);
    if (op == RS_OP_UNKNOWN || !inspection->member)
        return "it has no header, or an operation that we do not know";
    peer = peer >= 0 && peer < RS_NCCL_RANKS_MAX ? peer : RS_NONE;

    int64_t *position = rs_tuples_at(&inspection->series_positions,
                                     RS_TUPLE((int64_t)inspection->member, op, peer));
    if (*position == 0) {
        struct rs_nccl_calls none = {inspection->member - 1,
                                     op,
                                     (int32_t)peer,
                                     0,
                                     RS_UNKNOWN,
                                     RS_UNKNOWN,
                                     RS_UNKNOWN,
                                     RS_UNKNOWN};

        if (!RS_PUSH(&inspection->series,
                     (struct series){none, RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN}))
            return NULL;
        *position = (int64_t)inspection->series.count;
    }

    struct series *series = &inspection->series.items[*position - 1];
    series->calls.count++;
    series->calls.bytes = rs_add(series->calls.bytes, number_in(&record, BYTES, 0));
    series->calls.total_ns = rs_add(series->calls.total_ns, time_ns);
    series->calls.min_ns = rs_min(series->calls.min_ns, time_ns);
    series->calls.max_ns = rs_max(series->calls.max_ns, time_ns);
    series->first = rs_min(series->first, sequence);
    series->last = rs_max(series->last, sequence);
    if (!(inspection->job.sink->needs & RS_FACET_COMMS) || sequence < 0 || time_ns < 0 ||
        rs_bytes_is(record.field[SOURCE], "collective_cpu"))
        return NULL;

    int64_t dump_ns = number_in(&record, DUMPED, 3);
    series->first_dump_ns = rs_min(series->first_dump_ns, dump_ns);
    if (dump_ns != RS_UNKNOWN)
        inspection->span_ns = rs_max(inspection->span_ns, dump_ns - series->first_dump_ns);
    RS_PUSH(&inspection->timed,
            (struct rs_nccl_timed_call){(uint32_t)inspection->member - 1, op, sequence, time_ns});
    return NULL;
}

static enum rs_status read_file(void *context, const struct rs_file *file, struct rs_error *error)
{
    struct inspection *inspection = context;
    struct rs_faults faults = {0};
    struct rs_lines lines;

    inspection->member = 0;
    rs_lines_open(&lines, file, error);
    lines.marker = "{\"header\"";
    while (rs_lines_next(&lines)) {
        const char *start =
            lines.marked ? lines.marked : memchr(lines.text.data, '{', lines.text.size);
        struct rs_bytes text =
            start ? rs_bytes_between(start, rs_bytes_end(lines.text)) : lines.text;
        const char *fault = rs_bytes_trim(text).size ? take_line(inspection, text) : NULL;

        if (fault)
            rs_faults_add(&faults, lines.number, lines.is_unended, fault);
    }
    if (lines.status == RS_OK)
        lines.status =
            rs_faults_report(&faults, (int64_t)inspection->series.count, lines.window.stream,
                             file->path, inspection->job.sink, error);
    rs_lines_close(&lines);
    return lines.status;
}

/* The records name no GPU. A process has as many as it has ranks in one communicator. */
static void tell_gpus_apart(struct rs_nccl_job *job)
{
    struct rs_tuples turns = {0};
    rs_keys order = {0};

    for (uint32_t i = 0; i < job->members.count; i++)
        RS_PUSH(&order, (struct rs_key){job->members.items[i].rank, 0, i});
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++) {
        struct rs_nccl_member *member = &job->members.items[order.items[i].item];
        int64_t turn = ++*rs_tuples_at(&turns, RS_TUPLE(member->host, member->pid, member->id));

        member->gpu = (int64_t)((uint64_t)member->pid << 20) + turn;
    }
    job->failed |= !rs_tuples_free(&turns) || order.failed;
    RS_VEC_FREE(&order);
}

/* NCCL numbers a communicator's collectives of each op, alike on all its members. */
static void warn_of_gaps(struct inspection *inspection)
{
    struct rs_nccl_job *job = &inspection->job;
    struct rs_tuples bounds = {0};
    int64_t *missing = RS_NEW(&job->arena, int64_t, job->seats.count), all = 0, ranks = 0;
    size_t worst = 0;

    for (int pass = 0; missing && pass < 2; pass++) {
        for (size_t i = 0; i < inspection->series.count; i++) {
            const struct series *series = &inspection->series.items[i];
            const struct rs_nccl_member *member = &job->members.items[series->calls.member];
            struct rs_tuple key = {(int64_t)member->communicator, series->calls.op};

            if (series->first == RS_UNKNOWN || key.b == RS_OP_SEND || key.b == RS_OP_RECV)
                continue;

            /* Both are kept as maxima, so that they can start from 0. */
            int64_t *bound = rs_tuples_at(&bounds, key);
            int64_t last = *bound = rs_max(*bound, series->last);
            key.c = 1;
            bound = rs_tuples_at(&bounds, key);
            *bound = rs_max(*bound, INT64_MAX - series->first);
            if (pass == 1)
                missing[member->seat] =
                    rs_add(missing[member->seat],
                           rs_max(last - (INT64_MAX - *bound) - (series->calls.count - 1), 0));
        }
    }
    for (size_t seat = 0; missing && seat < job->seats.count; seat++) {
        all = rs_add(all, missing[seat]);
        ranks += missing[seat] > 0;
        worst = missing[seat] > missing[worst] ? seat : worst;
    }
    if (all > 0)
        rs_messages_add(
            job->sink->warnings, job->path,
            "rank %d lacks %" PRId64 " record%s%s, going by coll_sn, so the totals are "
            "lower bounds; Inspector overwrites unread records, and skips small messages",
            job->seats.items[worst].part->number, missing[worst], rs_plural(missing[worst]),
            ranks > 1 ? rs_arena_printf(&job->arena, " (%" PRId64 " ranks lack %" PRId64 " in all)",
                                        ranks, all)
                      : "");
    job->failed |= !rs_tuples_free(&bounds);
}

static enum rs_status inspector_read(const struct rs_source *source, struct rs_sink *sink,
                                     struct rs_error *error)
{
    struct inspection inspection = {{sink, source->inputs[0]->file.path}};
    struct rs_nccl_job *job = &inspection.job;
    enum rs_status status = rs_read_each(source, read_file, &inspection, sink, error);

    if (status == RS_OK && inspection.series.count == 0)
        status = rs_fail(error, RS_BAD_INPUT, "it has no whole coll_perf or p2p_perf record");
    if (status == RS_OK) {
        tell_gpus_apart(job);
        status = rs_nccl_job_settle(job, error);
    }
    for (size_t i = 0; status == RS_OK && i < inspection.series.count; i++)
        rs_nccl_add_calls(job, &inspection.series.items[i].calls, RS_KIND_COMM_KERNEL);
    if (status == RS_OK) {
        warn_of_gaps(&inspection);
        rs_nccl_add_arrivals(job, &inspection.timed, inspection.span_ns);
    }
    job->failed |= inspection.timed.failed;
    RS_VEC_FREE(&inspection.timed);
    job->failed |= !rs_tuples_free(&inspection.member_positions) || inspection.series.failed;
    job->failed |= !rs_tuples_free(&inspection.series_positions);
    RS_VEC_FREE(&inspection.series);
    return rs_nccl_job_close(job, status, error);
}

static struct rs_probe_result inspector_probe(const struct rs_head *head)
{
    bool matches = rs_bytes_contains(head->bytes, "\"n_ranks\"") &&
                   (rs_bytes_contains(head->bytes, "\"coll_perf\"") ||
                    rs_bytes_contains(head->bytes, "\"p2p_perf\"") ||
                    rs_bytes_contains(head->bytes, "\"inspector_output_format_version\""));

    return (struct rs_probe_result){matches ? RS_MATCH_CERTAIN : RS_MATCH_NONE};
}

const struct rs_reader rs_reader_nccl_inspector = {
    .name = "nccl-inspector",
    .summary = "NCCL Inspector's JSON lines",
    .probe = inspector_probe,
    .group = rs_group_by_folder,
    .read = inspector_read,
};
