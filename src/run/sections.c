/* run/sections.c: reads a round of sections, and sums each on a thread. */
#include "run/sections.h"

#include "base/parallel.h"
#include "model/copy.h"
#include "model/steps.h"
#include "read/vocabulary/formulas.h"
#include "run/roster.h"
#include "run/team/internal.h"

#include <malloc.h>

static enum rs_status first_failure(const struct rs_round *round, struct rs_error *error)
{
    if (round->job->is_interrupted)
        return rs_fail(error, RS_IO_ERROR, "interrupted");
    for (size_t i = 0; i < round->works.count; i++) {
        if (round->works.items[i].status != RS_OK) {
            *error = round->works.items[i].error;
            return round->works.items[i].status;
        }
    }
    return RS_OK;
}

/* A read notes in each source what it found there. These reads run side by side and see only a
 * part, so each has a job and sources of its own. */
static enum rs_status read_apart(const struct rs_round *round, struct rs_section_work *work,
                                 const struct rs_pass *pass)
{
    const struct rs_job *job = round->job;
    struct rs_job own = {.read_options = job->read_options,
                         .ranks = job->ranks,
                         .steps = job->steps,
                         .section = &work->section,
                         .workers = work->schedule.workers};

    if (!RS_RESERVE(&own.sources, job->sources.count))
        return rs_fail_memory(&work->error);
    for (size_t i = 0; i < job->sources.count; i++) {
        struct rs_job_source *source = &own.sources.items[own.sources.count++];

        *source = job->sources.items[i];
        memset(&source->parts, 0, sizeof source->parts);
        source->messages = (struct rs_messages){0};
        source->status = RS_OK;
    }

    enum rs_status status = rs_pass_read(&own, pass, round->plan, &work->error, &work->outcome);
    for (size_t i = 0; i < own.sources.count; i++) {
        struct rs_job_source *source = &own.sources.items[i];

        if (status == RS_OK && source->status != RS_OK)
            status = rs_fail(&work->error, source->status, "%s: %s", rs_source_path(source),
                             source->messages.list.items[0].text);
        rs_messages_append(&work->outcome.warnings, &source->messages);
        rs_messages_free(&source->messages);
        RS_VEC_FREE(&source->parts);
    }
    RS_VEC_FREE(&own.sources);
    return status;
}

static void read_section(void *context, size_t index, size_t worker)
{
    const struct rs_round *round = context;
    struct rs_section_work *work = &round->works.items[index];
    struct rs_pass pass = rs_schedule_pass(&work->schedule);

    (void)worker;
    work->status = read_apart(round, work, &pass);
}

static enum rs_status map_steps(void *context, size_t worker, struct rs_rank *rank,
                                struct rs_messages *warnings, struct rs_error *error)
{
    const struct rs_round *round = context;
    enum rs_status status = RS_OK;

    for (size_t i = 0; i < round->works.count && status == RS_OK; i++) {
        struct rs_section_work *work = &round->works.items[i];
        struct rs_pass pass = rs_schedule_pass(&work->schedule);
        struct rs_rank *part = rs_rank_copy(rank, rank->events.needs);

        if (part)
            rs_steps_select(part, &(rs_ranges){.items = &work->section.steps, .count = 1});
        status = part && !rs_rank_failed(part)
                     ? pass.take(pass.context, worker, part, warnings, error)
                     : rs_fail_memory(error);
        rs_rank_destroy(part);
    }
    return status;
}

/* One read serves all sections. */
static void read_steps(struct rs_round *round)
{
    struct rs_section_work *works = round->works.items;

    works->status =
        read_apart(round, works, &(struct rs_pass){works->schedule.needs, false, map_steps, round});
    for (size_t i = 1; i < round->works.count; i++)
        rs_table_merge(works[i].outcome.ranks, works->outcome.ranks);
}

enum rs_status rs_round_map(struct rs_round *round, struct rs_error *error)
{
    size_t workers = round->job->workers, count = round->works.count;
    bool has_steps = round->works.items->section.kind == RS_SECTION_STEPS;
    enum rs_status status = RS_OK;

    for (size_t i = 0; i < count && status == RS_OK; i++) {
        struct rs_section_work *work = &round->works.items[i];

        work->schedule = (struct rs_schedule){
            round->settings, .workers = has_steps ? workers : (workers + count - 1) / count};
        work->outcome.ranks = rs_roster_create();
        status = work->outcome.ranks ? rs_schedule_add(&work->schedule, round->analysis, error)
                                     : rs_fail_memory(error);
        if (status == RS_OK)
            status = rs_schedule_start(&work->schedule, error);
    }
    if (status != RS_OK)
        return status;
    if (has_steps)
        read_steps(round);
    else
        rs_parallel_run(&(struct rs_parallel){count, workers, read_section, NULL, round});
    for (size_t i = 0; i < count; i++)
        rs_schedule_merge(&round->works.items[i].schedule);
    return first_failure(round, error);
}

