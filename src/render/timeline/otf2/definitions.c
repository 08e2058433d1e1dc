/* render/timeline/otf2/definitions.c: the format wants each thing defined before it is referred to,
 * and ids that count up from 0. */
#include "render/timeline/otf2/definitions.h"

#include <inttypes.h>

struct defining {
    struct rs_otf2_definitions *all;
    const struct rs_otf2_calls *call;
    OTF2_GlobalDefWriter *writer;
    uint32_t strings_written;
    struct rs_arena arena;
};

uint32_t rs_otf2_id(struct rs_tuples *tuples, struct rs_tuple key)
{
    int64_t *position_plus_one = rs_tuples_at(tuples, key);

    if (!*position_plus_one)
        *position_plus_one = (int64_t)tuples->entries.count;
    return (uint32_t)(*position_plus_one - 1);
}

/* The text's id, with every string so far defined. */
static uint32_t string(struct defining *defining, const char *text)
{
    const struct rs_strings *strings = &defining->all->strings;
    uint32_t id = rs_otf2_string(defining->all, text);

    for (; defining->strings_written < rs_strings_limit(strings); defining->strings_written++)
        defining->call->WriteString(defining->writer, defining->strings_written,
                                    rs_strings_get(strings, defining->strings_written).data);
    return id;
}

