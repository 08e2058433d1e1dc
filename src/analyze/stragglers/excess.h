/* analyze/stragglers/excess.h: by how much a member's or a stage's own time exceeds its peers', and
 * whether that is more than chance. */
#ifndef RS_ANALYZE_STRAGGLERS_EXCESS_H
#define RS_ANALYZE_STRAGGLERS_EXCESS_H

#include "analyze/stragglers/laps.h"

enum rs_pattern {
    RS_PATTERN_UNKNOWN, /* too few steps to say */
    RS_PATTERN_CONSTANT,
    RS_PATTERN_PERIODIC,
    RS_PATTERN_INTERMITTENT,
    RS_PATTERN_ONCE,
    RS_PATTERN_MOVING,
};

/* Sums over the laps in which it had peers. */
struct rs_excess {
    int64_t laps;
    double usual_ns, excess_ns;
    double span_excess_ns; /* the part that the peers did not spend waiting */
    double above_ns;       /* the excess of the laps that had one */
    uint32_t worst_lap;
    double worst_ns;

    double error_ns; /* of `excess_ns` by chance; infinite with too few rounds to tell */
    bool stands_out;
    enum rs_pattern pattern;
    int64_t rounds, slow_rounds, period; /* a round is a turn, or several if there are many */
    bool has_spikes;
};

struct rs_excesses {
    struct rs_excess *members, *stages; /* the latter by stage */
    size_t stage_count;
    bool rounds_are_steps;
};

/* Everything lives in `arena`; check it. */
struct rs_excesses rs_excesses_find(const struct rs_laps *laps, struct rs_arena *arena);

#endif
