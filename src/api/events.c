/* api/events.c: every event as a frame, with a batch for each rank. Columns are filled as ranks are
 * read; ids and times become the job's at the end. */
#include "api/frame.h"

#include "base/sort.h"
#include "job/job.h"

enum column {
    ID,
    RANK,
    DEVICE,
    TRACK,
    TRACK_ID,
    DOMAIN,
    IS_COMM,
    NAME,
    START,
    DURATION,
    STEP,
    PARENT,
    LAUNCH,
    BYTES,
    SHAPES,
    TYPES,
    VALUES,
    BLOCKS,
    OP,
    GROUP,
    PEER,
    COLUMNS
};

static const struct rs_field fields[COLUMNS] = {
    {"id", RS_ARROW_UINT32},        {"rank", RS_ARROW_INT32},     {"device", RS_ARROW_INT32},
    {"track", RS_ARROW_WORD},       {"track_id", RS_ARROW_INT64}, {"domain", RS_ARROW_WORD},
    {"is_comm", RS_ARROW_BOOL},     {"name", RS_ARROW_WORD},      {"start_ns", RS_ARROW_INT64},
    {"dur_ns", RS_ARROW_INT64},     {"step", RS_ARROW_INT32},     {"parent_id", RS_ARROW_UINT32},
    {"launch_id", RS_ARROW_UINT32}, {"bytes", RS_ARROW_INT64},    {"shapes", RS_ARROW_WORD},
    {"types", RS_ARROW_WORD},       {"values", RS_ARROW_WORD},    {"blocks", RS_ARROW_INT64},
    {"op", RS_ARROW_WORD},          {"group", RS_ARROW_WORD},     {"peer", RS_ARROW_INT32},
};

struct batch {
    const struct rs_rank *rank;
    struct rs_table *blocks;
    struct rs_array *arrays[COLUMNS];
    struct rs_arena arena;
};

static void add_array(struct batch *batch, enum column column, const char *const *words,
                      size_t word_count)
{
    batch->arrays[column] =
        rs_array_add(batch->blocks, (int64_t)batch->rank->number * COLUMNS + column,
                     fields[column].type, batch->rank->events.count, words, word_count);
    batch->arena.failed |= !batch->arrays[column];
}

static inline void set_32(struct rs_array *array, size_t row, uint32_t value)
{
    ((uint32_t *)rs_array_values(array))[row] = value;
    rs_array_know(array, row);
}

static inline void set_64(struct rs_array *array, size_t row, int64_t value)
{
    ((int64_t *)rs_array_values(array))[row] = value;
    rs_array_know(array, row);
}

/* Adds an array whose words are the strings among `ids`. Gives each string's position there, plus
 * one; NULL if memory has run out. */
static const uint32_t *add_words(struct batch *batch, enum column column, const uint32_t *ids,
                                 size_t count)
{
    size_t limit = rs_strings_limit(&batch->rank->strings);
    uint32_t *positions = RS_NEW(&batch->arena, uint32_t, limit), word_count = 0;
    const char **words = RS_NEW(&batch->arena, const char *, limit);

    if (!ids || batch->arena.failed)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        if (ids[i] && !positions[ids[i]]) {
            words[word_count++] = rs_rank_text(batch->rank, ids[i]);
            positions[ids[i]] = word_count;
        }
    }
    add_array(batch, column, words, word_count);
    return batch->arena.failed ? NULL : positions;
}

static void add_strings(struct batch *batch, enum column column, const uint32_t *ids)
{
    const uint32_t *positions = add_words(batch, column, ids, batch->rank->events.count);

    for (size_t i = 0; positions && i < batch->rank->events.count; i++)
        if (ids[i])
            set_32(batch->arrays[column], i, positions[ids[i]] - 1);
}

static void add_tracks(struct batch *batch)
{
    const struct rs_rank *rank = batch->rank;
    uint32_t *names = RS_NEW(&batch->arena, uint32_t, rank->tracks.count);

    for (size_t i = 0; names && i < rank->tracks.count; i++)
        names[i] = rank->tracks.items[i].name;

    const uint32_t *positions = add_words(batch, TRACK, names, rank->tracks.count);
    for (size_t i = 0; positions && i < rank->events.count; i++) {
        const struct rs_track *track = &rank->tracks.items[rank->events.track[i]];

        if (track->name)
            set_32(batch->arrays[TRACK], i, positions[track->name] - 1);
        if (track->id != RS_UNKNOWN)
            set_64(batch->arrays[TRACK_ID], i, track->id);
        if (track->device != RS_NONE)
            set_32(batch->arrays[DEVICE], i, (uint32_t)track->device);
    }
}

