/* analyze/diff/witnesses.c: each step's ranks, less those that are blind to a kind. */
#include "analyze/diff/witnesses.h"

static int compare_keys(const union rs_cell *row, const int64_t *keys, size_t count)
{
    int order = 0;

    for (size_t i = 0; i < count && order == 0; i++)
        order = rs_compare(row[i].number, keys[i]);
    return order;
}

/* The table is sorted by its first columns, the keys, and the next column counts ranks. */
static int64_t ranks_of(const struct rs_table *table, const int64_t *keys, size_t count)
{
    for (size_t low = 0, high = table->row_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = compare_keys(rs_table_row(table, middle), keys, count);

        if (order == 0)
            return rs_table_row(table, middle)[count].number;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

double rs_witnesses_in_step(const struct rs_witnesses *witnesses, enum rs_kind kind, int64_t step)
{
    return (double)rs_max(ranks_of(witnesses->step_table, &step, 1) -
                              ranks_of(witnesses->blind, (const int64_t[]){kind, step}, 2),
                          0);
}

struct rs_witnesses rs_witnesses_count(const struct rs_table *steps, const struct rs_table *blind)
{
    struct rs_witnesses witnesses = {steps, blind};

    for (size_t row = 0; row < steps->row_count; row++) {
        int64_t step = rs_table_get(steps, row, "step").number;

        witnesses.all_rank_steps += (double)rs_table_get(steps, row, "ranks").number;
        for (enum rs_kind kind = 0; kind < RS_KIND_DROPPED; kind++) {
            double ranks = rs_witnesses_in_step(&witnesses, kind, step);

            witnesses.steps[kind] += ranks > 0;
            witnesses.rank_steps[kind] += ranks;
        }
    }
    return witnesses;
}
