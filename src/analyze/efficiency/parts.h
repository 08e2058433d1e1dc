/* analyze/efficiency/parts.h: the tables of `efficiency`. Each has a partial table, which its `map`
 * adds a rank's calls to; those return false if memory ran out. */
#ifndef RS_ANALYZE_EFFICIENCY_PARTS_H
#define RS_ANALYZE_EFFICIENCY_PARTS_H

#include "analyze/analysis.h"
#include "analyze/efficiency/calls.h"

/* utilisation.c: efficiency, with each device's MFU, and waterfall. */
extern const struct rs_schema rs_utilisation_sums;
bool rs_utilisation_map(const struct rs_operator_calls *calls, struct rs_table *sums);
void rs_utilisation_finish(struct rs_finishing *finishing, const struct rs_job_model *job,
                           struct rs_table *sums, double flops_per_step);

/* phases.c: phases. `steps` has the schema rs_batch_steps. */
extern const struct rs_schema rs_phase_sums;
void rs_phases_map(const struct rs_operator_calls *calls, struct rs_table *sums);
void rs_phases_finish(struct rs_finishing *finishing, struct rs_table *steps,
                      struct rs_table *sums);

/* roofline.c: classes and roofline. */
extern const struct rs_schema rs_roofline_sums;
bool rs_roofline_map(const struct rs_operator_calls *calls, struct rs_table *sums);
void rs_roofline_finish(struct rs_finishing *finishing, struct rs_table *sums);

/* remedies.c: remedies. */
extern const struct rs_schema rs_remedy_sums;
bool rs_remedies_map(const struct rs_operator_calls *calls, struct rs_table *sums);
void rs_remedies_finish(struct rs_finishing *finishing, struct rs_table *sums);

#endif
