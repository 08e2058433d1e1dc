/* render/timeline/otf2/operations.c: messages and collectives. Those of every library are written
 * as MPI's, the only ones in the format. */
#include "render/timeline/otf2/writing.h"

static struct rs_otf2_communicator describe_group(struct rs_otf2_writing *writing,
                                                  const struct rs_comm *comm)
{
    const struct rs_rank *rank = writing->rank;
    const struct rs_group *group = rs_rank_group_of(rank, comm->group, comm->group_size);
    struct rs_otf2_definitions *definitions = &writing->definitions;

    if (!group) {
        bool spans_world = comm->group_size > 0 && comm->group_size == rank->world_size;

        return (struct rs_otf2_communicator){spans_world ? RS_OTF2_WORLD : OTF2_UNDEFINED_COMM,
                                             rank->world_size};
    }

    rs_ranges members = rs_rank_members(rank, group);
    struct rs_otf2_communicator communicator = {
        RS_OTF2_WORLD + 1 +
            rs_otf2_id(
                &definitions->comms,
                RS_TUPLE(rs_otf2_string(definitions, rs_rank_text(rank, group->name)),
                         rs_otf2_string(definitions, rs_rank_text(rank, group->members)),
                         rs_otf2_string(definitions, rs_rank_text(rank, group->description)))),
        rs_ranges_length(&members)};
    for (size_t i = 0; i < members.count; i++)
        rs_otf2_mention(writing, members.items[i].last);
    writing->failed |= members.failed;
    RS_VEC_FREE(&members);
    return communicator;
}

/* A collective needs to know its members, while the world will do for a message. */
static struct rs_otf2_communicator communicator_of(struct rs_otf2_writing *writing,
                                                   const struct rs_comm *comm)
{
    uint32_t index = rs_otf2_id(&writing->groups, RS_TUPLE(comm->group, comm->group_size));
    struct rs_otf2_communicator communicator = {OTF2_UNDEFINED_COMM};

    if (index == writing->communicators.count)
        RS_PUSH(&writing->communicators, describe_group(writing, comm));
    if (index < writing->communicators.count)
        communicator = writing->communicators.items[index];
    if (rs_op_is_p2p(comm->op) && (!comm->group || communicator.id == OTF2_UNDEFINED_COMM))
        communicator.id = RS_OTF2_WORLD;
    return communicator;
}

static OTF2_CommRef comm_id(struct rs_otf2_writing *writing, const struct rs_comm *comm)
{
    return communicator_of(writing, comm).id;
}

static OTF2_CollectiveOp collective_op(enum rs_op op)
{
    static const OTF2_CollectiveOp ops[] = {
        [RS_OP_ALL_REDUCE] = OTF2_COLLECTIVE_OP_ALLREDUCE,
        [RS_OP_ALL_GATHER] = OTF2_COLLECTIVE_OP_ALLGATHER,
        [RS_OP_REDUCE_SCATTER] = OTF2_COLLECTIVE_OP_REDUCE_SCATTER,
        [RS_OP_BROADCAST] = OTF2_COLLECTIVE_OP_BCAST,
        [RS_OP_REDUCE] = OTF2_COLLECTIVE_OP_REDUCE,
        [RS_OP_ALL_TO_ALL] = OTF2_COLLECTIVE_OP_ALLTOALL,
        [RS_OP_GATHER] = OTF2_COLLECTIVE_OP_GATHER,
        [RS_OP_SCATTER] = OTF2_COLLECTIVE_OP_SCATTER,
        [RS_OP_BARRIER] = OTF2_COLLECTIVE_OP_BARRIER,
    };

    return ops[op];
}

static bool is_expressible(struct rs_otf2_writing *writing, const struct rs_comm *comm)
{
    if (comm->op == RS_OP_SEND || comm->op == RS_OP_RECV)
        return comm->peer != RS_NONE;
    return comm->op >= RS_OP_ALL_REDUCE && comm->op <= RS_OP_BARRIER &&
           comm_id(writing, comm) != OTF2_UNDEFINED_COMM;
}

void rs_otf2_list_operations(struct rs_otf2_writing *writing, const bool *is_shown)
{
    const struct rs_rank *rank = writing->rank;

    for (uint32_t i = 0; i < rank->comms.count; i++) {
        const struct rs_comm *comm = &rank->comms.items[i];

        if (comm->event == RS_NO_EVENT || !is_shown[comm->event] || !is_expressible(writing, comm))
            continue;
        rs_otf2_mention(writing, rs_max(comm->peer, rank->world_size - 1));
        RS_PUSH(&writing->by_event, (struct rs_key){comm->event, 0, i});
        if (rank->events.kind[comm->event] == RS_KIND_COMM_API && comm->called_ns != RS_UNKNOWN &&
            comm->called_ns < rank->events.start_ns[comm->event])
            RS_PUSH(&writing->postings,
                    (struct rs_key){rank->events.track[comm->event], comm->called_ns, i});
    }
    rs_keys_sort(&writing->by_event);
    rs_keys_sort(&writing->postings);
}

static uint64_t bytes_of(const struct rs_comm *comm)
{
    return (uint64_t)rs_max(comm->in_bytes >= 0 ? comm->in_bytes : comm->out_bytes, 0);
}

static uint32_t tag_of(const struct rs_comm *comm)
{
    return comm->tag == RS_UNKNOWN ? 0 : (uint32_t)comm->tag;
}

