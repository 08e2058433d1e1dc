/* Runs the OpenCL scenario that its argument names. Each checks its own results. */
#include "scenarios.h"

#include <string.h>

cl_platform_id platform;
cl_device_id devices[2];
cl_context context;
cl_command_queue queues[2];

void set_up(void)
{
    cl_uint count = 0;

    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, &count));
    EXPECT(count == 2);
    context = clCreateContext(NULL, 2, devices, NULL, NULL, NULL);
    /* The second first: numbers must follow the platform's order, not the program's. */
    queues[1] = clCreateCommandQueue(context, devices[1], 0, NULL);
    queues[0] = clCreateCommandQueueWithProperties(context, devices[0], NULL, NULL);
    EXPECT(queues[0] && queues[1]);
}

cl_mem make_buffer(size_t bytes)
{
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, NULL);

    EXPECT(buffer != NULL);
    return buffer;
}

cl_kernel make_kernel(const char *name, cl_mem buffer)
{
    static const char *source =
        "kernel void add_one(global int *items) { items[get_global_id(0)] += 1; }\n"
        "kernel void twice(global int *items) { items[get_global_id(0)] *= 2; }\n";
    static cl_program program;

    if (!program) {
        program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
        OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    }
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    EXPECT(kernel != NULL);
    if (buffer)
        OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    return kernel;
}

void launch(cl_command_queue queue, cl_kernel kernel, size_t items, cl_event after, cl_event *event)
{
    const size_t group = 16;

    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, after ? 1 : 0,
                              after ? &after : NULL, event));
}

int main(int argc, char **argv)
{
#define SCENARIO(name) \
    {                  \
#name, name    \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        SCENARIO(two_devices),    SCENARIO(shapes),
        SCENARIO(shared_memory),  SCENARIO(unified_memory),
        SCENARIO(own_timing),     SCENARIO(ask_queues),
        SCENARIO(user_event),     SCENARIO(geometry),
        SCENARIO(sub_device),     SCENARIO(failures),
        SCENARIO(command_buffer), SCENARIO(forks),
        SCENARIO(threads),        SCENARIO(callbacks),
        SCENARIO(release_early),  SCENARIO(exit_without_waiting),
        SCENARIO(killed),         SCENARIO(reuse_handles),
    };

    for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            if (scenarios[i].run != forks)
                set_up();
            scenarios[i].run();
            return 0;
        }
    fputs("name a scenario\n", stderr);
    return 2;
}
