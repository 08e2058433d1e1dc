/* A test double of the part of CUPTI that needs a GPU. It fills buffers with the newest structs of
 * the real header, and the real library walks them. */
#include "doubles.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifdef __SANITIZE_THREAD__ /* which refuses the flag */
#define OWN_SYMBOLS_FIRST 0
#else
#define OWN_SYMBOLS_FIRST RTLD_DEEPBIND
#endif

#define REAL(name) ((__typeof__(name) *)dlsym(real_cupti(), #name))

static CUpti_CallbackFunc callback;
static bool has_sole_subscriber;
static bool has_domain[CUPTI_CB_DOMAIN_SIZE], has_kind[CUPTI_ACTIVITY_KIND_COUNT];
static bool is_muted[CUPTI_CB_DOMAIN_SIZE][2048];
static bool tells_of_init, tells_of_context, tells_of_errors, is_ready, has_counters;
static CUpti_TimestampCallbackFunc get_time;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static _Atomic size_t dropped;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint8_t *buffer;
static size_t buffer_size, used;

static void *real_cupti(void)
{
    static void *_Atomic library;

    if (!library)
        library = dlopen(REAL_CUPTI, RTLD_LAZY | OWN_SYMBOLS_FIRST);
    return library;
}

static CUptiResult outcome(const char *function)
{
    const char *failure = getenv("DOUBLE_FAIL");
    size_t length = strlen(function);

    return failure && strncmp(failure, function, length) == 0 && failure[length] == ':'
               ? (CUptiResult)strtol(failure + length + 1, NULL, 10)
               : CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = (uint32_t)double_setting("DOUBLE_CUPTI_VERSION", CUPTI_API_VERSION);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    return REAL(cuptiGetResultString)(result, str);
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    return REAL(cuptiGetCallbackName)(domain, cbid, name);
}

/* ---- Calls ---- */

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function,
                           void *userdata)
{
    if (has_sole_subscriber)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *subscriber = userdata;
    has_sole_subscriber = outcome(__func__) == CUPTI_SUCCESS;
    if (has_sole_subscriber)
        callback = function;
    return outcome(__func__);
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    (void)subscriber;
    has_sole_subscriber = false;
    memset(has_domain, 0, sizeof has_domain);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain)
{
    (void)subscriber;
    has_domain[domain] = enable;
    return outcome(__func__);
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    (void)subscriber;
    is_muted[domain][cbid] = !enable;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && cbid == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED)
        tells_of_init = enable;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && cbid == CUPTI_CBID_RESOURCE_CONTEXT_CREATED)
        tells_of_context = enable;
    if (domain == CUPTI_CB_DOMAIN_STATE && cbid == CUPTI_CBID_STATE_FATAL_ERROR)
        tells_of_errors = enable;
    return CUPTI_SUCCESS;
}

static _Thread_local uint32_t depth, correlation;

/* Each thread has a range of ids, so that a benchmark does not measure their counter. */
uint32_t double_enter(struct double_call *call, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                      const char *name)
{
    static _Atomic uint32_t threads;

    if (!correlation)
        correlation = ++threads << 14;
    correlation += depth++ == 0;
    *call = (struct double_call){domain, id};
    call->data.functionName = name;
    call->data.correlationId = correlation;
    if (has_domain[domain] && !is_muted[domain][id])
        callback(NULL, domain, id, &call->data);
    return correlation;
}

void double_leave(struct double_call *call, int status)
{
    depth--;
    call->status = status;
    call->data.callbackSite = CUPTI_API_EXIT;
    call->data.functionReturnValue = &call->status;
    if (has_domain[call->domain] && !is_muted[call->domain][call->id])
        callback(NULL, call->domain, call->id, &call->data);
}

void double_driver_is_ready(void)
{
    is_ready = !getenv("DOUBLE_READY_LATE");
    if (tells_of_init)
        callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, NULL);
    is_ready = true;
    if (tells_of_context)
        callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED, NULL);
    for (uint32_t id = 0; id < (uint32_t)double_setting("DOUBLE_VISIBLE_GPUS", DOUBLE_GPUS); id++) {
        CUpti_ActivityDevice5 device = {CUPTI_ACTIVITY_KIND_DEVICE, .id = id, .name = "GPU double",
                                        .isCudaVisible = 1};

        double_uuid((int)id, &device.uuid);
        double_emit(&device, sizeof device);
    }
}

/* ---- Activities ---- */

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    get_time = funcTimestamp;
    return outcome(__func__);
}

uint64_t double_now(void)
{
    struct timespec now;

    if (get_time)
        return get_time();
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    /* It would take another profiler's buffers away. */
    if (!callback)
        abort();
    request = funcBufferRequested;
    complete = funcBufferCompleted;
    return outcome(__func__);
}

