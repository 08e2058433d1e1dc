/* read/ascend/iterations.c: the step trace of compiled graphs, as msprof imports it into
 * cluster_step_trace.db and as MindSpore wrote it to CSV; and MindSpore's sums of it. */
#include "base/database.h"
#include "base/intervals.h"
#include "read/ascend/table.h"

/* msprof's rule: a call counts against the passes unless it began after they ended. */
static void count_call(struct rs_iteration *iteration, double dur_us, bool begins_after_passes)
{
    iteration->calls++;
    iteration->comm_us += dur_us;
    if (!(iteration->passes_us > 0 && begins_after_passes))
        iteration->comm_in_pass_us += dur_us;
}

static int64_t nanoseconds(double us)
{
    return us >= 0 && us * 1000 <= (double)RS_TIME_MAX_NS ? (int64_t)(us * 1000 + 0.5) : RS_UNKNOWN;
}

/* The columns of the query below. */
enum {
    ROW,
    DEVICE,
    MODEL,
    ITERATION,
    TIME,
    PASSES,
    PASSES_END,
    CALL_START,
    CALL_END
};

static double real(const struct rs_query *query, int column)
{
    return sqlite3_column_double(query->statement, column);
}

static bool open_iteration(struct rs_ascend_part *part, const struct rs_query *query)
{
    struct rs_step_total total =
        rs_step_total_blank(rs_ascend_small(rs_query_int(query, DEVICE)),
                            rs_ascend_small(rs_query_int(query, ITERATION)));

    total.model = rs_ascend_model(rs_query_int(query, MODEL));
    total.span_ns = real(query, TIME) > 0 ? nanoseconds(real(query, TIME)) : RS_UNKNOWN;
    part->device = (int32_t)rs_max(total.device, 0);
    rs_ascend_add_total(part, total);
    RS_PUSH(&part->rank->iterations,
            (struct rs_iteration){total.step, rs_query_int(query, MODEL), 0, real(query, TIME),
                                  real(query, PASSES)});
    return !rs_rank_failed(part->rank);
}

/* The file names no streams, so calls that run at once are spread over lanes. */
struct lanes {
    struct rs_cover cover;
    int64_t ends_ns[16];
};

static int64_t free_lane(struct lanes *lanes, int64_t start_ns, int64_t end_ns)
{
    size_t lane = 0;

    while (lane + 1 < RS_COUNT(lanes->ends_ns) && lanes->ends_ns[lane] > start_ns)
        lane++;
    lanes->ends_ns[lane] = end_ns;
    return (int64_t)lane;
}

static bool take_all_reduce(struct rs_ascend_part *part, const struct rs_query *query,
                            struct lanes *lanes)
{
    struct rs_rank *rank = part->rank;
    struct rs_step_total *total = &rank->step_totals.items[rank->step_totals.count - 1];
    int64_t start_ns = nanoseconds(real(query, CALL_START));
    int64_t end_ns = nanoseconds(real(query, CALL_END));

    if (start_ns == RS_UNKNOWN || end_ns < start_ns)
        return false;
    count_call(&rank->iterations.items[rank->iterations.count - 1],
               real(query, CALL_END) - real(query, CALL_START),
               real(query, CALL_START) > real(query, PASSES_END));
    rs_cover_add(&lanes->cover, start_ns, end_ns);
    total->comm_ns = lanes->cover.length_ns;

    struct rs_ascend_call_name name = {rs_bytes_of("AllReduce"), RS_ASCEND_NO_GROUP, RS_UNKNOWN};
    uint32_t track =
        rs_ascend_track(part, part->device, "Lane", free_lane(lanes, start_ns, end_ns));
    uint32_t event = rs_ascend_add_event(
        part, (struct rs_event){start_ns, end_ns - start_ns, 0, track, RS_KIND_COMM_KERNEL});

    rs_ascend_make_call(part, event, name);
    rs_ascend_set_step(part, event, total->step, start_ns, end_ns - start_ns);
    rs_ascend_set_model(part, event, total->model);
    return true;
}

static enum rs_status query_rank(struct rs_ascend_reading *reading, sqlite3 *database, int32_t rank,
                                 struct rs_error *error)
{
    char calls[32];

    sqlite3_snprintf(sizeof calls, calls, "AllReduce_%d", rank);

    struct rs_query query = rs_query_start(
        database, error,
        "SELECT s.rowid, s.device_id, s.model_id, iteration_id, iteration_time, fp_bp_time, bp_end,"
        " all_reduce_start, all_reduce_end FROM ClusterStepTrace_%d s LEFT JOIN %s c"
        " ON c.model_id = s.model_id AND index_id = iteration_id ORDER BY 1, 8",
        rank,
        rs_database_has(database, calls, NULL)
            ? calls
            : "(SELECT NULL model_id, NULL index_id, NULL all_reduce_start, NULL all_reduce_end)");
    struct lanes lanes = {RS_COVER_EMPTY};
    int64_t row = RS_UNKNOWN, senseless = 0;

