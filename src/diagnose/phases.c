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
    bool *is_edge; /* by edge */
    /* By window. */
    bool *is_unusual;
    double *lengths_ns, *values;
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

/* A slow link need be no slowdown, as there may be no past to compare with; and one slowdown may
 * hold several faults with sound time between them. */
static void cut_out_other_shares(struct cutting *cutting, const rs_paces *all,
                                 struct rs_windows part)
{
    const struct rs_course *course = cutting->course;
    const struct rs_pace *paces = all->items + part.first;
    const double *lengths_ns = cutting->lengths_ns + part.first;
    double least_ns = RS_CUT_OFF * rs_course_ns(course);
    double *values = cutting->values;
    size_t count = part.end - part.first;

    for (size_t i = 0; i < count; i++)
        values[i] = rs_pace_work_share(&paces[i]);

    double usual = rs_median(values, count);
    for (int sign = -1; sign <= 1; sign += 2) {
        for (size_t i = 0; i < count; i++)
            values[i] = lengths_ns[i] * sign * (rs_pace_work_share(&paces[i]) - usual);
        for (size_t found = 0; found < SAMPLES_MOST; found++) {
            struct rs_episode episode = rs_episode_find(values, lengths_ns, count, RS_SAME_SHARE);

            if (episode.length_ns < least_ns)
                break;
            cut_out(cutting,
                    (struct rs_windows){part.first + episode.first, part.first + episode.end});
            for (size_t i = episode.first; i < episode.end; i++)
                values[i] = -lengths_ns[i];
        }
    }
}

/* From an edge to the next. */
static struct rs_windows part_at(const struct cutting *cutting, size_t first)
{
    struct rs_windows part = {first, first + 1};

    while (part.end < cutting->course->count && !cutting->is_edge[part.end])
        part.end++;
    return part;
}

/* A shorter phase cannot lose enough to be shown, unless it goes on. */
static bool deserves_sample(const struct rs_course *course, struct rs_windows phase,
                            struct rs_interval known)
{
    double run_ns = rs_course_ns(course);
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
    cutting.lengths_ns = rs_window_lengths(course, &cutting.scratch);
    cutting.values = RS_NEW(&cutting.scratch, double, course->count);
    for (size_t i = 0; !cutting.scratch.failed && i < faults->count; i++)
        if (faults->items[i].end - faults->items[i].first < course->count)
            cut_out(&cutting, faults->items[i]);
    for (struct rs_windows part = {0}; !cutting.scratch.failed && part.end < course->count;)
        cut_out_other_shares(&cutting, paces, part = part_at(&cutting, part.end));
    for (struct rs_windows phase = {0}; !cutting.scratch.failed && phase.end < course->count;) {
        phase = part_at(&cutting, phase.end);
        if (deserves_sample(course, phase, known))
            RS_PUSH(&order,
                    (struct rs_key){!cutting.is_unusual[phase.first],
                                    -llround(rs_windows_ns(course, phase)), (uint32_t)phase.first});
    }
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count && i < SAMPLES_MOST; i++)
        RS_PUSH(samples, (struct rs_call_sample){part_at(&cutting, order.items[i].item)});
    samples->failed |= order.failed || cutting.scratch.failed;
    RS_VEC_FREE(&order);
    rs_arena_free(&cutting.scratch);
}
