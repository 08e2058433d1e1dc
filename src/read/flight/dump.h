/* read/flight/dump.h: one rank's Flight Recorder dump, whatever its encoding. */
#ifndef RS_READ_FLIGHT_DUMP_H
#define RS_READ_FLIGHT_DUMP_H

#include "read/datum/datum.h"
#include "read/reader.h"

/* A uint32_t is a string id of the part, unless it says otherwise. */
struct rs_flight_group {
    uint32_t name, description, members;
    rs_ranges ranks; /* empty if they are unknown */
    int32_t size;
    bool is_world, is_configured;
    int64_t local_id;      /* its key in pg_status */
    int64_t last_enqueued; /* by pg_status, which also counts sends and receives */
};

struct rs_flight_entry {
    uint32_t group; /* an index into the groups */
    uint32_t name, dtype;
    enum rs_op op;
    int32_t peer;
    int64_t sequence, message_sequence;
    int64_t created_ns, duration_ns;
    int64_t in_elements, out_elements, in_bytes, out_bytes;
    bool is_message, is_over;
    bool hides_end; /* it is retired, but with no word on whether it succeeded */
    struct rs_datum frames;
};

struct rs_flight_dump {
    struct rs_rank *part;
    RS_VEC(struct rs_flight_group) groups;
    RS_VEC(struct rs_flight_entry) entries; /* oldest first */
    bool lacks_oldest;
    int64_t damaged;
    struct rs_index group_index;
    int64_t work_left;
    struct rs_bytes last_dtype;
    int64_t last_dtype_bytes;
};

/* Fills a dump whose `part` and `work_left` are set. Free it whatever the status. */
enum rs_status rs_flight_dump_load(struct rs_flight_dump *dump, struct rs_datum root,
                                   struct rs_error *error);
void rs_flight_dump_free(struct rs_flight_dump *dump);

/* waits.c */
void rs_flight_add_waits(const struct rs_flight_dump *dump, struct rs_arena *arena);

#endif
