/* base/intern.c: interned strings. */
#include "base/intern.h"

#include "base/lookup.h"

static inline uint32_t find(const struct rs_strings *strings, struct rs_bytes bytes, uint64_t hash)
{
    for (struct rs_probe probe = rs_index_probe(&strings->index, hash);
         rs_index_next(&strings->index, &probe);)
        if (rs_bytes_equal(strings->entries.items[probe.item], bytes))
            return probe.item + 1;
    return 0;
}

uint32_t rs_strings_find(const struct rs_strings *strings, struct rs_bytes bytes)
{
    return find(strings, bytes, rs_hash_bytes(bytes.data, bytes.size));
}

uint32_t rs_strings_intern(struct rs_strings *strings, struct rs_bytes bytes)
{
    if (bytes.size == 0)
        return 0;

    uint64_t hash = rs_hash_bytes(bytes.data, bytes.size);
    uint32_t id = find(strings, bytes, hash);
    if (id)
        return id;

    struct rs_bytes copy = {rs_arena_copy(&strings->text, bytes), bytes.size};
    if (strings->text.failed || !RS_PUSH(&strings->entries, copy) ||
        !rs_index_add(&strings->index, hash, strings->entries.count - 1)) {
        strings->failed = true;
        return 0;
    }
    return (uint32_t)strings->entries.count;
}

void rs_strings_free(struct rs_strings *strings)
{
    rs_arena_free(&strings->text);
    RS_VEC_FREE(&strings->entries);
    rs_index_free(&strings->index);
    strings->failed = false;
}
