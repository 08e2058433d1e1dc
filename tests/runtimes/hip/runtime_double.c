/* A test double of HIP's runtime, with two devices that work in real time. A kernel takes 1 us for
 * each block along x, a copy 10 us and a fill 15 us, and the time between commands does not count;
 * no data moves. As in ROCm 6, each call sets the last error, unless $HIP_DOUBLE_ERRORS is `stay`,
 * and asking about an event spoils a capture on its stream. $HIP_DOUBLE_FAULT makes it refuse to
 * `create` events, to `record` them, or to give the `elapsed` time; if it is `late`, that time is
 * not ready when it is first asked for. */
#include "scenario.h"

#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#include <stdbool.h>

// NOLINTBEGIN(misc-unused-parameters): the API sets the signatures

struct ihipStream_t {
    int device;
    int64_t free_ns;
    bool has_new_work, is_destroyed;
    hipStreamCaptureStatus capture;
};

struct ihipEvent_t {
    int device;
    hipStream_t stream;
    int64_t time_ns;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ihipStream_t null_streams[2] = {{0}, {1}};
static _Thread_local struct ihipStream_t thread_stream;
static _Thread_local int current;
static _Thread_local hipError_t last_error;
static _Thread_local int64_t marked_ns; /* the event that this thread has just recorded */
static bool errors_stay;
static const char *fault = "";

__attribute__((constructor)) static void read_settings(void)
{
    errors_stay = is_set("HIP_DOUBLE_ERRORS", "stay");
    fault = getenv("HIP_DOUBLE_FAULT") ? getenv("HIP_DOUBLE_FAULT") : "";
}

static hipError_t answer(hipError_t status)
{
    if (status || !errors_stay)
        last_error = status;
    return status;
}

static hipStream_t resolve(hipStream_t stream)
{
    stream = stream == hipStreamPerThread ? &thread_stream
             : stream                     ? stream
                                          : &null_streams[current];
    EXPECT(!stream->is_destroyed);
    return stream;
}

/* Returns when it will end. */
static int64_t run(hipStream_t stream, int64_t ns)
{
    int64_t start_ns = marked_ns ? marked_ns : now_ns();

    pthread_mutex_lock(&lock);
    if (!stream->capture) {
        stream->free_ns = (start_ns > stream->free_ns ? start_ns : stream->free_ns) + ns;
        stream->has_new_work = true;
    }
    int64_t end_ns = stream->free_ns;
    pthread_mutex_unlock(&lock);
    marked_ns = 0;
    return end_ns;
}

static hipError_t start(hipStream_t stream, int64_t ns)
{
    run(resolve(stream), ns);
    return answer(hipSuccess);
}

static hipError_t await(int64_t end_ns)
{
    while (now_ns() < end_ns)
        pause_us(20);
    return answer(hipSuccess);
}

/* ---- Errors, devices and memory ---- */

hipError_t hipPeekAtLastError(void)
{
    return last_error;
}

hipError_t hipGetLastError(void)
{
    hipError_t status = last_error;

    last_error = hipSuccess;
    return status;
}

hipError_t hipGetDeviceCount(int *count)
{
    *count = 2;
    return answer(hipSuccess);
}

hipError_t hipGetDevice(int *device)
{
    *device = current;
    return answer(hipSuccess);
}

hipError_t hipSetDevice(int device)
{
    if (device < 0 || device > 1)
        return answer(hipErrorInvalidDevice);
    current = device;
    return answer(hipSuccess);
}

hipError_t hipDeviceGetName(char *name, int room, hipDevice_t device)
{
    snprintf(name, room, "Double %d", device);
    return answer(hipSuccess);
}

hipError_t hipDeviceGetUuid(hipUUID *uuid, hipDevice_t device)
{
    memset(uuid->bytes, 'a' + device, sizeof uuid->bytes);
    return answer(hipSuccess);
}

hipError_t hipMalloc(void **made, size_t bytes)
{
    *made = malloc(bytes);
    return answer(hipSuccess);
}

/* These two call the runtime's own exported function. */
hipError_t hipHostMalloc(void **made, size_t bytes, unsigned flags)
{
    return hipMalloc(made, bytes);
}

hipError_t hipMallocManaged(void **made, size_t bytes, unsigned flags)
{
    return hipMalloc(made, bytes);
}

hipError_t hipMemCreate(hipMemGenericAllocationHandle_t *made, size_t bytes,
                        const hipMemAllocationProp *properties, unsigned long long flags)
{
    return hipMalloc((void **)made, 1);
}

hipError_t hipMemMap(void *start, size_t bytes, size_t offset,
                     hipMemGenericAllocationHandle_t physical, unsigned long long flags)
{
    return answer(hipSuccess);
}

hipError_t hipFree(void *memory)
{
    return answer(hipSuccess);
}

/* ---- Streams and events ---- */

hipError_t hipStreamCreate(hipStream_t *made)
{
    *made = calloc(1, sizeof **made);
    (*made)->device = current;
    return answer(hipSuccess);
}

hipError_t hipStreamDestroy(hipStream_t stream)
{
    stream->is_destroyed = true;
    return answer(hipSuccess);
}

int hipGetStreamDeviceId(hipStream_t stream)
{
    return resolve(stream)->device;
}

hipError_t hipStreamSynchronize(hipStream_t stream)
{
    return await(resolve(stream)->free_ns);
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode)
{
    resolve(stream)->capture = hipStreamCaptureStatusActive;
    return answer(hipSuccess);
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *state)
{
    *state = resolve(stream)->capture;
    return answer(hipSuccess);
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *graph)
{
    bool is_spoilt = stream->capture != hipStreamCaptureStatusActive;

    stream->capture = hipStreamCaptureStatusNone;
    return answer(is_spoilt ? hipErrorStreamCaptureInvalidated : hipSuccess);
}

/* Like ROCm 5.2, it knows no newer flags. */
hipError_t hipEventCreateWithFlags(hipEvent_t *made, unsigned flags)
{
    if (flags || strcmp(fault, "create") == 0)
        return answer(hipErrorInvalidValue);
    *made = calloc(1, sizeof **made);
    (*made)->device = current;
    return answer(hipSuccess);
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream)
{
    stream = resolve(stream);
    EXPECT(!stream->capture);
    if (stream->device != event->device || strcmp(fault, "record") == 0)
        return answer(hipErrorInvalidHandle);
    pthread_mutex_lock(&lock);
    int64_t time_ns = stream->has_new_work ? 0 : now_ns();
    event->time_ns = time_ns > stream->free_ns ? time_ns : stream->free_ns;
    event->stream = stream;
    marked_ns = stream->has_new_work ? 0 : event->time_ns;
    stream->has_new_work = false;
    pthread_mutex_unlock(&lock);
    return answer(hipSuccess);
}

hipError_t hipEventQuery(hipEvent_t event)
{
    if (resolve(event->stream)->capture) {
        event->stream->capture = hipStreamCaptureStatusInvalidated;
        return answer(hipErrorCapturedEvent);
    }
    return answer(event->time_ns <= now_ns() ? hipSuccess : hipErrorNotReady);
}

hipError_t hipEventElapsedTime(float *ms, hipEvent_t first, hipEvent_t second)
{
    static bool was_asked;

    EXPECT(first->device == second->device);
    if (strcmp(fault, "late") == 0 && !was_asked) {
        was_asked = true;
        return answer(hipErrorNotReady);
    }
    *ms = (float)((double)(second->time_ns - first->time_ns) / 1e6);
    return answer(strcmp(fault, "elapsed") ? hipSuccess : hipErrorInvalidHandle);
}

/* ---- Commands. A kernel's handle, and its stub, are its name. ---- */

const char *hipKernelNameRefByPtr(const void *stub, hipStream_t stream)
{
    return stub;
}

hipError_t hipModuleGetFunction(hipFunction_t *made, hipModule_t module, const char *name)
{
    static char only_handle;

    *made = (hipFunction_t)&only_handle;
    return answer(hipSuccess);
}

hipError_t hipLaunchKernel(const void *stub, dim3 grid, dim3 block, void **values, size_t shared,
                           hipStream_t stream)
{
    marked_ns = block.x ? marked_ns : 0;
    return block.x ? start(stream, grid.x * INT64_C(1000)) : answer(hipErrorInvalidConfiguration);
}

hipError_t hipLaunchKernel_spt(const void *stub, dim3 grid, dim3 block, void **values,
                               size_t shared, hipStream_t stream)
{
    return hipLaunchKernel(stub, grid, block, values, shared, stream ? stream : hipStreamPerThread);
}

hipError_t hipModuleLaunchKernel(hipFunction_t kernel, unsigned x, unsigned y, unsigned z,
                                 unsigned block_x, unsigned block_y, unsigned block_z,
                                 unsigned shared, hipStream_t stream, void **values, void **extra)
{
    return start(stream, x * INT64_C(1000));
}

hipError_t hipExtModuleLaunchKernel(hipFunction_t kernel, uint32_t items_x, uint32_t items_y,
                                    uint32_t items_z, uint32_t block_x, uint32_t block_y,
                                    uint32_t block_z, size_t shared, hipStream_t stream,
                                    void **values, void **extra, hipEvent_t first,
                                    hipEvent_t second, uint32_t flags)
{
    EXPECT(flags == 1);
    return start(stream, items_x / block_x * INT64_C(1000));
}

hipError_t hipGraphLaunch(hipGraphExec_t graph, hipStream_t stream)
{
    return start(stream, 77000);
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream)
{
    return start(stream, 10000);
}

hipError_t hipMemcpy(void *to, const void *from, size_t bytes, hipMemcpyKind kind)
{
    return await(run(resolve(NULL), 10000));
}

hipError_t hipMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t bytes)
{
    return start(NULL, 10000);
}

hipError_t hipMemcpy2D(void *to, size_t to_pitch, const void *from, size_t pitch, size_t width,
                       size_t rows, hipMemcpyKind kind)
{
    return start(NULL, 10000);
}

hipError_t hipMemcpy3D(const hipMemcpy3DParms *copy)
{
    return start(NULL, 10000);
}

hipError_t hipMemcpyToSymbol(const void *symbol, const void *from, size_t bytes, size_t offset,
                             hipMemcpyKind kind)
{
    return start(NULL, 10000);
}

hipError_t hipMemPrefetchAsync(const void *memory, size_t bytes, int device, hipStream_t stream)
{
    return start(stream, 10000);
}

hipError_t hipMemsetD32(hipDeviceptr_t memory, int value, size_t count)
{
    return start(NULL, 15000);
}

// NOLINTEND(misc-unused-parameters)
