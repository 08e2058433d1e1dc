/* job/receives.c: tells receives from other communication. */
#include "job/receives.h"

/* With its group stated, this is the library's own call, not a guess from a kernel's name. */
static bool is_batch(const struct rs_rank *rank, const struct rs_comm *comm)
{
    return comm->op == RS_OP_SEND_RECV && comm->group && comm->event != RS_NO_EVENT &&
           rank->events.kind[comm->event] == RS_KIND_COMM_KERNEL;
}

bool rs_has_batches(const struct rs_rank *rank)
{
    for (size_t i = 0; i < rank->comms.count; i++)
        if (is_batch(rank, &rank->comms.items[i]))
            return true;
    return false;
}

const uint8_t *rs_find_receives(const struct rs_rank *rank, struct rs_arena *arena)
{
    enum {
        HAS_KNOWN_OP = 1,
        HAS_RECEIVE = 2
    };
    uint8_t *receives = RS_NEW(arena, uint8_t, rank->events.count);
    uint8_t *tracks = RS_NEW(arena, uint8_t, rank->tracks.count);

    if (!receives || !tracks)
        return NULL;
    for (size_t i = 0; i < rank->comms.count; i++) {
        const struct rs_comm *comm = &rank->comms.items[i];

        if (comm->event == RS_NO_EVENT || comm->op == RS_OP_UNKNOWN || comm->op == RS_OP_SEND_RECV)
            continue;
        tracks[rank->events.track[comm->event]] |=
            comm->op == RS_OP_RECV ? HAS_KNOWN_OP | HAS_RECEIVE : HAS_KNOWN_OP;
        if (comm->op == RS_OP_RECV)
            receives[comm->event] = RS_RECEIVES_YES;
    }
    /* A kernel such as SendRecv or Generic hides its op. A communicator keeps to its own stream,
     * so one on a stream of known collectives is no receive; of any other we cannot say. */
    for (size_t i = 0; i < rank->comms.count; i++) {
        const struct rs_comm *comm = &rank->comms.items[i];

        if (comm->event != RS_NO_EVENT &&
            (comm->op == RS_OP_UNKNOWN || comm->op == RS_OP_SEND_RECV) &&
            (tracks[rank->events.track[comm->event]] != HAS_KNOWN_OP || is_batch(rank, comm)))
            receives[comm->event] = RS_RECEIVES_PERHAPS;
    }
    return receives;
}
