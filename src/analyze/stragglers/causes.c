/* analyze/stragglers/causes.c: what a straggler did that a typical peer did not. */
#include "analyze/stragglers/study.h"

#include "analyze/skeleton/partials.h"
#include "base/sort.h"
#include "base/statistics.h"
#include "base/units.h"

const char *rs_cause_name(enum rs_cause cause)
{
    static const char *const names[] = {
        NULL,        "garbage collection", "data loader",        "checkpoint", "slower kernels",
        "more work", "host gap",           "time between calls", "slow link",  "unbalanced stage"};

    return names[cause];
}

struct rows {
    size_t first, end;
};

static struct rows rows_of(const struct rs_study *study, size_t member)
{
    int64_t rank = study->skeleton->members[member].rank;

    return (struct rows){rs_table_rows_below(study->names, rank),
                         rs_table_rows_below(study->names, rank + 1)};
}

/* For one lap, on average. */
struct share {
    double calls, time_ns;
};

static struct share share_of(const struct rs_study *study, size_t member, struct rows rows,
                             int64_t stall, const char *name)
{
    double laps = (double)rs_max(study->verdicts[member].laps, 1);

    for (size_t row = rows.first; row < rows.end; row++) {
        const union rs_cell *cells = rs_table_row(study->names, row);

        if (cells[RS_NAME_STALL].number == stall && cells[RS_NAME_TEXT].text == name)
            return (struct share){(double)cells[RS_NAME_CALLS].number / laps,
                                  (double)cells[RS_NAME_TOTAL].number / laps};
    }
    return (struct share){0};
}

double rs_study_stall_ns(const struct rs_study *study, size_t member, enum rs_cause stall)
{
    return share_of(study, member, rows_of(study, member), stall, NULL).time_ns;
}

static const struct rs_schema stalls = {
    "stalls",
    (const struct rs_column[]){
        {"cause", RS_TEXT, "cause"},
        {"ranks", RS_COUNTED, "ranks"},
        {"median_ns", RS_DURATION, "median"},
        {"max_ns", RS_DURATION, "most"},
        {0},
    },
    "A rank's time in stalls that the trace names",
};

void rs_study_add_stalls(const struct rs_study *study, struct rs_result *result)
{
    size_t count = study->skeleton->member_count;
    struct rs_table *table = rs_result_add(result, &stalls);
    double *times_ns = RS_NEW(study->arena, double, count);

    if (!table || !times_ns)
        return;
    table->only_on_request = true;
    for (enum rs_cause stall = RS_CAUSE_GARBAGE; stall <= RS_CAUSE_CHECKPOINT; stall++) {
        int64_t ranks = 0;
        double most_ns = 0;

        for (size_t i = 0; i < count; i++) {
            times_ns[i] =
                rs_study_stall_ns(study, i, stall) * (double)rs_max(study->verdicts[i].laps, 1);
            most_ns = fmax(most_ns, times_ns[i]);
            ranks += times_ns[i] > 0;
        }
        if (ranks > 0)
            rs_table_add(table, RS_ROW(rs_text(rs_cause_name(stall)), rs_int(ranks),
                                       rs_int(llround(rs_median(times_ns, count))),
                                       rs_int(llround(most_ns))));
    }
}

struct difference {
    const char *name;
    struct share own, usual;
    double slower_ns, more_ns; /* the excess from longer calls, and from more of them */
};

static struct difference difference_in(const struct rs_study *study, size_t member, size_t row)
{
    size_t typical = study->verdicts[member].typical;
    const char *name = rs_table_row(study->names, row)[RS_NAME_TEXT].text;
    struct difference found = {name};

    if (!name)
        return found;
    found.own = share_of(study, member, (struct rows){row, row + 1}, RS_STALL_NONE, name);
    found.usual = share_of(study, typical, rows_of(study, typical), RS_STALL_NONE, name);
    if (found.own.calls > 0)
        found.more_ns = (found.own.calls - found.usual.calls) * found.own.time_ns / found.own.calls;
    found.slower_ns = found.own.time_ns - found.usual.time_ns - found.more_ns;
    return found;
}

static enum rs_cause cause_in_work(const struct rs_study *study, size_t member)
{
    struct rows rows = rows_of(study, member);
    double slower_ns = 0, more_ns = 0;

    for (size_t row = rows.first; row < rows.end; row++) {
        struct difference difference = difference_in(study, member, row);

        slower_ns += difference.slower_ns;
        more_ns += difference.more_ns;
    }
    return more_ns > slower_ns ? RS_CAUSE_MORE_WORK : RS_CAUSE_SLOWER;
}

static bool shows_work(const struct rs_study *study, size_t member)
{
    unsigned flags = study->skeleton->members[member].flags;

    return flags & RS_MEMBER_SEES_WORK && !(flags & RS_MEMBER_ONLY_SUMS);
}

static enum rs_cause cause_of(const struct rs_study *study, size_t member)
{
    const struct rs_verdict *verdict = &study->verdicts[member];
    const struct rs_excess *excess = rs_study_excess(study, member);

    if (!excess->stands_out)
        return RS_CAUSE_LINK;
    if (verdict->typical == RS_NO_BUCKET)
        return RS_CAUSE_BETWEEN_CALLS;
    for (enum rs_cause stall = RS_CAUSE_GARBAGE; stall <= RS_CAUSE_CHECKPOINT; stall++)
        if (rs_study_stall_ns(study, member, stall) -
                rs_study_stall_ns(study, verdict->typical, stall) >=
            excess->excess_ns / (double)excess->laps / 2)
            return stall;
    if (!(study->skeleton->members[member].flags &
          study->skeleton->members[verdict->typical].flags & RS_MEMBER_SEES_WORK))
        return verdict->is_by_stage ? RS_CAUSE_STAGE : RS_CAUSE_BETWEEN_CALLS;
    if (verdict->idle_ns - study->verdicts[verdict->typical].idle_ns >
        excess->excess_ns / (double)excess->laps / 2)
        return RS_CAUSE_HOST_GAP;

