/* model/totals.h: totals by name, derived from events where the input states none. */
#ifndef RS_MODEL_TOTALS_H
#define RS_MODEL_TOTALS_H

#include "model/rank.h"

/* Adds totals for each domain in which the part has events but no totals. */
void rs_totals_derive(struct rs_rank *rank);

#endif
