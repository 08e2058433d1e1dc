/* tests/unit/test_run.c: sources, parts and facets; map, merge and finish; revisiting. */
#include "double_reader.h"
#include "run/job.h"
#include "unit.h"

#include <stdio.h>
#include <unistd.h>

static struct rs_job *open_job(const char *path, const char *jobs)
{
    static const struct rs_reader *const readers[] = {&double_reader, NULL};
    struct rs_settings settings = {0};
    struct rs_error error;
    struct rs_job *job = NULL;

    rs_settings_add(&settings, "jobs", jobs, &error);
    assert_int_equal(
        rs_job_open(&(struct rs_job_request){&path, 1, &settings, readers}, &error, &job), RS_OK);
    rs_settings_free(&settings);
    double_reads = 0;
    return job;
}

static struct rs_result analyze(const struct rs_analysis *analysis, const char *flag)
{
    struct rs_job *job = open_job(".", "3");
    struct rs_settings settings = {0};
    struct rs_result result;
    struct rs_error error;

    if (flag)
        rs_settings_add(&settings, flag, NULL, &error);
    assert_int_equal(rs_job_analyze(job, analysis, &settings, &error, &result), RS_OK);
    rs_settings_free(&settings);
    rs_job_close(job);
    return result;
}

/* Compares a column with its values, as in "1 2 - x". */
static void expect(const struct rs_result *result, const char *name, const char *column,
                   const char *values)
{
    const struct rs_table *table = rs_result_find(result, name);
    bool is_text = rs_type_is_text(table->columns[rs_table_column(table, column)].type);
    char text[256] = "", *end = text;

    for (size_t row = 0; row < table->row_count; row++) {
        union rs_cell cell = rs_table_get(table, row, column);

        end = stpcpy(end, row ? " " : "");
        if (is_text || cell.number == RS_UNKNOWN)
            end = stpcpy(end, is_text && cell.text ? cell.text : "-");
        else
            end = rs_print_int(end, cell.number);
    }
    assert_string_equal(text, values);
}

static void many_ranks_in_one_file(void **state)
{
    write_file("log", "double\npart 2 1\nkernel a 0 30\npart 0 1\nkernel a 0 10\ncomm c 5 10\n"
                      "part 1 1\nkernel b 0 20\n");

    struct rs_result result = analyze(&rs_analysis_summary, NULL);
    expect(&result, "breakdown", "rank", "0 1 2");
    expect(&result, "breakdown", "exposed_comm_ns", "5 0 0");
    expect(&result, "tally", "total_ns", "40 20 10");
    assert_int_equal(double_reads, 1); /* one read fed every analysis */
    rs_result_free(&result);
}

static void one_source_in_many_files(void **state)
{
    write_file("run.a", "double\npart 4 1\nkernel a 0 10\n");
    write_file("run.b", "double\nkernel a 30 10\n");
    write_file("run.summary", "double\npart 4 1\ntimes 1 999 999\n");

    struct rs_result result = analyze(&rs_analysis_breakdown, NULL);
    expect(&result, "breakdown", "idle_ns", "20");
    assert_int_equal(double_reads, 1);
    rs_result_free(&result);

    result = analyze(&rs_analysis_info, NULL);
    expect(&result, "info", "status", "used used passed over");
    expect(&result, "info", "ranks", "4 4 -");
    rs_result_free(&result);
}

static void one_rank_in_many_sources(void **state)
{
    write_file("first_capture", "double\npart 0 1\nkernel a 0 10\npart 1 2\nkernel a 0 7\n");
    write_file("second_capture", "double\npart 0 1\nkernel b 1000 10\n");
    write_file("other_process", "double\npart 0 9\ncomm c 2 12\n");
    write_file("other_facts", "double\npart 0 1\ntotal send 3 60\n");

    struct rs_result result = analyze(&rs_analysis_summary, NULL);
    expect(&result, "breakdown", "span_ns", "24 7");
    expect(&result, "breakdown", "overlap_ns", "8 0"); /* which needs both processes at once */
    expect(&result, "tally", "name", "a c b send");
    expect(&result, "tally", "calls", "2 1 1 3");
    assert_int_equal(double_reads, 8); /* nothing told that they share a rank */
    rs_result_free(&result);
}

static void paths_that_tell_the_rank_save_the_second_read(void **state)
{
    write_file("rank0_early", "double\npart 0 1\nkernel a 0 10\n");
    write_file("rank0_late", "double\npart 0 1\nkernel a 100 10\n");

    struct rs_result result = analyze(&rs_analysis_breakdown, NULL);
    expect(&result, "breakdown", "compute_ns", "20");
    assert_int_equal(double_reads, 2);
    rs_result_free(&result);
}

