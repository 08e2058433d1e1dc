/* record/mpi/wrappers/operation.h: one transfer or collective, and how it is counted. */
#ifndef RS_RECORD_MPI_WRAPPERS_OPERATION_H
#define RS_RECORD_MPI_WRAPPERS_OPERATION_H

#include "record/mpi/wrappers/comms.h"

struct rs_mpi_operation {
    enum rs_rec_op op;
    uint32_t group;
    int32_t peer; /* a world rank; for a collective, the root */
    int64_t tag;  /* for a collective, its number in the group */
    uint64_t bytes;
};

RS_INLINE bool rs_mpi_is_collective(enum rs_rec_op op)
{
    return op >= RS_REC_OP_BARRIER;
}

RS_INLINE enum rs_rec_direction rs_mpi_direction(enum rs_rec_op op)
{
    if (rs_mpi_is_collective(op))
        return RS_REC_CONTRIBUTED;
    return op == RS_REC_OP_RECV || op == RS_REC_OP_GET ? RS_REC_RECEIVED : RS_REC_SENT;
}

RS_INLINE void rs_mpi_trace(const struct rs_call *call, struct rs_mpi_operation operation,
                            enum rs_rec_phase phase, uint64_t request)
{
    rs_trace_message(call->thread, (struct rs_rec_message_item){.op = (uint8_t)operation.op,
                                                                .phase = (uint8_t)phase,
                                                                .group = operation.group,
                                                                .peer = operation.peer,
                                                                .tag = (int32_t)operation.tag,
                                                                .bytes = operation.bytes,
                                                                .request = request});
}

/* Adds a transfer between two ranks to the traffic of `function` and to the link. */
RS_INLINE void rs_mpi_count_transfer(const struct rs_call *call, const struct rs_function *function,
                                     struct rs_mpi_operation transfer)
{
    rs_function_add_traffic(call->thread, function, rs_mpi_direction(transfer.op), transfer.bytes);
    rs_link_add(call->thread, &rs_mpi.backend, transfer.op, transfer.peer, transfer.bytes);
    call->row->bytes += transfer.bytes;
}

/* What a completed receive really got, whatever it asked for. */
RS_INLINE struct rs_mpi_operation rs_mpi_received(const struct rs_mpi_members *peers,
                                                  uint32_t group, const MPI_Status *status)
{
    return (struct rs_mpi_operation){RS_REC_OP_RECV, group,
                                     rs_mpi_world_rank(peers, status->MPI_SOURCE), status->MPI_TAG,
                                     rs_mpi_status_bytes(status)};
}

/* What a collective's arguments say that one peer gets. */
struct rs_mpi_share {
    int32_t peer;
    uint64_t bytes;
};

/* What a collective has beyond its operation. */
struct rs_mpi_spread {
    uint32_t members;
    bool linked;
    int share_count; /* kept only for a persistent collective, which counts them at each start */
    struct rs_mpi_share *shares;
};

/* Adds a collective to the traffic of the call, to the group's totals, and to the kept shares. */
RS_INLINE void rs_mpi_count_collective(const struct rs_call *call,
                                       struct rs_mpi_operation collective,
                                       const struct rs_mpi_spread *spread)
{
    rs_collective_add(call, collective.op, spread->members, collective.peer, spread->linked,
                      collective.bytes);
    if (collective.op != RS_REC_OP_BARRIER)
        rs_function_add_traffic(call->thread, call->function, RS_REC_CONTRIBUTED, collective.bytes);
    for (int i = 0; i < spread->share_count; i++)
        rs_link_add(call->thread, &rs_mpi.backend, collective.op, spread->shares[i].peer,
                    spread->shares[i].bytes);
}

#endif
