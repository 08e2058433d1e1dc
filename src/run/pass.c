/* run/pass.c: reads each task's sources, joins their parts into ranks, and hands those on. */
#include "run/pass.h"

#include "base/parallel.h"
#include "base/shortage.h"
#include "job/sample.h"
#include "model/renumber.h"
#include "model/steps.h"
#include "model/totals.h"
#include "run/join.h"
#include "run/roster.h"
#include "run/runs.h"
#include "run/schedule.h"
#include "run/session.h"
#include "run/team/internal.h"

#include <pthread.h>

struct worker {
    struct rs_table *ranks;
    struct rs_messages warnings;
};

struct running {
    struct rs_job *job;
    const struct rs_pass *pass;
    unsigned needs;
    const struct rs_plan *plan;
    struct worker *workers;
    atomic_size_t tasks_left;

    pthread_mutex_t lock;
    pthread_cond_t turn_changed;
    size_t turn; /* in an ordered pass, the task that may hand over its ranks */
    atomic_int status;
    struct rs_error *error;
};

typedef RS_VEC(struct rs_piece) pieces;

static void stop(struct running *running, enum rs_status status, const struct rs_error *error)
{
    int expected = RS_OK;

    if (status != RS_OK && atomic_compare_exchange_strong(&running->status, &expected, status))
        *running->error = *error;
}

static struct rs_job_part describe(struct rs_rank *part)
{
    if (part->device_count > 0 && part->world_size != RS_NONE)
        part->world_size =
            (int32_t)rs_min((int64_t)part->world_size * part->device_count, RS_RANK_MAX);
    return (struct rs_job_part){part->number, part->device_position, part->device_count, false,
                                rs_origin_of(part)};
}

static enum rs_status read_parts(struct rs_job *job, struct rs_job_source *source,
                                 struct rs_sink *sink, struct rs_error *error)
{
    unsigned long shortages = rs_shortage_count();
    enum rs_status status =
        source->reader ? rs_job_read_source(job, source, sink, error)
                       : rs_fail(error, RS_BAD_INPUT, "%s", rs_source_file(source)->problem);

    for (size_t i = 0; i < sink->parts.count && status == RS_OK; i++)
        if (rs_rank_failed(sink->parts.items[i]) ||
            !RS_PUSH(&source->parts, describe(sink->parts.items[i])))
            status = rs_fail_memory(error);
    /* A reader that lost its names would blame the file. */
    return sink->parts.failed || rs_shortage_count() != shortages ? rs_fail_memory(error) : status;
}

/* A source that cannot be read costs only itself. */
static enum rs_status read_source(const struct running *running, struct rs_job_source *source,
                                  const struct rs_read_options *options, pieces *found,
                                  struct rs_error *error)
{
    struct rs_sink sink = {running->needs, options, &source->messages};

    rs_messages_free(&source->messages);
    source->parts.count = 0;
    source->status = read_parts(running->job, source, &sink, error);
    source->is_surveyed = true;
    if (running->job->is_interrupted) {
        /* Nothing was learnt of it. */
        source->is_surveyed = false;
        source->status = RS_OK;
        source->parts.count = 0;
        rs_sink_free(&sink);
        return rs_fail(error, RS_IO_ERROR, "interrupted");
    }
    if (source->status != RS_OK) {
        source->parts.count = 0;
        rs_messages_free(&source->messages);
        rs_messages_add(&source->messages, rs_source_path(source), "%s", error->message);
    }
    for (size_t i = 0; i < source->parts.count; i++) {
        struct rs_piece piece = {sink.parts.items[i], rs_source_path(source),
                                 &source->parts.items[i].is_duplicate};
        struct rs_placement placement = rs_source_placement(source, i);

        piece.part->number = rs_source_rank(source, i);
        if (placement.replica_size > 0)
            rs_rank_renumber(piece.part, placement.first_rank, placement.replica_size,
                             placement.world_size);
        if (piece.part->number != RS_NONE && rs_job_takes(running->job, source, i) &&
            RS_PUSH(found, piece))
            sink.parts.items[i] = NULL;
    }
    rs_sink_free(&sink);
    if (source->status != RS_NO_MEMORY && !found->failed && !rs_messages_failed(&source->messages))
        return RS_OK;
    rs_fail_memory(error);
    rs_error_prefix(error, rs_source_path(source));
    return RS_NO_MEMORY;
}

