/* Scenarios that move known numbers of bytes. */
#include "scenarios.h"

#include <CL/cl_ext.h>

static int host[4096];
static const int seven = 7;

void two_devices(void)
{
    cl_mem a = make_buffer(4096), b = make_buffer(4096), c = make_buffer(4096);

    OK(clEnqueueWriteBuffer(queues[0], a, CL_FALSE, 0, 4096, host, NO_EVENTS));
    OK(clEnqueueFillBuffer(queues[0], b, &seven, sizeof seven, 0, 4096, NO_EVENTS));
    launch(queues[0], make_kernel("add_one", a), 1024, NULL, NULL);
    OK(clFinish(queues[0]));

    /* The second migration finds the buffer already there. */
    OK(clEnqueueMigrateMemObjects(queues[1], 1, &a, 0, NO_EVENTS));
    OK(clEnqueueMigrateMemObjects(queues[1], 1, &a, 0, NO_EVENTS));
    OK(clEnqueueCopyBuffer(queues[1], a, c, 0, 0, 2048, NO_EVENTS));
    OK(clEnqueueCopyBuffer(queues[1], b, c, 0, 2048, 1024, NO_EVENTS));
    /* A kernel takes its buffer along, so the copy after it goes from the second device. */
    launch(queues[1], make_kernel("twice", b), 1024, NULL, NULL);
    OK(clFinish(queues[1]));
    OK(clEnqueueCopyBuffer(queues[0], b, c, 0, 3072, 512, NO_EVENTS));
    OK(clFinish(queues[0]));
    OK(clEnqueueReadBuffer(queues[1], c, CL_TRUE, 0, 3584, host, NO_EVENTS));
    EXPECT(host[0] == 1 && host[512] == 7 && host[768] == 14);
}

static void map_three_ways(cl_command_queue queue, cl_mem buffer)
{
    const cl_map_flags flags[] = {CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION};
    const size_t bytes[] = {1, 20, 300};

    for (int i = 0; i < 3; i++) {
        cl_int status = 1;
        void *address =
            clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags[i], 0, bytes[i], NO_EVENTS, &status);

        OK(status);
        OK(clEnqueueUnmapMemObject(queue, buffer, address, NO_EVENTS));
    }
}

/* A region is 8 x 4: 32 bytes of a buffer, or 128 of an image. */
void shapes(void)
{
    const size_t origin[3] = {0}, region[3] = {8, 4, 1};
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 16, 16};
    const cl_uint colour[4] = {1, 2, 3, 4};
    cl_command_queue queue = queues[1];
    cl_mem a = make_buffer(4096), b = make_buffer(4096);
    cl_mem picture = clCreateImage(context, 0, &format, &shape, NULL, NULL);
    cl_mem other = clCreateImage(context, 0, &format, &shape, NULL, NULL);
    size_t pitch;

    OK(clEnqueueWriteBufferRect(queue, a, 0, origin, origin, region, 64, 0, 0, 0, host, NO_EVENTS));
    OK(clEnqueueCopyBufferRect(queue, a, b, origin, origin, region, 64, 0, 16, 0, NO_EVENTS));
    OK(clEnqueueReadBufferRect(queue, b, 1, origin, origin, region, 16, 0, 0, 0, host, NO_EVENTS));
    OK(clEnqueueWriteImage(queue, picture, CL_TRUE, origin, region, 0, 0, host, NO_EVENTS));
    OK(clEnqueueFillImage(queue, picture, colour, origin, region, NO_EVENTS));
    OK(clEnqueueCopyImage(queue, picture, other, origin, origin, region, NO_EVENTS));
    OK(clEnqueueCopyImageToBuffer(queue, other, a, origin, region, 0, NO_EVENTS));
    OK(clEnqueueCopyBufferToImage(queue, a, picture, 0, origin, region, NO_EVENTS));
    OK(clEnqueueReadImage(queue, picture, CL_TRUE, origin, region, 0, 0, host, NO_EVENTS));
    EXPECT(((unsigned char *)host)[127] == 4);
    void *pixels = clEnqueueMapImage(queue, picture, CL_TRUE, CL_MAP_READ, origin, region, &pitch,
                                     NULL, NO_EVENTS, NULL);
    OK(clEnqueueUnmapMemObject(queue, picture, pixels, NO_EVENTS));
    map_three_ways(queue, a);
    OK(clEnqueueMigrateMemObjects(queue, 1, &a, CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS));
    OK(clFinish(queue));

    /* Only a context of one device says where an initial copy goes. */
    cl_context single = clCreateContext(NULL, 1, &devices[1], NULL, NULL, NULL);
    EXPECT(clCreateBuffer(single, CL_MEM_COPY_HOST_PTR, 1000, host, NULL) != NULL);
    EXPECT(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 2000, host, NULL) != NULL);
}

