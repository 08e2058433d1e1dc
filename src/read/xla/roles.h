/* read/xla/roles.h: what XLA's operations are to us, in a profile and in its export as JSON. */
#ifndef RS_READ_XLA_ROLES_H
#define RS_READ_XLA_ROLES_H

#include "model/rank.h"

struct rs_xla_role {
    /* A kernel, a communication or a copy; a mark if it only encloses other operations. */
    enum rs_kind kind;
    enum rs_op op;
    bool only_starts; /* the first half of a transfer: the device waits in the second */
};

/* `category` is an HLO category or opcode, and may be empty. */
struct rs_xla_role rs_xla_role(struct rs_bytes category, struct rs_bytes name);

/* Whether an event on a GPU's stream is a copy or a memset, by its name; else it is a kernel. */
enum rs_kind rs_xla_stream_kind(struct rs_bytes name);

#endif
