/* analyze/breakdown.c: computation, communication, stage and idle time for each rank and device. */
#include "analyze/analysis.h"
#include "analyze/batches.h"
#include "job/blind_spots.h"
#include "job/processors.h"
#include "job/receives.h"
#include "job/shares.h"

#include <inttypes.h>

enum {
    TIMES,
    NOTED,
    MODELS,
    BATCH_STEPS,
    CPU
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
    INFERRED_STEPS,
    NO_LOOP,
};

static const struct rs_schema breakdown = {
    "breakdown",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank", RS_KEY},
        {"device", RS_INT, "device", RS_KEY},
        {"capture", RS_INT, NULL, RS_KEY},
        {"step", RS_INT, "step", RS_KEY},
        {"phase", RS_TEXT, "phase"},
        {"batch", RS_COUNTED, "batch"},
        {"span_ns", RS_DURATION, "span", RS_SUM},
        {"compute_ns", RS_DURATION, "compute", RS_SUM},
        {"comm_ns", RS_DURATION, "comm", RS_SUM},
        {"overlap_ns", RS_DURATION, "overlap", RS_SUM},
        {"exposed_comm_ns", RS_DURATION, "exposed", RS_SUM},
        {"memory_ns", RS_DURATION, "memory", RS_SUM},
        {"idle_ns", RS_DURATION, "idle", RS_SUM},
        {"stage_ns", RS_DURATION, "stage", RS_SUM},
        {"free_ns", RS_DURATION, NULL, RS_SUM},
        {"io_ns", RS_DURATION, "I/O", RS_SUM},
        {"host", RS_TEXT, "host"},
        {0},
    },
    "Where the time went (span = compute + exposed comm + memory + idle)",
};

static const struct rs_schema phases = {"phases", (const struct rs_column[]){RS_PHASE_COLUMNS, {0}},
                                        RS_PHASES_TITLE};

static const struct rs_schema models = {
    "models",
    (const struct rs_column[]){{"model", RS_INT, .fold = RS_KEY}, {0}},
};

static const struct rs_schema cpu = {
    "cpu",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank", RS_KEY},
        {"span_ns", RS_DURATION, "span"},
        {"cpu_ns", RS_DURATION, "on a core"},
        {"preempted_ns", RS_DURATION, "waiting for one"},
        {"process_cpu_ns", RS_DURATION, "all threads"},
        {"voluntary_switches", RS_COUNTED},
        {"involuntary_switches", RS_COUNTED, "preempted"},
        {"cores", RS_TEXT, "bound to"},
        {"host_cores", RS_COUNTED, "of"},
        {"host", RS_TEXT, "host"},
        {0},
    },
    "What the calling thread got of the cores, over the whole run",
};

static void add_cpu(const struct rs_rank *rank, struct rs_table *table)
{
    const struct rs_processor_use *use = rs_rank_processor_use(rank);

    if (use)
        rs_table_add(table,
                     RS_ROW(rs_int(rank->number), rs_int(use->span_ns), rs_int(use->cpu_ns),
                            rs_int(rs_add(use->preempted_in_calls_ns, use->preempted_between_ns)),
                            rs_int(use->process_cpu_ns), rs_int(use->voluntary_switches),
                            rs_int(use->involuntary_switches),
                            rs_text(rs_rank_text(rank, use->allowed)), rs_id(use->online),
                            rs_text(rs_rank_text(rank, rank->host))));
}

static void note(struct rs_mapping *mapping, enum note which, const struct rs_rank *rank)
{
    rs_table_add(mapping->partials[NOTED], RS_ROW(rs_int(rank->number), rs_int(which)));
}

