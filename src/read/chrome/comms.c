/* read/chrome/comms.c: joins the several events of one communication into one row.
 *
 * The host shows c10d::allreduce_ around record_param_comms around nccl:all_reduce around a launch,
 * and the device a kernel. Each era puts the facts on different ones of these. Ids are not to be
 * trusted between them, so they are joined by time on the launching thread. */
#include "read/chrome/part.h"
#include "read/comm_ranges.h"
#include "read/names.h"

struct join {
    struct rs_chrome_part *part;
    const struct rs_events *events;
    rs_keys by_thread[RS_CHROME_ROLES]; /* (track, start, call) */
    struct rs_chrome_call held;
    bool has_held;
};

static void fill_in(struct rs_chrome_call *call, const struct rs_chrome_call *from)
{
    struct rs_comm *comm = &call->comm;
    const struct rs_comm *more = &from->comm;

    comm->op = comm->op != RS_OP_UNKNOWN ? comm->op : more->op;
    comm->group = comm->group ? comm->group : more->group;
    comm->dtype = comm->dtype ? comm->dtype : more->dtype;
    comm->splits = comm->splits ? comm->splits : more->splits;
    comm->group_size = comm->group_size != RS_NONE ? comm->group_size : more->group_size;
    comm->peer = comm->peer != RS_NONE ? comm->peer : more->peer;
    comm->in_bytes = comm->in_bytes != RS_UNKNOWN ? comm->in_bytes : more->in_bytes;
    comm->out_bytes = comm->out_bytes != RS_UNKNOWN ? comm->out_bytes : more->out_bytes;
    comm->sequence = comm->sequence != RS_UNKNOWN ? comm->sequence : more->sequence;
    call->group_peer = call->group_peer != RS_NONE ? call->group_peer : from->group_peer;
}

static void use_call(const struct join *join, struct rs_chrome_call *call,
                     struct rs_chrome_call *host_call)
{
    fill_in(call, host_call);
    call->comm.called_ns =
        rs_min(call->comm.called_ns, join->events->start_ns[host_call->comm.event]);
    call->asker = host_call->comm.event;
    host_call->is_used = true;
}

/* The host call around the start of `inner`, or NULL. */
static struct rs_chrome_call *enclosing_call(const struct join *join, enum rs_chrome_call_role role,
                                             uint32_t inner)
{
    int64_t time_ns = join->events->start_ns[inner];
    const struct rs_key *key =
        rs_keys_last_up_to(&join->by_thread[role], join->events->track[inner], time_ns);
    struct rs_chrome_call *outer = key ? &join->part->host_calls[role].items[key->item] : NULL;

    return outer && time_ns <= rs_events_end_ns(join->events, outer->comm.event) ? outer : NULL;
}

static void use_enclosing_calls(const struct join *join, struct rs_chrome_call *call,
                                uint32_t inner)
{
    static const enum rs_chrome_call_role best_first[] = {RS_CHROME_PARAMS, RS_CHROME_RANGE,
                                                          RS_CHROME_C10D};

    for (size_t i = 0; i < RS_COUNT(best_first); i++) {
        struct rs_chrome_call *outer = enclosing_call(join, best_first[i], inner);

        if (outer)
            use_call(join, call, outer);
    }
}

static void add_row(const struct join *join, struct rs_chrome_call call)
{
    struct rs_rank *rank = join->part->rank;
    struct rs_comm *comm = &call.comm;

    if (comm->op == RS_OP_UNKNOWN)
        comm->op = call.name_op;
    if (comm->peer == RS_NONE && call.group_peer != RS_NONE && rs_rank_needs(rank, RS_FACET_GROUPS))
        comm->peer = rs_chrome_global_peer(join->part, comm->group, call.group_peer);
    /* A copy's own size says more than that of its collective. */
    if (rank->events.bytes && !(call.is_guessed && rank->events.bytes[comm->event] != RS_UNKNOWN))
        rank->events.bytes[comm->event] = rs_add(rank->events.bytes[comm->event], comm->in_bytes);
    RS_PUSH(&rank->comms, *comm);
}

/* batch_isend_irecv and the coalescing manager launch one kernel for the calls just before it, none
 * of which launched one itself. */
struct batch {
    const struct rs_chrome_call *kernel;
    const struct rs_chrome_call *range; /* around the launch, or NULL */
    struct rs_chrome_call *calls;
    const struct rs_key *keys; /* of its members */
    size_t count;
    uint32_t sends;
};

static struct rs_chrome_call *member_of(const struct batch *batch, size_t i)
{
    return &batch->calls[batch->keys[i].item];
}

/* Without the batch's range, earlier collectives may simply have needed no kernel. */
static bool may_be_member(const struct batch *batch, const struct rs_chrome_call *call)
{
    enum rs_op named = batch->kernel->name_op;

    if (call->is_used || (batch->count > 0 && call->comm.group != member_of(batch, 0)->comm.group))
        return false;
    if (call->comm.op == RS_OP_SEND || call->comm.op == RS_OP_RECV)
        return named == RS_OP_SEND_RECV || named == RS_OP_UNKNOWN;
    return batch->range && call->comm.op != RS_OP_UNKNOWN;
}

