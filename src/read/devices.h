/* read/devices.h: makes a rank of each device of a process that drives several. */
#ifndef RS_READ_DEVICES_H
#define RS_READ_DEVICES_H

#include "read/reader.h"

/* If the part has tracks on several devices, it keeps the lowest, and the sink gets a part for each
 * other. They are closed if it was. A launch goes to every device that it launched work on, a
 * thread that serves one device with that device, and the rest of the host with the lowest.
 * Captures and steps go to all. */
void rs_sink_split_devices(struct rs_sink *sink, struct rs_rank *part);

/* Whether communication kernels ran on several of its devices, which then meet each other. The part
 * must have its events. */
bool rs_devices_communicate(const struct rs_rank *part);

#endif
