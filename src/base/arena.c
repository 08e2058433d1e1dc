/* base/arena.c: many allocations, freed together. */
#include "base/arena.h"

#include "base/shortage.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FIRST_BLOCK = 256,
    LARGEST_BLOCK = 1 << 20,
    ALIGNMENT = 8
};

struct rs_arena_block {
    struct rs_arena_block *older;
    int64_t data[];
};

static void *add_block(struct rs_arena *arena, size_t size)
{
    struct rs_arena_block *block = calloc(1, sizeof *block + size);

    if (!block) {
        rs_shortage_note();
        arena->failed = true;
        return NULL;
    }
    block->older = arena->blocks;
    arena->blocks = block;
    return block->data;
}

void *rs_arena_array(struct rs_arena *arena, size_t count, size_t item_size)
{
    size_t size;

    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 2) {
        arena->failed = true;
        return NULL;
    }
    size = size ? (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : ALIGNMENT;
    if (size > arena->left) {
        if (arena->block_size < LARGEST_BLOCK)
            arena->block_size = arena->block_size ? arena->block_size * 2 : FIRST_BLOCK;
        if (size > arena->block_size / 2)
            return add_block(arena, size);

        char *block = add_block(arena, arena->block_size);
        if (!block)
            return NULL;
        arena->next = block;
        arena->left = arena->block_size;
    }
    arena->next += size;
    arena->left -= size;
    return arena->next - size;
}

const char *rs_arena_copy(struct rs_arena *arena, struct rs_bytes bytes)
{
    char *copy = RS_NEW(arena, char, bytes.size + 1);

    return copy ? memcpy(copy, bytes.data, bytes.size) : "";
}

const char *rs_arena_printf(struct rs_arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *text = RS_NEW(arena, char, size);
    if (!text)
        return "";
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void rs_arena_free(struct rs_arena *arena)
{
    while (arena->blocks) {
        struct rs_arena_block *older = arena->blocks->older;

        free(arena->blocks);
        arena->blocks = older;
    }
    *arena = (struct rs_arena){0};
}
