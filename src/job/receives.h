/* job/receives.h: which communication events wait for a pipeline's messages. */
#ifndef RS_JOB_RECEIVES_H
#define RS_JOB_RECEIVES_H

#include "model/rank.h"

enum rs_receives {
    RS_RECEIVES_NO,
    RS_RECEIVES_YES,
    RS_RECEIVES_PERHAPS
};

/* An enum rs_receives for each event, or NULL if the arena has run out. */
const uint8_t *rs_find_receives(const struct rs_rank *rank, struct rs_arena *arena);

/* Whether a device ran batches of sends and receives, which do not say what they hold. */
bool rs_has_batches(const struct rs_rank *rank);

#endif
