/* diagnose/samples.c: has samples diagnosed as sections, and takes over their findings. */
#include "diagnose/samples.h"

#include "analyze/efficiency/waste.h"

/* Calls over all ranks. All samples may be in memory at once. */
enum {
    CALLS_OF_ALL = 160000,
    CALLS_OF_ONE = 40000
};

enum {
    SAMPLES,
    FINDINGS,
    NAMES
};

static const struct rs_schema samples_schema = {
    "samples",
    (const struct rs_column[]){{"section"}, {"begin_ns"}, {"end_ns"}, {"time_ns"}, {0}},
};

static const struct rs_schema findings_schema = {
    "findings",
    (const struct rs_column[]){{"section"},
                               {"kind"},
                               {"cause"},
                               {"remedy"},
                               {"pattern"},
                               {"uses"},
                               {"blames_hosts"},
                               {"is_narrow"},
                               {"is_on_worst"},
                               {"where", RS_TEXT},
                               {"worst_rank"},
                               {"names"}, /* so many rows of the next table; or unknown */
                               {"worst_ns", RS_REAL},
                               {"usual_ns", RS_REAL},
                               {"gain_ns", RS_REAL},
                               {"if_slower_ns", RS_REAL},
                               {"cost_ns", RS_REAL},
                               {0}},
};

static const struct rs_schema names_schema = {"names", (const struct rs_column[]){{"rank"}, {0}}};

struct rs_call_sample rs_own_sample(const struct rs_diagnosis *diagnosis)
{
    const struct rs_job_model *job = diagnosis->job;
    struct rs_call_sample sample = {.end_finding = diagnosis->findings.count};

    if (!(diagnosis->time_ns > 0) || !rs_diagnosis_has_gains(diagnosis))
        return sample;
    sample.time_ns = diagnosis->time_ns;
    if (rs_job_shows_times(job))
        sample.time =
            (struct rs_interval){job->steps[0].begin_ns, job->steps[job->step_count - 1].end_ns};
    return sample;
}

/* ---- In the section ---- */

static void put_finding(const struct rs_job_model *job, const struct rs_finding *finding,
                        struct rs_finishing *finishing)
{
    int64_t names = finding->names ? 0 : RS_UNKNOWN;

    for (size_t i = 0; finding->names && i < job->member_count; i++) {
        if (finding->names[i])
            rs_table_add(finishing->partials[NAMES], RS_ROW(rs_int(job->members[i].rank)));
        names += finding->names[i];
    }
    rs_table_add(
        finishing->partials[FINDINGS],
        RS_ROW(rs_int((int64_t)finishing->section), rs_int(finding->kind), rs_int(finding->cause),
               rs_int(finding->remedy), rs_int(finding->pattern), rs_int(finding->uses),
               rs_int(finding->blames_hosts), rs_int(finding->is_narrow),
               rs_int(finding->is_on_worst), rs_text(finding->where),
               rs_int(finding->worst == RS_NO_BUCKET ? RS_NONE : job->members[finding->worst].rank),
               rs_int(names), rs_real(finding->worst_ns), rs_real(finding->usual_ns),
               rs_real(finding->gain_ns), rs_real(finding->if_slower_ns),
               rs_real(finding->cost_ns)));
}

static enum rs_status sample_sum(struct rs_finishing *finishing, struct rs_error *error)
{
    const struct rs_diagnosis *diagnosis = rs_diagnosis_of(finishing->used[1]);
    struct rs_call_sample sample = rs_own_sample(diagnosis);

    (void)error;
    if (sample.time.end_ns <= sample.time.start_ns)
        return RS_OK;
    rs_table_add(finishing->partials[SAMPLES],
                 RS_ROW(rs_int((int64_t)finishing->section), rs_int(sample.time.start_ns),
                        rs_int(sample.time.end_ns), rs_int(diagnosis->job->time_ns)));
    for (size_t i = 0; i < diagnosis->shown_count; i++)
        if (diagnosis->findings.items[i]->kind != RS_FINDING_CANNOT_TELL)
            put_finding(diagnosis->job, diagnosis->findings.items[i], finishing);
    return RS_OK;
}

const struct rs_analysis rs_analysis_sample = {
    .name = "sample",
    .uses = {&rs_analysis_wastes, &rs_analysis_section_diagnosis},
    .partials = {&samples_schema, &findings_schema, &names_schema},
    .sum = sample_sum,
};

/* ---- In the whole run ---- */

