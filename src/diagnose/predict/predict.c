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

static enum rs_status predict_prepare(const struct rs_settings *settings, struct rs_error *error,
                                      unsigned *needs)
{
    struct rs_arena arena = {0};
    rs_requests requests = {0};
    enum rs_status status = rs_requests_parse(settings, &requests, &arena, error);

    if (requests.count == 0 || rs_settings_has(settings, "schedule"))
        *needs |= RS_FACET_CLASSES;
    RS_VEC_FREE(&requests);
    rs_arena_free(&arena);
    return status;
}

struct telling {
    struct rs_finishing *finishing;
    const struct rs_table *sums;
    int64_t time_ns, steps; /* the second may be unknown */
    double unexplained_ns, replay_error;
};

/* NaN if too much of the job has no forecast. The rest of it stays as it was. */
static double after_ns_of(const struct telling *telling, size_t row)
{
    bool is_lacking = rs_table_get(telling->sums, row, "lack").text &&
                      (double)rs_table_get(telling->sums, row, "lacking_ns").number >=
                          RS_BLIND_SHARE * (double)telling->time_ns;

    return is_lacking ? NAN
                      : rs_table_get(telling->sums, row, "after_ns").real +
                            (double)(telling->time_ns -
                                     rs_table_get(telling->sums, row, "told_ns").number);
}

static const char *describe_bounds(const struct telling *telling, size_t row)
{
    enum {
        LISTED = 3
    };
    const union rs_cell *cells =
        rs_table_row(telling->sums, row) + telling->sums->column_count - RS_BOUNDS;
    double by_bound_ns[RS_BOUNDS], time_ns = 0;
    const char *text = rs_table_get(telling->sums, row, "bound").text;

    if (text)
        return text;
    for (enum rs_bound bound = 0; bound < RS_BOUNDS; bound++)
        time_ns += by_bound_ns[bound] = cells[bound].real;
    for (int i = 0; i < LISTED; i++) {
        enum rs_bound most = 0;

        for (enum rs_bound bound = 0; bound < RS_BOUNDS; bound++)
            most = by_bound_ns[bound] > by_bound_ns[most] ? bound : most;
        if (!(by_bound_ns[most] > RS_CUT_OFF * time_ns))
            break;
        text = rs_arena_printf(telling->finishing->scratch, "%s%s%s %.0f%%", text ? text : "",
                               text ? ", " : "", rs_bound_name(most),
                               fmin(100 * by_bound_ns[most] / time_ns, 100));
        by_bound_ns[most] = 0;
    }
    return text;
}

/* The least that the job takes after a change that hides transfers; else 0. */
static double busiest_stream_ns(const struct telling *telling, size_t row)
{
    const struct rs_table *streams = telling->finishing->partials[RS_PREDICTED_STREAMS];
    const union rs_cell *change = rs_table_row(telling->sums, row);
    double most_ns = -INFINITY;

    for (size_t i = 0; i < streams->row_count; i++) {
        const union rs_cell *cells = rs_table_row(streams, i);

        if (cells[0].number == change[0].number && strcmp(cells[1].text, change[1].text) == 0)
            most_ns = fmax(most_ns, rs_table_get(streams, i, "transfer_ns").real);
    }
    return fmax(most_ns + telling->unexplained_ns, 0);
}

static void add_row(const struct telling *telling, size_t row, struct rs_table *table)
{
    double before_ns = telling->time_ns > 0 ? (double)telling->time_ns : NAN;
    double steps = telling->steps == RS_UNKNOWN ? NAN : (double)telling->steps;
    double replayed_ns = after_ns_of(telling, row), least_ns = busiest_stream_ns(telling, row);
    double after_ns = least_ns > replayed_ns ? least_ns : replayed_ns;
    const char *lack = isnan(after_ns) ? rs_table_get(telling->sums, row, "lack").text : NULL;

    rs_table_add(table, RS_ROW(rs_table_get(telling->sums, row, "change"), rs_time_cell(before_ns),
                               rs_time_cell(after_ns), rs_real(1 - round(after_ns) / before_ns),
                               rs_time_cell(before_ns / steps), rs_time_cell(after_ns / steps),
                               rs_text(lack                     ? NULL
                                       : least_ns > replayed_ns ? "comm 100%"
                                                                : describe_bounds(telling, row)),
                               rs_text(lack ? rs_arena_printf(telling->finishing->scratch,
                                                              "cannot tell: %s", lack)
                                            : rs_table_get(telling->sums, row, "note").text),
                               rs_real(telling->replay_error)));
}

