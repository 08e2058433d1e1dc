/* record/opencl/extensions.c: functions that programs get by address, and so call without the
 * loader: Intel's unified shared memory, which SYCL uses, and command buffers. */
#include "record/opencl/kernels.h"

#include <stdio.h>

/* Declared here, as older headers lack them. Opaque handles are `void *`. */
#define WAIT_LIST cl_uint, const cl_event *, cl_event *
static struct {
    rs_cl_queue_maker clCreateCommandQueueWithPropertiesKHR;
    void *(*clHostMemAllocINTEL)(cl_context, const cl_ulong *, size_t, cl_uint, cl_int *);
    void *(*clDeviceMemAllocINTEL)(cl_context, cl_device_id, const cl_ulong *, size_t, cl_uint,
                                   cl_int *);
    void *(*clSharedMemAllocINTEL)(cl_context, cl_device_id, const cl_ulong *, size_t, cl_uint,
                                   cl_int *);
    cl_int (*clMemFreeINTEL)(cl_context, void *);
    cl_int (*clMemBlockingFreeINTEL)(cl_context, void *);
    cl_int (*clGetMemAllocInfoINTEL)(cl_context, const void *, cl_uint, size_t, void *, size_t *);
    cl_int (*clSetKernelArgMemPointerINTEL)(cl_kernel, cl_uint, const void *);
    cl_int (*clEnqueueMemcpyINTEL)(cl_command_queue, cl_bool, void *, const void *, size_t,
                                   WAIT_LIST);
    cl_int (*clEnqueueMemFillINTEL)(cl_command_queue, void *, const void *, size_t, size_t,
                                    WAIT_LIST);
    cl_int (*clEnqueueMemsetINTEL)(cl_command_queue, void *, cl_int, size_t, WAIT_LIST);
    cl_int (*clEnqueueMigrateMemINTEL)(cl_command_queue, const void *, size_t,
                                       cl_mem_migration_flags, WAIT_LIST);
    cl_int (*clEnqueueCommandBufferKHR)(cl_uint, cl_command_queue *, void *, WAIT_LIST);
} real;

static cl_command_queue wrap_clCreateCommandQueueWithPropertiesKHR(cl_context context,
                                                                   cl_device_id device,
                                                                   const cl_queue_properties *asked,
                                                                   cl_int *status_out)
{
    static struct rs_function function = {"clCreateCommandQueueWithPropertiesKHR", &rs_cl_backend};

    return rs_cl_queue_create(&function, real.clCreateCommandQueueWithPropertiesKHR, context,
                              device, asked, status_out);
}

/* ---- Unified shared memory ---- */

RS_CL_WRAP_MAKER_AS(void *, clHostMemAllocINTEL, real.clHostMemAllocINTEL,
                    (cl_context context, const cl_ulong *properties, size_t bytes,
                     cl_uint alignment),
                    (context, properties, bytes, alignment), RS_CL_NOTHING);

RS_CL_WRAP_MAKER_AS(void *, clDeviceMemAllocINTEL, real.clDeviceMemAllocINTEL,
                    (cl_context context, cl_device_id device, const cl_ulong *properties,
                     size_t bytes, cl_uint alignment),
                    (context, device, properties, bytes, alignment),
                    rs_cl_memory_add_range(made, bytes, rs_cl_device_number(device), true));

RS_CL_WRAP_MAKER_AS(void *, clSharedMemAllocINTEL, real.clSharedMemAllocINTEL,
                    (cl_context context, cl_device_id device, const cl_ulong *properties,
                     size_t bytes, cl_uint alignment),
                    (context, device, properties, bytes, alignment),
                    rs_cl_memory_add_range(made, bytes, RS_REC_NONE, false));

/* Ranges are removed first: once one is free, another thread can be given its addresses. */
static cl_int free_now(cl_context context, void *start)
{
    rs_cl_memory_remove_range(start);
    return real.clMemFreeINTEL(context, start);
}

static cl_int free_when_idle(cl_context context, void *start)
{
    rs_cl_memory_remove_range(start);
    return real.clMemBlockingFreeINTEL(context, start);
}

RS_CL_WRAP_AS(clMemFreeINTEL, free_now, (cl_context context, void *start), (context, start),
              RS_CL_NOTHING);

RS_CL_WRAP_AS(clMemBlockingFreeINTEL, free_when_idle, (cl_context context, void *start),
              (context, start), RS_CL_NOTHING);

RS_CL_WRAP_AS(clGetMemAllocInfoINTEL, real.clGetMemAllocInfoINTEL,
              (cl_context context, const void *address, cl_uint what, size_t room, void *value,
               size_t *size),
              (context, address, what, room, value, size), RS_CL_NOTHING);

RS_CL_WRAP_AS(clSetKernelArgMemPointerINTEL, real.clSetKernelArgMemPointerINTEL,
              (cl_kernel kernel, cl_uint index, const void *address), (kernel, index, address),
              rs_cl_kernel_set_argument(kernel, index, rs_cl_memory_at(address)));

