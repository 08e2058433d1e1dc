/* diagnose/predict/predict.h: changes as users ask for them, and what the replay says of them. */
#ifndef RS_DIAGNOSE_PREDICT_PREDICT_H
#define RS_DIAGNOSE_PREDICT_PREDICT_H

#include "graph/balance.h"
#include "graph/path.h"
#include "graph/schedules.h"

enum rs_target {
    RS_TARGET_NETWORK,
    RS_TARGET_HOST,
    RS_TARGET_COPIES,
    RS_TARGET_GROUP,
    RS_TARGET_RANK,
    RS_TARGET_KERNEL,
    RS_TARGET_OP,
    RS_TARGET_RANGE,
    RS_TARGET_SYNCS,
    RS_TARGET_LAUNCHES,
    /* Those that have no factor. */
    RS_TARGET_OVERLAP,
    RS_TARGET_RANKS,
    RS_TARGET_REPLICAS,
    RS_TARGET_STAGES,
    RS_TARGET_MICROBATCHES,
    RS_TARGET_SCHEDULE,
};

struct rs_request {
    const char *text; /* as it would be typed in a shell */
    enum rs_target target;
    const char *what;    /* its selector */
    const char *operand; /* what follows a selector's colon */
    double factor;       /* of speed; infinite to take it away */
    uint32_t number;     /* of microbatches, or an enum rs_order */
};

typedef RS_VEC(struct rs_request) rs_requests;

extern const struct rs_option rs_predict_options[];

/* ---- requests.c ---- */

/* Adds nothing for an option that is no change. */
enum rs_status rs_request_parse(struct rs_setting setting, rs_requests *requests,
                                struct rs_arena *arena, struct rs_error *error);

enum rs_status rs_requests_parse(const struct rs_settings *settings, rs_requests *requests,
                                 struct rs_arena *arena, struct rs_error *error);

/* ---- selectors.c ---- */

struct rs_predictor {
    const struct rs_graph *graph;
    const struct rs_job_model *job;
    struct rs_arena arena;
    struct rs_replayer replayer;
    struct rs_scenario scenario; /* after the changes of the last forecast */
    double *ends_ns;             /* by node, in its replay */
    double replayed_ns;          /* unchanged */
    /* The recorded time without a tile's margins, and what the replay does not explain of it. */
    int64_t counted_ns;
    double unexplained_ns;
    bool is_of_tile;
    double unclear_ns; /* what calls without all their partners cost */
    unsigned shows;    /* what any member does */

    struct rs_strings names;
    uint32_t *name_of; /* by label */
};

/* Notes a lack of memory in the predictor's arena. */
void rs_predictor_index_names(struct rs_predictor *predictor);

/* "kernel", "op" or "range". */
const char *rs_selector_for(enum rs_kind kind);
bool rs_selector_matches(const char *pattern, const char *name);

/* Fills the change for a request that has a selector. Fails if that matches nothing. */
enum rs_status rs_select_portions(struct rs_predictor *predictor, const struct rs_request *request,
                                  struct rs_change *change, struct rs_error *error);

/* ---- forecast.c ---- */

struct rs_forecast {
    const char *lack;              /* the evidence that is missing; then there is no number */
    double after_ns;               /* for as many microbatches as were recorded */
    double by_bound_ns[RS_BOUNDS]; /* on its critical path */
    const char *bound;             /* if set, in place of those */
    /* By member and stream, or NULL. Hidden transfers still follow each other there, so the job
     * takes no less than any of these. */
    const double *streams_ns;
    const char *note;
    const char *mismatch; /* in a tile: a selector matches nothing there, and so changes nothing */
    struct rs_rescheduled pipeline; /* free its passes */
};

/* Free the predictor whatever its arena says. */
struct rs_predictor rs_predictor_make(const struct rs_graph *graph, bool is_of_tile);
void rs_predictor_free(struct rs_predictor *predictor);

/* The job after all those changes. */
enum rs_status rs_forecast(struct rs_predictor *predictor, const struct rs_request *requests,
                           size_t count, bool keeps_passes, struct rs_forecast *forecast,
                           struct rs_error *error);

/* ---- levers.c: the usual changes, as far as this job has what they act on ---- */

enum rs_status rs_list_levers(struct rs_predictor *predictor, rs_requests *requests,
                              struct rs_error *error);

/* ---- sums.c: the forecasts as partial tables, which add up over tiles ---- */

enum {
    RS_PREDICTED_JOB,
    RS_PREDICTED_CHANGES,
    RS_PREDICTED_STREAMS
};

extern const struct rs_schema rs_predicted_job, rs_predicted_changes, rs_predicted_streams;

enum rs_status rs_predict_sum(struct rs_finishing *finishing, struct rs_error *error);
bool rs_predict_wants_curves(const struct rs_settings *settings);

/* Adds the table "timeline", of all the changes. Only for a run that is read whole. */
enum rs_status rs_predict_add_timeline(struct rs_finishing *finishing, struct rs_error *error);

/* ---- slices.c: the table "timeline", of the predictor's last forecast ---- */

void rs_add_slices(struct rs_predictor *predictor, const struct rs_forecast *forecast,
                   struct rs_result *result);

#endif
