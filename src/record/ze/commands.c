/* record/ze/commands.c: see commands.h. */
#include "record/ze/commands.h"

#include <stdlib.h>

struct kernel {
    struct rs_handle_entry entry;
    uint32_t name;
    uint32_t simd_width;
    uint32_t group_size[3];
};

struct holder {
    struct rs_handle_entry entry;
    int32_t device;
};

struct image {
    struct rs_handle_entry entry;
    int32_t device;
    uint32_t texel_bytes; /* 0 if unknown */
    uint64_t texels;
};

static struct rs_handles kernels, holders, images;

/* ---- Kernels ---- */

void rs_ze_kernel_add(ze_kernel_handle_t handle, const char *name)
{
    struct kernel *kernel = rs_handles_add(&kernels, handle, sizeof *kernel);
    ze_kernel_properties_t properties = {ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES};

    if (!kernel)
        return;
    kernel->name = name ? rs_recorder_name(name) : 0;
    if (rs_recorder_settings.details && RS_REAL(zeKernelGetProperties)(handle, &properties))
        properties = (ze_kernel_properties_t){0};
    kernel->simd_width = properties.maxSubgroupSize;
    rs_ze_kernel_set_group_size(handle, properties.requiredGroupSizeX,
                                properties.requiredGroupSizeY, properties.requiredGroupSizeZ);
}

void rs_ze_kernel_set_group_size(ze_kernel_handle_t handle, uint32_t x, uint32_t y, uint32_t z)
{
    struct kernel *kernel = rs_handles_find(&kernels, handle);

    if (kernel)
        memcpy(kernel->group_size, (uint32_t[]){x, y, z}, sizeof kernel->group_size);
}

/* For a kernel that was made by other means, such as OpenCL. 0 if the driver will not say. */
static uint32_t ask_name(ze_kernel_handle_t handle)
{
    size_t bytes = 0;
    char *text = RS_REAL(zeKernelGetName)(handle, &bytes, NULL) ? NULL : calloc(1, bytes + 1);
    uint32_t name =
        text && !RS_REAL(zeKernelGetName)(handle, &bytes, text) ? rs_recorder_name(text) : 0;

    free(text);
    return name;
}

void rs_ze_kernel_destroying(ze_kernel_handle_t handle)
{
    struct kernel *kernel = rs_handles_find(&kernels, handle);

    if (kernel)
        kernel->name = 0;
}

void rs_ze_describe_kernel(struct rs_ze_append *append, const struct rs_shim_function *function,
                           ze_kernel_handle_t handle, const ze_group_count_t *groups,
                           const void *group_size)
{
    const struct kernel *kernel = rs_handles_find(&kernels, handle);
    struct rs_ze_command *command = &append->command;
    struct rs_ze_geometry *geometry = &command->geometry;

    if (kernel && kernel->name) {
        command->name = kernel->name;
        geometry->simd_width = kernel->simd_width;
        group_size = group_size ? group_size : kernel->group_size;
    } else if (handle) {
        command->name = ask_name(handle);
    }
    if (!command->name)
        command->name = function->counted.name_id;
    geometry->is_kernel = true;
    if (groups)
        memcpy(geometry->groups, groups, sizeof geometry->groups);
    if (group_size)
        memcpy(geometry->group_size, group_size, sizeof geometry->group_size);
}

/* ---- Memory ---- */

void rs_ze_memory_add(const void *start, size_t bytes, enum rs_memory_kind kind,
                      ze_device_handle_t device, const void *owner)
{
    int32_t place = device ? rs_ze_device_number(device) : RS_REC_HOST;

    rs_allocation_add(start, bytes, (struct rs_memory){kind, place}, owner);
}

/* It is another process's. The driver names only the device that it was opened for. */
void rs_ze_memory_add_imported(ze_context_handle_t context, const void *start)
{
    void *base = NULL;
    size_t bytes = 0;

    if (!RS_REAL(zeMemGetAddressRange)(context, start, &base, &bytes))
        rs_allocation_add(base, bytes, (struct rs_memory){RS_MEMORY_DEVICE, RS_REC_NONE}, context);
}

void rs_ze_holder_add(const void *handle, ze_device_handle_t device)
{
    struct holder *holder = rs_handles_add(&holders, handle, sizeof *holder);

    if (holder)
        holder->device = device ? rs_ze_device_number(device) : RS_REC_HOST;
}

