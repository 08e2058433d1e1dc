/* analyze/analysis.c: finds analyses by name, and words what several of them say. */
#include "analyze/analysis.h"

const struct rs_schema rs_findings_schema = {
    "findings",
    (const struct rs_column[]){RS_FINDING_COLUMNS, {0}},
};

const struct rs_analysis *const *rs_analyses(void)
{
#define LIST(name) &rs_analysis_##name,
    static const struct rs_analysis *const analyses[] = {RS_ANALYSES(LIST) NULL};

    return analyses;
}

const struct rs_analysis *rs_analysis_find(const char *name)
{
    const struct rs_analysis *const *analysis = rs_analyses();

    while (*analysis && strcmp((*analysis)->name, name) != 0)
        analysis++;
    return *analysis;
}

const char *rs_describe_ranks(struct rs_table *table, struct rs_arena *arena)
{
    enum {
        RANGES_SHOWN = 8
    };
    rs_ranges ranks = {0};

    rs_table_sort(table, "rank");
    for (size_t row = 0; row < table->row_count; row++) {
        int64_t rank = rs_table_get(table, row, "rank").number;

        if (ranks.count == 0 || ranks.items[ranks.count - 1].last != rank)
            rs_ranges_append(&ranks, rank);
    }

    const char *text = rs_arena_printf(arena, "rank%s %s", rs_plural(rs_ranges_length(&ranks)),
                                       rs_ranges_describe(&ranks, RANGES_SHOWN, arena));
    arena->failed |= ranks.failed;
    RS_VEC_FREE(&ranks);
    return text;
}
