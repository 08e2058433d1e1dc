/* diagnose/diagnosis.c: finds what may be worth mending, prices it, and says who is a straggler. */
#include "diagnose/watch/look.h"
#include "diagnose/words.h"

struct rs_finding *rs_diagnosis_add(struct rs_diagnosis *diagnosis, enum rs_finding_kind kind,
                                    enum rs_fault cause, bool names_members)
{
    struct rs_finding *finding = RS_NEW(&diagnosis->arena, struct rs_finding, 1);
    bool *names =
        names_members ? RS_NEW(&diagnosis->arena, bool, diagnosis->job->member_count) : NULL;

    if (diagnosis->arena.failed || !RS_PUSH(&diagnosis->findings, finding)) {
        diagnosis->arena.failed = true;
        return NULL;
    }
    *finding = (struct rs_finding){kind,
                                   cause,
                                   .names = names,
                                   .worst = RS_NO_BUCKET,
                                   .worst_period = RS_NO_BUCKET,
                                   .worst_ns = NAN,
                                   .usual_ns = NAN,
                                   .gain_ns = NAN,
                                   .if_slower_ns = NAN,
                                   .cost_ns = NAN};
    return finding;
}

static void sum_uses(struct rs_diagnosis *diagnosis)
{
    const struct rs_graph *graph = diagnosis->graph;

    for (size_t node = 0; node < graph->node_count; node++)
        RS_FOR_PORTIONS (graph, node, i)
            if (rs_node_stretch(graph, node)->period != RS_NO_BUCKET)
                diagnosis->use_ns[graph->portions[i].use] += (double)graph->portions[i].ns;
}

/* A member is a straggler if a finding that is shown names it, or one that a larger loss hides. */
static void name_stragglers(struct rs_diagnosis *diagnosis)
{
    for (size_t i = diagnosis->findings.count; i-- > 0;) {
        const struct rs_finding *finding = diagnosis->findings.items[i];

        for (size_t j = 0; finding->names && finding->kind != RS_FINDING_SLOW_LINK &&
                           j < diagnosis->job->member_count;
             j++) {
            struct rs_verdict *verdict = &diagnosis->verdicts[j];

            if (finding->names[j] && (finding->is_shown || (finding->kind == RS_FINDING_SLOW_RANK &&
                                                            verdict->slowdown >= 1 + RS_CUT_OFF)))
                verdict->finding = finding;
        }
    }
}

static void locate_general_losses(struct rs_diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->shown_count; i++)
        if (rs_finding_is_general(diagnosis->findings.items[i]))
            rs_finding_locate(diagnosis, diagnosis->findings.items[i]);
}

static void diagnose(struct rs_diagnosis *diagnosis)
{
#define FINDER(name) rs_find_##name,
    static void (*const stages[])(struct rs_diagnosis *) = {sum_uses,
                                                            RS_FINDERS(FINDER)
                                                                rs_diagnosis_release_waiters,
                                                            rs_diagnosis_try_suspects,
                                                            rs_diagnosis_price,
                                                            locate_general_losses,
                                                            rs_diagnosis_date,
                                                            rs_diagnosis_doubt};

    diagnosis->replayer = rs_replayer_make(diagnosis->graph, &diagnosis->arena);
    diagnosis->mended = rs_scenario_make(diagnosis->graph, &diagnosis->arena);
    if (diagnosis->arena.failed)
        return;
    diagnosis->replayed_ns = rs_replay(&diagnosis->replayer, &diagnosis->mended, NULL);
    diagnosis->balance = rs_balance_make(&diagnosis->mended, &diagnosis->arena);
    for (size_t i = 0; i < RS_COUNT(stages) && !diagnosis->arena.failed; i++)
        stages[i](diagnosis);
    for (size_t i = 0; i < diagnosis->findings.count; i++)
        diagnosis->arena.failed |= diagnosis->findings.items[i]->change.adjustments.failed ||
                                   diagnosis->findings.items[i]->if_slower.adjustments.failed;
}

