/* read/stacks.h: turns Python's frames, and the links of backward passes, into a part's stacks. */
#ifndef RS_READ_STACKS_H
#define RS_READ_STACKS_H

#include "base/sort.h"
#include "base/tuples.h"
#include "read/reader.h"

/* What is gathered while a part is read. Zeroed is empty. */
struct rs_stacks {
    /* By name: one more than the index of a frame that had it, or -1 if such are not kept. */
    struct rs_tuples meanings;
    rs_keys forwards, backwards; /* (link, time, track): where the two operators begin */
};

/* A quick test that spares most frames a look-up. */
static inline bool rs_stacks_may_want(struct rs_bytes name)
{
    return name.size > 0 && name.data[0] != '<' && !rs_bytes_starts(name, "torch/");
}

/* Takes a frame named like `nn.Module: Linear_3` or `train.py(42): step`, unless it is a library's.
 */
void rs_stacks_take_frame(struct rs_stacks *stacks, struct rs_rank *part, const rs_vocabulary *own,
                          struct rs_event frame);

/* Once all events are in. It frees `stacks`. */
void rs_stacks_close(struct rs_stacks *stacks, struct rs_rank *part);

void rs_stacks_free(struct rs_stacks *stacks);

/* The string id of `file:line`, or 0 for a file of a framework or of Python itself. */
uint32_t rs_stacks_place(struct rs_rank *part, const rs_vocabulary *own, struct rs_bytes file,
                         int64_t line);

#endif
