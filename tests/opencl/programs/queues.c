/* Scenarios about queues, events and device time. */
#include "scenarios.h"

#include <CL/cl_ext.h>
#include <inttypes.h>

/* Prints each kernel's duration as the runtime gives it. */
void own_timing(void)
{
    cl_command_queue queue =
        clCreateCommandQueue(context, devices[1], CL_QUEUE_PROFILING_ENABLE, NULL);
    cl_kernel kernel = make_kernel("add_one", make_buffer(1 << 20));

    for (int i = 0; i < 100; i++) {
        cl_ulong start, end;
        cl_event event;

        launch(queue, kernel, 1 << 18, NULL, &event);
        OK(clWaitForEvents(1, &event));
        OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
        OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        OK(clReleaseEvent(event));
        printf("%" PRIu64 "\n", end - start);
    }
}

static cl_int ask_time(cl_event event)
{
    cl_ulong time;

    return clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL);
}

static void ask_queue(cl_command_queue queue, cl_mem buffer)
{
    cl_command_queue_properties flags = 99;
    cl_queue_properties list[8];
    size_t bytes = 0;
    cl_event event;

    OK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
    OK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &bytes));
    OK(clEnqueueFillBuffer(queue, buffer, "", 1, 0, 1, 0, NULL, &event));
    OK(clFinish(queue));
    printf("flags %" PRIu64 ", time %d", flags, ask_time(event));
    OK(clReleaseCommandQueue(queue));
    printf(" and %d, list", ask_time(event));
    for (size_t i = 0; i < bytes / sizeof *list; i++)
        printf(" %" PRIu64, list[i]);
    putchar('\n');
    OK(clReleaseEvent(event));
}

/* Prints what each kind of queue says of itself. */
void ask_queues(void)
{
    const cl_queue_properties lists[][3] = {
        {0},
        {CL_QUEUE_PROPERTIES, 0},
        {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE},
        {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE},
    };
    cl_mem buffer = make_buffer(16);

    ask_queue(queues[0], buffer);
    ask_queue(queues[1], buffer);
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        ask_queue(clCreateCommandQueueWithProperties(context, devices[0], lists[i], NULL), buffer);
}

/* Whatever waited for the first kernel would wait for ever. */
void user_event(void)
{
    cl_command_queue unordered =
        clCreateCommandQueue(context, devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_mem buffer = make_buffer(64), scratch = make_buffer(64);
    cl_kernel held = make_kernel("add_one", buffer), unheld = make_kernel("twice", scratch);
    cl_event gate = clCreateUserEvent(context, NULL), event;
    int items[16] = {0};

    OK(clEnqueueWriteBuffer(queues[0], buffer, CL_TRUE, 0, sizeof items, items, NO_EVENTS));
    for (int i = 0; i < 200; i++)
        launch(queues[0], held, 16, gate, NULL);
    launch(unordered, make_kernel("twice", make_buffer(64)), 16, gate, NULL);
    for (int i = 0; i < 200; i++) {
        launch(unordered, unheld, 16, NULL, &event);
        OK(clWaitForEvents(1, &event));
        OK(clReleaseEvent(event));
    }
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(unordered));
    OK(clEnqueueReadBuffer(queues[0], buffer, CL_TRUE, 0, sizeof items, items, NO_EVENTS));
    EXPECT(items[15] == 200);
}

void geometry(void)
{
    cl_kernel kernel = make_kernel("add_one", make_buffer(4096));

    launch(queues[0], kernel, 1024, NULL, NULL);
    launch(queues[0], kernel, 1024, NULL, NULL);
    launch(queues[0], kernel, 32, NULL, NULL);
    OK(clEnqueueNDRangeKernel(queues[0], kernel, 2, NULL, (size_t[]){16, 1}, NULL, NO_EVENTS));
    OK(clEnqueueTask(queues[0], kernel, NO_EVENTS));
    OK(clEnqueueFillBuffer(queues[0], make_buffer(16), "", 1, 0, 16, NO_EVENTS));
    OK(clFinish(queues[0]));
}

void sub_device(void)
{
    const cl_device_partition_property one_unit[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1,
                                                     CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    cl_device_id part;

    OK(clCreateSubDevices(devices[1], one_unit, 1, &part, NULL));
    context = clCreateContext(NULL, 1, &part, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, part, 0, NULL);
    OK(clEnqueueFillBuffer(queue, make_buffer(16), "", 1, 0, 16, NO_EVENTS));
    OK(clFinish(queue));
}

void failures(void)
{
    cl_mem buffer = make_buffer(16);
    cl_int status = CL_SUCCESS;
    cl_event untouched = NULL;
    char bytes[32];

    EXPECT(!clCreateBuffer(context, 0, 0, NULL, &status) && status == CL_INVALID_BUFFER_SIZE);
    EXPECT(!clCreateBuffer(context, 0, 0, NULL, NULL));
    EXPECT(!clCreateCommandQueue(context, NULL, 0, &status) && status == CL_INVALID_DEVICE);
    EXPECT(clEnqueueReadBuffer(queues[0], buffer, CL_TRUE, 0, 32, bytes, 0, NULL, &untouched) ==
           CL_INVALID_VALUE);
    EXPECT(!untouched);
    OK(clEnqueueReadBuffer(queues[0], buffer, CL_TRUE, 0, 16, bytes, NO_EVENTS));

    /* This one is accepted, and fails later. */
    cl_event gate = clCreateUserEvent(context, NULL), doomed;
    OK(clEnqueueFillBuffer(queues[0], buffer, "", 1, 0, 16, 1, &gate, &doomed));
    OK(clSetUserEventStatus(gate, -1));
    EXPECT(clWaitForEvents(1, &doomed) != CL_SUCCESS);
}

void command_buffer(void)
{
#define FIND(name) \
    name##_fn name = (name##_fn)clGetExtensionFunctionAddressForPlatform(platform, #name)
    FIND(clCreateCommandBufferKHR);
    FIND(clFinalizeCommandBufferKHR);
    FIND(clEnqueueCommandBufferKHR);
    cl_command_buffer_khr buffer = clCreateCommandBufferKHR(1, queues, NULL, NULL);

    OK(clFinalizeCommandBufferKHR(buffer));
    OK(clEnqueueCommandBufferKHR(0, NULL, buffer, NO_EVENTS));
    OK(clFinish(queues[0]));
}
