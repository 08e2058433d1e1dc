/* job/channels.c: names the channel of each call, and its number there, in terms that
 * every other member arrives at too. */
#include "job/partials.h"
#include "model/phases.h"

/* One rank's channels, while its calls come by. */
struct rs_channel_ends {
    const struct rs_rank *rank;
    struct rs_table *table;
    struct rs_arena *arena;
    uint32_t *group_of_name; /* by string id: a group's index plus one */
    bool has_subgroups, has_messages;
    uint32_t *stream_of_track; /* numbers the streams whose collectives name no group */
    struct rs_numbering known, counted;
    RS_VEC(uint32_t) counts;
};

/* What tells a rank's channels apart. */
struct end {
    enum rs_channel_type type;
    enum rs_action action;
    uint32_t group, label; /* string ids */
    int32_t from, to;
    int64_t size;
    uint32_t stream; /* of a collective that names no group */
};

static bool is_nameless_kernel(const struct rs_rank *rank, const struct rs_comm *comm)
{
    return !comm->group && !rs_op_is_p2p(comm->op) && comm->event != RS_NO_EVENT &&
           rank->events.kind[comm->event] == RS_KIND_COMM_KERNEL && comm->owns_stream;
}

/* Where each group has a stream, that tells groups apart if nothing names them. Streams' numbers
 * differ between ranks, but their order does not. */
static void number_streams(struct rs_channel_ends *ends)
{
    const struct rs_rank *rank = ends->rank;
    rs_keys streams = {0};

    ends->stream_of_track = RS_NEW(ends->arena, uint32_t, rank->tracks.count);
    for (size_t i = 0; ends->stream_of_track && i < rank->comms.count; i++) {
        const struct rs_comm *comm = &rank->comms.items[i];

        ends->has_messages |= rs_op_is_p2p(comm->op);
        if (!is_nameless_kernel(rank, comm))
            continue;

        uint32_t track = rank->events.track[comm->event];
        if (ends->stream_of_track[track]++ == 0)
            RS_PUSH(&streams, (struct rs_key){rank->tracks.items[track].device,
                                              rank->tracks.items[track].id, track});
    }
    rs_keys_sort(&streams);
    for (uint32_t i = 0; i < streams.count; i++)
        ends->stream_of_track[streams.items[i].item] = streams.count <= RS_STREAMS_MAX ? i : 0;
    ends->arena->failed |= streams.failed;
    RS_VEC_FREE(&streams);
}

static void list_groups(struct rs_channel_ends *ends)
{
    const struct rs_rank *rank = ends->rank;

    ends->group_of_name = RS_NEW(ends->arena, uint32_t, rs_strings_limit(&rank->strings));
    for (uint32_t i = 0; ends->group_of_name && i < rank->groups.count; i++) {
        const struct rs_group *group = &rank->groups.items[i];

        if (group->name)
            ends->group_of_name[group->name] = i + 1;
        ends->has_subgroups |= group->size > 1 && group->size < rank->world_size;
    }
}

static const struct rs_group *group_of(const struct rs_channel_ends *ends, uint32_t name)
{
    uint32_t position = ends->group_of_name[name];

    return position ? &ends->rank->groups.items[position - 1] : NULL;
}

/* In a group of two, the peer need not be stated. */
static int32_t peer_of(const struct rs_channel_ends *ends, const struct rs_comm *comm,
                       const struct rs_group *group)
{
    const struct rs_rank *rank = ends->rank;

    if (comm->peer != RS_NONE || rank->computes_between_calls)
        return comm->peer;
    if (rank->world_size == 2 && rank->number < 2)
        return 1 - rank->number;
    if (!group || group->size != 2)
        return RS_NONE;

    rs_ranges members = rs_rank_members(rank, group);
    int64_t position = rs_ranges_position(&members, rank->number);
    int64_t peer = position < 0 ? RS_NONE : rs_ranges_at(&members, 1 - position);

    RS_VEC_FREE(&members);
    return (int32_t)peer;
}

