/* analyze/stragglers/laps.h: each member's own time, in stretches that its peers have too. */
#ifndef RS_ANALYZE_STRAGGLERS_LAPS_H
#define RS_ANALYZE_STRAGGLERS_LAPS_H

#include "analyze/skeleton/skeleton.h"

/* Own time up to the next blocking collective, the end of a logged operation or that of a step. */
struct rs_block {
    struct rs_own own;
    double busy_scale, idle_scale; /* what turns it into the ideal */
    uint32_t node;                 /* that ends it */
};

/* A member's step. Without step marks, its time from one collective of all ranks to the next. */
struct rs_lap {
    uint32_t member, first_block, block_count;
    uint32_t turn;  /* numbers the job's laps in order; RS_NO_BUCKET if it is not compared */
    int64_t key;    /* equal on the laps of one turn */
    uint64_t shape; /* of its blocks */
    int64_t start_ns, end_ns;
    struct rs_own own;
    bool is_lead_in; /* it began wherever the capture did */
    bool is_long;    /* chance evens out within it: many iterations, and no host's scheduler */
};

struct rs_laps {
    const struct rs_skeleton *skeleton;
    RS_VEC(struct rs_block) blocks; /* by member, in order */
    RS_VEC(struct rs_lap) list;     /* likewise */
    size_t turn_count;
    bool has_steps;             /* every turn is a step, and its key the step's number */
    struct rs_buckets by_peers; /* the laps of one stage in one turn */
};

/* Failures go to `arena`, which also holds `by_peers`. */
void rs_laps_find(const struct rs_skeleton *skeleton, struct rs_arena *arena, struct rs_laps *laps);
void rs_laps_free(struct rs_laps *laps);

/* ideal.c: the job with equal peers, balanced stages and usual transfers. */

/* Sets the blocks' scales. */
void rs_laps_idealise(struct rs_laps *laps, struct rs_arena *arena);

struct rs_ideal_transfers {
    double *time_ns;  /* by node; of matched ones only */
    bool *is_slow;    /* by channel: nearly all its transfers are well above those of others */
    double *slowness; /* by channel: its transfers over the ideal ones */
};

struct rs_ideal_transfers rs_transfers_idealise(const struct rs_skeleton *skeleton,
                                                struct rs_arena *arena);

#endif
