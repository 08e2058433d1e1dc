/* model/renumber.h: makes a part that counts its ranks from 0 a share of a larger job. */
#ifndef RS_MODEL_RENUMBER_H
#define RS_MODEL_RENUMBER_H

#include "model/rank.h"

/* The part's own world of `size` ranks begins at `first` in one of `world_size`. Every rank that
 * it names moves, but for its own number, and its groups get names of their own. */
void rs_rank_renumber(struct rs_rank *part, int32_t first, int32_t size, int32_t world_size);

#endif
