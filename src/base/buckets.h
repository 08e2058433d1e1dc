/* base/buckets.h: gathers items with equal keys, in linear time. */
#ifndef RS_BASE_BUCKETS_H
#define RS_BASE_BUCKETS_H

#include "base/arena.h"
#include "base/index.h"
#include "base/vec.h"

#define RS_NO_BUCKET UINT32_MAX

/* Adds a value to a key that stands for several. Unlike rs_hash_int, whose users compare the values
 * too, it keeps apart keys that are made of other keys. */
static inline uint64_t rs_key_join(uint64_t key, int64_t value)
{
    key = (key + 0x9E3779B97F4A7C15u) * 0xBF58476D1CE4E5B9u;
    key = ((key ^ key >> 31) + (uint64_t)value) * 0x94D049BB133111EBu;
    return key ^ key >> 29;
}

/* Numbers keys from 0 in the order in which they first come. A zeroed one is empty. */
struct rs_numbering {
    RS_VEC(uint64_t) keys;
    struct rs_index index;
};

/* RS_NO_BUCKET, with `keys.failed` set, if memory has run out. */
uint32_t rs_numbering_take(struct rs_numbering *numbering, uint64_t key);

/* RS_NO_BUCKET if the key has no number. */
uint32_t rs_numbering_find(const struct rs_numbering *numbering, uint64_t key);

/* Passes a failure on to `arena`. */
void rs_numbering_free(struct rs_numbering *numbering, struct rs_arena *arena);

/* Bucket b holds items[first[b]] up to items[first[b + 1]], ascending. */
struct rs_buckets {
    size_t count;
    uint32_t *first, *items;
};

/* Leaves out items whose bucket is RS_NO_BUCKET. Has no buckets if memory has run out. */
struct rs_buckets rs_buckets_make(const uint32_t *bucket_of, size_t item_count, size_t bucket_count,
                                  struct rs_arena *arena);

static inline size_t rs_bucket_size(const struct rs_buckets *buckets, size_t bucket)
{
    return buckets->first[bucket + 1] - buckets->first[bucket];
}

static inline uint32_t *rs_bucket_items(const struct rs_buckets *buckets, size_t bucket)
{
    return buckets->items + buckets->first[bucket];
}

#endif
