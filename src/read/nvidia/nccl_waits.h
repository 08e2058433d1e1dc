/* read/nvidia/nccl_waits.h: where the ranks of an NCCL job are, from what each has asked for.
 *
 * Neither a log nor a RAS report says what has ended. But a collective that some members lack, or
 * call differently, cannot have. */
#ifndef RS_READ_NVIDIA_NCCL_WAITS_H
#define RS_READ_NVIDIA_NCCL_WAITS_H

#include "read/nvidia/nccl_job.h"

/* A member's place among its communicator's collectives. */
struct rs_nccl_standing {
    int64_t begun;         /* how many it has asked for */
    int64_t open;          /* the first that cannot have ended, from 1; else unknown */
    const char *name;      /* of that one */
    const char *signature; /* of that one, which all members must call alike; may be NULL */
    int64_t order;         /* of that one among all the calls of its process */
};

/* Both take a settled job. Every seat needs a life. */
void rs_nccl_add_standing(struct rs_nccl_job *job, size_t member, struct rs_nccl_standing standing);
void rs_nccl_add_life(struct rs_nccl_job *job, size_t seat, enum rs_life life,
                      const char *last_call);

struct rs_nccl_logged_call {
    uint32_t member, kind; /* the latter is a position in `kinds` */
};

/* Every call of a log, in its order. Zeroed is empty. */
struct rs_nccl_history {
    RS_VEC(struct rs_nccl_logged_call) calls;
    struct rs_tuples kinds; /* (op, root or peer, bytes) */
};

void rs_nccl_history_add(struct rs_nccl_history *history, size_t member, enum rs_op op,
                         int64_t root, int64_t bytes);

/* Gives the parts of a settled job their standings, open messages and lives. */
void rs_nccl_history_add_waits(const struct rs_nccl_history *history, struct rs_nccl_job *job);

/* False if memory ran out at any point. */
bool rs_nccl_history_free(struct rs_nccl_history *history);

#endif
