/* record/shim/allocations.h: what kind of memory an address is, from the allocations seen. */
#ifndef RS_RECORD_SHIM_ALLOCATIONS_H
#define RS_RECORD_SHIM_ALLOCATIONS_H

#include "record/shim/shim.h"

/* iprof's letters M, H, D and S. */
enum rs_memory_kind {
    RS_MEMORY_PLAIN, /* in no allocation of the runtime: normally pageable host memory */
    RS_MEMORY_HOST,
    RS_MEMORY_DEVICE,
    RS_MEMORY_SHARED,
    RS_MEMORY_KINDS
};

struct rs_memory {
    enum rs_memory_kind kind;
    int32_t place; /* a device, RS_REC_HOST or RS_REC_NONE */
};

/* These four take the lock. `owner` is the object, if any, with whose end the memory goes too. */
void rs_allocation_add(const void *start, size_t bytes, struct rs_memory memory, const void *owner);
struct rs_memory rs_allocation_at(const void *address);

/* Call these before the memory is freed: then another thread can be given its addresses. `bytes`
 * may be 0, for the one allocation at `start`. */
void rs_allocations_remove(const void *start, size_t bytes);
void rs_allocations_remove_owned(const void *owner);

/* The id of `function(M2D)`, or with a NULL `from`, of `function(D)`. */
uint32_t rs_copy_name(struct rs_shim_function *function, const struct rs_memory *from,
                      struct rs_memory to);

#endif
