/* read/ascend/calls.c: HCCL's collectives, sends and receives. */
#include "read/ascend/part.h"
#include "read/names.h"

struct rs_ascend_call *rs_ascend_make_call(struct rs_ascend_part *part, uint32_t event,
                                           struct rs_ascend_call_name name)
{
    struct rs_events *events = &part->rank->events;
    enum rs_op op = rs_op_from_name(name.type);

    if (event == RS_NO_EVENT ||
        !RS_PUSH(&part->calls,
                 (struct rs_ascend_call){event, op == RS_OP_UNKNOWN ? RS_OP_OTHER : op, name.group,
                                         name.sequence, 0, RS_UNKNOWN, RS_NONE}))
        return NULL;
    events->kind[event] = RS_KIND_COMM_KERNEL;
    events->name[event] = rs_rank_intern(part->rank, name.type);
    return &part->calls.items[part->calls.count - 1];
}

struct rs_ascend_call *rs_ascend_add_call(struct rs_ascend_part *part,
                                          struct rs_ascend_call_name name, int64_t start_ns,
                                          int64_t dur_ns)
{
    uint32_t track = rs_ascend_track(
        part, part->device, "Group",
        name.group == RS_ASCEND_NO_GROUP ? RS_UNKNOWN : rs_ascend_short_id(name.group));
    struct rs_event event = {start_ns, dur_ns, 0, track, RS_KIND_COMM_KERNEL};

    return rs_ascend_make_call(part, rs_ascend_add_event(part, event), name);
}

bool rs_ascend_take_listed_call(struct rs_ascend_reading *reading, int32_t rank,
                                struct rs_ascend_call_name name, int32_t step, int64_t start_ns,
                                int64_t dur_ns)
{
    if (!rs_time_is_possible(start_ns, dur_ns) ||
        (rank == RS_NONE && reading->folder->has_many_ranks))
        return false;

    struct rs_ascend_part *part = rs_ascend_part_for(reading, rank, RS_ASCEND_HAS_CALLS);
    if (!part)
        return true;
    rs_ascend_group_of(part, name.group);

    const struct rs_ascend_call *call = reading->facts & RS_ASCEND_HAS_CALLS
                                            ? rs_ascend_add_call(part, name, start_ns, dur_ns)
                                            : NULL;
    if (call)
        rs_ascend_set_step(part, call->event, step, start_ns, dur_ns);
    return true;
}

static int64_t element_bytes(const char *dtype)
{
    static const struct {
        const char *name;
        int64_t bytes;
    } own[] = {{"FP16", 2}, {"BFP16", 2}, {"FP32", 4}, {"FP64", 8}, {"INT128", 16}, {"HIF8", 1}};

    for (size_t i = 0; dtype && i < RS_COUNT(own); i++)
        if (strcmp(dtype, own[i].name) == 0)
            return own[i].bytes;
    return dtype ? rs_dtype_bytes(rs_bytes_of(dtype)) : RS_UNKNOWN;
}

/* HCCL's count is of one rank's share. Of a batch or an all-to-all it does not give the whole. */
static void size_comm(struct rs_comm *comm, int64_t share_bytes)
{
    int64_t all_bytes =
        rs_multiply(share_bytes, comm->group_size > 0 ? comm->group_size : RS_UNKNOWN);

    switch (comm->op) {
    case RS_OP_ALL_REDUCE:
    case RS_OP_BROADCAST:
    case RS_OP_REDUCE:
    case RS_OP_SEND:
    case RS_OP_RECV:
        comm->in_bytes = comm->out_bytes = share_bytes;
        break;
    case RS_OP_ALL_GATHER:
        comm->in_bytes = share_bytes;
        comm->out_bytes = all_bytes;
        break;
    case RS_OP_REDUCE_SCATTER:
    case RS_OP_SCATTER:
        comm->in_bytes = all_bytes;
        comm->out_bytes = share_bytes;
        break;
    default:
        break;
    }
}

static int32_t other_member(const struct rs_ascend_group *group, int32_t rank)
{
    int64_t position = rs_ranges_position(&group->members, rank);

    return rs_ranges_length(&group->members) == 2 && position >= 0
               ? (int32_t)rs_ranges_at(&group->members, 1 - position)
               : RS_NONE;
}

void rs_ascend_finish_calls(struct rs_ascend_part *part)
{
    struct rs_rank *rank = part->rank;
    struct rs_events *events = &rank->events;

    for (size_t i = 0; rs_rank_needs(rank, RS_FACET_COMMS) && i < part->calls.count; i++) {
        const struct rs_ascend_call *call = &part->calls.items[i];
        const struct rs_ascend_group *group = rs_ascend_group_of(part, call->group);
        struct rs_comm comm = RS_COMM_UNKNOWN;

        comm.event = call->event;
        comm.op = call->op;
        comm.dtype = call->dtype;
        comm.sequence = call->sequence;
        comm.group_size = call->group_size;
        comm.group = group ? group->name : 0;
        if (group && group->members.count > 0)
            comm.group_size = rs_ascend_small(rs_ranges_length(&group->members));
        if (group && rs_op_is_p2p(call->op))
            comm.peer = other_member(group, rank->number);
        if (events->launch[call->event] != RS_NO_EVENT)
            comm.called_ns = events->start_ns[events->launch[call->event]];
        if (call->count >= 0)
            size_comm(&comm,
                      rs_multiply(call->count, element_bytes(rs_rank_text(rank, call->dtype))));
        if (events->bytes)
            events->bytes[call->event] = comm.in_bytes;
        RS_PUSH(&rank->comms, comm);
    }
}
