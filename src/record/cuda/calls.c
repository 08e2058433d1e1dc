/* record/cuda/calls.c: times the calls of the runtime and the driver, from CUPTI's callbacks. */
#include "record/cuda/backend.h"

#include <stdlib.h>

enum {
    LAUNCH_SLOTS = 1 << 20, /* how many calls may pass before a launch's record arrives */
    NOT_READY = 600         /* the answer of a query, in both APIs, and no failure */
};

struct function {
    struct rs_function base;
    bool starts_work, starts_kernel, starts_graph, can_fail, allocates_managed, ends_context;
    rs_cuda_graph_step *graph_step;
    char name[];
};

static struct function *_Atomic functions[2][RS_CUDA_IDS];

/* The calls that started work, by correlation id. Only a trace touches these pages. */
static struct launch {
    _Atomic uint32_t correlation;
    _Atomic uint64_t ticks;
} launches[LAUNCH_SLOTS];

_Atomic uint32_t rs_cuda_awaited_buffer;

/* The thread's outermost call. */
static _Thread_local struct open_call {
    const struct function *function;
    uint32_t buffers_taken; /* before it, if it starts a kernel */
    struct rs_call call;
} open_call __attribute__((tls_model("initial-exec")));

bool rs_cuda_is_getter(const char *function)
{
    static const char *const words[] = {"Get",         "PeekAt",           "IsCapturing",
                                        "Occupancy",   "CanAccess",        "CaptureMode",
                                        "ChannelDesc", "CallConfiguration"};

    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strstr(function, words[i]))
            return true;
    return false;
}

static bool returns_status(const char *name)
{
    static const char *const others[] = {"cudaGetErrorName", "cudaGetErrorString",
                                         "cudaCreateChannelDesc", "cudaGetLastError",
                                         "cudaPeekAtLastError"};

    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (strncmp(name, others[i], strlen(others[i])) == 0)
            return false;
    return name[0] != '_';
}

static __attribute__((noinline)) struct function *describe(struct function *_Atomic *slot,
                                                           const char *name)
{
    struct function *function = name ? calloc(1, sizeof *function + strlen(name) + 1) : NULL;
    struct function *known = NULL;

    if (!function)
        return NULL;
    memcpy(function->name, name, strlen(name) + 1);
    function->base = (struct rs_function){function->name, &rs_cuda_backend};
    function->starts_kernel = strstr(name, "Launch") && !strstr(name, "HostFunc");
    function->base.has_stubs = function->starts_kernel;
    function->starts_work =
        function->starts_kernel || strstr(name, "Memcpy") || strstr(name, "Memset");
    function->can_fail = returns_status(name);
    function->allocates_managed = strstr(name, "llocManaged");
    function->starts_graph = strstr(name, "GraphLaunch");
    function->ends_context = strstr(name, "cudaDeviceReset");
    function->graph_step = rs_cuda_graph_step_of(name);
    if (strstr(name, "BeginCapture"))
        rs_graph_watch = RS_GRAPHS_WATCHED;
    if (atomic_compare_exchange_strong(slot, &known, function))
        return function;
    free(function);
    return known;
}

static void note_launch(const struct rs_call *call, const struct function *function,
                        uint32_t correlation)
{
    struct launch *launch = &launches[correlation % LAUNCH_SLOTS];

    atomic_store_explicit(&launch->ticks, call->start_ticks, memory_order_relaxed);
    atomic_store_explicit(&launch->correlation, correlation, memory_order_release);
    if (function->starts_kernel)
        call->thread->launch_ticks = call->start_ticks;
}

uint64_t rs_cuda_launch_ticks(uint32_t correlation)
{
    struct launch *launch = &launches[correlation % LAUNCH_SLOTS];

    return rs_recorder_settings.trace && launch->correlation == correlation ? launch->ticks : 0;
}

/* The driver's calls within one of the runtime's are not counted, but may give the work its id. */
RS_INLINE void enter(struct open_call *open, struct function *function, uint32_t correlation)
{
    if (!open->function) {
        /* As NVIDIA's own injection sample does, while the context's records are still there. */
        if (RS_UNLIKELY(function->ends_context))
            rs_cuda_flush(0);
        /* Finding the program's frame beyond CUPTI's takes a walk, which only launches are worth.
         */
        if (!rs_call_begin_at(&open->call, &function->base,
                              function->starts_kernel ? __builtin_return_address(0) : NULL))
            return;
        open->function = function;
        if (function->starts_kernel)
            open->buffers_taken = rs_cuda_buffers_taken;
    }
    if (open->call.thread->tracing && function->starts_work)
        note_launch(&open->call, function, correlation);
}

RS_INLINE void leave(struct open_call *open, const struct function *function,
                     const CUpti_CallbackData *data)
{
    const int *status = data->functionReturnValue;
    bool failed = function->can_fail && status && *status != 0 && *status != NOT_READY;

    rs_call_end(&open->call, failed);
    open->function = NULL;
    if (RS_UNLIKELY(function->graph_step) && !failed && data->functionParams)
        function->graph_step(data->functionParams, &open->call);
    /* It is written once for each buffer, so threads do not fight over it. Once the program
     * captures graphs, only the launch of a graph is sure to start work. */
    if (function->starts_kernel && RS_UNLIKELY(rs_cuda_awaited_buffer <= open->buffers_taken) &&
        !failed && (function->starts_graph || rs_graph_watch == RS_GRAPHS_ABSENT))
        rs_cuda_awaited_buffer = open->buffers_taken + 1;
    if (RS_UNLIKELY(function->allocates_managed) && !failed)
        rs_cuda_migrations_expect();
}

void rs_cuda_call_event(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const CUpti_CallbackData *data)
{
    struct function *_Atomic *slot =
        &functions[domain == CUPTI_CB_DOMAIN_DRIVER_API][id % RS_CUDA_IDS];
    struct function *function = atomic_load_explicit(slot, memory_order_acquire);
    struct open_call *open = &open_call;

    if (RS_UNLIKELY(!function))
        function = describe(slot, data->functionName);
    if (RS_UNLIKELY(!function || id >= RS_CUDA_IDS))
        rs_recorder_lose(RS_REC_LOSS_CALLS, data->callbackSite == CUPTI_API_ENTER);
    else if (data->callbackSite == CUPTI_API_ENTER)
        enter(open, function, data->correlationId);
    else if (open->function == function) /* the call that loaded us has an exit but no entry */
        leave(open, function, data);
}
