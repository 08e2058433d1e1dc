/* Streams, kernels, events and graphs. Work runs at once, on the thread that asks for it. */
#include "rig.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    KERNEL_NS = 2000,
    DEFAULT_STREAM_ID = 7
};

/* A kernel or a host function. */
struct node {
    const char *kernel;
    cudaHostFn_t function;
    void *argument;
    uint32_t stream_id;
    int device;
};

/* What NCCL hangs on a graph, to hear when the last copy of it is gone. */
struct user_object {
    cudaHostFn_t destroy;
    void *argument;
    struct user_object *next;
};

struct graph {
    struct node *nodes;
    size_t node_count;
    struct user_object *objects;
    uint64_t id;
    int references;
};

struct executable {
    struct graph *graph;
};

struct stream {
    uint32_t id;
    struct graph *capture;
    struct stream *next;
};

struct event {
    bool is_pending;
    struct graph *capture;
};

static struct stream default_stream = {DEFAULT_STREAM_ID};
static struct stream *_Atomic streams = &default_stream;
static _Atomic bool is_blocked;
static _Thread_local uint64_t next_start_ns, next_end_ns;

void rig_block_kernels(bool blocked)
{
    rig_stamp_channels(rig_hooks.now_ns() * !blocked, rig_hooks.now_ns() * !blocked);
    is_blocked = blocked;
}

void rig_time_next_kernel(uint64_t start_ns, uint64_t end_ns)
{
    next_start_ns = start_ns;
    next_end_ns = end_ns;
}

/* ---- Streams ---- */

static struct stream *stream_of(void *handle)
{
    return (uintptr_t)handle <= (uintptr_t)cudaStreamPerThread ? &default_stream : handle;
}

DOUBLE(cudaStreamCreate, struct stream **handle)
{
    static _Atomic uint32_t latest_id = DEFAULT_STREAM_ID;
    struct stream *stream = *handle = malloc(sizeof *stream);

    *stream = (struct stream){++latest_id, NULL, streams};
    while (!atomic_compare_exchange_weak(&streams, &stream->next, stream))
        continue;
    return 0;
}

SAME(cudaStreamCreateWithFlags, cudaStreamCreate)
SAME(cudaStreamCreateWithPriority, cudaStreamCreate)
SAME(cudaMemPoolCreate, cudaStreamCreate)

static int wait_for_kernels(struct rig_call call)
{
    while (is_blocked)
        usleep(10000);
    return rig_leave(&call, 0);
}

DOUBLE(cudaStreamSynchronize, void)
{
    return wait_for_kernels(rig_enter(RUNTIME(cudaStreamSynchronize, 3020), NULL));
}

DOUBLE(cudaDeviceSynchronize, void)
{
    return wait_for_kernels(rig_enter(RUNTIME(cudaDeviceSynchronize, 3020), NULL));
}

/* ---- Kernels ---- */

static void run(const struct node *node, uint32_t correlation)
{
    if (is_blocked)
        return;
    if (node->function) {
        node->function(node->argument);
        return;
    }

    CUpti_ActivityKernel10 record = {
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        .name = node->kernel,
        .correlationId = correlation,
        .deviceId = (uint32_t)node->device,
        .contextId = 1,
        .streamId = node->stream_id,
        .start = next_start_ns ? next_start_ns : rig_hooks.now_ns(),
    };
    record.end = next_start_ns ? next_end_ns : record.start + KERNEL_NS;
    /* So that the kernels of a graph follow each other. */
    while (!next_start_ns && rig_hooks.now_ns() < record.end)
        continue;
    next_start_ns = 0;
    record.gridX = record.gridY = record.gridZ = record.blockY = record.blockZ = 1;
    record.blockX = record.registersPerThread = 32;
    rig_stamp_channels(record.start, record.end);
    rig_hooks.record(&record, sizeof record);
}

static void submit(void *handle, struct node node, uint32_t correlation)
{
    struct stream *stream = stream_of(handle);
    struct graph *graph = stream->capture;

    node.stream_id = stream->id;
    node.device = rig_device;
    if (!graph) {
        run(&node, correlation);
        return;
    }
    graph->nodes = realloc(graph->nodes, (graph->node_count + 1) * sizeof node);
    graph->nodes[graph->node_count++] = node;
}