static void diagnose_without_time(struct rs_diagnosis *diagnosis)
{
    if (diagnosis->job->rounding_ns > 0)
        rs_diagnosis_add_doubt(diagnosis, RS_DOUBT_ROUNDED);
    else
        rs_find_late_arrivals(diagnosis);
}

static void destroy(void *attachment)
{
    struct rs_diagnosis *diagnosis = attachment;

    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        RS_VEC_FREE(&diagnosis->findings.items[i]->change.adjustments);
        RS_VEC_FREE(&diagnosis->findings.items[i]->if_slower.adjustments);
    }
    RS_VEC_FREE(&diagnosis->findings);
    RS_VEC_FREE(&diagnosis->to_ideal.adjustments);
    RS_VEC_FREE(&diagnosis->stages);
    RS_VEC_FREE(&diagnosis->replicas);
    rs_replayer_free(&diagnosis->replayer);
    rs_arena_free(&diagnosis->arena);
    free(diagnosis);
}

static enum rs_status diagnosis_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_diagnosis *diagnosis = calloc(1, sizeof *diagnosis);
    static const struct rs_course no_course;
    enum rs_status status = RS_OK;

    if (!diagnosis)
        return rs_fail_memory(error);
    finishing->result->attachment = diagnosis;
    finishing->result->destroy_attachment = destroy;
    diagnosis->graph = rs_graph_of(finishing->used[0]);
    diagnosis->job = diagnosis->graph->job;
    diagnosis->places = rs_job_places_of(finishing->used[1]);
    diagnosis->processors = rs_job_processors_of(finishing->used[2]);
    diagnosis->course = finishing->section ? &no_course : rs_course_of(finishing->used[3]);
    diagnosis->origin_ns = finishing->section ? RS_UNKNOWN : rs_run_start_ns(finishing);
    diagnosis->time_ns = (double)rs_max(diagnosis->job->time_ns, 0);
    diagnosis->replayed_ns = diagnosis->ideal_ns = diagnosis->coverage = NAN;
    diagnosis->verdicts =
        RS_NEW(&diagnosis->arena, struct rs_verdict, diagnosis->job->member_count);
    for (size_t i = 0; diagnosis->verdicts && i < diagnosis->job->member_count; i++)
        diagnosis->verdicts[i].slowdown = NAN;
    if (diagnosis->verdicts && diagnosis->time_ns > 0)
        diagnose(diagnosis);
    else if (diagnosis->verdicts)
        diagnose_without_time(diagnosis);
    if (!diagnosis->arena.failed && diagnosis->course->count > 0 &&
        (rs_diagnosis_needs_sums(diagnosis) ||
         rs_settings_has(finishing->settings, RS_LOOK_BY_SUMS)))
        status = rs_diagnosis_extend(diagnosis, finishing, error);
    if (status != RS_OK)
        return status;
    if (!diagnosis->arena.failed) {
        rs_locate_between_calls(diagnosis, !finishing->section);
        name_stragglers(diagnosis);
    }
    if (diagnosis->passing.cost_ns > 0 && diagnosis->origin_ns != RS_UNKNOWN)
        rs_messages_add(&finishing->result->notes, NULL, "%s",
                        rs_word_passing(diagnosis, finishing->scratch));
    if (diagnosis->is_by_sums)
        rs_messages_add(&finishing->result->notes, NULL, "%s",
                        rs_word_evidence(diagnosis, finishing->scratch));
    return diagnosis->arena.failed ? rs_fail_memory(error) : RS_OK;
}

const struct rs_analysis rs_analysis_diagnosis = {
    .name = "diagnosis",
    .uses = {&rs_analysis_graph, &rs_analysis_job_places, &rs_analysis_job_processors,
             &rs_analysis_course},
    .finish = diagnosis_finish,
};

const struct rs_analysis rs_analysis_section_diagnosis = {
    .name = "diagnosis",
    .uses = {&rs_analysis_graph, &rs_analysis_job_places, &rs_analysis_job_processors},
    .finish = diagnosis_finish,
};
