/* record/hip/devices.c: see devices.h. */
#include "record/hip/devices.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_DEVICES = 256,
    MAX_PAIRS = 1 << 15,          /* far more commands than a device's queues hold */
    NO_SYSTEM_FENCE = 0x20000000, /* hipEventDisableSystemFence, which older runtimes refuse */
    LAST_SPECIAL_STREAM = 2,      /* the null, legacy and per-thread streams */
    ANCHOR_LIFE_MS = 10,          /* a float holds this many to the nanosecond */
};

/* HIP gives only the time between two events. So a device's clock is counted from an anchor, the
 * start of some recent command. */
struct device {
    bool described;
    uint32_t pair_count;
    struct rs_hip_pair *spares;
    struct rs_hip_pair *anchor;
    int64_t anchor_ns; /* on the host's clock */
};

static struct device devices[MAX_DEVICES];

/* The UUID is 16 characters of text. */
static void describe(int32_t number)
{
    char name[256] = "", uuid[sizeof(hipUUID) + 1] = "";
    hipUUID given = {0};
    hipError_t before = rs_hip_hide_errors_begin();

    RS_REAL(hipDeviceGetName)(name, sizeof name - 1, number);
    RS_REAL(hipDeviceGetUuid)(&given, number);
    rs_hip_hide_errors_end(before);
    for (size_t i = 0; i < sizeof given.bytes && isalnum((unsigned char)given.bytes[i]); i++)
        uuid[i] = given.bytes[i];
    /* Devices without one give XX, or zeros. */
    rs_device_describe(&rs_shim.backend, number, RS_REC_NONE, *name ? name : NULL,
                       uuid[strspn(uuid, "0X")] ? uuid : NULL);
}

int32_t rs_hip_device(int number)
{
    if (number < 0 || number >= MAX_DEVICES)
        return RS_REC_NONE;
    if (!__atomic_load_n(&devices[number].described, __ATOMIC_RELAXED) &&
        !__atomic_exchange_n(&devices[number].described, true, __ATOMIC_RELAXED))
        describe(number);
    return number;
}

int32_t rs_hip_current_device(void)
{
    int number = -1;

    return RS_REAL(hipGetDevice)(&number) ? RS_REC_NONE : rs_hip_device(number);
}

static int current_device_for(hipStream_t stream)
{
    (void)stream;
    return rs_hip_current_device();
}

int32_t rs_hip_stream_device(hipStream_t stream)
{
    static int (*found)(hipStream_t);
    int (*device_of)(hipStream_t) = __atomic_load_n(&found, __ATOMIC_RELAXED);

    if ((uintptr_t)stream <= LAST_SPECIAL_STREAM)
        return rs_hip_current_device();
    if (!device_of) {
        device_of = rs_attached_is_vendors() ? rs_attached_find("hipGetStreamDeviceId") : NULL;
        device_of = device_of ? device_of : current_device_for;
        __atomic_store_n(&found, device_of, __ATOMIC_RELAXED);
    }
    return rs_hip_device(device_of(stream));
}

/* ---- Events ---- */

/* Without the fence, an event does not flush the device's caches between the program's kernels. */
static bool make_event(hipEvent_t *event)
{
    return !RS_REAL(hipEventCreateWithFlags)(event, NO_SYSTEM_FENCE) ||
           !RS_REAL(hipEventCreateWithFlags)(event, 0);
}

/* Events belong to the device that is current when they are made. */
static struct rs_hip_pair *make_pair(int32_t device)
{
    struct rs_hip_pair *pair = calloc(1, sizeof *pair);
    int32_t current = rs_hip_current_device();
    bool made = pair && current >= 0 && (current == device || !RS_REAL(hipSetDevice)(device)) &&
                make_event(&pair->start) && make_event(&pair->end);

    if (current >= 0 && current != device)
        RS_REAL(hipSetDevice)(current);
    if (!made) {
        free(pair);
        return NULL;
    }
    pair->device = device;
    return pair;
}

struct rs_hip_pair *rs_hip_pair_take(int32_t device)
{
    struct rs_hip_pair *pair = devices[device].spares;

    if (!pair)
        return devices[device].pair_count++ < MAX_PAIRS ? make_pair(device) : NULL;
    devices[device].spares = pair->next;
    return pair;
}

void rs_hip_pair_give_back(struct rs_hip_pair *pair)
{
    struct device *device = &devices[pair->device];

    if (pair != device->anchor) {
        pair->next = device->spares;
        device->spares = pair;
    }
}

void rs_hip_devices_forget(void)
{
    for (size_t i = 0; i < MAX_DEVICES; i++) {
        devices[i].spares = devices[i].anchor = NULL;
        devices[i].pair_count = 0;
    }
}

/* ---- Times ---- */

static int64_t to_ns(float ms)
{
    return (int64_t)((double)ms * 1e6 + (ms < 0 ? -0.5 : 0.5));
}

/* A command starts after its event was recorded, and has ended by now. The anchor's time moves only
 * as far as those bounds demand, which follows drift, and settles on the quickest start seen. */
hipError_t rs_hip_pair_read(struct rs_hip_pair *pair)
{
    static int64_t recent_ns;
    struct device *device = &devices[pair->device];
    struct rs_hip_pair *old_anchor = device->anchor;
    float duration_ms, since_ms = 0;
    hipError_t status = RS_REAL(hipEventElapsedTime)(&duration_ms, pair->start, pair->end);

    if (status != hipSuccess || !(duration_ms >= 0))
        return status != hipSuccess ? status : hipErrorInvalidValue;
    bool anchored =
        old_anchor && !RS_REAL(hipEventElapsedTime)(&since_ms, old_anchor->start, pair->start);
    int64_t duration_ns = to_ns(duration_ms), since_ns = anchored ? to_ns(since_ms) : 0;
    int64_t start_ns = anchored ? device->anchor_ns + since_ns : pair->recorded_ns;

    /* What had ended by an earlier reading of the clock needs no new one. */
    if (start_ns + duration_ns > recent_ns)
        recent_ns = rs_clock_host_ns();
    if (start_ns + duration_ns > recent_ns)
        start_ns = recent_ns - duration_ns;
    if (start_ns < pair->recorded_ns)
        start_ns = pair->recorded_ns;
    pair->command.start_ns = start_ns;
    pair->command.duration_ns = duration_ns;
    device->anchor_ns = start_ns - since_ns;
    if (!anchored || since_ms > ANCHOR_LIFE_MS) {
        device->anchor = pair;
        device->anchor_ns = start_ns;
        if (old_anchor)
            rs_hip_pair_give_back(old_anchor);
    }
    return hipSuccess;
}
