/* The double's CUPTI, with room for one subscriber, as up to CUDA 13.2. It serves both our recorder
 * and PyTorch's profiler. */
#include "rig.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    IDS = 1024,
    RECORD_BYTES = 512, /* for any kind, so that a buffer is walked without knowing them */
    LABEL_KINDS = 8,
    LABEL_DEPTH = 128
};

static CUpti_CallbackFunc callback;
static bool calls_back[CUPTI_CB_DOMAIN_SIZE][IDS], is_muted[IDS];
static bool has_kind[CUPTI_ACTIVITY_KIND_COUNT];
static CUpti_BuffersCallbackRequestFunc lend;
static CUpti_BuffersCallbackCompleteFunc give_back;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct buffer {
    uint8_t *bytes;
    size_t room, used;
} buffer;

/* The ids with which PyTorch ties calls to its operators. */
static _Thread_local struct {
    size_t depth;
    uint64_t ids[LABEL_DEPTH];
} labels[LABEL_KINDS];

/* ---- Records ---- */

DOUBLE(cuptiActivityFlushAll, void)
{
    pthread_mutex_lock(&lock);
    struct buffer full = buffer;
    buffer = (struct buffer){0};
    if (full.bytes)
        give_back(NULL, 0, full.bytes, full.room, full.used);
    pthread_mutex_unlock(&lock);
    return 0;
}

static void add_record(const void *record, size_t bytes)
{
    size_t most_records;

    if (!has_kind[((const CUpti_Activity *)record)->kind] || !lend)
        return;
    pthread_mutex_lock(&lock);
    if (buffer.used + RECORD_BYTES > buffer.room) {
        double_cuptiActivityFlushAll();
        lend(&buffer.bytes, &buffer.room, &most_records);
    }
    if (buffer.bytes) {
        memcpy(memset(buffer.bytes + buffer.used, 0, RECORD_BYTES), record, bytes);
        buffer.used += RECORD_BYTES;
    }
    pthread_mutex_unlock(&lock);
}

DOUBLE(cuptiActivityGetNextRecord, uint8_t *start, size_t used, uint8_t **record)
{
    size_t offset = *record ? (size_t)(*record - start) + RECORD_BYTES : 0;

    if (offset >= used)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = start + offset;
    return 0;
}

DOUBLE(cuptiActivityGetNumDroppedRecords, CUcontext context, uint32_t stream, size_t *dropped)
{
    (void)context, (void)stream;
    *dropped = 0;
    return 0;
}

DOUBLE(cuptiActivityRegisterCallbacks, CUpti_BuffersCallbackRequestFunc request,
       CUpti_BuffersCallbackCompleteFunc complete)
{
    /* A buffer that is still out would go to a tool that did not lend it. */
    if (buffer.bytes && complete != give_back)
        abort();
    lend = request;
    give_back = complete;
    return 0;
}

DOUBLE(cuptiActivityRegisterTimestampCallback, CUpti_TimestampCallbackFunc now_ns)
{
    rig_hooks.now_ns = now_ns;
    return 0;
}

DOUBLE(cuptiActivityEnable, unsigned kind)
{
    has_kind[kind < CUPTI_ACTIVITY_KIND_COUNT ? kind : 0] = true;
    return 0;
}

DOUBLE(cuptiActivityDisable, unsigned kind)
{
    has_kind[kind < CUPTI_ACTIVITY_KIND_COUNT ? kind : 0] = false;
    return 0;
}

DOUBLE(cuptiActivityEnableRuntimeApi, CUpti_CallbackId id, uint8_t enable)
{
    is_muted[id] = !enable;
    return 0;
}

DOUBLE(cuptiActivityPushExternalCorrelationId, int kind, uint64_t id)
{
    labels[kind].ids[labels[kind].depth++ % LABEL_DEPTH] = id;
    return 0;
}

DOUBLE(cuptiActivityPopExternalCorrelationId, int kind)
{
    if (labels[kind].depth > 0)
        labels[kind].depth--;
    return 0;
}

/* ---- Calls ---- */

static void record_call(const struct rig_call *call)
{
    bool is_runtime = call->domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    CUpti_ActivityKind kind = is_runtime ? CUPTI_ACTIVITY_KIND_RUNTIME : CUPTI_ACTIVITY_KIND_DRIVER;

    if (!has_kind[kind] || (is_runtime && is_muted[call->id]))
        return;
    for (int i = 0; i < LABEL_KINDS; i++)
        if (labels[i].depth > 0)
            add_record(
                &(CUpti_ActivityExternalCorrelation){
                    CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION, (CUpti_ExternalCorrelationKind)i,
                    labels[i].ids[(labels[i].depth - 1) % LABEL_DEPTH], call->data.correlationId},
                sizeof(CUpti_ActivityExternalCorrelation));
    add_record(&(CUpti_ActivityAPI){kind, call->id, call->start_ns, rig_hooks.now_ns(),
                                    (uint32_t)getpid(), (uint32_t)gettid(),
                                    call->data.correlationId},
               sizeof(CUpti_ActivityAPI));
}

static void take_call(const struct rig_call *call)
{
    if (calls_back[call->domain][call->id])
        callback(NULL, call->domain, call->id, &call->data);
    /* Only the outermost call has a start. */
    if (call->data.callbackSite == CUPTI_API_EXIT && call->start_ns)
        record_call(call);
}

__attribute__((constructor)) static void hook_in(void)
{
    rig_hooks.call = take_call;
    rig_hooks.record = add_record;
}

DOUBLE(cuptiSubscribe, void **subscriber, CUpti_CallbackFunc function)
{
    if (callback)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    callback = function;
    *subscriber = &callback;
    return 0;
}

DOUBLE(cuptiUnsubscribe, void)
{
    memset(calls_back, 0, sizeof calls_back);
    callback = NULL;
    return 0;
}

DOUBLE(cuptiEnableCallback, uint32_t enable, void *subscriber, unsigned domain, CUpti_CallbackId id)
{
    if (subscriber != &callback || domain >= CUPTI_CB_DOMAIN_SIZE || id >= IDS)
        return CUPTI_ERROR_INVALID_PARAMETER;
    calls_back[domain][id] = enable;
    return 0;
}

DOUBLE(cuptiEnableDomain, uint32_t enable, void *subscriber, unsigned domain)
{
    for (CUpti_CallbackId id = 0; id < IDS; id++)
        double_cuptiEnableCallback(enable, subscriber, domain, id);
    return 0;
}

/* ---- Names and versions, which the real library gives without a GPU ---- */

static void *real(const char *name)
{
    static void *_Atomic library;

    if (!library)
        library = dlopen(REAL_CUPTI, RTLD_LAZY);
    return dlsym(library, name);
}

DOUBLE(cuptiGetCallbackName, CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    return ((__typeof__(cuptiGetCallbackName) *)real("cuptiGetCallbackName"))(domain, id, name);
}

DOUBLE(cuptiGetResultString, CUptiResult result, const char **text)
{
    return ((__typeof__(cuptiGetResultString) *)real("cuptiGetResultString"))(result, text);
}

DOUBLE(cuptiGetVersion, uint32_t *version)
{
    *version = CUPTI_API_VERSION;
    return 0;
}

DOUBLE(cuptiGetTimestamp, uint64_t *now_ns)
{
    *now_ns = rig_hooks.now_ns();
    return 0;
}
