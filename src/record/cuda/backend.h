/* record/cuda/backend.h: what the files of the CUDA back end share. */
#ifndef RS_RECORD_CUDA_BACKEND_H
#define RS_RECORD_CUDA_BACKEND_H

#include "record/communication.h"
#include "record/graphs.h"
#include "record/shim/attach.h"

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>

enum {
    RS_CUDA_DEVICES = 256,
    RS_CUDA_IDS = 2048 /* of the functions of each of the two APIs; CUDA 13 uses about 800 */
};

extern struct rs_backend rs_cuda_backend;

/* ---- library.c ---- */

#define RS_CUPTI_FUNCTIONS(X)                     \
    X(cuptiGetVersion)                            \
    X(cuptiGetResultString)                       \
    X(cuptiGetCallbackName)                       \
    X(cuptiSubscribe)                             \
    X(cuptiUnsubscribe)                           \
    X(cuptiEnableDomain)                          \
    X(cuptiEnableCallback)                        \
    X(cuptiActivityRegisterCallbacks)             \
    X(cuptiActivityRegisterTimestampCallback)     \
    X(cuptiActivityConfigureUnifiedMemoryCounter) \
    X(cuptiActivityEnable)                        \
    X(cuptiActivityDisable)                       \
    X(cuptiActivityGetNextRecord)                 \
    X(cuptiActivityGetNumDroppedRecords)          \
    X(cuptiActivityFlushAll)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define RS_CUPTI_FIELD(name) __typeof__(name) *name;

extern struct rs_cupti {
    RS_CUPTI_FUNCTIONS(RS_CUPTI_FIELD)
} rs_cupti;

/* CUpti_SubscriberParams, and the functions for several subscribers, which older headers lack. */
struct rs_cupti_subscription {
    size_t bytes;
    const char *name;
    char *rivals_name;
    size_t rivals_name_bytes;
    uint8_t shares, padding[7];
};

typedef CUptiResult rs_cupti_subscribe_v2(CUpti_SubscriberHandle *, CUpti_CallbackFunc, void *,
                                          struct rs_cupti_subscription *);

/* All NULL unless CUPTI has them all. */
extern struct rs_cupti_v2 {
    rs_cupti_subscribe_v2 *subscribe;
    CUptiResult (*set_attribute)(CUpti_SubscriberHandle, int attribute, size_t *bytes, void *value);
    CUptiResult (*register_callbacks)(CUpti_SubscriberHandle,
                                      void (*give)(uint8_t **, size_t *, size_t *, void *),
                                      void (*take)(uint8_t *, size_t, size_t, void *));
    CUptiResult (*enable)(CUpti_SubscriberHandle, CUpti_ActivityKind, void *config);
    CUptiResult (*disable)(CUpti_SubscriberHandle, CUpti_ActivityKind, void *config);
    CUptiResult (*next_record)(CUpti_SubscriberHandle, uint8_t *, size_t, CUpti_Activity **);
    CUptiResult (*count_dropped)(CUpti_SubscriberHandle, CUcontext, uint32_t, size_t *);
} rs_cupti_v2;

/* Fills both. NULL if that worked; else why not, valid until the next call. */
const char *rs_cupti_load(void);

const char *rs_cupti_error(CUptiResult result);

/* ---- subscription.c, with the lock of sharing.c but for the first ---- */

/* False if CUDA is not to be recorded, or there is no CUPTI for it. */
bool rs_cuda_start(void);

/* As CUPTI's only tool. It notes why that fails. */
void rs_cuda_subscribe(void);

/* Beside other tools. False if CUPTI refuses. */
bool rs_cuda_subscribe_shared(void);

void rs_cuda_unsubscribe(void);

/* ---- graphs.c ---- */

typedef void rs_cuda_graph_step(const void *const *arguments, const struct rs_call *call);

/* What to do once a call of this function has succeeded, or NULL. */
rs_cuda_graph_step *rs_cuda_graph_step_of(const char *function);

/* ---- calls.c ---- */

/* Whether the function only asks for something that the runtime knows. */
bool rs_cuda_is_getter(const char *function);

void rs_cuda_call_event(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const CUpti_CallbackData *data);

/* The start of the call with this correlation id, or 0. */
uint64_t rs_cuda_launch_ticks(uint32_t correlation);

/* What rs_cuda_buffers_taken must reach if the latest launch is to have a record. */
extern _Atomic uint32_t rs_cuda_awaited_buffer;

/* ---- flushes.c ---- */

/* It also ends a pause. */
void rs_cuda_flushes_start(void);

/* Takes all that CUPTI still has, and then leaves it alone. */
void rs_cuda_flushes_pause(void);

/* Does nothing unless flushes were started in this process, nor after a failure. */
void rs_cuda_flush(uint32_t flags);

/* CUPTI has stopped giving records. Only the first cause is reported. */
void rs_cuda_fail(const char *cause);

/* ---- activities.c ---- */

extern _Atomic uint32_t rs_cuda_buffers_taken;

/* Asks for kernels and copies, as the only tool unless `sharer` is our subscription beside others.
 * After a failure, none are asked for. */
CUptiResult rs_cuda_activities_start(CUpti_SubscriberHandle sharer);

/* Asks for no more, and takes those that CUPTI still has. */
void rs_cuda_activities_stop(void);

/* Once the driver is initialised. After an answer from CUPTI that is final, it does nothing. */
void rs_cuda_migrations_start(void);

/* The program has allocated managed memory; says so if its migrations are not recorded. */
void rs_cuda_migrations_expect(void);

/* ---- nvlink.c ---- */

/* Reads every GPU's counters for the first time. */
void rs_nvlink_start(void);

/* With the lock of activities.c: what is known of a device, and of traffic that is no zero-copy. */
void rs_nvlink_name(int32_t device, const char *uuid);
void rs_nvlink_saw_kernel(int32_t device, uint64_t start_ns, uint64_t end_ns);
void rs_nvlink_saw_transfer(const struct rs_transfer *transfer);

/* Reads them again, and records the estimate. */
void rs_nvlink_finish(void);

#endif
