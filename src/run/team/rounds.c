/* run/team/rounds.c: a round of sections on all processes. Each process maps its own ranks, and
 * sends a section's partial tables to the one that sums it. The leader gets only the sums. */
#include "run/sections.h"
#include "run/team/internal.h"

/* The leader comes last, since it also holds the rest of the analysis. */
static int summer_of(const struct rs_round *round, size_t index)
{
    return (int)((index + 1) % (size_t)round->job->team->seat.processes);
}

/* A failure goes where the data would. So whatever `status` is, every message is sent and heard. */
static enum rs_status exchange(struct rs_round *round, size_t count, enum rs_status status,
                               struct rs_error *error)
{
    struct rs_team *team = round->job->team;
    struct rs_wire *wire = &team->orders;

    for (size_t i = 0; i < count; i++) {
        struct rs_section_work *work = status == RS_OK ? &round->works.items[i] : NULL;

        if (summer_of(round, i) != team->seat.process) {
            rs_wire_write(wire, summer_of(round, i), RS_TAG_ANSWER);
            rs_put_status(wire, status, error);
            if (work) {
                rs_put_mapped(wire, &work->schedule, &work->outcome);
                rs_schedule_free(&work->schedule);
                work->is_summed_elsewhere = true;
            }
            rs_wire_end(wire);
            continue;
        }
        for (int process = 0; process < team->seat.processes; process++) {
            if (process == team->seat.process)
                continue;
            if (rs_take_answer(wire, process, &status, error) && work &&
                !rs_take_mapped(wire, &work->schedule, &work->outcome))
                status = rs_fail_memory(error);
            rs_wire_end(wire);
        }
    }
    return status;
}

static enum rs_status work_on(struct rs_round *round, size_t count, enum rs_status status,
                              struct rs_error *error)
{
    if (status == RS_OK)
        status = rs_round_map(round, error);
    status = exchange(round, count, status, error);
    return status == RS_OK ? rs_round_sum(round, error) : status;
}

static void put_sums(struct rs_wire *wire, const struct rs_sums *sums)
{
    for (size_t i = 0; i < RS_PARTIALS_MAX && sums->partials[i]; i++)
        rs_put_table(wire, sums->partials[i]);
    rs_put_messages(wire, &sums->notes);
    rs_put_messages(wire, &sums->warnings);
}

static bool take_sums(struct rs_wire *wire, const struct rs_analysis *analysis,
                      struct rs_sums *sums)
{
    for (size_t i = 0; i < RS_PARTIALS_MAX && analysis->partials[i]; i++) {
        if (!(sums->partials[i] = rs_table_create(analysis->partials[i])))
            return false;
        rs_take_table(wire, sums->partials[i]);
    }
    rs_take_messages(wire, &sums->notes);
    rs_take_messages(wire, &sums->warnings);
    return true;
}

static enum rs_status gather(struct rs_round *round, enum rs_status status, struct rs_error *error)
{
    struct rs_team *team = round->job->team;

    for (int process = 1; process < team->seat.processes; process++) {
        rs_take_answer(&team->orders, process, &status, error);
        for (size_t i = 0; status == RS_OK && i < round->works.count; i++)
            if (summer_of(round, i) == process &&
                !take_sums(&team->orders, round->analysis, &round->works.items[i].sums))
                status = rs_fail_memory(error);
        rs_wire_end(&team->orders);
    }
    return status;
}

enum rs_status rs_team_run_round(struct rs_round *round, struct rs_error *error)
{
    struct rs_job *job = round->job;
    struct rs_catalogue catalogue = rs_catalogue_make();
    const struct rs_plan *whole = round->plan;
    int *process_of = rs_team_assign(job, whole);
    struct rs_plan own = {0};

    if (!process_of)
        return rs_fail_memory(error);

    struct rs_wire *wire = rs_team_order(job, RS_ORDER_ROUND);
    rs_put_number(wire, rs_catalogue_number(&catalogue, round->analysis));
    rs_put_bytes(wire, &job->read_options.excerpt, sizeof job->read_options.excerpt);
    rs_put_settings(wire, round->settings);
    rs_put_number(wire, (int64_t)round->works.count);
    for (size_t i = 0; i < round->works.count; i++) {
        rs_put_bytes(wire, &round->works.items[i].section, sizeof(struct rs_section));
        rs_put_number(wire, (int64_t)round->works.items[i].number);
    }

    bool has_plan = rs_put_tasks(wire, job, whole, process_of, &own);
    rs_wire_end(wire);
    free(process_of);
    round->plan = &own;

    enum rs_status status =
        work_on(round, round->works.count, has_plan ? RS_OK : rs_fail_memory(error), error);
    round->plan = whole;
    rs_plan_free(&own);
    return gather(round, status, error);
}

void rs_follow_round(struct rs_job *job)
{
    struct rs_wire *wire = &job->team->orders;
    struct rs_catalogue catalogue = rs_catalogue_make();
    uint64_t number = (uint64_t)rs_take_number(wire);
    struct rs_settings settings = {0};
    struct rs_plan plan = {0};
    struct rs_round round = {job, number < catalogue.count ? catalogue.analyses[number] : NULL,
                             &settings, &plan};
    struct rs_error error;

    rs_take_bytes(wire, &job->read_options.excerpt, sizeof job->read_options.excerpt);
    rs_take_settings(wire, &settings);

    size_t count = (size_t)rs_take_number(wire);
    for (size_t i = 0; i < count; i++) {
        struct rs_section_work work = {0};

        rs_take_bytes(wire, &work.section, sizeof work.section);
        work.number = (size_t)rs_take_number(wire);
        RS_PUSH(&round.works, work);
    }

    enum rs_status status =
        !rs_take_tasks(wire, job, &plan) || round.works.failed || settings.list.failed
            ? rs_fail_memory(&error)
        : round.analysis
            ? RS_OK
            : rs_fail(&error, RS_IO_ERROR, "--mpi: an order names an unknown analysis");
    rs_wire_end(wire);
    status = work_on(&round, count, status, &error);
    rs_wire_write(wire, 0, RS_TAG_ANSWER);
    rs_put_status(wire, status, &error);
    for (size_t i = 0; status == RS_OK && i < count; i++)
        if (!round.works.items[i].is_summed_elsewhere)
            put_sums(wire, &round.works.items[i].sums);
    rs_wire_end(wire);
    rs_round_free(&round);
    rs_plan_free(&plan);
    rs_settings_free(&settings);
}
