/* read/nvidia/nccl_arrivals.c: brings each collective's records together, and sums by member. */
#include "read/nvidia/nccl_arrivals.h"

#include "base/sort.h"

/* A rooted collective lets some members leave before others have come. */
static bool ends_together(enum rs_op op)
{
    return op == RS_OP_ALL_REDUCE || op == RS_OP_ALL_GATHER || op == RS_OP_REDUCE_SCATTER ||
           op == RS_OP_ALL_TO_ALL;
}

/* A member's sums, or a rank's over all its communicators. */
struct sums {
    struct rs_arrivals arrivals;
    int64_t total_ns;
    int64_t wait_ns; /* beyond the time of the member that came last; all of a send or receive */
};

/* `times` are (duration, 0, member) of every member of one collective. */
static void add_collective(rs_keys *times, struct sums *members)
{
    rs_keys_sort(times);

    int64_t shortest_ns = times->items[0].major, median_ns = times->items[times->count / 2].major;
    for (size_t i = 0; i < times->count; i++) {
        struct sums *member = &members[times->items[i].item];
        int64_t wait_ns = times->items[i].major - shortest_ns;

        member->arrivals.calls++;
        member->total_ns = rs_add(member->total_ns, times->items[i].major);
        member->wait_ns = rs_add(member->wait_ns, wait_ns);
        /* Several may be late together, as the ranks of one slow host are. */
        if (2 * wait_ns < median_ns - shortest_ns) {
            member->arrivals.last_calls++;
            member->arrivals.late_ns =
                rs_add(member->arrivals.late_ns, median_ns - times->items[i].major);
        }
    }
}

static void sum_members(struct rs_nccl_job *job, const rs_nccl_timed_calls *calls,
                        struct sums *members)
{
    rs_keys order = {0}, times = {0};

    for (uint32_t i = 0; i < calls->count; i++) {
        struct rs_nccl_timed_call call = calls->items[i];
        int64_t communicator = (int64_t)job->members.items[call.member].communicator;

        if (rs_op_is_p2p(call.op))
            members[call.member].wait_ns = rs_add(members[call.member].wait_ns, call.dur_ns);
        else if (ends_together(call.op) && call.dur_ns < RS_TIME_MAX_NS / 2)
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
    job->failed |= order.failed || times.failed;
    RS_VEC_FREE(&order);
    RS_VEC_FREE(&times);
}

/* A rank may come last to one communicator because it waited in another. So it is late only by as
 * much as it has waited less, in all of them, than that communicator's median member. */
static void find_own_lateness(struct rs_nccl_job *job, const struct sums *members,
                              struct sums *seats)
{
    rs_keys waits = {0};

    for (uint32_t i = 0; i < job->members.count; i++)
        if (members[i].arrivals.calls > 0)
            RS_PUSH(&waits, (struct rs_key){(int64_t)job->members.items[i].communicator,
                                            seats[job->members.items[i].seat].wait_ns, i});
    rs_keys_sort(&waits);
    for (size_t first = 0, end; first < waits.count; first = end) {
        end = rs_keys_count_up_to(&waits, waits.items[first].major, INT64_MAX);
        for (size_t i = first; i < end; i++) {
            struct rs_arrivals *seat =
                &seats[job->members.items[waits.items[i].item].seat].arrivals;
            int64_t saved_ns = waits.items[(first + end) / 2].minor - waits.items[i].minor;

            seat->late_ns = rs_max(seat->late_ns,
                                   rs_min(members[waits.items[i].item].arrivals.late_ns, saved_ns));
        }
    }
    job->failed |= waits.failed;
    RS_VEC_FREE(&waits);
}

void rs_nccl_add_arrivals(struct rs_nccl_job *job, const rs_nccl_timed_calls *calls,
                          int64_t span_ns)
{
    struct sums *members = RS_NEW(&job->arena, struct sums, job->members.count);
    struct sums *seats = RS_NEW(&job->arena, struct sums, job->seats.count);

    if (!members || !seats)
        return;
    sum_members(job, calls, members);
    for (size_t i = 0; i < job->members.count; i++) {
        struct sums *seat = &seats[job->members.items[i].seat];

        seat->arrivals.calls += members[i].arrivals.calls;
        seat->arrivals.last_calls += members[i].arrivals.last_calls;
        seat->wait_ns = rs_add(seat->wait_ns, members[i].wait_ns);
        span_ns = rs_max(span_ns, members[i].total_ns);
    }
    find_own_lateness(job, members, seats);
    for (size_t i = 0; i < job->seats.count; i++) {
        seats[i].arrivals.span_ns = span_ns;
        if (seats[i].arrivals.calls > 0)
            RS_PUSH(&job->seats.items[i].part->arrivals, seats[i].arrivals);
    }
}
