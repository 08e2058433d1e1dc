/* analyze/breakdown.c: computation, communication, stage and idle time for each rank and device. */
#include "analyze/analysis.h"
#include "analyze/breakdown_sweep.h"
#include "analyze/receives.h"

#include <inttypes.h>

enum {
    TIMES,
    NOTED,
    MODELS
};

enum note {
    ON_HOST,
    STEPS_BY_TIME,
    STAGE_UNKNOWN,
    BATCHES,
    EMPTY,
    NO_STEPS,
    SUMMARISED,
    NO_COPIES,
    NO_KERNELS,
    SUMMARY_LEFT_OUT,
    NO_SUCH_MODEL,
};

static const struct rs_schema breakdown = {
    "breakdown",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank", RS_KEY},
        {"device", RS_INT, "device", RS_KEY},
        {"step", RS_INT, "step", RS_KEY},
        {"span_ns", RS_DURATION, "span", RS_SUM},
        {"compute_ns", RS_DURATION, "compute", RS_SUM},
        {"comm_ns", RS_DURATION, "comm", RS_SUM},
        {"overlap_ns", RS_DURATION, "overlap", RS_SUM},
        {"exposed_comm_ns", RS_DURATION, "exposed", RS_SUM},
        {"memory_ns", RS_DURATION, "memory", RS_SUM},
        {"idle_ns", RS_DURATION, "idle", RS_SUM},
        {"stage_ns", RS_DURATION, "stage", RS_SUM},
        {"free_ns", RS_DURATION, NULL, RS_SUM},
        {"host", RS_TEXT, "host"},
        {0},
    },
    "Where the time went (span = compute + exposed comm + memory + idle)",
};

static const struct rs_schema models = {
    "models",
    (const struct rs_column[]){{"model", RS_INT, .fold = RS_KEY}, {0}},
};

static void note(struct rs_mapping *mapping, enum note which, const struct rs_rank *rank)
{
    rs_table_add(mapping->partials[NOTED], RS_ROW(rs_int(rank->number), rs_int(which)));
}

static void add_row(struct rs_mapping *mapping, const struct rs_rank *rank,
                    struct rs_step_total total)
{
    rs_table_add(mapping->partials[TIMES],
                 RS_ROW(rs_int(rank->number), rs_id(total.device), rs_id(total.step),
                        rs_int(total.span_ns), rs_int(total.compute_ns), rs_int(total.comm_ns),
                        rs_int(total.overlap_ns), rs_int(total.exposed_comm_ns),
                        rs_int(total.memory_ns), rs_int(total.idle_ns), rs_int(total.stage_ns),
                        rs_int(total.free_ns), rs_text(rs_rank_text(rank, rank->host))));
}

static bool is_blind_to(const struct rs_rank *rank, enum rs_kind kind)
{
    for (size_t i = 0; i < rank->blind_spots.count; i++)
        if (rank->blind_spots.items[i].kind == kind)
            return true;
    return false;
}

/* What the user asked for. */
struct choice {
    bool per_step;
    int64_t model; /* unknown for all */
};

static enum rs_status choose(const struct rs_settings *settings, struct rs_error *error,
                             struct choice *choice)
{
    *choice = (struct choice){rs_settings_has(settings, "per-step"), RS_UNKNOWN};
    return rs_settings_int(settings, "model", 0, error, &choice->model);
}

static enum rs_status measure_events(const struct rs_rank *rank, struct rs_mapping *mapping,
                                     struct choice choice, struct rs_error *error)
{
    const struct rs_events *events = &rank->events;
    struct rs_arena arena = {0};
    struct rs_sweep_input input = {rank, rs_find_receives(rank, &arena),
                                   .on_host = !rs_rank_has_device_work(rank)};
    rs_keys order = {0};

    input.knows_compute = input.on_host ? memchr(events->kind, RS_KIND_OP, events->count) != NULL
                                        : !is_blind_to(rank, RS_KIND_KERNEL) ||
                                              memchr(events->kind, RS_KIND_KERNEL, events->count);
    input.knows_copies = input.on_host || !is_blind_to(rank, RS_KIND_COPY);
    for (uint32_t i = 0; choice.model == RS_UNKNOWN && i < events->count; i++)
        rs_sweep_line_up(&input, i, choice.per_step, &order);
    for (size_t i = 0; i < rank->model_events.count; i++) {
        struct rs_model_event tagged = rank->model_events.items[i];

        rs_table_add(mapping->partials[MODELS], RS_ROW(rs_int(tagged.model)));
        if (tagged.model == choice.model && tagged.event != RS_NO_EVENT)
            rs_sweep_line_up(&input, tagged.event, choice.per_step, &order);
    }
    rs_keys_sort(&order);

