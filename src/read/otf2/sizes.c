/* read/otf2/sizes.c: the format does not say what a collective "sent" and "received". Score-P adds
 * up what goes to each member, the rank itself included unless the call is in place. EZTrace gives
 * the call's counts in bytes. */
#include "read/otf2/sizes.h"

enum rs_op rs_otf2_op(OTF2_CollectiveOp op)
{
    static const enum rs_op ops[] = {
        [OTF2_COLLECTIVE_OP_BARRIER] = RS_OP_BARRIER,
        [OTF2_COLLECTIVE_OP_BCAST] = RS_OP_BROADCAST,
        [OTF2_COLLECTIVE_OP_GATHER] = RS_OP_GATHER,
        [OTF2_COLLECTIVE_OP_GATHERV] = RS_OP_GATHER,
        [OTF2_COLLECTIVE_OP_SCATTER] = RS_OP_SCATTER,
        [OTF2_COLLECTIVE_OP_SCATTERV] = RS_OP_SCATTER,
        [OTF2_COLLECTIVE_OP_ALLGATHER] = RS_OP_ALL_GATHER,
        [OTF2_COLLECTIVE_OP_ALLGATHERV] = RS_OP_ALL_GATHER,
        [OTF2_COLLECTIVE_OP_ALLTOALL] = RS_OP_ALL_TO_ALL,
        [OTF2_COLLECTIVE_OP_ALLTOALLV] = RS_OP_ALL_TO_ALL,
        [OTF2_COLLECTIVE_OP_ALLTOALLW] = RS_OP_ALL_TO_ALL,
        [OTF2_COLLECTIVE_OP_ALLREDUCE] = RS_OP_ALL_REDUCE,
        [OTF2_COLLECTIVE_OP_REDUCE] = RS_OP_REDUCE,
        [OTF2_COLLECTIVE_OP_REDUCE_SCATTER] = RS_OP_REDUCE_SCATTER,
        [OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK] = RS_OP_REDUCE_SCATTER,
    };

    return op < RS_COUNT(ops) && ops[op] != RS_OP_UNKNOWN ? ops[op] : RS_OP_OTHER;
}

static int64_t share(int64_t bytes, int32_t members)
{
    return bytes == RS_UNKNOWN || members <= 0 ? RS_UNKNOWN : bytes / members;
}

static bool divides(int64_t bytes, int64_t members, int64_t element_bytes)
{
    return members > 0 && bytes % (members * element_bytes) == 0;
}

/* No event says whether a call was in place. It is taken to be only where that alone gives whole
 * 4-byte elements, or whole bytes. */
static int64_t piece_for_each(int64_t sent, int32_t size)
{
    bool is_in_place = sent != RS_UNKNOWN && !divides(sent, size, 4) &&
                       divides(sent, size - 1, divides(sent, size, 1) ? 4 : 1);

    return share(sent, size - is_in_place);
}

static int64_t by_eztrace(OTF2_CollectiveOp op, int64_t sent, int64_t received, int32_t size,
                          bool is_root)
{
    switch (op) {
    case OTF2_COLLECTIVE_OP_SCATTER:
        return is_root ? rs_multiply(sent, size) : 0;
    case OTF2_COLLECTIVE_OP_SCATTERV:
        return is_root ? sent : 0;
    case OTF2_COLLECTIVE_OP_ALLTOALL:
        return rs_multiply(sent ? sent : received, size);
    case OTF2_COLLECTIVE_OP_ALLGATHER:
    case OTF2_COLLECTIVE_OP_GATHER:
        return sent ? sent : received; /* In place, the count to send may be 0. */
    default:
        return sent;
    }
}

int64_t rs_otf2_input_bytes(enum rs_otf2_writer writer, const struct rs_otf2_transfer *transfer,
                            int32_t group_size, bool is_root)
{
    int64_t sent = rs_otf2_bytes(transfer->sent_bytes);
    int64_t received = rs_otf2_bytes(transfer->received_bytes);
    enum rs_op op = rs_otf2_op(transfer->op);

    if (op == RS_OP_OTHER || group_size == RS_NONE)
        return RS_UNKNOWN;
    if (writer == RS_OTF2_BY_EZTRACE)
        return by_eztrace(transfer->op, sent, received, group_size, is_root);
    switch (op) {
    case RS_OP_ALL_REDUCE:
    case RS_OP_ALL_GATHER:
        return writer == RS_OTF2_BY_RANKSCOPE ? share(sent, group_size)
                                              : piece_for_each(sent, group_size);
    case RS_OP_BROADCAST:
        return received;
    case RS_OP_REDUCE:
    case RS_OP_GATHER:
        return is_root && sent == 0 ? share(received, group_size - 1) : sent;
    default:
        return sent;
    }
}
