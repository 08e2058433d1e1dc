/* analyze/skeleton/names.c: what a rank spent its own time on, for telling why it is slow. */
#include "analyze/skeleton/partials.h"

enum {
    NAMES_KEPT = 48
};

static enum rs_old_stall stall_named(const char *name)
{
    static const struct {
        const char *filter;
        enum rs_old_stall stall;
    } known[] = {
        {"gc", RS_STALL_GARBAGE},
        {"python?gc", RS_STALL_GARBAGE},
        {"*gc?collect*", RS_STALL_GARBAGE},
        {"*garbage?collect*", RS_STALL_GARBAGE},
        {"*dataloader*", RS_STALL_DATA},
        {"*data?load*", RS_STALL_DATA},
        {"*load?data*", RS_STALL_DATA},
        {"*batch?generator*", RS_STALL_DATA},
        {"*get?batch*", RS_STALL_DATA},
        /* A checkpoint inside a longer name may be of activations, which is computation. */
        {"checkpoint", RS_STALL_SAVE},
        {"checkpointing", RS_STALL_SAVE},
        {"*save*checkpoint*", RS_STALL_SAVE},
        {"*checkpoint*save*", RS_STALL_SAVE},
        {"*save*ckpt*", RS_STALL_SAVE},
        {"*torch?save*", RS_STALL_SAVE},
        {"*save?state?dict*", RS_STALL_SAVE},
    };

    for (size_t i = 0; i < RS_COUNT(known); i++)
        if (strpbrk(known[i].filter, "*?") ? rs_name_matches(known[i].filter, name)
                                           : rs_bytes_is_nocase(rs_bytes_of(name), known[i].filter))
            return known[i].stall;
    return RS_STALL_NONE;
}

/* On a device, a stall of the host costs only while the device has nothing to do. */
static int64_t stalled_ns(const struct rs_activity *activity, int64_t start_ns, int64_t end_ns)
{
    struct rs_own from = rs_activity_own(activity, start_ns),
                  to = rs_activity_own(activity, end_ns);
    bool counts_busy =
        !(activity->flags & RS_MEMBER_ON_DEVICE) || !(activity->flags & RS_MEMBER_SEES_WORK);

    return to.idle_ns - from.idle_ns + (counts_busy ? to.busy_ns - from.busy_ns : 0);
}

static void add_stalls(const struct rs_activity *activity, struct rs_table *names)
{
    const struct rs_rank *rank = activity->rank;
    const struct rs_events *events = &rank->events;
    uint8_t *stall_plus_one = RS_NEW(activity->arena, uint8_t, rs_strings_limit(&rank->strings));
    unsigned kinds = 1u << RS_KIND_ANNOTATION | 1u << RS_KIND_OP | 1u << RS_KIND_PYTHON;
    rs_keys stalls = {0};

    for (uint32_t i = 0; stall_plus_one && i < events->count; i++) {
        uint32_t name = events->name[i];

        if (!(kinds >> events->kind[i] & 1))
            continue;
        if (!stall_plus_one[name])
            stall_plus_one[name] =
                (uint8_t)(1 + stall_named(rs_strings_get(&rank->strings, name).data));
        if (stall_plus_one[name] != 1 + RS_STALL_NONE)
            RS_PUSH(&stalls, (struct rs_key){stall_plus_one[name] - 1, events->start_ns[i], i});
    }
    rs_keys_sort(&stalls);
    for (size_t i = 0; i < stalls.count;) {
        int64_t stall = stalls.items[i].major, calls = 0, total_ns = 0, reached_ns = RS_UNKNOWN;

        for (; i < stalls.count && stalls.items[i].major == stall; i++) {
            int64_t end_ns = rs_events_end_ns(events, stalls.items[i].item);

            if (end_ns <= reached_ns)
                continue;
            total_ns += stalled_ns(activity, rs_max(stalls.items[i].minor, reached_ns), end_ns);
            reached_ns = end_ns;
            calls++;
        }
        rs_table_add(names, RS_ROW(rs_int(rank->number), rs_int(stall), rs_text(NULL),
                                   rs_int(calls), rs_int(total_ns)));
    }
    activity->arena->failed |= stalls.failed;
    RS_VEC_FREE(&stalls);
}

static void add_work(const struct rs_activity *activity, struct rs_table *names)
{
    const struct rs_rank *rank = activity->rank;
    const struct rs_events *events = &rank->events;
    struct sum {
        int64_t calls, total_ns;
    } *sums = RS_NEW(activity->arena, struct sum, rs_strings_limit(&rank->strings));
    int64_t *reached_ns = RS_NEW(activity->arena, int64_t, rank->tracks.count);
    rs_keys longest = {0};

    if (!sums || !reached_ns)
        return;
    for (size_t track = 0; track < rank->tracks.count; track++)
        reached_ns[track] = RS_UNKNOWN;
    for (size_t i = 0; i < activity->work.count; i++) {
        uint32_t event = activity->work.items[i].item;
        struct sum *sum = &sums[events->name[event]];

        /* Operators nest, and only the outermost count. */
        if (rs_events_end_ns(events, event) <= reached_ns[events->track[event]])
            continue;
        reached_ns[events->track[event]] = rs_events_end_ns(events, event);
        if (sum->calls++ == 0)
            RS_PUSH(&longest, (struct rs_key){0, 0, events->name[event]});
        sum->total_ns = rs_add(sum->total_ns, events->dur_ns[event]);
    }
    for (size_t i = 0; i < longest.count; i++)
        longest.items[i].major = -sums[longest.items[i].item].total_ns;
    rs_keys_sort(&longest);
    for (size_t i = 0; i < longest.count && i < NAMES_KEPT; i++) {
        uint32_t name = longest.items[i].item;

        rs_table_add(names, RS_ROW(rs_int(rank->number), rs_int(RS_STALL_NONE),
                                   rs_text(rs_strings_get(&rank->strings, name).data),
                                   rs_int(sums[name].calls), rs_int(sums[name].total_ns)));
    }
    activity->arena->failed |= longest.failed;
    RS_VEC_FREE(&longest);
}

void rs_names_add(const struct rs_activity *activity, struct rs_table *names)
{
    add_work(activity, names);
    add_stalls(activity, names);
}
