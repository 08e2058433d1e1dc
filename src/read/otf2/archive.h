/* read/otf2/archive.h: an archive's global definitions, and the processes that they describe. */
#ifndef RS_READ_OTF2_ARCHIVE_H
#define RS_READ_OTF2_ARCHIVE_H

#include "read/otf2/records.h"
#include "read/reader.h"

/* Writers differ in what the format leaves open. All others are taken to follow Score-P. */
enum rs_otf2_writer {
    RS_OTF2_BY_SCORE_P,
    RS_OTF2_BY_EZTRACE,
    RS_OTF2_BY_RANKSCOPE
};

struct rs_otf2_location {
    const struct rs_otf2_definition *definition;
    uint32_t process; /* an index into the archive's */
    int32_t device;   /* RS_NONE on the host */
};

struct rs_otf2_process {
    int32_t rank;
    const char *host; /* "" if it is unknown */
    const struct rs_otf2_location *locations;
    size_t location_count;
    const struct rs_input *read_with; /* the file whose source reads this process */
};

/* All of it lives in one arena. */
struct rs_otf2_archive {
    const struct rs_input *anchor;
    enum rs_status status;
    const char *failure;

    enum rs_otf2_writer writer;
    struct rs_otf2_definition *definitions; /* by what they define, then by id */
    size_t definition_count;
    struct rs_otf2_process *processes;
    size_t process_count;
    int32_t world_size;

    uint64_t first_ticks;
    double ns_per_tick;
    int64_t first_ns;
};

/* Reads the definitions of `anchor`. A failure is left in the archive; NULL if memory ran out. */
struct rs_otf2_archive *rs_otf2_archive_load(const struct rs_input *anchor, struct rs_arena *arena);

/* NULL if there is none. */
const struct rs_otf2_definition *rs_otf2_find(const struct rs_otf2_archive *archive,
                                              enum rs_otf2_defines defines, uint64_t id);

/* "" if there is none. */
const char *rs_otf2_text(const struct rs_otf2_archive *archive, uint32_t id);

static inline size_t rs_otf2_member_count(const struct rs_otf2_definition *group)
{
    return group ? group->size / sizeof *group->members : 0;
}

#endif
