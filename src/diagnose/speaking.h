/* diagnose/speaking.h: the samples' findings, with the times and prices of the whole run. */
#ifndef RS_DIAGNOSE_SPEAKING_H
#define RS_DIAGNOSE_SPEAKING_H

#include "diagnose/samples.h"

/* The first sample is the diagnosis's own, and has no phase. */
void rs_samples_speak(struct rs_diagnosis *diagnosis, const rs_paces *paces,
                      const rs_call_samples *samples, struct rs_arena *scratch);

/* Makes one finding of those of several samples: general ones, or else those of one fault that goes
 * on from phase to phase. */
void rs_join_sampled(struct rs_diagnosis *diagnosis, bool general_ones);

static inline void rs_finding_withdraw(struct rs_finding *finding)
{
    finding->names = NULL;
    finding->blames_hosts = finding->is_shown = false;
}

static inline void rs_finding_lessen(struct rs_finding *finding, double by_ns)
{
    finding->gain_ns = finding->cost_ns = fmax(finding->cost_ns - by_ns, 0);
}

/* Its cost is taken to be spread evenly over its time. */
static inline double rs_finding_cost_in(const struct rs_finding *finding, struct rs_interval time)
{
    return finding->cost_ns * (double)rs_common_ns(finding->time, time) /
           (double)rs_max(finding->time.end_ns - finding->time.start_ns, 1);
}

#endif
