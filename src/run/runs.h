/* run/runs.h: tells the launches of a job apart, and the replicas within one. */
#ifndef RS_RUN_RUNS_H
#define RS_RUN_RUNS_H

#include "run/internal.h"

struct rs_origin rs_origin_of(const struct rs_rank *part);

/* After the first read: fills the job's runs, and each source's placements. `holds` becomes false
 * if that read took parts of another run, or gave a replica's ranks the wrong numbers. */
enum rs_status rs_runs_place(struct rs_job *job, struct rs_error *error, bool *holds);

/* Says which runs are left out, and which ranks are renumbered. */
void rs_runs_tell(const struct rs_job *job, struct rs_messages *warnings,
                  struct rs_messages *notes);

/* The table `runs`; NULL if memory has run out. */
struct rs_table *rs_runs_table(const struct rs_job *job);

#endif
