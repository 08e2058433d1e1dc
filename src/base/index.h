/* base/index.h: an open-addressing hash index over items that the caller stores.
 *
 *     for (struct rs_probe probe = rs_index_probe(index, hash); rs_index_next(index, &probe);)
 *         if (same(items[probe.item], key))
 *             return probe.item;
 *     rs_index_add(index, hash, count);
 */
#ifndef RS_BASE_INDEX_H
#define RS_BASE_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct rs_index_slot {
    uint32_t hash;
    uint32_t item_plus_one; /* 0 marks a free slot */
};

/* A zeroed index is empty. */
struct rs_index {
    struct rs_index_slot *slots;
    uint32_t mask, count;
};

struct rs_probe {
    uint32_t hash, position;
    uint32_t item;
};

static inline struct rs_probe rs_index_probe(const struct rs_index *index, uint64_t hash)
{
    return (struct rs_probe){(uint32_t)hash, (uint32_t)hash & index->mask, 0};
}

/* Moves to the next item with the same hash. */
static inline bool rs_index_next(const struct rs_index *index, struct rs_probe *probe)
{
    while (index->slots && index->slots[probe->position].item_plus_one) {
        struct rs_index_slot slot = index->slots[probe->position];

        probe->position = (probe->position + 1) & index->mask;
        if (slot.hash == probe->hash) {
            probe->item = slot.item_plus_one - 1;
            return true;
        }
    }
    return false;
}

bool rs_index_add(struct rs_index *index, uint64_t hash, size_t item);
void rs_index_free(struct rs_index *index);

uint64_t rs_hash_bytes(const void *data, size_t size);
uint64_t rs_hash_text(const char *text);

/* Folds one more integer into a hash that starts as 0. */
static inline uint64_t rs_hash_int(uint64_t hash, int64_t value)
{
    hash = (hash ^ (uint64_t)value) * 0x9E3779B97F4A7C15u;
    return hash ^ hash >> 32;
}

#endif
