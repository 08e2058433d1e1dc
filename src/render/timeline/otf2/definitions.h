/* render/timeline/otf2/definitions.h: gives ids to what an OTF2 archive's events refer to, and
 * defines it all at the end. Every rank keeps its number in MPI_COMM_WORLD, so a rank that is not
 * shown is a process without events. */
#ifndef RS_RENDER_TIMELINE_OTF2_DEFINITIONS_H
#define RS_RENDER_TIMELINE_OTF2_DEFINITIONS_H

#include "base/tuples.h"
#include "model/rank.h"
#include "render/timeline/otf2/output.h"

enum {
    RS_OTF2_RANKS_MAX = 1 << 20,
    RS_OTF2_WORLD = 0 /* the id of MPI_COMM_WORLD */
};

/* A row of the timeline. Its id is its index. */
struct rs_otf2_row {
    uint32_t name;
    int32_t rank, device;
    bool holds_samples;
    uint64_t events;
};

/* A zeroed one is empty. Each tuple's id is its position. */
struct rs_otf2_definitions {
    struct rs_strings strings;
    struct rs_tuples regions; /* (name, kind) */
    struct rs_tuples metrics; /* (name) */
    struct rs_tuples comms;   /* (name, members, description), after the world's */
    struct rs_tuples hosts;   /* (name) */
    struct rs_tuples shown;   /* (rank), to its host's id plus one, or 0 */
    RS_VEC(struct rs_otf2_row) rows;
    int64_t ranks; /* one more than the highest that anything mentions */
    int64_t origin_ns, length_ns;
};

static inline uint32_t rs_otf2_string(struct rs_otf2_definitions *definitions, const char *text)
{
    return text ? rs_strings_intern(&definitions->strings, rs_bytes_of(text)) : 0;
}

/* The key's position, at which it is added if it is new. */
uint32_t rs_otf2_id(struct rs_tuples *tuples, struct rs_tuple key);

/* Ends the events, and writes every definition. Failures are left in `output`. */
void rs_otf2_define(struct rs_otf2_definitions *definitions, struct rs_otf2_output *output);

/* False if memory ran out at any point. */
bool rs_otf2_definitions_free(struct rs_otf2_definitions *definitions);

#endif
