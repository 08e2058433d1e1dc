/* The least that timing a call of Level Zero or HIP can cost, as bare.c is for MPI. With
 * WITH_EVENTS, also the least for device time: the runtime's own calls, on events that are reused
 * at once. It has no queue of commands, no lock and no placing on the host's clock. */
#include "record/recorder.h"

#include <dlfcn.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parameter lists. */
#define REAL(name, parameters)           \
    static int(*real_##name) parameters; \
    if (RS_UNLIKELY(!real_##name))       \
    real_##name = dlsym(RTLD_NEXT, #name)

#define TIMED(name, parameters, arguments)     \
    static int timed_##name parameters         \
    {                                          \
        static volatile uint64_t calls, ticks; \
        REAL(name, parameters);                \
        uint64_t start = rs_clock_ticks(true); \
        int result = real_##name arguments;    \
        ticks += rs_clock_ticks(true) - start; \
        calls++;                               \
        return result;                         \
    }

#define BARE(name, parameters, arguments) \
    TIMED(name, parameters, arguments)    \
    RS_EXPORT int name parameters __attribute__((alias("timed_" #name)));
/* NOLINTEND(bugprone-macro-parentheses) */

#ifdef WITH_EVENTS
#define LAUNCH TIMED
#else
#define LAUNCH BARE
#endif

struct dim3 {
    uint32_t x, y, z;
};

BARE(zeDeviceGetStatus, (void *device), (device))
LAUNCH(zeCommandListAppendLaunchKernel,
       (void *list, void *kernel, void *groups, void *signal, uint32_t wait_count, void *waits),
       (list, kernel, groups, signal, wait_count, waits))
BARE(hipGetDevice, (int *device), (device))
LAUNCH(hipLaunchKernel,
       (void *stub, struct dim3 grid, struct dim3 block, void *values, size_t shared, void *stream),
       (stub, grid, block, values, shared, stream))

#ifdef WITH_EVENTS
static void *first, *second;

/* The descriptions are those of a pool and an event: for the host, with timestamps. */
RS_EXPORT int zeContextCreate(void *driver, void *description, void **context)
{
    REAL(zeContextCreate, (void *, void *, void **));
    REAL(zeEventPoolCreate, (void *, void *, uint32_t, void *, void **));
    REAL(zeEventCreate, (void *, void *, void **));
    void *pool;

    return real_zeContextCreate(driver, description, context) ||
           real_zeEventPoolCreate(*context, (uint32_t[6]){0x10, [4] = 5, 1}, 0, NULL, &pool) ||
           real_zeEventCreate(pool, (uint32_t[8]){0x11}, &first);
}

RS_EXPORT int zeCommandListAppendLaunchKernel(void *list, void *kernel, void *groups, void *signal,
                                              uint32_t wait_count, void *waits)
{
    REAL(zeEventHostReset, (void *));
    REAL(zeEventQueryKernelTimestamp, (void *, uint64_t *));
    uint64_t stamps[4];

    return real_zeEventHostReset(first) ||
           timed_zeCommandListAppendLaunchKernel(list, kernel, groups, signal ? signal : first,
                                                 wait_count, waits) ||
           real_zeEventQueryKernelTimestamp(first, stamps);
}

RS_EXPORT int hipLaunchKernel(void *stub, struct dim3 grid, struct dim3 block, void *values,
                              size_t shared, void *stream)
{
    REAL(hipEventCreateWithFlags, (void **, unsigned));
    REAL(hipEventRecord, (void *, void *));
    REAL(hipEventQuery, (void *));
    REAL(hipEventElapsedTime, (float *, void *, void *));
    float ms;

    if (!first &&
        (real_hipEventCreateWithFlags(&first, 0) || real_hipEventCreateWithFlags(&second, 0)))
        return 1;
    return real_hipEventRecord(first, stream) ||
           timed_hipLaunchKernel(stub, grid, block, values, shared, stream) ||
           real_hipEventRecord(second, stream) || real_hipEventQuery(second) ||
           real_hipEventElapsedTime(&ms, first, second);
}
#endif
