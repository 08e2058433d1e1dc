/* analyze/memory/memory.c: what fills each device's memory, and whether it grows. */
#include "analyze/memory/memory.h"

#include "analyze/analysis.h"
#include "analyze/memory/survey.h"
#include "analyze/memory/usage.h"
#include "analyze/memory/words.h"
#include "model/steps.h"

enum {
    MEMORY,
    HOLDERS,
    REFUSALS,
    STEPS,
    USAGE,
    NOTED
};

enum note {
    NO_MEMORY,
    ON_HOST,
    NO_BLOCKS,
    NO_OPERATORS,
    NO_MODULES,
    NO_LINES,
    FEW_STEPS,
    INFERRED_STEPS,
    NOTES
};

static const struct rs_schema memory = {
    "memory",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"device", RS_INT, "device"},
        {"peak_allocated_bytes", RS_SIZE, "allocated"},
        {"peak_reserved_bytes", RS_SIZE, "reserved"},
        {"peak_process_bytes", RS_SIZE, "process"},
        {"capacity_bytes", RS_SIZE, "capacity"},
        {"spare_bytes", RS_SIZE},
        {"peak_at_ns", RS_DURATION, "peak at"},
        {"peak_step", RS_INT, "in step"},
        {"growth_bytes", RS_SIZE, "growth a step"},
        {"is_leaking", RS_BOOL},
        {"growth_where", RS_TEXT},
        {"steps_left", RS_COUNTED, "steps left"},
        {"is_host", RS_BOOL},
        {"host", RS_TEXT, "host"},
        {0},
    },
    "Peak memory",
};

static const struct rs_schema refusals = {
    "refusals",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"device", RS_INT, "device"},
        {"time_ns", RS_DURATION, "time"},
        {"bytes", RS_SIZE, "asked for"},
        {"where", RS_TEXT, "where"},
        {0},
    },
    "Allocations that failed",
};

static const struct rs_schema steps = {
    "steps",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"device", RS_INT, "device"},
        {"step", RS_INT, "step"},
        {"end_ns", RS_DURATION},
        {"peak_allocated_bytes", RS_SIZE, "peak"},
        {"end_allocated_bytes", RS_SIZE, "at its end"},
        {"growth_bytes", RS_SIZE, "growth"},
        {0},
    },
    "Allocated memory in each step",
};

struct survey {
    struct rs_memory_survey of;
    struct rs_mapping *mapping;
    int64_t origin_ns; /* unknown if the record has no times */
};

static enum rs_status memory_prepare(const struct rs_settings *settings, struct rs_error *error,
                                     unsigned *needs)
{
    enum rs_by by;
    enum rs_status status = rs_by_choose(settings, RS_BY_LINE, error, &by);

    *needs |= by == RS_BY_OP ? 0 : RS_FACET_STACKS;
    return status;
}

static void note(const struct survey *survey, enum note which)
{
    rs_table_add(survey->mapping->partials[NOTED],
                 RS_ROW(rs_int(survey->of.rank->number), rs_int(which)));
}

static union rs_cell since_origin(const struct survey *survey, int64_t time_ns)
{
    bool is_known = survey->origin_ns != RS_UNKNOWN && time_ns != RS_UNKNOWN;

    return rs_int(is_known ? time_ns - survey->origin_ns : RS_UNKNOWN);
}

static void add_steps(const struct survey *survey, const struct rs_memory_course *course)
{
    for (size_t i = 0; i < course->steps.count; i++) {
        const struct rs_step_memory *step = &course->steps.items[i];
        bool follows = i > 0 && rs_course_steps_between(course, i - 1, i) == 1;

        rs_table_add(survey->mapping->partials[STEPS],
                     RS_ROW(rs_int(survey->of.rank->number), rs_id(course->device),
                            rs_id(step->step->number), since_origin(survey, step->step->end_ns),
                            rs_int(step->peak_bytes), rs_int(step->end_bytes),
                            rs_int(follows ? step->end_bytes - step[-1].end_bytes : RS_UNKNOWN)));
    }
}