    bool failed = order.failed || arena.failed;
    enum note why_no_stage = rs_has_batches(rank) ? BATCHES : STAGE_UNKNOWN;
    for (size_t i = 0; i < order.count && !failed;) {
        struct rs_step_total total = rs_sweep_row(&input, &order, &i);

        add_row(mapping, rank, total);
        if (total.stage_ns == RS_UNKNOWN && total.span_ns != RS_UNKNOWN)
            note(mapping, why_no_stage, rank);
    }
    if (choice.model != RS_UNKNOWN && order.count == 0)
        note(mapping, NO_SUCH_MODEL, rank);
    else if (input.on_host)
        note(mapping, ON_HOST, rank);
    else if (!input.knows_copies)
        note(mapping, input.knows_compute ? NO_COPIES : NO_KERNELS, rank);
    RS_VEC_FREE(&order);
    rs_arena_free(&arena);
    return failed ? rs_fail_memory(error) : RS_OK;
}

static int64_t model_of(const struct rs_step_total *total)
{
    return total->is_summary ? total->model : RS_UNKNOWN;
}

static void copy_totals(const struct rs_rank *rank, struct rs_mapping *mapping,
                        struct choice choice)
{
    bool has_whole_steps = false, has_row = false, has_batches = rs_has_batches(rank);

    /* Rows of no model cover whole steps, and so the models that ran in them. */
    for (size_t i = 0; i < rank->step_totals.count; i++)
        has_whole_steps |= model_of(&rank->step_totals.items[i]) == RS_UNKNOWN;
    for (size_t i = 0; i < rank->step_totals.count; i++) {
        struct rs_step_total total = rank->step_totals.items[i];

        if (model_of(&total) != RS_UNKNOWN)
            rs_table_add(mapping->partials[MODELS], RS_ROW(rs_int(total.model)));
        if (model_of(&total) != choice.model && (has_whole_steps || choice.model != RS_UNKNOWN))
            continue;
        total.step = choice.per_step ? total.step : RS_NO_STEP;
        total.free_ns = total.is_summary ? total.free_ns : rs_free_time_ns(&total);
        /* A summary counts none of a batch's waiting, so its stage would be the whole span. */
        if (has_batches) {
            total.stage_ns = RS_UNKNOWN;
            note(mapping, BATCHES, rank);
        }
        add_row(mapping, rank, total);
        has_row = true;
        if (total.is_summary || total.device == RS_NONE)
            note(mapping, total.is_summary ? SUMMARISED : ON_HOST, rank);
    }
    if (!has_row)
        note(mapping, NO_SUCH_MODEL, rank);
}

/* A summary says more than a list of collectives without the kernels between them. */
static bool events_say_more(const struct rs_rank *rank)
{
    if (rank->events.count == 0 || rank->step_totals.count == 0)
        return rank->events.count > 0;
    return is_blind_to(rank, RS_KIND_KERNEL)
               ? memchr(rank->events.kind, RS_KIND_KERNEL, rank->events.count) != NULL
               : rs_rank_has_device_work(rank);
}

static enum rs_status breakdown_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                    struct rs_error *error)
{
    struct choice choice;

    choose(mapping->settings, error, &choice);
    if (rank->steps_by_device_time)
        note(mapping, STEPS_BY_TIME, rank);
    if (events_say_more(rank)) {
        if (choice.per_step && rank->steps.count == 0)
            note(mapping, NO_STEPS, rank);
        if (rank->step_totals.count > 0 && is_blind_to(rank, RS_KIND_KERNEL))
            note(mapping, SUMMARY_LEFT_OUT, rank);
        return measure_events(rank, mapping, choice, error);
    }
    if (rank->step_totals.count > 0 || choice.model != RS_UNKNOWN) {
        copy_totals(rank, mapping, choice);
    } else {
        add_row(mapping, rank, rs_step_total_blank(RS_NONE, RS_NO_STEP));
        note(mapping, EMPTY, rank);
    }
    return RS_OK;
}

static enum rs_status breakdown_prepare(const struct rs_settings *settings, struct rs_error *error,
                                        unsigned *needs)
{
    struct choice choice;
    enum rs_status status = choose(settings, error, &choice);

    *needs |=
        (choice.per_step ? RS_NEED_STEPS : 0) | (choice.model != RS_UNKNOWN ? RS_FACET_MODELS : 0);
    return status;
}

static enum rs_status account_for_models(struct rs_finishing *finishing, bool has_rows,
                                         struct rs_error *error)
{
    enum {
        SHOWN_MAX = 16
    };
    struct rs_table *found = finishing->partials[MODELS];
    const char *chosen = rs_settings_text(finishing->settings, "model"), *list = "";

