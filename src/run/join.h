/* run/join.h: makes one rank of its parts. */
#ifndef RS_RUN_JOIN_H
#define RS_RUN_JOIN_H

#include "base/messages.h"
#include "model/rank.h"

struct rs_piece {
    struct rs_rank *part;
    const char *path;
    bool *is_duplicate;
};

/* Parts combine if they are successive captures, different processes or different facts; of other
 * duplicates the richer stays. It takes the parts over and returns the rank, whose captures are
 * then ascending and disjoint. `count` is at least 1. */
struct rs_rank *rs_join_parts(struct rs_piece *pieces, size_t count, struct rs_messages *warnings);

#endif
