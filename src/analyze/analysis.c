/* analyze/analysis.c: finds analyses by name, and words what several of them say. */
#include "analyze/analysis.h"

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

const struct rs_schema rs_noted_ranks = {
    "noted",
    (const struct rs_column[]){
        {"rank", RS_INT, .fold = RS_KEY}, {"note", RS_INT, .fold = RS_KEY}, {0}},
};

const char *rs_ranks_noted(const struct rs_table *noted, int64_t note, struct rs_arena *arena)
{
    struct rs_table *ranks = rs_table_create(&rs_noted_ranks);

    for (size_t row = 0; row < noted->row_count; row++)
        if (rs_table_get(noted, row, "note").number == note)
            rs_table_add(ranks, (struct rs_row){rs_table_row(noted, row), noted->column_count});

    const char *text = ranks && ranks->row_count ? rs_describe_ranks(ranks, arena) : NULL;
    arena->failed |= !ranks || rs_table_failed(ranks);
    rs_table_destroy(ranks);
    return text;
}

void rs_add_rank_notes(struct rs_finishing *finishing, const struct rs_table *noted,
                       const char *const notes[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *ranks = rs_ranks_noted(noted, (int64_t)i, finishing->scratch);

        if (ranks)
            rs_messages_add(&finishing->result->notes, NULL, "%s %s: %s", notes[i][0], ranks,
                            notes[i][1]);
    }
}
