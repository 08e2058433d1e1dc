/* job/sample.c: turns a rank's steps into windows, and keeps the events of the latest. */
#include "job/sample.h"

#include "job/outline.h"
#include "job/shares.h"
#include "model/sections.h"
#include "model/steps.h"

enum {
    SAMPLED_CALLS = 300000, /* over all ranks */
    /* A rank with that many times fewer calls than its peers still needs their windows. */
    UNEVENNESS = 8,
    /* In fewer, a fault that began late is a large enough part of the whole to show in it. */
    LONG_RUN_STEPS = 64
};

static int64_t all_calls(const struct rs_rank *rank, int64_t ranks)
{
    return (int64_t)rank->comms.count * ranks;
}

bool rs_sample_applies(const struct rs_rank *rank, int64_t ranks)
{
    const struct rs_step *steps = rank->steps.items;
    bool is_large = all_calls(rank, ranks) > RS_MOST_CALLS_IN_STEPS / UNEVENNESS;
    bool is_long = ranks > 1 && rank->steps.count >= LONG_RUN_STEPS;

    if (!(is_large || is_long) || rank->steps.count <= RS_FEWEST_STEPS ||
        rank->captures.count > 1 || rank->steps_are_chosen || rank->is_cut ||
        rank->windows.count > 0)
        return false;
    for (size_t i = 1; i < rank->steps.count; i++)
        if (steps[i].number != steps[i - 1].number + 1 ||
            steps[i].start_ns <= steps[i - 1].start_ns)
            return false;
    return true;
}

/* Their computation is all the time in which the rank is not held up by communication, so that a
 * stall shows too. */
static void add_windows(struct rs_rank *rank)
{
    const struct rs_step *steps = rank->steps.items;
    struct rs_arena scratch = {0};
    struct rs_shares shares = rs_shares_measure(rank, true, RS_UNKNOWN);
    int32_t device = rs_main_device(rank, &scratch);

    for (size_t i = 0; i < rank->steps.count; i++) {
        int64_t end_ns = i + 1 < rank->steps.count ? steps[i + 1].start_ns : steps[i].end_ns;

        RS_PUSH(&rank->windows, (struct rs_time_window){device, steps[i].start_ns, end_ns,
                                                        end_ns - steps[i].start_ns, .count = 1});
    }
    for (size_t i = 0; i < shares.rows.count; i++) {
        const struct rs_step_total *total = &shares.rows.items[i].total;
        size_t step = (size_t)((int64_t)total->step - steps[0].number);

        if (total->device != device || step >= rank->windows.count)
            continue;

        struct rs_time_window *window = &rank->windows.items[step];
        window->comm_ns = rs_min(rs_max(total->exposed_comm_ns, 0), window->compute_ns);
        window->compute_ns -= window->comm_ns;
        /* The time between a log's rows may be waiting. */
        if (rank->has_unlogged_time && shares.knows_compute)
            window->compute_ns = rs_min(window->compute_ns, total->compute_ns);
    }
    rank->failed |= shares.rows.failed || scratch.failed;
    RS_VEC_FREE(&shares.rows);
    rs_arena_free(&scratch);
}

void rs_sample_take(struct rs_rank *rank, int64_t ranks)
{
    add_windows(rank);
    if (all_calls(rank, ranks) <= RS_MOST_CALLS_IN_STEPS)
        return;

    size_t count = rank->steps.count;
    size_t kept =
        (size_t)rs_max((int64_t)count * SAMPLED_CALLS / all_calls(rank, ranks), RS_FEWEST_STEPS);
    const struct rs_step *first = &rank->steps.items[count - kept];
    rs_ranges chosen = {0};

    rank->untraced_ns = first->start_ns - rank->steps.items[0].start_ns;
    for (size_t i = 0; i < kept; i++)
        rs_ranges_append(&chosen, first[i].number);
    rank->failed |= chosen.failed;
    rs_steps_select(rank, &chosen);
    RS_VEC_FREE(&chosen);
}
