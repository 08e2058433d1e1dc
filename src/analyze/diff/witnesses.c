/* analyze/diff/witnesses.c: each step's ranks, less those that are blind to a kind. */
#include "analyze/diff/witnesses.h"

/* The table is sorted by kind and step. */
static int64_t blind_ranks(const struct rs_table *blind, enum rs_kind kind, int64_t step)
{
    for (size_t low = 0, high = blind->row_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const union rs_cell *row = rs_table_row(blind, middle);
        int order = row[0].number != kind ? rs_compare(row[0].number, kind)
                                          : rs_compare(row[1].number, step);

        if (order == 0)
            return row[2].number;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

static bool has_step(const struct rs_table *steps, int64_t step)
{
    size_t row = rs_table_rows_below(steps, step);

    return row < steps->row_count && rs_table_row(steps, row)[0].number == step;
}

double rs_witnesses_in_step(const struct rs_witnesses *witnesses, enum rs_kind kind, int64_t step)
{
    return has_step(witnesses->step_table, step)
               ? (double)(blind_ranks(witnesses->blind, RS_KIND_DROPPED, step) -
                          blind_ranks(witnesses->blind, kind, step))
               : 0;
}

struct rs_witnesses rs_witnesses_count(const struct rs_table *steps, const struct rs_table *blind)
{
    struct rs_witnesses witnesses = {steps, blind};

    for (size_t row = 0; row < steps->row_count; row++) {
        int64_t step = rs_table_get(steps, row, "step").number;

        witnesses.all_rank_steps += (double)blind_ranks(blind, RS_KIND_DROPPED, step);
        for (enum rs_kind kind = 0; kind < RS_KIND_DROPPED; kind++) {
            double ranks = rs_witnesses_in_step(&witnesses, kind, step);

            witnesses.steps[kind] += ranks > 0;
            witnesses.rank_steps[kind] += ranks;
        }
    }
    return witnesses;
}
