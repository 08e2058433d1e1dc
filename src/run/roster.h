/* run/roster.h: accounts for every file and rank of a job, present or not. */
#ifndef RS_RUN_ROSTER_H
#define RS_RUN_ROSTER_H

#include "run/internal.h"

/* What a rank held before steps were selected. */
struct rs_roster_entry {
    int64_t first_step, last_step;
};

struct rs_roster_entry rs_roster_describe(const struct rs_rank *rank);

/* The table `ranks`; NULL if memory has run out. */
struct rs_table *rs_roster_create(void);
void rs_roster_add(struct rs_table *ranks, const struct rs_rank *rank,
                   struct rs_roster_entry entry);

/* The table `info`, a row a file; NULL if memory has run out. */
struct rs_table *rs_roster_files(const struct rs_job *job);

/* After a pass: fails if it found nothing, and else warns of what is unreadable or missing. */
enum rs_status rs_roster_check(const struct rs_job *job, const struct rs_table *ranks,
                               struct rs_error *error, struct rs_messages *warnings);

#endif
