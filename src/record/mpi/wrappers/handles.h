/* record/mpi/wrappers/handles.h: a table from MPI's handles to what we know of them. */
#ifndef RS_RECORD_MPI_WRAPPERS_HANDLES_H
#define RS_RECORD_MPI_WRAPPERS_HANDLES_H

#include "record/recorder.h"

/* A handle is a pointer in Open MPI and an int in MPICH. */
#define RS_HANDLE_KEY(handle) ((uintptr_t)(handle))

/* The first member of whatever a table holds. */
struct rs_handle {
    struct rs_handle *next;
    uintptr_t key;
    uint64_t serial; /* the order of insertion, from 1 */
};

/* A key may be present several times: MPI hands out one handle for all sends that completed at
 * once, and may reuse a handle in one thread before another has told us that it is done with it. */
struct rs_handles {
    struct rs_handle **buckets;
    size_t bucket_count; /* 0 or a power of two */
    size_t count;
    uint64_t serial; /* of the latest insertion */
};

/* False if there are no buckets and no memory for any. */
bool rs_handles_grow(struct rs_handles *table);

RS_INLINE struct rs_handle **rs_handles_bucket(const struct rs_handles *table, uintptr_t key)
{
    return &table->buckets[(key * 0x9e3779b97f4a7c15 >> 32) & (table->bucket_count - 1)];
}

RS_INLINE bool rs_handles_insert(struct rs_handles *table, struct rs_handle *handle, uintptr_t key)
{
    if (RS_UNLIKELY(table->count >= table->bucket_count) && !rs_handles_grow(table))
        return false;
    struct rs_handle **bucket = rs_handles_bucket(table, key);
    *handle = (struct rs_handle){*bucket, key, table->serial + 1};
    __atomic_store_n(&table->serial, handle->serial, __ATOMIC_RELAXED);
    *bucket = handle;
    table->count++;
    return true;
}

/* The newest entry for `key` among those up to the serial `newest`, or NULL. */
RS_INLINE void *rs_handles_find(const struct rs_handles *table, uintptr_t key, uint64_t newest)
{
    struct rs_handle *handle = table->count ? *rs_handles_bucket(table, key) : NULL;

    while (handle && (handle->key != key || handle->serial > newest))
        handle = handle->next;
    return handle;
}

RS_INLINE void rs_handles_remove(struct rs_handles *table, const struct rs_handle *handle)
{
    struct rs_handle **link = rs_handles_bucket(table, handle->key);

    while (*link != handle)
        link = &(*link)->next;
    *link = handle->next;
    table->count--;
}

#endif