static void define_hosts(struct defining *defining)
{
    const struct rs_tuples *hosts = &defining->all->hosts;

    defining->call->WriteSystemTreeNode(defining->writer, 0, string(defining, "job"),
                                        string(defining, "machine"),
                                        OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (uint32_t i = 0; i < hosts->entries.count; i++)
        defining->call->WriteSystemTreeNode(defining->writer, i + 1,
                                            (uint32_t)hosts->entries.items[i].key.a,
                                            string(defining, "node"), 0);
}

static uint32_t node_of(const struct defining *defining, int64_t rank)
{
    return (uint32_t)rs_tuples_get(&defining->all->shown, RS_TUPLE(rank));
}

/* A rank's group has the rank as its id, and those of devices follow. */
static void define_locations(struct defining *defining)
{
    const struct rs_otf2_definitions *all = defining->all;
    struct rs_tuples devices = {0};

    for (uint32_t rank = 0; rank < all->ranks; rank++)
        defining->call->WriteLocationGroup(
            defining->writer, rank,
            string(defining, rs_arena_printf(&defining->arena, "rank %" PRIu32, rank)),
            OTF2_LOCATION_GROUP_TYPE_PROCESS, node_of(defining, rank),
            OTF2_UNDEFINED_LOCATION_GROUP);
    for (size_t i = 0; i < all->rows.count; i++) {
        struct rs_otf2_row row = all->rows.items[i];
        uint32_t group = (uint32_t)row.rank;
        OTF2_LocationType type =
            row.holds_samples ? OTF2_LOCATION_TYPE_METRIC : OTF2_LOCATION_TYPE_CPU_THREAD;
        size_t known = devices.entries.count;

        if (row.device != RS_NONE) {
            group = (uint32_t)all->ranks + rs_otf2_id(&devices, RS_TUPLE(row.rank, row.device));
            type = OTF2_LOCATION_TYPE_ACCELERATOR_STREAM;
        }
        if (devices.entries.count > known)
            defining->call->WriteLocationGroup(
                defining->writer, group,
                string(defining, rs_arena_printf(&defining->arena, "rank %d, device %d", row.rank,
                                                 row.device)),
                OTF2_LOCATION_GROUP_TYPE_ACCELERATOR, node_of(defining, row.rank),
                (uint32_t)row.rank);
        defining->call->WriteLocation(defining->writer, i, row.name, type, row.events, group);
    }
    defining->arena.failed |= !rs_tuples_free(&devices);
}

/* Viewers colour a region by its paradigm. Our reader goes by the description. */
static void define_regions(struct defining *defining)
{
    const struct rs_tuples *regions = &defining->all->regions;

    for (uint32_t i = 0; i < regions->entries.count; i++) {
        uint32_t name = (uint32_t)regions->entries.items[i].key.a;
        enum rs_kind kind = (enum rs_kind)regions->entries.items[i].key.b;
        OTF2_RegionRole role = OTF2_REGION_ROLE_FUNCTION;
        OTF2_Paradigm paradigm = rs_kind_is_comm(kind) ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_USER;

        if (kind == RS_KIND_COPY || kind == RS_KIND_MEMSET)
            role = OTF2_REGION_ROLE_DATA_TRANSFER;
        if (kind == RS_KIND_DEVICE_MARK || kind == RS_KIND_INSTANT)
            role = OTF2_REGION_ROLE_ARTIFICIAL;
        defining->call->WriteRegion(defining->writer, i, name, name,
                                    string(defining, rs_kind_category(kind)), role, paradigm,
                                    OTF2_REGION_FLAG_NONE, OTF2_UNDEFINED_STRING, 0, 0);
    }
}

static void define_metrics(struct defining *defining)
{
    const struct rs_tuples *metrics = &defining->all->metrics;

    for (uint32_t i = 0; i < metrics->entries.count; i++) {
        defining->call->WriteMetricMember(defining->writer, i,
                                          (uint32_t)metrics->entries.items[i].key.a, 0,
                                          OTF2_METRIC_TYPE_OTHER, OTF2_METRIC_ABSOLUTE_NEXT,
                                          OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0, 0);
        defining->call->WriteMetricClass(defining->writer, i, 1, &i, OTF2_METRIC_ASYNCHRONOUS,
                                         OTF2_RECORDER_KIND_UNKNOWN);
    }
}

/* Events name peers by their ranks in the world, which the flag says. */
static void define_comm(struct defining *defining, uint32_t id, uint32_t name, const char *members,
                        uint64_t *room)
{
    rs_ranges ranges = {0};
    struct rs_error unused;
    uint32_t count = 0;

    defining->arena.failed |= rs_ranges_parse(&ranges, members, &unused) != RS_OK;
    for (size_t i = 0; i < ranges.count; i++)
        for (int64_t rank = ranges.items[i].first;
             rank <= ranges.items[i].last && count < defining->all->ranks;
             rank += ranges.items[i].stride)
            room[count++] = (uint64_t)rank;
    defining->call->WriteGroup(defining->writer, id + 1, 0, OTF2_GROUP_TYPE_COMM_GROUP,
                               OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_GLOBAL_MEMBERS, count, room);
    defining->call->WriteComm(defining->writer, id, name, id + 1, OTF2_UNDEFINED_COMM,
                              OTF2_COMM_FLAG_NONE);
    RS_VEC_FREE(&ranges);
}

static void define_comms(struct defining *defining, uint64_t *first_rows)
{
    const struct rs_otf2_definitions *all = defining->all;

    defining->call->WriteGroup(defining->writer, 0, 0, OTF2_GROUP_TYPE_COMM_LOCATIONS,
                               OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, (uint32_t)all->ranks,
                               first_rows);
    define_comm(defining, RS_OTF2_WORLD, string(defining, "MPI_COMM_WORLD"),
                rs_arena_printf(&defining->arena, "0-%" PRId64, all->ranks - 1), first_rows);
    for (uint32_t i = 0; i < all->comms.entries.count; i++) {
        struct rs_tuple comm = all->comms.entries.items[i].key;

        define_comm(defining, i + 1, (uint32_t)(comm.c ? comm.c : comm.a),
                    rs_strings_get(&all->strings, (uint32_t)comm.b).data, first_rows);
    }
}

/* MPI knows a rank by one thread. Gives an empty one to each rank that has none, and returns the
 * rows by rank; NULL if memory has run out. */
static uint64_t *find_first_rows(struct defining *defining, struct rs_otf2_output *output)
{
    struct rs_otf2_definitions *all = defining->all;
    uint64_t *rows_plus_one = RS_NEW(&defining->arena, uint64_t, (size_t)all->ranks);

    for (size_t i = all->rows.count; rows_plus_one && i > 0; i--)
        if (all->rows.items[i - 1].device == RS_NONE && !all->rows.items[i - 1].holds_samples)
            rows_plus_one[all->rows.items[i - 1].rank] = i;
    for (int32_t rank = 0; rows_plus_one && rank < all->ranks && output->status == RS_OK; rank++) {
        if (!rows_plus_one[rank]) {
            OTF2_EvtWriter *writer =
                output->call.Archive_GetEvtWriter(output->archive, all->rows.count);

            if (!writer ||
                !RS_PUSH(&all->rows,
                         (struct rs_otf2_row){rs_otf2_string(all, "not shown"), rank, RS_NONE}))
                return NULL;
            output->call.Archive_CloseEvtWriter(output->archive, writer);
            rows_plus_one[rank] = all->rows.count;
        }
        rows_plus_one[rank]--;
    }
    return rows_plus_one;
}

/* The longest record must fit into a chunk: a string, or a group of all ranks. */
static uint64_t chunk_size(const struct rs_otf2_definitions *all)
{
    int64_t size = all->ranks * (int64_t)(1 + sizeof(uint64_t));

    for (uint32_t id = 1; id < rs_strings_limit(&all->strings); id++)
        size = rs_max(size, (int64_t)rs_strings_get(&all->strings, id).size);
    return (uint64_t)rs_min(size + (int64_t)OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MAX);
}

void rs_otf2_define(struct rs_otf2_definitions *definitions, struct rs_otf2_output *output)
{
    const struct rs_otf2_calls *call = &output->call;
    struct defining defining = {definitions, call};
    uint64_t *first_rows = find_first_rows(&defining, output);

    call->Archive_CloseEvtFiles(output->archive);
    call->Archive_SetDefChunkSize(output->archive, chunk_size(definitions));
    /* Tools expect each location to have definitions of its own, even if there are none. */
    call->Archive_OpenDefFiles(output->archive);
    for (size_t i = 0; i < definitions->rows.count && output->status == RS_OK; i++)
        call->Archive_CloseDefWriter(output->archive,
                                     call->Archive_GetDefWriter(output->archive, i));
    call->Archive_CloseDefFiles(output->archive);
    defining.writer = call->Archive_GetGlobalDefWriter(output->archive);
    if (first_rows && defining.writer && output->status == RS_OK) {
        call->WriteClockProperties(defining.writer, 1000000000, 0, (uint64_t)definitions->length_ns,
                                   definitions->origin_ns >= 0 ? (uint64_t)definitions->origin_ns
                                                               : OTF2_UNDEFINED_TIMESTAMP);
        define_hosts(&defining);
        define_locations(&defining);
        define_regions(&defining);
        define_metrics(&defining);
        define_comms(&defining, first_rows);
    }
    definitions->rows.failed |= defining.arena.failed;
    rs_arena_free(&defining.arena);
}

bool rs_otf2_definitions_free(struct rs_otf2_definitions *definitions)
{
    struct rs_tuples *maps[] = {&definitions->regions, &definitions->metrics, &definitions->comms,
                                &definitions->hosts, &definitions->shown};
    bool is_whole = !definitions->strings.failed && !definitions->rows.failed;

    for (size_t i = 0; i < RS_COUNT(maps); i++)
        is_whole &= rs_tuples_free(maps[i]);
    rs_strings_free(&definitions->strings);
    RS_VEC_FREE(&definitions->rows);
    return is_whole;
}
