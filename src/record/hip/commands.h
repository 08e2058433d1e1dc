/* record/hip/commands.h: describes kernels and transfers, from the arguments that start them. */
#ifndef RS_RECORD_HIP_COMMANDS_H
#define RS_RECORD_HIP_COMMANDS_H

#include "record/hip/streams.h"
#include "record/shim/allocations.h"

/* ---- Kernels ---- */

/* The handle may be that of a kernel of an unloaded module. */
void rs_hip_kernel_add(hipFunction_t kernel, const char *name);

/* By the address of its stub on the host, and by a module's handle. `grid` is in blocks. */
void rs_hip_describe_kernel(struct rs_hip_launch *launch, const struct rs_shim_function *function,
                            const void *stub, dim3 grid, dim3 block);
void rs_hip_describe_module_kernel(struct rs_hip_launch *launch,
                                   const struct rs_shim_function *function, hipFunction_t kernel,
                                   dim3 grid, dim3 block);
dim3 rs_hip_grid_of_items(dim3 items, dim3 block);

void rs_hip_describe_graph(struct rs_hip_launch *launch, const struct rs_shim_function *function);

/* ---- Transfers ---- */

/* On the current device, unless it is host memory. */
void rs_hip_memory_add(const void *start, size_t bytes, enum rs_memory_kind kind);
void rs_hip_memory_add_on_stream(const void *start, size_t bytes, hipStream_t stream);
void rs_hip_memory_add_imported(const void *start);

/* Physical memory gets its addresses later. `properties` is NULL for another process's. */
void rs_hip_physical_add(const void *handle, const void *properties);
void rs_hip_memory_add_mapped(const void *start, size_t bytes, const void *handle);

/* The two ends of a copy, where the allocations seen say more than `kind` does. */
struct rs_memory rs_hip_source(const void *address, hipMemcpyKind kind);
struct rs_memory rs_hip_target(const void *address, hipMemcpyKind kind);

static inline struct rs_memory rs_hip_on_device(int32_t device)
{
    return (struct rs_memory){RS_MEMORY_DEVICE, device};
}

void rs_hip_describe_copy(struct rs_hip_launch *launch, struct rs_shim_function *function,
                          struct rs_memory from, struct rs_memory to, uint64_t bytes);
void rs_hip_describe_copy_3d(struct rs_hip_launch *launch, struct rs_shim_function *function,
                             const hipMemcpy3DParms *copy);

/* For the driver's kinds of copy, whose descriptions differ between versions. */
void rs_hip_describe_unsized_copy(struct rs_hip_launch *launch,
                                  const struct rs_shim_function *function);

void rs_hip_describe_fill(struct rs_hip_launch *launch, struct rs_shim_function *function,
                          const void *start, uint64_t bytes);
void rs_hip_describe_prefetch(struct rs_hip_launch *launch, struct rs_shim_function *function,
                              const void *start, uint64_t bytes, int device);

#endif
