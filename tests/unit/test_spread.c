/* tests/unit/test_spread.c: for any group and routes, the modelled bytes of all links add up to the
 * collective's total. */
#include "analyze/matrix/spread.h"

#include "unit.h"

enum {
    CASES = 3000,
    WORLD = 40,
    CHANNELS_MAX = 5,
    TREE_FAN = RS_ROUTE_PEERS - 1
};

struct collective {
    enum rs_op op;
    enum rs_algorithm algorithm;
    int32_t size, root, channels, first_channel, channel_count;
    int32_t members[WORLD];
    int32_t orders[CHANNELS_MAX][WORLD]; /* of each channel's ring; as a heap, of its tree */
    int64_t piece_bytes;                 /* count times element size, as passed to the library */
};

struct tally {
    const struct collective *collective;
    int32_t sender, position;
    int64_t total, received[WORLD];
    bool has_sent_to[WORLD];
};

static int64_t below(uint64_t *seed, int64_t limit)
{
    *seed = rs_hash_int(*seed, 1);
    return (int64_t)(*seed % (uint64_t)limit);
}

static void shuffle(uint64_t *seed, int32_t *items, int32_t count)
{
    for (int32_t i = count - 1; i > 0; i--) {
        int64_t other = below(seed, i + 1);
        int32_t item = items[i];

        items[i] = items[other];
        items[other] = item;
    }
}

static struct collective invent(uint64_t *seed)
{
    struct collective made = {0};

    made.op = (enum rs_op)(RS_OP_ALL_REDUCE + below(seed, RS_OP_SCATTER));
    made.algorithm = (enum rs_algorithm)below(seed, RS_ALGORITHM_OTHER + 1);
    made.size = (int32_t)(1 + below(seed, WORLD));
    made.channels = (int32_t)below(seed, CHANNELS_MAX + 1);
    made.first_channel = (int32_t)below(seed, CHANNELS_MAX);
    made.channel_count = (int32_t)below(seed, CHANNELS_MAX);
    made.piece_bytes = 1 + below(seed, (int64_t)1 << below(seed, 50));
    for (int32_t i = 0; i < WORLD; i++)
        made.members[i] = i;
    shuffle(seed, made.members, WORLD);
    made.root = made.members[below(seed, made.size)];
    for (int32_t channel = 0; channel < made.channels; channel++) {
        memcpy(made.orders[channel], made.members, sizeof made.members);
        shuffle(seed, made.orders[channel], made.size);
    }
    return made;
}

static void add_routes(struct rs_rank *rank, const struct collective *collective, int32_t channel)
{
    const int32_t *order = collective->orders[channel];
    int32_t at = 0;

    while (order[at] != rank->number)
        at++;

    struct rs_route tree = {
        1, RS_ALGORITHM_TREE, channel, {at ? order[(at - 1) / TREE_FAN] : RS_NONE}};
    for (int32_t i = 1; i <= TREE_FAN; i++)
        tree.peers[i] = at * TREE_FAN + i < collective->size ? order[at * TREE_FAN + i] : RS_NONE;
    RS_PUSH(&rank->routes, tree);
    RS_PUSH(&rank->routes,
            (struct rs_route){1,
                              RS_ALGORITHM_RING,
                              channel,
                              {order[(at + 1) % collective->size], RS_NONE, RS_NONE, RS_NONE}});
}

static void count_link(struct tally *tally, int32_t peer, int64_t bytes)
{
    assert_in_range(peer, 0, WORLD - 1);
    assert_int_not_equal(peer, tally->sender);
    assert_false(tally->has_sent_to[peer]);
    assert_true(bytes >= 0);
    tally->has_sent_to[peer] = true;
    tally->received[peer] += bytes;
    tally->total += bytes;
}

static void take(void *context, const struct rs_collective_total *total, int32_t peer,
                 int64_t bytes)
{
    struct tally *tally = context;
    const struct collective *collective = tally->collective;

    (void)total;
    if (peer != RS_EVERY_MEMBER)
        count_link(tally, peer, bytes);
    for (int32_t i = 0; peer == RS_EVERY_MEMBER && i < collective->size; i++)
        if (i != tally->position)
            count_link(tally, collective->members[i], rs_piece_of(bytes, collective->size, i));
}

