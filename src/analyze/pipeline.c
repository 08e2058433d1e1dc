/* analyze/pipeline.c: a pipeline's passes and bubbles, for each stage, replica and step.
 */
#include "analyze/analysis.h"
#include "base/sort.h"
#include "base/units.h"
#include "job/job.h"

#include <inttypes.h>

/* A stage bounds the pipeline noticeably if it works this much more than the median one. */
static const double UNBALANCED = 1.05;

static const struct rs_schema pipeline = {
    "pipeline",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank", RS_KEY},
        {"stage", RS_INT, "stage", RS_KEY},
        {"replica", RS_INT, "replica", RS_KEY},
        {"step", RS_INT, "step", RS_KEY},
        {"forward_ns", RS_DURATION, "F", RS_SUM},
        {"backward_ns", RS_DURATION, "B", RS_SUM},
        {"weight_ns", RS_DURATION, "W", RS_SUM},
        {"overlapped_ns", RS_DURATION, "F+B", RS_SUM},
        {"bubble_ns", RS_DURATION, "bubble", RS_SUM},
        {"bubble_ratio", RS_RATIO, "ratio"},
        {"warmup_ns", RS_DURATION, "warm-up", RS_SUM},
        {"steady_ns", RS_DURATION, "steady", RS_SUM},
        {"cooldown_ns", RS_DURATION, "cool-down", RS_SUM},
        {"step_ns", RS_DURATION, NULL, RS_SUM},
        {"steps", RS_COUNTED, NULL, RS_SUM},
        {"host", RS_TEXT},
        {0},
    },
    "Passes and bubbles (bubble = warm-up + steady + cool-down)",
};

static const struct rs_schema schedule_schema = {
    "schedule",
    (const struct rs_column[]){
        {"name", RS_TEXT, "name"},
        {"stages", RS_COUNTED, "stages"},
        {"replicas", RS_COUNTED, "replicas"},
        {"microbatches", RS_COUNTED, "microbatches"},
        {"chunks", RS_COUNTED, "chunks"},
        {"step_ns", RS_DURATION, "step"},
        {"bubble_ratio", RS_RATIO, "bubble"},
        {"ideal_bubble_ratio", RS_RATIO, "ideal"},
        {"bounding_stage", RS_INT, "bounding stage"},
        {"bounding_rank", RS_INT, "rank"},
        {"stage_source", RS_TEXT, "stages from"},
        {0},
    },
};

static const struct rs_schema gantt = {
    "gantt",
    (const struct rs_column[]){
        {"stage", RS_INT, "stage"},
        {"rank", RS_INT, "rank"},
        {"replica", RS_INT, "replica"},
        {"step", RS_INT, "step"},
        {"action", RS_TEXT, "action"},
        {"microbatch", RS_INT, "microbatch"},
        {"chunk", RS_INT, "chunk"},
        {"start_ns", RS_DURATION, "start"},
        {"end_ns", RS_DURATION, "end"},
        {0},
    },
};

struct study {
    struct rs_finishing *finishing;
    const struct rs_job_model *job;
    struct rs_pipeline_layout layout;
    struct rs_pipeline_step *steps; /* on the job's clock */
    size_t step_count;

    /* For each member. */
    struct load {
        const char *host;
        double busy_ns, steps;
    } * loads;
    double bubble_ns, step_ns; /* summed over all members' steps */
};

static const struct rs_member *member_of(const struct study *study, int64_t rank)
{
    return &study->job->members[rs_job_model_member(study->job, rank)];
}

static bool begin_study(struct study *study)
{
    const struct rs_job_pipeline *found = &study->job->pipeline;

    study->layout = found->layout;
    study->steps = RS_NEW(study->finishing->scratch, struct rs_pipeline_step, found->step_count);
    study->loads = RS_NEW(study->finishing->scratch, struct load, found->layout.count);
    if (!study->steps || !study->loads)
        return false;
    for (size_t i = 0; i < found->step_count; i++) {
        struct rs_pipeline_step step = found->steps[i];
        int64_t shift_ns =
            rs_clock_to_job(member_of(study, step.rank)->clock, step.first_ns) - step.first_ns;

        step.first_ns += shift_ns;
        step.last_ns += shift_ns;
        step.steady_from_ns += shift_ns;
        step.steady_until_ns += shift_ns;
        study->steps[study->step_count++] = step;
    }
    for (size_t i = 0; i < found->layout.count; i++)
        study->loads[i].host = member_of(study, found->layout.members[i].rank)->host;
    return true;
}

