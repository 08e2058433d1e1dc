/* record/hip/devices.h: each device's spare events, and its clock. Devices have HIP's numbers. */
#ifndef RS_RECORD_HIP_DEVICES_H
#define RS_RECORD_HIP_DEVICES_H

#include "record/hip/runtime.h"

/* The two events around a command. */
struct rs_hip_pair {
    struct rs_hip_pair *next;
    hipEvent_t start, end;
    int32_t device;
    int64_t recorded_ns; /* just before `start` was recorded */
    struct rs_device_command command;
    uint32_t grid[3], block[3]; /* grid[0] is 0 if there are none */
};

/* Each puts the device into the recording. RS_REC_NONE if the runtime will not say. */
int32_t rs_hip_device(int number);
int32_t rs_hip_current_device(void);
int32_t rs_hip_stream_device(hipStream_t stream);

/* ---- Call these under the lock ---- */

/* NULL if the runtime gives no events. */
struct rs_hip_pair *rs_hip_pair_take(int32_t device);
void rs_hip_pair_give_back(struct rs_hip_pair *pair);

/* Sets the start and duration of the command, which has ended. The runtime may still answer that
 * the first event is not ready: it learns of each on its own. */
hipError_t rs_hip_pair_read(struct rs_hip_pair *pair);

/* Lets go of all spare events, without a call: they may be gone already. */
void rs_hip_devices_forget(void);

#endif
