/* record/opencl/kernels.c: the calls that make, set up and launch kernels. */
#include "record/opencl/kernels.h"

#include <stdlib.h>

/* OpenCL forbids setting a kernel's arguments while another thread uses it, so there is no lock. */
struct kernel {
    struct rs_handle_entry entry;
    uint32_t name; /* 0 until it is first launched */
    cl_uint argument_count;
    struct rs_cl_memory **arguments;
};

static struct rs_handles kernels;

static void add_kernel(cl_kernel handle)
{
    struct kernel *kernel = rs_handles_add(&kernels, handle, sizeof *kernel);

    if (!kernel)
        return;
    free(kernel->arguments);
    kernel->arguments = NULL;
    kernel->argument_count = kernel->name = 0;
}

void rs_cl_kernel_set_argument(cl_kernel handle, cl_uint index, struct rs_cl_memory *memory)
{
    struct kernel *kernel = rs_handles_find(&kernels, handle);

    if (!kernel)
        return;
    if (index >= kernel->argument_count) {
        struct rs_cl_memory **longer =
            memory ? reallocarray(kernel->arguments, (size_t)index + 1, sizeof *longer) : NULL;

        if (!longer)
            return;
        kernel->arguments = longer;
        while (kernel->argument_count <= index)
            longer[kernel->argument_count++] = NULL;
    }
    kernel->arguments[index] = memory;
}

static void add_clone(cl_kernel handle, cl_kernel original_handle)
{
    const struct kernel *original = rs_handles_find(&kernels, original_handle);

    add_kernel(handle);
    for (cl_uint i = 0; original && i < original->argument_count; i++)
        rs_cl_kernel_set_argument(handle, i, original->arguments[i]);
}

static struct rs_cl_memory *memory_in(const void *value, size_t bytes)
{
    const void *maybe_object;

    if (!value || bytes != sizeof maybe_object)
        return NULL;
    memcpy(&maybe_object, value, sizeof maybe_object);
    return rs_cl_memory_find(maybe_object);
}

RS_CL_WRAP_MAKER(cl_kernel, clCreateKernel, (cl_program program, const char *name), (program, name),
                 add_kernel(made));

RS_CL_WRAP_MAKER(cl_kernel, clCloneKernel, (cl_kernel original), (original),
                 add_clone(made, original));

static cl_int wrap_clCreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel *made,
                                            cl_uint *count_out)
{
    cl_uint own_count = 0, *count = made && !count_out ? &own_count : count_out;

    RS_CL_BEGIN(clCreateKernelsInProgram);
    cl_int status = rs_cl_next.clCreateKernelsInProgram(program, room, made, count);
    if (rs_cl_stop(&call, status) && made)
        for (cl_uint i = 0; i < *count && i < room; i++)
            add_kernel(made[i]);
    rs_cl_leave(&call);
    return status;
}

RS_CL_WRAP(clSetKernelArg, (cl_kernel kernel, cl_uint index, size_t bytes, const void *value),
           (kernel, index, bytes, value),
           rs_cl_kernel_set_argument(kernel, index, memory_in(value, bytes)));

RS_CL_WRAP(clSetKernelArgSVMPointer, (cl_kernel kernel, cl_uint index, const void *address),
           (kernel, index, address),
           rs_cl_kernel_set_argument(kernel, index, rs_cl_memory_at(address)));

/* ---- Launches ---- */

/* 0 if the runtime will not say. */
static uint32_t ask_name(cl_kernel handle)
{
    size_t bytes = 0;
    uint32_t name = 0;

    if (rs_cl_next.clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, 0, NULL, &bytes))
        return 0;
    char *text = calloc(1, bytes + 1);
    if (text && !rs_cl_next.clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, bytes, text, NULL))
        name = rs_recorder_name(text);
    free(text);
    return name;
}

static void describe_kernel(struct rs_cl_launch *launch, cl_kernel handle, cl_uint dimensions,
                            const size_t *global, const size_t *local)
{
    struct kernel *kernel = rs_handles_find(&kernels, handle);
    uint32_t name = kernel ? __atomic_load_n(&kernel->name, __ATOMIC_RELAXED) : 0;

    if (!name) {
        name = ask_name(handle);
        if (kernel)
            __atomic_store_n(&kernel->name, name, __ATOMIC_RELAXED);
    }
    if (name)
        launch->name = name;
    launch->measure = RS_REC_KERNEL_NS;
    for (cl_uint i = 0; kernel && i < kernel->argument_count; i++)
        rs_cl_memory_move(kernel->arguments[i], launch->device);
    for (cl_uint i = 0; global && i < 3; i++) {
        launch->geometry.global[i] = i < dimensions ? global[i] : 1;
        if (local)
            launch->geometry.local[i] = i < dimensions ? local[i] : 1;
    }
}

static void describe_native_kernel(struct rs_cl_launch *launch, cl_uint count,
                                   const cl_mem *objects)
{
    launch->measure = RS_REC_KERNEL_NS;
    for (cl_uint i = 0; i < count; i++)
        rs_cl_memory_move(rs_cl_memory_find(objects[i]), launch->device);
}

RS_CL_WRAP_COMMAND(clEnqueueNDRangeKernel,
                   (cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                    const size_t *global, const size_t *local),
                   (kernel, dimensions, offset, global, local),
                   describe_kernel(&launch, kernel, dimensions, global, local));

static const size_t one_item = 1;

RS_CL_WRAP_COMMAND(clEnqueueTask, (cl_kernel kernel), (kernel),
                   describe_kernel(&launch, kernel, 1, &one_item, &one_item));

RS_CL_WRAP_COMMAND(clEnqueueNativeKernel,
                   (void (*body)(void *), void *data, size_t bytes, cl_uint count,
                    const cl_mem *objects, const void **places),
                   (body, data, bytes, count, objects, places),
                   describe_native_kernel(&launch, count, objects));

void rs_cl_install_kernels(cl_icd_dispatch *table)
{
    RS_CL_INSTALL(table, clCreateKernel);
    RS_CL_INSTALL(table, clCloneKernel);
    RS_CL_INSTALL(table, clCreateKernelsInProgram);
    RS_CL_INSTALL(table, clSetKernelArg);
    RS_CL_INSTALL(table, clSetKernelArgSVMPointer);
    RS_CL_INSTALL(table, clEnqueueNDRangeKernel);
    RS_CL_INSTALL(table, clEnqueueTask);
    RS_CL_INSTALL(table, clEnqueueNativeKernel);
}
