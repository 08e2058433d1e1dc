/* read/nvidia/nccl_job.c: folds the calls of a communicator's members into their ranks' facets. */
#include "read/nvidia/nccl_job.h"

#include <stdio.h>

enum row_kind {
    TOTAL,
    LINK,
    COLLECTIVE,
    GROUP
};

static const char *const op_names[] = {
    [RS_OP_ALL_REDUCE] = "AllReduce",
    [RS_OP_ALL_GATHER] = "AllGather",
    [RS_OP_REDUCE_SCATTER] = "ReduceScatter",
    [RS_OP_BROADCAST] = "Broadcast",
    [RS_OP_REDUCE] = "Reduce",
    [RS_OP_ALL_TO_ALL] = "AlltoAll",
    [RS_OP_GATHER] = "Gather",
    [RS_OP_SCATTER] = "Scatter",
    [RS_OP_SEND] = "Send",
    [RS_OP_RECV] = "Recv",
};

enum rs_op rs_nccl_op(struct rs_bytes name)
{
    for (size_t op = 0; op < RS_COUNT(op_names); op++)
        if (op_names[op] && rs_bytes_is(name, op_names[op]))
            return (enum rs_op)op;
    for (size_t op = 0; op < RS_COUNT(op_names); op++)
        if (op_names[op] && rs_bytes_is_nocase(name, op_names[op]))
            return (enum rs_op)op;
    return RS_OP_UNKNOWN;
}

const char *rs_nccl_op_name(enum rs_op op)
{
    return op_names[op] ? op_names[op] : "collective";
}

uint32_t rs_nccl_group(struct rs_nccl_job *job, size_t member)
{
    char name[48];

    snprintf(name, sizeof name, "nccl%zu", job->members.items[member].communicator);
    return rs_rank_intern(rs_nccl_part(job, member), rs_bytes_of(name));
}

/* The position of a row in its facet, which is `next` if the row is new. */
static size_t row_of(struct rs_nccl_job *job, struct rs_tuple key, size_t next)
{
    int64_t *position = rs_tuples_at(&job->rows, key);

    if (*position == 0)
        *position = (int64_t)next + 1;
    return (size_t)*position - 1;
}

static uint32_t members_of(struct rs_nccl_job *job, size_t member)
{
    struct rs_rank *part = rs_nccl_part(job, member);
    const struct rs_nccl_communicator *communicator =
        &job->communicators.items[job->members.items[member].communicator];
    size_t row = row_of(job, RS_TUPLE(GROUP, (int64_t)member), part->groups.count);

    if (row >= part->groups.count) {
        struct rs_bytes ranks = rs_bytes_of(communicator->ranks ? communicator->ranks : "");

        if (!RS_PUSH(&part->groups,
                     (struct rs_group){rs_nccl_group(job, member), 0, rs_rank_intern(part, ranks),
                                       communicator->size}))
            return 0;
        row = part->groups.count - 1;
    }
    return part->groups.items[row].members;
}

void rs_nccl_add_link(struct rs_nccl_job *job, size_t member, int64_t peer, struct rs_link link)
{
    struct rs_rank *part = rs_nccl_part(job, member);
    int32_t target = rs_nccl_global_rank(job, member, peer);
    size_t row = row_of(job, RS_TUPLE(LINK, part->number, target, link.total_ns == RS_UNKNOWN),
                        part->links.count);

    link.source = (struct rs_endpoint){RS_PLACE_RANK, part->number};
    link.target =
        (struct rs_endpoint){target == RS_NONE ? RS_PLACE_UNKNOWN : RS_PLACE_RANK, target};
    if (row >= part->links.count) {
        RS_PUSH(&part->links, link);
        return;
    }

    struct rs_link *known = &part->links.items[row];
    known->bytes = rs_add(known->bytes, link.bytes);
    known->count = rs_add(known->count, link.count);
    known->total_ns = rs_add(known->total_ns, link.total_ns);
}

