/* read/otf2/transfers.c: messages, collectives and one-sided accesses. An operation ends up on the
 * call that waited for it, with `called_ns` at the one that posted it. */
#include "base/sort.h"
#include "read/otf2/part.h"
#include "read/otf2/sizes.h"
#include "read/roles.h"

#include <inttypes.h>
#include <strings.h>

enum {
    /* Ended requests are forgotten in batches, since some writers never use an id twice. */
    REQUESTS_KEPT = 1024
};

/* ---- Communicators ---- */

static bool has_member(const struct rs_otf2_definition *group, int32_t rank)
{
    for (size_t i = 0; i < rs_otf2_member_count(group); i++)
        if (group->members[i] == (uint64_t)rank)
            return true;
    return false;
}

static struct rs_otf2_comm describe_comm(struct rs_otf2_part *part, uint32_t id)
{
    const struct rs_otf2_archive *archive = part->archive;
    struct rs_rank *rank = part->rank;
    const struct rs_otf2_definition *comm = rs_otf2_find(archive, RS_OTF2_COMM, id);
    const struct rs_otf2_definition *group =
        comm ? rs_otf2_find(archive, RS_OTF2_MPI_GROUP, comm->comm.group) : NULL;

    if (!group)
        return (struct rs_otf2_comm){.size = RS_NONE};

    const struct rs_otf2_definition *remote =
        rs_otf2_find(archive, RS_OTF2_MPI_GROUP, comm->comm.remote_group);
    size_t size = rs_otf2_member_count(group) + rs_otf2_member_count(remote);
    const char *name = rs_arena_printf(&part->arena, "comm %" PRIu32, id);
    const char *members = group->group.ranks;
    if (rs_otf2_member_count(remote) > 0 && *members)
        members = rs_arena_printf(&part->arena, "%s,%s", members, remote->group.ranks);
    /* One definition stands for every rank's own MPI_COMM_SELF. */
    if (group->group.is_self) {
        name = rs_arena_printf(&part->arena, "%s of rank %d", name, rank->number);
        members = rs_arena_printf(&part->arena, "%d", rank->number);
        size = 1;
    }
    return (struct rs_otf2_comm){
        .name = rs_rank_intern(rank, rs_bytes_of(name)),
        .description = rs_rank_intern(rank, rs_bytes_of(rs_otf2_text(archive, comm->name))),
        .size = size ? (int32_t)size : RS_NONE,
        .members = rs_rank_intern(rank, rs_bytes_of(members)),
        .peers = remote && has_member(group, rank->number) ? remote : group,
    };
}

/* NULL if memory has run out. */
static const struct rs_otf2_comm *comm_of(struct rs_otf2_part *part, uint32_t id)
{
    if (part->latest_comm && part->latest_comm_id == id)
        return part->latest_comm;

    int64_t *index = rs_tuples_at(&part->comm_indexes, RS_TUPLE(id));

    if (!*index) {
        struct rs_otf2_comm comm = describe_comm(part, id);

        if (!RS_PUSH(&part->comms, comm))
            return NULL;
        *index = (int64_t)part->comms.count;
        if (comm.name && rs_rank_needs(part->rank, RS_FACET_GROUPS))
            RS_PUSH(&part->rank->groups,
                    (struct rs_group){comm.name, comm.description, comm.members, comm.size});
    }
    part->latest_comm_id = id;
    return part->latest_comm = &part->comms.items[*index - 1];
}

static int32_t world_rank(const struct rs_otf2_part *part, const struct rs_otf2_comm *comm,
                          uint32_t rank)
{
    if (!comm->peers)
        return RS_NONE;
    if (comm->peers->group.is_self || rank == OTF2_COLLECTIVE_ROOT_SELF)
        return rank == OTF2_COLLECTIVE_ROOT_NONE ? RS_NONE : part->rank->number;
    if (comm->peers->group.has_world_ranks)
        return rank <= RS_RANK_MAX ? (int32_t)rank : RS_NONE;
    return rank < rs_otf2_member_count(comm->peers) ? (int32_t)comm->peers->members[rank] : RS_NONE;
}

/* ---- Requests ---- */

static struct rs_otf2_request *find_request(const struct rs_otf2_part *part, uint64_t id)
{
    for (struct rs_probe probe = rs_index_probe(&part->request_index, rs_hash_int(0, (int64_t)id));
         rs_index_next(&part->request_index, &probe);)
        if (part->requests.items[probe.item].id == id)
            return &part->requests.items[probe.item];
    return NULL;
}

