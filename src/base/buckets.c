/* base/buckets.c: a hash index and a counting sort. */
#include "base/buckets.h"

uint32_t rs_numbering_find(const struct rs_numbering *numbering, uint64_t key)
{
    for (struct rs_probe probe = rs_index_probe(&numbering->index, rs_hash_int(1, (int64_t)key));
         rs_index_next(&numbering->index, &probe);)
        if (numbering->keys.items[probe.item] == key)
            return probe.item;
    return RS_NO_BUCKET;
}

uint32_t rs_numbering_take(struct rs_numbering *numbering, uint64_t key)
{
    uint32_t number = rs_numbering_find(numbering, key);

    if (number != RS_NO_BUCKET)
        return number;
    if (RS_RESERVE(&numbering->keys, 1) &&
        rs_index_add(&numbering->index, rs_hash_int(1, (int64_t)key), numbering->keys.count) &&
        RS_PUSH(&numbering->keys, key))
        return (uint32_t)numbering->keys.count - 1;
    numbering->keys.failed = true;
    return RS_NO_BUCKET;
}

void rs_numbering_free(struct rs_numbering *numbering, struct rs_arena *arena)
{
    arena->failed |= numbering->keys.failed;
    RS_VEC_FREE(&numbering->keys);
    rs_index_free(&numbering->index);
    *numbering = (struct rs_numbering){0};
}

struct rs_buckets rs_buckets_make(const uint32_t *bucket_of, size_t item_count, size_t bucket_count,
                                  struct rs_arena *arena)
{
    struct rs_buckets buckets = {bucket_count, RS_NEW(arena, uint32_t, bucket_count + 2),
                                 RS_NEW(arena, uint32_t, item_count)};

    if (!buckets.first || !buckets.items || !bucket_of)
        return (struct rs_buckets){0};
    /* Counted two places on, so that filling leaves each start in its own place. */
    for (size_t i = 0; i < item_count; i++)
        if (bucket_of[i] != RS_NO_BUCKET)
            buckets.first[bucket_of[i] + 2]++;
    for (size_t bucket = 2; bucket < bucket_count + 2; bucket++)
        buckets.first[bucket] += buckets.first[bucket - 1];
    for (uint32_t i = 0; i < item_count; i++)
        if (bucket_of[i] != RS_NO_BUCKET)
            buckets.items[buckets.first[bucket_of[i] + 1]++] = i;
    return buckets;
}
