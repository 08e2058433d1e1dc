/* analyze/matrix.c: who sent how much to whom, from the links that the input states. */
#include "analyze/matrix.h"

#include "analyze/analysis.h"

#include <inttypes.h>

enum {
    KIND,
    SOURCE,
    TARGET,
    BYTES,
    COUNT,
    ESTIMATED
};

static const char *const kinds[] = {
    [RS_TRAFFIC_EXPLICIT] = "explicit",     [RS_TRAFFIC_UNIFIED] = "unified",
    [RS_TRAFFIC_ZERO_COPY] = "zero-copy",   [RS_TRAFFIC_P2P] = "p2p",
    [RS_TRAFFIC_COLLECTIVE] = "collective",
};

/* Endpoints are numbers here, so that rank2 sorts before rank10. */
static const struct rs_schema cells = {
    "cells",
    (const struct rs_column[]){
        {"kind", RS_INT, .fold = RS_KEY},
        {"src", RS_INT, .fold = RS_KEY},
        {"dst", RS_INT, .fold = RS_KEY},
        {"bytes", RS_SIZE, .fold = RS_SUM},
        {"count", RS_COUNTED, .fold = RS_SUM},
        {"estimated", RS_BOOL},
        {0},
    },
};

static const struct rs_schema matrix = {
    "matrix",
    (const struct rs_column[]){
        {"kind", RS_TEXT, "kind"},
        {"src", RS_TEXT, "from"},
        {"dst", RS_TEXT, "to"},
        {"bytes", RS_SIZE, "bytes"},
        {"count", RS_COUNTED, "transfers"},
        {"estimated", RS_BOOL},
        {0},
    },
};

/* The ranks that took part in collectives whose route the input does not state. */
static const struct rs_schema unrouted = {
    "unrouted",
    (const struct rs_column[]){{"rank", RS_INT, .fold = RS_KEY}, {0}},
};

const char *rs_endpoint_name(struct rs_endpoint endpoint, struct rs_arena *arena)
{
    if (endpoint.place == RS_PLACE_HOST)
        return "host";
    if (endpoint.place == RS_PLACE_UNKNOWN || endpoint.number < 0)
        return NULL;
    return rs_arena_printf(arena, "%s%" PRId32, endpoint.place == RS_PLACE_DEVICE ? "gpu" : "rank",
                           endpoint.number);
}

static union rs_cell pack(struct rs_endpoint endpoint)
{
    if (endpoint.place == RS_PLACE_HOST)
        endpoint.number = 0;
    if (endpoint.place == RS_PLACE_UNKNOWN || endpoint.number < 0)
        return rs_int(RS_UNKNOWN);
    return rs_int((int64_t)endpoint.place << 32 | endpoint.number);
}

static union rs_cell unpack(union rs_cell packed, struct rs_arena *arena)
{
    if (packed.number == RS_UNKNOWN)
        return rs_text(NULL);
    return rs_text(rs_endpoint_name(
        (struct rs_endpoint){(enum rs_place)(packed.number >> 32), (int32_t)packed.number}, arena));
}

static enum rs_status matrix_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                 struct rs_error *error)
{
    (void)error;
    for (size_t i = 0; i < rank->links.count; i++) {
        const struct rs_link *link = &rank->links.items[i];

        rs_table_add(mapping->partials[0],
                     RS_ROW(rs_int(link->traffic), pack(link->source), pack(link->target),
                            rs_int(link->bytes), rs_int(link->count), rs_int(link->estimated)));
    }
    for (size_t i = 0; i < rank->collective_totals.count; i++)
        if (!rank->collective_totals.items[i].is_in_links &&
            rank->collective_totals.items[i].in_bytes > 0)
            rs_table_add(mapping->partials[1], RS_ROW(rs_int(rank->number)));
    return RS_OK;
}

static enum rs_status matrix_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_table *partial = finishing->partials[0];
    struct rs_table *table = rs_result_add(finishing->result, &matrix);

    if (!table)
        return rs_fail_memory(error);
    rs_table_sort(partial, "kind,-bytes,src,dst");
    for (size_t i = 0; i < partial->row_count; i++) {
        const union rs_cell *row = rs_table_row(partial, i);

        rs_table_add(table, RS_ROW(rs_text(kinds[row[KIND].number]),
                                   unpack(row[SOURCE], finishing->scratch),
                                   unpack(row[TARGET], finishing->scratch), row[BYTES], row[COUNT],
                                   row[ESTIMATED]));
    }
    table->section_columns = 1;
    if (finishing->partials[1]->row_count > 0)
        rs_messages_add(&finishing->result->notes, NULL,
                        "Collectives whose route the library chooses, such as all-reduce and "
                        "broadcast, are not in the matrix; `rankscope tally` has their bytes.");
    else if (table->row_count == 0)
        rs_messages_add(&finishing->result->notes, NULL,
                        "The input states no traffic between ranks or devices. `rankscope record` "
                        "captures it for MPI and OpenCL programs.");
    return RS_OK;
}

const struct rs_analysis rs_analysis_matrix = {
    .name = "matrix",
    .summary = "who sent how much to whom",
    .help = "Gives a row for each kind of traffic, source and destination, the largest first.\n"
            "Ranks are those of the whole job, whichever communicator a message used.\n"
            "\n"
            "Examples:\n"
            "  rankscope matrix rankscope-1/\n"
            "  rankscope matrix rankscope-1/ -o matrix.csv",
    .partials = {&cells, &unrouted},
    .needs = RS_FACET_LINKS,
    .map = matrix_map,
    .finish = matrix_finish,
};
