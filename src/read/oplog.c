/* read/oplog.c: the reader for operation logs: CSV with a row for each timed operation. */
#include "base/csv.h"
#include "base/tuples.h"
#include "model/phases.h"
#include "read/reader.h"
#include "read/restarts.h"
#include "read/rounding.h"

#include <inttypes.h>
#include <stdio.h>

enum column {
    RANK,
    STEP,
    STAGE,
    REPLICA,
    MICROBATCH,
    CHUNK,
    BYTES,
    OP,
    GROUP,
    NAME,
    HOST,
    PID,
    START,
    DURATION,
    COLUMNS
};
enum {
    WORK_TRACK,
    COMM_TRACK
};

/* In production logs an operation may begin this long before the end of the one it needs. */
static const int64_t TIMER_SLACK_NS = 1000000;

static const char *const column_names[] = {"rank",  "step",  "stage", "replica", "microbatch",
                                           "chunk", "bytes", "op",    "group",   "name",
                                           "host",  "pid",   "start", "duration"};

struct layout {
    int position[COLUMNS]; /* -1 if absent */
    int shift[COLUMNS];    /* of times: decimal places to nanoseconds */
};

struct row {
    int64_t number[COLUMNS]; /* unknown if empty */
    enum rs_action action;
    enum rs_op op; /* RS_OP_UNKNOWN for computation */
};

/* A rank or one of its groups; and where that is. */
enum place_kind {
    PART,
    GROUP_OF_PART
};

struct log {
    struct rs_csv csv;
    struct layout layout;
    struct rs_sink *sink;
    struct rs_tuples places; /* (kind, rank, id): a position */
    RS_VEC(rs_keys) times;   /* by part, for rs_restarts_find */
    int64_t good_rows, bad_rows;
    bool is_cut;
    char first_fault[256];
};

static struct layout layout_of(const struct rs_bytes *fields, size_t count)
{
    static const char *const suffixes[] = {"_ns", "_us", "_ms", "_s"};
    struct layout layout = {{0}};

    for (int column = 0; column < COLUMNS; column++) {
        layout.position[column] =
            column < START ? rs_csv_find(fields, count, column_names[column]) : -1;
        for (int unit = 0; column >= START && unit < 4 && layout.position[column] < 0; unit++) {
            char name[32];

            snprintf(name, sizeof name, "%s%s", column_names[column], suffixes[unit]);
            layout.position[column] = rs_csv_find(fields, count, name);
            layout.shift[column] = 3 * unit;
        }
    }
    return layout;
}

static int needed_columns_found(const struct rs_bytes *fields, size_t count)
{
    struct layout layout = layout_of(fields, count);

    return (layout.position[RANK] >= 0) + (layout.position[OP] >= 0) +
           (layout.position[START] >= 0) + (layout.position[DURATION] >= 0);
}

static bool is_header(const struct rs_bytes *fields, size_t count)
{
    return needed_columns_found(fields, count) == 4;
}

static bool is_near_header(const struct rs_bytes *fields, size_t count)
{
    return needed_columns_found(fields, count) == 3 ||
           (rs_csv_find(fields, count, "rank") >= 0 && rs_csv_find(fields, count, "op") >= 0);
}

static struct rs_probe_result oplog_probe(const struct rs_head *head)
{
    struct rs_bytes name = rs_bytes_of(rs_path_name(head->path)), line;
    char separator;

    if (rs_csv_find_header(head->bytes, is_header, &separator, &line))
        return (struct rs_probe_result){RS_MATCH_CERTAIN};
    if (rs_csv_find_header(head->bytes, is_near_header, &separator, &line))
        return (struct rs_probe_result){
            .reason = "its header lacks a column that an operation log needs: rank, op, start_s "
                      "and duration_s (or _ms, _us, _ns)"};
    return (struct rs_probe_result){.looks_damaged = head->bytes.size == 0 &&
                                                     rs_bytes_contains(name, "rank") &&
                                                     rs_bytes_contains(name, ".csv")};
}

