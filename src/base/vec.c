/* base/vec.c: growable arrays. */
#include "base/vec.h"

#include "base/shortage.h"

bool rs_vec_grow(struct rs_vec *vec, size_t extra, size_t item_size)
{
    size_t capacity = vec->capacity ? vec->capacity * 2 : 8;

    if (capacity < vec->count + extra)
        capacity = vec->count + extra;

    /* Each further attempt would cost several system calls. */
    void *items = vec->failed ? NULL : reallocarray(vec->items, capacity, item_size);
    if (!items) {
        if (!vec->failed)
            rs_shortage_note();
        vec->failed = true;
        return false;
    }
    vec->items = items;
    vec->capacity = capacity;
    return true;
}

void rs_vec_free(struct rs_vec *vec)
{
    free(vec->items);
    *vec = (struct rs_vec){0};
}
