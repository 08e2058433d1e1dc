/* base/intern.h: interned strings. Ids count up from 1; 0 is the empty string, meaning none. */
#ifndef RS_BASE_INTERN_H
#define RS_BASE_INTERN_H

#include "base/arena.h"
#include "base/index.h"
#include "base/vec.h"

/* A zeroed pool is empty. */
struct rs_strings {
    struct rs_arena text;
    RS_VEC(struct rs_bytes) entries;
    struct rs_index index;
    bool failed; /* sticks once memory has run out; such strings get id 0 */
};

uint32_t rs_strings_intern(struct rs_strings *strings, struct rs_bytes bytes);

/* Terminated, and valid until the pool is freed. */
static inline struct rs_bytes rs_strings_get(const struct rs_strings *strings, uint32_t id)
{
    return id ? strings->entries.items[id - 1] : (struct rs_bytes){"", 0};
}

/* One more than the largest id: the size of an array indexed by id. */
static inline size_t rs_strings_limit(const struct rs_strings *strings)
{
    return strings->entries.count + 1;
}

void rs_strings_free(struct rs_strings *strings);

#endif
