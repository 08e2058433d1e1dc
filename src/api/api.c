/* api/api.c: the C API's jobs, and the questions that they answer. */
#include "analyze/diff/diff.h"
#include "analyze/domains.h"
#include "analyze/gather.h"
#include "analyze/hang/hang.h"
#include "analyze/scaling/scaling.h"
#include "api/frame.h"
#include "api/handles.h"
#include "api/report.h"
#include "model/bundle.h"
#include "run/session.h"
#include "sql/sql.h"

#include <stdio.h>

enum {
    MB = 1000000
};

#define PYTHON_OPTION \
    {                 \
        "python"      \
    }
#define NO_ALIGN_OPTION \
    {                   \
        "no-align"      \
    }

enum rankscope_status rs_api_status(enum rs_status status, const struct rs_error *cause,
                                    struct rankscope_error *error)
{
    static const enum rankscope_status statuses[] = {
        [RS_OK] = RANKSCOPE_OK,
        [RS_BAD_INPUT] = RANKSCOPE_BAD_INPUT,
        [RS_NOT_A_TRACE] = RANKSCOPE_BAD_INPUT,
        [RS_IO_ERROR] = RANKSCOPE_IO_ERROR,
        [RS_NO_MEMORY] = RANKSCOPE_NO_MEMORY,
        [RS_BAD_USAGE] = RANKSCOPE_BAD_USAGE,
    };

    if (status != RS_OK && error)
        snprintf(error->message, sizeof error->message, "%s", cause->message);
    return statuses[status];
}

/* `known` has lists of options, and ends in NULL. */
static enum rs_status take_options(const struct rankscope_option *given,
                                   const struct rs_option *const *known, struct rs_error *error,
                                   struct rs_settings *settings)
{
    enum rs_status status = RS_OK;

    for (; given && given->name && status == RS_OK; given++) {
        const struct rs_option *option = NULL;

        for (size_t i = 0; known[i] && !option; i++)
            option = rs_option_find(known[i], given->name);
        if (!option)
            return rs_fail(error, RS_BAD_USAGE, "unknown option '%s'", given->name);
        if (!option->value != !given->value)
            return rs_fail(error, RS_BAD_USAGE, "the option '%s' takes %s value", given->name,
                           option->value ? "a" : "no");
        status = rs_settings_add(settings, given->name, given->value, error);
    }
    return status;
}

const char *rankscope_version(void)
{
    return RS_VERSION;
}

const char *rankscope_analysis_name(size_t index)
{
    const struct rs_analysis *const *analysis = rs_analyses();

    for (; *analysis && index > 0; index--)
        analysis++;
    return *analysis ? (*analysis)->name : NULL;
}

enum rankscope_status rankscope_open(const char *const *paths, size_t path_count,
                                     const struct rankscope_option *options,
                                     struct rankscope_error *error, struct rankscope_job **job)
{
    static const struct rs_option own[] = {{"keep", "MB"}, {0}};
    const struct rs_option *const known[] = {rs_job_options, rs_job_phase_options, own, NULL};
    struct rs_settings settings = {0};
    struct rs_error cause;
    struct rs_job *opened = NULL;
    int64_t keep_mb = 0;
    enum rs_status status = take_options(options, known, &cause, &settings);

    if (status == RS_OK && rs_settings_has(&settings, "mpi"))
        status = rs_fail(&cause, RS_BAD_USAGE, "the option 'mpi' is for the program only");
    if (status == RS_OK)
        status = rs_settings_int(&settings, "keep", 0, &cause, &keep_mb);
    if (status == RS_OK)
        status =
            rs_job_open(&(struct rs_job_request){paths, path_count, &settings}, &cause, &opened);
    if (status == RS_OK && keep_mb > 0)
        status = rs_job_keep(opened, rs_min(keep_mb, INT64_MAX / MB) * MB, &cause);
    if (status == RS_OK)
        *job = (struct rankscope_job *)opened;
    else
        rs_job_close(opened);
    rs_settings_free(&settings);
    return rs_api_status(status, &cause, error);
}