static struct rs_bytes field(const struct log *log, enum column column)
{
    return rs_csv_field(&log->csv, log->layout.position[column]);
}

static bool refuse(struct log *log, enum column column, const char *fault)
{
    struct rs_bytes text = field(log, column);

    if (log->bad_rows++ == 0)
        snprintf(log->first_fault, sizeof log->first_fault, "line %" PRId64 ": %s '%.*s' %s",
                 log->csv.line, column_names[column], (int)rs_min((int64_t)text.size, 40),
                 text.data, fault);
    return false;
}

static bool parse_op(struct rs_bytes text, struct row *row)
{
    row->action = rs_action_from_name(text);
    row->op = RS_OP_UNKNOWN;
    if (row->action != RS_ACTION_NONE && !rs_action_is_work(row->action))
        row->op = rs_action_receives(row->action) ? RS_OP_RECV : RS_OP_SEND;
    if (row->action != RS_ACTION_NONE || rs_bytes_is_nocase(text, "compute"))
        return true;
    for (row->op = RS_OP_ALL_REDUCE; row->op <= RS_OP_RECV; row->op++)
        if (rs_bytes_is_nocase(text, rs_op_name(row->op)))
            return true;
    return false;
}

/* Spreadsheets and data frames write whole numbers as 3.0, and empty cells in several ways. */
static bool parse_whole(struct log *log, enum column column, int64_t *number)
{
    static const char *const blanks[] = {"", "-", "-1", "nan", "na", "n/a", "none", "null"};
    struct rs_bytes text = field(log, column);

    *number = rs_parse_int(text);
    for (size_t i = 0; *number < 0 && column != RANK && i < RS_COUNT(blanks); i++) {
        if (rs_bytes_is_nocase(text, blanks[i])) {
            *number = RS_UNKNOWN;
            return true;
        }
    }
    if (*number == RS_UNKNOWN) {
        int64_t hundredths = rs_csv_decimal(&log->csv, log->layout.position[column], 2);
        /* 1.000 may be a thousand. */
        bool is_grouped = text.size > 4 && strchr(".,", text.data[text.size - 4]);

        *number = hundredths % 100 == 0 && !is_grouped ? hundredths / 100 : RS_UNKNOWN;
    }
    if (*number >= 0 && (column == BYTES || *number <= RS_RANK_MAX))
        return true;
    if (*number > RS_RANK_MAX)
        return refuse(log, column, "is above the limit of 1,073,741,823");
    return refuse(log, column, "is not a whole number from 0 up, without separators");
}

static bool parse_row(struct log *log, struct row *row)
{
    for (enum column column = RANK; column <= BYTES; column++)
        if (!parse_whole(log, column, &row->number[column]))
            return false;
    if (!parse_op(field(log, OP), row))
        return refuse(log, OP,
                      "is none of F, B, W, send_F, recv_F, send_B, recv_B, compute, all_reduce, "
                      "all_gather, reduce_scatter, broadcast, reduce, all_to_all and barrier");
    for (enum column column = START; column <= DURATION; column++) {
        row->number[column] =
            rs_csv_decimal(&log->csv, log->layout.position[column], log->layout.shift[column]);
        if (row->number[column] == RS_UNKNOWN)
            return refuse(log, column,
                          "is not a number like 1234.5 without thousands separators, or is too "
                          "large for its unit");
    }
    if (!rs_time_is_possible(row->number[START], row->number[DURATION]))
        return refuse(log, rs_time_is_possible(row->number[START], 0) ? DURATION : START,
                      "is negative or too large for its unit");
    return true;
}

/* The position of a place, which becomes `next` if the place is new. */
static size_t position_of(struct log *log, struct rs_tuple place, size_t next)
{
    const int64_t *known = rs_tuples_find(&log->places, place);

    if (known)
        return (size_t)*known;
    *rs_tuples_add(&log->places, place) = (int64_t)next;
    return next;
}

static int32_t small(const struct row *row, enum column column)
{
    return row->number[column] == RS_UNKNOWN ? RS_NONE : (int32_t)row->number[column];
}

