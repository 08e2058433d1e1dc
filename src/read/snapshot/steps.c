/* read/snapshot/steps.c: finds a snapshot's steps, by marks or else by what repeats. */
#include "read/snapshot/steps.h"

#include <limits.h>

int64_t rs_snapshot_time_of(struct rs_datum map)
{
    int64_t time_ns = rs_multiply(rs_datum_int_at(map, "time_us"), 1000);

    return time_ns > 0 && rs_time_is_possible(time_ns, INT32_MAX) ? time_ns : RS_UNKNOWN;
}

static void add_step(struct rs_rank *part, int64_t number, int64_t start_ns, int64_t end_ns)
{
    /* Changes within one microsecond are set a nanosecond apart. */
    if (number >= 0 && number <= INT32_MAX && start_ns != RS_UNKNOWN && end_ns >= start_ns)
        RS_PUSH(&part->steps, (struct rs_step){(int32_t)number, start_ns, end_ns + 999});
}

static void take_profiler_steps(struct rs_datum marks, int64_t first_ns, struct rs_rank *part)
{
    int64_t open_number = RS_UNKNOWN, start_ns = RS_UNKNOWN;

    for (size_t i = 0; i < rs_datum_count(marks); i++) {
        struct rs_datum mark = rs_datum_item(marks, i);
        struct rs_bytes name = rs_datum_text_at(mark, "name");

        if (!rs_bytes_starts(name, "ProfilerStep#") || name.size > NAME_MAX)
            continue;

        int64_t number = rs_parse_int(rs_bytes_after(name, "#"));
        if (rs_bytes_is(rs_datum_text_at(mark, "stage"), "START")) {
            open_number = number;
            start_ns = rs_snapshot_time_of(mark);
        } else if (number == open_number && rs_snapshot_time_of(mark) >= first_ns) {
            add_step(part, number, start_ns, rs_snapshot_time_of(mark));
        }
    }
}

/* Without a profiler, a step ends whenever the first optimizer has done. */
static void take_optimizer_steps(struct rs_datum marks, int64_t first_ns, struct rs_rank *part)
{
    struct rs_bytes first = rs_bytes_of("");
    int64_t start_ns = first_ns, number = 0;

    for (size_t i = 0; i < rs_datum_count(marks); i++) {
        struct rs_datum mark = rs_datum_item(marks, i);
        struct rs_bytes name = rs_datum_text_at(mark, "name");

        if (first.size == 0 && rs_bytes_starts(name, "Optimizer.step#") && name.size <= NAME_MAX)
            first = name;
        if (first.size > 0 && rs_bytes_equal(name, first) &&
            rs_bytes_is(rs_datum_text_at(mark, "stage"), "END") &&
            rs_snapshot_time_of(mark) > start_ns) {
            add_step(part, number++, start_ns, rs_snapshot_time_of(mark));
            start_ns = rs_snapshot_time_of(mark) + 1000;
        }
    }
}

/* Whether a stack comes at even distances, over most of the history. */
static bool marks_a_loop(const struct rs_key *turns, size_t count, size_t allocation_count)
{
    enum {
        TURNS_MIN = 4
    };
    int64_t reach = turns[count - 1].minor - turns[0].minor;

    if (count < TURNS_MIN || 2 * (size_t)reach < allocation_count)
        return false;
    for (size_t i = 1; i < count; i++) {
        int64_t as_if_all = (turns[i].minor - turns[i - 1].minor) * (int64_t)(count - 1);

        if (2 * as_if_all < reach || as_if_all > 2 * reach)
            return false;
    }
    return true;
}

/* The rarest such stack is that of the outermost loop, and of several the first begins its turn. */
static void take_turns(rs_keys *allocations, struct rs_rank *part)
{
    rs_keys by_stack = {0};
    const struct rs_key *best = NULL;
    size_t best_count = SIZE_MAX;

    rs_keys_sort(allocations);
    for (size_t i = 0; i < allocations->count; i++)
        RS_PUSH(&by_stack, (struct rs_key){allocations->items[i].item, (int64_t)i});
    rs_keys_sort(&by_stack);
    for (size_t first = 0, end = 0; first < by_stack.count; first = end) {
        const struct rs_key *turns = &by_stack.items[first];

        while (end < by_stack.count && by_stack.items[end].major == turns->major)
            end++;
        if ((!best || end - first < best_count ||
             (end - first == best_count && turns->minor < best->minor)) &&
            marks_a_loop(turns, end - first, allocations->count)) {
            best = turns;
            best_count = end - first;
        }
    }
    for (size_t i = 1; best && i < best_count; i++)
        add_step(part, (int64_t)i - 1, allocations->items[best[i - 1].minor].major,
                 allocations->items[best[i].minor].major - 1000);
    part->steps_are_inferred = part->steps.count > 0;
    part->failed |= by_stack.failed;
    RS_VEC_FREE(&by_stack);
}

void rs_snapshot_find_steps(struct rs_datum marks, rs_keys *allocations, int64_t first_ns,
                            struct rs_rank *part)
{
    take_profiler_steps(marks, first_ns, part);
    if (part->steps.count == 0)
        take_optimizer_steps(marks, first_ns, part);
    if (part->steps.count == 0)
        take_turns(allocations, part);
}
