/* sql/event_store.c: gathers the events of all ranks. */
#include "sql/events.h"

#include "base/units.h"
#include "job/job.h"

/* `ids` remembers each of the rank's strings that the store has. */
static uint32_t shared_string(struct rs_event_store *store, const struct rs_rank *rank,
                              uint32_t *ids, uint32_t id)
{
    if (id && !ids[id])
        ids[id] = rs_strings_intern(&store->strings, rs_strings_get(&rank->strings, id));
    return ids[id];
}

static void append_events(struct rs_event_store *store, const struct rs_rank *rank, uint32_t *ids)
{
    const struct rs_events *from = &rank->events;
    struct rs_events *to = &store->events;
    uint32_t first = (uint32_t)to->count, first_track = (uint32_t)store->tracks.count;

    for (size_t i = 0; i < from->count; i++) {
        uint32_t row =
            rs_events_add(to, (struct rs_event){from->start_ns[i], from->dur_ns[i],
                                                shared_string(store, rank, ids, from->name[i]),
                                                first_track + from->track[i], from->kind[i]});

        if (row == RS_NO_EVENT)
            return;
        if (to->launch && from->launch[i] != RS_NO_EVENT)
            to->launch[row] = first + from->launch[i];
        if (to->step)
            to->step[row] = from->step[i];
        if (to->bytes)
            to->bytes[row] = from->bytes[i];
        if (to->shapes) {
            to->shapes[row] = shared_string(store, rank, ids, from->shapes[i]);
            to->types[row] = shared_string(store, rank, ids, from->types[i]);
        }
    }
}

static enum rs_status take_rank(void *context, const struct rs_rank *rank, struct rs_error *error)
{
    struct rs_event_store *store = context;
    size_t first = store->events.count;

    if (rank->events.count >= RS_NO_EVENT - first)
        return rs_fail(error, RS_BAD_INPUT,
                       "too many events for one table; choose some with --ranks or --steps");

    uint32_t *ids = calloc(rs_strings_limit(&rank->strings), sizeof *ids);
    if (!ids)
        return rs_fail_memory(error);
    append_events(store, rank, ids);
    for (size_t i = 0; i < rank->tracks.count; i++) {
        struct rs_track track = rank->tracks.items[i];

        track.name = shared_string(store, rank, ids, track.name);
        RS_PUSH(&store->tracks, track);
    }
    free(ids);
    if (store->events.count > first)
        RS_PUSH(&store->blocks, (struct rs_event_block){rank->number, first, store->events.count});
    if (store->events.failed || store->strings.failed || store->tracks.failed ||
        store->blocks.failed)
        return rs_fail_memory(error);
    return RS_OK;
}

static void start_over(void *context)
{
    struct rs_event_store *store = context;
    unsigned needs = store->wanted_needs;
    bool wants_times = store->wants_times;

    rs_event_store_free(store);
    *store = (struct rs_event_store){.events.needs = needs,
                                     .is_loaded = true,
                                     .is_wanted = true,
                                     .wants_times = wants_times,
                                     .wanted_needs = needs};
}

static void set_clocks(struct rs_event_store *store, const struct rs_table *clocks,
                       struct rs_messages *notes)
{
    int64_t farthest_ns = 0, untied = 0;

    for (size_t i = 0; i < store->blocks.count; i++) {
        struct rs_event_block *block = &store->blocks.items[i];

        block->clock = rs_clock_find(clocks, block->rank);
        farthest_ns = rs_max(farthest_ns, llabs(block->clock.offset_ns));
    }
    for (size_t row = 0; row < clocks->row_count; row++)
        untied += rs_table_get(clocks, row, "offset_ns").number == RS_UNKNOWN;
    if (farthest_ns > 0)
        rs_messages_add(notes, NULL,
                        "Clocks are moved by up to %s to align the events; --no-align leaves them.",
                        rs_human_time(farthest_ns).text);
    if (untied > 0)
        rs_messages_add(notes, NULL,
                        "Nothing ties the clock%s of %s rank%s to the lowest rank's, so the events "
                        "there keep their own times.",
                        rs_plural(untied), rs_human_count(untied).text, rs_plural(untied));
}

/* Finding the offsets takes a read of its own. */
static enum rs_status align(struct rs_event_store *store, struct rs_job *job,
                            const struct rs_settings *settings, struct rs_error *error,
                            struct rs_messages *notes)
{
    struct rs_result skeleton;
    enum rs_status status = rs_job_analyze(job, &rs_analysis_job, settings, error, &skeleton);

    if (status == RS_OK)
        set_clocks(store, rs_result_find(&skeleton, "clocks"), notes);
    store->is_aligned = true;
    rs_result_free(&skeleton);
    return status;
}

enum rs_status rs_event_store_load(struct rs_event_store *store, struct rs_job *job,
                                   const struct rs_settings *settings, struct rs_error *error,
                                   struct rs_result *result)
{
    unsigned needs = store->wanted_needs | RS_FACET_EVENTS | RS_NEED_HOST_NAMES |
                     (rs_settings_has(settings, "python") ? RS_NEED_PYTHON : 0);
    enum rs_status status = RS_OK;

    if (store->is_wanted && !(store->is_loaded && store->events.needs == needs)) {
        store->wanted_needs = needs;
        start_over(store);
        status = rs_job_visit(
            job,
            &(struct rs_visit){
                .needs = needs, .visit = take_rank, .context = store, .forget = start_over},
            error, &result->warnings);
    }
    if (status == RS_OK && store->wants_times && !store->is_aligned && store->blocks.count > 1 &&
        !rs_settings_has(settings, "no-align"))
        status = align(store, job, settings, error, &result->notes);
    return status;
}

void rs_event_store_free(struct rs_event_store *store)
{
    for (size_t i = 0; i < store->blocks.count; i++)
        RS_VEC_FREE(&store->blocks.items[i].by_start);
    RS_VEC_FREE(&store->blocks);
    RS_VEC_FREE(&store->by_launch);
    RS_VEC_FREE(&store->tracks);
    rs_strings_free(&store->strings);
    rs_events_free(&store->events);
}