/* It also notes the row's time. */
static struct rs_rank *part_of(struct log *log, const struct row *row)
{
    size_t position = position_of(log, RS_TUPLE(PART, row->number[RANK]), log->sink->parts.count);

    if (position == log->times.count && !RS_PUSH(&log->times, (rs_keys){0}))
        return NULL;
    RS_PUSH(&log->times.items[position],
            (struct rs_key){row->number[START], row->number[START] + row->number[DURATION],
                            (uint32_t)(small(row, STEP) + 1)});
    if (position < log->sink->parts.count)
        return log->sink->parts.items[position];

    struct rs_rank *part = rs_sink_open(log->sink);
    if (!part)
        return NULL;
    part->number = (int32_t)row->number[RANK];
    part->host = rs_rank_intern(part, field(log, HOST));
    part->pid = rs_parse_int(field(log, PID));
    part->facets = RS_FACET_EVENTS;
    part->states_steps = part->has_unlogged_time = true;
    part->timer_slack_ns = TIMER_SLACK_NS;
    RS_PUSH(&part->tracks, (struct rs_track){rs_rank_intern(part, rs_bytes_of("computation")),
                                             RS_NONE, WORK_TRACK});
    RS_PUSH(&part->tracks, (struct rs_track){rs_rank_intern(part, rs_bytes_of("communication")),
                                             RS_NONE, COMM_TRACK});
    return rs_rank_failed(part) ? NULL : part;
}

static void add_comm(struct log *log, struct rs_rank *part, const struct row *row, uint32_t event)
{
    struct rs_comm comm = RS_COMM_UNKNOWN;

    comm.event = event;
    comm.op = row->op;
    comm.group = rs_rank_intern(part, field(log, GROUP));
    comm.label = part->events.name[event];
    comm.called_ns = row->number[START];
    comm.in_bytes = row->number[BYTES];
    if (rs_rank_needs(part, RS_FACET_COMMS))
        RS_PUSH(&part->comms, comm);
    /* Its members may be in other files, so they stay unknown here. */
    if (comm.group && rs_rank_needs(part, RS_FACET_GROUPS) &&
        position_of(log, RS_TUPLE(GROUP_OF_PART, part->number, comm.group), part->groups.count) ==
            part->groups.count)
        RS_PUSH(&part->groups, (struct rs_group){.name = comm.group, .size = RS_NONE});
}

static void add_row(struct log *log, struct rs_rank *part, const struct row *row)
{
    bool communicates = row->op != RS_OP_UNKNOWN;
    const char *op_name = row->action != RS_ACTION_NONE ? rs_action_names()[row->action]
                          : communicates                ? rs_op_name(row->op)
                                                        : "compute";

    part->richness++;
    /* With virtual stages in this column, the lowest is the rank's place in the pipeline. */
    if (small(row, STAGE) != RS_NONE && (part->stage == RS_NONE || small(row, STAGE) < part->stage))
        part->stage = small(row, STAGE);
    part->replica = part->replica != RS_NONE ? part->replica : small(row, REPLICA);
    if (!rs_rank_needs(part, RS_FACET_EVENTS))
        return;

    uint32_t name =
        rs_rank_intern(part, field(log, NAME).size > 0 ? field(log, NAME) : rs_bytes_of(op_name));
    uint32_t event = rs_events_add(&part->events,
                                   (struct rs_event){row->number[START], row->number[DURATION],
                                                     name, communicates ? COMM_TRACK : WORK_TRACK,
                                                     communicates ? RS_KIND_COMM_OP : RS_KIND_OP});
    if (event == RS_NO_EVENT)
        return;
    if (part->events.step)
        part->events.step[event] = small(row, STEP);
    if (part->events.bytes)
        part->events.bytes[event] = row->number[BYTES];
    if (communicates)
        add_comm(log, part, row, event);
    if (row->action != RS_ACTION_NONE && rs_rank_needs(part, RS_FACET_PHASES))
        RS_PUSH(&part->phases,
                (struct rs_phase){event, row->action, small(row, MICROBATCH), small(row, CHUNK)});
}

