/* The side of the test double of NCCL that calls a profiler plugin.
 *
 * It shares no declaration with the back end. The offsets are those in the debug information of
 * NCCL 2.28.9, as `ptype /o ncclProfilerEventDescr_v1_t` prints them in gdb. */
#include "nccl_double.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    GROUP = 1,
    COLL = 2,
    P2P = 4,
    KERNEL_CH = 64,
    CE_COLL = 4096,
    KERNEL_CH_STOP = 22,
    CHANNELS = 2
};

/* An offset of 0 is a field that the version lacks. */
struct layout {
    int hash, function, count, peer, datatype, channels, algorithm, protocol;
};

static const struct layout collectives[] = {[1] = {32, 48, 72, 80, 84, 104, 106, 107},
                                            [2] = {32, 48, 72, 80, 88, 104, 112, 120},
                                            [3] = {32, 48, 72, 80, 88, 96, 104, 112},
                                            [4] = {0, 32, 56, 64, 72, 80, 88, 96}};
static const struct layout messages[] = {[1] = {32, 40, 64, 72, 56},
                                         [2] = {32, 40, 64, 72, 56},
                                         [3] = {32, 40, 64, 72, 56},
                                         [4] = {0, 24, 48, 56, 40, 60}};

static struct {
    const char *name;
    void *init;
    int (*start)(void *context, void **handle, void *event);
    int (*stop)(void *handle);
    int (*record)(void *handle, int state, void *arguments);
    int (*finalize)(void *context);
} * plugin;

static int version;
static _Atomic int mask;

static void load(void)
{
    const char *path = getenv("NCCL_PROFILER_PLUGIN");
    char symbol[32];

    version = (int)double_setting("DOUBLE_NCCL_PLUGIN", 0);
    snprintf(symbol, sizeof symbol, "ncclProfiler_v%d", version);
    if (path && version > 0)
        plugin = dlsym(dlopen(path, RTLD_NOW), symbol);
}

void plugin_open(struct ncclComm *comm)
{
    static pthread_once_t loaded = PTHREAD_ONCE_INIT;

    pthread_once(&loaded, load);
    if (plugin && version <= 3)
        ((int (*)(void **, int *))plugin->init)(&comm->context, (int *)&mask);
    else if (plugin && version == 4)
        ((int (*)(void **, int *, const char *, uint64_t, int, int, int, void *))plugin->init)(
            &comm->context, (int *)&mask, NULL, comm->hash, 1, comm->size, comm->rank, NULL);
    else if (plugin)
        ((int (*)(void **, uint64_t, int *, const char *, int, int, int, void *))plugin->init)(
            &comm->context, comm->hash, (int *)&mask, NULL, 1, comm->size, comm->rank, NULL);
    if (mask & KERNEL_CH && getenv("DOUBLE_NCCL_CHANNELS_CRASH"))
        abort();
}

void plugin_close(struct ncclComm *comm)
{
    if (plugin && comm->context)
        plugin->finalize(comm->context);
}

struct event {
    _Alignas(8) char bytes[128];
};

#define PUT(event, offset, type, value) \
    ((offset) ? (void)memcpy((event)->bytes + (offset), &(type){value}, sizeof(type)) : (void)0)

/* What the fields do not cover is rubbish, as padding is. */
static struct event blank(uint64_t type, void *parent)
{
    struct event event;

    memset(&event, 0x5a, sizeof event);
    memcpy(&event, &type, version >= 5 ? 8 : 1);
    PUT(&event, 8, void *, parent);
    return event;
}

static void *start_task(const struct task *task, void *group)
{
    static const char *const functions[] = {"Broadcast", "Reduce",   "AllGather", "ReduceScatter",
                                            "AllReduce", "SendRecv", "Send",      "Recv"};
    static const char *const datatypes[] = {"ncclInt8",    "Unknown",     "ncclInt32",
                                            "ncclUint32",  "ncclInt64",   "ncclUint64",
                                            "ncclFloat16", "ncclFloat32", "ncclFloat64"};
    int type = double_run.uses_copy_engines ? CE_COLL : task->function >= SEND ? P2P : COLL;
    struct layout at = (type == P2P ? messages : collectives)[version < 4 ? version : 4];
    struct event event = blank((uint64_t)type, group);
    void *handle = NULL;

    PUT(&event, 16, int, task->comm->rank);
    PUT(&event, at.hash, uint64_t, task->comm->hash);
    PUT(&event, at.count, size_t, task->count);
    PUT(&event, at.peer, int, task->peer);
    if (version == 1) {
        PUT(&event, at.function, uint8_t, (uint8_t)task->function);
        PUT(&event, at.datatype, uint8_t, (uint8_t)task->datatype);
        PUT(&event, at.algorithm, uint8_t, 1);
        PUT(&event, at.protocol, uint8_t, 0);
    } else {
        PUT(&event, at.function, const char *, functions[task->function]);
        PUT(&event, at.datatype, const char *, datatypes[task->datatype]);
    }
    if (version > 1 && type != CE_COLL) {
        PUT(&event, at.channels, uint8_t, CHANNELS + double_run.overstates_channels);
        PUT(&event, at.algorithm, const char *, "RING");
        PUT(&event, at.protocol, const char *, "LL");
    }
    if (mask & type)
        plugin->start(task->comm->context, &handle, &event);
    return handle;
}

struct kernel {
    void *context, *tasks[64];
    int count;
    struct double_run run;
};

/* The first channel starts first, and the second ends last. The GPU's clock is far from ours. */
static void *run_channels(void *argument)
{
    const struct kernel *kernel = argument;
    uint64_t duration = kernel->run.duration;
    uint64_t start = double_now() + 4000000000000 - duration;

    for (int i = 0; i < kernel->count; i++) {
        void *channels[CHANNELS] = {0};

        for (int c = 0; c < CHANNELS; c++) {
            struct event event = blank(KERNEL_CH, kernel->tasks[i]);

            PUT(&event, 32, uint64_t, start + (c ? duration / 4 : 0));
            plugin->start(kernel->context, &channels[c], &event);
        }
        for (int c = 0; c < CHANNELS && !kernel->run.never_ends; c++) {
            if (channels[c] && version >= 4)
                plugin->record(channels[c], KERNEL_CH_STOP,
                               &(uint64_t){start + duration - (c ? 0 : duration / 4)});
            if (channels[c])
                plugin->stop(channels[c]);
        }
    }
    return NULL;
}

void plugin_report(const struct task *tasks, int count)
{
    struct kernel kernel;
    void *group = NULL;
    pthread_t proxy;

    /* Within a node, only channel events make a graph call back. */
    if (!plugin || (double_run.is_from_graph && !(mask & KERNEL_CH)))
        return;
    struct event event = blank(GROUP, NULL);
    kernel.context = tasks->comm->context;
    kernel.count = count;
    kernel.run = double_run;
    if (mask & GROUP && !double_run.uses_copy_engines)
        plugin->start(kernel.context, &group, &event);
    for (int i = 0; i < count; i++)
        kernel.tasks[i] = start_task(&tasks[i], group);
    for (int i = 0; i < count; i++)
        if (kernel.tasks[i])
            plugin->stop(kernel.tasks[i]);
    if (group)
        plugin->stop(group);
    if (!(mask & KERNEL_CH) || double_run.has_no_channels || double_run.uses_copy_engines)
        return;
    if (pthread_create(&proxy, NULL, run_channels, &kernel) == 0)
        pthread_join(proxy, NULL);
}
