/* record/opencl/memory.h: where a buffer's contents are, and what commands do with them.
 *
 * A buffer belongs to a context, not to a device, and OpenCL does not say where it is. We take it
 * to be where the latest command that could write it was enqueued. */
#ifndef RS_RECORD_OPENCL_MEMORY_H
#define RS_RECORD_OPENCL_MEMORY_H

#include "record/opencl/commands.h"

/* A buffer, an image or an allocation of shared memory. Every function takes NULL for ordinary
 * host memory. */
struct rs_cl_memory;

/* `home` is a device, RS_REC_HOST or RS_REC_NONE. */
void rs_cl_memory_add_object(cl_mem object, int32_t home);

/* A `fixed` allocation never leaves its home. */
void rs_cl_memory_add_range(const void *start, size_t bytes, int32_t home, bool fixed);
void rs_cl_memory_remove_range(const void *start);

/* For a handle that the runtime has accepted. */
struct rs_cl_memory *rs_cl_memory_of(cl_mem object);

/* For a value that may or may not be a handle. */
struct rs_cl_memory *rs_cl_memory_find(const void *maybe_object);

/* The allocation that holds `address`. */
struct rs_cl_memory *rs_cl_memory_at(const void *address);

int32_t rs_cl_memory_home(const struct rs_cl_memory *memory);
void rs_cl_memory_move(struct rs_cl_memory *memory, int32_t home);

/* ---- Describing commands ---- */

void rs_cl_describe_read(struct rs_cl_launch *launch, uint64_t bytes, cl_bool blocking);
void rs_cl_describe_copy(struct rs_cl_launch *launch, const struct rs_cl_memory *from,
                         struct rs_cl_memory *to, uint64_t bytes, cl_bool blocking);
void rs_cl_describe_fill(struct rs_cl_launch *launch, struct rs_cl_memory *to, uint64_t bytes);
void rs_cl_describe_map(struct rs_cl_launch *launch, struct rs_cl_memory *memory,
                        const void *address, uint64_t bytes, cl_map_flags flags, cl_bool blocking);
void rs_cl_describe_unmap(struct rs_cl_launch *launch, struct rs_cl_memory *memory,
                          const void *address);

/* For an allocation, `bytes` may be 0, which means all of it. */
void rs_cl_describe_migration(struct rs_cl_launch *launch, struct rs_cl_memory *memory,
                              uint64_t bytes, cl_mem_migration_flags flags);

#endif
