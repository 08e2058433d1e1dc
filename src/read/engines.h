/* read/engines.h: the steps that inference engines mark. */
#ifndef RS_READ_ENGINES_H
#define RS_READ_ENGINES_H

#include "model/rank.h"

/* Makes a step of each of vLLM's or SGLang's marks, with its batch. Where the profiler's own steps
 * hold one mark each, they stay and take its batch. */
void rs_engines_find_steps(struct rs_rank *part);

#endif
