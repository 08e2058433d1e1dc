/* model/counters.h: the facet of hardware counters. */
#ifndef RS_MODEL_COUNTERS_H
#define RS_MODEL_COUNTERS_H

#include "model/facet_layout.h"

/* One hardware counter of one dispatch. */
struct rs_counter {
    uint32_t kernel, name;
    int32_t device;
    int64_t dispatch;
    int64_t exact; /* unknown if the value is no integer */
    double value;
};

#define RS_COUNTER_FACETS(X) \
    X(rs_counter, counters, RS_STRING_FIELD(rs_counter, kernel), RS_STRING_FIELD(rs_counter, name))

#endif
