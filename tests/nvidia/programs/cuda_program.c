/* Plays a CUDA program on the test doubles. NVTX is the real one. Each argument is a scenario. */
#include "doubles.h"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 4,
    ROUNDS = 3000, /* enough to fill several buffers */
    DEVICE = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE
};

static uint32_t call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const char *name, int status)
{
    struct double_call made;
    uint32_t correlation = double_enter(&made, domain, id, name);

    double_leave(&made, status);
    return correlation;
}

static void copy(uint8_t kind, uint8_t from, uint8_t to, uint64_t bytes)
{
    uint32_t correlation = call(RUNTIME(cudaMemcpyAsync, 3020), 0);
    uint64_t now = double_now();
    CUpti_ActivityMemcpy6 record = {CUPTI_ACTIVITY_KIND_MEMCPY,
                                    kind,
                                    from,
                                    to,
                                    .bytes = bytes,
                                    .start = now,
                                    .end = now + 200,
                                    .deviceId = (uint32_t)double_device,
                                    .streamId = 7,
                                    .correlationId = correlation};

    double_emit(&record, sizeof record);
}

static void kernel(const char *name, uint64_t duration)
{
    uint64_t now = double_now();

    double_launch(name, now + 50000, now + 50000 + duration);
}

static void round_trip(void)
{
    copy(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE, DEVICE, 1024);
    kernel("_Z5scalePfi", 1000);
    copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, DEVICE, CUPTI_ACTIVITY_MEMORY_KIND_PINNED, 512);
}

static void *work(void *device)
{
    double_device = *(int *)device;
    for (int i = 0; i < ROUNDS; i++) {
        nvtxRangePushA("round");
        round_trip();
        nvtxRangePop();
    }
    return NULL;
}

static void threads(void)
{
    static int devices[THREADS] = {0, 1, 0, 1};
    pthread_t workers[THREADS];

    for (int i = 0; i < THREADS; i++)
        pthread_create(&workers[i], NULL, work, &devices[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i], NULL);
}

static void migrate(CUpti_ActivityUnifiedMemoryCounterKind kind, uint32_t from, uint32_t to,
                    uint64_t bytes)
{
    uint64_t now = double_now();
    CUpti_ActivityUnifiedMemoryCounter3 record = {CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
                                                  kind,
                                                  bytes,
                                                  now,
                                                  now + 300,
                                                  .srcId = from,
                                                  .dstId = to};

    double_emit(&record, sizeof record);
}

static void transfers(void)
{
    uint64_t now = double_now();
    CUpti_ActivityMemcpyPtoP4 peer = {CUPTI_ACTIVITY_KIND_MEMCPY2,
                                      CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
                                      DEVICE,
                                      DEVICE,
                                      .bytes = 8192,
                                      .start = now,
                                      .end = now + 400,
                                      .srcDeviceId = 0,
                                      .dstDeviceId = 1};
    CUpti_ActivityMemset4 fill = {CUPTI_ACTIVITY_KIND_MEMSET, .bytes = 64, .start = now,
                                  .end = now + 100, .deviceId = 1};

    double_emit(&peer, sizeof peer);
    double_emit(&fill, sizeof fill);
    copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, DEVICE, DEVICE, 256);
    call(RUNTIME(cudaMallocManaged, 6000), 0);
    migrate(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD, 0, 1, 4096);
    migrate(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD, 1, 0, 2048);
    migrate(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH, 0, 0, 1024);
    migrate(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT, 0, 0, 9);
}

static void statuses(void)
{
    call(RUNTIME(cudaMalloc, 3020), cudaErrorMemoryAllocation);
    call(RUNTIME(cudaGetLastError, 3020), cudaErrorMemoryAllocation);
    call(RUNTIME(cudaStreamQuery, 3020), cudaErrorNotReady);
    call(DRIVER(cuMemAlloc_v2), 0);
}

static void losses(void)
{
    double_drop(17);
    double_launch("unfinished", 0, 0);
}

static void nvlink(void)
{
    double_nvlink(0, 100, 300);
    double_nvlink(1, 300, 100);
    kernel("_Z4pullPf", 1000);
}

