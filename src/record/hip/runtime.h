/* record/hip/runtime.h: HIP's types, and the way to its functions. */
#ifndef RS_RECORD_HIP_RUNTIME_H
#define RS_RECORD_HIP_RUNTIME_H

#include "record/shared/handles.h"
#include "record/shim/shim.h"

#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>

#define FUNCTION(symbol) extern struct rs_shim_function rs_shim_##symbol;
#include "hip_functions.inc"
#undef FUNCTION

/* Put these around calls of ours that may fail, or hipGetLastError would tell the program. */
static inline hipError_t rs_hip_hide_errors_begin(void)
{
    return RS_REAL(hipPeekAtLastError)();
}

static inline void rs_hip_hide_errors_end(hipError_t before)
{
    if (before == hipSuccess)
        RS_REAL(hipGetLastError)();
}

#endif
