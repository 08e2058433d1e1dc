/* read/snapshot/steps.h: the steps in a snapshot's history. */
#ifndef RS_READ_SNAPSHOT_STEPS_H
#define RS_READ_SNAPSHOT_STEPS_H

#include "base/sort.h"
#include "model/rank.h"
#include "read/datum/datum.h"

/* Of an action or a mark; unknown in old snapshots. */
int64_t rs_snapshot_time_of(struct rs_datum map);

/* `marks` are the snapshot's annotations, and `allocations` (time, 0, a hash of the stack). Its
 * history begins at `first_ns`. */
void rs_snapshot_find_steps(struct rs_datum marks, rs_keys *allocations, int64_t first_ns,
                            struct rs_rank *part);

#endif
