/* diagnose/predict/sums.c: forecasts each change, for the whole run or for one tile of it. */
#include "diagnose/predict/predict.h"

const struct rs_schema rs_predicted_job = {
    "job",
    (const struct rs_column[]){{"all", .fold = RS_KEY},
                               {"tiles", .fold = RS_SUM},
                               {"time_ns", .fold = RS_SUM},
                               {"unexplained_ns", RS_REAL, .fold = RS_SUM},
                               {"steps", .fold = RS_SUM}, /* unknown unless they have numbers */
                               {"are_levers"},
                               {0}},
};

#define BOUND_SUM(name)               \
    {                                 \
        name, RS_REAL, .fold = RS_SUM \
    }

/* The bounds come last, in the order of enum rs_bound. */
const struct rs_schema rs_predicted_changes = {
    "forecasts",
    (const struct rs_column[]){{"position", .fold = RS_KEY}, /* among the user's changes */
                               {"change", RS_TEXT, .fold = RS_KEY},
                               {"point", .fold = RS_KEY}, /* of a curve; else unknown */
                               {"what", RS_TEXT},
                               {"factor", RS_REAL},
                               {"told_ns", .fold = RS_SUM}, /* the time that has a forecast */
                               {"lacking_ns", .fold = RS_SUM},
                               {"after_ns", RS_REAL, .fold = RS_SUM},
                               {"lack", RS_TEXT},
                               {"note", RS_TEXT},
                               {"bound", RS_TEXT},
                               {"mismatches", .fold = RS_SUM},
                               {"mismatch", RS_TEXT},
                               BOUND_SUM("kernel_ns"),
                               BOUND_SUM("comm_ns"),
                               BOUND_SUM("copy_ns"),
                               BOUND_SUM("host_ns"),
                               BOUND_SUM("launch_ns"),
                               BOUND_SUM("sync_ns"),
                               BOUND_SUM("gap_ns"),
                               BOUND_SUM("unknown_ns"),
                               {0}},
};

/* Of the changes that hide transfers. */
const struct rs_schema rs_predicted_streams = {
    "streams",
    (const struct rs_column[]){{"position", .fold = RS_KEY},
                               {"change", RS_TEXT, .fold = RS_KEY},
                               {"rank", .fold = RS_KEY},
                               {"stream", .fold = RS_KEY},
                               {"transfer_ns", RS_REAL, .fold = RS_SUM},
                               {0}},
};

static const double curve_factors[] = {0.5, 0.7, 1, 1.1, 1.25, 1.5, 2, 2.5, 3, 4, 6, 8, 12, 16};

struct forecasting {
    struct rs_predictor predictor;
    rs_requests requests;
    bool are_levers;
    struct rs_table *table, *streams;
};

/* Free it whatever the status. */
static enum rs_status start_forecasting(const struct rs_finishing *finishing,
                                        struct forecasting *forecasting, struct rs_error *error)
{
    *forecasting = (struct forecasting){
        rs_predictor_make(rs_graph_of(finishing->used[0]), finishing->section > 0),
        .table = finishing->partials[RS_PREDICTED_CHANGES],
        finishing->partials[RS_PREDICTED_STREAMS]};
    if (forecasting->predictor.arena.failed)
        return rs_fail_memory(error);

    enum rs_status status =
        rs_requests_parse(finishing->settings, &forecasting->requests, finishing->scratch, error);
    forecasting->are_levers = forecasting->requests.count == 0;
    return status;
}

static enum rs_status end_forecasting(struct forecasting *forecasting, enum rs_status status,
                                      struct rs_error *error)
{
    bool failed = forecasting->predictor.arena.failed;

    RS_VEC_FREE(&forecasting->requests);
    rs_predictor_free(&forecasting->predictor);
    return status == RS_OK && failed ? rs_fail_memory(error) : status;
}

