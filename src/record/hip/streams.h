/* record/hip/streams.h: puts an event before and after each command, and reads them once they have
 * passed. Nothing here ever waits for the device. */
#ifndef RS_RECORD_HIP_STREAMS_H
#define RS_RECORD_HIP_STREAMS_H

#include "record/hip/devices.h"

/* A call that starts a command, on the wrapper's stack. */
struct rs_hip_launch {
    hipStream_t stream;
    int32_t device;   /* if the command is timed */
    bool is_captured; /* it goes into a graph, and does not run now */
    struct rs_hip_pair *pair;

    /* What the command does, for the wrapper to fill in once the call has succeeded. */
    enum rs_rec_measure measure;
    uint32_t name;
    struct rs_transfer transfer;
    uint32_t grid[3], block[3];
};

void rs_hip_launch_begin(struct rs_hip_launch *launch, hipStream_t stream);
void rs_hip_launch_end(struct rs_hip_launch *launch, const struct rs_call *call, hipError_t status);

/* Counts the commands that have ended. */
void rs_hip_streams_poll(void);

void rs_hip_stream_destroying(hipStream_t handle);
void rs_hip_device_resetting(void);

/* Asking about an event spoils a capture on its stream, so nothing is asked while any is open. */
void rs_hip_capture_beginning(void);
void rs_hip_capture_began(hipStream_t stream, hipError_t status);
void rs_hip_capture_ended(hipStream_t stream, hipError_t status);

/* In a forked child: the commands in flight are the parent's. */
void rs_hip_streams_disown(void);

#endif
