/* analyze/memory/course.c: finds the peak, the use at each step's end, and its growth.
 *
 * The steps are split into thirds, and each third's lowest end is its floor. Batches of varying
 * size and late garbage collections leave the floors level, and a warm-up lifts only one. A leak
 * lifts both, by about as much. */
#include "analyze/memory/course.h"

#include "model/steps.h"

#include <math.h>

static void add_to_step(struct rs_memory_course *course, const struct rs_memory_use *use)
{
    const struct rs_step *step = rs_step_at(course->rank, use->time_ns);
    size_t count = course->steps.count;

    if (count > 0 && course->steps.items[count - 1].step == step) {
        struct rs_step_memory *last = &course->steps.items[count - 1];

        last->peak_bytes = rs_max(last->peak_bytes, use->allocated_bytes);
        last->end_bytes = use->allocated_bytes;
    } else if (step) {
        RS_PUSH(&course->steps,
                (struct rs_step_memory){step, use->allocated_bytes, use->allocated_bytes});
    }
}

int64_t rs_course_steps_between(const struct rs_memory_course *course, size_t first, size_t last)
{
    const struct rs_step_memory *steps = course->steps.items;

    return rs_max((int64_t)steps[last].step->number - steps[first].step->number,
                  (int64_t)(last - first));
}

struct third {
    size_t first;
    double floor_bytes, top_bytes;
};

static struct third third_from(const struct rs_memory_course *course, size_t first)
{
    struct third third = {first, INFINITY, 0};

    for (size_t i = first; i < first + course->steps.count / 3; i++) {
        third.floor_bytes = fmin(third.floor_bytes, (double)course->steps.items[i].end_bytes);
        third.top_bytes = fmax(third.top_bytes, (double)course->steps.items[i].end_bytes);
    }
    return third;
}

static double rise_a_step(const struct rs_memory_course *course, struct third from, struct third to)
{
    return (to.floor_bytes - from.floor_bytes) /
           (double)rs_course_steps_between(course, from.first, to.first);
}

static void measure_growth(struct rs_memory_course *course)
{
    enum {
        /* By chance, so many ends fall into three separate thirds once in 1,680 times. */
        MANY_STEPS = 9
    };
    size_t count = course->steps.count, last_third = count - count / 3;
    struct third early = third_from(course, 0), middle = third_from(course, last_third / 2),
                 late = third_from(course, last_third);
    double before = rise_a_step(course, early, middle), after = rise_a_step(course, middle, late);
    double lesser = fabs(before) < fabs(after) ? before : after;
    double greater = fmax(fabs(before), fabs(after));
    bool are_apart = count >= MANY_STEPS && early.top_bytes <= middle.floor_bytes &&
                     middle.top_bytes <= late.floor_bytes;

    course->is_leaking = before > 0 && after > 0 && lesser >= (are_apart ? 0.25 : 0.9) * greater;
    course->growth_bytes = course->is_leaking   ? (int64_t)round(rise_a_step(course, early, late))
                           : before * after > 0 ? (int64_t)round(lesser)
                                                : 0;
}

void rs_course_follow(struct rs_memory_course *course)
{
    struct rs_memory_use *peak = &course->peak;

    *peak = (struct rs_memory_use){course->device, RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN};
    for (size_t i = 0; i < course->use_count; i++) {
        const struct rs_memory_use *use = rs_course_use(course, i);

        if (use->allocated_bytes > peak->allocated_bytes) {
            peak->allocated_bytes = use->allocated_bytes;
            peak->time_ns = use->time_ns;
        }
        peak->reserved_bytes = rs_max(peak->reserved_bytes, use->reserved_bytes);
        peak->process_bytes = rs_max(peak->process_bytes, use->process_bytes);
        if (use->allocated_bytes != RS_UNKNOWN)
            add_to_step(course, use);
    }
    course->growth_bytes = RS_UNKNOWN;
    if (course->steps.count >= 3)
        measure_growth(course);
}

int64_t rs_course_steps_left(const struct rs_memory_course *course, int64_t capacity_bytes)
{
    if (!course->is_leaking || capacity_bytes <= 0 || course->growth_bytes <= 0)
        return RS_UNKNOWN;

    int64_t room_bytes = capacity_bytes - course->steps.items[course->steps.count - 1].peak_bytes;
    return rs_max(room_bytes, 0) / course->growth_bytes + 1;
}
