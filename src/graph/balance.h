/* graph/balance.h: changes that move work between ranks. All but one conserve it. */
#ifndef RS_GRAPH_BALANCE_H
#define RS_GRAPH_BALANCE_H

#include "graph/replay.h"

/* *Peers* are members that should do alike: those of one stage, whose inputs show the same. A
 * *cell* has the stretches in which peers do the same part of one period. */
struct rs_balance {
    const struct rs_graph *graph;
    uint32_t *group_of;       /* by member; RS_NO_BUCKET if it cannot be compared */
    struct rs_buckets groups; /* of peers */
    struct rs_buckets cells;
    bool has_passes;
    double *work_ns;            /* by stretch, after the changes so far */
    bool has_even_totals;       /* of bytes */
    const int64_t *arrivals_ns; /* for taking_over.c, while work is shared */
    double *values;             /* room for one of each member */
};

/* Notes a lack of memory in the arena. */
struct rs_balance rs_balance_make(const struct rs_scenario *scenario, struct rs_arena *arena);

/* Takes the work anew from a scenario. */
void rs_balance_weigh(struct rs_balance *balance, const struct rs_scenario *scenario);

/* The same balance, with its own copy of the work, for changes that are not to build on each other.
 */
struct rs_balance rs_balance_fork(const struct rs_balance *balance, struct rs_arena *arena);

/* The work of each member in each period, in this order. NULL if memory has run out. */
double *rs_balance_sum(const struct rs_balance *balance, struct rs_arena *arena);

/* Summed over the cells, for the mean member: the largest stretch or pass, and the mean one. */
struct rs_unevenness {
    double largest_ns, mean_ns;
    double alone_ns; /* of their difference: in cells where the others do next to nothing */
    uint32_t worst;  /* the stretch that exceeds its cell's mean most; may be RS_NO_BUCKET */
};

struct rs_unevenness rs_balance_unevenness(const struct rs_balance *balance,
                                           double next_to_nothing);

/* Each of the following adds to `change`, and updates the balance's work. */

void rs_balance_scale(struct rs_balance *balance, size_t stretch, double factor,
                      struct rs_change *change);

/* The named members, or for NULL all above their peers' mean, get their cell's mean. What they shed
 * goes to the others, by how far each is below that mean over the whole job. */
void rs_balance_share(struct rs_balance *balance, const bool *is_named, struct rs_change *change,
                      struct rs_arena *arena);

/* taking_over.c: adds work to one member's stretches where it waited. False if it did not wait that
 * long. */
bool rs_balance_take_over(struct rs_balance *balance, const uint32_t *stretches, size_t count,
                          double added_ns, struct rs_change *change, struct rs_arena *arena);

/* The heavy members get the median of the others, and the rest of their work is gone. */
void rs_balance_drop(struct rs_balance *balance, const bool *is_heavy, struct rs_change *change);

enum rs_levelling {
    RS_LEVEL_TIMES,   /* every stretch gets the mean of its cell */
    RS_LEVEL_SIZES,   /* stretches of the same sizes keep the differences between them */
    RS_LEVEL_REPLICAS /* so do the members of one replica */
};

void rs_balance_level(struct rs_balance *balance, enum rs_levelling levelling,
                      struct rs_change *change, struct rs_arena *arena);

/* Fills the work of each stage's typical member, in its passes if there are any; 0 for an absent
 * stage. */
void rs_balance_weigh_stages(const struct rs_balance *balance, double *stage_ns,
                             struct rs_arena *arena);

/* Every stage gets the mean of those weights. */
void rs_balance_stages(struct rs_balance *balance, const double *stage_ns,
                       struct rs_change *change);

/* traffic.c: uneven work sends uneven amounts. Peers get the mean of their bytes in each kind of
 * call, over the whole job or else in each period. */
void rs_balance_traffic(struct rs_balance *balance, bool by_period, struct rs_change *change,
                        struct rs_arena *arena);

#endif
