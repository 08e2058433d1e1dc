/* record/cuda/nvlink.c: estimates zero-copy traffic between GPUs, of which CUPTI has no records.
 *
 * It is what NVML's NVLink counters gained while the program ran, less its copies and migrations.
 * NVML's header is not part of every toolkit, so the little that is needed is declared here. */
#include "record/cuda/backend.h"

#include <dlfcn.h>
#include <limits.h>

enum {
    RECEIVED,
    SENT,
    WAYS,
    FIELD_SENT_KIB = 138,
    FIELD_RECEIVED_KIB = 139,
    UUID_BYTES = 96,
};

/* nvmlFieldValue_t */
struct field {
    unsigned id, link;
    long long time_us, latency_us;
    int type, status;
    unsigned long long value;
};

static int (*read_fields)(void *gpu, int count, struct field *fields);

/* As NVML numbers them. */
static struct gpu {
    void *handle;
    char uuid[UUID_BYTES];
    uint64_t first_bytes[WAYS];
    uint64_t first_ns;
} gpus[RS_CUDA_DEVICES];
static unsigned gpu_count;

/* As CUDA numbers them. */
static struct device {
    char uuid[UUID_BYTES];
    uint64_t first_ns, last_ns; /* of its kernels; 0 without any */
    uint64_t copied_bytes[WAYS];
} devices[RS_CUDA_DEVICES];

/* Sums over all links. False for a GPU without NVLink. */
static bool read_counters(void *gpu, uint64_t bytes[WAYS])
{
    struct field fields[WAYS] = {{FIELD_RECEIVED_KIB, UINT_MAX}, {FIELD_SENT_KIB, UINT_MAX}};

    if (read_fields(gpu, WAYS, fields) != 0 || fields[RECEIVED].status || fields[SENT].status)
        return false;
    for (int way = 0; way < WAYS; way++)
        bytes[way] = fields[way].value * 1024;
    return true;
}

void rs_nvlink_start(void)
{
    void *nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY);

    if (!nvml)
        return;
    int (*start)(void) = (int (*)(void))dlsym(nvml, "nvmlInit_v2");
    int (*get_count)(unsigned *) = (int (*)(unsigned *))dlsym(nvml, "nvmlDeviceGetCount_v2");
    int (*get_gpu)(unsigned, void **) =
        (int (*)(unsigned, void **))dlsym(nvml, "nvmlDeviceGetHandleByIndex_v2");
    int (*get_uuid)(void *, char *, unsigned) =
        (int (*)(void *, char *, unsigned))dlsym(nvml, "nvmlDeviceGetUUID");
    unsigned count = 0;

    read_fields = (int (*)(void *, int, struct field *))dlsym(nvml, "nvmlDeviceGetFieldValues");
    if (!start || !get_count || !get_gpu || !get_uuid || !read_fields || start() != 0 ||
        get_count(&count) != 0)
        return;
    for (unsigned i = 0; i < count && gpu_count < RS_CUDA_DEVICES; i++) {
        struct gpu *gpu = &gpus[gpu_count];

        gpu_count += get_gpu(i, &gpu->handle) == 0 &&
                     get_uuid(gpu->handle, gpu->uuid, sizeof gpu->uuid) == 0 &&
                     read_counters(gpu->handle, gpu->first_bytes);
        gpu->first_ns = (uint64_t)rs_clock_host_ns();
    }
}

void rs_nvlink_name(int32_t device, const char *uuid)
{
    strncpy(devices[device].uuid, uuid, UUID_BYTES - 1);
}

void rs_nvlink_saw_kernel(int32_t device, uint64_t start_ns, uint64_t end_ns)
{
    if (device < 0 || start_ns == 0 || end_ns < start_ns)
        return;
    if (!devices[device].first_ns || start_ns < devices[device].first_ns)
        devices[device].first_ns = start_ns;
    if (end_ns > devices[device].last_ns)
        devices[device].last_ns = end_ns;
}

void rs_nvlink_saw_transfer(const struct rs_transfer *transfer)
{
    if (transfer->from_device < 0 || transfer->to_device < 0 ||
        transfer->from_device == transfer->to_device)
        return;
    devices[transfer->from_device].copied_bytes[SENT] += transfer->bytes;
    devices[transfer->to_device].copied_bytes[RECEIVED] += transfer->bytes;
}

static void estimate(int32_t number, const struct gpu *gpu)
{
    const struct device *device = &devices[number];
    uint64_t last_bytes[WAYS];

    /* NVML starts beside the program, and may have missed more than a hundredth of its kernels. */
    if (gpu->first_ns > device->first_ns + (device->last_ns - device->first_ns) / 100)
        return;
    /* Counters that went back were reset. */
    if (!read_counters(gpu->handle, last_bytes) ||
        last_bytes[RECEIVED] < gpu->first_bytes[RECEIVED] ||
        last_bytes[SENT] < gpu->first_bytes[SENT])
        return;
    for (int way = 0; way < WAYS; way++) {
        uint64_t all = last_bytes[way] - gpu->first_bytes[way];
        uint64_t copied = device->copied_bytes[way];

        rs_traffic_add(&rs_cuda_backend, rs_recorder_name("NVLink"), NULL,
                       &(struct rs_transfer){way == SENT ? RS_REC_PEER_WRITTEN : RS_REC_PEER_READ,
                                             number, RS_REC_NONE, all > copied ? all - copied : 0});
    }
}

/* Only for the GPUs that this process computed on: the others are another rank's to report. */
void rs_nvlink_finish(void)
{
    for (int32_t number = 0; number < RS_CUDA_DEVICES; number++)
        for (unsigned i = 0; devices[number].first_ns && i < gpu_count; i++)
            if (strcmp(gpus[i].uuid, devices[number].uuid) == 0)
                estimate(number, &gpus[i]);
}