static int launch(struct rig_call call, void *stream, const char *kernel)
{
    rig_leave(&call, 0);
    submit(stream, (struct node){kernel}, call.data.correlationId);
    return 0;
}

/* A function's handle is its name. */
DOUBLE(cudaGetFuncBySymbol, const char **handle, const void *host_function)
{
    *handle = rig_kernel_name(host_function);
    return 0;
}

DOUBLE(cuLaunchKernelEx, const CUlaunchConfig *config, const char *handle)
{
    return launch(rig_enter(DRIVER(cuLaunchKernelEx), NULL), config->hStream, handle);
}

DOUBLE(cudaLaunchKernel, const void *host_function, dim3 grid, dim3 block, void **arguments,
       size_t shared_bytes, void *stream)
{
    (void)grid, (void)block, (void)arguments, (void)shared_bytes;
    return launch(rig_enter(RUNTIME(cudaLaunchKernel, 7000), NULL), stream,
                  rig_kernel_name(host_function));
}

/* NCCL's host functions hand work to its proxy thread, which a blocked kernel would not hold up. */
DOUBLE(cudaLaunchHostFunc, void *stream, cudaHostFn_t function, void *argument)
{
    if (stream_of(stream)->capture)
        submit(stream, (struct node){NULL, function, argument}, 0);
    else
        function(argument);
    return 0;
}

/* nvcc turns kernel<<<...>>>() into these four. */
static _Thread_local void *configured_stream;

DOUBLE(__cudaPushCallConfiguration, dim3 grid, dim3 block, size_t shared_bytes, void *stream)
{
    (void)grid, (void)block, (void)shared_bytes;
    configured_stream = stream;
    return 0;
}

DOUBLE(__cudaPopCallConfiguration, dim3 *grid, dim3 *block, size_t *shared_bytes, void **stream)
{
    *grid = *block = (dim3){1, 1, 1};
    *shared_bytes = 0;
    *stream = configured_stream;
    return 0;
}

DOUBLE(__cudaGetKernel, const void **handle, const void *host_function)
{
    *handle = host_function;
    return 0;
}

SAME(__cudaLaunchKernel, cudaLaunchKernel)

/* ---- Events ---- */

DOUBLE(cudaEventCreate, struct event **event)
{
    *event = calloc(1, sizeof **event);
    return 0;
}

DOUBLE(cudaEventRecord, struct event *event, void *stream)
{
    *event = (struct event){is_blocked, stream_of(stream)->capture};
    return rig_report(RUNTIME(cudaEventRecord, 3020), 0);
}

SAME(cudaEventCreateWithFlags, cudaEventCreate)
SAME(cudaEventRecordWithFlags, cudaEventRecord)

DOUBLE(cudaEventQuery, const struct event *event)
{
    return rig_report(RUNTIME(cudaEventQuery, 3020),
                      event->is_pending && is_blocked ? cudaErrorNotReady : 0);
}

DOUBLE(cudaEventElapsedTime, float *ms)
{
    *ms = KERNEL_NS / 1e6F;
    return 0;
}

/* ---- Graphs. As in CUDA, a tool sees the driver's call within the runtime's. ---- */

static struct graph *_Atomic open_capture;

/* Waiting for a captured event draws a stream into the capture. */
DOUBLE(cudaStreamWaitEvent, void *stream, const struct event *event)
{
    if (event->capture && event->capture == open_capture)
        stream_of(stream)->capture = event->capture;
    return rig_report(RUNTIME(cudaStreamWaitEvent, 3020), 0);
}

