/* read/names.h: what vendors' names mean. Several formats carry the same ones. */
#ifndef RS_READ_NAMES_H
#define RS_READ_NAMES_H

#include "read/reader.h"

/* Whether a kernel communicates, and if so its op as far as the name tells. It is defined in
 * vocabulary/comm_kernels.c. */
bool rs_kernel_is_comm(const char *name, const struct rs_read_options *options, enum rs_op *op);

/* The op in a name such as `_allgather_base`, `all_to_allv` or `AllReduce_Sum_f32`. */
enum rs_op rs_op_from_name(struct rs_bytes name);

/* An element's size, from PyTorch's or C++'s name for its type; else unknown. */
int64_t rs_dtype_bytes(struct rs_bytes name);

/* The two ends of a copy named like `Memcpy HtoD`, `MemcpyH2D` or `DEVICE_TO_HOST`, which ran on
 * `device`. An end that the name does not give is unknown. */
void rs_copy_ends(struct rs_bytes name, int32_t device, struct rs_copy *copy);

/* From a name like `Memcpy HtoD (Pageable -> Device)`. ROCm says only `Host`. */
enum rs_paging rs_copy_paging(struct rs_bytes name);

/* The step that a range such as `ProfilerStep#3` or `iteration 3` marks; else unknown. */
int64_t rs_range_step(struct rs_bytes name);

#endif
