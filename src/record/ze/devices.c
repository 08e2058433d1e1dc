/* record/ze/devices.c: see devices.h. */
#include "record/ze/devices.h"

#include "record/shared/uuid.h"

#include <time.h>

enum {
    MAX_DEVICES = 256,
    PAIR_LIFE_NS = 100000000, /* clocks drift by some microseconds in this time */
};

static struct rs_handles devices;
static int32_t device_count;

static uint64_t mask_of(uint32_t bits)
{
    return bits && bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;
}

/* Asked for as of version 1.2, the resolution is in ticks a second. Before, it was in whole
 * nanoseconds, which is 0.16% off at 19.2 MHz; older drivers still answer in those. */
static double tick_ns_of(uint64_t resolution)
{
    return resolution >= 100000 ? 1e9 / (double)resolution : (double)resolution;
}

static void describe(struct rs_ze_device *device, ze_device_handle_t handle, int32_t parent)
{
    ze_device_properties_t properties = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2};
    char uuid[RS_BARE_UUID_TEXT_BYTES];
    bool known = !RS_REAL(zeDeviceGetProperties)(handle, &properties);

    if (!known) {
        properties = (ze_device_properties_t){ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
        known = !RS_REAL(zeDeviceGetProperties)(handle, &properties);
    }
    device->tick_ns = known ? tick_ns_of(properties.timerResolution) : 0;
    device->ticks_per_ns = device->tick_ns > 0 ? 1 / device->tick_ns : 0;
    device->kernel_mask = mask_of(properties.kernelTimestampValidBits);
    device->common_mask = device->kernel_mask & mask_of(properties.timestampValidBits);
    properties.name[ZE_MAX_DEVICE_NAME - 1] = '\0';
    rs_uuid_text(properties.uuid.id, uuid);
    rs_device_describe(&rs_shim.backend, device->number, parent, known ? properties.name : NULL,
                       known ? uuid : NULL);
}

static struct rs_ze_device *add(ze_device_handle_t handle, int32_t parent)
{
    struct rs_ze_device *device = handle ? rs_handles_add(&devices, handle, sizeof *device) : NULL;

    if (device && !device->numbered) {
        device->numbered = true;
        device->number = device_count++;
        describe(device, handle, parent);
    }
    return device;
}

struct rs_ze_device *rs_ze_device_get(ze_device_handle_t handle)
{
    return add(handle, RS_REC_NONE);
}

int32_t rs_ze_device_number(ze_device_handle_t handle)
{
    rs_shim_lock();
    const struct rs_ze_device *device = rs_ze_device_get(handle);
    rs_shim_unlock();
    return device ? device->number : RS_REC_NONE;
}

static void add_all(const ze_device_handle_t *handles, uint32_t count, int32_t parent)
{
    rs_shim_lock();
    for (uint32_t i = 0; i < count && i < MAX_DEVICES; i++)
        add(handles[i], parent);
    rs_shim_unlock();
}

void rs_ze_devices_list(ze_driver_handle_t driver)
{
    ze_device_handle_t handles[MAX_DEVICES] = {0};
    uint32_t count = MAX_DEVICES;

    if (!RS_REAL(zeDeviceGet)(driver, &count, handles))
        add_all(handles, count, RS_REC_NONE);
}

void rs_ze_devices_list_parts(ze_device_handle_t parent)
{
    ze_device_handle_t handles[MAX_DEVICES] = {0};
    uint32_t count = MAX_DEVICES;

    if (!RS_REAL(zeDeviceGetSubDevices)(parent, &count, handles))
        add_all(handles, count, rs_ze_device_number(parent));
}

/* The driver does not say which host clock it reads, so its reading counts only if it fits ours. */
static void read_both_clocks(struct rs_ze_device *device)
{
    uint64_t host_ns = 0;
    int64_t before_ns = rs_clock_host_ns();

    device->paired = !RS_REAL(zeDeviceGetGlobalTimestamps)((ze_device_handle_t)device->entry.handle,
                                                           &host_ns, &device->pair_ticks);
    int64_t after_ns = rs_clock_host_ns();
    bool fits = host_ns >= (uint64_t)before_ns && host_ns <= (uint64_t)after_ns;
    device->pair_ns = fits ? (int64_t)host_ns : before_ns + (after_ns - before_ns) / 2;
}

struct rs_ze_moment rs_ze_device_moment(struct rs_ze_device *device, int64_t host_ns)
{
    if (!device->pair_ns || host_ns - device->pair_ns > PAIR_LIFE_NS) {
        read_both_clocks(device);
        if (!device->paired)
            rs_shim_note("a Level Zero device's clock could not be read, so its commands are shown "
                         "from when they were submitted; their durations are right");
    }
    int64_t ticks_since = (int64_t)((double)(host_ns - device->pair_ns) * device->ticks_per_ns);
    return (struct rs_ze_moment){host_ns, device->paired,
                                 device->pair_ticks + (uint64_t)ticks_since};
}

static double longest_between(int64_t first_ns, int64_t last_ns)
{
    return (double)(last_ns - first_ns) * 1.01 + RS_ZE_SLACK_NS;
}

/* Timestamps wrap, after as little as six minutes. So only differences are used, modulo the wrap:
 * from submission to start, and from start to end. */
bool rs_ze_device_times(const struct rs_ze_device *device, struct rs_ze_moment submitted,
                        ze_kernel_timestamp_data_t stamps, struct rs_device_command *command)
{
    static int64_t recent_ns;
    static time_t recent_s;
    time_t now_s = time(NULL); /* far cheaper than the clock */
    double duration_ns =
        (double)((stamps.kernelEnd - stamps.kernelStart) & device->kernel_mask) * device->tick_ns;
    double delay_ns =
        (double)((stamps.kernelStart - submitted.ticks) & device->common_mask) * device->tick_ns;
    double longest_ns = longest_between(submitted.host_ns, recent_ns);

    /* What fits an earlier reading of the clock fits the present one too. */
    if (duration_ns > longest_ns || delay_ns > longest_ns || now_s != recent_s) {
        recent_s = now_s;
        recent_ns = rs_clock_host_ns();
        longest_ns = longest_between(submitted.host_ns, recent_ns);
    }
    if (duration_ns > longest_ns)
        return false;
    if (duration_ns + (double)device->kernel_mask * device->tick_ns < longest_ns)
        rs_shim_note("cannot tell whether some Level Zero commands ran longer than shown: the "
                     "device's timestamps had wrapped before they were read");
    /* That is a start just before submission: the clocks were read a little apart. */
    if (!submitted.has_ticks || delay_ns > longest_ns)
        delay_ns = 0;
    command->start_ns = submitted.host_ns + (int64_t)(delay_ns + 0.5);
    command->duration_ns = (int64_t)(duration_ns + 0.5);
    return true;
}
