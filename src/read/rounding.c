/* read/rounding.c: compares the grid that a file's starts lie on with that of its durations.
 *
 * A spreadsheet saves what a cell shows: about 11 digits, or 15 at the most. A start has many more
 * than a duration, so it alone is ruined. */
#include "read/rounding.h"

#include "base/sort.h"
#include "base/units.h"

#define GRID_MAX_NS INT64_C(1000000000000000000)

enum {
    EVENTS_MIN = 4, /* fewer may lie on a grid by chance */
    SHOWN_DIGITS = 10,
    KEPT_DIGITS = 15,
    HARMLESS_SHARE = 10 /* a grid of under a tenth of the mean duration misplaces little */
};

struct grids {
    int64_t starts_ns, durations_ns; /* the largest powers of ten that divide all */
    int64_t count, total_ns, latest_ns;
};

static int64_t refined(int64_t grid_ns, int64_t time_ns)
{
    while (time_ns % grid_ns != 0)
        grid_ns /= 10;
    return grid_ns;
}

static struct grids measure(const struct rs_sink *sink)
{
    struct grids grids = {GRID_MAX_NS, GRID_MAX_NS};

    for (size_t p = 0; p < sink->parts.count; p++) {
        const struct rs_events *events = &sink->parts.items[p]->events;

        for (size_t i = 0; i < events->count && grids.starts_ns > 1; i++) {
            grids.starts_ns = refined(grids.starts_ns, events->start_ns[i]);
            grids.durations_ns = refined(grids.durations_ns, events->dur_ns[i]);
            grids.count++;
            grids.total_ns = rs_add(grids.total_ns, events->dur_ns[i]);
            grids.latest_ns = rs_max(grids.latest_ns, events->start_ns[i]);
        }
    }
    return grids;
}

static int digits_of(int64_t number)
{
    int digits = 0;

    for (; number > 0; number /= 10)
        digits++;
    return digits;
}

/* Work on one stream or track cannot start at the same moment as other work on it. */
static bool has_shared_starts(struct rs_rank *part)
{
    const struct rs_events *events = &part->events;
    rs_keys starts = {0};
    size_t shared = 0;

    for (size_t i = 0; i < events->count; i++)
        if (events->dur_ns[i] > 0 &&
            (events->kind[i] == RS_KIND_KERNEL || events->kind[i] == RS_KIND_OP))
            RS_PUSH(&starts, (struct rs_key){events->track[i], events->start_ns[i]});
    rs_keys_sort(&starts);
    for (size_t i = 1; i < starts.count; i++)
        shared += starts.items[i].major == starts.items[i - 1].major &&
                  starts.items[i].minor == starts.items[i - 1].minor;
    part->failed |= starts.failed;
    RS_VEC_FREE(&starts);
    return shared > 0;
}

static bool was_rounded(struct rs_sink *sink, struct grids grids)
{
    int digits = digits_of(grids.latest_ns / grids.starts_ns);

    if (grids.count < EVENTS_MIN || grids.starts_ns == 1 || grids.starts_ns == GRID_MAX_NS ||
        grids.starts_ns < grids.total_ns / grids.count / HARMLESS_SHARE)
        return false;
    /* Where a file has ends in place of durations, those are on the grid too. */
    if (digits == KEPT_DIGITS)
        return true;
    /* nvprof itself prints starts in whole microseconds. */
    if (grids.starts_ns <= grids.durations_ns || grids.starts_ns <= RS_TIMER_SLACK_NS)
        return false;

    bool is_ruined = digits >= SHOWN_DIGITS;
    for (size_t i = 0; i < sink->parts.count && !is_ruined; i++)
        is_ruined = has_shared_starts(sink->parts.items[i]);
    return is_ruined;
}

void rs_rounding_check(struct rs_sink *sink, const char *path)
{
    struct grids grids = measure(sink);

    if (!was_rounded(sink, grids))
        return;
    for (size_t i = 0; i < sink->parts.count; i++)
        sink->parts.items[i]->rounding_ns = grids.starts_ns;
    rs_messages_add(sink->warnings, path,
                    "its start times are all multiples of %s, as when a spreadsheet saves the "
                    "file; sums of durations hold, but gaps, overlaps and waits do not; use the "
                    "original",
                    rs_human_time(grids.starts_ns).text);
}
