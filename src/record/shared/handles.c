/* record/shared/handles.c: a hash table that only grows. */
#include "record/shared/handles.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

static size_t bucket_of(const void *handle)
{
    return (uint64_t)(uintptr_t)handle * 0x9e3779b97f4a7c15 >> (64 - RS_HANDLE_BUCKET_BITS);
}

void *rs_handles_find(const struct rs_handles *handles, const void *handle)
{
    struct rs_handle_entry *entry =
        __atomic_load_n(&handles->buckets[bucket_of(handle)], __ATOMIC_ACQUIRE);

    while (entry && entry->handle != handle)
        entry = entry->same_bucket;
    return entry;
}

void *rs_handles_add(struct rs_handles *handles, const void *handle, size_t entry_bytes)
{
    struct rs_handle_entry **bucket = &handles->buckets[bucket_of(handle)];
    struct rs_handle_entry *fresh = NULL;

    for (;;) {
        struct rs_handle_entry *first = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
        void *found = rs_handles_find(handles, handle);

        if (found) {
            free(fresh);
            return found;
        }
        fresh = fresh ? fresh : calloc(1, entry_bytes);
        if (!fresh)
            return NULL;
        *fresh = (struct rs_handle_entry){handle, first};
        if (__atomic_compare_exchange_n(bucket, &first, fresh, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
            return fresh;
    }
}
