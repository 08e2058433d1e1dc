/* analyze/gather.h: several analyses as one, so that one read feeds them all. */
#ifndef RS_ANALYZE_GATHER_H
#define RS_ANALYZE_GATHER_H

#include "analyze/analysis.h"

/* A `finish` that gives the whole results of the analyses used, as a bundle (model/bundle.h). */
enum rs_status rs_gather_finish(struct rs_finishing *finishing, struct rs_error *error);

#endif
