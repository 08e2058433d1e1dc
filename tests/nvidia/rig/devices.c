/* Four GPUs of compute capability 8.0 without links between them, whose memory is the host's. */
#include "rig.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    DRIVER_VERSION = 13020,
    MAJOR = 8,
    PROCESSORS = 108,
    SHARED_BYTES = 163 << 10,
    BUS_OF_FIRST = 0xb0
};

static const char gpu_name[] = "GPU double";
static const size_t memory_bytes = (size_t)16 << 30;

_Thread_local int rig_device;

/* ---- Starting ---- */

DOUBLE(cuDeviceGetUuid_v2, CUuuid *uuid, int device)
{
    memset(uuid, device + 1, sizeof *uuid);
    return 0;
}

SAME(cuDeviceGetUuid, cuDeviceGetUuid_v2)

static void inject_tool(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;

    rig_capture_nccl();
    if (tool)
        ((int (*)(void))dlsym(tool, "InitializeInjection"))();
    for (int device = 0; device < RIG_GPUS; device++) {
        CUpti_ActivityDevice5 record = {CUPTI_ACTIVITY_KIND_DEVICE, .id = (uint32_t)device,
                                        .name = gpu_name, .isCudaVisible = 1};

        double_cuDeviceGetUuid_v2(&record.uuid, device);
        rig_hooks.record(&record, sizeof record);
    }
}

void rig_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, inject_tool);
}

DOUBLE(cuInit, void)
{
    rig_start();
    return 0;
}

DOUBLE(cudaGetDriverEntryPoint, const char *name, void **function, uint64_t flags, int *found)
{
    (void)flags;
    *function = rig_function(name);
    if (found)
        *found = cudaDriverEntryPointSuccess;
    return 0;
}

DOUBLE(cudaGetDriverEntryPointByVersion, const char *name, void **function, unsigned version,
       uint64_t flags, int *found)
{
    (void)version;
    return double_cudaGetDriverEntryPoint(name, function, flags, found);
}

/* ---- What a watchdog repeats ---- */

DOUBLE(cudaSetDevice, int device)
{
    rig_start();
    rig_device = device;
    return rig_report(RUNTIME(cudaSetDevice, 3020), 0);
}

DOUBLE(cudaGetDevice, int *device)
{
    rig_start();
    *device = rig_device;
    return rig_report(RUNTIME(cudaGetDevice, 3020), 0);
}

DOUBLE(cudaGetLastError, void)
{
    return rig_report(RUNTIME(cudaGetLastError, 3020), 0);
}

/* ---- Descriptions ---- */