RS_CL_WRAP_COMMAND_AS(clEnqueueMemcpyINTEL, real.clEnqueueMemcpyINTEL,
                      (cl_bool blocking, void *to, const void *from, size_t bytes),
                      (blocking, to, from, bytes),
                      rs_cl_describe_copy(&launch, rs_cl_memory_at(from), rs_cl_memory_at(to),
                                          bytes, blocking));

RS_CL_WRAP_COMMAND_AS(clEnqueueMemFillINTEL, real.clEnqueueMemFillINTEL,
                      (void *to, const void *pattern, size_t pattern_bytes, size_t bytes),
                      (to, pattern, pattern_bytes, bytes),
                      rs_cl_describe_fill(&launch, rs_cl_memory_at(to), bytes));

RS_CL_WRAP_COMMAND_AS(clEnqueueMemsetINTEL, real.clEnqueueMemsetINTEL,
                      (void *to, cl_int value, size_t bytes), (to, value, bytes),
                      rs_cl_describe_fill(&launch, rs_cl_memory_at(to), bytes));

RS_CL_WRAP_COMMAND_AS(clEnqueueMigrateMemINTEL, real.clEnqueueMigrateMemINTEL,
                      (const void *address, size_t bytes, cl_mem_migration_flags flags),
                      (address, bytes, flags),
                      rs_cl_describe_migration(&launch, rs_cl_memory_at(address), bytes, flags));

/* ---- Command buffers ---- */

/* The calls that fill one are left alone: their parameters differ between revisions. */
static void note_command_buffer(void)
{
    rs_backend_note(&rs_cl_backend, "the kernels and copies inside OpenCL command buffers have no "
                                    "device time and no bytes");
}

RS_CL_WRAP_AS(clEnqueueCommandBufferKHR, real.clEnqueueCommandBufferKHR,
              (cl_uint queue_count, cl_command_queue *queues, void *buffer, cl_uint wait_count,
               const cl_event *wait_list, cl_event *event),
              (queue_count, queues, buffer, wait_count, wait_list, event), note_command_buffer());

/* ---- Handing out addresses ---- */

#define EXTENSION(name)                                 \
    {                                                   \
#name, (void **)&real.name, (void *)wrap_##name \
    }

static const struct extension {
    const char *name;
    void **real;
    void *wrapper;
} extensions[] = {
    EXTENSION(clCreateCommandQueueWithPropertiesKHR),
    EXTENSION(clHostMemAllocINTEL),
    EXTENSION(clDeviceMemAllocINTEL),
    EXTENSION(clSharedMemAllocINTEL),
    EXTENSION(clMemFreeINTEL),
    EXTENSION(clMemBlockingFreeINTEL),
    EXTENSION(clGetMemAllocInfoINTEL),
    EXTENSION(clSetKernelArgMemPointerINTEL),
    EXTENSION(clEnqueueMemcpyINTEL),
    EXTENSION(clEnqueueMemFillINTEL),
    EXTENSION(clEnqueueMemsetINTEL),
    EXTENSION(clEnqueueMigrateMemINTEL),
    EXTENSION(clEnqueueCommandBufferKHR),
};

/* A wrapper leads to one function: that of the first platform to offer it. */
static void *wrap_address(const char *name, void *address)
{
    char note[256];

    for (size_t i = 0; i < sizeof extensions / sizeof *extensions; i++) {
        void *first = NULL;

        if (strcmp(name, extensions[i].name) != 0)
            continue;
        if (__atomic_compare_exchange_n(extensions[i].real, &first, address, false,
                                        __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) ||
            first == address)
            return extensions[i].wrapper;
        snprintf(note, sizeof note, "%s was recorded for only one OpenCL platform", name);
        rs_backend_note(&rs_cl_backend, note);
    }
    return address;
}

/* Programs probe for extensions, so finding none is not an error. */
static void *end_lookup(struct rs_call *call, const char *name, void *address)
{
    rs_cl_stop(call, CL_SUCCESS);
    if (address && name)
        address = wrap_address(name, address);
    rs_cl_leave(call);
    return address;
}

static void *wrap_clGetExtensionFunctionAddress(const char *name)
{
    RS_CL_BEGIN(clGetExtensionFunctionAddress);
    return end_lookup(&call, name, rs_cl_next.clGetExtensionFunctionAddress(name));
}

static void *wrap_clGetExtensionFunctionAddressForPlatform(cl_platform_id platform,
                                                           const char *name)
{
    RS_CL_BEGIN(clGetExtensionFunctionAddressForPlatform);
    return end_lookup(&call, name,
                      rs_cl_next.clGetExtensionFunctionAddressForPlatform(platform, name));
}

void rs_cl_install_extensions(cl_icd_dispatch *table)
{
    RS_CL_INSTALL(table, clGetExtensionFunctionAddress);
    RS_CL_INSTALL(table, clGetExtensionFunctionAddressForPlatform);
}
