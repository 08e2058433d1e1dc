/* diagnose/predict/predict.c: the tables of `predict`. */
#include "diagnose/predict/predict.h"

#include "analyze/analysis.h"
#include "base/units.h"
#include "diagnose/words.h"

static const struct rs_schema predictions = {
    "predict",
    (const struct rs_column[]){
        {"change", RS_TEXT, "change"},
        {"before_ns", RS_DURATION},
        {"after_ns", RS_DURATION},
        {"gain_ratio", RS_RATIO, "gain"},
        {"before_step_ns", RS_DURATION},
        {"after_step_ns", RS_DURATION},
        {"bound", RS_TEXT, "then bound by"},
        {"note", RS_TEXT},
        {"replay_error", RS_RATIO},
        {0},
    },
};

static const struct rs_schema curves = {
    "curves",
    (const struct rs_column[]){{"what", RS_TEXT, "what"},
                               {"factor", RS_REAL, "times as fast"},
                               {"gain_ratio", RS_RATIO, "gain"},
                               {0}},
    "Gain against factor",
};

static enum rs_status parse_all(const struct rs_settings *settings, rs_requests *requests,
                                struct rs_arena *arena, struct rs_error *error)
{
    enum rs_status status = RS_OK;

    for (size_t i = 0; status == RS_OK && i < settings->list.count; i++)
        status = rs_request_parse(settings->list.items[i], requests, arena, error);
    return status;
}

static enum rs_status predict_prepare(const struct rs_settings *settings, struct rs_error *error,
                                      unsigned *needs)
{
    struct rs_arena arena = {0};
    rs_requests requests = {0};
    enum rs_status status = parse_all(settings, &requests, &arena, error);

    if (requests.count == 0 || rs_settings_has(settings, "schedule"))
        *needs |= RS_FACET_CLASSES;
    RS_VEC_FREE(&requests);
    rs_arena_free(&arena);
    return status;
}

static void add_row(struct rs_table *table, const struct rs_predictor *predictor,
                    const char *change, const struct rs_forecast *forecast, struct rs_arena *arena)
{
    const struct rs_job_model *job = predictor->job;
    double before_ns = job->time_ns > 0 ? (double)job->time_ns : NAN,
           steps = job->has_steps ? (double)job->step_count : NAN;

    rs_table_add(
        table,
        RS_ROW(rs_text(change), rs_time_cell(before_ns), rs_time_cell(forecast->after_ns),
               rs_real(1 - round(forecast->after_ns) / before_ns), rs_time_cell(before_ns / steps),
               rs_time_cell(forecast->after_ns / steps),
               rs_text(forecast->lack ? NULL : forecast->bound),
               rs_text(forecast->lack ? rs_arena_printf(arena, "cannot tell: %s", forecast->lack)
                                      : forecast->note),
               rs_real(fabs(predictor->replayed_ns - before_ns) / before_ns)));
}

static enum rs_status add_curve(struct rs_table *table, struct rs_predictor *predictor,
                                struct rs_request request, struct rs_error *error)
{
    static const double factors[] = {0.5, 0.7, 1, 1.1, 1.25, 1.5, 2, 2.5, 3, 4, 6, 8, 12, 16};
    bool is_slower = request.factor < 1;
    enum rs_status status = RS_OK;

    for (size_t i = 0; status == RS_OK && i < RS_COUNT(factors); i++) {
        struct rs_forecast forecast;

        request.factor = factors[i];
        if (factors[i] < 1 && !is_slower)
            continue;
        status = rs_forecast(predictor, &request, 1, false, &forecast, error);
        if (status == RS_OK && !forecast.lack)
            rs_table_add(table, RS_ROW(rs_text(request.what), rs_real(factors[i]),
                                       rs_real(1 - round(forecast.after_ns) /
                                                       (double)predictor->job->time_ns)));
    }
    return status;
}

static bool is_asked_for(const struct rs_settings *settings, const char *table)
{
    const char *name = rs_settings_text(settings, "table");

    return name && strcasecmp(name, table) == 0;
}

static enum rs_status add_curves(struct rs_finishing *finishing, struct rs_predictor *predictor,
                                 const rs_requests *requests, struct rs_error *error)
{
    struct rs_table *table = rs_result_add(finishing->result, &curves);
    enum rs_status status = table ? RS_OK : rs_fail_memory(error);

    for (size_t i = 0; status == RS_OK && i < requests->count; i++)
        if (requests->items[i].target < RS_TARGET_OVERLAP &&
            requests->items[i].target != RS_TARGET_SYNCS)
            status = add_curve(table, predictor, requests->items[i], error);
    if (table)
        table->only_on_request = true;
    return status;
}

