/* analyze/efficiency/efficiency.h: what the command shares with its analysis. */
#ifndef RS_ANALYZE_EFFICIENCY_EFFICIENCY_H
#define RS_ANALYZE_EFFICIENCY_EFFICIENCY_H

#include "base/settings.h"

extern const struct rs_option rs_efficiency_options[];

#endif
