/* analyze/efficiency/spans.h: the time that each of a rank's steps took. */
#ifndef RS_ANALYZE_EFFICIENCY_SPANS_H
#define RS_ANALYZE_EFFICIENCY_SPANS_H

#include "analyze/efficiency/calls.h"

struct rs_step_span {
    int64_t begin_ns; /* its mark is reached, and the earlier work is done */
    int64_t end_ns;   /* its host, and the work that it launched, are done */
};

/* One for each step, to be freed; NULL if memory has run out. */
struct rs_step_span *rs_step_spans_find(const struct rs_operator_calls *calls);

/* The time over all steps, with the pauses between those that follow each other. Without steps it
 * is that of the captures. */
int64_t rs_step_spans_total_ns(const struct rs_rank *rank, const struct rs_step_span *spans);

/* The step that asked for a piece of work, or NULL. */
const struct rs_step *rs_step_of_work(const struct rs_rank *rank, uint32_t work);

#endif
