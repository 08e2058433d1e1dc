/* analyze/memory/words.h: the sentences that `memory` starts with. */
#ifndef RS_ANALYZE_MEMORY_WORDS_H
#define RS_ANALYZE_MEMORY_WORDS_H

#include "model/result.h"

/* From the result's tables `memory` and `refusals`. */
void rs_memory_add_headlines(struct rs_result *result, struct rs_arena *arena);

#endif