    rs_table_sort(found, "model");
    for (size_t row = 0; row < found->row_count && row < SHOWN_MAX; row++)
        list = rs_arena_printf(finishing->scratch, "%s%s%" PRId64 "%s", list, row ? ", " : "",
                               rs_table_row(found, row)->number,
                               row + 1 == SHOWN_MAX && found->row_count > SHOWN_MAX ? ", ..." : "");
    if (chosen && !has_rows)
        return rs_fail(error, RS_BAD_INPUT, "--model %s chooses nothing: %s%s", chosen,
                       found->row_count ? "the models are " : "the input names no models", list);
    if (!chosen && found->row_count > 1)
        rs_messages_add(&finishing->result->notes, NULL,
                        "The rows cover models %s together; --model N chooses one.", list);
    return RS_OK;
}

static enum rs_status breakdown_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    static const char *const notes[][2] = {
        [ON_HOST] = {"No device events on",
                     "measured on the host, where comm is time in communication calls."},
        [STEPS_BY_TIME] = {"No launch calls on", "device events count in the step in which they "
                                                 "ran, which may be later than their own."},
        [STAGE_UNKNOWN] =
            {"Stage time is unknown on",
             "some communication kernels may be pipeline receives, and the trace "
             "does not say which. In PyTorch, profile with ProfilerActivity.CPU as well."},
        [BATCHES] = {"Stage time is unknown on",
                     "a batch of sends and receives does not say whether it waited to receive."},
        [SUMMARISED] = {"Only a summary for",
                        "the times are the vendor's, and what it does not hold is unknown. Free is "
                        "memory plus idle."},
        [NO_COPIES] = {"No record of copies on", "memory and idle are unknown; free is their sum."},
        [NO_KERNELS] = {"Only communication is recorded on", "the other times are unknown."},
        [SUMMARY_LEFT_OUT] = {"Some captures have only a summary on",
                              "their computation is left out; give them alone to see it."},
        [NO_SUCH_MODEL] = {"The model did not run on", "left out."},
        [EMPTY] = {"No timed events on", "its times are unknown."},
        [NO_STEPS] = {"No step marks on", "one row holds the whole trace. In PyTorch, give the "
                                          "profiler a schedule and call its step()."},
    };
    struct rs_table *table = rs_result_adopt(finishing->result, &finishing->partials[TIMES]);

    if (!table)
        return rs_fail_memory(error);
    rs_table_sort(table, "rank,device,step");
    for (enum note i = 0; i < RS_COUNT(notes); i++) {
        const char *ranks = rs_ranks_noted(finishing->partials[NOTED], i, finishing->scratch);

        if (ranks)
            rs_messages_add(&finishing->result->notes, NULL, "%s %s: %s", notes[i][0], ranks,
                            notes[i][1]);
        /* Elsewhere it would only repeat two columns. */
        if (ranks && (i == SUMMARISED || i == NO_COPIES))
            table->columns[rs_table_column(table, "free_ns")].label = "free";
    }
    return account_for_models(finishing, table->row_count > 0, error);
}

const struct rs_analysis rs_analysis_breakdown = {
    .name = "breakdown",
    .summary = "computation, communication, stage and idle time per rank",
    .help = "Gives a row for each rank and device. Times are unions over all its streams:\n"
            "  span      last end minus first start\n"
            "  compute   computing kernels run\n"
            "  comm      communication kernels run, waiting for peers included\n"
            "  overlap   both at once; exposed is comm minus overlap\n"
            "  memory    only copies or memsets run\n"
            "  idle      nothing runs\n"
            "  free      memory plus idle, for inputs that do not tell them apart\n"
            "  stage     span minus the time blocked in pipeline receives\n"
            "With --per-step, a device event counts in the step that launched it; what was\n"
            "launched outside any step gets a row without one.\n"
            "\n"
            "Examples:\n"
            "  rankscope breakdown traces/\n"
            "  rankscope breakdown traces/ --per-step --ranks 0-7 --format csv -o steps.csv",
    .options =
        (const struct rs_option[]){
            {"per-step", NULL, "a row for each step"},
            {"model", "N", "only this model, where the input has several (Ascend)"},
            {0},
        },
    .uses = {&rs_analysis_stream_overlap},
    .partials = {&breakdown, &rs_noted_ranks, &models},
    .needs = RS_FACET_EVENTS | RS_FACET_COMMS | RS_FACET_STEP_TOTALS,
    .prepare = breakdown_prepare,
    .map = breakdown_map,
    .finish = breakdown_finish,
};