/* `task_parts` is how many parts were read together with the rank's. */
static enum rs_status hand_over(const struct running *running, size_t worker, struct rs_rank *rank,
                                const struct rs_excerpt *excerpt, size_t task_parts,
                                struct rs_error *error)
{
    struct worker *mine = &running->workers[worker];
    struct rs_roster_entry entry = rs_roster_describe(rank);

    if (running->job->steps.count > 0 && !rs_steps_select(rank, &running->job->steps))
        rs_messages_add(&mine->warnings, NULL,
                        "left out sums that cannot be split by step, because of --steps");
    if (excerpt->has_time && !rs_rank_keep_time(rank, excerpt->time))
        rs_messages_add(&mine->warnings, NULL,
                        "left out sums that cannot be split by time, because of --time");
    if (excerpt->is_growing)
        rs_rank_keep_whole_steps(rank);
    rs_roster_add(mine->ranks, rank, entry);
    if (running->needs & RS_FACET_TOTALS)
        rs_totals_derive(rank);
    if (rs_rank_failed(rank))
        return rs_fail_memory(error);
    if (!running->pass->take)
        return RS_OK;

    const struct rs_schedule *schedule = running->pass->schedule;
    int64_t ranks = schedule && schedule->sampled_sources > 0
                        ? rs_max(schedule->sampled_sources, (int64_t)task_parts)
                        : 0;
    if (rs_sample_applies(rank, ranks))
        return rs_schedule_map_sample(schedule, worker, rank, ranks, &mine->warnings, error);
    return running->pass->take(running->pass->context, worker, rank, &mine->warnings, error);
}

static enum rs_status hand_over_all(const struct running *running, size_t worker, pieces *found,
                                    const struct rs_excerpt *excerpt, struct rs_error *error)
{
    rs_keys order = {0};
    pieces of_rank = {0};
    enum rs_status status = RS_OK;

    for (uint32_t i = 0; i < found->count; i++)
        RS_PUSH(&order, (struct rs_key){found->items[i].part->number, 0, i});
    rs_keys_sort(&order);
    if (order.failed || !RS_RESERVE(&of_rank, found->count))
        status = rs_fail_memory(error);
    for (size_t i = 0; i < order.count && status == RS_OK; i++) {
        of_rank.items[of_rank.count++] = found->items[order.items[i].item];
        found->items[order.items[i].item].part = NULL;
        if (i + 1 < order.count && order.items[i + 1].major == order.items[i].major)
            continue;

        struct rs_rank *rank =
            rs_join_parts(of_rank.items, of_rank.count, &running->workers[worker].warnings);
        status = hand_over(running, worker, rank, excerpt, found->count, error);
        rs_rank_destroy(rank);
        of_rank.count = 0;
    }
    RS_VEC_FREE(&order);
    RS_VEC_FREE(&of_rank);
    return status;
}

static void await_turn(struct running *running, size_t task)
{
    pthread_mutex_lock(&running->lock);
    while (running->turn != task)
        pthread_cond_wait(&running->turn_changed, &running->lock);
    pthread_mutex_unlock(&running->lock);
}

static void end_turn(struct running *running)
{
    pthread_mutex_lock(&running->lock);
    running->turn++;
    pthread_cond_broadcast(&running->turn_changed);
    pthread_mutex_unlock(&running->lock);
}

static void run_task(void *context, size_t index, size_t worker)
{
    struct running *running = context;
    const struct rs_task *task = &running->plan->tasks.items[index];
    const struct rs_key *members = &running->plan->members.items[task->first];
    struct rs_job_source *sources = running->job->sources.items;
    struct rs_read_options options = running->job->read_options;
    struct rs_error error;
    pieces found = {0};

    if (running->job->section)
        rs_excerpt_narrow(&options.excerpt, running->job->section, sources[members->item].clock);
    for (size_t i = 0; i < task->count && running->status == RS_OK; i++)
        stop(running, read_source(running, &sources[members[i].item], &options, &found, &error),
             &error);
    if (running->pass->in_order)
        await_turn(running, index);
    if (running->status == RS_OK)
        stop(running, hand_over_all(running, worker, &found, &options.excerpt, &error), &error);
    if (running->pass->in_order)
        end_turn(running);
    for (size_t i = 0; i < found.count; i++)
        rs_rank_destroy(found.items[i].part);
    RS_VEC_FREE(&found);
    /* This worker will find no further task, so a thread is free to help the others. */
    if (running->tasks_left-- <= running->job->workers)
        running->job->spare_threads++;
}