void rankscope_close(struct rankscope_job *job)
{
    rs_job_close((struct rs_job *)job);
}

void rankscope_progress(const struct rankscope_job *job, int64_t *done_bytes, int64_t *total_bytes)
{
    rs_job_progress((const struct rs_job *)job, done_bytes, total_bytes);
}

void rankscope_interrupt(struct rankscope_job *job)
{
    rs_job_set_interrupted((struct rs_job *)job, true);
}

/* ---- Questions: each has a beginning and an end in common with the others. ---- */

struct question {
    struct rs_job *job;
    struct rs_settings settings;
    struct rs_result answer;
    struct rs_error cause;
    enum rs_status status;
};

static void begin(struct question *question, struct rankscope_job *job,
                  const struct rankscope_option *options, const struct rs_option *const *known)
{
    *question = (struct question){(struct rs_job *)job};
    rs_job_set_interrupted(question->job, false);
    question->status = take_options(options, known, &question->cause, &question->settings);
}

static void analyze(struct question *question, const struct rs_analysis *analysis)
{
    if (question->status == RS_OK)
        question->status = rs_job_analyze(question->job, analysis, &question->settings,
                                          &question->cause, &question->answer);
}

/* Moves the answer into `result`, unless that is NULL. */
static enum rankscope_status end(struct question *question, struct rankscope_error *error,
                                 struct rankscope_result **result)
{
    struct rankscope_result *made =
        question->status == RS_OK && result ? malloc(sizeof *made) : NULL;

    if (made) {
        made->inner = question->answer;
        *result = made;
    } else {
        if (question->status == RS_OK && result)
            question->status = rs_fail_memory(&question->cause);
        rs_result_free(&question->answer);
    }
    rs_settings_free(&question->settings);

    enum rankscope_status status = rs_api_status(question->status, &question->cause, error);
    return status && rs_job_is_interrupted(question->job) ? RANKSCOPE_INTERRUPTED : status;
}

static enum rankscope_status refuse_analysis(const char *name, struct rankscope_error *error)
{
    struct rs_error cause;

    return rs_api_status(rs_fail(&cause, RS_BAD_USAGE, "unknown analysis '%s'", name), &cause,
                         error);
}

enum rankscope_status rankscope_run(struct rankscope_job *job, const char *analysis,
                                    const struct rankscope_option *options,
                                    struct rankscope_error *error, struct rankscope_result **result)
{
    const struct rs_analysis *found = rs_analysis_find(analysis);
    struct question question;

    if (!found)
        return refuse_analysis(analysis, error);
    begin(&question, job, options, (const struct rs_option *const[]){found->options, NULL});
    if (question.status == RS_OK && found == &rs_analysis_hang)
        question.status = rs_settings_add(&question.settings, RS_HANG_ALONE, NULL, &question.cause);
    analyze(&question, found);
    return end(&question, error, result);
}

/* NULL if memory has run out. */
static struct rankscope_result *take_part(const struct rs_result *bundle, size_t index)
{
    const struct rs_table *remarks = rs_bundle_remarks(bundle);
    struct rs_result part = rs_bundle_part(bundle, index);
    struct rankscope_result *copy = calloc(1, sizeof *copy);

    if (!copy)
        return NULL;
    for (size_t i = 0; i < part.tables.count; i++)
        rs_result_adopt(&copy->inner, &part.tables.items[i]);
    for (size_t row = 0; row < remarks->row_count; row++)
        if (rs_table_get(remarks, row, "part").number == (int64_t)index)
            rs_messages_add(rs_table_get(remarks, row, "is_headline").number
                                ? &copy->inner.headlines
                                : &copy->inner.notes,
                            NULL, "%s", rs_table_get(remarks, row, "text").text);
    rs_messages_append(&copy->inner.warnings, &bundle->warnings);
    if (!rs_result_failed(&copy->inner))
        return copy;
    rankscope_result_free(copy);
    return NULL;
}

