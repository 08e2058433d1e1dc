/* graph/replay.h: how long the job would take after some changes. */
#ifndef RS_GRAPH_REPLAY_H
#define RS_GRAPH_REPLAY_H

#include "graph/program.h"

/* Multiplies a portion's length. A factor below 0 takes that share of the recorded length off, so
 * that two changes can each remove their own part of one stall. */
struct rs_adjustment {
    uint32_t portion;
    float factor;
};

/* A zeroed change changes nothing. */
struct rs_change {
    unsigned uses; /* all portions of these get `factor` */
    double factor;
    unsigned cuts; /* a bit for each enum rs_edge that is left out */
    RS_VEC(struct rs_adjustment) adjustments;
};

/* Adjusts those portions of a stretch that have one of `uses`. */
void rs_change_stretch(struct rs_change *change, const struct rs_graph *graph, size_t stretch,
                       unsigned uses, double factor);

/* The job after some changes. */
struct rs_scenario {
    const struct rs_graph *graph;
    float *factors; /* by portion */
    double by_use[RS_USES];
    unsigned cuts;
};

/* The job as recorded. Without `factors` if memory has run out. */
struct rs_scenario rs_scenario_make(const struct rs_graph *graph, struct rs_arena *arena);
void rs_scenario_reset(struct rs_scenario *scenario);
void rs_scenario_copy(struct rs_scenario *to, const struct rs_scenario *from);
void rs_scenario_apply(struct rs_scenario *scenario, const struct rs_change *change);

static inline double rs_scenario_portion_ns(const struct rs_scenario *scenario, size_t portion)
{
    const struct rs_portion *recorded = &scenario->graph->portions[portion];

    return (double)recorded->ns * scenario->factors[portion] * scenario->by_use[recorded->use];
}

/* The time of some uses in a stretch. */
double rs_scenario_stretch_ns(const struct rs_scenario *scenario, size_t stretch, unsigned uses);

struct rs_replayer {
    const struct rs_graph *graph;
    struct rs_program program;
    double *lengths_ns, *slots;
    struct rs_scenario trial;
};

/* Notes a lack of memory in the arena. Free the replayer either way. */
struct rs_replayer rs_replayer_make(const struct rs_graph *graph, struct rs_arena *arena);
void rs_replayer_free(struct rs_replayer *replayer);

/* The job's time. `from` may be NULL for the job as recorded, and `change` for none. */
double rs_replay(struct rs_replayer *replayer, const struct rs_scenario *from,
                 const struct rs_change *change);

/* The same, and when each node ends, counted from the beginning of its span. NaN for a node on
 * which the job's time does not depend. */
double rs_replay_nodes(struct rs_replayer *replayer, const struct rs_scenario *scenario,
                       double *ends_ns);

enum {
    RS_REPLAYS_AT_ONCE = 64
};

/* One or more replays in one pass, on the job's threads. In replay i, the members with bit i in
 * their mask are as recorded, and the others as in the scenario. False if memory ran out. */
bool rs_replay_mixed(struct rs_replayer *replayer, const struct rs_scenario *scenario,
                     const uint64_t *masks, size_t count, double *times_ns);

#endif
