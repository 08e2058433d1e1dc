/* record/opencl/handles.h: finds what we keep about an OpenCL object by its handle.
 *
 * OpenCL does not say when an object dies, so entries are never freed: the next object at the same
 * address takes the entry over. Look-ups therefore need no lock, and their results stay valid. */
#ifndef RS_RECORD_OPENCL_HANDLES_H
#define RS_RECORD_OPENCL_HANDLES_H

#include <stddef.h>

/* The first member of every entry. */
struct rs_cl_entry {
    const void *handle;
    struct rs_cl_entry *same_bucket;
};

enum {
    RS_CL_BUCKET_BITS = 14
};

struct rs_cl_handles {
    struct rs_cl_entry *buckets[1 << RS_CL_BUCKET_BITS];
};

/* NULL if the handle was never added. */
void *rs_cl_handles_find(const struct rs_cl_handles *handles, const void *handle);

/* The handle's entry: its old one, or a new one of zeros. NULL if memory ran out. */
void *rs_cl_handles_add(struct rs_cl_handles *handles, const void *handle, size_t entry_bytes);

#endif
