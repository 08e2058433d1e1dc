/* diagnose/memory_growth.c: memory that grows so fast that the job will run out of it. That costs
 * no time until the job ends, so the finding has no price. */
#include "analyze/memory/leaks.h"
#include "base/units.h"
#include "diagnose/words.h"

static bool matters(struct rs_leak leak)
{
    return leak.steps_left == RS_UNKNOWN
               ? (double)leak.growth_bytes * RS_STEPS_TO_DOUBLE >= (double)leak.peak_bytes
               : (double)leak.steps_left <= RS_LONGEST_RUN;
}

static bool is_worse(struct rs_leak leak, struct rs_leak other)
{
    return leak.steps_left == other.steps_left
               ? leak.growth_bytes > other.growth_bytes
               : rs_min(leak.steps_left, other.steps_left) == leak.steps_left;
}

static const char *outlook(struct rs_leak leak, struct rs_arena *arena)
{
    bool knows_capacity = leak.steps_left != RS_UNKNOWN;
    int64_t steps =
        knows_capacity ? leak.steps_left : (leak.peak_bytes - 1) / leak.growth_bytes + 1;

    return rs_arena_printf(
        arena,
        knows_capacity
            ? "it runs out within %s step%s."
            : "its peak doubles within %s step%s; the input does not say how much room there is.",
        rs_human_count(steps).text, rs_plural((uint64_t)steps));
}

static const char *message(struct rs_leak worst, int64_t others, struct rs_arena *arena)
{
    return rs_arena_printf(
        arena,
        "Rank %lld keeps %s more %smemory in each step%s. The record cannot tell whether that is "
        "freed later; if not, %s%s",
        (long long)worst.rank, rs_human_bytes(worst.growth_bytes).text,
        worst.is_host ? "of the host's " : "",
        worst.where ? rs_arena_printf(arena, ", at %s", worst.where) : "", outlook(worst, arena),
        others > 0 ? rs_arena_printf(arena, " Memory grows on %s other rank%s too.",
                                     rs_human_count(others).text, rs_plural((uint64_t)others))
                   : "");
}

void rs_add_memory_growth(struct rs_table *findings, const struct rs_result *leaks,
                          const struct rs_finishing *finishing)
{
    struct rs_arena *arena = finishing->scratch;
    struct rs_leak worst = {0};
    rs_ranges ranks = {0};

    for (size_t i = 0; i < rs_leak_count(leaks); i++) {
        struct rs_leak leak = rs_leak_at(leaks, i);

        if (!matters(leak))
            continue;
        worst = ranks.count == 0 || is_worse(leak, worst) ? leak : worst;
        if (ranks.count == 0 || ranks.items[ranks.count - 1].last != leak.rank)
            rs_ranges_append(&ranks, leak.rank);
    }
    if (ranks.count > 0)
        rs_findings_add_plain(
            findings,
            (struct rs_plain_finding){"memory-growth", worst.rank, RS_UNKNOWN,
                                      message(worst, rs_ranges_length(&ranks) - 1, arena),
                                      rs_arena_printf(arena, "rankscope memory %s --per-step",
                                                      finishing->typed.same_ranks),
                                      .ranks = rs_ranges_describe(&ranks, SIZE_MAX, arena),
                                      .where = worst.where,
                                      .advice = "look for a list or a cache that keeps tensors, or "
                                                "a loss that is kept with its graph"});
    arena->failed |= ranks.failed;
    RS_VEC_FREE(&ranks);
}
