/* read/recording/operations.h: puts the traced operations of NCCL on the kernels that ran them. */
#ifndef RS_READ_RECORDING_OPERATIONS_H
#define RS_READ_RECORDING_OPERATIONS_H

#include "model/launches.h"
#include "read/recording/recording.h"

struct rs_posted_operation {
    struct rs_rec_operation_item item;
    uint64_t first_ticks, last_ticks; /* of its launch */
};

/* What a trace holds of them, gathered while it is decoded. Zeroed is empty. */
struct rs_operations {
    RS_VEC(struct rs_posted_operation) posted;
    size_t launched; /* how many of those have had their launch item */
    RS_VEC(struct rs_rec_operation_time_item) times;
    rs_keys kernels; /* (launch ticks, 0, event) of the kernels that communicate */
};

static inline void rs_operations_launch(struct rs_operations *operations,
                                        const struct rs_rec_launch_item *launch)
{
    for (; operations->launched < operations->posted.count; operations->launched++) {
        operations->posted.items[operations->launched].first_ticks = launch->first_ticks;
        operations->posted.items[operations->launched].last_ticks = launch->last_ticks;
    }
}

/* Adds the comms, and an event for each timed operation without a kernel. Frees `operations`. */
void rs_operations_finish(struct rs_operations *operations, struct rs_conversion *conversion,
                          struct rs_correlations *launches);

#endif