static void spread_member(struct tally *tally, const char *members)
{
    const struct collective *collective = tally->collective;
    bool has_all_pieces = collective->op == RS_OP_REDUCE_SCATTER ||
                          collective->op == RS_OP_ALL_TO_ALL || collective->op == RS_OP_SCATTER;
    struct rs_rank *rank = rs_rank_create(RS_FACET_LINKS);
    struct rs_spreading spreading = {rank, take, tally};
    struct rs_collective_total total = {
        collective->op,
        .root = collective->root,
        .calls = 1,
        .in_bytes = collective->piece_bytes * (has_all_pieces ? collective->size : 1),
        .group = 1,
        .algorithm = collective->algorithm,
        .first_channel = collective->first_channel,
        .channel_count = collective->channel_count,
    };

    rank->number = tally->sender;
    /* Twice, as after joining two captures. */
    for (int32_t i = 0; i < 2 * collective->channels; i++)
        add_routes(rank, collective, i % collective->channels);
    memset(tally->has_sent_to, 0, sizeof tally->has_sent_to);
    rs_spreading_begin(&spreading);
    rs_spread(&spreading, &total, members, RS_NONE);
    assert_true(rs_spreading_end(&spreading));
    rs_rank_destroy(rank);
}

/* In pieces, for n ranks. */
static int64_t expected_total(enum rs_op op, int64_t n)
{
    if (op == RS_OP_ALL_REDUCE)
        return 2 * (n - 1);
    if (op == RS_OP_ALL_GATHER || op == RS_OP_REDUCE_SCATTER || op == RS_OP_ALL_TO_ALL)
        return n * (n - 1);
    return n - 1;
}

static void links_add_up_to_the_total(void **state)
{
    uint64_t seed = 7;

    (void)state;
    for (int i = 0; i < CASES; i++) {
        struct collective collective = invent(&seed);
        struct tally tally = {&collective};
        struct rs_arena arena = {0};
        rs_ranges members = {0};

        for (int32_t at = 0; at < collective.size; at++)
            rs_ranges_append(&members, collective.members[at]);
        for (; tally.position < collective.size; tally.position++) {
            tally.sender = collective.members[tally.position];
            spread_member(&tally, rs_ranges_describe(&members, SIZE_MAX, &arena));
        }
        assert_int_equal(tally.total,
                         collective.piece_bytes * expected_total(collective.op, collective.size));
        for (int32_t at = 0; at < WORLD; at++) {
            int32_t rank = collective.members[at];

            if (at >= collective.size)
                assert_int_equal(tally.received[rank], 0);
            else if (collective.op == RS_OP_BROADCAST || collective.op == RS_OP_SCATTER)
                assert_int_equal(tally.received[rank],
                                 rank == collective.root ? 0 : collective.piece_bytes);
        }
        RS_VEC_FREE(&members);
        rs_arena_free(&arena);
    }
}

static void keep_bytes(void *context, const struct rs_collective_total *total, int32_t peer,
                       int64_t bytes)
{
    (void)total, (void)peer;
    *(int64_t *)context = bytes;
}

static void unknown_and_overflowing_sizes_stay_so(void **state)
{
    static const int64_t cases[][2] = {
        {RS_UNKNOWN, RS_UNKNOWN}, {RS_OVERFLOW, RS_OVERFLOW}, {INT64_MAX - 1, RS_OVERFLOW}};
    struct rs_rank *rank = rs_rank_create(RS_FACET_LINKS);
    int64_t sent = 0;
    struct rs_spreading spreading = {rank, keep_bytes, &sent};

    (void)state;
    rank->number = 0;
    for (size_t i = 0; i < RS_COUNT(cases); i++) {
        struct rs_collective_total total = {RS_OP_ALL_REDUCE, .in_bytes = cases[i][0]};

        sent = 0;
        assert_int_equal(rs_spread(&spreading, &total, "0-7", RS_NONE), RS_SPREAD_ASSUMED);
        assert_int_equal(sent, cases[i][1]);
    }
    assert_true(rs_spreading_end(&spreading));
    rs_rank_destroy(rank);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(links_add_up_to_the_total),
        cmocka_unit_test(unknown_and_overflowing_sizes_stay_so),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
