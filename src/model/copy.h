/* model/copy.h: a rank that was read with many needs, as if it had been read with fewer. */
#ifndef RS_MODEL_COPY_H
#define RS_MODEL_COPY_H

#include "model/rank.h"

/* The rank must have been read with at least `needs`. NULL if memory has run out. */
struct rs_rank *rs_rank_copy(const struct rs_rank *rank, unsigned needs);

/* About the memory that a copy takes. */
int64_t rs_rank_size_bytes(const struct rs_rank *rank);

#endif
