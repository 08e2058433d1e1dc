/* render/timeline/otf2/writing.h: what the encoder and its operations share. */
#ifndef RS_RENDER_TIMELINE_OTF2_WRITING_H
#define RS_RENDER_TIMELINE_OTF2_WRITING_H

#include "render/timeline/encoder.h"
#include "render/timeline/otf2/definitions.h"

struct rs_otf2_communicator {
    OTF2_CommRef id;
    int64_t size;
};

struct rs_otf2_writing {
    struct rs_otf2_output output;
    struct rs_otf2_definitions definitions;
    bool failed;

    /* The rows of the current track, which are the last of the definitions. */
    RS_VEC(OTF2_EvtWriter *) writers;
    int64_t first_row, order;

    /* Of the current rank. */
    const struct rs_rank *rank;
    struct rs_arena arena;
    uint32_t *regions;       /* by event */
    struct rs_tuples groups; /* (name, size), at the positions of their communicators */
    RS_VEC(struct rs_otf2_communicator) communicators;
    rs_keys by_event; /* (event, 0, comm) */
    rs_keys postings; /* (track, called_ns, comm), of those that a later call ends */
    bool *is_posted;  /* by comm */
};

/* Makes room for this rank in the world. */
void rs_otf2_mention(struct rs_otf2_writing *writing, int64_t rank);

/* operations.c: the current rank's messages and collectives, at the ends of their slices. */
void rs_otf2_list_operations(struct rs_otf2_writing *writing, const bool *is_shown);
void rs_otf2_begin_operations(struct rs_otf2_writing *writing, OTF2_EvtWriter *writer,
                              const struct rs_slice *slice);
void rs_otf2_end_operations(struct rs_otf2_writing *writing, OTF2_EvtWriter *writer,
                            const struct rs_slice *slice);

#endif
