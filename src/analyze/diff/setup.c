/* analyze/diff/setup.c: lists a run's devices, size and versions, and compares two such lists. */
#include "analyze/diff/setup.h"

#include "job/outline.h"

enum {
    ITEM,
    VALUE
};

static const struct rs_schema values = {
    "setup",
    (const struct rs_column[]){
        {"item", RS_TEXT, .fold = RS_KEY}, {"value", RS_TEXT, .fold = RS_KEY}, {0}},
};

static const struct rs_schema comparison = {
    "setup",
    (const struct rs_column[]){{"item", RS_TEXT, "item"},
                               {"a", RS_TEXT, "A"},
                               {"b", RS_TEXT, "B"},
                               {"differs", RS_BOOL, "differs"},
                               {0}},
    "The set-up",
};

static void add(struct rs_table *table, const char *item, const char *value)
{
    if (item && value)
        rs_table_add(table, RS_ROW(rs_text(item), rs_text(value)));
}

static enum rs_status setup_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                struct rs_error *error)
{
    const struct rs_outline *outline = rs_outline_of(rank, mapping);
    struct rs_table *table = mapping->partials[0];
    char size[RS_INT_TEXT_MAX + 1] = "";

    if (!outline)
        return rs_fail_memory(error);
    rs_print_int(size, rank->world_size);
    add(table, "world size", rank->world_size > 0 ? size : NULL);
    add(table, "backend", rs_rank_text(rank, rank->backend));
    for (size_t i = 0; i < rank->devices.count; i++)
        if (rank->devices.items[i].number == outline->device)
            add(table, "device", rs_rank_text(rank, rank->devices.items[i].name));
    for (size_t i = 0; i < rank->setup.count; i++)
        add(table, rs_rank_text(rank, rank->setup.items[i].name),
            rs_rank_text(rank, rank->setup.items[i].value));
    return RS_OK;
}

static enum rs_status setup_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    (void)error;
    rs_table_sort(rs_result_adopt(finishing->result, &finishing->partials[0]), "item,value");
    return RS_OK;
}

const struct rs_analysis rs_analysis_setup = {
    .name = "setup",
    .partials = {&values},
    .needs = RS_OUTLINE_NEEDS,
    .map = setup_map,
    .finish = setup_finish,
};

struct cursor {
    const struct rs_table *table;
    size_t row;
};

/* NULL at the end. */
static const char *next_item(struct cursor cursor)
{
    return cursor.row < cursor.table->row_count ? rs_table_row(cursor.table, cursor.row)[ITEM].text
                                                : NULL;
}

/* NULL if the run does not state the item. */
static const char *take_values(struct cursor *cursor, const char *item, struct rs_arena *arena)
{
    enum {
        LISTED = 4
    };
    const char *list = NULL;

    for (size_t count = 0; next_item(*cursor) && strcmp(next_item(*cursor), item) == 0;
         cursor->row++, count++)
        if (count <= LISTED)
            list = rs_arena_printf(
                arena, "%s%s%.80s", list ? list : "", list ? " and " : "",
                count < LISTED ? rs_table_row(cursor->table, cursor->row)[VALUE].text : "others");
    return list;
}

void rs_setup_compare(const struct rs_table *a, const struct rs_table *b, struct rs_result *result,
                      struct rs_arena *arena)
{
    struct rs_table *table = rs_result_add(result, &comparison);
    struct cursor sides[] = {{a}, {b}};
    const char *list = NULL;

    while (table && (next_item(sides[0]) || next_item(sides[1]))) {
        const char *of_a = next_item(sides[0]), *of_b = next_item(sides[1]);
        const char *item = !of_b || (of_a && rs_compare_natural(of_a, of_b) < 0) ? of_a : of_b;
        const char *in_a = take_values(&sides[0], item, arena),
                   *in_b = take_values(&sides[1], item, arena);
        bool differs = in_a && in_b && strcmp(in_a, in_b) != 0;

        rs_table_add(table, RS_ROW(rs_text(item), rs_text(in_a), rs_text(in_b),
                                   rs_int(in_a && in_b ? differs : RS_UNKNOWN)));
        if (differs)
            list = rs_arena_printf(arena, "%s%s%.80s %s in A, %s in B", list ? list : "",
                                   list ? "; " : "", item, in_a, in_b);
    }
    if (table)
        table->only_on_request = true;
    if (list)
        rs_messages_add(&result->headlines, NULL, "The set-up differs: %s.", list);
}
