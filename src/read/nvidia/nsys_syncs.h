/* read/nvidia/nsys_syncs.h: the synchronisations that an Nsight Systems export records. */
#ifndef RS_READ_NVIDIA_NSYS_SYNCS_H
#define RS_READ_NVIDIA_NSYS_SYNCS_H

#include "read/nvidia/activities.h"

/* Of the table CUPTI_ACTIVITY_KIND_CUDA_EVENT: ID is the recording call, and SOURCE the event. */
void rs_nsys_take_event_record(struct rs_cuda_process *process, const struct rs_cupti_row *row);

/* Of CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, after all of those: KIND is its type. */
void rs_nsys_take_sync(struct rs_cuda_process *process, const struct rs_cupti_row *row,
                       int32_t device);

#endif
