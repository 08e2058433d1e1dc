/* record/nccl/wrapping.h: what the wrappers of NCCL's and RCCL's functions share. */
#ifndef RS_RECORD_NCCL_WRAPPING_H
#define RS_RECORD_NCCL_WRAPPING_H

#include "record/nccl/operations.h"

struct rs_nccl_site {
    const void *caller;
    void *real;
    struct rs_nccl_site *next;
};

struct rs_nccl_function {
    struct rs_function base;
    struct rs_nccl_site *_Atomic sites;
    atomic_bool is_recorded; /* valid once it has a site */
};

/* The function of NCCL that the thread called last, which tells which NCCL it is using. */
extern _Thread_local void *rs_nccl_entered __attribute__((tls_model("initial-exec")));

/* `caller` is any address in the calling library. Never NULL: without the real function, it is one
 * that fails. */
void *rs_nccl_resolve(struct rs_nccl_function *function, const void *caller);

RS_INLINE void *rs_nccl_real(struct rs_nccl_function *function, const void *caller)
{
    const struct rs_nccl_site *site = atomic_load_explicit(&function->sites, memory_order_acquire);

    return rs_nccl_entered = RS_LIKELY(site && site->caller == caller && site->real)
                                 ? site->real
                                 : rs_nccl_resolve(function, caller);
}

/* Starts the exported function `name`, which returns an ncclResult_t. A call that is not to be
 * recorded goes straight on; otherwise `call` is open, and `real` is NCCL's function. */
#define RS_NCCL_WRAP(name, ...)                                                   \
    static struct rs_nccl_function function = {{#name, &rs_nccl_backend}};        \
    __typeof__(name) *real =                                                      \
        (__typeof__(name) *)rs_nccl_real(&function, __builtin_return_address(0)); \
    struct rs_call call;                                                          \
    if (!function.is_recorded || !rs_call_begin(&call, &function.base))           \
    return real(__VA_ARGS__)

#define RS_NCCL_EXPORT(name, ...)    \
    RS_EXPORT int name(__VA_ARGS__); \
    int name(__VA_ARGS__)

static inline bool rs_nccl_failed(int result)
{
    return result != RS_NCCL_SUCCESS && result != RS_NCCL_IN_PROGRESS;
}

/* How many ncclGroupStart the calling thread has open. */
extern _Thread_local int rs_nccl_group_depth __attribute__((tls_model("initial-exec")));

/* The communicator of a handle that is ready for use. NULL if its making was not seen. */
struct rs_nccl_comm *rs_nccl_comm_settle(void *handle);

RS_INLINE struct rs_nccl_comm *rs_nccl_comm_in_use(void *handle)
{
    struct rs_nccl_comm *comm = *rs_nccl_comm_guess(handle);

    return RS_LIKELY(comm && handle && rs_nccl_comm_has(comm, handle) && comm->size > 0)
               ? comm
               : rs_nccl_comm_settle(handle);
}

#endif
