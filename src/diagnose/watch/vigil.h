/* diagnose/watch/vigil.h: what is remembered from look to look: the job's past, and the alarms. */
#ifndef RS_DIAGNOSE_WATCH_VIGIL_H
#define RS_DIAGNOSE_WATCH_VIGIL_H

#include "diagnose/watch/look.h"

/* A finding that may raise an alarm, or has. */
struct rs_concern {
    uint64_t key;
    int64_t from_ns;      /* the earliest time that it spoke for */
    int64_t sure_from_ns; /* when it began; if no look could tell, when it was first seen */
    int64_t seen_ns;      /* when it was last seen, on the job's clock */
    int64_t sighting;     /* the number of that look */
    int64_t looks;        /* in a row that saw it while the job advanced */
    bool is_raised;
};

/* A zeroed one has seen nothing. */
struct rs_vigil {
    rs_paces past;
    RS_VEC(struct rs_concern) concerns;
    int64_t looks;
};

/* What the watcher knows beside the look. */
struct rs_circumstances {
    bool has_advanced; /* since the look before */
    bool is_hung;      /* it lives, and has stood still for too long */
    int64_t quiet_ns;
    bool is_only_look;   /* no later look will see these steps again */
    const char *path;    /* as the user would type it */
    bool has_open_calls; /* the input shows where each rank is, and not only what has ended */
};

/* Adds the look to the past, and returns its findings with the columns `alarm`, and `new_alarm` for
 * one that this look raises. The caller destroys them. NULL if memory has run out. */
struct rs_table *rs_vigil_judge(struct rs_vigil *vigil, const struct rs_result *look,
                                const struct rs_circumstances *circumstances);

/* Leaves a zeroed one. */
void rs_vigil_free(struct rs_vigil *vigil);

#endif
