/* job/places.c: numbers each rank's places, and then gives equal ones one number. */
#include "job/places.h"

#include "job/outline.h"

enum {
    PLACES,
    CALLS,
    TOTALS
};

static const struct rs_schema places_schema = {
    "places",
    (const struct rs_column[]){{"rank"}, {"number"}, {"name", RS_TEXT}, {"site", RS_TEXT}, {0}},
};

static const struct rs_schema totals_schema = {
    "totals",
    (const struct rs_column[]){{"rank", .fold = RS_KEY},
                               {"name", RS_TEXT, .fold = RS_KEY},
                               {"site", RS_TEXT, .fold = RS_KEY},
                               {"total_ns", .fold = RS_SUM},
                               {0}},
};

struct numbering {
    struct rs_outline *outline;
    struct rs_table *table;
    struct rs_tuples numbers; /* by name and site, from 1 */
};

/* Work on a device has the site of the call that launched it. */
static uint32_t site_of(struct rs_outline *outline, uint32_t event)
{
    const struct rs_events *events = &outline->rank->events;
    uint32_t at = event;

    for (int level = 0; at != RS_NO_EVENT && level < RS_NESTING_MAX;
         level++, at = outline->threads.parent[at])
        if (events->site[at])
            return events->site[at];
    return rs_kind_is_device_work(events->kind[event])
               ? 0
               : rs_name_of(outline->rank, rs_threads_annotation_of(&outline->threads, event));
}

static uint32_t number_of(struct numbering *numbering, uint32_t event)
{
    const struct rs_rank *rank = numbering->outline->rank;
    uint32_t name = rank->events.name[event], site = site_of(numbering->outline, event);
    int64_t *number = rs_tuples_at(&numbering->numbers, RS_TUPLE(name, site));

    if (!*number) {
        *number = (int64_t)numbering->numbers.entries.count;
        rs_table_add(numbering->table, RS_ROW(rs_int(rank->number), rs_int(*number),
                                              rs_text(rs_strings_get(&rank->strings, name).data),
                                              rs_text(rs_rank_text(rank, site))));
    }
    return (uint32_t)*number;
}

static uint32_t posting_event(struct rs_outline *outline, size_t call)
{
    const struct rs_events *events = &outline->rank->events;
    const struct rs_call_source *source = &outline->sources.items[call];
    uint32_t posting =
        outline->calls.items[call].flags & RS_CALL_WAITS_APART
            ? rs_threads_at(&outline->threads, events->track[source->event], source->comm.called_ns)
                  .event
            : RS_NO_EVENT;

    return posting != RS_NO_EVENT && events->start_ns[posting] == source->comm.called_ns
               ? posting
               : source->event;
}

/* A call starts before its event if probes or polls lead up to it. The one in the middle of that
 * time stands for them. */
static uint32_t polling_event(struct rs_outline *outline, uint32_t event, int64_t polled_ns)
{
    const struct rs_events *events = &outline->rank->events;
    struct rs_series *tasks = &outline->threads.by_track[events->track[event]].tasks;
    size_t begun = rs_series_count(tasks, events->start_ns[event] - (polled_ns + 1) / 2);

    return begun > 0 ? tasks->keys.items[begun - 1].item : event;
}

static struct rs_places_of_call number_call(struct numbering *numbering, size_t call)
{
    struct rs_outline *outline = numbering->outline;
    uint32_t event = outline->sources.items[call].event;
    int64_t polled_ns = outline->rank->events.start_ns[event] - outline->calls.items[call].start_ns;
    struct rs_places_of_call own = {number_of(numbering, event), .polled_ns = (float)polled_ns};

    own.posts = number_of(numbering, posting_event(outline, call));
    own.polls =
        polled_ns > 0 ? number_of(numbering, polling_event(outline, event, polled_ns)) : own.waits;
    return own;
}

static void add_totals(const struct rs_rank *rank, struct rs_table *table)
{
    for (size_t i = 0; i < rank->site_totals.count; i++) {
        const struct rs_site_total *total = &rank->site_totals.items[i];

        if (total->communicates && !total->starts_or_ends && total->site && total->total_ns > 0)
            rs_table_add(table,
                         RS_ROW(rs_int(rank->number), rs_text(rs_rank_text(rank, total->name)),
                                rs_text(rs_rank_text(rank, total->site)), rs_int(total->total_ns)));
    }
}