/* `served` is the rank's outline where its steps have batches, else NULL. */
static void add_row(struct rs_mapping *mapping, const struct rs_rank *rank,
                    const struct rs_outline *served, struct rs_share share)
{
    struct rs_step_total total = share.total;
    struct rs_batch batch =
        served ? rs_batch_of_step(served, rs_outline_step_named(served, total.step, share.capture))
               : (struct rs_batch){0};

    rs_table_add(mapping->partials[TIMES],
                 RS_ROW(rs_int(rank->number), rs_id(total.device), rs_id(share.capture),
                        rs_id(total.step), rs_text(rs_batch_phase_name(batch.phase)),
                        rs_int(batch.requests > 0 ? batch.requests : RS_UNKNOWN),
                        rs_int(total.span_ns), rs_int(total.compute_ns), rs_int(total.comm_ns),
                        rs_int(total.overlap_ns), rs_int(total.exposed_comm_ns),
                        rs_int(total.memory_ns), rs_int(total.idle_ns), rs_int(total.stage_ns),
                        rs_int(total.free_ns), rs_int(total.shows_io ? total.io_ns : RS_UNKNOWN),
                        rs_text(rs_rank_text(rank, rank->host))));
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

static void note_source(const struct rs_rank *rank, const struct rs_shares *shares,
                        struct choice choice, struct rs_mapping *mapping)
{
    if (rank->steps_are_inferred && rank->computes_between_calls)
        note(mapping, INFERRED_STEPS, rank);
    if (!shares->are_measured && choice.per_step && rank->computes_between_calls &&
        rank->steps.count == 0)
        note(mapping, NO_LOOP, rank);
    if (rank->steps_by_device_time)
        note(mapping, STEPS_BY_TIME, rank);
    if (shares->are_measured && choice.per_step && rank->steps.count == 0)
        note(mapping, NO_STEPS, rank);
    if (shares->are_measured && rank->step_totals.count > 0 &&
        rs_rank_is_blind_to(rank, RS_KIND_KERNEL))
        note(mapping, SUMMARY_LEFT_OUT, rank);
    if (shares->rows.count == 0)
        note(mapping, choice.model == RS_UNKNOWN ? EMPTY : NO_SUCH_MODEL, rank);
    else if (shares->on_host)
        note(mapping, ON_HOST, rank);
    else if (shares->are_measured && !shares->knows_copies)
        note(mapping, shares->knows_compute ? NO_COPIES : NO_KERNELS, rank);
}

static void list_models(const struct rs_rank *rank, bool of_events, struct rs_table *table)
{
    for (size_t i = 0; of_events && i < rank->model_events.count; i++)
        rs_table_add(table, RS_ROW(rs_int(rank->model_events.items[i].model)));
    for (size_t i = 0; !of_events && i < rank->step_totals.count; i++)
        if (rs_step_total_model(&rank->step_totals.items[i]) != RS_UNKNOWN)
            rs_table_add(table, RS_ROW(rs_int(rank->step_totals.items[i].model)));
}

static enum rs_status breakdown_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                    struct rs_error *error)
{
    struct choice choice;
    const struct rs_outline *served = NULL;

    choose(mapping->settings, error, &choice);
    if (choice.per_step && rs_rank_serves(rank)) {
        served = rs_outline_of(rank, mapping);
        if (!served)
            return rs_fail_memory(error);
        rs_batch_steps_map(served, mapping->partials[BATCH_STEPS]);
    }

    struct rs_shares shares = rs_shares_measure(rank, choice.per_step, choice.model);
    bool has_batches = rs_has_batches(rank), failed = shares.rows.failed;
    for (size_t i = 0; i < shares.rows.count; i++) {
        const struct rs_step_total *total = &shares.rows.items[i].total;

        add_row(mapping, rank, served, shares.rows.items[i]);
        if (shares.are_measured ? total->stage_ns == RS_UNKNOWN && total->span_ns != RS_UNKNOWN
                                : has_batches)
            note(mapping, has_batches ? BATCHES : STAGE_UNKNOWN, rank);
        if (!shares.are_measured && (total->is_summary || total->device == RS_NONE))
            note(mapping, total->is_summary ? SUMMARISED : ON_HOST, rank);
    }
    if (shares.rows.count == 0 && choice.model == RS_UNKNOWN)
        add_row(mapping, rank, served,
                (struct rs_share){rs_step_total_blank(RS_NONE, RS_NO_STEP), RS_NONE});
    note_source(rank, &shares, choice, mapping);
    add_cpu(rank, mapping->partials[CPU]);
    list_models(rank, shares.are_measured, mapping->partials[MODELS]);
    RS_VEC_FREE(&shares.rows);
    return failed ? rs_fail_memory(error) : RS_OK;
}

