/* tests/unit/test_api.c: the public API. */
#include "unit.h"

#include <rankscope.h>
#include <stdio.h>
#include <string.h>

static const char *const paths[] = {"t.json"};

static struct rankscope_job *open_trace(void)
{
    struct rankscope_job *job = NULL;

    write_file(
        paths[0],
        "{\"distributedInfo\": {\"rank\": 1, \"world_size\": 2}, \"traceEvents\": ["
        "{\"ph\": \"X\", \"cat\": \"kernel\", \"name\": \"halo\", \"ts\": 1, \"dur\": 2.5}]}");
    assert_int_equal(rankscope_open(paths, 1,
                                    (struct rankscope_option[]){{"comm-kernel", "halo"}, {0}}, NULL,
                                    &job),
                     RANKSCOPE_OK);
    return job;
}

static void a_result_outlives_its_job(void **state)
{
    struct rankscope_job *job = open_trace();
    struct rankscope_result *tally = NULL, *breakdown = NULL;
    enum rankscope_type type = RANKSCOPE_INT;
    int64_t number = 0;
    double real = 0;

    assert_int_equal(rankscope_run(job, "tally",
                                   (struct rankscope_option[]){{"per-rank", NULL}, {0}}, NULL,
                                   &tally),
                     RANKSCOPE_OK);
    assert_int_equal(rankscope_run(job, "breakdown", NULL, NULL, &breakdown), RANKSCOPE_OK);
    rankscope_close(job);

    const struct rankscope_table *table = rankscope_result_table(tally, 0);
    assert_string_equal(rankscope_table_name(table), "tally");
    assert_int_equal(rankscope_table_rows(table), 1);
    assert_string_equal(rankscope_table_column(table, 0, &type), "domain");
    assert_int_equal(type, RANKSCOPE_TEXT);
    assert_null(rankscope_table_column(table, 99, NULL));
    assert_string_equal(rankscope_table_text(table, 0, "name"), "halo");
    assert_true(rankscope_table_int(table, 0, "rank", &number) && number == 1);
    assert_true(rankscope_table_real(table, 0, "share", &real) && real == 1);
    assert_false(rankscope_table_int(table, 0, "bytes", &number)); /* null */
    assert_false(rankscope_table_int(table, 0, "name", &number));
    assert_false(rankscope_table_int(table, 1, "rank", &number));

    table = rankscope_result_find(breakdown, "breakdown");
    assert_true(rankscope_table_int(table, 0, "comm_ns", &number) && number == 2500);
    assert_non_null(strstr(rankscope_result_warning(breakdown, 0, NULL), "missing: 0"));
    assert_null(rankscope_result_warning(breakdown, 1, NULL));
    assert_null(rankscope_result_note(breakdown, 0));
    rankscope_result_free(tally);
    rankscope_result_free(breakdown);
}

static void failures_have_a_status_and_a_message(void **state)
{
    struct rankscope_job *job = NULL;
    struct rankscope_result *result = NULL;
    struct rankscope_error error;

    assert_int_equal(rankscope_open(paths, 1, NULL, &error, &job), RANKSCOPE_IO_ERROR);
    assert_string_equal(error.message, "t.json: cannot open: No such file or directory");
    assert_null(job);

    job = open_trace();
    assert_int_equal(rankscope_run(job, "taly", NULL, &error, &result), RANKSCOPE_BAD_USAGE);
    assert_int_equal(rankscope_run(job, "tally", (struct rankscope_option[]){{"domain", NULL}, {0}},
                                   &error, &result),
                     RANKSCOPE_BAD_USAGE);
    assert_string_equal(error.message, "the option 'domain' takes a value");
    assert_null(result);
    rankscope_close(job);
    rankscope_close(NULL);
    rankscope_result_free(NULL);
}

static void one_read_answers_several_questions(void **state)
{
    struct rankscope_job *job = open_trace();
    struct rankscope_result *results[2] = {0}, *answer = NULL;
    int64_t number = 0;

    assert_int_equal(rankscope_run_many(job, (const char *const[]){"tally", "breakdown"}, 2,
                                        (struct rankscope_option[]){{"per-rank", NULL}, {0}}, NULL,
                                        results),
                     RANKSCOPE_OK);
    assert_true(
        rankscope_table_int(rankscope_result_find(results[0], "tally"), 0, "rank", &number) &&
        number == 1);
    assert_true(rankscope_table_int(rankscope_result_table(results[1], 0), 0, "comm_ns", &number) &&
                number == 2500);
    assert_non_null(rankscope_result_warning(results[1], 0, NULL));
    assert_int_equal(
        rankscope_run_many(job, (const char *const[]){"info", "info"}, 2, NULL, NULL, results),
        RANKSCOPE_BAD_USAGE);
    rankscope_result_free(results[0]);
    rankscope_result_free(results[1]);

    assert_int_equal(rankscope_sql(job, "SELECT dur_ns FROM events", NULL, NULL, &answer),
                     RANKSCOPE_OK);
    assert_true(rankscope_table_int(rankscope_result_table(answer, 0), 0, "dur_ns", &number) &&
                number == 2500);
    rankscope_result_free(answer);
    assert_int_equal(rankscope_diff(job, job, NULL, NULL, &answer), RANKSCOPE_OK);
    assert_non_null(rankscope_result_find(answer, "names"));
    rankscope_result_free(answer);
    assert_int_equal(rankscope_report(job, "r.html", NULL, NULL, NULL), RANKSCOPE_OK);
    rankscope_close(job);
}

static void a_column_of_kept_events_outlives_all_else(void **state)
{
    struct rankscope_job *job = open_trace();
    struct rankscope_frame *frame = NULL;
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray batch, end, names = {0};

    rankscope_close(job);
    assert_int_equal(
        rankscope_open(paths, 1, (struct rankscope_option[]){{"keep", "10"}, {0}}, NULL, &job),
        RANKSCOPE_OK);
    assert_int_equal(rankscope_report(job, "r.html", NULL, NULL, NULL), RANKSCOPE_OK);
    assert_int_equal(remove(paths[0]), 0);
    assert_int_equal(rankscope_events(job, NULL, NULL, &frame, NULL), RANKSCOPE_OK);
    rankscope_close(job);
    assert_int_equal(rankscope_frame_rows(frame), 1);
    assert_true(rankscope_frame_stream(frame, &stream));
    rankscope_frame_free(frame);

    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    assert_int_equal(stream.get_next(&stream, &end), 0);
    assert_null(end.release);
    for (int64_t i = 0; i < schema.n_children; i++) {
        if (strcmp(schema.children[i]->name, "name") == 0) {
            names = *batch.children[i];
            batch.children[i]->release = NULL;
        }
    }
    stream.release(&stream);
    schema.release(&schema);
    batch.release(&batch);
    assert_non_null(names.dictionary);
    if (names.dictionary) {
        assert_memory_equal(names.dictionary->buffers[2], "halo", 4);
        names.release(&names);
    }
}

static void analyses_are_listed(void **state)
{
    assert_string_equal(rankscope_analysis_name(0), "summary");
    assert_null(rankscope_analysis_name(1000));
    assert_string_equal(rankscope_version(), RS_VERSION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_FOLDER(a_result_outlives_its_job),
        TEST_IN_FOLDER(failures_have_a_status_and_a_message),
        TEST_IN_FOLDER(one_read_answers_several_questions),
        TEST_IN_FOLDER(a_column_of_kept_events_outlives_all_else),
        cmocka_unit_test(analyses_are_listed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
