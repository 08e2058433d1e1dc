/* run/team/wire.h: a message of any length between processes, written or read value by value.
 *
 * It travels in chunks, so neither side holds it whole, and passing one on needs no memory that
 * could run out. A wire carries one message at a time. */
#ifndef RS_RUN_TEAM_WIRE_H
#define RS_RUN_TEAM_WIRE_H

#include "base/messages.h"
#include "base/settings.h"
#include "model/table.h"
#include "run/team/mpi_module.h"

enum {
    RS_WIRE_CHUNK = 256 << 10,
    RS_EVERYONE = -2 /* from the leader, down the tree */
};

enum rs_tag {
    RS_TAG_ORDER,
    RS_TAG_ANSWER,
    RS_TAG_WANTED_FILE,
    RS_TAG_FILE
};

struct rs_wire {
    const struct rs_mpi_module *mpi;
    const struct rs_team_seat *seat;
    int peer;
    enum rs_tag tag;
    bool is_writing;
    size_t next, size;
    unsigned char chunk[RS_WIRE_CHUNK]; /* its first byte says whether it is the last */
};

/* The processes form a binomial tree under the leader. */
int rs_tree_parent(const struct rs_team_seat *seat);
int rs_tree_child(const struct rs_team_seat *seat, int position); /* -1 after the last */

void rs_wire_write(struct rs_wire *wire, int to, enum rs_tag tag);
void rs_wire_read(struct rs_wire *wire, int from, enum rs_tag tag);

/* Sends what is left to send, or drops what is left to read. */
void rs_wire_end(struct rs_wire *wire);

/* Beyond a message's end come zeros. */
void rs_put_bytes(struct rs_wire *wire, const void *data, size_t size);
void rs_take_bytes(struct rs_wire *wire, void *data, size_t size);
void rs_put_number(struct rs_wire *wire, int64_t number);
int64_t rs_take_number(struct rs_wire *wire);

/* NULL stays NULL. */
void rs_put_text(struct rs_wire *wire, const char *text);
const char *rs_take_text(struct rs_wire *wire, struct rs_arena *arena);

/* pack.c. What is taken is added to the last argument, which remembers if memory runs out. */
void rs_put_status(struct rs_wire *wire, enum rs_status status, const struct rs_error *error);
void rs_put_settings(struct rs_wire *wire, const struct rs_settings *settings);
void rs_take_settings(struct rs_wire *wire, struct rs_settings *settings);
void rs_put_messages(struct rs_wire *wire, const struct rs_messages *messages);
void rs_take_messages(struct rs_wire *wire, struct rs_messages *messages);
void rs_put_table(struct rs_wire *wire, const struct rs_table *table);
void rs_take_table(struct rs_wire *wire, struct rs_table *table);

/* Starts to read an answer. False if there is nothing to take from it: when it tells of a failure,
 * which then goes into `status` and `error`, or when `status` holds one already. */
bool rs_take_answer(struct rs_wire *wire, int from, enum rs_status *status, struct rs_error *error);

#endif
