/* model/step_totals.h: the facet for inputs that state where the time went. */
#ifndef RS_MODEL_STEP_TOTALS_H
#define RS_MODEL_STEP_TOTALS_H

#include "model/facet_layout.h"

/* Where one device's (or the host's) time went, in one step or in all. */
struct rs_step_total {
    int32_t device, step;
    int64_t span_ns, compute_ns, comm_ns, overlap_ns, exposed_comm_ns, memory_ns, idle_ns, stage_ns;
};

#define RS_STEP_TOTAL_FACETS(X) X(rs_step_total, step_totals, {0})

#endif