void shared_memory(void)
{
    int *a = clSVMAlloc(context, CL_MEM_READ_WRITE, 4096, 0);
    int *b = clSVMAlloc(context, CL_MEM_READ_WRITE, 4096, 0);
    cl_kernel kernel = make_kernel("add_one", NULL);

    EXPECT(a && b);
    OK(clEnqueueSVMMemcpy(queues[0], CL_TRUE, a, host, 4096, NO_EVENTS));
    OK(clSetKernelArgSVMPointer(kernel, 0, a));
    launch(queues[1], kernel, 1024, NULL, NULL);
    OK(clFinish(queues[1]));
    OK(clEnqueueSVMMemFill(queues[0], b, &seven, sizeof seven, 4096, NO_EVENTS));
    OK(clEnqueueSVMMemcpy(queues[0], CL_FALSE, b + 1, a + 1000, 40, NO_EVENTS));
    OK(clEnqueueSVMMemcpy(queues[0], CL_TRUE, host, b, 8, NO_EVENTS));
    EXPECT(host[0] == 7 && host[1] == 1);
    OK(clEnqueueSVMMap(queues[0], CL_TRUE, CL_MAP_WRITE, b + 4, 100, NO_EVENTS));
    OK(clEnqueueSVMUnmap(queues[0], b + 4, NO_EVENTS));
    OK(clEnqueueSVMMigrateMem(queues[0], 1, (const void *[]){a}, NULL, 0, NO_EVENTS));
    OK(clFinish(queues[0]));
    clSVMFree(context, a);
    clSVMFree(context, b);
}

#define FIND(name) name##_fn name = (name##_fn)find_extension(#name)

static void *find_extension(const char *name)
{
    void *address = clGetExtensionFunctionAddressForPlatform(platform, name);

    EXPECT(address != NULL);
    return address;
}

/* Needs the vendor double. Device memory stays on its device, whichever queue copies to it. */
void unified_memory(void)
{
    FIND(clDeviceMemAllocINTEL);
    FIND(clEnqueueMemcpyINTEL);
    FIND(clEnqueueMemFillINTEL);
    FIND(clMemFreeINTEL);
    int *a = clDeviceMemAllocINTEL(context, devices[0], NULL, 4096, 0, NULL);
    int *b = clDeviceMemAllocINTEL(context, devices[1], NULL, 4096, 0, NULL);

    OK(clEnqueueMemFillINTEL(queues[0], a, &seven, sizeof seven, 4096, NO_EVENTS));
    OK(clEnqueueMemcpyINTEL(queues[0], CL_FALSE, a, host, 4, NO_EVENTS));
    OK(clEnqueueMemcpyINTEL(queues[0], CL_FALSE, b, a, 400, NO_EVENTS));
    OK(clEnqueueMemcpyINTEL(queues[0], CL_TRUE, host + 8, b, 40, NO_EVENTS));
    EXPECT(host[8] == 0 && host[9] == 7);
    OK(clMemFreeINTEL(context, a));
    OK(clMemFreeINTEL(context, b));
}
