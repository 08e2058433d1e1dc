/* run/team/team.h: the processes of one mpirun, reading a job together.
 *
 * Process 0 leads: it runs the command as if it were alone, with the team in its rs_job_request.
 * The others only carry out its orders, so a command needs no code of its own for MPI. */
#ifndef RS_RUN_TEAM_TEAM_H
#define RS_RUN_TEAM_TEAM_H

#include "base/status.h"

#include <stdbool.h>

struct rs_team;

/* Whether mpirun, srun or the like started this process. */
bool rs_team_is_launched(void);

/* Call it after reporting that MPI could not start here. Others may be waiting in MPI for this
 * process, and MPICH's launcher ends them only if it dies of a signal; then this does not return.
 */
void rs_team_give_up(void);

/* Loads and starts MPI. `paths` ends in NULL, and must be the same in all processes. */
enum rs_status rs_team_join(const char *const *paths, struct rs_error *error,
                            struct rs_team **team);

bool rs_team_leads(const struct rs_team *team);

/* For the others: works until the leader leaves. Their failures are the leader's to report. */
void rs_team_follow(struct rs_team *team);

/* Accepts NULL. Close the team's jobs first. */
void rs_team_leave(struct rs_team *team);

#endif