static void add_numbers(struct batch *batch)
{
    const struct rs_events *events = &batch->rank->events;
    struct rs_array **arrays = batch->arrays;
    enum rs_domain domains[RS_KIND_DROPPED];

    for (enum rs_kind kind = 0; kind < RS_KIND_DROPPED; kind++)
        domains[kind] = rs_kind_domain(kind);
    for (uint32_t i = 0; i < events->count; i++) {
        ((uint32_t *)rs_array_values(arrays[RANK]))[i] = (uint32_t)batch->rank->number;
        if (rs_kind_is_comm(events->kind[i]))
            rs_set_bit(rs_array_values(arrays[IS_COMM]), i);
        if (domains[events->kind[i]] != RS_DOMAIN_NONE)
            set_32(arrays[DOMAIN], i, domains[events->kind[i]]);
        if (events->step[i] != RS_NO_STEP)
            set_32(arrays[STEP], i, (uint32_t)events->step[i]);
        if (events->launch[i] != RS_NO_EVENT)
            set_32(arrays[LAUNCH], i, events->launch[i]);
        if (events->bytes[i] != RS_UNKNOWN)
            set_64(arrays[BYTES], i, events->bytes[i]);
        if (events->blocks[i])
            set_64(arrays[BLOCKS], i, events->blocks[i]);
    }
    memcpy(rs_array_values(arrays[START]), events->start_ns, events->count * sizeof(int64_t));
    memcpy(rs_array_values(arrays[DURATION]), events->dur_ns, events->count * sizeof(int64_t));
    /* Without nulls, nobody looks at the bits that mark them. */
    arrays[ID]->known_count = arrays[RANK]->known_count = arrays[IS_COMM]->known_count =
        arrays[START]->known_count = arrays[DURATION]->known_count = events->count;
}

/* An event's parent is the innermost one of its thread that holds it. Work on a device has none. */
static void add_parents(struct batch *batch)
{
    const struct rs_rank *rank = batch->rank;
    const struct rs_events *events = &rank->events;
    uint32_t *innermost = RS_NEW(&batch->arena, uint32_t, rank->tracks.count); /* plus one */
    const uint32_t *parents = rs_array_values(batch->arrays[PARENT]);
    const uint8_t *has_parent =
        (const uint8_t *)batch->arrays[PARENT] + batch->arrays[PARENT]->known_at;
    rs_keys order = {0};

    if (innermost && RS_RESERVE(&order, events->count))
        for (uint32_t i = 0; i < events->count; i++)
            if (rs_rank_device_of(rank, i) == RS_NONE)
                order.items[order.count++] =
                    (struct rs_key){events->start_ns[i], -events->dur_ns[i], i};
    rs_keys_sort(&order);
    for (size_t i = 0; innermost && i < order.count; i++) {
        uint32_t event = order.items[i].item, outer = innermost[events->track[event]];

        while (outer && (rs_events_end_ns(events, outer - 1) < rs_events_end_ns(events, event) ||
                         rs_events_end_ns(events, outer - 1) <= events->start_ns[event]))
            outer = has_parent[(outer - 1) / 8] >> (outer - 1) % 8 & 1 ? parents[outer - 1] + 1 : 0;
        if (outer)
            set_32(batch->arrays[PARENT], event, outer - 1);
        innermost[events->track[event]] = event + 1;
    }
    batch->arena.failed |= order.failed;
    RS_VEC_FREE(&order);
}

/* Of an event with several operations, as a batch of sends, the first is given. */
static void add_comms(struct batch *batch)
{
    const struct rs_rank *rank = batch->rank;
    uint32_t *groups = RS_NEW(&batch->arena, uint32_t, rank->comms.count);
    const uint8_t *is_told = (const uint8_t *)batch->arrays[OP] + batch->arrays[OP]->known_at;

    for (size_t i = 0; groups && i < rank->comms.count; i++)
        groups[i] = rank->comms.items[i].group;

    const uint32_t *positions = add_words(batch, GROUP, groups, rank->comms.count);
    for (size_t i = 0; positions && i < rank->comms.count; i++) {
        const struct rs_comm *comm = &rank->comms.items[i];

        if (comm->event == RS_NO_EVENT || is_told[comm->event / 8] >> comm->event % 8 & 1 ||
            !rs_op_name(comm->op))
            continue;
        set_32(batch->arrays[OP], comm->event, comm->op - 1);
        if (comm->group)
            set_32(batch->arrays[GROUP], comm->event, positions[comm->group] - 1);
        if (comm->peer != RS_NONE)
            set_32(batch->arrays[PEER], comm->event, (uint32_t)comm->peer);
    }
}

