/* model/steps.c: assigns events to steps, and selects steps. */
#include "model/steps.h"

static int compare_starts(const void *left, const void *right)
{
    const struct rs_step *a = left, *b = right;
    int order = rs_compare(a->start_ns, b->start_ns);

    return order ? order : rs_compare(a->number, b->number);
}

const struct rs_step *rs_step_at(const struct rs_rank *part, int64_t time_ns)
{
    const struct rs_step *steps = part->steps.items;
    size_t low = 0, high = part->steps.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (steps[middle].start_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && time_ns <= steps[low - 1].end_ns ? &steps[low - 1] : NULL;
}

static int32_t step_at(const struct rs_rank *part, int64_t time_ns)
{
    const struct rs_step *step = rs_step_at(part, time_ns);

    return step ? step->number : RS_NO_STEP;
}

void rs_steps_sort(struct rs_rank *rank)
{
    RS_VEC_SORT(&rank->steps, compare_starts);
}

int32_t rs_capture_at(const struct rs_rank *rank, int64_t time_ns)
{
    size_t low = 0;

    for (size_t left = rank->captures.count; left > 1; left -= left / 2)
        low += rank->captures.items[low + left / 2].start_ns <= time_ns ? left / 2 : 0;
    return (int32_t)low;
}

void rs_steps_assign(struct rs_rank *part)
{
    struct rs_events *events = &part->events;
    bool has_launches = false;

    rs_steps_sort(part);
    if (!events->step || part->states_steps || part->steps.count == 0)
        return;
    for (size_t i = 0; i < events->count && !has_launches; i++)
        has_launches = events->launch[i] != RS_NO_EVENT;
    for (size_t i = 0; i < events->count; i++) {
        bool is_work = rs_kind_is_device_work(events->kind[i]);

        /* Where others have a launch, work without one was launched before the capture began. */
        if (events->launch[i] != RS_NO_EVENT)
            events->step[i] = step_at(part, events->start_ns[events->launch[i]]);
        else if (!is_work || !has_launches)
            events->step[i] = step_at(part, events->start_ns[i]);
        part->steps_by_device_time |= is_work && !has_launches;
    }
}

static bool is_chosen(const rs_ranges *chosen, int32_t step)
{
    return step != RS_NO_STEP && rs_ranges_hold(chosen, step);
}

static void note_backlog(struct rs_rank *rank, size_t event)
{
    const struct rs_events *events = &rank->events;
    uint32_t asker = events->launch[event] != RS_NO_EVENT ? events->launch[event] : (uint32_t)event;
    struct rs_backlog backlog = {events->step[event], events->start_ns[asker],
                                 rs_events_end_ns(events, event)};
    size_t count = rank->backlogs.count;

    if (count > 0 && rank->backlogs.items[count - 1].step == backlog.step &&
        backlog.step != RS_NO_STEP)
        rank->backlogs.items[count - 1].end_ns =
            rs_max(rank->backlogs.items[count - 1].end_ns, backlog.end_ns);
    else
        RS_PUSH(&rank->backlogs, backlog);
}

static bool select_steps(struct rs_rank *rank, const rs_ranges *chosen)
{
    struct rs_events *events = &rank->events;
    bool has_sums = rank->totals.count > 0 || rank->links.count > 0 ||
                    rank->collective_totals.count > 0 || rank->remote_accesses.count > 0;
    bool splits = !has_sums || rank->steps.count > 0;
    size_t kept = 0;

    for (size_t i = 0; i < events->count; i++) {
        if (is_chosen(chosen, events->step[i]))
            continue;
        if (rs_kind_is_device_work(events->kind[i]) && rs_rank_needs(rank, RS_NEED_CAUSES))
            note_backlog(rank, i);
        events->kind[i] = RS_KIND_DROPPED;
    }
    rs_rank_compact(rank);
    rank->steps_are_chosen = true;
    rank->richness = (int64_t)events->count;

    for (size_t i = 0; i < rank->samples.count; i++)
        if (is_chosen(chosen, step_at(rank, rank->samples.items[i].time_ns)))
            rank->samples.items[kept++] = rank->samples.items[i];
    rank->samples.count = kept;

    kept = 0;
    for (size_t i = 0; i < rank->memory_uses.count; i++)
        if (is_chosen(chosen, step_at(rank, rank->memory_uses.items[i].time_ns)))
            rank->memory_uses.items[kept++] = rank->memory_uses.items[i];
    rank->memory_uses.count = kept;

    kept = 0;
    for (size_t i = 0; i < rank->steps.count; i++)
        if (is_chosen(chosen, rank->steps.items[i].number))
            rank->steps.items[kept++] = rank->steps.items[i];
    rank->steps.count = kept;

    kept = 0;
    for (size_t i = 0; i < rank->step_totals.count; i++)
        if (is_chosen(chosen, rank->step_totals.items[i].step))
            rank->step_totals.items[kept++] = rank->step_totals.items[i];
    rank->step_totals.count = kept;

    kept = 0;
    for (size_t i = 0; i < rank->links.count; i++)
        if (rank->links.items[i].has_step && is_chosen(chosen, rank->links.items[i].step))
            rank->links.items[kept++] = rank->links.items[i];
    rank->links.count = kept;

    rs_sites_recount(rank);
    rank->file_totals.count = 0;
    rank->totals.count = rank->collective_totals.count = rank->remote_accesses.count = 0;
    return splits;
}

bool rs_steps_select(struct rs_rank *rank, const rs_ranges *chosen)
{
    if (rank->memory_snapshot)
        select_steps(rank->memory_snapshot, chosen);
    return select_steps(rank, chosen);
}