enum rankscope_status rankscope_run_many(struct rankscope_job *job, const char *const *analyses,
                                         size_t count, const struct rankscope_option *options,
                                         struct rankscope_error *error,
                                         struct rankscope_result **results)
{
    struct rs_analysis all = {.name = "many", .finish = rs_gather_finish};
    const struct rs_option *known[RS_USES_MAX + 1] = {0};
    struct rankscope_result *made[RS_USES_MAX] = {0};
    struct question question;

    for (size_t i = 0, lists = 0; i < count && i < RS_USES_MAX; i++) {
        if (!(all.uses[i] = rs_analysis_find(analyses[i])))
            return refuse_analysis(analyses[i], error);
        if (all.uses[i]->options)
            known[lists++] = all.uses[i]->options;
    }
    begin(&question, job, options, known);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            if (i >= RS_USES_MAX || all.uses[i] == all.uses[j])
                question.status = rs_fail(&question.cause, RS_BAD_USAGE, "name each analysis once");
    analyze(&question, &all);
    for (size_t i = 0; i < count && question.status == RS_OK; i++)
        if (!(made[i] = take_part(&question.answer, i)))
            question.status = rs_fail_memory(&question.cause);
    for (size_t i = 0; i < count && i < RS_USES_MAX; i++) {
        if (question.status == RS_OK)
            results[i] = made[i];
        else
            rankscope_result_free(made[i]);
    }
    return end(&question, error, NULL);
}

enum rankscope_status rankscope_sql(struct rankscope_job *job, const char *query,
                                    const struct rankscope_option *options,
                                    struct rankscope_error *error, struct rankscope_result **result)
{
    const struct rs_option *known[RS_USES_MAX + 2] = {
        (const struct rs_option[]){PYTHON_OPTION, NO_ALIGN_OPTION, {0}}};
    struct rs_sql *sql = NULL;
    struct question question;

    for (size_t i = 0, lists = 1; rs_analyses()[i] && i < RS_USES_MAX; i++)
        if (rs_analyses()[i]->options)
            known[lists++] = rs_analyses()[i]->options;
    begin(&question, job, options, known);
    if (question.status == RS_OK)
        question.status =
            rs_sql_open(question.job, &question.settings, &question.answer, &question.cause, &sql);
    if (question.status == RS_OK)
        question.status = rs_sql_run(sql, query, &question.cause);
    if (question.status == RS_OK && question.answer.tables.count == 0)
        question.status =
            rs_fail(&question.cause, RS_BAD_USAGE, "no statement gives rows; end with a SELECT");
    rs_sql_close(sql);
    rs_messages_settle(&question.answer.notes);
    rs_messages_settle(&question.answer.warnings);
    if (question.status == RS_OK && rs_result_failed(&question.answer))
        question.status = rs_fail_memory(&question.cause);
    return end(&question, error, result);
}

enum rankscope_status rankscope_diff(struct rankscope_job *a, struct rankscope_job *b,
                                     const struct rankscope_option *options,
                                     struct rankscope_error *error,
                                     struct rankscope_result **result)
{
    static const struct rs_option known[] = {{"whole"}, {"by", "WHAT"}, RS_DOMAIN_OPTION, {0}};
    struct rs_job *jobs[] = {(struct rs_job *)a, (struct rs_job *)b};
    struct rs_diff_side sides[2] = {{rs_job_label(jobs[0])}, {rs_job_label(jobs[1])}};
    struct question question;

