/* base/messages.h: warnings and notes, gathered for whoever prints them. */
#ifndef RS_BASE_MESSAGES_H
#define RS_BASE_MESSAGES_H

#include "base/arena.h"
#include "base/vec.h"

struct rs_message {
    const char *file; /* NULL if it concerns no single file */
    const char *text;
    unsigned topics; /* if any, it is only for those who ask for one of them */
};

/* A zeroed list is empty. It owns copies of its strings. */
struct rs_messages {
    RS_VEC(struct rs_message) list;
    struct rs_arena arena;
};

void rs_messages_add(struct rs_messages *messages, const char *file, const char *format, ...)
    RS_PRINTF(3, 4);
/* Gives topics to the message that was added last, or to all from the index `first` on. */
void rs_messages_restrict(struct rs_messages *messages, unsigned topics);
void rs_messages_restrict_from(struct rs_messages *messages, size_t first, unsigned topics);
void rs_messages_append(struct rs_messages *messages, const struct rs_messages *more);

/* Drops repeats and sorts by file, so that the order does not depend on threads. Messages
 * without a file come first. */
void rs_messages_settle(struct rs_messages *messages);

bool rs_messages_failed(const struct rs_messages *messages);
void rs_messages_free(struct rs_messages *messages);

#endif
