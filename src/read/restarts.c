/* read/restarts.c: a job was restarted where nothing runs and then the steps go back, or where
 * nothing runs for many steps' time. */
#include "read/restarts.h"

#include "base/buckets.h"
#include "base/statistics.h"

enum {
    /* A pause of so many steps is a restart even if the numbers go on. */
    STEPS_A_RESTART = 50
};

/* From one step's first start to the next one's; 0 if there is none. */
static double usual_step_ns(const rs_keys *rows, bool *failed)
{
    RS_VEC(double) lengths = {0};
    const struct rs_key *first = NULL;

    for (size_t i = 0; i < rows->count; i++) {
        const struct rs_key *row = &rows->items[i];

        if (first && row->item > first->item)
            RS_PUSH(&lengths, (double)(row->major - first->major));
        if (row->item && (!first || row->item > first->item))
            first = row;
    }

    double usual_ns = rs_median(lengths.items, lengths.count);
    *failed |= lengths.failed;
    RS_VEC_FREE(&lengths);
    return usual_ns;
}

/* The step before may still have an operation to come, as a pipeline's steps overlap. */
static bool restarts(struct rs_key row, uint32_t highest, int64_t pause_ns, double step_ns)
{
    if (pause_ns < 0 || !row.item || step_ns <= 0)
        return false;
    return row.item + 1 < highest || (row.item <= highest && (double)pause_ns > 2 * step_ns) ||
           (double)pause_ns > STEPS_A_RESTART * step_ns;
}

void rs_restarts_find(rs_keys *rows, struct rs_rank *part)
{
    struct rs_numbering steps = {0};
    uint32_t highest = 0;

    rs_keys_sort(rows);

    double step_ns = usual_step_ns(rows, &part->failed);
    for (size_t i = 0; i < rows->count; i++) {
        struct rs_key row = rows->items[i];
        size_t count = part->captures.count;

        if (count == 0 ||
            restarts(row, highest, row.major - part->captures.items[count - 1].end_ns, step_ns)) {
            if (!RS_PUSH(&part->captures, (struct rs_capture){row.major, row.minor}))
                break;
            highest = 0;
        }

        struct rs_capture *capture = &part->captures.items[part->captures.count - 1];
        uint32_t step = row.item ? rs_numbering_take(&steps, part->captures.count << 32 | row.item)
                                 : RS_NO_BUCKET;

        capture->end_ns = rs_max(capture->end_ns, row.minor);
        highest = row.item > highest ? row.item : highest;
        if (step == part->steps.count)
            RS_PUSH(&part->steps, (struct rs_step){(int32_t)row.item - 1, row.major, row.minor});
        if (step < part->steps.count)
            part->steps.items[step].end_ns = rs_max(part->steps.items[step].end_ns, row.minor);
    }

    struct rs_arena outcome = {0};
    rs_numbering_free(&steps, &outcome);
    part->failed |= outcome.failed || rows->failed;
}
