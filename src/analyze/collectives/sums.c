/* analyze/collectives/sums.c: adds up calls, and turns their bytes into bandwidth. */
#include "analyze/collectives/sums.h"

struct rs_call_sums rs_call_sums_none(void)
{
    const int64_t none = RS_UNKNOWN;

    return (struct rs_call_sums){0, 0, none, none, none, none, none, none, none};
}

/* The algorithm's bytes are the largest buffer. The bus's are what each link must carry at least,
 * so that they can be held against the hardware's peak for any number of ranks. */
static void add_throughput(struct rs_throughput *sum, enum rs_op op, int64_t group_size,
                           int64_t input_bytes, int64_t time_ns)
{
    double ranks = (double)group_size, bytes = (double)input_bytes, share = 1;
    bool is_message = op == RS_OP_SEND || op == RS_OP_RECV;

    if (input_bytes <= 0 || time_ns <= 0 || (!is_message && group_size < 2))
        return;
    if (op == RS_OP_ALL_GATHER || op == RS_OP_GATHER)
        bytes *= ranks;
    if (op == RS_OP_ALL_REDUCE)
        share = 2 * (ranks - 1) / ranks;
    else if (op == RS_OP_ALL_GATHER || op == RS_OP_REDUCE_SCATTER || op == RS_OP_ALL_TO_ALL ||
             op == RS_OP_GATHER || op == RS_OP_SCATTER)
        share = (ranks - 1) / ranks;
    else if (!is_message && op != RS_OP_BROADCAST && op != RS_OP_REDUCE)
        share = NAN;
    sum->algorithm_bytes += bytes;
    sum->bus_bytes += bytes * share;
    sum->time_ns += (double)time_ns;
}

/* Not where the data went into a buffer, came out of one, or moved before the timed call. */
static bool times_the_transfer(const struct rs_skeleton *skeleton, const struct rs_node *node)
{
    int64_t partner_end_ns = rs_node_partner(skeleton, node)->end_ns;

    return !(node->flags & RS_NODE_LEAVES_EARLY) && partner_end_ns >= node->start_ns &&
           (node->op != RS_OP_SEND || partner_end_ns - node->end_ns <= node->transfer_ns / 4) &&
           (node->wait_ns > 0 || !(node->flags & RS_NODE_WAITS_APART));
}

void rs_call_sums_add_node(struct rs_call_sums *sums, const struct rs_skeleton *skeleton,
                           const struct rs_node *node)
{
    int64_t size = skeleton->channels[node->channel].size, dur_ns = node->end_ns - node->start_ns;
    /* The calls of a batch share its time. */
    int64_t total_ns = dur_ns / node->sharers;

    sums->calls++;
    sums->bytes = rs_add(sums->bytes, node->bytes);
    sums->total_ns = rs_add(sums->total_ns, total_ns);
    if (skeleton->members[node->member].flags & RS_MEMBER_SEES_WORK)
        sums->exposed_ns = rs_add(sums->exposed_ns, node->exposed_ns);
    if (node->flags & RS_NODE_ON_DEVICE)
        add_throughput(&sums->all, node->op, size, node->bytes, dur_ns);
    if (node->instance == RS_NO_BUCKET)
        return;

    int64_t skew_ns = skeleton->instances[node->instance].skew_ns;

    sums->matched++;
    sums->wait_ns = rs_add(sums->wait_ns, node->wait_ns / node->sharers);
    sums->transfer_ns = rs_add(sums->transfer_ns, node->transfer_ns / node->sharers);
    sums->skew_ns = rs_add(sums->skew_ns, skew_ns);
    sums->most_skew_ns = rs_max(sums->most_skew_ns, skew_ns);
    if (size != 1 && times_the_transfer(skeleton, node))
        add_throughput(&sums->moving, node->op, size, node->bytes, node->transfer_ns);
}

void rs_call_sums_add_total(struct rs_call_sums *sums, enum rs_op op, int64_t group_size,
                            int64_t calls, int64_t bytes, int64_t total_ns)
{
    sums->calls = rs_add(sums->calls, calls);
    sums->bytes = rs_add(sums->bytes, bytes);
    sums->total_ns = rs_add(sums->total_ns, total_ns);
    if (rs_op_synchronises(op))
        add_throughput(&sums->all, op, group_size, bytes, total_ns);
}

void rs_call_sums_add_benchmark(struct rs_call_sums *sums, const struct rs_benchmark *timed)
{
    int64_t bytes = rs_multiply(timed->calls, timed->in_bytes);
    int64_t total_ns = rs_multiply(timed->calls, timed->time_ns);

    sums->calls = rs_add(sums->calls, timed->calls);
    sums->bytes = rs_add(sums->bytes, bytes);
    sums->total_ns = rs_add(sums->total_ns, total_ns);
    sums->transfer_ns = rs_add(sums->transfer_ns, total_ns);
    add_throughput(&sums->moving, timed->op, timed->group_size, bytes, total_ns);
}

double rs_algorithm_gbps(struct rs_throughput throughput)
{
    return throughput.time_ns > 0 ? throughput.algorithm_bytes / throughput.time_ns : NAN;
}

double rs_bus_gbps(struct rs_throughput throughput)
{
    return throughput.time_ns > 0 ? throughput.bus_bytes / throughput.time_ns : NAN;
}
