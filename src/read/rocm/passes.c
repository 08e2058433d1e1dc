/* read/rocm/passes.c: tells a rerun of a dispatch from its first run. */
#include "read/rocm/process.h"

void rs_rocm_forget_dispatches(struct rs_rocm_process *process)
{
    for (size_t i = 0; i < process->seen_ids.count; i++)
        process->part->failed |= !rs_tuples_free(&process->seen_ids.items[i].others);
    RS_VEC_FREE(&process->seen_ids);
    RS_VEC_FREE(&process->last_ids);
    process->part->failed |= !rs_tuples_free(&process->seen);
}

/* NULL if memory has run out. */
static struct rs_rocm_ids *ids_of(struct rs_rocm_process *process, size_t subject,
                                  struct rs_rocm_ids fresh)
{
    while (process->last_ids.count <= subject)
        if (!RS_PUSH(&process->last_ids, 0))
            return NULL;

    size_t *last = &process->last_ids.items[subject];
    if (*last && process->seen_ids.items[*last - 1].pid == fresh.pid &&
        process->seen_ids.items[*last - 1].device == fresh.device)
        return &process->seen_ids.items[*last - 1];

    int64_t *position =
        rs_tuples_at(&process->seen, RS_TUPLE((int64_t)subject, fresh.pid, fresh.device));
    if (*position == 0) {
        if (!RS_PUSH(&process->seen_ids, fresh))
            return NULL;
        *position = (int64_t)process->seen_ids.count;
    }
    *last = (size_t)*position;
    return &process->seen_ids.items[*last - 1];
}

bool rs_rocm_is_new(struct rs_rocm_process *process, const struct rs_dispatch *dispatch,
                    int64_t pid, int64_t subject)
{
    int64_t id = dispatch->id;

    if (id < 0 || id == INT64_MAX || subject >= UINT32_MAX)
        return true;

    /* A process numbers its dispatches over all devices; without a pid, devices tell processes. */
    struct rs_rocm_ids *ids =
        ids_of(process, (size_t)(subject + 1),
               (struct rs_rocm_ids){pid, pid == RS_UNKNOWN ? dispatch->device : RS_NONE, id, id});
    process->part->failed |= !ids;
    if (!ids || (id >= ids->first && id < ids->end))
        return false;
    if (id == ids->end && ids->others.entries.count == 0) {
        ids->end++;
        return true;
    }

    int64_t *word = rs_tuples_at(&ids->others, RS_TUPLE(id / 64));
    uint64_t bit = (uint64_t)1 << id % 64, before = (uint64_t)*word;

    *word = (int64_t)(before | bit);
    return !(before & bit);
}

void rs_rocm_add_value(struct rs_rocm_process *process, uint32_t kernel, uint32_t counter,
                       bool is_new, struct rs_amount value)
{
    if (counter >= process->feed.counters.count)
        return;

    struct rs_fed_counter *fed = &process->feed.counters.items[counter];
    if (!fed->is_pending)
        fed->is_repeat = !is_new;
    if (!fed->is_pending && process->has_passes) {
        int64_t *owner = rs_tuples_at(&process->passes, RS_TUPLE(kernel, counter));

        *owner = *owner ? *owner : process->view;
        fed->is_repeat |= *owner != process->view;
    }
    rs_feed_value(&process->feed, counter, value);
}
