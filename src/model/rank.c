/* model/rank.c: a rank's life, and the changes that touch all its facets alike. */
#include "model/rank.h"

static struct rs_vec *facet_rows(const struct rs_rank *rank, const struct rs_facet_layout *layout)
{
    return (struct rs_vec *)((char *)rank + layout->vec_offset);
}

static void *field_at(const struct rs_vec *rows, const struct rs_facet_layout *layout, size_t row,
                      const struct rs_facet_field *field)
{
    return (char *)rows->items + row * layout->row_size + field->offset;
}

struct rs_rank *rs_rank_create(unsigned needs)
{
    struct rs_rank *rank = calloc(1, sizeof *rank);

    if (rank) {
        rank->number = rank->world_size = rank->stage = rank->replica = RS_NONE;
        rank->pid = RS_UNKNOWN;
        rank->timer_slack_ns = RS_TIMER_SLACK_NS;
        rank->events.needs = needs;
    }
    return rank;
}

static void destroy_one(struct rs_rank *rank)
{
    if (!rank)
        return;
    for (const struct rs_facet_layout *layout = rs_facet_layouts(); layout->row_size; layout++)
        rs_vec_free(facet_rows(rank, layout));
    rs_events_free(&rank->events);
    rs_strings_free(&rank->strings);
    free(rank);
}

void rs_rank_destroy(struct rs_rank *rank)
{
    destroy_one(rank ? rank->graph_capture : NULL);
    destroy_one(rank ? rank->memory_snapshot : NULL);
    destroy_one(rank);
}

bool rs_rank_failed(const struct rs_rank *rank)
{
    for (const struct rs_facet_layout *layout = rs_facet_layouts(); layout->row_size; layout++)
        if (facet_rows(rank, layout)->failed)
            return true;
    return rank->failed || rank->events.failed || rank->strings.failed;
}

bool rs_rank_has_device_work(const struct rs_rank *rank)
{
    for (size_t i = rank->events.count; i-- > 0;)
        if (rs_kind_is_device_work(rank->events.kind[i]))
            return true;
    return false;
}

int64_t rs_rank_capacity_bytes(const struct rs_rank *rank, int32_t device)
{
    for (size_t i = 0; i < rank->devices.count; i++)
        if (rank->devices.items[i].number == device && rank->devices.items[i].memory_bytes > 0)
            return rank->devices.items[i].memory_bytes;
    return RS_UNKNOWN;
}

uint32_t rs_rank_intern_members(struct rs_rank *rank, const rs_ranges *members)
{
    struct rs_arena arena = {0};
    uint32_t id = rs_rank_intern(rank, rs_bytes_of(rs_ranges_describe(members, SIZE_MAX, &arena)));

    rank->failed |= arena.failed || members->failed;
    rs_arena_free(&arena);
    return id;
}

const struct rs_group *rs_rank_group_of(const struct rs_rank *rank, uint32_t name, int32_t size)
{
    const struct rs_group *found = NULL;

    for (size_t i = 0; i < rank->groups.count; i++) {
        const struct rs_group *group = &rank->groups.items[i];

        if (name ? group->name != name || !group->members
                 : group->size == 1 || (size != RS_NONE && group->size != size))
            continue;
        if (name)
            return group;
        if (!group->members || (found && found->members != group->members))
            return NULL;
        found = found ? found : group;
    }
    return found;
}

rs_ranges rs_rank_members(const struct rs_rank *rank, const struct rs_group *group)
{
    rs_ranges members = {0};
    struct rs_error ignored;

    if (group->members)
        rs_ranges_parse(&members, rs_rank_text(rank, group->members), &ignored);
    return members;
}

void rs_rank_retime_facets(struct rs_rank *rank, int64_t (*retime)(void *context, int64_t time_ns),
                           void *context)
{
    for (const struct rs_facet_layout *layout = rs_facet_layouts(); layout->row_size; layout++) {
        struct rs_vec *rows = facet_rows(rank, layout);

        for (const struct rs_facet_field *field = layout->fields; field->role; field++) {
            for (size_t row = 0; field->role == RS_FIELD_TIME && row < rows->count; row++) {
                int64_t *time_ns = field_at(rows, layout, row, field);

                if (*time_ns != RS_UNKNOWN)
                    *time_ns = retime(context, *time_ns);
            }
        }
    }
}

static int64_t shifted(void *offset_ns, int64_t time_ns)
{
    return rs_add(time_ns, *(const int64_t *)offset_ns);
}

bool rs_rank_shift(struct rs_rank *rank, int64_t offset_ns)
{
    for (size_t i = 0; i < rank->captures.count; i++) {
        struct rs_capture capture = rank->captures.items[i];

        if (!rs_time_is_possible(rs_add(capture.start_ns, offset_ns),
                                 capture.end_ns - capture.start_ns))
            return false;
    }
    if (offset_ns == 0)
        return true;
    for (size_t i = 0; i < rank->events.count; i++)
        rank->events.start_ns[i] += offset_ns;
    rs_rank_retime_facets(rank, shifted, &offset_ns);
    return true;
}

static void compact_facet(struct rs_vec *rows, const struct rs_facet_layout *layout,
                          const uint32_t *moved_to)
{
    size_t kept = 0;

    for (size_t row = 0; row < rows->count; row++) {
        bool stays = true;

        for (const struct rs_facet_field *field = layout->fields; field->role; field++) {
            uint32_t *event = field_at(rows, layout, row, field);

            if (field->role == RS_FIELD_EVENT && *event != RS_NO_EVENT) {
                *event = moved_to[*event];
                stays = stays && *event != RS_NO_EVENT;
            }
        }
        if (stays)
            memmove((char *)rows->items + kept++ * layout->row_size,
                    (char *)rows->items + row * layout->row_size, layout->row_size);
    }
    rows->count = kept;
}

