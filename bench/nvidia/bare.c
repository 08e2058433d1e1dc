/* The least that each way in can cost: two reads of the cycle counter and two additions for a call
 * or a range. */
#include "record/recorder.h"

#define NVTX_NO_IMPL
#include <cupti.h>
#include <dlfcn.h>
#include <nccl.h>
#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>

static volatile uint64_t calls, ticks, started;

static int begin(void)
{
    started = rs_clock_ticks(true);
    return 0;
}

static int end(void)
{
    ticks += rs_clock_ticks(true) - started;
    calls++;
    return 0;
}

/* Like the back end, it times only the outermost call. */
static void take_event(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                       const void *data)
{
    static _Thread_local int depth __attribute__((tls_model("initial-exec")));
    bool enters = ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_ENTER;

    (void)unused, (void)domain, (void)id;
    if (enters && depth++ == 0)
        begin();
    if (!enters && depth > 0 && --depth == 0)
        end();
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *limit)
{
    *buffer = malloc(*size = 2 << 20);
    *limit = 0;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t used)
{
    CUpti_Activity *record = NULL;

    (void)context, (void)stream, (void)size;
    while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
        calls++;
    free(buffer);
}

/* Like the back end, it leaves getters out. */
static void ask_for_calls(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain)
{
    const char *name;

    cuptiEnableDomain(1, subscriber, domain);
    for (uint32_t id = 1; cuptiGetCallbackName(domain, id, &name) == CUPTI_SUCCESS; id++)
        if (strstr(name, "Get") || strstr(name, "PeekAt") || strstr(name, "IsCapturing"))
            cuptiEnableCallback(0, subscriber, domain, id);
}

RS_EXPORT int InitializeInjection(void)
{
    CUpti_SubscriberHandle subscriber;

    cuptiSubscribe(&subscriber, take_event, NULL);
    ask_for_calls(subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
    ask_for_calls(subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    return 1;
}

RS_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable table;
    unsigned size;

    callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size);
    *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)begin;
    *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)end;
    return 1;
}

RS_EXPORT ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                                     ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                                     cudaStream_t stream)
{
    static __typeof__(ncclAllReduce) *real;

    if (!real)
        real = (__typeof__(real))dlsym(RTLD_NEXT, __func__);
    begin();
    ncclResult_t result = real(sendbuff, recvbuff, count, datatype, op, comm, stream);
    end();
    return result;
}
