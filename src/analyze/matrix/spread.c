/* analyze/matrix/spread.c: spreads one rank's share of a collective over rings and trees. */
#include "analyze/matrix/spread.h"

/* A rank's place in a group. */
struct membership {
    rs_ranges members; /* empty if unknown */
    int64_t size, position;
    int32_t root;
};

/* Some of the sorted routes. */
struct channels {
    const struct rs_key *keys;
    size_t count;
};

static int64_t channel_key(enum rs_algorithm algorithm, int64_t channel)
{
    return ((int64_t)algorithm << 40) + channel;
}

void rs_spreading_begin(struct rs_spreading *spreading)
{
    rs_keys *keys = &spreading->routes;
    size_t kept = 0;

    for (uint32_t i = 0; i < spreading->rank->routes.count; i++) {
        const struct rs_route *route = &spreading->rank->routes.items[i];

        RS_PUSH(keys,
                (struct rs_key){route->group, channel_key(route->algorithm, route->channel), i});
    }
    rs_keys_sort(keys);
    /* Each capture of a rank repeats its routes. */
    for (size_t i = 0; i < keys->count; i++)
        if (kept == 0 || keys->items[i].major != keys->items[kept - 1].major ||
            keys->items[i].minor != keys->items[kept - 1].minor)
            keys->items[kept++] = keys->items[i];
    keys->count = kept;
}

bool rs_spreading_end(struct rs_spreading *spreading)
{
    bool failed = spreading->routes.failed || spreading->shares.failed;

    RS_VEC_FREE(&spreading->routes);
    RS_VEC_FREE(&spreading->shares);
    return !failed;
}

static struct channels channels_between(const rs_keys *routes, uint32_t group,
                                        enum rs_algorithm algorithm, int64_t first, int64_t count)
{
    size_t start = rs_keys_count_up_to(routes, group, channel_key(algorithm, first - 1));
    size_t end = rs_keys_count_up_to(routes, group, channel_key(algorithm, first + count - 1));

    return end > start ? (struct channels){routes->items + start, end - start}
                       : (struct channels){0};
}

static struct channels channels_of(const rs_keys *routes, const struct rs_collective_total *total,
                                   enum rs_algorithm algorithm)
{
    struct channels used = channels_between(routes, total->group, algorithm, total->first_channel,
                                            total->channel_count);

    return used.count ? used : channels_between(routes, total->group, algorithm, 0, INT32_MAX);
}

static int64_t without_own_piece(int64_t bytes, const struct membership *own)
{
    return bytes == RS_UNKNOWN || bytes == RS_OVERFLOW
               ? bytes
               : bytes - rs_piece_of(bytes, own->size, own->position);
}

/* What a rank passes on around a ring. */
static int64_t ring_bytes(const struct rs_collective_total *total, const struct membership *own)
{
    switch (total->op) {
    case RS_OP_ALL_REDUCE:
        return rs_times(without_own_piece(total->in_bytes, own), 2);
    case RS_OP_REDUCE_SCATTER:
    case RS_OP_ALL_TO_ALL:
    case RS_OP_SCATTER:
        return without_own_piece(total->in_bytes, own);
    case RS_OP_ALL_GATHER:
        return rs_times(total->in_bytes, own->size - 1);
    default:
        return total->in_bytes;
    }
}

/* A broadcast ends before it is back at its root, and a reduction ends there. */
static bool ends_here(const struct rs_spreading *spreading, enum rs_op op,
                      const struct membership *own, int32_t next)
{
    return (op == RS_OP_BROADCAST && next == own->root) ||
           (op == RS_OP_REDUCE && spreading->rank->number == own->root);
}

/* Gives each channel an equal part of `bytes`. A call counts once on a link, on however many
 * channels. */