static void post(struct rs_otf2_part *part, uint64_t id, uint32_t call, uint32_t send)
{
    if (!part->keeps_events)
        return;
    if (part->open_requests == 0 && part->requests.count >= REQUESTS_KEPT) {
        rs_index_free(&part->request_index);
        part->requests.count = 0;
    }

    struct rs_otf2_request *request = find_request(part, id);
    if (!request) {
        if (!RS_PUSH(&part->requests, (struct rs_otf2_request){id, RS_UNKNOWN}))
            return;
        request = &part->requests.items[part->requests.count - 1];
        part->requests.failed |= !rs_index_add(&part->request_index, rs_hash_int(0, (int64_t)id),
                                               part->requests.count - 1);
    }
    part->open_requests += request->posted_ns == RS_UNKNOWN;
    request->posted_ns = part->rank->events.start_ns[call];
    request->send = send;
}

/* Its time is unknown if it was not seen to be posted. */
static struct rs_otf2_request end_request(struct rs_otf2_part *part, uint64_t id)
{
    struct rs_otf2_request *open = find_request(part, id), request = {id, RS_UNKNOWN, RS_NO_EVENT};

    if (open && open->posted_ns != RS_UNKNOWN) {
        request = *open;
        open->posted_ns = RS_UNKNOWN;
        part->open_requests--;
    }
    return request;
}

/* ---- Operations ---- */

/* Returns its row, or RS_NO_EVENT. */
static uint32_t add_comm(struct rs_otf2_part *part, uint32_t call, struct rs_otf2_event event,
                         const struct rs_otf2_transfer *transfer)
{
    const struct rs_otf2_comm *communicator = comm_of(part, event.subject);
    struct rs_events *events = &part->rank->events;
    struct rs_comm comm = RS_COMM_UNKNOWN;

    if (!communicator)
        return RS_NO_EVENT;
    comm.event = call;
    comm.group = communicator->name;
    comm.group_size = communicator->size;
    comm.peer = world_rank(part, communicator, transfer->peer);
    comm.called_ns = events->start_ns[call];
    if (transfer->has_request && event.happens != RS_OTF2_SEND)
        comm.called_ns = rs_min(comm.called_ns, end_request(part, transfer->request).posted_ns);
    if (event.happens == RS_OTF2_COLLECTIVE) {
        comm.op = rs_otf2_op(transfer->op);
        comm.in_bytes = rs_otf2_input_bytes(part->archive->writer, transfer, comm.group_size,
                                            comm.peer == part->rank->number);
    } else {
        comm.op = event.happens == RS_OTF2_SEND ? RS_OP_SEND : RS_OP_RECV;
        comm.in_bytes = rs_otf2_bytes(transfer->sent_bytes | transfer->received_bytes);
        comm.out_bytes = comm.op == RS_OP_RECV ? comm.in_bytes : RS_UNKNOWN;
        comm.tag = transfer->tag;
    }
    if (events->bytes)
        events->bytes[call] = rs_add(events->bytes[call], comm.in_bytes);
    return part->keeps_events && RS_PUSH(&part->rank->comms, comm)
               ? (uint32_t)part->rank->comms.count - 1
               : RS_NO_EVENT;
}

/* Freeing a handle waits for no one, and starting MPI is no part of the job. */
static bool meets_others(const struct rs_otf2_part *part, uint32_t call, OTF2_CollectiveOp op)
{
    if (op < OTF2_COLLECTIVE_OP_CREATE_HANDLE)
        return true;
    return op == OTF2_COLLECTIVE_OP_CREATE_HANDLE &&
           !rs_call_starts_or_ends(rs_rank_text(part->rank, part->rank->events.name[call]));
}

static void add_access(struct rs_otf2_part *part, uint32_t call, struct rs_otf2_event event,
                       const struct rs_otf2_transfer *transfer)
{
    const struct rs_otf2_definition *window =
        rs_otf2_find(part->archive, RS_OTF2_WINDOW, event.subject);
    const struct rs_otf2_comm *comm = window ? comm_of(part, window->window.comm) : NULL;
    int32_t peer = comm ? world_rank(part, comm, transfer->peer) : RS_NONE;
    int64_t bytes = rs_otf2_bytes(transfer->sent_bytes | transfer->received_bytes);
    struct rs_rank *rank = part->rank;
    struct rs_endpoint own = {RS_PLACE_RANK, rank->number}, other = {RS_PLACE_RANK, peer};
    bool gets = event.happens == RS_OTF2_GET;

    if (rank->events.bytes)
        rank->events.bytes[call] = rs_add(rank->events.bytes[call], bytes);
    if (peer != RS_NONE && rs_rank_needs(rank, RS_FACET_LINKS))
        RS_PUSH(&rank->links, (struct rs_link){RS_TRAFFIC_P2P, gets ? other : own,
                                               gets ? own : other, bytes, 1, RS_UNKNOWN});
}