static void add_step(struct study *study, const struct rs_pipeline_step *step, int64_t from_ns,
                     int64_t until_ns, struct rs_table *table)
{
    const struct rs_pipeline_member *member = rs_pipeline_member_of(&study->layout, step->rank);
    struct load *load = &study->loads[member - study->layout.members];
    bool per_step = rs_settings_has(study->finishing->settings, "per-step");
    /* With nothing but F+B, the two cannot be told apart, which is not the same as 0. */
    bool is_unsplit = member->is_inferred && step->overlapped_ns > 0;
    int64_t bubble_ns = until_ns - from_ns - step->busy_ns;
    int64_t warmup_ns = step->steady_from_ns - from_ns - step->busy_before_ns;
    int64_t steady_ns = step->steady_until_ns - step->steady_from_ns - step->busy_steady_ns;

    rs_table_add(table,
                 RS_ROW(rs_int(step->rank), rs_int(member->stage), rs_int(member->replica),
                        rs_id(per_step ? step->step : RS_NO_STEP),
                        rs_int(is_unsplit && !step->forward_ns ? RS_UNKNOWN : step->forward_ns),
                        rs_int(is_unsplit && !step->backward_ns ? RS_UNKNOWN : step->backward_ns),
                        rs_int(step->weight_ns), rs_int(step->overlapped_ns), rs_int(bubble_ns),
                        rs_real(0), rs_int(warmup_ns), rs_int(steady_ns),
                        rs_int(bubble_ns - warmup_ns - steady_ns), rs_int(until_ns - from_ns),
                        rs_int(1), rs_text(load->host)));
    load->busy_ns += (double)step->busy_ns;
    load->steps++;
    study->bubble_ns += (double)bubble_ns;
    study->step_ns += (double)(until_ns - from_ns);
}

/* A replica's step runs from the first start to the last end of work among its ranks. */
static void add_steps(struct study *study, struct rs_table *table)
{
    rs_keys order = {0};

    for (uint32_t i = 0; i < study->step_count; i++)
        RS_PUSH(&order,
                (struct rs_key){
                    rs_pipeline_member_of(&study->layout, study->steps[i].rank)->replica,
                    study->steps[i].capture * ((int64_t)1 << 32) + study->steps[i].step, i});
    rs_keys_sort(&order);
    for (size_t first = 0, end; first < order.count; first = end) {
        int64_t from_ns = RS_UNKNOWN, until_ns = RS_UNKNOWN;

        end = rs_keys_count_up_to(&order, order.items[first].major, order.items[first].minor);
        for (size_t i = first; i < end; i++) {
            from_ns = rs_min(from_ns, study->steps[order.items[i].item].first_ns);
            until_ns = rs_max(until_ns, study->steps[order.items[i].item].last_ns);
        }
        for (size_t i = first; i < end; i++)
            add_step(study, &study->steps[order.items[i].item], from_ns, until_ns, table);
    }
    study->finishing->scratch->failed |= order.failed;
    RS_VEC_FREE(&order);
}

static void hide_if_zero(struct rs_table *table, const char *column)
{
    for (size_t row = 0; row < table->row_count; row++)
        if (rs_table_get(table, row, column).number != 0)
            return;
    table->columns[rs_table_column(table, column)].label = NULL;
}

static void finish_rows(struct rs_table *table)
{
    rs_table_sort(table, "replica,step,stage");
    for (size_t row = 0; row < table->row_count; row++)
        rs_table_row(table, row)[rs_table_column(table, "bubble_ratio")].real =
            rs_ratio(rs_table_get(table, row, "bubble_ns").number,
                     rs_table_get(table, row, "step_ns").number);
    hide_if_zero(table, "weight_ns");
    hide_if_zero(table, "overlapped_ns");
    hide_if_zero(table, "replica");
}

