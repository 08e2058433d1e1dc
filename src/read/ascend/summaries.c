/* read/ascend/summaries.c: the vendor's sums by step, as CSV, and its analysis databases. */
#include "base/database.h"
#include "read/ascend/table.h"

void rs_ascend_add_total(struct rs_ascend_part *part, struct rs_step_total total)
{
    RS_PUSH(&part->rank->step_totals, total);
    part->rank->richness += part->rank->events.count == 0;
}

int64_t rs_ascend_sum(int64_t a, int64_t b)
{
    return a == RS_UNKNOWN || b == RS_UNKNOWN ? RS_UNKNOWN : rs_add(a, b);
}

enum time {
    COMPUTING,
    NOT_OVERLAPPED,
    OVERLAPPED,
    COMMUNICATION,
    FREE,
    STAGE,
    BUBBLE,
    TIMES
};

static void take_times(struct rs_ascend_reading *reading, int32_t rank, int32_t device,
                       int32_t step, const int64_t times_ns[TIMES])
{
    struct rs_ascend_part *part = rs_ascend_part_for(reading, rank, RS_ASCEND_HAS_TIMES);
    struct rs_step_total total = rs_step_total_blank(device, step);

    if (!part)
        return;
    total.compute_ns = times_ns[COMPUTING];
    total.comm_ns = times_ns[COMMUNICATION];
    total.overlap_ns = times_ns[OVERLAPPED];
    total.exposed_comm_ns = times_ns[NOT_OVERLAPPED];
    total.free_ns = times_ns[FREE];
    total.stage_ns = times_ns[STAGE];
    total.span_ns =
        rs_ascend_sum(rs_ascend_sum(total.compute_ns, total.exposed_comm_ns), total.free_ns);
    rs_ascend_add_total(part, total);
    if (device != RS_NONE && part->rank->events.count == 0)
        part->device = device;
}

/* False if one of them is there but is no duration. Differences of the vendor's doubles can come
 * out a little below zero. */
static bool read_times(struct rs_ascend_table *table, const int *columns, int64_t *times_ns)
{
    enum {
        ROUNDING_NS = 1000
    };

    for (int i = 0; i < TIMES; i++) {
        struct rs_bytes field = rs_csv_field(&table->csv, columns[i]);

        times_ns[i] = rs_csv_decimal(&table->csv, columns[i], 3);
        if (i != COMPUTING && (field.size == 0 || rs_bytes_is(field, "N/A")))
            continue;
        if (times_ns[i] < -ROUNDING_NS) {
            rs_ascend_table_reject(table, columns[i], "a plain number of microseconds");
            return false;
        }
        times_ns[i] = rs_max(times_ns[i], 0);
    }
    return true;
}

enum rs_status rs_ascend_read_step_times(struct rs_ascend_reading *reading, struct rs_error *error)
{
    static const char *const names[TIMES] = {"Computing",  "Communication(Not Overlapped)",
                                             "Overlapped", "Communication",
                                             "Free",       "Stage",
                                             "Bubble"};
    struct rs_ascend_table table;
    const struct rs_csv *csv = &table.csv;
    int columns[TIMES];

    if (!rs_ascend_table_open(&table, reading, error))
        return rs_ascend_table_close(&table, reading);
    for (int i = 0; i < TIMES; i++)
        columns[i] = rs_ascend_table_column(&table, names[i]);

    int step = rs_ascend_table_column(&table, "Step"),
        type = rs_ascend_table_column(&table, "Type");
    int index = rs_ascend_table_column(&table, "Index");
    int device = rs_ascend_table_column(&table, "Device_id|Device id");
    while (rs_ascend_table_next(&table)) {
        int32_t rank = rs_ascend_small(rs_csv_decimal(csv, index, 0));
        int32_t number = rs_ascend_small(rs_csv_decimal(csv, step, 0));
        int64_t times_ns[TIMES];

        /* These hold the largest values among a stage's ranks. */
        if (rs_bytes_is_nocase(rs_csv_field(csv, type), "stage")) {
            table.taken--;
            continue;
        }
        if (reading->folder->has_many_ranks && rank == RS_NONE)
            rs_ascend_table_reject(&table, index, "a rank");
        else if (number == RS_NONE && rs_csv_field(csv, step).size > 0)
            rs_ascend_table_reject(&table, step, "a step");
        else if (device >= 0 && rs_csv_decimal(csv, device, 0) == RS_UNKNOWN &&
                 rs_csv_field(csv, device).size > 0)
            rs_ascend_table_reject(&table, device, "a device");
        else if (read_times(&table, columns, times_ns))
            take_times(reading, rank, rs_ascend_small(rs_csv_decimal(csv, device, 0)), number,
                       times_ns);
    }
    return rs_ascend_table_close(&table, reading);
}

/* SQLite prints a double with 15 digits, too few for microseconds since 1970. */
static int64_t scaled(const struct rs_query *query, int column, int64_t factor)
{
    int type = sqlite3_column_type(query->statement, column);
    double value = sqlite3_column_double(query->statement, column);

    if ((type != SQLITE_INTEGER && type != SQLITE_FLOAT) || !(value >= 0) ||
        value * (double)factor > (double)RS_TIME_MAX_NS)
        return RS_UNKNOWN;

    int64_t whole = (int64_t)value;
    return whole * factor + (int64_t)((value - (double)whole) * (double)factor + 0.5);
}

