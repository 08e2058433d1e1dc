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
static bool times_the_transfer(const struct rs_job_model *job, const struct rs_call *call)
{
    int64_t partner_end_ns = rs_call_partner(job, call)->end_ns;

    return !(call->flags & RS_CALL_LEAVES_EARLY) && partner_end_ns >= call->start_ns &&
           (call->op != RS_OP_SEND || partner_end_ns - call->end_ns <= call->transfer_ns / 4) &&
           (call->wait_ns > 0 || !(call->flags & RS_CALL_WAITS_APART));
}

void rs_call_sums_add_call(struct rs_call_sums *sums, const struct rs_job_model *job,
                           const struct rs_call *call)
{
    int64_t size = job->channels[call->channel].size, dur_ns = call->end_ns - call->start_ns;
    /* The calls of a batch share its time. */
    int64_t total_ns = dur_ns / call->sharers;

    sums->calls++;
    sums->bytes = rs_add(sums->bytes, call->bytes);
    sums->total_ns = rs_add(sums->total_ns, total_ns);
    if (job->members[call->member].shows & RS_SHOWS_WORK)
        sums->exposed_ns = rs_add(sums->exposed_ns, call->exposed_ns);
    if (call->flags & RS_CALL_ON_DEVICE)
        add_throughput(&sums->all, call->op, size, call->bytes, dur_ns);
    if (call->instance == RS_NO_BUCKET)
        return;

    int64_t skew_ns = job->instances[call->instance].skew_ns;

    sums->matched++;
    sums->skew_ns = rs_add(sums->skew_ns, skew_ns);
    sums->most_skew_ns = rs_max(sums->most_skew_ns, skew_ns);
    sums->wait_ns = rs_add(sums->wait_ns, call->wait_ns / call->sharers);
    /* The rest of the call may be waiting for the members that are absent. */
    if (!rs_call_is_complete(job, call))
        return;
    sums->transfer_ns = rs_add(sums->transfer_ns, call->transfer_ns / call->sharers);
    if (size != 1 && times_the_transfer(job, call))
        add_throughput(&sums->moving, call->op, size, call->bytes, call->transfer_ns);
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