static void take_finding(struct rs_diagnosis *diagnosis, const struct rs_sums *sums, size_t row,
                         size_t *next_name)
{
#define CELL(name) rs_table_get(sums->partials[FINDINGS], row, name)
    struct rs_finding *finding =
        rs_diagnosis_add(diagnosis, (enum rs_finding_kind)CELL("kind").number,
                         (enum rs_fault)CELL("cause").number, CELL("names").number != RS_UNKNOWN);

    if (!finding)
        return;
    finding->remedy = (enum rs_remedy_kind)CELL("remedy").number;
    finding->pattern = (enum rs_pattern)CELL("pattern").number;
    finding->uses = (unsigned)CELL("uses").number;
    finding->blames_hosts = CELL("blames_hosts").number;
    finding->is_narrow = CELL("is_narrow").number;
    finding->is_on_worst = CELL("is_on_worst").number;
    if (CELL("where").text)
        finding->where = rs_arena_copy(&diagnosis->arena, rs_bytes_of(CELL("where").text));
    finding->worst = rs_job_model_member(diagnosis->job, CELL("worst_rank").number);
    finding->worst_ns = CELL("worst_ns").real;
    finding->usual_ns = CELL("usual_ns").real;
    finding->gain_ns = CELL("gain_ns").real;
    finding->if_slower_ns = CELL("if_slower_ns").real;
    finding->cost_ns = CELL("cost_ns").real;
    /* A rank is absent only if the input has changed meanwhile. */
    finding->is_shown = finding->worst != RS_NO_BUCKET || CELL("worst_rank").number == RS_NONE;
    for (int64_t left = CELL("names").number; left > 0; left--) {
        uint32_t member = rs_job_model_member(
            diagnosis->job, rs_table_row(sums->partials[NAMES], (*next_name)++)->number);

        if (member != RS_NO_BUCKET)
            finding->names[member] = true;
    }
#undef CELL
}

static void take_sums(struct rs_diagnosis *diagnosis, const struct rs_sums *sums,
                      struct rs_call_sample *samples)
{
    const struct rs_table *findings = sums->partials[FINDINGS];

    for (size_t i = 0, row = 0, name = 0; i < sums->partials[SAMPLES]->row_count; i++) {
        const union rs_cell *cells = rs_table_row(sums->partials[SAMPLES], i);
        struct rs_call_sample *sample = &samples[cells[0].number - 1];

        sample->time = (struct rs_interval){cells[1].number, cells[2].number};
        sample->time_ns = (double)cells[3].number;
        sample->first_finding = diagnosis->findings.count;
        while (row < findings->row_count && rs_table_row(findings, row)->number == cells[0].number)
            take_finding(diagnosis, sums, row++, &name);
        sample->end_finding = diagnosis->findings.count;
    }
}

/* A phase's first and last windows may be partly those of its neighbours. */
static struct rs_windows inner(struct rs_windows phase)
{
    size_t count = phase.end - phase.first, edge = count < 3 ? 0 : 1 + count / 16;

    return (struct rs_windows){phase.first + edge, phase.end - edge};
}

static void list_steps(const struct rs_diagnosis *diagnosis, const struct rs_call_sample *samples,
                       int64_t count, struct rs_sections *sections)
{
    const struct rs_job_model *job = diagnosis->job;
    int64_t calls_a_step = (int64_t)(job->call_count / job->step_count) + 1;

    count = rs_min(count, rs_max(RS_MOST_CALLS_IN_STEPS / (RS_FEWEST_STEPS * calls_a_step), 1));
    for (int64_t i = 0; i < count; i++) {
        int64_t first = diagnosis->course->edge_steps[samples[i].phase.first];
        int64_t all = rs_max(diagnosis->course->edge_steps[samples[i].phase.end] - first, 1);
        struct rs_windows middle = inner(samples[i].phase);
        int64_t steps = rs_min(rs_min(CALLS_OF_ALL / count, CALLS_OF_ONE) / calls_a_step,
                               diagnosis->course->edge_steps[middle.end] -
                                   diagnosis->course->edge_steps[middle.first]);

        steps = rs_min(rs_max(steps, RS_FEWEST_STEPS), all);
        first += (all - steps) / 2;
        RS_PUSH(&sections->list,
                (struct rs_section){RS_SECTION_STEPS, {first, first + steps - 1, 1}});
    }
}

static void list_times(const struct rs_diagnosis *diagnosis, const struct rs_call_sample *samples,
                       int64_t count, struct rs_sections *sections)
{
    const struct rs_job_model *job = diagnosis->job;
    int64_t calls = CALLS_OF_ALL / (int64_t)job->member_count;

    count = rs_min(count, calls / RS_FEWEST_CALLS_A_RANK);
    for (int64_t i = 0; i < count; i++)
        RS_PUSH(&sections->list,
                (struct rs_section){
                    RS_SECTION_LATEST,
                    .time = rs_windows_time(diagnosis->course, inner(samples[i].phase)),
                    rs_max(rs_min(calls / count, CALLS_OF_ONE / (int64_t)job->member_count),
                           RS_FEWEST_CALLS_A_RANK)});
    /* Without the drift, as in the course. */
    for (size_t i = 0; i < job->member_count; i++)
        RS_PUSH(&sections->clocks,
                (struct rs_rank_clock){job->members[i].rank,
                                       {.offset_ns = job->members[i].clock.offset_ns}});
}

enum rs_status rs_take_samples(struct rs_diagnosis *diagnosis, const struct rs_finishing *finishing,
                               struct rs_call_sample *samples, size_t count, struct rs_error *error)
{
    const struct rs_job_model *job = diagnosis->job;
    struct rs_sections sections = {&rs_analysis_sample};
    struct rs_sums sums = {0};

    if (count == 0 || job->step_count == 0 || !rs_job_shows_times(job))
        return RS_OK;
    (diagnosis->course->edge_steps ? list_steps : list_times)(diagnosis, samples, (int64_t)count,
                                                              &sections);

    enum rs_status status = finishing->sum_sections(finishing, &sections, error, &sums);
    if (status == RS_OK && sums.partials[SAMPLES])
        take_sums(diagnosis, &sums, samples);
    rs_sums_free(&sums);
    rs_sections_free(&sections);
    return status;
}
