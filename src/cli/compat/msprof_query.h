/* cli/compat/msprof_query.h: msprof's table of communication by rank, as an analysis. */
#ifndef RS_CLI_COMPAT_MSPROF_QUERY_H
#define RS_CLI_COMPAT_MSPROF_QUERY_H

#include "analyze/analysis.h"

/* Takes the settings model-id and iteration-id. Its table has rank, computation_us,
 * communication_us and stage_us, in the order of the ranks. */
extern const struct rs_analysis rs_msprof_query;

#endif
