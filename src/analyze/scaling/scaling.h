/* analyze/scaling/scaling.h: one program on several numbers of ranks. */
#ifndef RS_ANALYZE_SCALING_SCALING_H
#define RS_ANALYZE_SCALING_SCALING_H

#include "model/analysis.h"

/* Of one run: the tables "pop", "run" and "parts". */
extern const struct rs_analysis rs_analysis_scaling_run;

struct rs_scaling_run {
    const char *label;
    struct rs_result profile;
};

/* Adds a run's warnings and notes. */
void rs_scaling_pass_on(const struct rs_scaling_run *run, struct rs_result *result);

/* Adds the tables "scaling" and "sites", and puts the runs in order of size. With `is_weak`, the
 * problem grows with the ranks. */
enum rs_status rs_scaling_compare(struct rs_scaling_run *runs, size_t count, bool is_weak,
                                  struct rs_error *error, struct rs_result *result);

#endif
