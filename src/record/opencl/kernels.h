/* record/opencl/kernels.h: a kernel's arguments, which tell us where buffers go. */
#ifndef RS_RECORD_OPENCL_KERNELS_H
#define RS_RECORD_OPENCL_KERNELS_H

#include "record/opencl/memory.h"

/* `memory` is NULL for an argument that is no buffer. */
void rs_cl_kernel_set_argument(cl_kernel handle, cl_uint index, struct rs_cl_memory *memory);

#endif
