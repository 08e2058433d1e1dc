/* model/excerpt.h: a part of a job's time. */
#ifndef RS_MODEL_EXCERPT_H
#define RS_MODEL_EXCERPT_H

#include "base/intervals.h"
#include "model/rank.h"
#include "model/sections.h"

/* What one read is to keep. A zeroed one keeps all. It travels between processes byte for byte. */
struct rs_excerpt {
    bool has_time;
    struct rs_interval time; /* on each rank's own clock */
    int64_t latest_ns;       /* if above 0: only so much, up to each rank's end */

    /* If above 0, a rank with more calls than the first number keeps only its latest, about as many
     * as the second. Its sums stay whole. With a second number below 0, sums are enough. */
    int64_t most_calls, sampled_calls;
    bool has_gaps;   /* some rank is known to lack calls */
    bool is_growing; /* the job is being watched, so its files are not meant to be whole */

    /* A reader that gives densities then keeps only this tile of the above, with its margins. */
    bool is_tile;
    struct rs_interval tile, with_margins;
};

/* Narrows it to a section, for a rank with that clock. Steps are left to the caller. */
void rs_excerpt_narrow(struct rs_excerpt *excerpt, const struct rs_section *section,
                       struct rs_clock clock);

/* The time that it keeps of a rank that ends then. */
static inline struct rs_interval rs_excerpt_time(const struct rs_excerpt *excerpt, int64_t end_ns)
{
    if (excerpt->has_time)
        return excerpt->time;
    return (struct rs_interval){excerpt->latest_ns > 0
                                    ? rs_max(end_ns - excerpt->latest_ns, RS_TIME_MIN_NS)
                                    : RS_TIME_MIN_NS,
                                RS_TIME_MAX_NS};
}

/* The time whose calls count: all, unless only a tile was read. */
static inline struct rs_interval rs_rank_counted_time(const struct rs_rank *rank)
{
    return rank->tiles.count > 0
               ? (struct rs_interval){rank->tiles.items->start_ns, rank->tiles.items->end_ns}
               : (struct rs_interval){RS_TIME_MIN_NS, RS_TIME_MAX_NS};
}

/* The part of a window that lies in that time; of no length if there is none. */
struct rs_time_window rs_time_window_within(struct rs_time_window window, struct rs_interval time);

/* Keeps the events that begin in that time, and the steps that lie in it. False if the rank has
 * sums that cannot be split by time; those are removed. */
bool rs_rank_keep_time(struct rs_rank *rank, struct rs_interval time);

/* Of a rank that goes on: the first step may be cut or warm up, and the last is not over. */
void rs_rank_keep_whole_steps(struct rs_rank *rank);

#endif
