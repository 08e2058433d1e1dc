/* The least that timing a call of Level Zero or HIP can cost, as bare.c is for MPI. */
#include "record/recorder.h"

#include <dlfcn.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parameter lists. */
#define BARE(name, parameters, arguments)      \
    RS_EXPORT int name parameters              \
    {                                          \
        static volatile uint64_t calls, ticks; \
        static int(*real) parameters;          \
                                               \
        if (RS_UNLIKELY(!real))                \
            real = dlsym(RTLD_NEXT, #name);    \
        uint64_t start = rs_clock_ticks(true); \
        int result = real arguments;           \
        ticks += rs_clock_ticks(true) - start; \
        calls++;                               \
        return result;                         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

struct dim3 {
    uint32_t x, y, z;
};

BARE(zeDeviceGetStatus, (void *device), (device))
BARE(zeCommandListAppendLaunchKernel,
     (void *list, void *kernel, void *groups, void *signal, uint32_t wait_count, void *waits),
     (list, kernel, groups, signal, wait_count, waits))
BARE(hipGetDevice, (int *device), (device))
BARE(hipLaunchKernel,
     (void *stub, struct dim3 grid, struct dim3 block, void *values, size_t shared, void *stream),
     (stub, grid, block, values, shared, stream))
