/* record/opencl/layer.h: what all wrappers share: the way to the runtime, and timing a call. */
#ifndef RS_RECORD_OPENCL_LAYER_H
#define RS_RECORD_OPENCL_LAYER_H

#include "record/recorder.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

extern struct rs_backend rs_cl_backend;

/* The runtime, or the next layer. Calls made through it are not recorded. */
extern cl_icd_dispatch rs_cl_next;

/* Guards this back end's lists. Never call the runtime under it: the runtime runs the program's
 * callbacks, and they come back here. */
void rs_cl_lock(void);
void rs_cl_unlock(void);

/* Each file of wrappers enters its own. */
void rs_cl_install_plain_calls(cl_icd_dispatch *table);
void rs_cl_install_discovery(cl_icd_dispatch *table);
void rs_cl_install_queues(cl_icd_dispatch *table);
void rs_cl_install_waits(cl_icd_dispatch *table);
void rs_cl_install_allocations(cl_icd_dispatch *table);
void rs_cl_install_kernels(cl_icd_dispatch *table);
void rs_cl_install_transfers(cl_icd_dispatch *table);
void rs_cl_install_extensions(cl_icd_dispatch *table);

#define RS_CL_INSTALL(table, name) ((table)->name = wrap_##name)

/* ---- Timing a call. One that cannot be recorded has no thread. ---- */

void rs_cl_begin_nested(struct rs_call *call, struct rs_function *function);

RS_INLINE void rs_cl_begin(struct rs_call *call, struct rs_function *function, const void *caller)
{
    if (RS_UNLIKELY(!rs_call_begin_at(call, function, caller))) {
        struct rs_call nested; /* so that `call` can stay in registers */

        rs_cl_begin_nested(&nested, function);
        *call = nested;
    }
}

/* Whether the call succeeded. What follows, up to rs_cl_leave, is not part of its time. */
RS_INLINE bool rs_cl_stop(struct rs_call *call, cl_int status)
{
    if (call->thread)
        rs_call_stop(call, status != CL_SUCCESS);
    return status == CL_SUCCESS;
}

RS_INLINE void rs_cl_leave(const struct rs_call *call)
{
    if (call->thread)
        rs_call_leave(call);
}

/* Declares `call` and starts it. */
#define RS_CL_BEGIN(name)                                         \
    static struct rs_function function = {#name, &rs_cl_backend}; \
    struct rs_call call;                                          \
    rs_cl_begin(&call, &function, __builtin_return_address(0))

/* ---- Defining wrappers ----
 *
 * These define wrap_NAME, which times `real`, a function with the parenthesised `parameters`, and
 * evaluates `on_success` afterwards. They end in a declaration, to take a semicolon. */

#define RS_CL_LIST(...) __VA_ARGS__

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists */

/* For a function that returns its status. */
#define RS_CL_WRAP_AS(name, real, parameters, arguments, on_success) \
    static cl_int wrap_##name parameters                             \
    {                                                                \
        RS_CL_BEGIN(name);                                           \
        cl_int status = real arguments;                              \
        if (rs_cl_stop(&call, status))                               \
            on_success;                                              \
        rs_cl_leave(&call);                                          \
        return status;                                               \
    }                                                                \
    struct rs_call

/* For a function that returns an object, `made`, and has a last parameter for its status. */
#define RS_CL_WRAP_MAKER_AS(type, name, real, parameters, arguments, on_success) \
    static type wrap_##name(RS_CL_LIST parameters, cl_int *status_out)           \
    {                                                                            \
        cl_int status = CL_SUCCESS;                                              \
        RS_CL_BEGIN(name);                                                       \
        type made = real(RS_CL_LIST arguments, &status);                         \
        if (rs_cl_stop(&call, status))                                           \
            on_success;                                                          \
        rs_cl_leave(&call);                                                      \
        if (status_out)                                                          \
            *status_out = status;                                                \
        return made;                                                             \
    }                                                                            \
    struct rs_call

/* NOLINTEND(bugprone-macro-parentheses) */

#define RS_CL_WRAP(name, ...) RS_CL_WRAP_AS(name, rs_cl_next.name, __VA_ARGS__)
#define RS_CL_WRAP_MAKER(type, name, ...) \
    RS_CL_WRAP_MAKER_AS(type, name, rs_cl_next.name, __VA_ARGS__)

#define RS_CL_NOTHING (void)0

#endif