static struct end end_of(const struct rs_channel_ends *ends, const struct rs_call_source *source)
{
    const struct rs_comm *comm = &source->comm;
    const struct rs_rank *rank = ends->rank;
    const struct rs_group *group = group_of(ends, comm->group);
    int32_t size = comm->group_size != RS_NONE ? comm->group_size : group ? group->size : RS_NONE;
    struct end end = {RS_CHANNEL_GROUP,
                      RS_ACTION_NONE,
                      comm->group,
                      comm->label,
                      RS_NONE,
                      RS_NONE,
                      size > 0 ? size : RS_UNKNOWN,
                      is_nameless_kernel(rank, comm)
                          ? ends->stream_of_track[rank->events.track[comm->event]]
                          : 0};

    if (comm->op == RS_OP_SEND || comm->op == RS_OP_RECV) {
        const struct rs_phase *phase = source->phase;
        int32_t peer = peer_of(ends, comm, group);

        end.action = phase && peer == RS_NONE ? phase->action : RS_ACTION_NONE;
        end.type = phase || peer != RS_NONE ? RS_CHANNEL_MESSAGES : RS_CHANNEL_DOUBTFUL;
        end.from = comm->op == RS_OP_SEND ? rank->number : peer;
        end.to = comm->op == RS_OP_SEND ? peer : rank->number;
        end.label = 0;
        end.size = 2;
    } else if (comm->op == RS_OP_SEND_RECV) {
        int32_t peer = peer_of(ends, comm, group);

        /* With no peer it is for gathering to decide: in a job of two, it can only be the other. */
        end.type = RS_CHANNEL_BATCHES;
        end.from = peer == RS_NONE ? RS_NONE : (int32_t)rs_min(peer, rank->number);
        end.to = peer == RS_NONE ? RS_NONE : (int32_t)rs_max(peer, rank->number);
        end.size = peer != RS_NONE ? 2 : end.size;
    } else if (!comm->group &&
               (size > 0 ? size < rank->world_size : ends->has_subgroups && !comm->label)) {
        end.type = RS_CHANNEL_DOUBTFUL;
    }
    if (end.size == RS_UNKNOWN && !comm->group && end.type != RS_CHANNEL_DOUBTFUL &&
        rank->world_size > 0)
        end.size = rank->world_size;
    return end;
}

static uint64_t hash_text(const struct rs_rank *rank, uint64_t hash, uint32_t id)
{
    struct rs_bytes text = rs_strings_get(&rank->strings, id);

    return rs_key_join(hash, (int64_t)rs_hash_bytes(text.data, text.size));
}

static void add_end(const struct rs_channel_ends *ends, struct end end, uint32_t number,
                    uint64_t key)
{
    const struct rs_rank *rank = ends->rank;
    const struct rs_group *group = group_of(ends, end.group);
    int64_t label = end.label ? rs_hash_cell(hash_text(rank, 1, end.label)) : 0;

    /* Groups made side by side may share a name. */
    key = hash_text(rank, hash_text(rank, key, end.group), end.label);
    if (group && end.type == RS_CHANNEL_GROUP)
        key = hash_text(rank, key, group->members);
    rs_table_add(ends->table,
                 RS_ROW(rs_int(rank->number), rs_int(number), rs_int(rs_hash_cell(key)),
                        rs_int(end.action), rs_int(end.type), rs_int(label), rs_int(end.size),
                        rs_int(group ? group->kind : RS_GROUP_OTHER),
                        rs_text(rs_rank_text(rank, end.group)),
                        rs_text(group ? rs_rank_text(rank, group->description) : NULL)));
}

/* How many calls of this channel had this key before. */
static uint32_t count_before(struct rs_channel_ends *ends, uint32_t channel, uint64_t key)
{
    uint32_t number =
        rs_numbering_take(&ends->counted, rs_key_join(rs_key_join(1, channel), (int64_t)key));

    if (number == RS_NO_BUCKET || (number >= ends->counts.count && !RS_PUSH(&ends->counts, 0)) ||
        number >= ends->counts.count)
        return 0;
    return ends->counts.items[number]++;
}