/* The member with the most work a step. */
static const struct rs_pipeline_member *tell_bound(const struct study *study)
{
    struct rs_messages *headlines = &study->finishing->result->headlines;
    rs_keys order = {0};

    for (uint32_t i = 0; i < study->layout.count; i++)
        RS_PUSH(&order, (struct rs_key){(int64_t)(study->loads[i].busy_ns / study->loads[i].steps),
                                        -(int64_t)i, i});
    rs_keys_sort(&order);
    if (order.failed || order.count == 0) {
        study->finishing->scratch->failed = true;
        RS_VEC_FREE(&order);
        return study->layout.members;
    }

    int64_t most_ns = order.items[order.count - 1].major;
    int64_t median_ns = order.items[(order.count - 1) / 2].major;
    const struct rs_pipeline_member *bound =
        &study->layout.members[order.items[order.count - 1].item];

    if (rs_ratio(most_ns, median_ns) >= UNBALANCED)
        rs_messages_add(headlines, NULL,
                        "Stage %" PRId64 " bounds the pipeline: rank %" PRId64
                        " works %s a step, against a median of %s.",
                        bound->stage, bound->rank, rs_human_time(most_ns).text,
                        rs_human_time(median_ns).text);
    else if (order.count > 1)
        rs_messages_add(headlines, NULL,
                        "The stages are balanced: the busiest, stage %" PRId64 " on rank %" PRId64
                        ", works %s a step, against a median of %s.",
                        bound->stage, bound->rank, rs_human_time(most_ns).text,
                        rs_human_time(median_ns).text);
    RS_VEC_FREE(&order);
    return bound;
}

static const char *counted(int64_t count, const char *one, const char *several,
                           struct rs_arena *arena)
{
    return count == RS_UNKNOWN
               ? ""
               : rs_arena_printf(arena, ", %" PRId64 " %s", count, count == 1 ? one : several);
}

static void tell_schedule(const struct study *study, struct rs_pipeline_schedule schedule)
{
    struct rs_arena *scratch = study->finishing->scratch;
    struct rs_messages *headlines = &study->finishing->result->headlines;

    rs_messages_add(
        headlines, NULL, "Schedule: %s%s%s%s%s.", schedule.name,
        counted(study->layout.stages, "stage", "stages", scratch),
        schedule.chunks > 1 ? counted(schedule.chunks, "", "chunks a rank", scratch) : "",
        study->layout.replicas > 1 ? counted(study->layout.replicas, "", "replicas", scratch) : "",
        counted(schedule.microbatches, "microbatch", "microbatches", scratch));
    rs_messages_add(headlines, NULL, "A step's passes take %s on %s, of which %s is bubble%s.",
                    rs_human_time((int64_t)(study->step_ns / (double)study->step_count)).text,
                    study->layout.replicas > 1 ? "the average replica" : "average",
                    rs_human_percent(study->bubble_ns / study->step_ns).text,
                    isnan(schedule.ideal_bubble_ratio)
                        ? ""
                        : rs_arena_printf(scratch, "; the ideal for this schedule is %s",
                                          rs_human_percent(schedule.ideal_bubble_ratio).text));
}

/* The bounding rank's replica, in the last step whose slots that rank kept. */
static void add_gantt(const struct study *study, const struct rs_pipeline_member *bound,
                      struct rs_table *table)
{
    const struct rs_table *slots = study->job->pipeline.slots;
    int64_t step = RS_UNKNOWN, origin_ns = RS_UNKNOWN;

    for (size_t row = 0; row < slots->row_count; row++)
        if (rs_table_row(slots, row)[0].number == bound->rank)
            step = rs_max(step, rs_table_row(slots, row)[1].number);
    for (size_t row = 0; row < slots->row_count; row++) {
        const union rs_cell *slot = rs_table_row(slots, row);
        const struct rs_pipeline_member *member =
            rs_pipeline_member_of(&study->layout, slot[0].number);

        if (slot[1].number != step || !member || member->replica != bound->replica)
            continue;

        int64_t start_ns = rs_clock_to_job(member_of(study, member->rank)->clock, slot[5].number);
        origin_ns = rs_min(origin_ns, start_ns);
        rs_table_add(table,
                     RS_ROW(rs_int(member->stage), slot[0], rs_int(member->replica), rs_id(step),
                            rs_text(rs_action_names()[slot[2].number]), slot[3], slot[4],
                            rs_int(start_ns), rs_int(start_ns + slot[6].number - slot[5].number)));
    }
    for (size_t row = 0; row < table->row_count; row++) {
        rs_table_row(table, row)[rs_table_column(table, "start_ns")].number -= origin_ns;
        rs_table_row(table, row)[rs_table_column(table, "end_ns")].number -= origin_ns;
    }
    rs_table_sort(table, "stage,rank,start_ns");
}

