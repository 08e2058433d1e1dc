/* read/recording/operations.h: puts the traced operations of NCCL on the kernels that ran them. */
#ifndef RS_READ_RECORDING_OPERATIONS_H
#define RS_READ_RECORDING_OPERATIONS_H

#include "model/launches.h"
#include "read/recording/recording.h"

struct rs_posted_operation {
    struct rs_rec_operation_item item;
    uint64_t first_ticks, last_ticks; /* of its launch */
    uint32_t batch;                   /* from 1, the same for those that share a launch item */
    bool in_turn;
};

/* What a trace holds of them, gathered while it is decoded. Zeroed is empty. */
struct rs_operations {
    RS_VEC(struct rs_posted_operation) posted;
    size_t launched; /* how many of those have had their launch item */
    RS_VEC(struct rs_rec_operation_time_item) times;
    rs_keys kernels; /* (launch ticks, start, event) of the kernels that communicate */
};

static inline void rs_operations_launch(struct rs_operations *operations,
                                        const struct rs_rec_launch_item *launch)
{
    uint32_t batch = (uint32_t)operations->launched + 1;

    for (; operations->launched < operations->posted.count; operations->launched++) {
        struct rs_posted_operation *posted = &operations->posted.items[operations->launched];

        *posted = (struct rs_posted_operation){posted->item, launch->first_ticks,
                                               launch->last_ticks, batch, launch->in_turn};
    }
}

/* Adds the comms, and an event for each timed operation without a kernel. Frees `operations`. */
void rs_operations_finish(struct rs_operations *operations, struct rs_conversion *conversion,
                          struct rs_correlations *launches);

#endif
