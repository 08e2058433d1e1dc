/* analyze/efficiency/waste.h: calls that a known change would speed up, and by how much. */
#ifndef RS_ANALYZE_EFFICIENCY_WASTE_H
#define RS_ANALYZE_EFFICIENCY_WASTE_H

#include "analyze/efficiency/calls.h"

enum rs_remedy_kind {
    RS_REMEDY_UNFUSED_ATTENTION,
    RS_REMEDY_SMALL_KERNELS,
    RS_REMEDY_FP32,
    RS_REMEDY_MISALIGNED,
    RS_REMEDY_FEW_BLOCKS,
    RS_REMEDY_KINDS
};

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

/* What a remedy would save of one kernel. */
struct rs_regain {
    int64_t regainable_ns; /* 0 if no remedy applies; the other fields are then unset */
    enum rs_remedy_kind kind;
    const char *where; /* a `file:line`, else an operator; it lives as long as the rank */
};

/* Fills a zeroed array with an entry for each event. The rank must have RS_FACET_COSTS. False if
 * memory ran out. */
bool rs_regains_find(const struct rs_outline *rank, const struct rs_settings *settings,
                     struct rs_regain *by_event);

/* As in "unfused attention". */
const char *rs_remedy_cause(enum rs_remedy_kind kind);

#endif
