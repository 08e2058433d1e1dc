/* run/anonymous.h: --anonymise: a job's results and ranks without paths, hosts and users. */
#ifndef RS_RUN_ANONYMOUS_H
#define RS_RUN_ANONYMOUS_H

#include "base/aliases.h"
#include "run/job.h"

#define RS_ANONYMISE_OPTION                                                  \
    {                                                                        \
        "anonymise", NULL, "replace paths, and the names of hosts and users" \
    }

/* Like rs_job_analyze, but headlines and suggested commands call the inputs `traces`. It fills
 * `aliases` with the job's files, hosts and users; free them whatever the status. */
enum rs_status rs_job_analyze_unnamed(struct rs_job *job, const struct rs_analysis *analysis,
                                      const struct rs_settings *settings, struct rs_error *error,
                                      struct rs_result *result, struct rs_aliases *aliases);

/* Replaces the texts of its tables and its warnings. False if memory ran out. */
bool rs_result_anonymise(struct rs_result *result, struct rs_aliases *aliases);

/* A rank that borrows all but its strings from `rank`. Those are in the arena. */
struct rs_rank rs_rank_anonymised(const struct rs_rank *rank, struct rs_aliases *aliases,
                                  struct rs_arena *arena);

#endif
