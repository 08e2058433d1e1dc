/* record/nccl/devices.c: what we ask the GPU's driver. These calls are not the program's. */
#include "record/nccl/backend.h"
#include "record/shared/uuid.h"

#include <dlfcn.h>
#include <errno.h>

static void *function_of(const char *library, const char *name)
{
    int error = errno;
    void *handle = library ? dlopen(library, RTLD_LAZY | RTLD_NOLOAD) : RTLD_DEFAULT;
    void *function = handle || !library ? dlsym(handle, name) : NULL;

    dlerror(); /* our failed searches are not the program's */
    errno = error;
    return function;
}

static void *driver_function(const char *name)
{
    return function_of("libcuda.so.1", name);
}

int32_t rs_nccl_current_device(void)
{
    void *get_device = driver_function("cuCtxGetDevice");
    int device;

    if (!get_device)
        get_device = function_of(rs_attached_path(), "hipGetDevice");

    uint32_t before = rs_thread_hide();
    bool is_known = get_device && ((int (*)(int *))get_device)(&device) == 0;
    rs_thread_show(before);
    return is_known ? device : RS_REC_NONE;
}

void rs_nccl_describe_device(int32_t device)
{
    static atomic_bool is_described[RS_NCCL_DEVICES];

    if (device < 0 || device >= RS_NCCL_DEVICES || atomic_exchange(&is_described[device], true))
        return;
    int (*get_name)(char *, int, int) =
        (int (*)(char *, int, int))driver_function("cuDeviceGetName");
    int (*get_uuid)(void *, int) = (int (*)(void *, int))driver_function("cuDeviceGetUuid_v2");
    unsigned char uuid[16];
    char name[256] = "", text[RS_UUID_TEXT_BYTES];

    uint32_t before = rs_thread_hide();
    bool is_known = get_name && get_uuid && get_name(name, sizeof name - 1, device) == 0 &&
                    get_uuid(uuid, device) == 0;
    rs_thread_show(before);
    if (is_known)
        rs_device_describe(&rs_nccl_backend, device, RS_REC_NONE, name, rs_gpu_uuid(uuid, text));
}

typedef int capture_query(void *stream, int *status, uint64_t *id, void **graph, void *nodes,
                          size_t *node_count);

static int has_no_driver(void)
{
    return 1;
}

const void *rs_nccl_ask_for_graph(void *stream)
{
    enum {
        CAPTURING = 1
    };
    static void *_Atomic query;
    void *graph = NULL;
    int status = 0;

    if (RS_UNLIKELY(!query)) {
        void *found = driver_function("cuStreamGetCaptureInfo_v2");

        query = found ? found : (void *)has_no_driver;
    }

    uint32_t before = rs_thread_hide();
    int result = ((capture_query *)query)(stream, &status, NULL, &graph, NULL, NULL);
    rs_thread_show(before);
    return result == 0 && status == CAPTURING ? graph : NULL;
}