static enum rs_status breakdown_prepare(const struct rs_settings *settings, struct rs_error *error,
                                        unsigned *needs)
{
    struct choice choice;
    enum rs_status status = choose(settings, error, &choice);

    *needs |= (choice.per_step ? RS_OUTLINE_NEEDS | RS_NEED_LOOPS : 0) |
              (choice.model != RS_UNKNOWN ? RS_FACET_MODELS : 0);
    return status;
}

/* Steps are found in the whole run, and gaps leave only its sums. */
static bool breakdown_adds_up(const struct rs_settings *settings, bool has_gaps)
{
    return !has_gaps && !rs_settings_has(settings, "per-step");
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

static void add_phases(struct rs_finishing *finishing)
{
    struct rs_table *table = rs_result_add(finishing->result, &phases);

    for (enum rs_batch_phase phase = RS_BATCH_PREFILL; phase < RS_BATCH_PHASES; phase++) {
        struct rs_phase_times times = rs_phase_times_of(finishing->partials[BATCH_STEPS], phase);

        if (times.steps > 0)
            rs_table_add(table, RS_ROW(RS_PHASE_CELLS(times)));
    }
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
        [INFERRED_STEPS] = {"No step marks on",
                            "a step is one turn of the loop in which the collectives repeat."},
        [NO_LOOP] = {"No step marks on",
                     "one row holds the whole run. Steps are also found in a whole trace, if "
                     "collectives of all ranks repeat through most of it."},
        [EMPTY] = {"No timed events on", "its times are unknown."},
        [NO_STEPS] = {"No step marks on", "one row holds the whole trace. In PyTorch, give the "
                                          "profiler a schedule and call its step()."},
    };
    struct rs_table *table = rs_result_adopt(finishing->result, &finishing->partials[TIMES]);

    if (!table)
        return rs_fail_memory(error);
    rs_table_sort(table, "rank,device,capture,step");
    for (size_t row = 0; row < table->row_count; row++)
        if (rs_table_get(table, row, "capture").number > 0)
            table->columns[rs_table_column(table, "capture")].label = "capture";
    for (size_t row = 0; row < table->row_count; row++)
        if (rs_table_get(table, row, "io_ns").number != RS_UNKNOWN)
            table->title = "Where the time went (span = compute + exposed comm + I/O)";
    if (rs_settings_has(finishing->settings, "per-step")) {
        add_phases(finishing);
    } else {
        rs_table_remove_column(table, "capture");
        rs_table_remove_column(table, "phase");
        rs_table_remove_column(table, "batch");
    }
    if (finishing->partials[CPU]->row_count > 0) {
        rs_table_sort(finishing->partials[CPU], "rank");
        rs_result_adopt(finishing->result, &finishing->partials[CPU]);
    }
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
            "  I/O       a rank without a device reads or writes files\n"
            "  idle      nothing runs\n"
            "  free      memory plus idle, for inputs that do not tell them apart\n"
            "  stage     span minus the time blocked in pipeline receives\n"
            "With --per-step, a device event counts in the step that launched it; what was\n"
            "launched outside any step gets a row without one. An inference engine's steps have\n"
            "their phase and batch, and table phases has the percentiles of their times.\n"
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
    .partials = {&breakdown, &rs_noted_ranks, &models, &rs_batch_steps, &cpu},
    .needs = RS_SHARES_NEEDS,
    .prepare = breakdown_prepare,
    .map = breakdown_map,
    .adds_up = breakdown_adds_up,
    .finish = breakdown_finish,
};