static struct batch find_batch(const struct join *join, const struct rs_chrome_call *kernel,
                               enum rs_chrome_call_role role)
{
    uint32_t launch = join->events->launch[kernel->comm.event];
    uint32_t track = join->events->track[launch];
    const rs_keys *keys = &join->by_thread[role];
    size_t at = rs_keys_count_up_to(keys, track, join->events->start_ns[launch]);
    struct batch batch = {kernel, enclosing_call(join, RS_CHROME_RANGE, launch),
                          join->part->host_calls[role].items};

    /* The latest may be the batch's own call. */
    if (at > 0 && batch.calls[keys->items[at - 1].item].comm.op == RS_OP_UNKNOWN)
        at--;
    for (; at > 0 && keys->items[at - 1].major == track &&
           may_be_member(&batch, &batch.calls[keys->items[at - 1].item]);
         at--) {
        batch.keys = &keys->items[at - 1];
        batch.count++;
        batch.sends += member_of(&batch, 0)->comm.op == RS_OP_SEND;
    }
    return batch;
}

/* From PyTorch 2.16 on, only the batch states a group and a type, and its range the type of each
 * send. Several receives may differ in type, and so stay without a size. */
static void inherit(const struct join *join, const struct batch *batch, uint32_t sends_before,
                    struct rs_chrome_call *row)
{
    const struct rs_comm *whole = &batch->kernel->comm;
    const struct rs_chrome_call *range = batch->range;
    struct rs_comm *comm = &row->comm;
    bool is_send = comm->op == RS_OP_SEND;

    if (comm->group || !whole->group)
        return;
    comm->group = whole->group;
    comm->group_size = whole->group_size;
    if (is_send && range && range->type_count == batch->sends)
        comm->dtype = join->part->batch_types.items[range->first_type + sends_before];
    else if ((is_send ? batch->sends : batch->count - batch->sends) == 1)
        comm->dtype = whole->dtype;
    comm->in_bytes = rs_multiply(
        row->elements, rs_dtype_bytes(rs_strings_get(&join->part->rank->strings, comm->dtype)));
    if (row->elements == RS_UNKNOWN && comm->dtype && (!is_send || batch->sends == 1))
        comm->in_bytes = is_send ? whole->in_bytes : whole->out_bytes;
    comm->out_bytes = comm->in_bytes;
}

/* Adds a row for each send and receive, and one for collectives of a kind, which share their
 * sequence number. Says whether there were any. */
static bool add_batch(const struct join *join, const struct rs_chrome_call *kernel,
                      enum rs_chrome_call_role role)
{
    struct batch batch = find_batch(join, kernel, role);
    uint32_t sends = 0;

    for (size_t i = 0; i < batch.count; i++) {
        struct rs_chrome_call *member = member_of(&batch, i), row = *member;

        use_enclosing_calls(join, &row, member->comm.event);
        member->is_used = true;
        while (!rs_op_is_p2p(row.comm.op) && i + 1 < batch.count &&
               member_of(&batch, i + 1)->comm.op == row.comm.op) {
            member = member_of(&batch, ++i);
            row.comm.in_bytes = rs_add(row.comm.in_bytes, member->comm.in_bytes);
            row.comm.out_bytes = rs_add(row.comm.out_bytes, member->comm.out_bytes);
            use_enclosing_calls(join, &(struct rs_chrome_call){0}, member->comm.event);
        }
        if (rs_op_is_p2p(row.comm.op))
            inherit(join, &batch, sends, &row);
        sends += row.comm.op == RS_OP_SEND;
        row.comm.event = kernel->comm.event;
        add_row(join, row);
    }
    return batch.count > 0;
}

/* gloo runs collectives on a worker thread, in the order in which they were asked for. */
static void use_queued_call(const struct join *join, struct rs_chrome_call *call,
                            const rs_keys *queue, size_t *next)
{
    for (; *next < queue->count; ++*next) {
        struct rs_key key = queue->items[*next];
        struct rs_chrome_call *asked = &join->part->host_calls[RS_CHROME_C10D].items[key.item];

        if (key.major != call->name_op || key.minor > join->events->start_ns[call->comm.event])
            return;
        if (!asked->is_used) {
            use_call(join, call, asked);
            return;
        }
    }
}

static void sort_calls(struct join *join, rs_keys *in_order, rs_keys *queue)
{
    struct rs_chrome_part *part = join->part;
    const struct rs_events *events = join->events;

    for (int role = 0; role < RS_CHROME_ROLES; role++) {
        for (uint32_t i = 0; i < part->host_calls[role].count; i++) {
            const struct rs_comm *comm = &part->host_calls[role].items[i].comm;
            int64_t start_ns = events->start_ns[comm->event];

            RS_PUSH(&join->by_thread[role],
                    (struct rs_key){events->track[comm->event], start_ns, i});
            if (role == RS_CHROME_C10D)
                RS_PUSH(queue, (struct rs_key){comm->op, start_ns, i});
        }
        rs_keys_sort(&join->by_thread[role]);
        part->rank->failed |= join->by_thread[role].failed || part->host_calls[role].failed;
    }
    for (uint32_t i = 0; i < part->comms.count; i++) {
        uint32_t event = part->comms.items[i].comm.event;
        uint32_t launch = events->launch[event];

        RS_PUSH(in_order,
                (struct rs_key){events->start_ns[launch != RS_NO_EVENT ? launch : event], 0, i});
    }
    rs_keys_sort(in_order);
    rs_keys_sort(queue);
    part->rank->failed |=
        in_order->failed || queue->failed || part->comms.failed || part->batch_types.failed;
}

