/* run/finish.c: sums and finishes the analyses of a schedule, each after those it uses. */
#include "analyze/gather.h"
#include "run/schedule.h"

/* Moves the merged partial tables of one analysis out of the schedule. */
static void take_partials(struct rs_schedule *schedule, size_t position, struct rs_table **merged)
{
    for (size_t j = 0; j < rs_schedule_partials(schedule, position); j++) {
        merged[j] = schedule->mappings[position].partials[j];
        schedule->mappings[position].partials[j] = NULL;
    }
}

typedef enum rs_status (*stage)(struct rs_finishing *finishing, struct rs_error *error);

static enum rs_status run_stage(stage run, struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_arena scratch = {0};

    for (size_t i = 0; i < RS_PARTIALS_MAX; i++)
        if (finishing->partials[i] && rs_table_failed(finishing->partials[i]))
            return rs_fail_memory(error);
    finishing->scratch = &scratch;

    enum rs_status status = run ? run(finishing, error) : RS_OK;
    rs_result_settle(finishing->result);
    if (status == RS_OK && (scratch.failed || rs_result_failed(finishing->result)))
        status = rs_fail_memory(error);
    finishing->scratch = NULL;
    rs_arena_free(&scratch);
    return status;
}

enum rs_status rs_analysis_finish(const struct rs_analysis *analysis,
                                  struct rs_finishing *finishing, struct rs_error *error)
{
    return run_stage(analysis->finish, finishing, error);
}

/* With `kept`, it only sums, and leaves the partial tables there. */
static enum rs_status finish_one(struct rs_schedule *schedule, size_t position,
                                 struct rs_finishing finishing, struct rs_result *results,
                                 struct rs_error *error, struct rs_table **kept)
{
    const struct rs_analysis *analysis = schedule->analyses[position];

    finishing.result = &results[position];
    finishing.is_used = position + 1 < schedule->count &&
                        schedule->analyses[schedule->count - 1]->finish != rs_gather_finish;
    for (size_t i = 0; i < RS_USES_MAX && analysis->uses[i]; i++) {
        finishing.used[i] = &results[rs_schedule_position(schedule, analysis->uses[i])];
        rs_messages_append(&finishing.result->notes, &finishing.used[i]->notes);
        rs_messages_append(&finishing.result->warnings, &finishing.used[i]->warnings);
    }
    take_partials(schedule, position, finishing.partials);

    enum rs_status status = analysis->sum ? run_stage(analysis->sum, &finishing, error) : RS_OK;
    if (status == RS_OK && !kept)
        status = rs_analysis_finish(analysis, &finishing, error);
    for (size_t i = 0; i < RS_PARTIALS_MAX; i++) {
        if (kept)
            kept[i] = finishing.partials[i];
        else
            rs_table_destroy(finishing.partials[i]);
    }
    return status;
}

static enum rs_status finish_all(struct rs_schedule *schedule, struct rs_finishing shared,
                                 struct rs_error *error, struct rs_result *result,
                                 struct rs_table **kept)
{
    struct rs_result results[RS_SCHEDULED_MAX] = {0};
    size_t last = schedule->count - 1;
    enum rs_status status = RS_OK;

    results[last] = *result;
    rs_schedule_merge(schedule);
    for (size_t i = 0; i <= last && status == RS_OK; i++)
        status = finish_one(schedule, i, shared, results, error, i == last ? kept : NULL);
    *result = results[last];
    for (size_t i = 0; i < last; i++)
        rs_result_free(&results[i]);
    return status;
}

enum rs_status rs_schedule_finish(struct rs_schedule *schedule, struct rs_finishing shared,
                                  struct rs_error *error, struct rs_result *result)
{
    return finish_all(schedule, shared, error, result, NULL);
}

enum rs_status rs_schedule_sum(struct rs_schedule *schedule, struct rs_finishing shared,
                               struct rs_error *error, struct rs_sums *sums)
{
    struct rs_result result = {0};
    enum rs_status status = finish_all(schedule, shared, error, &result, sums->partials);

    rs_messages_append(&sums->notes, &result.notes);
    rs_messages_append(&sums->warnings, &result.warnings);
    rs_result_free(&result);
    return status;
}
