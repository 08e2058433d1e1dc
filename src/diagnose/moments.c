/* diagnose/moments.c: a finding with a culprit shows in its worst step, beside a sound peer. Any
 * other shows in a step of usual length. */
#include "diagnose/moments.h"

#include "base/sort.h"
#include "diagnose/words.h"

enum {
    SUMMARY,
    DIAGNOSIS,
    JOB
};

enum {
    FINDINGS_MAX = 8,
    USUAL_RANKS = 2,
    STAGES_MAX = 8
};

static const struct rs_schema schema = {
    "moments",
    (const struct rs_column[]){{"finding"},
                               {"rank"},
                               {"is_culprit", RS_BOOL},
                               {"step"},
                               {"is_worst", RS_BOOL},
                               {"from_ns"},
                               {"length_ns"},
                               {0}},
};

struct moment {
    const struct rs_job_model *job;
    const struct rs_finding *finding;
    int64_t number;
    struct rs_period period;
    bool is_worst;
};

static void show(struct rs_table *table, const struct moment *moment, uint32_t member)
{
    const struct rs_job_model *job = moment->job;

    rs_table_add(table,
                 RS_ROW(rs_int(moment->number), rs_int(job->members[member].rank),
                        rs_int(moment->finding->names && moment->finding->names[member]),
                        rs_id(job->has_steps ? job->steps[moment->period.step].number : RS_NONE),
                        rs_int(moment->is_worst), rs_int(moment->period.begin_ns),
                        rs_int(moment->period.end_ns - moment->period.begin_ns)));
}

/* The first that it names; of a pipeline, one rank of each stage. */
static void show_any(struct rs_table *table, const struct moment *moment)
{
    const struct rs_job_model *job = moment->job;
    bool by_stage = moment->finding->kind == RS_FINDING_BUBBLE;
    const struct rs_member *last = NULL;

    for (uint32_t i = 0, count = 0;
         i < job->member_count && count < (by_stage ? STAGES_MAX : USUAL_RANKS); i++) {
        const struct rs_member *member = &job->members[i];

        if (!(member->shows & RS_SHOWS_TIMES) ||
            (moment->finding->names && !moment->finding->names[i]) ||
            (by_stage && last &&
             (member->replica != last->replica || member->stage == last->stage)))
            continue;
        show(table, moment, i);
        last = member;
        count++;
    }
}

static uint32_t median_period(const struct rs_graph *graph, struct rs_arena *arena)
{
    rs_keys lengths = {0};

    for (uint32_t i = 0; i < graph->periods.count; i++)
        RS_PUSH(&lengths,
                (struct rs_key){graph->periods.items[i].end_ns - graph->periods.items[i].begin_ns,
                                0, i});
    rs_keys_sort(&lengths);

    uint32_t median =
        lengths.count > 0 ? lengths.items[(lengths.count - 1) / 2].item : RS_NO_BUCKET;
    arena->failed |= lengths.failed;
    RS_VEC_FREE(&lengths);
    return median;
}

/* A member's host may begin a step before the job does, and what it does then counts too. */
static void widen_to_member(struct moment *moment, const struct rs_member *member)
{
    for (size_t i = 0; moment->job->has_steps && i < member->step_count; i++)
        if (member->steps[i].job_step == moment->period.step)
            moment->period.begin_ns = rs_min(moment->period.begin_ns, member->steps[i].mark_ns);
}

static enum rs_status moments_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    const struct rs_diagnosis *diagnosis = rs_diagnosis_of(finishing->used[DIAGNOSIS]);
    const struct rs_table *rows = rs_result_find(finishing->used[SUMMARY], "summary");
    const struct rs_job_model *job = diagnosis->job;
    struct rs_table *table = rs_result_add(finishing->result, &schema);

    if (!table ||
        !rs_result_copy(finishing->result, rs_result_find(finishing->used[JOB], "clocks")))
        return rs_fail_memory(error);
    for (size_t i = 0; i < diagnosis->shown_count && i < rows->row_count && i < FINDINGS_MAX; i++) {
        const struct rs_finding *finding = diagnosis->findings.items[i];
        int64_t peer = rs_table_get(rows, i, "shown_peer").number;

        /* After a hang, the summary's rows are others. */
        if (finding->kind == RS_FINDING_CANNOT_TELL ||
            strcmp(rs_table_get(rows, i, "kind").text, rs_finding_kind_name(finding->kind)) != 0)
            break;

        uint32_t period = peer != RS_UNKNOWN ? finding->worst_period
                                             : median_period(diagnosis->graph, finishing->scratch);
        if (period == RS_NO_BUCKET)
            continue;

        struct moment moment = {job, finding, (int64_t)i + 1,
                                diagnosis->graph->periods.items[period], peer != RS_UNKNOWN};
        if (peer == RS_UNKNOWN || finding->kind == RS_FINDING_BUBBLE) {
            show_any(table, &moment);
            continue;
        }
        widen_to_member(&moment, &job->members[finding->worst]);
        show(table, &moment, finding->worst);
        if (peer != job->members[finding->worst].rank)
            show(table, &moment, rs_job_model_member(job, peer));
    }
    return RS_OK;
}

const struct rs_analysis rs_analysis_moments = {
    .name = "moments",
    .uses = {&rs_analysis_summary, &rs_analysis_diagnosis, &rs_analysis_job},
    .finish = moments_finish,
};