/* The rows that ranges give are filled in from the host's calls like any other. */
static void take_rows_of_ranges(struct rs_chrome_part *part)
{
    struct rs_rank *rank = part->rank;

    if (!part->is_merged)
        rs_comm_ranges_apply(rank, &part->options->vocabulary);
    for (size_t i = 0; i < rank->comms.count; i++)
        rs_chrome_take_guessed_comm(part, NULL, rank->comms.items[i].event,
                                    rank->comms.items[i].op);
    rank->comms.count = 0;
}

/* On copy engines one collective is several copies and signals, each with all its arguments. */
static bool are_one_call(const struct rs_chrome_call *a, const struct rs_chrome_call *b)
{
    bool share_sequence = a->comm.sequence != RS_UNKNOWN && a->comm.sequence == b->comm.sequence &&
                          !rs_op_is_p2p(a->comm.op);

    return (a->is_guessed || b->is_guessed) && a->comm.op == b->comm.op &&
           a->comm.group == b->comm.group &&
           (share_sequence || (a->asker != RS_NO_EVENT && a->asker == b->asker));
}

/* Of one call's pieces, a kernel that communicates by name gets the row, or else the longest. */
static bool stands_for_call(const struct join *join, const struct rs_chrome_call *a,
                            const struct rs_chrome_call *b)
{
    return a->is_guessed != b->is_guessed
               ? b->is_guessed
               : join->events->dur_ns[a->comm.event] > join->events->dur_ns[b->comm.event];
}

/* Holds a call back until the next shows that no more pieces of it follow. */
static void offer_row(struct join *join, const struct rs_chrome_call *call)
{
    if (call && join->has_held && are_one_call(&join->held, call)) {
        join->held = stands_for_call(join, call, &join->held) ? *call : join->held;
        return;
    }
    if (join->has_held)
        add_row(join, join->held);
    join->has_held = call != NULL;
    if (call)
        join->held = *call;
}

/* Where a collective's size is known, its copies would count twice as traffic. */
static void drop_copies_of_collectives(struct rs_rank *rank)
{
    size_t kept = 0;
    bool has_sizes = false;

    for (size_t i = 0; i < rank->comms.count; i++)
        has_sizes |= rank->comms.items[i].in_bytes != RS_UNKNOWN;
    for (size_t i = 0; i < rank->copies.count; i++)
        if (!has_sizes || rank->events.kind[rank->copies.items[i].event] != RS_KIND_COMM_KERNEL)
            rank->copies.items[kept++] = rank->copies.items[i];
    rank->copies.count = kept;
}

void rs_chrome_join_comms(struct rs_chrome_part *part)
{
    struct join join = {.part = part, .events = &part->rank->events};
    rs_keys in_order = {0}, queue = {0};
    size_t next_asked[RS_OP_OTHER + 1];

    if (!rs_rank_needs(part->rank, RS_FACET_COMMS))
        return;
    take_rows_of_ranges(part);
    sort_calls(&join, &in_order, &queue);
    for (int op = 0; op <= RS_OP_OTHER; op++)
        next_asked[op] = rs_keys_count_up_to(&queue, op - 1, INT64_MAX);
    for (size_t i = 0; i < in_order.count; i++) {
        struct rs_chrome_call call = part->comms.items[in_order.items[i].item];
        uint32_t event = call.comm.event, launch = join.events->launch[event];

        if (join.events->kind[event] != RS_KIND_COMM_KERNEL) {
            call.comm.op = call.name_op;
            use_enclosing_calls(&join, &call, event);
            if (call.comm.called_ns == RS_UNKNOWN)
                use_queued_call(&join, &call, &queue, &next_asked[call.name_op]);
        } else if (launch != RS_NO_EVENT) {
            call.comm.called_ns = join.events->start_ns[launch];
            use_enclosing_calls(&join, &call, launch);
            if (call.comm.op == RS_OP_UNKNOWN && !call.is_guessed) {
                offer_row(&join, NULL);
                if (add_batch(&join, &call, RS_CHROME_PARAMS) ||
                    add_batch(&join, &call, RS_CHROME_C10D))
                    continue;
            }
        }
        offer_row(&join, &call);
    }
    offer_row(&join, NULL);
    drop_copies_of_collectives(part->rank);
    for (int role = 0; role < RS_CHROME_ROLES; role++)
        RS_VEC_FREE(&join.by_thread[role]);
    RS_VEC_FREE(&in_order);
    RS_VEC_FREE(&queue);
}