void rs_ze_holder_add_range(const void *handle, const void *start, size_t bytes)
{
    const struct holder *holder = rs_handles_find(&holders, handle);
    int32_t place = holder ? holder->device : RS_REC_NONE;

    rs_allocation_add(
        start, bytes,
        (struct rs_memory){place == RS_REC_HOST ? RS_MEMORY_HOST : RS_MEMORY_DEVICE, place},
        handle);
}

static uint64_t at_least_one(uint64_t extent)
{
    return extent ? extent : 1;
}

void rs_ze_image_add(ze_image_handle_t handle, ze_device_handle_t device,
                     const ze_image_desc_t *description)
{
    /* By layout, from 8 to 4_4_4_4. Those after it are for video, and many are planar. */
    static const uint8_t texel_bytes[] = {1, 2, 4, 2, 4, 4, 8, 8, 16, 4, 4, 2, 2, 2};
    struct image *image = rs_handles_add(&images, handle, sizeof *image);
    ze_image_type_t type = description->type;
    size_t layout = description->format.layout;

    if (!image)
        return;
    image->device = rs_ze_device_number(device);
    image->texel_bytes = layout < sizeof texel_bytes ? texel_bytes[layout] : 0;
    image->texels = description->width;
    if (type == ZE_IMAGE_TYPE_2D || type == ZE_IMAGE_TYPE_2DARRAY || type == ZE_IMAGE_TYPE_3D)
        image->texels *= at_least_one(description->height);
    if (type == ZE_IMAGE_TYPE_3D)
        image->texels *= at_least_one(description->depth);
    if (type == ZE_IMAGE_TYPE_1DARRAY || type == ZE_IMAGE_TYPE_2DARRAY)
        image->texels *= at_least_one(description->arraylevels);
}

/* ---- Transfers ---- */

/* A region of two dimensions has no depth. */
uint64_t rs_ze_region_bytes(const ze_copy_region_t *region)
{
    return (uint64_t)region->width * region->height * at_least_one(region->depth);
}

void rs_ze_describe_copy(struct rs_ze_append *append, struct rs_shim_function *function,
                         struct rs_memory from, struct rs_memory to, uint64_t bytes)
{
    append->command.name = rs_copy_name(function, &from, to);
    append->command.transfer = (struct rs_transfer){RS_REC_COPIED, from.place, to.place, bytes};
}

void rs_ze_describe_fill(struct rs_ze_append *append, struct rs_shim_function *function,
                         const void *start, uint64_t bytes)
{
    struct rs_memory to = rs_allocation_at(start);

    append->command.name = rs_copy_name(function, NULL, to);
    append->command.transfer = (struct rs_transfer){RS_REC_FILLED, RS_REC_NONE, to.place, bytes};
}

void rs_ze_describe_prefetch(struct rs_ze_append *append, struct rs_shim_function *function,
                             const void *start, uint64_t bytes)
{
    append->command.name = rs_copy_name(function, NULL, rs_allocation_at(start));
    append->command.transfer =
        (struct rs_transfer){RS_REC_MIGRATED, RS_REC_NONE, append->device, bytes};
}

static struct rs_memory end_of_copy(ze_image_handle_t handle, const void *address)
{
    const struct image *image = rs_handles_find(&images, handle);

    if (!handle)
        return rs_allocation_at(address);
    return (struct rs_memory){RS_MEMORY_DEVICE, image ? image->device : RS_REC_NONE};
}

void rs_ze_describe_image_copy(struct rs_ze_append *append, struct rs_shim_function *function,
                               ze_image_handle_t from, ze_image_handle_t to, const void *address,
                               const ze_image_region_t *region)
{
    const struct image *image = rs_handles_find(&images, from ? from : to);
    uint64_t texels = image ? image->texels : 0, texel_bytes = image ? image->texel_bytes : 0;

    if (region)
        texels = region->width * at_least_one(region->height) * at_least_one(region->depth);
    rs_ze_describe_copy(append, function, end_of_copy(from, address), end_of_copy(to, address),
                        texels * texel_bytes);
    if (!texel_bytes) {
        append->command.transfer.direction = 0;
        rs_recorder_lose(RS_REC_LOSS_TRAFFIC, 1);
    }
}
