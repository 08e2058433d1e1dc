/* read/devices.h: makes a rank of each device of a process that drives several. */
#ifndef RS_READ_DEVICES_H
#define RS_READ_DEVICES_H

#include "read/reader.h"

/* For a closed part. If several of its devices did work, it keeps the lowest, and the sink gets a
 * part for each other. Steps go to all; a host event goes with the device that it launched work
 * on, and else with the lowest. */
void rs_sink_split_devices(struct rs_sink *sink, struct rs_rank *part);

/* Whether communication kernels ran on several of its devices, which then meet each other. The part
 * must have its events. */
bool rs_devices_communicate(const struct rs_rank *part);

#endif
