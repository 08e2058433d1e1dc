/* run/team/internal.h: a team's state and orders. Private to run/. */
#ifndef RS_RUN_TEAM_INTERNAL_H
#define RS_RUN_TEAM_INTERNAL_H

#include "run/pass.h"
#include "run/team/team.h"
#include "run/team/wire.h"

#include <limits.h>
#include <pthread.h>

/* An order starts with its kind and its job's number. All but the last two get an answer, even
 * after a failure, so that no process is left waiting. */
enum rs_order {
    RS_ORDER_LIST,
    RS_ORDER_PROBE,
    RS_ORDER_ADOPT,
    RS_ORDER_GROUP,
    RS_ORDER_READ,
    RS_ORDER_ROUND,
    RS_ORDER_CLOSE,
    RS_ORDER_LEAVE
};

struct rs_team {
    struct rs_team_seat seat;
    char host[HOST_NAME_MAX + 1];
    int64_t jobs_opened;
    struct rs_wire orders; /* and their answers, on the main thread */

    /* Files for and from other processes. */
    struct rs_wire serving, fetching;
    pthread_mutex_t fetching_lock;
    pthread_t server;
    bool has_server;
    atomic_bool is_leaving;
};

/* load.c */

/* Loads the MPI library that suits the launcher, and our module for it. */
enum rs_status rs_mpi_load(struct rs_error *error, const struct rs_mpi_module **module);

/* How many processes the launcher says that it started; unknown if it does not. */
int64_t rs_launched_processes(void);

/* catalogue.c: the analyses that other processes can be ordered to map. */
struct rs_catalogue {
    const struct rs_analysis *analyses[96];
    size_t count;
};

struct rs_catalogue rs_catalogue_make(void);

/* Unknown if it is not there. */
int64_t rs_catalogue_number(const struct rs_catalogue *catalogue,
                            const struct rs_analysis *analysis);

/* Equal in processes whose catalogues and tables are. */
uint64_t rs_build_id(void);

/* team.c */

/* Starts an order about a job; the caller adds the rest and ends the wire. */
struct rs_wire *rs_team_order(const struct rs_job *job, enum rs_order order);

/* Tells the others to close a job that the leader opened. */
void rs_team_close(const struct rs_job *job);

/* listing.c. The rs_follow functions take the rest of their order and answer it. After a failure
 * to open a job, the leader only orders it closed. */
enum rs_status rs_team_open(struct rs_job *job, const struct rs_job_request *request,
                            struct rs_error *error);
struct rs_job *rs_follow_list(struct rs_team *team);
void rs_follow_probe(struct rs_job *job);
void rs_follow_adopt(struct rs_job *job);
void rs_follow_group(struct rs_job *job);

/* views.c */

/* Gives each file its identity, and returns a digest of all. */
uint64_t rs_views_identify(struct rs_job *job);

/* Makes one list of the files of all views; `hosts` has a name for each process. */
void rs_views_unite(struct rs_job *job, const char *const *hosts);

/* reading.c: like rs_pass_read, on all processes. */
enum rs_status rs_team_read(struct rs_job *job, const struct rs_pass *pass,
                            const struct rs_plan *plan, struct rs_error *error,
                            struct rs_pass_outcome *outcome);
void rs_follow_read(struct rs_job *job);

/* What a process has mapped and merged. Taking adds it; false if memory has run out. */
void rs_put_mapped(struct rs_wire *wire, const struct rs_schedule *schedule,
                   const struct rs_pass_outcome *outcome);
bool rs_take_mapped(struct rs_wire *wire, const struct rs_schedule *schedule,
                    struct rs_pass_outcome *outcome);

/* rounds.c: like rs_round_map and rs_round_sum, on all processes. */
struct rs_round;
enum rs_status rs_team_run_round(struct rs_round *round, struct rs_error *error);
void rs_follow_round(struct rs_job *job);

/* tasks.c. Each adds this process's tasks to `own`, and is false if memory has run out. */
bool rs_put_tasks(struct rs_wire *wire, const struct rs_job *job, const struct rs_plan *plan,
                  const int *process_of, struct rs_plan *own);
bool rs_take_tasks(struct rs_wire *wire, struct rs_job *job, struct rs_plan *own);

/* assign.c: a process for each task, to be freed; NULL if memory has run out. */
int *rs_team_assign(const struct rs_job *job, const struct rs_plan *plan);

/* remote.c */

/* Lets this process open each of the job's files, and the others open those that it has. */
enum rs_status rs_remote_connect(struct rs_job *job, struct rs_error *error);
void rs_remote_stop(struct rs_team *team);

#endif
