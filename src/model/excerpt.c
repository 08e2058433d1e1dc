/* model/excerpt.c: cuts a rank down to a part of its time. */
#include "model/excerpt.h"

#include "base/buckets.h"
#include "model/steps.h"

#include <math.h>

/* The condition looks at `row`. */
#define KEEP_IF(rows, condition)                             \
    do {                                                     \
        size_t kept = 0;                                     \
        for (size_t i = 0; i < (rows).count; i++) {          \
            __typeof__(*(rows).items) row = (rows).items[i]; \
            if (condition)                                   \
                (rows).items[kept++] = row;                  \
        }                                                    \
        (rows).count = kept;                                 \
    } while (0)

static bool holds(struct rs_interval time, int64_t time_ns)
{
    return time_ns >= time.start_ns && time_ns < time.end_ns;
}

/* An open end stays so. */
static int64_t own_time_ns(struct rs_clock clock, int64_t time_ns)
{
    return time_ns == RS_TIME_MIN_NS || time_ns == RS_TIME_MAX_NS
               ? time_ns
               : rs_min(rs_max(rs_clock_from_job(clock, time_ns), RS_TIME_MIN_NS), RS_TIME_MAX_NS);
}

static struct rs_interval own_time(struct rs_clock clock, struct rs_interval time)
{
    return (struct rs_interval){own_time_ns(clock, time.start_ns), own_time_ns(clock, time.end_ns)};
}

void rs_excerpt_narrow(struct rs_excerpt *excerpt, const struct rs_section *section,
                       struct rs_clock clock)
{
    if (section->kind == RS_SECTION_LATEST) {
        excerpt->has_time = true;
        excerpt->time = own_time(clock, section->time);
        excerpt->most_calls = excerpt->sampled_calls = section->latest_calls;
    } else if (section->kind == RS_SECTION_TILE) {
        excerpt->is_tile = true;
        excerpt->tile = own_time(clock, section->time);
        excerpt->with_margins = own_time(clock, section->with_margins);
    }
}

static int64_t share_of(int64_t amount, double share)
{
    return amount > 0 && share < 1 ? llround((double)amount * share) : amount;
}

struct rs_time_window rs_time_window_within(struct rs_time_window window, struct rs_interval time)
{
    int64_t start_ns = rs_max(window.start_ns, time.start_ns);
    int64_t end_ns = rs_max(rs_min(window.end_ns, time.end_ns), start_ns);
    double share = (double)(end_ns - start_ns) / (double)rs_max(window.end_ns - window.start_ns, 1);

    return (struct rs_time_window){window.device,
                                   start_ns,
                                   end_ns,
                                   share_of(window.compute_ns, share),
                                   share_of(window.comm_ns, share),
                                   share_of(window.copy_ns, share),
                                   share_of(window.count, share),
                                   share_of(window.bytes, share)};
}

/* A whole step keeps the work that it launched, however late that ran. */
static void keep_events(struct rs_rank *rank, struct rs_interval time)
{
    struct rs_events *events = &rank->events;

    for (size_t i = 0; i < events->count; i++) {
        uint32_t launch = events->launch ? events->launch[i] : RS_NO_EVENT;

        if (!holds(time, events->start_ns[i]) &&
            !(launch != RS_NO_EVENT && rs_step_at(rank, events->start_ns[launch]))) {
            events->kind[i] = RS_KIND_DROPPED;
            rank->is_excerpt = true;
        }
    }
    rs_rank_compact(rank);
}

static void keep_spans(struct rs_rank *rank, struct rs_interval time)
{
    for (size_t i = 0; i < rank->captures.count; i++) {
        struct rs_capture *capture = &rank->captures.items[i];

        *capture = (struct rs_capture){rs_max(capture->start_ns, time.start_ns),
                                       rs_min(capture->end_ns, time.end_ns)};
    }
    for (size_t i = 0; i < rank->windows.count; i++)
        rank->windows.items[i] = rs_time_window_within(rank->windows.items[i], time);
    KEEP_IF(rank->captures, row.start_ns <= row.end_ns);
    KEEP_IF(rank->windows, row.start_ns < row.end_ns);
    KEEP_IF(rank->steps, row.start_ns >= time.start_ns && row.end_ns <= time.end_ns);
    KEEP_IF(rank->samples, holds(time, row.time_ns));
    KEEP_IF(rank->memory_uses, holds(time, row.time_ns));
}

/* A reader that has windows has cut its sums to the time itself. */
static bool keep_sums(struct rs_rank *rank)
{
    bool has_windows = rank->facets & RS_FACET_WINDOWS;
    bool had_sums = rank->totals.count > 0 || rank->links.count > 0 ||
                    (rank->step_totals.count > 0 && !has_windows);
    struct rs_numbering steps = {0};
    struct rs_arena outcome = {0};

    for (size_t i = 0; i < rank->steps.count; i++)
        rs_numbering_take(&steps, (uint64_t)rank->steps.items[i].number);
    if (!has_windows)
        KEEP_IF(rank->step_totals, rs_numbering_find(&steps, (uint64_t)row.step) != RS_NO_BUCKET);
    KEEP_IF(rank->links,
            row.has_step && rs_numbering_find(&steps, (uint64_t)row.step) != RS_NO_BUCKET);
    rs_sites_recount(rank);
    rank->file_totals.count = 0;
    rank->totals.count = rank->collective_totals.count = rank->remote_accesses.count = 0;
    rank->details.count = rank->volumes.count = rank->size_classes.count = 0;
    rs_numbering_free(&steps, &outcome);
    rank->failed |= outcome.failed;
    return !had_sums || rank->facets & RS_FACET_EVENTS ||
           (has_windows && rs_rank_needs(rank, RS_FACET_WINDOWS));
}

bool rs_rank_keep_time(struct rs_rank *rank, struct rs_interval time)
{
    if (rank->memory_snapshot)
        keep_spans(rank->memory_snapshot, time);
    keep_spans(rank, time);
    keep_events(rank, time);

    int64_t summed = 0;
    for (size_t i = 0; i < rank->windows.count; i++)
        summed = rs_add(summed, rank->windows.items[i].count);
    rank->richness = rs_max((int64_t)rank->events.count, summed);
    return keep_sums(rank);
}

void rs_rank_keep_whole_steps(struct rs_rank *rank)
{
    const struct rs_step *steps = rank->steps.items;
    size_t count = rank->steps.count;

    if (count > 1 && rank->states_steps)
        rs_rank_keep_time(
            rank, (struct rs_interval){steps[count > 3].start_ns, steps[count - 2].end_ns + 1});
}
