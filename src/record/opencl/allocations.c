/* record/opencl/allocations.c: the calls that make buffers, images, shared memory and sub-devices.
 */
#include "record/opencl/memory.h"

/* RS_REC_NONE if the object's context has several. */
static int32_t only_device(cl_mem object)
{
    cl_context context;
    cl_device_id device;
    cl_uint count;

    if (rs_cl_next.clGetMemObjectInfo(object, CL_MEM_CONTEXT, sizeof context, &context, NULL) ||
        rs_cl_next.clGetContextInfo(context, CL_CONTEXT_NUM_DEVICES, sizeof count, &count, NULL) ||
        count != 1 ||
        rs_cl_next.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL))
        return RS_REC_NONE;
    return rs_cl_device_number(device);
}

static void add_object(const struct rs_call *call, cl_mem object, cl_mem_flags flags)
{
    bool on_host = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR);
    int32_t home = on_host ? RS_REC_HOST : RS_REC_NONE;
    size_t bytes;

    /* Many programs upload all their input this way, without a command. */
    if (flags & CL_MEM_COPY_HOST_PTR && call->thread &&
        !rs_cl_next.clGetMemObjectInfo(object, CL_MEM_SIZE, sizeof bytes, &bytes, NULL)) {
        if (!on_host)
            home = only_device(object);
        rs_traffic_add(&rs_cl_backend, call->function->name_id, NULL,
                       &(struct rs_transfer){RS_REC_COPIED, RS_REC_HOST, home, bytes});
    }
    rs_cl_memory_add_object(object, home);
}

RS_CL_WRAP_MAKER(cl_mem, clCreateBuffer,
                 (cl_context context, cl_mem_flags flags, size_t bytes, void *contents),
                 (context, flags, bytes, contents), add_object(&call, made, flags));

RS_CL_WRAP_MAKER(cl_mem, clCreateBufferWithProperties,
                 (cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
                  size_t bytes, void *contents),
                 (context, properties, flags, bytes, contents), add_object(&call, made, flags));

RS_CL_WRAP_MAKER(cl_mem, clCreateSubBuffer,
                 (cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void *part),
                 (parent, flags, type, part),
                 rs_cl_memory_add_object(made, rs_cl_memory_home(rs_cl_memory_of(parent))));

RS_CL_WRAP_MAKER(cl_mem, clCreateImage,
                 (cl_context context, cl_mem_flags flags, const cl_image_format *format,
                  const cl_image_desc *shape, void *contents),
                 (context, flags, format, shape, contents), add_object(&call, made, flags));

RS_CL_WRAP_MAKER(cl_mem, clCreateImageWithProperties,
                 (cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
                  const cl_image_format *format, const cl_image_desc *shape, void *contents),
                 (context, properties, flags, format, shape, contents),
                 add_object(&call, made, flags));

RS_CL_WRAP_MAKER(cl_mem, clCreateImage2D,
                 (cl_context context, cl_mem_flags flags, const cl_image_format *format,
                  size_t width, size_t height, size_t row_pitch, void *contents),
                 (context, flags, format, width, height, row_pitch, contents),
                 add_object(&call, made, flags));

RS_CL_WRAP_MAKER(cl_mem, clCreateImage3D,
                 (cl_context context, cl_mem_flags flags, const cl_image_format *format,
                  size_t width, size_t height, size_t depth, size_t row_pitch, size_t slice_pitch,
                  void *contents),
                 (context, flags, format, width, height, depth, row_pitch, slice_pitch, contents),
                 add_object(&call, made, flags));

static void *wrap_clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t bytes,
                             cl_uint alignment)
{
    RS_CL_BEGIN(clSVMAlloc);
    void *start = rs_cl_next.clSVMAlloc(context, flags, bytes, alignment);
    if (rs_cl_stop(&call, start ? CL_SUCCESS : CL_OUT_OF_RESOURCES))
        rs_cl_memory_add_range(start, bytes, RS_REC_NONE, false);
    rs_cl_leave(&call);
    return start;
}

/* Ranges are removed first: once one is free, another thread can be given its addresses. */
static void wrap_clSVMFree(cl_context context, void *start)
{
    rs_cl_memory_remove_range(start);
    RS_CL_BEGIN(clSVMFree);
    rs_cl_next.clSVMFree(context, start);
    rs_cl_stop(&call, CL_SUCCESS);
    rs_cl_leave(&call);
}

typedef void (*free_function)(cl_command_queue, cl_uint, void **, void *);

static cl_int enqueue_free(cl_command_queue queue, cl_uint count, void **starts,
                           free_function own_free, void *data, cl_uint wait_count,
                           const cl_event *wait_list, cl_event *event)
{
    /* The program's own function calls clSVMFree, or keeps the memory. */
    for (cl_uint i = 0; starts && !own_free && i < count; i++)
        rs_cl_memory_remove_range(starts[i]);
    return rs_cl_next.clEnqueueSVMFree(queue, count, starts, own_free, data, wait_count, wait_list,
                                       event);
}

RS_CL_WRAP_AS(clEnqueueSVMFree, enqueue_free,
              (cl_command_queue queue, cl_uint count, void **starts, free_function own_free,
               void *data, cl_uint wait_count, const cl_event *wait_list, cl_event *event),
              (queue, count, starts, own_free, data, wait_count, wait_list, event), RS_CL_NOTHING);

static cl_int wrap_clCreateSubDevices(cl_device_id parent, const cl_device_partition_property *how,
                                      cl_uint room, cl_device_id *parts, cl_uint *count_out)
{
    cl_uint own_count = 0, *count = parts && !count_out ? &own_count : count_out;

    RS_CL_BEGIN(clCreateSubDevices);
    cl_int status = rs_cl_next.clCreateSubDevices(parent, how, room, parts, count);
    if (rs_cl_stop(&call, status) && parts)
        rs_cl_devices_forget(parts, *count < room ? *count : room);
    rs_cl_leave(&call);
    return status;
}

void rs_cl_install_allocations(cl_icd_dispatch *table)
{
    RS_CL_INSTALL(table, clCreateBuffer);
    RS_CL_INSTALL(table, clCreateBufferWithProperties);
    RS_CL_INSTALL(table, clCreateSubBuffer);
    RS_CL_INSTALL(table, clCreateImage);
    RS_CL_INSTALL(table, clCreateImageWithProperties);
    RS_CL_INSTALL(table, clCreateImage2D);
    RS_CL_INSTALL(table, clCreateImage3D);
    RS_CL_INSTALL(table, clSVMAlloc);
    RS_CL_INSTALL(table, clSVMFree);
    RS_CL_INSTALL(table, clEnqueueSVMFree);
    RS_CL_INSTALL(table, clCreateSubDevices);
}