static void add_peak(const struct survey *survey, const struct rs_memory_course *course,
                     const char *growing)
{
    const struct rs_rank *rank = survey->of.rank;
    struct rs_memory_use peak = course->peak;
    const struct rs_step *step = rs_step_at(survey->of.record, peak.time_ns);
    int64_t capacity_bytes = rs_rank_capacity_bytes(rank, course->device);
    bool has_both = peak.allocated_bytes != RS_UNKNOWN && peak.reserved_bytes != RS_UNKNOWN;

    rs_table_add(
        survey->mapping->partials[MEMORY],
        RS_ROW(rs_int(rank->number), rs_id(course->device), rs_int(peak.allocated_bytes),
               rs_int(peak.reserved_bytes), rs_int(peak.process_bytes), rs_int(capacity_bytes),
               rs_int(has_both ? peak.reserved_bytes - peak.allocated_bytes : RS_UNKNOWN),
               since_origin(survey, peak.time_ns), rs_id(step ? step->number : RS_NO_STEP),
               rs_int(course->growth_bytes),
               rs_int(course->growth_bytes == RS_UNKNOWN ? RS_UNKNOWN : course->is_leaking),
               rs_text(growing), rs_int(rs_course_steps_left(course, capacity_bytes)),
               rs_int(course->device == RS_HOST_MEMORY), rs_text(rs_rank_text(rank, rank->host))));
}

static bool add_device(struct survey *survey, const struct rs_memory_course *course)
{
    struct rs_table **partials = survey->mapping->partials;
    const char *growing = NULL;
    bool succeeded = true;

    if (survey->of.record->allocations.count == 0 || course->peak.time_ns == RS_UNKNOWN)
        note(survey, NO_BLOCKS);
    else
        succeeded = rs_holders_map(&survey->of.holding, course, partials[HOLDERS], &growing);
    if (course->growth_bytes == RS_UNKNOWN && course->peak.time_ns != RS_UNKNOWN)
        note(survey, FEW_STEPS);
    if (course->device == RS_HOST_MEMORY)
        note(survey, ON_HOST);
    add_peak(survey, course, growing);
    add_steps(survey, course);
    if (survey->origin_ns != RS_UNKNOWN)
        rs_usage_map(course, survey->origin_ns, partials[USAGE]);
    return succeeded && !course->steps.failed;
}

static int64_t origin_of(const struct rs_rank *record)
{
    int64_t origin_ns = record->captures.count ? record->captures.items[0].start_ns : RS_UNKNOWN;

    if (record->is_memory_snapshot)
        return origin_ns;
    for (size_t i = 0; i < record->memory_uses.count; i++)
        origin_ns = rs_min(origin_ns, record->memory_uses.items[i].time_ns);
    return origin_ns;
}

static void add_refusals(struct survey *survey)
{
    for (size_t i = 0; i < survey->of.record->refusals.count; i++) {
        const struct rs_allocation *refusal = &survey->of.record->refusals.items[i];

        rs_table_add(survey->mapping->partials[REFUSALS],
                     RS_ROW(rs_int(survey->of.rank->number), rs_id(refusal->device),
                            since_origin(survey, refusal->start_ns), rs_int(refusal->bytes),
                            rs_text(rs_holder_of(&survey->of.holding, refusal))));
    }
}

static enum rs_status memory_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                 struct rs_error *error)
{
    static const enum note unknown[] = {
        [RS_BY_OP] = NO_OPERATORS, [RS_BY_MODULE] = NO_MODULES, [RS_BY_LINE] = NO_LINES};
    enum rs_by by;
    struct survey survey = {.mapping = mapping};

    rs_by_choose(mapping->settings, RS_BY_LINE, error, &by);

