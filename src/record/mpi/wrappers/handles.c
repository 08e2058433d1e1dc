/* record/mpi/wrappers/handles.c: growing a table of handles. */
#include "record/mpi/wrappers/handles.h"

#include <stdlib.h>

enum {
    FIRST_BUCKETS = 256
};

static struct rs_handle *reversed(struct rs_handle *chain)
{
    struct rs_handle *result = NULL;

    for (struct rs_handle *next; chain; chain = next) {
        next = chain->next;
        chain->next = result;
        result = chain;
    }
    return result;
}

bool rs_handles_grow(struct rs_handles *table)
{
    struct rs_handle **old = table->buckets;
    size_t old_count = table->bucket_count, count = old_count ? old_count * 2 : FIRST_BUCKETS;
    struct rs_handle **buckets = calloc(count, sizeof *buckets);

    if (!buckets)
        return old != NULL;
    table->buckets = buckets;
    table->bucket_count = count;
    for (size_t i = 0; i < old_count; i++) {
        /* Oldest first, so that the newest of equal keys ends up in front again. */
        for (struct rs_handle *handle = reversed(old[i]), *next; handle; handle = next) {
            struct rs_handle **bucket = rs_handles_bucket(table, handle->key);

            next = handle->next;
            handle->next = *bucket;
            *bucket = handle;
        }
    }
    free(old);
    return true;
}
