/* read/otf2/part.h: builds one process's part from the events of its locations. */
#ifndef RS_READ_OTF2_PART_H
#define RS_READ_OTF2_PART_H

#include "base/tuples.h"
#include "read/otf2/archive.h"

struct rs_otf2_region {
    uint32_t id, name;
    enum rs_kind kind;
    int32_t step;
    bool is_tallied;
    uint32_t total_plus_one;
};

struct rs_otf2_entered {
    uint32_t region, event; /* indexes */
};

/* A communicator that this process has used. */
struct rs_otf2_comm {
    uint32_t name, description, members; /* as in rs_group; all 0 if it is none of MPI's */
    int32_t size;
    const struct rs_otf2_definition *peers; /* the group in which events count ranks */
};

/* An operation that has been posted. */
struct rs_otf2_request {
    uint64_t id;
    int64_t posted_ns; /* unknown once it has ended */
    uint32_t send;     /* its row in the comms, or RS_NO_EVENT */
};

struct rs_otf2_part {
    const struct rs_otf2_archive *archive;
    struct rs_sink *sink;
    struct rs_rank *rank;
    struct rs_capture extent;
    struct rs_arena arena;
    /* A tally needs no events. Then those of the open regions are the only ones. */
    bool keeps_events;
    int64_t event_count;

    RS_VEC(struct rs_otf2_region) regions;
    struct rs_index region_index;
    struct rs_tuples metric_names; /* (member, location) to a name */
    bool was_paused;
    int64_t strays; /* events that have no place: outside any region, or leaving none */

    /* Of the current location. */
    const struct rs_otf2_location *location;
    RS_VEC(struct rs_otf2_entered) stack;
    bool has_track;
    uint32_t copy; /* the event of a device's copy that has not ended, or RS_NO_EVENT */

    /* For transfers.c. */
    RS_VEC(struct rs_otf2_comm) comms;
    struct rs_tuples comm_indexes; /* plus one */
    const struct rs_otf2_comm *latest_comm;
    uint32_t latest_comm_id;
    RS_VEC(struct rs_otf2_request) requests;
    struct rs_index request_index;
    int64_t open_requests;
    bool posts_receives, completes_receives;
};

/* False if memory has run out. Close the part in either case. */
bool rs_otf2_part_open(struct rs_otf2_part *part, const struct rs_otf2_archive *archive,
                       const struct rs_otf2_process *process, struct rs_sink *sink);

/* Takes the next location's events from the child. Those before a failure stand, and after one the
 * child is of no further use. */
enum rs_status rs_otf2_part_take(struct rs_otf2_part *part, const struct rs_otf2_location *location,
                                 struct rs_child *child, struct rs_error *error);

void rs_otf2_part_close(struct rs_otf2_part *part);

/* transfers.c: what happens in the call that is the event `call`. */
void rs_otf2_add_transfer(struct rs_otf2_part *part, uint32_t call, struct rs_otf2_event event,
                          const struct rs_otf2_transfer *transfer);
void rs_otf2_finish_transfers(struct rs_otf2_part *part);

#endif
