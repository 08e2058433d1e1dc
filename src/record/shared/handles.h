/* record/shared/handles.h: finds what we keep about a runtime's object by its handle.
 *
 * Not every runtime says when an object dies, so entries are never freed: the next object at the
 * same address takes the entry over. Nothing here needs a lock, and results stay valid. */
#ifndef RS_RECORD_SHARED_HANDLES_H
#define RS_RECORD_SHARED_HANDLES_H

#include <stddef.h>

/* The first member of every entry. */
struct rs_handle_entry {
    const void *handle;
    struct rs_handle_entry *same_bucket;
};

enum {
    RS_HANDLE_BUCKET_BITS = 14
};

struct rs_handles {
    struct rs_handle_entry *buckets[1 << RS_HANDLE_BUCKET_BITS];
};

/* NULL if the handle was never added. */
void *rs_handles_find(const struct rs_handles *handles, const void *handle);

/* The handle's entry: its old one, or a new one of zeros. NULL if memory ran out. */
void *rs_handles_add(struct rs_handles *handles, const void *handle, size_t entry_bytes);

#endif
