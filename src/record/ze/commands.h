/* record/ze/commands.h: describes kernels and transfers, from the objects that they name. */
#ifndef RS_RECORD_ZE_COMMANDS_H
#define RS_RECORD_ZE_COMMANDS_H

#include "record/shim/allocations.h"
#include "record/ze/lists.h"

/* ---- Kernels ---- */

void rs_ze_kernel_add(ze_kernel_handle_t handle, const char *name);
void rs_ze_kernel_set_group_size(ze_kernel_handle_t handle, uint32_t x, uint32_t y, uint32_t z);
void rs_ze_kernel_destroying(ze_kernel_handle_t handle);

/* `kernel` is NULL if there are several, `groups` if the device reads them, and `group_size`, which
 * is three uint32_t, if it is the kernel's own. */
void rs_ze_describe_kernel(struct rs_ze_append *append, const struct rs_shim_function *function,
                           ze_kernel_handle_t kernel, const ze_group_count_t *groups,
                           const void *group_size);

/* ---- Memory ---- */

/* `device` may be NULL. */
void rs_ze_memory_add(const void *start, size_t bytes, enum rs_memory_kind kind,
                      ze_device_handle_t device, const void *owner);
void rs_ze_memory_add_imported(ze_context_handle_t context, const void *start);

/* Modules and physical memory: their addresses come later, without the device. */
void rs_ze_holder_add(const void *handle, ze_device_handle_t device);
void rs_ze_holder_add_range(const void *handle, const void *start, size_t bytes);

void rs_ze_image_add(ze_image_handle_t handle, ze_device_handle_t device,
                     const ze_image_desc_t *description);

/* ---- Transfers ---- */

uint64_t rs_ze_region_bytes(const ze_copy_region_t *region);

void rs_ze_describe_copy(struct rs_ze_append *append, struct rs_shim_function *function,
                         struct rs_memory from, struct rs_memory to, uint64_t bytes);
void rs_ze_describe_fill(struct rs_ze_append *append, struct rs_shim_function *function,
                         const void *start, uint64_t bytes);
void rs_ze_describe_prefetch(struct rs_ze_append *append, struct rs_shim_function *function,
                             const void *start, uint64_t bytes);

/* Each end is an image, or if that is NULL, `address`. A NULL `region` is the whole image. */
void rs_ze_describe_image_copy(struct rs_ze_append *append, struct rs_shim_function *function,
                               ze_image_handle_t from, ze_image_handle_t to, const void *address,
                               const ze_image_region_t *region);

#endif
