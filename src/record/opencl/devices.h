/* record/opencl/devices.h: numbers devices, and aligns their clocks with the host's. */
#ifndef RS_RECORD_OPENCL_DEVICES_H
#define RS_RECORD_OPENCL_DEVICES_H

#include "record/opencl/layer.h"
#include "record/shared/handles.h"

struct rs_cl_device {
    struct rs_handle_entry entry;
    bool numbered;
    int32_t number;
    bool aligned;
    uint64_t offset_ns; /* the host's clock minus the device's, modulo 2^64 */
};

/* Describes the device in the recording when it is first used. NULL if memory ran out. */
struct rs_cl_device *rs_cl_device_get(cl_device_id handle);

/* RS_REC_NONE if it is not known. */
int32_t rs_cl_device_number(cl_device_id handle);

/* A new sub-device may have the handle of one that was released. */
void rs_cl_devices_forget(const cl_device_id *handles, cl_uint count);

/* One command, as both clocks saw it. */
struct rs_cl_times {
    int64_t called_ns, returned_ns; /* host: around the call that enqueued it */
    int64_t seen_done_ns;           /* host: some time after it ended */
    cl_ulong queued, start, end;    /* device */
};

/* The command's start on the host's clock. Call it under the lock. */
int64_t rs_cl_device_align(struct rs_cl_device *device, const struct rs_cl_times *times);

#endif
