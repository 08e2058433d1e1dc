/* record/hip/commands.c: see commands.h.
 *
 * hipPointerGetAttributes is not used: for ordinary memory it fails, and its layout has changed. */
#include "record/hip/commands.h"

struct kernel {
    struct rs_handle_entry entry;
    uint32_t name;
};

struct physical {
    struct rs_handle_entry entry;
    struct rs_memory memory;
};

static struct rs_handles kernels, physicals;

/* ---- Kernels ---- */

static uint32_t keep_name(const void *handle, const char *text)
{
    struct kernel *kernel = rs_handles_add(&kernels, handle, sizeof *kernel);
    uint32_t name = text ? rs_recorder_name(text) : 0;

    if (kernel)
        __atomic_store_n(&kernel->name, name, __ATOMIC_RELAXED);
    return name;
}

static uint32_t kept_name(const void *handle)
{
    const struct kernel *kernel = rs_handles_find(&kernels, handle);

    return kernel ? __atomic_load_n(&kernel->name, __ATOMIC_RELAXED) : 0;
}

void rs_hip_kernel_add(hipFunction_t kernel, const char *name)
{
    keep_name(kernel, name);
}

/* Both of the runtime's functions for a name take the handle first. */
static void describe_kernel(struct rs_hip_launch *launch, const struct rs_shim_function *function,
                            const char *ask, const void *handle, dim3 grid, dim3 block)
{
    uint32_t name = launch->pair ? kept_name(handle) : 0;
    const char *(*name_of)(const void *, hipStream_t) =
        launch->pair && !name ? rs_attached_find(ask) : NULL;

    if (name_of)
        name = keep_name(handle, name_of(handle, launch->stream));
    launch->measure = RS_REC_KERNEL_NS;
    launch->name = name ? name : function->counted.name_id;
    memcpy(launch->grid, (uint32_t[]){grid.x, grid.y, grid.z}, sizeof launch->grid);
    memcpy(launch->block, (uint32_t[]){block.x, block.y, block.z}, sizeof launch->block);
}

void rs_hip_describe_kernel(struct rs_hip_launch *launch, const struct rs_shim_function *function,
                            const void *stub, dim3 grid, dim3 block)
{
    describe_kernel(launch, function, "hipKernelNameRefByPtr", stub, grid, block);
}

void rs_hip_describe_module_kernel(struct rs_hip_launch *launch,
                                   const struct rs_shim_function *function, hipFunction_t kernel,
                                   dim3 grid, dim3 block)
{
    describe_kernel(launch, function, "hipKernelNameRef", kernel, grid, block);
}

static uint32_t blocks_of(uint32_t items, uint32_t block)
{
    return block ? items / block + (items % block != 0) : 0;
}

dim3 rs_hip_grid_of_items(dim3 items, dim3 block)
{
    return (dim3){blocks_of(items.x, block.x), blocks_of(items.y, block.y),
                  blocks_of(items.z, block.z)};
}

void rs_hip_describe_graph(struct rs_hip_launch *launch, const struct rs_shim_function *function)
{
    static bool noted;

    launch->measure = RS_REC_KERNEL_NS;
    launch->name = function->counted.name_id;
    if (!__atomic_exchange_n(&noted, true, __ATOMIC_RELAXED))
        rs_shim_note("a HIP graph counts as one kernel, and the bytes of its copies are missing");
}

/* ---- Memory ---- */

void rs_hip_memory_add(const void *start, size_t bytes, enum rs_memory_kind kind)
{
    int32_t place = kind == RS_MEMORY_HOST ? RS_REC_HOST : rs_hip_current_device();

    rs_allocation_add(start, bytes, (struct rs_memory){kind, place}, NULL);
}

void rs_hip_memory_add_on_stream(const void *start, size_t bytes, hipStream_t stream)
{
    rs_allocation_add(start, bytes, rs_hip_on_device(rs_hip_stream_device(stream)), NULL);
}

/* It is another process's, on a device that we cannot name. */
void rs_hip_memory_add_imported(const void *start)
{
    hipDeviceptr_t base = NULL;
    size_t bytes = 0;
    hipError_t before = rs_hip_hide_errors_begin();

    if (!RS_REAL(hipMemGetAddressRange)(&base, &bytes, (hipDeviceptr_t)start))
        rs_allocation_add(base, bytes, rs_hip_on_device(RS_REC_NONE), NULL);
    rs_hip_hide_errors_end(before);
}

