/* A test double of the driver's start and of NVML. */
#include "doubles.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

_Thread_local int double_device;

long double_setting(const char *variable, long otherwise)
{
    const char *text = getenv(variable);

    return text ? strtol(text, NULL, 10) : otherwise;
}

void double_uuid(int device, CUuuid *uuid)
{
    memset(uuid, 0xab, sizeof *uuid);
    uuid->bytes[15] = (char)(device + double_setting("DOUBLE_FIRST_GPU", 0));
}

CUresult cuInit(unsigned flags)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;

    if (flags || (tool && ((int (*)(void))dlsym(tool, "InitializeInjection"))() != 1))
        abort();
    double_driver_is_ready();
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = 13000;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    struct double_call call;

    double_enter(&call, DRIVER(cuCtxGetDevice));
    *device = double_device;
    double_leave(&call, 0);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    (void)dev;
    snprintf(name, (size_t)len, "GPU double");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
    double_uuid(dev, uuid);
    return CUDA_SUCCESS;
}

/* ---- NVML, which numbers the GPUs the other way round ---- */

static struct links {
    _Atomic bool was_read;
    unsigned long long gained_kib[2]; /* sent, received */
} links[DOUBLE_GPUS];

static bool has_nvlink;

void double_nvlink(int device, unsigned long long received_kib, unsigned long long sent_kib)
{
    while (!links[device].was_read && getenv("CUDA_INJECTION64_PATH") &&
           !getenv("DOUBLE_NVML_DELAY_MS"))
        usleep(1000);
    usleep(20000);
    links[device].gained_kib[0] = sent_kib;
    links[device].gained_kib[1] = received_kib;
    has_nvlink = true;
}

int nvmlInit_v2(void)
{
    usleep((unsigned)double_setting("DOUBLE_NVML_DELAY_MS", 0) * 1000);
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = DOUBLE_GPUS;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct links **gpu)
{
    *gpu = &links[DOUBLE_GPUS - 1 - index];
    return 0;
}

int nvmlDeviceGetUUID(struct links *gpu, char *text, unsigned size)
{
    snprintf(text, size, "GPU-abababab-abab-abab-abab-ababababab%02x", (unsigned)(gpu - links));
    return 0;
}

struct field {
    unsigned id, scope;
    long long timestamp, latency;
    int type, result;
    unsigned long long value;
};

int nvmlDeviceGetFieldValues(struct links *gpu, int count, struct field *fields)
{
    enum {
        DATA_TX = 138,
        NOT_SUPPORTED = 3
    };

    for (int i = 0; i < count; i++) {
        unsigned way = fields[i].id - DATA_TX;

        fields[i].result = way < 2 && fields[i].scope == UINT_MAX ? 0 : NOT_SUPPORTED;
        if (gpu->was_read && !has_nvlink)
            fields[i].result = NOT_SUPPORTED;
        fields[i].value = 777777 + (gpu->was_read ? gpu->gained_kib[way % 2] : 0);
    }
    gpu->was_read = true;
    return 0;
}
