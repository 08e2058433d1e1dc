/* analyze/memory/memory.h: what the command shares with its analysis. */
#ifndef RS_ANALYZE_MEMORY_MEMORY_H
#define RS_ANALYZE_MEMORY_MEMORY_H

#include "base/settings.h"

extern const struct rs_option rs_memory_options[];

#endif