/* Text shows the time a step, and below the table what is to be said of a row. */
static void add_sentences(struct rs_finishing *finishing, struct rs_table *table,
                          const struct rs_predictor *predictor, bool are_levers)
{
    const struct rs_job_model *job = predictor->job;
    struct rs_result *result = finishing->result;
    size_t changes = table->row_count - !are_levers;

    table->columns[rs_table_column(table, job->has_steps ? "before_step_ns" : "before_ns")].label =
        "before";
    table->columns[rs_table_column(table, job->has_steps ? "after_step_ns" : "after_ns")].label =
        "after";
    table->title = are_levers ? "The usual levers, each on its own" : NULL;
    table->top = table->row_count;
    if (job->time_ns > 0)
        rs_messages_add(
            &result->headlines, NULL,
            "%s takes %s. The replay of the unchanged job misses that by %s.",
            job->has_steps ? "A step" : "The job",
            rs_human_time(job->time_ns / (job->has_steps ? (int64_t)job->step_count : 1)).text,
            rs_human_percent(fabs(predictor->replayed_ns / (double)job->time_ns - 1)).text);
    for (size_t row = 0; row < changes; row++) {
        const char *note = rs_table_get(table, row, "note").text;
        const char *list = "";
        bool is_first = note != NULL;

        for (size_t other = 0; is_first && other < changes; other++) {
            if (rs_table_get(table, other, "note").text != note)
                continue;
            is_first = other >= row;
            list = rs_arena_printf(finishing->scratch, "%s%s%s", list, *list ? ", " : "",
                                   rs_table_get(table, other, "change").text);
        }
        if (is_first)
            rs_messages_add(&result->notes, NULL, "%s: %s.", list, note);
    }
}

static enum rs_status add_tables(struct rs_finishing *finishing, struct rs_predictor *predictor,
                                 rs_requests *requests, struct rs_error *error)
{
    struct rs_table *table = rs_result_add(finishing->result, &predictions);
    struct rs_forecast forecast = {0};
    bool are_levers = requests->count == 0,
         wants_slices = !finishing->is_used && rs_graph_wants_events(finishing->settings);
    enum rs_status status = !table       ? rs_fail_memory(error)
                            : are_levers ? rs_list_levers(predictor, requests, error)
                                         : RS_OK;

    for (size_t i = 0; status == RS_OK && i < requests->count; i++) {
        status = rs_forecast(predictor, &requests->items[i], 1, false, &forecast, error);
        add_row(table, predictor, requests->items[i].text, &forecast, finishing->scratch);
    }
    if (status == RS_OK && (requests->count > 1 || wants_slices))
        status = rs_forecast(predictor, requests->items, are_levers ? 0 : requests->count,
                             wants_slices, &forecast, error);
    if (status != RS_OK)
        return status;
    if (are_levers)
        rs_table_sort(table, "-gain_ratio");
    else
        add_row(table, predictor, "all together", &forecast, finishing->scratch);
    if (wants_slices)
        rs_add_slices(predictor, &forecast, finishing->result);
    RS_VEC_FREE(&forecast.pipeline.passes);
    if (!finishing->is_used)
        add_sentences(finishing, table, predictor, are_levers);
    return rs_settings_has(finishing->settings, "plot") ||
                   is_asked_for(finishing->settings, curves.name)
               ? add_curves(finishing, predictor, requests, error)
               : RS_OK;
}

static enum rs_status predict_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_predictor predictor = rs_predictor_make(rs_graph_of(finishing->used[0]));
    rs_requests requests = {0};
    enum rs_status status = predictor.arena.failed ? rs_fail_memory(error)
                                                   : parse_all(finishing->settings, &requests,
                                                               finishing->scratch, error);

    if (status == RS_OK)
        status = add_tables(finishing, &predictor, &requests, error);
    if (status == RS_OK && predictor.arena.failed)
        status = rs_fail_memory(error);
    RS_VEC_FREE(&requests);
    rs_predictor_free(&predictor);
    return status;
}

const struct rs_analysis rs_analysis_predict = {
    .name = "predict",
    .summary = "what a change would gain, before you make it",
    .options = rs_predict_options,
    .uses = {&rs_analysis_named_graph},
    .prepare = predict_prepare,
    .finish = predict_finish,
};