/* The first of these tables that is there, or NULL. Their names change between versions. */
static const char *table_among(sqlite3 *database, const char *const names[3])
{
    for (int i = 0; i < 3; i++)
        if (rs_database_has(database, names[i], NULL))
            return names[i];
    return NULL;
}

static enum rs_status query_times(struct rs_ascend_reading *reading, sqlite3 *database,
                                  struct rs_error *error)
{
    bool is_cluster = reading->folder->has_many_ranks;
    const char *table = is_cluster ? "ClusterStepTraceTime" : "StepTraceTime";

    if (!rs_database_has(database, table, NULL))
        return RS_OK;

    struct rs_query query = rs_query_start(
        database, error,
        "SELECT computing, communication_not_overlapped, overlapped, communication, free, stage,"
        " bubble, step, %s, %s FROM %s %s",
        rs_database_has(database, table, "deviceId") ? "deviceId" : "NULL",
        is_cluster ? "\"index\"" : "0", table, is_cluster ? "WHERE type = 'rank'" : "");
    int64_t senseless = 0;

    while (rs_query_next(&query)) {
        int32_t rank = rs_ascend_small(rs_query_int(&query, TIMES + 2));
        int64_t times_ns[TIMES];

        for (int i = 0; i < TIMES; i++)
            times_ns[i] = scaled(&query, i, 1000);
        senseless += rank == RS_NONE;
        if (rank != RS_NONE)
            take_times(reading, rank, rs_ascend_small(rs_query_int(&query, TIMES + 1)),
                       rs_ascend_parse_step(rs_query_text(&query, TIMES)), times_ns);
    }
    rs_ascend_warn_left_out(reading, senseless, "step", "without a rank");
    return rs_query_end(&query);
}

static const char *step_column(sqlite3 *database, const char *table)
{
    return rs_database_has(database, table, "step") ? "step" : "NULL";
}

static enum rs_status query_calls(struct rs_ascend_reading *reading, sqlite3 *database,
                                  struct rs_error *error)
{
    const char *table =
        table_among(database, (const char *[]){"CommAnalyzerTime", "ClusterCommunicationTime",
                                               "ClusterCommAnalyzerTime"});

    if (!table)
        return RS_OK;

    struct rs_query query = rs_query_start(
        database, error,
        "SELECT hccl_op_name, group_name, %s, start_timestamp, %s, %s FROM %s"
        " WHERE hccl_op_name NOT LIKE 'Total%%'",
        step_column(database, table),
        rs_database_has(database, table, "elapse_time") ? "elapse_time" : "elapsed_time",
        reading->folder->has_many_ranks ? "rank_id" : "NULL", table);
    int64_t senseless = 0;

    while (rs_query_next(&query)) {
        struct rs_ascend_call_name name = rs_ascend_parse_call(rs_query_text(&query, 0));

        name.group = rs_ascend_parse_group(rs_query_text(&query, 1));
        senseless +=
            !rs_ascend_take_listed_call(reading, rs_ascend_small(rs_query_int(&query, 5)), name,
                                        rs_ascend_parse_step(rs_query_text(&query, 2)),
                                        scaled(&query, 3, 1000), scaled(&query, 4, 1000000));
    }
    rs_ascend_warn_left_out(reading, senseless, "call", "with a missing or impossible number");
    return rs_query_end(&query);
}

static enum rs_status query_links(struct rs_ascend_reading *reading, sqlite3 *database,
                                  struct rs_error *error)
{
    const char *table =
        table_among(database, (const char *[]){"CommAnalyzerMatrix", "ClusterCommunicationMatrix",
                                               "ClusterCommAnalyzerMatrix"});

    if (!table)
        return RS_OK;

    struct rs_query query =
        rs_query_start(database, error,
                       "SELECT hccl_op_name, transport_type, group_name, src_rank, dst_rank, %s,"
                       " transit_size, transit_time FROM %s",
                       step_column(database, table), table);
    int64_t senseless = 0;

    while (rs_query_next(&query)) {
        struct rs_ascend_hop hop = {
            .group = rs_ascend_parse_group(rs_query_text(&query, 2)),
            .source = rs_ascend_small(rs_query_int(&query, 3)),
            .target = rs_ascend_small(rs_query_int(&query, 4)),
            .step = rs_ascend_parse_step(rs_query_text(&query, 5)),
            .bytes = scaled(&query, 6, 1000000),
            .total_ns = scaled(&query, 7, 1000000),
        };

        if (!rs_ascend_repeats_links(rs_query_text(&query, 0)))
            senseless += !rs_ascend_take_matrix_entry(reading, rs_query_text(&query, 0),
                                                      rs_query_text(&query, 1), hop);
    }
    rs_ascend_warn_left_out(reading, senseless, "link", "with a missing or impossible number");
    return rs_query_end(&query);
}

enum rs_status rs_ascend_read_analysis(struct rs_ascend_reading *reading, struct rs_error *error)
{
    sqlite3 *database = NULL;
    enum rs_status status = rs_database_open(&reading->input->file, error, &database);

    if (status == RS_OK && reading->facts & RS_ASCEND_HAS_TIMES)
        status = query_times(reading, database, error);
    if (status == RS_OK && reading->facts & (RS_ASCEND_HAS_CALLS | RS_ASCEND_HAS_GROUPS))
        status = query_calls(reading, database, error);
    if (status == RS_OK && reading->facts & RS_ASCEND_HAS_LINKS)
        status = query_links(reading, database, error);
    sqlite3_close(database);
    return status;
}
