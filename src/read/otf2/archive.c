/* read/otf2/archive.c: takes the definitions from the decoder, and finds ranks, hosts and devices.
 */
#include "read/otf2/archive.h"

#include "base/sort.h"

enum {
    /* A record fits into a chunk, where a member of a group takes at least a byte. */
    DEFINITION_SIZE_MAX = sizeof(uint64_t) * OTF2_CHUNK_SIZE_MAX,
    TREE_DEPTH_MAX = 64
};

static int compare_definitions(const void *left, const void *right)
{
    const struct rs_otf2_definition *a = left, *b = right;

    return a->defines != b->defines ? rs_compare(a->defines, b->defines)
                                    : (a->id > b->id) - (a->id < b->id);
}

const struct rs_otf2_definition *rs_otf2_find(const struct rs_otf2_archive *archive,
                                              enum rs_otf2_defines defines, uint64_t id)
{
    return bsearch(&(struct rs_otf2_definition){defines, .id = id}, archive->definitions,
                   archive->definition_count, sizeof *archive->definitions, compare_definitions);
}

const char *rs_otf2_text(const struct rs_otf2_archive *archive, uint32_t id)
{
    const struct rs_otf2_definition *string = rs_otf2_find(archive, RS_OTF2_STRING, id);

    return string ? string->text : "";
}

static enum rs_status receive(struct rs_otf2_archive *archive, struct rs_child *child,
                              struct rs_arena *arena, struct rs_error *error)
{
    RS_VEC(struct rs_otf2_definition) list = {0};
    struct rs_otf2_definition definition;
    enum rs_status status = rs_fail(error, RS_BAD_INPUT, "libotf2 crashed on the definitions");

    while (rs_child_take(child, &definition, sizeof definition) &&
           definition.size <= DEFINITION_SIZE_MAX) {
        if (definition.defines == RS_OTF2_DEFINITIONS_END) {
            status = rs_otf2_take_outcome(child, error);
            break;
        }

        /* The last word ends a text. */
        uint64_t *words = RS_NEW(arena, uint64_t, definition.size / sizeof *words + 1);
        definition.members = words;
        if (!words || !rs_child_take(child, words, definition.size) || !RS_PUSH(&list, definition))
            break;
    }
    RS_VEC_SORT(&list, compare_definitions);
    archive->definitions = RS_NEW(arena, struct rs_otf2_definition, list.count + 1);
    if (list.failed || arena->failed)
        status = rs_fail_memory(error);
    for (size_t i = 0; status == RS_OK && i < list.count; i++)
        if (i == 0 || compare_definitions(&list.items[i - 1], &list.items[i]) != 0)
            archive->definitions[archive->definition_count++] = list.items[i];
    RS_VEC_FREE(&list);
    return status;
}

static enum rs_status set_clock(struct rs_otf2_archive *archive, struct rs_error *error)
{
    const struct rs_otf2_definition *clock = rs_otf2_find(archive, RS_OTF2_CLOCK, 0);

    if (!clock || clock->clock.ticks_per_second == 0)
        return rs_fail(error, RS_BAD_INPUT, "its definitions do not say how fast its clock ticks");
    archive->first_ticks = clock->clock.first_ticks;
    archive->ns_per_tick = 1e9 / (double)clock->clock.ticks_per_second;

    /* Without a date, the timer's own reading still keeps two runs of one machine apart. */
    double timer_ns = (double)archive->first_ticks * archive->ns_per_tick;
    if (clock->clock.wall_ns <= RS_TIME_MAX_NS)
        archive->first_ns = (int64_t)clock->clock.wall_ns;
    else if (timer_ns <= (double)RS_TIME_MAX_NS / 2)
        archive->first_ns = (int64_t)timer_ns;
    return RS_OK;
}

/* EZTrace states no creator, but always defines this region. */
static enum rs_otf2_writer writer_of(const struct rs_otf2_archive *archive)
{
    if (archive->anchor->probe.is_derived)
        return RS_OTF2_BY_RANKSCOPE;
    for (size_t i = 0; i < archive->definition_count; i++)
        if (archive->definitions[i].defines == RS_OTF2_STRING &&
            strcmp(archive->definitions[i].text, "EZTrace finalize") == 0)
            return RS_OTF2_BY_EZTRACE;
    return RS_OTF2_BY_SCORE_P;
}

/* Once for all ranks, since a group may have as many members as there are ranks. */
static void describe_groups(struct rs_otf2_archive *archive, struct rs_arena *arena)
{
    for (size_t i = 0; i < archive->definition_count; i++) {
        struct rs_otf2_definition *group = &archive->definitions[i];
        rs_ranges ranks = {0};
        size_t count = 0;

        if (group->defines != RS_OTF2_MPI_GROUP)
            continue;
        for (; count < rs_otf2_member_count(group) && group->members[count] <= RS_RANK_MAX; count++)
            rs_ranges_append(&ranks, (int64_t)group->members[count]);
        if (count < rs_otf2_member_count(group))
            group->size = 0;
        group->group.ranks = group->size ? rs_ranges_describe(&ranks, SIZE_MAX, arena) : "";
        arena->failed |= ranks.failed;
        RS_VEC_FREE(&ranks);
    }
}

/* ---- Processes ---- */

static const char *host_of(const struct rs_otf2_archive *archive,
                           const struct rs_otf2_definition *group)
{
    const struct rs_otf2_definition *node =
        group ? rs_otf2_find(archive, RS_OTF2_NODE, group->location_group.node) : NULL;

    for (int depth = 0; node && depth < TREE_DEPTH_MAX; depth++) {
        if (strcmp(rs_otf2_text(archive, node->node.class_name), "node") == 0)
            return rs_otf2_text(archive, node->name);
        node = rs_otf2_find(archive, RS_OTF2_NODE, node->node.parent);
    }
    return "";
}

