/* read/vocabulary/classes.h: what a kernel does, as far as its name tells. */
#ifndef RS_READ_VOCABULARY_CLASSES_H
#define RS_READ_VOCABULARY_CLASSES_H

#include "model/costs.h"
#include "read/vocabulary/vocabulary.h"

/* It also serves for libraries' own operators and for Ascend's types, which use the same words. */
enum rs_class rs_kernel_class(const rs_vocabulary *own, struct rs_bytes name);

/* Whether a kernel that multiplies FP32 matrices does so on tensor cores. */
bool rs_kernel_uses_tf32(struct rs_bytes name);

#endif
