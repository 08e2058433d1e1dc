/* record/shim/wrapper.h: the body of every generated wrapper.
 *
 * The including file defines STATUS, the type that the functions return; IS_FAILURE(status);
 * and `struct step`, which its rules share as `step`.
 *
 * RULE_function(arguments...) is three expressions, which may read and change the arguments:
 *   before  false: do not record this call
 *   again   after a failure; true: `before` has been undone, so make the call as it was asked for
 *   after   may read `status`
 * They may also use `self`, the function. Their time is not part of the call's. */
#ifndef RS_RECORD_SHIM_WRAPPER_H
#define RS_RECORD_SHIM_WRAPPER_H

#include "record/shim/shim.h"

#define NOTHING (void)0
#define PLAIN true, false, NOTHING
#define BEFORE(action) ((action), true), false, NOTHING
#define ON_SUCCESS(action) true, false, IF_SUCCESS(action)
#define IF_SUCCESS(action) (status ? NOTHING : (action))

/* The call that kernel<<<...>>>() is compiled to. */
#define HAS_STUBS(name) (__builtin_strcmp(name, "hipLaunchKernel") == 0)

#define WRAPPER(...) WRAPPER_WITH_RULE(__VA_ARGS__)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists */
#define WRAPPER_WITH_RULE(symbol, name, parameters, arguments, before, again, after)   \
    static STATUS wrap_##symbol parameters                                             \
    {                                                                                  \
        struct rs_shim_function *const self = &rs_shim_##symbol;                       \
        STATUS(*real) parameters = __atomic_load_n(&self->recorded, __ATOMIC_ACQUIRE); \
        struct step step;                                                              \
                                                                                       \
        if (RS_UNLIKELY(!real)) {                                                      \
            real = rs_shim_resolve(self);                                              \
            if (!__atomic_load_n(&self->recorded, __ATOMIC_ACQUIRE))                   \
                return real arguments;                                                 \
        }                                                                              \
        if (RS_UNLIKELY(RS_SHIM_THREAD.is_busy))                                       \
            return real arguments;                                                     \
        RS_SHIM_THREAD.is_busy = true;                                                 \
        STATUS status;                                                                 \
        if (before) {                                                                  \
            rs_shim_begin(&step.call, self, __builtin_return_address(0));              \
            status = real arguments;                                                   \
            if (IS_FAILURE(status) && (again))                                         \
                status = real arguments;                                               \
            rs_shim_end(&step.call, IS_FAILURE(status));                               \
            after;                                                                     \
        } else {                                                                       \
            status = real arguments;                                                   \
        }                                                                              \
        RS_SHIM_THREAD.is_busy = false;                                                \
        return status;                                                                 \
    }                                                                                  \
    struct rs_shim_function rs_shim_##symbol = {                                       \
        {name, &rs_shim.backend, .has_stubs = HAS_STUBS(name)}, {#symbol, wrap_##symbol}};
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
