/* record/opencl/devices.c: device numbers, descriptions and clocks. */
#include "record/opencl/devices.h"

#include "record/shared/uuid.h"

enum {
    MAX_PLATFORM_DEVICES = 256,
    UUID_BYTES = 16,
    DEVICE_UUID = 0x106A, /* cl_khr_device_uuid */
};

static struct rs_handles devices;
static int32_t device_count;

static struct rs_cl_device *find_numbered(cl_device_id handle)
{
    struct rs_cl_device *device = rs_handles_find(&devices, handle);

    return device && __atomic_load_n(&device->numbered, __ATOMIC_ACQUIRE) ? device : NULL;
}

/* An extension's query is an error without it, and errors reach the context's callback. */
static bool has_uuid(cl_device_id handle)
{
    char extensions[16384];

    return rs_cl_next.clGetDeviceInfo(handle, CL_DEVICE_EXTENSIONS, sizeof extensions, extensions,
                                      NULL) == CL_SUCCESS &&
           strstr(extensions, "cl_khr_device_uuid");
}

static void describe(cl_device_id handle, int32_t number, int32_t parent)
{
    char name[512] = "", uuid[RS_BARE_UUID_TEXT_BYTES] = "";
    unsigned char bytes[UUID_BYTES];

    rs_cl_next.clGetDeviceInfo(handle, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    if (has_uuid(handle) &&
        rs_cl_next.clGetDeviceInfo(handle, DEVICE_UUID, sizeof bytes, bytes, NULL) == CL_SUCCESS)
        rs_uuid_text(bytes, uuid);
    rs_device_describe(&rs_cl_backend, number, parent, *name ? name : NULL, *uuid ? uuid : NULL);
}

static void give_number(cl_device_id handle, int32_t parent)
{
    struct rs_cl_device *device = rs_handles_add(&devices, handle, sizeof *device);

    if (!device)
        return;
    rs_cl_lock();
    bool is_new = !device->numbered;
    if (is_new) {
        device->number = device_count++;
        device->aligned = false;
        __atomic_store_n(&device->numbered, true, __ATOMIC_RELEASE);
    }
    rs_cl_unlock();
    if (is_new)
        describe(handle, device->number, parent);
}

/* In the platform's order, so that ranks that use different devices agree on the numbers. Other
 * platforms are left alone: asking for their devices would start their drivers. */
static void number_siblings(cl_device_id handle)
{
    cl_device_id siblings[MAX_PLATFORM_DEVICES];
    cl_platform_id platform;
    cl_uint count;

    if (rs_cl_next.clGetDeviceInfo(handle, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL) ||
        rs_cl_next.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_PLATFORM_DEVICES, siblings,
                                  &count))
        return;
    for (cl_uint i = 0; i < count && i < MAX_PLATFORM_DEVICES; i++)
        give_number(siblings[i], RS_REC_NONE);
}

struct rs_cl_device *rs_cl_device_get(cl_device_id handle)
{
    struct rs_cl_device *device = find_numbered(handle);
    cl_device_id parent = NULL;

    if (device)
        return device;
    rs_cl_next.clGetDeviceInfo(handle, CL_DEVICE_PARENT_DEVICE, sizeof parent, &parent, NULL);
    if (!parent)
        number_siblings(handle);
    give_number(handle, parent && parent != handle ? rs_cl_device_number(parent) : RS_REC_NONE);
    return find_numbered(handle);
}

int32_t rs_cl_device_number(cl_device_id handle)
{
    const struct rs_cl_device *device = handle ? rs_cl_device_get(handle) : NULL;

    return device ? device->number : RS_REC_NONE;
}

void rs_cl_devices_forget(const cl_device_id *handles, cl_uint count)
{
    for (cl_uint i = 0; i < count; i++) {
        struct rs_cl_device *device = find_numbered(handles[i]);

        if (device)
            __atomic_store_n(&device->numbered, false, __ATOMIC_RELEASE);
    }
}

static bool is_less(uint64_t left, uint64_t right)
{
    return (int64_t)(left - right) < 0;
}

/* A command is stamped "queued" during the call that enqueues it, and ends before we see that it
 * has, so each one bounds the offset from both sides. Moving the offset only as far as the bounds
 * demand follows drift, and keeps it at exactly 0 for a runtime that uses our clock.
 * clGetDeviceAndHostTimer would not do: it is optional, and does not say which host clock it reads.
 */
int64_t rs_cl_device_align(struct rs_cl_device *device, const struct rs_cl_times *times)
{
    bool has_queued = times->queued && times->queued <= times->start;
    uint64_t lowest = (uint64_t)times->called_ns - (has_queued ? times->queued : times->start);
    uint64_t highest = (uint64_t)times->seen_done_ns - times->end;

    if (has_queued && is_less((uint64_t)times->returned_ns - times->queued, highest))
        highest = (uint64_t)times->returned_ns - times->queued;
    if (!device->aligned)
        device->offset_ns = is_less(highest, 0) ? lowest : 0;
    device->aligned = true;
    if (is_less(highest, device->offset_ns))
        device->offset_ns = highest;
    if (is_less(device->offset_ns, lowest))
        device->offset_ns = lowest;
    return (int64_t)(times->start + device->offset_ns);
}
