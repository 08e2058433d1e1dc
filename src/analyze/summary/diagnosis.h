/* analyze/summary/diagnosis.h: what the summary draws its findings from. */
#ifndef RS_ANALYZE_SUMMARY_DIAGNOSIS_H
#define RS_ANALYZE_SUMMARY_DIAGNOSIS_H

#include "analyze/analysis.h"

/* Positions in the summary's `uses`. */
enum {
    RS_USED_BREAKDOWN,
    RS_USED_TALLY,
    RS_USED_STRAGGLERS,
    RS_USED_PIPELINE,
    RS_USED_LAUNCHES,
    RS_USED_HANG,
    RS_USED_COUNTERS
};

struct rs_diagnosis {
    const struct rs_finishing *finishing;
    struct rs_table *findings;
};

static inline const struct rs_table *rs_diagnosis_table(const struct rs_diagnosis *diagnosis,
                                                        int used, const char *name)
{
    return rs_result_find(diagnosis->finishing->used[used], name);
}

/* A finding about no one rank. The command to run next gets the inputs, then `options`. */
void rs_diagnosis_add(const struct rs_diagnosis *diagnosis, const char *kind, int64_t cost_ns,
                      const char *message, const char *command, const char *options);

bool rs_diagnosis_has(const struct rs_diagnosis *diagnosis, const char *kind);

/* losses.c: what all ranks lose alike, beyond the findings so far. False if no rank has the times
 * to tell. */
bool rs_diagnosis_add_losses(const struct rs_diagnosis *diagnosis);

#endif
