/* analyze/pop.h: the factors of parallel efficiency, as the POP project defines them. */
#ifndef RS_ANALYZE_POP_H
#define RS_ANALYZE_POP_H

#include "model/analysis.h"

/* Its result has the table "pop", with one row unless the job has no time. */
extern const struct rs_analysis rs_analysis_pop;

#endif
