/* run/team/team.c: joins and leaves the team, and hands each order to the code that follows it. */
#include "run/team/internal.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

bool rs_team_leads(const struct rs_team *team)
{
    return team->seat.process == 0;
}

static struct rs_wire *give_order(struct rs_team *team, enum rs_order order, int64_t job)
{
    rs_wire_write(&team->orders, RS_EVERYONE, RS_TAG_ORDER);
    rs_put_number(&team->orders, order);
    rs_put_number(&team->orders, job);
    return &team->orders;
}

struct rs_wire *rs_team_order(const struct rs_job *job, enum rs_order order)
{
    return give_order(job->team, order, job->number);
}

void rs_team_close(const struct rs_job *job)
{
    if (rs_team_leads(job->team) && job->number > 0)
        rs_wire_end(rs_team_order(job, RS_ORDER_CLOSE));
}

static int64_t hash_paths(const char *const *paths)
{
    uint64_t hash = 0;

    for (; *paths; paths++)
        hash = rs_hash_int(hash, (int64_t)rs_hash_text(*paths));
    return (int64_t)hash;
}

/* Only the leader fails. */
static enum rs_status compare_processes(struct rs_team *team, const char *const *paths,
                                        struct rs_error *error)
{
    struct rs_wire *wire = &team->orders;
    int64_t build = (int64_t)rs_build_id(), operands = hash_paths(paths);
    enum rs_status status = RS_OK;

    if (!rs_team_leads(team)) {
        rs_wire_write(wire, 0, RS_TAG_ANSWER);
        rs_put_status(wire, RS_OK, NULL);
        rs_put_number(wire, build);
        rs_put_number(wire, operands);
        rs_wire_end(wire);
        return RS_OK;
    }
    for (int process = 1; process < team->seat.processes; process++) {
        if (rs_take_answer(wire, process, &status, error)) {
            if (rs_take_number(wire) != build)
                status =
                    rs_fail(error, RS_BAD_USAGE,
                            "--mpi: processes 0 and %d run different builds of rankscope", process);
            else if (rs_take_number(wire) != operands)
                status = rs_fail(error, RS_BAD_USAGE,
                                 "--mpi: processes 0 and %d were given different paths; name the "
                                 "folder, and each will read what its node has there",
                                 process);
        }
        rs_wire_end(wire);
    }
    return status;
}

static enum rs_status start_mpi(struct rs_team *team, const struct rs_mpi_module *mpi,
                                struct rs_error *error)
{
    int64_t launched = rs_launched_processes();

    if (!mpi->start(&team->seat))
        return rs_fail(error, RS_IO_ERROR, "--mpi needs an MPI with MPI_THREAD_SERIALIZED");
    if (team->seat.processes == 1 && launched > 1)
        return rs_fail(error, RS_IO_ERROR,
                       "--mpi: %" PRId64 " processes were started, but MPI sees each alone; give "
                       "srun --mpi=pmix or --mpi=pmi2, or set RANKSCOPE_MPI to the libmpi.so that "
                       "goes with the launcher",
                       launched);
    return RS_OK;
}

enum rs_status rs_team_join(const char *const *paths, struct rs_error *error, struct rs_team **team)
{
    const struct rs_mpi_module *mpi = NULL;
    enum rs_status status = rs_mpi_load(error, &mpi);

    if (status != RS_OK)
        return status;

    struct rs_team *joined = calloc(1, sizeof *joined);
    if (!joined)
        return rs_fail_memory(error);
    joined->orders.mpi = joined->serving.mpi = joined->fetching.mpi = mpi;
    joined->orders.seat = joined->serving.seat = joined->fetching.seat = &joined->seat;
    pthread_mutex_init(&joined->fetching_lock, NULL);
    gethostname(joined->host, sizeof joined->host - 1);
    status = start_mpi(joined, mpi, error);
    if (status == RS_OK)
        status = compare_processes(joined, paths, error);
    if (status == RS_OK)
        *team = joined;
    else
        rs_team_leave(joined);
    return status;
}

void rs_team_give_up(void)
{
    if (rs_launched_processes() > 1)
        raise(SIGTERM);
}

/* The link in the list of open jobs that holds this one, or else the list's end. */
static struct rs_job **find_job(struct rs_job **link, int64_t number)
{
    while (*link && (*link)->number != number)
        link = &(*link)->next;
    return link;
}

static void close_job(struct rs_job **link)
{
    struct rs_job *job = *link;

    *link = job ? job->next : NULL;
    rs_job_close(job);
}

void rs_team_follow(struct rs_team *team)
{
    struct rs_wire *wire = &team->orders;
    struct rs_job *jobs = NULL;
    enum rs_order order;

    do {
        rs_wire_read(wire, RS_EVERYONE, RS_TAG_ORDER);
        order = (enum rs_order)rs_take_number(wire);

        int64_t number = rs_take_number(wire);
        struct rs_job **job = find_job(&jobs, number);
        switch (order) {
        case RS_ORDER_LIST:
            if ((*job = rs_follow_list(team)))
                (*job)->number = number;
            break;
        case RS_ORDER_PROBE:
            rs_follow_probe(*job);
            break;
        case RS_ORDER_ADOPT:
            rs_follow_adopt(*job);
            break;
        case RS_ORDER_GROUP:
            rs_follow_group(*job);
            break;
        case RS_ORDER_READ:
            rs_follow_read(*job);
            break;
        case RS_ORDER_ROUND:
            rs_follow_round(*job);
            break;
        default:
            rs_wire_end(wire);
            close_job(job);
        }
    } while (order != RS_ORDER_LEAVE);
    while (jobs)
        close_job(&jobs);
}

void rs_team_leave(struct rs_team *team)
{
    if (!team)
        return;
    if (rs_team_leads(team))
        rs_wire_end(give_order(team, RS_ORDER_LEAVE, 0));
    rs_remote_stop(team);
    team->orders.mpi->stop();
    pthread_mutex_destroy(&team->fetching_lock);
    free(team);
}