static bool ends_in_a_number(const struct log *log, size_t columns)
{
    for (int column = 0; column < COLUMNS; column++)
        if (log->layout.position[column] == (int)columns - 1)
            return (column <= BYTES || column >= START) && field(log, column).size > 0;
    return false;
}

static enum rs_status read_rows(struct log *log, const char *path, struct rs_error *error)
{
    struct rs_csv *csv = &log->csv;
    size_t columns = csv->fields.count;

    log->layout = layout_of(csv->fields.items, columns);
    while (rs_csv_next(csv) && !log->places.entries.failed) {
        struct row row;

        if (csv->is_cut || (csv->is_unended && csv->fields.count < columns)) {
            rs_messages_add(log->sink->warnings, path,
                            "line %" PRId64 " is cut off; read the whole rows", csv->line);
            log->is_cut = true;
            continue;
        }
        /* Logs joined by cat repeat the header, and a title may be a comment. */
        if (!rs_is_digit(csv->fields.items[0].data[0]) &&
            (csv->fields.items[0].data[0] == '#' ||
             is_header(csv->fields.items, csv->fields.count))) {
            if (csv->fields.items[0].data[0] != '#')
                log->layout = layout_of(csv->fields.items, columns = csv->fields.count);
            continue;
        }
        if (csv->fields.count > columns && csv->fields.items[columns].size > 0) {
            refuse(log, RANK, "is in a row with more fields than the header; quote its commas");
            continue;
        }
        if (!parse_row(log, &row))
            continue;
        if (csv->is_unended && ends_in_a_number(log, columns))
            rs_messages_add(log->sink->warnings, path,
                            "line %" PRId64 " has no line end, so its last number may be cut off",
                            csv->line);

        struct rs_rank *part = part_of(log, &row);
        if (!part)
            return rs_fail_memory(error);
        add_row(log, part, &row);
        log->good_rows++;
    }
    return log->places.entries.failed ? rs_fail_memory(error) : csv->status;
}

static enum rs_status oplog_read(const struct rs_source *source, struct rs_sink *sink,
                                 struct rs_error *error)
{
    const struct rs_file *file = &source->inputs[0]->file;
    struct log log = {.sink = sink};
    enum rs_status status = rs_csv_open(&log.csv, file, is_header, error);

    if (status == RS_OK)
        status = read_rows(&log, file->path, error);
    if (status == RS_OK && log.good_rows == 0)
        status = rs_fail(error, RS_BAD_INPUT, "%s",
                         log.bad_rows ? log.first_fault : "it has a header but no whole row");
    if (status == RS_OK && log.bad_rows > 0)
        rs_messages_add(sink->warnings, file->path, "skipped %" PRId64 " row%s; %s%s", log.bad_rows,
                        rs_plural(log.bad_rows), log.bad_rows > 1 ? "the first on " : "",
                        log.first_fault);
    if (status == RS_OK && rs_stream_damage(log.csv.window.stream))
        rs_messages_add(sink->warnings, file->path, "%s", rs_stream_damage(log.csv.window.stream));
    if (status == RS_OK)
        rs_rounding_check(sink, file->path);
    for (size_t i = 0; status == RS_OK && i < sink->parts.count; i++) {
        sink->parts.items[i]->is_cut = log.is_cut || rs_stream_damage(log.csv.window.stream);
        rs_restarts_find(&log.times.items[i], sink->parts.items[i]);
        rs_sink_close(sink, sink->parts.items[i], 0, file->path);
    }
    rs_csv_close(&log.csv);
    for (size_t i = 0; i < log.times.count; i++)
        RS_VEC_FREE(&log.times.items[i]);
    RS_VEC_FREE(&log.times);
    rs_tuples_free(&log.places);
    return status;
}

const struct rs_reader rs_reader_oplog = {
    .name = "oplog",
    .summary = "operation logs: CSV with the columns rank, op, start_s and duration_s",
    .probe = oplog_probe,
    .read = oplog_read,
};
