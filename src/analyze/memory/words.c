/* analyze/memory/words.c: tells of the fullest device, the fastest growth and the first refusal. */
#include "analyze/memory/words.h"

#include "base/units.h"

#include <inttypes.h>

static int64_t number(const struct rs_table *table, size_t row, const char *column)
{
    return rs_table_get(table, row, column).number;
}

/* " in step 4", or nothing. */
static const char *in_step(int64_t step, struct rs_arena *arena)
{
    return step == RS_UNKNOWN ? "" : rs_arena_printf(arena, " in step %" PRId64, step);
}

static const char *at_holder(const char *where, struct rs_arena *arena)
{
    return where ? rs_arena_printf(arena, ", at %s", where) : "";
}

static void tell_peak(struct rs_result *result, const struct rs_table *table, size_t row,
                      struct rs_arena *arena)
{
    int64_t peak_bytes = number(table, row, "peak_allocated_bytes");
    int64_t capacity_bytes = number(table, row, "capacity_bytes");
    int64_t spare_bytes = number(table, row, "spare_bytes");

    rs_messages_add(
        &result->headlines, NULL, "Rank %" PRId64 " peaks at %s%s%s.%s", number(table, row, "rank"),
        rs_human_bytes(peak_bytes).text, in_step(number(table, row, "peak_step"), arena),
        capacity_bytes > 0
            ? rs_arena_printf(arena, ", %s of its device",
                              rs_human_percent(rs_ratio(peak_bytes, capacity_bytes)).text)
            : "",
        spare_bytes > 0 ? rs_arena_printf(arena, " Its allocator reserves %s more.",
                                          rs_human_bytes(spare_bytes).text)
                        : "");
}

static void tell_growth(struct rs_result *result, const struct rs_table *table, size_t row,
                        struct rs_arena *arena)
{
    int64_t steps_left = number(table, row, "steps_left");

    rs_messages_add(
        &result->headlines, NULL, "Rank %" PRId64 " keeps %s more in each step%s.%s",
        number(table, row, "rank"), rs_human_bytes(number(table, row, "growth_bytes")).text,
        at_holder(rs_table_get(table, row, "growth_where").text, arena),
        steps_left == RS_UNKNOWN
            ? ""
            : rs_arena_printf(arena,
                              " The record cannot tell whether that is freed later; if not, it "
                              "runs out within %s step%s.",
                              rs_human_count(steps_left).text, rs_plural((uint64_t)steps_left)));
}

void rs_memory_add_headlines(struct rs_result *result, struct rs_arena *arena)
{
    const struct rs_table *table = rs_result_find(result, "memory");
    const struct rs_table *refusals = rs_result_find(result, "refusals");
    size_t fullest = 0, fastest = SIZE_MAX;

    for (size_t row = 0; row < table->row_count; row++) {
        if (number(table, row, "peak_allocated_bytes") >
            number(table, fullest, "peak_allocated_bytes"))
            fullest = row;
        if (number(table, row, "is_leaking") == 1 &&
            (fastest == SIZE_MAX ||
             number(table, row, "growth_bytes") > number(table, fastest, "growth_bytes")))
            fastest = row;
    }
    if (refusals->row_count > 0)
        rs_messages_add(
            &result->headlines, NULL, "Rank %" PRId64 " ran out of memory when it asked for %s%s.",
            number(refusals, 0, "rank"), rs_human_bytes(number(refusals, 0, "bytes")).text,
            at_holder(rs_table_get(refusals, 0, "where").text, arena));
    if (table->row_count > 0 && number(table, fullest, "peak_allocated_bytes") != RS_UNKNOWN)
        tell_peak(result, table, fullest, arena);
    if (fastest != SIZE_MAX)
        tell_growth(result, table, fastest, arena);
}
