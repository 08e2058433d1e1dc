/* read/loops.h: steps for an MPI program that marks none. */
#ifndef RS_READ_LOOPS_H
#define RS_READ_LOOPS_H

#include "model/rank.h"

/* Makes a step of each turn of the loop in which its collectives of all ranks repeat, if there is
 * one and the part has no steps yet. */
void rs_loops_find_steps(struct rs_rank *part);

/* The same for a part that was closed without them. */
void rs_loops_add_steps_later(struct rs_rank *part);

#endif