static void steps(void)
{
    char name[32];

    for (int i = 0; i < 3; i++) {
        snprintf(name, sizeof name, "iteration %d", i);
        nvtxRangePushA(name);
        kernel("_Z4stepv", 1000 * (uint64_t)(i + 1));
        nvtxRangePop();
    }
}

static void *end_range(void *id)
{
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    return NULL;
}

static void ranges(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
    nvtxEventAttributes_t event = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    nvtxRangeId_t id = nvtxRangeStartA("handed over");
    pthread_t other;

    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringA(domain, "sweep");
    nvtxRangePop();
    nvtxDomainRangePushEx(domain, &event);
    nvtxRangePushW(L"gr\u00f6\u00dfe \u20ac\U0001f680");
    nvtxDomainRangePop(domain);
    usleep(20000);
    nvtxRangePop();
    for (int i = 0; i < 2; i++) {
        nvtxRangePushA(i ? "aten::add, seq = 2, op_id = 9" : "aten::add, op_id = 7");
        nvtxRangePop();
    }
    nvtxMarkA("a mark");
    pthread_create(&other, NULL, end_range, &id);
    pthread_join(other, NULL);
    nvtxRangeEnd(id);
}

static void forks(void)
{
    if (fork() == 0)
        exit(0);
    wait(NULL);
}

static void reset(void)
{
    call(RUNTIME(cudaDeviceReset, 3020), 0);
    double_discard();
}

static void capture(void)
{
    cuptiActivityFlushAll(0);
    call(RUNTIME(cudaStreamBeginCapture, 10000), 0);
    call(RUNTIME(cudaLaunchKernel, 7000), 0);
}

static int own_events;

static void count_event(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data)
{
    (void)unused, (void)domain, (void)id, (void)data;
    own_events++;
}

/* The program starts a profiler, which must get CUPTI and its events. */
static void own_profiler(void)
{
    CUpti_SubscriberHandle subscriber;

    if (cuptiSubscribe(&subscriber, count_event, NULL) != CUPTI_SUCCESS)
        abort();
    cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
    call(RUNTIME(cudaMalloc, 3020), 0);
    if (own_events != 2)
        abort();
}

static void subscribe_v2(bool allows_others)
{
    struct double_subscription wishes = {sizeof wishes, "own", .allows_others = allows_others};
    void *subscriber;

    if (double_subscribe_v2(&subscriber, count_event, NULL, &wishes) != CUPTI_SUCCESS)
        abort();
}

static void sole_profiler(void)
{
    subscribe_v2(false);
}

static void sharing_profiler(void)
{
    subscribe_v2(true);
}

static void hang(void)
{
    struct double_call made;

    double_enter(&made, RUNTIME(cudaDeviceSynchronize, 3020));
    pause();
}

int main(int argc, char **argv)
{
#define SCENARIO(name) \
    {                  \
#name, name    \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(round_trip),
                     SCENARIO(threads),
                     SCENARIO(transfers),
                     SCENARIO(statuses),
                     SCENARIO(losses),
                     SCENARIO(nvlink),
                     SCENARIO(steps),
                     SCENARIO(ranges),
                     SCENARIO(forks),
                     SCENARIO(hang),
                     SCENARIO(reset),
                     SCENARIO(capture),
                     SCENARIO(own_profiler),
                     SCENARIO(sole_profiler),
                     SCENARIO(sharing_profiler),
                     {"fatal_error", double_fatal_error},
                     {"take_over", double_take_over}};
    struct double_call first;

    /* As in a real program, the first call loads the tool, which then sees only its end. */
    double_enter(&first, RUNTIME(cudaSetDevice, 3020));
    cuInit(0);
    double_leave(&first, 0);
    for (int i = 1; i < argc; i++)
        for (size_t j = 0; j < sizeof scenarios / sizeof *scenarios; j++)
            if (strcmp(argv[i], scenarios[j].name) == 0)
                scenarios[j].run();
    puts("done");
    return 0;
}
