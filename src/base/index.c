/* base/index.c: the hash index. */
#include "base/index.h"

#include "base/shortage.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static void place(struct rs_index *index, struct rs_index_slot slot)
{
    uint32_t position = slot.hash & index->mask;

    while (index->slots[position].item_plus_one)
        position = (position + 1) & index->mask;
    index->slots[position] = slot;
}

static bool grow(struct rs_index *index)
{
    size_t old_size = index->slots ? (size_t)index->mask + 1 : 0;
    size_t size = old_size ? old_size * 2 : 16;
    struct rs_index_slot *old = index->slots;
    struct rs_index_slot *slots = size - 1 <= UINT32_MAX ? calloc(size, sizeof *slots) : NULL;

    if (!slots) {
        rs_shortage_note();
        return false;
    }
    index->slots = slots;
    index->mask = (uint32_t)(size - 1);
    for (size_t i = 0; i < old_size; i++)
        if (old[i].item_plus_one)
            place(index, old[i]);
    free(old);
    return true;
}

bool rs_index_add(struct rs_index *index, uint64_t hash, size_t item)
{
    if (item >= UINT32_MAX || (index->count >= index->mask / 2 && !grow(index)))
        return false;
    place(index, (struct rs_index_slot){(uint32_t)hash, (uint32_t)item + 1});
    index->count++;
    return true;
}

void rs_index_free(struct rs_index *index)
{
    free(index->slots);
    *index = (struct rs_index){0};
}

uint64_t rs_hash_bytes(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}

uint64_t rs_hash_text(const char *text)
{
    return rs_hash_bytes(text, strlen(text));
}
