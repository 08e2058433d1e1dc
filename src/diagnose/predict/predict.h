/* diagnose/predict/predict.h: changes as users ask for them, and what the replay says of them. */
#ifndef RS_DIAGNOSE_PREDICT_PREDICT_H
#define RS_DIAGNOSE_PREDICT_PREDICT_H

#include "graph/balance.h"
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

/* ---- selectors.c ---- */

struct rs_predictor {
    const struct rs_graph *graph;
    const struct rs_job_model *job;
    struct rs_arena arena;
    struct rs_replayer replayer;
    struct rs_scenario scenario; /* after the changes of the last forecast */
    double *ends_ns;             /* by node, in its replay */
    double replayed_ns;          /* unchanged */
    double unclear_ns;           /* what calls without all their partners cost */
    unsigned shows;              /* what any member does */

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
    const char *lack; /* the evidence that is missing; then there is no number */
    double after_ns;  /* for as many microbatches as were recorded */
    const char *bound, *note;
    struct rs_rescheduled pipeline; /* free its passes */
};

/* Free the predictor whatever its arena says. */
struct rs_predictor rs_predictor_make(const struct rs_graph *graph);
void rs_predictor_free(struct rs_predictor *predictor);

/* The job after all those changes. */
enum rs_status rs_forecast(struct rs_predictor *predictor, const struct rs_request *requests,
                           size_t count, bool keeps_passes, struct rs_forecast *forecast,
                           struct rs_error *error);

/* ---- levers.c: the usual changes, as far as this job has what they act on ---- */

enum rs_status rs_list_levers(struct rs_predictor *predictor, rs_requests *requests,
                              struct rs_error *error);

/* ---- slices.c: the table "timeline", of the predictor's last forecast ---- */

void rs_add_slices(struct rs_predictor *predictor, const struct rs_forecast *forecast,
                   struct rs_result *result);

#endif
