/* run/team/reading.c: one pass on all processes. The leader plans and shares the tasks; each
 * process maps its own, adds what its children in the tree found, and sends that to its parent. */
#include "run/roster.h"
#include "run/schedule.h"
#include "run/team/internal.h"

struct share {
    struct rs_job *job;
    struct rs_schedule *schedule; /* empty if the pass only surveys */
    struct rs_plan plan;
    struct rs_pass_outcome *outcome;
    RS_VEC(size_t) sources; /* read here, or further down the tree */
};

/* ---- What was found ---- */

static void put_source(struct rs_wire *wire, const struct rs_job_source *source)
{
    rs_put_number(wire, source->status);
    rs_put_number(wire, (int64_t)source->parts.count);
    for (size_t i = 0; i < source->parts.count; i++)
        rs_put_bytes(wire, &source->parts.items[i], sizeof source->parts.items[i]);
    rs_put_messages(wire, &source->messages);
}

static bool take_source(struct rs_wire *wire, struct rs_job_source *source)
{
    source->is_surveyed = true;
    source->status = (enum rs_status)rs_take_number(wire);
    source->parts.count = 0;
    for (int64_t left = rs_take_number(wire); left > 0; left--) {
        struct rs_job_part part;

        rs_take_bytes(wire, &part, sizeof part);
        RS_PUSH(&source->parts, part);
    }
    rs_messages_free(&source->messages);
    rs_take_messages(wire, &source->messages);
    return !source->parts.failed && !rs_messages_failed(&source->messages);
}

void rs_put_mapped(struct rs_wire *wire, const struct rs_schedule *schedule,
                   const struct rs_pass_outcome *outcome)
{
    rs_put_table(wire, outcome->ranks);
    rs_put_messages(wire, &outcome->warnings);
    for (size_t i = 0; i < schedule->count; i++)
        for (size_t j = 0; schedule->analyses[i]->map && j < rs_schedule_partials(schedule, i); j++)
            rs_put_table(wire, schedule->mappings[i].partials[j]);
}

static void put_findings(struct rs_wire *wire, const struct share *share)
{
    rs_put_number(wire, (int64_t)share->sources.count);
    for (size_t i = 0; i < share->sources.count; i++) {
        rs_put_number(wire, (int64_t)share->sources.items[i]);
        put_source(wire, &share->job->sources.items[share->sources.items[i]]);
    }
    rs_put_mapped(wire, share->schedule, share->outcome);
}

static bool take_partial(struct rs_wire *wire, const struct rs_analysis *analysis, size_t position,
                         struct rs_table *partial)
{
    if (!analysis->merge) {
        rs_take_table(wire, partial);
        return true;
    }

    struct rs_table *more = rs_table_create(analysis->partials[position]);
    if (!more)
        return false;
    rs_take_table(wire, more);
    analysis->merge(partial, more);
    partial->failed |= rs_table_failed(more);
    rs_table_destroy(more);
    return true;
}

bool rs_take_mapped(struct rs_wire *wire, const struct rs_schedule *schedule,
                    struct rs_pass_outcome *outcome)
{
    rs_take_table(wire, outcome->ranks);
    rs_take_messages(wire, &outcome->warnings);
    for (size_t i = 0; i < schedule->count; i++)
        for (size_t j = 0; schedule->analyses[i]->map && j < rs_schedule_partials(schedule, i); j++)
            if (!take_partial(wire, schedule->analyses[i], j, schedule->mappings[i].partials[j]))
                return false;
    return true;
}

/* False if memory has run out. */
static bool take_findings(struct rs_wire *wire, struct share *share)
{
    for (int64_t left = rs_take_number(wire); left > 0; left--) {
        size_t source = (size_t)rs_take_number(wire);

        if (!take_source(wire, &share->job->sources.items[source]) ||
            !RS_PUSH(&share->sources, source))
            return false;
    }
    return rs_take_mapped(wire, share->schedule, share->outcome);
}

/* Whatever `status` is, it hears every child out. */
static enum rs_status read_share(struct share *share, const struct rs_pass *pass,
                                 enum rs_status status, struct rs_error *error)
{
    struct rs_team *team = share->job->team;

    for (size_t i = 0; i < share->plan.members.count; i++)
        RS_PUSH(&share->sources, share->plan.members.items[i].item);
    if (share->plan.tasks.failed || share->plan.members.failed || share->sources.failed)
        status = rs_fail_memory(error);
    if (status == RS_OK)
        status = rs_pass_read(share->job, pass, &share->plan, error, share->outcome);
    if (status == RS_OK)
        rs_schedule_merge(share->schedule);
    for (int i = 0, child; (child = rs_tree_child(&team->seat, i)) >= 0; i++) {
        if (rs_take_answer(&team->orders, child, &status, error) &&
            !take_findings(&team->orders, share))
            status = rs_fail_memory(error);
        rs_wire_end(&team->orders);
    }
    return status;
}