/* The id of its own group or, for a device's group, of the one that created that. */
static uint32_t process_id_of(const struct rs_otf2_archive *archive,
                              const struct rs_otf2_definition *location)
{
    const struct rs_otf2_definition *group =
        rs_otf2_find(archive, RS_OTF2_LOCATION_GROUP, location->location.group);

    return group && group->location_group.is_device &&
                   group->location_group.creator != OTF2_UNDEFINED_LOCATION_GROUP
               ? group->location_group.creator
               : location->location.group;
}

/* Score-P names a stream like `CUDA[1:7]`, and our timeline like `device 1: stream 7`. */
static int32_t device_of(const struct rs_otf2_archive *archive,
                         const struct rs_otf2_definition *location)
{
    struct rs_bytes name = rs_bytes_of(rs_otf2_text(archive, location->name));
    struct rs_bytes rest = rs_bytes_after(name, rs_bytes_starts(name, "device ") ? " " : "[");
    int64_t number = rs_take_int(&rest);

    if (location->location.type != OTF2_LOCATION_TYPE_ACCELERATOR_STREAM)
        return RS_NONE;
    return number >= 0 && number <= RS_RANK_MAX ? (int32_t)number : 0;
}

/* `order` is (process id, 0, index of a location's definition), sorted. */
static void gather_processes(struct rs_otf2_archive *archive, const rs_keys *order,
                             struct rs_otf2_location *locations)
{
    for (size_t i = 0; i < order->count; i++) {
        const struct rs_otf2_definition *location = &archive->definitions[order->items[i].item];
        uint64_t id = (uint64_t)order->items[i].major;

        if (i == 0 || order->items[i].major != order->items[i - 1].major)
            archive->processes[archive->process_count++] = (struct rs_otf2_process){
                RS_NONE, host_of(archive, rs_otf2_find(archive, RS_OTF2_LOCATION_GROUP, id)),
                &locations[i], .read_with = archive->anchor};
        locations[i] = (struct rs_otf2_location){location, (uint32_t)archive->process_count - 1,
                                                 device_of(archive, location)};
        archive->processes[archive->process_count - 1].location_count++;
    }
}

/* Processes outside MPI come after its ranks, in the order of their ids. */
static void number_processes(struct rs_otf2_archive *archive, const rs_keys *order,
                             const struct rs_otf2_location *locations)
{
    const struct rs_otf2_definition *world = rs_otf2_find(archive, RS_OTF2_MPI_LOCATIONS, 0);
    int32_t next = (int32_t)rs_otf2_member_count(world);

    archive->world_size = next;
    for (int32_t rank = 0; rank < archive->world_size; rank++) {
        const struct rs_otf2_definition *location =
            rs_otf2_find(archive, RS_OTF2_LOCATION, world->members[rank]);
        const struct rs_key *key =
            location ? rs_keys_last_up_to(order, process_id_of(archive, location), 0) : NULL;

        if (key)
            archive->processes[locations[key - order->items].process].rank = rank;
    }
    for (size_t i = 0; i < archive->process_count; i++)
        if (archive->processes[i].rank == RS_NONE)
            archive->processes[i].rank = next++;
}

static enum rs_status find_processes(struct rs_otf2_archive *archive, struct rs_arena *arena,
                                     struct rs_error *error)
{
    rs_keys order = {0};

    for (uint32_t i = 0; i < archive->definition_count; i++)
        if (archive->definitions[i].defines == RS_OTF2_LOCATION)
            RS_PUSH(&order,
                    (struct rs_key){process_id_of(archive, &archive->definitions[i]), 0, i});
    rs_keys_sort(&order);

    struct rs_otf2_location *locations = RS_NEW(arena, struct rs_otf2_location, order.count + 1);
    archive->processes = RS_NEW(arena, struct rs_otf2_process, order.count + 1);
    arena->failed |= order.failed;
    if (!arena->failed) {
        gather_processes(archive, &order, locations);
        number_processes(archive, &order, locations);
    }
    RS_VEC_FREE(&order);
    if (arena->failed)
        return rs_fail_memory(error);
    return archive->process_count ? RS_OK : rs_fail(error, RS_BAD_INPUT, "it defines no process");
}

static enum rs_status load(struct rs_otf2_archive *archive, struct rs_arena *arena,
                           struct rs_error *error)
{
    const struct rs_file *file = &archive->anchor->file;
    struct rs_child *child = NULL;

    if (!rs_file_is_at_path(file))
        return rs_fail(error, RS_BAD_INPUT,
                       "libotf2 cannot read a pipe or another node's disk; copy the archive to a "
                       "shared folder");

    enum rs_status status =
        rs_child_start(rs_otf2_decode_definitions, rs_file_location(file), error, &child);
    if (status == RS_OK)
        status = receive(archive, child, arena, error);
    rs_child_end(child);
    if (status == RS_OK)
        status = set_clock(archive, error);
    if (status != RS_OK)
        return status;
    archive->writer = writer_of(archive);
    describe_groups(archive, arena);
    return find_processes(archive, arena, error);
}

struct rs_otf2_archive *rs_otf2_archive_load(const struct rs_input *anchor, struct rs_arena *arena)
{
    struct rs_otf2_archive *archive = RS_NEW(arena, struct rs_otf2_archive, 1);
    struct rs_error error;

    if (!archive)
        return NULL;
    archive->anchor = anchor;
    archive->status = load(archive, arena, &error);
    if (archive->status != RS_OK) {
        archive->process_count = 0;
        archive->failure = rs_arena_copy(arena, rs_bytes_of(error.message));
    }
    return archive;
}
