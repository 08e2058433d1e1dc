/* Shows the double's calls to whichever CUPTI has hooked itself in. */
#include "rig.h"

#include <time.h>

static void ignore_call(const struct rig_call *call)
{
    (void)call;
}

static void ignore_record(const void *record, size_t bytes)
{
    (void)record, (void)bytes;
}

static uint64_t wall_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

struct rig_hooks rig_hooks = {ignore_call, ignore_record, wall_ns};

static _Thread_local uint32_t depth, correlation;

/* The driver's calls within one of the runtime's share its id. */
struct rig_call rig_enter(CUpti_CallbackDomain domain, CUpti_CallbackId id, const char *name,
                          const void *arguments)
{
    static _Atomic uint32_t calls;

    if (depth++ == 0)
        correlation = ++calls;

    struct rig_call call = {
        domain,
        id,
        {CUPTI_API_ENTER, name, arguments, .correlationId = correlation},
        depth == 1 ? rig_hooks.now_ns() : 0,
    };
    rig_hooks.call(&call);
    return call;
}

int rig_leave(struct rig_call *call, int status)
{
    depth--;
    call->data.callbackSite = CUPTI_API_EXIT;
    call->data.functionReturnValue = &status;
    rig_hooks.call(call);
    call->data.functionReturnValue = NULL;
    return status;
}

int rig_report(CUpti_CallbackDomain domain, CUpti_CallbackId id, const char *name, int status)
{
    struct rig_call call = rig_enter(domain, id, name, NULL);

    return rig_leave(&call, status);
}
