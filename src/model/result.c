/* model/result.c: a result's tables and messages. */
#include "model/result.h"

struct rs_table *rs_result_adopt(struct rs_result *result, struct rs_table **table)
{
    struct rs_table *adopted = *table;

    *table = NULL;
    if (adopted && RS_PUSH(&result->tables, adopted))
        return adopted;
    rs_table_destroy(adopted);
    result->tables.failed = true;
    return NULL;
}

struct rs_table *rs_result_add(struct rs_result *result, const struct rs_schema *schema)
{
    struct rs_table *table = rs_table_create(schema);

    return rs_result_adopt(result, &table);
}

struct rs_table *rs_result_copy(struct rs_result *result, const struct rs_table *table)
{
    struct rs_table *copy = rs_table_copy(table);

    return rs_result_adopt(result, &copy);
}

struct rs_table *rs_result_find(const struct rs_result *result, const char *name)
{
    for (size_t i = 0; i < result->tables.count; i++)
        if (strcmp(result->tables.items[i]->name, name) == 0)
            return result->tables.items[i];
    return NULL;
}

static void null_overflows(struct rs_table *table, size_t column, struct rs_messages *warnings)
{
    size_t count = 0;

    for (size_t row = 0; row < table->row_count; row++) {
        union rs_cell *cell = &rs_table_row(table, row)[column];

        if (cell->number == RS_OVERFLOW) {
            cell->number = RS_UNKNOWN;
            count++;
        }
    }
    if (count > 0)
        rs_messages_add(warnings, NULL,
                        "%s overflows 64 bits in %zu row%s of %s, and is null there",
                        table->columns[column].name, count, rs_plural(count), table->name);
}

void rs_result_settle(struct rs_result *result)
{
    for (size_t i = 0; i < result->tables.count; i++) {
        struct rs_table *table = result->tables.items[i];

        for (size_t column = 0; column < table->column_count; column++)
            if (rs_type_is_int(table->columns[column].type))
                null_overflows(table, column, &result->warnings);
    }
    rs_messages_settle(&result->notes);
    rs_messages_settle(&result->warnings);
}

bool rs_result_failed(const struct rs_result *result)
{
    for (size_t i = 0; i < result->tables.count; i++)
        if (rs_table_failed(result->tables.items[i]))
            return true;
    return result->tables.failed || rs_messages_failed(&result->headlines) ||
           rs_messages_failed(&result->notes) || rs_messages_failed(&result->warnings);
}

void rs_result_free(struct rs_result *result)
{
    for (size_t i = 0; i < result->tables.count; i++)
        rs_table_destroy(result->tables.items[i]);
    RS_VEC_FREE(&result->tables);
    rs_messages_free(&result->headlines);
    rs_messages_free(&result->notes);
    rs_messages_free(&result->warnings);
    if (result->attachment)
        result->destroy_attachment(result->attachment);
    result->attachment = NULL;
}
