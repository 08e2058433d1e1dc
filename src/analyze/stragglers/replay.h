/* analyze/stragglers/replay.h: runs the job again, with some of it as recorded and the rest ideal.
 */
#ifndef RS_ANALYZE_STRAGGLERS_REPLAY_H
#define RS_ANALYZE_STRAGGLERS_REPLAY_H

#include "analyze/stragglers/laps.h"

enum rs_move {
    RS_MOVE_START,    /* begins an epoch, at `time_ns` */
    RS_MOVE_STEP,     /* ends a step, for which all its calls must be done */
    RS_MOVE_STOP,     /* ends a step and the epoch */
    RS_MOVE_ARRIVE,   /* at a meeting */
    RS_MOVE_COMPLETE, /* leaves a meeting, a transfer after its last arrival */
};

enum rs_manner {
    RS_MANNER_BLOCKS = 1 << 0,
    RS_MANNER_ON_LANE = 1 << 1,     /* it follows the calls before it on its lane */
    RS_MANNER_QUEUED = 1 << 2,      /* and nothing else */
    RS_MANNER_WAITS_APART = 1 << 3, /* its transfer starts no sooner than the call that waits */
    RS_MANNER_OPENS_WAIT = 1 << 4,  /* the first that this call completes */
};

/* Own time, and then a move. */
struct rs_instruction {
    double own_ns, ideal_own_ns;
    double time_ns, ideal_time_ns; /* of the transfer */
    uint32_t target;               /* a meeting or an epoch */
    uint32_t channel;
    uint8_t move, manner, lane;
};

/* An instance; or a single node's own arrival, if it needs no one else's. */
struct rs_meeting {
    uint32_t arrivals, completions;
};

/* Steps that follow each other. Its time counts from when the last member began it. */
struct rs_epoch {
    double start_ns, end_ns;
};

struct rs_program {
    const struct rs_skeleton *skeleton;
    RS_VEC(struct rs_instruction) instructions;
    size_t *first; /* by member, and one more; a member without instructions is not replayed */
    uint8_t *lane_counts;
    RS_VEC(struct rs_meeting) meetings;
    RS_VEC(struct rs_epoch) epochs;
    size_t workers;      /* threads for the replay; at least 1 */
    int64_t steps;       /* 0 without step marks */
    double real_ns;      /* 0 if there is nothing to replay */
    double unmatched_ns; /* a member's mean time blocked in calls that are not matched */
};

/* program.c. Failures go to `arena`. */
void rs_program_write(const struct rs_laps *laps, const double *ideal_transfer_ns,
                      struct rs_arena *arena, struct rs_program *program);
void rs_program_free(struct rs_program *program);

enum rs_recorded {
    RS_RECORDED_WORK = 1,
    RS_RECORDED_TRANSFERS = 2
};

struct rs_scenario {
    uint8_t *members;     /* enum rs_recorded, for each */
    const bool *channels; /* optional: more transfers that stay as recorded */

    double time_ns;
    double others_ns; /* the ends of the members whose work is ideal, summed */
    double *ends_ns;  /* optional: each member's */
};

/* replay.c. Failures go to `arena`. */
void rs_replay(const struct rs_program *program, struct rs_scenario *scenarios, size_t count,
               struct rs_arena *arena);

#endif
