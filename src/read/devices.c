/* read/devices.c: gives each event of a process an owner, then copies each owner's share. */
#include "read/devices.h"

#include "base/sort.h"
#include "base/tuples.h"

/* In place of a part's position. */
#define UNOWNED UINT32_MAX
#define SHARED (UINT32_MAX - 1)

struct split {
    const struct rs_rank *whole;
    rs_keys devices;                             /* (number, 0), sorted */
    uint32_t *owners;                            /* by event: a position in `devices` */
    uint32_t *moved_to;                          /* by event: its index in its owner's part */
    struct rs_rank **parts;                      /* by position */
    struct rs_tuples *texts, *tracks, *launches; /* by position: an id there, by the whole's */
    struct rs_arena arena;
};

/* The first part stands for the host, and for devices that have no track. */
static uint32_t owner_of(const struct split *split, int32_t device)
{
    const struct rs_key *key = rs_keys_last_up_to(&split->devices, device, 0);

    return key ? (uint32_t)(key - split->devices.items) : 0;
}

static void find_devices(struct split *split, const struct rs_rank *part)
{
    size_t kept = 0;

    for (size_t i = 0; i < part->tracks.count; i++)
        if (part->tracks.items[i].device != RS_NONE)
            RS_PUSH(&split->devices, (struct rs_key){part->tracks.items[i].device});
    rs_keys_sort(&split->devices);
    for (size_t i = 0; i < split->devices.count; i++)
        if (kept == 0 || split->devices.items[i].major != split->devices.items[kept - 1].major)
            split->devices.items[kept++] = split->devices.items[i];
    split->devices.count = kept;
}

static void find_owners(struct split *split, uint32_t *track_owners)
{
    const struct rs_rank *whole = split->whole;
    const struct rs_events *events = &whole->events;

    for (size_t i = 0; i < whole->tracks.count; i++) {
        int32_t device = whole->tracks.items[i].device;

        track_owners[i] = device == RS_NONE ? UNOWNED : owner_of(split, device);
    }
    memset(split->owners, 0xFF, events->count * sizeof *split->owners);
    for (size_t i = 0; events->launch && i < events->count; i++) {
        uint32_t launch = events->launch[i], owner = track_owners[events->track[i]];

        if (launch == RS_NO_EVENT || owner >= SHARED || rs_rank_device_of(whole, launch) != RS_NONE)
            continue;

        uint32_t *thread = &track_owners[events->track[launch]];
        *thread = *thread == UNOWNED || *thread == owner ? owner : SHARED;
        if (owner < split->owners[launch])
            split->owners[launch] = owner;
    }
    for (size_t i = 0; i < events->count; i++) {
        uint32_t owner = track_owners[events->track[i]];

        if (split->owners[i] == UNOWNED)
            split->owners[i] = owner < SHARED ? owner : 0;
    }
}

/* ---- Copying ---- */

static uint32_t move_text(struct split *split, uint32_t owner, uint32_t id)
{
    int64_t *moved = rs_tuples_at(&split->texts[owner], RS_TUPLE(id));

    if (*moved == 0)
        *moved = rs_rank_intern(split->parts[owner], rs_strings_get(&split->whole->strings, id));
    return (uint32_t)*moved;
}

static uint32_t move_track(struct split *split, uint32_t owner, uint32_t index)
{
    struct rs_rank *part = split->parts[owner];
    int64_t *moved = rs_tuples_at(&split->tracks[owner], RS_TUPLE(index));

    if (*moved == 0) {
        struct rs_track track = split->whole->tracks.items[index];

        track.name = move_text(split, owner, track.name);
        *moved = RS_PUSH(&part->tracks, track) ? (int64_t)part->tracks.count : 1;
    }
    return (uint32_t)*moved - 1;
}

/* The last owner that each name went to, and its id there: most events need no lookup. */
struct recent_name {
    uint32_t owner_plus_one, id;
};

/* Returns the first one's new index. Launches still point into the whole. */
static uint32_t move_events(struct split *split, uint32_t owner, size_t first, size_t count,
                            struct recent_name *names)
{
    struct rs_events *events = &split->parts[owner]->events;
    size_t start = events->count;
    uint32_t old_track = UINT32_MAX, track = 0;

    if (events->capacity - events->count < count && !rs_events_grow(events, count))
        return RS_NO_EVENT;
    rs_events_copy(events, start, &split->whole->events, first, count);
    events->count += count;
    for (size_t i = start; i < events->count; i++) {
        struct recent_name *name = &names[events->name[i]];

        if (name->owner_plus_one != owner + 1)
            *name = (struct recent_name){owner + 1, move_text(split, owner, events->name[i])};
        events->name[i] = name->id;
        if (events->track[i] != old_track) {
            old_track = events->track[i];
            track = move_track(split, owner, old_track);
        }
        events->track[i] = track;
        if (events->shapes && (events->shapes[i] || events->types[i])) {
            events->shapes[i] = move_text(split, owner, events->shapes[i]);
            events->types[i] = move_text(split, owner, events->types[i]);
        }
    }
    return (uint32_t)start;
}

