/* read/roles.c: looks each name up once, and adds a row for each event that has a role. */
#include "read/roles.h"

#include "base/sort.h"

#include <strings.h>

enum {
    /* Shorter ranges hold nothing up, and are nearly all of a trace. */
    STALL_MIN_NS = 10000
};

/* What one table says of a part's names. */
struct lookup {
    struct rs_rank *part;
    const rs_vocabulary *own;
    const struct rs_term *table;
    uint8_t *values_plus_two; /* by string id; 0 until it is looked up */
};

static struct lookup lookup_begin(struct rs_rank *part, const rs_vocabulary *own,
                                  const struct rs_term *table)
{
    struct lookup lookup = {part, own, table, calloc(rs_strings_limit(&part->strings), 1)};

    part->failed |= !lookup.values_plus_two;
    return lookup;
}

static int value_of(const struct lookup *lookup, uint32_t event)
{
    uint32_t name = lookup->part->events.name[event];
    uint8_t *known = &lookup->values_plus_two[name];

    if (!*known)
        *known = (uint8_t)(2 + rs_vocabulary_find(lookup->own, lookup->table,
                                                  rs_strings_get(&lookup->part->strings, name)));
    return *known - 2;
}

void rs_roles_find_steps(struct rs_rank *part, const rs_vocabulary *own)
{
    const struct rs_events *events = &part->events;
    rs_keys ranges = {0};

    if (part->steps.count > 0 || own->count == 0)
        return;

    struct lookup steps = lookup_begin(part, own, rs_terms_steps);
    for (uint32_t i = 0; !part->failed && i < events->count; i++)
        if (events->kind[i] == RS_KIND_ANNOTATION && value_of(&steps, i) >= 0)
            RS_PUSH(&ranges, (struct rs_key){events->start_ns[i], -rs_events_end_ns(events, i)});
    rs_keys_sort(&ranges);
    for (size_t i = 0; i < ranges.count; i++)
        if (part->steps.count == 0 ||
            -ranges.items[i].minor > part->steps.items[part->steps.count - 1].end_ns)
            RS_PUSH(&part->steps, (struct rs_step){(int32_t)part->steps.count,
                                                   ranges.items[i].major, -ranges.items[i].minor});
    part->failed |= ranges.failed;
    RS_VEC_FREE(&ranges);
    free(steps.values_plus_two);
}

void rs_roles_find_groups(struct rs_rank *part, const rs_vocabulary *own)
{
    for (size_t i = 0; i < part->groups.count; i++) {
        struct rs_group *group = &part->groups.items[i];
        int kind = rs_vocabulary_find(
            own, rs_terms_groups,
            rs_strings_get(&part->strings, group->description ? group->description : group->name));

        group->kind = kind < 0 ? RS_GROUP_OTHER : (enum rs_group_kind)kind;
    }
    /* PyTorch gives each group of NCCL and its kin a stream. Other libraries use a pool. */
    for (size_t i = 0; i < part->comms.count; i++) {
        struct rs_comm *comm = &part->comms.items[i];

        comm->owns_stream =
            !comm->group && comm->event != RS_NO_EVENT &&
            rs_bytes_contains(rs_strings_get(&part->strings, part->events.name[comm->event]),
                              "ccl");
    }
}

/* A frame is named like `train.py(42): step`. */
static void add_site(struct rs_rank *part, uint32_t event, struct rs_arena *arena)
{
    struct rs_bytes name = rs_strings_get(&part->strings, part->events.name[event]);
    struct rs_bytes rest = rs_bytes_after(name, ".py(");
    int file_size = (int)(name.size - rest.size) - 1;
    int64_t line = rs_take_int(&rest);

    if (line != RS_UNKNOWN)
        RS_PUSH(&part->sites,
                (struct rs_site){event, rs_rank_intern(part, rs_bytes_of(rs_arena_printf(
                                                                 arena, "%.*s:%lld", file_size,
                                                                 name.data, (long long)line)))});
}

void rs_roles_find_causes(struct rs_rank *part, const rs_vocabulary *own)
{
    const struct rs_events *events = &part->events;
    struct lookup calls = lookup_begin(part, own, rs_terms_calls);
    struct lookup stalls = lookup_begin(part, own, rs_terms_stalls);
    struct lookup libraries = lookup_begin(part, own, rs_terms_library_frames);
    struct rs_arena arena = {0};

    for (uint32_t i = 0; !part->failed && i < events->count; i++) {
        enum rs_kind kind = events->kind[i];
        bool is_call = kind == RS_KIND_API || kind == RS_KIND_COMM_API || kind == RS_KIND_COMM_OP;
        bool is_range = kind == RS_KIND_API || kind == RS_KIND_OP || kind == RS_KIND_ANNOTATION ||
                        kind == RS_KIND_PYTHON;

        if (is_call && value_of(&calls, i) >= 0)
            RS_PUSH(&part->waits, (struct rs_wait){i, (enum rs_awaits)value_of(&calls, i)});
        if (is_range && events->dur_ns[i] >= STALL_MIN_NS && value_of(&stalls, i) >= 0)
            RS_PUSH(&part->stalls, (struct rs_stall){i, (enum rs_stall_kind)value_of(&stalls, i)});
        if (kind == RS_KIND_PYTHON && events->dur_ns[i] >= RS_LONG_FRAME_NS &&
            value_of(&libraries, i) < 0)
            add_site(part, i, &arena);
    }
    for (size_t i = 0; i < part->file_accesses.count; i++)
        RS_PUSH(&part->stalls,
                (struct rs_stall){part->file_accesses.items[i].event, RS_STALL_FILE});
    part->failed |= arena.failed;
    rs_arena_free(&arena);
    free(calls.values_plus_two);
    free(stalls.values_plus_two);
    free(libraries.values_plus_two);
}

bool rs_call_is_mpi_io(const char *name)
{
    return name && strncasecmp(name, "MPI_File_", strlen("MPI_File_")) == 0;
}

void rs_roles_find_files(struct rs_rank *part)
{
    const struct rs_events *events = &part->events;
    bool *is_mpi_io = NULL;

    for (uint32_t id = 1; !part->failed && id < rs_strings_limit(&part->strings); id++) {
        if (!rs_call_is_mpi_io(rs_rank_text(part, id)))
            continue;
        is_mpi_io = is_mpi_io ? is_mpi_io : calloc(rs_strings_limit(&part->strings), sizeof(bool));
        part->failed |= !is_mpi_io;
        if (is_mpi_io)
            is_mpi_io[id] = true;
    }
    for (uint32_t i = 0; is_mpi_io && i < events->count; i++)
        if (events->kind[i] == RS_KIND_COMM_API && is_mpi_io[events->name[i]])
            RS_PUSH(&part->file_accesses, (struct rs_file_access){i});
    free(is_mpi_io);
}

bool rs_call_starts_or_ends(const char *name)
{
    int awaits =
        name ? rs_vocabulary_find(&(rs_vocabulary){0}, rs_terms_calls, rs_bytes_of(name)) : -1;

    return awaits == RS_AWAITS_START || awaits == RS_AWAITS_END;
}