static enum rs_status places_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                 struct rs_error *error)
{
    struct numbering numbering = {rs_outline_of(rank, mapping), mapping->partials[PLACES]};
    struct rs_outline *outline = numbering.outline;

    if (!outline)
        return rs_fail_memory(error);
    if (rank->windows.count > 0)
        add_totals(rank, mapping->partials[TOTALS]);
    if (!rank->computes_between_calls || !(outline->shows & RS_SHOWS_TIMES))
        return RS_OK;

    struct rs_places_of_call *calls = rs_table_add_block(
        mapping->partials[CALLS], rank->number, NULL, outline->calls.count * sizeof *calls);
    for (size_t i = 0; calls && i < outline->calls.count; i++)
        calls[i] = number_call(&numbering, i);
    return rs_tuples_free(&numbering.numbers) ? RS_OK : rs_fail_memory(error);
}

static const char *kept(struct rs_job_places *places, const char *text)
{
    return text ? rs_arena_copy(&places->arena, rs_bytes_of(text)) : NULL;
}

/* For each row, its place. Equal texts of one table are equal pointers. */
static uint32_t *merge_places(struct rs_job_places *places, const struct rs_table *table,
                              struct rs_arena *scratch)
{
    uint32_t *place_of_row = RS_NEW(scratch, uint32_t, table->row_count);
    struct rs_tuples numbers = {0};

    for (size_t row = 0; place_of_row && row < table->row_count; row++) {
        const union rs_cell *cells = rs_table_row(table, row);

        int64_t *number =
            rs_tuples_at(&numbers, RS_TUPLE((intptr_t)cells[2].text, (intptr_t)cells[3].text));
        if (!*number)
            *number = (int64_t)numbers.entries.count;
        place_of_row[row] = (uint32_t)*number;
    }
    places->place_count = numbers.entries.count + 1;
    places->places = RS_NEW(&places->arena, struct rs_call_place, places->place_count);
    for (size_t row = 0; place_of_row && places->places && row < table->row_count; row++)
        if (!places->places[place_of_row[row]].name)
            places->places[place_of_row[row]] =
                (struct rs_call_place){kept(places, rs_table_row(table, row)[2].text),
                                       kept(places, rs_table_row(table, row)[3].text)};
    places->arena.failed |= !rs_tuples_free(&numbers) || !place_of_row;
    return place_of_row;
}

static void destroy(void *attachment)
{
    struct rs_job_places *places = attachment;

    rs_table_destroy(places->totals);
    rs_arena_free(&places->arena);
    free(attachment);
}

static enum rs_status places_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_job_places *places = calloc(1, sizeof *places);
    struct rs_table *table = finishing->partials[PLACES];

    if (!places)
        return rs_fail_memory(error);
    finishing->result->attachment = places;
    finishing->result->destroy_attachment = destroy;
    places->job = rs_job_model_of(finishing->used[0]);
    places->calls =
        RS_NEW(&places->arena, const struct rs_places_of_call *, places->job->member_count);
    places->totals = finishing->partials[TOTALS];
    finishing->partials[TOTALS] = NULL;
    rs_table_sort(places->totals, "rank,name,site");
    rs_table_sort(table, "rank,number");

    const uint32_t *place_of_row = merge_places(places, table, finishing->scratch);
    for (size_t i = 0; !places->arena.failed && i < finishing->partials[CALLS]->blocks.count; i++) {
        struct rs_table_block block = finishing->partials[CALLS]->blocks.items[i];
        const struct rs_places_of_call *own = block.data;
        const uint32_t *place_of = place_of_row + rs_table_rows_below(table, block.key);
        struct rs_places_of_call *calls = rs_arena_array(&places->arena, block.size, 1);

        for (size_t j = 0; calls && j < block.size / sizeof *calls; j++)
            calls[j] =
                (struct rs_places_of_call){place_of[own[j].waits - 1], place_of[own[j].posts - 1],
                                           place_of[own[j].polls - 1], own[j].polled_ns};
        places->calls[rs_job_model_member(places->job, block.key)] = calls;
    }
    return places->arena.failed ? rs_fail_memory(error) : RS_OK;
}

const struct rs_analysis rs_analysis_job_places = {
    .name = "job-places",
    .uses = {&rs_analysis_job},
    .partials = {&places_schema, &rs_blocks_schema, &totals_schema},
    .needs = RS_OUTLINE_NEEDS,
    .map = places_map,
    .finish = places_finish,
};