    rs_job_set_interrupted(jobs[1], false);
    begin(&question, a, options, (const struct rs_option *const[]){known, NULL});
    for (int side = 0; side < 2 && question.status == RS_OK; side++) {
        question.job = jobs[side];
        question.status = rs_job_analyze(jobs[side], &rs_analysis_profile, &question.settings,
                                         &question.cause, &sides[side].profile);
        if (question.status != RS_OK)
            rs_error_prefix(&question.cause, side ? "B" : "A");
        rs_diff_pass_on(&question.answer, &sides[side].profile, side);
    }
    if (question.status == RS_OK)
        question.status = rs_diff_compare(sides, &question.cause, &question.answer);
    rs_result_free(&sides[0].profile);
    rs_result_free(&sides[1].profile);
    return end(&question, error, result);
}

enum rankscope_status rankscope_scaling(struct rankscope_job *const *jobs, size_t count,
                                        const struct rankscope_option *options,
                                        struct rankscope_error *error,
                                        struct rankscope_result **result)
{
    static const struct rs_option known[] = {{"weak"}, {0}};
    struct question question;

    if (count < 2)
        return rs_api_status(rs_fail(&question.cause, RS_BAD_USAGE, "give two or more runs"),
                             &question.cause, error);
    for (size_t i = 1; i < count; i++)
        rs_job_set_interrupted((struct rs_job *)jobs[i], false);
    begin(&question, jobs[0], options, (const struct rs_option *const[]){known, NULL});

    struct rs_scaling_run *runs = calloc(count, sizeof *runs);
    if (!runs)
        question.status = rs_fail_memory(&question.cause);
    for (size_t i = 0; runs && i < count && question.status == RS_OK; i++) {
        question.job = (struct rs_job *)jobs[i];
        runs[i].label = rs_job_label(question.job);
        question.status = rs_job_analyze(question.job, &rs_analysis_scaling_run, &question.settings,
                                         &question.cause, &runs[i].profile);
        rs_scaling_pass_on(&runs[i], &question.answer);
    }
    if (question.status == RS_OK)
        question.status =
            rs_scaling_compare(runs, count, rs_settings_has(&question.settings, "weak"),
                               &question.cause, &question.answer);
    rs_result_settle(&question.answer);
    for (size_t i = 0; runs && i < count; i++)
        rs_result_free(&runs[i].profile);
    free(runs);
    return end(&question, error, result);
}

enum rankscope_status rankscope_report(struct rankscope_job *job, const char *path,
                                       const struct rankscope_option *options,
                                       struct rankscope_error *error,
                                       struct rankscope_result **result)
{
    static const struct rs_option known[] = {RS_REPORT_OPTIONS, {0}};
    struct rs_output *out = NULL;
    struct question question;

    begin(&question, job, options, (const struct rs_option *const[]){known, NULL});
    if (question.status == RS_OK)
        question.status = rs_job_check_output(question.job, path, &question.cause);
    if (question.status == RS_OK)
        question.status = rs_output_create(path, &question.cause, &out);
    if (question.status == RS_OK)
        question.status = rs_report_write(question.job, &question.settings, out, &question.cause,
                                          &question.answer.warnings);
    question.status = rs_output_close(out, question.status, &question.cause);
    return end(&question, error, result);
}

enum rankscope_status rankscope_events(struct rankscope_job *job,
                                       const struct rankscope_option *options,
                                       struct rankscope_error *error,
                                       struct rankscope_frame **frame,
                                       struct rankscope_result **result)
{
    static const struct rs_option known[] = {PYTHON_OPTION, NO_ALIGN_OPTION, {0}};
    struct rankscope_frame *made = NULL;
    struct question question;

    begin(&question, job, options, (const struct rs_option *const[]){known, NULL});
    analyze(&question, rs_settings_has(&question.settings, "no-align")
                           ? &rs_analysis_unaligned_events
                           : &rs_analysis_events);
    if (question.status == RS_OK && (made = rs_frame_of_events(&question.answer.tables.items[0])))
        question.answer.tables.count = 0;
    else if (question.status == RS_OK)
        question.status = rs_fail_memory(&question.cause);

    enum rankscope_status status = end(&question, error, result);
    if (status == RANKSCOPE_OK)
        *frame = made;
    else
        rankscope_frame_free(made);
    return status;
}
