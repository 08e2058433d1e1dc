/* read/oplog.c: the reader for operation logs: CSV with a row for each timed operation. */
#include "base/buckets.h"
#include "base/csv.h"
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

/* A row until all are read. Ranks take turns in a log, and filling all their columns at once would
 * miss the cache in each. */
struct kept_row {
    int64_t start_ns, dur_ns, bytes;
    int32_t step, microbatch, chunk;
    uint32_t name, group; /* in the log's strings */
    uint8_t action, op;
};

struct rank_rows {
    RS_VEC(struct kept_row) rows;
    int32_t stage, replica;
};

struct log {
    struct rs_csv csv;
    struct layout layout;
    struct rs_sink *sink;
    struct rs_numbering ranks;
    RS_VEC(struct rank_rows) by_part;
    struct rs_strings strings;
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
    static const char *const blanks[] = {"-", "-1", "nan", "na", "n/a", "none", "null"};
    struct rs_bytes text = field(log, column);

    *number = RS_UNKNOWN;
    if (text.size == 0 && column != RANK)
        return true;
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

static int32_t small(const struct row *row, enum column column)
{
    return row->number[column] == RS_UNKNOWN ? RS_NONE : (int32_t)row->number[column];
}

static bool open_part(struct log *log, const struct row *row)
{
    struct rs_rank *part = rs_sink_open(log->sink);

    if (!part || !RS_PUSH(&log->by_part, (struct rank_rows){.stage = RS_NONE, RS_NONE}))
        return false;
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
    return !rs_rank_failed(part);
}

/* False if memory has run out. */
static bool keep_row(struct log *log, const struct row *row)
{
    uint32_t position = rs_numbering_take(&log->ranks, (uint64_t)row->number[RANK]);

    if (position == RS_NO_BUCKET || (position == log->by_part.count && !open_part(log, row)))
        return false;

    struct rank_rows *own = &log->by_part.items[position];
    /* With virtual stages in this column, the lowest is the rank's place in the pipeline. */
    if (small(row, STAGE) != RS_NONE && (own->stage == RS_NONE || small(row, STAGE) < own->stage))
        own->stage = small(row, STAGE);
    own->replica = own->replica != RS_NONE ? own->replica : small(row, REPLICA);
    return RS_PUSH(&own->rows,
                   (struct kept_row){row->number[START], row->number[DURATION], row->number[BYTES],
                                     small(row, STEP), small(row, MICROBATCH), small(row, CHUNK),
                                     rs_strings_intern(&log->strings, field(log, NAME)),
                                     rs_strings_intern(&log->strings, field(log, GROUP)),
                                     (uint8_t)row->action, (uint8_t)row->op});
}

/* One part, while its rows are added. */
struct filling {
    const struct log *log;
    struct rs_rank *part;
    uint32_t op_names[RS_ACTION_NONE + 1][RS_OP_OTHER + 1]; /* string ids, once used */
    struct rs_numbering groups;
};

static uint32_t own_string(const struct filling *filling, uint32_t id)
{
    return id ? rs_rank_intern(filling->part, rs_strings_get(&filling->log->strings, id)) : 0;
}

static uint32_t name_of(struct filling *filling, const struct kept_row *row)
{
    uint32_t *name = &filling->op_names[row->action][row->op];

    if (row->name)
        return own_string(filling, row->name);
    if (!*name)
        *name = rs_rank_intern(filling->part,
                               rs_bytes_of(row->action != RS_ACTION_NONE
                                               ? rs_action_names()[row->action]
                                           : row->op != RS_OP_UNKNOWN ? rs_op_name(row->op)
                                                                      : "compute"));
    return *name;
}

static void add_comm(struct filling *filling, const struct kept_row *row, uint32_t event)
{
    struct rs_rank *part = filling->part;
    struct rs_comm comm = RS_COMM_UNKNOWN;

    comm.event = event;
    comm.op = row->op;
    comm.group = own_string(filling, row->group);
    comm.label = part->events.name[event];
    comm.called_ns = row->start_ns;
    comm.in_bytes = row->bytes;
    if (rs_rank_needs(part, RS_FACET_COMMS))
        RS_PUSH(&part->comms, comm);
    /* Its members may be in other files, so they stay unknown here. */
    if (comm.group && rs_rank_needs(part, RS_FACET_GROUPS) &&
        rs_numbering_take(&filling->groups, comm.group) == part->groups.count)
        RS_PUSH(&part->groups, (struct rs_group){.name = comm.group, .size = RS_NONE});
}

static void add_row(struct filling *filling, const struct kept_row *row)
{
    struct rs_rank *part = filling->part;
    bool communicates = row->op != RS_OP_UNKNOWN;
    uint32_t event = rs_events_add(
        &part->events, (struct rs_event){row->start_ns, row->dur_ns, name_of(filling, row),
                                         communicates ? COMM_TRACK : WORK_TRACK,
                                         communicates ? RS_KIND_COMM_OP : RS_KIND_OP});

    if (event == RS_NO_EVENT)
        return;
    if (part->events.step)
        part->events.step[event] = row->step;
    if (part->events.bytes)
        part->events.bytes[event] = row->bytes;
    if (communicates)
        add_comm(filling, row, event);
    if (row->action != RS_ACTION_NONE && rs_rank_needs(part, RS_FACET_PHASES))
        RS_PUSH(&part->phases, (struct rs_phase){event, row->action, row->microbatch, row->chunk});
}

/* It frees the rows. */
static void fill_part(const struct log *log, struct rank_rows *own, struct rs_rank *part)
{
    struct filling filling = {log, part};
    struct rs_arena outcome = {0};
    bool has_events = rs_rank_needs(part, RS_FACET_EVENTS);
    rs_keys times = {0};

    part->richness = (int64_t)own->rows.count;
    part->stage = own->stage;
    part->replica = own->replica;
    if (has_events)
        rs_events_grow(&part->events, own->rows.count);
    for (size_t i = 0; i < own->rows.count; i++) {
        const struct kept_row *row = &own->rows.items[i];

        RS_PUSH(&times, (struct rs_key){row->start_ns, row->start_ns + row->dur_ns,
                                        (uint32_t)(row->step + 1)});
        if (has_events)
            add_row(&filling, row);
    }
    RS_VEC_FREE(&own->rows);
    rs_restarts_find(&times, part);
    RS_VEC_FREE(&times);
    rs_numbering_free(&filling.groups, &outcome);
    part->failed |= outcome.failed;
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
    while (rs_csv_next(csv)) {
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
        if (!keep_row(log, &row))
            return rs_fail_memory(error);
        log->good_rows++;
    }
    return log->strings.failed ? rs_fail_memory(error) : csv->status;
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
    for (size_t i = 0; status == RS_OK && i < sink->parts.count; i++)
        fill_part(&log, &log.by_part.items[i], sink->parts.items[i]);
    if (status == RS_OK)
        rs_rounding_check(sink, file->path);
    for (size_t i = 0; status == RS_OK && i < sink->parts.count; i++) {
        sink->parts.items[i]->is_cut = log.is_cut || rs_stream_damage(log.csv.window.stream);
        rs_sink_close(sink, sink->parts.items[i], 0, file->path);
    }
    rs_csv_close(&log.csv);
    for (size_t i = 0; i < log.by_part.count; i++)
        RS_VEC_FREE(&log.by_part.items[i].rows);
    RS_VEC_FREE(&log.by_part);
    rs_strings_free(&log.strings);
    rs_numbering_free(&log.ranks, &(struct rs_arena){0});
    return status;
}

const struct rs_reader rs_reader_oplog = {
    .name = "oplog",
    .summary = "operation logs: CSV with the columns rank, op, start_s and duration_s",
    .probe = oplog_probe,
    .read = oplog_read,
};