static enum rs_status events_prepare(const struct rs_settings *settings, struct rs_error *error,
                                     unsigned *needs)
{
    (void)error;
    *needs |= rs_settings_has(settings, "python") ? RS_NEED_PYTHON : 0;
    return RS_OK;
}

static enum rs_status events_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                 struct rs_error *error)
{
    struct batch batch = {rank, mapping->partials[0]};
    const char *domains[RS_DOMAIN_NONE], *ops[RS_OP_OTHER + 1];

    if (rank->events.count == 0)
        return RS_OK;
    for (enum rs_domain domain = 0; domain < RS_DOMAIN_NONE; domain++)
        domains[domain] = rs_domain_name(domain);
    for (enum rs_op op = 0; op <= RS_OP_OTHER; op++)
        ops[op] = rs_op_name(op);
    for (enum column column = 0; column < COLUMNS; column++)
        if (fields[column].type != RS_ARROW_WORD)
            add_array(&batch, column, NULL, 0);
    add_array(&batch, DOMAIN, domains, RS_COUNT(domains));
    add_array(&batch, OP, ops + 1, RS_COUNT(ops) - 1);
    if (!batch.arena.failed) {
        add_numbers(&batch);
        add_tracks(&batch);
        add_parents(&batch);
        add_comms(&batch);
        add_strings(&batch, NAME, rank->events.name);
        add_strings(&batch, SHAPES, rank->events.shapes);
        add_strings(&batch, TYPES, rank->events.types);
        add_strings(&batch, VALUES, rank->events.values);
    }

    bool failed = batch.arena.failed;
    rs_arena_free(&batch.arena);
    return failed ? rs_fail_memory(error) : RS_OK;
}

static void place_batch(const struct rs_table_block *blocks, uint32_t first_id,
                        struct rs_clock clock)
{
    size_t length = ((const struct rs_array *)blocks->data)->length;
    uint32_t *ids = rs_array_values(blocks[ID].data),
             *parents = rs_array_values(blocks[PARENT].data),
             *launches = rs_array_values(blocks[LAUNCH].data);
    int64_t *starts_ns = rs_array_values(blocks[START].data);

    for (uint32_t i = 0; i < length; i++) {
        ids[i] = first_id + i;
        parents[i] += first_id;
        launches[i] += first_id;
    }
    for (size_t i = 0; (clock.offset_ns != 0 || clock.drift != 0) && i < length; i++)
        starts_ns[i] = rs_clock_to_job(clock, starts_ns[i]);
}

static enum rs_status events_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    const struct rs_table *clocks =
        finishing->used[0] ? rs_result_find(finishing->used[0], "clocks") : NULL;
    struct rs_table *table = rs_result_adopt(finishing->result, &finishing->partials[0]);
    size_t count = 0;

    if (!table)
        return rs_fail_memory(error);
    rs_table_sort_blocks(table);
    for (size_t i = 0; i < table->blocks.count; i += COLUMNS) {
        const struct rs_table_block *blocks = &table->blocks.items[i];

        place_batch(blocks, (uint32_t)count, rs_clock_find(clocks, blocks->key / COLUMNS));
        count += ((const struct rs_array *)blocks->data)->length;
    }
    if (count >= RS_NO_EVENT)
        return rs_fail(error, RS_BAD_INPUT,
                       "too many events for one table; choose some ranks or steps");
    return RS_OK;
}

struct rankscope_frame *rs_frame_of_events(struct rs_table **blocks)
{
    return rs_frame_create(fields, COLUMNS, blocks);
}

#define EVENTS(clocks)                                                                             \
    {                                                                                              \
        .name = "events", .uses = {(clocks)}, .partials = {&rs_blocks_schema},                     \
        .needs =                                                                                   \
            RS_FACET_EVENTS | RS_NEED_HOST_NAMES | RS_NEED_STEPS | RS_NEED_BYTES | RS_FACET_COSTS, \
        .prepare = events_prepare, .map = events_map, .finish = events_finish                      \
    }

const struct rs_analysis rs_analysis_events = EVENTS(&rs_analysis_job),
                         rs_analysis_unaligned_events = EVENTS(NULL);