static void move_all_events(struct split *split, struct recent_name *names)
{
    size_t count = split->whole->events.count;

    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && split->owners[end] == split->owners[first])
            end++;

        uint32_t moved = move_events(split, split->owners[first], first, end - first, names);
        for (size_t i = first; i < end; i++)
            split->moved_to[i] = moved == RS_NO_EVENT ? moved : moved + (uint32_t)(i - first);
    }
}

static void move_launches(struct split *split, uint32_t owner, struct recent_name *names)
{
    struct rs_events *events = &split->parts[owner]->events;
    uint32_t previous = RS_NO_EVENT, moved = RS_NO_EVENT;

    for (size_t i = 0, count = events->count; events->launch && i < count; i++) {
        uint32_t launch = events->launch[i];

        if (launch == RS_NO_EVENT)
            continue;
        if (split->owners[launch] == owner) {
            moved = split->moved_to[launch];
        } else if (launch != previous) {
            int64_t *copy = rs_tuples_at(&split->launches[owner], RS_TUPLE(launch));

            if (*copy == 0)
                *copy = (int64_t)move_events(split, owner, launch, 1, names) + 1;
            moved = (uint32_t)(*copy - 1);
        }
        previous = launch;
        events->launch[i] = moved;
    }
}

/* Appends a row of the whole's to the same facet of a part, unless it names another's event. */
static void move_row(struct split *split, uint32_t owner, const struct rs_facet_layout *layout,
                     const char *row)
{
    struct rs_vec *rows = (struct rs_vec *)((char *)split->parts[owner] + layout->vec_offset);

    if (rows->count == rows->capacity && !rs_vec_grow(rows, 1, layout->row_size))
        return;

    char *copy = (char *)rows->items + rows->count * layout->row_size;
    memcpy(copy, row, layout->row_size);
    for (const struct rs_facet_field *field = layout->fields; field->role; field++) {
        uint32_t *value = (uint32_t *)(copy + field->offset);

        if (field->role == RS_FIELD_STRING && *value)
            *value = move_text(split, owner, *value);
        if (field->role != RS_FIELD_EVENT || *value == RS_NO_EVENT)
            continue;
        if (split->owners[*value] != owner)
            return;
        *value = split->moved_to[*value];
    }
    rows->count++;
}

#define IS_FACET(layout, field) ((layout)->vec_offset == offsetof(struct rs_rank, field))

static uint32_t owner_of_row(const struct split *split, const struct rs_facet_layout *layout,
                             const void *row)
{
    if (IS_FACET(layout, captures) || IS_FACET(layout, steps))
        return SHARED;
    /* Tracks go with their events, and groups with their calls. */
    if (IS_FACET(layout, tracks) || IS_FACET(layout, groups))
        return UNOWNED;
    if (IS_FACET(layout, devices))
        return owner_of(split, ((const struct rs_device *)row)->number);
    if (IS_FACET(layout, samples))
        return owner_of(split, ((const struct rs_sample *)row)->device);
    if (IS_FACET(layout, memory_uses))
        return owner_of(split, ((const struct rs_memory_use *)row)->device);
    if (IS_FACET(layout, allocations) || IS_FACET(layout, refusals))
        return owner_of(split, ((const struct rs_allocation *)row)->device);
    if (IS_FACET(layout, ratings))
        return owner_of(split, ((const struct rs_rating *)row)->device);
    for (const struct rs_facet_field *field = layout->fields; field->role; field++) {
        const uint32_t *event = (const uint32_t *)((const char *)row + field->offset);

        if (field->role == RS_FIELD_EVENT && *event != RS_NO_EVENT)
            return split->owners[*event];
    }
    return 0;
}

static void move_facet(struct split *split, const struct rs_facet_layout *layout)
{
    const struct rs_vec *rows =
        (const struct rs_vec *)((const char *)split->whole + layout->vec_offset);

    for (size_t i = 0; i < rows->count; i++) {
        const char *row = (const char *)rows->items + i * layout->row_size;
        uint32_t owner = owner_of_row(split, layout, row);

        if (owner < SHARED)
            move_row(split, owner, layout, row);
        for (uint32_t each = 0; owner == SHARED && each < split->devices.count; each++)
            move_row(split, each, layout, row);
    }
}

