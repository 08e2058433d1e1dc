/* read/nvidia/nccl_arrivals.c: brings each collective's records together, and sums by member. */
#include "read/nvidia/nccl_arrivals.h"

#include "base/sort.h"

/* A rooted collective lets some members leave before others have come. */
static bool ends_together(enum rs_op op)
{
    return op == RS_OP_ALL_REDUCE || op == RS_OP_ALL_GATHER || op == RS_OP_REDUCE_SCATTER ||
           op == RS_OP_ALL_TO_ALL;
}

/* `times` are (duration, 0, member) of every member of one collective. */
static void add_collective(rs_keys *times, struct rs_arrivals *members)
{
    rs_keys_sort(times);

    int64_t shortest_ns = times->items[0].major;
    for (size_t i = 0; i < times->count; i++) {
        struct rs_arrivals *member = &members[times->items[i].item];

        member->calls++;
        member->total_ns = rs_add(member->total_ns, times->items[i].major);
        member->wait_ns = rs_add(member->wait_ns, times->items[i].major - shortest_ns);
    }
    /* Several may be late together, as the ranks of one slow host are. */
    int64_t median_ns = times->items[times->count / 2].major;
    for (size_t i = 0;
         i < times->count && 2 * (times->items[i].major - shortest_ns) < median_ns - shortest_ns;
         i++) {
        struct rs_arrivals *member = &members[times->items[i].item];

        member->last_calls++;
        member->late_ns = rs_add(member->late_ns, median_ns - times->items[i].major);
    }
}

void rs_nccl_add_arrivals(struct rs_nccl_job *job, const rs_nccl_timed_calls *calls)
{
    struct rs_arrivals *members = RS_NEW(&job->arena, struct rs_arrivals, job->members.count);
    rs_keys order = {0}, times = {0};

    for (uint32_t i = 0; members && i < calls->count; i++) {
        struct rs_nccl_timed_call call = calls->items[i];
        int64_t communicator = (int64_t)job->members.items[call.member].communicator;

        if (ends_together(call.op) && call.dur_ns < RS_TIME_MAX_NS / 2)
            RS_PUSH(&order,
                    (struct rs_key){communicator * RS_OP_OTHER + call.op, call.sequence, i});
    }
    rs_keys_sort(&order);
    for (size_t first = 0, end = 0; first < order.count; first = end) {
        const struct rs_key *key = &order.items[first];
        int32_t known = job->communicators.items[key->major / RS_OP_OTHER].known;

        for (times.count = 0; end < order.count && order.items[end].major == key->major &&
                              order.items[end].minor == key->minor;
             end++)
            RS_PUSH(&times, (struct rs_key){calls->items[order.items[end].item].dur_ns, 0,
                                            calls->items[order.items[end].item].member});
        if (times.count > 1 && times.count == (size_t)known)
            add_collective(&times, members);
    }
    for (size_t i = 0; members && i < job->members.count; i++) {
        members[i].group_size = job->members.items[i].size;
        if (members[i].calls > 0)
            RS_PUSH(&rs_nccl_part(job, i)->arrivals, members[i]);
    }
    job->failed |= order.failed || times.failed;
    RS_VEC_FREE(&order);
    RS_VEC_FREE(&times);
}