static void a_duplicate_is_dropped_with_a_warning(void **state)
{
    write_file("poor", "double\npart 0 1\nkernel a 0 10\n");
    write_file("rich", "double\npart 0 1\nkernel a 0 10\nkernel a 10 1\n");

    struct rs_result result = analyze(&rs_analysis_tally, NULL);
    expect(&result, "tally", "total_ns", "11");
    assert_int_equal(result.warnings.list.count, 1);
    assert_string_equal(result.warnings.list.items[0].file, "./poor");
    rs_result_free(&result);
}

static void a_missing_facet_gives_null(void **state)
{
    write_file("sums", "double\npart 0 1\ntimes 1 100 60\ntimes 2 110 70\npart 1 1\ntotal x 1 5\n");

    struct rs_result result = analyze(&rs_analysis_breakdown, NULL);
    expect(&result, "breakdown", "compute_ns", "130 -");
    expect(&result, "breakdown", "idle_ns", "- -");
    assert_int_equal(result.notes.list.count, 1);
    rs_result_free(&result);

    result = analyze(&rs_analysis_breakdown, "per-step");
    expect(&result, "breakdown", "span_ns", "100 110 -");
    rs_result_free(&result);
}

static struct rs_table *clocks_100_ns_apart(void)
{
    struct rs_table *clocks = rs_table_create(&(struct rs_schema){
        "clocks",
        (const struct rs_column[]){{"rank"}, {"offset_ns"}, {"at_ns"}, {"drift_ppm", RS_REAL}, {0}},
    });

    for (int64_t rank = 0; rank < 64; rank++)
        rs_table_add(clocks, RS_ROW(rs_int(rank), rs_int(100 * rank), rs_int(0), rs_real(0)));
    return clocks;
}

static enum rs_status note_rank(void *context, const struct rs_rank *rank, struct rs_error *error)
{
    char *seen = context;

    assert_null(rank->events.bytes); /* not asked for, so not stored */
    snprintf(seen + strlen(seen), 32, "%d:%zu@%d ", rank->number, rank->events.count,
             (int)rank->events.start_ns[0]);
    return rank->number == 9 ? rs_fail(error, RS_IO_ERROR, "disk full") : RS_OK;
}

static enum rs_status visit(struct rs_job *job, char *seen, struct rs_error *error)
{
    struct rs_messages warnings = {0};
    struct rs_table *clocks = clocks_100_ns_apart();
    enum rs_status status = rs_job_visit(
        job, &(struct rs_visit){RS_FACET_EVENTS, clocks, note_rank, seen}, error, &warnings);

    rs_table_destroy(clocks);
    rs_messages_free(&warnings);
    return status;
}

static void a_visit_shows_whole_ranks_in_order_on_one_clock(void **state)
{
    char seen[256] = "";
    struct rs_error error;

    write_file("a", "double\npart 3 1\nkernel k 301 1\n");
    write_file("b", "double\npart 1 1\nkernel k 102 1\n");
    write_file("c", "double\npart 3 1\nkernel k 900 1\n");
    write_file("d", "double\npart 0 1\nkernel k 3 1\n");

    struct rs_job *job = open_job(".", "4");
    assert_int_equal(visit(job, seen, &error), RS_OK);
    assert_string_equal(seen, "0:1@3 1:1@2 3:2@1 ");
    rs_job_close(job);
}

static void a_pipe_can_be_revisited(void **state)
{
    static const char text[] = "double\npart 9 1\nkernel k 905 1\npart 10 1\nkernel k 0 1\n";
    char path[32], seen[256] = "";
    struct rs_result result;
    struct rs_error error;
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], text, strlen(text)), strlen(text));
    close(ends[1]);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);

    struct rs_job *job = open_job(path, "1");
    assert_int_equal(
        rs_job_analyze(job, &rs_analysis_tally, &(struct rs_settings){0}, &error, &result), RS_OK);
    expect(&result, "tally", "calls", "2");
    /* The visitor's failure ends the visit. */
    assert_int_equal(visit(job, seen, &error), RS_IO_ERROR);
    assert_string_equal(error.message, "disk full");
    assert_string_equal(seen, "9:1@5 ");
    assert_int_equal(double_reads, 2);
    rs_result_free(&result);
    rs_job_close(job);
    close(ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_FOLDER(many_ranks_in_one_file),
        TEST_IN_FOLDER(one_source_in_many_files),
        TEST_IN_FOLDER(one_rank_in_many_sources),
        TEST_IN_FOLDER(paths_that_tell_the_rank_save_the_second_read),
        TEST_IN_FOLDER(a_duplicate_is_dropped_with_a_warning),
        TEST_IN_FOLDER(a_missing_facet_gives_null),
        TEST_IN_FOLDER(a_visit_shows_whole_ranks_in_order_on_one_clock),
        TEST_IN_FOLDER(a_pipe_can_be_revisited),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
