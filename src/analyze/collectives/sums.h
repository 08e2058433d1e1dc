/* analyze/collectives/sums.h: the times, bytes and bandwidth of any set of calls. */
#ifndef RS_ANALYZE_COLLECTIVES_SUMS_H
#define RS_ANALYZE_COLLECTIVES_SUMS_H

#include "job/job.h"

/* Bytes as nccl-tests counts them, and the time that they took. */
struct rs_throughput {
    double algorithm_bytes, bus_bytes, time_ns;
};

struct rs_call_sums {
    int64_t calls, matched, bytes, total_ns, wait_ns, transfer_ns, exposed_ns;
    int64_t skew_ns, most_skew_ns;    /* summed over the matched calls, and the largest */
    struct rs_throughput moving, all; /* over the transfers; over whole calls */
};

struct rs_call_sums rs_call_sums_none(void);
void rs_call_sums_add_call(struct rs_call_sums *sums, const struct rs_job_model *job,
                           const struct rs_call *call);

/* For calls of which the input has only a sum. `group_size` and the last two may be unknown. */
void rs_call_sums_add_total(struct rs_call_sums *sums, enum rs_op op, int64_t group_size,
                            int64_t calls, int64_t bytes, int64_t total_ns);

void rs_call_sums_add_benchmark(struct rs_call_sums *sums, const struct rs_benchmark *timed);

/* In 10^9 bytes a second, or NaN. */
double rs_algorithm_gbps(struct rs_throughput throughput);
double rs_bus_gbps(struct rs_throughput throughput);

#endif
