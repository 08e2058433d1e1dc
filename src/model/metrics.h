/* model/metrics.h: how a metric is derived from the sums of a kernel's counters. */
#ifndef RS_MODEL_METRICS_H
#define RS_MODEL_METRICS_H

#include <stdbool.h>

struct rs_formula_term {
    double weight;
    const char *counter;
};

enum rs_formula_divisor {
    RS_UNDIVIDED,
    RS_PER_LANE,
    RS_PER_COMPUTE_UNIT
};

/* One weighted sum, over another if there is one. */
struct rs_formula {
    const char *name, *unit;
    const char *architectures; /* the starts of their names, between spaces; NULL for any */
    struct rs_formula_term above[4], below[2];
    enum rs_formula_divisor divisor;
};

/* A metric that gives the KiB read from memory or written to it. */
struct rs_traffic_metric {
    const char *names[2]; /* the first is the formulas' own */
    bool is_fetch;
};

/* Both lists end in a row without a name. */
struct rs_metrics {
    const struct rs_formula *formulas;
    const struct rs_traffic_metric *traffic;
};

#endif
