/* base/window.h: a sliding view of a stream, for scanners that restart a record cut by its end. */
#ifndef RS_BASE_WINDOW_H
#define RS_BASE_WINDOW_H

#include "base/ahead.h"

enum {
    RS_WINDOW_SIZE = 256 << 10,
    RS_RECORD_MAX_MIB = 64, /* the window grows up to this for one record */
    RS_WINDOW_PADDING = RS_BLOCK_PADDING,
};

/* `end` holds a double quote as a sentinel, then zeros: RS_WINDOW_PADDING bytes in all. So a
 * scanner may load whole vectors, and needs no bounds check inside a token. */
struct rs_window {
    const char *next; /* the first byte still wanted; the scanner advances it */
    const char *end;
    bool at_end; /* the stream has no more */

    /* A long file is read ahead if threads are spare. The scanner may set `study` after opening;
     * then `notes`, unless NULL, are about the bytes that the last refill added. */
    const struct rs_block_study *study;
    void *notes;

    struct rs_stream *stream;
    char *buffer;
    size_t capacity, block_size;
    int64_t end_offset;
    atomic_int *spare_threads;
    struct rs_ahead *ahead;
};

/* Opens and fills a window of `size` bytes. It drops a UTF-8 byte-order mark, and names UTF-16 as
 * the cause of failure. Close it whatever the result. */
enum rs_status rs_window_open(struct rs_window *window, const struct rs_file *file, size_t size,
                              struct rs_error *error);

/* Keeps the bytes from `next` on and reads more. Earlier pointers into the window die. */
enum rs_status rs_window_refill(struct rs_window *window, struct rs_error *error);

static inline struct rs_bytes rs_window_bytes(const struct rs_window *window)
{
    return rs_bytes_between(window->next, window->end);
}

/* The position of `place` in the decompressed stream. */
static inline int64_t rs_window_offset(const struct rs_window *window, const char *place)
{
    return window->end_offset - (window->end - place);
}

void rs_window_close(struct rs_window *window);

#endif
