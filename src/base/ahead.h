/* base/ahead.h: reads a stream ahead of its scanner, block by block, on threads that would idle.
 *
 * One thread at a time reads and decompresses. Each then studies its block while the next is read,
 * and leaves notes that spare the scanner most of its work. */
#ifndef RS_BASE_AHEAD_H
#define RS_BASE_AHEAD_H

#include "base/stream.h"

enum {
    RS_BLOCK_HEADROOM = 32 << 10, /* writable bytes before a block, for the end of the last one */
    RS_BLOCK_PADDING = 128,       /* after it: a double quote, then zeros */
};

struct rs_block_study {
    /* Notes are reused from block to block. NULL if memory has run out. */
    void *(*create)(const void *context);
    /* On any thread. It sees nothing of what came before the block. */
    void (*take_notes)(void *notes, struct rs_bytes block);
    void (*destroy)(void *notes);
    const void *context;
};

struct rs_block {
    char *data;
    size_t size;
    bool is_last;
    void *notes; /* NULL without a study */
};

struct rs_ahead;

/* Takes over reading from `stream`, and threads from `spare_threads` as they come free. NULL if
 * there is none now, or memory is short. `study` may be NULL. */
struct rs_ahead *rs_ahead_start(struct rs_stream *stream, size_t block_size,
                                const struct rs_block_study *study, atomic_int *spare_threads);

/* The next block; after a failure, an empty last one. The block before it stays valid until the
 * next call. */
enum rs_status rs_ahead_take(struct rs_ahead *ahead, struct rs_error *error,
                             struct rs_block *block);

/* Gives the threads back. Accepts NULL. */
void rs_ahead_stop(struct rs_ahead *ahead);

#endif
