/* read/recording/owners.h: which of a process's GPUs each traced call and range belongs to.
 *
 * A launch goes with its work, and the rest of a thread with the GPUs that it launches work on. */
#ifndef RS_READ_RECORDING_OWNERS_H
#define RS_READ_RECORDING_OWNERS_H

#include "base/sort.h"
#include "read/recording/joint.h"

/* Zeroed, it gives everything to the first unit. */
struct rs_owners {
    rs_keys launches; /* (start ticks, 0, unit) */
    rs_keys threads;  /* (tid, 0, unit) */
};

/* False if memory has run out. */
bool rs_owners_find(struct rs_owners *owners, const struct rs_view *view,
                    const struct rs_recording *recording);

/* A bit for each unit on which the thread launched work. */
uint64_t rs_owners_of_thread(const struct rs_owners *owners, int32_t tid);

/* A bit for each unit that has the call, on a thread with those bits. */
uint64_t rs_owners_of_call(const struct rs_owners *owners, uint64_t of_thread,
                           uint64_t start_ticks);

void rs_owners_free(struct rs_owners *owners);

#endif