void rs_otf2_add_transfer(struct rs_otf2_part *part, uint32_t call, struct rs_otf2_event event,
                          const struct rs_otf2_transfer *transfer)
{
    struct rs_otf2_request request;
    uint32_t row;

    switch (event.happens) {
    case RS_OTF2_SEND:
        row = add_comm(part, call, event, transfer);
        if (transfer->has_request)
            post(part, transfer->request, call, row);
        break;
    case RS_OTF2_COLLECTIVE:
    case RS_OTF2_RECEIVE:
        if (event.happens == RS_OTF2_RECEIVE || meets_others(part, call, transfer->op))
            add_comm(part, call, event, transfer);
        part->completes_receives |= event.happens == RS_OTF2_RECEIVE && transfer->has_request;
        break;
    case RS_OTF2_POST:
        post(part, transfer->request, call, RS_NO_EVENT);
        part->posts_receives = true;
        break;
    case RS_OTF2_SEND_DONE:
    case RS_OTF2_CANCEL:
        request = end_request(part, transfer->request);
        if (request.send != RS_NO_EVENT && request.posted_ns <= part->rank->events.start_ns[call])
            part->rank->comms.items[request.send].event = call;
        break;
    case RS_OTF2_PUT:
    case RS_OTF2_GET:
        add_access(part, call, event, transfer);
        break;
    default:
        break;
    }
}

/* ---- The end ---- */

/* MPI has all members of a communicator post its collectives in one order. */
static void number_collectives(struct rs_rank *rank)
{
    rs_keys order = {0};
    int64_t sequence = 0;

    for (uint32_t i = 0; i < rank->comms.count; i++)
        if (!rs_op_is_p2p(rank->comms.items[i].op) && rank->comms.items[i].group)
            RS_PUSH(&order,
                    (struct rs_key){rank->comms.items[i].group, rank->comms.items[i].called_ns, i});
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++) {
        sequence = i > 0 && order.items[i].major == order.items[i - 1].major ? sequence + 1 : 1;
        rank->comms.items[order.items[i].item].sequence = sequence;
    }
    rank->failed |= order.failed;
    RS_VEC_FREE(&order);
}

/* One-sided accesses can only be links, and a rank with links must state all its traffic so. */
static void state_traffic(struct rs_otf2_part *part)
{
    struct rs_rank *rank = part->rank;
    uint32_t *members = RS_NEW(&part->arena, uint32_t, rs_strings_limit(&rank->strings));

    for (size_t i = 0; members && i < part->comms.count; i++)
        members[part->comms.items[i].name] = part->comms.items[i].members;
    for (size_t i = 0; members && i < rank->comms.count; i++) {
        const struct rs_comm *comm = &rank->comms.items[i];
        struct rs_endpoint peer = {comm->peer == RS_NONE ? RS_PLACE_UNKNOWN : RS_PLACE_RANK,
                                   comm->peer};

        if (comm->op == RS_OP_SEND)
            RS_PUSH(&rank->links, (struct rs_link){RS_TRAFFIC_P2P,
                                                   {RS_PLACE_RANK, rank->number},
                                                   peer,
                                                   comm->in_bytes,
                                                   1,
                                                   RS_UNKNOWN});
        else if (comm->op != RS_OP_RECV && comm->op != RS_OP_BARRIER)
            RS_PUSH(&rank->collective_totals,
                    (struct rs_collective_total){comm->op, members[comm->group], comm->peer, 1,
                                                 comm->in_bytes, RS_UNKNOWN});
    }
    rank->facets |= RS_FACET_LINKS;
}

/* EZTrace 2.0 times some calls without saying what they moved. */
static void warn_of_unstated(struct rs_otf2_part *part)
{
    const struct rs_rank *rank = part->rank;
    const char *path = part->archive->anchor->file.path;
    bool *is_stated = RS_NEW(&part->arena, bool, rs_strings_limit(&rank->strings));

    for (size_t i = 0; is_stated && i < rank->comms.count; i++)
        is_stated[rank->events.name[rank->comms.items[i].event]] = true;
    for (uint32_t id = 1; is_stated && id < rs_strings_limit(&rank->strings); id++) {
        const char *name = rs_rank_text(rank, id);

        if (strncasecmp(name, "MPI_Sendrecv", strlen("MPI_Sendrecv")) == 0 && !is_stated[id])
            rs_messages_add(part->sink->warnings, path,
                            "EZTrace recorded no messages of %s, so their traffic and waits are "
                            "missing",
                            name);
    }
    if (part->posts_receives && !part->completes_receives)
        rs_messages_add(part->sink->warnings, path,
                        "EZTrace did not record which messages MPI_Irecv got, so the waits for "
                        "them have no partner");
}

void rs_otf2_finish_transfers(struct rs_otf2_part *part)
{
    number_collectives(part->rank);
    if (part->rank->links.count > 0)
        state_traffic(part);
    if (part->archive->writer == RS_OTF2_BY_EZTRACE && part->keeps_events &&
        rs_rank_needs(part->rank, RS_FACET_GROUPS))
        warn_of_unstated(part);
}