static void add_total(struct rs_nccl_job *job, const struct rs_nccl_calls *calls, enum rs_kind kind,
                      int64_t in_bytes)
{
    struct rs_rank *part = rs_nccl_part(job, calls->member);
    size_t row = row_of(job, RS_TUPLE(TOTAL, part->number, calls->op), part->totals.count);

    if (row >= part->totals.count &&
        (!RS_PUSH(&part->totals,
                  (struct rs_total){kind, rs_rank_intern(part, rs_bytes_of(op_names[calls->op])), 0,
                                    RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN}) ||
         row >= part->totals.count))
        return;

    struct rs_total *total = &part->totals.items[row];
    total->calls += calls->count;
    total->total_ns = rs_add(total->total_ns, calls->total_ns);
    total->min_ns = rs_min(total->min_ns, calls->min_ns);
    total->max_ns = rs_max(total->max_ns, calls->max_ns);
    total->bytes = rs_add(total->bytes, in_bytes);
}

static void add_collectives(struct rs_nccl_job *job, const struct rs_nccl_calls *calls,
                            int64_t in_bytes)
{
    struct rs_rank *part = rs_nccl_part(job, calls->member);
    int64_t what = (int64_t)calls->peer * 256 + calls->op * 8 + calls->algorithm;
    int64_t channels = (int64_t)calls->first_channel << 32 | calls->channel_count;
    size_t row = row_of(job, RS_TUPLE(COLLECTIVE, (int64_t)calls->member, what, channels),
                        part->collective_totals.count);

    if (row >= part->collective_totals.count) {
        RS_PUSH(&part->collective_totals,
                (struct rs_collective_total){calls->op, members_of(job, calls->member),
                                             rs_nccl_global_rank(job, calls->member, calls->peer),
                                             calls->count, in_bytes, calls->total_ns, false,
                                             rs_nccl_group(job, calls->member), calls->algorithm,
                                             calls->first_channel, calls->channel_count});
        return;
    }

    struct rs_collective_total *known = &part->collective_totals.items[row];
    known->calls += calls->count;
    known->in_bytes = rs_add(known->in_bytes, in_bytes);
    known->total_ns = rs_add(known->total_ns, calls->total_ns);
}

void rs_nccl_add_calls(struct rs_nccl_job *job, const struct rs_nccl_calls *calls,
                       enum rs_kind kind)
{
    struct rs_rank *part = rs_nccl_part(job, calls->member);
    /* For these, NCCL's count is that of each rank's piece. */
    bool is_in_pieces = calls->op == RS_OP_REDUCE_SCATTER || calls->op == RS_OP_ALL_TO_ALL ||
                        calls->op == RS_OP_SCATTER;
    int64_t in_bytes =
        rs_multiply(calls->bytes, is_in_pieces ? job->members.items[calls->member].size : 1);

    part->facets |= RS_FACET_TOTALS;
    part->richness += calls->count;
    add_total(job, calls, kind, in_bytes);
    if (calls->op == RS_OP_SEND)
        rs_nccl_add_link(job, calls->member, calls->peer,
                         (struct rs_link){RS_TRAFFIC_P2P, .bytes = calls->bytes,
                                          .count = calls->count, .total_ns = calls->total_ns});
    else if (calls->op != RS_OP_RECV)
        add_collectives(job, calls, in_bytes);
}

enum rs_status rs_nccl_job_close(struct rs_nccl_job *job, enum rs_status status,
                                 struct rs_error *error)
{
    job->failed |= job->strings.failed || job->arena.failed;
    job->failed |= !rs_tuples_free(&job->places);
    job->failed |= !rs_tuples_free(&job->rows);
    for (size_t i = 0; status == RS_OK && !job->failed && i < job->seats.count; i++)
        rs_sink_close(job->sink, job->seats.items[i].part, 0, job->path);
    rs_strings_free(&job->strings);
    RS_VEC_FREE(&job->members);
    RS_VEC_FREE(&job->seats);
    RS_VEC_FREE(&job->communicators);
    rs_arena_free(&job->arena);
    return job->failed ? rs_fail_memory(error) : status;
}