/* A part's comms have moved their groups' names already. */
static void move_groups(struct split *split, uint32_t owner)
{
    for (size_t i = 0; i < split->whole->groups.count; i++) {
        struct rs_group group = split->whole->groups.items[i];

        if (!rs_tuples_get(&split->texts[owner], RS_TUPLE(group.name)))
            continue;
        group.name = move_text(split, owner, group.name);
        group.description = move_text(split, owner, group.description);
        group.members = move_text(split, owner, group.members);
        RS_PUSH(&split->parts[owner]->groups, group);
    }
}

/* Richness must not depend on what is stored, so the host's events all count with the first part.
 */
static void describe_parts(struct split *split)
{
    const struct rs_rank *whole = split->whole;

    for (uint32_t owner = 0; owner < split->devices.count; owner++) {
        struct rs_rank *part = split->parts[owner];

        part->host = move_text(split, owner, whole->host);
        part->backend = move_text(split, owner, whole->backend);
        part->device_position = (int32_t)owner;
        part->device_count = (int32_t)split->devices.count;
        if (owner == 0)
            continue;
        part->richness = whole->events.count == 0 ? whole->richness / part->device_count : 0;
        for (size_t i = 0; i < part->events.count; i++)
            part->richness += rs_rank_device_of(part, i) != RS_NONE;
        split->parts[0]->richness -= part->richness;
    }
}

/* False if memory has run out. */
static bool fill_parts(struct split *split)
{
    const struct rs_rank *whole = split->whole;
    size_t count = split->devices.count;
    uint32_t *track_owners = RS_NEW(&split->arena, uint32_t, whole->tracks.count);
    struct recent_name *names =
        RS_NEW(&split->arena, struct recent_name, rs_strings_limit(&whole->strings));
    struct rs_tuples *maps = RS_NEW(&split->arena, struct rs_tuples, 3 * count);
    bool is_whole = true;

    split->owners = RS_NEW(&split->arena, uint32_t, whole->events.count);
    split->moved_to = RS_NEW(&split->arena, uint32_t, whole->events.count);
    if (split->arena.failed)
        return false;
    split->texts = maps;
    split->tracks = maps + count;
    split->launches = maps + 2 * count;
    find_owners(split, track_owners);
    for (uint32_t i = 0; i < whole->tracks.count; i++)
        if (whole->tracks.items[i].device != RS_NONE)
            move_track(split, track_owners[i], i);
    move_all_events(split, names);
    for (const struct rs_facet_layout *layout = rs_facet_layouts(); layout->row_size; layout++)
        move_facet(split, layout);
    for (uint32_t owner = 0; owner < count; owner++) {
        move_launches(split, owner, names);
        move_groups(split, owner);
        is_whole &= !rs_rank_failed(split->parts[owner]);
    }
    if (is_whole)
        describe_parts(split);
    for (size_t i = 0; i < 3 * count; i++)
        is_whole &= rs_tuples_free(&maps[i]);
    return is_whole;
}

/* Gives `part` what `whole` says of itself, but none of its rows, events or strings. */
static void start_like(struct rs_rank *part, const struct rs_rank *whole)
{
    *part = *whole;
    part->strings = (struct rs_strings){0};
    part->events = (struct rs_events){.needs = whole->events.needs};
    for (const struct rs_facet_layout *layout = rs_facet_layouts(); layout->row_size; layout++)
        *(struct rs_vec *)((char *)part + layout->vec_offset) = (struct rs_vec){0};
}

void rs_sink_split_devices(struct rs_sink *sink, struct rs_rank *part)
{
    struct split split = {0};

    if (rs_rank_failed(part))
        return;
    find_devices(&split, part);
    if (split.devices.count > 1) {
        struct rs_rank *whole = rs_rank_create(sink->needs);
        bool has_parts =
            (split.parts = RS_NEW(&split.arena, struct rs_rank *, split.devices.count)) && whole;

        for (size_t i = 0; has_parts && i < split.devices.count; i++)
            has_parts = (split.parts[i] = i == 0 ? part : rs_sink_open(sink)) != NULL;
        if (has_parts) {
            *whole = *part;
            split.whole = whole;
            for (size_t i = 0; i < split.devices.count; i++)
                start_like(split.parts[i], whole);
        }
        if (!has_parts || !fill_parts(&split))
            part->failed = true;
        for (size_t i = 0; has_parts && i < split.devices.count; i++)
            split.parts[i]->failed |= part->failed;
        rs_rank_destroy(whole);
    }
    part->failed |= split.devices.failed;
    RS_VEC_FREE(&split.devices);
    rs_arena_free(&split.arena);
}

bool rs_devices_communicate(const struct rs_rank *part)
{
    int32_t first = RS_NONE;

    for (size_t i = 0; i < part->events.count; i++) {
        if (part->events.kind[i] != RS_KIND_COMM_KERNEL)
            continue;
        if (first != RS_NONE && rs_rank_device_of(part, i) != first)
            return true;
        first = rs_rank_device_of(part, i);
    }
    return false;
}