static void sum_section(void *context, size_t index, size_t worker)
{
    const struct rs_round *round = context;
    struct rs_section_work *work = &round->works.items[index];
    struct rs_finishing finishing = {round->settings, .ranks = work->outcome.ranks,
                                     .metrics = &rs_vendor_metrics, .workers = 1,
                                     .section = work->number};

    (void)worker;
    if (work->is_summed_elsewhere)
        return;
    rs_table_sort(work->outcome.ranks, "rank");
    rs_messages_append(&work->sums.warnings, &work->outcome.warnings);
    work->status = rs_table_failed(work->outcome.ranks)
                       ? rs_fail_memory(&work->error)
                       : rs_schedule_sum(&work->schedule, finishing, &work->error, &work->sums);
}

enum rs_status rs_round_sum(struct rs_round *round, struct rs_error *error)
{
    rs_parallel_run(
        &(struct rs_parallel){round->works.count, round->job->workers, sum_section, NULL, round});
    return first_failure(round, error);
}

void rs_round_free(struct rs_round *round)
{
    for (size_t i = 0; i < round->works.count; i++) {
        rs_schedule_free(&round->works.items[i].schedule);
        rs_pass_outcome_free(&round->works.items[i].outcome);
        rs_sums_free(&round->works.items[i].sums);
    }
    RS_VEC_FREE(&round->works);
}

static int compare_rank(const void *rank, const void *clock)
{
    return rs_compare(*(const int64_t *)rank, ((const struct rs_rank_clock *)clock)->rank);
}

static void set_clocks(struct rs_job *job, const struct rs_sections *sections)
{
    for (size_t i = 0; i < job->sources.count; i++) {
        struct rs_job_source *source = &job->sources.items[i];
        const struct rs_rank_clock *found =
            source->parts.count > 0 && sections->clocks.count > 0
                ? bsearch(&(int64_t){rs_source_rank(source, 0)}, sections->clocks.items,
                          sections->clocks.count, sizeof *found, compare_rank)
                : NULL;

        source->clock = found ? found->clock : (struct rs_clock){0};
    }
}

static enum rs_status run_round(struct rs_round *round, struct rs_error *error,
                                struct rs_sums *sums)
{
    if (round->works.failed)
        return rs_fail_memory(error);

    enum rs_status status = (round->job->team ? rs_team_run_round : rs_round_map)(round, error);
    if (status == RS_OK && !round->job->team)
        status = rs_round_sum(round, error);
    for (size_t i = 0; status == RS_OK && i < round->works.count; i++)
        if (!rs_sums_add(sums, &round->works.items[i].sums))
            status = rs_fail_memory(error);
    return status;
}

static size_t in_one_process(const struct rs_job *job, const struct rs_sections *sections)
{
    return sections->most_at_once > 0 && sections->most_at_once < job->workers
               ? sections->most_at_once
               : job->workers;
}

enum rs_status rs_job_sum_sections(struct rs_job *job, const struct rs_sections *sections,
                                   const struct rs_settings *settings, struct rs_error *error,
                                   struct rs_sums *sums)
{
    size_t count = sections->list.count;
    size_t at_once =
        count > 0 && sections->list.items->kind == RS_SECTION_STEPS
            ? count
            : in_one_process(job, sections) * (job->team ? (size_t)job->team->seat.processes : 1);
    struct rs_plan plan;
    enum rs_status status = rs_plan_make(job, false, error, &plan);

    if (status == RS_OK && (sections->list.failed || sections->clocks.failed))
        status = rs_fail_memory(error);
    /* What the threads of the first read have freed would lie beside the sections. */
    malloc_trim(0);
    set_clocks(job, sections);
    for (size_t next = 0; status == RS_OK && next < count;) {
        struct rs_round round = {job, sections->analysis, settings, &plan};

        for (size_t i = 0; i < at_once && next < count; i++, next++)
            RS_PUSH(&round.works, (struct rs_section_work){sections->list.items[next], next + 1});
        status = run_round(&round, error, sums);
        rs_round_free(&round);
        if (job->progress)
            job->progress(job->progress_context, plan.size_bytes / (int64_t)count * (int64_t)next,
                          plan.size_bytes);
    }
    rs_plan_free(&plan);
    return status;
}