    bool succeeded =
        rs_memory_survey_make(rank, by, rs_settings_has(mapping->settings, "host"), &survey.of);
    const struct rs_rank *record = survey.of.record;
    survey.origin_ns = origin_of(record);
    for (struct rs_memory_course course; succeeded && rs_memory_survey_next(&survey.of, &course);) {
        succeeded = add_device(&survey, &course);
        RS_VEC_FREE(&course.steps);
    }
    if (succeeded)
        add_refusals(&survey);
    if (survey.of.uses.count == 0)
        note(&survey, NO_MEMORY);
    if (record->allocations.count > 0 && !rs_holders_are_known(record, survey.of.holding.by))
        note(&survey, unknown[survey.of.holding.by]);
    if (record->steps_are_inferred)
        note(&survey, INFERRED_STEPS);
    rs_memory_survey_free(&survey.of);
    return succeeded ? RS_OK : rs_fail_memory(error);
}

static enum rs_status memory_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    static const char *const notes[NOTES][2] = {
        [NO_MEMORY] = {"No record of memory on",
                       "profile with profile_memory=True in PyTorch, or give the file of "
                       "torch.cuda.memory._dump_snapshot(). Nsight Systems needs "
                       "--cuda-memory-usage=true."},
        [ON_HOST] = {"The memory is the host's on",
                     "it counts only tensors that were made while the profiler ran."},
        [NO_BLOCKS] = {"No single allocations on",
                       "holders are unknown. In PyTorch, profile with profile_memory=True."},
        [NO_OPERATORS] = {"No operators on",
                          "they are in a trace with profile_memory=True. A snapshot has lines."},
        [NO_MODULES] = {"No modules on", "they are in a trace of PyTorch with profile_memory=True "
                                         "and with_stack=True."},
        [NO_LINES] = {"No Python stacks on",
                      "lines are unknown. Profile with with_stack=True, or call "
                      "torch.cuda.memory._record_memory_history() well before a snapshot."},
        [FEW_STEPS] = {"Fewer than three steps on", "growth is unknown."},
        [INFERRED_STEPS] = {"No step marks on",
                            "a step is one turn of the outermost loop that the allocations' "
                            "stacks show."},
    };
    static const char *const orders[] = {
        [MEMORY] = "rank,device",
        [HOLDERS] = "-peak_allocated_bytes,rank,device,-bytes",
        [REFUSALS] = "time_ns,rank",
        [STEPS] = "rank,device,end_ns",
    };
    struct rs_table *tables[NOTED];

    for (size_t i = 0; i < NOTED; i++) {
        if (!(tables[i] = rs_result_adopt(finishing->result, &finishing->partials[i])))
            return rs_fail_memory(error);
        if (i < RS_COUNT(orders))
            rs_table_sort(tables[i], orders[i]);
    }
    rs_table_remove_column(tables[HOLDERS], "peak_allocated_bytes");
    tables[HOLDERS]->top = 10;
    tables[REFUSALS]->top = 5;
    tables[STEPS]->only_on_request = !rs_settings_has(finishing->settings, "per-step");
    rs_usage_finish(tables[USAGE]);
    rs_memory_add_headlines(finishing->result, finishing->scratch);
    rs_add_rank_notes(finishing, finishing->partials[NOTED], notes, NOTES);
    return RS_OK;
}

const struct rs_option rs_memory_options[] = {
    {"by", "WHAT", "name holders by op, module or line"},
    {"per-step", NULL, "also a row for each step"},
    {"host", NULL, "the host's memory in place of the devices'"},
    {0},
};

const struct rs_analysis rs_analysis_memory = {
    .name = "memory",
    .summary = "the peak of each device's memory, what is alive then, and whether it grows",
    .options = rs_memory_options,
    .partials = {&memory, &rs_holders_schema, &refusals, &steps, &rs_usage_schema, &rs_noted_ranks},
    .needs = RS_FACET_ALLOCATIONS | RS_NEED_CAUSES,
    .prepare = memory_prepare,
    .map = memory_map,
    .finish = memory_finish,
};