static void number_call(struct rs_channel_ends *ends, const struct rs_call_source *source,
                        struct end end, struct rs_call *call)
{
    const struct rs_comm *comm = &source->comm;
    const struct rs_rank *rank = ends->rank;
    const struct rs_phase *phase = source->phase;
    /* A pipeline has several groups, so a count of calls that name none is no number. */
    bool may_be_any_group = end.type == RS_CHANNEL_GROUP && !comm->group && ends->has_messages;
    uint64_t key;

    if (end.type == RS_CHANNEL_GROUP && comm->sequence != RS_UNKNOWN) {
        key = (uint64_t)comm->sequence;
    } else if (comm->label && rank->states_steps && rank->events.step[comm->event] != RS_NO_STEP &&
               !may_be_any_group) {
        key = rs_key_join(rs_key_join(1, rank->events.step[comm->event]),
                          phase ? phase->microbatch : RS_NONE);
    } else if (end.type == RS_CHANNEL_MESSAGES && rank->computes_between_calls &&
               comm->sequence != RS_UNKNOWN) {
        key = rs_key_join(2, comm->sequence);
    } else if (end.type == RS_CHANNEL_MESSAGES && rank->computes_between_calls &&
               !rank->is_excerpt && comm->tag != RS_UNKNOWN) {
        /* A recording holds every message from the start, and those of one tag keep their order. */
        key = (uint64_t)comm->tag;
    } else if (comm->label && rank->computes_between_calls && !rank->is_excerpt &&
               !ends->has_subgroups) {
        key = 0;
    } else {
        /* A device keeps the order of its calls, and the first may have no launch in the capture.
         */
        call->sequence = call->flags & RS_CALL_ON_DEVICE ? call->start_ns : comm->called_ns;
        return;
    }

    uint32_t repeat = count_before(ends, call->channel, key);
    bool is_stated = repeat == 0 && end.type == RS_CHANNEL_GROUP && comm->sequence != RS_UNKNOWN;

    call->flags |= RS_CALL_NUMBERED | (is_stated ? RS_CALL_STATED : 0);
    call->sequence = is_stated ? comm->sequence
                               : rs_hash_cell(rs_key_join(rs_key_join(1, (int64_t)key), repeat));
}

static void place(struct rs_channel_ends *ends, const struct rs_call_source *source,
                  struct rs_call *call)
{
    struct end end = end_of(ends, source);
    uint64_t shared =
        rs_key_join(rs_key_join(rs_key_join(1 + end.stream, end.type), end.from), end.to);
    size_t known = ends->known.keys.count;

    call->channel = rs_numbering_take(
        &ends->known,
        rs_key_join(rs_key_join(rs_key_join(shared, end.action), end.group), end.label));
    if (call->channel == known)
        add_end(ends, end, call->channel, shared);
    number_call(ends, source, end, call);
}

void rs_channels_place(struct rs_outline *outline, struct rs_call *calls, struct rs_table *table)
{
    struct rs_channel_ends ends = {outline->rank, table, &outline->arena};

    list_groups(&ends);
    number_streams(&ends);
    for (size_t i = 0; i < outline->calls.count; i++) {
        calls[i].channel = calls[i].instance = calls[i].released_by = RS_NO_BUCKET;
        calls[i].wait_ns = calls[i].transfer_ns = RS_UNKNOWN;
        if (outline->sources.items[i].is_stated && !outline->arena.failed)
            place(&ends, &outline->sources.items[i], &calls[i]);
    }
    rs_numbering_free(&ends.known, ends.arena);
    rs_numbering_free(&ends.counted, ends.arena);
    outline->arena.failed |= ends.counts.failed;
    RS_VEC_FREE(&ends.counts);
}
