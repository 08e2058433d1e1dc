/* read/causes.h: recognises, by name, the matrix products. */
#ifndef RS_READ_CAUSES_H
#define RS_READ_CAUSES_H

#include "model/rank.h"

/* Adds the products among the part's operators. */
void rs_causes_recognise(struct rs_rank *part);

/* The operations in a product of the matrices that are inputs `first` and `first + 1` of a JSON
 * list of shapes. Without an `output` shape the inputs must not be transposed. Unknown if the
 * shapes make no product. */
int64_t rs_product_flops(struct rs_bytes shapes, size_t first, const struct rs_bytes *output);

#endif