static void follow_routes(struct rs_spreading *spreading, const struct rs_collective_total *total,
                          const struct membership *own, struct channels channels, int64_t bytes)
{
    rs_keys *shares = &spreading->shares;
    int64_t sum = RS_UNKNOWN;

    shares->count = 0;
    for (size_t i = 0; i < channels.count; i++) {
        const int32_t *peers = spreading->rank->routes.items[channels.keys[i].item].peers;
        int64_t part = rs_piece_of(bytes, (int64_t)channels.count, (int64_t)i);

        for (size_t j = 0; j < RS_ROUTE_PEERS; j++)
            if (peers[j] >= 0 && part != 0 && !ends_here(spreading, total->op, own, peers[j]))
                RS_PUSH(shares, (struct rs_key){peers[j], part});
    }
    rs_keys_sort(shares);
    for (size_t i = 0; i < shares->count; i++) {
        sum = rs_add(sum, shares->items[i].minor);
        if (i + 1 == shares->count || shares->items[i + 1].major != shares->items[i].major) {
            spreading->send(spreading->context, total, (int32_t)shares->items[i].major, sum);
            sum = RS_UNKNOWN;
        }
    }
}

static enum rs_spread_way go_around(struct rs_spreading *spreading,
                                    const struct rs_collective_total *total,
                                    const struct membership *own)
{
    bool is_tree = total->algorithm == RS_ALGORITHM_TREE && total->op == RS_OP_ALL_REDUCE;
    struct channels trees = channels_of(&spreading->routes, total, RS_ALGORITHM_TREE);
    struct channels rings = channels_of(&spreading->routes, total, RS_ALGORITHM_RING);
    int32_t next = (int32_t)rs_ranges_at(&own->members, (own->position + 1) % own->size);

    if (is_tree && trees.count > 0) {
        follow_routes(spreading, total, own, trees, total->in_bytes);
        return RS_SPREAD_STATED;
    }
    if (rings.count > 0) {
        follow_routes(spreading, total, own, rings, ring_bytes(total, own));
        return is_tree || total->algorithm == RS_ALGORITHM_OTHER ? RS_SPREAD_ASSUMED
                                                                 : RS_SPREAD_STATED;
    }
    if (!ends_here(spreading, total->op, own, next))
        spreading->send(spreading->context, total, next, ring_bytes(total, own));
    return RS_SPREAD_ASSUMED;
}

static enum rs_spread_way spread_among(struct rs_spreading *spreading,
                                       const struct rs_collective_total *total,
                                       const struct membership *own)
{
    bool is_root = own->root == spreading->rank->number;

    switch (total->op) {
    case RS_OP_GATHER:
        if (!is_root)
            spreading->send(spreading->context, total, own->root, total->in_bytes);
        return RS_SPREAD_DIRECT;
    case RS_OP_SCATTER:
        /* Where no root is stated, it is the rank that has an input. */
        if (total->root == RS_NONE ? total->in_bytes > 0 : is_root)
            spreading->send(spreading->context, total, RS_EVERY_MEMBER, total->in_bytes);
        return RS_SPREAD_DIRECT;
    case RS_OP_ALL_TO_ALL:
        spreading->send(spreading->context, total, RS_EVERY_MEMBER, total->in_bytes);
        return RS_SPREAD_DIRECT;
    default:
        return go_around(spreading, total, own);
    }
}

enum rs_spread_way rs_spread(struct rs_spreading *spreading,
                             const struct rs_collective_total *total, const char *members,
                             int32_t size)
{
    if (total->op == RS_OP_BARRIER || total->in_bytes == 0 || total->is_in_links)
        return RS_SPREAD_NOTHING;
    if (total->op < RS_OP_ALL_REDUCE || total->op > RS_OP_SCATTER)
        return RS_SPREAD_NO_MODEL;

    struct membership own = {0};
    struct rs_error ignored;
    enum rs_spread_way way = RS_SPREAD_NO_GROUP;

    if (members)
        rs_ranges_parse(&own.members, members, &ignored);
    own.position = rs_ranges_position(&own.members, spreading->rank->number);
    own.size = own.members.count ? rs_ranges_length(&own.members) : size;
    own.root = rs_ranges_position(&own.members, total->root) >= 0
                   ? total->root
                   : (int32_t)rs_ranges_at(&own.members, 0);
    if (own.size == 1) {
        way = RS_SPREAD_NOTHING;
    } else if (own.position >= 0 && own.size <= RS_RANK_MAX) {
        way = spread_among(spreading, total, &own);
    } else {
        own.position = 0;
        spreading->send(spreading->context, total, RS_NONE,
                        own.size > 1 ? ring_bytes(total, &own) : RS_UNKNOWN);
    }
    spreading->shares.failed |= own.members.failed;
    RS_VEC_FREE(&own.members);
    return way;
}
