/* analyze/launches/gaps.h: the pauses of one device and of its streams, each with its cause. */
#ifndef RS_ANALYZE_LAUNCHES_GAPS_H
#define RS_ANALYZE_LAUNCHES_GAPS_H

#include "job/threads.h"

/* The state of the work that ends a gap. */
enum rs_cause {
    RS_CAUSE_HOST_LATE,   /* its launch call had not begun, or it was just being launched */
    RS_CAUSE_SLOW_CALL,   /* that call had begun before the gap, and lasted through it */
    RS_CAUSE_STREAM_WAIT, /* it was queued, and waited for something else */
    RS_CAUSE_SHORT_GAP,   /* it was queued, and started soon */
    RS_CAUSE_UNKNOWN,     /* it has no launch call, or the input lacks what ran meanwhile */
    RS_CAUSES
};

struct rs_gap {
    int64_t start_ns, end_ns;
    int64_t hosts_until_ns; /* until then the device waited for the host */
    uint32_t before, after; /* the work on either side */
    enum rs_cause cause;    /* of most of it */
};

/* The sums of a device or of one stream. */
struct rs_queue {
    int64_t span_ns, idle_ns[RS_CAUSES];
    int64_t work, launched; /* events, and those of them with a launch call */
    int64_t call_ns, delay_ns, delay_max_ns;
    int64_t depth_sum, depth_max; /* of the queue, as each launch leaves it */
};

struct rs_stream {
    uint32_t track;
    struct rs_queue queue;
};

struct rs_device_gaps {
    struct rs_queue queue;
    int64_t delay_p50_ns, delay_p99_ns;
    RS_VEC(struct rs_stream) streams;
    RS_VEC(struct rs_gap) gaps; /* in which no stream works, in order */
};

/* `work` is (any, start, event) for one device, ascending. False if memory ran out; free the result
 * either way. */
bool rs_gaps_find(const struct rs_threads *threads, const struct rs_key *work, size_t count,
                  int64_t short_gap_ns, struct rs_device_gaps *found);
void rs_gaps_free(struct rs_device_gaps *found);

#endif