/* As Score-P counts them: what goes to and comes from each member, the rank itself included. */
static void collective_bytes(const struct rs_comm *comm, uint64_t size, bool is_root,
                             uint64_t *sent, uint64_t *received)
{
    uint64_t own = (uint64_t)rs_max(comm->in_bytes, 0);

    *sent = *received = own;
    if (comm->op == RS_OP_ALL_REDUCE || comm->op == RS_OP_ALL_GATHER)
        *sent = *received = own * size;
    else if (comm->op == RS_OP_BROADCAST)
        *sent = is_root ? own * size : 0;
    else if (comm->op == RS_OP_REDUCE || comm->op == RS_OP_GATHER)
        *received = is_root ? own * size : 0;
    else if (comm->op == RS_OP_SCATTER)
        *received = is_root ? own / size : (uint64_t)rs_max(comm->out_bytes, 0);
}

/* An operation's index serves as its request. */
static void post(struct rs_otf2_writing *writing, OTF2_EvtWriter *writer, uint64_t time,
                 uint32_t index)
{
    const struct rs_otf2_calls *call = &writing->output.call;
    const struct rs_comm *comm = &writing->rank->comms.items[index];

    writing->is_posted[index] = true;
    if (comm->op == RS_OP_SEND)
        call->MpiIsend(writer, NULL, time, (uint32_t)comm->peer, comm_id(writing, comm),
                       tag_of(comm), bytes_of(comm), index);
    else if (comm->op == RS_OP_RECV)
        call->MpiIrecvRequest(writer, NULL, time, index);
    else
        call->NonBlockingCollectiveRequest(writer, NULL, time, index);
}

static void end_collective(struct rs_otf2_writing *writing, OTF2_EvtWriter *writer, uint64_t time,
                           uint32_t index, bool *has_begun)
{
    const struct rs_otf2_calls *call = &writing->output.call;
    const struct rs_comm *comm = &writing->rank->comms.items[index];
    uint32_t root = comm->peer == RS_NONE ? OTF2_COLLECTIVE_ROOT_NONE : (uint32_t)comm->peer;
    uint64_t sent, received;

    collective_bytes(comm, (uint64_t)rs_max(communicator_of(writing, comm).size, 1),
                     comm->peer == writing->rank->number, &sent, &received);
    if (writing->is_posted[index]) {
        call->NonBlockingCollectiveComplete(writer, NULL, time, collective_op(comm->op),
                                            comm_id(writing, comm), root, sent, received, index);
        return;
    }
    /* They cannot overlap, so only the first of a batch began with the slice. */
    if (!*has_begun)
        call->MpiCollectiveBegin(writer, NULL, time);
    call->MpiCollectiveEnd(writer, NULL, time, collective_op(comm->op), comm_id(writing, comm),
                           root, sent, received);
    *has_begun = false;
}

struct span {
    size_t first, end;
};

/* The positions of the sorted keys that equal (major, minor). */
static struct span keys_at(const rs_keys *keys, int64_t major, int64_t minor)
{
    size_t end = rs_keys_count_up_to(keys, major, minor), first = end;

    while (first > 0 && keys->items[first - 1].major == major &&
           keys->items[first - 1].minor == minor)
        first--;
    return (struct span){first, end};
}

void rs_otf2_begin_operations(struct rs_otf2_writing *writing, OTF2_EvtWriter *writer,
                              const struct rs_slice *slice)
{
    const struct rs_otf2_calls *call = &writing->output.call;
    const struct rs_events *events = &writing->rank->events;
    struct span posted =
        keys_at(&writing->postings, events->track[slice->event], events->start_ns[slice->event]);
    struct span own = keys_at(&writing->by_event, slice->event, 0);
    uint64_t time = (uint64_t)slice->start_ns;
    bool has_begun = false;

    for (size_t i = posted.first; i < posted.end; i++)
        if (!writing->is_posted[writing->postings.items[i].item])
            post(writing, writer, time, writing->postings.items[i].item);
    for (size_t i = own.first; i < own.end; i++) {
        const struct rs_comm *comm = &writing->rank->comms.items[writing->by_event.items[i].item];

        if (writing->is_posted[writing->by_event.items[i].item] || comm->op == RS_OP_RECV)
            continue;
        if (comm->op == RS_OP_SEND)
            call->MpiSend(writer, NULL, time, (uint32_t)comm->peer, comm_id(writing, comm),
                          tag_of(comm), bytes_of(comm));
        else if (!has_begun)
            call->MpiCollectiveBegin(writer, NULL, time);
        has_begun |= comm->op != RS_OP_SEND;
    }
}

void rs_otf2_end_operations(struct rs_otf2_writing *writing, OTF2_EvtWriter *writer,
                            const struct rs_slice *slice)
{
    const struct rs_otf2_calls *call = &writing->output.call;
    struct span own = keys_at(&writing->by_event, slice->event, 0);
    uint64_t time = (uint64_t)slice->end_ns;
    bool has_begun = true;

    for (size_t i = own.first; i < own.end; i++) {
        uint32_t index = writing->by_event.items[i].item;
        const struct rs_comm *comm = &writing->rank->comms.items[index];

        if (comm->op == RS_OP_RECV && writing->is_posted[index])
            call->MpiIrecv(writer, NULL, time, (uint32_t)comm->peer, comm_id(writing, comm),
                           tag_of(comm), bytes_of(comm), index);
        else if (comm->op == RS_OP_RECV)
            call->MpiRecv(writer, NULL, time, (uint32_t)comm->peer, comm_id(writing, comm),
                          tag_of(comm), bytes_of(comm));
        else if (comm->op != RS_OP_SEND)
            end_collective(writing, writer, time, index, &has_begun);
        else if (writing->is_posted[index])
            call->MpiIsendComplete(writer, NULL, time, index);
    }
}
