/* base/tuples.h: a map from a few integers to one. A zeroed map is empty. */
#ifndef RS_BASE_TUPLES_H
#define RS_BASE_TUPLES_H

#include "base/index.h"
#include "base/vec.h"

struct rs_tuple {
    int64_t a, b, c, d;
};

struct rs_tuple_entry {
    struct rs_tuple key;
    int64_t value;
};

struct rs_tuples {
    RS_VEC(struct rs_tuple_entry) entries; /* in order of first use; `failed` is the map's */
    struct rs_index index;
    int64_t spare;
};

#define RS_TUPLE(...) ((struct rs_tuple){__VA_ARGS__})

static inline uint64_t rs_tuple_hash(struct rs_tuple key)
{
    return rs_hash_int(rs_hash_int(rs_hash_int(rs_hash_int(0, key.a), key.b), key.c), key.d);
}

/* NULL if the key is absent. */
static inline int64_t *rs_tuples_find(const struct rs_tuples *tuples, struct rs_tuple key)
{
    for (struct rs_probe probe = rs_index_probe(&tuples->index, rs_tuple_hash(key));
         tuples->entries.items && rs_index_next(&tuples->index, &probe);) {
        struct rs_tuple_entry *entry = &tuples->entries.items[probe.item];

        if (entry->key.a == key.a && entry->key.b == key.b && entry->key.c == key.c &&
            entry->key.d == key.d)
            return &entry->value;
    }
    return NULL;
}

/* 0 if the key is absent. */
static inline int64_t rs_tuples_get(const struct rs_tuples *tuples, struct rs_tuple key)
{
    const int64_t *value = rs_tuples_find(tuples, key);

    return value ? *value : 0;
}

int64_t *rs_tuples_add(struct rs_tuples *tuples, struct rs_tuple key);

/* The key's value, which starts as 0. Never NULL, and valid until the next key is added. */
static inline int64_t *rs_tuples_at(struct rs_tuples *tuples, struct rs_tuple key)
{
    int64_t *value = rs_tuples_find(tuples, key);

    return value ? value : rs_tuples_add(tuples, key);
}

/* Leaves it empty. False if memory ran out at any point. */
bool rs_tuples_free(struct rs_tuples *tuples);

#endif
