/* model/launches.c: joins launch calls and device events by correlation id. */
#include "model/launches.h"

/* How many keys are at most `bound`. Successive answers are mostly close, so it starts by looking
 * around the last one. */
static size_t count_near(const rs_keys *keys, const struct rs_key *bound, size_t last)
{
    enum {
        NEAR = 32
    };
    rs_keys near = *keys;

    if (last == 0 || last + NEAR >= keys->count || keys->items[last - 1].major >= bound->major ||
        keys->items[last + NEAR].major <= bound->major)
        return rs_keys_count_up_to(keys, bound->major, bound->minor);
    near.items += last;
    near.count = NEAR;
    return last + rs_keys_count_up_to(&near, bound->major, bound->minor);
}

void rs_correlations_link(struct rs_correlations *correlations, struct rs_rank *part)
{
    rs_keys *calls = &correlations->calls;
    size_t before = 0;

    if (correlations->work.count > 0)
        rs_keys_sort(calls);
    part->failed |= calls->failed || correlations->work.failed;
    for (size_t i = 0; i < correlations->work.count; i++) {
        const struct rs_key *work = &correlations->work.items[i];

        before = count_near(calls, work, before);
        /* The device's clock can run a little behind, so a later call is the second choice. */
        if (before > 0 && calls->items[before - 1].major == work->major)
            part->events.launch[work->item] = calls->items[before - 1].item;
        else if (before < calls->count && calls->items[before].major == work->major)
            part->events.launch[work->item] = calls->items[before].item;
    }
}

void rs_correlations_free(struct rs_correlations *correlations)
{
    RS_VEC_FREE(&correlations->calls);
    RS_VEC_FREE(&correlations->work);
}