/* NOLINTBEGIN(bugprone-macro-parentheses): a type */
#define CONSTANT(name, type, value) \
    DOUBLE(name, type *out)         \
    {                               \
        *out = (value);             \
        return 0;                   \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

CONSTANT(cudaGetDeviceCount, int, (rig_start(), RIG_GPUS))
CONSTANT(cuDeviceGetCount, int, RIG_GPUS)
CONSTANT(cuDriverGetVersion, int, DRIVER_VERSION)
CONSTANT(cudaDriverGetVersion, int, DRIVER_VERSION)
CONSTANT(cudaRuntimeGetVersion, int, DRIVER_VERSION)
CONSTANT(cuCtxGetDevice, int, rig_device)
CONSTANT(cuCtxGetCurrent, intptr_t, rig_device + 1)
CONSTANT(cudaDeviceCanAccessPeer, int, 0)

DOUBLE(cuDeviceGet, int *device, int ordinal)
{
    *device = ordinal;
    return 0;
}

DOUBLE(cuDeviceGetName, char *text, int room)
{
    snprintf(text, (size_t)room, "%s", gpu_name);
    return 0;
}

DOUBLE(cuDevicePrimaryCtxGetState, int device, unsigned *flags, int *is_active)
{
    *flags = 0;
    *is_active = device < RIG_GPUS;
    return 0;
}

/* Zero turns off every feature that the double lacks. */
DOUBLE(cudaDeviceGetAttribute, int *value, enum cudaDeviceAttr attribute)
{
    *value = attribute == cudaDevAttrComputeCapabilityMajor         ? MAJOR
             : attribute == cudaDevAttrMultiProcessorCount          ? PROCESSORS
             : attribute == cudaDevAttrMaxSharedMemoryPerBlockOptin ? SHARED_BYTES
             : attribute == cudaDevAttrMaxThreadsPerBlock           ? 1024
             : attribute == cudaDevAttrWarpSize                     ? 32
                                                                    : 0;
    return 0;
}

DOUBLE(cuDeviceGetAttribute, int *value, enum cudaDeviceAttr attribute)
{
    return double_cudaDeviceGetAttribute(value, attribute);
}

DOUBLE(cudaGetDeviceProperties, struct cudaDeviceProp *out, int device)
{
    *out = (struct cudaDeviceProp){
        .major = MAJOR,
        .multiProcessorCount = PROCESSORS,
        .totalGlobalMem = memory_bytes,
        .pciBusID = BUS_OF_FIRST + device,
        .warpSize = 32,
        .maxThreadsPerBlock = 1024,
        .maxThreadsPerMultiProcessor = 2048,
        .maxThreadsDim = {1024, 1024, 64},
        .maxGridSize = {INT32_MAX, UINT16_MAX, UINT16_MAX},
        .regsPerBlock = 1 << 16,
        .regsPerMultiprocessor = 1 << 16,
        .sharedMemPerBlock = 48 << 10,
        .sharedMemPerBlockOptin = SHARED_BYTES,
        .sharedMemPerMultiprocessor = SHARED_BYTES + 1024,
    };
    double_cuDeviceGetName(out->name, sizeof out->name);
    return double_cuDeviceGetUuid_v2(&out->uuid, device);
}

DOUBLE(cudaDeviceGetPCIBusId, char *text, int room, int device)
{
    snprintf(text, (size_t)room, "0000:%02x:00.0", BUS_OF_FIRST + device);
    return 0;
}

DOUBLE(cudaDeviceGetByPCIBusId, int *device, const char *text)
{
    *device = (int)strtol(text + strcspn(text, ":") + 1, NULL, 16) - BUS_OF_FIRST;
    return *device >= 0 && *device < RIG_GPUS ? 0 : cudaErrorInvalidDevice;
}

DOUBLE(cudaDeviceGetStreamPriorityRange, int *lowest, int *highest)
{
    *lowest = 0;
    *highest = -5;
    return 0;
}

/* Callers of other releases have a struct of another length, so only its start is written. */
DOUBLE(cudaFuncGetAttributes, struct cudaFuncAttributes *out)
{
    memset(out, 0, offsetof(struct cudaFuncAttributes, preferredShmemCarveout));
    out->maxThreadsPerBlock = 1024;
    return 0;
}

const char *cudaGetErrorString(cudaError_t error)
{
    return error ? "an error of the test double" : "no error";
}

DOUBLE(cuGetErrorString, cudaError_t error, const char **text)
{
    *text = cudaGetErrorString(error);
    return 0;
}

/* ---- Memory. It is never freed; pages that no copy touches cost nothing. ---- */

DOUBLE(cudaMemGetInfo, size_t *available, size_t *total)
{
    *available = *total = memory_bytes;
    return 0;
}

DOUBLE(cudaMalloc, void **block, size_t bytes)
{
    *block = mmap(NULL, bytes ? bytes : 1, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return *block == MAP_FAILED ? cudaErrorMemoryAllocation : 0;
}

DOUBLE(cudaHostAlloc, void **block, size_t bytes)
{
    int status = double_cudaMalloc(block, bytes);

    rig_note_pinned(*block, status ? 0 : bytes);
    return status;
}

DOUBLE(cudaMemcpy, void *to, const void *from, size_t bytes)
{
    memmove(to, from, bytes);
    return rig_report(RUNTIME(cudaMemcpy, 3020), 0);
}

DOUBLE(cudaMemcpyAsync, void *to, const void *from, size_t bytes)
{
    memmove(to, from, bytes);
    return rig_report(RUNTIME(cudaMemcpyAsync, 3020), 0);
}

/* Large blocks are cleared only when they are new, and so zero already. */
DOUBLE(cudaMemset, void *block, int byte, size_t bytes)
{
    if (byte != 0 || bytes <= 1 << 16)
        memset(block, byte, bytes);
    return 0;
}

SAME(cudaMallocHost, cudaMalloc)
SAME(cudaMallocAsync, cudaMalloc)
SAME(cudaMallocFromPoolAsync, cudaMalloc)
SAME(cudaMemsetAsync, cudaMemset)

DOUBLE(cuMemCreate, void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

DOUBLE(cudaHostGetDevicePointer, void **out, void *block)
{
    *out = block;
    return 0;
}

DOUBLE(cudaPointerGetAttributes, struct cudaPointerAttributes *out, void *block)
{
    *out = (struct cudaPointerAttributes){cudaMemoryTypeDevice, rig_device, block};
    return 0;
}

/* ---- NVML, as far as NCCL needs it to find the topology. A handle is the bus. ---- */

enum {
    NVML_UNSUPPORTED = 3,
    NVML_ABSENT = 6,
    NVML_NO_PEER_ACCESS = 5
};

DOUBLE(nvmlInit_v2, void)
{
    return 0;
}

CONSTANT(nvmlDeviceGetCount_v2, int, RIG_GPUS)

DOUBLE(nvmlDeviceGetHandleByIndex, int device, intptr_t *handle)
{
    *handle = BUS_OF_FIRST + device;
    return 0;
}

DOUBLE(nvmlDeviceGetHandleByPciBusId, const char *text, intptr_t *handle)
{
    int device;

    return double_cudaDeviceGetByPCIBusId(&device, text)
               ? NVML_ABSENT
               : double_nvmlDeviceGetHandleByIndex(device, handle);
}

DOUBLE(nvmlDeviceGetIndex, intptr_t handle, int *device)
{
    *device = (int)handle - BUS_OF_FIRST;
    return 0;
}

DOUBLE(nvmlDeviceGetCudaComputeCapability, intptr_t handle, int *major, int *minor)
{
    (void)handle;
    *major = MAJOR;
    *minor = 0;
    return 0;
}

DOUBLE(nvmlDeviceGetP2PStatus, intptr_t from, intptr_t to, int what, int *status)
{
    (void)from, (void)to, (void)what;
    *status = NVML_NO_PEER_ACCESS;
    return 0;
}

DOUBLE(nvmlDeviceGetFieldValues, void)
{
    return NVML_UNSUPPORTED;
}

const char *nvmlErrorString(int error);
const char *nvmlErrorString(int error)
{
    return cudaGetErrorString((cudaError_t)error);
}

SAME(nvmlInit, nvmlInit_v2)
SAME(nvmlDeviceGetHandleByIndex_v2, nvmlDeviceGetHandleByIndex)
SAME(nvmlDeviceGetHandleByPciBusId_v2, nvmlDeviceGetHandleByPciBusId)
SAME(nvmlDeviceGetNvLinkState, nvmlDeviceGetFieldValues)
SAME(nvmlDeviceGetNvLinkCapability, nvmlDeviceGetFieldValues)
SAME(nvmlDeviceGetNvLinkRemotePciInfo, nvmlDeviceGetFieldValues)
SAME(nvmlDeviceGetNvLinkRemoteDeviceType, nvmlDeviceGetFieldValues)
SAME(nvmlDeviceGetGpuFabricInfoV, nvmlDeviceGetFieldValues)
SAME(nvmlDeviceGetPlatformInfo, nvmlDeviceGetFieldValues)
SAME(nvmlDeviceGetPciInfo_v3, nvmlDeviceGetFieldValues)
SAME(nvmlDeviceGetPciInfoExt, nvmlDeviceGetFieldValues)
SAME(nvmlDeviceGetPcieLinkMaxSpeed, nvmlDeviceGetFieldValues)
SAME(nvmlDeviceGetCurrPcieLinkGeneration, nvmlDeviceGetFieldValues)
SAME(nvmlDeviceGetCurrPcieLinkWidth, nvmlDeviceGetFieldValues)
SAME(nvmlDeviceGetName, nvmlDeviceGetFieldValues)
SAME(nvmlSystemGetConfComputeState, nvmlDeviceGetFieldValues)
SAME(nvmlSystemGetConfComputeSettings, nvmlDeviceGetFieldValues)