/* These are the first fields of ROCm 6's hipMemAllocationProp. That of 5.2 starts with a 0. */
void rs_hip_physical_add(const void *handle, const void *properties)
{
    enum {
        ON_DEVICE = 1,
        ON_HOST = 2
    };
    struct physical *physical = rs_handles_add(&physicals, handle, sizeof *physical);
    struct {
        int32_t type, handle_type, location, device;
    } asked = {0};

    if (!physical)
        return;
    if (properties)
        memcpy(&asked, properties, sizeof asked);
    physical->memory = rs_hip_on_device(
        asked.type && asked.location == ON_DEVICE ? rs_hip_device(asked.device) : RS_REC_NONE);
    if (asked.type && asked.location == ON_HOST)
        physical->memory = (struct rs_memory){RS_MEMORY_HOST, RS_REC_HOST};
}

void rs_hip_memory_add_mapped(const void *start, size_t bytes, const void *handle)
{
    const struct physical *physical = rs_handles_find(&physicals, handle);

    rs_allocation_add(start, bytes, physical ? physical->memory : rs_hip_on_device(RS_REC_NONE),
                      NULL);
}

static struct rs_memory end_of_copy(const void *address, bool said_host, bool said_device)
{
    struct rs_memory memory = rs_allocation_at(address);

    if (memory.kind == RS_MEMORY_PLAIN && said_device)
        return rs_hip_on_device(RS_REC_NONE);
    if (memory.kind == RS_MEMORY_SHARED && said_host)
        memory.place = RS_REC_HOST;
    return memory;
}

struct rs_memory rs_hip_source(const void *address, hipMemcpyKind kind)
{
    return end_of_copy(address, kind == hipMemcpyHostToHost || kind == hipMemcpyHostToDevice,
                       kind == hipMemcpyDeviceToHost || kind == hipMemcpyDeviceToDevice);
}

struct rs_memory rs_hip_target(const void *address, hipMemcpyKind kind)
{
    return end_of_copy(address, kind == hipMemcpyHostToHost || kind == hipMemcpyDeviceToHost,
                       kind == hipMemcpyHostToDevice || kind == hipMemcpyDeviceToDevice);
}

/* ---- Transfers ---- */

void rs_hip_describe_copy(struct rs_hip_launch *launch, struct rs_shim_function *function,
                          struct rs_memory from, struct rs_memory to, uint64_t bytes)
{
    launch->measure = RS_REC_COPY_NS;
    launch->name = rs_copy_name(function, &from, to);
    launch->transfer = (struct rs_transfer){RS_REC_COPIED, from.place, to.place, bytes};
}

void rs_hip_describe_unsized_copy(struct rs_hip_launch *launch,
                                  const struct rs_shim_function *function)
{
    launch->measure = RS_REC_COPY_NS;
    launch->name = function->counted.name_id;
    if (!launch->is_captured)
        rs_recorder_lose(RS_REC_LOSS_TRAFFIC, 1);
}

void rs_hip_describe_copy_3d(struct rs_hip_launch *launch, struct rs_shim_function *function,
                             const hipMemcpy3DParms *copy)
{
    /* With an array the extent is in elements, whose size is the runtime's secret. */
    if (copy->srcArray || copy->dstArray)
        rs_hip_describe_unsized_copy(launch, function);
    else
        rs_hip_describe_copy(launch, function, rs_hip_source(copy->srcPtr.ptr, copy->kind),
                             rs_hip_target(copy->dstPtr.ptr, copy->kind),
                             copy->extent.width * copy->extent.height * copy->extent.depth);
}

void rs_hip_describe_fill(struct rs_hip_launch *launch, struct rs_shim_function *function,
                          const void *start, uint64_t bytes)
{
    struct rs_memory to = end_of_copy(start, false, true);

    launch->measure = RS_REC_FILL_NS;
    launch->name = rs_copy_name(function, NULL, to);
    launch->transfer = (struct rs_transfer){RS_REC_FILLED, RS_REC_NONE, to.place, bytes};
}

void rs_hip_describe_prefetch(struct rs_hip_launch *launch, struct rs_shim_function *function,
                              const void *start, uint64_t bytes, int device)
{
    launch->measure = RS_REC_COPY_NS;
    launch->name = rs_copy_name(function, NULL, rs_allocation_at(start));
    launch->transfer =
        (struct rs_transfer){RS_REC_MIGRATED, RS_REC_NONE,
                             device == hipCpuDeviceId ? RS_REC_HOST : rs_hip_device(device), bytes};
}
