/* analyze/launches/partials.h: what `launches` keeps of each rank, and who fills it. */
#ifndef RS_ANALYZE_LAUNCHES_PARTIALS_H
#define RS_ANALYZE_LAUNCHES_PARTIALS_H

#include "analyze/analysis.h"
#include "analyze/launches/gaps.h"
#include "job/outline.h"

enum rs_launches_partial {
    RS_LAUNCHES_DEVICES,
    RS_LAUNCHES_HOLDUPS,
    RS_LAUNCHES_GAPS,
    RS_LAUNCHES_SYNCS,
    RS_LAUNCHES_PAGEABLE,
    RS_LAUNCHES_STREAMS,
};

extern const struct rs_schema rs_launches_holdups, rs_launches_gaps, rs_launches_syncs,
    rs_launches_pageable;

/* One device of a rank, being mapped. */
struct rs_launching {
    const struct rs_rank *rank;
    struct rs_mapping *mapping;
    union rs_cell rank_key; /* null unless --per-rank is given */
    struct rs_threads *threads;
    rs_keys syncs; /* (end, the idle time that it costs, event) */

    int32_t device;
    const struct rs_key *work; /* (device, start, event) */
    size_t work_count;
    struct rs_device_gaps found;
};

/* holdups.c: adds the device's holdups and largest gaps. False if memory ran out, here and below.
 */
bool rs_holdups_map(struct rs_launching *launching);

/* syncs.c: lists the rank's waits, charges each device's gaps to them, and then adds them. */
bool rs_syncs_list(struct rs_launching *launching);
bool rs_syncs_charge(struct rs_launching *launching);
void rs_syncs_map(struct rs_launching *launching);

/* pageable.c */
bool rs_pageable_map(struct rs_launching *launching);

#endif
