/* run/plan.h: which sources must be read together, because they share a rank.
 *
 * Before the first read, ranks are known only from files' first bytes and paths. The plan made
 * from those is nearly always right; rs_plan_holds tells afterwards, and if not, all is read again
 * with what was learnt. That keeps memory at one rank a thread, even for files that state their
 * rank last. */
#ifndef RS_RUN_PLAN_H
#define RS_RUN_PLAN_H

#include "base/sort.h"
#include "run/internal.h"

struct rs_task {
    size_t first, count; /* in the plan's members */
    int64_t size_bytes;
    int32_t lowest_rank;
};

struct rs_plan {
    RS_VEC(struct rs_task) tasks;
    rs_keys members; /* each item is a source's index; in path order within a task */
    int64_t size_bytes;
};

/* Tasks come in order of rank, or else largest first. Free the plan whatever the status. */
enum rs_status rs_plan_make(struct rs_job *job, bool by_rank, struct rs_error *error,
                            struct rs_plan *plan);

/* Whether the read that followed the plan gave every rank its right number and all its parts. */
enum rs_status rs_plan_holds(struct rs_job *job, struct rs_error *error, bool *holds);

void rs_plan_free(struct rs_plan *plan);

#endif
