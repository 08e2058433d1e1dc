/* model/totals.h: totals by name, derived from events where the input states none. */
#ifndef RS_MODEL_TOTALS_H
#define RS_MODEL_TOTALS_H

#include "model/rank.h"

/* Adds totals for each name that has events in a domain but no stated total there. */
void rs_totals_derive(struct rs_rank *rank);

#endif
