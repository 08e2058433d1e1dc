/* analyze/critical_path/path.c: where each step's path begins and ends.
 *
 * A step ends when both the host and the work that it launched are done, and the next begins no
 * earlier. So the paths of a host that runs ahead do not overlap, and add up to the time taken. */
#include "analyze/critical_path/walk.h"

const char *rs_bound_name(enum rs_bound bound)
{
    static const char *const names[RS_BOUNDS] = {"kernel", "comm", "copy", "host",
                                                 "launch", "sync", "gap",  "unknown"};

    return names[bound];
}

struct stretch {
    int32_t step;
    int64_t start_ns, end_ns; /* on the host */
    uint32_t last_work;
    int64_t first_work_ns;
};

typedef RS_VEC(struct stretch) stretches;

static int compare_starts(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    int order = rs_compare(a->start_ns, b->start_ns);

    return order ? order : rs_compare(a->step, b->step);
}

static bool is_on_host(enum rs_kind kind)
{
    return kind >= RS_KIND_API && kind <= RS_KIND_COMM_ANNOTATION;
}

/* Without steps, a capture stands for one, from its first event to its last. */
static void list_captures(const struct rs_rank *rank, stretches *list)
{
    const struct rs_events *events = &rank->events;
    size_t count = rank->captures.count ? rank->captures.count : 1, at = 0;

    for (size_t i = 0; i < count; i++)
        if (!RS_PUSH(list,
                     (struct stretch){RS_NO_STEP, RS_UNKNOWN, RS_UNKNOWN, RS_NO_EVENT, RS_UNKNOWN}))
            return;
    for (size_t i = 0; i < events->count; i++) {
        if (!is_on_host(events->kind[i]) && !rs_kind_is_device_work(events->kind[i]))
            continue;
        while (at > 0 && rank->captures.items[at].start_ns > events->start_ns[i])
            at--;
        while (at + 1 < count && rank->captures.items[at + 1].start_ns <= events->start_ns[i])
            at++;
        list->items[at].start_ns = rs_min(list->items[at].start_ns, events->start_ns[i]);
        if (is_on_host(events->kind[i]))
            list->items[at].end_ns = rs_max(list->items[at].end_ns, rs_events_end_ns(events, i));
    }
}

/* `others` gets the ends of the work that belongs to no step. */
static void assign_work(const struct rs_walk *walk, stretches *list, rs_keys *others)
{
    const struct rs_rank *rank = walk->threads.rank;
    rs_keys by_step = {0};

    for (uint32_t i = 0; i < list->count; i++)
        if (list->items[i].start_ns != RS_UNKNOWN)
            RS_PUSH(&by_step, (struct rs_key){list->items[i].step, list->items[i].start_ns, i});
    rs_keys_sort(&by_step);
    for (size_t i = 0; i < walk->ends.keys.count; i++) {
        struct rs_key work = walk->ends.keys.items[i];
        int32_t step = rank->steps.count ? rank->events.step[work.item] : RS_NO_STEP;
        /* Two captures may use the same number. */
        const struct rs_key *found = rs_keys_last_up_to(&by_step, step, work.minor);

        found = found ? found : rs_keys_last_up_to(&by_step, step, work.major + RS_SHORT_GAP_NS);
        if (!found) {
            RS_PUSH(others, work);
            continue;
        }
        list->items[found->item].last_work = work.item;
        list->items[found->item].first_work_ns =
            rs_min(list->items[found->item].first_work_ns, work.minor);
    }
    list->failed |= by_step.failed;
    RS_VEC_FREE(&by_step);
}

/* Until when the device worked for steps that were not chosen, or not captured. */
static int64_t backlog_ns(const struct rs_rank *rank, const rs_keys *others,
                          const struct stretch *stretch)
{
    size_t count = rs_keys_count_up_to(others, stretch->first_work_ns, INT64_MAX);
    int64_t end_ns = count ? others->items[count - 1].major : RS_UNKNOWN;

    for (size_t i = 0; i < rank->backlogs.count; i++) {
        struct rs_backlog backlog = rank->backlogs.items[i];

        if (backlog.step == RS_NO_STEP ? backlog.end_ns <= stretch->first_work_ns
                                       : backlog.step < stretch->step)
            end_ns = rs_max(end_ns, backlog.end_ns);
    }
    return end_ns;
}

bool rs_paths_visit(const struct rs_rank *rank, void (*visit)(void *, const struct rs_path *),
                    void *context)
{
    struct rs_walk walk;
    stretches list = {0};
    rs_keys others = {0};
    int64_t done_ns = RS_UNKNOWN;
    bool succeeded = rs_walk_prepare(rank, &walk);

    for (size_t i = 0; i < rank->steps.count; i++)
        RS_PUSH(&list, (struct stretch){rank->steps.items[i].number, rank->steps.items[i].start_ns,
                                        rank->steps.items[i].end_ns, RS_NO_EVENT, RS_UNKNOWN});
    if (rank->steps.count == 0)
        list_captures(rank, &list);
    RS_VEC_SORT(&list, compare_starts);
    assign_work(&walk, &list, &others);
    for (size_t i = 0; succeeded && i < list.count; i++) {
        struct stretch stretch = list.items[i];
        int64_t work_ns = stretch.last_work == RS_NO_EVENT
                              ? RS_UNKNOWN
                              : rs_events_end_ns(&rank->events, stretch.last_work);
        struct rs_path path = {stretch.step, .end_ns = rs_max(stretch.end_ns, work_ns)};

        if (stretch.start_ns == RS_UNKNOWN)
            continue;
        path.start_ns =
            rs_max(rs_max(stretch.start_ns, done_ns), backlog_ns(rank, &others, &stretch));
        done_ns = path.end_ns = rs_max(path.end_ns, path.start_ns);
        rs_walk_back(&walk, work_ns >= stretch.end_ns ? stretch.last_work : RS_NO_EVENT,
                     path.start_ns, path.end_ns);
        path.segments = walk.segments.items;
        path.count = walk.segments.count;
        visit(context, &path);
    }
    succeeded = succeeded && !list.failed && !others.failed && !walk.segments.failed;
    rs_walk_free(&walk);
    RS_VEC_FREE(&list);
    RS_VEC_FREE(&others);
    return succeeded;
}
