/* read/nvidia/nccl_routes.c: the rings and trees that NCCL prints while it makes a communicator. */
#include "read/nvidia/nccl_routes.h"

enum {
    /* NCCL builds these lines in 1,024 bytes, and cuts them anywhere. */
    CUT_SIZE = 1020
};

static void skip_spaces(struct rs_bytes *text)
{
    while (rs_nccl_skip(text, " ")) {
    }
}

/* A rank, or RS_NONE for -1. False if there is neither. */
static bool take_rank(struct rs_bytes *text, int32_t *rank)
{
    skip_spaces(text);

    int64_t number = rs_nccl_skip(text, "-1") ? RS_NONE : rs_take_int(text);
    skip_spaces(text);
    *rank = number >= 0 && number < RS_NCCL_RANKS_MAX ? (int32_t)number : RS_NONE;
    return number != RS_UNKNOWN;
}

static struct rs_nccl_hop ring_hop(int32_t channel, int32_t rank, int32_t next)
{
    return (struct rs_nccl_hop){
        RS_ALGORITHM_RING, channel, rank, 0, {next, RS_NONE, RS_NONE, RS_NONE}};
}

/* `0 1 2`. A line about one connection, `0[0] -> 1[1] via P2P`, starts alike. */
static void parse_ring(struct rs_bytes text, int32_t channel, rs_nccl_hops *hops)
{
    size_t first = hops->count;

    for (int32_t rank; text.size > 0 && take_rank(&text, &rank);)
        RS_PUSH(hops, ring_hop(channel, rank, RS_NONE));
    if (text.size > 0)
        hops->count = first;
    for (size_t i = first; i < hops->count; i++) {
        hops->items[i].peers[0] = hops->items[i + 1 < hops->count ? i + 1 : first].rank;
        hops->items[i].ring_size = (int32_t)(hops->count - first);
    }
}

/* `3 -> 0 -> 1`: the previous rank, this one and the next. */
static void parse_neighbours(struct rs_bytes text, int32_t channel, rs_nccl_hops *hops)
{
    int32_t previous, rank, next;

    if (take_rank(&text, &previous) && rs_nccl_skip(&text, "->") && take_rank(&text, &rank) &&
        rs_nccl_skip(&text, "->") && take_rank(&text, &next) && text.size == 0)
        RS_PUSH(hops, ring_hop(channel, rank, next));
}

static bool take_relatives(struct rs_bytes *text, struct rs_nccl_hop *hop, int *count)
{
    do {
        if (*count == RS_ROUTE_PEERS || !take_rank(text, &hop->peers[(*count)++]))
            return false;
    } while (rs_nccl_skip(text, "/"));
    return true;
}

/* `[0] 1/-1/-1->0->-1 [1] ...`. Which side has the parent varies by version, and does not matter:
 * an all-reduce sends both ways. */
static void parse_trees(struct rs_bytes text, rs_nccl_hops *hops)
{
    bool is_cut = text.size >= CUT_SIZE;

    while ((text = rs_bytes_after(text, "[")).size > 0) {
        int64_t channel = rs_take_int(&text);
        struct rs_nccl_hop hop = {RS_ALGORITHM_TREE, (int32_t)(channel % RS_NCCL_CHANNELS_MAX)};
        int count = 0;

        if (channel >= 0 && rs_nccl_skip(&text, "]") && take_relatives(&text, &hop, &count) &&
            rs_nccl_skip(&text, "->") && take_rank(&text, &hop.rank) && rs_nccl_skip(&text, "->") &&
            take_relatives(&text, &hop, &count) && count == RS_ROUTE_PEERS &&
            (text.size > 0 || !is_cut))
            RS_PUSH(hops, hop);
    }
}

void rs_nccl_parse_hops(struct rs_bytes message, rs_nccl_hops *hops)
{
    bool is_order = rs_nccl_skip(&message, "Channel ");

    if (rs_nccl_skip(&message, "Trees ")) {
        parse_trees(message, hops);
    } else if (is_order || rs_nccl_skip(&message, "Ring ")) {
        int64_t channel = rs_take_int(&message);
        struct rs_bytes rest = rs_bytes_trim(rs_bytes_after(message, ":"));

        if (channel < 0 || channel >= RS_NCCL_CHANNELS_MAX || rest.size >= CUT_SIZE)
            return;
        /* Before 2.4 the order too began with "Ring". */
        if (rs_bytes_contains(rest, "->"))
            parse_neighbours(rest, (int32_t)channel, hops);
        else
            parse_ring(rest, (int32_t)channel, hops);
    }
}

static void add_route(struct rs_nccl_job *job, const struct rs_nccl_hop *hop, size_t member)
{
    struct rs_route route = {rs_nccl_group(job, member), hop->algorithm, hop->channel};
    int count = 0;

    for (int i = 0; i < RS_ROUTE_PEERS; i++)
        route.peers[i] = RS_NONE;
    for (int i = 0; i < RS_ROUTE_PEERS; i++) {
        if (hop->peers[i] == RS_NONE)
            continue;
        route.peers[count] = rs_nccl_global_rank(job, member, hop->peers[i]);
        if (route.peers[count++] == RS_NONE)
            return;
    }
    RS_PUSH(&rs_nccl_part(job, member)->routes, route);
}

void rs_nccl_add_routes(struct rs_nccl_job *job, const rs_nccl_hops *hops)
{
    struct rs_tuples seen = {0};

    for (size_t i = 0; i < hops->count; i++) {
        const struct rs_nccl_hop *hop = &hops->items[i];
        const struct rs_nccl_member *printer = &job->members.items[hop->member - 1];
        int64_t member =
            rs_tuples_get(&job->places, RS_TUPLE((int64_t)printer->communicator, hop->rank));

        if (member && !printer->is_left_out &&
            (hop->ring_size == 0 || hop->ring_size == printer->size) &&
            ++*rs_tuples_at(&seen, RS_TUPLE(member, hop->algorithm, hop->channel)) == 1)
            add_route(job, hop, (size_t)member - 1);
    }
    job->failed |= !rs_tuples_free(&seen);
}