    for (bool is_first = true; rs_query_next(&query); is_first = false) {
        struct rs_ascend_part *part =
            rs_ascend_part_for(reading, rank, RS_ASCEND_HAS_TIMES | RS_ASCEND_HAS_CALLS);

        if (!part)
            break;
        if (is_first || rs_query_int(&query, ROW) != row) {
            row = rs_query_int(&query, ROW);
            lanes = (struct lanes){RS_COVER_EMPTY};
            if (!open_iteration(part, &query))
                break;
        }
        if (sqlite3_column_type(query.statement, CALL_START) != SQLITE_NULL)
            senseless += !take_all_reduce(part, &query, &lanes);
    }
    rs_ascend_warn_left_out(reading, senseless, "all-reduce", "with an impossible time");
    return rs_query_end(&query);
}

enum rs_status rs_ascend_read_iterations(struct rs_ascend_reading *reading, struct rs_error *error)
{
    sqlite3 *database = NULL;
    enum rs_status status = rs_database_open(&reading->input->file, error, &database);

    if (status != RS_OK)
        return status;

    struct rs_query tables =
        rs_query_start(database, error,
                       "SELECT substr(name, 18) FROM sqlite_master WHERE type = 'table'"
                       " AND name GLOB 'ClusterStepTrace_[0-9]*'");
    while (status != RS_NO_MEMORY && rs_query_next(&tables)) {
        int32_t rank = rs_ascend_small(rs_query_int(&tables, 0));

        status = rank == RS_NONE ? RS_OK : query_rank(reading, database, rank, error);
        if (status != RS_OK)
            rs_messages_add(reading->sink->warnings, reading->input->file.path,
                            "rank %d is incomplete: %s", rank, error->message);
    }

    enum rs_status listing = rs_query_end(&tables);
    sqlite3_close(database);
    return status == RS_NO_MEMORY ? status : listing;
}

/* msprof leaves a rank without tables out in silence. */
enum rs_status rs_ascend_read_rank_list(struct rs_ascend_reading *reading, struct rs_error *error)
{
    sqlite3 *database = NULL;
    enum rs_status status = rs_database_open(&reading->input->file, error, &database);

    if (status != RS_OK)
        return status;

    struct rs_query query =
        rs_query_start(database, error, "SELECT rank_id, device_id FROM ClusterRank");
    while (rs_query_next(&query)) {
        int32_t rank = rs_ascend_small(rs_query_int(&query, rs_query_int(&query, 0) < 0));

        if (rank != RS_NONE && !rs_ascend_find_part(reading, rank) &&
            !rs_keys_last_up_to(&reading->folder->job->facts_by_rank, rank, INT64_MAX))
            rs_messages_add(reading->sink->warnings, reading->input->file.path,
                            "rank %d is listed, but cluster_step_trace.db has no iteration of it",
                            rank);
    }
    status = rs_query_end(&query);
    sqlite3_close(database);
    return status;
}

static bool is_call_column(struct rs_bytes name, const char *ending)
{
    size_t start = strlen("stream_"), end = strlen(ending);

    return name.size >= start + end &&
           rs_bytes_is_nocase((struct rs_bytes){name.data, start}, "stream_") &&
           rs_bytes_is_nocase((struct rs_bytes){rs_bytes_end(name) - end, end}, ending);
}

/* A call has three columns: stream_<stream>_<n>_<name>, and that with _start_point and _end_point.
 */
struct call_column {
    int start;
    uint32_t name;
    int64_t stream;
};

typedef RS_VEC(struct call_column) call_columns;

static void find_calls(struct rs_ascend_part *part, const struct rs_csv *csv, call_columns *calls)
{
    for (int i = 0; i + 1 < (int)csv->fields.count; i++) {
        struct rs_bytes name = csv->fields.items[i];

        if (!is_call_column(name, "_start_point") ||
            !is_call_column(csv->fields.items[i + 1], "_end_point"))
            continue;
        name.size -= strlen("_start_point");
        name = rs_bytes_after(name, "_");

        int64_t stream = rs_take_int(&name);
        name = rs_ascend_parse_call(rs_bytes_after(rs_bytes_after(name, "_"), "_")).type;
        RS_PUSH(calls, (struct call_column){i, rs_rank_intern(part->rank, name), stream});
    }
}

/* The file counts in ticks of 10 ns. */
static int64_t point_ns(const struct rs_csv *csv, int column)
{
    return rs_max(rs_csv_decimal(csv, column, 1), 0);
}

