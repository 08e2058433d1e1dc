/* diagnose/phases.c: cuts a run where a fault begins or ends, or the work's share changes. */
#include "diagnose/samples.h"

#include "base/sort.h"
#include "base/statistics.h"

enum {
    SAMPLES_MOST = 8
};

struct cutting {
    const struct rs_course *course;
    struct rs_arena scratch;
    bool *is_edge;    /* by edge */
    bool *is_unusual; /* by window */
};

struct rs_windows rs_windows_in(const struct rs_course *course, struct rs_interval time)
{
    struct rs_windows windows = {0, course->count};

    while (windows.first + 1 < windows.end && course->edges_ns[windows.first + 1] <= time.start_ns)
        windows.first++;
    while (windows.first + 1 < windows.end && course->edges_ns[windows.end - 1] >= time.end_ns)
        windows.end--;
    return windows;
}

static void cut_out(struct cutting *cutting, struct rs_windows windows)
{
    cutting->is_edge[windows.first] = cutting->is_edge[windows.end] = true;
    memset(cutting->is_unusual + windows.first, true, windows.end - windows.first);
}

/* A slow link or another algorithm need be no slowdown: there may be no past to compare with. */
static void cut_out_other_shares(struct cutting *cutting, const rs_paces *paces)
{
    size_t count = cutting->course->count, usual = 0;
    const double *lengths_ns = rs_window_lengths(cutting->course, &cutting->scratch);
    double *values = RS_NEW(&cutting->scratch, double, count);

    if (cutting->scratch.failed)
        return;
    for (size_t i = 0; i < count; i++)
        if (!cutting->is_unusual[i])
            values[usual++] = rs_pace_work_share(&paces->items[i]);

    double share = rs_median(values, usual);
    for (int sign = -1; sign <= 1; sign += 2) {
        for (size_t found = 0; found < SAMPLES_MOST; found++) {
            for (size_t i = 0; i < count; i++)
                values[i] =
                    lengths_ns[i] * (cutting->is_unusual[i]
                                         ? -1
                                         : sign * (rs_pace_work_share(&paces->items[i]) - share));

            struct rs_episode episode = rs_episode_find(values, lengths_ns, count, RS_SAME_SHARE);
            struct rs_windows windows = {episode.first, episode.end};
            if (episode.length_ns <
                RS_CUT_OFF * rs_windows_ns(cutting->course, (struct rs_windows){0, count}))
                break;
            cut_out(cutting, windows);
        }
    }
}

/* A shorter phase cannot lose enough to be shown, unless it goes on. */
static bool deserves_sample(const struct rs_course *course, struct rs_windows phase,
                            struct rs_interval known)
{
    double run_ns = rs_windows_ns(course, (struct rs_windows){0, course->count});
    double length_ns = rs_windows_ns(course, phase);
    double known_ns = (double)rs_common_ns(known, rs_windows_time(course, phase));

    return known_ns <= RS_STAYS * (double)(known.end_ns - known.start_ns) &&
           (length_ns >= RS_CUT_OFF * run_ns ||
            (phase.end == course->count && length_ns >= RS_LASTING_NS));
}

void rs_choose_phases(const struct rs_course *course, const rs_paces *paces,
                      const rs_faulty_windows *faults, struct rs_interval known,
                      rs_call_samples *samples)
{
    struct cutting cutting = {course};
    rs_keys order = {0};

    cutting.is_edge = RS_NEW(&cutting.scratch, bool, course->count + 1);
    cutting.is_unusual = RS_NEW(&cutting.scratch, bool, course->count);

    size_t *ends = RS_NEW(&cutting.scratch, size_t, course->count); /* by first window */
    for (size_t i = 0; !cutting.scratch.failed && i < faults->count; i++)
        if (faults->items[i].end - faults->items[i].first < course->count)
            cut_out(&cutting, faults->items[i]);
    if (!cutting.scratch.failed)
        cut_out_other_shares(&cutting, paces);
    for (size_t first = 0, end = 1; !cutting.scratch.failed && end <= course->count; end++) {
        struct rs_windows phase = {first, end};

        if (!cutting.is_edge[end] && end < course->count)
            continue;
        ends[first] = end;
        if (deserves_sample(course, phase, known))
            RS_PUSH(&order,
                    (struct rs_key){!cutting.is_unusual[first],
                                    -llround(rs_windows_ns(course, phase)), (uint32_t)first});
        first = end;
    }
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count && i < SAMPLES_MOST; i++)
        RS_PUSH(samples, (struct rs_call_sample){{order.items[i].item, ends[order.items[i].item]}});
    samples->failed |= order.failed || cutting.scratch.failed;
    RS_VEC_FREE(&order);
    rs_arena_free(&cutting.scratch);
}
