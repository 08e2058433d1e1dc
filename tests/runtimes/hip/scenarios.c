/* HIP programs, for the test double of its runtime. */
#include "scenario.h"

#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* Its header is C++. */
hipError_t hipExtModuleLaunchKernel(hipFunction_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t,
                                    uint32_t, size_t, hipStream_t, void **, void **, hipEvent_t,
                                    hipEvent_t, uint32_t);

static char plain[4096];

static char *on_device(int device)
{
    void *start;

    OK(hipSetDevice(device));
    OK(hipMalloc(&start, 4096));
    return start;
}

static hipStream_t make_stream(int device)
{
    hipStream_t stream;

    OK(hipSetDevice(device));
    OK(hipStreamCreate(&stream));
    return stream;
}

static void launch(const char *name, uint32_t us, hipStream_t stream)
{
    OK(hipLaunchKernel(name, (dim3){us, 1, 1}, (dim3){64, 2, 1}, NULL, 0, stream));
}

static void copies(void)
{
    char *first = on_device(0), *second = on_device(1);
    hipMemcpy3DParms box = {.srcPtr = {plain}, .dstPtr = {second}, .extent = {2, 3, 5}};
    void *pinned, *managed;

    box.kind = hipMemcpyDefault;
    OK(hipHostMalloc(&pinned, 4096, 0));
    OK(hipMallocManaged(&managed, 4096, hipMemAttachGlobal));
    OK(hipMemcpy(first, plain, 4096, hipMemcpyHostToDevice));
    OK(hipMemcpy(second + 4095, first + 7, 1, hipMemcpyDefault));
    OK(hipMemcpyAsync(pinned, second, 512, hipMemcpyDeviceToHost, NULL));
    OK(hipMemcpy(first, managed, 256, hipMemcpyHostToDevice));
    OK(hipMemcpy(plain, plain + 100, 9, hipMemcpyDeviceToHost)); /* from memory never seen made */
    OK(hipMemcpyPeer(first, 0, second, 1, 2000));
    OK(hipMemcpy2D(plain, 16, first, 16, 10, 4, hipMemcpyDefault));
    OK(hipMemcpy3D(&box));
    OK(hipMemcpyToSymbol("symbol", plain, 8, 0, hipMemcpyHostToDevice));
    OK(hipMemsetD32(second, 0, 32));
    OK(hipMemPrefetchAsync(managed, 64, hipCpuDeviceId, NULL));
    OK(hipFree(second));
    OK(hipMemcpy(second, plain, 2, hipMemcpyDefault));
    OK(hipStreamSynchronize(NULL));
}

/* Device 1's memory, and another process's, are mapped while device 0 is current. */
static void mapped_memory(void)
{
    static const int32_t as_in_rocm_6[8] = {1, 0, 1, 1};
    static char own[64], foreign[64];
    hipMemGenericAllocationHandle_t physical;

    OK(hipMemCreate(&physical, sizeof own, (const void *)as_in_rocm_6, 0));
    OK(hipMemMap(own, sizeof own, 0, physical, 0));
    OK(hipMemMap(foreign, sizeof foreign, 0, (void *)foreign, 0));
    OK(hipMemcpy(own, plain, 10, hipMemcpyDefault));
    OK(hipMemcpy(foreign, plain, 20, hipMemcpyDefault));
}

static void *work_on_thread(void *number)
{
    int index = *(int *)number;
    hipStream_t stream = make_stream(index % 2);
    char *memory = on_device(index % 2);

    /* Streams work whichever device is current. */
    OK(hipSetDevice(0));
    for (int i = 0; i < 500; i++) {
        OK(hipMemcpyAsync(memory, plain, 100 + index, hipMemcpyHostToDevice, stream));
        launch("_Z4stepPf", 5, stream);
    }
    OK(hipLaunchKernel_spt("own stream", (dim3){3, 1, 1}, (dim3){1, 1, 1}, NULL, 0, NULL));
    OK(hipStreamSynchronize(hipStreamPerThread));
    OK(hipStreamSynchronize(stream));
    OK(hipStreamDestroy(stream));
    OK(hipGetDevice(&index));
    EXPECT(index == 0);
    OK(hipGetLastError());
    return NULL;
}

static void threads(void)
{
    on_four_threads(work_on_thread);
}

static void modules(void)
{
    hipFunction_t kernel;

    OK(hipModuleGetFunction(&kernel, NULL, "one"));
    OK(hipModuleLaunchKernel(kernel, 20, 2, 1, 8, 8, 1, 0, NULL, NULL, NULL));
    OK(hipModuleGetFunction(&kernel, NULL, "two"));
    OK(hipExtModuleLaunchKernel(kernel, 2560, 5, 1, 256, 2, 1, 0, NULL, NULL, NULL, NULL, NULL, 1));
    OK(hipStreamSynchronize(NULL));
}

/* Longer than an anchor lives, with a pause in the middle. */
static void back_to_back(void)
{
    for (int half = 0; half < 2; half++) {
        for (int i = 0; i < 10; i++)
            launch("long", 2000, NULL);
        OK(hipStreamSynchronize(NULL));
        pause_us(10000);
    }
}

static void last_error(void)
{
    hipError_t status = hipLaunchKernel("bad", (dim3){1, 1, 1}, (dim3){0}, NULL, 0, NULL);

    EXPECT(status == hipErrorInvalidConfiguration && hipGetLastError() == status);
    for (int i = 0; i < 100; i++) {
        launch("slow", 200, NULL);
        OK(hipGetLastError());
    }
    OK(hipStreamSynchronize(NULL));
    OK(hipGetLastError());
}

static void graphs(void)
{
    hipStream_t captured = make_stream(0), other = make_stream(0);
    hipGraph_t graph;

    launch("before", 20000, captured);
    OK(hipStreamBeginCapture(captured, hipStreamCaptureModeGlobal));
    launch("in graph", 1, captured);
    OK(hipMemcpyAsync(on_device(0), plain, 100, hipMemcpyHostToDevice, captured));
    for (int i = 0; i < 100; i++)
        launch("beside", 1, other);
    OK(hipStreamEndCapture(captured, &graph));
    OK(hipGraphLaunch(NULL, captured));
    OK(hipStreamSynchronize(captured));
}

static void exits_without_waiting(void)
{
    launch("late", 5, NULL);
    pause_us(1000);
    if (fork() == 0)
        exit(0);
    wait(NULL);
}

static void killed(void)
{
    launch("done", 5, NULL);
    OK(hipStreamSynchronize(NULL));
    launch("endless", 100000000, NULL);
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(copies),        SCENARIO(threads),
        SCENARIO(modules),       SCENARIO(back_to_back),
        SCENARIO(graphs),        SCENARIO(last_error),
        SCENARIO(killed),        SCENARIO(exits_without_waiting),
        SCENARIO(mapped_memory),
    };

    (void)argc;
    return run_scenario(scenarios, COUNT(scenarios), argv[1]);
}