#define REPORT_BOTH(runtime, version, driver, ...)                                           \
    report_both(                                                                             \
        rig_enter(RUNTIME(runtime, version), &(runtime##_v##version##_params){__VA_ARGS__}), \
        DRIVER(driver))

/* Returns the correlation id. These functions take the same arguments in both APIs. */
static uint32_t report_both(struct rig_call outer, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const char *name)
{
    struct rig_call inner = rig_enter(domain, id, name, outer.data.functionParams);

    rig_leave(&inner, 0);
    rig_leave(&outer, 0);
    return outer.data.correlationId;
}

DOUBLE(cudaStreamBeginCapture, void *stream)
{
    static _Atomic uint64_t captures;
    struct graph *graph = malloc(sizeof *graph);

    *graph = (struct graph){.id = ++captures, .references = 1};
    open_capture = graph;
    stream_of(stream)->capture = graph;
    REPORT_BOTH(cudaStreamBeginCapture, 10000, cuStreamBeginCapture_v2, stream);
    return 0;
}

DOUBLE(cudaStreamEndCapture, void *stream, struct graph **graph)
{
    *graph = stream_of(stream)->capture;
    open_capture = NULL;
    for (struct stream *other = streams; other; other = other->next)
        other->capture = NULL;
    REPORT_BOTH(cudaStreamEndCapture, 10000, cuStreamEndCapture, stream, (cudaGraph_t *)graph);
    return 0;
}

DOUBLE(cudaStreamIsCapturing, void *stream, int *status)
{
    *status = stream_of(stream)->capture != NULL;
    return 0;
}

DOUBLE(cuStreamGetCaptureInfo_v2, void *stream, int *status, uint64_t *id, struct graph **graph)
{
    struct graph *capture = stream_of(stream)->capture;

    *status = capture != NULL;
    if (id && capture)
        *id = capture->id;
    if (graph)
        *graph = capture;
    return 0;
}

DOUBLE(cudaStreamGetCaptureInfo, void *stream, int *status, uint64_t *id, struct graph **graph,
       void **dependencies, void **edges, size_t *dependency_count)
{
    if (dependencies)
        *dependencies = NULL;
    if (edges)
        *edges = NULL;
    if (dependency_count)
        *dependency_count = 0;
    return double_cuStreamGetCaptureInfo_v2(stream, status, id, graph);
}

DOUBLE(cudaUserObjectCreate, struct user_object **object, void *argument, cudaHostFn_t destroy)
{
    *object = malloc(sizeof **object);
    **object = (struct user_object){destroy, argument};
    return 0;
}

DOUBLE(cudaGraphRetainUserObject, struct graph *graph, struct user_object *object)
{
    object->next = graph->objects;
    graph->objects = object;
    return 0;
}

DOUBLE(cudaGraphGetNodes, const struct graph *graph, void *nodes, size_t *count)
{
    *count = nodes ? 0 : graph->node_count;
    return 0;
}

DOUBLE(cudaGraphInstantiateWithFlags, struct executable **executable, struct graph *graph)
{
    *executable = malloc(sizeof **executable);
    (*executable)->graph = graph;
    graph->references++;
    REPORT_BOTH(cudaGraphInstantiateWithFlags, 11040, cuGraphInstantiateWithFlags,
                (cudaGraphExec_t *)executable, (cudaGraph_t)graph);
    return 0;
}

static void release(struct graph *graph)
{
    if (--graph->references > 0)
        return;
    for (const struct user_object *object = graph->objects; object; object = object->next)
        object->destroy(object->argument);
    free(graph->nodes);
    free(graph);
}

DOUBLE(cudaGraphDestroy, struct graph *graph)
{
    REPORT_BOTH(cudaGraphDestroy, 10000, cuGraphDestroy, (cudaGraph_t)graph);
    release(graph);
    return 0;
}

DOUBLE(cudaGraphExecDestroy, struct executable *executable)
{
    REPORT_BOTH(cudaGraphExecDestroy, 10000, cuGraphExecDestroy, (cudaGraphExec_t)executable);
    release(executable->graph);
    free(executable);
    return 0;
}

DOUBLE(cudaGraphLaunch, struct executable *executable, void *stream)
{
    uint32_t correlation =
        REPORT_BOTH(cudaGraphLaunch, 10000, cuGraphLaunch, (cudaGraphExec_t)executable, stream);

    for (size_t i = 0; i < executable->graph->node_count; i++)
        run(&executable->graph->nodes[i], correlation);
    return 0;
}
