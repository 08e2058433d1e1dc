/* record/opencl/handles.c: a hash table that only grows. */
#include "record/opencl/handles.h"
#include "record/opencl/layer.h"

#include <stdlib.h>

static size_t bucket_of(const void *handle)
{
    return (uint64_t)(uintptr_t)handle * 0x9e3779b97f4a7c15 >> (64 - RS_CL_BUCKET_BITS);
}

void *rs_cl_handles_find(const struct rs_cl_handles *handles, const void *handle)
{
    struct rs_cl_entry *entry =
        __atomic_load_n(&handles->buckets[bucket_of(handle)], __ATOMIC_ACQUIRE);

    while (entry && entry->handle != handle)
        entry = entry->same_bucket;
    return entry;
}

void *rs_cl_handles_add(struct rs_cl_handles *handles, const void *handle, size_t entry_bytes)
{
    struct rs_cl_entry **bucket = &handles->buckets[bucket_of(handle)];

    rs_cl_lock();
    struct rs_cl_entry *entry = rs_cl_handles_find(handles, handle);
    if (!entry) {
        entry = calloc(1, entry_bytes);
        if (entry) {
            *entry = (struct rs_cl_entry){handle, *bucket};
            __atomic_store_n(bucket, entry, __ATOMIC_RELEASE);
        }
    }
    rs_cl_unlock();
    return entry;
}
