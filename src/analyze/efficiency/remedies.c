/* analyze/efficiency/remedies.c: the table of kernels that a known change would speed up. */
#include "analyze/efficiency/parts.h"
#include "analyze/efficiency/waste.h"

const struct rs_schema rs_remedy_sums = {
    "remedies",
    (const struct rs_column[]){
        {"cause", RS_TEXT, "cause", RS_KEY},
        {"where", RS_TEXT, "where", RS_KEY},
        {"module", RS_TEXT, "module", RS_KEY},
        {"name", RS_SYMBOL, "name", RS_KEY},
        {"shapes", RS_TEXT, NULL, RS_KEY},
        {"count", RS_COUNTED, "times", RS_SUM},
        {"total_ns", RS_DURATION, "total", RS_SUM},
        {"attainable_ns", RS_DURATION, "attainable", RS_SUM},
        {"saving_ns", RS_DURATION, "saving", RS_SUM},
        {0},
    },
    "Kernels that a known change would speed up (device time, estimated)",
};

bool rs_remedies_map(const struct rs_operator_calls *calls, struct rs_table *sums)
{
    struct rs_remedies wastes;
    bool succeeded = rs_remedies_find(calls, &wastes);

    for (size_t i = 0; i < wastes.all.count; i++) {
        const struct rs_remedy *waste = &wastes.all.items[i];

        rs_table_add(sums, RS_ROW(rs_text(rs_remedy_cause(waste->kind)),
                                  rs_text(rs_operator_call_place(waste->named)),
                                  rs_text(rs_operator_call_module(waste->named)),
                                  rs_text(rs_operator_call_name(waste->named)),
                                  rs_text(rs_operator_call_shapes(waste->named)), rs_int(1),
                                  rs_int(waste->total_ns), rs_int(waste->attainable_ns),
                                  rs_int(waste->total_ns - waste->attainable_ns)));
    }
    rs_remedies_free(&wastes);
    return succeeded;
}

void rs_remedies_finish(struct rs_finishing *finishing, struct rs_table *sums)
{
    struct rs_table *table = rs_result_copy(finishing->result, sums);

    if (table) {
        rs_table_sort(table, "-saving_ns");
        table->top = 5;
    }
}
