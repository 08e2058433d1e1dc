/* model/phases.h: the vocabulary of pipeline schedules. */
#ifndef RS_MODEL_PHASES_H
#define RS_MODEL_PHASES_H

#include "model/facets.h"

/* In place of a phase's microbatch. */
enum {
    /* One layer's share of a pass, so counting such phases tells nothing. */
    RS_PHASE_PIECE = -2,
    /* No step of a schedule, but evidence for inferring one: with RS_ACTION_BACKWARD, a part of a
     * backward pass; with RS_ACTION_NONE, work that belongs to no pass, like the optimiser's. */
    RS_PHASE_HINT = -3,
};

static inline bool rs_action_is_work(enum rs_action action)
{
    return action <= RS_ACTION_WEIGHT || action == RS_ACTION_OVERLAPPED;
}

static inline bool rs_action_receives(enum rs_action action)
{
    return action == RS_ACTION_RECV_FORWARD || action == RS_ACTION_RECV_BACKWARD;
}

/* Ends in NULL, at RS_ACTION_NONE. */
static inline const char *const *rs_action_names(void)
{
    static const char *const names[] = {"F",      "B",      "W",   "send_F", "recv_F",
                                        "send_B", "recv_B", "F+B", NULL};

    return names;
}

/* In any letter case; RS_ACTION_NONE if it is none. */
static inline enum rs_action rs_action_from_name(struct rs_bytes name)
{
    enum rs_action action = RS_ACTION_FORWARD;

    while (action < RS_ACTION_NONE && !rs_bytes_is_nocase(name, rs_action_names()[action]))
        action++;
    return action;
}

#endif
