/* record/ze/devices.h: numbers devices, and turns their timestamps into the host's time. */
#ifndef RS_RECORD_ZE_DEVICES_H
#define RS_RECORD_ZE_DEVICES_H

#include "record/ze/runtime.h"

enum {
    RS_ZE_SLACK_NS = 1000000 /* how wrong a reading of both clocks may be */
};

struct rs_ze_device {
    struct rs_handle_entry entry;
    bool numbered;
    int32_t number;
    double tick_ns; /* 0 if the driver does not say */
    double ticks_per_ns;
    uint64_t kernel_mask; /* the bits of a kernel timestamp that count */
    uint64_t common_mask; /* those that the global timer has too */
    /* The latest reading of both clocks at once. */
    bool paired;
    int64_t pair_ns;
    uint64_t pair_ticks;
};

/* A moment on both clocks. */
struct rs_ze_moment {
    int64_t host_ns;
    bool has_ticks;
    uint64_t ticks;
};

/* These three take the lock. Devices are numbered in the driver's order, whichever of them the
 * program uses, so that ranks agree. */
void rs_ze_devices_list(ze_driver_handle_t driver);
void rs_ze_devices_list_parts(ze_device_handle_t parent);
int32_t rs_ze_device_number(ze_device_handle_t handle);

/* Call the rest under the lock. NULL if memory ran out. */
struct rs_ze_device *rs_ze_device_get(ze_device_handle_t handle);

struct rs_ze_moment rs_ze_device_moment(struct rs_ze_device *device, int64_t host_ns);

/* Sets the command's start and duration. False if the timestamps cannot be those of a command that
 * was submitted then, as when the device has written only half of them. */
bool rs_ze_device_times(const struct rs_ze_device *device, struct rs_ze_moment submitted,
                        ze_kernel_timestamp_data_t stamps, struct rs_device_command *command);

#endif
