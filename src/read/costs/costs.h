/* read/costs/costs.h: fills the facets of model/costs.h from names and shapes. */
#ifndef RS_READ_COSTS_COSTS_H
#define RS_READ_COSTS_COSTS_H

#include "model/rank.h"
#include "read/costs/operands.h"
#include "read/vocabulary/vocabulary.h"

/* Classes the part's kernels and operators, gives the operators that are understood their costs,
 * and the devices that are known their peaks. */
void rs_costs_recognise(struct rs_rank *part, const rs_vocabulary *own);

/* Adds a cost, with the type of `main`. It does nothing if that is NULL or a figure is unknown. */
void rs_costs_add(struct rs_rank *part, struct rs_cost *cost, const struct rs_operand *main);

/* By convention, for work that is no matrix work. */
static inline int rs_flops_an_element(enum rs_class class)
{
    return class == RS_CLASS_NORM || class == RS_CLASS_SOFTMAX ? 5 : class != RS_CLASS_COPY;
}

/* peaks.c: NULL for a device that is not in the table. */
const struct rs_peaks *rs_peaks_of(const char *device_name);

#endif
