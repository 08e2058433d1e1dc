/* analyze/blind_spots.h: whether the absence of some kind of device work means anything. */
#ifndef RS_ANALYZE_BLIND_SPOTS_H
#define RS_ANALYZE_BLIND_SPOTS_H

#include "model/rank.h"

/* False if the input would not show such work. The rank must have RS_FACET_STEP_TOTALS. */
static inline bool rs_rank_shows(const struct rs_rank *rank, enum rs_kind kind)
{
    for (size_t i = 0; i < rank->blind_spots.count; i++)
        if (rank->blind_spots.items[i].kind == kind)
            return rank->events.count > 0 && memchr(rank->events.kind, kind, rank->events.count);
    return true;
}

#endif
