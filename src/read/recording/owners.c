/* read/recording/owners.c: see owners.h. */
#include "read/recording/owners.h"

#include "read/recording/items.h"

struct search {
    struct rs_owners *owners;
    const struct rs_view *view;
    rs_keys calls; /* (start ticks, tid) of those at the moment of a launch */
    uint64_t end_ticks;
};

/* A bit for the `item` of each key with this major. */
static uint64_t units_at(const rs_keys *keys, int64_t major)
{
    uint64_t units = 0;

    for (size_t i = rs_keys_count_up_to(keys, major, INT64_MAX);
         i > 0 && keys->items[i - 1].major == major; i--)
        units |= UINT64_C(1) << keys->items[i - 1].item;
    return units;
}

static void walk(struct search *search, const struct rs_recording *recording,
                 void (*take)(struct search *search, const union rs_item *item, int32_t tid))
{
    for (size_t i = 0; i < recording->traces.count; i++) {
        const struct rs_recording_trace *trace = &recording->traces.items[i];

        for (size_t at = 0, words; at < trace->count; at += words) {
            words = rs_item_words(trace->words[at]);
            if (words == 0 || words > trace->count - at)
                break;

            union rs_item item = rs_item_load(&trace->words[at], words);
            take(search, &item, trace->tid);
        }
    }
}

static void take_work(struct search *search, const union rs_item *item, int32_t tid)
{
    uint64_t ticks = 0;
    int32_t device = RS_REC_NONE;

    (void)tid;
    if ((item->word & 0xff) == RS_REC_ITEM_COMMAND) {
        ticks = item->command.launch_ticks;
        device = item->command.device;
    } else if ((item->word & 0xff) == RS_REC_ITEM_OPERATION) {
        ticks = item->operation.called_ticks;
        device = rs_view_seat_device(search->view, item->operation.group);
    }
    if (ticks && device >= 0)
        RS_PUSH(&search->owners->launches,
                (struct rs_key){(int64_t)ticks, 0, (uint32_t)rs_view_unit(search->view, device)});
}

static void take_call(struct search *search, const union rs_item *item, int32_t tid)
{
    uint64_t word = item->word, type = word & 0xff, start;

    if (type == RS_REC_ITEM_SHORT_CALL) {
        start = search->end_ticks + (word >> RS_REC_SHORT_GAP_SHIFT & (RS_REC_SHORT_LIMIT - 1));
        search->end_ticks = start + (word >> RS_REC_SHORT_TICKS_SHIFT);
    } else if (type == RS_REC_ITEM_CALL || type == RS_REC_ITEM_FAILED_CALL) {
        start = item->call.start_ticks;
        search->end_ticks = start + (item->call.ticks_high << 32 | item->call.ticks_low);
    } else {
        return;
    }
    if (units_at(&search->owners->launches, (int64_t)start))
        RS_PUSH(&search->calls, (struct rs_key){(int64_t)start, tid});
}

static void add_thread(rs_keys *threads, struct rs_index *index, int64_t tid, uint32_t unit)
{
    uint64_t hash = rs_hash_int(rs_hash_int(0, tid), unit);

    for (struct rs_probe probe = rs_index_probe(index, hash); rs_index_next(index, &probe);)
        if (threads->items[probe.item].major == tid && threads->items[probe.item].item == unit)
            return;
    if (RS_PUSH(threads, (struct rs_key){tid, 0, unit}) &&
        !rs_index_add(index, hash, threads->count - 1))
        threads->failed = true;
}

bool rs_owners_find(struct rs_owners *owners, const struct rs_view *view,
                    const struct rs_recording *recording)
{
    struct search search = {owners, view};
    const rs_keys *calls = &search.calls;
    struct rs_index index = {0};

    if (!view->file || view->file->unit_count < 2)
        return true;
    walk(&search, recording, take_work);
    rs_keys_sort(&owners->launches);
    walk(&search, recording, take_call);
    rs_keys_sort(&search.calls);
    for (size_t i = 0; i < calls->count; i++) {
        struct rs_key call = calls->items[i];

        /* Calls of two threads may start in one tick, and then say nothing of either. */
        if ((i > 0 && calls->items[i - 1].major == call.major) ||
            (i + 1 < calls->count && calls->items[i + 1].major == call.major))
            continue;
        for (uint64_t units = units_at(&owners->launches, call.major); units; units &= units - 1)
            add_thread(&owners->threads, &index, call.minor, (uint32_t)__builtin_ctzll(units));
    }
    rs_keys_sort(&owners->threads);

    bool failed = calls->failed || owners->launches.failed || owners->threads.failed;
    RS_VEC_FREE(&search.calls);
    rs_index_free(&index);
    return !failed;
}

uint64_t rs_owners_of_thread(const struct rs_owners *owners, int32_t tid)
{
    return units_at(&owners->threads, tid);
}

uint64_t rs_owners_of_call(const struct rs_owners *owners, uint64_t of_thread, uint64_t start_ticks)
{
    if (!(of_thread & (of_thread - 1)))
        return of_thread ? of_thread : 1;

    uint64_t of_work = units_at(&owners->launches, (int64_t)start_ticks) & of_thread;
    return of_work ? of_work : of_thread & -of_thread;
}

void rs_owners_free(struct rs_owners *owners)
{
    RS_VEC_FREE(&owners->launches);
    RS_VEC_FREE(&owners->threads);
}