static void free_share(struct share *share)
{
    rs_plan_free(&share->plan);
    RS_VEC_FREE(&share->sources);
}

/* ---- The order ---- */

/* An analysis outside the catalogue exists in the leader alone. */
static bool can_be_ordered(const struct rs_catalogue *catalogue, const struct rs_schedule *schedule)
{
    for (size_t i = 0; i < schedule->count; i++)
        if (schedule->analyses[i]->map &&
            rs_catalogue_number(catalogue, schedule->analyses[i]) == RS_UNKNOWN)
            return false;
    return true;
}

/* False if the order names one that there is not. */
static bool take_analyses(struct rs_wire *wire, struct rs_schedule *schedule)
{
    struct rs_catalogue catalogue = rs_catalogue_make();

    for (int64_t number; (number = rs_take_number(wire)) != RS_UNKNOWN;) {
        if ((uint64_t)number >= catalogue.count || schedule->count == RS_SCHEDULED_MAX)
            return false;
        schedule->analyses[schedule->count++] = catalogue.analyses[number];
    }
    return true;
}

enum rs_status rs_team_read(struct rs_job *job, const struct rs_pass *pass,
                            const struct rs_plan *plan, struct rs_error *error,
                            struct rs_pass_outcome *outcome)
{
    struct rs_catalogue catalogue = rs_catalogue_make();
    struct rs_schedule survey = {0};
    struct share share = {job, pass->schedule ? pass->schedule : &survey, .outcome = outcome};

    /* A visitor is the leader's alone too. */
    if ((pass->take && !pass->schedule) || !can_be_ordered(&catalogue, share.schedule))
        return rs_pass_read(job, pass, plan, error, outcome);

    int *process_of = rs_team_assign(job, plan);
    if (!process_of)
        return rs_fail_memory(error);

    struct rs_wire *wire = rs_team_order(job, RS_ORDER_READ);
    rs_put_number(wire, pass->needs);
    rs_put_number(wire, share.schedule->sampled_sources);
    rs_put_bytes(wire, &job->read_options.excerpt, sizeof job->read_options.excerpt);
    rs_put_settings(wire, share.schedule->settings);
    for (size_t i = 0; i < share.schedule->count; i++)
        if (share.schedule->analyses[i]->map)
            rs_put_number(wire, rs_catalogue_number(&catalogue, share.schedule->analyses[i]));
    rs_put_number(wire, RS_UNKNOWN);
    rs_put_tasks(wire, job, plan, process_of, &share.plan);
    rs_wire_end(wire);
    free(process_of);

    enum rs_status status = read_share(&share, pass, RS_OK, error);
    free_share(&share);
    return status;
}

void rs_follow_read(struct rs_job *job)
{
    struct rs_wire *wire = &job->team->orders;
    struct rs_settings settings = {0};
    struct rs_schedule schedule = {.settings = &settings, .workers = job->workers};
    struct rs_pass_outcome outcome = {.ranks = rs_roster_create()};
    struct share share = {job, &schedule, .outcome = &outcome};
    struct rs_error error;

    schedule.needs = (unsigned)rs_take_number(wire);
    schedule.sampled_sources = rs_take_number(wire);
    rs_take_bytes(wire, &job->read_options.excerpt, sizeof job->read_options.excerpt);
    rs_take_settings(wire, &settings);

    bool is_understood = take_analyses(wire, &schedule);
    if (is_understood)
        rs_take_tasks(wire, job, &share.plan);
    rs_wire_end(wire);

    struct rs_pass pass = rs_schedule_pass(&schedule);
    enum rs_status status = settings.list.failed || !outcome.ranks
                                ? rs_fail_memory(&error)
                                : rs_schedule_start(&schedule, &error);
    if (!is_understood)
        status = rs_fail(&error, RS_IO_ERROR, "--mpi: an order names an unknown analysis");
    status = read_share(&share, &pass, status, &error);
    rs_wire_write(wire, rs_tree_parent(&job->team->seat), RS_TAG_ANSWER);
    rs_put_status(wire, status, &error);
    if (status == RS_OK)
        put_findings(wire, &share);
    rs_wire_end(wire);
    free_share(&share);
    rs_pass_outcome_free(&outcome);
    rs_schedule_free(&schedule);
    rs_settings_free(&settings);
}