static void add_notes(const struct study *study)
{
    const struct rs_pipeline_layout *layout = &study->layout;
    struct rs_result *result = study->finishing->result;
    bool inferred = false, on_host = false, is_untied = false, repeats = false;

    for (size_t i = 0; i < layout->count; i++) {
        inferred |= layout->members[i].is_inferred != 0;
        on_host |= !layout->members[i].on_device && strcmp(layout->source, "stated") != 0;
        is_untied |= member_of(study, layout->members[i].rank)->clock_root !=
                         member_of(study, layout->members[0].rank)->clock_root &&
                     study->loads[i].host;
    }
    for (size_t i = 0; i < study->step_count; i++)
        repeats |= study->steps[i].iterations > 1;
    if (inferred)
        rs_messages_add(&result->notes, NULL,
                        "No annotation marks the passes, so they are estimated from the operators "
                        "between sends and receives.");
    if (on_host)
        rs_messages_add(
            &result->notes, NULL,
            "The passes launch no kernels in this trace, so their times are the host's.");
    if (strcmp(layout->source, "order") == 0)
        rs_messages_add(
            &result->notes, NULL,
            "The input names no stages, so they are estimated from the order in which ranks start "
            "and turn backward. A stage of which no rank is present may go uncounted.");
    if (is_untied)
        rs_messages_add(&result->notes, NULL,
                        "No matched call ties some hosts' clocks; an offset between two moves time "
                        "between warm-up and cool-down, and can change the step's length.");
    if (layout->lacks_ranks)
        rs_messages_add(
            &result->warnings, NULL, "%s",
            layout->replicas > 1
                ? "some replicas lack a stage, so their steps may be longer than shown"
                : "stages have unequal numbers of ranks, so all ranks are taken as one replica");
    if (repeats)
        rs_messages_add(&result->warnings, NULL,
                        "a step holds several iterations, and the time between them counts as "
                        "bubble; mark steps, in PyTorch by calling the profiler's step()");
    if (layout->stages == RS_UNKNOWN || layout->stages_present < layout->stages)
        rs_messages_add(&result->warnings, NULL,
                        "only %" PRId64 " of the pipeline's stages %s present, so its steps may be "
                        "longer and its bubbles larger than shown",
                        layout->stages_present, layout->stages_present == 1 ? "is" : "are");
}

static enum rs_status pipeline_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_result *result = finishing->result;
    const struct rs_job_model *job = rs_job_model_of(finishing->used[0]);
    struct rs_table *table = rs_result_add(result, &pipeline);
    struct rs_table *overview = rs_result_add(result, &schedule_schema);
    struct rs_table *chunks = rs_result_copy(result, job->pipeline.chunks);
    struct rs_table *chart = rs_result_add(result, &gantt);
    struct study study = {finishing, job};

    if (!table || !overview || !chunks || !chart || !begin_study(&study))
        return rs_fail_memory(error);
    if (job->rounding_ns > 0)
        return RS_OK;
    if (study.layout.count == 0) {
        rs_messages_add(
            &result->notes, NULL,
            "No pipeline found: no range is named like a pass, and no chain of sends and "
            "receives shows one. Wrap each pass in "
            "torch.profiler.record_function(f\"SCH-F-{microbatch}\"), and SCH-B- and "
            "SCH-W- likewise, or give your own names, as in --pattern 'F=forward_{mb}'.");
        return RS_OK;
    }

    struct rs_pipeline_schedule schedule = job->pipeline.schedule;
    add_steps(&study, table);
    finish_rows(table);
    if (!rs_settings_has(finishing->settings, "per-step") && study.step_count > study.layout.count)
        table->title =
            "Passes and bubbles, summed over steps (bubble = warm-up + steady + cool-down)";
    tell_schedule(&study, schedule);

    const struct rs_pipeline_member *bound = tell_bound(&study);
    rs_table_add(overview, RS_ROW(rs_text(schedule.name), rs_int(study.layout.stages),
                                  rs_int(study.layout.replicas), rs_int(schedule.microbatches),
                                  rs_int(schedule.chunks),
                                  rs_int((int64_t)(study.step_ns / (double)study.step_count)),
                                  rs_real(study.bubble_ns / study.step_ns),
                                  rs_real(schedule.ideal_bubble_ratio), rs_int(bound->stage),
                                  rs_int(bound->rank), rs_text(study.layout.source)));
    add_gantt(&study, bound, chart);
    add_notes(&study);
    rs_table_sort(chunks, "chunk,rank");
    hide_if_zero(chunks, "weight_ns");
    overview->only_on_request = chart->only_on_request = true;
    chunks->only_on_request = chunks->row_count <= study.layout.count;
    return RS_OK;
}

const struct rs_analysis rs_analysis_pipeline = {
    .name = "pipeline",
    .summary = "a pipeline's schedule and its bubbles",
    .options = (const struct rs_option[]){{"per-step", NULL, "a row for each step"},
                                          RS_LAYOUT_OPTION,
                                          {0}},
    .uses = {&rs_analysis_job},
    .finish = pipeline_finish,
};
