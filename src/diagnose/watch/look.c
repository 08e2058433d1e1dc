/* diagnose/watch/look.c: gathers one look from the summary, the diagnosis and the processes. */
#include "diagnose/watch/look.h"

#include "analyze/analysis.h"
#include "base/statistics.h"
#include "diagnose/by_sums.h"

enum {
    SUMMARY,
    DIAGNOSIS,
    HANG
};

static const struct rs_schema processes_schema = {
    "processes",
    (const struct rs_column[]){{"all", .fold = RS_KEY},
                               {"alive", .fold = RS_SUM},
                               {"finished", .fold = RS_SUM},
                               {"unknown", .fold = RS_SUM},
                               {"progress", .fold = RS_SUM},
                               {"longest_pause_ns"},
                               {"is_copy"},
                               {"is_cut"},
                               {"latest_ns"},
                               {0}},
};

static const struct rs_schema work_schema = {
    "work",
    (const struct rs_column[]){
        {"rank", RS_INT}, {"host", RS_TEXT}, {"share", RS_RATIO}, {"straggler", RS_BOOL}, {0}},
};

static enum rs_status look_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                               struct rs_error *error)
{
    const union rs_cell zero = rs_int(0);
    size_t captures = rank->captures.count;

    (void)error;
    rs_table_add(mapping->partials[0],
                 RS_ROW(zero, zero, zero, zero, zero, zero, zero, rs_int(rank->is_cut),
                        rs_int(captures ? rank->captures.items[captures - 1].end_ns : RS_UNKNOWN)));
    for (size_t i = 0; i < rank->processes.count; i++) {
        const struct rs_process *process = &rank->processes.items[i];
        bool has_finished = process->life == RS_LIFE_EXITED && process->exit_code <= 0 &&
                            (process->has_finalized || !process->communicates);

        /* A helper that was killed says nothing of how the job ended. */
        rs_table_add(
            mapping->partials[0],
            RS_ROW(zero,
                   rs_int(process->life == RS_LIFE_RUNNING || process->life == RS_LIFE_STOPPED),
                   rs_int(has_finished && (process->communicates || rank->processes.count == 1)),
                   rs_int(process->life == RS_LIFE_UNKNOWN), rs_int(rs_max(process->progress, 0)),
                   rs_int(process->longest_pause_ns), rs_int(process->is_copy), zero,
                   rs_int(process->last_ns)));
    }
    return RS_OK;
}

static void take_processes(struct rs_look *look, const struct rs_table *table)
{
    look->alive = rs_table_get(table, 0, "alive").number;
    look->finished = rs_table_get(table, 0, "finished").number;
    look->unknown = rs_table_get(table, 0, "unknown").number;
    look->progress = rs_table_get(table, 0, "progress").number;
    look->longest_pause_ns = rs_table_get(table, 0, "longest_pause_ns").number;
    look->is_copy = rs_table_get(table, 0, "is_copy").number;
    look->is_cut = rs_table_get(table, 0, "is_cut").number;
    look->latest_ns = rs_table_get(table, 0, "latest_ns").number;
}

static void take_paces(struct rs_look *look, const struct rs_diagnosis *diagnosis,
                       struct rs_arena *scratch)
{
    const struct rs_job_model *job = diagnosis->job;

    look->paces = rs_list_paces(diagnosis, scratch);
    look->has_steps = look->paces.count > 0 && diagnosis->course->count == 0;

    const struct rs_pace *paces = look->paces.items;
    size_t count = look->paces.count;
    double *lengths_ns = RS_NEW(scratch, double, count);
    for (size_t i = 0; lengths_ns && i < count; i++)
        lengths_ns[i] = (double)(paces[i].end_ns - paces[i].begin_ns);
    look->pace_ns = lengths_ns ? rs_median(lengths_ns, count) : 0;
    if (count > 0)
        look->time = (struct rs_interval){paces[0].begin_ns, paces[count - 1].end_ns};
    else if (job->step_count > 0 && rs_job_shows_times(job))
        look->time =
            (struct rs_interval){job->steps[0].begin_ns, job->steps[job->step_count - 1].end_ns};
}

static void add_work(const struct rs_diagnosis *diagnosis, struct rs_table *table)
{
    for (size_t i = 0; i < diagnosis->job->member_count; i++) {
        const struct rs_member *member = &diagnosis->job->members[i];
        const struct rs_verdict *verdict = &diagnosis->verdicts[i];

        rs_table_add(
            table, RS_ROW(rs_int(member->rank), rs_text(member->host),
                          rs_real(verdict->own_ns > 0 ? verdict->own_ns / diagnosis->time_ns : NAN),
                          rs_int(verdict->finding != NULL)));
    }
}

static void destroy(void *attachment)
{
    struct rs_look *look = attachment;

    RS_VEC_FREE(&look->paces);
    free(look);
}

static enum rs_status look_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    const struct rs_diagnosis *diagnosis = rs_diagnosis_of(finishing->used[DIAGNOSIS]);
    struct rs_result *result = finishing->result, *summary = finishing->used[SUMMARY];
    struct rs_look *look = calloc(1, sizeof *look);

    if (!look)
        return rs_fail_memory(error);
    result->attachment = look;
    result->destroy_attachment = destroy;
    look->ranks = (int64_t)diagnosis->job->member_count;
    look->world_size = diagnosis->job->world_size;
    look->origin_ns = diagnosis->origin_ns;
    take_processes(look, finishing->partials[0]);
    take_paces(look, diagnosis, finishing->scratch);
    for (size_t i = 0; i < summary->tables.count; i++)
        rs_result_adopt(result, &summary->tables.items[i]);
    add_work(diagnosis, rs_result_add(result, &work_schema));
    rs_result_copy(result, rs_result_find(finishing->used[HANG], "activity"));
    return RS_OK;
}

const struct rs_analysis rs_analysis_look = {
    .name = "look",
    .uses = {&rs_analysis_summary, &rs_analysis_diagnosis, &rs_analysis_hang},
    .partials = {&processes_schema},
    .needs = RS_FACET_OPEN_CALLS,
    .map = look_map,
    .finish = look_finish,
};
