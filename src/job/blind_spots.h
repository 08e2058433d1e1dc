/* job/blind_spots.h: whether the absence of some kind of device work means anything. */
#ifndef RS_JOB_BLIND_SPOTS_H
#define RS_JOB_BLIND_SPOTS_H

#include "model/rank.h"

/* Whether some capture of the rank would not show such work. It must have RS_FACET_STEP_TOTALS. */
static inline bool rs_rank_is_blind_to(const struct rs_rank *rank, enum rs_kind kind)
{
    for (size_t i = 0; i < rank->blind_spots.count; i++)
        if (rank->blind_spots.items[i].kind == kind)
            return true;
    return false;
}

/* False if none would. */
static inline bool rs_rank_shows(const struct rs_rank *rank, enum rs_kind kind)
{
    return !rs_rank_is_blind_to(rank, kind) ||
           (rank->events.count > 0 && memchr(rank->events.kind, kind, rank->events.count));
}

#endif
