/* read/strays.c: finds the bulk of a capture, and the few events far outside it.
 *
 * Profilers sometimes stamp device work with a wrong time. A program that really pauses or hangs is
 * different: its host shows the pause too. */
#include "read/strays.h"

#include "base/intervals.h"
#include "base/statistics.h"
#include "base/units.h"

enum {
    /* At most one event in so many is a stray, at each end. */
    EVENTS_A_STRAY = 20
};

static const int64_t MINUTE_NS = 60 * (int64_t)1000000000;

/* The starts, without those at either end. */
static struct rs_interval bulk_of(const struct rs_events *events, double *starts)
{
    size_t few = (events->count + EVENTS_A_STRAY - 1) / EVENTS_A_STRAY;

    for (size_t i = 0; i < events->count; i++)
        starts[i] = (double)events->start_ns[i];
    return (struct rs_interval){(int64_t)rs_select(starts, events->count, few),
                                (int64_t)rs_select(starts, events->count, events->count - 1 - few)};
}

static bool is_far(struct rs_interval bulk, int64_t start_ns)
{
    double far_ns = fmax(60 * (double)MINUTE_NS, 100 * (double)(bulk.end_ns - bulk.start_ns));

    return (double)(bulk.start_ns - start_ns) > far_ns || (double)(start_ns - bulk.end_ns) > far_ns;
}

/* From the first start until all that is beyond doubt has ended: host events, and device work that
 * is short. Its end is unknown if the host is not recorded, since then nothing shows a hang. */
static struct rs_interval capture_of(const struct rs_events *events, struct rs_interval bulk)
{
    struct rs_interval capture = {RS_UNKNOWN, RS_UNKNOWN};
    bool shows_host = false;

    for (size_t i = 0; i < events->count; i++) {
        bool is_on_host = events->kind[i] >= RS_KIND_API;

        if (is_far(bulk, events->start_ns[i]))
            continue;
        shows_host |= is_on_host;
        capture.start_ns = rs_min(capture.start_ns, events->start_ns[i]);
        capture.end_ns = rs_max(capture.end_ns, is_on_host || events->dur_ns[i] < MINUTE_NS
                                                    ? rs_events_end_ns(events, i)
                                                    : events->start_ns[i]);
    }
    return (struct rs_interval){capture.start_ns, shows_host ? capture.end_ns : RS_UNKNOWN};
}

static bool outlasts(struct rs_interval capture, const struct rs_events *events, size_t i)
{
    return capture.end_ns != RS_UNKNOWN && events->dur_ns[i] >= MINUTE_NS &&
           events->dur_ns[i] > capture.end_ns - capture.start_ns;
}

static void drop(struct rs_rank *part, struct rs_interval bulk, const char *path,
                 struct rs_messages *warnings)
{
    struct rs_events *events = &part->events;
    struct rs_interval capture = capture_of(events, bulk), kept = {RS_UNKNOWN, RS_UNKNOWN};
    size_t count = 0, first = 0;

    for (size_t i = 0; i < events->count; i++) {
        if (is_far(bulk, events->start_ns[i]) || outlasts(capture, events, i)) {
            first = count++ == 0 ? i : first;
            events->kind[i] = RS_KIND_DROPPED;
        } else {
            kept.start_ns = rs_min(kept.start_ns, events->start_ns[i]);
            kept.end_ns = rs_max(kept.end_ns, rs_events_end_ns(events, i));
        }
    }
    if (count == 0)
        return;
    part->captures.items[0] = (struct rs_capture){kept.start_ns, kept.end_ns};

    bool is_away = is_far(bulk, events->start_ns[first]);
    rs_messages_add(
        warnings, path, "left out %zu event%s that cannot be true: %s %s %s", count,
        rs_plural(count), count > 1 ? "the first" : "it", is_away ? "lies" : "lasts",
        rs_arena_printf(&warnings->arena, is_away ? "%s from the others" : "%s, beyond the capture",
                        rs_human_time(is_away ? llabs(events->start_ns[first] - bulk.start_ns)
                                              : events->dur_ns[first])
                            .text));
}

void rs_strays_drop(struct rs_rank *part, const char *path, struct rs_messages *warnings)
{
    enum {
        EVENTS_MIN = 8
    };
    /* A recording or a log is of the whole run, whose last calls may well be hours apart. */
    if (part->computes_between_calls || part->has_unlogged_time || part->captures.count != 1 ||
        part->events.count < EVENTS_MIN ||
        part->captures.items[0].end_ns - part->captures.items[0].start_ns < MINUTE_NS)
        return;

    double *starts = malloc(part->events.count * sizeof *starts);
    if (starts)
        drop(part, bulk_of(&part->events, starts), path, warnings);
    part->failed |= !starts;
    free(starts);
}