static void take_calls(struct rs_ascend_part *part, const struct rs_csv *csv,
                       const call_columns *calls, struct rs_iteration iteration,
                       int64_t passes_end_ns)
{
    for (size_t i = 0; i < calls->count; i++) {
        const struct call_column *column = &calls->items[i];
        int64_t start_ns = point_ns(csv, column->start);
        int64_t dur_ns = point_ns(csv, column->start + 1) - start_ns;

        if (start_ns == 0 || !rs_time_is_possible(start_ns, dur_ns))
            continue;

        uint32_t track = rs_ascend_track(part, part->device, "Stream", column->stream);
        uint32_t event = rs_ascend_add_event(
            part, (struct rs_event){start_ns, dur_ns, column->name, track, RS_KIND_COMM_KERNEL});
        rs_ascend_make_call(
            part, event,
            (struct rs_ascend_call_name){rs_strings_get(&part->rank->strings, column->name),
                                         RS_ASCEND_NO_GROUP, RS_UNKNOWN});
        rs_ascend_set_step(part, event, iteration.step, start_ns, dur_ns);
        count_call(&iteration, (double)dur_ns / 1000, start_ns > passes_end_ns);
    }
    RS_PUSH(&part->rank->iterations, iteration);
}

enum rs_status rs_ascend_read_step_points(struct rs_ascend_reading *reading, struct rs_error *error)
{
    struct rs_ascend_part *part = reading->parts.items[0];
    struct rs_ascend_table table;
    const struct rs_csv *csv = &table.csv;
    call_columns calls = {0};

    if (!rs_ascend_table_open(&table, reading, error))
        return rs_ascend_table_close(&table, reading);
    find_calls(part, csv, &calls);

    int step = rs_ascend_table_column(&table, "step_num");
    int total = rs_ascend_table_column(&table, "total");
    int passes = rs_ascend_table_column(&table, "fp_and_bp");
    int passes_end = rs_ascend_table_column(&table, "bp_point");
    while (rs_ascend_table_next(&table)) {
        struct rs_iteration iteration = {rs_ascend_small(rs_csv_decimal(csv, step, 0)), RS_UNKNOWN,
                                         0, (double)point_ns(csv, total) / 1000,
                                         (double)point_ns(csv, passes) / 1000};

        /* The row called - is an average. */
        if (iteration.step != RS_NONE)
            take_calls(part, csv, &calls, iteration, point_ns(csv, passes_end));
        else if (!rs_bytes_is(rs_csv_field(csv, step), "-"))
            rs_ascend_table_reject(&table, step, "a step");
    }
    part->rank->failed |= calls.failed;
    RS_VEC_FREE(&calls);
    return rs_ascend_table_close(&table, reading);
}

/* Rows have no number, so one that is left out still takes its place. */
static int32_t step_of(const struct rs_ascend_table *table)
{
    return rs_ascend_small(table->taken + table->rejected - table->remarks);
}

enum rs_status rs_ascend_read_stage_times(struct rs_ascend_reading *reading, struct rs_error *error)
{
    const char *const what = "a plain number of milliseconds";
    struct rs_ascend_part *part = reading->parts.items[0];
    struct rs_ascend_table table;
    const struct rs_csv *csv = &table.csv;

    if (!rs_ascend_table_open(&table, reading, error))
        return rs_ascend_table_close(&table, reading);

    int compute = rs_ascend_table_column(&table, "computation_time");
    int exposed = rs_ascend_table_column(&table, "communication_alone_time");
    int stage = rs_ascend_table_column(&table, "stage_time");
    int32_t last_step = 0;
    while (rs_ascend_table_next(&table)) {
        struct rs_step_total total = rs_step_total_blank(RS_NONE, step_of(&table));

        total.compute_ns = rs_csv_decimal(csv, compute, 6);
        total.exposed_comm_ns = rs_csv_decimal(csv, exposed, 6);
        total.stage_ns = rs_csv_decimal(csv, stage, 6);
        total.span_ns = rs_ascend_sum(total.compute_ns, total.exposed_comm_ns);
        if (total.compute_ns < 0 || total.exposed_comm_ns < 0) {
            rs_ascend_table_reject(&table, total.compute_ns < 0 ? compute : exposed, what);
        } else if (stage >= 0 && total.stage_ns < 0) {
            rs_ascend_table_reject(&table, stage, what);
        } else {
            rs_ascend_add_total(part, total);
            last_step = total.step;
        }
    }
    /* The last row is an average. */
    if (last_step > 1 && last_step == step_of(&table) && !rs_rank_failed(part->rank))
        part->rank->step_totals.count--;
    return rs_ascend_table_close(&table, reading);
}
