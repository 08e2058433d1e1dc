/* A test double: a layer below the recorder's that gives PoCL what GPU runtimes have. Its device
 * clock has another origin and rate, and it offers Intel's unified memory by way of SVM. With
 * DOUBLE_REFUSES_PROFILING set, no queue can have profiling. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

static cl_icd_dispatch next, table;

static cl_int get_time(cl_event event, cl_profiling_info what, size_t room, void *value,
                       size_t *size)
{
    const char *offset_ns = getenv("DOUBLE_CLOCK_OFFSET_NS"), *drift = getenv("DOUBLE_CLOCK_PPM");
    cl_int status = next.clGetEventProfilingInfo(event, what, room, value, size);
    cl_ulong *time = value;

    if (status == CL_SUCCESS && time && offset_ns && drift)
        *time += (cl_ulong)(strtoll(offset_ns, NULL, 10) +
                            (long long)*time / 1000 * strtoll(drift, NULL, 10) / 1000);
    return status;
}

static cl_command_queue refuse(cl_int *status)
{
    if (status)
        *status = CL_INVALID_QUEUE_PROPERTIES;
    return NULL;
}

static cl_command_queue make_queue(cl_context context, cl_device_id device,
                                   cl_command_queue_properties flags, cl_int *status)
{
    return flags ? refuse(status) : next.clCreateCommandQueue(context, device, flags, status);
}

static cl_command_queue make_queue_from_list(cl_context context, cl_device_id device,
                                             const cl_queue_properties *list, cl_int *status)
{
    return list ? refuse(status)
                : next.clCreateCommandQueueWithProperties(context, device, list, status);
}

static void *allocate(cl_context context, cl_device_id device, const cl_ulong *properties,
                      size_t bytes, cl_uint alignment, cl_int *status)
{
    (void)device, (void)properties;
    if (status)
        *status = CL_SUCCESS;
    return next.clSVMAlloc(context, CL_MEM_READ_WRITE, bytes, alignment);
}

static cl_int release(cl_context context, void *start)
{
    next.clSVMFree(context, start);
    return CL_SUCCESS;
}

static void *find_extension(cl_platform_id platform, const char *name)
{
    if (strcmp(name, "clDeviceMemAllocINTEL") == 0)
        return (void *)allocate;
    if (strcmp(name, "clMemFreeINTEL") == 0)
        return (void *)release;
    if (strcmp(name, "clEnqueueMemcpyINTEL") == 0)
        return (void *)next.clEnqueueSVMMemcpy;
    if (strcmp(name, "clEnqueueMemFillINTEL") == 0)
        return (void *)next.clEnqueueSVMMemFill;
    return next.clGetExtensionFunctionAddressForPlatform(platform, name);
}

EXPORT cl_int clGetLayerInfo(cl_layer_info what, size_t room, void *value, size_t *size)
{
    (void)size;
    if (what != CL_LAYER_API_VERSION || !value || room < sizeof(cl_layer_api_version))
        return CL_INVALID_VALUE;
    *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
    return CL_SUCCESS;
}

EXPORT cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *below, cl_uint *entries_out,
                          const cl_icd_dispatch **table_out)
{
    *entries_out = entries < sizeof next / sizeof(void *) ? entries : sizeof next / sizeof(void *);
    memcpy(&next, below, *entries_out * sizeof(void *));
    table = next;
    table.clGetEventProfilingInfo = get_time;
    table.clGetExtensionFunctionAddressForPlatform = find_extension;
    if (getenv("DOUBLE_REFUSES_PROFILING")) {
        table.clCreateCommandQueue = make_queue;
        table.clCreateCommandQueueWithProperties = make_queue_from_list;
    }
    *table_out = &table;
    return CL_SUCCESS;
}

/* For Khronos' newer loaders. Older headers lack them. */
EXPORT cl_int init_with_properties(cl_uint entries, const cl_icd_dispatch *below,
                                   cl_uint *entries_out, const cl_icd_dispatch **table_out,
                                   const void *properties) __asm__("clInitLayerWithProperties");
EXPORT cl_int deinit(void) __asm__("clDeinitLayer");

cl_int init_with_properties(cl_uint entries, const cl_icd_dispatch *below, cl_uint *entries_out,
                            const cl_icd_dispatch **table_out, const void *properties)
{
    (void)properties;
    return clInitLayer(entries, below, entries_out, table_out);
}

cl_int deinit(void)
{
    return CL_SUCCESS;
}
