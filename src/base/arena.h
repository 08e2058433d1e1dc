/* base/arena.h: many allocations, freed together. A zeroed arena is empty. */
#ifndef RS_BASE_ARENA_H
#define RS_BASE_ARENA_H

#include "base/bytes.h"
#include "base/status.h"

struct rs_arena {
    struct rs_arena_block *blocks;
    char *next;
    size_t left, block_size;
    bool failed; /* sticks once memory has run out */
};

/* Zeroed memory, or NULL. */
void *rs_arena_array(struct rs_arena *arena, size_t count, size_t item_size);

#define RS_NEW(arena, type, count) ((type *)rs_arena_array(arena, count, sizeof(type)))

/* Terminated copies. They give "" when memory has run out. */
const char *rs_arena_copy(struct rs_arena *arena, struct rs_bytes bytes);
const char *rs_arena_printf(struct rs_arena *arena, const char *format, ...) RS_PRINTF(2, 3);

void rs_arena_free(struct rs_arena *arena);

#endif