void rs_rank_compact(struct rs_rank *rank)
{
    struct rs_events *events = &rank->events;

    if (events->count == 0 || !memchr(events->kind, RS_KIND_DROPPED, events->count))
        return;

    uint32_t *moved_to = calloc(events->count, sizeof *moved_to);
    if (!moved_to) {
        rank->failed = true;
        return;
    }

    size_t kept = 0;
    for (size_t first = 0, i = 0; i <= events->count; i++) {
        if (i < events->count && events->kind[i] != RS_KIND_DROPPED) {
            moved_to[i] = (uint32_t)(kept + i - first);
            continue;
        }
        if (i < events->count)
            moved_to[i] = RS_NO_EVENT;
        rs_events_copy(events, kept, events, first, i - first);
        kept += i - first;
        first = i + 1;
    }
    events->count = kept;
    for (size_t i = 0; events->launch && i < kept; i++)
        if (events->launch[i] != RS_NO_EVENT)
            events->launch[i] = moved_to[events->launch[i]];
    for (const struct rs_facet_layout *layout = rs_facet_layouts(); layout->row_size; layout++)
        compact_facet(facet_rows(rank, layout), layout, moved_to);
    free(moved_to);
}

static void absorb_facet(struct rs_vec *rows, const struct rs_vec *more,
                         const struct rs_facet_layout *layout, const uint32_t *string_ids,
                         uint32_t first_event, uint32_t first_track)
{
    if (more->count == 0 || (rows->capacity - rows->count < more->count &&
                             !rs_vec_grow(rows, more->count, layout->row_size)))
        return;
    memcpy((char *)rows->items + rows->count * layout->row_size, more->items,
           more->count * layout->row_size);
    for (size_t row = rows->count; row < rows->count + more->count; row++) {
        for (const struct rs_facet_field *field = layout->fields; field->role; field++) {
            uint32_t *value = field_at(rows, layout, row, field);

            if (field->role == RS_FIELD_STRING)
                *value = string_ids[*value];
            else if (field->role == RS_FIELD_EVENT && *value != RS_NO_EVENT)
                *value += first_event;
            else if (field->role == RS_FIELD_TRACK && *value != RS_NO_TRACK)
                *value += first_track;
        }
    }
    rows->count += more->count;
}

static void absorb_events(struct rs_events *events, const struct rs_events *more,
                          const uint32_t *string_ids, uint32_t first_track)
{
    uint32_t first = (uint32_t)events->count;

    if (events->capacity - events->count < more->count && !rs_events_grow(events, more->count))
        return;
    rs_events_copy(events, first, more, 0, more->count);
    events->count += more->count;
    for (size_t i = first; i < events->count; i++) {
        events->name[i] = string_ids[events->name[i]];
        events->track[i] += first_track;
        if (events->launch && events->launch[i] != RS_NO_EVENT)
            events->launch[i] += first;
        if (events->shapes) {
            events->shapes[i] = string_ids[events->shapes[i]];
            events->types[i] = string_ids[events->types[i]];
        }
        if (events->values)
            events->values[i] = string_ids[events->values[i]];
        if (events->site)
            events->site[i] = string_ids[events->site[i]];
    }
}

void rs_rank_absorb(struct rs_rank *rank, const struct rs_rank *part)
{
    uint32_t *string_ids = calloc(rs_strings_limit(&part->strings), sizeof *string_ids);
    uint32_t first_event = (uint32_t)rank->events.count, first_track = (uint32_t)rank->tracks.count;

    if (!string_ids) {
        rank->failed = true;
        return;
    }
    for (uint32_t id = 1; id < rs_strings_limit(&part->strings); id++)
        string_ids[id] = rs_rank_intern(rank, rs_strings_get(&part->strings, id));
    absorb_events(&rank->events, &part->events, string_ids, first_track);
    for (const struct rs_facet_layout *layout = rs_facet_layouts(); layout->row_size; layout++)
        absorb_facet(facet_rows(rank, layout), facet_rows(part, layout), layout, string_ids,
                     first_event, first_track);

    rank->world_size = (int32_t)rs_max(rank->world_size, part->world_size);
    rank->stage = rank->stage != RS_NONE ? rank->stage : part->stage;
    rank->replica = rank->replica != RS_NONE ? rank->replica : part->replica;
    rank->pid = rank->pid != RS_UNKNOWN ? rank->pid : part->pid;
    rank->host = rank->host ? rank->host : string_ids[part->host];
    rank->backend = rank->backend ? rank->backend : string_ids[part->backend];
    rank->facets |= part->facets;
    rank->richness += part->richness;
    rank->computes_between_calls |= part->computes_between_calls;
    rank->shows_files |= part->shows_files;
    rank->queues_programs |= part->queues_programs;
    rank->has_unlogged_time |= part->has_unlogged_time;
    rank->states_steps |= part->states_steps;
    rank->timer_slack_ns = rs_max(rank->timer_slack_ns, part->timer_slack_ns);
    rank->rounding_ns = rs_max(rank->rounding_ns, part->rounding_ns);
    rank->steps_by_device_time |= part->steps_by_device_time;
    rank->is_cut |= part->is_cut;
    rank->is_excerpt |= part->is_excerpt;
    rank->untraced_ns = rs_max(rank->untraced_ns, part->untraced_ns);
    free(string_ids);
}