    enum rs_cause cause =
        shows_work(study, member) ? cause_in_work(study, member) : RS_CAUSE_BETWEEN_CALLS;
    /* Several ranks that are equally slow are slow by design. One alone may be either. */
    if (verdict->is_by_stage &&
        (cause != RS_CAUSE_SLOWER || study->excesses.members[member].laps > 0))
        return RS_CAUSE_STAGE;
    return cause;
}

/* The median one of the innocent members that `order` lists from `first` up to `end`, by whether
 * they show their work and then by own time. */
static uint32_t typical_among(const rs_keys *order, size_t first, size_t end)
{
    return first < end ? order->items[first + (end - first - 1) / 2].item : RS_NO_BUCKET;
}

static uint32_t typical_in(const rs_keys *order, int64_t stage)
{
    for (int64_t key = 2 * stage; key <= 2 * stage + 1; key++) {
        uint32_t member = typical_among(order, rs_keys_count_up_to(order, key - 1, INT64_MAX),
                                        rs_keys_count_up_to(order, key, INT64_MAX));

        if (member != RS_NO_BUCKET)
            return member;
    }
    return RS_NO_BUCKET;
}

void rs_study_find_causes(struct rs_study *study)
{
    const int64_t any_stage = -2;
    const struct rs_skeleton *skeleton = study->skeleton;
    rs_keys innocent = {0}; /* (twice the stage, plus one if it hides its work; own time) */

    for (uint32_t i = 0; i < skeleton->member_count; i++) {
        const struct rs_verdict *verdict = &study->verdicts[i];
        int64_t hides = !shows_work(study, i), own_ns = (int64_t)verdict->own_ns;

        if (!verdict->is_judged || study->excesses.members[i].stands_out)
            continue;
        RS_PUSH(&innocent,
                (struct rs_key){2 * (int64_t)skeleton->members[i].stage + hides, own_ns, i});
        if (!verdict->is_by_stage)
            RS_PUSH(&innocent, (struct rs_key){2 * any_stage + hides, own_ns, i});
    }
    rs_keys_sort(&innocent);
    for (size_t i = 0; i < skeleton->member_count; i++) {
        struct rs_verdict *verdict = &study->verdicts[i];

        if (!verdict->is_straggler)
            continue;
        verdict->typical =
            typical_in(&innocent, verdict->is_by_stage ? any_stage : skeleton->members[i].stage);
        verdict->cause = cause_of(study, i);
    }
    study->arena->failed |= innocent.failed;
    RS_VEC_FREE(&innocent);
}

/* Without the template and argument lists that make up most of a kernel's name. */
static const char *short_name(const char *name, struct rs_arena *arena)
{
    enum {
        LENGTH_MAX = 48
    };
    struct rs_bytes text = rs_bytes_of(name);

    if (rs_bytes_starts(text, "void "))
        text = rs_bytes_after(text, "void ");
    if (rs_bytes_contains(text, "evaluate_function: "))
        text = rs_bytes_after(text, "evaluate_function: ");

    size_t length = text.size > 0 ? 1 + strcspn(text.data + 1, "<(") : 0;
    size_t kept = rs_utf8_fit((struct rs_bytes){text.data, length}, LENGTH_MAX);
    return rs_arena_printf(arena, "%.*s%s", (int)kept, text.data, kept < length ? "..." : "");
}

static const char *describe(struct difference difference, bool by_step, struct rs_arena *arena)
{
    const char *name = short_name(difference.name, arena);

    if (difference.usual.calls <= 0)
        return rs_arena_printf(arena, "%s %s%s / little or none", name,
                               rs_human_time((int64_t)difference.own.time_ns).text,
                               by_step ? " a step" : "");
    if (difference.more_ns > difference.slower_ns)
        return rs_arena_printf(arena, "%s %.4g / %.4g calls%s", name, difference.own.calls,
                               difference.usual.calls, by_step ? " a step" : "");
    return rs_arena_printf(
        arena, "%s %s / %s", name,
        rs_human_time((int64_t)(difference.own.time_ns / difference.own.calls)).text,
        rs_human_time((int64_t)(difference.usual.time_ns / difference.usual.calls)).text);
}

const char *rs_study_compare_names(const struct rs_study *study, size_t member)
{
    enum {
        SHOWN = 3
    };
    struct rows rows = rows_of(study, member);
    uint32_t typical = study->verdicts[member].typical;
    const char *text = "";
    rs_keys order = {0};

    if (typical == RS_NO_BUCKET || !shows_work(study, typical))
        return text;
    for (size_t row = rows.first; row < rows.end; row++) {
        struct difference difference = difference_in(study, member, row);

        if (difference.own.time_ns > 1.05 * difference.usual.time_ns)
            RS_PUSH(&order,
                    (struct rs_key){(int64_t)(difference.usual.time_ns - difference.own.time_ns), 0,
                                    (uint32_t)(row - rows.first)});
    }
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count && i < SHOWN; i++)
        text =
            rs_arena_printf(study->arena, "%s%s%s", text, i ? ", " : "",
                            describe(difference_in(study, member, rows.first + order.items[i].item),
                                     study->laps.has_steps, study->arena));
    study->arena->failed |= order.failed;
    RS_VEC_FREE(&order);
    return text;
}