CUptiResult
cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *config,
                                           uint32_t count)
{
    if (!is_ready)
        return CUPTI_ERROR_NOT_INITIALIZED;
    has_counters = count == 3 && config->enable;
    return outcome(__func__);
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    if (kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER && !has_counters)
        return CUPTI_ERROR_NOT_READY;
    has_kind[kind] = outcome(__func__) == CUPTI_SUCCESS;
    return outcome(__func__);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    has_kind[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *records, size_t validBufferSizeBytes,
                                       CUpti_Activity **record)
{
    static __typeof__(cuptiActivityGetNextRecord) *real;

    if (!real)
        real = REAL(cuptiActivityGetNextRecord);
    return real(records, validBufferSizeBytes, record);
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *count)
{
    (void)context, (void)streamId;
    *count = atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}

void double_drop(size_t records)
{
    dropped += records;
}

static void hand_over(void)
{
    if (buffer)
        complete(NULL, 0, buffer, buffer_size, used);
    buffer = NULL;
    used = 0;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    (void)flag;
    usleep((unsigned)double_setting("DOUBLE_FLUSH_DELAY_MS", 0) * 1000);
    if (outcome(__func__) != CUPTI_SUCCESS)
        return outcome(__func__);
    pthread_mutex_lock(&lock);
    hand_over();
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

/* ---- Several subscribers, as in CUPTI 13.5. Only the last one is served. ---- */

/* Under a name of its own, since only newer headers declare it. */
#define SHARED(name, ...)                                        \
    CUptiResult shared_##name(__VA_ARGS__) __asm__(#name "_v2"); \
    CUptiResult shared_##name(__VA_ARGS__)

static void (*shared_request)(uint8_t **, size_t *, size_t *, void *);
static void (*shared_complete)(uint8_t *, size_t, size_t, void *);

CUptiResult double_subscribe_v2(void **subscriber, CUpti_CallbackFunc function, void *userdata,
                                const struct double_subscription *wishes)
{
    (void)userdata;
    if (has_sole_subscriber)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    has_sole_subscriber = !wishes->allows_others;
    callback = function;
    *subscriber = &callback;
    return CUPTI_SUCCESS;
}

SHARED(cuptiActivitySetAttribute, void *subscriber, int attribute, const size_t *size, void *value)
{
    if (!subscriber || attribute != 22 || *size != sizeof get_time)
        return CUPTI_ERROR_INVALID_PARAMETER;
    memcpy(&get_time, value, sizeof get_time);
    return CUPTI_SUCCESS;
}

static void request_shared(uint8_t **records, size_t *size, size_t *limit)
{
    shared_request(records, size, limit, NULL);
}

static void complete_shared(CUcontext context, uint32_t stream, uint8_t *records, size_t size,
                            size_t valid)
{
    (void)context, (void)stream;
    shared_complete(records, size, valid, NULL);
}

SHARED(cuptiActivityRegisterCallbacks, void *subscriber, __typeof__(shared_request) give,
       __typeof__(shared_complete) take)
{
    (void)subscriber;
    shared_request = give, request = request_shared;
    shared_complete = take, complete = complete_shared;
    return CUPTI_SUCCESS;
}

SHARED(cuptiActivityEnable, void *subscriber, CUpti_ActivityKind kind)
{
    has_kind[kind] = subscriber;
    return CUPTI_SUCCESS;
}

SHARED(cuptiActivityDisable, void *subscriber, CUpti_ActivityKind kind)
{
    (void)subscriber;
    return cuptiActivityDisable(kind);
}

SHARED(cuptiActivityGetNextRecord, void *subscriber, uint8_t *records, size_t valid,
       CUpti_Activity **record)
{
    (void)subscriber;
    return cuptiActivityGetNextRecord(records, valid, record);
}

SHARED(cuptiActivityGetNumDroppedRecords, void *subscriber, CUcontext context, uint32_t stream,
       size_t *count)
{
    (void)subscriber;
    return cuptiActivityGetNumDroppedRecords(context, stream, count);
}

/* ---- For programs ---- */

void double_discard(void)
{
    pthread_mutex_lock(&lock);
    used = 0;
    pthread_mutex_unlock(&lock);
}

void double_take_over(void)
{
    cuptiActivityFlushAll(0);
    memset(has_kind, 0, sizeof has_kind);
}

void double_fatal_error(void)
{
    CUpti_StateData state = {.notification = {CUPTI_ERROR_OUT_OF_MEMORY}};

    double_take_over();
    if (tells_of_errors)
        callback(NULL, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &state);
    memset(has_domain, 0, sizeof has_domain);
}

void double_emit(const void *record, size_t size)
{
    size_t limit;

    if (!has_kind[((const CUpti_Activity *)record)->kind])
        return;
    pthread_mutex_lock(&lock);
    if (used + size > buffer_size)
        hand_over();
    if (!buffer)
        request(&buffer, &buffer_size, &limit);
    memcpy(buffer + used, record, size);
    used += size;
    pthread_mutex_unlock(&lock);
}

void double_kernel(const char *name, uint32_t launch, uint64_t start, uint64_t end)
{
    CUpti_ActivityKernel10 kernel = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};

    kernel.start = start;
    kernel.end = end;
    kernel.deviceId = (uint32_t)double_device;
    kernel.streamId = 7;
    kernel.gridX = 64, kernel.gridY = 2, kernel.gridZ = 1;
    kernel.blockX = 128, kernel.blockY = kernel.blockZ = 1;
    kernel.correlationId = launch;
    kernel.name = name;
    double_emit(&kernel, sizeof kernel);
}

void double_launch(const char *name, uint64_t start, uint64_t end)
{
    struct double_call outer, inner;
    uint32_t launch = double_enter(&outer, RUNTIME(cudaLaunchKernel, 7000));

    double_enter(&inner, DRIVER(cuLaunchKernel));
    double_leave(&inner, 0);
    double_leave(&outer, 0);
    double_kernel(name, launch, start, end);
}
