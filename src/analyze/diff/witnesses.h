/* analyze/diff/witnesses.h: how many of a run's ranks could show events of each kind. */
#ifndef RS_ANALYZE_DIFF_WITNESSES_H
#define RS_ANALYZE_DIFF_WITNESSES_H

#include "model/events.h"
#include "model/table.h"

struct rs_witnesses {
    const struct rs_table *step_table, *blind;
    double steps[RS_KIND_DROPPED];      /* that have any */
    double rank_steps[RS_KIND_DROPPED]; /* summed over the steps */
    double all_rank_steps;              /* the others included */
};

/* From a profile's tables, which must outlive the result. */
struct rs_witnesses rs_witnesses_count(const struct rs_table *steps, const struct rs_table *blind);

/* 0 if the run has no such step. */
double rs_witnesses_in_step(const struct rs_witnesses *witnesses, enum rs_kind kind, int64_t step);

#endif
