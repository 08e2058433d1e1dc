/* analyze/efficiency/waste.h: calls that a known change would speed up, and by how much. */
#ifndef RS_ANALYZE_EFFICIENCY_WASTE_H
#define RS_ANALYZE_EFFICIENCY_WASTE_H

#include "analyze/efficiency/calls.h"
#include "model/analysis.h"

/* One occurrence: some calls on one stream. No call is in two. */
struct rs_remedy {
    enum rs_remedy_kind kind;
    const struct rs_operator_call *named; /* the call that stands for them */
    int64_t total_ns, attainable_ns;
};

struct rs_remedies {
    RS_VEC(struct rs_remedy) all;
    uint32_t *of_call; /* by call: one more than an index into `all`, or 0 */
};

/* False if memory ran out; free the result either way. */
bool rs_remedies_find(const struct rs_operator_calls *calls, struct rs_remedies *wastes);
void rs_remedies_free(struct rs_remedies *wastes);

/* Fills the outline's `wastes`, and gives no table. It must come before the graph among an
 * analysis's uses. */
extern const struct rs_analysis rs_analysis_wastes;

#endif