static void add_curves(const struct telling *telling)
{
    struct rs_table *table = rs_result_add(telling->finishing->result, &curves);

    for (size_t row = 0; table && row < telling->sums->row_count; row++) {
        int64_t point = rs_table_get(telling->sums, row, "point").number;
        double after_ns = after_ns_of(telling, row);

        if (point != RS_UNKNOWN && !isnan(after_ns))
            rs_table_add(table, RS_ROW(rs_table_get(telling->sums, row, "what"),
                                       rs_table_get(telling->sums, row, "factor"),
                                       rs_real(1 - round(after_ns) / (double)telling->time_ns)));
    }
    if (table)
        table->only_on_request = true;
}

/* Text shows the time a step, and below the table what is to be said of a row. */
static void add_sentences(const struct telling *telling, struct rs_table *table, bool are_levers)
{
    struct rs_finishing *finishing = telling->finishing;
    struct rs_result *result = finishing->result;
    size_t changes = table->row_count - !are_levers;
    bool has_steps = telling->steps != RS_UNKNOWN;

    table->columns[rs_table_column(table, has_steps ? "before_step_ns" : "before_ns")].label =
        "before";
    table->columns[rs_table_column(table, has_steps ? "after_step_ns" : "after_ns")].label =
        "after";
    table->title = are_levers ? "The usual levers, each on its own" : NULL;
    table->top = table->row_count;
    if (telling->time_ns > 0)
        rs_messages_add(&result->headlines, NULL,
                        "%s takes %s. The replay of the unchanged job misses that by %s.",
                        has_steps ? "A step" : "The job",
                        rs_human_time(telling->time_ns / (has_steps ? telling->steps : 1)).text,
                        rs_human_percent(telling->replay_error).text);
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

static enum rs_status predict_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    const struct rs_table *job = finishing->partials[RS_PREDICTED_JOB],
                          *sums = finishing->partials[RS_PREDICTED_CHANGES];
    struct rs_table *table = rs_result_add(finishing->result, &predictions);
    int64_t time_ns = rs_table_get(job, 0, "time_ns").number;
    struct telling telling = {
        finishing,
        sums,
        time_ns,
        rs_table_get(job, 0, "steps").number,
        rs_table_get(job, 0, "unexplained_ns").real,
        time_ns > 0 ? fabs(rs_table_get(job, 0, "unexplained_ns").real) / (double)time_ns : NAN};
    bool are_levers = rs_table_get(job, 0, "are_levers").number;
    enum rs_status status = RS_OK;

    if (!table)
        return rs_fail_memory(error);
    for (size_t row = 0; row < sums->row_count; row++) {
        if (rs_table_get(sums, row, "mismatches").number == rs_table_get(job, 0, "tiles").number)
            return rs_fail(error, RS_BAD_USAGE, "%s", rs_table_get(sums, row, "mismatch").text);
        if (rs_table_get(sums, row, "point").number == RS_UNKNOWN)
            add_row(&telling, row, table);
    }
    if (are_levers)
        rs_table_sort(table, "-gain_ratio");
    if (!finishing->is_used && rs_graph_wants_events(finishing->settings))
        status = rs_predict_add_timeline(finishing, error);
    if (!finishing->is_used && !rs_table_failed(table))
        add_sentences(&telling, table, are_levers);
    if (rs_predict_wants_curves(finishing->settings))
        add_curves(&telling);
    return status;
}

const struct rs_analysis rs_analysis_predict = {
    .name = "predict",
    .summary = "what a change would gain, before you make it",
    .options = rs_predict_options,
    .uses = {&rs_analysis_named_graph},
    .partials = {&rs_predicted_job, &rs_predicted_changes, &rs_predicted_streams},
    .prepare = predict_prepare,
    .sum = rs_predict_sum,
    .adds_up = rs_graph_adds_up,
    .finish = predict_finish,
};
