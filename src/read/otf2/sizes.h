/* read/otf2/sizes.h: a collective's op and input, from the bytes that a writer says it moved. */
#ifndef RS_READ_OTF2_SIZES_H
#define RS_READ_OTF2_SIZES_H

#include "read/otf2/archive.h"

static inline int64_t rs_otf2_bytes(uint64_t stated)
{
    return stated < INT64_MAX ? (int64_t)stated : RS_UNKNOWN;
}

enum rs_op rs_otf2_op(OTF2_CollectiveOp op);

/* The rank's input, as in rs_collective_total. */
int64_t rs_otf2_input_bytes(enum rs_otf2_writer writer, const struct rs_otf2_transfer *transfer,
                            int32_t group_size, bool is_root);

#endif