static void tick(void *context)
{
    const struct running *running = context;
    struct rs_job *job = running->job;

    job->progress(job->progress_context, job->done_bytes, running->plan->size_bytes);
}

static enum rs_status run_tasks(struct running *running, struct rs_pass_outcome *outcome)
{
    struct rs_job *job = running->job;

    for (size_t i = 0; i < job->workers; i++)
        running->workers[i].ranks = rs_roster_create();
    job->done_bytes = 0;
    job->total_bytes = running->plan->size_bytes;
    job->spare_threads = (int)rs_max((int64_t)job->workers - (int64_t)running->tasks_left, 0);
    rs_parallel_run(&(struct rs_parallel){running->plan->tasks.count, job->workers, run_task,
                                          job->progress ? tick : NULL, running});
    for (size_t i = 0; i < job->workers; i++) {
        struct worker *worker = &running->workers[i];

        if (worker->ranks)
            rs_table_merge(outcome->ranks, worker->ranks);
        outcome->ranks->failed |= !worker->ranks;
        rs_messages_append(&outcome->warnings, &worker->warnings);
        rs_table_destroy(worker->ranks);
        rs_messages_free(&worker->warnings);
    }
    return running->status;
}

enum rs_status rs_pass_read(struct rs_job *job, const struct rs_pass *pass,
                            const struct rs_plan *plan, struct rs_error *error,
                            struct rs_pass_outcome *outcome)
{
    unsigned step_needs =
        job->steps.count > 0 ? RS_NEED_STEPS | RS_NEED_LOOPS | RS_FACET_COMMS | RS_FACET_STEP_TOTALS
                             : 0;
    /* A user's pattern may name a Python function. */
    bool patterns_apply = (pass->needs & RS_FACET_PHASES) && job->read_options.patterns.count > 0;
    struct running running = {
        .job = job,
        .pass = pass,
        .needs =
            rs_needs_complete(pass->needs | step_needs | (patterns_apply ? RS_NEED_PYTHON : 0)),
        .plan = plan,
        .workers = calloc(job->workers, sizeof *running.workers),
        .tasks_left = plan->tasks.count,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_changed = PTHREAD_COND_INITIALIZER,
        .error = error,
    };
    enum rs_status status = running.workers ? run_tasks(&running, outcome) : rs_fail_memory(error);

    free(running.workers);
    return status;
}

enum rs_status rs_pass_run(struct rs_job *job, const struct rs_pass *pass, struct rs_error *error,
                           struct rs_pass_outcome *outcome)
{
    struct rs_plan plan;
    enum rs_status status = rs_plan_make(job, pass->in_order, error, &plan);

    *outcome = (struct rs_pass_outcome){.ranks = rs_roster_create()};
    if (status == RS_OK && outcome->ranks)
        status = (job->team ? rs_team_read : rs_pass_read)(job, pass, &plan, error, outcome);
    job->is_surveyed &= !job->is_interrupted;
    rs_table_sort(outcome->ranks, "rank");
    if (status == RS_OK && rs_table_failed(outcome->ranks))
        status = rs_fail_memory(error);
    if (status == RS_OK)
        status = rs_plan_holds(job, error, &outcome->holds);
    if (status == RS_OK && job->runs.count == 0)
        status = rs_runs_place(job, error, &outcome->holds);
    if (status == RS_OK && outcome->holds) {
        job->is_surveyed = true;
        rs_runs_tell(job, &outcome->warnings, &outcome->notes);
        status = rs_roster_check(job, outcome->ranks, error, &outcome->warnings);
    }
    rs_plan_free(&plan);
    return status;
}

void rs_pass_outcome_free(struct rs_pass_outcome *outcome)
{
    rs_table_destroy(outcome->ranks);
    rs_messages_free(&outcome->warnings);
    rs_messages_free(&outcome->notes);
    *outcome = (struct rs_pass_outcome){0};
}
