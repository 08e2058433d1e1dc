/* read/vocabulary/formulas.h: the metrics that vendors derive from their counters. */
#ifndef RS_READ_VOCABULARY_FORMULAS_H
#define RS_READ_VOCABULARY_FORMULAS_H

#include "model/metrics.h"

extern const struct rs_metrics rs_vendor_metrics;

#endif
