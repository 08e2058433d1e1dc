/* read/loops.c: finds the shortest sequence of collectives that repeats through most of a run.
 *
 * Every rank must arrive at the same steps alone, so calls are told apart only by what MPI makes
 * equal on all of them: the order of one communicator's collectives, their kinds, and some of their
 * sizes. */
#include "read/loops.h"

#include "base/sort.h"
#include "model/steps.h"
#include "read/host_shares.h"
#include "read/roles.h"

enum {
    TURN_CALLS_MAX = 1024,
    TURNS_MIN = 3
};

static bool is_of_all_ranks(const struct rs_rank *part, const struct rs_comm *comm)
{
    return comm->event != RS_NO_EVENT && part->events.kind[comm->event] == RS_KIND_COMM_API &&
           comm->group_size == part->world_size && !rs_op_is_p2p(comm->op) &&
           comm->op != RS_OP_OTHER && comm->op != RS_OP_UNKNOWN;
}

static uint32_t busiest_group(struct rs_rank *part)
{
    size_t *counts = calloc(rs_strings_limit(&part->strings), sizeof *counts);
    uint32_t busiest = 0;

    part->failed |= !counts;
    for (size_t i = 0; counts && i < part->comms.count; i++)
        counts[part->comms.items[i].group] += is_of_all_ranks(part, &part->comms.items[i]);
    for (uint32_t id = 1; counts && id < rs_strings_limit(&part->strings); id++)
        if (counts[id] > counts[busiest] ||
            (busiest && counts[id] == counts[busiest] &&
             strcmp(rs_rank_text(part, id), rs_rank_text(part, busiest)) < 0))
            busiest = id;
    free(counts);
    return busiest;
}

/* As (when it was called, what it is, its event). */
static rs_keys list_collectives(struct rs_rank *part)
{
    uint32_t group = busiest_group(part);
    rs_keys calls = {0};

    for (size_t i = 0; i < part->comms.count; i++) {
        const struct rs_comm *comm = &part->comms.items[i];
        uint64_t bytes = comm->op == RS_OP_ALL_REDUCE ? (uint64_t)comm->in_bytes : 0;

        if (comm->group == group && is_of_all_ranks(part, comm))
            RS_PUSH(&calls,
                    (struct rs_key){rs_min(comm->called_ns, part->events.start_ns[comm->event]),
                                    (int64_t)(bytes << 8 | comm->op), comm->event});
    }
    rs_keys_sort(&calls);
    return calls;
}

struct loop {
    size_t first, end, turn_calls;
    int64_t length_ns;
};

/* A longer turn must cover clearly more, or the ranks' clocks would decide between two. */
static bool is_clearly_longer(int64_t length_ns, int64_t than_ns)
{
    return length_ns - length_ns / 4 > than_ns;
}

static struct loop longest_loop(const rs_keys *calls, int64_t whole_ns)
{
    const struct rs_key *keys = calls->items;
    struct loop best = {0};

    for (size_t turn = 1; turn <= TURN_CALLS_MAX && is_clearly_longer(whole_ns, best.length_ns);
         turn++) {
        for (size_t first = 0, end = turn; end <= calls->count; end++) {
            if (end < calls->count && keys[end].minor == keys[end - turn].minor)
                continue;

            int64_t length_ns = keys[end - 1].major - keys[first].major;
            if (end - first >= TURNS_MIN * turn && is_clearly_longer(length_ns, best.length_ns))
                best = (struct loop){first, end, turn, length_ns};
            first = end - turn + 1;
        }
    }
    return best;
}

/* The end of the collective before the loop, or else of the library's start. */
static int64_t loop_start_ns(const struct rs_rank *part, const rs_keys *calls, struct loop loop)
{
    const struct rs_events *events = &part->events;

    if (loop.first > 0)
        return rs_events_end_ns(events, calls->items[loop.first - 1].item);
    for (size_t i = 0; i < calls->items[0].item; i++)
        if (events->kind[i] == RS_KIND_COMM_API &&
            rs_call_starts_or_ends(rs_rank_text(part, events->name[i])))
            return rs_events_end_ns(events, i);
    return calls->items[0].major;
}

void rs_loops_find_steps(struct rs_rank *part)
{
    if (part->steps.count > 0 || !part->computes_between_calls || part->untraced_ns > 0)
        return;

    rs_keys calls = list_collectives(part);
    int64_t whole_ns = calls.count ? calls.items[calls.count - 1].major - calls.items[0].major : 0;
    struct loop loop = longest_loop(&calls, whole_ns);
    if (loop.length_ns > whole_ns / 2) {
        int64_t start_ns = loop_start_ns(part, &calls, loop);

        for (size_t end = loop.first + loop.turn_calls; end <= loop.end; end += loop.turn_calls) {
            int64_t end_ns =
                rs_max(rs_events_end_ns(&part->events, calls.items[end - 1].item), start_ns);

            RS_PUSH(&part->steps, (struct rs_step){(int32_t)part->steps.count, start_ns, end_ns});
            start_ns = end_ns;
        }
        part->steps_are_inferred = true;
    }
    part->failed |= calls.failed;
    RS_VEC_FREE(&calls);
}

void rs_loops_add_steps_later(struct rs_rank *part)
{
    if (part->steps.count > 0)
        return;
    rs_loops_find_steps(part);
    rs_steps_assign(part);
    rs_host_shares_split(part);
}
