/* record/nccl/wrapping.h: what the wrappers of NCCL's and RCCL's functions share. */
#ifndef RS_RECORD_NCCL_WRAPPING_H
#define RS_RECORD_NCCL_WRAPPING_H

#include "record/nccl/operations.h"

struct rs_nccl_function {
    struct rs_function counted;
    struct rs_replacement replaced;
    struct rs_replacement profiled; /* the second name, which other tools' wrappers call */
};

/* Starts the wrapper of `name`, which returns an ncclResult_t. List it in functions.c. */
#define RS_NCCL_WRAPPER(name, ...)                                               \
    static int wrap_##name(__VA_ARGS__);                                         \
    struct rs_nccl_function rs_nccl_##name = {{#name, &rs_nccl_backend},         \
                                              {#name, (void *)wrap_##name},      \
                                              {"p" #name, (void *)wrap_##name}}; \
    static int wrap_##name(__VA_ARGS__)

/* A call that is not to be recorded goes straight on; otherwise `call` is open, and `real` is
 * NCCL's function. */
#define RS_NCCL_BEGIN(name, ...)                                                        \
    __typeof__(wrap_##name) *real = (__typeof__(real))rs_nccl_##name.replaced.real;     \
    struct rs_call call;                                                                \
    if ((RS_UNLIKELY(!rs_nccl_is_wrapped) && !rs_nccl_start_wrapping()) ||              \
        !rs_call_begin_at(&call, &rs_nccl_##name.counted, __builtin_return_address(0))) \
    return real(__VA_ARGS__)

/* False if this process is not to be recorded. */
bool rs_nccl_start_wrapping(void);

static inline bool rs_nccl_failed(int result)
{
    return result != RS_NCCL_SUCCESS && result != RS_NCCL_IN_PROGRESS;
}

static inline bool rs_nccl_is_in_group(void)
{
    return rs_nccl_open_group && rs_nccl_open_group->depth > 0;
}

/* The communicator of a handle that is ready for use. NULL if NCCL does not take the handle. */
struct rs_nccl_comm *rs_nccl_comm_settle(void *handle);

RS_INLINE struct rs_nccl_comm *rs_nccl_comm_in_use(void *handle)
{
    struct rs_nccl_comm *comm = *rs_nccl_comm_guess(handle);

    return RS_LIKELY(comm && handle && rs_nccl_comm_has(comm, handle) && comm->is_settled)
               ? comm
               : rs_nccl_comm_settle(handle);
}

#endif
