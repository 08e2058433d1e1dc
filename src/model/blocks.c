/* model/blocks.c: the blocks of a partial table. */
#include "model/table.h"

const struct rs_schema rs_blocks_schema = {"blocks", (const struct rs_column[]){{"unused"}, {0}}};

void *rs_table_add_block(struct rs_table *table, int64_t key, const void *data, size_t size)
{
    void *copy = data ? malloc(size + 1) : calloc(1, size + 1);

    if (!copy || !RS_PUSH(&table->blocks, (struct rs_table_block){key, size, copy})) {
        free(copy);
        table->failed = true;
        return NULL;
    }
    return data ? memcpy(copy, data, size) : copy;
}

void rs_table_move_blocks(struct rs_table *table, struct rs_table *from)
{
    while (from->blocks.count > 0 &&
           RS_PUSH(&table->blocks, from->blocks.items[from->blocks.count - 1]))
        from->blocks.count--;
    table->failed |= table->blocks.failed;
}

static int compare_keys(const void *a, const void *b)
{
    return rs_compare(((const struct rs_table_block *)a)->key,
                      ((const struct rs_table_block *)b)->key);
}

void rs_table_sort_blocks(struct rs_table *table)
{
    RS_VEC_SORT(&table->blocks, compare_keys);
}
