/* analyze/matrix.h: who sent how much to whom. */
#ifndef RS_ANALYZE_MATRIX_H
#define RS_ANALYZE_MATRIX_H

#include "base/arena.h"
#include "model/facets.h"

/* "host", "gpu1" or "rank3"; NULL if it is unknown. */
const char *rs_endpoint_name(struct rs_endpoint endpoint, struct rs_arena *arena);

#endif
