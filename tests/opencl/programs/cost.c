/* Not a test: prints what a call and a command take, to be run alone and recorded. */
#include "scenarios.h"

#include <math.h>
#include <time.h>

enum {
    BATCHES = 200,
    BATCH = 1000
};

static double now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void keep_fastest(double *fastest_ns, double start_ns)
{
    double each_ns = (now_ns() - start_ns) / BATCH;

    if (each_ns < *fastest_ns)
        *fastest_ns = each_ns;
}

int main(void)
{
    double call_ns = INFINITY, command_ns = INFINITY;
    cl_platform_id first;
    cl_device_id device;
    size_t bytes;

    OK(clGetPlatformIDs(1, &first, NULL));
    OK(clGetDeviceIDs(first, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context own = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(own, device, 0, NULL);
    cl_mem buffer = clCreateBuffer(own, 0, 8, NULL, NULL);

    for (int batch = 0; batch < BATCHES; batch++) {
        double start_ns = now_ns();

        for (int i = 0; i < BATCH; i++)
            OK(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL));
        keep_fastest(&call_ns, start_ns);
        start_ns = now_ns();
        for (int i = 0; i < BATCH; i++)
            OK(clEnqueueFillBuffer(queue, buffer, "", 1, 0, 8, NO_EVENTS));
        OK(clFinish(queue));
        keep_fastest(&command_ns, start_ns);
    }
    printf("clGetMemObjectInfo %.1f ns, clEnqueueFillBuffer to its end %.0f ns\n", call_ns,
           command_ns);
    return 0;
}
