/* diagnose/samples.h: a *phase* is a part of a run in which the sums look alike, such as a rank's
 * slow time or the sound time before it. A *sample* of its calls gets a diagnosis of its own. */
#ifndef RS_DIAGNOSE_SAMPLES_H
#define RS_DIAGNOSE_SAMPLES_H

#include "diagnose/by_sums.h"

/* Some neighbouring windows of the course. */
struct rs_windows {
    size_t first, end;
};

struct rs_call_sample {
    struct rs_windows phase;
    struct rs_interval time; /* from its first step to its last */
    double time_ns;          /* in those steps; 0 if it says nothing */
    size_t first_finding, end_finding;
};

typedef RS_VEC(struct rs_call_sample) rs_call_samples;
typedef RS_VEC(struct rs_windows) rs_faulty_windows;

static inline double rs_windows_ns(const struct rs_course *course, struct rs_windows windows)
{
    return (double)(course->edges_ns[windows.end] - course->edges_ns[windows.first]);
}

static inline struct rs_interval rs_windows_time(const struct rs_course *course,
                                                 struct rs_windows windows)
{
    return (struct rs_interval){course->edges_ns[windows.first], course->edges_ns[windows.end]};
}

/* phases.c */

/* Those that a time touches; at least one. */
struct rs_windows rs_windows_in(const struct rs_course *course, struct rs_interval time);

/* Adds a sample, with only its phase, for each that deserves one: those with faults first, and then
 * the longest. `known` is the time whose calls have been read already. */
void rs_choose_phases(const struct rs_course *course, const rs_paces *paces,
                      const rs_faulty_windows *faults, struct rs_interval known,
                      rs_call_samples *samples);

/* samples.c */

/* It only sums a section. */
extern const struct rs_analysis rs_analysis_sample;

/* Reads as many of the samples as fit, and adds their findings, priced for their own time. */
enum rs_status rs_take_samples(struct rs_diagnosis *diagnosis, const struct rs_finishing *finishing,
                               struct rs_call_sample *samples, size_t count,
                               struct rs_error *error);

/* The diagnosis's own calls and findings. */
struct rs_call_sample rs_own_sample(const struct rs_diagnosis *diagnosis);

#endif
