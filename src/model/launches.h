/* model/launches.h: ties device events to the host calls that launched them. */
#ifndef RS_MODEL_LAUNCHES_H
#define RS_MODEL_LAUNCHES_H

#include "base/sort.h"
#include "model/rank.h"

/* Correlation ids, gathered while a part is read. Zeroed is empty. */
struct rs_correlations {
    rs_keys calls, work;
};

static inline void rs_correlations_add(rs_keys *side, int64_t id, int64_t start_ns, uint32_t event)
{
    RS_PUSH(side, (struct rs_key){id, start_ns, event});
}

/* Fills the launch column. One call may launch many events, as a graph launch does. Where an id
 * was reused, the latest call before the event has it. */
void rs_correlations_link(struct rs_correlations *correlations, struct rs_rank *part);

void rs_correlations_free(struct rs_correlations *correlations);

#endif
