/* cli/compat/msprof_query.c: msprof's formulas, on its own step trace or on a profiler's events.
 * They add durations up rather than unite them, so their results can be negative. */
#include "cli/compat/msprof_query.h"

enum {
    TIMES,
    NEGATIVE,
    LEFT_OUT,
    FROM_UNION
};

static const struct rs_schema times = {
    "times",
    (const struct rs_column[]){
        {"rank", RS_INT},
        {"computation_us", RS_REAL},
        {"communication_us", RS_REAL},
        {"stage_us", RS_REAL},
        {0},
    },
};

static const struct rs_schema noted = {
    "noted",
    (const struct rs_column[]){{"rank", RS_INT, .fold = RS_KEY}, {0}},
};

struct question {
    int64_t model, step;
};

static struct question question_of(const struct rs_settings *settings)
{
    return (struct question){rs_parse_int(rs_bytes_of(rs_settings_text(settings, "model-id"))),
                             rs_parse_int(rs_bytes_of(rs_settings_text(settings, "iteration-id")))};
}

static struct rs_iteration stated(const struct rs_rank *rank, struct question question)
{
    for (size_t i = 0; i < rank->iterations.count; i++) {
        struct rs_iteration iteration = rank->iterations.items[i];

        if (iteration.step == question.step &&
            (iteration.model == question.model || iteration.model == RS_UNKNOWN))
            return iteration;
    }
    return (struct rs_iteration){0};
}

struct sums {
    int64_t first_ns, last_ns, comm_ns, calls;
    bool has_kernels;
};

static void add_event(struct sums *sums, const struct rs_events *events, size_t i, int64_t step)
{
    enum rs_kind kind = events->kind[i];

    if (events->step[i] != step || (kind != RS_KIND_KERNEL && kind != RS_KIND_COMM_KERNEL))
        return;
    sums->first_ns = rs_min(sums->first_ns, events->start_ns[i]);
    sums->last_ns = rs_max(sums->last_ns, rs_events_end_ns(events, i));
    sums->has_kernels |= kind == RS_KIND_KERNEL;
    if (kind == RS_KIND_COMM_KERNEL) {
        sums->calls++;
        sums->comm_ns = rs_add(sums->comm_ns, events->dur_ns[i]);
    }
}

static struct sums sum_events(const struct rs_rank *rank, struct question question)
{
    struct sums sums = {RS_UNKNOWN, RS_UNKNOWN};
    /* A job in eager mode has no models, and msprof's id for none is 2^32 - 1. */
    bool takes_all = rank->model_events.count == 0 || question.model == UINT32_MAX;

    for (size_t i = 0; takes_all && i < rank->events.count; i++)
        add_event(&sums, &rank->events, i, question.step);
    for (size_t i = 0; !takes_all && i < rank->model_events.count; i++) {
        struct rs_model_event tagged = rank->model_events.items[i];

        if (tagged.model == question.model && tagged.event != RS_NO_EVENT)
            add_event(&sums, &rank->events, tagged.event, question.step);
    }
    return sums;
}

static void note(struct rs_mapping *mapping, int which, const struct rs_rank *rank)
{
    rs_table_add(mapping->partials[which], RS_ROW(rs_int(rank->number)));
}

/* Today's profilers mark no passes, which is msprof's case of an iteration without them. */
static struct rs_iteration measured(const struct rs_rank *rank, struct question question,
                                    struct rs_mapping *mapping)
{
    bool has_steps = rank->steps.count > 0;

    for (size_t i = 0; i < rank->step_totals.count; i++)
        has_steps |= rank->step_totals.items[i].step != RS_NO_STEP;
    /* A capture without step marks is one iteration. */
    if (!has_steps && question.step == 1)
        question.step = RS_NO_STEP;

    struct sums sums = sum_events(rank, question);
    int64_t time_ns = sums.has_kernels ? sums.last_ns - sums.first_ns : RS_UNKNOWN;

    for (size_t i = 0; time_ns == RS_UNKNOWN && i < rank->step_totals.count; i++) {
        const struct rs_step_total *total = &rank->step_totals.items[i];

        if (total->step != question.step)
            continue;
        time_ns = total->span_ns;
        if (sums.calls == 0 && total->comm_ns > 0) {
            sums = (struct sums){.comm_ns = total->comm_ns, .calls = 1};
            note(mapping, FROM_UNION, rank);
        }
    }
    return (struct rs_iteration){
        .calls = time_ns == RS_UNKNOWN ? 0 : sums.calls,
        .time_us = (double)time_ns / 1000,
        .comm_us = (double)sums.comm_ns / 1000,
        .comm_in_pass_us = (double)sums.comm_ns / 1000,
    };
}

static enum rs_status query_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                struct rs_error *error)
{
    struct question question = question_of(mapping->settings);
    struct rs_iteration iteration =
        rank->iterations.count ? stated(rank, question) : measured(rank, question, mapping);
    double base_us = iteration.passes_us != 0 ? iteration.passes_us : iteration.time_us;
    double computation_us = base_us - iteration.comm_in_pass_us;
    double stage_us = iteration.time_us - iteration.comm_us;

    (void)error;
    if (iteration.calls == 0) {
        note(mapping, LEFT_OUT, rank);
        return RS_OK;
    }
    rs_table_add(mapping->partials[TIMES], RS_ROW(rs_int(rank->number), rs_real(computation_us),
                                                  rs_real(iteration.comm_us), rs_real(stage_us)));
    if (computation_us < 0 || stage_us < 0)
        note(mapping, NEGATIVE, rank);
    return RS_OK;
}

static enum rs_status query_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    static const char *const warnings[] = {
        [NEGATIVE] = "a time is negative, since msprof's formulas count concurrent communication "
                     "more than once; `rankscope breakdown` counts it once",
        [LEFT_OUT] = "left out, with no communication in this iteration",
        [FROM_UNION] = "only a summary is there, so Communication Time is its union of the calls "
                       "and not their sum",
    };

    if (finishing->partials[TIMES]->row_count == 0)
        return rs_fail(error, RS_BAD_INPUT,
                       "no data: no rank communicates in iteration %s of model %s; `rankscope "
                       "breakdown --per-step` lists the iterations",
                       rs_settings_text(finishing->settings, "iteration-id"),
                       rs_settings_text(finishing->settings, "model-id"));
    rs_table_sort(finishing->partials[TIMES], "rank");
    rs_result_adopt(finishing->result, &finishing->partials[TIMES]);
    for (size_t i = NEGATIVE; i < RS_COUNT(warnings); i++)
        if (finishing->partials[i]->row_count > 0)
            rs_messages_add(&finishing->result->warnings, NULL, "%s: %s",
                            rs_describe_ranks(finishing->partials[i], finishing->scratch),
                            warnings[i]);
    return RS_OK;
}

const struct rs_analysis rs_msprof_query = {
    .name = "times",
    .partials = {&times, &noted, &noted, &noted},
    .needs = RS_FACET_EVENTS | RS_FACET_STEP_TOTALS | RS_FACET_MODELS | RS_NEED_STEPS,
    .map = query_map,
    .finish = query_finish,
};
