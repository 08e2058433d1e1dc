/* read/memory.h: turns an allocator's events into a part's memory in use, and its blocks. */
#ifndef RS_READ_MEMORY_H
#define RS_READ_MEMORY_H

#include "model/rank.h"

struct rs_memory_change {
    int64_t time_ns;
    int64_t address, bytes;                  /* negative bytes free a block; 0 is no block */
    int64_t allocated_bytes, reserved_bytes; /* the totals afterwards, if the input has them */
    int32_t device;                          /* or RS_HOST_MEMORY */
    uint32_t track, op, line;                /* as in struct rs_allocation */
};

typedef RS_VEC(struct rs_memory_change) rs_memory_changes;

static inline bool rs_wants_memory(const struct rs_rank *part)
{
    return rs_rank_needs(part, RS_FACET_MEMORY | RS_FACET_SAMPLES);
}

/* Fills what the part needs of memory_uses, allocations and samples, and frees the changes. Changes
 * with one time keep their order, and are set a nanosecond apart. Where an input has no totals, the
 * allocated total is that of the blocks seen. */
void rs_memory_changes_close(rs_memory_changes *changes, struct rs_rank *part);

/* Adds a device's totals at a moment to what the part needs of memory_uses and samples. */
void rs_memory_add_use(struct rs_rank *part, struct rs_memory_use use);

#endif
