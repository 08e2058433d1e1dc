/* analyze/replays.h: finds, for each kernel that a graph ran, the launch that was captured. */
#ifndef RS_ANALYZE_REPLAYS_H
#define RS_ANALYZE_REPLAYS_H

#include "analyze/callers.h"

struct rs_replayed {
    uint32_t launch_plus_one; /* an event's index; 0 if the kernel came from no known graph */
    bool is_in_capture;       /* as opposed to the rank's own trace */
    bool has_shapes;
};

/* Fills `replayed` and `has_unknown_graphs`. False if memory ran out. */
bool rs_replays_match(struct rs_callers *callers);

#endif
