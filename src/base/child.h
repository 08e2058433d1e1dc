/* base/child.h: runs a function in a child process, and takes its output through a pipe.
 *
 * This is for libraries that crash on damaged input, log to standard error or are not safe in
 * threads. In a process of its own, none of that can touch the other inputs. */
#ifndef RS_BASE_CHILD_H
#define RS_BASE_CHILD_H

#include "base/bytes.h"
#include "base/status.h"

#include <sys/types.h>

enum {
    RS_CHILD_BUFFER_SIZE = 64 << 10
};

/* Each side has its own copy: the child puts, and the parent takes. */
struct rs_child {
    pid_t pid;
    int fd;
    size_t taken, filled;
    _Alignas(max_align_t) char buffer[RS_CHILD_BUFFER_SIZE];
};

typedef void rs_child_work(struct rs_child *child, const void *context);

enum rs_status rs_child_start(rs_child_work *work, const void *context, struct rs_error *error,
                              struct rs_child **child);

/* Ends the process if it still runs. Accepts NULL. */
void rs_child_end(struct rs_child *child);

/* What was put before this is safe from a crash. */
void rs_child_flush(struct rs_child *child);

void rs_child_put(struct rs_child *child, const void *data, size_t size);

/* Where to write the next few bytes. It is aligned if all since the last flush was. */
static inline void *rs_child_room(struct rs_child *child, size_t size)
{
    if (size > RS_CHILD_BUFFER_SIZE - child->filled)
        rs_child_flush(child);
    child->filled += size;
    return child->buffer + child->filled - size;
}

/* rs_child_take, where the buffer runs out. */
bool rs_child_take_slowly(struct rs_child *child, void *data, size_t size);

/* False if the child ended before it had put so much. */
static inline bool rs_child_take(struct rs_child *child, void *data, size_t size)
{
    if (size > child->filled - child->taken)
        return rs_child_take_slowly(child, data, size);
    memcpy(data, child->buffer + child->taken, size);
    child->taken += size;
    return true;
}

#endif