/* The levers differ from tile to tile, and are known by their text. */
static void keep(const struct forecasting *forecasting, size_t position, const char *change,
                 int64_t point, const char *what, const struct rs_forecast *forecast)
{
    int64_t time_ns = forecasting->predictor.counted_ns;
    const double *ns = forecast->by_bound_ns;
    const struct rs_job_model *job = forecasting->predictor.job;
    union rs_cell place = rs_int(forecasting->are_levers ? 0 : (int64_t)position);

    for (size_t i = 0; forecast->streams_ns && i < job->member_count * RS_STREAMS_MAX; i++)
        if (forecast->streams_ns[i] > 0)
            rs_table_add(forecasting->streams, RS_ROW(place, rs_text(change),
                                                      rs_int(job->members[i / RS_STREAMS_MAX].rank),
                                                      rs_int((int64_t)(i % RS_STREAMS_MAX)),
                                                      rs_real(forecast->streams_ns[i])));
    rs_table_add(forecasting->table,
                 RS_ROW(place, rs_text(change), rs_int(point), rs_text(what),
                        rs_real(what ? curve_factors[point] : NAN),
                        rs_int(forecast->lack ? 0 : time_ns), rs_int(forecast->lack ? time_ns : 0),
                        rs_real(forecast->lack ? 0 : forecast->after_ns), rs_text(forecast->lack),
                        rs_text(forecast->note), rs_text(forecast->bound),
                        rs_int(forecast->mismatch != NULL), rs_text(forecast->mismatch),
                        rs_real(ns[0]), rs_real(ns[1]), rs_real(ns[2]), rs_real(ns[3]),
                        rs_real(ns[4]), rs_real(ns[5]), rs_real(ns[6]), rs_real(ns[7])));
}

static enum rs_status sum_curve(struct forecasting *forecasting, size_t position,
                                struct rs_error *error)
{
    struct rs_request request = forecasting->requests.items[position];
    bool is_slower = request.factor < 1;
    enum rs_status status = RS_OK;

    for (size_t i = 0; status == RS_OK && i < RS_COUNT(curve_factors); i++) {
        struct rs_forecast forecast;

        request.factor = curve_factors[i];
        if (request.factor < 1 && !is_slower)
            continue;
        status = rs_forecast(&forecasting->predictor, &request, 1, false, &forecast, error);
        keep(forecasting, position, request.text, (int64_t)i, request.what, &forecast);
    }
    return status;
}

bool rs_predict_wants_curves(const struct rs_settings *settings)
{
    const char *table = rs_settings_text(settings, "table");

    return rs_settings_has(settings, "plot") || (table && strcasecmp(table, "curves") == 0);
}

static enum rs_status sum_changes(struct forecasting *forecasting, bool with_curves,
                                  struct rs_error *error)
{
    const rs_requests *requests = &forecasting->requests;
    struct rs_forecast forecast = {0};
    enum rs_status status = RS_OK;

    for (size_t i = 0; status == RS_OK && i < requests->count; i++) {
        const struct rs_request *request = &requests->items[i];

        status = rs_forecast(&forecasting->predictor, request, 1, false, &forecast, error);
        keep(forecasting, i, request->text, RS_UNKNOWN, NULL, &forecast);
        if (status == RS_OK && with_curves && request->target < RS_TARGET_OVERLAP &&
            request->target != RS_TARGET_SYNCS)
            status = sum_curve(forecasting, i, error);
    }
    if (status != RS_OK || forecasting->are_levers)
        return status;
    if (requests->count > 1)
        status = rs_forecast(&forecasting->predictor, requests->items, requests->count, false,
                             &forecast, error);
    forecast.mismatch = NULL;
    keep(forecasting, requests->count, "all together", RS_UNKNOWN, NULL, &forecast);
    return status;
}

enum rs_status rs_predict_sum(struct rs_finishing *finishing, struct rs_error *error)
{
    struct forecasting forecasting;
    enum rs_status status = start_forecasting(finishing, &forecasting, error);
    const struct rs_predictor *predictor = &forecasting.predictor;

    if (status == RS_OK && forecasting.are_levers)
        status = rs_list_levers(&forecasting.predictor, &forecasting.requests, error);
    if (status == RS_OK)
        status = sum_changes(&forecasting, rs_predict_wants_curves(finishing->settings), error);
    rs_table_add(
        finishing->partials[RS_PREDICTED_JOB],
        RS_ROW(rs_int(0), rs_int(1), rs_int(predictor->counted_ns),
               rs_real(predictor->unexplained_ns),
               rs_int(predictor->job->has_steps ? (int64_t)predictor->job->step_count : RS_UNKNOWN),
               rs_int(forecasting.are_levers)));
    return end_forecasting(&forecasting, status, error);
}

enum rs_status rs_predict_add_timeline(struct rs_finishing *finishing, struct rs_error *error)
{
    struct forecasting forecasting;
    struct rs_forecast forecast = {0};
    enum rs_status status = start_forecasting(finishing, &forecasting, error);

    if (status == RS_OK)
        status = rs_forecast(&forecasting.predictor, forecasting.requests.items,
                             forecasting.requests.count, true, &forecast, error);
    if (status == RS_OK)
        rs_add_slices(&forecasting.predictor, &forecast, finishing->result);
    RS_VEC_FREE(&forecast.pipeline.passes);
    return end_forecasting(&forecasting, status, error);
}
